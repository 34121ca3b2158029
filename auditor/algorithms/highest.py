"""The highest value of some curves. It can stop at any time, with a range that holds.

The best witness is the bottom of that range, and the highest staircase its top. `status` carries the truth. Which
levels are tried, and their shares of the budget, are heuristics.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from decimal import Decimal

from auditor.algorithms.staircase import Level, Staircase
from auditor.model.score import Point
from auditor.solvers.budget import Budget
from auditor.solvers.monitor import Closing

NO_FLOOR = Decimal("-Infinity")
EXACT_TO = Decimal("1e-9")  # a figure is called exact if its bounds agree to this share of it, or to NEAR_ZERO
NEAR_ZERO = Decimal("1e-40")
_AIM = 1e-10  # the share that a search aims for, so that its floats may be a little off
_CAP_SHARE = 0.4  # of the budget that is left, for the leading sums alone
_LEVEL_SHARE = 0.3  # for each level
Figure = Callable[[float, float], Closing]  # what a display is shown of a value and a ceiling


class Highest:
    """The highest value, or `floor` if that is more, lies in [value, ceiling]."""

    def __init__(
        self, staircases: Sequence[Staircase], figure: Figure, floor: Decimal = NO_FLOOR, start: Point | None = None
    ) -> None:
        """Where variables are tied, `start` is an input."""
        self._figure = figure
        self.staircases = staircases
        self._floor = floor
        self._start = start
        self._has_peaks = False
        self._proven = math.inf  # a limit in the library, which no later staircase may give up

    def note(self, point: Point) -> None:
        """Take a witness from elsewhere."""
        for each in self.staircases:
            each.note(point)

    def best(self, rounding: int = 0) -> tuple[Decimal, Point | None]:
        """The highest value that was reached, and where; with no point if nothing has passed the floor."""
        found = [(self._floor, None), *(each.best(rounding) for each in self.staircases if each.has_witness)]
        return max(found, key=lambda each: each[0])

    @property
    def value(self) -> Decimal:
        return self.best()[0]

    def ceiling(self, rounding: int = 0) -> Decimal:
        return max(self._floor, *(each.ceiling(rounding) for each in self.staircases))

    @property
    def exact(self) -> bool:
        value = self.value
        return value.is_finite() and self.ceiling() - value <= EXACT_TO * abs(value) + NEAR_ZERO

    def status(self, limit: float) -> str:
        """Whether the figure stays at or below the limit in the library."""
        if self.best(rounding=-1)[0] > Decimal(limit):
            return "refuted"
        return "proven" if self.ceiling(rounding=1) <= Decimal(limit) else "undecided"

    def settle(self, limit: float, budget: Budget) -> None:
        """Prove or refute the limit, or show that the library's rounding decides."""
        level = Level(in_library=limit)

        def is_provable() -> bool:
            return self.best(rounding=1)[0] <= Decimal(limit)

        def open_ones() -> list[Staircase]:
            return [each for each in self.staircases if is_provable() and each.ceiling(rounding=1) > Decimal(limit)]

        self._show(budget)
        for each in open_ones():
            each.cap_below(level, budget.share(_CAP_SHARE / len(self.staircases)))
        if open_ones():
            self.find_peaks(budget.share(_CAP_SHARE))
        for each in self.staircases:
            self._show(budget)
            if each in (waiting := open_ones()):
                each.lower_to(level, budget.share(1 / len(waiting)))
        if not is_provable():
            self.maximise(budget, until=limit)
        if self.status(limit) == "proven":
            self._proven = limit

    def find_peaks(self, budget: Budget) -> None:
        """Once, maximise the leading sums. Under any budget that gives a ceiling and, unless tied, a witness."""
        if not self._has_peaks:
            self._has_peaks = True
            for done, each in enumerate(self.staircases):
                self._show(budget)
                each.cap_at_peaks(budget.share(1 / (len(self.staircases) - done)), self._start)

    def maximise(self, budget: Budget, until: float = math.inf) -> None:
        """Close the range, or refute the limit `until`.

        It tries to prove the best witness's own value. After a failure it tries levels nearer to the ceiling.
        """
        if self.status(until) != "refuted":
            self.find_peaks(budget.share(_CAP_SHARE))
        step = 1.0  # the share of the range by which the ceiling is to fall
        while self.status(until) != "refuted" and not self.exact and not budget.spent:
            self._show(budget)
            highest = max(self.staircases, key=Staircase.ceiling)
            value, ceiling = self.value, highest.ceiling()
            level = Level(_height(float(value), float(ceiling), step), self._proven)
            share = budget.share(_LEVEL_SHARE)
            if not highest.lower_to(level, share):
                if share.lacked_memory and not share.spent:  # the oracle has given up, as it would on any level
                    return
                step /= 2
            elif self.value > value:
                step = 0.5
            elif highest.ceiling() < ceiling or step < 1:
                step = min(2 * step, 1)
            else:  # floats cannot tell the two ends apart
                return

    def _show(self, budget: Budget) -> None:
        if budget.is_displayed:
            budget.show(self._figure(float(self.value), float(self.ceiling())))

    def reason(self, budget: Budget) -> str:
        """Why the range is not exact, or a limit is undecided, once this budget was given to it."""
        return budget.reason if (budget.spent or budget.lacked_memory) and not self.exact else "rounding"


def _height(value: float, ceiling: float, step: float) -> float:
    """A level this share of the way down from the ceiling, which may be infinite, to just above the value."""
    if math.isinf(value):  # there is no witness yet, and any will do
        return value
    least = value + _AIM * abs(value)
    if math.isinf(ceiling):
        return least + (abs(value) + 1) * (1 / step - 1)
    return max(least, ceiling - step * (ceiling - value))
