"""Trees out of a treelite model. Its native code trusts what it is given, so callers check that first."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.importers.columns import EQ, GE, GT, IN, LE, LT, Array
from auditor.importers.trees import Tree

_MODES = np.array([LE, EQ, LT, LE, GT, GE])  # by treelite's operator number
_CATEGORICAL = 2


def tree_from_fields(get: Callable[[str], Array]) -> Tree:
    """One tree, with scalar leaves. Nothing in it points into treelite's memory."""
    left, right = get("cleft").astype(np.int64), get("cright").astype(np.int64)
    missing_left, mode = get("default_left").astype(bool), _MODES[get("cmp")]
    listed = np.flatnonzero((get("node_type") == _CATEGORICAL) & (left >= 0))
    members = {}
    if len(listed):
        codes, begin, end = get("category_list"), get("category_list_begin"), get("category_list_end")
        members = {node: codes[begin[node] : end[node]].astype(np.float64) for node in listed.tolist()}
        mode[listed] = IN
        turned = listed[get("category_list_right_child")[listed].astype(bool)]
        left[turned], right[turned], missing_left[turned] = right[turned], left[turned], ~missing_left[turned]
    threshold, value = get("threshold").astype(np.float64), get("leaf_value").astype(np.float64)
    return Tree(
        left, right, get("split_index").astype(np.int64), mode, threshold, missing_left, value[:, None], (0,), members
    )


def trees_through_treelite(load: Callable[[Any], Any]) -> Iterator[Tree]:
    """The trees of `load(treelite.frontend)`."""
    import treelite

    try:
        model = load(treelite.frontend)
    except treelite.TreeliteError as error:
        raise InputError(f"treelite cannot read the trees: {str(error).splitlines()[0]:.200}") from None
    for index in range(model.num_tree):
        yield tree_from_fields(model.get_tree_accessor(index).get_field)
