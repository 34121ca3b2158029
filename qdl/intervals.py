"""Intervals between two quantiles, and their split-conformal calibration (Romano, Patterson and Candès)."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from qdl.density import Floats

# A saved model has a margin for any two of these levels, and of the fitted ones if they are few.
SAVED_LEVELS = (0.005, 0.01, 0.025, *(twentieths / 20 for twentieths in range(1, 20)), 0.975, 0.99, 0.995)
MOST_SAVED_QUANTILES = 25
# Rounding must neither put an interval's end outside the fitted quantiles nor add one to a whole rank.
_LEVEL_TOLERANCE = 1e-12
_RANK_TOLERANCE = 1e-9


def between(levels: Floats, predictions: Floats, lower: float, upper: float) -> Floats:
    """Rows × 2: the quantiles `lower` and `upper`, each interpolated between the two fitted ones around it.

    The levels ascend, and so does each row of the predictions.
    """
    if not levels[0] - _LEVEL_TOLERANCE <= lower < upper <= levels[-1] + _LEVEL_TOLERANCE:
        raise ValueError(
            f"an interval from {lower} to {upper} must run upwards within the fitted quantiles, "
            f"{levels[0]:g} to {levels[-1]:g}; choose other ends, or fit more quantiles"
        )
    position = np.interp([lower, upper], levels, np.arange(len(levels)))
    below = predictions[:, np.floor(position).astype(int)]
    above = predictions[:, np.ceil(position).astype(int)]
    return np.asarray(below + (position % 1) * (above - below))


@dataclass(frozen=True, eq=False)
class Calibration:
    """Rows that training has not seen. The levels and the predictions are as `between` takes them."""

    levels: Floats
    predictions: Floats
    y: Floats
    weights: Floats

    def moved(self, ends: Floats, lower: float, upper: float) -> Floats:
        """Other rows' intervals between these levels, with their ends moved by the margin."""
        margin = self.margin(lower, upper)
        if margin is None:
            share = upper - lower
            raise ValueError(f"{len(self.y)} rows are too few to calibrate an interval of {share:.4g}; give more")
        middle = ends.mean(axis=1)  # a negative margin narrows an interval, but no further than to this point
        return np.column_stack([np.minimum(ends[:, 0] - margin, middle), np.maximum(ends[:, 1] + margin, middle)])

    def margin(self, lower: float, upper: float) -> float | None:
        """How far both ends must move out for the intervals to hold enough of these rows; None if they are too few.

        Enough is the interval's share of them and of one more: the new row, which may be the heaviest and may miss.
        """
        low, high = between(self.levels, self.predictions, lower, upper).T
        misses = np.maximum(low - self.y, self.y - high)
        order = np.argsort(misses)
        held = np.cumsum(self.weights[order] / self.weights.max())
        place = np.searchsorted(held, (held[-1] + 1) * (upper - lower) - _RANK_TOLERANCE)
        if place == len(held):
            return None
        row = order[place]
        # Rounding must not push out a target that ties with the margin.
        magnitude = max(abs(misses[row]), np.abs(self.y).max(), np.abs(self.predictions[:, [0, -1]]).max())
        return float(misses[row] + 4 * np.spacing(magnitude))

    def to_json(self) -> dict[str, Any] | None:
        """The model format's `conformal`, which holds margins and none of the rows; None if there is no margin."""
        ends = {level for level in SAVED_LEVELS if self.levels[0] <= level <= self.levels[-1]}
        if len(self.levels) <= MOST_SAVED_QUANTILES:
            ends.update(self.levels.tolist())
        margins = [[lower, upper, self.margin(lower, upper)] for lower, upper in combinations(sorted(ends), 2)]
        intervals = [entry for entry in margins if entry[-1] is not None]
        return {"rows": len(self.y), "intervals": intervals} if intervals else None
