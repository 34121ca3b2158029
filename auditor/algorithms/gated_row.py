"""The least work that tells on which side of a gate's limits one row lies.

A gate needs no minimum, only ranges that do not straddle its limits. The ranges are certified at every moment, so all
of this file is a heuristic: it decides which of them to narrow.
"""

from __future__ import annotations

from collections.abc import Sequence

from auditor.algorithms.minimum import Shortest
from auditor.algorithms.outcome import Posed, require
from auditor.errors import InputError, UndecidedError
from auditor.solvers.budget import Budget

_TURN_SHARE = 0.5  # of what is left of the budget, for a search that another may follow


class GatedRow:
    """Up to three searches, each of which holds a certified range of a number of features.

    `fewest` is for the shortest explanation; `forbidden` for the fewest of the `never_needs` that an explanation names;
    and `previous` for the shortest under the previous model, if the row can be explained there.
    """

    def __init__(self, posed: Posed, never_needs: Sequence[str], previous: Posed | None, widen: bool) -> None:
        self.fewest = Shortest(*posed, widen=widen)
        self.forbidden: Shortest | None = None
        if never_needs:
            weights = {name: 1.0 if name in never_needs else 0.0 for name in posed.context.space.names}
            self.forbidden = Shortest(*posed, weights)
        self.previous: Shortest | None = None
        if previous and _can_be_explained(previous):
            self.previous = Shortest(*previous)

    def settle(self, thresholds: Sequence[int], max_growth: int | None, budget: Budget) -> None:
        """Narrow the ranges until each lies on one side of its limits, or the budget is spent."""
        if self.forbidden:
            self.forbidden.settle([0], budget.share(_TURN_SHARE))
        self.fewest.settle(thresholds, budget.share(1 if max_growth is None else _TURN_SHARE))
        if self.previous and max_growth is not None:
            _settle_growth(self.fewest, self.previous, max_growth, budget)


def _can_be_explained(posed: Posed) -> bool:
    try:
        require(posed.context, posed.goal, posed.point)
    except (InputError, UndecidedError):
        return False
    return True


def _settle_growth(new: Shortest, old: Shortest, limit: int, budget: Budget) -> None:
    """Narrow either range until new − old is known to be within the limit, or past it, or neither moves."""
    while True:
        before = (new.range, old.range)
        new_bottom, new_top = new.range
        old_bottom, old_top = old.range
        if new_top - old_bottom <= limit or new_bottom - old_top > limit:
            return
        if new_bottom - limit > old_bottom:  # the row can pass only if the previous model's bottom rises
            old.settle([new_bottom - limit - 1], budget.share(_TURN_SHARE))
        else:
            new.settle([old_bottom + limit], budget.share(_TURN_SHARE))
        if (new.range, old.range) == before:  # the bottoms are stuck, so ask about the tops
            old.settle([new_top - limit - 1], budget.share(_TURN_SHARE))
            _, old_top = old.range
            new.settle([old_top + limit], budget.share(_TURN_SHARE))
        if (new.range, old.range) == before:
            return
