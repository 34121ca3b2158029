"""The highest value of some curves. It can stop at any time, with a range that holds.

The best witness is the bottom of that range, and the highest staircase its top. `status` carries the truth. Which
levels are tried, and their shares of the budget, are heuristics.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from auditor.algorithms.staircase import Level, Staircase
from auditor.model.score import Point
from auditor.solvers.budget import Budget

EXACT_TO = 1e-9  # a figure is called exact if its bounds agree to this share of it, or to NEAR_ZERO
NEAR_ZERO = 1e-12
_AIM = 0.1  # of that tolerance, so that another program's arithmetic finds it met too
_CAP_SHARE = 0.4  # of the budget that is left, for the leading sums alone
_LEVEL_SHARE = 0.3  # for each level


class Highest:
    """The highest value, or `floor` if that is more, lies in [value, ceiling]."""

    def __init__(self, staircases: Sequence[Staircase], floor: float = -math.inf, start: Point | None = None) -> None:
        """Where variables are tied, `start` is an input."""
        self.staircases = staircases
        self._floor = floor
        self._start = start
        self._has_peaks = False

    def note(self, point: Point) -> None:
        """Take a witness from elsewhere."""
        for each in self.staircases:
            each.note(point)

    def best(self, rounding: int = 0) -> tuple[float, Point | None]:
        """The highest value that was reached, and where; with no point if nothing has passed the floor."""
        best: tuple[float, Point | None] = (self._floor, None)
        for each in self.staircases:
            if each.reached:
                values = each.curve.at(np.transpose([corner for _, corner in each.reached]), rounding)
                if values.max() > best[0]:
                    best = float(values.max()), each.reached[int(values.argmax())].point
        return best

    @property
    def value(self) -> float:
        return self.best()[0]

    def ceiling(self, rounding: int = 0) -> float:
        return max(self._floor, *(each.ceiling(rounding) for each in self.staircases))

    @property
    def exact(self) -> bool:
        return self.ceiling() <= self.value + self._tolerance

    @property
    def _tolerance(self) -> float:
        return EXACT_TO * abs(self.value) + NEAR_ZERO if math.isfinite(self.value) else 0

    def status(self, limit: float) -> str:
        """Whether the figure stays at or below the limit in the library."""
        if self.best(rounding=-1)[0] > limit:
            return "refuted"
        return "proven" if self.ceiling(rounding=1) <= limit else "undecided"

    def settle(self, limit: float, budget: Budget) -> None:
        """Prove or refute the limit, or show that the library's rounding decides."""
        level = Level(limit, rounding=1)

        def open_ones() -> list[Staircase]:
            """None are left once a witness may pass the limit, since then no proof exists."""
            is_provable = self.best(rounding=1)[0] <= limit
            return [each for each in self.staircases if is_provable and each.ceiling(rounding=1) > limit]

        for each in open_ones():
            each.cap_below(level, budget.share(_CAP_SHARE / len(self.staircases)))
        if open_ones():
            self.find_peaks(budget.share(_CAP_SHARE))
        for each in self.staircases:
            if each in (waiting := open_ones()):
                each.lower_to(level, budget.share(1 / len(waiting)))
        if self.best(rounding=1)[0] > limit:
            self.maximise(budget, until=limit)

    def find_peaks(self, budget: Budget) -> None:
        """Once, maximise the leading sums. Under any budget that gives a ceiling and, unless tied, a witness."""
        if not self._has_peaks:
            self._has_peaks = True
            for done, each in enumerate(self.staircases):
                each.cap_at_peaks(budget.share(1 / (len(self.staircases) - done)), self._start)

    def maximise(self, budget: Budget, until: float = math.inf) -> None:
        """Close the range, or refute the limit `until`.

        It tries to prove the best witness's own value. After a failure it tries levels nearer to the ceiling.
        """
        step = 1.0  # the share of the range by which the ceiling is to fall
        while self.status(until) != "refuted":
            if not self._has_peaks:
                self.find_peaks(budget.share(_CAP_SHARE))
                continue
            if self.exact or budget.spent:
                return
            value, ceiling = self.value, self.ceiling()
            height = value + _AIM * self._tolerance
            if step < 1:
                height = max(height, _between(value, ceiling, 1 - step))
            highest = max(self.staircases, key=Staircase.ceiling)
            is_decided = highest.lower_to(Level(height, rounding=0), budget.share(_LEVEL_SHARE))
            if not is_decided:
                step /= 2
            else:
                step = 0.5 if self.value > value else min(2 * step, 1)


def _between(value: float, ceiling: float, share: float) -> float:
    """A level that lies below the ceiling, even if that is infinite."""
    if math.isinf(ceiling):
        return value + (abs(value) + 1) / (1 - share)
    return min(value + share * (ceiling - value), math.nextafter(ceiling, -math.inf))
