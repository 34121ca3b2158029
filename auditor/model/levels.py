"""A model of quantiles: the level of each output, and the conformal calibration of its intervals."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from auditor.errors import InputError

_NAME = re.compile(r"q(0\.\d+|\d(\.\d+)?e-\d+)")


def levels_of(outputs: Sequence[str]) -> list[float] | None:
    """Each output's level, if there are several, and all are named after different ones, like q0.1."""
    levels = [float(match[1]) for match in map(_NAME.fullmatch, outputs) if match]
    return levels if len(set(levels)) == len(outputs) > 1 else None


@dataclass(frozen=True)
class Conformal:
    """How far both ends of an interval must move outward to cover enough of the rows that it was calibrated on."""

    rows: int
    margins: Mapping[tuple[float, float], float]  # by the interval's two levels

    @classmethod
    def read(cls, entry: Mapping[str, Any], levels: Sequence[float]) -> Conformal:
        """From an entry that fits the schema, for a model with these levels."""
        margins = {}
        least, most = min(levels), max(levels)
        for place, (lower, upper, margin) in enumerate(entry["intervals"]):
            if not least <= lower < upper <= most:
                raise InputError(f"intervals[{place}] must start with two rising levels from {least:g} to {most:g}")
            if (lower, upper) in margins:
                raise InputError(f"the interval from {lower:g} to {upper:g} is listed twice; give it one margin")
            if math.isnan(margin):  # NaN is within the schema's limits
                raise InputError(f"intervals[{place}] must end with a finite margin")
            margins[float(lower), float(upper)] = float(margin)
        return cls(int(entry["rows"]), margins)

    def to_json(self) -> dict[str, Any]:
        return {"rows": self.rows, "intervals": [[*levels, margin] for levels, margin in sorted(self.margins.items())]}
