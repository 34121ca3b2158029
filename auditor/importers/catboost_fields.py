"""The keys of a CatBoost document whose meaning is known.

`model_info` is the one part left open: it holds the user's own text, beside a record of the training.
"""

from __future__ import annotations

from typing import Any

from auditor.importers.fields import refuse_unknown

_FEATURE = "feature_id feature_index feature_name flat_feature_index"
_KEYS = {
    "document": "ctr_data features_info model_info oblivious_trees scale_and_bias trees",
    "numeric feature": f"{_FEATURE} borders has_nans nan_value_treatment",
    "categorical feature": f"{_FEATURE} values",
    "stored label": "hash value",
    "tree": "leaf_values leaf_weights splits",
    "node": "left right split",
    "leaf": "value weight",
    "split": "border cat_feature_index float_feature_index split_index split_type value",
    "class_params": "class_label_type class_names class_to_label classes_count",
}


def known(part: dict[str, Any], what: str) -> dict[str, Any]:
    """`part`, once it is seen to have only the keys of a `what`."""
    refuse_unknown(part.keys(), _KEYS[what], f"the {what}")
    return part


def check_features(info: dict[str, Any]) -> None:
    filled = [key for key in info if info[key]]
    refuse_unknown(filled, "cat_features_hash categorical_features float_features", "features_info")
    for index, entry in enumerate(info.get("float_features") or ()):
        known(entry, "numeric feature")
        treatment = [entry["nan_value_treatment"]]
        refuse_unknown(treatment, "AsFalse AsIs AsTrue", f"numeric feature {index}", "nan_value_treatment")
    for entry in info.get("categorical_features") or ():
        known(entry, "categorical feature")
    for entry in info.get("cat_features_hash") or ():
        known(entry, "stored label")
