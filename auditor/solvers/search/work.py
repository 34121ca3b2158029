"""Everything that a search changes. It lives in arrays, so that a search can be stopped between nodes and resumed."""

from __future__ import annotations

import mmap
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from auditor.solvers.search.leaf_index import LeafIndex
from auditor.solvers.search.native import Array

DEEPEST = 4096  # a search that needs more is undecided
PROOF_BYTES = 1 << 18  # a batch ends once it has written this much
_BYTES_PER_CELL = 12  # in the text of a split: a separator and a number, at most
_BYTES_BESIDES_CELLS = 64
NEVER = -(1 << 62)  # below every score
ALWAYS = 1 << 62  # above every score

# How a batch of the search ends.
PAUSED = 0  # it used its nodes, and can be resumed
SAFE = 1  # no point of the box passes the limits
WITNESS = 2  # a point passes them
TOO_LARGE = 3  # it has given up, as the proof would be too deep or too long

# Registers: the single numbers of a search, as places in `Work.reg`. First the question, which the caller sets.
ASKED = 0  # how many scores are in it
WORD_FROM = 1  # masks are kept up to date from this word
WORD_TO = 2  # to just before this one
MOST_RISE = 3  # a point that passes the limit by more than this ends the search
PROVE = 4  # whether to write the proof
SKIP = 5  # the current node is dealt with: tolls have closed it, or it is another strand's
# Then the state of the search.
DEPTH = 6
NODES = 7  # visited in this batch
WRITTEN = 8  # bytes of proof in this batch
RISE = 9  # how far the best point so far passes the limit; only a node that can beat it stays open
FOUND = 10  # `witness` holds a new best point
CLOSEST = 11  # the place in `asked` of the score that is nearest to closing the node
CUT = 12  # in the next split, the ordered cells below this one take side 0
SEED = 13  # of climb.py's random numbers
ROOT_BOUND = 14  # see entries.improve
GUIDED = 15  # each split first enters the child that holds `guide`
TOLLED = 16  # the place in `asked` of the score that the joint bound works on
_REGISTERS = 17

# A frame is one open split on the path to the current node.
VARIABLE = 0
PARENT_LO, PARENT_HI = 1, 2  # its run of ordered cells before the split
SECOND_LO, SECOND_HI = 3, 4  # and in the second child
IN_SECOND = 5  # the first child is done
FRAME_SIZE = 8  # a cache line

# Values of `Work.gone`. Any other is 1 + the depth of the split that took the cell out.
IN_BOX = 0
NOT_IN_ROOT = -1


class Work(NamedTuple):
    """One descent: its question, the path to its current node, and that node's box."""

    reg: Array  # the registers
    asked: Array  # the scores in the question
    limit: Array  # per score
    lo: Array  # per variable: its first and last ordered cell in the box; lo > hi when there is none
    hi: Array
    gone: Array  # per flat loose cell: IN_BOX, or what took it out
    loose_left: Array  # per variable: how many of its loose cells are in the box
    masks: Array  # a spare mask, and then one per depth: the leaves that the box there reaches
    frames: Array  # one per depth
    witness: Array  # per variable: a cell
    guide: Array  # per variable: the cell that the tolls favour
    proof: Array  # this batch's bytes
    side: Array  # per flat loose cell: its side in the next split
    # The rest belongs to branch.py.
    wants: Array  # per score and mark: the total regret of the best leaves with that mark
    seen: Array  # per head: its two best leaves when it was last weighed
    marked: Array  # per head: the slot whose marks hold its regret
    regret: Array  # per head
    changed: Array  # the heads to weigh again


def new_work(index: LeafIndex, longest_tolls: int = 0) -> Work:
    """Its proof has room for a batch, and for one more step: a split, or one with tolls of this many bytes."""
    scores = len(index.base)
    depths = min(index.cells, DEEPEST) + 4  # with the spare mask, and one below the deepest node
    longest_step = _BYTES_PER_CELL * index.cells + _BYTES_BESIDES_CELLS  # a split that lists every cell
    return Work(
        reg=zeros(_REGISTERS),
        asked=zeros(scores),
        limit=zeros(scores),
        lo=zeros(index.variables),
        hi=zeros(index.variables),
        gone=zeros(index.cells),
        loose_left=zeros(index.variables),
        masks=stack(depths * index.words, np.int64),
        frames=zeros(depths * FRAME_SIZE),
        witness=zeros(index.variables),
        guide=zeros(index.variables),
        proof=stack(PROOF_BYTES + longest_step + longest_tolls, np.uint8),
        side=zeros(index.cells),
        wants=zeros(scores * index.mark_count),
        seen=zeros(index.words),
        marked=zeros(index.words),
        regret=zeros(index.words),
        changed=zeros(index.words),
    )


def ask(index: LeafIndex, work: Work, limits: Mapping[int, int]) -> None:
    """Put some scores and their limits into the question."""
    for place, (which, limit) in enumerate(limits.items()):
        work.asked[place] = which
        work.limit[which] = limit
    work.reg[ASKED] = len(limits)
    work.reg[WORD_FROM] = index.first_word[min(limits)]
    work.reg[WORD_TO] = index.first_word[max(limits) + 1]


def copy_path(index: LeafIndex, into: Work, source: Work) -> None:
    """Give a descent another's question, and its path to the current node."""
    for name in ("reg", "asked", "limit", "lo", "hi", "gone", "loose_left"):
        getattr(into, name)[:] = getattr(source, name)
    depth = source.reg[DEPTH]
    into.frames[: FRAME_SIZE * depth] = source.frames[: FRAME_SIZE * depth]
    into.masks[: (depth + 2) * index.words] = source.masks[: (depth + 2) * index.words]


def zeros(count: int) -> Array:
    return np.zeros(count, np.int64)


def stack(count: int, kind: DTypeLike) -> Array:
    """Zeros of which usually only the first few are used. They start at a page, and an untouched page costs nothing.

    numpy would ask for huge pages, which take longer to clear than most searches take.
    """
    try:
        pages = mmap.mmap(-1, int(max(count, 1)) * np.dtype(kind).itemsize, access=mmap.ACCESS_COPY)
    except OSError as error:
        raise MemoryError from error  # as numpy would
    return np.frombuffer(pages, kind, count)
