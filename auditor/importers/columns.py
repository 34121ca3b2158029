"""What the trees see of a raw input, and the raw thresholds that their comparisons amount to.

Thresholds are found by bisecting through the library's own arithmetic, since rounding defeats algebra.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auditor.errors import InputError
from auditor.model.feature import LARGEST, Feature

Array = NDArray[Any]
Step = Callable[[Array], Array]
LE, LT, GE, GT, EQ, NE, IN = range(7)  # when a split goes left


@dataclass(frozen=True)
class Column:
    """One input of the trees: `steps` applied to one feature, which are monotone if it is numeric.

    The first step gets a number as it is, a category as its index (one more for an unseen label), and NaN for missing.
    """

    feature: int
    steps: tuple[Step, ...] = ()

    def then(self, *steps: Step) -> Column:
        return Column(self.feature, self.steps + steps)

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
    table = np.array([*values, other, missing], dtype)
    return lambda index: table[np.nan_to_num(index, nan=-1).astype(np.intp)]


def every_category(feature: Feature) -> Array:
    """Each label, then an unseen one, then missing."""
    return np.append(np.arange(len(feature.categories) + 1.0), np.nan)


def compare(values: Array, mode: Any, threshold: Any) -> Array:
    """Whether numbers go left. Every library compares as float64 would, once both sides are rounded."""
    v = values.astype(np.float64)
    outcomes = [v <= threshold, v < threshold, v >= threshold, v > threshold, v == threshold, v != threshold]
    return np.asarray(np.choose(mode, outcomes))


def cut(column: Column, precision: str, mode: Array, threshold: Array) -> tuple[Array, Array]:
    """Per ordering comparison: whether the lowest input goes left, and the largest input that goes the same way.

    That is the largest float64 of all when no input of this precision goes the other way.
    """
    ends = np.array([-LARGEST[precision], LARGEST[precision]])
    seen = column(ends)
    if np.isnan(seen).any():
        raise InputError("the preprocessing turns some numbers into NaN")
    first, last = compare(seen[:1], mode, threshold), compare(seen[1:], mode, threshold)
    below = np.isin(mode, (LE, LT))
    # In float64, v < t is v <= the number before t; and >= and > are their negations.
    limit = np.where(np.isin(mode, (LT, GE)), np.nextafter(threshold, -np.inf), threshold)
    high = np.full(len(mode), ends[1:].view(np.int64)[0])
    low, side = -high, first == below
    for _ in range(64):
        middle = (low >> 1) + (high >> 1) + (low & high & 1)
        same = (column(_number(middle)) <= limit) == side
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    return first, np.where(first == last, LARGEST["float64"], _number(low))


def range_of(column: Column, low: float, high: float) -> tuple[float, float] | None:
    """The inputs that a column turns into values from low to high, if there are any."""
    ends = column(np.array([-1.0, 1.0]) * LARGEST["float64"])
    modes, limits = ([LT, LE], [low, high]) if ends[0] <= ends[1] else ([GT, GE], [high, low])
    goes_left, last = cut(column, "float64", np.array(modes), np.array(limits, np.float64))
    first = np.nextafter(last[0], np.inf) if goes_left[0] else -LARGEST["float64"]
    return (float(first), float(last[1])) if goes_left[1] and first <= last[1] else None


def _number(rank: Array) -> Array:
    """The float64 that lies `rank` places from zero."""
    return np.copysign(np.abs(rank).view(np.float64), rank)
