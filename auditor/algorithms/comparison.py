"""The answer to a question about pairs of inputs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from auditor.algorithms.sample import Found, RowCount
from auditor.evidence.certificate import Certificate
from auditor.model.feature import Label, Value
from auditor.model.pair import Pair
from auditor.model.score import Point
from auditor.model.space import Row
from auditor.model.term import Term


@dataclass(frozen=True)
class Example:
    """Two inputs for one model, or one input, twice, for a model and then its previous version."""

    inputs: tuple[dict[str, Value], ...]
    predictions: tuple[float, ...]  # in output units
    decisions: tuple[Label, ...] | None = None
    row: int | None = None  # the real row that is the first input


@dataclass(frozen=True, eq=False)
class Comparison:
    """The largest change lies in [lower, upper], in `units`. A question about decisions has no such range.

    A proof is about the integer scores: the library's own difference may deviate by `allowance`, in score units.
    A refutation clears that allowance.
    """

    status: str  # proven, refuted or undecided; with no limit to test, proven means that the range is exact
    _certify: Callable[[], Certificate | None] = field(repr=False)
    allowance: float
    reason: str | None = None  # why it is undecided or not exact: rounding, blurred, timeout, nodes or interrupted
    witness: Example | None = None  # attains `lower`, or changes the decision
    example: Example | None = None  # the worst affected real row
    rows: RowCount | None = None
    lower: float | None = None
    upper: float | None = None  # None if no bound was proven
    exact: bool = False
    limit: float | None = None
    units: str | None = None  # "output", or "score" where the model has a link

    @cached_property
    def certificate(self) -> Certificate | None:
        return self._certify()


def inputs(pair: Pair, term: Term, point: Point, near: Row | None = None) -> list[Row]:
    """Real inputs at a point of the pair. They are equal wherever their cells are."""
    first, second = pair.inputs(point)
    x = pair.space.witness(first, term, near)
    return [x, pair.space.witness(second, term, x)]


def example(
    pair: Pair, term: Term, outputs: Sequence[int], at: Found | Point, decisions: tuple[Label, ...] | None = None
) -> Example:
    point, index, near = (at.point, at.place, at.row) if isinstance(at, Found) else (at, None, None)
    space, predictions = pair.space, []
    for side, cells in enumerate(pair.inputs(point)):
        model = space.models[-side]
        needed = range(len(model.outputs)) if model.link.name == "softmax" else [outputs[side]]
        scores = [space.grid.real(pair.plain(side, o)(cells)) for o in needed]
        predictions.append(float(model.link(scores)[needed.index(outputs[side])]))
    return Example(tuple(map(space.named, inputs(pair, term, point, near))), tuple(predictions), decisions, index)
