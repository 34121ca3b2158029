"""What all plots share. Solid blue is proven, pale blue is what was asked, and grey is only measured."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from auditor.errors import InputError, printable
from auditor.questions.results import Ends
from auditor.report.drawing import Scale

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Style = dict[str, Any]

BLUE = "#27598f"
GREY = "#8a929c"
DARK_GREY = "#3c424a"
RED = "#b3261e"
AMBER = "#c98a00"
PROVEN: Style = {"facecolor": "#6f9bcb", "edgecolor": BLUE}
LOOSE: Style = {"facecolor": "white", "edgecolor": BLUE, "hatch": "////"}  # proven, and perhaps not reached
LOOSE_LABEL = "proven range, perhaps not tight"
ASKED: Style = {"facecolor": "#dbe6f3", "edgecolor": "#8fa9c7"}
MEASURED: Style = {"facecolor": GREY, "edgecolor": GREY}
DOT: Style = {"linestyle": "none", "marker": "o", "markeredgecolor": "white", "markersize": 8, "zorder": 4}
LIMIT: Style = {"color": "black", "linestyle": "--", "linewidth": 1, "zorder": 3}
BREAK = "\n"  # starts a new line of a label

_WIDTH = 8  # inches
_HEIGHT = 4.4
_TITLE_CHARACTERS = 95
_LABEL_CHARACTERS = 46
_MOST_LABEL_LINES = 12
_MARGIN = 0.08  # of a scale, on each side


def axes(ax: Axes | None, height: float = _HEIGHT) -> Axes:
    """New ones come from pyplot, so that a notebook shows them."""
    from matplotlib.axes import Axes

    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=(_WIDTH, height), layout="constrained")
    if not isinstance(ax, Axes):
        raise InputError(f"`ax` must be one matplotlib Axes, not a {type(ax).__name__}; leave it out for new ones")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def listing(ax: Axes | None, labels: Sequence[str]) -> Axes:
    """Axes with a line for each label, from the top. Line i lies at the height i."""
    wrapped = [_wrapped(label, _LABEL_CHARACTERS, _MOST_LABEL_LINES) for label in labels]
    most_lines = max((label.count("\n") + 1 for label in wrapped), default=1)
    ax = axes(ax, 1.9 + max(len(labels), 1) * (0.16 + 0.16 * most_lines))
    ax.set_yticks(range(len(labels)), wrapped, fontsize=9)
    ax.set_ylim(max(len(labels), 1) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    return ax


def plain(text: str) -> str:
    """Users' text stays text: matplotlib would read a formula between two dollar signs."""
    return printable(text).replace("$", r"\$")


def _wrapped(text: str, width: int, most_lines: int | None = None) -> str:
    lines = [line for part in text.split(BREAK) for line in textwrap.wrap(printable(part), width)]
    if most_lines and len(lines) > most_lines:
        lines[most_lines - 1 :] = ["… and more, which is left out here"]
    return "\n".join(map(plain, lines))


def scale_of(numbers: Iterable[float | None]) -> Scale:
    """It holds the numbers, with margins into which an interval without an end can run."""
    low, high = Scale.over(numbers)
    margin = _MARGIN * ((high - low) or abs(high) or 1)
    return Scale(low - margin, high + margin)


def closed(ends: Ends, scale: Scale) -> tuple[float, float]:
    """An interval without an end runs to the edge."""
    low, high = ends
    return scale.low if low is None else low, scale.high if high is None else high


def bar(ax: Axes, line: int, ends: Sequence[float], style: Style, label: str, thickness: float = 0.36) -> None:
    """An interval on a line of a listing. Its edge keeps a single value visible."""
    low, high = ends
    ax.barh(line, high - low, thickness, left=low, label=label, linewidth=1.2, **style)


def finish(ax: Axes, title: str, x: str, y: str = "") -> Axes:
    """Add the words, and a legend that has each label once."""
    from matplotlib.ticker import ScalarFormatter
    from matplotlib.transforms import offset_copy

    figure = ax.figure
    share = min(ax.get_position().width / 0.775, 1) * figure.bbox.width / figure.dpi / _WIDTH  # of the usual room
    longest_tick = max((len(line) for tick in ax.get_yticklabels() for line in tick.get_text().split("\n")), default=0)
    characters = max(int(share * _TITLE_CHARACTERS) - longest_tick, 30)
    ax.set_title(_wrapped(title, characters), loc="left", fontsize=10)
    ax.set_xlabel(plain(x))
    ax.set_ylabel(plain(y))
    for axis in (ax.xaxis, ax.yaxis):
        if isinstance(formatter := axis.get_major_formatter(), ScalarFormatter):
            formatter.set_useOffset(False)
            formatter.set_powerlimits((-5, 9))

    handles, labels = ax.get_legend_handles_labels()
    entries = dict(zip(labels, handles))
    if entries:
        below = offset_copy(ax.transAxes, ax.figure.figure, y=-34, units="points")
        ax.legend(
            entries.values(),
            map(plain, entries),
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            bbox_transform=below,
            ncols=2 if characters > 45 else 1,
            frameon=False,
            fontsize=9,
        )
    return ax
