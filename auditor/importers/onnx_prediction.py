"""From the outputs of an ONNX graph to one ensemble: its trees, its link and its classes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx

from auditor.errors import InputError
from auditor.importers import afterwards
from auditor.importers.columns import Array
from auditor.importers.ensemble import MOST_OUTPUTS, Ensemble, counted
from auditor.importers.onnx_graph import Tensor, is_constant
from auditor.importers.onnx_operator import Operator
from auditor.importers.onnx_values import AUDIT_THE_SOURCE, Decision, Number, Part, Share, coarsest, constant_sum, same
from auditor.importers.trees import Tree
from auditor.importers.writing import check_node_count
from auditor.model.link import Link
from auditor.model.stages import Table, through


@dataclass(frozen=True)
class Outputs:
    """What the graph predicts, and the names of the tensors in which onnxruntime gives it."""

    values: list[Number | Share]  # one for each output of the model
    decision: Decision | None
    prediction_names: list[str]  # side by side, their last columns are the values; none if only a label is given
    label_name: str | None


def outputs_of(graph: onnx.GraphProto, tensors: dict[str, Tensor]) -> Outputs:
    zipped = {node.output[0]: node.input[0] for node in graph.node if node.op_type == "ZipMap"}
    names = list(dict.fromkeys(zipped.get(each.name, each.name) for each in graph.output))
    if any(name not in tensors for name in names):
        raise InputError("the graph's outputs must be the trees' prediction and, for a classifier, its label")
    label_names = [name for name in names if isinstance(_last(tensors[name]), Decision)]
    prediction_names = [name for name in names if name not in label_names and not is_constant(_last(tensors[name]))]
    values = [item for name in prediction_names for item in tensors[name].items.flat]

    decisions = [_last(tensors[name]) for name in label_names]
    if not decisions:  # a classifier is still one if its label is left out of the outputs
        made = [_last(tensor) for tensor in tensors.values() if tensor.items.size]
        decisions = [each for each in made if isinstance(each, Decision) and _decides_on(each, values)][-1:]
    if not decisions:
        is_pair = len(values) == 2 and _has_stages(values[1]) and constant_sum(*values) is not None
        return Outputs(values[1:] if is_pair else values, None, prediction_names, None)

    decision, *others = decisions
    agree = all(each.cutoff == decision.cutoff and _decides_on(decision, each.values) for each in others)
    if not agree or (values and not _decides_on(decision, values)):
        raise InputError(
            "the graph's label is not decided by the prediction that it gives, and a model has only one; remove one "
            f"of the two from its outputs, or {AUDIT_THE_SOURCE}"
        )
    own = values[-len(decision.values) :] or list(decision.values)
    return Outputs(own, decision, prediction_names, label_names[0] if label_names else None)


def _last(tensor: Tensor) -> Any:
    return tensor.items.flat[-1]


def _has_stages(value: Any) -> bool:
    return isinstance(value, Number) and bool(value.stages)


def _decides_on(decision: Decision, values: Sequence[Any]) -> bool:
    """Whether these are the values that it compares. Two classes may have a first column, which adds nothing."""
    if len(decision.values) == 1 and len(values) == 2:
        first, second = values
        return (first is None or constant_sum(first, second) is not None) and same(decision.values[0], second)
    return len(values) == len(decision.values) and all(map(same, decision.values, values))


def scores_of(values: Sequence[Any]) -> list[Number]:
    """The score under each value. The values must all have one link."""
    counted(len(values), "outputs", MOST_OUTPUTS)
    first = values[0]
    if isinstance(first, Share):
        whole = [Share(first.scores, place) for place in range(len(first.scores))]
        if len(values) == len(whole) and all(map(same, values, whole)):
            return list(first.scores)
    elif all(isinstance(value, Number) and value.stages == first.stages for value in values):
        return list(values)
    raise InputError(f"the graph's outputs must all be the same function of sums of trees; {AUDIT_THE_SOURCE}")


def ensemble_of(
    outputs: Outputs, operators: Sequence[Operator], first_columns: Sequence[int]
) -> tuple[Ensemble, afterwards.Rescaling]:
    """The ensemble, still without features, and how its scores follow from `scores_of` the outputs.

    `first_columns` tells where each operator's columns start among the ensemble's.
    """
    scores = scores_of(outputs.values)
    decision = outputs.decision
    rounded = scores + scores_of(decision.values) if decision else scores
    ensemble = Ensemble(
        _trees(scores, operators, first_columns),
        base=[score.base for score in scores],
        precision=coarsest(rounded),
        extra_operations=max(score.extra_operations for score in rounded),
        slack=max(score.slack for score in rounded),
        notes=list(dict.fromkeys(note for operator in operators for note in operator.notes)),
    )
    if decision:
        ensemble.classes = decision.labels
        ensemble.cutoff = decision.cutoff
        ensemble.slack += decision.slack
    if isinstance(outputs.values[0], Share):
        ensemble.link = Link("softmax")
    ensemble.notes += _notes(scores[0], decision)
    return ensemble, afterwards.append(ensemble, scores[0].stages)


def _notes(score: Number, decision: Decision | None) -> list[str]:
    found = []
    if any(isinstance(stage, Table) for stage in score.stages):
        found.append(
            "The export's isotonic calibration takes the value of the nearest knot, and so does this model. "
            "scikit-learn draws straight lines between the knots."
        )
    if decision and len(decision.values) == 1 and len(score.stages) > 1:
        highest = float(through(score.stages, np.array([-np.inf, np.inf])).max())
        if highest < decision.cutoff:
            found.append(
                f"The export's probability is never above {highest:.3g}, so its label is always "
                f"{decision.labels[0]!r}. onnxmltools makes that mistake with a LightGBM forest."
            )
    return found


def _trees(scores: Sequence[Number], operators: Sequence[Operator], first_columns: Sequence[int]) -> list[Tree]:
    """The trees of each operator that counts, in the graph's order, with their leaves weighted."""
    uses: dict[int, dict[int, list[tuple[Part, int]]]] = defaultdict(lambda: defaultdict(list))
    for output, score in enumerate(scores):
        for part in score.parts:
            uses[part.source.operator][part.source.output].append((part, output))
    trees = []
    node_count = 0
    for place in sorted(uses):
        for tree in operators[place].trees:
            own = [(slot, *use) for slot, output in enumerate(tree.outputs) for use in uses[place][output]]
            node_count += len(tree.left) * len(own)
            check_node_count(node_count)
            value = np.empty((len(tree.left), len(own)))
            for column, (slot, part, _) in enumerate(own):
                value[:, column] = _weighted(tree.value[:, slot], part)
            outputs = [output for _, _, output in own]
            trees.append(replace(tree, column=tree.column + first_columns[place], value=value, outputs=outputs))
    return trees


def _weighted(leaves: Array, part: Part) -> Array:
    for factor in part.factors:
        leaves = leaves * factor
    return leaves
