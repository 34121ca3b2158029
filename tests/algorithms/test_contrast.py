import math

import pytest

from auditor import Auditor, InputError
from tests.support.ensembles import evaluate, inputs
from tests.support.paths import LOAN
from tests.support.subsets import APPLICANT, SEEDS, Problem, accepted, rejected, rounded


def cost(p, x, weights, nearest=False):
    """Of the cheapest input in the cell of x. Cells end at the values of `ensembles.values`, but for 3 in (2, 3.5]."""
    total = 0
    for f in p.document["features"]:
        old, new = p.row[f["name"]], x[f["name"]]
        step = old != new
        if step and nearest and f["type"] == "numeric" and None not in (old, new):
            banded = {1.125: (1, 1.25), 1.5: (1.25, 1.5), 2: (1.5, 2)} if f.get("missing_range") else {}
            low, high = {0: (-9, 0), 1: (0, 1), 2: (1, 2), 3: (2, 3.5), 4: (3.5, 9), **banded}[new]
            step = max(low - old, old - high)
        total += weights[f["name"]] * step
    return total


@pytest.mark.parametrize("nearest", [False, True])
@pytest.mark.parametrize(("solver", "seed"), SEEDS)
def test_the_change_is_the_cheapest_of_brute_force(solver, seed, nearest, tmp_path):
    p = Problem(seed, solver, wide=seed % 4 == 1)
    weights = {name: p.rng.choice([0, 0.5, 1, 3]) if seed % 3 == 0 else 1 for name in p.names}
    fixed, low = p.rng.sample(p.names, seed % 2), p.rng.choice(p.table)[1]
    for question, does in [
        ({"within": p.within}, lambda y: not p.inside(y)),
        ({"to": {"interval": [low, low + 10]}}, lambda y: low <= y <= low + 10),
        ({"to": {"at_least": low + 1}}, lambda y: y > low),
    ]:
        allowed = [x for x, y in p.table if does(y) and all(x[name] == p.row[name] for name in fixed)]
        least = min((cost(p, x, weights, nearest) for x in allowed), default=math.inf)
        found = p.auditor.contrast(p.row, nearest=nearest, fixed=fixed, weights=weights, **question)
        assert found.least == pytest.approx(least) and found.impossible == (not allowed) and found.reason is None
        if allowed:
            assert found.smallest and found.cost == found.least and not found.changes.keys() & set(fixed)
            assert does(evaluate(p.document, found.witness)) and evaluate(p.document, found.witness) == found.prediction
        accepted(found.certificate, tmp_path)
        for nodes in (0, 250):
            part = Auditor(p.document, nodes=nodes).contrast(
                p.row, nearest=nearest, fixed=fixed, weights=weights, **question
            )
            assert part.least <= found.least <= (math.inf if part.cost is None else part.cost)
            accepted(part.certificate, tmp_path)


@pytest.mark.parametrize("seed", range(12))
def test_reaching_a_class(seed, tmp_path):
    p = Problem(seed, outputs=3)
    scores = [(x, [evaluate(p.document, x, o) for o in range(3)]) for x in inputs(p.document)]
    costs = [cost(p, x, dict.fromkeys(p.names, 1)) for x, s in scores if s[1] > max(s[0], s[2])]
    found = p.auditor.contrast(p.row, to={"class": "q"})
    assert found.cost == min(costs, default=None) and found.reason in (None, "rounding")
    accepted(found.certificate, tmp_path)


def test_the_loan_example(tmp_path):
    auditor = Auditor(LOAN, {"income": {"integer": True}})
    found = auditor.contrast(APPLICANT, to={"cutoff": 2200}, nearest=True, fixed=["married", "status"])
    assert (found.changes, found.cost, found.prediction) == ({"income": 3001}, 801, 2250)
    assert auditor.contrast(APPLICANT, within=500, fixed="income").impossible
    rejected(
        found.certificate,
        tmp_path,
        ("claim", "least", lambda _: "802"),
        ("claim", "least", lambda _: None),
        ("claim", "fixed", lambda _: ["status"]),
        ("claim", "weights", lambda _: {"income": 0.5}),
        ("claim", "metric", lambda _: "features"),
        ("claim", "aim", lambda _: "leave"),
        ("evidence", "proofs", lambda _: [["! "]]),
        ("evidence", "witnesses", lambda _: [{"income": 3000}]),
        ("evidence", "witnesses", lambda _: [{"married": False}]),
    )


def test_a_change_within_rounding_is_neither_offered_nor_ruled_out(tmp_path):
    found = Auditor(rounded({"a": 100, "b": 60})).contrast({"a": False, "b": False}, within=100)
    assert (found.least, found.cost, found.smallest, found.reason) == (1, 2, False, "rounding")
    accepted(found.certificate, tmp_path)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"to": {}},
        {"to": {"class": "good"}},
        {"to": {"at_least": 1, "at_lest": 1}},
        {"to": {"at_least": 1, "cutoff": 1}},
        {"to": {"at_least": 1}, "within": 1},
        {"within": 1, "fixed": ["age"]},
        {"interval": [0, 1]},
    ],
)
def test_bad_questions_are_refused(options):
    with pytest.raises(InputError):
        Auditor(LOAN).contrast(APPLICANT, **options)
