"""A real row on which the rounding of a logarithm decides something must not drop out of a claim near the data."""

import pytest

from auditor import Auditor, InputError

MODEL = {
    "format": "treeproof-model",
    "version": 1,
    "features": [{"name": name, "type": "numeric", "missing": False} for name in "abr"],
    "outputs": [{"name": "y"}],
    "trees": [{"nodes": [["r", 1e-35], 0, 1]}, {"nodes": [["a", 100], 0, 1000]}],
}
ROWS = [{"a": 5, "b": 7}, {"a": 500, "b": 500}]


def bound(formula, rules=(), most=1000):
    features = {"a": {"min": 1, "max": most}, "b": {"min": 1}, "r": {"formula": formula}}
    return Auditor(MODEL, features, rules=rules).bound(at_most=10, near={"*": "1%"}, rows=ROWS, extremes=False)


@pytest.mark.parametrize(("formula", "rules"), [("log(a) - log(b)", []), ("a - b", ["log(a) <= log(b)"])])
def test_the_row_that_breaks_the_limit_is_not_passed_over(formula, rules):
    with pytest.raises(InputError, match="`near` cannot cover row 1"):
        bound(formula, rules)


def test_the_remedy():
    assert bound("log(a / b)").status == "refuted"


def test_such_a_row_that_is_outside_the_domain_anyway():
    assert bound("log(a) - log(b)", most=400).status == "proven"
