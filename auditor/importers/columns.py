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


def lookup(values: Sequence[Any] | Array, other: Any, dtype: Any = np.float64) -> Step:
    """The first step for a categorical feature: each label's value, and that of an unseen one. Missing stays NaN."""
    table = np.array([*values, other, np.nan], dtype)
    return lambda index: table[np.nan_to_num(index, nan=-1).astype(np.intp)]


def every_category(feature: Feature) -> Array:
    """Each label, then an unseen one, then missing."""
    return np.append(np.arange(len(feature.categories) + 1.0), np.nan)


def compare(values: Array, mode: Any, threshold: Any) -> Array:
    """Whether numbers go left. Every library compares as float64 would, once both sides are rounded."""
    v = values.astype(np.float64)
    return np.choose(
        mode, [v <= threshold, v < threshold, v >= threshold, v > threshold, v == threshold, v != threshold]
    )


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


def equal_range(column: Column, precision: str, value: float) -> tuple[float, float] | None:
    """The inputs that a column which never decreases turns into `value`."""
    goes_left, last = cut(column, precision, np.array([LT, LE]), np.array([value, value], np.float64))
    low = np.nextafter(last[0], np.inf) if goes_left[0] else -LARGEST[precision]
    return (float(low), float(last[1])) if goes_left[1] and low <= last[1] else None


def _number(rank: Array) -> Array:
    """The float64 that lies `rank` places from zero."""
    return np.copysign(np.abs(rank).view(np.float64), rank)
