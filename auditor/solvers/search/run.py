"""One question on its way, in rounds between which a timeout or Ctrl-C can act.

A descent starts with the plain bound. If that proves slow, it starts again with the joint bound, and with a new proof.
What carries the truth here is that a proof is kept only if all its strands ended SAFE, that `floor` never falls, and
that `value` rises only to the value of a real point.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from auditor.model.score import Point
from auditor.solvers import proof
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Peak
from auditor.solvers.proof import Proof
from auditor.solvers.search import work
from auditor.solvers.search.explorer import Explorer
from auditor.solvers.search.joint import WORDS_OF_OVERHEAD
from auditor.solvers.search.leaf_index import LeafIndex
from auditor.solvers.search.native import high_bit
from auditor.solvers.search.question import FAR, Question
from auditor.solvers.search.scout import Scout
from auditor.solvers.search.strands import Strand, Strands
from auditor.solvers.search.switch import Switch
from auditor.solvers.search.work import PAUSED, SAFE, TOO_LARGE, WITNESS, Work

BATCHES_PER_STRAND = 20.0  # of work. Strands cost nodes while the best point is still to be found, so they come late
WORDS_PER_BATCH = 5_000_000  # some ten milliseconds
_FEWEST_NODES_PER_BATCH = 16


def nodes_per_batch(index: LeafIndex) -> int:
    return max(WORDS_PER_BATCH // (index.words + WORDS_OF_OVERHEAD), _FEWEST_NODES_PER_BATCH)


class _Going(NamedTuple):
    """What a question needs after its first batch."""

    strands: Strands
    scout: Scout
    switch: Switch


class Run:
    """How far a question has got. SAFE: nothing passes `proven`. WITNESS: `point` passes the question's stop."""

    def __init__(self, index: LeafIndex, question: Question, point: Point | None = None) -> None:
        """A `point` must attain the first limit."""
        self._index = index
        self._question = question
        self._first_limit = question.first_limit
        self._going: _Going | None = None
        self.status = PAUSED
        self.value = self._first_limit  # as `Question` defines it
        self.point = point  # attains `value`
        self.floor = -FAR  # points that do not pass it are not sought. It may be raised at any time
        self.proof: Proof | None = None  # once it is SAFE
        self.used = 0  # nodes

    @property
    def proven(self) -> int:
        return max(self.value, self.floor)

    @property
    def peak(self) -> Peak:
        """That of a maximum which has ended SAFE."""
        assert self.status == SAFE and self.point is not None
        return Peak(self.value, self.point, self.proven, self.proof)

    @property
    def likely_ceiling(self) -> int | None:
        """About the least limit that tolls prove with no split, once they have been tried."""
        return self._going.switch.root_bound if self._going else None

    def begin(self, borrowed: Work, explorer: Explorer, nodes: int, budget: Budget) -> None:
        """Run the first batch in borrowed arrays. Only a question that needs more gets its own."""
        self.status = self._question.start(self._index, borrowed, budget.batch(nodes))
        self._charge(int(borrowed.reg[work.NODES]), budget)
        self._note_witness(borrowed)
        written = Proof(borrowed.proof[: borrowed.reg[work.WRITTEN]].tobytes())
        if self.status == SAFE and self._question.prove:
            self.proof = written
        elif self.status == PAUSED:
            strands = Strands(self._index, borrowed, written)
            self._go_on(strands, explorer, Switch(self._index, self._question, borrowed))

    def again(self, floor: int) -> Run:
        """A new run of this unfinished question about one score, with a floor."""
        assert self._going
        _, scout, switch = self._going
        question = self._question._replace(limits={switch.which: self.value})
        other = Run(self._index, question, self.point)
        other.floor = floor
        root = question.root(self._index)
        strands = Strands(self._index, root, Proof())
        other._go_on(strands, scout.explorer, Switch(self._index, question, root, like=switch))
        return other

    def resume(self, budget: Budget) -> Run:
        """Go on until the question is answered, or the budget is spent."""
        while self.status == PAUSED and not budget.spent:
            self.advance(budget)
        return self

    def advance(self, budget: Budget) -> None:
        """Run one round of a question that is PAUSED."""
        assert self._going
        if jointly := self._going.switch.due(self.used, self.proven - self._first_limit, budget):
            self._going = self._going._replace(strands=jointly)
            self._collect(jointly, jointly.every, budget)
        else:
            self._round(self._going, budget)
        if self.status == TOO_LARGE:
            budget.note_lack_of_memory()
        if self.status == SAFE and self._question.prove:
            self.proof = self._going.strands.proof()
        if self.status in (SAFE, WITNESS):
            self._going = None

    def offer(self, value: int, point: Point) -> None:
        """Take a point of the box, if it is the best so far."""
        if value <= self.value:
            return
        self.value, self.point = value, point
        if self._going:
            self._going.scout.hear_of(point, self.used)
        if value > self._question.stop:
            self.status = WITNESS

    def _round(self, going: _Going, budget: Budget) -> None:
        """A batch of each strand, with local search beside them."""
        strands, scout, _ = going
        batch = nodes_per_batch(self._index)
        earned = 1 + int(self.used / (BATCHES_PER_STRAND * batch))
        strands.spread(1 << high_bit(earned))  # a power of two divides evenly among cores
        busy = strands.busy
        nodes = math.ceil(budget.batch(min(self.used // 2 + 1, batch) * len(busy)) / len(busy))
        rise = self.proven - self._first_limit

        def advance(strand: Strand) -> None:
            strand.advance(self._index, rise, nodes if budget.seconds_left else 0)

        scout.compile(budget)
        jobs = [partial(scout.take_turn, self.used, strands.next_hint()), *(partial(advance, each) for each in busy)]
        _run_all(jobs, min(budget.cores, len(busy)))
        self._collect(strands, busy, budget)
        if scout.found:
            self._charge(scout.found.nodes, budget)
            self.offer(scout.found.value, scout.found.point)

    def _collect(self, strands: Strands, advanced: Sequence[Strand], budget: Budget) -> None:
        """Take in what these strands, which are all that were busy, did in their last batch."""
        statuses = {strand.status for strand in advanced}
        if statuses == {SAFE}:
            self.status = SAFE
        elif TOO_LARGE in statuses or strands.proof_size > proof.MOST_BYTES:
            self.status = TOO_LARGE
        for strand in advanced:
            self._charge(strand.used, budget)
            self._note_witness(strand.work)

    def _go_on(self, strands: Strands, explorer: Explorer, switch: Switch) -> None:
        scout = Scout(explorer.copy(), self._question, switch.which, nodes_per_batch(self._index))
        if self.point:
            scout.hear_of(self.point, 0)
        self._going = _Going(strands, scout, switch)

    def _charge(self, nodes: int, budget: Budget) -> None:
        self.used += nodes
        budget.charge(nodes)

    def _note_witness(self, state: Work) -> None:
        if state.reg[work.FOUND]:
            self.offer(self._first_limit + int(state.reg[work.RISE]), tuple(state.witness.tolist()))


def _run_all(jobs: Sequence[Callable[[], None]], threads: int) -> None:
    """The kernels release the GIL, so threads run them at the same time."""
    if threads == 1:
        for job in jobs:
            job()
        return
    with ThreadPoolExecutor(threads) as pool:
        for started in [pool.submit(job) for job in jobs]:
            started.result()
