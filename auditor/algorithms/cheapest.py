"""The cheapest point at which scores pass their limits, by best-first branch and bound.

Boxes are taken cheapest first. One in which the oracle finds nothing is closed; another is split so that its witness
lands in the dearer part. The cheapest open box bounds the answer from below, and the splits are the top of the proof.

`_visit`, `_trim` and `_proof` carry the truth: every point is in an open box, a closed box, or a part that is too dear.
Where `_split` cuts, and how far `_towards` gets, are heuristics.
"""

from __future__ import annotations

import heapq
import math
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from auditor.algorithms.bitsets import set_of, without
from auditor.algorithms.context import Context
from auditor.algorithms.cores import pulled, shrinker
from auditor.algorithms.costs import ChangeCosts
from auditor.model.score import Box, Point, inside, with_cells
from auditor.model.variable import cells_in, run_of
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Limits, Oracle, passes
from auditor.solvers.proof import Proof

_BOX_NODES = 100  # what taking one box is charged
_TOO_DEAR = b"! "  # the proof's step for a box whose cheapest point costs at least `least`


class _Part(NamedTuple):
    """Cells of one variable that were taken off a node's box."""

    variable: int
    cells: int
    node: _Node | None  # None if they are too dear to search


@dataclass(eq=False, slots=True)
class _Node:
    box: Box  # what is left after `parts`
    limits: Limits
    witness: Point | None = None  # the latest that was found in the box; a later part may have taken it away
    closed: bool = False  # the box has no witness
    proof: Proof | None = None  # of that
    parts: list[_Part] = field(default_factory=list)

    def take_off(self, part: _Part) -> None:
        self.parts.append(part)
        self.box = with_cells(self.box, part.variable, self.box[part.variable] & ~part.cells)


class CheapestSearch:
    """For the cheapest point of a box at which, for one of the `ways`, every score passes its limit.

    Its cost lies in [least, best_cost], which are both infinite once it is proven that there is no such point. The
    search looks only for points that cost less than `below`.
    """

    def __init__(
        self,
        context: Context,
        oracle: Oracle,
        ways: list[Limits],
        costs: ChangeCosts,
        box: Box,
        below: float = math.inf,
    ) -> None:
        self.context = context
        self.costs = costs
        self.best: Point | None = None
        self.best_cost = below
        self._home = costs.cheapest(box)  # the row's own point, if the box has it
        self._oracle = oracle
        self._layout = context.space.layout
        self._roots = [_Node(box, limits) for limits in ways]
        self._open: list[tuple[int, int, _Node]] = []  # a heap: the cheapest first, and among equals the latest
        self._countdown = count(0, -1)
        for root in self._roots:
            self._push(root, costs(self._home))

    @property
    def least(self) -> float:
        """No such point costs less."""
        if not self._open:
            return self.best_cost
        cheapest_open, _, _ = self._open[0]
        return min(cheapest_open, self.best_cost)

    @property
    def finished(self) -> bool:
        return self.least == self.best_cost

    def run(self, budget: Budget) -> None:
        while not self.finished and not budget.spent:
            budget.charge(_BOX_NODES)
            _, _, node = heapq.heappop(self._open)
            for still_open in self._visit(node, budget):
                self._push(still_open, self.costs(self.costs.cheapest(still_open.box)))

    def _push(self, node: _Node, cost: int) -> None:
        heapq.heappush(self._open, (cost, next(self._countdown), node))

    def _visit(self, node: _Node, budget: Budget) -> list[_Node]:
        """Work on one node. Returns the nodes that are open in its place."""
        corner = self.costs.cheapest(node.box)
        if passes(self._oracle, corner, node.limits):  # nothing else in the box can do better
            self._offer(corner, node.limits)
            return []
        self._trim(node, corner)
        if not node.witness or not inside(node.witness, node.box):
            answer = self._oracle.decide(node.box, node.limits, budget, prove=True)
            if not answer.witness:
                node.closed = answer.decided
                node.proof = answer.proof
                return [] if node.closed else [node]
            node.witness = self._towards(corner, answer.witness, node.limits)
            if self.costs(node.witness) < self.best_cost:
                self._offer(node.witness, node.limits)
                return [node]  # to be trimmed to the new best before it is split
        return [node, self._split(node, corner, node.witness)]

    def _offer(self, witness: Point, limits: Limits) -> None:
        """Move a witness towards the row, and keep it if it is then the cheapest known."""
        witness = self._towards(self._home, witness, limits)
        cost = self.costs(witness)
        if cost < self.best_cost:
            self.best = witness
            self.best_cost = cost

    def _towards(self, target: Point, witness: Point, limits: Limits) -> Point:
        """A witness that is nearer to `target`. The dearest changes are undone first."""
        if len(limits) == 1:  # the shrinker knows one limit at a time
            ((direction, limit),) = limits.items()
            (witness,) = shrinker(self.context, self._oracle).shrink(target, {direction: witness}, limit)
        changed = [v for v, cell in enumerate(witness) if cell != target[v]]
        changed.sort(key=lambda v: -self.costs.of_cell[v][witness[v]])
        return pulled(self._layout, target, witness, lambda point: passes(self._oracle, point, limits), changed)

    def _trim(self, node: _Node, corner: Point) -> None:
        """Take off each cell that alone would make the box's cheapest point, `corner`, as dear as the best known."""
        if self.best_cost == math.inf:
            return
        room = self.best_cost - self.costs(corner)
        for v, cost_of in enumerate(self.costs.of_cell):
            too_dear = 0
            for cell in reversed(self.costs.ranked(v, node.box[v])):
                if cost_of[cell] - cost_of[corner[v]] < room:
                    break
                too_dear |= 1 << cell
            if too_dear:
                node.take_off(_Part(v, too_dear, None))

    def _split(self, node: _Node, corner: Point, witness: Point) -> _Node:
        """Take off, and return, a part that holds the witness, on the variable where it costs most above `corner`."""
        extra = [cost_of[cell] - cost_of[near] for cost_of, cell, near in zip(self.costs.of_cell, witness, corner)]
        v = extra.index(max(extra))
        cells = self._dearer_cells(v, node.box[v], corner[v], witness[v])
        child = _Node(with_cells(node.box, v, cells), node.limits, witness)
        node.take_off(_Part(v, cells, child))
        return child

    def _dearer_cells(self, v: int, cells: int, cheapest: int, dear: int) -> int:
        """Some of `cells`, with `dear` and without `cheapest`. Both they and the rest have their numbers as one run."""
        numbers = self._layout.run[v]
        if cheapest < numbers <= dear:
            return 1 << dear
        if dear < numbers <= cheapest:
            return without(cells, cheapest)
        cost_of = self.costs.of_cell[v]
        twice_halfway = cost_of[cheapest] + cost_of[dear]
        past_halfway = set_of([cell for cell in cells_in(cells) if 2 * cost_of[cell] > twice_halfway])
        if dear >= numbers:  # neither is a number
            return past_halfway
        same_side = run_of(0, cheapest) if dear < cheapest else run_of(cheapest, numbers - 1)
        return past_halfway & same_side

    def proofs(self) -> list[Proof]:
        """For each way, that no point which costs less than `least` passes its limits."""
        return [self._proof(root) for root in self._roots]

    def _proof(self, root: _Node) -> Proof:
        proof = Proof()
        stack: list[tuple[_Node | None, int]] = [(root, 0)]  # with how many of its parts are written
        while stack:
            node, done = stack.pop()
            if node and done < len(node.parts):
                part = node.parts[done]
                proof.split(part.variable, part.cells)
                stack.append((node, done + 1))
                stack.append((part.node, 0))
            elif node and node.closed:
                proof.extend(self.context.proof(self._oracle, node.box, node.limits, node.proof))
            else:
                proof.add(_TOO_DEAR)
        return proof
