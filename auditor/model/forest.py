"""A model laid out for stepping rows down its trees, which predict.py does in numpy and walk.py in compiled code."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from auditor.model.model import Model

BEYOND_CATEGORIES = 2.0**31  # larger values are cut down to this, so that they can be cast to an index


class Forest(NamedTuple):
    """From node i a row goes to i + 1 for yes or to no[i], and it stays at a leaf.

    Every node has both a threshold and a set of categories, and a row takes yes if it passes either. The test that does
    not apply is one that no value passes, so a step need not ask what kind of node it is at.
    """

    root: NDArray[np.int64]  # per tree
    output: NDArray[np.int64]  # per tree: an index, or SHARED
    base: NDArray[np.float64]  # per output
    band: NDArray[np.float64]  # per feature, the ends of its missing range, or NaN
    column: NDArray[np.uint32]  # per node: 2 · feature + (whether a missing value takes yes)
    threshold: NDArray[np.float64]  # NaN at a leaf, which no value is below, and -1 at a categorical split
    no: NDArray[np.uint32]
    value: NDArray[np.float64]  # of a leaf
    first: NDArray[np.uint64]  # category c takes yes when bit min(first + c, last) of `bits` is set
    last: NDArray[np.uint64]  # that bit is clear
    bits: NDArray[np.uint8]


def lay_out(model: Model) -> Forest:
    nodes = model.nodes
    is_leaf = nodes.feature < 0
    feature = np.maximum(nodes.feature, 0)
    by_label = ~is_leaf & ~np.array([f.numeric for f in model.features])[feature]
    sets = [_packed(categories) for categories in (frozenset[int](), *nodes.sets)]  # the other nodes get the empty set
    first_bit = 8 * np.cumsum([0, *map(len, sets)]).astype(np.uint64)
    own_set = np.where(by_label, nodes.number + 1, 0).astype(np.intp)
    return Forest(
        root=nodes.start[:-1].copy(),
        output=nodes.output,
        base=np.array(model.base),
        band=np.array([f.missing_range or (np.nan, np.nan) for f in model.features]),
        column=(2 * feature + nodes.missing).astype(np.uint32),
        threshold=np.where(is_leaf, np.nan, np.where(by_label, -1, nodes.number)),
        no=np.where(is_leaf, np.arange(len(is_leaf)), nodes.no).astype(np.uint32),
        value=nodes.number,
        first=first_bit[own_set],
        last=first_bit[own_set + 1] - np.uint64(1),
        bits=np.frombuffer(b"".join(sets), np.uint8).copy(),
    )


def _packed(categories: frozenset[int]) -> bytes:
    """A bit per category, and at least one clear bit after the last."""
    clear_bit = max(categories, default=0) + 1
    return sum(1 << category for category in categories).to_bytes(clear_bit // 8 + 1, "little")
