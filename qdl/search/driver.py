"""The search from start to end: one depth after another, so that a stop at any time leaves good trees."""

import math
import time
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qdl.search.bounds import trivial_bounds
from qdl.search.budget import Budget, Exhausted, Progress
from qdl.search.covers import EVERY_ROW, NO, YES, Bits, Data, Indices, intersect, item_of, prepare, rows_of
from qdl.search.deepening import deepen
from qdl.search.exact import LEAF, Shape, solve
from qdl.search.lanes import Floats, kernel
from qdl.search.lattice import Lattice
from qdl.search.leaves import accumulate, leaf, room_for_sums
from qdl.tree import Tree

# After a stop, the trees are grown greedily for this long, and for this share of the time that the search took.
_GRACE_SECONDS = 1
_GRACE_SHARE = 0.1


class Found(NamedTuple):
    trees: list[Tree]
    losses: Floats
    stopped: str | None  # "time_limit", "memory_limit" or "interrupt"; None when the trees are optimal


def search(
    answers: NDArray[np.bool_],
    y: Floats,
    quantiles: Floats,
    max_depth: int,
    min_support: int,
    linear: bool,
    *,
    weights: Floats | None = None,
    threads: int = 1,
    seconds: float = math.inf,
    memory: float = math.inf,
    progress: Progress | None = None,
) -> Found:
    """The best tree for each quantile. `quantiles` ascend strictly, and there are at least `min_support` rows.

    `weights` multiply the rows' losses, while `min_support` still counts rows. They are finite and positive, and with
    `linear` they are whole numbers, which stand for repeated rows.
    """
    began = time.monotonic()
    data, kept = prepare(answers, y, min_support, linear, weights)
    budget = Budget(data.halt, threads, began + seconds, memory, progress)
    deepest = min(max_depth, data.tests, len(y) // min_support - 1)
    lattice = Lattice(data)
    bare_leaves = [[LEAF]] * len(quantiles)
    shapes = bare_leaves
    stopped = None
    try:
        for depth in range(1, deepest + 1):
            shapes, losses, _ = deepen(lattice, depth, quantiles, budget)
            if not losses.any() or not len(lattice.frontier):
                break
    except Exhausted as limit:
        stopped = str(limit)
    except KeyboardInterrupt:
        stopped = "interrupt"
    candidates = [shapes]
    if stopped:  # either start may lead to the better tree
        now = time.monotonic()
        deadline = now + _GRACE_SECONDS + _GRACE_SHARE * (now - began)
        candidates = [_grow_greedily(data, start, quantiles, deepest, deadline) for start in (shapes, bare_leaves)]
    best = []
    for q, *rivals in zip(quantiles, *candidates):
        best.append(min((_fitted(data, shape, q, kept) for shape in rivals), key=lambda fitted: fitted.loss))
    return Found([fitted.tree for fitted in best], np.array([fitted.loss for fitted in best]), stopped)


@cache
def compile_kernels() -> None:
    """Call before a search, so that numba's first run does not count against its time limit."""
    answers = np.array([[False, False], [True, False], [False, True], [True, True]] * 2)
    y = np.arange(len(answers), dtype=np.float64)
    median = np.array([0.5])
    search(answers, y, median, max_depth=2, min_support=1, linear=False)
    data, _ = prepare(answers, y, support=1, linear=False)
    deepen(Lattice(data), 2, median, Budget(data.halt), tries=-1)  # which prunes too


def _grow_greedily(data: Data, shapes: list[Shape], quantiles: Floats, depth: int, deadline: float) -> list[Shape]:
    """The trees after giving every leaf its best single split, again and again. A heuristic."""
    while time.monotonic() < deadline:
        grown = _split_leaves(data, shapes, quantiles, depth, deadline)
        if grown == shapes:
            break
        shapes = grown
    return shapes


def _split_leaves(data: Data, shapes: list[Shape], quantiles: Floats, depth: int, deadline: float) -> list[Shape]:
    """The trees with each leaf split once, where that gains. They are walked together, to share the work at a node."""
    unread: list[Iterator[int]] = [iter(shape) for shape in shapes]
    grown: list[Shape] = [[] for _ in shapes]

    def copy_subtree(cover: Bits, splits_left: int, trees: list[int]) -> None:
        """Move the next subtree of each of these trees from `unread` to `grown`. All have the same cover."""
        tests = {k: next(unread[k]) for k in trees}
        leaves = [k for k in trees if tests[k] == LEAF]
        stumps: dict[int, Shape] = {}
        if splits_left and leaves and time.monotonic() < deadline:
            bounds = trivial_bounds(quantiles[leaves])
            stumps = dict(zip(leaves, solve(data, bounds, cover, quantiles[leaves], math.inf).shapes))
        for k, test in tests.items():
            grown[k] += stumps.get(k, [test])
        for test in set(tests.values()) - {LEAF}:
            sharing = [k for k in trees if tests[k] == test]
            for side in (YES, NO):
                copy_subtree(cover & data.bits[item_of(test, side)], splits_left - 1, sharing)

    copy_subtree(data.bits[EVERY_ROW], depth, list(range(len(shapes))))
    return grown


class _Fitted(NamedTuple):
    tree: Tree
    loss: float


def _fitted(data: Data, shape: Shape, q: float, kept: NDArray[np.intp]) -> _Fitted:
    """The tree of this shape with its leaves filled in, and its tests numbered as the caller's columns."""
    values = np.zeros(len(shape))
    sizes = np.zeros(len(shape), np.int32)
    leaves = len(shape) // 2 + 1
    covers = np.empty((leaves, data.bits.shape[1]), np.uint64)
    room = np.empty(len(data.y), np.int32)
    loss = _fill_leaves(data, np.array(shape, np.int32), q, values, sizes, covers, room, room_for_sums(data))
    columns = np.append(kept, LEAF)  # LEAF is -1, so as an index it finds itself
    return _Fitted(Tree(columns[shape], values, sizes), loss * data.unit)


@kernel
def _fill_leaves(
    data: Data, tests: Indices, q: float, values: Floats, sizes: Indices, covers: Bits, room: Indices, sums: Floats
) -> float:
    """Set each leaf's prediction in `values` and its number of rows in `sizes`, and return the tree's loss."""
    total = 0.0
    top = 0  # covers[:top + 1] belong to the subtrees still to come, the next one on top
    intersect(data.bits[EVERY_ROW], data.bits[EVERY_ROW], covers[top])
    for node, test in enumerate(tests):
        if test == LEAF:
            rows = rows_of(covers[top], covers[top], room)
            accumulate(data, rows, sums)
            values[node], loss = leaf(data, rows, sums, q, data.linear)
            sizes[node] = len(rows)
            total += loss
            top -= 1
        else:
            intersect(covers[top], data.bits[item_of(test, YES)], covers[top + 1])
            intersect(covers[top], data.bits[item_of(test, NO)], covers[top])
            top += 1
    return total
