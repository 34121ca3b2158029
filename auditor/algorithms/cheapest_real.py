"""The cheapest input at which scores pass their limits, where formulas or rules tie the variables.

It is the best-first search of cheapest.py, on regions in place of boxes. A region is divided so that the oracle's point
lands in the dearer part or, if that point costs no more than the region's cheapest values, so that it is seen to hold
no input.

`_visit`, `_trim` and `_proof` carry the truth: every input is in an open region, a closed one, or a part that is too
dear. Where a region is divided is a heuristic.
"""

from __future__ import annotations

import heapq
import math
from bisect import bisect_right
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import count

from auditor.algorithms.context import Context
from auditor.algorithms.cores import shrinker
from auditor.algorithms.costs import Weights
from auditor.algorithms.pulling import Puller
from auditor.algorithms.real_costs import Corner, RealCosts, is_smallest
from auditor.model.dividing import divide
from auditor.model.feature import Value, below
from auditor.model.links import RealPoint
from auditor.model.realising import Lead
from auditor.model.regions import NO_INPUT, Confined, Division, Region, by_cells, by_value
from auditor.model.score import Point, box_of, inside
from auditor.model.shaving import shaved
from auditor.model.space import Row
from auditor.model.term import Term
from auditor.model.variable import Numbers, run_of
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Limits, Oracle, passes
from auditor.solvers.proof import Proof
from auditor.solvers.refining import Refining
from auditor.solvers.refining.cases import NODES_PER_CASE

_TOO_DEAR = "! "  # the proof's step for a region whose cheapest values cost at least `least`


@dataclass(eq=False, slots=True)
class _Node:
    region: Region  # what `before` and `after` leave
    limits: Limits
    point: Point | None = None  # the oracle's latest, here or in the node that this is a part of
    before: str = ""  # the steps that take parts off the region
    after: str = ""  # those that close such parts, where the proof comes to them last
    step: str = _TOO_DEAR  # that closes or divides what is left. It is empty if the oracle has closed it
    proof: Proof | None = None  # the oracle's, if it has
    parts: list[_Node] = field(default_factory=list)

    def take_off(self, division: Division, dear: int) -> None:
        """Close the part at the place `dear`, and keep the other."""
        self.region = division.parts[1 - dear]
        self.before += division.step
        if dear == 0:
            self.before += _TOO_DEAR
        else:
            self.after += _TOO_DEAR


class RealChange:
    """For the cheapest input of a term at which, for one of the `ways`, every score passes its limit."""

    def __init__(self, context: Context, oracle: Refining, ways: list[Limits], costs: RealCosts, term: Term) -> None:
        self._context = context
        self._oracle = oracle
        self._links = oracle.scope.links
        self._costs = costs
        self._whole = oracle.scope.within(term).region(context.space.box(term))
        self._roots = [_Node(self._whole, limits) for limits in ways]
        self._best: tuple[RealPoint, Limits] | None = None
        self._best_cost: float = math.inf
        self._given_up: float = math.inf  # the least cost of the regions that cannot be divided
        self._open: list[tuple[int, int, _Node]] = []  # a heap: the cheapest first, and among equals the earliest
        self._arrivals = count()
        for root in self._roots:
            self._push(root)

    @property
    def least(self) -> Fraction | None:
        """No such input costs less. None if it is proven that there is none."""
        return self._in_units(min(self._cheapest_open, self._given_up, self._best_cost))

    @property
    def cost(self) -> Fraction | None:
        """Of `input`."""
        return self._in_units(self._best_cost)

    @property
    def input(self) -> Row | None:
        return self._best[0].values if self._best else None

    @property
    def finished(self) -> bool:
        """Whether more budget would change nothing."""
        if self._cheapest_open >= self._best_cost:
            return True
        return bool(self._costs.tolerance) and is_smallest(self.cost, self.least, self._costs.tolerance)

    @property
    def _cheapest_open(self) -> float:
        return self._open[0][0] if self._open else math.inf

    def _in_units(self, cost: float) -> Fraction | None:
        return None if cost == math.inf else int(cost) * self._costs.unit

    def run(self, budget: Budget) -> None:
        while not self.finished and not budget.spent:
            budget.charge(NODES_PER_CASE)
            cost, _, node = heapq.heappop(self._open)
            for still_open in self._visit(node, cost, budget):
                self._push(still_open)

    def _push(self, node: _Node) -> None:
        cost = self._costs.cheapest(node.region).total
        heapq.heappush(self._open, (cost, next(self._arrivals), node))

    def _visit(self, node: _Node, cost: int, budget: Budget) -> list[_Node]:
        """Work on one node, whose cheapest values have this cost. Returns the nodes that are open in its place."""
        self._trim(node)
        at = shaved(self._links, node.region)
        if at is None:
            node.step = NO_INPUT
            return []
        node.before += at.steps
        node.region = at.region
        corner = self._costs.cheapest(at.region)  # shaving may have taken the earlier one away
        if corner.total > cost:
            return [node]
        if not node.point or not inside(node.point, at.region.box):
            answer = self._oracle.plain.decide(at.region.box, node.limits, budget, prove=True)
            if not answer.decided:
                return [node]
            if not answer.witness:
                node.step = ""
                node.proof = answer.proof
                return []
            node.point = self._towards(corner.values, at, answer.witness, node.limits)
        nearest = self._costs.cheapest(at.region._replace(box=box_of(node.point)))
        lead = Lead(self._links, at, node.point, nearest.values, lambda point: passes(self._oracle, point, node.limits))
        if nearest.total < self._best_cost and self._try(lead, node.limits):
            return [node]  # to be trimmed to the new best before it is divided
        division = self._by_cost(at, corner, nearest) or self._by_links(lead)
        if division is None:
            self._given_up = min(self._given_up, cost)
            return []
        node.step = division.step
        node.parts = [_Node(part, node.limits, node.point) for part in division.parts]
        return node.parts

    def _towards(self, corner: list[Value], at: Confined, point: Point, limits: Limits) -> Point:
        """A point that passes the limits, and has more of the cells of the region's cheapest values."""
        if len(limits) > 1:  # the shrinker knows one limit at a time
            return point
        cells = [variable.find(value) for variable, value in zip(self._links.variables, self._links.completed(corner))]
        target = tuple(
            cell if cell is not None and (allowed >> cell) & 1 else found
            for cell, allowed, found in zip(cells, at.region.box, point)
        )
        ((direction, limit),) = limits.items()
        (shrunk,) = shrinker(self._context, self._oracle.plain).shrink(target, {direction: point}, limit)
        return shrunk

    def _try(self, lead: Lead, limits: Limits) -> bool:
        """Look for an input at the point. Returns whether that gave a cheaper one than any before."""
        for real in lead.inputs():
            if self._works(real, limits):
                puller = self._puller(limits)
                real = puller.nearer(real) if self._costs.by_distance else puller.undone(real)
                if self._costs(real.values) >= self._best_cost:
                    return False
                self._keep(real, limits)
                return True
        return False

    def _works(self, real: RealPoint, limits: Limits) -> bool:
        return passes(self._oracle, real, limits) and self._oracle.scope.holds(self._whole, real)

    def _puller(self, limits: Limits) -> Puller:
        return Puller(self._links, self._costs, lambda real: self._works(real, limits))

    def _keep(self, real: RealPoint, limits: Limits) -> None:
        self._best = real, limits
        self._best_cost = self._costs(real.values)

    def _trim(self, node: _Node) -> None:
        """Take off each value that alone would make the region's cheapest values as dear as the best known."""
        if not self._best:
            return
        corner = self._costs.cheapest(node.region)
        room = int(self._best_cost) - corner.total
        for v in self._costs.changeable:
            too_dear = corner.costs[v] + room
            has_own_number = isinstance(self._costs.row[v], float)
            variable = self._links.variables[v]
            if self._costs.of_any_change(v) >= too_dear:
                cells = 1 << variable.present if has_own_number else variable.full ^ (1 << self._costs.point[v])
                if node.region.box[v] & cells:
                    node.take_off(by_cells(node.region, v, cells), dear=0)
            if has_own_number:
                self._trim_numbers(node, v, too_dear)

    def _trim_numbers(self, node: _Node, v: int, too_dear: int) -> None:
        variable = self._links.variables[v]
        span, cells = node.region.span(v, variable), node.region.box[v]
        if not span.low < span.high:
            return
        low, high = self._costs.affordable(v, too_dear)
        if v not in self._links.linked and variable.cells(Numbers(low, high, missing=True)) & cells == cells:
            return  # no cell would go, and nothing follows its value
        if span.low < low <= span.high:
            node.take_off(by_value(node.region, v, variable, below(low)), dear=0)
        if not span.low <= high < span.high:
            return
        if not span.missing:
            node.take_off(by_value(node.region, v, variable, high), dear=1)
        elif beyond := node.region.box[v] & run_of(bisect_right(variable.low, high), variable.present - 1):
            node.take_off(by_cells(node.region, v, beyond), dear=0)  # a cut by value would take *missing* along

    def _by_cost(self, at: Confined, corner: Corner, nearest: Corner) -> Division | None:
        """Divide the variable in which the point's nearest values cost most above the region's, if there is one."""
        extras = {v: nearest.costs[v] - corner.costs[v] for v in self._costs.changeable}
        v = max(extras, key=extras.__getitem__)
        if not extras[v]:
            return None
        variable = self._links.variables[v]
        cheap, dear = corner.values[v], nearest.values[v]
        if not isinstance(cheap, float):
            return by_cells(at.region, v, 1 << variable.cell(cheap))
        if not isinstance(dear, float):
            return by_cells(at.region, v, 1 << variable.present)
        if not self._costs.by_distance:
            return by_value(at.region, v, variable, cheap if dear > cheap else below(cheap))
        # The two lie in different cells. A cut inside a cell would only halve the gap, again and again.
        first, last = sorted((variable.cell(cheap), variable.cell(dear)))
        middle = min(max(bisect_right(variable.high, cheap / 2 + dear / 2) - 1, first), last - 1)
        return by_value(at.region, v, variable, variable.high[middle])

    def _by_links(self, lead: Lead) -> Division | None:
        """Divide a region that has the point at no extra cost, but no input there that is as cheap.

        Where only the number of changes counts, the question is first whether an operand changes at all.
        """
        at = lead.at
        if not self._costs.by_distance:
            for v in self._links.sources(lead.missed()):
                own, span = self._costs.row[v], at.spans[v]
                if isinstance(own, float) and span.low <= own <= span.high and span.low < span.high:
                    return by_value(at.region, v, self._links.variables[v], own if own < span.high else below(own))
        lead.nearest = lead.plain  # any other attempt is dearer
        return divide(lead)

    def proofs(self) -> list[Proof]:
        """For each way, that no input which costs less than `least` passes its limits."""
        return [self._proof(root) for root in self._roots]

    def _proof(self, root: _Node) -> Proof:
        proof = Proof()
        stack: list[_Node | str] = [root]
        while stack:
            top = stack.pop()
            if isinstance(top, str):
                proof.add(top.encode())
                continue
            proof.add((top.before + top.step).encode())
            if not top.step:
                proof.extend(top.proof or self._oracle.write(top.region.box, top.limits))
            stack += [top.after, *reversed(top.parts)]
        return proof


def cheapest_real(
    context: Context,
    row: Row,
    budget: Budget,
    ways: list[Limits],
    oracle: Oracle,
    weights: Weights,
    by_distance: bool,
    term: Term,
) -> RealChange:
    """The search, once it has finished or the budget is spent. Only the inputs that satisfy `term` count."""
    assert isinstance(oracle, Refining)
    search = RealChange(context, oracle, ways, RealCosts(context.space, row, weights, by_distance), term)
    search.run(budget)
    return search
