"""The ONNX operators after the trees, folded into the leaves and the link."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import onnx

from auditor.errors import InputError
from auditor.importers.columns import Array
from auditor.importers.ensemble import UNIT, Ensemble
from auditor.importers.onnx_graph import attributes, constants
from auditor.model.link import Link

_LINKS = {"Exp": "exp", "Sigmoid": "sigmoid"}
_KEEP_THE_VALUES = ("Identity", "Reshape", "ZipMap")


@dataclass
class Folded:
    """What became of the tree operator's output: the model's score is scale · its score + shift."""

    prediction: str  # the name of the last tensor that holds the predictions
    scale: float = 1.0
    shift: float = 0.0


def fold(graph: onnx.GraphProto, trees: onnx.NodeProto, after: list[onnx.NodeProto], ensemble: Ensemble) -> Folded:
    """Change the ensemble to predict what the graph does. The nodes `after` must form one chain for each output."""
    fixed = constants(graph)
    folded = Folded(prediction=trees.output[-1])
    # The ends of the two chains so far. A regressor has no label.
    label = trees.output[0] if ensemble.classes else ""
    last = folded.prediction
    for node in after:
        operands = [name for name in node.input if name not in fixed]
        if operands == [label] and node.op_type in ("Identity", "Cast"):
            label = node.output[0]
            continue
        if operands != [last] or not _fold_node(node, last, _scalar_operand(node, fixed), ensemble, folded):
            raise InputError(f"the operator {node.op_type} after the trees is not supported there")
        last = node.output[0]
        if node.op_type != "ZipMap":  # which gives dictionaries, not a tensor
            folded.prediction = last
    outputs = {each.name for each in graph.output}
    if not outputs or not outputs <= {label, last, folded.prediction}:
        raise InputError("the graph's outputs must be the trees' prediction and, for a classifier, its label")
    return folded


def _scalar_operand(node: onnx.NodeProto, fixed: dict[str, Array]) -> float:
    """The node's first input that is a single constant, or NaN if it has none."""
    for name in node.input:
        if name in fixed and fixed[name].size == 1:
            return float(fixed[name].item())
    return math.nan


def _fold_node(node: onnx.NodeProto, operand: str, constant: float, ensemble: Ensemble, folded: Folded) -> bool:
    """Fold in a node that works on the predictions, which are the tensor `operand`. False if that cannot be done."""
    operator = node.op_type
    if operator in _KEEP_THE_VALUES:
        return True
    if operator == "Cast":
        wanted = attributes(node)["to"]
        if wanted == onnx.TensorProto.FLOAT:
            ensemble.precision = "float32"
        return wanted in (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE)
    if operator == "Mul" and ensemble.link.name == "exp" and 0 < constant < math.inf:
        _rescale(ensemble, folded, shift=math.log(constant))
        return True

    # The rest apply only to a regressor's score, before any link.
    if ensemble.link.name != "identity" or ensemble.classes:
        return False
    if operator in _LINKS:
        ensemble.link = Link(_LINKS[operator])
        return True
    if not math.isfinite(constant):
        return False
    score_comes_first = node.input[0] == operand
    if operator == "Mul":
        _multiply(ensemble, folded, constant)
    elif operator == "Div" and score_comes_first:
        _multiply(ensemble, folded, 1 / constant)
    elif operator == "Add":
        _rescale(ensemble, folded, shift=constant)
    elif operator == "Sub" and score_comes_first:
        _rescale(ensemble, folded, shift=-constant)
    else:
        return False
    return True


def _multiply(ensemble: Ensemble, folded: Folded, factor: float) -> None:
    # A base of 0 takes the factor's sign. The model's hash tells -0.0 from 0.0, and stored certificates name that hash.
    _rescale(ensemble, folded, scale=factor, shift=math.copysign(0.0, factor))


def _rescale(ensemble: Ensemble, folded: Folded, scale: float = 1.0, shift: float = 0.0) -> None:
    """Make the score scale · score + shift, and allow for the roundings that this adds."""
    for tree in ensemble.trees:
        tree.value = tree.value * scale
    scaled_base = np.asarray(ensemble.base) * scale
    ensemble.base = scaled_base + shift
    ensemble.extra_operations += 2
    ensemble.slack *= abs(scale)
    if shift != 0:  # it may cancel a base that the library has already added, with its share of every rounding
        roundings = 2 * (len(ensemble.trees) + ensemble.extra_operations) * UNIT[ensemble.precision]
        ensemble.slack += roundings * float(np.abs(scaled_base).max())
    folded.scale *= scale
    folded.shift = folded.shift * scale + shift
