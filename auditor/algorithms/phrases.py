"""Words and figures that Python's results and the reports share."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

from auditor.model.feature import Value
from auditor.model.numbers import written

DIGITS = 7
NOUNS = {"output": "the prediction", "score": "the score", "margin": "the lead in score"}
REASONS = {
    "timeout": "the time ran out",
    "nodes": "the budget of nodes ran out",
    "interrupted": "the run was interrupted",
    "rounding": "the answer lies within the library's rounding error",
    "blurred": "the model's leaves differ so much in size that rounding can hide an effect",
    "pinned": "a literal is pinned",
    "input": "the values lie outside the domain or break the guarantee",
    "outside": "the prediction lies outside the quantile model's interval",
}


def interval(ends: Sequence[float | None]) -> str:
    """Rounded outward, so that what is printed still holds."""
    low, high = (
        word if x is None else written(float(Context(DIGITS, way).plus(Decimal(repr(x)))))
        for x, way, word in zip(ends, (ROUND_FLOOR, ROUND_CEILING), ("-inf", "inf"))
    )
    return f"[{low}, {high}]"


def upward(x: float) -> str:
    """A size in two digits, which do not understate it."""
    return written(float(Context(2, ROUND_CEILING).plus(Decimal(repr(x)))))


def rounding(allowance: float) -> str:
    """The clause that makes a statement about the exact sums true of the library."""
    return f", apart from rounding (at most {upward(allowance)} in score)" if allowance else ""


def near_the_edge(allowance: float, by_cutoff: bool) -> str:
    """The same, for a statement about decisions."""
    edge = "the cut-off" if by_cutoff else "a tie"
    return f", apart from inputs whose score is within rounding error of {edge}" if allowance else ""


def leaves_out(outside: int, rows: int) -> str:
    """The sentence that follows a verdict, if its domain does not hold all the real rows."""
    return f"The domain leaves out {outside:,} of the {rows:,} real rows." if outside else ""


def value(x: Value) -> str:
    """A number is written in full."""
    if isinstance(x, bool):
        return str(x).lower()
    return "missing" if x is None else written(x) if isinstance(x, float) else str(x)
