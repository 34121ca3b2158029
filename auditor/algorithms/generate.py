"""G: from a term that explains a row to one from which no literal can go. E follows, on the term that G returns.

The start is safe, and the oracle's `grow` returns only a box that it has proven safe. So the result explains the row
under any budget; more budget makes it shorter, and its range tighter. `require`, `_require_safe` and `grow` carry the
truth. The ranks decide only which explanation is found. G may use the whole budget, and E has what it leaves.

After Audemard, Bellart, Lagniez and Marquis, Computing Abductive Explanations for Boosted Regression Trees (2023).
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from auditor.algorithms.context import Context
from auditor.algorithms.evaluate import close_peaks
from auditor.algorithms.explanation import Explanation, Generated
from auditor.algorithms.outcome import require, safe_limits
from auditor.errors import InputError, UndecidedError
from auditor.model.goal import Goal
from auditor.model.score import Box, Point, box_of, inside
from auditor.model.space import Row
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Grown, Growth, Oracle, Peak


def direct_reason(context: Context, goal: Goal, point: Point) -> Box:
    """The conjunction of the row's paths through the trees."""
    layout = context.space.layout
    box = list(layout.full)
    for score in context.directions(goal).scores:
        for split, takes_yes in score.path(point):
            yes = score.yes(split)
            box[split.variable] &= yes if takes_yes else ~yes
    for v, cell in enumerate(point):
        if layout.run[v] > layout.ordered[v]:  # zeros count as missing, so the paths need not leave one run
            box[v] = 1 << cell
    return tuple(box)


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
    peaks: Mapping[int, Peak] | None = None,
) -> Explanation:
    """An explanation of the row, with its range.

    It is grown from `start`, by default the row's own cells. That must explain the row, which is checked unless the
    caller has already `proven` it. `widen`, `frame`, `rank` and `peaks` are those of `Growth`.
    """
    point = context.space.point(row)
    oracle = context.directions(goal)
    require(context, goal, point)
    if start is not None:
        if not inside(point, start):
            raise InputError("the start term does not cover the row")
        if not proven:
            peaks = _require_safe(context, row, goal, start, budget)
    task = Growth(
        point=point,
        box=start or box_of(point),
        limits=safe_limits(goal),
        frame=frame or context.space.layout.full,
        rank=rank or [0] * len(point),
        widen=widen,
        peaks=peaks,
    )
    grown = grow(oracle, task, budget)
    grown = grown._replace(peaks=_all_peaks(oracle, task, grown, budget))
    return Explanation(Generated(context, row, goal, task, grown, budget.reason))


def grow(oracle: Oracle, task: Growth, budget: Budget) -> Grown:
    """G alone. If it ends with no proof and the start has one, the start is kept, since proving can take long."""
    grown = Grown(task.box, (), {}) if task.peaks and budget.is_late else oracle.grow(task, budget)
    if grown.peaks or not task.peaks:
        return grown
    return Grown(task.box, grown.witnesses if grown.box == task.box else (), task.peaks)


def _require_safe(context: Context, row: Row, goal: Goal, start: Box, budget: Budget) -> dict[int, Peak]:
    """The peaks that prove that every input in `start` meets the goal. It raises if there are none."""
    oracle = context.directions(goal)
    point = context.space.point(row)
    peaks = {}
    for direction, limit in safe_limits(goal).items():
        answer = oracle.decide(start, {direction: limit}, budget, prove=True)
        if answer.witness:
            example = context.space.named(context.space.witness(answer.witness, near=row))
            raise InputError(f"the start term does not explain the row: {example} leaves the interval")
        if not answer.decided:
            raise UndecidedError("the budget ran out before the start term was proven", budget.reason)
        peaks[direction] = Peak(oracle.values(point)[direction], point, limit, answer.proof)
    return peaks


def _all_peaks(oracle: Oracle, task: Growth, grown: Grown, budget: Budget) -> dict[int, Peak]:
    """E: every direction's peak on the grown box, going on from those that G found on its way."""
    peaks = dict(enumerate(close_peaks(oracle, grown.box, range(len(oracle.scores)), budget, task.point, grown.peaks)))
    for direction, limit in task.limits.items():
        if peaks[direction].ceiling > limit:  # G has proven the limit, which is the better ceiling
            peaks[direction] = peaks[direction]._replace(ceiling=limit, proof=None)
    return peaks
