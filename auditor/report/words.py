"""The phrases that sentences about results are made of."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from itertools import accumulate
from typing import Any

from auditor.model.feature import Value
from auditor.model.model import Model
from auditor.model.numbers import written
from auditor.model.term import Term
from auditor.queries.guarantee import Guarantee, limits_of

REASONS = {
    "timeout": "the time ran out",
    "nodes": "the budget of nodes ran out",
    "interrupted": "the run was interrupted",
    "rounding": "the answer lies within the library's rounding error",
    "pinned": "a literal is pinned",
    "input": "the values lie outside the domain or break the guarantee",
}
_DIGITS = 7


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def each(n: int, noun: str) -> str:
    return f"the one {noun}" if n == 1 else f"each of {count(n, noun)}"


def number(x: float) -> str:
    return written(float(f"{x:.{_DIGITS}g}"))


def interval(ends: Sequence[float | None]) -> str:
    """Rounded outward, so that what is printed still holds."""
    low, high = (
        word if x is None else written(float(Context(_DIGITS, way).plus(Decimal(repr(x)))))
        for x, way, word in zip(ends, (ROUND_FLOOR, ROUND_CEILING), ("-inf", "inf"))
    )
    return f"[{low}, {high}]"


def limits(ends: Sequence[float | None]) -> str:
    return " and ".join(f"{word} {written(x)}" for word, x in zip(("at least", "at most"), ends) if x is not None)


def values(named: Mapping[str, Value]) -> str:
    """An input, with its numbers in full."""

    def value(x: Value) -> str:
        return (
            "missing"
            if x is None
            else written(x)
            if isinstance(x, float)
            else str(x).lower()
            if x is True or x is False
            else str(x)
        )

    return ", ".join(f"{name} = {value(x)}" for name, x in named.items())


def scope(term: Term) -> str:
    return f"wherever {term}" if term.parts else "for every input"


def conjunction(literals: Sequence[str]) -> str:
    return " and ".join(f"({p})" if " or " in p and len(literals) > 1 else p for p in literals) or "any input"


def subject(model: Model, output: int, raw: bool = False) -> str:
    noun = "the score" if raw and model.link.name != "identity" else "the prediction"
    return noun if len(model.outputs) == 1 else f"{noun} for {model.outputs[output]}"


def promise(asked: Guarantee, model: Model, output: int | None) -> str:
    """What an explanation guarantees. Without an `output` it is the decision among several classes."""
    if output is None or (asked.decision and asked.cutoff is None):
        return "the class stays the same"
    what = subject(model, output, asked.raw or asked.radius is not None)
    if asked.cutoff is not None:
        return f"{what} stays on its side of {written(asked.cutoff)}"
    for width, unit in ((asked.within, ""), (asked.percent, "%"), (asked.radius, "% of the leaf span")):
        if width is not None:
            return f"{what} stays within ± {written(width)}{unit}"
    return f"{what} is {limits(limits_of(*(asked.interval or (asked.at_least, asked.at_most))))}"


def sizes(counts: Counter[int]) -> str:
    order = sorted(counts)
    if len(order) == 1:
        return count(order[0], "feature")
    median = next(n for n, seen in zip(order, accumulate(counts[n] for n in order)) if 2 * seen > counts.total())
    return f"{order[0]} to {count(order[-1], 'feature')} (median {median})"


def row(found: Mapping[str, Any]) -> str:
    """A row of report.json in one line."""
    name = f"row {found['row']}" + (f" (id {found['id']})" if found.get("id") else "")
    if found["literals"] is None:
        return f"{name} is not explained: {found['error']}"
    result = interval(found["bounds"]) if found["decision"] is None else f"class {found['decision']}"
    notes = [
        f"covers {found['coverage'] * 100:.3g}% of rows",
        *["codes " + ", ".join(found["codes"])] * bool(found["codes"]),
    ]
    notes += ["not proven minimal"] * (not found["minimal"])
    return f"{name}: {conjunction(found['literals'])} → {result} ({'; '.join(notes)})"
