"""Having skops build an archive's objects with the installed libraries, which only the parity check needs."""

from __future__ import annotations

import io
import json
import warnings
import zipfile
from typing import Any

from auditor.importers.skops import SCHEMA, json_objects, mentioned, opened

# Beyond what skops trusts by itself. An archive can have any of these called, so the list holds nothing that does harm.
_TRUSTED = {
    "catboost.core": "CatBoost CatBoostClassifier CatBoostRanker CatBoostRegressor",
    "collections": "OrderedDict defaultdict",
    "functools": "partial",
    "lightgbm.basic": "Booster",
    "lightgbm.sklearn": "LGBMClassifier LGBMModel LGBMRanker LGBMRegressor",
    "numpy": "around asarray clip dtype nan_to_num round",
    "sklearn.calibration": "_CalibratedClassifier _SigmoidCalibration _TemperatureScaling",
    "sklearn.compose._column_transformer": "_RemainderColsList make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.predictor": "TreePredictor",
    "sklearn.metrics._classification": "accuracy_score balanced_accuracy_score cohen_kappa_score f1_score fbeta_score "
    "jaccard_score matthews_corrcoef precision_score recall_score",
    "sklearn.metrics._scorer": "_CurveScorer",
    "sklearn.model_selection._classification_threshold": "_CurveScorer",
    "sklearn.model_selection._search_successive_halving": "HalvingGridSearchCV HalvingRandomSearchCV",
    "sklearn.tree._tree": "Tree",
    "sklearn.utils._bunch": "Bunch",
    "sklearn.utils._metadata_requests": "MetadataRequest MethodMetadataRequest",
    "sklearn.utils.validation": "check_array",
    "xgboost.core": "Booster",
    "xgboost.sklearn": "XGBClassifier XGBModel XGBRanker XGBRegressor XGBRFClassifier XGBRFRegressor",
}
# Attributes that only training reads. They are where a user's own functions and other libraries' objects usually are.
_FOR_TRAINING = {
    *("_checked_cv_orig", "best_params_", "cv", "cv_results_", "all_cv_results_", "param_distributions", "param_grid"),
    *("_scorer", "score_func", "scorer_", "scoring", "owner"),
    *("callbacks", "closs", "eval_metric", "_test_evals"),
}
_OLD_HOMES_OF_UFUNCS = ("numpy.core._multiarray_umath", "numpy._core._multiarray_umath")
_NONE = {"__class__": "str", "__module__": "builtins", "__loader__": "JsonNode", "content": "null", "is_json": True}


class UnsafeError(Exception):
    """The archive holds a type that is not built from a file."""


def load(data: bytes) -> Any:
    """The fitted object. The importer must have accepted the archive, since scikit-learn believes a tree's indices."""
    import skops.io

    trusted = {f"{module}.{name}" for module, names in _TRUSTED.items() for name in names.split()}
    with warnings.catch_warnings(action="ignore"):
        data = _for_predicting(data)
        needed = skops.io.get_untrusted_types(data=data)
        if strange := sorted(set(needed) - trusted):
            raise UnsafeError(f"it holds {', '.join(strange[:5])}, which treeproof does not run from a file")
        return skops.io.loads(data, trusted=needed)


def _for_predicting(data: bytes) -> bytes:
    """The archive without what only training reads."""
    with opened(data) as (members, schema):
        for each in json_objects(schema):
            each.pop("__id__", None)  # so that skops builds each node from its own content, as the importer read it
            if each.get("__module__") in _OLD_HOMES_OF_UFUNCS:
                each["__module__"] = "numpy"
            if each.get("__loader__") == "ObjectNode":
                _forget_training(each.get("content") or {})
        result = io.BytesIO()
        with zipfile.ZipFile(result, "w") as written:
            written.writestr(SCHEMA, json.dumps(schema))
            for name in set(mentioned(schema)):
                written.writestr(name, members.read(name))
    return result.getvalue()


def _forget_training(state: dict[str, Any]) -> None:
    if state.get("__loader__") == "DictNode":
        attributes = state["content"]
        attributes.update(dict.fromkeys(attributes.keys() & _FOR_TRAINING, _NONE))
