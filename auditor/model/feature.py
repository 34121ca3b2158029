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
_KEYS = {"numeric": {"precision", "missing_range"}, "categorical": {"categories", "other"}, "boolean": set()}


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
        band = entry.get("missing_range")
        if band and not -LARGEST["float64"] <= band[0] <= band[1] <= LARGEST["float64"]:
            raise InputError("'missing_range' must be [low, high], both finite")
        missing_range = (float(band[0]), float(band[1])) if band else None
        return cls(name, kind, missing, entry.get("precision", "float64"), missing_range)

    def to_json(self) -> dict[str, Any]:
        fields = {key: getattr(self, key) for key in ("name", "type", "missing", *sorted(_KEYS[self.type]))}
        return {key: list(value) if isinstance(value, tuple) else value for key, value in fields.items()}


def above(x: float) -> float:
    """The next float64 up."""
    return math.nextafter(x, math.inf)


def below(x: float) -> float:
    """The next float64 down."""
    return math.nextafter(x, -math.inf)
