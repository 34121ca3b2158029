"""Follows each raw input through imputers, scalers and encoders, so that the model speaks of the original columns.

An input is numeric until an encoder looks it up. From then on it is a category, whose labels are those that the
encoders know, and whatever is computed from it is simply tabulated.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from auditor.errors import InputError, at
from auditor.importers.columns import Array, Column, Step, float32, float64, lookup, range_of
from auditor.importers.source import as_label
from auditor.model.feature import Feature

REJECT = object()  # in place of an encoder's code: the library raises an error


class _RejectedError(InputError):
    """The library would not accept one of these values."""


@dataclass(frozen=True)
class Traced:
    """A value on its way to the trees. Its steps start from the raw number or label."""

    input: Input
    steps: tuple[Step, ...] = ()
    stage: str = "raw"  # still the label; a "number" computed from it; an encoder's "code"; or a "flag" for missing
    banded: bool = False  # whether the input's missing range counts as missing here

    def __call__(self, values: Array) -> Array:
        return Column(0, self.steps)(values)

    def keep(self, *steps: Step) -> Traced:
        """After steps that leave a label as it is."""
        return replace(self, steps=self.steps + steps)

    def compute(self, *steps: Step) -> Traced:
        """After monotone arithmetic."""
        return replace(self, steps=self.steps + steps, stage="number" if self.stage == "raw" else self.stage)

    def forbid_missing(self) -> None:
        def check(values: Array) -> Array:
            if _is_nan(values).any():
                raise _RejectedError("a value is missing")
            return values

        self.input.checks.append(self.keep(check))

    def encode(self, codes: Mapping[Any, Any], unseen: Any, missing: Any, dtype: Any = np.float64) -> Traced:
        """After looking the value up in `codes`."""
        if self.stage in ("number", "flag"):
            raise InputError(
                f"{self.input.name!r} is encoded after arithmetic, which is not supported; encode it first"
            )
        if self.stage == "raw":
            self.input.learn(codes)

        def step(values: Array) -> Array:
            found = [missing if v != v else codes.get(v, unseen) for v in values.tolist()]
            if any(code is REJECT for code in found):
                raise _RejectedError("an encoder rejects one of its labels")
            return np.array(found, dtype)

        encoded = replace(self, steps=(*self.steps, step), stage="code")
        self.input.checks.append(encoded)
        return encoded

    def impute(self, marker: Any, fill: Any) -> Traced:
        """After replacing `marker` with `fill`."""
        absent = self._marks(marker)
        return replace(self, banded=self.banded or _is_number(marker)).keep(
            lambda values: np.where(absent(values), np.array(fill, values.dtype), values)
        )

    def flag(self, marker: Any) -> Traced:
        """1 where the value is `marker`, and otherwise 0. That holds for a number and for a label alike."""
        steps = (*self.steps, self._marks(marker), float64)
        return Traced(self.input, steps, "code" if self.stage == "code" else "flag", self.banded or _is_number(marker))

    def _marks(self, marker: Any) -> Step:
        """A step that tells which values are `marker`, the spelling of missing that some imputer expects."""
        if marker is not None and not isinstance(marker, str) and not _is_number(marker):
            return _is_nan
        if self.stage == "raw":
            self.input.markers.append(marker)
        if _is_number(marker) and self.stage != "code":
            self._band(marker, marker)
            self.input.takes_nan = False
        # A numeric feature's marker is its missing range, which reaches these steps as NaN.
        return lambda values: np.asarray(values == marker) if self.input.labels else _is_nan(values)

    def blank(self, low: float, high: float) -> Traced:
        """For trees that treat the values from low to high as missing."""
        if self.stage == "code":
            return self.keep(lambda values: np.where((low <= values) & (values <= high), np.nan, values))
        if self.stage == "flag":
            raise InputError("a missing indicator is not supported where the trees treat its values as missing")
        self._band(low, high)
        if np.isnan(self(np.array([np.nan]))[0]):
            return replace(self, banded=True)
        # The format has one kind of missing per feature. The range takes it, as a number can stand in for imputed NaN.
        self.input.takes_nan, self.input.prefilled = False, True
        return replace(self, steps=(lambda values: np.where(np.isnan(values), np.nan, self(values)),), banded=True)

    def _band(self, low: float, high: float) -> None:
        band = range_of(Column(0, self.steps), low, high)
        if band and self.input.band not in (None, band):
            raise InputError(f"{self.input.name!r} has two different numbers that stand for missing")
        self.input.band = band or self.input.band


@dataclass(eq=False)
class Input:
    name: str
    labels: dict[Any, None] = field(default_factory=dict)  # as the library spells them, in order
    markers: list[Any] = field(default_factory=list)
    checks: list[Traced] = field(default_factory=list)  # these raise on what the library rejects
    band: tuple[float, float] | None = None
    takes_nan: bool = True
    prefilled: bool = False  # whether the user must impute it, though the library would
    blanks: tuple[Any, ...] = (None,)  # spellings of missing other than NaN, if the library knows them

    def learn(self, labels: Iterable[Any]) -> None:
        self.labels.update(dict.fromkeys(labels))

    def known(self) -> list[Any]:
        return [v for v in dict.fromkeys([*self.labels, *self.markers]) if v not in self.blanks] if self.labels else []

    def absent(self) -> Any:
        """What the library is given for a missing value."""
        return next((v for v in self.blanks if v in self.labels or v in self.markers), np.nan)

    def values(self) -> Array:
        """What the library is given for each label, for an unseen one, and for a missing one."""
        known = self.known()
        numeric = all(_is_number(v) for v in known)
        unseen = min(set(range(len(known) + 1)) - set(known)) if numeric else max(map(str, known)) + " (unseen)"
        plain = numeric and isinstance(self.absent(), float) and all(abs(v) < 2**53 for v in known)
        return np.array([*known, unseen, self.absent()], np.float64 if plain else object)

    def decode(self, encoded: Array) -> Array:
        """A column of encoded rows, as the library takes it."""
        if not self.labels:
            return encoded
        values = self.values()
        return lookup(values[:-2], values[-2], values.dtype, values[-1])(encoded)

    def accepts(self, values: Array) -> bool:
        try:
            for check in self.checks:
                check(values)
        except _RejectedError:
            return False
        return True

    def feature(self, uses: list[Traced]) -> tuple[Feature, tuple[Step, ...]]:
        """The feature, and the steps from its encoded form to the raw value."""
        if not self.labels:
            if self.band and not all(use.banded for use in uses):
                raise InputError("one of its numbers stands for missing in some uses but not in others")
            narrow = uses and all(use.steps[:1] == (float32,) for use in uses)
            missing = self.takes_nan and self.accepts(np.array([np.nan]))
            return Feature(self.name, "numeric", missing, "float32" if narrow else "float64", self.band), ()
        values = self.values()
        if len(values) == 2 or not self.accepts(values[:-2]):
            raise InputError("it has no labels, or its encoders disagree on which labels they accept")
        other, missing = self.accepts(values[-2:-1]), self.takes_nan and self.accepts(values[-1:])
        if other and any(use.stage in ("raw", "number") for use in uses):
            raise InputError("it is used both as a category and as a number, which is not supported")
        labels = tuple(as_label(value) for value in self.known())
        # What the library rejects is outside the model's inputs, so any label may stand in for it.
        raw = lookup(values[:-2], values[-2 if other else 0], values.dtype, values[-1 if missing else 0])
        return Feature(self.name, "categorical", missing, categories=labels, other=other), (raw,)


def resolve(inputs: Sequence[Input], traced: Sequence[Traced]) -> tuple[list[Feature], list[Column]]:
    """The model's features, and the trees' columns in terms of them."""
    uses: dict[Input, list[Traced]] = {each: [] for each in inputs}
    for value in traced:
        uses[value.input].append(value)
    features, starts = [], {}
    for index, each in enumerate(inputs):
        with at(f"the input {each.name!r}"):
            feature, steps = each.feature(uses[each])
        features.append(feature)
        starts[each] = Column(index, steps)
    return features, [starts[value.input].then(*value.steps) for value in traced]


def arithmetic(operation: Any, constant: Any) -> Step:
    """x ∘ constant, in the wider of their two types."""
    if not np.isfinite(constant) or (constant == 0 and operation is np.divide):
        raise InputError(f"the preprocessing computes with {constant}")
    if constant == 0 and operation is np.multiply:
        return lambda values: np.sign(values) * constant  # an earlier step may have overflowed
    return lambda values: operation(values, constant)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.number) and value == value


def _is_nan(values: Array) -> Array:
    return np.asarray(values != values)
