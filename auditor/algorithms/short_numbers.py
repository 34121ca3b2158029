"""Numbers that a person can act on: 899 in place of 899.99997. All of this is heuristics, for what is shown."""

from __future__ import annotations

import math
from functools import lru_cache

from auditor.model.feature import below
from auditor.model.numbers import boundary, rounded
from auditor.model.variable import Numbers, Variable

_FEWEST_DIGITS = 3
_MOST_DIGITS = 7  # a large number keeps its units, up to this many digits
_NEXT_TO_ZERO = 1e-30  # such a threshold only tells zero from the rest, and says nothing of the feature's scale
_SLACK = 1e-6  # how far float32, or a scaler, may move a threshold, as a share of it


def place_of(*numbers: float) -> int:
    """The power of ten of the last digit that is worth showing, among numbers of this size."""
    size = max((abs(x) for x in numbers if _NEXT_TO_ZERO < abs(x) < math.inf), default=1.0)
    first = math.floor(math.log10(size))
    return max(min(first + 1 - _FEWEST_DIGITS, 0), first + 1 - _MOST_DIGITS)


def seems_whole(variable: Variable, value: float) -> bool:
    """Whether the value is whole, and each threshold is at a whole number or halfway between two."""
    return variable.integer or (value.is_integer() and _is_cut_at_halves(variable))


@lru_cache(maxsize=1024)
def _is_cut_at_halves(variable: Variable) -> bool:
    doubled = (2 * cut for cut in variable.high[:-1] if abs(cut) < 2.0**52)
    return all(abs(x - round(x)) <= _SLACK * max(abs(x), 1) for x in doubled)


def place_for(variable: Variable, old: float, new: float) -> int:
    """As `place_of`, for a change of this variable. One that seems to hold whole numbers gets no decimals."""
    place = place_of(old, new)
    return max(place, 0) if seems_whole(variable, old) else place


def short_from(end: float, way: int, limit: float, place: int) -> float:
    """The first multiple of 10^place from `end` on, upwards or downwards. It has more digits if that passes `limit`."""
    for finer in range(place, place - _MOST_DIGITS, -1):
        short = rounded(end, finer, way)
        if way * short <= way * limit:
            return short
    return end


def shortened(variable: Variable, numbers: Numbers) -> Numbers:
    """The range with each end moved inward to a short number, unless a literal already writes it as one."""
    if variable.integer:
        return Numbers(*variable.inward(numbers), numbers.missing)
    if numbers.low >= numbers.high:
        return numbers

    def inward(end: float, threshold: float, way: int, limit: float) -> float:
        if math.isinf(end):
            return end
        place = place_of(end)
        shown = boundary(threshold, variable.feature.precision).number
        return end if rounded(shown, place) == shown else short_from(end, way, limit, place)

    low = inward(numbers.low, below(numbers.low), 1, min(numbers.high, variable.high[-1]))
    high = inward(numbers.high, numbers.high, -1, max(low, variable.low[0]))
    return Numbers(low, high, numbers.missing)
