"""What people are shown of a term is short, is true, covers the row, and reads back as the same cells."""

import math
import random

import numpy as np
import pytest

from auditor.model.variable import Numbers, run_of
from tests.model.test_terms import last_before, space_of

ZERO = 1.0000000180025095e-35  # LightGBM's threshold between zero and the rest
COUNTRIES = ["Austria", "Belgium", "Croatia", "Denmark", "Estonia", "Finland", "Germany", "Hungary"]


def cut_at(thresholds, precision="float64", **setting):
    features = [{"name": "x", "type": "numeric", "precision": precision}]
    return space_of(features, [*(node for t in thresholds for node in (["x", t], 0)), 1], {"x": setting})


@pytest.mark.parametrize(
    ("thresholds", "value", "shown"),
    [
        ([ZERO], 0, "x ≤ 0"),
        ([ZERO, 5119.000000000001], 5119, "1 ≤ x ≤ 5119"),
        ([ZERO], 2.5, "x ≥ 0.01"),
        ([ZERO], 1e-20, "x ≥ 1e-22"),
        ([-ZERO, ZERO], 0, "x is 0"),
        ([57.50000000000001], 60, "x ≥ 58"),
        ([57.50000000000001], 60.5, "x ≥ 57.51"),
        ([57.50000000000001], 57.502, "x ≥ 57.501"),
        ([57.50000000000001], 57.5, "x ≤ 57.5"),
        ([57.50000000000001, 58.50000000000001], 58, "x is 58"),
        ([34.9999991972125], 35, "x ≥ 35"),
        ([34.9999991972125], 30, "x ≤ 34"),
        ([0.13318111], 0, "x ≤ 0.1331"),
        ([0.13318111], 0.13318111, "x ≤ 0.13318111"),
        ([0.13318111, 0.13318222], 0.133182, "x is 0.133182"),
        ([123456.789], 0, "x ≤ 123456"),
        ([57.5], 60, "x > 57.5"),
        ([2000], 2200, "x > 2000"),
    ],
)
def test_short_numbers(thresholds, value, shown):
    space = cut_at(thresholds)
    term = space.term((1 << space.variables[0].cell(float(value)),))
    assert term.rounded({"x": value}).literals == [shown]


def test_the_cells_around_zero_with_no_row():
    space = cut_at([-ZERO, ZERO, 0.3000000001])
    shown = [str(space.term((1 << cell,)).rounded()) for cell in range(3)]
    assert shown == ["x ≤ -0.01", "x is 0", "0.001 ≤ x ≤ 0.3"]


def test_whole_numbers():
    space = cut_at([17.5, 2000, 2999.5], integer=True)
    shown = [str(space.term((1 << cell,)).rounded()) for cell in range(4)]
    assert shown == ["x ≤ 17", "18 ≤ x ≤ 2000", "2000 < x < 3000", "x ≥ 3000"]
    for typed in ("x ≥ 3000", "x > 2999", "x < 3000", "x ≤ 2999", "21 ≤ x < 65"):
        assert str(space.where(typed)) == typed
    assert space.where("21 <= x < 65").former_literals == ["20 < x ≤ 64"]


def test_an_end_that_the_user_typed_is_not_rounded():
    assert str(cut_at([57.50000000000001]).where("x > 0.123456789").rounded()) == "x > 0.123456789"


def random_threshold(rng, precision):
    x = rng.choice([rng.randint(-9, 9) / 2, rng.uniform(-1, 1) * 10 ** rng.randint(-9, 18), ZERO, -ZERO])
    if precision == "float32":
        return last_before(np.float32(x))
    return rng.choice([x, math.nextafter(x, math.inf), x * (1 + rng.uniform(-1e-7, 1e-7))])


@pytest.mark.parametrize("integer", [False, True])
@pytest.mark.parametrize("precision", ["float64", "float32"])
def test_what_is_shown_covers_the_row_and_lies_within_the_term(precision, integer):
    rng = random.Random(0)
    for _ in range(150):
        thresholds = [random_threshold(rng, precision) for _ in range(rng.randint(1, 4))]
        space = cut_at([t for t in thresholds if abs(t) < 1e15 or not integer] or [0], precision, integer=integer)
        (v,) = space.variables
        for _ in range(10):
            first, cell, last = sorted(rng.randrange(v.present) for _ in range(3))
            box = (run_of(first, last) | rng.getrandbits(1) << v.present,)
            value = rng.choice([v.low[cell], v.high[cell], v.example(cell)])
            term = space.term(box)
            for row in ({"x": value}, None):
                back = space.where(term.rounded(row).literals)
                exact, shown = term.parts.get("x", Numbers()), back.parts.get("x", Numbers())
                low, high = v.inward(shown)
                assert max(exact.low, v.low[0]) <= max(low, v.low[0]) and min(high, v.high[-1]) <= exact.high
                assert space.box(back) == box
                assert row is None or back.admits("x", value)


def countries(other=True, labels=COUNTRIES):
    return space_of([{"name": "land", "type": "categorical", "categories": labels, "other": other}], [0])


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        (f"land in {', '.join(COUNTRIES[2:])}", "land is any known label but Austria, Belgium"),
        (f"land in {', '.join(COUNTRIES)} or missing", "land is any known label, or missing"),
        (f"land not in {', '.join(COUNTRIES[2:])}", "land is Austria, Belgium, or any unseen label"),
        (f"land not in {', '.join(COUNTRIES)} or missing", "land is any unseen label, or missing"),
        ("land in Austria, Belgium", "land is Austria or Belgium"),
        ("land not in Austria, Belgium", "land is none of Austria, Belgium"),
    ],
)
def test_a_long_list_is_written_as_its_complement(typed, shown):
    assert str(countries().where(typed)) == shown


@pytest.mark.parametrize("other", [False, True])
@pytest.mark.parametrize("odd", ["a, b or c", "any unseen label", "Any known label but Austria"])
def test_every_set_of_labels_reads_back_with_its_unseen_and_missing_values(other, odd):
    space = countries(other, [*COUNTRIES[:6], odd])
    for cells in range(1, space.variables[0].full):
        assert space.box(space.where(str(space.term((cells,))))) == (cells,)
