"""The keys of a CatBoost document whose meaning is known, and how it spells a split.

`model_info` is the one part left open: it holds the user's own text, beside a record of the training.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from auditor.errors import InputError
from auditor.importers.columns import float32
from auditor.importers.fields import refuse_unknown
from auditor.importers.trees import numbers

_FEATURE = "feature_id feature_index feature_name flat_feature_index"
_KEYS = {
    "document": "ctr_data features_info model_info oblivious_trees scale_and_bias trees",
    "numeric feature": f"{_FEATURE} borders has_nans nan_value_treatment",
    "categorical feature": f"{_FEATURE} values",
    "stored label": "hash value",
    "tree": "leaf_values leaf_weights splits",
    "node": "left right split",
    "leaf": "value weight",
    "split": "border cat_feature_index ctr_target_border_idx float_feature_index split_index split_type value",
    "target statistic": "borders ctr_type elements identifier prior_denomerator prior_numerator scale shift "
    "target_border_idx",
    "identifier": "identifier type",
    "element": "border cat_feature_index combination_element float_feature_index value",
    "table": "counter_denominator hash_map hash_stride",
    "class_params": "class_label_type class_names class_to_label classes_count",
}


def known(part: dict[str, Any], what: str) -> dict[str, Any]:
    """`part`, once it is seen to have only the keys of a `what`."""
    refuse_unknown(part.keys(), _KEYS[what], f"the {what}")
    return part


def check_features(info: dict[str, Any]) -> None:
    filled = [key for key in info if info[key]]
    refuse_unknown(filled, "cat_features_hash categorical_features ctrs float_features", "features_info")
    for index, entry in enumerate(info.get("float_features") or ()):
        known(entry, "numeric feature")
        treatment = [entry["nan_value_treatment"]]
        refuse_unknown(treatment, "AsFalse AsIs AsTrue", f"numeric feature {index}", "nan_value_treatment")
    for entry in info.get("categorical_features") or ():
        known(entry, "categorical feature")
    for entry in info.get("cat_features_hash") or ():
        known(entry, "stored label")


class Written(NamedTuple):
    """A split as a tree spells it out."""

    split_type: str
    subject: int  # a feature's index among those of its kind, or the class that a target statistic counts
    operand: float  # a border, or a label's hash


def written_split(saved: dict[str, Any]) -> Written:
    kind = saved["split_type"]
    if kind == "FloatFeature":
        return written_border(saved)
    if kind == "OneHotFeature":
        return written_label(saved)
    if kind == "OnlineCtr":
        return Written(kind, saved["ctr_target_border_idx"], float(np.float32(saved["border"])))
    raise InputError(f"splits of the type {kind} cannot be represented")


def written_border(saved: dict[str, Any]) -> Written:
    return Written("FloatFeature", saved["float_feature_index"], float(np.float32(saved["border"])))


def written_label(saved: dict[str, Any]) -> Written:
    return Written("OneHotFeature", saved["cat_feature_index"], unsigned(saved["value"]))


def written_borders(split_type: str, subject: int, saved: Any) -> list[Written]:
    """The splits at the borders of a numeric feature or of a target statistic."""
    borders = float32(numbers(saved or (), "borders")).tolist()
    if borders != sorted(borders):
        raise InputError("the borders of a feature are not in order")
    return [Written(split_type, subject, border) for border in borders]


def unsigned(saved_hash: int) -> int:
    """A 32-bit hash without the sign that the file gives it."""
    return saved_hash % 2**32
