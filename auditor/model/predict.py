"""A model's scores and predictions: float64 sums, from the base, in the order of the trees."""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from auditor.errors import InputError
from auditor.model.columns import Groups
from auditor.model.deferred import collected
from auditor.model.forest import BEYOND_CATEGORIES, Forest, lay_out
from auditor.model.goal import Goal
from auditor.model.grid import SCORE_BITS, Grid
from auditor.model.model import SHARED, Model
from auditor.model.rows import check_accepted, encode_rows
from auditor.model.sparse import densified

COMPILE_FROM = 200_000  # rows × trees; below it numpy is done before numba has loaded

_forests: WeakKeyDictionary[Model, Forest] = WeakKeyDictionary()


def predict(model: Model, rows: Any, raw: bool = False, groups: Groups | None = None) -> NDArray[np.float64]:
    """Rows × outputs, for a DataFrame or 2-D array, or for one row as a dict, Series or array. `raw` skips the link."""
    rows = densified(collected(rows), [model], len(model.features), bool(groups))
    X = encode_rows(model.features, rows, groups)
    check_accepted(model.features, X)
    return scores(model, X) if raw else model.link(scores(model, X))


def scores(model: Model, X: NDArray[np.float64]) -> NDArray[np.float64]:
    """Rows × outputs, for encoded rows."""
    return _sums(model, _forest_of(model), X)


def scores_on_grid(grid: Grid, X: NDArray[np.float64]) -> NDArray[np.int64]:
    """Rows × outputs, for encoded rows: the exact integer scores that claims are about.

    A float64 cannot hold such a sum, but it can hold that of the leaves' upper bits, and that of their lower bits.
    """
    forest = _forest_of(grid.model)
    unit = 1 << (SCORE_BITS // 2)
    upper, lower = (
        _sums(grid.model, forest._replace(value=half.astype(np.float64), base=np.zeros_like(forest.base)), X)
        for half in np.divmod(grid.leaves, unit)
    )
    total: NDArray[np.int64] = np.array(grid.base, np.int64) + upper.astype(np.int64) * unit + lower.astype(np.int64)
    return total


def directions_on_grid(grid: Grid, goal: Goal, X: NDArray[np.float64]) -> list[NDArray[np.int64]]:
    """For each direction of the goal, its value on each encoded row. Columns that the model lacks are passed over."""
    return directions_of(goal, scores_on_grid(grid, X[:, : len(grid.model.features)]).T)


def directions_of(goal: Goal, scores: NDArray[np.int64]) -> list[NDArray[np.int64]]:
    """The same from the rows' integer scores, as outputs × rows."""
    own = scores[goal.output]
    if goal.rivals:
        return [rival - own for output, rival in enumerate(scores) if output != goal.output]
    return [-own, own]


def _forest_of(model: Model) -> Forest:
    if model not in _forests:
        _forests[model] = lay_out(model)
    return _forests[model]


def _sums(model: Model, forest: Forest, X: NDArray[np.float64]) -> NDArray[np.float64]:
    X = np.ascontiguousarray(X, np.float64)
    if X.ndim != 2 or X.shape[1] != len(model.features):
        raise InputError(f"expected rows of {len(model.features)} values, but got an array of shape {X.shape}")
    total = np.tile(forest.base, (len(X), 1))
    if len(X) * len(forest.root) < COMPILE_FROM:
        _add_leaves(forest, X, total)
    else:
        from auditor.model.walk import add_leaves  # only now, since it loads numba

        add_leaves(forest, X, total)
    return total


def _add_leaves(forest: Forest, X: NDArray[np.float64], total: NDArray[np.float64]) -> None:
    """Add each row's leaves to `total`, by stepping every row down every tree at once."""
    X = np.where((forest.band[:, 0] <= X) & (forest.band[:, 1] >= X), np.nan, X)
    row, tree = np.divmod(np.arange(len(X) * len(forest.root)), len(forest.root))
    node = forest.root[tree]
    moving = np.arange(len(node))
    while True:
        moving = moving[forest.no[node[moving]] != node[moving]]  # those that are not yet at a leaf
        if not len(moving):
            break
        at = node[moving]
        column = forest.column[at]
        missing_takes_yes = column & 1
        x = X[row[moving], column >> 1]
        passes = (x <= forest.threshold[at]) | _is_listed(forest, at, x)
        yes = np.where(np.isnan(x), missing_takes_yes, passes)
        node[moving] = np.where(yes, at + 1, forest.no[at])
    if SHARED not in forest.output:
        np.add.at(total, (row, forest.output[tree]), forest.value[node])
        return
    leaves = forest.value[node].reshape(len(X), len(forest.root))
    for output, of_tree in zip(forest.output.tolist(), leaves.T):
        if output == SHARED:
            total += of_tree[:, None]
        else:
            total[:, output] += of_tree


def _is_listed(forest: Forest, at: NDArray[np.int64], x: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Whether each value is among the categories of its node."""
    category = np.fmin(np.fmax(x, 0), BEYOND_CATEGORIES).astype(np.uint64)
    bit = np.minimum(forest.first[at] + category, forest.last[at])
    byte = forest.bits[bit >> 3]  # numpy shifts faster than it divides by 8
    listed: NDArray[np.bool_] = ((byte >> (bit & 7)) & 1) == 1
    return listed
