"""The quantiles, the target and the weights as arrays, or a ValueError that says what is wrong with them."""

import math
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import column_or_1d

from qdl.density import Floats

MOST_QUANTILES = 10_000
MOST_TARGET = 1e30  # the model format holds leaves below 2^100
MOST_WEIGHT = 1e30
MOST_WEIGHT_RATIO = 1e12  # past it, the lightest rows would be lost in the rounding of a sum


def is_count(quantiles: Any) -> bool:
    return isinstance(quantiles, Integral) and not isinstance(quantiles, bool)


def read_levels(quantiles: Any) -> Floats:
    """The quantiles that the parameter asks for, in its order."""
    wrong_size = ValueError(f"quantiles must be a count or a flat list, of 1 to {MOST_QUANTILES:,} quantiles")
    if is_count(quantiles):
        count = int(quantiles)
        if not 1 <= count <= MOST_QUANTILES:
            raise wrong_size
        return (np.arange(count) + 0.5) / count
    try:
        levels = np.array(quantiles, np.float64, ndmin=1)
    except (TypeError, ValueError):
        raise ValueError(f"quantiles must be a count or a list of numbers, not {quantiles!r}") from None
    if not 1 <= len(levels) <= MOST_QUANTILES or levels.ndim > 1:
        raise wrong_size
    outside = levels[~((levels > 0) & (levels < 1))]
    if len(outside):
        raise ValueError(
            f"a quantile must lie strictly between 0 and 1, such as 0.9 for 90%, and {outside[0]} does not"
        )
    if len(np.unique(levels)) < len(levels):
        raise ValueError("quantiles lists a value twice; give each once")
    return levels


def read_target(y: Any, rows: int) -> Floats:
    if y is None:
        raise ValueError("QuantileTreeRegressor requires y to be passed, but the target y is None")
    return _read_numbers("the target", column_or_1d(y, warn=True), rows, MOST_TARGET)


def read_weights(sample_weight: Any, rows: int, what: str = "sample_weight") -> Floats | None:
    if sample_weight is None:
        return None
    values = np.asarray(sample_weight)
    if values.ndim != 1:
        raise ValueError(f"{what} must be one number for each row, and its shape is {values.shape}")
    weights = _read_numbers(what, values, rows, MOST_WEIGHT)
    if (weights < 0).any():
        raise ValueError(f"{what} is negative in row {np.argmax(weights < 0)}; a weight must be 0 or more")
    if not weights.any():
        raise ValueError(f"{what} is zero in every row; give some rows a positive weight")
    negligible = (weights > 0) & (weights < max(weights.max() / MOST_WEIGHT_RATIO, 1 / MOST_WEIGHT))
    if negligible.any():
        row = negligible.argmax()
        raise ValueError(
            f"{what} is {weights[row]:g} in row {row}, and must be at least {1 / MOST_WEIGHT:g} and "
            f"{1 / MOST_WEIGHT_RATIO:g} times the largest; set such weights to 0, which leaves their rows out"
        )
    return weights


def _read_numbers(what: str, values: Any, rows: int, most: float) -> Floats:
    try:
        numbers = np.where(pd.isna(values), np.nan, values).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} must hold numbers: {error}") from None
    if len(numbers) != rows:
        raise ValueError(f"X has {rows} rows but {what} has {len(numbers)}")
    bad = np.flatnonzero(np.isnan(numbers) | (np.abs(numbers) >= most))
    if len(bad):
        fault = _fault(numbers[bad[0]], most)
        raise ValueError(f"{what} is {fault} in row {bad[0]}; correct or drop such rows ({len(bad)} in all)")
    return np.asarray(numbers)


def _fault(number: float, most: float) -> str:
    if math.isnan(number):
        return "missing (NaN)"
    if math.isinf(number):
        return "infinite"
    return f"beyond ±{most:g}"
