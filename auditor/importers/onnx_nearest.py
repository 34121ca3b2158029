"""An isotonic calibration as skl2onnx writes it: clip the score, find the nearest knot, and look up that knot's value.

That is a staircase, where scikit-learn draws straight lines between the knots. All of this carries the truth.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.importers.columns import Array
from auditor.importers.ensemble import UNIT
from auditor.importers.onnx_values import AUDIT_THE_SOURCE, Number
from auditor.model.stages import Affine, Clip, Table

_STEEPNESS = 2.0**-20  # the width of a step's ramp, as a share of one rounding


@dataclass(frozen=True)
class Distance:
    clipped: Number
    knot: float


def distance(difference: Number) -> Distance | None:
    """The absolute value of a clipped number less a constant; None for any other."""
    match difference.stages[-2:]:
        case Clip(), Affine(times=1, plus=plus):
            return Distance(replace(difference, stages=difference.stages[:-1]), -plus)
    return None


@dataclass(frozen=True)
class Nearest:
    """The place of the first of the knots that are nearest to the number."""

    clipped: Number
    knots: tuple[float, ...]

    def looked_up(self, listed: Array) -> Number:
        """The entry at that place, as a table with a steep ramp for each step.

        Rounded distances can move a step by one rounding of the largest knot. So the number is first shifted by twice
        that knot: the error that is allowed to the shift then covers this, and the ramp.
        """
        knots, first_places = np.unique(self.knots, return_index=True)
        values = listed.astype(np.float64)[first_places]
        if (np.diff(values) < 0).any():
            raise InputError(f"the values that it looks up fall, so they are no calibration; {AUDIT_THE_SOURCE}")
        unit = UNIT[self.clipped.precision]
        steps = np.flatnonzero(np.diff(values))  # each lies between this knot and the next
        if not len(steps):
            return self.clipped.then(Table(knots[:1].tolist(), values[:1].tolist()))
        shift = 2 * float(np.abs(knots).max())
        middles = (knots[steps] + knots[steps + 1]) / 2 + shift
        half_width = max(shift * unit * _STEEPNESS, 4 * float(np.spacing(2 * shift)))
        x = np.column_stack([middles - half_width, middles + half_width]).ravel()
        if (np.diff(x) <= 0).any() or _may_tie(knots, values, unit):
            raise InputError(
                "two knots of the calibration are so close that rounding decides between them, far from either, so "
                f"the export may not be monotone; {AUDIT_THE_SOURCE}"
            )
        y = np.column_stack([values[steps], values[steps + 1]]).ravel()
        return self.clipped.then(Affine(1, shift), Table(x.tolist(), y.tolist()))


def _may_tie(knots: Array, values: Array, unit: float) -> bool:
    """Whether a number past some knot can seem as near to an earlier one of a lower value, which then wins."""
    last_lower = np.searchsorted(values, values) - 1
    gap_after = np.diff(knots, append=knots[-1])
    return bool(((last_lower >= 0) & (knots - knots[last_lower] <= 4 * unit * gap_after)).any())


def nearest(distances: Sequence[Any]) -> Nearest:
    first = distances[0]
    if all(isinstance(each, Distance) and each.clipped == first.clipped for each in distances):
        knots = tuple(each.knot for each in distances)
        clip = first.clipped.stages[-1]
        if list(knots) == sorted(knots) and knots[0] <= clip.low <= clip.high <= knots[-1]:
            return Nearest(first.clipped, knots)
    raise InputError(f"it is supported only as part of an isotonic calibration; {AUDIT_THE_SOURCE}")
