"""The line that a long question shows while its bounds close."""

from __future__ import annotations

import math

from auditor.solvers.monitor import Closing

_FEWEST_DIGITS = 3
_MOST_DIGITS = 9
_FIGURES = {  # in the units of the prediction, and in those of the score
    "lowest": ("lowest prediction", "lowest score"),
    "highest": ("highest prediction", "highest score"),
    "change": ("largest change", "largest change in score"),
    "wrong way": ("worst move the wrong way", "worst move of the score the wrong way"),
    "least change": ("least change", "least change in score"),
    "greatest change": ("greatest change", "greatest change in score"),
}


def in_words(closing: Closing) -> str:
    """Such as "largest change: between 1.92 and 2.31"."""
    in_output, in_score = _FIGURES[closing.figure]
    figure = in_score if closing.units == "score" else in_output
    if closing.where:
        figure += f" where {closing.where}"
    return f"{figure}: {_range(closing)}"


def _range(closing: Closing) -> str:
    """With the fewest digits that tell its ends apart. An end that is infinite is not known yet."""
    sign = "%" if closing.units == "percent" else ""
    for digits in range(_FEWEST_DIGITS, _MOST_DIGITS + 1):
        low, high = (_number(end, digits) + sign for end in (closing.low, closing.high))
        if low != high or closing.low == closing.high:
            break
    if math.isinf(closing.low):
        return "not known yet" if math.isinf(closing.high) else f"at most {high}"
    if math.isinf(closing.high):
        return f"at least {low}"
    return low if low == high else f"between {low} and {high}"


def _number(x: float, digits: int) -> str:
    return f"{float(f'{x:.{digits}g}') + 0.0:,.12g}"  # adding 0.0 turns −0.0 into 0.0
