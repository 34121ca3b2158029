"""A guarantee says what must stay true of each row's prediction, such as "within 60". For one row it gives a goal."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import Any, NamedTuple

from auditor.trusted.bundle.figures import prediction_at, shown_units
from auditor.trusted.bundle.questions import Spaces, not_negative
from auditor.trusted.bundle.records import Record, identical, nearly
from auditor.trusted.bundle.rows import Row
from auditor.trusted.certificates import Checked
from auditor.trusted.goals import is_among_classes
from auditor.trusted.model import SCORE_BITS, Model, quantile_levels
from auditor.trusted.phrases import say_count, say_output, say_range, say_rounding
from auditor.trusted.reading import fields, item, listed, need, real, say, typed
from auditor.trusted.space import Space

UNITS_OF_WIDTHS = {"within": "", "percent": "%", "radius": "% of the leaf span"}
NO_ENDS = [None, None]


@dataclass(frozen=True)
class Guarantee:
    """What `value` holds depends on the form:

    within, percent, radius   how far the prediction may move to either side
    interval                  two ends, each of which may be None
    decision                  a cut-off, or None for the model's own
    quantiles                 two levels of the quantile model
    reasons                   nothing, since the explanation finds its own interval
    """

    form: str
    value: Any
    output: int | None  # None for the decision among several classes
    raw: bool  # it is about the score
    quantile_model: str | None = None
    calibrated_on: int | None = None  # the rows that the quantile model states, if it is calibrated
    margin: float | None = None  # that it states for these two levels


def read_guarantee(asked: Record, spaces: Spaces, reasons: bool = False) -> Guarantee:
    """The one guarantee that a question has. `reasons` says that the option of that name takes its place."""
    model = spaces["model"].model(0)
    forms = read_widths_and_intervals(asked)
    cutoff = asked.take("cutoff")
    output = asked.take("output")
    raw = typed(asked.take("raw"), bool)
    if typed(asked.take("decision"), bool):
        forms.append(("decision", real_or_none(cutoff)))
    if asked.take("quantiles") is not None:
        forms.append(("quantiles", asked["quantiles"]))
    if reasons:
        forms.append(("reasons", None))
    need(len(forms) == 1, "a question has no guarantee, or more than one")

    form, value = forms[0]
    need(form == "decision" or cutoff is None, "a cut-off belongs to a decision")
    need(not raw or form not in ("decision", "quantiles"), "this guarantee cannot be about the score")
    need(raw or form != "reasons", "`reasons` is about the score")
    require_output(model, output, is_models_own_decision=form == "decision" and cutoff is None)
    if form == "interval":
        need(asked["interval"] != NO_ENDS, "an interval has no end")
        return Guarantee(form, [real_or_none(end) for end in listed(value, 2)], output, raw)
    if form == "quantiles":
        name, (low, high) = read_quantiles(value, spaces)
        conformal = spaces[name].model(0).conformal
        if conformal is None:
            return Guarantee(form, [low, high], output, raw, name)
        return Guarantee(form, [low, high], output, raw, name, conformal.rows, conformal.margins.get((low, high)))
    return Guarantee(form, value, output, raw=raw or form == "radius")


def real_or_none(value: Any) -> float | None:
    return None if value is None else real(value)


def read_widths_and_intervals(asked: Record) -> list[tuple[str, Any]]:
    """The form and the value of each that the question states."""
    forms = []
    for form in UNITS_OF_WIDTHS:
        if asked.take(form) is not None:
            forms.append((form, not_negative(asked[form])))
    limits = [asked.take("at_least"), asked.take("at_most")]
    for ends in (limits, asked.take("interval")):
        if ends not in (None, NO_ENDS):
            forms.append(("interval", ends))
    return forms


def require_output(model: Model, output: Any, is_models_own_decision: bool) -> None:
    """The model has the output. Only its decision among several classes is about no single one."""
    if output is None:
        need(is_models_own_decision and model.is_multiclass, "a guarantee names no output")
        return
    item(model.outputs, output)
    if is_models_own_decision:
        need(model.is_binary, "this output has no cut-off of its own")


def read_quantiles(stated: Any, spaces: Spaces) -> tuple[str, list[float]]:
    """The name of the quantile model, and the two levels."""
    name, between = fields(stated, "model", "between")
    low, high = map(real, listed(between, 2))
    need(name.startswith("model-") and name in spaces, "the quantile model is absent")
    model = spaces[name].model(0)
    levels = quantile_levels(model.outputs, model.link)
    need(levels[0] <= low < high <= levels[-1], "the quantile model has no such level")
    return name, [low, high]


class RowGoal(NamedTuple):
    """A goal, written as in a certificate.

    Ends that are computed in floating point may differ in their last bits between two programs. `size` is the largest
    number that went into them, and so says how large that difference can be. It is 0 if nothing was computed.
    """

    goal: dict[str, Any]
    size: float = 0


def goal_of(row: Row, guarantee: Guarantee) -> RowGoal:
    """The goal that the guarantee gives for this row."""
    model = row.space.model(0)
    output = guarantee.output
    if output is None:
        scores = [row.space.score(each, row.values) for each in range(len(model.outputs))]
        winner = scores.index(max(scores))
        return RowGoal({"class": winner, "cutoff": None, "output": winner})

    own = own_value(row, output, guarantee.raw)
    if guarantee.form == "decision":
        cutoff = model.cutoff if guarantee.value is None else guarantee.value
        return RowGoal({"class": int(own > cutoff), "cutoff": cutoff, "output": output})
    if guarantee.form == "interval":
        interval = guarantee.value
        size = 0.0
    elif guarantee.form == "quantiles":
        quantile_row = row.read_by(str(guarantee.quantile_model))
        interval = quantile_interval(quantile_row, guarantee.value)
        size = quantile_row.space.in_score_units(1 << SCORE_BITS)  # no score of that model is larger
        if guarantee.margin is not None:
            interval = calibrated(interval, guarantee.margin)
            size += max(guarantee.margin, 0)
    else:
        width = half_width(row, guarantee, output, own)
        interval = [own - width, own + width]
        size = abs(own) + width
    goal = {"output": output, "interval": interval, "units": "score" if guarantee.raw else "output"}
    if guarantee.form not in ("interval", "quantiles") and (leeway := leeway_of(row, guarantee, output, own)):
        goal["leeway"] = leeway
    return RowGoal(goal, size)


def leeway_of(row: Row, guarantee: Guarantee, output: int, own: float) -> float:
    """How far the ends may be off. With a stepped feature, the row's own value is not known to within mere rounding."""
    space = row.space
    if not space.model(0).stepped:
        return 0
    steps, delta = space.score(output, row.values), space.delta(0, output)
    ends = [space.in_score_units(steps - delta), space.in_score_units(steps + delta)]
    doubt = max(abs((end if guarantee.raw else space.model(0).link.shown(end)) - own) for end in ends)
    return float(doubt * (1 + guarantee.value / 100) if guarantee.form == "percent" else doubt)


def own_value(row: Row, output: int, raw: bool) -> float:
    """The row's prediction or, with `raw`, its score."""
    score = row.score(output)
    return score if raw else row.space.model(0).link.shown(score)


def half_width(row: Row, guarantee: Guarantee, output: int, own: float) -> float:
    if guarantee.form == "percent":
        return float(abs(own) * guarantee.value / 100)
    if guarantee.form == "radius":
        leaf_span = math.fsum(max(values) - min(values) for values in row.space.model(0).addends(output))
        return float(leaf_span * guarantee.value / 100)
    return float(guarantee.value)


def quantile_interval(row: Row, between: list[float]) -> list[float]:
    """The row's quantiles at the two levels, interpolated between the sorted outputs of the model that reads it."""
    row.space.point(row.values)
    model = row.space.model(0)
    levels = quantile_levels(model.outputs, model.link)
    values = sorted(row.score(output) for output in range(len(levels)))
    ends = []
    for level in between:
        above = max(bisect_left(levels, level), 1)
        below = above - 1
        weight = (level - levels[below]) / (levels[above] - levels[below])
        ends.append(values[below] + weight * (values[above] - values[below]))
    return ends


def calibrated(interval: list[float], margin: float) -> list[float]:
    """Both ends move outward by the margin. A negative one moves them inward, but not past their middle."""
    low, high = interval
    middle = (low + high) / 2
    return [min(low - margin, middle), max(high + margin, middle)]


def is_own_score(found: Checked) -> bool:
    """Whether the claim's goal is an interval of one point, which the library keeps only apart from its rounding."""
    return bool(found.established.goal.own_score)


def claim_about(row: Row, guarantee: Guarantee, name: Any, kinds: tuple[str, ...], /, **asked: Any) -> Checked:
    """As `Bundle.claim`, for a claim whose goal must be the one that the guarantee gives for this row."""
    found = row.bundle.claim(name, kinds, row.about, **asked)
    claimed = found.claim["goal"]
    fits = is_goal_of(row, guarantee, claimed)
    if fits and guarantee.form in ("interval", "quantiles") and is_own_score(found):
        point = claimed["interval"][0]  # the claim is about the row's own score, so this must be the row's own
        fits = nearly(own_value(row, guarantee.output or 0, guarantee.raw), point)
    need(fits, f"{say(name)} is about another guarantee than its check")
    return found


def is_goal_of(row: Row, guarantee: Guarantee, claimed: Any) -> bool:
    """Whether the guarantee gives this goal for the row, but for the last bits of any ends that are computed."""
    if guarantee.form == "reasons":
        return bool(claimed["output"] == guarantee.output and claimed.get("units") == "score")
    goal, size = goal_of(row, guarantee)
    if size and nearly(goal["interval"], claimed.get("interval"), size):
        goal["interval"] = claimed["interval"]
    if "leeway" in goal and nearly(goal["leeway"], claimed.get("leeway"), size):
        goal["leeway"] = claimed["leeway"]
    return identical(goal, claimed)


def confirm_outcome(stated: Record, row: Row, wanted: RowGoal, names_class: bool = True) -> None:
    """The report has the row's own prediction and class, and the interval of its goal."""
    space = row.space
    model = space.model(0)
    goal = wanted.goal
    right_interval = nearly(shown_interval(model, goal), stated.take("interval"), wanted.size)
    need(right_interval, f"{stated.what} has a wrong number in `interval`")
    stated.confirm_numbers(prediction=prediction_at(space, goal, row.values))

    decision = None
    if names_class and "class" in goal and (is_among_classes(goal) or model.is_binary):
        decision = model.classes[goal["class"]]
    stated.confirm(decision=decision, units="margin" if is_among_classes(goal) else shown_units(space))


def shown_interval(model: Model, goal: Any) -> list[float | None]:
    """The goal as limits on what `prediction_at` returns."""
    if is_among_classes(goal):
        return [0, None]
    if "class" in goal:
        return [goal["cutoff"], None] if goal["class"] else [None, goal["cutoff"]]
    if goal["units"] == "score":
        return [None if end is None else model.link.shown(end) for end in goal["interval"]]
    return list(goal["interval"])


def say_guarantee(model: Model, guarantee: Guarantee) -> str:
    if guarantee.output is None:
        return "the class stays the same"
    what = say_output(model, guarantee.output, guarantee.raw)
    value = guarantee.value
    if guarantee.form == "decision":
        return f"{what} stays on its side of {say(model.cutoff if value is None else value)}"
    if guarantee.form == "interval":
        return f"{what} is {say_range(*value)}"
    if guarantee.form == "quantiles":
        low, high = map(say, value)
        source = f"{guarantee.quantile_model}{say_calibration(guarantee)}"
        return f"{what} stays between the row's quantiles {low} and {high}, by {source}"
    return f"{what} stays within {say(value)}{UNITS_OF_WIDTHS[guarantee.form]} of the row's own"


def say_calibration(guarantee: Guarantee) -> str:
    if guarantee.calibrated_on is None:
        return ""
    if guarantee.margin is None:
        return ", in which this interval is not calibrated"
    rows = say_count(guarantee.calibrated_on, "row")
    return f", with the margin {say(guarantee.margin)} that it says was calibrated on {rows}"


def say_points(space: Space, guarantee: Guarantee, rows: int) -> str:
    """The caveat for that many rows whose interval is one point, if there is any rounding."""
    allowance = 2 * space.delta(0, guarantee.output or 0)
    if not rows or not allowance:
        return ""
    return f"; for {say_count(rows, 'row')} the interval is one point, which holds{say_rounding(space, allowance)}"
