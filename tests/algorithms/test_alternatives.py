import itertools

import pytest

from auditor import Auditor, InputError
from tests.support.paths import LOAN
from tests.support.subsets import APPLICANT, SEEDS, Problem, accepted, rejected

FIRST = ["income > 2000", "status is self-employed", "married is true"]


@pytest.mark.parametrize("solver", ["search", "z3"])
@pytest.mark.parametrize(
    ("within", "widen", "expected"),
    [
        (250, False, [FIRST, ["2000 < income ≤ 3000", "status is self-employed"]]),
        (250, True, [FIRST, ["2000 < income ≤ 3000", "status is not unemployed"]]),
        (500, False, [["income > 2000"]]),
        (500, True, [["income > 2000"]]),
        (0, False, [["2000 < income ≤ 3000", *FIRST[1:]]]),
    ],
)
def test_the_loan_lists(solver, within, widen, expected, tmp_path):
    found = Auditor(LOAN, solver=solver).alternatives(APPLICANT, within=within, widen=widen)
    assert found.complete and sorted(why.literals for why in found) == sorted(expected)
    assert {why.bounds for why in found} == {{250: (2000, 2250), 500: (1650, 2500), 0: (2000, 2000)}[within]}
    accepted(found.certificate, tmp_path)


def shapes(v, own, widen):
    """Every set of cells that one feature of an explanation may have."""
    numbers, cells = len(v.low), range(v.size)
    if own >= numbers and (numbers or not widen):
        return {frozenset([own]), frozenset(cells)}
    if not numbers:
        return {frozenset([own, *more]) for n in cells for more in itertools.combinations(cells, n)}
    lows, highs = (range(own + 1), range(own, numbers)) if widen else ((0, own), (own, numbers - 1))
    runs = {frozenset(range(a, b + 1)) for a in lows for b in highs}
    if widen:
        return runs | {run | set(cells[numbers:]) for run in runs}
    return {run for run in runs if len(run) < numbers or numbers == 1} | {frozenset(cells)}


@pytest.mark.parametrize("widen", [False, True])
@pytest.mark.parametrize(("solver", "seed"), SEEDS)
def test_the_list_is_that_of_brute_force(solver, seed, widen, tmp_path):
    p = Problem(seed, solver, wide=seed % 4 == 1)
    space = p.auditor._context.space
    point, bad = space.point(space.row(p.row)), {space.point(space.row(x)) for x, y in p.table if not p.inside(y)}
    boxes = itertools.product(*(shapes(v, own, widen) for v, own in zip(space.variables, point)))
    expected = []
    for box in sorted(boxes, key=lambda box: -sum(map(len, box))):
        known = any(all(map(frozenset.issubset, box, other)) for other in expected)
        if not known and not any(all(map(frozenset.__contains__, box, x)) for x in bad):
            expected.append(box)
    found = p.auditor.alternatives(p.row, len(expected), within=p.within, widen=widen)
    assert found.complete
    assert sorted(why.box for why in found) == sorted(tuple(sum(1 << c for c in s) for s in box) for box in expected)
    named = [{v.name for v, cells in zip(space.variables, box) if len(cells) < v.size} for box in expected]
    assert set(found.in_all) == set.intersection(*named) and set(found.in_none) == set(p.names) - set.union(*named)
    accepted(found.certificate, tmp_path)
    accepted(found.explanations[-1].certificate, tmp_path)
    if len(expected) > 1:
        part = p.auditor.alternatives(p.row, len(expected) - 1, within=p.within, widen=widen)
        assert (len(part), part.reason, part.in_none, part.certificate) == (len(expected) - 1, "count", None, None)
        assert set(part.in_all) == set.intersection(*named)


def test_a_spent_budget_gives_one_valid_explanation(tmp_path):
    found = Auditor(LOAN, nodes=0).alternatives(APPLICANT, within=250)
    assert (len(found), found.complete, found.reason) == (1, False, "nodes")
    accepted(found.explanations[0].certificate, tmp_path)
    with pytest.raises(InputError, match="count"):
        Auditor(LOAN).alternatives(APPLICANT, 0, within=250)


def test_false_claims_of_completeness_are_rejected(tmp_path):
    rejected(
        Auditor(LOAN).alternatives(APPLICANT, within=250, widen=False).certificate,
        tmp_path,
        ("claim", "terms", lambda terms: terms[:1]),
        ("claim", "terms", lambda terms: terms[:1] * 2),
        ("claim", "shape", lambda _: "widest"),
        ("claim", "goal", lambda goal: {**goal, "interval": [1500, 2500]}),
        ("evidence", "witnesses", lambda found: [{}] * len(found)),
        ("evidence", "cover", lambda steps: steps[:-1]),
    )
