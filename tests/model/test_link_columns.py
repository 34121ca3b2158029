"""Formulas and rules give the same on whole columns as on one row at a time."""

import itertools
import math
import random

import numpy as np
import pytest

from auditor.errors import InputError
from auditor.model.formula import from_json, to_text
from auditor.model.link_columns import breaking, consistent, followed
from auditor.model.model import Model
from auditor.model.space import Space
from tests.support.arithmetic import random_expression
from tests.support.linked import MODEL, VALUES, Linked
from tests.support.ratio_case import JOBS, model

NUMBERS = [None, -1e308, -2.5, -1.0, -0.0, 5e-324, 0.5, 1.0, 3.3, 1e200]


def encoded(space, rows):
    return np.array([space.encode(row) for row in rows])


def is_input(space, row):
    try:
        space.point(row)
    except InputError:
        return False
    return True


def assert_alike(space, rows):
    links = space.links
    X = encoded(space, rows)
    completed = [links.completed(row) for row in rows]
    np.testing.assert_array_equal(followed(space, X), encoded(space, completed))
    np.testing.assert_array_equal(X, encoded(space, rows))  # the caller's rows are left alone
    finite = [row for row in rows + completed if math.inf not in row and -math.inf not in row]
    X = encoded(space, finite)
    assert breaking(space, X).tolist() == [[not rule.holds(row) for row in finite] for rule in links.rules]
    assert consistent(space, X).tolist() == [is_input(space, row) for row in finite]


@pytest.mark.parametrize("seed", range(40))
def test_missing_undefined_and_overflowing_results(seed):
    rng = random.Random(seed)
    features = {}
    for name, read in (("s", "abr"), ("r", "ab")):
        text = to_text(from_json(random_expression(rng, [*read * 3, 2.0, 0.0], 3)))
        features[name] = {"formula": text, "undefined": rng.choice(["missing", 0, -1.5])}
    rows = [(a, b, rng.choice(NUMBERS), None, "none") for a, b in itertools.product(NUMBERS, repeat=2)]
    assert_alike(Space(MODEL, features), rows)


@pytest.mark.parametrize("seed", range(15))
def test_the_consistent_rows_are_those_of_brute_force(seed):
    linked = Linked(random.Random(seed))
    space = linked.space
    rows = [(a, b, 1.0, None, job) for a, b, job in itertools.product(VALUES, VALUES, JOBS)]
    assert_alike(space, rows)
    X = followed(space, encoded(space, rows))
    assert [space.decode(x) for x in X[consistent(space, X)]] == linked.inputs


@pytest.mark.parametrize(
    "rule",
    [
        "a * b >= a + b",  # either side can overflow
        "log1p(abs(a)) < b",
        {"if": "a is missing", "then": "b > 0.5"},
        {"if": ["a <= 1", "Job is not none"], "then": ["b is not missing", "zone is north"]},
        {"if": "zone is not north", "then": "-1 <= a < 1"},
        {"if": "Job is missing", "then": "zone is south"},
        {"if": "Job is none", "then": "a is missing"},
    ],
)
def test_rules_on_numbers_labels_and_one_hot_groups(rule):
    document = model(["zone_north", "a", "Job", "zone_south", "b"], [{"nodes": [1]}])
    document["features"][2] |= {"other": True, "missing": True}
    space = Space(Model(document), {"zone": {"one_hot": "zone_*"}}, rules=[rule])
    rows = list(itertools.product(["north", "south", "(none)"], NUMBERS, [*JOBS, "(other)", None], NUMBERS[::3]))
    assert_alike(space, rows)
    assert 0 < breaking(space, encoded(space, rows)).sum() < len(rows)


def test_a_row_whose_side_depends_on_the_rounding_of_a_logarithm_is_left_out():
    document = model(["a", "r"], [{"nodes": [["r", math.log(3)], 0, 1]}])
    space = Space(Model(document), {"a": {"min": 1}, "r": {"formula": "log(a)"}})
    rows = [(a, math.log(a)) for a in (2.0, 3.0, 4.0)]
    assert_alike(space, rows)
    assert consistent(space, encoded(space, rows)).tolist() == [True, False, True]


def test_a_result_that_is_undefined_outside_the_domain_is_no_number():
    space = Space(MODEL, {"b": {"min": 1}, "r": {"formula": "a / b"}})
    X = followed(space, encoded(space, [(1.0, 0.0, 0.0, 0.0, "none")]))
    assert X[0, 2] == math.inf and not consistent(space, X).any()


def test_without_links_or_without_rows():
    X = np.ones((3, 5))
    plain = Space(MODEL)
    assert (followed(plain, X) == X).all() and consistent(plain, X).all() and breaking(plain, X).shape == (0, 3)
    tied = Space(MODEL, {"r": {"formula": "log(a)", "undefined": 0}}, rules=["a <= b"])
    assert [each(tied, X[:0]).shape for each in (followed, consistent, breaking)] == [(0, 5), (0,), (1, 0)]
