"""The least work that tells on which side of a gate's limits one row lies."""

from __future__ import annotations

from collections.abc import Sequence

from auditor.algorithms.minimum import Shortest
from auditor.algorithms.outcome import Posed, require
from auditor.errors import InputError, UndecidedError
from auditor.solvers.budget import Budget


class GatedRow:
    """Up to three searches, each of which holds a certified range of a number of features.

    `fewest` is for the shortest explanation; `forbidden` for the fewest of the `never_needs` that an explanation names;
    and `previous` for the shortest under the previous model, if the row can be explained there.
    """

    def __init__(self, posed: Posed, never_needs: Sequence[str], previous: Posed | None, widen: bool) -> None:
        self.fewest = Shortest(*posed, widen=widen)
        self.forbidden = None
        if never_needs:
            weights = {name: float(name in never_needs) for name in posed.context.space.names}
            self.forbidden = Shortest(*posed, weights)
        self.previous = Shortest(*previous) if previous and _can_be_explained(previous) else None

    def settle(self, thresholds: Sequence[int], max_growth: int | None, budget: Budget) -> None:
        """Narrow the ranges until each lies on one side of its limits, or the budget is spent."""
        if self.forbidden:
            self.forbidden.settle([0], budget.share(0.5))
        self.fewest.settle(thresholds, budget.share(1 if max_growth is None else 0.5))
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
        (new_bottom, new_top), (old_bottom, old_top) = before
        if new_top - old_bottom <= limit or new_bottom - old_top > limit:
            return
        if new_bottom - limit > old_bottom:  # only the previous model can still save the row
            old.settle([new_bottom - limit - 1], budget.share(0.5))
        else:
            new.settle([old_bottom + limit], budget.share(0.5))
        if (new.range, old.range) == before:  # that end is stuck, so try the other
            old.settle([new_top - limit - 1], budget.share(0.5))
            new.settle([old.range[1] + limit], budget.share(0.5))
        if (new.range, old.range) == before:
            return
