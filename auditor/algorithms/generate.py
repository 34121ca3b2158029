"""G: from a term that explains a row to one from which no literal can go. E follows, on the term that G returns.

The start is safe, and the oracle's `grow` returns only a box that it has proven safe. So the result explains the row
under any budget; more budget makes it shorter, and its range tighter. `require`, `_require_safe` and `grow` carry the
truth. The ranks and the shares of the budget decide only which explanation is found.

After Audemard, Bellart, Lagniez and Marquis, Computing Abductive Explanations for Boosted Regression Trees (2023).
"""

from __future__ import annotations

from collections.abc import Sequence

from auditor.algorithms.context import Context
from auditor.algorithms.explanation import Explanation, Generated
from auditor.algorithms.outcome import require, safe_limits
from auditor.errors import InputError, UndecidedError
from auditor.model.goal import Goal
from auditor.model.score import Box, Point, box_of, inside
from auditor.model.space import Row
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Grown, Growth, Oracle, Peak

_G_SHARE = 0.85  # of the budget; E has what G leaves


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
) -> Explanation:
    """An explanation of the row, with its range.

    It is grown from `start`, by default the row's own cells. That must explain the row, which is checked unless the
    caller has already `proven` it. `widen`, `frame` and `rank` are those of `Growth`.
    """
    point = context.space.point(row)
    oracle = context.directions(goal)
    require(context, goal, point)
    if start is not None:
        if not inside(point, start):
            raise InputError("the start term does not cover the row")
        if not proven:
            _require_safe(context, row, goal, start, budget)
    task = Growth(
        point=point,
        box=start or box_of(point),
        limits=safe_limits(goal),
        frame=frame or context.space.layout.full,
        rank=rank or [0] * len(point),
        widen=widen,
    )
    grown = oracle.grow(task, budget.share(_G_SHARE))
    grown = grown._replace(peaks=_all_peaks(oracle, task, grown, budget))
    return Explanation(Generated(context, row, goal, task, grown, budget.reason))


def _require_safe(context: Context, row: Row, goal: Goal, start: Box, budget: Budget) -> None:
    """Raise unless it is proven that every input in `start` meets the goal."""
    oracle = context.directions(goal)
    for direction, limit in safe_limits(goal).items():
        answer = oracle.decide(start, {direction: limit}, budget)
        if answer.witness:
            example = context.space.named(context.space.witness(answer.witness, near=row))
            raise InputError(f"the start term does not explain the row: {example} leaves the interval")
        if not answer.decided:
            raise UndecidedError("the budget ran out before the start term was proven", budget.reason)


def _all_peaks(oracle: Oracle, task: Growth, grown: Grown, budget: Budget) -> dict[int, Peak]:
    """E: every direction's peak on the grown box, going on from those that G found on its way."""
    count = len(oracle.scores)
    peaks = {}
    for direction in range(count):
        peak = grown.peaks.get(direction)
        equal_part = 1 / (count - direction)
        if peak is None:
            peak = oracle.maximise(direction, grown.box, budget.share(equal_part), task.point)
        elif not peak.exact and not budget.spent:
            later = oracle.maximise(direction, grown.box, budget.share(equal_part), peak.witness)
            peak = _with_lower_ceiling(peak, later)
        limit = task.limits.get(direction)
        if limit is not None and peak.ceiling > limit:  # G has proven the limit, which is the better ceiling
            peak = peak._replace(ceiling=limit, proof=None)
        peaks[direction] = peak
    return peaks


def _with_lower_ceiling(earlier: Peak, later: Peak) -> Peak:
    """The later witness, under whichever ceiling is lower, with that ceiling's proof."""
    if later.ceiling < earlier.ceiling:
        return later
    return earlier._replace(value=later.value, witness=later.witness)
