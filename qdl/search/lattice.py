"""The itemset cache: every set of tests that a path can ask, in any order, is one node.

An item that another in the set implies is dropped, so `x > 1, x > 3` and `x > 2, x > 3` are one node too. Keys are
compared in full; no result rests on a hash.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qdl.search.budget import Budget
from qdl.search.covers import EVERY_ROW, INDEX_BYTES, NO, YES, Bits, Data, Indices, count, cover_of, item_of, opposite
from qdl.search.lanes import kernel

NO_SPLIT = -1
_UNLINKED = 0  # in `children`, for a child that exists but has no number yet
_EMPTY = -1  # a free slot of the hash table
_MOST_LINKS = 2**30  # from one level to the next, so that nodes and slots can be counted in int32
# The hash is in the style of MurmurHash2. It changes only speed.
_HASH_MULTIPLIER = 0x5BD1E995
_HASH_SHIFT = 15
_HASH_MASK = 2**32 - 1


class Level(NamedTuple):
    """The nodes at one distance from the root, and their links to the next level."""

    itemsets: Indices  # [node, position], descending, padded with EVERY_ROW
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
        """Make the frontier a level, and its children the new frontier."""
        data = self.data
        nodes = len(self.frontier)
        items = 2 * data.tests
        held = self.nbytes + INDEX_BYTES * nodes * (items + 1) + items**2  # with the new level and `implies`
        budget.afford(held)
        level = Level(self.frontier, np.empty((nodes, items), np.int32), np.zeros(nodes + 1, np.int32))

        def mark_splits(start: int, stop: int) -> None:
            _mark_splits(data, level, start, stop, data.bits[EVERY_ROW].copy())

        budget.spread(stage, mark_splits, nodes)

        # Each entry is _UNLINKED, which is 0, or NO_SPLIT, which is -1. So a sum counts them with no second array.
        links = int(level.children.size + level.children.sum(dtype=np.int64))
        width = len(self.levels) + 1
        slot_count = 2 ** links.bit_length()
        needed = held + INDEX_BYTES * (slot_count + 2 * links * width)  # the children's itemsets are copied once
        budget.afford(needed if links < _MOST_LINKS else np.inf)
        found = np.empty((links + 1, width), np.int32)
        slots = np.full(slot_count, _EMPTY, np.int32)
        implies = np.zeros((items, items), np.bool_)
        if self.levels:
            budget.run(stage, lambda: _find_implications(data, implies))
        budget.run(stage, lambda: _link(data, level, implies, slots, found))
        self.levels.append(level)
        self.frontier = found[: level.first[-1]].copy()


@kernel
def _mark_splits(data: Data, level: Level, start: int, stop: int, cover: Bits) -> None:
    """Set `children` to _UNLINKED where the test leaves enough rows on both sides, and to NO_SPLIT elsewhere."""
    for node in range(start, stop):
        if data.halt[0]:
            return
        cover_of(data, level.itemsets[node], cover)
        rows = count(cover, cover)
        for test in range(data.tests):
            yes = count(cover, data.bits[item_of(test, YES)]) if rows >= 2 * data.support else 0
            mark = _UNLINKED if min(yes, rows - yes) >= data.support else NO_SPLIT
            level.children[node, item_of(test, YES)] = mark
            level.children[node, item_of(test, NO)] = mark


@kernel
def _find_implications(data: Data, implies: NDArray[np.bool_]) -> None:
    """Set implies[a, b] where every row that satisfies item a satisfies item b."""
    for a in range(len(implies)):
        if data.halt[0]:
            return
        for b in range(a):
            if count(data.bits[a], data.bits[b]) == 0:
                implies[a, opposite(b)] = True
                implies[b, opposite(a)] = True


@kernel
def _extend(itemset: Indices, item: int, implied: NDArray[np.bool_], extended: Indices) -> None:
    """Fill `extended` with the itemset, less the items that are implied, and with `item` sorted in."""
    end = 0
    for old in itemset:
        if old != EVERY_ROW and not implied[old]:
            extended[end] = old
            end += 1
    for i in range(end + 1, len(extended)):
        extended[i] = EVERY_ROW
    place = end
    while place and extended[place - 1] < item:
        extended[place] = extended[place - 1]
        place -= 1
    extended[place] = item


@kernel
def _hash(itemset: Indices) -> int:
    code = 0
    for item in itemset:
        positive = int(item) - EVERY_ROW + 1
        code = ((code + positive) * _HASH_MULTIPLIER) & _HASH_MASK
        code ^= code >> _HASH_SHIFT
    return code


@kernel
def _intern(found: Indices, new: int, slots: Indices) -> int:
    """The first node whose itemset equals found[new], which is `new` itself if there was none. Open addressing."""
    slot = _hash(found[new])
    while True:
        slot &= len(slots) - 1  # the remainder, as the length is a power of two
        node = slots[slot]
        if node == _EMPTY:
            slots[slot] = new
            return new
        same = True
        for i in range(found.shape[1]):
            same &= found[node, i] == found[new, i]
        if same:
            return int(node)
        slot += 1


@kernel
def _link(data: Data, level: Level, implies: NDArray[np.bool_], slots: Indices, found: Indices) -> None:
    """Number the level's children in the order that they are first met, and put their itemsets in `found`."""
    new = 0
    for node in range(len(level.itemsets)):
        if data.halt[0]:
            return
        for item in range(2 * data.tests):
            if level.children[node, item] != NO_SPLIT:
                _extend(level.itemsets[node], item, implies[item], found[new])
                child = _intern(found, new, slots)
                level.children[node, item] = child
                if child == new:
                    new += 1
        level.first[node + 1] = new
