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

from qdl.estimator import QuantileTreeRegressor
from qdl.reading import branches, jaccard, tree_at, zones

__all__ = ["plot_calibration", "plot_density", "plot_jaccard", "plot_tree"]

BLUE, ORANGE, GREY = "#1f5fa8", "#d9730d", "#8a929c"


def _axes(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="compressed")
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def plot_tree(model: QuantileTreeRegressor, quantile: float) -> Figure:
    """The tree of the nearest fitted quantile, from left to right. Each box is the condition that leads to it."""
    quantile, tree = tree_at(model, quantile)
    depths, leaves = tree.depths(), tree.test < 0
    labels = [textwrap.fill(branch or f"quantile {quantile:g}", 24) for branch in branches(model, tree)]
    line = 0.17 + 0.14 * max(label.count("\n") + 1 for label in labels)
    right, place = max(depths) + 0.55, np.cumsum(leaves) - 1.0
    figure, axes = _axes(2 * (right + 1.4), line * leaves.sum() + 0.3)
    style: dict[str, Any] = {"va": "center", "size": 9, "parse_math": False}
    waiting: list[int] = []
    for node in reversed(range(len(depths))):
        x = depths[node]
        if leaves[node]:
            axes.plot([x, right], [place[node]] * 2, color=GREY, linestyle=":", linewidth=0.8)
            axes.text(
                right + 0.42, place[node], f"{tree.value[node]:,.6g}", ha="right", weight="bold", color=BLUE, **style
            )
            axes.text(right + 0.48, place[node], f"{tree.rows[node]:,} rows", color="#555c66", **style)
        else:
            yes, no = place[waiting.pop()], place[waiting.pop()]
            place[node] = (yes + no) / 2
            axes.plot([x + 1, x, x, x + 1], [yes, yes, no, no], color=GREY, linewidth=1)
        box = {"boxstyle": "round,pad=0.3", "facecolor": "#eef3f9", "edgecolor": GREY, "linewidth": 0.6}
        axes.text(x, place[node], labels[node], ha="center", bbox=box, **style)
        waiting.append(node)
    axes.set(xlim=(-0.4, right + 1), ylim=(leaves.sum() - 0.5, -0.5))
    axes.set_axis_off()
    return figure


def plot_jaccard(model: QuantileTreeRegressor, X: Any, tolerance: float = 0.1) -> Figure:
    """How alike every two trees group the rows of X, with the zones outlined."""
    figure, axes = _axes(5.4, 4.4)
    image = axes.imshow(jaccard(model, X), cmap="Blues", vmin=0, vmax=1, origin="lower", interpolation="nearest")
    figure.colorbar(image, label="Jaccard index")
    levels = np.sort(model.quantiles_)
    for zone in zones(model, X, tolerance):
        first, last = np.searchsorted(levels, [zone.low, zone.high]).tolist()
        side = last - first + 1
        axes.add_patch(Rectangle((first - 0.5, first - 0.5), side, side, fill=False, color=ORANGE, linewidth=1.3))
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        axis.set_major_formatter(FuncFormatter(lambda k, _: f"{levels[int(k)]:.3g}" if 0 <= k < len(levels) else ""))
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
    density, actual = model.predict_density(X), np.ravel([] if y is None else y)
    figure, axes = _axes(5.4, 4.4)
    reach = 3 * density.bandwidth
    grids = np.linspace(density.centres.min(axis=1) - reach, density.centres.max(axis=1) + reach, 300).T
    for row, (grid, height) in enumerate(zip(grids, density.pdf(grids))):
        axes.plot(grid, height, color=f"C{row}", label=names[row] if names else f"row {row}")
        axes.fill_between(grid, height, color=f"C{row}", alpha=0.12)
    for row, value in enumerate(actual):
        axes.axvline(value, color=f"C{row}", linestyle="--", linewidth=1)
    axes.set_xlabel(target, parse_math=False)
    axes.set(ylabel="density", ylim=(0, None))
    for text in axes.legend(frameon=False).get_texts():
        text.set_parse_math(False)
    return figure


def plot_calibration(model: QuantileTreeRegressor, X: Any, y: ArrayLike) -> Figure:
    """How often the target falls under each predicted quantile. The diagonal should lie between the two curves."""
    actual = np.asarray(y, np.float64).reshape(-1, 1)
    predictions = np.sort(model.predict(X).reshape(len(actual), -1), axis=1)
    levels, below, up_to = (
        np.sort(model.quantiles_),
        (actual < predictions).mean(axis=0),
        (actual <= predictions).mean(axis=0),
    )
    figure, axes = _axes(5.4, 4.4)
    axes.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1, label="ideal")
    axes.plot(levels, up_to, ".-", color=BLUE, markersize=3, label="target ≤ prediction")
    axes.plot(levels, below, ".-", color=ORANGE, markersize=3, label="target < prediction")
    axes.set(xlabel="quantile", ylabel="share of rows", xlim=(0, 1), ylim=(0, 1))
    axes.legend(frameon=False)
    return figure
