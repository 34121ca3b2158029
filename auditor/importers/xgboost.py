"""XGBoost: JSON, UBJSON, the old binary format, Booster and the scikit-learn wrappers."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.importers import notes
from auditor.importers.columns import Array, float32
from auditor.importers.decoding import read_ubjson
from auditor.importers.ensemble import (
    MOST_OUTPUTS,
    UNIT,
    Answer,
    Ensemble,
    Predictor,
    counted,
    decoded,
    feature_names,
    link_of,
)
from auditor.importers.options import Options, checked_missing
from auditor.importers.releases import Release, dotted, if_newer, installed_release
from auditor.importers.trees import integers, numbers
from auditor.importers.xgboost_binary import UNNUMBERED
from auditor.importers.xgboost_fields import check_forest, check_learner, known
from auditor.importers.xgboost_inputs import add_inputs
from auditor.importers.xgboost_saved import as_saved
from auditor.importers.xgboost_stopping import states_iterations, trees_up_to_best_iteration
from auditor.importers.xgboost_trees import read_trees
from auditor.importers.xgboost_wrapper import saved_wrapper
from auditor.model.feature import Feature
from auditor.model.link import Link
from auditor.model.model import Model

OPTIONS = ("all_trees", "missing", "categories")
TESTED = (3, 4)
_OBJECTIVES = {
    "identity": "reg:squarederror reg:linear reg:squaredlogerror reg:pseudohubererror reg:absoluteerror "
    "reg:quantileerror reg:expectileerror rank:pairwise rank:ndcg rank:map binary:logitraw binary:hinge",
    "sigmoid": "reg:logistic binary:logistic",
    "exp": "count:poisson reg:gamma reg:tweedie survival:cox survival:aft",
    "softmax": "multi:softmax multi:softprob",
}
_RAW_BASE_FROM = (1, 3, 1)  # before it, binary:logitraw took the logit of base_score
_STABLE_CATEGORIES_FROM = (1, 7, 3)  # before it, a large code took the missing values' branch
_NO_BINARY_FROM = (3, 1)
_CLAMPED_BASE_FROM = (3, 2)  # from it, a base_score that is a probability keeps this far from 0 and 1:
_BASE_MARGIN = np.float32(1e-6)
_SORTED_QUANTILES_FROM = (3, 3)


def read(content: Any, options: Options) -> Ensemble:
    document, options = _opened(content, options)
    check_learner(document)
    learner = document["learner"]
    booster = known(learner["gradient_booster"], "booster")
    if booster["name"] not in ("gbtree", "dart"):
        raise InputError(f"the booster {booster['name']!r} is not made of trees")
    gbtree = known(booster.get("gbtree", booster), "booster")  # DART wraps an ordinary booster
    forest = gbtree["model"]
    check_forest(forest)

    sizes = learner["learner_model_param"]
    names = feature_names(learner.get("feature_names"), sizes["num_feature"])
    outputs = counted(max(int(sizes["num_class"]), int(sizes.get("num_target", 1))), "outputs", MOST_OUTPUTS)
    total = int(forest["gbtree_model_param"]["num_trees"])
    if len(forest["trees"]) != total:
        raise InputError(f"the model should have {total} trees, but has {len(forest['trees'])}")
    kept = total if options.all_trees else trees_up_to_best_iteration(learner, forest, outputs)
    trees = read_trees(forest, len(names), outputs)[:kept]
    version = _version(document)
    if version < _STABLE_CATEGORIES_FROM and any(tree.members for tree in trees):
        raise InputError(
            "before 1.7.3, XGBoost sends some unseen categories down another branch than later releases do; "
            "load and save the model with a later release, and deploy that"
        )

    ensemble = Ensemble(trees, precision="float32", options=options)
    add_inputs(ensemble, names, learner.get("feature_types", ()), forest.get("cats", {}), version, options)
    from_classifier = _is_classifier(content, learner)
    _set_link(ensemble, document, outputs)
    _set_base(ensemble, document, outputs)
    _set_classes(ensemble, learner["objective"]["name"], from_classifier)
    _name_classes(ensemble, content, learner)
    # Releases differ in where they keep DART's weights.
    weights = next((part["weight_drop"] for part in (booster, gbtree, forest) if "weight_drop" in part), ())
    if len(weights) or booster["name"] == "dart":
        _apply_dart_weights(ensemble, float32(numbers(weights, "weight_drop", total)))
    if kept < total:
        ensemble.notes.append(
            f"Early stopping: the first {kept} of {total} trees count, as in XGBoost's scikit-learn wrappers. "
            "Booster.predict uses them all; set `all_trees` if that is what you deploy."
        )
        if not states_iterations(forest) and kept != outputs * (int(learner["attributes"]["best_iteration"]) + 1):
            ensemble.notes.append("A wrapper that loads this file stops sooner: it forgets num_parallel_tree.")
    ensemble.notes += _input_notes(content, ensemble.features, options)
    return ensemble


def _input_notes(content: Any, features: list[Feature], options: Options) -> list[str]:
    found = []
    if saved := as_saved(content):
        if options.missing is None:
            found.append(
                "Only NaN is missing. XGBoost does not save its `missing=` value; set `missing` if you use one."
            )
        elif options.missing == saved_wrapper(saved.document["learner"]).missing:
            found.append(f"{options.missing:g} counts as missing, as in the scikit-learn wrapper that saved the file.")
    if any(feature.other for feature in features):
        found.append("Some categories are stored without labels: XGBoost is taken to receive their codes.")
    found += notes.unlisted_codes([f.name for f in features if f.other and f.name not in options.categories])
    if options.missing != 0:
        found.append(notes.SPARSE_XGBOOST)
    found.append(notes.offset("base_margin"))
    return found


def _version(document: dict[str, Any]) -> Release:
    return tuple(integers(document["version"], "version", 3).tolist())


def _opened(content: Any, options: Options) -> tuple[dict[str, Any], Options]:
    """The saved form of the model, with the options that make it predict as its wrapper or Booster does."""
    if saved := as_saved(content):
        learner = saved.document["learner"]
        if saved.as_booster and "best_iteration" in learner.get("attributes", {}):
            options = replace(options, all_trees=True)
        if options.missing is None and not saved.as_booster:
            options = replace(options, missing=saved_wrapper(learner).missing)
        return saved.document, options
    if not hasattr(content, "get_booster"):  # a Booster, whose `predict` ignores early stopping
        return read_ubjson(bytes(content.save_raw("ubj"))), replace(options, all_trees=True)
    if not content.__sklearn_is_fitted__():
        raise InputError("it is not fitted; call `fit` first")
    if options.missing is None:
        options = replace(options, missing=checked_missing(content.missing))
    return read_ubjson(bytes(content.get_booster().save_raw("ubj"))), options


def _is_classifier(content: Any, learner: dict[str, Any]) -> bool:
    """Whether it is, or was saved by, XGBClassifier."""
    return hasattr(content, "predict_proba") or saved_wrapper(learner).classifier


def _name_classes(ensemble: Ensemble, content: Any, learner: dict[str, Any]) -> None:
    """Give the classes the names that a 1.x wrapper predicts. A Booster knows only their numbers."""
    is_file = as_saved(content) is not None
    names = saved_wrapper(learner).classes if is_file else tuple(getattr(content, "classes_", ()))
    numbered = names == tuple(range(len(names))) and not any(isinstance(name, bool) for name in names)
    if numbered or not len(ensemble.classes):
        return
    if len(names) != len(ensemble.classes):
        raise InputError(f"the wrapper names {len(names)} classes, but the trees score {len(ensemble.classes)}")
    ensemble.classes = names


def _set_link(ensemble: Ensemble, document: dict[str, Any], outputs: int) -> None:
    objective = document["learner"]["objective"]["name"]
    link = link_of(objective, _OBJECTIVES)
    if link is None:
        raise InputError(f"the objective {objective!r} is not supported, as its link is unknown")
    sorts_quantiles = objective == "reg:quantileerror" and _version(document) >= _SORTED_QUANTILES_FROM
    if outputs > 1 and (sorts_quantiles or objective == "reg:expectileerror"):
        raise InputError(
            f"with several levels of {objective}, XGBoost's newer versions put the outputs in order, so that none is a "
            "sum of trees; train one model for each level"
        )
    if outputs > 1 and objective == "reg:quantileerror":
        ensemble.notes.append("The quantiles are unsorted, as up to XGBoost 3.2; version 3.4 sorts each row's.")
    ensemble.link = Link(link)


def _set_base(ensemble: Ensemble, document: dict[str, Any], outputs: int) -> None:
    """XGBoost stores base_score as a prediction, so the base is the score that the link takes there."""
    learner = document["learner"]
    base = np.array(learner["learner_model_param"]["base_score"].strip("[]").split(","), np.float32)
    link = ensemble.link.name
    if _version(document) == UNNUMBERED:  # when the score itself was stored
        link = "identity"
    elif _has_old_logitraw(document):
        link = "sigmoid"
        ensemble.notes.append(
            "Scores are those of the release that saved the file. From 1.3.1, XGBoost shifts them when it loads it."
        )
    if link == "sigmoid":
        base = _logit(base, _version(document))
    elif link == "exp":
        base = np.log(base.astype(np.float64))
    if len(base) not in (1, outputs) or not np.isfinite(base).all():
        raise InputError(f"base_score does not suit {learner['objective']['name']} with {outputs} output(s)")
    ensemble.base = np.broadcast_to(base, outputs)
    if link in ("sigmoid", "exp"):
        ensemble.slack = 4 * UNIT["float32"] * float(np.abs(base).max())  # XGBoost takes the logarithm in float32


def _logit(probability: Array, version: Release) -> Array:
    clamped = probability.clip(_BASE_MARGIN, 1 - _BASE_MARGIN)
    library_clamps = version >= _CLAMPED_BASE_FROM and ((probability >= 0) & (probability <= 1)).all()
    if (clamped != probability).any() and not library_clamps:
        raise InputError("base_score is within 1e-6 of 0 or 1, or beyond, where XGBoost's versions disagree")
    return np.asarray(-np.log((1 / clamped - 1).astype(np.float64)))


def _set_classes(ensemble: Ensemble, objective: str, from_classifier: bool) -> None:
    outputs = len(ensemble.base)
    if ensemble.link.name == "softmax":
        ensemble.classes = range(outputs)
    elif objective.startswith("binary:") and outputs == 1:
        ensemble.classes = (0, 1)
        ensemble.cutoff = 0.5 if ensemble.link.name == "sigmoid" else 0.0
        if objective == "binary:logitraw" and from_classifier:
            ensemble.cutoff = 0.5
            ensemble.notes.append(
                "XGBClassifier.predict cuts binary:logitraw at a score of 0.5, not 0; so does this model."
            )


def _has_old_logitraw(document: dict[str, Any]) -> bool:
    is_logitraw: bool = document["learner"]["objective"]["name"] == "binary:logitraw"
    return is_logitraw and UNNUMBERED < _version(document) < _RAW_BASE_FROM


def _apply_dart_weights(ensemble: Ensemble, weights: Array) -> None:
    """Multiply each tree by its weight, and allow for the roundings of XGBoost's way of doing so.

    Predicting in place, it adds the base to each leaf, takes it off again, and then multiplies.
    """
    for tree, weight in zip(ensemble.trees, weights.tolist()):
        tree.value = tree.value * weight
    ensemble.extra_operations = 3
    ensemble.slack += 2 * UNIT["float32"] * float(np.abs(ensemble.base).max()) * float(np.abs(weights).sum())


def untested(content: Any) -> str | None:
    document, _ = _opened(content, Options())
    return if_newer("XGBoost", _version(document), TESTED)


def release(content: Any) -> str | None:
    version = _version(_opened(content, Options())[0])
    if version == UNNUMBERED:
        return "0.90 or earlier"
    return dotted(version[:2])


def obstacle(content: Any, quick: bool) -> str | None:
    saved = as_saved(content)
    if saved is None:
        return None
    if _has_old_logitraw(saved.document):
        return "from 1.3.1, XGBoost gives this file other scores than the release that saved it"
    if saved.binary and _is_installed_from(_NO_BINARY_FROM):
        return "from 3.1, XGBoost no longer loads its old binary format; install an earlier release to compare"
    learner = saved.document["learner"]
    has_levels = int(learner["learner_model_param"].get("num_target", 1)) > 1
    if (
        has_levels
        and learner["objective"]["name"] == "reg:quantileerror"
        and _is_installed_from(_SORTED_QUANTILES_FROM)
    ):
        return "the installed XGBoost sorts each row's quantiles, which the release that saved the file does not"
    return None


def _is_installed_from(first: Release) -> bool:
    return (installed_release("xgboost") or ()) >= first


def predictor(content: Any, options: Options, model: Model) -> Predictor:
    import xgboost

    document, options = _opened(content, options)
    if saved := as_saved(content):
        data = saved.binary or json.dumps(document, default=np.ndarray.tolist).encode()
        booster = xgboost.Booster(model_file=bytearray(data))
    else:
        booster = content.get_booster() if hasattr(content, "get_booster") else content
    rounds = 0 if options.all_trees else _best_rounds(document["learner"], len(model.outputs))
    settings = {"iteration_range": (0, rounds), "validate_features": False}
    marker = np.nan if options.missing is None else options.missing
    predicts_classes = document["learner"]["objective"]["name"] in ("multi:softmax", "binary:hinge")

    def predict(rows: Array) -> Answer:
        data = xgboost.DMatrix(_library_input(rows, model.features, options), missing=marker, enable_categorical=True)
        raw = booster.predict(data, output_margin=True, **settings)
        return Answer(raw, None if predicts_classes else booster.predict(data, **settings))

    return predict


def _best_rounds(learner: dict[str, Any], outputs: int) -> int:
    """Where early stopping ends, in iterations as XGBoost counts them once it has loaded the model. 0 means all."""
    best = learner.get("attributes", {}).get("best_iteration")
    if best is None:
        return 0
    forest = learner["gradient_booster"].get("gbtree", learner["gradient_booster"])["model"]
    if states_iterations(forest):
        return int(best) + 1
    return trees_up_to_best_iteration(learner, forest, outputs) // outputs


def _library_input(rows: Array, features: tuple[Feature, ...], options: Options) -> Any:
    """Encoded rows as XGBoost takes them: a frame of labels if it stores them all, or else an array with codes."""
    import pandas as pd

    def column(feature: Feature, values: Array) -> Any:
        if feature.numeric or feature.name in options.categories:
            return values
        labels = decoded(feature, values)
        return labels if feature.other else pd.Categorical(labels, pd.Index(feature.categories))

    frame: Any = pd.DataFrame({feature.name: column(feature, values) for feature, values in zip(features, rows.T)})
    stores_labels = any(not feature.numeric and not feature.other for feature in features)
    if stores_labels and not options.categories:
        return frame
    codes = [each.cat.codes.replace(-1, np.nan) if each.dtype == "category" else each for _, each in frame.items()]
    return np.column_stack(codes).astype(np.float64)
