"""What would change it: the cheapest change to a row that leaves a goal, or reaches one.

Boxes are taken cheapest first. One in which the oracle finds nothing is closed; another is split so that its witness
lands in the dearer half. The cheapest open box bounds the answer from below, and the splits are the top of the proof.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache, cached_property
from itertools import count
from typing import Any

from auditor.algorithms.context import Context
from auditor.algorithms.cores import Weights, holding, pulled, shrinker
from auditor.algorithms.outcome import outcome, require
from auditor.evidence.certificate import Certificate, chain
from auditor.model.feature import Value
from auditor.model.goal import Goal
from auditor.model.score import Box, Point, inside, with_cells
from auditor.model.space import Row, Space
from auditor.model.variable import Variable, cells_in, run_of
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Limits, Oracle
from auditor.solvers.proof import Proof

_BOX_NODES = 100  # what taking one box is charged


def _nearest(v: Variable, own: int, cell: int) -> float | None:
    """The cell's number that is nearest to the row's, if both are numbers."""
    return None if max(own, cell) >= len(v.low) or own == cell else v.low[cell] if cell > own else v.high[cell]


class _Costs:
    """Of moving each variable to each cell, in whole multiples of `unit`."""

    def __init__(self, space: Space, row: Row, weights: Weights, nearest: bool) -> None:
        self.point, steps = space.point(row), list[list[Fraction | int]]()
        for v, own, old in zip(space.variables, self.point, row):
            ends = [_nearest(v, own, cell) if nearest else None for cell in range(v.size)]
            steps.append([c != own if x is None else abs(Fraction(x) - Fraction(old or 0)) for c, x in enumerate(ends)])
        scale = math.lcm(*{step.denominator for line in steps for step in line})
        self.unit = weights.unit / scale
        self.cells = [
            [w * s.numerator * (scale // s.denominator) for s in line] for w, line in zip(weights.whole, steps)
        ]
        self.ranked = cache(self._ranked)

    def _ranked(self, v: int, cells: int) -> list[int]:
        """Cheapest first, and among equals nearest first."""
        return sorted(cells_in(cells), key=lambda cell: (self.cells[v][cell], abs(cell - self.point[v])))

    def cheapest(self, box: Box) -> Point:
        return tuple(self.ranked(v, cells)[0] for v, cells in enumerate(box))

    def __call__(self, point: Point) -> int:
        return sum(map(list.__getitem__, self.cells, point))


@dataclass(eq=False, slots=True)
class _Node:
    box: Box
    witness: Point | None = None  # one that is known to lie in the box
    closed: bool = False
    splits: list[tuple[int, int, _Node | None]] = field(default_factory=list)  # parts taken off; None if too dear


class _Search:
    """For the cheapest point at which, for one of the questions, every score passes its limit."""

    def __init__(self, context: Context, oracle: Oracle, questions: list[Limits], costs: _Costs, box: Box) -> None:
        self.context, self.oracle, self.questions, self.costs = context, oracle, questions, costs
        self.layout, self.roots, self._order = context.space.layout, [_Node(box) for _ in questions], count()
        self.best: Point | None = None
        self.most: float = math.inf  # its cost
        self._open = [(0, -next(self._order), root, limits) for root, limits in zip(self.roots, questions)]
        heapq.heapify(self._open)

    @property
    def least(self) -> float:
        return min(self._open[0][0], self.most) if self._open else self.most

    def passes(self, point: Point, limits: Limits) -> bool:
        values = self.oracle.values(point)
        return all(values[i] > limit for i, limit in limits.items())

    def run(self, budget: Budget) -> None:
        while self.least < self.most and not budget.spent:
            budget.charge(_BOX_NODES)
            _, _, node, limits = heapq.heappop(self._open)
            for waiting in self._visit(node, limits, budget):
                cost = self.costs(self.costs.cheapest(waiting.box))
                heapq.heappush(self._open, (cost, -next(self._order), waiting, limits))

    def _visit(self, node: _Node, limits: Limits, budget: Budget) -> list[_Node]:
        """The nodes that are open after it."""
        corner = self.costs.cheapest(node.box)
        if self.passes(corner, limits):
            self._offer(corner, limits)
            return []
        self._trim(node, corner)
        if not node.witness or not inside(node.witness, node.box):
            answer = self.oracle.decide(node.box, limits, budget)
            if not answer.witness:
                node.closed = answer.decided
                return [] if node.closed else [node]
            node.witness = self._towards(corner, answer.witness, limits)
            if self.costs(node.witness) < self.most:
                self._offer(node.witness, limits)
                return [node]
        return [node, self._split(node, corner, node.witness)]

    def _offer(self, point: Point, limits: Limits) -> None:
        point = self._towards(self.costs.point, point, limits)
        if self.costs(point) < self.most:
            self.best, self.most = point, self.costs(point)

    def _towards(self, corner: Point, point: Point, limits: Limits) -> Point:
        if len(limits) == 1:
            ((i, limit),) = limits.items()
            (point,) = shrinker(self.context, self.oracle).shrink(corner, {i: point}, limit)
        changed = [v for v, cell in enumerate(point) if cell != corner[v]]
        changed.sort(key=lambda v: -self.costs.cells[v][point[v]])
        return pulled(self.layout, corner, point, lambda p: self.passes(p, limits), changed)

    def _trim(self, node: _Node, corner: Point) -> None:
        """Take off the cells that alone would cost as much as the best change known."""
        room = self.most - self.costs(corner) if self.best else math.inf
        for v, line in enumerate(self.costs.cells) if self.best else ():
            dear, ranked = 0, self.costs.ranked(v, node.box[v])
            for cell in reversed(ranked):
                if line[cell] - line[corner[v]] < room:
                    break
                dear |= 1 << cell
            if dear:
                node.splits.append((v, dear, None))
                node.box = with_cells(node.box, v, node.box[v] ^ dear)

    def _split(self, node: _Node, corner: Point, witness: Point) -> _Node:
        """Take off a part that holds the witness, on the variable where it costs most. Both parts keep one run."""
        extra = [line[cell] - line[near] for line, cell, near in zip(self.costs.cells, witness, corner)]
        v = extra.index(max(extra))
        line, cell, near, numbers = self.costs.cells[v], witness[v], corner[v], self.layout.run[v]
        part = sum(1 << c for c in cells_in(node.box[v]) if 2 * (line[c] - line[near]) > extra[v])
        if max(cell, near) < numbers:
            part &= run_of(0, near) if cell < near else run_of(near, numbers - 1)
        elif near < numbers:
            part = 1 << cell
        elif cell < numbers:
            part = node.box[v] ^ 1 << near
        child = _Node(with_cells(node.box, v, part), witness)
        node.splits.append((v, part, child))
        node.box = with_cells(node.box, v, node.box[v] ^ part)
        return child

    def proof(self, root: _Node, limits: Limits) -> Proof:
        """Whatever is not closed costs at least `least`."""
        proof, stack = Proof(), list[tuple[_Node | None, int]]([(root, 0)])
        while stack:
            node, done = stack.pop()
            if node and done < len(node.splits):
                v, part, child = node.splits[done]
                proof.split(v, part)
                stack += [(node, done + 1), (child, 0)]
            elif node and node.closed:
                proof.extend(self.context.proof(self.oracle, node.box, limits))
            else:
                proof.add(b"! ")
        return proof


class CheapestChange:
    """`changes` does it, at `cost`, and no change below `least` does. If none can, `least` is infinite."""

    def __init__(
        self, claim: dict[str, Any], row: Row, goal: Goal, search: _Search, found: _Search, reason: str
    ) -> None:
        space, costs = search.context.space, search.costs
        self._claim, self._row, self._search, self._space = claim, row, search, space
        self.least = math.inf if search.least == math.inf else _real(int(search.least) * costs.unit)
        self.cost = None if found.best is None else _real(int(found.most) * costs.unit)
        self.smallest, self.impossible = found.best is not None and search.least == found.most, search.least == math.inf
        finished = search.least == search.most and found.least == found.most
        self.reason = None if self.smallest or self.impossible else "rounding" if finished else reason
        self.prediction = None if found.best is None else outcome(search.context, goal, found.best).prediction
        self._input: Row | None = None
        if found.best is not None:
            ends = map(_nearest, space.variables, costs.point, found.best)
            pairs = zip(space.witness(found.best, near=row), ends)
            self._input = tuple(x if end is None or claim["metric"] == "features" else end for x, end in pairs)

    @property
    def witness(self) -> dict[str, Value] | None:
        return None if self._input is None else self._space.named(self._input)

    @property
    def changes(self) -> dict[str, Value] | None:
        """The features that change, with their new values."""
        return None if self._input is None else chain(self._space, [self._input], self._row)[0]

    @cached_property
    def certificate(self) -> Certificate:
        search = self._search
        least = None if self.impossible else str(int(search.least) * search.costs.unit)
        proofs = list(map(search.proof, search.roots, search.questions))
        witnesses = [] if self.changes is None else [self.changes]
        return Certificate(self._space, {**self._claim, "least": least}, proofs, {"witnesses": witnesses})


def _real(cost: Fraction) -> float:
    return float(min(cost, Fraction(1e308)))


def contrast_oracle(context: Context, goal: Goal, reach: bool) -> Oracle:
    """Ready for use: call it once before any clock starts."""
    oracle = directions = context.directions(goal)
    if reach:
        oracle = context.oracle(("reach", goal.output, goal.rivals), lambda: [-score for score in directions.scores])
    shrinker(context, oracle)
    return oracle


def contrast(
    context: Context,
    row: Row,
    goal: Goal,
    budget: Budget,
    *,
    reach: bool = False,
    nearest: bool = False,
    fixed: Sequence[str] = (),
    weights: Mapping[str, float] | None = None,
) -> CheapestChange:
    """A feature that changes costs its weight; with `nearest`, a number costs its weight times the distance moved."""
    space, given = context.space, Weights(context.space, weights)
    costs, oracle = _Costs(space, row, given, nearest), contrast_oracle(context, goal, reach)
    held = sorted(map(space.index, fixed))
    box = holding(space.layout, costs.point, sum(1 << v for v in held))
    limits = {i: limit for i, limit in enumerate(goal.limits) if limit}
    possible: list[Limits]  # what may do it in the library, and what surely does
    certain: list[Limits]
    if reach:
        possible, certain = [{i: -x.sure - 1 for i, x in limits.items()}], [{i: -x.safe - 1 for i, x in limits.items()}]
    else:
        require(context, goal, costs.point)
        possible, certain = [{i: x.safe} for i, x in limits.items()], [{i: x.sure} for i, x in limits.items()]
    found = search = _Search(context, oracle, possible, costs, box)
    search.run(budget.share(0.9))
    if search.best and not any(search.passes(search.best, question) for question in certain):
        found = _Search(context, oracle, certain, costs, box)
        found.run(budget)
    claim = {"kind": "contrast", "row": space.named(row), "goal": goal.to_json(), "aim": "reach" if reach else "leave"}
    terms = {"fixed": [space.names[v] for v in held], "metric": "distance" if nearest else "features"}
    return CheapestChange({**claim, **terms, "weights": given.named}, row, goal, search, found, budget.reason)
