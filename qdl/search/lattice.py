"""The itemset cache: every set of tests that a path can ask, in any order, is one node.

An item that another in the set implies is dropped, so `x > 1, x > 3` and `x > 2, x > 3` are one node too. Keys are
compared in full; no result rests on a hash.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qdl.search.budget import Budget
from qdl.search.covers import Bits, Data, Indices, count, cover_of
from qdl.search.lanes import kernel

NO_SPLIT = -1


class Level(NamedTuple):
    """The nodes at one distance from the root, and their links to the next level."""

    itemsets: Indices  # [node, position], descending, padded with -1
    children: Indices  # [node, item]: a node of the next level, or NO_SPLIT where a side would lack support
    first: Indices  # node i is the first parent of the children first[i]:first[i + 1]


class Lattice:
    """Grows a level at a time, and serves searches of every depth."""

    def __init__(self, data: Data) -> None:
        self.data = data
        self.levels: list[Level] = []
        self.frontier: Indices = np.empty((1, 0), np.int32)  # the itemsets below the last level

    @property
    def nbytes(self) -> int:
        return self.frontier.nbytes + sum(array.nbytes for level in self.levels for array in level)

    def grow(self, budget: Budget, stage: str) -> None:
        data, itemsets, width = self.data, self.frontier, len(self.levels) + 1
        items = 2 * data.tests
        held = self.nbytes + 4 * len(itemsets) * (items + 1) + items**2
        budget.afford(held)
        level = Level(itemsets, np.empty((len(itemsets), items), np.int32), np.zeros(len(itemsets) + 1, np.int32))
        budget.spread(stage, lambda a, b: _mark_splits(data, level, a, b, data.bits[-1].copy()), len(itemsets))
        links = int(level.children.size + level.children.sum(dtype=np.int64))
        buckets = 1 << links.bit_length()
        budget.afford(held + 4 * (buckets + 2 * links * width) if links < 2**30 else np.inf)
        found, table = np.empty((links + 1, width), np.int32), np.full(buckets, -1, np.int32)
        implies = np.zeros((items, items), np.bool_)
        if self.levels:
            budget.map(stage, lambda _: _find_implications(data, implies), [None])
        budget.map(stage, lambda _: _link(data, level, implies, table, found), [None])
        self.levels.append(level)
        self.frontier = found[: level.first[-1]].copy()


@kernel
def _mark_splits(data: Data, level: Level, start: int, stop: int, cover: Bits) -> None:
    """Set `children` to 0 where the test leaves enough rows on both sides, and to NO_SPLIT elsewhere."""
    for node in range(start, stop):
        if data.halt[0]:
            return
        cover_of(data, level.itemsets[node], cover)
        rows = count(cover, cover)
        for item in range(0, 2 * data.tests, 2):
            yes = count(cover, data.bits[item]) if rows >= 2 * data.support else 0
            mark = 0 if min(yes, rows - yes) >= data.support else NO_SPLIT
            level.children[node, item] = level.children[node, item + 1] = mark


@kernel
def _find_implications(data: Data, implies: NDArray[np.bool_]) -> None:
    for a in range(len(implies)):
        if data.halt[0]:
            return
        for b in range(a):
            if count(data.bits[a], data.bits[b]) == 0:
                implies[a, b ^ 1] = implies[b, a ^ 1] = True


@kernel
def _extend(itemset: Indices, item: int, implied: NDArray[np.bool_], extended: Indices) -> None:
    n = 0
    for old in itemset:
        if old >= 0 and not implied[old]:
            extended[n] = old
            n += 1
    for i in range(n + 1, len(extended)):
        extended[i] = -1
    while n and extended[n - 1] < item:
        extended[n] = extended[n - 1]
        n -= 1
    extended[n] = item


@kernel
def _intern(found: Indices, new: int, table: Indices) -> int:
    """The first node whose itemset equals found[new], by open addressing."""
    code = 0
    for item in found[new]:
        code = ((code + int(item) + 2) * 1_540_483_477) & 0xFFFFFFFF
        code ^= code >> 15
    while True:
        code &= len(table) - 1
        node = table[code]
        if node < 0:
            table[code] = new
            return new
        same = True
        for i in range(found.shape[1]):
            same &= found[node, i] == found[new, i]
        if same:
            return int(node)
        code += 1


@kernel
def _link(data: Data, level: Level, implies: NDArray[np.bool_], table: Indices, found: Indices) -> None:
    new = 0
    for node in range(len(level.itemsets)):
        if data.halt[0]:
            return
        for item in range(2 * data.tests):
            if level.children[node, item] != NO_SPLIT:
                _extend(level.itemsets[node], item, implies[item], found[new])
                child = level.children[node, item] = _intern(found, new, table)
                new += child == new
        level.first[node + 1] = new
