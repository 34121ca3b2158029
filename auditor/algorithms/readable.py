"""The term of an explanation or a rule, as people read it: short numbers, and what matters most first.

A feature matters by how far the plain bound rises when its literals are dropped, summed over the directions that the
goal limits. That takes no search, and is the same for either solver and on every run. It is a heuristic.
"""

from __future__ import annotations

from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from auditor.algorithms.context import Context
from auditor.model.goal import Goal
from auditor.model.score import Box, Score
from auditor.model.space import Row
from auditor.model.term import Term

if TYPE_CHECKING:
    from auditor.model.rises import Rises

_laid_out: WeakKeyDictionary[Score, Rises] = WeakKeyDictionary()


def readable_term(context: Context, box: Box, row: Row | None, goal: Goal) -> Term:
    """The term of the box. Features that matter equally keep the model's order."""
    space = context.space
    term = space.term(box)
    order = term.features
    if len(order) > 1:
        limited = [score for score, limit in zip(context.directions(goal).scores, goal.limits) if limit]
        per_direction = [_rises_of(score)(box) for score in limited]
        matters = dict(zip(space.names, map(sum, zip(*per_direction))))
        order.sort(key=lambda name: -matters.get(name, 0))
    return term.rounded(space.named(row) if row else None, order)


def _rises_of(score: Score) -> Rises:
    if score not in _laid_out:
        from auditor.model.rises import Rises  # only now, since it loads numba

        _laid_out[score] = Rises(score)
    return _laid_out[score]
