"""The guaranteed range of the prediction along one feature: E on each stretch of it."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

from auditor.algorithms.context import Context
from auditor.algorithms.evaluate import Range, evaluate
from auditor.model.term import Term
from auditor.model.variable import cells_in, run_of
from auditor.solvers.budget import Budget


@dataclass(frozen=True, eq=False)
class Profile:
    """Each step's range is proven to hold; the status is proven when each is also exact."""

    feature: str
    steps: dict[str, Range]  # by the literal on the feature, in its order, with *missing* last
    reason: str | None  # why some step is not known to be exact

    @property
    def status(self) -> str:
        return "undecided" if self.reason else "proven"


def profile(context: Context, feature: str, term: Term, output: int, budget: Budget, steps: int = 20) -> Profile:
    """Numbers are cut at the model's thresholds, into at most `steps` stretches. Every other cell is a step too."""
    space = context.space
    index = space.index(feature)
    v, cells = space.variables[index], list(cells_in(space.box(term)[index]))
    numbers = [cell for cell in cells if cell < len(v.low)]
    count = min(steps, len(numbers))
    edges = [numbers[0] + len(numbers) * i // count for i in range(count + 1)] if numbers else []
    stretches = [run_of(a, b - 1) for a, b in pairwise(edges)] + [1 << cell for cell in cells[len(numbers) :]]
    others = {space.variables[space.index(name)]: values for name, values in term.parts.items()}
    ranges = {}
    for done, stretch in enumerate(stretches):
        values = v.values(stretch) & others[v] if v in others else v.values(stretch)
        share = budget.share(1 / (len(stretches) - done))
        ranges[str(Term({v: values}))] = evaluate(context, space.where(Term(others | {v: values})), output, share)
    reason = next((step.reason for step in ranges.values() if step.reason), None)
    if reason is None and space.blurred:
        reason = "blurred"
    return Profile(v.name, ranges, reason)
