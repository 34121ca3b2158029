"""Builds the LeafIndex of some scores. It carries the truth, as the index does.

numpy gives each leaf its slot. paths.py then walks the trees twice: to count what the paths need, and to write it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from auditor.model.score import Score
from auditor.solvers.search import marks, paths
from auditor.solvers.search.bits import LEAVES_PER_WORD, WORD_BITS
from auditor.solvers.search.leaf_index import NEED_SIZE, ONWARD, PAIR, STARTS, STOPS, UP_TO, LeafIndex
from auditor.solvers.search.native import Array

MOST_FILTER_BYTES = 1 << 27  # for the filters of ordered cells; a larger forest gets a stride
_WORD_BYTES = 8


class _Placed(NamedTuple):
    """Where one score's trees lie in a mask."""

    slot: Array  # per node; it means something only at a leaf
    head: Array  # per word, as in LeafIndex
    next_word: Array
    label: Array


def build_index(scores: Sequence[Score]) -> LeafIndex:
    """The index of scores that share one layout. Their trees lie in a mask one score after another."""
    placed: list[_Placed] = []
    first_word = [0]
    for score in scores:
        placed.append(_place(score, first_word[-1]))
        first_word.append(first_word[-1] + len(placed[-1].head))
    walk = paths.new_walk(scores, np.concatenate([each.slot for each in placed]))
    index = _without_paths(scores, placed, first_word, walk)

    paths.visit_leaves(index, walk, False)
    index = _with_room_for_paths(index)
    paths.visit_leaves(index, walk, True)

    _finish_filters(index)
    return _with_ends(index) if index.stride else index


def _place(score: Score, first_word: int) -> _Placed:
    """Lay out a score's trees from `first_word` on: a head word each, and after all the heads their further words."""
    trees = len(score.start) - 1
    leaves = np.flatnonzero(score.variable < 0)
    tree = np.searchsorted(score.start, leaves, "right") - 1
    leaf_count = np.bincount(tree, minlength=trees)
    further_words = (leaf_count - 1) // LEAVES_PER_WORD
    second_word = trees + np.cumsum(further_words) - further_words

    best_first = leaves[np.lexsort((-score.number[leaves], tree))]
    rank = np.arange(len(leaves)) - (np.cumsum(leaf_count) - leaf_count)[tree]  # within the tree
    word = np.where(rank < LEAVES_PER_WORD, tree, second_word[tree] + rank // LEAVES_PER_WORD - 1)
    slot = np.zeros(len(score.variable), np.int64)
    slot[best_first] = WORD_BITS * (first_word + word) + rank % LEAVES_PER_WORD

    head = np.append(np.arange(trees), np.repeat(np.arange(trees), further_words))
    next_word = first_word + np.append(second_word, np.arange(trees, len(head)) + 1)
    last_word = np.where(further_words, second_word + further_words - 1, np.arange(trees))
    next_word[last_word] = -1
    return _Placed(slot, first_word + head, next_word, score.label[head])


def _without_paths(
    scores: Sequence[Score], placed: list[_Placed], first_word: list[int], walk: paths.Walk
) -> LeafIndex:
    """The index with all that follows from the slots. Its needs, marks, filters and ends are still empty."""
    layout = scores[0].layout
    size = np.array(layout.size)
    ordered = np.array(layout.ordered)
    cells = int(size.sum())
    words = first_word[-1]
    slots = WORD_BITS * words
    next_word = np.concatenate([each.next_word for each in placed])

    is_leaf = walk.variable < 0
    value = np.zeros(slots, np.int64)
    value[walk.slot[is_leaf]] = walk.number[is_leaf]
    in_use = np.zeros(slots, np.bool_)
    in_use[walk.slot[is_leaf]] = True

    bytes_without_stride = int(ordered.sum()) * PAIR * words * _WORD_BYTES
    stride = (bytes_without_stride // MOST_FILTER_BYTES).bit_length()
    blocks = (ordered + (1 << stride) - 1) >> stride  # rounded up
    first_filter = np.append(0, np.cumsum(PAIR * blocks + size - ordered))

    return LeafIndex(
        variables=len(size),
        cells=cells,
        words=words,
        stride=stride,
        mark_count=marks.mark_count(cells, len(size)),
        base=np.array([score.base for score in scores], np.int64),
        first_word=np.array(first_word),
        trees=np.array([len(score.start) - 1 for score in scores]),
        head=np.concatenate([each.head for each in placed]),
        label=np.concatenate([each.label for each in placed]),
        next_word=next_word,
        large=(next_word >= 0).astype(np.int64) << (WORD_BITS - 1),
        full=np.packbits(in_use, bitorder="little").view(np.int64),
        value=value,
        first_need=np.zeros(slots + 1, np.int64),
        needs=np.zeros(0, np.int32),
        first_mark=np.zeros(slots + 1, np.int64),
        marks=np.zeros(0, np.int32),
        first_cell=np.append(0, np.cumsum(size)),
        ordered=ordered,
        run=np.array(layout.run),
        home=np.array([_home(walk, v, count) if 0 < count < size[v] else 0 for v, count in enumerate(ordered)]),
        first_filter=first_filter[:-1],
        first_loose_filter=first_filter[:-1] + PAIR * blocks,
        filters=np.zeros(first_filter[-1] * words, np.int64),
        first_end=np.zeros(PAIR * cells + 1, np.int64),
        ends=np.zeros(0, np.int32),
    )


def _home(walk: paths.Walk, v: int, ordered: int) -> int:
    """The ordered cell that the most splits send the same way as *missing*.

    A split that sends *missing* to no votes for the cells from its cut on, and one that sends it to yes against them.
    """
    splits = walk.variable == v
    missing_takes_yes = walk.flags[walk.flags_at[splits]]
    votes_at_cut = np.bincount(walk.number[splits], 1 - 2.0 * missing_takes_yes, ordered + 1)
    return int(np.cumsum(votes_at_cut)[:ordered].argmax())


def _with_room_for_paths(index: LeafIndex) -> LeafIndex:
    """Turn the first walk's counts into offsets. The marks start as padding, which the second walk overwrites."""
    np.cumsum(index.first_need, out=index.first_need)
    np.cumsum(index.first_mark, out=index.first_mark)
    padding = np.arange(index.mark_count - marks.BLOCK, index.mark_count, dtype=np.int32)
    return index._replace(
        needs=np.zeros(NEED_SIZE * index.first_need[-1], np.int32),
        marks=np.tile(padding, index.first_mark[-1] // marks.BLOCK),
    )


def _finish_filters(index: LeafIndex) -> None:
    """The walk set each leaf's bit in the nearest filter that it fails. It fails all beyond, and passes the rest."""
    if not index.words:
        return
    failed = index.filters.reshape(-1, index.words)
    for start, end in zip(index.first_filter, index.first_loose_filter):
        downwards = failed[start + UP_TO : end : PAIR][::-1]
        upwards = failed[start + ONWARD : end : PAIR]
        np.bitwise_or.accumulate(downwards, out=downwards)
        np.bitwise_or.accumulate(upwards, out=upwards)
    np.bitwise_xor(failed, index.full, out=failed)


def _with_ends(index: LeafIndex) -> LeafIndex:
    """The index with, for each ordered cell, the leaves whose need starts there and those whose need stops there."""
    variable, first, last = index.needs.reshape(-1, NEED_SIZE).T
    slot = np.repeat(np.arange(WORD_BITS * index.words, dtype=np.int32), np.diff(index.first_need))
    first_cell = index.first_cell.astype(np.int32)
    ordered = index.ordered.astype(np.int32)
    starts = (first <= last) & (first > 0)
    stops = (first <= last) & (last < ordered[variable] - 1)
    which_list = np.append(
        PAIR * (first_cell[variable] + first)[starts] + STARTS,
        PAIR * (first_cell[variable] + last)[stops] + STOPS,
    )
    index.first_end[1:] = np.cumsum(np.bincount(which_list, minlength=len(index.first_end) - 1))
    return index._replace(ends=np.append(slot[starts], slot[stops])[np.argsort(which_list, kind="stable")])
