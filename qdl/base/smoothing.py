"""Fits all curves and maps together, as smooth functions, by penalised least squares.

Each is a sum of cosine waves along its axes. The faster a wave, the more its amplitude is penalised, which makes this a
Gaussian process. Conjugate gradients solve for all amplitudes at once, so columns that are nearly copies of each other
share their effect properly, where fitting one term at a time would take hundreds of rounds. A step costs one pass over
the rows for each term, and several weightings of the rows, such as the folds, are solved side by side.

All of it is a heuristic. It decides how good the base is, and no claim rests on it.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from qdl.base.axes import Axis, Cells
from qdl.density import Floats

# By a term's number of axes: a wave's variance falls as this power of its frequency. Maps may be rougher than curves.
_DECAY = {0: 0.0, 1: 3.0, 2: 2.5}
_SLOPE = 3  # gives a straight line from 0 to 1 about the variance of a wave
_LEAST_STRENGTH = 1e-12
_MOST_STEPS = 300
# Conjugate gradients stop when this many steps together gain less than this share of the squared error.
_LAST_STEPS = 5
_LEAST_GAIN = 5e-4
_TINY = np.finfo(np.float64).tiny


@dataclass(frozen=True, eq=False)
class Draft:
    """A term while it is being fitted. A curve has one constant wave as its second axis, and the intercept as both."""

    axes: tuple[Axis, ...]
    cells: Cells  # of the training rows
    first: Floats  # [cell of the first axis, wave]
    second: Floats
    spectrum: Floats  # [first wave, second wave]: the variance of its amplitude, for a strength of 1
    strength: float
    amplitudes: Floats

    @property
    def values(self) -> Floats:
        """What each cell adds, flattened."""
        return np.ravel(self.first @ self.amplitudes @ self.second.T)


def new_draft(axes: tuple[Axis, ...], cells: Cells, strength: float) -> Draft:
    """A flat term. `strength` is a first guess at the variance of its slowest wave."""
    constant = np.ones((1, 1)), np.zeros(1)
    (first, first_frequencies), (second, second_frequencies) = [*map(_waves, axes), constant, constant][:2]
    spectrum = np.hypot(first_frequencies[:, None], second_frequencies) ** -_DECAY[len(axes)]
    return Draft(axes, cells, first, second, spectrum, strength, np.zeros_like(spectrum))


def _waves(axis: Axis) -> tuple[Floats, Floats]:
    """The height of each wave in each cell, and its frequency. Labels have no order, so each is a wave of its own."""
    if axis.numeric:
        cosines = np.arange(1, axis.present)
        line = _SLOPE * (axis.positions - 0.5)
        present = np.column_stack([line, np.cos(np.pi * np.outer(axis.positions, cosines))])
        frequencies = np.concatenate([[1], cosines])
    else:
        present = np.eye(axis.present) - 1 / axis.present
        frequencies = np.ones(axis.present)
    heights = np.pad(present, (0, 1))
    heights[-1, -1] = axis.column.gaps  # a wave for the missing values alone
    return heights, np.append(frequencies, 1.0)


class Design:
    """The linear map from all terms' amplitudes, as [weighting, amplitude], to predictions, as [row, weighting]."""

    def __init__(self, drafts: list[Draft]) -> None:
        self.drafts = drafts
        cell_starts = np.cumsum([0, *(len(draft.first) * len(draft.second) for draft in drafts)])
        amplitude_starts = np.cumsum([0, *(draft.spectrum.size for draft in drafts)])
        self._cells = [slice(*ends) for ends in pairwise(cell_starts)]
        self._amplitudes = [slice(*ends) for ends in pairwise(amplitude_starts)]
        cells = np.column_stack([draft.cells for draft in drafts]) + cell_starts[:-1]
        row_starts = np.arange(0, cells.size + 1, len(drafts))
        self._row_in_cell = csr_array((np.ones(cells.size), cells.ravel(), row_starts), (len(cells), cell_starts[-1]))

    def by_term(self, amplitudes: Floats) -> list[Floats]:
        """For each term, its part as [weighting, first wave, second wave]."""
        parts = zip(self.drafts, self._amplitudes)
        return [amplitudes[:, own].reshape(-1, *draft.spectrum.shape) for draft, own in parts]

    def predict(self, amplitudes: Floats) -> Floats:
        tables = [draft.first @ own @ draft.second.T for draft, own in zip(self.drafts, self.by_term(amplitudes))]
        return np.asarray(self._row_in_cell @ _joined(tables).T)

    def gather(self, by_row: Floats, power: int = 1) -> Floats:
        """For each wave, the sum over the rows of their number times this power of its height."""
        by_cell = np.ascontiguousarray((self._row_in_cell.T @ by_row).T)
        sums = []
        for draft, own in zip(self.drafts, self._cells):
            table = by_cell[:, own].reshape(-1, len(draft.first), len(draft.second))
            sums.append((draft.first**power).T @ table @ draft.second**power)
        return _joined(sums)

    def penalties(self, noise: float) -> Floats:
        """What the square of each amplitude costs, where the noise has this variance."""
        return noise / _joined([draft.strength * draft.spectrum[None] for draft in self.drafts])


def _joined(tables: list[Floats]) -> Floats:
    """The terms' tables, each flattened, side by side for each weighting."""
    return np.hstack([table.reshape(len(table), -1) for table in tables])


def refitted(drafts: list[Draft], y: Floats, weights: Floats, noise: float) -> list[Draft]:
    """The terms with the amplitudes that fit best, and then with the strengths that those amplitudes suggest.

    The second is MacKay's rule: a term's strength is its squared amplitudes over how many of them the rows determine.
    """
    design = Design(drafts)
    start = _joined([draft.amplitudes[None] for draft in drafts])
    solution = _solve(design, y, weights[:, None], noise, start)
    evidence = design.gather(weights[:, None], power=2)
    determined = design.by_term(evidence / (evidence + design.penalties(noise)))
    fitted = []
    for draft, (amplitudes,), shares in zip(drafts, design.by_term(solution), determined):
        strength = np.sum(amplitudes**2 / draft.spectrum) / (shares.sum() + _TINY)
        strength = max(strength, _LEAST_STRENGTH) if draft.axes else draft.strength
        fitted.append(replace(draft, amplitudes=amplitudes, strength=float(strength)))
    return fitted


def cross_fitted(drafts: list[Draft], y: Floats, weights: Floats, noise: float, folds: Cells) -> Floats:
    """Each row's prediction by the terms that fit the other folds. They start flat, so that none has seen the row."""
    design = Design(drafts)
    is_elsewhere = folds[:, None] != np.arange(folds.max() + 1)
    flat = np.zeros((is_elsewhere.shape[1], sum(draft.spectrum.size for draft in drafts)))
    solution = _solve(design, y, weights[:, None] * is_elsewhere, noise, flat)
    return design.predict(solution)[np.arange(len(y)), folds]


def _solve(design: Design, y: Floats, weights: Floats, noise: float, start: Floats) -> Floats:
    """For each column of weights, the amplitudes with the least weighted squared error plus penalties."""
    penalties = design.penalties(noise)
    scales = 1 / (design.gather(weights, power=2) + penalties)  # the preconditioner
    enough = _LEAST_GAIN * noise * weights.sum(axis=0)
    amplitudes = start
    downhill = design.gather(weights * (y[:, None] - design.predict(start))) - penalties * start
    direction = scales * downhill
    steepness = _dot(downhill, direction)
    gains = []
    for _ in range(_MOST_STEPS):
        bend = design.gather(weights * design.predict(direction)) + penalties * direction
        length = steepness / (_dot(direction, bend) + _TINY)
        amplitudes = amplitudes + length * direction
        downhill -= length * bend
        gains.append(np.ravel(length * steepness))
        if len(gains) >= _LAST_STEPS and (sum(gains[-_LAST_STEPS:]) < enough).all():
            break
        former_steepness = steepness
        steepness = _dot(downhill, scales * downhill)
        direction = scales * downhill + steepness / (former_steepness + _TINY) * direction
    return amplitudes


def _dot(a: Floats, b: Floats) -> Floats:
    """Row by row, as a column. BLAS would share it among threads, and the result would depend on their number."""
    return np.asarray(np.einsum("ij,ij->i", a, b)[:, None])
