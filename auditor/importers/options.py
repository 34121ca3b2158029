"""The options of an import: what a file does not say about how its model is used."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.model.feature import LARGEST, Label


@dataclass(frozen=True)
class Options:
    """`load_model` documents each."""

    all_trees: bool = False
    missing: float | None = None
    categories: dict[str, list[Label]] = field(default_factory=dict)
    base: list[float] | None = None
    objective: str | None = None

    @classmethod
    def checked(
        cls,
        all_trees: Any = False,
        missing: Any = None,
        categories: Any = None,
        base: Any = None,
        objective: Any = None,
    ) -> Options:
        """Options from values that a user gave."""
        if not isinstance(all_trees, bool):
            raise InputError("`all_trees` must be true or false")
        if not isinstance(objective, str | None):
            raise InputError("`objective` must be the name of one, such as binary:logistic")
        labels = _checked_categories(categories or {})
        return cls(all_trees, checked_missing(missing), labels, _checked_base(base), objective)

    def to_json(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        chosen: dict[str, Any] = {}
        if self.all_trees:
            chosen["all_trees"] = True
        if self.missing is not None:
            chosen["missing"] = self.missing
        if self.categories:
            chosen["categories"] = self.categories
        if self.base is not None:
            chosen["base"] = self.base
        if self.objective is not None:
            chosen["objective"] = self.objective
        return chosen


def checked_missing(missing: Any) -> float | None:
    """The number that stands for a missing value, or None if only NaN does."""
    if missing is None:
        return None
    if isinstance(missing, bool) or not isinstance(missing, int | float | np.number):
        raise InputError("`missing` must be one number")
    if abs(float(missing)) > LARGEST["float32"]:
        raise InputError("`missing` must be a finite float32 number")
    return None if np.isnan(missing) else float(missing)


def _checked_base(given: Any) -> list[float] | None:
    if given is None:
        return None
    values = list(given) if _is_list(given) else [given]
    if not values or not all(map(is_finite_number, values)):
        raise InputError("`base` must be a finite number, or a list with one for each output")
    return [float(value) for value in values]


def is_finite_number(value: Any) -> bool:
    is_number = isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool)
    return is_number and bool(abs(value) <= LARGEST["float64"])


def _checked_categories(given: Any) -> dict[str, list[Label]]:
    if not isinstance(given, Mapping) or not all(map(_is_list, given.values())):
        raise InputError("`categories` must give a list of labels for each column that it names")
    return {str(name): [as_label(label) for label in labels] for name, labels in given.items()}


def _is_list(value: Any) -> bool:
    return np.iterable(value) and not isinstance(value, str)


def as_label(value: Any) -> Label:
    """A library's category as the model format holds it: an integer if it is one, and otherwise text."""
    if isinstance(value, np.generic):
        value = value.item()
    whole = type(value) is int or (isinstance(value, float) and value.is_integer())
    return int(value) if whole else str(value)
