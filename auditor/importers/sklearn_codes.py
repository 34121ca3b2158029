"""The categorical columns of scikit-learn's histogram boosting.

From release 1.4 it encodes their labels itself, and moves them to the front. Before that it takes codes, which it casts
to a byte, and sends one that it did not see in training the way of a missing value.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from auditor.importers.columns import float64
from auditor.importers.preprocessing import REJECT, Traced
from auditor.importers.sklearn_categories import categorical_columns
from auditor.importers.sklearn_matrix import Matrix
from auditor.importers.sklearn_records import release_of
from auditor.importers.sklearn_releases import NEGATIVE_CODES_FROM
from auditor.importers.sklearn_steps import transform

_CODES = 256  # what the cast makes of a number beyond them depends on the processor, so it is no input of the model


def _encodes_labels(estimator: Any) -> bool:
    return hasattr(estimator, "_preprocessor")


def _lowest_code(estimator: Any) -> int:
    """Where negative codes count as missing, the one that pandas and encoders give to a missing label."""
    return -1 if release_of(estimator) >= NEGATIVE_CODES_FROM else 0


def coded_columns(estimator: Any) -> list[int]:
    """Which of the columns that the trees see hold codes."""
    given = categorical_columns(estimator)
    return list(range(len(given))) if _encodes_labels(estimator) else given


def histogram_columns(estimator: Any, matrix: Matrix) -> list[Traced]:
    """The columns as the trees see them."""
    if _encodes_labels(estimator):
        return [column.compute(float64) for column in transform(estimator._preprocessor, matrix).columns]
    columns = list(matrix.columns)
    lowest = _lowest_code(estimator)
    for i in categorical_columns(estimator):
        known = set(estimator._bin_mapper.bin_thresholds_[i].tolist())
        codes = {code: code if code in known and code >= 0 else np.nan for code in range(lowest, _CODES)}
        columns[i] = columns[i].encode(codes, REJECT, np.nan)
    return [column.compute(float64) for column in columns]


def code_notes(estimator: Any) -> list[str]:
    if _encodes_labels(estimator) or not categorical_columns(estimator):
        return []
    return [
        "Before 1.4, scikit-learn casts a category's code to a byte, so claims cover only the codes from "
        f"{_lowest_code(estimator)} to {_CODES - 1}."
    ]
