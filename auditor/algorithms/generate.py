"""G: from a term that explains a row to one from which no literal can go. E follows, on the term that G returns.

After Audemard, Bellart, Lagniez and Marquis, Computing Abductive Explanations for Boosted Regression Trees (2023).
"""

from __future__ import annotations

from collections.abc import Sequence

from auditor.algorithms.context import Context
from auditor.algorithms.explanation import Explanation
from auditor.algorithms.outcome import require
from auditor.errors import InputError, UndecidedError
from auditor.model.goal import Goal
from auditor.model.score import Box, Point, box_of, inside
from auditor.model.space import Row
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Growth, Peak

_G_SHARE = 0.85  # of the budget; E has what G leaves


def direct_reason(context: Context, goal: Goal, point: Point) -> Box:
    """The conjunction of the row's paths through the trees, narrowed to a run where zeros count as missing."""
    layout, box = context.space.layout, list(context.space.layout.full)
    for score in context.directions(goal).scores:
        for split, yes in score.path(point):
            box[split.variable] &= score.yes(split) if yes else ~score.yes(split)
    return tuple(1 << c if run > ordered else cells for cells, c, run, ordered in zip(box, point, *layout[1:]))


def explain(
    context: Context,
    row: Row,
    goal: Goal,
    budget: Budget,
    *,
    widen: bool = True,
    start: Box | None = None,
    frame: Box | None = None,
    rank: Sequence[int] | None = None,
    proven: bool = False,
) -> Explanation:
    """`start`, by default the row's own cells, must explain the row: that is checked, unless it is already `proven`.

    Cells outside `frame` are never added.
    """
    point, oracle = context.space.point(row), context.directions(goal)
    require(context, goal, point)
    limits = {i: limit.safe for i, limit in enumerate(goal.limits) if limit}
    if start is not None:
        if not inside(point, start):
            raise InputError("the start term does not cover the row")
        for i, limit in () if proven else limits.items():
            answer = oracle.decide(start, {i: limit}, budget)
            if answer.witness:
                example = context.space.named(context.space.witness(answer.witness, near=row))
                raise InputError(f"the start term does not explain the row: {example} leaves the interval")
            if not answer.decided:
                raise UndecidedError("the budget ran out before the start term was proven", budget.reason)
    task = Growth(
        point, start or box_of(point), limits, frame or context.space.layout.full, rank or [0] * len(point), widen
    )
    grown = oracle.grow(task, budget.share(_G_SHARE))
    peaks: list[Peak] = []
    for i in range(len(goal.limits)):
        peak = grown.peaks.get(i)
        if not peak or not (peak.exact or budget.spent):
            better = oracle.maximise(
                i, grown.box, budget.share(1 / (len(goal.limits) - i)), peak.witness if peak else point
            )
            peak = (
                better
                if not peak or better.ceiling < peak.ceiling
                else peak._replace(value=better.value, witness=better.witness)
            )
        peaks.append(
            peak if peak.ceiling <= limits.get(i, peak.ceiling) else peak._replace(ceiling=limits[i], proof=None)
        )
    return Explanation(context, row, task, goal, grown._replace(peaks=dict(enumerate(peaks))), budget.reason)
