"""What checks about each row share: a row's goal, and its figures in the units that reports show."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from auditor.trusted.bundle.opened import Bundle
from auditor.trusted.bundle.questions import Guarantee, quantile_levels
from auditor.trusted.bundle.records import Record, identical, nearly
from auditor.trusted.certificates import Checked
from auditor.trusted.goals import is_among_classes, read_goal
from auditor.trusted.model import SCORE_BITS
from auditor.trusted.reading import Invalid, need, say
from auditor.trusted.space import Input, Space


@dataclass(frozen=True)
class Row:
    """A row of the table, as one of the models reads it."""

    bundle: Bundle
    number: int
    about: str = "model"

    @property
    def space(self) -> Space:
        return self.bundle.case.spaces[self.about]

    @property
    def is_in_domain(self) -> bool:
        x = self.bundle.case.values[self.about][self.number]
        try:
            return x is not None and bool(self.space.point(x))
        except Invalid:
            return False

    @property
    def values(self) -> Input:
        x = self.bundle.case.values[self.about][self.number]
        need(x is not None, f"row {self.number} has no values")
        assert x is not None
        return x

    def read_by(self, about: str) -> "Row":
        return replace(self, about=about)

    def score(self, output: int) -> float:
        return self.space.in_score_units(self.space.score(output, self.values))


def rows_of(bundle: Bundle, numbers: list[int], check: Record) -> Iterator[tuple[Row, Record]]:
    """Each row of a check, with its entry in the report."""
    entries = check.parts("rows")
    need(identical(numbers, [entry["row"] for entry in entries]), "report.json does not have the rows of its check")
    for number, stated in zip(numbers, entries):
        stated.what = f"row {number} of report.json"
        stated.confirm(row=number, values=bundle.case.values["model"][number])
        stated.pass_over("id", "reason")
        yield Row(bundle, number), stated


class Wanted(NamedTuple):
    """A goal. Its ends are computed in floating point, from numbers of up to this size."""

    goal: dict[str, Any]
    size: float = 0


def goal_of(row: Row, guarantee: Guarantee) -> Wanted:
    model, output = row.space.model(0), guarantee.output
    if output is None:
        scores = [row.space.score(each, row.values) for each in range(len(model.outputs))]
        winner = scores.index(max(scores))
        return Wanted({"class": winner, "cutoff": None, "output": winner})

    own = own_value(row, output, guarantee.raw)
    if guarantee.kind == "decision":
        cutoff = model.cutoff if guarantee.value is None else guarantee.value
        return Wanted({"class": int(own > cutoff), "cutoff": cutoff, "output": output})
    if guarantee.kind == "interval":
        interval, size = guarantee.value, 0.0
    elif guarantee.kind == "quantiles":
        interval, size = quantile_interval(row.read_by(str(guarantee.quantile_model)), guarantee.value)
    else:
        width = half_width(row, guarantee, output, own)
        interval, size = [own - width, own + width], abs(own) + width
    return Wanted({"output": output, "interval": interval, "units": "score" if guarantee.raw else "output"}, size)


def own_value(row: Row, output: int, raw: bool) -> float:
    return row.score(output) if raw else row.space.model(0).link.shown(row.score(output))


def is_own_score(found: Checked) -> bool:
    """Whether the goal is an interval of one point, which the library keeps only apart from its rounding."""
    return bool(found.established.goal.own_score)


def half_width(row: Row, guarantee: Guarantee, output: int, own: float) -> float:
    if guarantee.kind == "percent":
        return float(abs(own) * guarantee.value / 100)
    if guarantee.kind == "radius":
        leaf_span = math.fsum(max(values) - min(values) for values in row.space.model(0).addends(output))
        return float(leaf_span * guarantee.value / 100)
    return float(guarantee.value)


def quantile_interval(row: Row, between: list[float]) -> tuple[list[float], float]:
    """Interpolates between the row's sorted quantiles. Also gives the size of the largest number involved."""
    row.space.point(row.values)
    levels = quantile_levels(row.space.model(0))
    values = sorted(row.score(output) for output in range(len(levels)))
    ends = []
    for level in between:
        i = max(bisect_left(levels, level), 1)
        weight = (level - levels[i - 1]) / (levels[i] - levels[i - 1])
        ends.append(values[i - 1] + weight * (values[i] - values[i - 1]))
    return ends, row.space.in_score_units(1 << SCORE_BITS)


def claim_about(row: Row, guarantee: Guarantee, name: Any, kinds: tuple[str, ...], /, **asked: Any) -> Checked:
    """A claim whose goal is the one that the guarantee gives for this row."""
    found = row.bundle.claim(name, kinds, row.about, **asked)
    stated = found.claim["goal"]
    if guarantee.kind == "reasons":  # the explanation finds its own interval
        fits = (stated["output"], stated.get("units")) == (guarantee.output, "score")
    else:
        goal, size = goal_of(row, guarantee)
        if size and nearly(goal["interval"], stated.get("interval"), size):
            goal["interval"] = stated["interval"]
        fits = identical(goal, stated)
    if guarantee.kind in ("interval", "quantiles") and is_own_score(found):  # then the point must be the row's own
        fits = fits and nearly(own_value(row, guarantee.output or 0, guarantee.raw), stated["interval"][0])
    need(fits, f"{say(name)} is about another guarantee than its check")
    return found


def shown_score(space: Space, steps: int) -> float:
    return space.model(0).link.shown(space.in_score_units(steps))


def shown_units(space: Space) -> str:
    return "score" if space.model(0).link.name == "softmax" else "output"


def prediction_at(space: Space, goal: Any, x: Input) -> float:
    """Among several classes, it is the lead in score of the goal's class."""
    if is_among_classes(goal):
        return space.in_score_units(-max(space.value(rival, x) for rival in read_goal(space, goal).directions))
    return shown_score(space, space.score(goal["output"], x))


def confirm_outcome(stated: Record, row: Row, wanted: Wanted, names_class: bool = True) -> None:
    """The row's own prediction and class, and the interval asked."""
    space, goal = row.space, wanted.goal
    model = space.model(0)
    interval: list[float | None]
    if is_among_classes(goal):
        interval = [0, None]
    elif "class" in goal:
        interval = [goal["cutoff"], None] if goal["class"] else [None, goal["cutoff"]]
    elif goal["units"] == "score":
        interval = [None if end is None else model.link.shown(end) for end in goal["interval"]]
    else:
        interval = goal["interval"]
    need(nearly(interval, stated.take("interval"), wanted.size), f"{stated.what} has a wrong number in `interval`")
    stated.confirm_numbers(prediction=prediction_at(space, goal, row.values))

    has_class = "class" in goal and model.classes and (is_among_classes(goal) or len(model.outputs) == 1)
    stated.confirm(
        decision=model.classes[goal["class"]] if names_class and has_class else None,
        units="margin" if is_among_classes(goal) else shown_units(space),
    )


def confirm_counts(check: Record, **counts: Counter[Any]) -> None:
    check.confirm(**{key: {str(name): n for name, n in counted.items()} for key, counted in counts.items()})
