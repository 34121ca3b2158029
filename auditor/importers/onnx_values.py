"""What an ONNX tensor can hold after the trees, as a function of one row. All of it carries the truth.

A score is a weighted sum of what tree operators give. It keeps count of the roundings that onnxruntime makes on the
way, since those decide the allowance δ.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from auditor.errors import InputError
from auditor.importers.ensemble import UNIT, counted
from auditor.importers.onnx_graph import MOST_STEPS
from auditor.importers.trees import Tree
from auditor.model.stages import Affine, Named, Stage, through

EXP = Named("exp")
SIGMOID = Named("sigmoid")
MOST_PARTS = 20_000  # of one sum
AUDIT_THE_SOURCE = "audit the model that the file was exported from"


@dataclass(frozen=True, eq=False)
class Source:
    """One score of a tree operator, before its post_transform."""

    operator: int  # its place among the graph's tree operators
    trees: list[Tree]  # all of that operator's
    output: int  # the one of theirs that is added up
    column: int  # where onnxruntime writes the result

    @cached_property
    def leaf_ends(self) -> tuple[float, float]:
        """The sum of the trees' smallest leaves, and that of their largest, each taken beyond 0."""
        low = high = 0.0
        for tree in self.trees:
            if self.output in tree.outputs:
                leaves = tree.value[tree.left < 0, list(tree.outputs).index(self.output)]
                low += leaves.min(initial=0)
                high += leaves.max(initial=0)
        return low, high


class Part(NamedTuple):
    source: Source
    factors: tuple[float, ...] = ()  # kept apart, since the model's hash shows how its leaves were rounded

    @property
    def weight(self) -> float:
        return math.prod(self.factors)


@dataclass(frozen=True)
class Number:
    """`stages` applied to a score, which is `base` plus the weighted leaves of the parts."""

    parts: tuple[Part, ...]
    base: float
    base_ends: tuple[float, float]  # of this and the other scores of its operator, which share one slack
    precision: str
    extra_operations: int
    slack: float = 0.0
    shift: float = 0.0  # the score, less the weighted results of the operators, which hold their own bases
    stages: tuple[Stage, ...] = ()

    def then(self, *stages: Stage) -> Number:
        counted(len(self.stages) + len(stages), "operators in a row after the trees", MOST_STEPS)
        return replace(self, stages=self.stages + stages)

    def times(self, factor: float) -> Number:
        if self.stages == (EXP,) and factor > 0:
            return self._rescaled(1.0, math.log(factor))
        if self.stages:
            return self if factor == 1 else self.then(Affine(factor, 0))
        # A base of 0 takes the factor's sign. The model's hash tells -0.0 from 0.0, and stored certificates name it.
        return self._rescaled(factor, math.copysign(0.0, factor))

    def plus(self, amount: float) -> Number:
        return self.then(Affine(1, amount)) if self.stages else self._rescaled(1.0, amount)

    def taken_from(self, amount: float) -> Number:
        return self.then(Affine(-1, amount)) if self.stages else self._rescaled(-1.0, amount)

    def _rescaled(self, scale: float, shift: float) -> Number:
        """With the score scale · score + shift, and an allowance for the roundings that this adds."""
        parts = self.parts
        if scale != 1:
            parts = tuple(Part(part.source, (*part.factors, scale)) for part in parts)
            counted(max(len(part.factors) for part in parts), "factors of one score", MOST_STEPS)
        first, last = (end * scale for end in self.base_ends)
        operations = self.extra_operations + 2
        slack = self.slack * abs(scale)
        if shift != 0:  # it may cancel a base that the library has already added, with its share of every rounding
            slack += _roundings(parts, operations, self.precision) * max(abs(first), abs(last))
        return replace(
            self,
            parts=parts,
            base=self.base * scale + shift,
            base_ends=(first + shift, last + shift),
            extra_operations=operations,
            slack=slack,
            shift=self.shift * scale + shift,
        )

    @cached_property
    def weights(self) -> dict[Source, float]:
        weights: dict[Source, float] = defaultdict(float)
        for part in self.parts:
            weights[part.source] += part.weight
        return dict(weights)

    def ends(self) -> tuple[float, float]:
        """Two numbers between which it lies, but for rounding."""
        by_part = [sorted(end * part.weight for end in part.source.leaf_ends) for part in self.parts]
        low, high = sorted(through(self.stages, self.base + np.sum(by_part, axis=0)).tolist())
        return low, high

    def error(self) -> float:
        """How far onnxruntime's score can be from the exact one."""
        leaves = sum(abs(part.weight) * float(np.ptp(part.source.leaf_ends)) for part in self.parts)
        return self.slack + _roundings(self.parts, self.extra_operations, self.precision) * (abs(self.base) + leaves)


def _roundings(parts: Sequence[Part], extra_operations: int, precision: str) -> float:
    """A bound on the relative error of adding up these trees."""
    trees = sum(len(part.source.trees) for part in parts)
    return 2 * (trees + extra_operations) * UNIT[precision]


def coarsest(numbers: Sequence[Number]) -> str:
    return "float32" if any(number.precision == "float32" for number in numbers) else "float64"


def total(numbers: Sequence[Number]) -> Number:
    """Their sum, in whatever order it is made."""
    if len(numbers) == 1:
        return numbers[0]
    if any(number.stages for number in numbers):
        raise InputError(
            "it adds up predictions after a function such as a sigmoid, so the result is no function of one sum of "
            "trees; fit a CalibratedClassifierCV with ensemble=False, and otherwise export each model on its own"
        )
    counted(sum(len(number.parts) for number in numbers), "scores in one sum", MOST_PARTS)
    parts = tuple(part for number in numbers for part in number.parts)
    precision = coarsest(numbers)
    operations = max(number.extra_operations for number in numbers) + 2 * len(numbers)
    bases = sum(abs(number.base) for number in numbers)  # which may cancel, though their rounding errors do not
    slack = sum(number.slack for number in numbers) + _roundings(parts, operations, precision) * bases
    base = math.fsum(number.base for number in numbers)
    shift = math.fsum(number.shift for number in numbers)
    return Number(parts, base, (base, base), precision, operations, slack, shift)


@dataclass(frozen=True)
class Share:
    """One of the results of a softmax."""

    scores: tuple[Number, ...]
    place: int


def shares(scores: Sequence[Number]) -> list[Share]:
    shared = tuple(scores)
    return [Share(shared, place) for place in range(len(shared))]


@dataclass(frozen=True)
class Decision:
    """The label of the largest of the values or, if there is only one, the second label where it is above `cutoff`."""

    values: tuple[Number | Share, ...]
    labels: tuple[Any, ...]
    cutoff: float = 0.5
    slack: float = 0.0  # how far from that rule onnxruntime's decision can be, in the score, beyond its own rounding


def same(first: Any, second: Any) -> bool:
    """Whether two values are equal on every row, but for rounding."""
    if isinstance(first, Share) and isinstance(second, Share):
        return first.place == second.place and first.scores is second.scores
    if isinstance(first, Number) and isinstance(second, Number):
        return (first.weights, first.base, first.stages) == (second.weights, second.base, second.stages)
    return False


def constant_sum(first: Any, second: Any) -> float | None:
    """What two values add up to, if that is the same on every row, as for the probabilities of two classes."""
    if not isinstance(first, Number) or not isinstance(second, Number):
        return None
    if second.stages:
        return 1.0 if same(first, second.taken_from(1.0)) else None
    cancel = first.weights == {source: -weight for source, weight in second.weights.items()}
    return first.base + second.base if cancel and not first.stages else None
