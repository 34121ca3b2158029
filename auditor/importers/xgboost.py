"""XGBoost: JSON, UBJSON, Booster and the scikit-learn wrappers."""

from __future__ import annotations

import itertools
import json
from dataclasses import replace
from typing import Any

import numpy as np

from auditor.errors import InputError, at
from auditor.importers import notes
from auditor.importers.columns import IN, Array, Column, float32, lookup, range_of
from auditor.importers.decoding import read_ubjson
from auditor.importers.ensemble import (
    MOST_OUTPUTS,
    UNIT,
    Answer,
    Ensemble,
    Predictor,
    coded,
    counted,
    decoded,
    feature_names,
    given_labels,
)
from auditor.importers.releases import Release, if_newer
from auditor.importers.source import Options
from auditor.importers.trees import Tree, integers, numbers
from auditor.importers.xgboost_fields import check_forest, check_learner, known
from auditor.importers.xgboost_trees import read_trees
from auditor.importers.xgboost_wrapper import saved_wrapper
from auditor.model.feature import Feature, Label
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
_QUICK_PARITY_FROM = (2, 0, 0)


def read(content: Any, options: Options) -> Ensemble:
    document, options = _opened(content, options)
    check_learner(document)
    learner = document["learner"]
    booster = known(learner["gradient_booster"], "booster")
    if booster["name"] not in ("gbtree", "dart"):
        raise InputError(f"the booster {booster['name']!r} is not made of trees")
    inner = known(booster.get("gbtree", booster), "booster")
    forest, sizes = inner["model"], learner["learner_model_param"]
    check_forest(forest)
    names = feature_names(learner.get("feature_names"), sizes["num_feature"])
    outputs = counted(max(int(sizes["num_class"]), int(sizes.get("num_target", 1))), "outputs", MOST_OUTPUTS)
    total = int(forest["gbtree_model_param"]["num_trees"])
    if len(forest["trees"]) != total:
        raise InputError(f"the model should have {total} trees, but has {len(forest['trees'])}")
    kept = total if options.all_trees else _best_trees(learner, forest, outputs)
    trees = read_trees(forest, len(names), outputs)[:kept]
    if _version(document) < _STABLE_CATEGORIES_FROM and any(tree.members for tree in trees):
        raise InputError(
            "before 1.7.3, XGBoost sends some unseen categories down another branch than later releases do; "
            "load and save the model with a later release, and deploy that"
        )
    features, columns = _inputs(document, forest, names, trees, options)
    ensemble = Ensemble(features, columns, trees, (), precision="float32", options=options)
    _set_objective(ensemble, document, outputs, _is_classifier(content, learner))
    _name_classes(ensemble, content, learner)
    weights = next((part["weight_drop"] for part in (booster, inner, forest) if "weight_drop" in part), ())
    if len(weights) or booster["name"] == "dart":
        _weigh(ensemble, float32(numbers(weights, "weight_drop", total)))
    if kept < total:
        ensemble.notes.append(
            f"Early stopping: the first {kept} of {total} trees count, as in XGBoost's scikit-learn wrappers. "
            "Booster.predict uses them all; set `all_trees` if that is what you deploy."
        )
    ensemble.notes += _input_notes(content, features, options)
    return ensemble


def _input_notes(content: Any, features: list[Feature], options: Options) -> list[str]:
    found = []
    if isinstance(content, dict):
        if options.missing is None:
            found.append(
                "Only NaN is missing. XGBoost does not save its `missing=` value; set `missing` if you use one."
            )
        elif options.missing == saved_wrapper(content["learner"]).missing:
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
    if isinstance(content, dict):
        if options.missing is None:
            options = replace(options, missing=saved_wrapper(content["learner"]).missing)
        return content, options
    if not hasattr(content, "get_booster"):
        return read_ubjson(bytes(content.save_raw("ubj"))), replace(options, all_trees=True)
    if not content.__sklearn_is_fitted__():
        raise InputError("it is not fitted; call `fit` first")
    if options.missing is None:
        options = replace(options, missing=Options.checked(missing=content.missing).missing)
    return read_ubjson(bytes(content.get_booster().save_raw("ubj"))), options


def _is_classifier(content: Any, learner: dict[str, Any]) -> bool:
    """Whether it is, or was saved by, XGBClassifier."""
    return hasattr(content, "predict_proba") or saved_wrapper(learner).classifier


def _name_classes(ensemble: Ensemble, content: Any, learner: dict[str, Any]) -> None:
    """Give the classes the names that a 1.x wrapper predicts. A Booster knows only their numbers."""
    names = saved_wrapper(learner).classes if isinstance(content, dict) else tuple(getattr(content, "classes_", ()))
    numbered = names == tuple(range(len(names))) and not any(isinstance(name, bool) for name in names)
    if numbered or not len(ensemble.classes):
        return
    if len(names) != len(ensemble.classes):
        raise InputError(f"the wrapper names {len(names)} classes, but the trees score {len(ensemble.classes)}")
    ensemble.classes = names


def _best_trees(learner: dict[str, Any], forest: dict[str, Any], outputs: int) -> int:
    total, best = len(forest["trees"]), learner.get("attributes", {}).get("best_iteration")
    if best is None:
        return total
    if "iteration_indptr" in forest:
        ends = integers(forest["iteration_indptr"], "iteration_indptr").tolist()
    elif "num_parallel_tree" in forest["gbtree_model_param"]:
        ends = list(range(0, total + 1, outputs * int(forest["gbtree_model_param"]["num_parallel_tree"])))
    else:
        raise InputError(
            "this old file does not say how many trees an iteration has; save it again, or set `all_trees`"
        )
    if not 0 <= int(best) < len(ends) - 1:
        raise InputError(f"best_iteration is {best}, which is not one of the model's iterations; set `all_trees`")
    return int(ends[int(best) + 1])


def _inputs(
    document: dict[str, Any], forest: dict[str, Any], names: list[str], trees: list[Tree], options: Options
) -> tuple[list[Feature], list[Column]]:
    learner, corrupt = document["learner"], _version(document) < (3, 4)
    codes: dict[int, set[int]] = {i: set() for i, kind in enumerate(learner.get("feature_types", ())) if kind == "c"}
    for tree in trees:
        for node in np.flatnonzero(tree.mode == IN).tolist():
            codes.setdefault(int(tree.column[node]), set()).update(tree.members[node].astype(int).tolist())
    given, stored = given_labels(options, names), _stored_lists(forest.get("cats", {}), len(names))
    absent = np.float32(np.nan if options.missing is None else options.missing)
    band = None if options.missing is None else range_of(Column(0, (float32,)), float(absent), float(absent))
    features, columns = [], []
    for i, name in enumerate(names):
        with at(f"feature {name!r}"):
            saved = _stored_labels(stored[i], given.get(i), corrupt) if len(stored) else []
            if labels := saved or given.get(i):
                if max(codes.get(i) or [0]) >= len(labels):
                    raise InputError(f"a split lists the code {max(codes[i])}, but there are {len(labels)} labels")
                feature = Feature(name, "categorical", categories=tuple(labels), other=not saved)
                column = Column(i, (lookup(range(len(labels)), len(labels)),))
            elif i in codes:
                feature, column = coded(i, name, codes[i] | ({int(absent)} if absent % 1 == 0 else set()))
            else:
                feature, column = Feature(name, precision="float32", missing_range=band), Column(i, (float32,))
        features.append(feature)
        columns.append(column if feature.numeric else column.then(lambda v: np.where(v == absent, np.nan, v)))
    return features, columns


def _stored_lists(cats: dict[str, Any], features: int) -> list[dict[str, Any]]:
    """Per feature, its labels as XGBoost stores them; nothing if it stores none."""
    lists = list(cats.get("enc", ()))
    counts = [max(len(each["offsets"]) - 1, 0) if "offsets" in each else len(each["values"]) for each in lists]
    ends, order = (integers(cats.get(key, ()), key).tolist() for key in ("feature_segments", "sorted_idx"))
    if lists and (
        len(lists) != features
        or ends != np.cumsum([0, *counts]).tolist()
        or any(sorted(order[start : start + n]) != list(range(n)) for start, n in zip(ends, counts))
    ):
        raise InputError("the stored labels are damaged")
    return lists


def _stored_labels(entry: dict[str, Any], given: list[Label] | None, corrupt: bool) -> list[Label]:
    values = integers(entry["values"], "its labels")
    labels: list[Label] = values.tolist()
    if "offsets" in entry:
        text, offsets = values.astype(np.uint8).tobytes(), integers(entry["offsets"], "offsets").tolist()
        if offsets and (offsets != sorted(offsets) or offsets[0] or offsets[-1] != len(text)):
            raise InputError("its labels are damaged")
        if corrupt and not text.isascii():  # it counted characters, but stored that many bytes
            if given is None:
                raise InputError(
                    "before 3.4, XGBoost corrupts labels that are not ASCII; list all of the column's labels, in "
                    "training order, with the option `categories`, as in 'region: [north, south]'"
                )
            if len(given) != len(offsets) - 1 or not "".join(map(str, given)).encode().startswith(text):
                raise InputError("`categories` does not match what remains of its labels; list all, in training order")
            return given
        labels = [text[a:b].decode() for a, b in itertools.pairwise(offsets)]
    if labels and given not in (None, labels):
        raise InputError("`categories` differs from the labels in the model; leave it out")
    return labels


def _set_objective(ensemble: Ensemble, document: dict[str, Any], outputs: int, wrapped: bool) -> None:
    learner, version = document["learner"], _version(document)
    objective = learner["objective"]["name"]
    link = next((link for link, names in _OBJECTIVES.items() if objective in names.split()), None)
    if link is None:
        raise InputError(f"the objective {objective!r} is not supported, as its link is unknown")
    if outputs > 1 and (objective == "reg:expectileerror" or (objective == "reg:quantileerror" and version >= (3, 3))):
        raise InputError(
            f"with several levels of {objective}, XGBoost's newer versions put the outputs in order, so that none is a "
            "sum of trees; train one model for each level"
        )
    base = np.array(learner["learner_model_param"]["base_score"].strip("[]").split(","), np.float32)
    base_link = "sigmoid" if _has_old_logitraw(document) else link
    if base_link == "sigmoid":
        clamped = base.clip(np.float32(1e-6), 1 - np.float32(1e-6))
        if (clamped != base).any() and (version < (3, 2) or not ((base >= 0) & (base <= 1)).all()):
            raise InputError("base_score is within 1e-6 of 0 or 1, or beyond, where XGBoost's versions disagree")
        base = -np.log((1 / clamped - 1).astype(np.float64))
    elif link == "exp":
        base = np.log(base.astype(np.float64))
    if len(base) not in (1, outputs) or not np.isfinite(base).all():
        raise InputError(f"base_score does not suit {objective} with {outputs} output(s)")
    ensemble.base, ensemble.link = np.broadcast_to(base, outputs), Link(link)
    if base_link in ("sigmoid", "exp"):
        ensemble.slack = 4 * UNIT["float32"] * float(np.abs(base).max())  # a float32 logarithm
    if _has_old_logitraw(document):
        ensemble.notes.append(
            "Scores are those of the release that saved the file. From 1.3.1, XGBoost shifts them when it loads it."
        )
    if outputs > 1 and objective == "reg:quantileerror":
        ensemble.notes.append("The quantiles are unsorted, as up to XGBoost 3.2; version 3.4 sorts each row's.")
    if link == "softmax":
        ensemble.classes = range(outputs)
    elif objective.startswith("binary:") and outputs == 1:
        ensemble.classes, ensemble.cutoff = (0, 1), 0.5 if link == "sigmoid" else 0.0
        if objective == "binary:logitraw" and wrapped:
            ensemble.cutoff = 0.5
            ensemble.notes.append(
                "XGBClassifier.predict cuts binary:logitraw at a score of 0.5, not 0; so does this model."
            )


def _has_old_logitraw(document: dict[str, Any]) -> bool:
    return document["learner"]["objective"]["name"] == "binary:logitraw" and _version(document) < _RAW_BASE_FROM


def _weigh(ensemble: Ensemble, weights: Array) -> None:
    """DART. Predicting in place, XGBoost adds the base to each leaf, takes it off again, and then multiplies."""
    for tree, weight in zip(ensemble.trees, weights.tolist()):
        tree.value = tree.value * weight
    ensemble.extra_operations = 3
    ensemble.slack += 2 * UNIT["float32"] * float(np.abs(ensemble.base).max()) * float(np.abs(weights).sum())


def untested(content: Any) -> str | None:
    document, _ = _opened(content, Options())
    return if_newer("XGBoost", _version(document), TESTED)


def obstacle(content: Any, quick: bool) -> str | None:
    if not isinstance(content, dict):
        return None
    if _has_old_logitraw(content):
        return "from 1.3.1, XGBoost gives this file other scores than the release that saved it"
    if quick and _version(content) < _QUICK_PARITY_FROM:
        return "the file is from XGBoost 1.x, and later releases can crash on those"
    return None


def predictor(content: Any, options: Options, model: Model) -> Predictor:
    import pandas as pd
    import xgboost

    document, options = _opened(content, options)
    if isinstance(content, dict):
        booster = xgboost.Booster(model_file=bytearray(json.dumps(content, default=np.ndarray.tolist).encode()))
    else:
        booster = content.get_booster() if hasattr(content, "get_booster") else content
    best = booster.attr("best_iteration")
    rounds = (0, 0 if options.all_trees or best is None else int(best) + 1)
    linked = document["learner"]["objective"]["name"] not in ("multi:softmax", "binary:hinge")  # these give classes

    def column(feature: Feature, values: Array) -> Any:
        if feature.name in options.categories or feature.numeric:
            return values
        labels = decoded(feature, values)
        return labels if feature.other else pd.Categorical(labels, pd.Index(feature.categories))

    def predict(rows: Array) -> Answer:
        frame = pd.DataFrame({f.name: column(f, values) for f, values in zip(model.features, rows.T)})
        absent = np.nan if options.missing is None else options.missing
        plain = options.categories or all(f.numeric or f.other for f in model.features)
        data = xgboost.DMatrix(rows_of_codes(frame) if plain else frame, missing=absent, enable_categorical=True)
        run = {"iteration_range": rounds, "validate_features": False}
        return Answer(
            booster.predict(data, output_margin=True, **run), booster.predict(data, **run) if linked else None
        )

    def rows_of_codes(frame: Any) -> Array:
        codes = [c.cat.codes.replace(-1, np.nan) if c.dtype == "category" else c for _, c in frame.items()]
        return np.column_stack(codes).astype(np.float64)

    return predict
