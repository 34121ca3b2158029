"""The part of the lattice that an optimal tree can use, given rough bounds and some good trees.

A node's room is the most that it may lose, if a tree through it is to do as well as the good one: its parent's room
less the bound of its sibling, by the parent that leaves most. A split whose bound exceeds its node's room at every
anchor is dropped. Between two anchors, the bound of any one tree is a straight line, and the good trees' losses lie
under a straight line too. So a split that loses at both anchors loses at every quantile between them.
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from qdl.search.bounds import Bounds
from qdl.search.budget import Budget
from qdl.search.covers import NO, YES, Data, Indices, item_of
from qdl.search.lanes import LANES, Floats, kernel, load, most, store
from qdl.search.lattice import NO_SPLIT, Lattice, Level

_MARGIN = 1 + 1e-7  # far more than rounding, and than what the exact stage counts as a tie
_UNMET = -1  # in place of a child's new number


def ceiling(anchors: Floats, quantiles: Floats, losses: Floats, wanted: NDArray[np.bool_]) -> Floats:
    """The root's room: a value at each anchor, such that the chords between them pass over the `wanted` losses.

    It is -inf at an anchor with no wanted quantile beside it.
    """
    places = np.searchsorted(quantiles, anchors)
    # An anchor rises by what the quantiles on either side of it need, in units that shrink in the tails as losses do.
    units = anchors * (1 - anchors)
    shortfall = np.maximum(losses - np.interp(quantiles, anchors, losses[places]), 0)
    needed = np.where(wanted, shortfall / np.interp(quantiles, anchors, units), -np.inf)
    before = np.append(0, places[:-1])
    after = np.append(places[1:], places[-1])
    rises = np.array([needed[first : last + 1].max() for first, last in zip(before, after)])
    room: Floats = (losses[places] + rises * units) * _MARGIN
    return room


def bytes_to_prune(lattice: Lattice, bounds: Bounds) -> int:
    """The lattice, its links in `bounds` and its copy; the bounds and the rooms."""
    return 3 * lattice.nbytes + 2 * bounds.lower.nbytes


def prune(lattice: Lattice, bounds: Bounds, root_room: Floats, budget: Budget, stage: str) -> Lattice:
    """A copy of the lattice with only the splits that fit."""
    pruned = Lattice(lattice.data)
    itemsets_below = [*(level.itemsets for level in lattice.levels[1:]), lattice.frontier]
    lower_below = np.split(bounds.lower, np.cumsum([len(level.itemsets) for level in lattice.levels]))[1:]
    nodes = np.zeros(1, np.intp)  # the old numbers of those that are kept on this level
    room = root_room[None]
    for level, itemsets, lower in zip(lattice.levels, itemsets_below, lower_below):
        kept = Level(level.itemsets[nodes], level.children[nodes], np.zeros(len(nodes) + 1, np.int32))
        numbers = np.full(len(lower), _UNMET, np.int32)
        room_below = np.zeros(lower.shape)
        budget.run(stage, partial(_drop_splits, lattice.data, kept, room, lower, numbers, room_below))
        met = np.flatnonzero(numbers != _UNMET)
        nodes = met[np.argsort(numbers[met])]
        room = room_below
        pruned.levels.append(kept)
        pruned.frontier = itemsets[nodes]
    return pruned


@kernel
def _drop_splits(data: Data, level: Level, room: Floats, lower: Floats, numbers: Indices, room_below: Floats) -> None:
    """Unlink the splits that do not fit their node's room, and number the children anew in the order they are met.

    The children's `lower` bounds and `numbers` go by their old numbers, and `room_below` by the new.
    """
    new = 0
    for node in range(len(level.itemsets)):
        if data.halt[0]:
            return
        for test in range(data.tests):
            yes = level.children[node, item_of(test, YES)]
            no = level.children[node, item_of(test, NO)]
            if yes == NO_SPLIT:
                continue
            fits = False
            for a in range(room.shape[1]):
                fits |= lower[yes, a] + lower[no, a] <= room[node, a]
            for side in range(2):
                child, sibling = (yes, no) if side == YES else (no, yes)
                if not fits:
                    level.children[node, item_of(test, side)] = NO_SPLIT
                    continue
                if numbers[child] == _UNMET:
                    numbers[child] = new
                    new += 1
                level.children[node, item_of(test, side)] = numbers[child]
                widest = room_below[numbers[child]]
                for a in range(0, room.shape[1], LANES):
                    store(widest, a, most(load(widest, a), load(room[node], a) - load(lower[sibling], a)))
        level.first[node + 1] = new
