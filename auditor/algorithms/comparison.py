"""The answer to a question about pairs of inputs, and the real inputs and predictions that show a witness.

The sides of a pair are FIRST and SECOND. With two models, the second input goes to the previous one.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from auditor.algorithms.context import Context
from auditor.algorithms.existence import require_input
from auditor.algorithms.sample import Tried, WorstRow
from auditor.evidence.certificate import Certificate
from auditor.model.feature import Label, Value
from auditor.model.grid import Grid
from auditor.model.links import RealPoint
from auditor.model.model import Model
from auditor.model.pair import Pair
from auditor.model.product import FIRST
from auditor.model.scope import Scope
from auditor.model.score import Point
from auditor.model.space import Row
from auditor.model.term import Term

PairWitness = WorstRow | Point  # a real row with its second input, or a point of the pair that the oracle found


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
    reason: str | None = None  # why it is undecided or not exact: rounding, blurred, or the budget's reason
    witness: Example | None = None  # attains `lower`, or changes the decision
    example: Example | None = None  # the worst affected real row
    tried: Tried | None = None
    lower: float | None = None
    upper: float | None = None  # None if no bound was proven
    exact: bool = False
    limit: float | None = None
    units: str | None = None  # output, score or percent

    @cached_property
    def certificate(self) -> Certificate | None:
        return self._certify()


def model_of(pair: Pair, side: int) -> Model:
    """The model that gets this side's input."""
    return pair.space.models[0 if side == FIRST else -1]


def grid_of(pair: Pair, side: int) -> Grid:
    """That model's grid. Both sides' grids have the same unit."""
    return pair.space.grids[0 if side == FIRST else -1]


def scope_of(context: Context, pair: Pair, term: Term) -> Scope | None:
    """That of the pairs within the term, once some input is known to satisfy it. None if no variables are tied."""
    if require_input(context, term) is None:
        return None
    return context.scope.paired(pair.twins).within(term)


def point_of(witness: PairWitness) -> Point:
    return witness.point if isinstance(witness, WorstRow) else witness


def inputs(pair: Pair, term: Term, witness: PairWitness) -> list[Row]:
    """The witness's two real inputs. Unless variables are tied, they are equal wherever their cells are."""
    point = point_of(witness)
    if isinstance(point, RealPoint):
        return list(pair.inputs(point.values))
    first_point, second_point = pair.inputs(point)
    real_row = witness.row if isinstance(witness, WorstRow) else None
    first = pair.space.witness(first_point, term, near=real_row)
    second = pair.space.witness(second_point, term, near=first)
    return [first, second]


def example(
    pair: Pair, term: Term, outputs: Sequence[int], witness: PairWitness, decisions: tuple[Label, ...] | None = None
) -> Example:
    """The witness as it is shown, with each side's prediction for its one of the `outputs`."""
    points = pair.inputs(point_of(witness))
    return Example(
        inputs=tuple(map(pair.space.named, inputs(pair, term, witness))),
        predictions=tuple(_prediction(pair, side, outputs[side], point) for side, point in enumerate(points)),
        decisions=decisions,
        row=witness.place if isinstance(witness, WorstRow) else None,
    )


def _prediction(pair: Pair, side: int, output: int, point: Point) -> float:
    """One output of a side's model, in output units. Under softmax that takes all of its scores."""
    model = model_of(pair, side)
    needed = range(len(model.outputs)) if model.link.name == "softmax" else [output]
    scores = [pair.space.grid.real(pair.plain(side, each)(point)) for each in needed]
    return float(model.link(scores)[output]) if model.link.name == "softmax" else model.link.of(*scores)
