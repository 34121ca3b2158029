"""Plots of amounts: rows that are counted, the gains of reasons, and what the rules of a rulebook cover."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import TYPE_CHECKING

from auditor.questions.breakdown import Breakdown
from auditor.questions.kinds.rulebook import RulebookResult
from auditor.report import words
from auditor.report.plots import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BARS = 20
_THICKNESS = 0.7
_GREYS = (canvas.GREY, canvas.DARK_GREY, "#c3c8cf", "#656c76", "#a7adb5", "#1c2026")


def counts(ax: Axes | None, names: Iterable[str], title: str, firsts: Iterable[str] = ()) -> Axes:
    """How many rows have each name, the commonest first; and how many of them have it as their first."""
    from matplotlib.ticker import MaxNLocator

    counted = Counter(names)
    commonest = dict(counted.most_common(_MOST_BARS))
    if len(counted) > _MOST_BARS:
        title += f" (the {_MOST_BARS} commonest of {len(counted):,})"
    ax = canvas.listing(ax, list(commonest))
    lines = range(len(commonest))
    first = Counter(firsts)
    bars = ax.barh(lines, list(commonest.values()), _THICKNESS, label="in any place" if first else None)
    for each in bars:
        each.set(**canvas.MEASURED)
    if first:
        ax.barh(lines, [first[name] for name in commonest], _THICKNESS, color=canvas.DARK_GREY, label="in first place")
    ax.bar_label(bars, [f"{rows:,}" for rows in commonest.values()], padding=3, fontsize=9)
    ax.margins(x=0.08)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return canvas.finish(ax, title, "rows, counted on this table")


def groups(ax: Axes | None, found: Breakdown, title: str, counted: str) -> Axes:
    """The share of each group's rows that count, divided by their directions."""
    from matplotlib.ticker import PercentFormatter

    ax = canvas.listing(ax, [f"{found.by} = {count.group}" for count in found.groups])
    lines = range(len(found.groups))
    parts = {way: [count.directions.get(way, 0) for count in found.groups] for way in found.whole.directions}
    reached = [0.0] * len(found.groups)
    for way, colour in zip(parts or [counted], cycle(_GREYS)):
        rows = parts.get(way) or [count.affected for count in found.groups]
        shares = [own / count.rows for own, count in zip(rows, found.groups)]
        last = ax.barh(lines, shares, _THICKNESS, left=reached, color=colour, label=way if parts else None)
        reached = [before + share for before, share in zip(reached, shares)]
    ax.bar_label(last, [f"{count.affected:,} of {count.rows:,}" for count in found.groups], padding=3, fontsize=9)
    ax.set_xlim(0, 1.2 * max(reached) or 1)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return canvas.finish(ax, title, f"rows {counted}, counted on this table")


def gains(ax: Axes | None, by_reason: Mapping[str, float], title: str) -> Axes:
    ax = canvas.listing(ax, list(by_reason))
    bars = ax.barh(range(len(by_reason)), list(by_reason.values()), _THICKNESS, **canvas.PROVEN)
    ax.bar_label(bars, [words.number(float(f"{gain:.4g}")) for gain in by_reason.values()], padding=3, fontsize=9)
    ax.margins(x=0.1)
    return canvas.finish(ax, title, "proven largest gain in score, at a reference value")


def coverage(ax: Axes | None, found: RulebookResult, title: str) -> Axes:
    """What each rule adds, on top of those before it."""
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    ax = canvas.axes(ax)
    covered = 0.0
    for number, rule in enumerate(found.rules, 1):
        if covered:
            ax.bar(number, covered, color="#d5d9de", label="covered by earlier rules")
        ax.bar(number, rule.adds, bottom=covered, label="added by this rule", **canvas.MEASURED)
        covered += rule.adds
    ax.axhline(found.coverable, label="the most that any rules could cover", **canvas.LIMIT)
    ax.set_ylim(0, 1.03)
    ax.set_xlim(0.4, max(len(found.rules), 1) + 0.6)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return canvas.finish(ax, title, "rule", "held-out rows covered (measured)")
