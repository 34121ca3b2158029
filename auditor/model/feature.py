"""One input column of a model."""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass
from typing import Any

from auditor.errors import InputError

Label = str | int | bool
Value = float | Label | None  # what a user gives a feature; None is missing

LARGEST = {"float64": sys.float_info.max, "float32": 3.4028234663852886e38}
LARGEST_EXPONENT = 700  # not far beyond it, exp overflows
_KEYS = {
    "numeric": {"precision", "missing_range", "range", "stepped", "whole"},
    "categorical": {"categories", "other"},
    "boolean": set(),
}


@dataclass(frozen=True)
class Feature:
    """See docs/model-format.md. A Boolean feature has the categories (False, True) and no other."""

    name: str
    type: str = "numeric"
    missing: bool = True
    precision: str = "float64"
    missing_range: tuple[float, float] | None = None
    categories: tuple[Label, ...] = ()
    other: bool = False
    range: tuple[float, float] | None = None  # the least and the greatest number that the model accepts
    stepped: bool = False  # the trees only approximate its effect, in steps whose error is in the model's slack
    whole: bool = False  # the model is known only on whole numbers

    @property
    def numeric(self) -> bool:
        return self.type == "numeric"

    @classmethod
    def read(cls, entry: dict[str, Any]) -> Feature:
        """From an entry of `features` that has passed the schema."""
        name = entry["name"]
        kind = entry["type"]
        missing = entry.get("missing", True)
        if extra := set(entry) - {"name", "type", "missing"} - _KEYS[kind]:
            raise InputError(f"{min(extra)!r} does not apply to a {kind} feature")
        if kind == "boolean":
            return cls(name, kind, missing, categories=(False, True))
        if kind == "categorical":
            labels = tuple(c if isinstance(c, str) else int(c) for c in entry.get("categories", ()))
            if not labels or len({str(c) for c in labels}) < len(labels):
                raise InputError("'categories' must list at least one label, and each only once")
            return cls(name, kind, missing, categories=labels, other=entry.get("other", True))
        precision = entry.get("precision", "float64")
        accepted = _ends(entry, "range")
        flags = {key: entry.get(key, False) for key in ("stepped", "whole")}
        if any(flags.values()) and not accepted:
            raise InputError("a feature that is 'stepped' or 'whole' needs a 'range'")
        return cls(name, kind, missing, precision, _ends(entry, "missing_range"), range=accepted, **flags)

    @property
    def accepted(self) -> tuple[float, float]:
        """The least and the greatest number that the model takes."""
        largest = LARGEST[self.precision]
        low, high = self.range or (-largest, largest)
        return max(low, -largest), min(high, largest)

    def to_json(self) -> dict[str, Any]:
        fields = {key: getattr(self, key) for key in ("name", "type", "missing", *sorted(_KEYS[self.type]))}
        if self.numeric and not self.range:  # version 1 of the format has none of these keys
            del fields["range"], fields["stepped"], fields["whole"]
        return {key: list(value) if isinstance(value, tuple) else value for key, value in fields.items()}


def _ends(entry: dict[str, Any], key: str) -> tuple[float, float] | None:
    if not entry.get(key):
        return None
    low, high = entry[key]
    if not -LARGEST["float64"] <= low <= high <= LARGEST["float64"]:
        raise InputError(f"{key!r} must be [low, high], both finite")
    return float(low), float(high)


def above(x: float) -> float:
    """The next float64 up."""
    return math.nextafter(x, math.inf)


def below(x: float) -> float:
    """The next float64 down."""
    return math.nextafter(x, -math.inf)
