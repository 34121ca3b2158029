"""A few safe boxes that cover many real rows together. Each in turn is the one found that adds most rows.

`BroadBoxes` and the oracle's `grow` carry the truth, and each rule has a certificate of its own. The choice of rules is
a heuristic: the greedy one for a set cover, among the boxes that are peeled around a few rows that no rule covers yet.
"""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from typing import NamedTuple

from auditor.algorithms import generate
from auditor.algorithms.broad_box import HASTES, BroadBoxes, SafeBox
from auditor.algorithms.context import Context
from auditor.algorithms.crowd import Crowd
from auditor.algorithms.outcome import safe_limits
from auditor.algorithms.readable import readable_term
from auditor.evidence.certificate import Certificate
from auditor.model.goal import Goal
from auditor.model.score import Box
from auditor.model.term import Term
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Grown, Growth

_SEEDS = 6  # rows around which a box is peeled, for each rule
# Shares of the budget that is left. A few broad rules are worth more than many that were made in a hurry.
_FIRST_SEED_SHARE = 0.5
_OTHER_SEEDS_SHARE = 0.05  # for them all
_PASTE_SHARE = 0.1
_GROW_SHARE = 0.15


@dataclass(frozen=True)
class Rule:
    """Every input that the term covers meets the goal."""

    context: Context
    goal: Goal
    grown: Grown

    @cached_property
    def term(self) -> Term:
        return readable_term(self.context, self.grown.box, None, self.goal)

    @cached_property
    def certificate(self) -> Certificate:
        """A `bound`, which names no row."""
        oracle = self.context.directions(self.goal)
        proofs = []
        for direction, limit in safe_limits(self.goal).items():
            peak = self.grown.peaks.get(direction)
            known = peak.proof if peak and peak.ceiling <= limit else None
            proofs.append(self.context.proof(oracle, self.grown.box, {direction: limit}, known))
        claim = {"kind": "bound", "term": self.term.to_json(), "goal": self.goal.to_json()}
        return Certificate(self.context.space, claim, proofs)


class Rulebook(NamedTuple):
    rules: list[Rule]  # in the order in which they were chosen
    reason: str | None  # why the search was cut short, if it was


class _Candidate(NamedTuple):
    goal: int  # its place among the goals
    place: int  # of the row that it was peeled around
    safe: SafeBox


def rulebook(
    context: Context, goals: Sequence[Goal], crowd: Crowd, most: int, budget: Budget, fewest_rows: int = 1
) -> Rulebook:
    """At most `most` rules, each for one of the goals, and each of which adds at least `fewest_rows` of the rows.

    No input may meet two of the goals.
    """
    chooser = _Chooser(context, goals, crowd)
    rules: list[Rule] = []
    while len(rules) < most and len(chooser.uncovered) >= fewest_rows:
        if budget.spent:
            return Rulebook(rules, budget.reason)
        rule = chooser.next_rule(budget, is_last=len(rules) + 1 == most)
        if chooser.uncovered.count(rule.grown.box) < fewest_rows:
            break
        chooser.cover(rule.grown.box)
        rules.append(rule)
    return Rulebook(rules, budget.reason if chooser.cut_short or budget.timed_out or budget.lacked_memory else None)


class _Chooser:
    """The rows that are still to be covered, and the boxes that have been peeled so far."""

    def __init__(self, context: Context, goals: Sequence[Goal], crowd: Crowd) -> None:
        self._context = context
        self._goals = goals
        self._finders = [BroadBoxes(context, goal) for goal in goals]
        self._candidates: list[_Candidate] = []
        self._random = random.Random(0)
        self._growth_cut_short = False
        self.uncovered = crowd.meeting(*goals)

    @property
    def cut_short(self) -> bool:
        return self._growth_cut_short or any(finder.cut_short for finder in self._finders)

    def cover(self, box: Box) -> None:
        self.uncovered = self.uncovered.only(~self.uncovered.inside(box))

    def next_rule(self, budget: Budget, is_last: bool) -> Rule:
        """The candidate that adds most rows, after some new ones have joined, made as wide as it can be."""
        self._peel_more(budget)
        best = max(self._candidates, key=lambda each: self.uncovered.count(each.safe.box))
        goal = self._goals[best.goal]
        crowd = self.uncovered.meeting(goal)
        box, peaks = self._finders[best.goal].paste(best.safe, crowd, budget.share(_PASTE_SHARE))

        space = self._context.space
        point = space.point(space.decode(self.uncovered.source[best.place]))
        task = Growth(point, box, safe_limits(goal), space.layout.full, rank=[0] * len(box), widen=True, peaks=peaks)
        share = budget.share(1 if is_last else _GROW_SHARE)
        grown = generate.grow(self._context.directions(goal), task, share)
        self._growth_cut_short |= share.spent
        return Rule(self._context, goal, grown)

    def _peel_more(self, budget: Budget) -> None:
        """Add a candidate around each of a few random rows that are still to be covered."""
        crowds = [self.uncovered.meeting(goal) for goal in self._goals]
        seeds = self._random.sample(range(len(self.uncovered)), min(_SEEDS, len(self.uncovered)))
        share = budget.share(_FIRST_SEED_SHARE)
        for done, (position, haste) in enumerate(zip(seeds, cycle(HASTES))):
            if done == 1:
                share = budget.share(_OTHER_SEEDS_SHARE)
            place = int(self.uncovered.places[position])
            goal = next(goal for goal, crowd in enumerate(crowds) if place in crowd.places)
            point = self.uncovered.point(position)
            safe = self._finders[goal].peel(point, crowds[goal], haste, share)
            self._candidates.append(_Candidate(goal, place, safe))
