"""A model's scores and predictions: float64 sums, from the base, in the order of the trees."""

from __future__ import annotations

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from auditor.errors import InputError
from auditor.model.columns import Groups
from auditor.model.model import Model
from auditor.model.rows import check_accepted, encode_rows

COMPILE_FROM = 200_000  # rows × trees; below it numpy is done before numba has loaded


class Forest(NamedTuple):
    """A model laid out for stepping: from node i a row goes to i + 1 or to no[i], and stays at a leaf."""

    root: NDArray[np.int64]
    output: NDArray[np.int64]
    base: NDArray[np.float64]
    band: NDArray[np.float64]  # per feature, the ends of its missing range, or NaN
    column: NDArray[np.uint32]  # 2 · feature + (whether a missing value takes yes)
    threshold: NDArray[np.float64]  # NaN at a leaf, which no value is below, and -1 at a categorical split
    no: NDArray[np.uint32]
    value: NDArray[np.float64]
    first: NDArray[np.uint64]  # category c takes yes when bit min(first + c, last) of `bits` is set
    last: NDArray[np.uint64]  # that bit is clear
    bits: NDArray[np.uint8]


_forests: WeakKeyDictionary[Model, Forest] = WeakKeyDictionary()


def predict(model: Model, rows: Any, raw: bool = False, groups: Groups | None = None) -> NDArray[np.float64]:
    """Rows × outputs, for a DataFrame or 2-D array, or for one row as a dict, Series or array. `raw` skips the link."""
    X = encode_rows(model.features, rows, groups)
    check_accepted(model.features, X)
    return scores(model, X) if raw else model.link(scores(model, X))


def scores(model: Model, X: NDArray[np.float64]) -> NDArray[np.float64]:
    """Rows × outputs, for encoded rows."""
    X = np.ascontiguousarray(X, np.float64)
    if X.ndim != 2 or X.shape[1] != len(model.features):
        raise InputError(f"expected rows of {len(model.features)} values, but got an array of shape {X.shape}")
    if model not in _forests:
        _forests[model] = _lay_out(model)
    forest = _forests[model]
    total = np.tile(forest.base, (len(X), 1))
    if len(X) * len(forest.root) < COMPILE_FROM:
        _add_leaves(forest, X, total)
    else:
        from auditor.model.walk import add_leaves

        add_leaves(forest, X, total)
    return total


def _lay_out(model: Model) -> Forest:
    n = model.nodes
    leaf, feature = n.feature < 0, np.maximum(n.feature, 0)
    by_label = ~leaf & ~np.array([f.numeric for f in model.features])[feature]
    sets = [b"\0"] + [sum(1 << c for c in s).to_bytes((max(s, default=0) + 9) // 8, "little") for s in n.sets]
    edges = 8 * np.cumsum([0, *map(len, sets)]).astype(np.uint64)
    which = np.where(by_label, n.number + 1, 0).astype(np.intp)
    return Forest(
        root=n.start[:-1].copy(),
        output=n.output,
        base=np.array(model.base),
        band=np.array([f.missing_range or (np.nan, np.nan) for f in model.features]),
        column=(2 * feature + n.missing).astype(np.uint32),
        threshold=np.where(leaf, np.nan, np.where(by_label, -1, n.number)),
        no=np.where(leaf, np.arange(len(leaf)), n.no).astype(np.uint32),
        value=n.number,
        first=edges[which],
        last=edges[which + 1] - np.uint64(1),
        bits=np.frombuffer(b"".join(sets), np.uint8).copy(),
    )


def _add_leaves(f: Forest, X: NDArray[np.float64], total: NDArray[np.float64]) -> None:
    """Step every row down every tree at once."""
    X = np.where((f.band[:, 0] <= X) & (f.band[:, 1] >= X), np.nan, X)
    row, tree = np.divmod(np.arange(len(X) * len(f.root)), len(f.root))
    node = f.root[tree]
    moving = np.arange(len(node))
    while len(moving := moving[f.no[node[moving]] != node[moving]]):
        at = node[moving]
        x = X[row[moving], f.column[at] >> 1]
        bit = np.minimum(f.first[at] + np.fmin(np.fmax(x, 0), 2.0**31).astype(np.uint64), f.last[at])
        yes = (x <= f.threshold[at]) | (f.bits[bit >> 3] >> (bit & 7) & 1 == 1)
        node[moving] = np.where(np.where(np.isnan(x), f.column[at] & 1, yes), at + 1, f.no[at])
    np.add.at(total, (row, f.output[tree]), f.value[node])
