"""Plots of rows' own predictions, beside what is guaranteed of them or what would change them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from auditor.questions.explained import Explained
from auditor.questions.kinds.contrast import ContrastResult, FurtherPlan, PlanResult
from auditor.questions.kinds.robust import RobustResult
from auditor.questions.results import Standing
from auditor.report import words
from auditor.report.drawing import Scale
from auditor.report.plots import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_OWN = "the row as it is"
_COLOURS = {"proven": canvas.BLUE, "undecided": canvas.AMBER, "refuted": canvas.RED}
_MOST_LARGE_DOTS = 60


def explanations(ax: Axes | None, found: Sequence[Explained], title: str) -> Axes:
    """A line for each explanation of one row."""
    standing = found[0].standing
    ax = canvas.listing(ax, [canvas.BREAK.join(why.literals or ["any input"]) for why in found])
    scale = canvas.scale_of([standing.prediction, *standing.interval, *(end for why in found for end in why.bounds)])
    _interval(ax, standing, scale, "asked")
    for line, why in enumerate(found):
        label = "proven range" if why.exact else canvas.LOOSE_LABEL
        canvas.bar(ax, line, canvas.closed(why.bounds, scale), canvas.PROVEN if why.exact else canvas.LOOSE, label)
        ax.plot(standing.prediction, line, color="black", label=_OWN, **canvas.DOT)
    return canvas.finish(ax, title, words.NOUNS[standing.units])


def plans(ax: Axes | None, found: ContrastResult, reaches: bool, title: str) -> Axes:
    """A line for each plan of one row, from its prediction to the new one. It `reaches` a target, or leaves limits."""
    standing = found.standing
    listed: list[PlanResult] = [found, *(found.further_plans or ())]
    ax = canvas.listing(ax, [_changes(plan, found.impossible) for plan in listed])
    after = [plan.change.witness_prediction for plan in listed]
    scale = canvas.scale_of([standing.prediction, *standing.interval, *after])
    _interval(ax, standing, scale, "to reach" if reaches else "to leave")
    for line, (plan, prediction) in enumerate(zip(listed, after)):
        ax.plot(standing.prediction, line, color="black", label=_OWN, **canvas.DOT)
        if prediction is not None:
            label = "after a change that is proven smallest" if plan.smallest else "after a change that was found"
            colour = canvas.BLUE if plan.smallest else canvas.AMBER
            ax.plot([standing.prediction, prediction], [line, line], color=colour)
            ax.plot(prediction, line, color=colour, label=label, **canvas.DOT)
    return canvas.finish(ax, title, words.NOUNS[standing.units])


def _changes(plan: PlanResult, impossible: bool) -> str:
    if plan.change.changes is None:
        return "no change does it" if impossible else "no change was found"
    parts = [words.values({name: value}) for name, value in plan.change.changes.items()]
    if isinstance(plan, FurtherPlan):
        parts.append(f"(with {' and '.join(plan.held)} held)")
    return canvas.BREAK.join(parts) or "no change is needed"


def _interval(ax: Axes, standing: Standing, scale: Scale, label: str) -> None:
    ax.axvspan(*canvas.closed(standing.interval, scale), label=label, zorder=0, **canvas.ASKED)
    ax.set_xlim(scale)


def robustness(ax: Axes | None, found: Sequence[RobustResult], title: str) -> Axes:
    """The rows in the order of their predictions, each with its limits and any input that breaks them."""
    from matplotlib.ticker import MaxNLocator

    ax = canvas.axes(ax)
    ranked = dict(enumerate(sorted(found, key=lambda row: row.standing.prediction), 1))
    numbers = [x for row in found for x in (row.standing.prediction, *row.standing.interval)]
    scale = canvas.scale_of([*numbers, *(row.change.witness_prediction for row in found)])
    if found:
        lows, highs = zip(*(canvas.closed(row.standing.interval, scale) for row in ranked.values()))
        edges = [rank + 0.5 for rank in range(len(found) + 1)]
        ax.stairs(highs, edges, baseline=lows, fill=True, label="asked", zorder=0, **canvas.ASKED)
    size = 6 if len(found) <= _MOST_LARGE_DOTS else 2.5
    for status, colour in _COLOURS.items():
        own = {rank: row.standing.prediction for rank, row in ranked.items() if row.status == status}
        if own:
            label = f"{status}: {words.count(len(own), 'row')}"
            ax.plot(list(own), list(own.values()), "o", color=colour, markersize=size, label=label, zorder=3)
    _witnesses(ax, ranked, size)
    ax.set_ylim(scale)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    noun = words.NOUNS[found[0].standing.units if found else "output"]
    return canvas.finish(ax, title, f"rows, in the order of {noun}", noun)


def _witnesses(ax: Axes, ranked: Mapping[int, RobustResult], size: float) -> None:
    moved = {rank: row.change.witness_prediction for rank, row in ranked.items()}
    after = {rank: prediction for rank, prediction in moved.items() if prediction is not None}
    if after:
        before = [ranked[rank].standing.prediction for rank in after]
        ax.vlines(list(after), before, list(after.values()), color=canvas.RED, linewidth=0.6, alpha=0.5)
        label = "after a move that breaks it; others may go further"
        ax.plot(list(after), list(after.values()), "x", color=canvas.RED, markersize=size, label=label)
