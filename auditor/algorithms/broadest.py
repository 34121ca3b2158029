"""An explanation that covers many real rows: G, started from a broad box in place of the row's own cells.

It is proven, minimal and widest as any explanation is. That no other covers more rows is not claimed.
"""

from __future__ import annotations

from auditor.algorithms import generate
from auditor.algorithms.broad_box import HASTES, BroadBoxes, SafeBox
from auditor.algorithms.context import Context
from auditor.algorithms.crowd import Crowd
from auditor.algorithms.explanation import Explanation
from auditor.model.goal import Goal
from auditor.model.space import Row
from auditor.solvers.budget import Budget

# Shares of the budget that is left.
_USUAL_SHARE = 0.3  # for the explanation that is found without rows
_BOXES_SHARE = 0.8  # G and E have the rest
_SHARES_OF_BOXES = (0.7, 0.6, 1)  # for each haste. One box that is finished is worth more than three that are not


def broadest(context: Context, row: Row, goal: Goal, budget: Budget, crowd: Crowd) -> Explanation:
    """The broader of that explanation and the usual one, unless only the other is proven minimal."""
    usual = generate.explain(context, row, goal, budget.share(_USUAL_SHARE))  # it refuses a row that misses the goal
    point = context.space.point(row)
    crowd = crowd.meeting(goal)
    finder = BroadBoxes(context, goal)
    boxes: list[SafeBox] = []
    for_boxes = budget.share(_BOXES_SHARE)
    for haste, part in zip(HASTES, _SHARES_OF_BOXES, strict=True):
        share = for_boxes.share(part)
        boxes.append(finder.paste(finder.peel(point, crowd, haste, share), crowd, share))
    start = max(boxes, key=lambda safe: crowd.count(safe.box))
    broad = generate.explain(context, row, goal, budget, start=start.box, proven=True, peaks=start.peaks)

    best = max(usual, broad, key=lambda why: (why.minimal, crowd.count(why.box), why.widest, why.exact))
    if finder.cut_short or usual.reason or broad.reason or budget.timed_out or budget.lacked_memory:
        return best.cut_short(budget.reason)
    return best
