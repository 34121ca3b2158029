"""The parts of an ONNX file, and the attributes of its operators, whose meaning is known."""

from __future__ import annotations

from typing import Any

import onnx

from auditor.errors import InputError
from auditor.importers.fields import REMEDY, refuse_unknown

_MODEL = (
    "configuration doc_string domain functions graph ir_version metadata_props model_version opset_import "
    "producer_name producer_version training_info"
)
_GRAPH = "doc_string initializer input metadata_props name node output quantization_annotation value_info"
_NODE = "attribute device_configurations doc_string domain input metadata_props name op_type output"
DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
_LISTED_TREES = (
    "base_values base_values_as_tensor nodes_falsenodeids nodes_featureids nodes_hitrates nodes_hitrates_as_tensor "
    "nodes_missing_value_tracks_true nodes_modes nodes_nodeids nodes_treeids nodes_truenodeids nodes_values "
    "nodes_values_as_tensor post_transform"
)
_PLAIN = (  # the operators that have no attributes
    "Abs Add ArrayFeatureExtractor Div Exp Greater Identity Less Log Mean Mul Neg Relu Sigmoid Sub Sum Where"
)
_ATTRIBUTES = {
    "TreeEnsembleRegressor": f"{_LISTED_TREES} aggregate_function n_targets target_ids target_nodeids target_treeids "
    "target_weights target_weights_as_tensor",
    "TreeEnsembleClassifier": f"{_LISTED_TREES} class_ids class_nodeids class_treeids class_weights "
    "class_weights_as_tensor classlabels_int64s classlabels_strings",
    "TreeEnsemble": "aggregate_function leaf_targetids leaf_weights membership_values n_targets nodes_falseleafs "
    "nodes_falsenodeids nodes_featureids nodes_hitrates nodes_missing_value_tracks_true nodes_modes nodes_splits "
    "nodes_trueleafs nodes_truenodeids post_transform tree_roots",
    "ArgMax": "axis keepdims select_last_index",
    "ArgMin": "axis keepdims select_last_index",
    "Binarizer": "threshold",
    "Cast": "round_mode saturate to",  # the first two apply to 8-bit floats alone, which are refused
    "Clip": "max min",
    "Concat": "axis",
    "Constant": "value",
    "FeatureVectorizer": "inputdimensions",
    "Flatten": "axis",
    "Gather": "axis",
    "Imputer": "imputed_value_floats imputed_value_int64s replaced_value_float replaced_value_int64",
    "LabelEncoder": "default_float default_int64 default_string keys_floats keys_int64s keys_strings keys_tensor "
    "values_floats values_int64s values_strings",
    "LinearRegressor": "coefficients intercepts post_transform targets",
    "OneHotEncoder": "cats_int64s cats_strings zeros",
    "ReduceMean": "axes keepdims",
    "ReduceSum": "axes keepdims",
    "Reshape": "allowzero",  # it matters only for a shape with no values, which holds no row
    "Scaler": "offset scale",
    "Slice": "axes ends starts",
    "Softmax": "axis",
    "Squeeze": "axes",
    "Unsqueeze": "axes",
    "ZipMap": "classlabels_int64s classlabels_strings",
    **dict.fromkeys(_PLAIN.split(), ""),
}


def check_model(proto: onnx.ModelProto) -> None:
    """Refuse any field or attribute whose meaning is unknown.

    Operators that are not listed here are refused later, where it is known which side of the trees they are on.
    """
    size = proto.ByteSize()
    proto.DiscardUnknownFields()
    if proto.ByteSize() != size:
        raise InputError(f"the file is damaged, or has a field that onnx {onnx.__version__} does not know; {REMEDY}")
    refuse_unknown(_filled(proto), _MODEL, "the model", "field")
    refuse_unknown(_filled(proto.graph), _GRAPH, "the graph", "field")
    for node in proto.graph.node:
        if node.op_type not in _ATTRIBUTES:
            continue
        operator = f"the operator {node.op_type}"
        if node.name:
            operator += f" {node.name!r:.60}"
        if node.domain not in DOMAINS:
            raise InputError(f"{operator} is from the domain {node.domain!r:.60}; export with ONNX's own operators")
        refuse_unknown(_filled(node), _NODE, operator, "field")
        refuse_unknown((each.name for each in node.attribute), _ATTRIBUTES[node.op_type], operator, "attribute")


def _filled(message: Any) -> list[str]:
    """The names of a protobuf message's fields that hold something."""
    return [field.name for field, value in message.ListFields() if value != ""]
