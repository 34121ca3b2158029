"""The numbers that a literal shows for the ends of a range: exact ones, or short ones that are rounded inward.

A library's thresholds are numbers such as 57.50000000000001 and 1e-35. To write the first as 57.5 would be false for
one of the two sides, so an end only ever moves into its range. It also stays in its cell, and never passes the row. So
what is shown is true, covers the row, and has the very cells of the exact range.

The choice among such numbers is a heuristic. But `audit verify` makes it again, so a change needs the old form kept.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from functools import lru_cache
from typing import NamedTuple

from auditor.model.feature import above, below
from auditor.model.numbers import boundary, digits, rounded, written
from auditor.model.variable import Numbers, Variable

UP, DOWN = 1, -1  # the ways into a range: from its low end, and from its high end
_SHORT = 5  # an end of up to this many digits is left as it is
_KEPT = 4  # the digits that rounding keeps, and a large number keeps its units besides
_NEXT_TO_ZERO = 1e-30  # such a threshold only tells zero from the rest
_SLACK = 1e-6  # how far float32, or a scaler, may move a threshold, as a share of the feature's largest
_MOST_SLACK = 0.05
_LARGE = 100  # a smaller whole number reads well whatever its digits are


class End(NamedTuple):
    number: float
    included: bool  # ≤ or ≥, and not < or >

    def __str__(self) -> str:
        return written(self.number)


class Ends(NamedTuple):
    """None is no limit."""

    low: End | None
    high: End | None


def exact_ends(v: Variable, values: Numbers) -> Ends:
    """Ends that admit just these values. Of a whole number, `≥ 18` and `> 17` each stay as they were typed."""
    return Ends(_exact(v, values.low, UP), _exact(v, values.high, DOWN))


def former_ends(v: Variable, values: Numbers) -> Ends:
    """The same as earlier releases wrote them, where a whole number was always `> 17` or `≤ 17`."""
    low, high = exact_ends(v, values)
    if v.integer and low:
        low = End(float(math.floor(below(values.low))), included=False)
    if v.integer and high:
        high = End(float(math.floor(values.high)), included=True)
    return Ends(low, high)


def short_ends(v: Variable, values: Numbers, own: float | None) -> Ends:
    """Short ends for a range that holds the row's `own` value, if there is a row and it has one.

    Only the model's thresholds are rounded. An end that lies inside a cell is the user's, and stays as it is.
    """
    low, high = exact_ends(v, values)
    whole = _is_cut_at_halves(v) and (own is None or own.is_integer())
    least = values.low
    if low and (cell := _cell_that_ends_at(v.low, values.low)) is not None:
        limit = min(v.high[cell], values.high, math.inf if own is None else own)
        low = _shorter_whole(values.low, UP) if v.integer else _short(low, values.low, UP, limit, whole)
        least = max(least, low.number)
    if high and (cell := _cell_that_ends_at(v.high, values.high)) is not None:
        limit = max(v.low[cell], least, -math.inf if own is None else own)
        high = _shorter_whole(values.high, DOWN) if v.integer else _short(high, values.high, DOWN, limit, whole)
    return Ends(low, high)


def _exact(v: Variable, end: float, way: int) -> End | None:
    outside = below(end) if way == UP else above(end)  # the nearest number that the range leaves out
    threshold = outside if way == UP else end
    if not math.isfinite(threshold) or not math.isfinite(end):
        return None
    if not v.integer:
        number, closed = boundary(threshold, v.feature.precision)
        return End(number, included=closed == (way == DOWN))
    if outside.is_integer() and not float(end).is_integer():
        return End(outside, included=False)
    return End(float(math.ceil(end) if way == UP else math.floor(end)), included=True)


def _cell_that_ends_at(ends: list[float], x: float) -> int | None:
    cell = bisect_left(ends, x)
    return cell if cell < len(ends) and ends[cell] == x else None


def _shorter_whole(end: float, way: int) -> End:
    """For a whole number: `> 2000` and not `≥ 2001`, but `≥ 3000` and not `> 2999`."""
    outside = end - way
    is_rounder = abs(outside) >= _LARGE and digits(outside) < digits(end)
    return End(outside, included=False) if is_rounder else End(end, included=True)


def _short(exact: End, end: float, way: int, limit: float, whole: bool) -> End:
    """A short number from `end` up to `limit`, or down to it; or `exact`, if that is short and admits `limit`."""
    is_next_to_zero = 0 < abs(exact.number) < _NEXT_TO_ZERO
    exact_will_do = way * exact.number <= way * limit and not is_next_to_zero
    if exact_will_do and digits(exact.number) <= _SHORT:
        return exact
    place = 0 if whole else _last_place(end, limit)
    while way * (number := rounded(end, place, way)) > way * limit:  # at worst, this ends at `end` itself
        place -= 1
    if exact_will_do and digits(exact.number) <= digits(number):
        return exact
    return End(number, included=True)


def _last_place(end: float, limit: float) -> int:
    """The power of ten of the last digit to show. Just off zero, that is a hundredth of the room that there is."""
    if abs(end) >= _NEXT_TO_ZERO:
        return min(math.floor(math.log10(abs(end))) + 1 - _KEPT, 0)
    room = abs(limit) if _NEXT_TO_ZERO <= abs(limit) < 1 else 1.0
    return math.floor(math.log10(room)) - 2


@lru_cache(1 << 10)
def _is_cut_at_halves(v: Variable) -> bool:
    """Whether each threshold is at a whole number or halfway between two, as when the training data is whole."""
    cuts = [cut for cut in v.high[:-1] if _NEXT_TO_ZERO <= abs(cut) < 2.0**52]
    slack = min(_SLACK * max(map(abs, cuts), default=0.0), _MOST_SLACK)
    return all(abs(cut - round(2 * cut) / 2) <= slack for cut in cuts)
