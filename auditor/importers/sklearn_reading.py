"""A scikit-learn estimator once it is read, and what wrappers do to one: apply a function to it, or add several up."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from auditor.errors import InputError
from auditor.importers import afterwards
from auditor.importers.columns import Array
from auditor.importers.ensemble import Ensemble
from auditor.importers.preprocessing import Input, Traced
from auditor.importers.sklearn_matrix import Matrix
from auditor.importers.trees import Tree
from auditor.importers.writing import check_node_count
from auditor.model.link import Link
from auditor.model.stages import Stage

_OWN_ROUNDINGS = 6  # of a weight, of its product with a leaf, and of the library's last division, with some to spare


@dataclass
class Reading:
    ensemble: Ensemble  # it has no features yet
    columns: list[Traced]  # what its trees read
    # These two serve the parity check, and are called only if the estimator is a fitted object.
    scores: Callable[[Any], Any]  # asks the library, given what the estimator takes
    typed: dict[Input, Callable[[Any], Any]] = field(default_factory=dict)  # gives a pandas column the dtype it needs
    foreign: list[Any] = field(default_factory=list)  # the estimators in it that are from other libraries
    decision_scale: float | None = None  # `decision_function` is the score times this; None if there is no such method
    probability_type: str = "float64"  # of what `predict_proba` gives

    @property
    def outputs(self) -> int:
        return len(self.ensemble.base)

    def feed(self, prepare: Callable[[Any], Any]) -> None:
        """Record that the estimator is given `prepare(data)`."""
        scores = self.scores
        self.scores = lambda data: scores(prepare(data))

    def follow(self, stages: Sequence[Stage]) -> None:
        """Predict what the stages make of the present prediction."""
        self._rescaled(afterwards.append(self.ensemble, stages))

    def rescale(self, times: float) -> None:
        self._rescaled(afterwards.rescale(self.ensemble, times, 0))

    def _rescaled(self, rescaling: afterwards.Rescaling) -> None:
        scores = self.scores
        self.scores = lambda data: rescaling(scores(data))
        self.decision_scale = None

    def predict_decision_function(self) -> None:
        """Make the score, and the prediction, what `decision_function` gives."""
        if self.decision_scale is None:
            raise InputError("its estimator has no `decision_function`")
        if self.decision_scale != 1:
            self.rescale(self.decision_scale)
        self.ensemble.link = Link()


Reader = Callable[[Any, Matrix], Reading]  # reads an estimator that is given this matrix


class Term(NamedTuple):
    """One member's part of a sum: its scores @ weights + constant."""

    member: Reading
    weights: Array  # its outputs × those of the sum
    constant: Array | float = 0.0


def weighted_sum(terms: Sequence[Term]) -> Reading:
    """The sum of the terms, with no link or classes, and with an allowance for every member's roundings and its own.

    The allowance grows with the sizes of the leaves and the base. Where those are smaller than what the library adds
    up, because parts have cancelled, the slack makes up the difference.
    """
    total = Ensemble([])
    columns: list[Traced] = []
    base = base_sizes = cancelled = slack = np.zeros(terms[0].weights.shape[1])
    node_count = 0
    for member, weights, constant in terms:
        sizes = np.abs(weights)
        for tree in member.ensemble.trees:
            weighted, lost = _weighted(tree, weights, first_column=len(columns))
            cancelled = cancelled + lost
            if len(weighted.outputs):
                total.trees.append(weighted)
            node_count += weighted.value.size
            check_node_count(node_count)
        columns += member.columns
        base = base + np.asarray(member.ensemble.base) @ weights + constant
        base_sizes = base_sizes + np.abs(member.ensemble.base) @ sizes + np.abs(constant)
        slack = slack + member.ensemble.slack * sizes.sum(axis=0)

    members = [term.member.ensemble for term in terms]
    addends = int(np.sum([np.count_nonzero(term.weights, axis=0) for term in terms], axis=0).max())
    total.base = base
    total.precision = "float32" if any(each.precision == "float32" for each in members) else "float64"
    total.extra_operations = max(each.extra_operations for each in members) + 2 * addends + _OWN_ROUNDINGS
    total.slack = float((slack + total.rounding * (cancelled + (base_sizes - np.abs(base)))).max())
    total.notes = list(dict.fromkeys(note for each in members for note in each.notes))

    def scores(data: Any) -> Any:
        return sum(
            np.asarray(member.scores(data), np.float64).reshape(-1, member.outputs) @ weights + constant
            for member, weights, constant in terms
        )

    typed = {each: cast for term in terms for each, cast in term.member.typed.items()}
    return Reading(total, columns, scores, typed, [each for term in terms for each in term.member.foreign])


def _weighted(tree: Tree, weights: Array, first_column: int) -> tuple[Tree, Array]:
    """The tree as a part of the sum; and for each output, how much of its largest leaf has cancelled."""
    is_leaf = tree.left < 0
    stored = np.where(is_leaf[:, None], tree.value, 0).astype(np.float64)
    rows = weights[list(tree.outputs)]
    reached = np.flatnonzero(rows.any(axis=0))
    value = stored @ rows[:, reached]
    lost = np.abs(stored).max(axis=0) @ np.abs(rows)
    lost[reached] -= np.abs(value).max(axis=0)
    return replace(tree, column=tree.column + first_column, value=value, outputs=reached.tolist()), lost.clip(0)


def require_classifier(reading: Reading) -> None:
    """Refuse a wrapper's member unless it has classes, and predicts their probabilities."""
    if not len(reading.ensemble.classes):
        raise InputError("its estimator must be a classifier of one target")


def require_regressor(reading: Reading) -> None:
    if len(reading.ensemble.classes):
        raise InputError("its estimator has a classifier's loss, where a regressor is needed")
