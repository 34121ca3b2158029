"""The phrases that sentences about results are made of."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate, groupby
from typing import Any

from auditor.algorithms.guarantee import Guarantee, limits_of
from auditor.algorithms.phrases import DIGITS
from auditor.algorithms.phrases import REASONS as REASONS
from auditor.algorithms.phrases import interval as interval
from auditor.algorithms.phrases import upward as upward
from auditor.algorithms.phrases import value as value
from auditor.model.feature import Value
from auditor.model.goal import Goal
from auditor.model.link import Link
from auditor.model.model import Model
from auditor.model.notes import counted
from auditor.model.numbers import written
from auditor.model.term import Term

_MOST_MOVES = 8
count = counted


def each(n: int, noun: str) -> str:
    return f"the one {noun}" if n == 1 else f"each of {count(n, noun)}"


def number(x: float) -> str:
    return written(float(f"{x:.{DIGITS}g}"))


def limits(ends: Sequence[float | None]) -> str:
    return " and ".join(f"{word} {written(x)}" for word, x in zip(("at least", "at most"), ends) if x is not None)


def beyond(ends: Sequence[float | None]) -> str:
    """The opposite of `limits`."""
    return " or ".join(f"{word} {written(x)}" for word, x in zip(("below", "above"), ends) if x is not None)


def values(named: Mapping[str, Value]) -> str:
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


def target(model: Model, goal: Goal, crossing: bool) -> str:
    """What a change must do to reach the goal."""
    what = subject(model, goal.output, goal.raw)
    if goal.decision is None:
        return f"makes {what} {limits(goal.interval)}"
    if crossing:
        return f"takes {what} across {written(goal.cutoff or 0)}"
    return f"gives class {model.classes[goal.decision]}"


def stated(claim: str) -> str:
    return f"{claim[0].upper()}{claim[1:]}."


def unknown(claim: str, reason: str | None) -> str:
    return f"It is not known whether {claim}: {REASONS[reason or 'rounding']}."


def in_part(reason: str | None) -> str:
    return f"only in part: {REASONS[reason or 'rounding']}"


def outside(prediction: float, ends: Sequence[float | None]) -> str:
    return f"its prediction {number(prediction)} lies outside {interval(ends)}"


def stretches(numbers: Sequence[int]) -> str:
    """Rising numbers with their runs joined, as in 0–5, 7."""
    runs = ([n for _, n in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return ", ".join(f"{run[0]}–{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def in_settings(given: Mapping[str, Any]) -> str:
    """Keys and values, much as a case has them."""
    return "; ".join(f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in given.items())


def fewest(ends: Sequence[float]) -> str:
    low, high = map(int, ends)
    return f"{low} to " * (low < high) + count(high, "feature")


def moves(allowed: Mapping[str, Any]) -> str:
    parts = [
        f"{name} {'freely' if move is None else 'by up to ' + written(move['amount']) + '%' * move['relative']}"
        for name, move in allowed.items()
    ]
    parts[_MOST_MOVES:] = [count(len(parts) - _MOST_MOVES, "more feature")] * (len(parts) > _MOST_MOVES)
    return f"moving {' and '.join(parts)}"


def reach(found: Mapping[str, Any]) -> str:
    """What is known about a range."""
    ends = interval((found["lower"], found["upper"]))
    if found["exact"]:
        return f"ranges over exactly {ends}"
    return f"stays within {ends}, which may not be tight: {REASONS[found['reason']]}"


def affected(rows: Mapping[str, Any] | None, verb: str = "break it") -> list[str]:
    """What the case's rows showed, if there are any."""
    if not rows:
        return []
    text = f"real rows that {verb}: {'at least ' * (not rows['complete'])}{rows['affected']:,} of {rows['tried']:,}"
    return [text + f" ({rows['given'] - rows['tried']:,} more lie outside the claim)" * (rows["given"] > rows["tried"])]


def largest(noun: str, found: Mapping[str, Any], link: Link) -> str:
    """The range of the largest change between two scores, and what it means for the prediction."""
    low, high = found["lower"], found["upper"]
    text = f"the largest {noun}{' in score' * (found['units'] == 'score')} is "
    if high is None:
        return f"{text}at least {number(low)}"
    text += f"exactly {number(high)}" if found["exact"] else f"in {interval((low, high))}"
    if high and link.name == "exp" and high * link.scale < 700:
        text += f", a factor of at most {math.ceil(math.exp(high * link.scale) * 1e4) / 1e4:.7g} in the prediction"
    elif high and link.name == "sigmoid":  # a step gains most where it straddles 0
        text += f", which is at most {math.ceil(math.tanh(high * link.scale / 4) * 1e6) / 1e6:g} in probability"
    return text + (f"; {REASONS[found['reason']]}" if found["reason"] and found["status"] != "undecided" else "")


def pair(found: Mapping[str, Any]) -> str:
    """Two inputs, or one input for two models."""
    (x, y), ends = found["inputs"], [number(p) for p in found["predictions"]]
    ends = [f"{d} ({p})" for d, p in zip(found["decisions"], ends)] if found["decisions"] else ends
    place = f"for {values(x)}" if found["row"] is None else f"in row {found['row']}"
    if x == y:
        return f"{place}, the model gives {ends[0]} and the previous model {ends[1]}"
    old, new = ({name: z[name] for name in x if x[name] != y[name]} for z in (x, y))
    place += f", with {values(old)}" * (found["row"] is not None)
    return f"{place}, the model gives {ends[0]}; with {values(new)}, it gives {ends[1]}"


def redaction(lost: Sequence[str]) -> str:
    text = "Row values and ids are left out, with all terms and witnesses made from them."
    if not lost:
        return f"{text} Every verdict can still be verified."
    names = ", ".join(f"“{name}”" for name in lost)
    return f"{text} These checks therefore have no certificates, and `audit verify` cannot confirm them: {names}."


def named(found: Mapping[str, Any]) -> str:
    return f"row {found['row']}" + (f" (id {found['id']})" if found.get("id") else "")


def row(found: Mapping[str, Any]) -> str:
    """A row of an `explain` check in one line."""
    if found["features"] is None:
        return f"{named(found)} is not explained: {found['error']}"
    result = interval(found["bounds"]) if found["decision"] is None else f"class {found['decision']}"
    notes = [
        f"covers {found['coverage'] * 100:.3g}% of rows",
        *["codes " + ", ".join(found["codes"])] * bool(found["codes"]),
    ]
    notes += ["not proven minimal"] * (not found["minimal"])
    term = ", ".join(found["features"]) if found["literals"] is None else conjunction(found["literals"])
    return f"{named(found)}: {term or 'any input'} → {result} ({'; '.join(notes)})"


def moved(found: Mapping[str, Any]) -> str:
    """A row of a `robust` check in one line, or the change that a `contrast` found."""
    if found["features"] is None:
        return f"{named(found)} is undecided: {found.get('error') or REASONS[found['reason']]}"
    if not found["features"]:
        return f"{named(found)} does so as it is"
    change = f"changing {', '.join(found['features'])}" if found["changes"] is None else values(found["changes"])
    noun = {"output": "the prediction", "score": "the score", "margin": "the class's lead in score"}[found["units"]]
    before, after = number(found["prediction"]), number(found["witness_prediction"])
    return f"{named(found)}: {change} takes {noun} from {before} to {after}"


def contrast(found: Mapping[str, Any]) -> str:
    if found["impossible"]:
        return f"{named(found)}: no change does it"
    notes = [f"cost {number(found['cost'])}"] if found["cost"] else []
    if found["least"] is not None and not found["smallest"]:
        notes.append(f"no change below {number(found['least'])} does it")
    return moved(found) + f" ({'; '.join(notes)})" * bool(notes)
