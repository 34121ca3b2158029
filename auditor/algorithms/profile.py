"""The guaranteed range of the prediction along one feature: E on each stretch of it."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from auditor.algorithms.context import Context
from auditor.algorithms.evaluate import Range, evaluate
from auditor.algorithms.phrases import REASONS
from auditor.errors import InputError
from auditor.evidence.certificate import Certificate
from auditor.model.term import Term
from auditor.model.variable import cells_in, run_of
from auditor.solvers.budget import Budget


@dataclass(frozen=True, eq=False)
class Profile:
    """Each step's range is proven to hold; the status is proven when each is also exact."""

    feature: str
    status: str
    sentence: str
    steps: dict[str, Range]  # by the literal on the feature, in its order, with *missing* last

    @property
    def certificates(self) -> list[Certificate]:
        return [step.certificate for step in self.steps.values()]

    def to_json(self) -> dict[str, Any]:
        steps = [
            {"literal": literal, "values": step.term.parts[self.feature].to_json(), **step.to_json()}
            for literal, step in self.steps.items()
        ]
        return {"status": self.status, "sentence": self.sentence, "feature": self.feature, "steps": steps}


def profile(context: Context, feature: str, term: Term, output: int, budget: Budget, steps: int = 20) -> Profile:
    """Numbers are cut at the model's thresholds, into at most `steps` stretches. Every other cell is a step too."""
    if type(steps) is not int or steps < 1:
        raise InputError(f"`steps` must be a whole number, at least 1, not {steps!r:.40}")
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
    lowest, highest = min(ranges, key=lambda k: ranges[k].lower), max(ranges, key=lambda k: ranges[k].upper)
    what = "the score" if space.model.link.name == "softmax" else "the prediction"
    sentence = (
        f"For {term}, in {len(ranges)} steps along {v.name}, {what} is at least {ranges[lowest].lower:.9g} "
        f"(where {lowest}) and at most {ranges[highest].upper:.9g} (where {highest})."
    )
    if loose := [step.reason for step in ranges.values() if step.reason]:
        sentence += f" In {len(loose)} of them the range holds but is not exact, since {REASONS[loose[0]]}."
    elif space.blurred:
        sentence += f" That is not known to be exact, since {REASONS['blurred']}."
    return Profile(v.name, "undecided" if loose or space.blurred else "proven", sentence, ranges)
