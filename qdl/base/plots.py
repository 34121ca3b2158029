"""Pictures of a base's curves and maps. `qdl.plots` is their public home."""

import math
import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis as ChartAxis
from matplotlib.figure import Figure
from scipy.ndimage import binary_dilation
from sklearn.utils.validation import check_is_fitted

from qdl.base.additive import Additive, Term
from qdl.base.axes import Axis
from qdl.drawing import BLUE, GREY, ORANGE, blank, mark_few_numbers, number_text
from qdl.estimator import QuantileTreeRegressor

MOST_BARS = 30
_WIDTH = 3.7  # inches: on a telephone, the text keeps its size
_ADDS = "adds to the prediction"
_MISSING = "(missing)"
_FEW_CELLS = 30  # up to here, each number has a dot
_TICKS = 4
_DIGITS = range(4, 11)
_NAME_CHARACTERS = 34  # to a line
_LABEL_CHARACTERS = 18


def plot_curve(model: QuantileTreeRegressor, column: str) -> Figure:
    """What one column adds to the base. All of a model's curves are drawn to one scale."""
    base = _base_of(model)
    curve = _term(base.curves, "curve", column)
    drawn = np.concatenate([each.values[each.rows > 0] for each in base.curves])
    scale = 1.1 * drawn.min(), 1.1 * drawn.max()  # which have either sign, as a curve is 0 on average
    return _steps(curve, scale) if curve.axes[0].numeric else _bars(curve, scale)


def plot_map(model: QuantileTreeRegressor, first: str, second: str) -> Figure:
    """What two columns add together, beyond their curves. Where no training row is near, it is grey.

    Every cell is drawn the same size, so an axis is stretched where the rows are dense.
    """
    term = _term(_base_of(model).maps, "map", first, second)
    across, up = term.axes
    values, rows = term.values.T, term.rows.T
    if term.names[0] != first:
        across, up, values, rows = up, across, values.T, rows.T
    has_rows_near = binary_dilation(rows, np.ones((3 if up.numeric else 1, 3 if across.numeric else 1)))
    shown = np.ma.masked_where(~has_rows_near, values)[: _drawn_cells(up), : _drawn_cells(across)]
    reach = float(np.abs(shown).max())
    figure, axes = blank(_WIDTH, 4.0 if up.numeric else max(4.0, 2.0 + 0.17 * up.size))
    axes.set_facecolor("#d5dae0")
    image = axes.imshow(shown, "RdBu_r", vmin=-reach, vmax=reach, origin="lower", aspect="auto", interpolation="none")
    mark_few_numbers(figure.colorbar(image, label=_ADDS, location="top").ax.xaxis)
    _mark_cells(axes.xaxis, across)
    _mark_cells(axes.yaxis, up)
    if not (across.numeric and up.numeric) or across.column.gaps:  # labels take room
        axes.tick_params(axis="x", labelrotation=90)
    return figure


def _base_of(model: QuantileTreeRegressor) -> Additive:
    check_is_fitted(model)
    if not isinstance(model.base_, Additive):
        raise ValueError("the model has no curves or maps; fit it with base='curves' or base='pairs'")
    return model.base_


def _term(terms: list[Term], kind: str, *names: str) -> Term:
    for term in terms:
        if set(term.names) == set(names):
            return term
    known = ", ".join(" × ".join(term.names) for term in terms) or "none"
    raise ValueError(f"the base has no {kind} of {' × '.join(names)}; it has {known}")


def _steps(curve: Term, scale: tuple[float, float]) -> Figure:
    (axis,) = curve.axes
    values = curve.values[: axis.present]
    figure, axes = blank(_WIDTH, 2.5)
    axes.axhline(0, color=GREY, linewidth=0.6)
    marker = "." if axis.present <= _FEW_CELLS else ""
    axes.step(axis.edges, [values[0], *values], where="pre", color=BLUE, marker=marker)
    if axis.present > _FEW_CELLS:
        _leave_out_flat_ends(axes, axis)
        tenths = np.searchsorted(np.cumsum(curve.rows[: axis.present]), np.arange(1, 10) / 10 * curve.rows[:-1].sum())
        axes.plot(axis.edges[tenths + 1], np.full(9, 0.02), "|", color=GREY, transform=axes.get_xaxis_transform())
    if axis.column.gaps:
        axes.axhline(curve.values[-1], color=ORANGE, linestyle="--", linewidth=1, label="if missing")
        axes.legend(frameon=False)
    axes.set(ylabel=_ADDS, ylim=scale)
    mark_few_numbers(axes.xaxis)
    mark_few_numbers(axes.yaxis)
    _name(axes.xaxis, axis)
    return figure


def _leave_out_flat_ends(axes: Axes, axis: Axis) -> None:
    """The first and the last cell reach to the most extreme rows, which would squeeze all the others."""
    margin = 0.08 * (axis.cuts[-1] - axis.cuts[0])
    axes.set_xlim(axis.cuts[0] - margin, axis.cuts[-1] + margin)


def _bars(curve: Term, scale: tuple[float, float]) -> Figure:
    (axis,) = curve.axes
    cells = np.flatnonzero(curve.rows)
    largest = cells[np.argsort(-np.abs(curve.values[cells]), kind="stable")[:MOST_BARS]]
    shown = largest[np.argsort(curve.values[largest], kind="stable")]
    figure, axes = blank(_WIDTH, 1.1 + 0.2 * len(shown))
    axes.barh(range(len(shown)), curve.values[shown], color=BLUE)
    axes.axvline(0, color=GREY, linewidth=0.6)
    labels = _labels(axis)
    axes.set_yticks(range(len(shown)), [labels[cell] for cell in shown], parse_math=False)
    axes.set(xlabel=_ADDS, xlim=scale)
    mark_few_numbers(axes.xaxis)
    part = f": the {len(shown)} largest of {len(cells)}" if len(shown) < len(cells) else ""
    figure.suptitle(textwrap.fill(axis.column.name + part, _NAME_CHARACTERS), size="medium", parse_math=False)
    return figure


def _drawn_cells(axis: Axis) -> int:
    return axis.size if axis.column.gaps else axis.present


def _mark_cells(side: ChartAxis, axis: Axis) -> None:
    """Label a side of a map, on which cell i is drawn around the place i."""
    if axis.numeric:
        step = math.ceil(axis.present / _TICKS)
        places = list(range(step // 2, axis.present - step // 2, step))
        texts = _short_texts([axis.edges[cell + 1] for cell in places])  # the greatest number that the cell holds
        if axis.column.gaps:
            places, texts = [*places, axis.present], [*texts, _MISSING]
    else:
        places = list(range(_drawn_cells(axis)))
        texts = _labels(axis)[: len(places)]
    side.set_ticks(places, texts, parse_math=False)
    _name(side, axis)


def _labels(axis: Axis) -> list[str]:
    texts = [str(label) for label in axis.column.labels]
    short = [text if len(text) <= _LABEL_CHARACTERS else text[: _LABEL_CHARACTERS - 1] + "…" for text in texts]
    return [*short, _MISSING]


def _name(side: ChartAxis, axis: Axis) -> None:
    side.set_label_text(textwrap.fill(axis.column.name, _NAME_CHARACTERS), parse_math=False)


def _short_texts(numbers: list[float]) -> list[str]:
    """With as few digits as keep the numbers apart."""
    spellings = [[number_text(number, digits) for number in numbers] for digits in _DIGITS]
    return next((texts for texts in spellings if len(set(texts)) == len(texts)), spellings[-1])
