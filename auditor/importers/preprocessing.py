"""Follows each raw input through imputers, scalers and encoders, so that the model speaks of the original columns.

An input is numeric until an encoder looks it up. From then on it is a category, whose labels are those that the
encoders know, and whatever is computed from it is simply tabulated.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

import numpy as np

from auditor.errors import InputError, at
from auditor.importers.columns import LABELS, MISSING, UNSEEN, Array, Column, Step, float32, float64, lookup, range_of
from auditor.importers.ensemble import LARGEST_EXACT, unseen_code, unseen_text
from auditor.importers.options import as_label
from auditor.model.feature import Feature

REJECT = object()  # in place of an encoder's code: the library raises an error


class _RejectedError(InputError):
    """The library would not accept one of these values."""


class Stage(Enum):
    """What a traced value is by now."""

    RAW = auto()  # still the input's own number or label
    NUMBER = auto()  # computed from it by arithmetic
    CODE = auto()  # an encoder's output, or computed from one
    FLAG = auto()  # 1 if the input is missing, and otherwise 0


@dataclass(frozen=True)
class Traced:
    """A value on its way to the trees. Its steps start from the raw number or label.

    A method returns the value after one more operation, and records in the Input what that shows about the feature.
    """

    input: Input
    steps: tuple[Step, ...] = ()
    stage: Stage = Stage.RAW
    range_is_missing: bool = False  # whether this use treats the input's missing range as missing

    def __call__(self, values: Array) -> Array:
        return Column(0, self.steps)(values)

    def keep(self, *steps: Step) -> Traced:
        """The value after steps that leave a label as it is, such as a cast."""
        return replace(self, steps=self.steps + steps)

    def compute(self, *steps: Step) -> Traced:
        """The value after monotone arithmetic."""
        stage = Stage.NUMBER if self.stage is Stage.RAW else self.stage
        return replace(self, steps=self.steps + steps, stage=stage)

    def forbid_missing(self) -> None:
        """Record that the library raises an error if the value is NaN here."""

        def check(values: Array) -> Array:
            if _nan_mask(values).any():
                raise _RejectedError("a value is missing")
            return values

        self.input.checks.append(self.keep(check))

    def encode(self, codes: Mapping[Any, Any], unseen: Any, missing: Any, dtype: Any = np.float64) -> Traced:
        """The value after it is looked up in `codes`. Any other label gives `unseen`, and NaN gives `missing`."""
        if self.stage in (Stage.NUMBER, Stage.FLAG):
            raise InputError(
                f"{self.input.name!r} is encoded after arithmetic, which is not supported; encode it first"
            )
        if self.stage is Stage.RAW:
            self.input.learn(codes)

        def step(values: Array) -> Array:
            found = [missing if is_nan(label) else codes.get(label, unseen) for label in values.tolist()]
            if any(code is REJECT for code in found):
                raise _RejectedError("an encoder rejects one of its labels")
            return np.array(found, dtype)

        encoded = replace(self, steps=(*self.steps, step), stage=Stage.CODE)
        self.input.checks.append(encoded)
        return encoded

    def impute(self, marker: Any, fill: Any) -> Traced:
        """The value after `marker` is replaced with `fill`."""
        is_marker = self._marker_test(marker)

        def step(values: Array) -> Array:
            return np.where(is_marker(values), np.array(fill, values.dtype), values)

        return replace(self, steps=(*self.steps, step), range_is_missing=self.range_is_missing or _is_number(marker))

    def flag(self, marker: Any) -> Traced:
        """1 where the value is `marker`, and otherwise 0. That holds for a number and for a label alike."""
        steps = (*self.steps, self._marker_test(marker), float64)
        stage = Stage.CODE if self.stage is Stage.CODE else Stage.FLAG
        return Traced(self.input, steps, stage, self.range_is_missing or _is_number(marker))

    def _marker_test(self, marker: Any) -> Step:
        """A step that tells which values are `marker`, the spelling of missing that some imputer expects."""
        if marker is not None and not isinstance(marker, str) and not _is_number(marker):  # NaN, or pandas' NA
            return _nan_mask
        if self.stage is Stage.RAW:
            self.input.markers.append(marker)
        if _is_number(marker) and self.stage is not Stage.CODE:
            self._set_missing_range(marker, marker)
            self.input.takes_nan = False

        def is_marker(values: Array) -> Array:
            if self.input.labels:  # which only a later encoder may reveal
                return np.asarray(values == marker)
            return _nan_mask(values)  # a numeric feature's marker is its missing range, which gets here as NaN

        return is_marker

    def blank(self, low: float, high: float) -> Traced:
        """The value as it is seen by trees that treat the numbers from low to high as missing."""
        if self.stage is Stage.CODE:
            return self.keep(lambda values: np.where((low <= values) & (values <= high), np.nan, values))
        if self.stage is Stage.FLAG:
            raise InputError("a missing indicator is not supported where the trees treat its values as missing")
        self._set_missing_range(low, high)
        nan_stays_nan = np.isnan(self(np.array([np.nan]))[0])
        if nan_stays_nan:
            return replace(self, range_is_missing=True)
        # NaN is imputed, while the range is missing to the trees. The model format has only one kind of missing for
        # a feature. The range gets it, because the user can give the imputed number in place of NaN.
        self.input.takes_nan = False
        self.input.prefilled = True

        def without_imputing(values: Array) -> Array:
            return np.where(np.isnan(values), np.nan, self(values))

        return replace(self, steps=(without_imputing,), range_is_missing=True)

    def _set_missing_range(self, low: float, high: float) -> None:
        """Record that the raw numbers which become values from low to high stand for missing."""
        raw_range = range_of(Column(0, self.steps), low, high)
        if raw_range is None:
            return
        if self.input.missing_range not in (None, raw_range):
            raise InputError(f"{self.input.name!r} has two different numbers that stand for missing")
        self.input.missing_range = raw_range


@dataclass(eq=False)
class Input:
    """One raw column, and what the preprocessing has shown about it so far."""

    name: str
    labels: dict[Any, None] = field(default_factory=dict)  # as the library spells them, in order; none if numeric
    markers: list[Any] = field(default_factory=list)  # what imputers take for missing
    checks: list[Traced] = field(default_factory=list)  # these raise on what the library rejects
    missing_range: tuple[float, float] | None = None
    takes_nan: bool = True
    prefilled: bool = False  # whether the user must impute it, though the library would
    blanks: tuple[Any, ...] = (None,)  # spellings of missing other than NaN, if the library knows them

    def learn(self, labels: Iterable[Any]) -> None:
        self.labels.update(dict.fromkeys(labels))

    def categories(self) -> list[Any]:
        """The labels and markers, but for those that spell a missing value."""
        if not self.labels:
            return []
        return [label for label in dict.fromkeys([*self.labels, *self.markers]) if label not in self.blanks]

    def absent(self) -> Any:
        """What the library is given for a missing value."""
        for blank in self.blanks:
            if blank in self.labels or blank in self.markers:
                return blank
        return np.nan

    def values(self) -> Array:
        """What the library is given for each label, for an unseen one, and for a missing one."""
        labels = self.categories()
        absent = self.absent()
        if not all(map(_is_number, labels)):
            return np.array([*labels, unseen_text(labels), absent], object)
        all_floats = isinstance(absent, float) and all(abs(label) < LARGEST_EXACT["float64"] for label in labels)
        return np.array([*labels, unseen_code(labels), absent], np.float64 if all_floats else object)

    def decode(self, encoded: Array) -> Array:
        """A column of encoded rows, as the library takes it."""
        if not self.labels:
            return encoded
        values = self.values()
        return lookup(values[LABELS], values[UNSEEN], values.dtype, values[MISSING])(encoded)

    def accepts(self, values: Array) -> bool:
        """Whether the library takes all these raw values without an error."""
        try:
            for check in self.checks:
                check(values)
        except _RejectedError:
            return False
        return True

    def numeric_feature(self, uses: list[Traced]) -> Feature:
        if self.missing_range and not all(use.range_is_missing for use in uses):
            raise InputError("one of its numbers stands for missing in some uses but not in others")
        always_cast_first = bool(uses) and all(use.steps[:1] == (float32,) for use in uses)
        precision = "float32" if always_cast_first else "float64"
        missing = self.takes_nan and self.accepts(np.array([np.nan]))
        return Feature(self.name, "numeric", missing, precision, self.missing_range)

    def categorical_feature(self, uses: list[Traced]) -> tuple[Feature, Step]:
        """The feature, and the step from its encoded form to the raw label."""
        values = self.values()
        labels = values[LABELS]
        if not len(labels) or not self.accepts(labels):
            raise InputError("it has no labels, or its encoders disagree on which labels they accept")
        other = self.accepts(values[[UNSEEN]])
        missing = self.takes_nan and self.accepts(values[[MISSING]])
        if other and any(use.stage in (Stage.RAW, Stage.NUMBER) for use in uses):
            raise InputError("it is used both as a category and as a number, which is not supported")
        # What the library rejects is outside the model's inputs, so any label may stand in for it.
        raw_unseen = values[UNSEEN] if other else labels[0]
        raw_missing = values[MISSING] if missing else labels[0]
        categories = tuple(as_label(label) for label in self.categories())
        feature = Feature(self.name, "categorical", missing, categories=categories, other=other)
        return feature, lookup(labels, raw_unseen, values.dtype, raw_missing)


def resolve(inputs: Sequence[Input], traced: Sequence[Traced]) -> tuple[list[Feature], list[Column]]:
    """The model's features, and the trees' columns in terms of them."""
    uses: dict[Input, list[Traced]] = {each: [] for each in inputs}
    for value in traced:
        uses[value.input].append(value)
    features = []
    raw_columns = {}
    for index, each in enumerate(inputs):
        with at(f"the input {each.name!r}"):
            if each.labels:
                feature, to_raw = each.categorical_feature(uses[each])
                raw_columns[each] = Column(index, (to_raw,))
            else:
                feature = each.numeric_feature(uses[each])
                raw_columns[each] = Column(index)
        features.append(feature)
    return features, [raw_columns[value.input].then(*value.steps) for value in traced]


def arithmetic(operation: Any, constant: Any) -> Step:
    """The step `operation(x, constant)`, computed in the wider of their two types."""
    if not np.isfinite(constant) or (constant == 0 and operation is np.divide):
        raise InputError(f"the preprocessing computes with {constant}")
    if constant == 0 and operation is np.multiply:
        return lambda values: np.sign(values) * constant  # an earlier step may have overflowed
    return lambda values: operation(values, constant)


def is_nan(value: Any) -> bool:
    """Whether a label of any type is NaN, the one value that differs from itself."""
    return bool(value != value)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.number) and not is_nan(value)


def _nan_mask(values: Array) -> Array:
    """As np.isnan, but for arrays of labels too."""
    return np.asarray(values != values)
