"""One score as the joint bound reads it: flat lists of the trees and of what they tell apart, sorted by variable.

    chunk     sixteen leaves of one tree, which are one vector (vectors.py)
    block     a run of a variable's cells that no listed tree tells apart
    edge      a tree and a variable that it tests
    segment   a run of that variable's blocks that the tree does not tell apart. Each has a toll
    row       for a segment and a chunk of its tree, a bit for each leaf that allows the segment

The lists are stacks of levels. Level 0 is for the box of a question (layout.py). Each node on the descent's path then
adds a level, with only what its own box leaves open (open_factors.py).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from auditor.solvers.search.leaf_index import LeafIndex
from auditor.solvers.search.native import Array, inline
from auditor.solvers.search.vectors import WIDTH
from auditor.solvers.search.work import DEEPEST, stack, zeros

TREES, CHUNKS, VARIABLES, BLOCKS, EDGES, SEGMENTS, ROWS = range(7)  # the lists
LISTS = 7
_MOST_LEVELS = 64  # of the size of level 0, that a stack has room for. Most levels are much smaller
_MOST_BYTES = 1 << 27  # of one stack, unless it takes more to hold three such levels
_BYTES_PER_ENTRY = np.array([12, 12 * WIDTH + 2, 12, 4, 12, 20, 2])
_BYTES_PER_SEGMENT = 32  # in the text of a step: a cell and a toll, at most

# Registers
UNIT = 0  # values and tolls count 2^UNIT steps of the grid
MOST_TOLL = 1  # no toll is further from 0, so that no leaf's payments overflow
LEVELS = 2  # how many of the levels belong to the nodes above the current one
SWEPT = 3  # how many rows have been gone over, as a measure of work
PLAIN_EXCESS = 4  # by how much the last node's plain bound passed the limit, in units
JOINT_EXCESS = 5  # and its joint bound
_REGISTERS = 6

PAYMENTS = 1 << 29  # the most that a leaf pays in all, and the most that it lies below its tree's best


class Lists(NamedTuple):
    """The stacks. A `first_` array has one more entry, for the end."""

    first_chunk: Array  # per tree
    leaves: Array  # per tree: how many places of its chunks are in use
    head: Array  # per tree, as in the LeafIndex
    slot: Array  # per place in a chunk. A tree's leaves come best first
    variable: Array  # per listed variable: its number
    first_block: Array  # per listed variable
    first_edge: Array
    first_cell: Array  # per block
    tree: Array  # per edge
    first_segment: Array
    first_row: Array  # its rows go segment by segment, and within a segment chunk by chunk
    start: Array  # per segment: its first block, counted within the variable
    end: Array  # and the block after its last
    toll: Array
    offer: Array  # scratch: in sweeps.py, the best leaf that allows the segment
    row: Array


_LIST_OF = {
    **dict.fromkeys(("first_chunk", "leaves", "head"), TREES),
    "slot": CHUNKS,
    **dict.fromkeys(("variable", "first_block", "first_edge"), VARIABLES),
    "first_cell": BLOCKS,
    **dict.fromkeys(("tree", "first_segment", "first_row"), EDGES),
    **dict.fromkeys(("start", "end", "toll"), SEGMENTS),
    "row": ROWS,
}


class Layout(NamedTuple):
    """Level 0."""

    lists: Lists
    sizes: Array  # per list
    unit: int
    most_toll: int

    @property
    def longest_step(self) -> int:
        """In bytes."""
        return _BYTES_PER_SEGMENT * (int(self.sizes[SEGMENTS]) + 1)


class Joint(NamedTuple):
    """What goes with the lists of one descent."""

    reg: Array
    levels: Array  # see `start_of`
    room: Array  # per list: how long it may get
    value: Array  # per place in a chunk: its leaf less the tree's best, in units and rounded up
    net: Array  # and that less what it pays
    compressed: Array  # see open_factors.py
    paid: Array  # per edge of the current level, and chunk of its tree: what the leaves pay
    # Scratch, which each function names for what it keeps there.
    per_tree: Array
    per_chunk: Array
    per_block: Array
    other_per_block: Array
    peaks: Array


@inline
def start_of(joint: Joint, level: int, which_list: int) -> int:
    """Where a level starts in one of the lists. It ends where the next level starts."""
    start: int = joint.levels[LISTS * level + which_list]
    return start


def new_stacks(index: LeafIndex, layout: Layout, compressed: Array) -> tuple[Lists, Joint]:
    """The lists of a new descent, and what goes with them. The place of level 0 is left empty."""
    levels = min(max(_MOST_BYTES // int(layout.sizes @ _BYTES_PER_ENTRY), 3), _MOST_LEVELS)
    room = levels * layout.sizes
    lists = Lists(*(stack(levels * len(each) + 1, np.int32) for each in layout.lists))
    lists = lists._replace(row=stack(room[ROWS] + 1, np.uint16))
    blocks = int(np.diff(index.first_cell).max()) + 1
    joint = Joint(
        reg=zeros(_REGISTERS),
        levels=zeros(LISTS * (min(index.cells, DEEPEST) + 4)),
        room=room,
        value=stack(WIDTH * room[CHUNKS], np.int32),
        net=stack(WIDTH * room[CHUNKS], np.int32),
        compressed=compressed,
        paid=stack(WIDTH * layout.sizes[ROWS], np.int32),
        per_tree=zeros(layout.sizes[TREES]),
        per_chunk=zeros(layout.sizes[CHUNKS]),
        per_block=zeros(blocks),
        other_per_block=zeros(blocks),
        peaks=np.zeros(blocks * blocks.bit_length(), np.int32),
    )
    joint.levels[LISTS : 2 * LISTS] = layout.sizes
    joint.reg[[UNIT, MOST_TOLL, LEVELS]] = layout.unit, layout.most_toll, 1
    return lists, joint


def copy_layout(lists: Lists, layout: Layout) -> None:
    """Fill in level 0, which only the root reads."""
    for whole, bottom in zip(lists, layout.lists):
        whole[: len(bottom)] = bottom


def copy_levels(into: tuple[Lists, Joint], source: tuple[Lists, Joint], count: int) -> None:
    """Give a descent the lowest levels of another with the same level 0: this many, or as many as that has."""
    (lists, joint), (source_lists, source_joint) = into, source
    count = min(count, source_joint.reg[LEVELS])
    joint.reg[LEVELS] = count
    joint.levels[:] = source_joint.levels
    starts, ends = joint.levels.reshape(-1, LISTS)[[1, count]]
    for name, which in _LIST_OF.items():
        scale = WIDTH if name == "slot" else 1
        used = slice(scale * starts[which], scale * ends[which] + 1)  # with the entry for the end, where there is one
        getattr(lists, name)[used] = getattr(source_lists, name)[used]
