"""The pair construction against plain evaluation, and the checker against broken certificates about pairs."""

import json
import random
from itertools import product

import pytest

from auditor import Auditor, checker, load_model
from auditor.model import pair as pair_module
from auditor.model.pair import Pair
from auditor.model.space import Space
from tests.support.ensembles import random_document
from tests.support.pairs import confirm
from tests.support.paths import LOAN


@pytest.mark.parametrize("deepest", [400, 2])
def test_difference_trees_equal_the_difference(deepest, monkeypatch):
    monkeypatch.setattr(pair_module, "DEEPEST", deepest)
    for seed in range(60):
        rng, document = random.Random(seed), random_document(seed)
        previous = load_model(random_document(seed + 99, features=document["features"])) if seed % 3 == 0 else None
        space = Space(load_model(document), None, previous)
        pair = Pair(space, rng.sample(range(len(space.variables)), rng.randint(0 if previous else 1, 2)))
        score = pair.differences((0, 0), [pair.layout.full]).on[0].score
        first, second = space.score(0), space.score(0, len(space.models) - 1)
        points = list(product(*map(range, pair.layout.size)))
        for point in rng.choices(points, k=100):
            x, y = pair.inputs(point)
            assert score(point) == second(y) - first(x)


def test_trees_too_large_to_multiply_out_are_certified_apart(monkeypatch, tmp_path):
    monkeypatch.setattr(pair_module, "DEEPEST", -1)
    for result, largest in ((Auditor(LOAN).sensitivity("status"), 850), (Auditor(LOAN).monotone("married"), 250)):
        assert len(result.certificate.evidence["pairs"]) < 3
        assert (result.upper, result.exact) == (largest, True)
        confirm(result, tmp_path)


def test_trees_that_ignore_the_varied_feature_cancel():
    space = Space(load_model(LOAN))
    pair = Pair(space, [space.index("married")])
    (tree,) = pair.differences((0, 0), [pair.layout.full]).on[0].score.trees()
    assert sorted(space.grid.real(node) for node in tree if isinstance(node, int)) == [-250, 0, 0, 0, 250]


def previous_loan():
    document = json.loads(LOAN.read_text())
    document["trees"][0]["nodes"][0][1] = 1100
    return document


QUESTIONS = {
    "sensitivity": lambda a: a.sensitivity("status", at_most=850),
    "monotone": lambda a: a.monotone("income"),
    "tolerance": lambda a: a.monotone("income", "decreasing", tolerance=1000, where="income > 1000 and income <= 3000"),
    "drift": lambda a: a.drift(previous_loan(), at_most=750),
    "same": lambda a: a.sensitivity("married", decision=True, cutoff=1600),
    "changed": lambda a: a.sensitivity("status", decision=True, cutoff=1800),
}


def lowered(document):
    document["claim"]["ceilings"] = [str(int(c) - 1) for c in document["claim"]["ceilings"]]


def swapped(document):
    first, second = document["evidence"]["witnesses"]
    document["evidence"]["witnesses"] = [first | second, {name: first[name] for name in second}]


def claim(**changes):
    return lambda document: document["claim"].update(changes)


def second_input(**changes):
    return lambda document: document["evidence"]["witnesses"][1].update(changes)


@pytest.mark.parametrize(
    ("question", "corrupt"),
    [
        ("sensitivity", lowered),
        ("sensitivity", claim(vary=["status", "income"])),
        ("sensitivity", claim(vary=[])),
        ("sensitivity", second_input(income=123456.0)),
        ("sensitivity", lambda d: d["evidence"].update(pairs=[], proofs=[[". "]])),
        ("sensitivity", lambda d: d["evidence"].update(proofs=[])),
        ("monotone", claim(directions=["up"])),
        ("monotone", claim(rising=False)),
        ("monotone", claim(vary=["status"])),
        ("monotone", lambda d: d["evidence"]["proofs"].pop()),
        ("tolerance", lowered),
        ("tolerance", swapped),
        ("tolerance", claim(term={})),
        ("drift", lowered),
        ("drift", second_input(income=5.0)),
        ("drift", lambda d: d["evidence"]["proofs"].pop()),
        ("same", claim(cutoffs=[2100.0, 2100.0])),
        ("same", claim(vary=["income"])),
        ("same", lambda d: d["evidence"]["proofs"].pop()),
        ("changed", swapped),
        ("changed", claim(vary=["married"])),
        ("changed", lambda d: d["claim"]["goals"][1].update(d["claim"]["goals"][0])),
    ],
)
def test_corrupted_certificates_are_rejected(question, corrupt, tmp_path):
    path = QUESTIONS[question](Auditor(LOAN)).certificate.save(tmp_path / "claim.json")
    checker.Checker().check(path)
    document = json.loads(path.read_text())
    corrupt(document)
    path.write_text(json.dumps(document))
    with pytest.raises(checker.Invalid):
        checker.Checker().check(path)


def test_a_tighter_limit_does_not_stay_proven(tmp_path):
    path = QUESTIONS["sensitivity"](Auditor(LOAN)).certificate.save(tmp_path / "claim.json")
    path.write_text(path.read_text().replace('"at_most":850.0', '"at_most":849.0'))
    assert checker.Checker().check(path).status == checker.REFUTED
