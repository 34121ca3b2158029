"""Fits curves and maps: which there are, and the predictions of each row by those fitted without it."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from qdl.base.additive import Additive, Term, cells_of
from qdl.base.axes import Axis, cut_axis
from qdl.base.folds import FOLDS, folds_of
from qdl.base.pairs import Candidates
from qdl.base.robust import Fit
from qdl.binarise import Column, Encoded
from qdl.density import Floats

CURVE_CELLS = 128
MAP_CELLS = 48  # along each axis
MOST_MAP_LABELS = 24
MOST_MAP_COLUMNS = 20  # maps are sought among the columns with the strongest curves

_ROWS_PER_CURVE = 20  # at least, or chance alone would fit them
_ROUGH_CELLS = 5  # for a first look at a column
_ROWS_PER_COLUMN = 100  # with fewer, each fold has a base of its own making
_FIRST_ROUNDS = 3
_LATER_ROUNDS = 2
_MAP_STRENGTH = 0.1  # the first guess, as a share of the noise's variance
# As shares of the squared error: what a new map must save, and the variance that a term must have to stay.
_LEAST_SHARE_SAVED = 0.003
_LEAST_SHARE_KEPT = 0.0004


def fit_additive(
    columns: list[Column],
    encoded: Encoded,
    y: Floats,
    weights: Floats | None,
    most_maps: int,
    progress: Callable[[float], object],
) -> tuple[Additive, Floats]:
    """The curves and up to that many maps, and the cross-fitted predictions.

    Which terms there are, and how smooth each is, is decided on all rows, which flatters them. With many rows to a
    column that is too slight to matter, and only the amplitudes are fitted again for each fold. Otherwise all is.
    """
    each_weight = np.ones(len(y)) if weights is None else weights
    fit = _fitted(columns, encoded, y, each_weight, most_maps)
    progress(1 / (1 + FOLDS))
    if len(y) >= _ROWS_PER_COLUMN * len(columns):
        return fit.additive(), fit.cross_fitted()
    folds = folds_of(len(y))
    predictions = np.empty(len(y))
    for fold in np.unique(folds).tolist():
        held = folds == fold
        without = _fitted(columns, _rows_of(encoded, ~held), y[~held], each_weight[~held], most_maps)
        predictions[held] = without.additive().at(_rows_of(encoded, held), held.sum())
        progress((2 + fold) / (1 + FOLDS))
    return fit.additive(), predictions


def _rows_of(encoded: Encoded, chosen: NDArray[np.bool_]) -> Encoded:
    return {name: values[chosen] for name, values in encoded.items()}


def _fitted(columns: list[Column], encoded: Encoded, y: Floats, weights: Floats, most_maps: int) -> Fit:
    fit = Fit(encoded, y, weights)
    axes = [cut_axis(column, encoded[column.name], CURVE_CELLS) for column in _promising(columns, encoded, fit)]
    varying = [axis for axis in axes if np.ptp(cells_of([axis], encoded))]
    for axis in varying:
        fit.add((axis,), strength=1 / len(varying))
    fit.improve(_FIRST_ROUNDS)

    candidates = Candidates(_map_axes(columns, fit.additive().curves, encoded), encoded)
    for _ in range(min(most_maps, len(candidates.pairs))):
        gains = [candidates.gain(pair, fit.residuals, fit.weights) for pair in candidates.pairs]
        if max(gains) < fit.noise * max(_luck(len(gains)), _LEAST_SHARE_SAVED * fit.weights.sum()):
            break
        fit.add(candidates.pairs.pop(int(np.argmax(gains))), strength=_MAP_STRENGTH * fit.noise)
        fit.improve(_LATER_ROUNDS)

    fit.improve(_LATER_ROUNDS)
    fit.drop_flat_terms(max(_LEAST_SHARE_KEPT, _luck(len(columns)) / len(y)))
    fit.improve(rounds=1)
    return fit


def _luck(tries: int) -> float:
    """How many rows' squared error the best of so many useless terms may seem to save."""
    return 4 + 2 * math.log(tries)


def _promising(columns: list[Column], encoded: Encoded, fit: Fit) -> list[Column]:
    """All the columns or, if the rows are too few for that, those that explain most on their own."""
    pulls = fit.weights * fit.residuals
    room = max(MOST_MAP_COLUMNS, len(pulls) // _ROWS_PER_CURVE)

    def explained(column: Column) -> float:
        cells = cut_axis(column, encoded[column.name], _ROUGH_CELLS).cells(encoded[column.name])
        _, occupied = np.unique(cells, return_inverse=True)
        gains = np.bincount(occupied, pulls) ** 2 / np.bincount(occupied, fit.weights)
        return float(np.sum(gains - fit.noise))  # less what a cell gains by chance

    return columns if len(columns) <= room else sorted(columns, key=explained, reverse=True)[:room]


def _map_axes(columns: list[Column], curves: list[Term], encoded: Encoded) -> list[Axis]:
    """The axes that a map may have, in the order of the columns."""
    readable = [curve.names[0] for curve in curves if len(curve.axes[0].column.labels) <= MOST_MAP_LABELS]
    chosen = [column for column in columns if column.name in readable[:MOST_MAP_COLUMNS]]
    return [cut_axis(column, encoded[column.name], MAP_CELLS) for column in chosen]
