"""Enclosures and trends hold whatever numpy computes, on small numbers and on the ends of float64."""

import itertools
import math
import operator
import random
import sys
from collections import Counter

import pytest

from auditor import checker
from tests.support.arithmetic import UNDEFINED, WITHOUT_LOGS, random_expression, value_of

LARGEST = sys.float_info.max
SMALL = [-3.0, -2.5, -1.0, -0.5, 0.0, 0.5, 1.0, 1.5, 2.0, 4.0]
EXTREME = [-LARGEST, -1e200, math.nextafter(-1, 0), -1e-200, -5e-324, -0.0, 5e-324, 1e-200, 2.0**53, 1e200, LARGEST]
OVERFLOW = "overflow"


def some_values(rng, most=3):
    """A few numbers of one sort, and at times None."""
    pool = rng.choice([SMALL, SMALL, SMALL + EXTREME, [rng.gauss(0, 1) * 10 ** rng.randint(-3, 3) for _ in range(5)]])
    return rng.sample(pool, rng.randint(1, most)) + [None] * (rng.random() < 0.2)


def portion(values):
    numbers = [x for x in values if x is not None]
    return checker.Portion(1, None in values, min(numbers, default=math.inf), max(numbers, default=-math.inf))


def outcome(expression, x):
    try:
        return value_of(expression, x)
    except OverflowError:
        return OVERFLOW


def encloses(enclosure, value):
    if isinstance(value, float):
        return enclosure.low <= value <= enclosure.high
    return {None: enclosure.missing, UNDEFINED: enclosure.undefined, OVERFLOW: enclosure.overflow}[value]


def enclosure_of(expression, **values):
    return checker.enclose(checker.read_expression(expression), {name: portion(values[name]) for name in values})


def test_an_enclosure_holds_every_result():
    rng = random.Random(0)
    seen = set()
    for _ in range(2500):
        expression = random_expression(rng, ["a", "b", rng.choice(SMALL)], 3)
        a, b = some_values(rng), some_values(rng)
        enclosure = enclosure_of(expression, a=a, b=b)
        for x, y in itertools.product(a, b):
            value = outcome(expression, {"a": x, "b": y})
            seen.add(float if isinstance(value, float) else value)
            assert encloses(enclosure, value), (expression, x, y, enclosure)
    assert seen == {float, None, UNDEFINED, OVERFLOW}


def test_on_one_input_an_enclosure_is_the_result_alone():
    rng = random.Random(1)
    for _ in range(2500):
        expression = random_expression(rng, ["a", "b", rng.choice(SMALL)], 3, WITHOUT_LOGS)
        x = {name: rng.choice(some_values(rng)) for name in "ab"}
        enclosure = enclosure_of(expression, a=[x["a"]], b=[x["b"]])
        value = outcome(expression, x)
        if value == OVERFLOW:
            assert enclosure.overflow and not enclosure.has_numbers
        elif isinstance(value, float):
            assert enclosure == checker.Enclosure(value, value)
        else:
            assert enclosure == checker.Enclosure(missing=value is None, undefined=value == UNDEFINED)


@pytest.mark.parametrize(
    ("expression", "a", "expected"),
    [
        (["/", 1, "a"], [0.0, 4.0], {"low": 0.25, "high": LARGEST, "undefined": True, "overflow": True}),
        (["/", 1, "a"], [-4.0, 0.0], {"low": -LARGEST, "high": -0.25, "undefined": True, "overflow": True}),
        (["/", 0, "a"], [-4.0, 2.0], {"low": 0, "high": 0, "undefined": True}),
        (["abs", "a"], [-4.0, 2.0], {"low": 0, "high": 4}),
        (["abs", "a"], [-4.0, -2.0], {"low": 2, "high": 4}),
        (["round", "a"], [0.5, 1.5], {"low": 0, "high": 2}),
        (["sqrt", "a"], [-1.0, 4.0], {"low": 0, "high": 2, "undefined": True}),
        (["log1p", "a"], [-1.0], {"undefined": True}),
        (["log", "a"], [1.0], {"low": 0, "high": 0}),
        (["log", "a"], [0.5, 2.0], {"low": -math.log(2) * (1 + 2**-50), "high": math.log(2) * (1 + 2**-50)}),
    ],
)
def test_an_enclosure_is_no_wider_than_specified(expression, a, expected):
    assert enclosure_of(expression, a=a) == checker.Enclosure(**expected)


def has_trend(trend, first, second):
    if OVERFLOW in (first, second):
        return True
    if not isinstance(first, float) or not isinstance(second, float):
        return first == second
    return {1: operator.le, 0: operator.eq, -1: operator.ge}[trend](first, second)


def trend_of(expression, first, second, trends):
    sides = [{name: portion(values) for name, values in side.items()} for side in (first, second)]
    return checker.Sides(*sides, trends).trend(checker.read_expression(expression))


def test_a_trend_holds_for_every_pair():
    rng = random.Random(2)
    seen = Counter()
    for _ in range(5000):
        expression = random_expression(rng, ["a", "a", "b", rng.choice(SMALL)], rng.randint(1, 3))
        first, second = ({name: some_values(rng, 2) for name in "ab"} for _ in range(2))
        trends = {"a": rng.choice([1, -1]), "b": rng.choice([1, 0, -1, None])}
        if trends["b"] == 0:
            second["b"] = first["b"]
        trend = trend_of(expression, first, second, trends)
        seen[trend] += 1
        if trend is None:
            continue
        for a, b, a2, b2 in itertools.product(*first.values(), *second.values()):
            if has_trend(trends["a"], a, a2) and (trends["b"] is None or has_trend(trends["b"], b, b2)):
                values = outcome(expression, {"a": a, "b": b}), outcome(expression, {"a": a2, "b": b2})
                assert has_trend(trend, *values), (expression, trends, a, a2, b, b2)
    assert len(seen) == 4 and min(seen.values()) > 300


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (["/", "a", "b"], 1),  # a divisor that stays may be 0
        (["/", "b", "a"], None),
        (["/", "b", ["neg", "a"]], None),
        (["/", "b", ["+", "a", 1]], -1),
        (["/", ["neg", "a"], ["-", 9, "a"]], -1),
        (["*", "a", ["neg", "b"]], -1),
        (["*", "a", "a"], 1),
        (["abs", ["-", "a", 2]], -1),
        (["abs", ["-", "a", 1]], None),
        (["-", "b", ["round", "a"]], -1),
        (["max", "a", ["neg", "a"]], None),
        (["sqrt", "a"], 1),
        (["log1p", "a"], 1),
        (["log", "a"], None),
        (["log", "b"], 0),
    ],
)
def test_the_trends_that_are_specified_are_found(expression, expected):
    values = {"a": [0.0, 2.0], "b": [0.0, 2.0]}
    assert trend_of(expression, values, values, {"a": 1}) == expected


def test_a_trend_is_contradicted_just_where_no_pair_has_it():
    ranges = [[0.0], [1.0], [0.0, 1.0], [2.0], [0.0, 1.0, 2.0], []]
    choices = [*ranges, *([*values, None] for values in ranges)]
    for trend, first, second in itertools.product([1, 0, -1], choices, choices):
        sides = checker.Sides({"a": portion(first)}, {"a": portion(second)}, {"a": trend})
        assert sides.contradicts("a") != any(has_trend(trend, x, y) for x in first for y in second)


@pytest.mark.parametrize("relation", ["<", "<=", ">", ">=", "==", "!="])
def test_a_comparison_on_ranges(relation):
    holds = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq}
    holds = holds.get(relation, operator.ne)
    rule = checker.Comparison(relation, "a", "b")
    choices = [[0.0], [1.0], [0.0, 1.0], [1.0, 2.0], [0.0, 1.0, 2.0], [None], [1.0, None]]
    for a, b in itertools.product(choices, repeat=2):
        results = [x is None or y is None or holds(x, y) for x in a for y in b]
        portions = {"a": portion(a), "b": portion(b)}
        assert (rule.always_holds(portions), rule.is_always_broken(portions)) == (all(results), not any(results))
