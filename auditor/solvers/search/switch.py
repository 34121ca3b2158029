"""When a plain descent gives way to one with the joint bound. A heuristic.

Once the plain descent has run for a while, tolls are tried on the root. Say that a joint node costs as much as c
plain ones, and that the joint descent needs N^a nodes where the plain one needs N. It then pays once N passes
c^(1 / (1 − a)). The trial gives c, and a is taken from the share of the root's excess that the tolls leave.
"""

from __future__ import annotations

import math

import numpy as np

from auditor.solvers.budget import Budget
from auditor.solvers.proof import Proof
from auditor.solvers.search.factors import JOINT_EXCESS, PLAIN_EXCESS, Layout
from auditor.solvers.search.joint import WORDS_OF_OVERHEAD
from auditor.solvers.search.layout import lay_out
from auditor.solvers.search.leaf_index import LeafIndex
from auditor.solvers.search.native import Array
from auditor.solvers.search.node import ROOT, mask_at
from auditor.solvers.search.question import Question
from auditor.solvers.search.strands import Strands
from auditor.solvers.search.work import CLOSEST, TOLLED, Work, new_work

PROBE_AFTER = 1000  # words gone over plainly per unit of `_size`, after which tolls are tried on the root
_FIXED_SIZE = 2000  # for what that trial costs on the smallest box
_SECONDS_PER_SIZE = 4e-6  # of that trial, which cannot be cut short
SWITCH_AFTER = 0.3  # of the nodes at which both descents are expected to take as long
_NODES_PER_ROOT = 6  # the root takes as many sweeps as this many other nodes
_EXPONENT_PER_EXCESS = 0.8
_MOST_TRIALS = 20  # that estimate is rough, so the plain descent stops after the work of so many trials


class Switch:
    """The joint bound works on one score, `which`. Of several, that is the one whose bound is nearest to its limit.

    First the trial is due. Then the joint descent is `_waiting`, and the switch is due. After that nothing is.
    """

    def __init__(self, index: LeafIndex, question: Question, begun: Work, like: Switch | None = None) -> None:
        """`begun` is a descent on the question. If tolls have paid for `like`, on its box, they are used at once."""
        self._index = index
        self._question = question
        self._place = _closest_at_root(index, question) if len(question.limits) > 1 else 0
        self.which = list(question.limits)[self._place]
        self.root_bound: int | None = None  # as the trial estimates it
        self._has_switched = False
        self._layout: Layout | None = like._layout if like and like._has_switched else None
        self._is_sure = self._layout is not None
        self._waiting: Strands | None = None
        self._size = _size(index, mask_at(index, begun, ROOT), self.which)
        # The nodes of the plain descent at which the trial is due, and after it the switch.
        self._due_at = (
            0.0 if self._is_sure else PROBE_AFTER * (self._size + _FIXED_SIZE) / (index.words + WORDS_OF_OVERHEAD)
        )

    def due(self, used: int, rise: int, budget: Budget) -> Strands | None:
        """The joint descent, just once, when it should take over. It has then made one batch."""
        if used >= self._due_at and not self._waiting:
            self._due_at = self._try_tolls(rise, budget)
        if used < self._due_at:
            return None
        jointly, self._waiting = self._waiting, None
        self._has_switched = True
        self._due_at = math.inf
        return jointly

    def _try_tolls(self, rise: int, budget: Budget) -> float:
        """Start a joint descent, and return for how many nodes the plain one should go on."""
        if not budget.affords(_SECONDS_PER_SIZE * self._size):
            return math.inf
        index = self._index
        limit = self._question.limits[self.which] + rise
        root = self._question.root(index)
        root.reg[TOLLED] = self._place
        self._layout = self._layout or lay_out(index, mask_at(index, root, ROOT), self.which, limit)
        if not self._layout:
            return math.inf
        self._waiting = Strands(index, root, Proof(), self._layout)
        (strand,) = self._waiting.every
        with budget.off_the_clock():
            strand.advance(index, rise, nodes=0)  # which compiles the kernel, if no question has needed it yet
        strand.advance(index, rise, nodes=1)
        assert strand.stacks
        _, joint = strand.stacks
        excess = max(int(joint.reg[JOINT_EXCESS]), 0)
        self.root_bound = limit + (excess << self._layout.unit)
        left = excess / max(int(joint.reg[PLAIN_EXCESS]), 1)
        node_cost = strand.used / _NODES_PER_ROOT
        break_even = math.pow(node_cost, 1 / (1 - _EXPONENT_PER_EXCESS * min(left, 1)))
        return 0 if self._is_sure else min(SWITCH_AFTER * break_even, _MOST_TRIALS * strand.used)


def _size(index: LeafIndex, mask: Array, which: int) -> int:
    """A measure of the joint bound's lists: the reachable leaves, of which those in large trees count more."""
    start, end = index.first_word[which : which + 2]
    heads = index.head[start:end]
    return int(np.bitwise_count(mask[start:end].view(np.uint64)) @ (np.bincount(heads)[heads] + 2)) // 3


def _closest_at_root(index: LeafIndex, question: Question) -> int:
    """The place of the limit that the plain bound of the box passes by least."""
    work = new_work(index)
    question.start(index, work, nodes=1)
    return int(work.reg[CLOSEST])
