"""Which tree of the second side each tree of the first is multiplied with, and how large their product may get.

All of it is a heuristic, except that trees which are said to be equal must be so.
"""

from __future__ import annotations

from collections.abc import Hashable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from auditor.model.narrowing import Flags, Ints
from auditor.model.score import Score

# Leaves of a product before it collapses, which is how the checker holds it.
MOST_PER_PAIR = 5_000
GROWTH = 3  # trees of two shapes whose product is larger than this many times both are too unlike to gain by it


class Partners(NamedTuple):
    """Per pair, in the order of the first trees."""

    first: Ints  # the tree's place in its score
    second: Ints
    are_equal: Flags
    most_leaves: Ints

    def only(self, places: Ints | Flags | slice) -> Partners:
        return Partners(self.first[places], self.second[places], self.are_equal[places], self.most_leaves[places])


class _Likeness(NamedTuple):
    """Of one tree, from the closest likeness to the loosest."""

    whole: Hashable
    shape: Hashable  # equal for trees that differ only in leaves and thresholds, as after a refit or an export
    nothing: Hashable = None


def partners(first: Score, second: Score) -> Partners:
    """For each first tree, a second to pair it with: an equal one, else one of its shape, else the next one."""
    if first is second:
        firsts = seconds = np.arange(len(first.label))
        are_equal = of_one_shape = np.ones(len(firsts), np.bool_)
    else:
        sets: dict[int, int] = {}
        ours, theirs = _likenesses(first, sets), _likenesses(second, sets)
        pairs = _matched(ours, theirs)
        firsts, seconds = np.array(pairs, np.int64).reshape(-1, 2).T
        are_equal = np.array([ours[i].whole == theirs[j].whole for i, j in pairs], np.bool_)
        of_one_shape = np.array([ours[i].shape == theirs[j].shape for i, j in pairs], np.bool_)
    most = GROWTH * (_leaves(first)[firsts] + _leaves(second)[seconds])
    return Partners(firsts, seconds, are_equal, np.where(of_one_shape, np.maximum(most, MOST_PER_PAIR), most))


def _leaves(score: Score) -> Ints:
    return np.asarray((np.diff(score.start) + 1) // 2)


def _likenesses(score: Score, sets: dict[int, int]) -> list[_Likeness]:
    """`sets` gives each set of loose cells one number in both scores, and is added to."""
    loose = np.array([sets.setdefault(cells, len(sets)) for cells in score.sets])[score.loose]
    loose[score.variable < 0] = 0
    found = []
    for start, end in pairwise(score.start.tolist()):
        shape = score.variable[start:end].tobytes()
        found.append(_Likeness((shape, score.number[start:end].tobytes(), loose[start:end].tobytes()), shape))
    return found


def _matched(first: list[_Likeness], second: list[_Likeness]) -> list[tuple[int, int]]:
    partner: dict[int, int] = {}
    for level in range(len(_Likeness._fields)):
        free: dict[Hashable, list[int]] = {}
        for j in sorted(set(range(len(second))) - set(partner.values()), reverse=True):
            free.setdefault(second[j][level], []).append(j)
        for i, likeness in enumerate(first):
            if i not in partner and free.get(likeness[level]):
                partner[i] = free[likeness[level]].pop()
    return sorted(partner.items())
