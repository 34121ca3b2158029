"""The joint bound and G's guesses, forced onto models small enough for brute force."""

import json
import random

import pytest

from auditor import Auditor, checker
from auditor.solvers import stepwise
from auditor.solvers.budget import Budget
from auditor.solvers.search import engine
from tests.support.ensembles import covered, evaluate, inputs, random_document


@pytest.fixture
def jointly(monkeypatch):
    for name, value in {"FIRST_BATCH": 1, "PROBE_AFTER": 0, "SWITCH_AFTER": 0}.items():
        monkeypatch.setattr(engine, name, value)


def hard(seed):
    return random_document(seed, trees=12, depth=8 if seed % 7 == 0 else 4)


def tolled_steps(path):
    return sum(chunk.count("+") for proof in json.loads(path.read_text())["evidence"]["proofs"] for chunk in proof)


def test_ranges_agree_with_brute_force_and_verify(jointly, tmp_path):
    tolled = 0
    for seed in range(60):
        document = hard(seed)
        found, values = Auditor(document).evaluate(), [evaluate(document, x) for x in inputs(document)]
        assert (found.lower, found.upper, found.exact) == (min(values), max(values), True), seed
        path = found.certificate.save(tmp_path / str(seed) / "range.json")
        assert checker.Checker().check(path).status == checker.PROVEN
        tolled += tolled_steps(path)
    assert tolled > 60


def test_pairs_and_classes_name_their_trees_as_the_checker_does(jointly, tmp_path):
    tolled = 0
    for seed in range(25):
        document = hard(seed)
        previous = random_document(seed + 100, trees=9, depth=4, features=document["features"])
        classes = random_document(seed, trees=30, depth=4, outputs=3) | {"classes": ["a", "b", "c"]}
        auditor = Auditor(document)
        drift = auditor.drift(previous)
        assert drift.upper == max(abs(evaluate(document, x) - evaluate(previous, x)) for x in inputs(document))
        row = max(inputs(classes), key=lambda x: evaluate(classes, x) - max(evaluate(classes, x, o) for o in (1, 2)))
        scores = sorted(evaluate(classes, row, o) for o in range(3))
        results = [drift, auditor.sensitivity(["x0"])]
        results += [Auditor(classes).explain(row, decision=True)] if scores[1] < scores[2] else []
        for n, result in enumerate(results):
            path = result.certificate.save(tmp_path / f"{seed}-{n}" / "claim.json")
            assert checker.Checker().check(path).status == checker.PROVEN
            tolled += tolled_steps(path)
    assert tolled > 25


def test_no_tolls_prove_a_false_ceiling(jointly, tmp_path):
    rng = random.Random(0)
    for seed in range(20):
        path = Auditor(hard(seed)).evaluate().certificate.save(tmp_path / str(seed) / "range.json")
        certificate = json.loads(path.read_text())
        certificate["claim"]["ceilings"][1] = str(int(certificate["claim"]["ceilings"][1]) - 1)
        steps = "".join(certificate["evidence"]["proofs"][1]).split()
        for _ in range(10):
            changed = [s.replace(f",{rng.randrange(10)}", f",{rng.randrange(99)}") if "+" in s else s for s in steps]
            certificate["evidence"]["proofs"][1] = [" ".join(changed)]
            path.write_text(json.dumps(certificate))
            with pytest.raises(checker.Invalid):
                checker.Checker().check(path)


@pytest.mark.parametrize("seed", range(40))
def test_guessing_ends_in_the_box_of_plain_steps(seed, monkeypatch):
    monkeypatch.setattr(engine, "FIRST_BATCH", 1 + seed % 2 * 1000)
    numeric = [{"name": f"x{i}", "type": "numeric", "missing": i == 0} for i in range(5)]
    document, rng = (
        random_document(seed, trees=40, depth=5, features=numeric if seed % 4 else None),
        random.Random(seed),
    )
    auditor = Auditor(document)
    why = auditor.explain(rng.choice(inputs(document)), within=rng.choice([60, 150, 300]), widen=seed % 3 > 0)
    assert stepwise.grow(auditor._context.both_ways(0), why._task, Budget()).box == why.box
    if seed % 4 == 0:
        values = [evaluate(document, x) for x in covered(document, why.term)]
        assert why.bounds == (min(values), max(values))
