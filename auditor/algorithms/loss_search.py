"""Is there a set of features, lighter than a bound, that explains the row? A branch and bound over losses.

A core says only that one of its features must be held. A witness that passes the limit by much says more: the features
that are held must lose all of that excess between them (solvers/search/losses.py). So each case of the search takes one
such witness, and lists its features by falling loss, until those that are left could not lose enough within the bound.
A set that explains the row holds one of the listed features, and there is a child for each. With none, it is closed.

This is a knapsack bound, in its Lagrangian form. It suits scores that many features move a little each, where cores are
large and it would take thousands of them to say as much.

`_divide`, `_Knapsack` and `_enter` carry the truth, and the checker replays the steps. The choice of witnesses and of
prices is a heuristic.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

from auditor.algorithms import hitting
from auditor.algorithms.bitsets import has
from auditor.algorithms.cores import Shrinks, moved
from auditor.evidence.certificate import chain
from auditor.model.score import Layout, Point, Score
from auditor.model.space import Row, Space
from auditor.solvers.budget import Budget

if TYPE_CHECKING:
    from auditor.solvers.search.losses import Losses, Measured

_OPEN, _HELD, _BARRED = range(3)  # as in solvers/search/losses.py, which loads numba
_SMALL_CORE = 3  # cores of this mean size or less do better than losses
_LEAVES_PER_MEMBER = 4  # and so do those with at most one member for so many leaves of a tree
_ROUNDS = 3  # of improving one case's witness
_VISITS_PER_NODE = 150  # so many nodes of trees are charged as one node of the budget
_CLIMB_NODES = 50  # what a climb and the measuring of its peak are charged, besides those
_WORDS_PER_STEP = 32  # a step takes about as much of a certificate as so many words of a cover
_ANY_LOSS = 1 << 61  # beyond every loss

_TRIVIAL = Score.of(Layout(size=(1,), run=(1,), ordered=(1,)), 0, [[0]])
_LOSSES: WeakKeyDictionary[Score, Losses] = WeakKeyDictionary()


def suits_losses(scores: Collection[Score], cores: Sequence[int]) -> bool:
    """Whether losses look better than more cores like these.

    A core says less the larger it is. Losses say less, and cost more, the more leaves the trees have.
    """
    members = sum(core.bit_count() for core in cores)
    leaves = sum(int((score.variable < 0).sum()) for score in scores)
    trees = sum(len(score.start) - 1 for score in scores)
    least_mean = max(_SMALL_CORE, leaves / max(trees, 1) / _LEAVES_PER_MEMBER)
    return members > least_mean * len(cores)


def compile_losses() -> None:
    """Measure a trivial score, so that numba compiles the kernel."""
    _losses_of(_TRIVIAL).measure((0,), (0,), (_OPEN,))


def _losses_of(score: Score) -> Losses:
    """What measures a score's losses, which is kept as long as the score."""
    from auditor.solvers.search.losses import Losses

    if score not in _LOSSES:
        _LOSSES[score] = Losses(score)
    return _LOSSES[score]


class Step(NamedTuple):
    """Every set of the case that is light enough, and holds nothing in `order`, leaves the witness past its limit."""

    direction: int
    witness: Point
    order: list[int]
    price: int  # the loss that the bound allows for a weight as large as the heaviest


class LossProof(NamedTuple):
    """No set that weighs less than `least` explains the row."""

    least: int
    steps: list[Step] | None  # in preorder; None if they were too many to keep
    heaviest: int  # the weight that prices are for, so that they stay precise when weights have many digits

    def written(self, space: Space, row: Row) -> list[list[Any]]:
        """The steps as a certificate has them."""
        assert self.steps is not None
        changes = chain(space, [space.witness(step.witness, near=row) for step in self.steps], row)
        return [
            [step.direction, changed, step.order, str(Fraction(step.price, self.heaviest))]
            for step, changed in zip(self.steps, changes)
        ]


@dataclass(frozen=True)
class _Setting:
    """What all the searches for one row share."""

    row: Point
    weights: Sequence[int]
    heaviest: int  # as in LossProof
    losses: Mapping[int, Losses]  # per direction
    shrinker: Shrinks


class _Case(NamedTuple):
    """The sets that have every held variable and no barred one."""

    roles: tuple[int, ...]  # per variable
    held: int
    room: int  # the most weight that a set can add
    starts: dict[int, Point]  # per direction that may still have a witness: where to look for one


class _Division(NamedTuple):
    """A step, and what it would take to do without its last child."""

    step: Step
    shortfall: int  # how much more the witness would need to spare for that
    price: int  # the price in that attempt


def _cost(division: _Division) -> tuple[int, int]:
    return len(division.step.order), division.shortfall


class LossSearches:
    """One row's searches. Each bound has its own, which goes on from where it stopped."""

    def __init__(self, row: Point, weights: Sequence[int], scores: Mapping[int, Score], shrinker: Shrinks) -> None:
        losses = {direction: _losses_of(score) for direction, score in scores.items()}
        self._setting = _Setting(row, weights, max(*weights, 1), losses, shrinker)
        self._searches: dict[tuple[int, ...], _Search] = {}

    def below(self, bound: int, limits: Mapping[int, int], budget: Budget) -> int | LossProof | None:
        """A set lighter than `bound` for which no witness is found; or the proof that there is none; or None.

        None means that the budget ran out. After a set, the search gets no further until a witness is offered.
        """
        key = (bound, *limits.values())
        if key not in self._searches:
            self._searches[key] = _Search(self._setting, limits, bound)
        found = self._searches[key].advance(budget)
        if isinstance(found, LossProof):
            del self._searches[key]
        return found

    def offer(self, direction: int, witness: Point) -> None:
        """Let each search try a witness that was found in another way."""
        for search in self._searches.values():
            search.offer(direction, witness)


class _Search:
    """The search below one bound. It can be stopped between cases and resumed."""

    def __init__(self, setting: _Setting, limits: Mapping[int, int], bound: int) -> None:
        self._setting = setting
        self._limits = limits
        self._bound = bound
        self._cases = [_Case((_OPEN,) * len(setting.row), 0, bound - 1, dict.fromkeys(limits, setting.row))]
        self._steps: list[Step] | None = []
        self._most_steps = hitting.MOST_WORDS // _WORDS_PER_STEP

    def advance(self, budget: Budget) -> int | LossProof | None:
        while self._cases:
            if budget.spent:
                return None
            case = self._cases[-1]
            peaks = self._peaks(case, case.starts, budget)
            if not peaks:
                return case.held
            step = self._best_step(case, peaks, budget)
            self._cases.pop()
            self._enter(case, step, {direction: peak.point for direction, peak in peaks.items()})
        return LossProof(self._bound, self._steps, self._setting.heaviest)

    def offer(self, direction: int, witness: Point) -> None:
        """Start from this witness in the present case, if the case's held variables let it in."""
        case = self._cases[-1]
        if not any(has(case.held, v) and cell != own for v, (cell, own) in enumerate(zip(witness, self._setting.row))):
            self._cases[-1] = case._replace(starts=case.starts | {direction: witness})

    def _peaks(self, case: _Case, starts: Mapping[int, Point], budget: Budget) -> dict[int, Measured]:
        """Per direction, the witness that climbing from its start finds, if any."""
        setting = self._setting
        peaks = {}
        for direction, start in starts.items():
            point = setting.shrinker.climb(start, case.held, direction)
            peak = setting.losses[direction].measure(setting.row, point, case.roles)
            budget.charge(_CLIMB_NODES + peak.visits // _VISITS_PER_NODE)
            if peak.value > self._limits[direction]:
                peaks[direction] = peak
        return peaks

    def _best_step(self, case: _Case, peaks: Mapping[int, Measured], budget: Budget) -> Step:
        """The step with the fewest children that is found. A second try, from the row, about halves the tree."""
        divisions = [self._divide(case, direction, peak) for direction, peak in peaks.items()]
        best = self._improved(case, min(divisions, key=_cost), budget)
        direction = best.step.direction
        if best.step.order:
            other = self._peaks(case, {direction: self._setting.row}, budget).get(direction)
            if other and other.point != peaks[direction].point:
                second = self._improved(case, self._divide(case, direction, other), budget)
                best = min(best, second, key=_cost)
        return best.step

    def _improved(self, case: _Case, best: _Division, budget: Budget) -> _Division:
        """A division that is no worse. Its witness gives up score for smaller losses, to do without the last child."""
        setting = self._setting
        direction = best.step.direction
        for _ in range(_ROUNDS):
            if not best.step.order:
                break
            allowed = [min(best.price * weight // setting.heaviest, _ANY_LOSS) for weight in setting.weights]
            for v in best.step.order[:-1]:
                allowed[v] = _ANY_LOSS
            witness = setting.losses[direction].measure(setting.row, best.step.witness, case.roles, allowed)
            budget.charge(hitting.STEP_NODES + witness.visits // _VISITS_PER_NODE)
            if witness.point == best.step.witness or witness.value <= self._limits[direction]:
                break
            division = self._divide(case, direction, witness)
            if _cost(division) >= _cost(best):
                break
            best = division
        return best

    def _divide(self, case: _Case, direction: int, witness: Measured) -> _Division:
        """The step that lists the fewest variables, by falling loss per weight.

        The witness passes its limit, so it is enough to list all that lose anything.
        """
        knapsack = _Knapsack(witness.losses, self._setting.weights, self._setting.heaviest, case.room)
        excess = witness.value - self._limits[direction]
        listed = 0
        most_lost, price = knapsack.bound(listed)
        shortfall = missed_price = 0
        while most_lost >= excess:
            shortfall, missed_price = most_lost - excess, price
            listed += 1
            most_lost, price = knapsack.bound(listed)
        return _Division(Step(direction, witness.point, knapsack.order[:listed], price), shortfall, missed_price)

    def _enter(self, case: _Case, step: Step, peaks: Mapping[int, Point]) -> None:
        """Record the step, and open a child for each listed variable that fits, with those before it barred."""
        if self._steps is not None:
            self._steps.append(step)
            if len(self._steps) > self._most_steps:
                self._steps = None
        children = []
        roles = case.roles
        for v in step.order:
            room = case.room - self._setting.weights[v]
            if room >= 0:
                starts = {direction: moved(peak, v, self._setting.row[v]) for direction, peak in peaks.items()}
                children.append(_Case(moved(roles, v, _HELD), case.held | (1 << v), room, starts))
            roles = moved(roles, v, _BARRED)
        self._cases += reversed(children)


class _Knapsack:
    """Bounds what variables can lose within a room. `order` has all that lose anything, by falling rate.

    A variable's rate is the least price that pays for all of its loss. One without weight comes first.
    """

    def __init__(self, losses: Sequence[int], weights: Sequence[int], heaviest: int, room: int) -> None:
        self._heaviest = heaviest
        self._room = room
        weightless_rate = _ANY_LOSS * heaviest
        self._rates = [
            -(-loss * heaviest // weight) if weight else weightless_rate for loss, weight in zip(losses, weights)
        ]
        self.order = [v for v, loss in enumerate(losses) if loss]
        self.order.sort(key=self._rates.__getitem__, reverse=True)
        self._weight_before = [0, *accumulate([weights[v] for v in self.order])]
        self._loss_before = [0, *accumulate([losses[v] for v in self.order])]

    def bound(self, first: int) -> tuple[int, int]:
        """The most that the variables from this place on can lose, and the price that proves it.

        They fill the room in their order, and what is left of it goes at the rate of the first that does not fit.
        """
        most_weight = self._weight_before[first] + self._room
        end = bisect_right(self._weight_before, most_weight) - 1
        lost = self._loss_before[end] - self._loss_before[first]
        if end == len(self.order):
            return lost, 0
        price = self._rates[self.order[end]]
        left = most_weight - self._weight_before[end]
        rounding = end - first  # rates are rounded up, so the price may overpay each that fits, by less than a step
        return lost + price * left // self._heaviest + rounding, price
