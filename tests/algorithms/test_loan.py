"""The loan example of Audemard, Bellart, Lagniez and Marquis, with values found by brute force, on both oracles."""

from itertools import permutations

import pytest

from auditor import Auditor, InputError
from tests.support.claims import LOAN, ROW, accepted

ORDERS = list(permutations(ROW))
RICH_AND_MARRIED = "income > 2000 and status is self-employed and married is true"


@pytest.fixture(params=["search", "z3"])
def auditor(request):
    return Auditor(LOAN, solver=request.param)


def explanations(auditor, **options):
    """What G gives, over every order of the features."""
    return {why.term: why for order in ORDERS for why in [auditor.explain(ROW, drop=order, **options)]}


def test_both_subset_minimal_explanations(auditor, tmp_path):
    found = explanations(auditor, interval=[1750, 2250], widen=False)
    assert set(found) == set(map(auditor.term, [RICH_AND_MARRIED, "2000 < income <= 3000 and status is self-employed"]))
    for why in found.values():
        assert (why.prediction, why.bounds, why.size, why.minimal) == (2000, (2000, 2250), 3, True)
        assert (why.imprecision, why.reduction, why.exact, why.reason) == (250, 0.5, True, None)
        assert "no literal can be dropped" in accepted(why.certificate, tmp_path).sentence


def test_both_widest_explanations(auditor, tmp_path):
    found = explanations(auditor, within=250)
    assert set(map(str, found)) == {RICH_AND_MARRIED, "2000 < income ≤ 3000 and status is not unemployed"}
    for why in found.values():
        assert why.widest and "or loosened" in accepted(why.certificate, tmp_path).sentence


@pytest.mark.parametrize("widen", [False, True])
def test_a_wider_interval_needs_one_literal(auditor, widen):
    (why,) = explanations(auditor, interval=[1500, 2500], widen=widen).values()
    assert (why.literals, why.bounds) == (["income > 2000"], (1650, 2500))


def test_a_single_point_needs_all_four_literals(auditor, tmp_path):
    (why,) = explanations(auditor, interval=[2000, 2000], widen=False).values()
    assert (why.size, why.bounds, why.term) == (4, (2000, 2000), auditor.direct_reason(ROW))
    assert accepted(why.certificate, tmp_path).status == 0


@pytest.mark.parametrize(
    ("term", "ends"), [(None, (-100, 2500)), ("income <= 1000", (-100, 750)), ("income > 2000", (1650, 2500))]
)
def test_ranges(auditor, term, ends, tmp_path):
    found = auditor.evaluate(term)
    assert (found.lower, found.upper, found.exact, found.allowance) == (*ends, True, 0)
    assert f"exactly [{ends[0]}, {ends[1]}]" in accepted(found.certificate, tmp_path).sentence


def test_the_most_that_one_feature_changes(auditor):
    incomes = [f"income is {x}" for x in (0, 1500, 2500, 3500)]
    statuses = [f"status is {x}" for x in ("employed", "unemployed", "self-employed")]
    for others, most in ((statuses, 250), (["married", "not married"], 850)):
        assert max(auditor.evaluate([a, b]).imprecision for a in incomes for b in others) == most


def test_a_person_strikes_a_literal(auditor):
    why = auditor.explain(ROW, within=250, drop=["income"])
    assert str(why.term) == RICH_AND_MARRIED
    assert auditor.evaluate(why.term.without("married")).upper == 2500


def test_bounds(auditor, tmp_path):
    held, broken = (auditor.bound("income <= 1000", at_most=limit) for limit in (750, 749))
    assert (held.status, broken.status, broken.prediction) == ("proven", "refuted", 750)
    assert [accepted(verdict.certificate, tmp_path).status for verdict in (held, broken)] == [0, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"interval": [0, 1999]}, "excludes the prediction 2000"),
        ({"within": 250, "start": "income > 2000"}, "does not explain the row"),
        ({"within": 250, "start": "income > 3000"}, "does not cover the row"),
        ({"within": 250, "keep": ["income"], "drop": ["income"]}, "listed twice"),
    ],
)
def test_what_cannot_be_explained(auditor, options, message):
    with pytest.raises(InputError, match=message):
        auditor.explain(ROW, **options)
