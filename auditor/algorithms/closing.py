"""What a display is shown of one end of a range, while a search closes in on it."""

from __future__ import annotations

from auditor.algorithms.context import UP
from auditor.model.space import Space
from auditor.solvers.budget import Budget
from auditor.solvers.monitor import Closing


def closing_end(direction: int, units: str, value: float, ceiling: float) -> Closing:
    """From the bounds on the direction's own figure, which for DOWN is minus that of the range."""
    return Closing("highest", value, ceiling, units) if direction == UP else Closing("lowest", -ceiling, -value, units)


def watching_end(space: Space, direction: int, budget: Budget) -> Budget:
    """All that is left of the budget, for maximising one direction of a score. Its bounds are shown as predictions."""
    link = space.model.link

    def show(value: int, ceiling: int) -> None:
        units = "score" if link.name == "softmax" else "output"
        end = closing_end(direction, units, space.grid.real(value), space.grid.real(ceiling))
        budget.show(end._replace(low=link.of(end.low), high=link.of(end.high)))

    return budget.watched(show)
