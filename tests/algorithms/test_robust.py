import random

import pytest

from auditor import Auditor, InputError
from tests.support.ensembles import evaluate, inputs, random_document
from tests.support.pairs import SOLVERS, STATUS, checked, classifier, confirm
from tests.support.paths import LOAN

ROW = {"income": 2200, "status": "self-employed", "married": True}


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    ("moves", "guarantee", "status"),
    [
        ({"income": 199}, {"within": 0}, "proven"),
        ({"income": 200}, {"within": 749}, "refuted"),
        ({"income": 200}, {"within": 0, "where": "income > 2000"}, "proven"),
        ({"*": "9%"}, {"within": 0}, "proven"),
        ({"*": "9%", "income": "10%"}, {"at_least": 1500}, "refuted"),
        ({"income": 100, "married": "any"}, {"within": 250}, "proven"),
        ({"status": "any"}, {"decision": True, "cutoff": 1700}, "refuted"),
        ({"status": "any"}, {"decision": True, "cutoff": 1600}, "proven"),
    ],
)
def test_loan(solver, moves, guarantee, status, tmp_path):
    result = Auditor(LOAN, solver=solver).robust(ROW, moves, **guarantee)
    assert result.status == status
    confirm(result, tmp_path)


@pytest.mark.parametrize("outputs", [1, 3])
def test_rows_match_brute_force(outputs, tmp_path):
    for seed in range(25):
        rng, document = random.Random(seed), random_document(seed, outputs=outputs)
        for i, output in enumerate(document["outputs"]):
            output["base"] = i
        moves = {f["name"]: 1 if f["type"] == "numeric" else "any" for f in rng.sample(document["features"], 2)}
        banded = [f["name"] for f in document["features"] if "missing_range" in f]
        moves |= {name: "any" for name in banded if name in moves}
        every = inputs(document)
        rows = rng.choices(every, k=5)

        def near(a, b, move):
            return a == b or move == "any" or (move and None not in (a, b) and abs(a - b) <= move)

        def breaks(x, y, document=document):
            a, b = ([evaluate(document, z, o) for o in range(outputs)] for z in (x, y))
            return abs(a[0] - b[0]) > 30 if outputs == 1 else a.index(max(a)) != b.index(max(b))

        broken = [
            i
            for i, x in enumerate(rows)
            if any(all(near(x[n], y[n], moves.get(n)) for n in x) and breaks(x, y) for y in every)
        ]
        if outputs == 1:
            result = Auditor(document).robust(rows, moves, within=30)
        else:
            result = Auditor(classifier(document)).robust(rows, moves, decision=True)
        assert result.affected == broken, seed
        for verdict in result.rows.values():
            assert checked(verdict.certificate, tmp_path).status == STATUS[verdict.status]


@pytest.mark.parametrize(
    ("moves", "more", "message"),
    [
        ({}, {}, "must give features their amounts"),
        ({"status": 1}, {}, "no distance"),
        ({"income": -1}, {}, "at least 0"),
        ({"income": "five"}, {}, "neither a number"),
        ({"income": 1}, {"where": "income < 5"}, "nothing to check"),
    ],
)
def test_bad_questions(moves, more, message):
    with pytest.raises(InputError, match=message):
        Auditor(LOAN).robust(ROW, moves, within=1, **more)
