"""Pictures of a fitted model. Each function returns a matplotlib Figure, and none touches pyplot's state."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import ArrayLike

from qdl.base.plots import plot_curve, plot_map
from qdl.drawing import BLUE, CHART_INCHES, DARK_GREY, GREY, ORANGE, blank, mark_few_numbers
from qdl.estimator import QuantileTreeRegressor
from qdl.metrics import shares_under
from qdl.reading import branches, jaccard, title, tree_at, zones
from qdl.tree import Tree

__all__ = ["plot_calibration", "plot_curve", "plot_density", "plot_jaccard", "plot_map", "plot_quantiles", "plot_tree"]

_DENSITY_POINTS = 300
_LABEL_CHARACTERS = 24  # to a line, in a node's box
_NODE_TEXT: dict[str, Any] = {"va": "center", "size": 9, "parse_math": False}
_NODE_BOX = {"boxstyle": "round,pad=0.3", "facecolor": "#eef3f9", "edgecolor": GREY, "linewidth": 0.6}


def plot_tree(model: QuantileTreeRegressor, quantile: float) -> Figure:
    """The tree of the nearest fitted quantile, from left to right. Each box is the condition that leads to it."""
    quantile, tree = tree_at(model, quantile)
    labels = [textwrap.fill(branch or title(model, quantile), _LABEL_CHARACTERS) for branch in branches(model, tree)]
    # A node's x is its depth. Each leaf has a whole y, from the top, and a split lies midway between its children.
    depths = tree.depths()
    is_leaf = tree.test < 0
    heights = np.cumsum(is_leaf, dtype=np.float64) - 1
    right_edge = max(depths) + 0.55  # of the boxes
    most_lines = max(label.count("\n") + 1 for label in labels)
    inches_per_leaf = 0.17 + 0.14 * most_lines
    figure, axes = blank(2 * (right_edge + 1.4), inches_per_leaf * is_leaf.sum() + 0.3)
    subtrees: list[int] = []  # drawn, but not yet joined to their parents
    for node in reversed(range(len(depths))):
        x = depths[node]
        if is_leaf[node]:
            _draw_prediction(axes, tree, node, x, heights[node], right_edge)
        else:
            yes = heights[subtrees.pop()]
            no = heights[subtrees.pop()]
            heights[node] = (yes + no) / 2
            axes.plot([x + 1, x, x, x + 1], [yes, yes, no, no], color=GREY, linewidth=1)
        axes.text(x, heights[node], labels[node], ha="center", bbox=_NODE_BOX, **_NODE_TEXT)
        subtrees.append(node)
    axes.set(xlim=(-0.4, right_edge + 1), ylim=(is_leaf.sum() - 0.5, -0.5))
    axes.set_axis_off()
    return figure


def _draw_prediction(axes: Axes, tree: Tree, leaf: int, x: float, y: float, right_edge: float) -> None:
    """A dotted line from a leaf's box to its prediction and its number of rows, which line up on the right."""
    axes.plot([x, right_edge], [y, y], color=GREY, linestyle=":", linewidth=0.8)
    axes.text(right_edge + 0.42, y, f"{tree.value[leaf]:,.6g}", ha="right", weight="bold", color=BLUE, **_NODE_TEXT)
    axes.text(right_edge + 0.48, y, f"{tree.rows[leaf]:,} rows", color=DARK_GREY, **_NODE_TEXT)


def plot_jaccard(model: QuantileTreeRegressor, X: Any, tolerance: float = 0.1) -> Figure:
    """How alike every two trees group the rows of X, with the zones outlined."""
    figure, axes = blank(*CHART_INCHES)
    image = axes.imshow(jaccard(model, X), cmap="Blues", vmin=0, vmax=1, origin="lower", interpolation="nearest")
    figure.colorbar(image, label="Jaccard index")
    levels = np.sort(model.quantiles_)
    for zone in zones(model, X, tolerance):
        first, last = np.searchsorted(levels, [zone.low, zone.high]).tolist()
        side = last - first + 1
        axes.add_patch(Rectangle((first - 0.5, first - 0.5), side, side, fill=False, color=ORANGE, linewidth=1.3))

    def tick_label(place: float, _: object) -> str:
        return f"{levels[int(place)]:.3g}" if 0 <= place < len(levels) else ""

    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
        axis.set_major_formatter(FuncFormatter(tick_label))
        axis.set_label_text("quantile")
    return figure


def plot_density(
    model: QuantileTreeRegressor,
    X: Any,
    y: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    target: str = "target",
) -> Figure:
    """The predicted density of each of a few rows; a dashed line marks the real target, if `y` is given."""
    density = model.predict_density(X)
    figure, axes = blank(*CHART_INCHES)
    reach = 3 * density.bandwidth
    lowest = density.centres.min(axis=1) - reach
    highest = density.centres.max(axis=1) + reach
    points_by_row = np.linspace(lowest, highest, _DENSITY_POINTS).T
    for row, (points, height) in enumerate(zip(points_by_row, density.pdf(points_by_row))):
        axes.plot(points, height, color=f"C{row}", label=names[row] if names else f"row {row}")
        axes.fill_between(points, height, color=f"C{row}", alpha=0.12)
    if y is not None:
        for row, value in enumerate(np.ravel(y)):
            axes.axvline(value, color=f"C{row}", linestyle="--", linewidth=1)
    axes.set_xlabel(target, parse_math=False)
    mark_few_numbers(axes.xaxis)
    axes.set(ylabel="density", ylim=(0, None))
    _name_rows(axes)
    return figure


def plot_quantiles(
    model: QuantileTreeRegressor,
    X: Any,
    y: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    target: str = "target",
) -> Figure:
    """The sorted quantiles of each of a few rows; a dashed line marks the real target, if `y` is given."""
    levels = np.sort(model.quantiles_)
    figure, axes = blank(*CHART_INCHES)
    for row, values in enumerate(model.predict(X).reshape(-1, len(levels))):
        label = names[row] if names else f"row {row}"
        axes.plot(levels, np.sort(values), ".-", color=f"C{row}", markersize=3, linewidth=0.8, label=label)
    if y is not None:
        for row, value in enumerate(np.ravel(y)):
            axes.axhline(value, color=f"C{row}", linestyle="--", linewidth=1)
    axes.set_ylabel(target, parse_math=False)
    mark_few_numbers(axes.yaxis)
    axes.set(xlabel="quantile", xlim=(0, 1))
    _name_rows(axes)
    return figure


def _name_rows(axes: Axes) -> None:
    for text in axes.legend(edgecolor="none").get_texts():
        text.set_parse_math(False)


def plot_calibration(
    model: QuantileTreeRegressor, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
) -> Figure:
    """How often the target falls under each predicted quantile.

    The diagonal should lie between the two curves. Its band is the margin of error for all quantiles at once.
    """
    below, up_to, margin = shares_under(y, model.predict(X), sample_weight)
    levels = np.sort(model.quantiles_)
    figure, axes = blank(*CHART_INCHES)
    axes.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1, label="ideal")
    band = [-margin, 1 - margin], [margin, 1 + margin]
    axes.fill_between([0, 1], *band, color=GREY, alpha=0.3, linewidth=0, label="margin of error")
    axes.plot(levels, up_to, ".-", color=BLUE, markersize=3, label="target ≤ prediction")
    axes.plot(levels, below, ".-", color=ORANGE, markersize=3, label="target < prediction")
    axes.set(xlabel="quantile", ylabel="share of rows", xlim=(0, 1), ylim=(0, 1))
    figure.legend(frameon=False, loc="outside upper center", ncols=2, fontsize=9, columnspacing=1)
    return figure
