"""Compares a model with a log of what the deployed one predicted, where its library cannot be asked."""

from __future__ import annotations

from decimal import Decimal

import numpy as np

from auditor.errors import InputError, at, some_of
from auditor.importers.columns import Array
from auditor.importers.ensemble import UNIT
from auditor.importers.judge import Judge
from auditor.model.model import Model
from auditor.model.predict import scores
from auditor.model.values import Labels, number

_FLOAT32_DIGITS = range(7, 10)  # a column this long may hold the shortest spellings of float32 numbers
_EXPONENTS = -400, 300  # ten to any power between them is a finite float64


def compare_with_log(model: Model, X: Array, cells: Array, row_numbers: Array, output: int | str | None) -> float:
    """The largest difference from the logged predictions, or 0 if the log holds classes. A mismatch is an InputError.

    `X`, `cells` and `row_numbers` have an entry for each row that has a logged value.
    """
    judge = Judge(model)
    ours = scores(model, X)
    picked = _logged_classes(model, cells)
    if picked is not None:
        wrong = np.flatnonzero(judge.wrong_decisions(ours, picked))
        if len(wrong):
            first = wrong[0]
            raise InputError(
                f"row {row_numbers[first]}: the log has the class {cells[first]!r}, but the model picks another"
            )
        return 0.0

    column = model.output(output)
    values = _logged_numbers(cells, row_numbers)
    low, high = judge.prediction_limits(ours)
    margin = _logging_error(cells, values)
    predictions = model.link(ours)[:, column]
    wrong = np.flatnonzero((values < low[:, column] - margin) | (values > high[:, column] + margin))
    if len(wrong):
        first = wrong[0]
        raise InputError(
            f"row {row_numbers[first]}: the log has {values[first]}, but the model predicts {predictions[first]}; "
            f"{len(wrong)} of {len(cells)} rows differ. Check that this model and these columns made the log"
        )
    return float(np.abs(values - predictions).max())


def _logged_classes(model: Model, cells: Array) -> Array | None:
    """The index of each cell's class, or None if the log holds predictions."""
    if not model.classes:
        return None
    classes = Labels(model.classes)
    picked = [classes.find(cell) for cell in cells]
    if None not in picked:
        return np.array(picked)
    for cell, index in zip(cells, picked):
        if index is None and _is_label(cell):
            raise InputError(
                f"the log has {cell!r:.40}, but the model's classes are {some_of(list(map(str, model.classes)))}; "
                "a file may hold only their codes, so log those or a probability"
            )
    return None


def _is_label(cell: object) -> bool:
    return isinstance(cell, str) and not any(map(str.isdigit, cell))


def _logged_numbers(cells: Array, row_numbers: Array) -> Array:
    values = np.empty(len(cells))
    for i, row in enumerate(row_numbers.tolist()):
        with at(f"row {row}: the logged prediction"):
            values[i] = number(cells[i])
            if not np.isfinite(values[i]):
                raise InputError("it is not a finite number")
    return values


def _logging_error(cells: Array, values: Array) -> Array:
    """How far writing each value down can have moved it: half a unit of its last digit, and a float's rounding.

    A cell may have lost its trailing zeros, so the whole column says how many digits and decimal places were kept.
    """
    written = [_as_written(cell, value) for cell, value in zip(cells, values.tolist())]
    digits = max(len(each.as_tuple().digits) for each in written)
    finest_place = min(int(each.as_tuple().exponent) for each in written)

    def last_place(value: Decimal) -> int:
        """The power of ten of the last digit that was kept."""
        if value == 0:
            return finest_place
        return max(finest_place, value.adjusted() + 1 - digits)

    places = np.array([last_place(each) for each in written], np.float64)
    unit = UNIT["float32" if digits in _FLOAT32_DIGITS else "float64"]
    return np.asarray(0.5 * 10.0 ** places.clip(*_EXPONENTS) + np.abs(values) * unit * 2)


def _as_written(cell: object, value: float) -> Decimal:
    if isinstance(cell, str):
        return Decimal(cell.strip())
    return Decimal(repr(value).removesuffix(".0"))
