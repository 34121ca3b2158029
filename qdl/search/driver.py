"""The search from start to end: one depth after another, so that a stop at any time leaves good trees."""

import math
import time
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qdl.search.bounds import choose_anchors, lower_bounds, trivial_bounds
from qdl.search.budget import Budget, Exhausted, Progress
from qdl.search.covers import Bits, Data, Indices, accumulate, intersect, leaf, prepare, rows_of
from qdl.search.exact import LEAF, solve
from qdl.search.lanes import Floats, kernel
from qdl.search.lattice import Lattice
from qdl.tree import Tree

# The exact stage runs in bands of quantiles. They do not depend on the threads, so neither does the result.
BAND, MOST_BANDS = 25, 8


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
    threads: int = 1,
    seconds: float = math.inf,
    memory: float = math.inf,
    progress: Progress | None = None,
) -> Found:
    """`quantiles` ascend strictly, and there are at least `min_support` rows."""
    began = time.monotonic()
    data, kept = prepare(answers, y, min_support, linear)
    budget = Budget(data.halt, threads, began + seconds, memory, progress)
    deepest = min(max_depth, data.tests, len(y) // min_support - 1)
    lattice, anchors = Lattice(data), choose_anchors(quantiles)
    shapes, stopped = [[LEAF]] * len(quantiles), None
    try:
        for depth in range(1, deepest + 1):
            shapes, losses = _deepen(lattice, depth, quantiles, anchors, budget)
            if not losses.any() or not len(lattice.frontier):
                break
    except Exhausted as limit:
        stopped = str(limit)
    except KeyboardInterrupt:
        stopped = "interrupt"
    candidates = [shapes]
    if stopped:
        grace = time.monotonic() + 1 + (time.monotonic() - began) / 10
        starts = shapes, [[LEAF]] * len(quantiles)
        candidates = [_grow_greedily(data, start, quantiles, deepest, grace) for start in starts]
    best = [
        min((_settle(data, shape, q, kept) for shape in rivals), key=lambda settled: settled[1])
        for q, *rivals in zip(quantiles, *candidates)
    ]
    return Found([tree for tree, _ in best], np.array([loss for _, loss in best]), stopped)


@cache
def compile_kernels() -> None:
    """Call before a search, so that numba's first run does not count against its time limit."""
    rows = np.arange(8)
    search(rows[:, None] & [1, 2] > 0, rows.astype(np.float64), np.array([0.5]), 2, 1, False)


def _deepen(
    lattice: Lattice, depth: int, quantiles: Floats, anchors: Floats, budget: Budget
) -> tuple[list[list[int]], Floats]:
    if depth > 1:
        lattice.grow(budget, f"depth {depth}: itemsets")
    bounds = lower_bounds(lattice, anchors, budget, f"depth {depth}: bounds")
    bands = np.array_split(quantiles, min(MOST_BANDS, -(-len(quantiles) // BAND)))
    room = (budget.memory - 2 * lattice.nbytes - bounds.lower.nbytes) / len(bands)
    data = lattice.data
    solved = budget.map(f"depth {depth}: trees", lambda band: solve(data, bounds, data.bits[-1], band, room), bands)
    return [shape for shapes, _ in solved for shape in shapes], np.concatenate([losses for _, losses in solved])


def _grow_greedily(
    data: Data, shapes: list[list[int]], quantiles: Floats, depth: int, deadline: float
) -> list[list[int]]:
    """Give every leaf its best single split, again and again. Trees that share a node share the work."""

    def grow(cover: Bits, left: int, trees: list[int]) -> None:
        tests = {k: next(unread[k]) for k in trees}
        leaves = [k for k in trees if tests[k] == LEAF]
        stumps: dict[int, list[int]] = {}
        if left and leaves and time.monotonic() < deadline:
            bounds = trivial_bounds(choose_anchors(quantiles[leaves]))
            stumps = dict(zip(leaves, solve(data, bounds, cover, quantiles[leaves], math.inf)[0]))
        for k, test in tests.items():
            grown[k] += stumps.get(k, [test])
        for test in set(tests.values()) - {LEAF}:
            for item in 2 * test, 2 * test + 1:
                grow(cover & data.bits[item], left - 1, [k for k in trees if tests[k] == test])

    while time.monotonic() < deadline:
        unread, grown = [iter(shape) for shape in shapes], [list[int]() for _ in shapes]
        grow(data.bits[-1], depth, list(range(len(shapes))))
        if grown == shapes:
            break
        shapes = grown
    return shapes


def _settle(data: Data, shape: list[int], q: float, kept: NDArray[np.intp]) -> tuple[Tree, float]:
    """Fill in the leaves, and name the tests by the caller's columns."""
    tests, n = np.array(shape, np.int32), len(data.y)
    values, sizes = np.zeros(len(shape)), np.zeros(len(shape), np.int32)
    covers = np.empty((len(shape) // 2 + 1, data.bits.shape[1]), np.uint64)
    loss = _fill_leaves(data, tests, q, values, sizes, covers, np.empty(n, np.int32), np.empty(n + 1))
    return Tree(np.append(kept, LEAF)[shape], values, sizes), loss


@kernel
def _fill_leaves(
    data: Data, tests: Indices, q: float, values: Floats, sizes: Indices, covers: Bits, room: Indices, prefix: Floats
) -> float:
    top, total = 0, 0.0  # covers[:top + 1] belong to the subtrees still to come, the next one on top
    intersect(data.bits[-1], data.bits[-1], covers[0])
    for node, test in enumerate(tests):
        if test == LEAF:
            rows = rows_of(covers[top], covers[top], room)
            accumulate(data.y, rows, prefix)
            values[node], loss = leaf(data.y, rows, prefix, q, data.linear)
            sizes[node], total, top = len(rows), total + loss, top - 1
        else:
            intersect(covers[top], data.bits[2 * test], covers[top + 1])
            intersect(covers[top], data.bits[2 * test + 1], covers[top])
            top += 1
    return total
