"""One descent as several strands, which can run on as many cores.

A strand hands the largest part of its work, the second child of its shallowest open split, to an idle one. That copies
the path to the split, and so goes on just as the first would have. Its piece of the proof follows the first's.

The strands advance in rounds, by counted work, and hear of each other only between rounds. So the answer and the proof
do not depend on how many cores there are.

This carries the truth: each node belongs to one strand, and the pieces of the proof are kept in preorder.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from auditor.solvers.proof import Proof
from auditor.solvers.search import entries, joint
from auditor.solvers.search.factors import Joint, Layout, Lists, copy_layout, copy_levels, new_stacks
from auditor.solvers.search.leaf_index import LeafIndex
from auditor.solvers.search.native import Array
from auditor.solvers.search.open_factors import compression_table
from auditor.solvers.search.work import (
    DEPTH,
    FOUND,
    FRAME_SIZE,
    IN_SECOND,
    NODES,
    PAUSED,
    PROVE,
    RISE,
    SAFE,
    SKIP,
    WRITTEN,
    Work,
    copy_path,
    new_work,
)

MOST_STRANDS = 8
_NO_BOX = np.zeros(0, np.uint8)  # a descent that is resumed does not read it


@dataclass(eq=False)
class Strand:
    work: Work
    stacks: tuple[Lists, Joint] | None  # for the joint bound
    piece: Proof
    status: int = PAUSED
    used: int = 0  # nodes, in its last batch

    def advance(self, index: LeafIndex, rise: int, nodes: int) -> None:
        """Run one batch, in which only a point that passes the limit by more than `rise` counts."""
        reg = self.work.reg
        reg[FOUND] = 0
        reg[RISE] = rise
        if self.stacks:
            self.status = joint.search_jointly(index, self.work, *self.stacks, nodes)
        else:
            self.status = entries.search(index, self.work, _NO_BOX, False, nodes)
        self.used = int(reg[NODES])
        if reg[PROVE]:
            self.piece.add(self.work.proof[: reg[WRITTEN]].tobytes())

    def open_split(self) -> int | None:
        """The depth of the shallowest split whose second child is still to come. None for one that has not begun."""
        if self.work.reg[SKIP]:
            return None
        in_second = self.work.frames[IN_SECOND : FRAME_SIZE * self.work.reg[DEPTH] : FRAME_SIZE]
        waiting = np.flatnonzero(in_second == 0)
        return int(waiting[0]) if len(waiting) else None


class Strands:
    """What is left of a descent, and its proof so far."""

    def __init__(self, index: LeafIndex, paused: Work, written: Proof, layout: Layout | None = None) -> None:
        """Take over a descent, of which `paused` is then free. With a `layout` it must be at its root."""
        self._index = index
        self._layout = layout
        first = self._new_strand()
        copy_path(index, first.work, paused)
        if first.stacks and layout:
            copy_layout(first.stacks[0], layout)
        first.piece = written
        self.every = [first]
        self._pieces = [written]
        self._hints = 0

    @property
    def busy(self) -> list[Strand]:
        return [strand for strand in self.every if strand.status != SAFE]

    @property
    def proof_size(self) -> int:
        return sum(piece.size for piece in self._pieces)

    def proof(self) -> Proof:
        """The whole proof, once no strand is busy."""
        whole = self._pieces[0]
        while len(self._pieces) > 1:
            whole.extend(self._pieces.pop(1))
        return whole

    def next_hint(self) -> Array | None:
        """A point on which the tolls have nearly made the trees agree, from the busy strands in turn."""
        self._hints += 1
        busy = self.busy
        return busy[self._hints % len(busy)].work.guide.copy() if self._layout else None

    def spread(self, count: int) -> None:
        """Keep this many strands busy, as far as there is work to hand over."""
        while len(busy := self.busy) < min(count, MOST_STRANDS):
            offers = [(depth, strand) for strand in busy if (depth := strand.open_split()) is not None]
            if not offers:
                return
            if len(busy) == len(self.every):
                self.every.append(self._new_strand())
            depth, giver = min(offers, key=lambda offer: offer[0])
            self._hand_over(giver, depth, next(strand for strand in self.every if strand not in busy))

    def _hand_over(self, giver: Strand, depth: int, taker: Strand) -> None:
        """The taker starts on a copy of the giver's path, where all is done but the second child at this depth."""
        copy_path(self._index, taker.work, giver.work)
        taker.work.frames[IN_SECOND : FRAME_SIZE * taker.work.reg[DEPTH] : FRAME_SIZE] = 1
        taker.work.frames[FRAME_SIZE * depth + IN_SECOND] = 0
        taker.work.reg[SKIP] = 1  # the current node is the giver's
        giver.work.frames[FRAME_SIZE * depth + IN_SECOND] = 1
        if taker.stacks and giver.stacks:
            copy_levels(taker.stacks, giver.stacks, depth + 2)  # up to the split's own, which is level depth + 1
        taker.status = PAUSED
        taker.piece = Proof()
        self._pieces.insert(self._pieces.index(giver.piece) + 1, taker.piece)

    def _new_strand(self) -> Strand:
        if not self._layout:
            return Strand(new_work(self._index), None, Proof())
        stacks = new_stacks(self._index, self._layout, compression_table())
        return Strand(new_work(self._index, self._layout.longest_step), stacks, Proof())
