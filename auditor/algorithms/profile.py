"""The guaranteed range of the prediction along one feature: E on each stretch of it.

Each step is a range of its own term, with its own certificate, so how the feature is cut changes no claim's truth.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from auditor.algorithms.context import Context
from auditor.algorithms.evaluate import AnyRange, evaluate
from auditor.algorithms.existence import NoInputError, require_input
from auditor.algorithms.turns import equal_turns
from auditor.evidence.certificate import Certificate
from auditor.model.space import Space
from auditor.model.term import Term
from auditor.model.variable import Variable, cells_in, lowest, run_of
from auditor.solvers.budget import Budget

Find = Callable[[Context, Term, int, Budget], AnyRange]  # the range of an output on a term


@dataclass(frozen=True, eq=False)
class Profile:
    """Each step's range is proven to hold; the status is proven when each is also exact."""

    feature: str
    steps: dict[str, AnyRange]  # by the literal on the feature, in its order, with *missing* last
    reason: str | None  # why some step is not known to be exact
    empty: dict[str, tuple[Term, Certificate]]  # the stretches that no input reaches, by their literals

    @property
    def status(self) -> str:
        return "undecided" if self.reason else "proven"


def profile(
    context: Context, feature: str, term: Term, output: int, budget: Budget, steps: int = 20, find: Find = evaluate
) -> Profile:
    """The range on each stretch of the feature, within `term`. The stretches share the budget equally."""
    require_input(context, term)
    stretches = stretches_along(context.space, feature, term, steps)
    ranges: dict[str, AnyRange] = {}
    empty = {}

    def is_open(literal: str) -> bool:
        return literal in ranges and ranges[literal].reason not in (None, "rounding")

    for literal, share in equal_turns(list(stretches), is_open, budget):
        share.where = literal
        try:
            found = find(context, stretches[literal], output, share)
        except NoInputError as error:
            empty[literal] = stretches[literal], error.certificate
        else:
            ranges[literal] = narrower(found, ranges.get(literal, found))
    reason = next((step.reason for step in ranges.values() if step.reason), None)
    if reason is None and context.space.blurred:
        reason = "blurred"
    return Profile(context.space.names[context.space.index(feature)], ranges, reason, empty)


def narrower(later: AnyRange, earlier: AnyRange) -> AnyRange:
    """The better of two ranges of one term."""
    return later if later.exact or later.upper - later.lower <= earlier.upper - earlier.lower else earlier


def stretches_along(space: Space, feature: str, term: Term, steps: int) -> dict[str, Term]:
    """The term narrowed to each stretch of the feature, under the literal that shows the stretch."""
    v = space.index(feature)
    variable = space.variables[v]
    given = {space.variables[space.index(name)]: values for name, values in term.parts.items()}
    stretches = {}
    for cells in _stretches(variable, space.box(term)[v], steps):
        values = variable.values(cells)
        if variable in given:  # the term can cut a cell
            values = values & given[variable]
        stretches[str(Term({variable: values}).rounded())] = space.where(Term(given | {variable: values}))
    return stretches


def _stretches(variable: Variable, cells: int, most: int) -> list[int]:
    """The numeric cells in at most `most` runs of nearly equal length, and then every other cell on its own."""
    numbers = cells & run_of(0, len(variable.low) - 1)
    others = [1 << cell for cell in cells_in(cells & ~numbers)]
    if not numbers:
        return others
    count = min(most, numbers.bit_count())
    edges = [lowest(numbers) + numbers.bit_count() * step // count for step in range(count + 1)]
    return [run_of(start, end - 1) for start, end in pairwise(edges)] + others
