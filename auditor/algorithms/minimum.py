"""The fewest features, or the least weight, of any explanation of a row, by implicit hitting sets.

The answer is a range that narrows. A set of features explains the row if holding them at the row's values is enough.
A light set that meets all known cores either does, which lowers the top of the range, or yields a new core. When there
is no such set, the bottom rises, because every explanation meets every core.

Where cores turn out large, loss_search.py takes over from the hitting sets: it gives the candidates and the proofs.

A witness that passes a limit by less than the library's rounding gives a doubtful core. It bars a set from being
proven enough, but cannot raise the bottom, since the library may not confirm it. So a range can stay open for good.

`_try` carries the truth of the top. `_learn`, the covers and the search by losses carry that of the bottom. Which
bound is asked next, by which method and with what share of the budget, is a heuristic.

After Ignatiev, Narodytska and Marques-Silva, Abduction-Based Explanations for Machine Learning Models (2019).
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from auditor.algorithms import generate
from auditor.algorithms.bitsets import set_of
from auditor.algorithms.context import Context
from auditor.algorithms.cores import core_of, holding, shrinker
from auditor.algorithms.costs import Weights
from auditor.algorithms.explanation import Explanation
from auditor.algorithms.hitting import Cover, HittingSets
from auditor.algorithms.loss_search import LossProof, LossSearches, suits_losses
from auditor.algorithms.outcome import limits_by_direction, require
from auditor.evidence.certificate import Certificate, chain
from auditor.model.goal import Goal
from auditor.model.score import Box, Point
from auditor.model.space import Row
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Peak

_HARVEST_NODES = 200  # what one harvest is charged
_QUICK_NODES = 20_000  # a threshold far from the minimum is settled in less time than G takes
_FIRST_EFFORT = 200_000  # nodes for one end of the range, before the other has its turn
_TRIES_BY_CORES = 4  # an easy row is settled by so many candidates per direction, before losses are thought of
_RISES_PER_GAP = 4  # the bottom is raised across the open range in about so many steps

# Shares of what is left of the budget.
_SEARCH_SHARE = 0.9  # for closing the range; widening the explanation has the rest
_QUICK_SHARE = 0.1  # for a first try at a threshold, before G
_G_SHARE = 0.5  # for G's first explanation
_TOP_SHARE = 0.5  # for a turn at lowering the top


class Shortest:
    """A row's certified range, which only ever narrows. Like its context, it serves one thread.

    `certificate()` proves the bottom, and the certificate of `explanation()` the top. Raises as `require` does.
    Inside it, all weights are whole numbers of the weights' unit.
    """

    def __init__(
        self,
        context: Context,
        row: Row,
        goal: Goal,
        weights: Mapping[str, float] | None = None,
        *,
        widen: bool = True,
        rank: Sequence[int] | None = None,
    ) -> None:
        self._context = context
        self._row = row
        self._goal = goal
        self._widen = widen
        self._rank = rank
        self._point = context.space.point(row)
        self._oracle = context.directions(goal)
        require(context, goal, self._point)
        self._shrinker = shrinker(context, self._oracle)
        self._weights = Weights(context.space, weights)
        self._limits = limits_by_direction(goal)

        # The bottom.
        self._firm = HittingSets(self._weights.whole)  # cores whose witnesses the library confirms
        self._witnesses: list[Point] = []  # per firm core
        self._with_doubtful: HittingSets | None = None  # the firm and the doubtful cores, once there is a doubtful one
        self._cover: Cover | LossProof = Cover.packing()

        self._tries = 0  # how many candidates have been tested
        self._by_losses: LossSearches | None = None  # once they have taken over from the hitting sets

        # The top. At first every feature that can change is held.
        self._held = set_of(v for v, size in enumerate(context.space.layout.size) if size > 1)
        self._top = self._firm.weight(self._held)
        self._explanation: Explanation | None = None  # that weighs the top, if G has made one
        self._peaks: Mapping[int, Peak] | None = None  # that prove the top, if a candidate has set it

        # What no budget can change.
        self._highest_bottom = self._top
        self._lowest_top = 0

        self._has_harvested = False
        self._has_generated = False
        self._reason: str | None = None

    @property
    def range(self) -> tuple[float, float]:
        """No explanation weighs less than the first number, and one is known that weighs the second."""
        unit = self._weights.unit
        if unit == 1:
            return self._bottom, self._top
        return float(self._bottom * unit), float(self._top * unit)

    @property
    def closed(self) -> bool:
        return self._bottom == self._top

    @property
    def reason(self) -> str | None:
        """Why the last question is open: rounding, timeout, nodes or interrupted."""
        return None if self.closed else self._reason

    def adopt(self, explanation: Explanation) -> None:
        """Take an explanation of the same row and goal as the top, unless a lighter one is known."""
        full = self._context.space.layout.full
        held = set_of(v for v, cells in enumerate(explanation.box) if cells != full[v])
        self._has_generated = True
        if self._firm.weight(held) <= self._top:
            self._set_top(held, explanation)

    def settle(self, thresholds: Iterable[float], budget: Budget) -> None:
        """Narrow the range only until, for each threshold, top ≤ threshold or bottom > threshold."""
        self._reason = None
        bounds = sorted({self._weights.above(threshold) for threshold in thresholds})
        for done, bound in enumerate(bounds):
            if self._is_open(bound):
                self._harvest_once(budget)
            self._decide(bound, budget.share(_QUICK_SHARE, _QUICK_NODES))
            if self._is_open(bound):
                self._generate_once(budget.share(_G_SHARE))
            self._decide(bound, budget.share(1 / (len(bounds) - done)))
            if self._is_open(bound):
                self._reason = budget.reason
            elif self._straddles(bound) and not self._reason:
                self._reason = self._why_stuck

    def minimise(self, budget: Budget) -> None:
        """Close the range. The two ends take turns, each time with twice the effort."""
        self._harvest_once(budget)
        self._generate_once(budget.share(_G_SHARE))
        effort = _FIRST_EFFORT
        while not budget.spent and self._can_narrow:
            self._lower_top(budget.share(_TOP_SHARE, effort))
            self._raise_bottom(budget.share(nodes=effort))
            effort *= 2
        self._reason = budget.reason if self._can_narrow else self._why_stuck

    def explanation(self, budget: Budget) -> Explanation:
        """An explanation that weighs the top of the range. It needs no budget to be valid, only to be widest."""
        if not self._explanation:
            self.adopt(self._grow(budget))
        assert self._explanation
        return self._explanation

    def certificate(self) -> Certificate:
        """That no explanation weighs less than the bottom: a tree of cases, and the witnesses that it uses."""
        space = self._context.space
        unit = self._weights.unit
        evidence: dict[str, Any]
        if isinstance(self._cover, LossProof):
            evidence = {"losses": self._cover.written(space, self._row)}
        else:
            used, steps = self._cover.written(unit.denominator)
            witnesses = [space.witness(self._witnesses[core], near=self._row) for core in used]
            evidence = {"witnesses": chain(space, witnesses, self._row), "cover": steps}
        claim = {
            "kind": "needs",
            "row": space.named(self._row),
            "goal": self._goal.to_json(),
            "weights": self._weights.named,
            "least": str(self._bottom * unit),
        }
        return Certificate(space, claim, (), evidence)

    @property
    def _bottom(self) -> int:
        return self._cover.least

    def _set_top(
        self, held: int, explanation: Explanation | None = None, peaks: Mapping[int, Peak] | None = None
    ) -> None:
        """Record a set of features that is proven to be enough, by an explanation or by peaks."""
        self._held = held
        self._top = self._firm.weight(held)
        self._explanation = explanation
        self._peaks = peaks

    def _straddles(self, bound: int) -> bool:
        """Whether the range leaves it unknown if some explanation weighs less than `bound`."""
        return self._bottom < bound <= self._top

    def _is_open(self, bound: int) -> bool:
        """Whether that is unknown, and more work could tell."""
        return self._straddles(bound) and not (self._highest_bottom < bound <= self._lowest_top)

    @property
    def _can_narrow(self) -> bool:
        return self._is_open(self._top) or self._is_open(self._bottom + 1)

    @property
    def _why_stuck(self) -> str:
        """Why no budget would help. A proof too long to keep counts as running out of nodes."""
        return "rounding" if self._with_doubtful else "nodes"

    def _lower_top(self, budget: Budget) -> None:
        while self._is_open(self._top) and not budget.spent:
            self._decide(self._top, budget)

    def _raise_bottom(self, budget: Budget) -> None:
        while self._is_open(self._bottom + 1) and not budget.spent:
            gap = min(self._top, self._highest_bottom) - self._bottom
            self._decide(self._bottom + max(gap // _RISES_PER_GAP, 1), budget)

    def _grow(self, budget: Budget) -> Explanation:
        """G, from the features that are held at the top. By default it drops the heaviest first."""
        rank = self._rank or [-weight for weight in self._weights.whole]
        return generate.explain(
            self._context,
            self._row,
            self._goal,
            budget,
            widen=self._widen,
            start=self._box(self._held),
            rank=rank,
            proven=True,
            peaks=self._peaks,
        )

    def _box(self, held: int) -> Box:
        return holding(self._context.space.layout, self._point, held)

    def _generate_once(self, budget: Budget) -> None:
        """Get a first top from G."""
        if not self._has_generated:
            self.adopt(self._grow(budget))

    def _harvest_once(self, budget: Budget) -> None:
        """Get a first bottom from disjoint cores. Features without weight are held, since they meet a core for free."""
        if self._has_harvested or budget.spent:
            return
        self._has_harvested = True
        weightless = set_of(v for v, weight in enumerate(self._weights.whole) if not weight)
        self._harvest(weightless, disjoint=True)
        budget.charge(_HARVEST_NODES)
        self._cover = self._firm.packed()

    def _harvest(self, held: int, disjoint: bool) -> bool:
        """Learn the cores outside `held` that climbing finds, without the oracle. Returns whether any is new."""
        known = len(self._firm.cores)
        for direction, limit in self._limits.items():
            for witness in self._shrinker.harvest(self._point, held, direction, limit.sure, disjoint):
                self._learn(direction, witness)
        return len(self._firm.cores) > known

    def _decide(self, bound: int, budget: Budget) -> None:
        """Bring the top below `bound`, or the bottom up to it, or find that neither can be done."""
        while self._is_open(bound) and not budget.spent:
            firm = not self._with_doubtful or bound <= self._highest_bottom  # or else only the top can still move
            found = self._below(bound, firm, budget)
            if found is None:
                continue
            if isinstance(found, int):
                self._try(found, budget)
            elif firm and found.steps:
                self._cover = found
            else:  # no lighter set can be proven enough, yet this proof cannot go into a certificate
                self._lowest_top = max(self._lowest_top, bound)
                self._highest_bottom = min(self._highest_bottom, bound - 1)

    def _below(self, bound: int, firm: bool, budget: Budget) -> int | Cover | LossProof | None:
        """A candidate that is lighter than `bound`; or a proof that there is none; or None if unfinished."""
        if self._tries == _TRIES_BY_CORES * len(self._limits) and not self._by_losses:
            self._consider_losses()
        if self._by_losses:
            limits = {direction: limit.sure if firm else limit.safe for direction, limit in self._limits.items()}
            return self._by_losses.below(bound, limits, budget)
        sets = self._firm if firm else self._with_doubtful
        assert sets
        return sets.below(bound, budget)

    def _consider_losses(self) -> None:
        """Go on by losses if they look better than cores. They mix two inputs, which a tied space does not allow."""
        scores = {direction: self._oracle.scores[direction] for direction in self._limits}
        if not self._context.space.is_tied and suits_losses(scores.values(), self._firm.cores):
            self._by_losses = LossSearches(self._point, self._weights.whole, scores, self._shrinker)

    def _try(self, held: int, budget: Budget) -> None:
        """Prove that holding these features is enough, or learn a core that they miss."""
        self._tries += 1
        budget.charge(_HARVEST_NODES)
        if self._harvest(held, disjoint=False):
            return
        box = self._box(held)
        doubtful = []
        peaks = {}
        for direction, limit in self._limits.items():
            answer = self._oracle.decide(box, {direction: limit.safe}, budget, prove=True)
            if answer.witness and self._oracle.values(answer.witness)[direction] <= limit.sure:
                doubtful.append((direction, self._shrunk(direction, answer.witness, limit.safe)))
                answer = self._oracle.decide(box, {direction: limit.sure}, budget)
            if answer.witness:
                self._learn(direction, self._shrunk(direction, answer.witness, limit.sure))
            if not answer.safe:
                return
            peaks[direction] = Peak(self._oracle.values(self._point)[direction], self._point, limit.safe, answer.proof)
        if doubtful:
            self._learn_doubtful(held, *doubtful[0])
        else:
            self._set_top(held, peaks=peaks)

    def _shrunk(self, direction: int, witness: Point, limit: int) -> Point:
        (shrunk,) = self._shrinker.shrink(self._point, {direction: witness}, limit)
        return shrunk

    def _learn(self, direction: int, witness: Point) -> None:
        """Add a firm core. Every core that can raise the bottom passes here, and its witness is tested."""
        if self._oracle.values(witness)[direction] <= self._limits[direction].sure:
            raise RuntimeError("a witness does not break its limit; please report this model")
        core = core_of(self._point, witness)
        if self._with_doubtful:
            self._with_doubtful.add(core)
        if self._firm.add(core):
            self._witnesses.append(witness)
        if self._by_losses:
            self._by_losses.offer(direction, witness)

    def _learn_doubtful(self, held: int, direction: int, witness: Point) -> None:
        """Add a doubtful core that `held` misses. It misses no firm one, so the bottom can never pass its weight."""
        self._highest_bottom = min(self._highest_bottom, self._firm.weight(held))
        if not self._with_doubtful:
            self._with_doubtful = HittingSets(self._weights.whole, self._firm.cores)
        self._with_doubtful.add(core_of(self._point, witness))
        if self._by_losses:
            self._by_losses.offer(direction, witness)


class Minimum(Explanation):
    """The lightest explanation found. It is a minimum if `minimum`; `bound_certificate` proves the bottom."""

    def __init__(self, search: Shortest, budget: Budget) -> None:
        super().__init__(search.explanation(budget)._generated)
        self._search = search
        self.fewest = search.range
        self.minimum = search.closed

    @property
    def reason(self) -> str | None:
        return self._search.reason or super().reason

    @cached_property
    def bound_certificate(self) -> Certificate:
        return self._search.certificate()


def minimum(
    context: Context,
    row: Row,
    goal: Goal,
    budget: Budget,
    weights: Mapping[str, float] | None = None,
    *,
    widen: bool = True,
    rank: Sequence[int] | None = None,
) -> Minimum:
    """The lightest explanation that the budget finds, with the certified range of the least weight."""
    search = Shortest(context, row, goal, weights, widen=widen, rank=rank)
    search.minimise(budget.share(_SEARCH_SHARE))
    return Minimum(search, budget)
