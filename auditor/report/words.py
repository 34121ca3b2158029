"""The phrases that the sentences of several kinds of check are made of."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from auditor.algorithms.sample import RowCount
from auditor.model.feature import Value
from auditor.model.goal import Goal
from auditor.model.model import Model
from auditor.model.notes import counted
from auditor.model.numbers import written
from auditor.model.term import Term
from auditor.questions.results import UNFINISHED, Change, Ends, RowResult
from auditor.questions.rounded import downward as downward
from auditor.questions.rounded import interval as interval
from auditor.questions.rounded import number as number
from auditor.questions.rounded import upward as upward

NOUNS = {"output": "the prediction", "score": "the score", "margin": "the lead in score"}  # by a result's `units`
# What a claim that no explanation is shorter, tighter, wider or left out ranges over, under formulas or rules.
THRESHOLDS_ONLY = "explanations are compared only among conditions on the model's own thresholds"
count = counted


def value(x: Value) -> str:
    """One value of an input. A number is written in full."""
    if isinstance(x, bool):
        return str(x).lower()
    if x is None:
        return "missing"
    return written(x) if isinstance(x, float) else str(x)


def values(named: Mapping[str, Value]) -> str:
    return ", ".join(f"{name} = {value(x)}" for name, x in named.items())


def differing(first: Mapping[str, Value], second: Mapping[str, Value]) -> list[str]:
    """The features in which two inputs differ."""
    return [name for name in first if first[name] != second[name]]


def following(names: Sequence[str], changed: Mapping[str, Value]) -> str:
    """What these computed features become after a change, as in "LTV follows to 0.71, DTI to 0.2"."""
    parts: list[str] = []
    for name in names:
        x = changed[name]
        parts.append(f"{name}{'' if parts else ' follows'} to {number(x) if isinstance(x, float) else value(x)}")
    return ", ".join(parts)


def followed(row: Mapping[str, Value], change: Change) -> str:
    """The same, of all that differ from the row without being among the changes. Empty if there are none."""
    if not change.witness or not change.changes:
        return ""
    return following([name for name in differing(row, change.witness) if name not in change.changes], change.witness)


def limits(ends: Ends) -> str:
    return " and ".join(f"{word} {written(x)}" for word, x in zip(("at least", "at most"), ends) if x is not None)


def beyond(ends: Ends) -> str:
    """The opposite of `limits`."""
    return " or ".join(f"{word} {written(x)}" for word, x in zip(("below", "above"), ends) if x is not None)


def scope(term: Term) -> str:
    return f"wherever {term}" if term.parts else "for every input"


def some_input(term: Term) -> str:
    return f"some input where {term}" if term.parts else "some input"


def conjunction(literals: Sequence[str]) -> str:
    if len(literals) > 1:
        literals = [f"({literal})" if " or " in literal else literal for literal in literals]
    return " and ".join(literals) or "any input"


def subject(model: Model, output: int, raw: bool = False) -> str:
    """What a claim is about, as in "the score for class 2"."""
    noun = "the score" if raw and model.link.name != "identity" else "the prediction"
    return noun if len(model.outputs) == 1 else f"{noun} for {model.outputs[output]}"


def outcome(model: Model, goal: Goal) -> str:
    """As in "the prediction is at least 0.3"."""
    return " is ".join(outcome_in_parts(model, goal))


def outcome_in_parts(model: Model, goal: Goal) -> tuple[str, str]:
    """As in "the prediction" and "at least 0.3"."""
    if goal.decision is None:
        return subject(model, goal.output, goal.raw), limits(goal.interval)
    if goal.cutoff is None or (model.classes and goal.cutoff == model.cutoff):
        return "the class", str(model.classes[goal.decision])
    return subject(model, goal.output), f"{'above' if goal.decision else 'below'} {written(goal.cutoff)}"


def stated(claim: str) -> str:
    """A clause as a sentence."""
    return f"{claim[0].upper()}{claim[1:]}."


def because(reason: str | None) -> str:
    """Why a result is unfinished."""
    return UNFINISHED[reason or "rounding"]


def unknown(claim: str, reason: str | None) -> str:
    return f"It is not known whether {claim}: {because(reason)}."


def rounding(allowance: float) -> str:
    """The clause that makes a statement about the exact sums true of the library."""
    return f", apart from rounding (at most {upward(allowance)} in score)" if allowance else ""


def leaves_out(outside: int, rows: int) -> str:
    """The sentence that follows a verdict, if its domain does not hold all the real rows."""
    return f"The domain leaves out {outside:,} of the {rows:,} real rows."


def affected(rows: RowCount, verb: str = "break it") -> str:
    """What the real rows showed about a claim on all inputs."""
    found = f"{rows.affected:,}" if rows.complete else f"at least {rows.affected:,}"
    text = f"real rows that {verb}: {found} of {rows.tried:,}"
    if (outside := rows.given - rows.tried) > 0:
        text += f" ({outside:,} more {'lies' if outside == 1 else 'lie'} outside the claim)"
    return text


def named(row: RowResult[Any]) -> str:
    return row_named(row.number, row.id)


def row_named(number: int, row_id: str | None) -> str:
    return f"row {number} (id {row_id})" if row_id else f"row {number}"


def percent(share: float) -> str:
    """A share as a percentage that is never rounded to none or to all."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1:
        return "over 99.9%"
    return f"{100 * share:.1f}".removesuffix(".0") + "%"


def some_rows(part: int, total: int) -> str:
    """As in "2 of 12 rows", "all 12 rows", "none of the 12 rows" or "the one row"."""
    if total == 1:
        return "the one row" if part else "no row"
    if part == 0:
        return f"none of the {total:,} rows"
    if part == total:
        return "both rows" if total == 2 else f"all {total:,} rows"
    return f"{part:,} of {total:,} rows"


def decided_rows(total: int, undecided: Counter[str]) -> str:
    """As in "each of 12 rows", or "9 of 12 rows"."""
    if undecided or total == 1:
        return some_rows(total - undecided.total(), total)
    return f"each of {count(total, 'row')}"


def rows_are(rows: int) -> str:
    return "1 row is" if rows == 1 else f"{rows:,} rows are"


def undecided_rows(undecided: Counter[str], state: str = "undecided") -> list[str]:
    """A sentence for each reason that left rows undecided."""
    return [f"{rows_are(rows)} {state}: {because(reason)}." for reason, rows in undecided.most_common()]


def stretches(numbers: Sequence[int]) -> str:
    """Rising numbers with their runs joined, as in 0–5, 7."""
    runs: list[list[int]] = []  # the first and the last of each
    for each in numbers:
        if runs and runs[-1][1] == each - 1:
            runs[-1][1] = each
        else:
            runs.append([each, each])
    return ", ".join(str(first) if first == last else f"{first}–{last}" for first, last in runs)


def in_settings(given: Mapping[str, Any]) -> str:
    """Keys and values, much as a case has them. The table of a calibration is only counted."""
    shown = dict(given)
    match given:
        case {"calibration": {"of": of, "x": list(points)}}:
            shown["calibration"] = {"of": of, "points": len(points)}
    return "; ".join(f"{key}: {json.dumps(setting, ensure_ascii=False)}" for key, setting in shown.items())
