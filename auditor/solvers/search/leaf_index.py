"""The scores as the search reads them: flat arrays about their leaves, which no question changes.

Slots. Each leaf is a bit of a mask (bits.py). A tree's leaves are sorted best first, so the best leaf that a box
reaches is the tree's lowest set bit. Each tree has a head word, and a large tree goes on in further words.

Cells. A variable's ordered cells come first, and then its loose ones, such as categories and *missing*. A `cell` counts
from its variable's first cell, and a `flat` cell counts over all the variables.

Needs. For each variable that its path tests, a leaf has a need: the first and last ordered cell that the path allows.

Filters. A filter is a mask of the leaves that allow some cell up to j, or some cell from j on, or one loose cell. A
path allows one run of each variable's ordered cells, so it meets a box's run exactly when it passes the filters at both
ends. A large forest would need too many filters. It keeps a pair for each block of 2^stride cells, and the leaves whose
needs start or stop inside a block are cleared one by one, from `ends`.

All of it carries the truth, except `marks`, `home` and `large`, which serve branch.py.
"""

from __future__ import annotations

from typing import NamedTuple

from auditor.solvers.search.bits import holds
from auditor.solvers.search.native import Array, inline, shifted

NEED_VARIABLE, NEED_FIRST, NEED_LAST = range(3)
NEED_SIZE = 3
UP_TO, ONWARD = range(2)  # the pair of filters of a block of ordered cells
STARTS, STOPS = range(2)  # the pair of lists in `ends` of an ordered cell
PAIR = 2


class LeafIndex(NamedTuple):
    """Where a `first_` array has "and the end", the items of i run from first[i] to just before first[i + 1]."""

    variables: int
    cells: int
    words: int
    stride: int
    mark_count: int
    base: Array  # per score
    first_word: Array  # per score, and the end; its heads come first
    trees: Array  # per score: how many
    head: Array  # per word: the head of its tree
    label: Array  # per word: its tree's name in proofs
    next_word: Array  # per word: the next of its tree, or -1
    large: Array  # per word: the sign bit if its tree has further words, and otherwise 0
    full: Array  # the mask of all leaves
    value: Array  # per slot
    first_need: Array  # per slot, and the end
    needs: Array  # see `need`
    first_mark: Array  # per slot, and the end
    marks: Array  # see marks.py
    first_cell: Array  # per variable, and the end: flat cells
    ordered: Array  # per variable: how many ordered cells it has
    run: Array  # per variable: how many of its cells are numbers, of which a box holds one run
    home: Array  # per variable: the ordered cell that the splits treat most like *missing*
    first_filter: Array  # per variable: where its pairs of filters start
    first_loose_filter: Array  # per variable: where its filters for loose cells start
    filters: Array  # `words` words each
    first_end: Array  # per flat cell its STARTS and its STOPS, and the end
    ends: Array  # the slots of the leaves whose need starts, or stops, at a cell


@inline
def cell_count(index: LeafIndex, v: int) -> int:
    count: int = index.first_cell[v + 1] - index.first_cell[v]
    return count


@inline
def first_loose(index: LeafIndex, v: int) -> int:
    """The flat cell at which the variable's loose cells start."""
    flat: int = index.first_cell[v] + index.ordered[v]
    return flat


@inline
def need(needs: Array, number: int) -> tuple[int, int, int]:
    """A need's variable, and the first and last ordered cell that it allows; first > last if it allows none."""
    at = NEED_SIZE * number
    return needs[at + NEED_VARIABLE], needs[at + NEED_FIRST], needs[at + NEED_LAST]


@inline
def block_filter(index: LeafIndex, v: int, block: int, direction: int) -> Array:
    """The leaves that allow some ordered cell UP_TO the end of the block, or from its start ONWARD."""
    return shifted(index.filters, (index.first_filter[v] + PAIR * block + direction) * index.words)


@inline
def loose_filter(index: LeafIndex, v: int, cell: int) -> Array:
    """The leaves that allow a loose cell."""
    return shifted(index.filters, (index.first_loose_filter[v] + cell - index.ordered[v]) * index.words)


@inline
def allows(index: LeafIndex, v: int, cell: int, slot: int) -> int:
    """1 if the leaf allows the loose cell, and otherwise 0."""
    return holds(loose_filter(index, v, cell), slot)
