"""One node of the search: its box, the mask of the leaves that the box reaches, and its bound.

The bound of a score is its base plus each tree's best reachable leaf. Every point of the box ends in one reachable leaf
per tree, so none scores more. At a single point each tree reaches one leaf, and the bound is the score itself.

This file carries the truth. Where a function takes `start` and `end`, it works on those words of a mask only.
"""

from __future__ import annotations

from auditor.solvers.search.bits import bit_of, lowest_slot, word_of
from auditor.solvers.search.leaf_index import (
    ONWARD,
    PAIR,
    STARTS,
    STOPS,
    UP_TO,
    LeafIndex,
    block_filter,
    cell_count,
    first_loose,
    loose_filter,
)
from auditor.solvers.search.native import Array, inline, kernel, shifted, step
from auditor.solvers.search.work import ALWAYS, ASKED, CLOSEST, IN_BOX, NOT_IN_ROOT, WORD_FROM, WORD_TO, Work

ROOT = 0  # its depth
SPARE = -1  # in place of a depth: the mask that belongs to no node


@inline
def mask_at(index: LeafIndex, work: Work, depth: int) -> Array:
    """The mask of the node at this depth of the current path."""
    return shifted(work.masks, (depth + 1) * index.words)


@inline
def in_box(index: LeafIndex, work: Work, v: int, cell: int) -> bool:
    if cell < index.ordered[v]:
        return bool(work.lo[v] <= cell <= work.hi[v])
    return bool(work.gone[index.first_cell[v] + cell] == IN_BOX)


@kernel
def copy(into: Array, source: Array, count: int) -> None:
    for i in range(count):
        into[i] = source[i]


@kernel
def load_root(index: LeafIndex, work: Work, flags: Array) -> None:
    """Make a box, given as a flag per flat cell, the root of the search, and compute its mask."""
    start, end = work.reg[WORD_FROM], work.reg[WORD_TO]
    root = mask_at(index, work, ROOT)
    spare = mask_at(index, work, SPARE)
    for word in range(start, end):
        root[word] = index.full[word]
    for v in range(index.variables):
        load_variable(index, work, flags, v)
        narrow(index, work, spare, root, v)
        for word in range(start, end):
            root[word] = spare[word]


@kernel
def load_variable(index: LeafIndex, work: Work, flags: Array, v: int) -> None:
    """Give one variable of the work's box the cells that are flagged. No mask changes."""
    own = shifted(flags, index.first_cell[v])
    lo, hi = 0, index.ordered[v] - 1
    while lo <= hi and not own[lo]:
        lo += 1
    while lo <= hi and not own[hi]:
        hi -= 1
    work.lo[v], work.hi[v] = lo, hi
    work.loose_left[v] = 0
    for flat in range(first_loose(index, v), index.first_cell[v + 1]):
        work.gone[flat] = IN_BOX if flags[flat] else NOT_IN_ROOT
        work.loose_left[v] += flags[flat] != 0


@inline
def narrow(index: LeafIndex, work: Work, into: Array, mask: Array, v: int) -> None:
    """Keep the leaves of `mask` that allow one of the box's cells of `v`. `into` must not be `mask`."""
    start, end = work.reg[WORD_FROM], work.reg[WORD_TO]
    _keep_run(index, into, mask, v, work.lo[v], work.hi[v], start, end)
    if work.loose_left[v]:
        for cell in range(index.ordered[v], cell_count(index, v)):
            if work.gone[index.first_cell[v] + cell] == IN_BOX:
                allowed = loose_filter(index, v, cell)
                for word in range(start, end):
                    into[word] |= mask[word] & allowed[word]


@inline
def keep_cell(index: LeafIndex, into: Array, mask: Array, v: int, cell: int, start: int, end: int) -> None:
    """Keep the leaves of `mask` that allow this cell."""
    if cell < index.ordered[v]:
        _keep_run(index, into, mask, v, cell, cell, start, end)
    else:
        allowed = loose_filter(index, v, cell)
        for word in range(start, end):
            into[word] = mask[word] & allowed[word]


@kernel
def keep_point(index: LeafIndex, into: Array, spare: Array, point: Array, start: int, end: int) -> None:
    """Keep the leaves that the point reaches. `into` and `spare` take turns, in such a way that `into` is last."""
    mask = index.full
    for v in range(index.variables):
        turns_left = index.variables - v
        target = into if turns_left % 2 else spare
        keep_cell(index, target, mask, v, point[v], start, end)
        mask = target


@inline
def _keep_run(index: LeafIndex, into: Array, mask: Array, v: int, lo: int, hi: int, start: int, end: int) -> None:
    """Keep the leaves of `mask` that allow one of the ordered cells from `lo` to `hi`."""
    if lo > hi:
        for word in range(start, end):
            into[word] = 0
        return
    lo_block, hi_block = lo >> index.stride, hi >> index.stride
    up_to = block_filter(index, v, hi_block, UP_TO)
    onward = block_filter(index, v, lo_block, ONWARD)
    for word in range(start, end):
        into[word] = mask[word] & up_to[word] & onward[word]
    if index.stride:  # the filters took in the two blocks whole
        for cell in range(hi + 1, min((hi_block + 1) << index.stride, index.ordered[v])):
            _clear_ends(index, into, index.first_cell[v] + cell, STARTS)
        for cell in range(lo_block << index.stride, lo):
            _clear_ends(index, into, index.first_cell[v] + cell, STOPS)


@inline
def _clear_ends(index: LeafIndex, mask: Array, flat: int, kind: int) -> None:
    """Take out the leaves whose need STARTS, or STOPS, at this cell."""
    which_list = PAIR * flat + kind
    for i in range(index.first_end[which_list], index.first_end[which_list + 1]):
        slot = index.ends[i]
        mask[word_of(slot)] &= ~bit_of(slot)


@inline
def best_slot(index: LeafIndex, mask: Array, head: int) -> int:
    """The best leaf of one tree in the mask. A box is never empty, so there is one."""
    word = head
    while mask[word] == 0:
        word = index.next_word[word]
    return lowest_slot(word, mask[word])


@kernel
def bound(index: LeafIndex, mask: Array, score: int) -> int:
    """The score's base, plus the best leaf in the mask of each of its trees."""
    total: int = index.base[score]
    start = index.first_word[score]
    end = start + index.trees[score]
    if end == index.first_word[score + 1]:  # no tree has further words, so the loop needs no branch
        for head in range(start, end):
            total += index.value[lowest_slot(head, mask[head])]
        return total
    for head in range(start, end):
        total += index.value[best_slot(index, mask, head)]
    return total


@step
def least_excess(index: LeafIndex, work: Work, mask: Array) -> int:
    """The least amount by which an asked score's bound passes its limit. CLOSEST is left at that score."""
    least = ALWAYS
    for place in range(work.reg[ASKED]):
        score = work.asked[place]
        excess = bound(index, mask, score) - work.limit[score]
        if excess < least:
            least = excess
            work.reg[CLOSEST] = place
    return least
