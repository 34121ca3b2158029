"""Trees out of a treelite model. Its native code trusts what it is given, so callers check that first."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.importers.columns import EQ, GE, GT, IN, LE, LT, Array
from auditor.importers.trees import Tree

_MODES = np.array([LE, EQ, LT, LE, GT, GE])  # by treelite's operator number; 0 is "none", as at a leaf
COMPARISONS = range(1, len(_MODES))
NUMERIC, CATEGORICAL = 1, 2  # the node_type of a split


def tree_from_fields(get: Callable[[str], Array]) -> Tree:
    """One tree with scalar leaves, from a function that gives each of treelite's arrays by name.

    Every array is copied, so nothing in the tree points into treelite's memory.
    """
    tree = Tree(
        left=get("cleft").astype(np.int64),
        right=get("cright").astype(np.int64),
        column=get("split_index").astype(np.int64),
        mode=_MODES[get("cmp")],
        threshold=get("threshold").astype(np.float64),
        missing_left=get("default_left").astype(bool),
        value=get("leaf_value").astype(np.float64)[:, None],
    )
    categorical = np.flatnonzero((get("node_type") == CATEGORICAL) & (tree.left >= 0))
    if len(categorical):
        codes = get("category_list")
        begin, end = get("category_list_begin"), get("category_list_end")
        tree.members = {node: codes[begin[node] : end[node]].astype(np.float64) for node in categorical.tolist()}
        tree.mode[categorical] = IN
        # Our lists hold the codes that go left, so where treelite's go right the children change places.
        mirrored = categorical[get("category_list_right_child")[categorical].astype(bool)]
        tree.left[mirrored], tree.right[mirrored] = tree.right[mirrored], tree.left[mirrored]
        tree.missing_left[mirrored] = ~tree.missing_left[mirrored]
    return tree


def trees_through_treelite(load: Callable[[Any], Any]) -> Iterator[Tree]:
    """The trees of `load(treelite.frontend)`."""
    import treelite

    try:
        model = load(treelite.frontend)
    except treelite.TreeliteError as error:
        raise InputError(f"treelite cannot read the trees: {str(error).splitlines()[0]:.200}") from None
    for index in range(model.num_tree):
        yield tree_from_fields(model.get_tree_accessor(index).get_field)
