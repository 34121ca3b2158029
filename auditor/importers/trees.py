"""A tree as its library has it, and checks of the arrays that it is made from."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.importers.columns import Array

NO_CHILD = -1


@dataclass
class Tree:
    """Arrays by node. Node 0 is the root, and a leaf has left < 0."""

    left: Array
    right: Array
    column: Array
    mode: Array  # LE, LT, ...: when a value goes left
    threshold: Array
    missing_left: Array
    value: Array  # nodes × len(outputs)
    outputs: Sequence[int] = (0,)  # the outputs that it adds to
    members: dict[int, Array] = field(default_factory=dict)  # at an IN split, the values that go left


def integers(values: Any, what: str, length: int | None = None) -> Array:
    """A list from a file as an int64 array. `what` names it in the error."""
    array = np.asarray(values)
    whole = array.size == 0 or array.dtype.kind in "iub"
    if not (whole and _is_flat(array, length)):
        raise _wrong_list(what, length, "integers")
    return array.astype(np.int64)


def numbers(values: Any, what: str, length: int | None = None) -> Array:
    """A list from a file as a float64 array. `what` names it in the error."""
    array = np.asarray(values)
    if not (array.dtype.kind in "iuf" and _is_flat(array, length)):
        raise _wrong_list(what, length, "numbers")
    return array.astype(np.float64)


def _is_flat(array: Array, length: int | None) -> bool:
    return array.ndim == 1 and length in (None, len(array))


def _wrong_list(what: str, length: int | None, items: str) -> InputError:
    wanted = items if length is None else f"{length} {items}"
    return InputError(f"{what} must list {wanted}")


def any_outside(indices: Array, count: Any) -> bool:
    """Whether any of the indices is not in range(count)."""
    return bool(((indices < 0) | (indices >= count)).any())


def check_shape(left: Array, right: Array) -> None:
    """Refuse anything but a tree rooted at node 0, perhaps beside nodes that pruning has cut loose."""
    size = len(left)
    splits = np.flatnonzero(left >= 0)
    children = np.concatenate([left[splits], right[splits]])
    if not size or left.min() < NO_CHILD or any_outside(children, size):
        raise InputError("a branch leads to a node that does not exist")
    # Each round doubles the distance to a node's ancestor, which so ends at a node without a parent, or in a cycle.
    ancestor = np.arange(size)
    ancestor[children] = np.tile(splits, 2)
    for _ in range(size.bit_length()):
        ancestor = ancestor[ancestor]
    parent_count = np.bincount(children, minlength=size)
    if parent_count[0] or parent_count.max() > 1 or parent_count[ancestor].any():
        raise InputError("the nodes form a cycle, or share a child, so they are not a tree")


def add_listed_codes(codes: dict[int, set[int]], trees: Iterable[Tree]) -> None:
    """Add to `codes`, by column, every category code that a split lists."""
    for tree in trees:
        for node, members in tree.members.items():
            codes.setdefault(int(tree.column[node]), set()).update(members.astype(int).tolist())
