"""scikit-learn's encoders: what becomes of each label, of an unseen one and of a missing one."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from auditor.importers.columns import Array, Step, lookup
from auditor.importers.preprocessing import REJECT, Traced, is_nan
from auditor.importers.sklearn_matrix import Matrix
from auditor.importers.sklearn_records import release_of

_NOWHERE = -1  # the place of the one in a row of zeros
_WARN_GROUPS_FROM = (1, 8)  # before it, handle_unknown="warn" gave zeros even where rare labels have a column


def one_hot_encoder(step: Any, matrix: Matrix) -> Matrix:
    cast = _cast(step.dtype)
    columns = []
    for i, (column, labels) in enumerate(zip(matrix.columns, step.categories_, strict=True)):
        places = _one_hot_places(step, i)
        coded = _encoded(column, labels, places.tolist(), _one_hot_unseen(step, i, places))
        columns += [coded.keep(functools.partial(np.equal, place), cast) for place in range(places.max() + 1)]
    return Matrix(columns, bool(step.sparse_output if hasattr(step, "sparse_output") else step.sparse))


def _one_hot_places(step: Any, i: int) -> Array:
    """For each label of column i, the place of its one among that column's outputs."""
    groups = _groups(step, i)
    drops = getattr(step, "_drop_idx_after_grouping", step.drop_idx_)
    if drops is None or drops[i] is None:
        return groups
    return np.where(groups == drops[i], _NOWHERE, groups - (groups > drops[i]))


def _one_hot_unseen(step: Any, i: int, places: Array) -> Any:
    if step.handle_unknown == "error":
        return REJECT
    joins_rare_labels = step.handle_unknown == "infrequent_if_exist" or (
        step.handle_unknown == "warn" and release_of(step) >= _WARN_GROUPS_FROM
    )
    if joins_rare_labels and _groups_rare_labels(step, i):
        return int(places[step._infrequent_indices[i][0]])
    return _NOWHERE


def ordinal_encoder(step: Any, matrix: Matrix) -> Matrix:
    cast = _cast(step.dtype)
    unseen = REJECT if step.handle_unknown == "error" else step.unknown_value
    columns = []
    for i, (column, labels) in enumerate(zip(matrix.columns, step.categories_, strict=True)):
        codes = np.resize(_groups(step, i), len(labels)).tolist()  # the groups leave out NaN, which is the last label
        if i in step._missing_indices:
            codes[step._missing_indices[i]] = getattr(step, "encoded_missing_value", np.nan)
        columns.append(_encoded(column, labels, codes, unseen).keep(cast))
    return Matrix(columns)


def target_encoder(step: Any, matrix: Matrix) -> Matrix:
    """A column gives one output, or one for each class if there are more than two. An unseen label gets the mean."""
    means = np.atleast_1d(step.target_mean_)
    columns = []
    for i, (column, labels) in enumerate(zip(matrix.columns, step.categories_, strict=True)):
        coded = _encoded(column, labels, range(len(labels)), unseen=len(labels))
        encodings = step.encodings_[i * len(means) : (i + 1) * len(means)]
        columns += [coded.keep(lookup(values, mean)) for values, mean in zip(encodings, means, strict=True)]
    return Matrix(columns)


def _groups_rare_labels(step: Any, i: int) -> bool:
    return getattr(step, "_infrequent_enabled", False) and step._infrequent_indices[i] is not None


def _groups(step: Any, i: int) -> Array:
    """The number of each label of column i. Rare labels may share one."""
    if _groups_rare_labels(step, i):
        return np.asarray(step._default_to_infrequent_mappings[i])
    return np.arange(len(step.categories_[i]))


def _encoded(column: Traced, labels: Array, codes: Sequence[Any], unseen: Any) -> Traced:
    """The column with a code for each label. NaN may be one of the labels, and is otherwise unseen."""
    pairs = list(zip(labels.tolist(), codes, strict=True))
    missing = next((code for label, code in pairs if is_nan(label)), unseen)
    return column.encode({label: code for label, code in pairs if not is_nan(label)}, unseen, missing)


def _cast(dtype: Any) -> Step:
    return lambda values: values.astype(dtype)
