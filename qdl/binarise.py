"""From columns to yes-or-no tests, which keep their names and units and mean what the model format says."""

import sys
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

MOST_CATEGORIES = 500
ANY_NUMBER = sys.float_info.max
Label = str | int | bool
Kind = Literal["numeric", "categorical", "boolean"]


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    labels: tuple[Label, ...] = ()
    gaps: bool = False  # whether a training row lacked a value

    def encode(self, values: "pd.Series[Any]") -> NDArray[np.float64]:
        """Numbers as they are, labels as their index (-1 if unseen), and NaN where a value is missing."""
        if self.kind == "numeric":
            try:
                numbers = values.astype("Float64" if values.dtype.kind == "O" else values.dtype).to_numpy(
                    np.float64, na_value=np.nan
                )
            except (TypeError, ValueError) as error:
                raise ValueError(f"column {self.name!r} must hold numbers: {error}") from None
            if np.isinf(numbers).any():
                row = np.isinf(numbers).argmax()
                raise ValueError(f"column {self.name!r} is infinite in row {row}; give a number, or leave it missing")
            return np.asarray(numbers, np.float64)
        codes, seen = pd.factorize(values)
        index = {str(label): i for i, label in enumerate(self.labels)}
        if self.kind == "boolean":
            index |= {"0": 0, "1": 1}
            if strange := [value for value in seen if str(_label(value)) not in index]:
                raise ValueError(f"column {self.name!r} must hold True or False, not {strange[0]!r}")
        return np.array([*(index.get(str(_label(value)), -1) for value in seen), np.nan])[codes]


@dataclass(frozen=True)
class Test:
    """Yes for a number up to `threshold`, or for one of `labels`. `missing` is the answer when there is no value."""

    column: Column
    threshold: float = 0.0
    labels: tuple[Label, ...] = ()
    missing: bool = False

    def answer(self, encoded: NDArray[np.float64]) -> NDArray[np.bool_]:
        if self.column.kind == "numeric":
            yes = encoded <= self.threshold
        else:
            yes = np.isin(encoded, [self.column.labels.index(label) for label in self.labels])
        return np.where(np.isnan(encoded), self.missing, yes)

    def text(self, yes: bool = True) -> str:
        """The condition that holds on one side, such as `income > 2000 or missing`."""
        name, missing = self.column.name, self.missing == yes
        if self.threshold == ANY_NUMBER or (self.column.kind != "numeric" and not self.labels):
            return f"{name} is {'missing' if missing else 'present'}"
        if self.column.kind == "numeric":
            condition = f"{'≤' if yes else '>'} {repr(self.threshold).removesuffix('.0')}"
        else:
            condition = f"{'=' if yes else '≠'} {self.labels[0]}"
        return f"{name} {condition}{' or missing' if missing and self.column.gaps else ''}"


def describe(table: pd.DataFrame) -> list[Column]:
    names = [str(name) for name in table.columns]
    if "" in names or len(set(names)) < len(names):
        name = next(name for name in names if not name or names.count(name) > 1)
        raise ValueError(f"every column needs a name of its own, and {name!r} is not one; rename it")
    return [_describe(name, table.iloc[:, i]) for i, name in enumerate(names)]


def _describe(name: str, values: "pd.Series[Any]") -> Column:
    gaps, content = bool(values.isna().any()), pd.api.types.infer_dtype(values.dropna())
    if content == "boolean":
        return Column(name, "boolean", (False, True), gaps)
    if content in ("floating", "integer", "mixed-integer-float", "decimal") or values.isna().all():
        return Column(name, "numeric", (), gaps)
    if content not in ("string", "categorical", "mixed", "mixed-integer"):
        raise ValueError(f"column {name!r} holds {content} values; turn them into numbers or text, or leave it out")
    seen = values.dropna().unique()
    if len(seen) > MOST_CATEGORIES:
        raise ValueError(
            f"column {name!r} has {len(seen):,} categories, and the limit is {MOST_CATEGORIES}; "
            "leave it out if it holds ids, or group its values"
        )
    labels = {str(label): label for label in map(_label, seen)}
    if labels.keys() <= {"False", "True"} and all(isinstance(value, bool | np.bool_) for value in seen):
        return Column(name, "boolean", (False, True), gaps)
    return Column(name, "categorical", tuple(labels[text] for text in sorted(labels)), gaps)


def _label(value: Any) -> Label:
    """Text or an integer, as the model format has them. 3.0 is 3: one gap makes floats of a column of integers."""
    whole = isinstance(value, Real) and not isinstance(value, bool) and float(value).is_integer()
    return int(value) if whole else str(value)


def choose_tests(table: pd.DataFrame, columns: list[Column], bins: int, support: int) -> list[Test]:
    """The tests that the search may ask: those with at least `support` rows on both sides."""
    chosen = []
    for i, column in enumerate(columns):
        encoded = column.encode(table.iloc[:, i])
        tests = _candidates(column, encoded, bins)
        chosen += [test for test in tests if support <= test.answer(encoded).sum() <= len(table) - support]
    return chosen


def _candidates(column: Column, encoded: NDArray[np.float64], bins: int) -> list[Test]:
    """Where training rows have gaps, the search may send them either way. Otherwise they follow most rows."""
    present = encoded[~np.isnan(encoded)]
    conditions: list[dict[str, Any]]
    if column.kind == "numeric":
        conditions = [{"threshold": threshold} for threshold in _thresholds(present, bins)]
    else:
        conditions = [{"labels": (label,)} for label in ((True,) if column.kind == "boolean" else column.labels)]
    if not column.gaps:
        return [Test(column, **c, missing=bool(Test(column, **c).answer(present).mean() > 0.5)) for c in conditions]
    gap = Test(column, ANY_NUMBER) if column.kind == "numeric" else Test(column, missing=True)
    return [*(Test(column, **c, missing=missing) for missing in (False, True) for c in conditions), gap]


def _thresholds(numbers: NDArray[np.float64], bins: int) -> list[float]:
    """Values of the column that cut it into `bins` parts of about equal size; all of them, if it has that few."""
    distinct = np.unique(numbers)
    if np.array_equal(distinct, [0, 1]):
        return [0.5]
    cuts = distinct[:-1]
    if len(distinct) > bins:
        cuts = np.unique(np.minimum(np.quantile(numbers, np.arange(1, bins) / bins, method="lower"), cuts[-1]))
    return [float(cut) for cut in cuts]


def answers(table: pd.DataFrame, columns: list[Column], tests: list[Test]) -> NDArray[np.bool_]:
    """Rows × tests."""
    encoded = {column.name: column.encode(table.iloc[:, i]) for i, column in enumerate(columns)}
    result = np.empty((len(table), len(tests)), np.bool_, order="F")
    for j, test in enumerate(tests):
        result[:, j] = test.answer(encoded[test.column.name])
    return result
