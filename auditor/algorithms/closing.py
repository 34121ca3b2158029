"""What a display is shown of one end of a range, while a search closes in on it."""

from __future__ import annotations

import math

from auditor.algorithms.context import UP
from auditor.model.space import Space
from auditor.solvers.budget import Budget
from auditor.solvers.monitor import Closing

_ALIKE = 1e-6
_WIDE_GAP = 0.01  # between two scores


def closing_end(direction: int, units: str, value: float, ceiling: float) -> Closing:
    """From the bounds on the direction's own figure, which for DOWN is minus that of the range."""
    return Closing("highest", value, ceiling, units) if direction == UP else Closing("lowest", -ceiling, -value, units)


def watching_end(space: Space, direction: int, budget: Budget) -> Budget:
    """All that is left of the budget, for maximising one direction of a score.

    Its bounds are shown as predictions, unless those look alike, as at the ends of a sigmoid.
    """
    link = space.model.link

    def show(value: int, ceiling: int) -> None:
        scores = closing_end(direction, "score", space.grid.real(value), space.grid.real(ceiling))
        outputs = scores._replace(low=link.of(scores.low), high=link.of(scores.high), units="output")
        hides_gap = math.isclose(outputs.low, outputs.high, rel_tol=_ALIKE) and scores.high - scores.low > _WIDE_GAP
        budget.show(scores if link.name == "softmax" or hides_gap else outputs)

    return budget.watched(show)
