"""How each side of a pair decides, as limits on integer scores.

A side makes a choice when each of that choice's leads is above its limit. Among classes, a lead is the class's score
minus a rival's. With a cut-off, the one lead is the score for ABOVE, and −score for BELOW.

There are two sets of limits. `on_grid` gives every input exactly one choice, so proofs use it. `surely` leaves room for
the library's rounding, so witnesses must pass it. Both carry the truth.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from auditor.algorithms.comparison import grid_of
from auditor.algorithms.sample import FAR, clamped
from auditor.model import goal as goals
from auditor.model.feature import Label
from auditor.model.goal import Goal
from auditor.model.pair import Pair
from auditor.model.score import Ints, Score

BELOW, ABOVE = range(2)  # the choices under a cut-off; otherwise a choice is the index of a class


@dataclass(frozen=True)
class Rule:
    """By the largest score or, given both `outputs` and `cutoffs`, by whether one output is above a cut-off."""

    pair: Pair
    outputs: tuple[int, ...] | None = None  # per side
    cutoffs: tuple[float, ...] | None = None  # per side, in output units

    @property
    def choices(self) -> range:
        return range(2 if self.outputs else len(self.pair.space.model.outputs))

    def _rivals(self, choice: int) -> list[int]:
        return [rival for rival in self.choices if rival != choice]

    def outputs_read(self, side: int) -> list[int]:
        """The outputs whose scores decide this side's choice."""
        return [self.outputs[side]] if self.outputs else list(self.choices)

    def goal(self, side: int, choice: int) -> Goal:
        """That this side makes this choice, in the library too."""
        grid = grid_of(self.pair, side)
        if self.outputs and self.cutoffs:
            return goals.side_of(grid, self.outputs[side], choice == ABOVE, self.cutoffs[side])
        return goals.winner(grid, choice)

    def leads(self, side: int, choice: int) -> list[Score]:
        """The choice's leads, as scores over pairs."""
        if self.outputs:
            score = self.pair.score(side, self.outputs[side])
            return [score if choice == ABOVE else -score]
        own = self.pair.score(side, choice)
        return [own + -self.pair.score(side, rival) for rival in self._rivals(choice)]

    def on_grid(self, side: int, choice: int) -> list[int]:
        """Per lead, the limit that it must pass for the integer scores to make this choice."""
        if not self.cutoffs:  # the first of the largest scores wins, so a tie with a later rival is enough
            return [0 if rival < choice else -1 for rival in self._rivals(choice)]
        cut = goals.last_not_above(grid_of(self.pair, side), self.cutoffs[side])
        return [cut if choice == ABOVE else _negated(cut)]

    def surely(self, side: int, choice: int) -> list[int]:
        """Per lead, the limit that it must pass for the library to make this choice. A lead is −direction."""
        return [_negated(limit.safe) for limit in self.goal(side, choice).limits if limit]

    def choose(self, side: int, scores: Ints) -> tuple[Ints, Ints]:
        """The choice, and the margin by which it passes `surely`, for scores whose first axis is `outputs_read`."""
        margins = []
        for choice in self.choices:
            if self.outputs:
                leads = [scores[0] if choice == ABOVE else -scores[0]]
            else:
                leads = [scores[choice] - scores[rival] for rival in self._rivals(choice)]
            limits = [clamped(limit, FAR // 2) for limit in self.surely(side, choice)]  # a lead can be two scores
            margins.append(np.min([lead - limit for lead, limit in zip(leads, limits)], axis=0))
        return np.argmax(margins, axis=0), np.max(margins, axis=0)

    def label(self, side: int, choice: int) -> Label:
        """The choice as it is shown."""
        model = self.pair.space.model
        if not self.cutoffs or (model.classes and len(model.outputs) == 1):
            return model.classes[choice]
        return f"{'above' if choice == ABOVE else 'below'} {self.cutoffs[side]:.9g}"


@dataclass(frozen=True)
class JumpRule(Rule):
    """BELOW is at most the first of `cutoffs` and ABOVE at least the second, on both sides. Between them is no choice.

    Its `on_grid` gives each input every choice that the library may make, so a proof needs no caveat.
    """

    def goal(self, side: int, choice: int) -> Goal:
        assert self.outputs and self.cutoffs
        low, high = self.cutoffs
        interval = (high, None) if choice == ABOVE else (None, low)
        return goals.within(grid_of(self.pair, side), self.outputs[side], interval)

    def on_grid(self, side: int, choice: int) -> list[int]:
        return [_negated(limit.sure) for limit in self.goal(side, choice).limits if limit]

    def label(self, side: int, choice: int) -> Label:
        assert self.cutoffs
        return f"{'at least' if choice == ABOVE else 'at most'} {self.cutoffs[choice]:.9g}"


def _negated(limit: int) -> int:
    """The limit that −score passes exactly when score is at most `limit`."""
    return -limit - 1
