"""Figures as people see them. A limit is rounded in the direction that keeps it true."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

from auditor.model.numbers import written

_DIGITS = 7


def number(x: float, digits: int = _DIGITS) -> str:
    return written(float(f"{x:.{digits}g}"))


def interval(ends: Sequence[float | None]) -> str:
    """Rounded outward, so that what is printed still holds."""
    low, high = ends
    left = "-inf" if low is None else _rounded(low, _DIGITS, ROUND_FLOOR)
    right = "inf" if high is None else _rounded(high, _DIGITS, ROUND_CEILING)
    return f"[{left}, {right}]"


def downward(x: float, digits: int = _DIGITS) -> str:
    """A lower bound, which what is printed does not overstate."""
    return _rounded(x, digits, ROUND_FLOOR)


def upward(x: float, digits: int = 2) -> str:
    """A size, which what is printed does not understate."""
    return _rounded(x, digits, ROUND_CEILING)


def _rounded(x: float, digits: int, way: str) -> str:
    return written(float(Context(digits, way).plus(Decimal(repr(x)))))
