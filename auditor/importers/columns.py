"""What the trees see of a raw input, and the raw thresholds that their comparisons amount to.

Thresholds are found by bisecting through the library's own arithmetic, since rounding defeats algebra.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from auditor.errors import InputError
from auditor.model.feature import LARGEST, Feature

Array = NDArray[Any]
Step = Callable[[Array], Array]

# A split's mode says when a value goes left: if it is ≤, <, ≥, >, = or ≠ the threshold, or is in a set.
# The four that compare by order come first, so `mode < EQ` picks them out.
LE, LT, GE, GT, EQ, NE, IN = range(7)

# Places in an array with an entry for each label, then one for an unseen label, then one for a missing value.
LABELS = slice(None, -2)
UNSEEN = -2
MISSING = -1

# The remedy for any step of a pipeline that cannot be followed.
TREES_ALONE = "audit the trees alone, with `pipeline[-1]` as the model and `pipeline[:-1].transform(X)` as the rows"

_FLOAT64_BITS = 64  # so this many halvings narrow any range of floats to two neighbours


@dataclass(frozen=True)
class Column:
    """One input of the trees: `steps` applied to one feature, which are monotone if it is numeric.

    The first step gets a number as it is, a category as its index (one more for an unseen label), and NaN for missing.
    A pipeline can make a column that is not simply monotone; pieces.py explains the last two fields.
    """

    feature: int
    steps: tuple[Step, ...] = ()
    ends: tuple[float, ...] = ()
    wavers: bool = False

    def then(self, *steps: Step) -> Column:
        return replace(self, steps=self.steps + steps)

    def __call__(self, values: Array) -> Array:
        for step in self.steps:
            values = step(values)
        return values


def float32(values: Array) -> Array:
    return values.astype(np.float32)


def float64(values: Array) -> Array:
    return values.astype(np.float64)


def lookup(values: Sequence[Any] | Array, other: Any, dtype: Any = np.float64, missing: Any = np.nan) -> Step:
    """The first step for a categorical feature: the value of each label, of an unseen one and of a missing one."""
    by_index = np.array([*values, other, missing], dtype)
    return lambda index: by_index[np.nan_to_num(index, nan=MISSING).astype(np.intp)]


def every_category(feature: Feature) -> Array:
    """Every encoded value of a categorical feature: each label, then an unseen one, then missing."""
    return np.append(np.arange(len(feature.categories) + 1.0), np.nan)


def compare(values: Array, mode: Any, threshold: Any) -> Array:
    """Whether numbers go left. Every library compares as float64 would, once both sides are rounded."""
    v = values.astype(np.float64)
    outcomes = [v <= threshold, v < threshold, v >= threshold, v > threshold, v == threshold, v != threshold]
    return np.asarray(np.choose(mode, outcomes))


class Cut(NamedTuple):
    """Where some comparisons divide the raw inputs, with an entry for each comparison."""

    lowest_goes_left: Array
    last: Array  # the largest input that goes the same way as the lowest; the largest float64 if all of them do


def cut(column: Column, precision: str, mode: Array, threshold: Array) -> Cut:
    """The raw thresholds of comparisons by order, over the inputs of this precision. It carries the truth.

    The column is monotone, so each comparison changes its answer at most once, and bisection finds where.
    """
    largest = LARGEST[precision]
    ends = column(np.array([-largest, largest]))
    if np.isnan(ends).any():
        raise InputError("the preprocessing turns some numbers into NaN")
    lowest_goes_left = compare(ends[:1], mode, threshold)
    highest_goes_left = compare(ends[1:], mode, threshold)

    lowest_is_within_limit = lowest_goes_left == np.isin(mode, (LE, LT))
    highest = rank_of(np.full(len(mode), largest))
    last = bisect(column, as_limit(mode, threshold), -highest, highest, lowest_is_within_limit)
    all_go_one_way = lowest_goes_left == highest_goes_left
    return Cut(lowest_goes_left, np.where(all_go_one_way, LARGEST["float64"], float_of_rank(last)))


def as_limit(mode: Array, threshold: Array) -> Array:
    """In float64, v < t is v <= the number before t; and >= and > are their negations. So all become v <= limit."""
    return np.where(np.isin(mode, (LT, GE)), np.nextafter(threshold, -np.inf), threshold)


def bisect(column: Column, limit: Array, low: Array, high: Array, low_is_within: Array) -> Array:
    """A rank from `low` on that is on the same side of the limit as `low`, while the next is not. All are arrays."""
    # Invariant: the input of rank `low` is on the side where it started, and that of rank `high` is on the other.
    for _ in range(_FLOAT64_BITS):
        middle = _midpoint(low, high)
        like_low = (column(float_of_rank(middle)) <= limit) == low_is_within
        low = np.where(like_low, middle, low)
        high = np.where(like_low, high, middle)
    return low


def range_of(column: Column, low: float, high: float) -> tuple[float, float] | None:
    """The first and last input that a column turns into values from low to high, or None if there are none."""
    ends = column(np.array([-1.0, 1.0]) * LARGEST["float64"])
    # Two comparisons: the first holds for the inputs before the range, and the second for those up to its end.
    if ends[0] <= ends[1]:
        found = cut(column, "float64", np.array([LT, LE]), np.array([low, high], np.float64))
    else:
        found = cut(column, "float64", np.array([GT, GE]), np.array([high, low], np.float64))
    any_before, any_up_to_end = found.lowest_goes_left
    last_before, last = found.last
    first = np.nextafter(last_before, np.inf) if any_before else -LARGEST["float64"]
    if any_up_to_end and first <= last:
        return float(first), float(last)
    return None


def _midpoint(low: Array, high: Array) -> Array:
    """(low + high) // 2, without the sum, which can overflow."""
    both_odd = low & high & 1
    return np.asarray((low >> 1) + (high >> 1) + both_odd)


def rank_of(numbers: Array) -> Array:
    """The inverse of `float_of_rank`."""
    size = np.abs(numbers).view(np.int64)
    return np.where(numbers < 0, -size, size)


def float_of_rank(rank: Array) -> Array:
    """The float64 that lies `rank` places from zero. Positive floats are in the order of their bits as integers."""
    return np.copysign(np.abs(rank).view(np.float64), rank)
