"""Advice: the cheapest change that the moves allow, its ranges, and further plans that change other features.

A further plan leaves alone at least one feature of each earlier plan. Sets of features to hold are searched cheapest
first, as in Lawler's method for the k best solutions. Each plan is certified as the cheapest that holds its own set,
so the order of that search carries no truth.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import count

from auditor.algorithms.binary import with_binary
from auditor.algorithms.contrast import CheapestChange, as_float, contrast
from auditor.algorithms.leeway import Leeway
from auditor.algorithms.outcome import Posed
from auditor.algorithms.ranges import Ranges, proven_ranges
from auditor.algorithms.real_costs import is_smallest, tolerance
from auditor.algorithms.turns import equal_turns
from auditor.evidence.certificate import Certificate
from auditor.solvers.budget import Budget

_SECONDS_FOR_RANGES = 0.3  # besides those that the search leaves


@dataclass(frozen=True)
class Request:
    """What all the plans for one row share."""

    posed: Posed
    reach: bool
    nearest: bool
    weights: Mapping[str, float]
    leeway: Leeway
    binary: Sequence[str]  # the features that are taken to be 0 or 1, where that is an assumption
    exact: Collection[str]  # those that get no range
    with_ranges: bool


class Plan:
    """The cheapest change of any case of the leeway, with the features in `held` kept as they are too."""

    def __init__(self, request: Request, held: Collection[str], budget: Budget) -> None:
        context, row, goal = request.posed
        context = with_binary(context, request.binary)
        self._request = request
        self.held = [name for name in context.space.names if name in held]
        self.binary = list(request.binary)
        self.seconds_for_ranges = math.inf  # their clock starts when they are first asked for

        cases = request.leeway.holding(held).cases(context.space, row)
        answers: dict[int, CheapestChange] = {}

        def is_open(place: int) -> bool:
            return answers[place].reason not in (None, "rounding")

        for place, share in equal_turns(range(len(cases)), is_open, budget):
            found = contrast(
                context,
                row,
                goal,
                share,
                reach=request.reach,
                nearest=request.nearest,
                fixed=cases[place].fixed,
                weights=request.weights,
                term=cases[place].term,
            )
            answers[place] = min(found, answers.get(place, found), key=_shortfall)
        self.cases = list(answers.values())  # the answer of each

        shown = [(found.shown.cost, place) for place, found in enumerate(self.cases) if found.shown]
        cost, self.place = min(shown, default=(None, 0))  # of the case that has the change
        self._term = cases[self.place].term if cases else None
        best = self.cases[self.place] if cases else None
        self.changes = best.changes if best else None
        self.witness = best.witness if best else None
        self.prediction = best.prediction if best else None
        self.cost = best.cost if best else None

        still_open = [(found.exact_least, found.reason) for found in self.cases if found.exact_least is not None]
        least, reason = min(still_open, key=lambda each: each[0], default=(None, None))
        self.exact_least = least
        self.impossible = least is None
        self.least = math.inf if least is None else as_float(least)
        self.smallest = is_smallest(cost, least, tolerance(context.space, request.nearest))
        self.reason = None if self.smallest else reason

    @property
    def certificate(self) -> Certificate | None:
        """Of the case that has the change. None if the moves leave no input that satisfies `where`."""
        return self.cases[self.place].certificate if self.cases else None

    @cached_property
    def ranges(self) -> Ranges | None:
        """None unless they are asked for, and something changes."""
        if not self._request.with_ranges or not self.changes:
            return None
        context, row, goal = self._request.posed
        shown = self.cases[self.place].shown
        assert shown and self._term
        return proven_ranges(context, row, shown.input, goal, self._term, self._request.exact, self.seconds_for_ranges)


def _shortfall(found: CheapestChange) -> tuple[bool, float, float]:
    """Least for the best of several answers to one case."""
    return found.reason is not None, math.inf if found.cost is None else found.cost, -found.least


def plans(request: Request, most: int, budget: Budget) -> list[Plan]:
    """Up to `most` plans, cheapest first. The first is always there; the list ends at any that is unfinished."""
    first = Plan(request, (), budget)
    listed = [first]
    if most > 1 and first.smallest:
        frontier = _Frontier(request, first)
        while len(listed) < most and listed[-1].smallest and (found := frontier.next_plan(listed, budget)):
            listed.append(found)
    for plan in listed:
        plan.seconds_for_ranges = (budget.seconds_left + _SECONDS_FOR_RANGES) / len(listed)
    return listed


class _Frontier:
    """Sets of features to hold. Each waits under the cost of its plan or, until that is known, of its parent's."""

    def __init__(self, request: Request, first: Plan) -> None:
        self._request = request
        self._waiting: list[tuple[Fraction, int, frozenset[str], Plan | None]] = []
        self._seen: set[frozenset[str]] = set()
        self._countdown = count(0, -1)  # among equals, the latest is taken first
        self._push(first, frozenset(), first)

    def _push(self, dear_as: Plan, held: frozenset[str], plan: Plan | None) -> None:
        assert dear_as.exact_least is not None
        heapq.heappush(self._waiting, (dear_as.exact_least, next(self._countdown), held, plan))

    def next_plan(self, listed: list[Plan], budget: Budget) -> Plan | None:
        """The cheapest that does not change all the features of any listed plan. None if there is no such change."""
        while self._waiting:
            _, _, held, plan = heapq.heappop(self._waiting)
            if plan is None:
                plan = Plan(self._request, held, budget)
                if not plan.impossible:
                    self._push(plan, held, plan)
                continue
            changed = (plan.changes or {}).keys()
            repeated = next((each for each in listed if (each.changes or {}).keys() <= changed), None)
            if repeated is None:
                self._push(plan, held, plan)  # to be split when the next is wanted
                return plan
            for name in repeated.changes or ():
                if held | {name} not in self._seen:
                    self._seen.add(held | {name})
                    self._push(plan, held | {name}, None)
        return None
