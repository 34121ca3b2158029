"""Follows each raw input through imputers, scalers and encoders, so that the model speaks of the original columns.

An input is numeric until an encoder looks it up. From then on it is a category, whose labels are those that the
encoders know, and whatever is computed from it is simply tabulated.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from auditor.errors import InputError, at
from auditor.importers.columns import LABELS, MISSING, UNSEEN, Array, Column, Step, float64, lookup
from auditor.importers.ensemble import LARGEST_EXACT, unseen_code, unseen_text
from auditor.importers.numeric_inputs import numeric_feature
from auditor.importers.options import as_label
from auditor.importers.pieces import Pieces, Run, divided, runs_within
from auditor.model.feature import LARGEST, Feature, below

REJECT = object()  # in place of an encoder's code: the library raises an error


class _RejectedError(InputError):
    """The library would not accept one of these values."""


class Stage(Enum):
    """What a traced value is by now."""

    RAW = auto()  # still the input's own number or label
    NUMBER = auto()  # computed from it by arithmetic
    BIN = auto()  # a whole number computed from it, such as that of its bin, or computed from one
    CODE = auto()  # an encoder's output, or computed from one
    FLAG = auto()  # 1 if the input is missing, and otherwise 0


class Gap(NamedTuple):
    """The trees see a missing value wherever `value` is from low to high."""

    value: Column
    low: float
    high: float


@dataclass(frozen=True)
class Traced:
    """A value on its way to the trees. Its steps start from the raw number or label.

    A method returns the value after one more operation, and records in the Input what that shows about the feature.
    """

    input: Input
    steps: tuple[Step, ...] = ()
    stage: Stage = Stage.RAW
    range_is_missing: bool = False  # whether this use treats the input's missing range as missing
    ends: tuple[float, ...] = ()  # as in a Column
    wavers: bool = False  # as in a Column
    spoiled: tuple[Run, ...] = ()  # the raw numbers that a function turned into NaN
    gaps: tuple[Gap, ...] = ()
    stored: Column | None = None  # the value as it went into a sparse matrix, if it has been computed with since

    @property
    def column(self) -> Column:
        return Column(0, self.steps, self.ends, self.wavers)

    @property
    def is_measure(self) -> bool:
        """Whether it is the input's number or a function of it, as opposed to a bin, a code or a flag."""
        return self.stage in (Stage.RAW, Stage.NUMBER)

    def __call__(self, values: Array) -> Array:
        return self.column(values)

    def keep(self, *steps: Step) -> Traced:
        """The value after steps that leave a label as it is, such as a cast."""
        return replace(self, steps=self.steps + steps)

    def compute(self, *steps: Step) -> Traced:
        """The value after monotone arithmetic."""
        stage = Stage.NUMBER if self.stage is Stage.RAW else self.stage
        return replace(self, steps=self.steps + steps, stage=stage)

    def apply(self, function: Step, turns: Sequence[float] = (), wavers: bool = False) -> Traced:
        """The value after a function that is monotone, or NaN throughout, between its turns."""
        result = replace(self._divided(turns).compute(function), wavers=self.wavers or wavers)
        if not result.is_measure:  # a bin, code or flag that becomes NaN is simply missing to the next step
            return result
        self.input.wavers |= wavers
        pieces = Pieces.ending_at(result.ends)
        is_spoiled = np.isnan(result(pieces.last))
        if (np.isnan(result(pieces.first)) != is_spoiled).any():
            raise InputError(f"it turns some values of {self.input.name!r} into NaN where it should be monotone")
        return replace(result, spoiled=self.spoiled + tuple(pieces.runs(is_spoiled)))

    def binned(self) -> Traced:
        """The same value, now known to be a whole number."""
        return replace(self, stage=Stage.BIN) if self.stage is Stage.NUMBER else self

    def _divided(self, limits: Sequence[float] | Array) -> Traced:
        """The same value, in pieces on each of which it stays on one side of each limit."""
        if self.stage is Stage.CODE or not len(limits):
            return self
        return replace(self, ends=divided(self.column, limits))

    def forbid_missing(self) -> None:
        """Record that the library raises an error if the value is NaN here."""
        self._forbid(_nan_mask)

    def forbid_infinite(self) -> None:
        """Record that the library raises an error if a function, such as the logarithm, has made the value infinite.

        Plain arithmetic overflows only far beyond any data. Such numbers stay inputs, which only makes claims wider.
        """
        if self.wavers:
            self._divided([-np.inf, LARGEST["float64"]])._forbid(np.isinf)

    def forbid_up_to(self, limit: float) -> None:
        """Record that the library raises an error if the value is at most `limit`."""
        self._divided([limit])._forbid(lambda values: values <= limit)

    def _forbid(self, is_rejected: Callable[[Array], Any]) -> None:
        def check(values: Array) -> Array:
            if np.any(is_rejected(values)):
                raise _RejectedError("the library rejects a value")
            return values

        self.input.checks.append(self.keep(check))

    def encode(self, codes: Mapping[Any, Any], unseen: Any, missing: Any, dtype: Any = np.float64) -> Traced:
        """The value after it is looked up in `codes`. Any other label gives `unseen`, and NaN gives `missing`."""
        if self.stage is Stage.NUMBER:
            raise InputError(
                f"{self.input.name!r} is encoded after arithmetic, which is not supported; encode it first"
            )
        if self.stage is Stage.RAW:
            self.input.learn(codes)

        def look_up(values: Array) -> list[Any]:
            return [missing if is_nan(label) else codes.get(label, unseen) for label in values.tolist()]

        if self.stage in (Stage.BIN, Stage.FLAG):
            return self._encode_number(look_up, labels=list(codes), dtype=dtype)

        def step(values: Array) -> Array:
            found = look_up(values)
            if any(code is REJECT for code in found):
                raise _RejectedError("an encoder rejects one of its labels")
            return np.array(found, dtype)

        encoded = replace(self, steps=(*self.steps, step), stage=Stage.CODE)
        self.input.checks.append(encoded)
        return encoded

    def _encode_number(self, look_up: Callable[[Array], list[Any]], labels: list[Any], dtype: Any) -> Traced:
        """The input stays numeric, with a piece for each label. Every piece gets a value, even one that is rejected."""
        value = self._divided([*labels, *map(below, labels)]) if self.stage is Stage.BIN else self
        value.forbid_infinite()
        value._forbid(lambda values: [code is REJECT for code in look_up(values)])
        return value.keep(lambda values: np.array([0 if code is REJECT else code for code in look_up(values)], dtype))

    def impute(self, marker: Any, fill: Any) -> Traced:
        """The value after `marker` is replaced with `fill`."""
        value, is_marker = self._marked(marker)
        return value.keep(lambda values: np.where(is_marker(values), np.array(fill, values.dtype), values))

    def flag(self, marker: Any) -> Traced:
        """1 where the value is `marker`, and otherwise 0. That holds for a number and for a label alike."""
        value, is_marker = self._marked(marker)
        stage = Stage.CODE if self.stage is Stage.CODE else Stage.FLAG
        return replace(value.keep(is_marker, float64), stage=stage, stored=None)

    def _marked(self, marker: Any) -> tuple[Traced, Step]:
        """The same value, and a step that tells where it is `marker`, which an imputer takes for missing."""
        if marker is not None and not isinstance(marker, str) and not _is_number(marker):  # NaN, or pandas' NA
            return self, _nan_mask
        if self.stage is Stage.RAW:
            self.input.markers.append(marker)
        if _is_number(marker) and self.stage is not Stage.CODE:
            if self.ends or not self.is_measure or not np.isnan(self(np.array([np.nan]))[0]):
                # A missing range would not get here as NaN, so the marker becomes a piece like any other.
                self.forbid_missing()
                return self._divided([below(marker), marker]), lambda values: np.asarray(values == marker)
            self._set_missing_range(marker)
            self.input.takes_nan = False

        def is_marker(values: Array) -> Array:
            if self.input.labels:  # which only a later encoder may reveal
                return np.asarray(values == marker)
            return _nan_mask(values)  # a numeric feature's marker is its missing range, which gets here as NaN

        return replace(self, range_is_missing=self.range_is_missing or _is_number(marker)), is_marker

    def _set_missing_range(self, marker: float) -> None:
        """Record that the raw numbers which become the marker stand for missing."""
        for run in runs_within(self.column, marker, marker):
            if self.input.missing_range not in (None, run):
                raise InputError(f"{self.input.name!r} has two different numbers that stand for missing")
            self.input.missing_range = run

    def sparse(self) -> Traced:
        """The value in a sparse matrix. What is zero now is left out, and what becomes zero later is not."""
        return replace(self, stored=self.stored or self.column)

    def dense(self) -> Traced:
        return replace(self, stored=None)

    def absent_as_missing(self) -> Traced:
        """The value as it is seen by trees that treat what a sparse matrix leaves out as missing."""
        return replace(self, gaps=(*self.gaps, Gap(self.stored or self.column, 0, 0)))

    def blank(self, low: float, high: float) -> Traced:
        """The value as it is seen by trees that treat the numbers from low to high as missing."""
        return replace(self, gaps=(*self.gaps, Gap(self.column, low, high)))

    def with_gaps(self) -> Column:
        """The column that is NaN in the gaps. Only the trees' own steps follow a gap, so it can be applied last."""

        def value_or_missing(raw: Array) -> Array:
            result = self(raw)
            for gap in self.gaps:
                values = gap.value(raw).astype(np.float64)
                result = np.where((gap.low <= values) & (values <= gap.high), np.nan, result)
            return result

        return replace(self.column, steps=(value_or_missing,)) if self.gaps else self.column


@dataclass(eq=False)
class Input:
    """One raw column, and what the preprocessing has shown about it so far."""

    name: str
    labels: dict[Any, None] = field(default_factory=dict)  # as the library spells them, in order; none if numeric
    markers: list[Any] = field(default_factory=list)  # what imputers take for missing
    checks: list[Traced] = field(default_factory=list)  # these raise on what the library rejects
    missing_range: tuple[float, float] | None = None
    takes_nan: bool = True
    wavers: bool = False  # whether it goes through a function that another machine may round otherwise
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

    def categorical_feature(self, uses: list[Traced]) -> tuple[Feature, Step]:
        """The feature, and the step from its encoded form to the raw label."""
        values = self.values()
        labels = values[LABELS]
        if not len(labels) or not self.accepts(labels):
            raise InputError("it has no labels, or its encoders disagree on which labels they accept")
        other = self.accepts(values[[UNSEEN]])
        missing = self.takes_nan and self.accepts(values[[MISSING]])
        if other and any(use.is_measure or use.stage is Stage.BIN for use in uses):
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
    columns = {}  # per input, those of its uses in turn
    for index, each in enumerate(inputs):
        with at(f"the input {each.name!r}"):
            if each.labels:
                feature, to_raw = each.categorical_feature(uses[each])
                found = [Column(index, (to_raw, *use.with_gaps().steps)) for use in uses[each]]
            else:
                feature, found = numeric_feature(each, uses[each])
        features.append(feature)
        columns[each] = iter([replace(column, feature=index) for column in found])
    return features, [next(columns[value.input]) for value in traced]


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
