"""The joint bound and G's guesses, forced onto models small enough for brute force."""

import json
import random
import re

import pytest

from auditor import Auditor, checker
from auditor.solvers import stepwise
from auditor.solvers.budget import Budget
from auditor.solvers.search import engine
from tests.support.ensembles import covered, evaluate, inputs, random_document
from tests.support.hurried import hurry


@pytest.fixture
def jointly(monkeypatch):
    hurry(monkeypatch.setattr)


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


def largest_jump(document):
    """The two cut-offs, at the middle of the range, between which x0 alone can just not take the prediction."""
    lines = {}
    for x in inputs(document):
        lines.setdefault(repr({**x, "x0": None}), []).append(evaluate(document, x))
    ends = sorted((min(line), max(line)) for line in lines.values())
    low = ends[len(ends) // 2][0]
    return low + 0.25, max(high for least, high in ends if least <= low) + 0.25


def test_tolls_close_a_question_with_several_limits(jointly, tmp_path):
    forged = 0
    for seed in range(40):
        document = hard(seed)
        low, high = largest_jump(document)
        if high - low < 1:
            continue
        auditor = Auditor(document)
        assert auditor.sensitivity("x0", decision=True, cutoff=(low, high - 0.5)).status == "refuted", seed
        path = auditor.sensitivity("x0", decision=True, cutoff=(low, high)).certificate.save(
            tmp_path / f"{seed}/c.json"
        )
        assert checker.Checker().check(path).status == checker.PROVEN

        text = path.read_text()
        last_of_tolls = re.compile(r"(\+\d+[;,\d]+)\.\d")
        if last_of_tolls.search(text):
            forged += 1
            for ending in (".3", ".0", ".-1", ".2.2"):
                path.write_text(last_of_tolls.sub(rf"\g<1>{ending}", text))
                with pytest.raises(checker.Invalid, match="does not hold"):
                    checker.Checker().check(path)
    assert forged > 3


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
