"""What one tree operator gives, as onnxruntime computes it. Its classifiers of two classes have rules of their own."""

from __future__ import annotations

from typing import Any

import numpy as np
import onnx

from auditor.errors import InputError
from auditor.importers.columns import Array
from auditor.importers.ensemble import MOST_OUTPUTS, counted
from auditor.importers.onnx_graph import Tensor, attributes
from auditor.importers.onnx_trees import floats, listed_trees, numbered_trees
from auditor.importers.onnx_values import AUDIT_THE_SOURCE, SIGMOID, Decision, Number, Part, Source, shares
from auditor.importers.trees import Tree
from auditor.model.link import Link

_TRANSFORMS = ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT")
_AGGREGATES = ("AVERAGE", "SUM", "MIN", "MAX")
_MIRRORED_WITHIN = 1e-5  # of the largest weights; two classes' that differ by more are not each other's negation

_IGNORED_LABELS = (
    "onnxruntime's label is 0 or 1 here, and not {0!r} or {1!r}, which name its probabilities. The model's classes are "
    "0 for {0!r} and 1 for {1!r}."
)
_REVERSED = (
    "Given two base values, onnxruntime scores the second class with the first class's weights, and so does this "
    "model. Its probabilities and labels therefore run against those of the model that was exported. CatBoost writes "
    "such a file for a classifier with a bias: fit that with boost_from_average=False."
)


class Operator:
    """`results` has a tensor for each of the node's outputs. An item that is None means nothing, and cannot be used."""

    def __init__(self, node: onnx.NodeProto, place: int, dtype: Any) -> None:
        self.node = node
        self.notes: list[str] = []
        self._place = place
        given = attributes(node)
        self._transform = _by_name(given.get("post_transform", "NONE"), _TRANSFORMS)
        aggregate = _by_name(given.get("aggregate_function", "SUM"), _AGGREGATES)
        if self._transform not in ("NONE", "SOFTMAX", "LOGISTIC"):
            raise InputError(f"{self._transform} is not supported: a score must be a sum")
        if aggregate not in ("SUM", "AVERAGE"):
            raise InputError(f"{aggregate} is not supported: a score must be a sum")
        is_classifier = node.op_type == "TreeEnsembleClassifier"
        self._classes = tuple(given.get("classlabels_strings") or given.get("classlabels_int64s") or ())
        if is_classifier and not self._classes:
            raise InputError(
                "the classifier has no classes, as when CatBoost exports a regressor of several targets, and "
                f"onnxruntime cannot run it; {AUDIT_THE_SOURCE}"
            )
        self._count = counted(len(self._classes) if is_classifier else given["n_targets"], "outputs", MOST_OUTPUTS)

        self._precision = "float32"
        if node.op_type == "TreeEnsemble":
            self.trees = numbered_trees(given)
            self._always_weighted: set[int] = set()  # it matters only with classes or base values, which this has not
            self._precision = "float64" if dtype is np.float64 else "float32"
        else:
            prefix = "class" if is_classifier else "target"
            self.trees, self._always_weighted = listed_trees(given, prefix, self._count)
        self._extra_operations = 1
        if aggregate == "AVERAGE":
            self._extra_operations += 2
            for tree in self.trees:
                tree.value = tree.value / len(self.trees)

        self._stated_base = floats(given, "base_values")
        results = self._results(is_classifier)
        self.results = dict(zip(node.output, results, strict=True))

    def _results(self, is_classifier: bool) -> list[Tensor]:
        if not is_classifier:
            return [self._row(self._targets())]
        decision, values = self._two_classes() if self._count <= 2 else self._several_classes()
        return [Tensor(np.array([decision], object), np.int64), self._row(values)]

    def _row(self, values: list[Any]) -> Tensor:
        return Tensor(np.array([values], object), np.dtype(self._precision).type)

    def _score(self, output: int, column: int, base: float, base_ends: tuple[float, float] | None = None) -> Number:
        parts = (Part(Source(self._place, self.trees, output, column)),)
        return Number(parts, base, base_ends or (base, base), self._precision, self._extra_operations)

    def _scores(self) -> list[Number]:
        """One for each output."""
        base = self._stated_base if len(self._stated_base) else np.zeros(self._count)
        if len(base) != self._count:
            raise InputError(f"base_values must be absent, or hold one number for each of the {self._count} output(s)")
        ends = float(base.min()), float(base.max())
        return [self._score(output, output, own, ends) for output, own in enumerate(base.tolist())]

    def _transformed(self, scores: list[Number]) -> list[Any]:
        if self._transform == "SOFTMAX":
            return shares(scores)
        return [score.then(SIGMOID) for score in scores] if self._transform == "LOGISTIC" else scores

    def _targets(self) -> list[Any]:
        scores = self._scores()
        if self._count == 1:
            if self._transform != "NONE":
                self.notes.append(
                    f"onnxruntime ignores {self._transform} on a regressor with one target, and so does this model."
                )
            return scores
        self._require_weights_beside_bases()
        return self._transformed(scores)

    def _require_weights_beside_bases(self) -> None:
        if bare := set(np.flatnonzero(self._stated_base).tolist()) - self._always_weighted:
            raise InputError(
                f"some rows may get no weight for output {min(bare)}, and onnxruntime then drops its base value too. "
                f"onnxmltools makes that mistake with an XGBoost model of several targets; {AUDIT_THE_SOURCE}"
            )

    def _several_classes(self) -> tuple[Decision, list[Any]]:
        values = self._transformed(self._scores())
        may_skip_a_class = not len(self._stated_base) and len(self._always_weighted) < self._count
        if may_skip_a_class and self._has_negative_weight():
            raise InputError(
                "some rows may get no weight for a class, which onnxruntime then leaves out of its decision; "
                f"{AUDIT_THE_SOURCE}, or give the operator base_values of 0"
            )
        return Decision(tuple(values), self._classes), values

    def _has_negative_weight(self) -> bool:
        return any((tree.value < 0).any() for tree in self.trees)

    def _two_classes(self) -> tuple[Decision, list[Any]]:
        weighted = {output for tree in self.trees for output in tree.outputs}
        bases = len(self._stated_base)
        if self._count == 2:
            if weighted in ({0}, {1}) and bases <= (1 if weighted == {0} else 0) and self._transform != "SOFTMAX":
                return self._one_class_weighted(min(weighted))
            if len(self._always_weighted) == 2 and bases in (0, 2):
                return self._both_classes_weighted()
        raise _contradiction()

    def _one_class_weighted(self, output: int) -> tuple[Decision, list[Any]]:
        """The weights, whichever class they name, are the second class's score.

        onnxruntime picks that class above a score of 0, or of 0.5 if no weight is negative.
        """
        self._require_weights_beside_bases()
        score = self._score(output, 1, float(self._stated_base[0]) if len(self._stated_base) else 0.0)
        has_negative_weight = self._has_negative_weight()
        cutoff = 0.0 if has_negative_weight else 0.5
        (second,) = self._transformed([score])
        if self._transform == "LOGISTIC":
            cutoff = Link("sigmoid").of(cutoff)
            if not has_negative_weight:
                self.notes.append(
                    "No weight is negative, so onnxruntime picks the second class above a score of 0.5, not 0."
                )
        is_margin = has_negative_weight and self._transform == "NONE"
        first = second.taken_from(0.0 if is_margin else 1.0) if 0 in self._always_weighted else None
        return Decision((second,), self._classes, cutoff), [first, second]

    def _both_classes_weighted(self) -> tuple[Decision, list[Any]]:
        """As CatBoost writes them. onnxruntime picks the second class where that one's own score is above 0."""
        imbalance = _imbalance(self.trees)
        if imbalance is None:
            raise _contradiction()
        labels = self._classes
        if not isinstance(labels[0], str) and labels != (0, 1):
            self.notes.append(_IGNORED_LABELS.format(*labels))
            labels = (0, 1)
        if len(self._stated_base):
            self.notes.append(_REVERSED)
            second_score = self._score(0, 1, float(self._stated_base[1]))
            scores = [second_score.times(-1), second_score]
        else:
            scores = self._scores()
        first, second = self._transformed(scores)
        if self._transform == "SOFTMAX":  # the second score is then above 0 nearly where it is above the first
            return Decision((first, second), labels, slack=imbalance + scores[0].error()), [first, second]
        cutoff = 0.5 if self._transform == "LOGISTIC" else 0.0
        return Decision((second,), labels, cutoff), [None, second]


def _contradiction() -> InputError:
    return InputError(
        "onnxruntime's labels and scores for this binary classifier contradict each other. It must weight one class, "
        f"without SOFTMAX and with at most one base value, or give the two opposite weights; {AUDIT_THE_SOURCE}"
    )


def _by_name(setting: Any, names: tuple[str, ...]) -> Any:
    """TreeEnsemble gives a setting as a number, and the other operators by its name."""
    return names[setting] if isinstance(setting, int) else setting


def _imbalance(trees: list[Tree]) -> float | None:
    """A bound on the size of the sum of two classes' scores; None unless one is nearly the other's negation.

    A tree weights both classes, or else the trees of the two classes come in pairs with the same splits.
    """
    weights: list[Array] = [tree.value for tree in trees if len(tree.outputs) == 2]
    firsts, seconds = ([tree for tree in trees if list(tree.outputs) == [output]] for output in (0, 1))
    if len(firsts) != len(seconds) or not all(map(_have_same_splits, firsts, seconds)):
        return None
    weights += [np.hstack([first.value, second.value]) for first, second in zip(firsts, seconds)]
    imbalance = sum(float(np.abs(both.sum(axis=1)).max()) for both in weights)
    size = sum(float(np.abs(both).max()) for both in weights)
    return imbalance if imbalance <= _MIRRORED_WITHIN * size else None


def _have_same_splits(first: Tree, second: Tree) -> bool:
    fields = ("left", "right", "column", "mode", "threshold", "missing_left")
    if not all(np.array_equal(getattr(first, name), getattr(second, name)) for name in fields):
        return False
    return all(np.array_equal(members, second.members[node]) for node, members in first.members.items())
