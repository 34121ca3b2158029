"""From columns to yes-or-no tests, which keep their names and units and mean what the model format says."""

import sys
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

MOST_CATEGORIES = 500
ANY_NUMBER = sys.float_info.max  # as a threshold, it asks only whether there is a number
_UNSEEN = -1  # in place of the index of a label that training did not see
Label = str | int | bool
Kind = Literal["numeric", "categorical", "boolean"]
Encoded = dict[str, NDArray[np.float64]]  # each column by its name, as `Column.encode` gives it
Weights = NDArray[np.float64]  # one for each row, all positive


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    labels: tuple[Label, ...] = ()
    gaps: bool = False  # whether a training row lacked a value

    def encode(self, values: "pd.Series[Any]") -> NDArray[np.float64]:
        """Numbers as they are, labels as their index (-1 if unseen), and NaN where a value is missing."""
        if self.kind == "numeric":
            return self._encode_numbers(values)
        return self._encode_labels(values)

    def _encode_numbers(self, values: "pd.Series[Any]") -> NDArray[np.float64]:
        try:
            if values.dtype.kind == "O":
                values = values.astype("Float64")
            numbers = values.to_numpy(np.float64, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise ValueError(f"column {self.name!r} must hold numbers: {error}") from None
        if np.isinf(numbers).any():
            row = np.isinf(numbers).argmax()
            raise ValueError(f"column {self.name!r} is infinite in row {row}; give a number, or leave it missing")
        return np.asarray(numbers, np.float64)

    def _encode_labels(self, values: "pd.Series[Any]") -> NDArray[np.float64]:
        codes, distinct = pd.factorize(values)
        index = {str(label): i for i, label in enumerate(self.labels)}
        if self.kind == "boolean":
            index |= {"0": 0, "1": 1}
            if strange := [value for value in distinct if str(_label(value)) not in index]:
                raise ValueError(f"column {self.name!r} must hold True or False, not {strange[0]!r}")
        indices = [index.get(str(_label(value)), _UNSEEN) for value in distinct]
        return np.array([*indices, np.nan])[codes]  # pandas codes a missing value as -1, the last place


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
        name = self.column.name
        numeric = self.column.kind == "numeric"
        takes_missing = self.missing == yes
        asks_only_if_missing = self.threshold == ANY_NUMBER if numeric else not self.labels
        if asks_only_if_missing:
            return f"{name} is missing" if takes_missing else f"{name} is present"
        if numeric:
            sign = "≤" if yes else ">"
            condition = f"{name} {sign} {repr(self.threshold).removesuffix('.0')}"
        else:
            sign = "=" if yes else "≠"
            condition = f"{name} {sign} {self.labels[0]}"
        if takes_missing and self.column.gaps:
            return f"{condition} or missing"
        return condition


def describe(frame: pd.DataFrame) -> list[Column]:
    """Each column's kind and labels, as the training rows show them."""
    names = [str(name) for name in frame.columns]
    if "" in names or len(set(names)) < len(names):
        name = next(name for name in names if not name or names.count(name) > 1)
        raise ValueError(f"every column needs a name of its own, and {name!r} is not one; rename it")
    return [_describe(name, frame.iloc[:, i]) for i, name in enumerate(names)]


def _describe(name: str, values: "pd.Series[Any]") -> Column:
    gaps = bool(values.isna().any())
    content = pd.api.types.infer_dtype(values.dropna())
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


def encode(frame: pd.DataFrame, columns: list[Column]) -> Encoded:
    return {column.name: column.encode(frame.iloc[:, i]) for i, column in enumerate(columns)}


def choose_tests(encoded: Encoded, columns: list[Column], bins: int, support: int, weights: Weights) -> list[Test]:
    """The tests that the search may ask: those with at least `support` rows on both sides."""
    chosen = []
    for column in columns:
        values = encoded[column.name]
        tests = _candidates(column, values, bins, weights)
        chosen += [test for test in tests if support <= test.answer(values).sum() <= len(values) - support]
    return chosen


def _candidates(column: Column, encoded: NDArray[np.float64], bins: int, weights: Weights) -> list[Test]:
    """Every test on one column.

    Where training rows have gaps, the search may send them either way. Otherwise a missing value follows most rows.
    """
    is_present = ~np.isnan(encoded)
    if column.kind == "numeric":
        tests = [Test(column, threshold) for threshold in _thresholds(encoded[is_present], bins, weights[is_present])]
    elif column.kind == "boolean":
        tests = [Test(column, labels=(True,))]
    else:
        tests = [Test(column, labels=(label,)) for label in column.labels]
    if not column.gaps:
        return [replace(test, missing=bool(np.average(test.answer(encoded), weights=weights) > 0.5)) for test in tests]
    missing_goes_yes = [replace(test, missing=True) for test in tests]
    only_gaps = Test(column, ANY_NUMBER) if column.kind == "numeric" else Test(column, missing=True)
    return [*tests, *missing_goes_yes, only_gaps]


def _thresholds(numbers: NDArray[np.float64], bins: int, weights: Weights) -> list[float]:
    """Values of the column that cut it into `bins` parts of about equal weight; all of them, if it has that few."""
    distinct, which = np.unique(numbers, return_inverse=True)
    if np.array_equal(distinct, [0, 1]):
        return [0.5]
    cuts = distinct[:-1]
    if len(distinct) > bins:
        # For whole weights, these are `numpy.quantile(method="lower")` of the numbers, each repeated that often.
        weight_up_to = np.cumsum(np.bincount(which, weights))
        ranks = np.arange(1, bins) / bins * (weight_up_to[-1] - min(1, weights.min()))
        places = np.searchsorted(weight_up_to, ranks, side="right")
        cuts = cuts[np.unique(np.minimum(places, len(cuts) - 1))]  # a cut at the largest value would divide nothing
    return [float(cut) for cut in cuts]


def answers(encoded: Encoded, rows: int, tests: list[Test]) -> NDArray[np.bool_]:
    """Each row's answer to each test, as rows × tests."""
    result = np.empty((rows, len(tests)), np.bool_, order="F")
    for j, test in enumerate(tests):
        result[:, j] = test.answer(encoded[test.column.name])
    return result
