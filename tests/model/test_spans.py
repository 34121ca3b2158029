"""Spans hold every value that brute force gives, and narrowing a region loses no input."""

import itertools
import math
import random

import pytest

from auditor.model import formula
from auditor.model.backwards import NoRoomError, make_undefined, narrow, put_in_order
from auditor.model.regions import Region, by_cells, by_order, by_value, confine
from auditor.model.shaving import shaved
from auditor.model.space import Space
from auditor.model.spans import FALLS, RISES, SAME, Span, can_compare, enclose, trend
from auditor.model.variable import Numbers
from tests.support.arithmetic import UNDEFINED, random_expression, value_of
from tests.support.linked import CUTS, MODEL, SIGNS, Linked

NUMBERS = [-1e308, -7.0, -2.5, -1.0, -0.1, -5e-324, 0.0, 5e-324, 1e-200, 0.1, 0.5, 1.0, 1.5, 3.0, 1e200, 1e308]
LEAVES = [*"ab" * 4, 0.0, 2.0, -0.3]
PRODUCT = Space(MODEL, {"r": {"formula": "a * b"}, "*": {"min": -2, "max": 9, "missing": False}})


def numbered(stated):
    return formula.replaced(formula.from_json(stated), "ab".index)


def some_values(rng):
    """A span, and values in it."""
    start = rng.randrange(len(NUMBERS))
    numbers = NUMBERS[start : start + rng.choice([0, 1, 2, 4, 6])]
    missing = not numbers or rng.random() < 0.2
    return Span(min(numbers, default=math.inf), max(numbers, default=-math.inf), missing), numbers + [None] * missing


def results(stated, a_values, b_values):
    """By a and b; without those that overflow."""
    found = {}
    for a, b in itertools.product(a_values, b_values):
        try:
            found[a, b] = value_of(stated, {"a": a, "b": b})
        except OverflowError:
            continue
    return found


def test_an_enclosure_holds_every_result():
    rng = random.Random(0)
    for _ in range(1000):
        stated = random_expression(rng, LEAVES, 3)
        (a, a_values), (b, b_values) = some_values(rng), some_values(rng)
        span = enclose(numbered(stated), {0: a, 1: b})
        for result in results(stated, a_values, b_values).values():
            assert span.undefined if result == UNDEFINED else span.has(result), (stated, a, b)


@pytest.mark.parametrize("text", ["a + b", "a - b", "a * b", "a / b", "min(a, b)", "max(a, b)", "abs(a)", "round(-a)"])
def test_one_step_is_enclosed_exactly(text):
    stated = formula.to_json(formula.parse(text))
    for a, b in itertools.product([(-2.5, 0.0, 1.5), (-7.0, -0.1), (0.1, 3.0)], [(-3.0, -0.7), (0.3, 9.0)]):
        found = results(stated, a, b).values()
        assert enclose(numbered(stated), {0: Span(a[0], a[-1]), 1: Span(*b)}) == Span(min(found), max(found))


@pytest.mark.parametrize("sign", SIGNS)
def test_spans_can_compare_exactly_if_two_of_their_numbers_do(sign):
    for left, right in itertools.product(itertools.product(range(4), repeat=2), repeat=2):
        pairs = itertools.product(range(left[0], left[1] + 1), range(right[0], right[1] + 1))
        assert can_compare(sign, Span(*left), Span(*right)) == any(SIGNS[sign](*pair) for pair in pairs)


def test_a_known_trend_holds_for_every_pair():
    rng = random.Random(1)
    seen = set()
    for _ in range(1500):
        stated = random_expression(rng, LEAVES, 3)
        (a, first), (later, second), (b, held) = (some_values(rng) for _ in range(3))
        order = rng.choice([RISES, FALLS])
        change = trend(numbered(stated), {0: order}, {0: a, 1: b}, {0: later, 1: b})
        if change is None:
            continue
        before, after = results(stated, first, held), results(stated, second, held)
        for ((x, y), old), ((z, w), new) in itertools.product(before.items(), after.items()):
            if y != w or None in (x, z) or (z < x if order == RISES else z > x) or old == new:
                continue
            assert isinstance(old, float) and isinstance(new, float), (stated, x, z, y)
            assert change == (RISES if new > old else FALLS), (stated, x, z, y)
            seen.add(change)
    assert seen == {RISES, FALLS} and trend(("/", 1, 2.0), {0: RISES}, {}, {}) == SAME


@pytest.mark.parametrize(
    ("text", "wanted", "a", "b"),
    [
        ("a + b", (15, 20), (7, 9), (6, 8)),
        ("a - b", (6, 20), (8, 9), (2, 3)),
        ("a * b", (0, 4), (1, 2), (2, 4)),
        ("a / b", (3, 20), (6, 9), (2, 3)),
        ("min(a, b)", (5, 20), (5, 9), (5, 8)),
        ("max(a, b)", (0, 4), (1, 4), (2, 4)),
        ("abs(-a)", (2, 3), (2, 3), (2, 8)),
        ("round(a)", (2, 3), (1.5, 3.5), (2, 8)),
        ("sqrt(a)", (1.5, 2), (2.25, 4), (2, 8)),
        ("log(a)", (1, 2), (math.e, math.e**2), (2, 8)),
        ("log1p(a)", (1, 2), (math.e - 1, math.e**2 - 1), (2, 8)),
    ],
)
def test_reading_backwards_finds_the_operands(text, wanted, a, b):
    expression = formula.replaced(formula.parse(text), "ab".index)
    spans = {0: Span(1.0, 9.0), 1: Span(2.0, 8.0)}
    narrow(expression, wanted, PRODUCT.links, spans)
    assert (*spans[0][:2], *spans[1][:2]) == pytest.approx((*a, *b))
    with pytest.raises(NoRoomError):
        narrow(expression, (100.0, 200.0), PRODUCT.links, spans)


def test_reading_backwards_orders_two_sides_and_finds_a_divisor_of_zero():
    spans = {0: Span(1.0, 9.0), 1: Span(2.0, 8.0)}
    put_in_order(">=", 0, ("*", 1, 2.0), PRODUCT.links, spans)
    assert spans == {0: Span(4.0, 9.0), 1: Span(2.0, 4.5)}
    make_undefined(("abs", ("/", 1, ("-", 0, 5.0))), PRODUCT.links, spans)
    assert spans[0] == Span(5.0, 5.0)


def test_reading_backwards_only_narrows_however_large_the_numbers():
    """It is a heuristic, so it may lose inputs; but it must not fail."""
    rng = random.Random(2)
    whole = Space(MODEL, {"r": {"formula": "a * b"}, "a": {"integer": True}})
    for _ in range(1500):
        expression = numbered(random_expression(rng, LEAVES, 3))
        given = {0: some_values(rng)[0], 1: some_values(rng)[0]}
        spans = dict(given)
        try:
            narrow(expression, sorted(rng.choices([-math.inf, *NUMBERS, math.inf], k=2)), whole.links, spans)
            make_undefined(expression, whole.links, spans)
        except NoRoomError:
            continue
        assert all(given[v].low <= spans[v].low and spans[v].high <= given[v].high for v in spans)


def holds(region, variables, x):
    in_cells = all((cells >> variable.cell(value)) & 1 for cells, variable, value in zip(region.box, variables, x))
    return in_cells and all(x[v] is None or low <= x[v] <= high for v, (low, high) in region.ranges.items())


def some_region(rng, variables):
    region = Region(tuple(variable.full for variable in variables), {}, {})
    for v in rng.sample(range(4), rng.randint(1, 3)):
        low, high = sorted(rng.choices([-math.inf, *CUTS, 0.7, 2.5, math.inf], k=2))
        part = region.within(v, variables[v], Numbers(low, high, rng.random() < 0.3))
        if part.box[v]:
            region = part
    return region


def assert_nothing_is_lost(left, inputs, variables):
    assert left or not inputs
    for x in inputs:
        assert holds(left.region, variables, x)
        assert all(span.has(x[v]) for v, span in left.spans.items())


@pytest.mark.parametrize("seed", range(25))
def test_confining_and_shaving_lose_no_input(seed):
    rng = random.Random(seed)
    linked = Linked(rng)
    variables = linked.space.variables
    for _ in range(20):
        region = some_region(rng, variables)
        inputs = [x for x in linked.inputs if holds(region, variables, x)]
        for narrowed in (confine, shaved):
            left = narrowed(linked.space.links, region)
            assert_nothing_is_lost(left, inputs, variables)
            if left:
                assert all(not now & ~before for now, before in zip(left.region.box, region.box))
                assert bool(left.steps) == (left.region.box != region.box)


def test_shaving_takes_off_cells_that_confining_leaves():
    variables = PRODUCT.variables
    region = Region(tuple(variable.full for variable in variables), {}, {})
    region = region.within(1, variables[1], Numbers(1.0, 2.0)).within(2, variables[2], Numbers(4.5, 9.0))
    assert confine(PRODUCT.links, region).spans[0] == Span(-2.0, 9.0)
    assert shaved(PRODUCT.links, region).spans[0] == Span(math.nextafter(2, 3), 9.0)  # a ≥ 2.25, in whole cells


@pytest.mark.parametrize("seed", range(8))
def test_a_division_puts_each_input_in_one_part(seed):
    rng = random.Random(seed)
    linked = Linked(rng)
    variables = linked.space.variables
    for v, cut in itertools.product(range(4), [-1.0, 0.7]):
        region = some_region(rng, variables)
        for division in (by_value(region, v, variables[v], cut), by_cells(region, v, rng.getrandbits(9))):
            for x in linked.inputs:
                assert sum(holds(part, variables, x) for part in division.parts) == holds(region, variables, x)


@pytest.mark.parametrize("seed", range(12))
def test_confining_loses_no_ordered_pair(seed):
    rng = random.Random(seed)
    linked = Linked(rng)
    followers = linked.space.links.followers([0])
    twins = {v: 5 + place for place, v in enumerate([0, *followers])}
    links = linked.space.links.paired(twins)
    numbers = [x for x in linked.inputs if x[0] is not None]
    pairs = [(*x, *(z[v] for v in twins)) for x in numbers for z in numbers if (x[1], x[4]) == (z[1], z[4])]
    for pair in rng.sample(pairs, min(len(pairs), 40)):
        region = Region(tuple(1 << variable.cell(value) for variable, value in zip(links.variables, pair)), {}, {})
        for v in (0, twins[0]):
            region = region.with_cells(v, region.box[v] | rng.getrandbits(links.variables[v].present))
        rising, falling = by_order(region, 0).parts
        part = rising if pair[twins[0]] >= pair[0] else falling
        assert_nothing_is_lost(confine(links, part), [pair], links.variables)
