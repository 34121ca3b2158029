"""Plots of proven ranges: of the prediction on a term or along a feature, of a change, and of crossings."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from auditor.questions.kinds.bound import Extremes, ProfileResult, Step
from auditor.questions.kinds.crossing import TwoQuantiles
from auditor.questions.pairs import PairExample, PairResult
from auditor.questions.results import Ends
from auditor.report import words
from auditor.report.plots import canvas
from auditor.report.wording.bound import attained_of, ends_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_REACHED = "proven range, with both ends reached"
_PART_REACHED = "between the predictions found"
_MOST_TICKS = 10
_FAR = 1e37  # an end beyond this is only the largest number that the model reads


def ranges(
    ax: Axes | None,
    found: Mapping[str, Extremes | None],
    title: str,
    noun: str,
    limits: Ends | None = None,
    witness: float | None = None,
) -> Axes:
    """A line for each range, under its label. `noun` says what they are ranges of."""
    ax = canvas.listing(ax, list(found))
    numbers = [*(limits or ()), witness]
    for line, each in enumerate(found.values()):
        if each is None:
            continue
        numbers += ends_of(each)
        if not each.exact:
            canvas.bar(ax, line, ends_of(each), canvas.LOOSE, canvas.LOOSE_LABEL)
        canvas.bar(ax, line, attained_of(each), canvas.PROVEN, _REACHED if each.exact else _PART_REACHED)
    for limit in limits or ():
        if limit is not None:
            ax.axvline(limit, label="limit", **canvas.LIMIT)
    if witness is not None:
        ax.plot(witness, 0, color=canvas.RED, label="an input that breaks the limit", **canvas.DOT)
    ax.set_xlim(canvas.scale_of(numbers))
    return canvas.finish(ax, title, noun)


def profile(ax: Axes | None, found: ProfileResult, title: str, noun: str) -> Axes:
    """A band along a numeric feature, or else a line for each category."""
    stretches = [(step, ends) for step in found.steps if (ends := _stretch(step))]
    known = [end for _, ends in stretches for end in ends if end is not None]
    if len(set(known)) < 2 or len(stretches) < 2 or math.isclose(min(known), max(known), rel_tol=1e-6):
        labelled: dict[str, Extremes | None] = {step.literal: step for step in found.steps}
        labelled |= {f"{step.literal} (no input)": None for step in found.empty or ()}
        return ranges(ax, labelled, title, noun)

    ax = canvas.axes(ax)
    scale = canvas.scale_of(known)
    for step, ends in stretches:
        _column(ax, step, canvas.closed(ends, scale))
    ax.set_xlim(scale)
    if missing := [step for step in found.steps if not _stretch(step)]:
        unit = (scale.high - scale.low) / 20
        ticks = [tick for tick in ax.get_xticks().tolist() if scale.low <= tick <= scale.high]
        _column(ax, missing[0], (scale.high + unit, scale.high + 2 * unit))
        ax.set_xticks([*ticks, scale.high + 1.5 * unit], [*map(words.number, ticks), "missing"])
        ax.set_xlim(scale.low, scale.high + 2.5 * unit)
    ax.set_ylim(canvas.scale_of(end for step in found.steps for end in (step.lower, step.upper)))
    return canvas.finish(ax, title, found.feature, noun)


def _stretch(step: Step) -> Ends | None:
    """The numbers of a step; None for a category, or for *missing*."""
    ends = step.values.get("range")
    if not ends:
        return None
    return [end if end is not None and abs(end) < _FAR else None for end in ends]


def _column(ax: Axes, step: Step, stretch: tuple[float, float]) -> None:
    if not step.exact:
        ax.fill_between(stretch, step.lower, step.upper, label=canvas.LOOSE_LABEL, **canvas.LOOSE)
    lowest, highest = step.attained
    ax.fill_between(stretch, lowest, highest, label=_REACHED if step.exact else _PART_REACHED, **canvas.PROVEN)


def largest_change(ax: Axes | None, found: PairResult, label: str, title: str, noun: str) -> Axes:
    """The change that was found, how much more is not ruled out, and the limit."""
    ax = canvas.listing(ax, [label])
    reached = found.lower or 0.0
    if found.upper is not None and not found.exact:
        canvas.bar(ax, 0, (reached, found.upper), canvas.LOOSE, "not ruled out; proven to be no more")
    if found.lower is not None:
        known = "found, and proven the largest" if found.exact else "found; there may be a larger one"
        canvas.bar(ax, 0, (0, reached), canvas.PROVEN if found.exact else canvas.MEASURED, known)
    if found.limit is not None:
        ax.axvline(found.limit, label="limit", **canvas.LIMIT)
    ax.set_xlim(canvas.scale_of([0, found.lower, found.upper, found.limit]))
    return canvas.finish(ax, title, f"change in {noun}")


def crossings(ax: Axes | None, pairs: Sequence[TwoQuantiles], tolerance: float, title: str) -> Axes:
    """A column for each pair of outputs, in their order."""
    ax = canvas.axes(ax)
    places = range(len(pairs))
    reached = [pair.lower for pair in pairs]
    if any(pair.upper not in (None, pair.lower) for pair in pairs):
        ceilings = [pair.upper or 0 for pair in pairs]
        ax.bar(places, ceilings, label="not ruled out; proven to be no more", **canvas.LOOSE)
    ax.bar(places, reached, label="reached by an input", **canvas.PROVEN)
    ax.axhline(tolerance, label="tolerance", **canvas.LIMIT)
    ticks = places[:: math.ceil(len(pairs) / _MOST_TICKS)]
    ax.set_xticks(ticks, [canvas.plain(pairs[place].outputs[0]) for place in ticks])
    return canvas.finish(ax, title, "the lower output of a pair", "largest crossing")


def changed_decision(
    ax: Axes | None, pairs: Mapping[str, PairExample], names: Sequence[str], cutoffs: Sequence[float], title: str
) -> Axes:
    """A line for each pair whose decisions differ. `names` are those of its two predictions."""
    ax = canvas.listing(ax, list(pairs))
    numbers = list(cutoffs)
    for line, pair in enumerate(pairs.values()):
        numbers += pair.predictions
        ax.plot(pair.predictions, [line, line], color=canvas.GREY)
        for prediction, name, colour in zip(pair.predictions, names, (canvas.BLUE, canvas.RED)):
            ax.plot(prediction, line, color=colour, label=name, **canvas.DOT)
    for cutoff in cutoffs:
        ax.axvline(cutoff, label="cut-off", **canvas.LIMIT)
    ax.set_xlim(canvas.scale_of(numbers))
    return canvas.finish(ax, title, "the prediction")
