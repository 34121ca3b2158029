"""Reading a hundred trees: each as text, how alike they are, and zones of quantiles that one tree can stand for."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from qdl.density import Floats
from qdl.estimator import QuantileTreeRegressor
from qdl.tree import Tree

__all__ = ["Zone", "jaccard", "tree_text", "zones"]

_TIE = 1e-9  # sums of Jaccard indices this close count as equal


class Zone(NamedTuple):
    """A run of quantiles whose trees group the rows alike."""

    low: float
    high: float
    quantile: float  # whose tree is most like the others


def tree_at(model: QuantileTreeRegressor, quantile: float) -> tuple[float, Tree]:
    """The fitted quantile nearest to `quantile`, and its tree."""
    check_is_fitted(model)
    if not 0 < quantile < 1:
        raise ValueError(f"a quantile must lie strictly between 0 and 1, and {quantile} does not")
    k = int(np.abs(model.quantiles_ - quantile).argmin())
    return float(model.quantiles_[k]), model.trees_[k]


def branches(model: QuantileTreeRegressor, tree: Tree) -> list[str]:
    """The condition that leads from its parent to each node; empty for the root."""
    conditions = []
    waiting = [""]
    for test in tree.test:
        conditions.append(waiting.pop())
        if test >= 0:
            waiting += model.tests_[test].text(False), model.tests_[test].text(True)
    return conditions


def title(model: QuantileTreeRegressor, quantile: float) -> str:
    """What stands at the root of a tree."""
    return f"quantile {quantile:g}" if model.base_ is None else f"quantile {quantile:g}, added to the base"


def tree_text(model: QuantileTreeRegressor, quantile: float) -> str:
    """The tree of the nearest fitted quantile, one branch to a line."""
    quantile, tree = tree_at(model, quantile)
    lines = []
    for node, (depth, branch) in enumerate(zip(tree.depths(), branches(model, tree))):
        line = "  " * depth + (branch or title(model, quantile))
        if tree.test[node] < 0:
            line += f": {tree.value[node]:.6g} ({tree.rows[node]} rows)"
        lines.append(line)
    return "\n".join(lines)


def jaccard(model: QuantileTreeRegressor, X: Any) -> Floats:
    """Quantiles × quantiles, both ascending: how alike each two trees group the rows of X.

    That is, of the pairs of rows that share a leaf in either tree, the share that do in both.
    """
    leaves = model.apply(X)[:, np.argsort(model.quantiles_)]
    # For speed, rows that no tree tells apart are merged, and so are trees that give every row the same leaf.
    groups, group_sizes = np.unique(leaves, axis=0, return_counts=True)
    trees, tree_of_quantile = np.unique(groups.T.astype(np.int64), axis=0, return_inverse=True)
    leaf_count = int(trees.max()) + 1

    def pairs_together(leaf_of_group: NDArray[np.int64]) -> float:
        rows = np.bincount(leaf_of_group, group_sizes)
        return float(rows @ (rows - 1) / 2)

    both = np.zeros((len(trees), len(trees)))
    for a, b in zip(*np.triu_indices(len(trees))):
        both[a, b] = both[b, a] = pairs_together(trees[a] * leaf_count + trees[b])  # one number for each two leaves
    either = both.diagonal()[:, None] + both.diagonal() - both
    index = np.divide(both, either, out=np.ones_like(both), where=either > 0)
    places = tree_of_quantile.ravel()
    return np.asarray(index[np.ix_(places, places)])


def zones(model: QuantileTreeRegressor, X: Any, tolerance: float = 0.1) -> list[Zone]:
    """The fewest runs of quantiles in which every two trees have a Jaccard index of at least 1 − `tolerance`."""
    if not 0 <= tolerance <= 1:
        raise ValueError(f"tolerance must be from 0 to 1, not {tolerance}")
    alike = jaccard(model, X)
    levels = np.sort(model.quantiles_).tolist()
    found = []
    start = 0
    for stop in range(1, len(levels) + 1):
        if stop == len(levels) or alike[stop, start:stop].min() < 1 - tolerance:
            typical = start + _most_typical(alike[start:stop, start:stop])
            found.append(Zone(levels[start], levels[stop - 1], levels[typical]))
            start = stop
    return found


def _most_typical(alike: Floats) -> int:
    """The place of the tree that is most like the others; of several, the middle one."""
    likeness = alike.sum(axis=1)
    best = np.flatnonzero(likeness >= likeness.max() - _TIE)
    return int(best[len(best) // 2])
