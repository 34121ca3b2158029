"""The category splits of scikit-learn's trees and forests, which release 1.10 added.

The estimator encodes each categorical column as 0, 1, ..., with NaN for a missing or unseen label. A split then sends
a code left by one of two rules: its bit in a set, or, in extra trees, the lowest bit of a seeded hash.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.importers.columns import Array, float64
from auditor.importers.fields import REMEDY
from auditor.importers.preprocessing import Traced
from auditor.importers.sklearn_matrix import Matrix
from auditor.importers.sklearn_steps import transform

_NUMERIC, _BITSET, _HASH = 0, 1, 2  # a node's split_kind
_WORD_BITS = 32  # of each word in left_cat_bitset


def categorical_columns(estimator: Any) -> list[int]:
    mask = getattr(estimator, "is_categorical_", None)
    return [] if mask is None else np.flatnonzero(mask).tolist()


def encode_categories(estimator: Any, matrix: Matrix) -> list[Traced]:
    """The columns as the trees see them."""
    categorical = categorical_columns(estimator)
    if not categorical:
        return matrix.columns
    preprocessor = getattr(estimator, "_preprocessor", None)
    if preprocessor is None:
        raise InputError("the tree splits on categories, but its forest holds their labels; give the whole forest")
    encoded = transform(preprocessor, matrix).columns
    # The preprocessor groups the columns by kind, and the estimator puts them back in their places.
    codes = iter(encoded[preprocessor.output_indices_["categorical"]])
    numbers = iter(encoded[preprocessor.output_indices_["numerical"]])
    columns = [next(codes if i in categorical else numbers, None) for i in range(len(matrix.columns))]
    if len(encoded) != len(columns) or None in columns:
        raise InputError("its encoder does not match its categorical features; save it again")
    return [column for column in columns if column is not None]


def category_counts(estimator: Any) -> dict[int, int]:
    """For each categorical column, a number above all its codes."""
    categorical = categorical_columns(estimator)
    if not categorical:
        return {}
    encoder = {name: step for name, step, _ in estimator._preprocessor.transformers_}["categorical"]
    return dict(zip(categorical, map(len, encoder.categories_), strict=True))


def left_codes(nodes: Array, counts: dict[int, int]) -> dict[int, Array]:
    """For each node that splits on a category, the codes that go left."""
    if "split_kind" not in (nodes.dtype.names or ()):
        return {}
    members = {}
    for node in np.flatnonzero((nodes["left_child"] >= 0) & (nodes["split_kind"] != _NUMERIC)).tolist():
        rule = int(nodes["split_kind"][node])
        column = int(nodes["feature"][node])
        if rule not in (_BITSET, _HASH):
            raise InputError(f"a node has the split_kind {rule}, whose effect on predictions is unknown; {REMEDY}")
        if column not in counts:
            raise InputError(f"a split lists categories of column {column}, which is not categorical")
        codes = np.arange(counts[column], dtype=np.uint32)
        words = nodes["left_cat_bitset"][node].astype(np.uint32)
        goes_left = _in_bitset(codes, words) if rule == _BITSET else _hash_is_odd(codes, seed=words[0])
        members[node] = float64(codes[goes_left])
    return members


def _in_bitset(codes: Array, words: Array) -> Array:
    word, bit = np.divmod(codes, _WORD_BITS)
    return np.asarray(((words[word] >> bit) & 1) == 1)


def _hash_is_odd(codes: Array, seed: np.uint32) -> Array:
    """The lowest bit of the hash lowbias32, which scikit-learn offers only to its own compiled code.

    The values are uint32, so the products wrap around.
    """
    x: Array = codes ^ seed
    x = (x ^ (x >> 16)) * np.uint32(0x7FEB352D)
    x = (x ^ (x >> 15)) * np.uint32(0x846CA68B)
    x = x ^ (x >> 16)
    return np.asarray((x & 1) == 1)
