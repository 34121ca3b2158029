"""XGBoost: JSON, UBJSON, Booster and the scikit-learn wrappers."""

from __future__ import annotations

import itertools
import json
from dataclasses import replace
from typing import Any

import numpy as np

from auditor.errors import InputError, at
from auditor.importers.accessors import trees_through_treelite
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
from auditor.importers.source import Options
from auditor.importers.trees import Tree, check_shape, integers, numbers
from auditor.model.feature import Feature, Label
from auditor.model.link import Link
from auditor.model.model import Model

OPTIONS = ("all_trees", "missing", "categories")
_OBJECTIVES = {
    "identity": "reg:squarederror reg:linear reg:squaredlogerror reg:pseudohubererror reg:absoluteerror "
    "reg:quantileerror rank:pairwise rank:ndcg rank:map binary:logitraw binary:hinge",
    "sigmoid": "reg:logistic binary:logistic",
    "exp": "count:poisson reg:gamma reg:tweedie survival:cox survival:aft",
    "softmax": "multi:softmax multi:softprob",
}
_KEYS = {  # a key that a later version adds may change what the trees mean
    "learner": "attributes feature_names feature_types gradient_booster learner_model_param objective",
    "booster": "name model gbtree weight_drop",
    "model": "cats gbtree_model_param iteration_indptr tree_info trees weight_drop",
    "tree": "base_weights categories categories_nodes categories_segments categories_sizes default_left id "
    "leaf_child_counts leaf_weights left_children loss_changes parents right_children split_conditions split_indices "
    "split_type sum_hessian tree_param",
}
_MOST_CODE = 2**24


def read(content: Any, options: Options) -> Ensemble:
    document, options = _opened(content, options)
    learner = _known(document["learner"], "learner")
    booster = _known(learner["gradient_booster"], "booster")
    if booster["name"] not in ("gbtree", "dart"):
        raise InputError(f"the booster {booster['name']!r} is not made of trees")
    inner = _known(booster.get("gbtree", booster), "booster")
    forest, sizes = _known(inner["model"], "model"), learner["learner_model_param"]
    names = feature_names(learner.get("feature_names"), sizes["num_feature"])
    outputs = counted(max(int(sizes["num_class"]), int(sizes.get("num_target", 1))), "outputs", MOST_OUTPUTS)
    total = int(forest["gbtree_model_param"]["num_trees"])
    if len(forest["trees"]) != total:
        raise InputError(f"the model should have {total} trees, but has {len(forest['trees'])}")
    kept = total if options.all_trees else _best_trees(learner, forest, outputs)
    trees = _trees(forest, len(names), outputs)[:kept]
    features, columns = _inputs(learner, forest, names, trees, options)
    ensemble = Ensemble(features, columns, trees, (), precision="float32", options=options)
    _set_objective(ensemble, document, outputs, _is_classifier(content, learner))
    weights = next((part["weight_drop"] for part in (booster, inner, forest) if "weight_drop" in part), ())
    if len(weights) or booster["name"] == "dart":
        _weigh(ensemble, float32(numbers(weights, "weight_drop", total)))
    if kept < total:
        ensemble.notes.append(
            f"Early stopping: the first {kept} of {total} trees count, as in XGBoost's scikit-learn wrappers. "
            "Booster.predict uses them all; set `all_trees` if that is what you deploy."
        )
    if options.missing is None and isinstance(content, dict):
        ensemble.notes.append(
            "Only NaN is missing. XGBoost does not save its `missing=` value; set `missing` if you use one."
        )
    if any(feature.other for feature in features):
        ensemble.notes.append("Some categories are stored without labels: XGBoost is taken to receive their codes.")
    return ensemble


def _opened(content: Any, options: Options) -> tuple[dict[str, Any], Options]:
    """The saved form of a fitted object, with the options that make it predict as the object does."""
    if isinstance(content, dict):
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
    return hasattr(content, "predict_proba") or '"classifier"' in learner.get("attributes", {}).get("scikit_learn", "")


def _known(part: dict[str, Any], what: str) -> dict[str, Any]:
    if extra := part.keys() - _KEYS[what].split():
        raise InputError(f"the {what} has the key {min(extra)!r}, whose effect on predictions is unknown")
    return part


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


def _trees(forest: dict[str, Any], features: int, outputs: int) -> list[Tree]:
    """treelite gets a plain regressor made of checked arrays alone. It keeps the numbering of the nodes."""
    plain, vectors, groups = [], [], integers(forest["tree_info"], "tree_info", len(forest["trees"]))
    ends = integers(forest.get("iteration_indptr", [0, len(groups)]), "iteration_indptr")
    if ends[0] or ends[-1] != len(groups) or (np.diff(ends) < 0).any() or ((groups < 0) | (groups >= outputs)).any():
        raise InputError("tree_info or iteration_indptr does not match the trees")
    for index, tree in enumerate(forest["trees"]):
        with at(f"tree {index}"):
            if tree["id"] != index:  # XGBoost places a tree by its id
                raise InputError(f"it has the id {tree['id']!r:.20}")
            plain.append(_checked(_known(tree, "tree"), features) | {"id": index})
            vectors.append(_vector_leaves(tree, outputs))
    if not plain:
        return []
    forest = {"gbtree_model_param": {"num_trees": str(len(plain))}, "tree_info": [0] * len(plain), "trees": plain}
    learner = {
        "gradient_booster": {"name": "gbtree", "model": forest},
        "learner_model_param": {"base_score": "0", "num_class": "0", "num_feature": str(features), "num_target": "1"},
        "objective": {"name": "reg:squarederror"},
    }
    text = json.dumps({"learner": learner, "version": [2, 0, 0]})
    trees = list(trees_through_treelite(lambda frontend: frontend.from_xgboost_json(text)))
    for tree, vector, group in zip(trees, vectors, groups.tolist()):
        tree.value, tree.outputs = (tree.value, (group,)) if vector is None else (vector, range(outputs))
    return trees


def _checked(tree: dict[str, Any], features: int) -> dict[str, Any]:
    size = int(tree["tree_param"]["num_nodes"])
    left, right, column, default = (
        integers(tree[key], key, size) for key in ("left_children", "right_children", "split_indices", "default_left")
    )
    check_shape(left, right)
    split, zeros = left >= 0, np.zeros(size, np.int64)
    for key in ("loss_changes", "sum_hessian", "base_weights"):  # unused here, but XGBoost trusts their lengths
        numbers(
            tree[key], key, size * (max(1, int(tree["tree_param"]["size_leaf_vector"])) if key == "base_weights" else 1)
        )
    parents = integers(tree["parents"], "parents", size)
    if ((parents[1:] < 0) | (parents[1:] >= size)).any() or (parents[left[split]] != np.flatnonzero(split)).any():
        raise InputError("`parents` contradicts the branches")
    if "leaf_weights" not in tree and (right[split] != left[split] + 1).any():  # XGBoost's predictor relies on it
        raise InputError("a right child does not follow its left child")
    kind = integers(tree.get("split_type", zeros), "split_type", size) * split
    if ((column[split] < 0) | (column[split] >= features)).any() or not np.isin([kind, default], (0, 1)).all():
        raise InputError("a split has a feature or a type that does not exist")
    number = float32(numbers(tree["split_conditions"], "split_conditions", size))
    number[(kind == 1) | (~split & (int(tree["tree_param"]["size_leaf_vector"]) > 1))] = 0
    if np.isnan(number).any() or np.isinf(number[~split]).any():
        raise InputError("a threshold or a leaf is not a finite number")
    keys = ("categories", "categories_nodes", "categories_segments", "categories_sizes")
    codes, nodes, starts, counts = lists = [integers(tree.get(key, ()), key) for key in keys]
    if not (
        np.array_equal(nodes, np.flatnonzero(kind))
        and len(counts) == len(nodes)
        and np.array_equal(np.append(starts, len(codes)), np.append(0, np.cumsum(counts)))
        and ((counts >= 0) & (counts <= len(codes))).all()
        and ((codes >= 0) & (codes < _MOST_CODE)).all()
    ):
        raise InputError("the lists of categories do not match the categorical splits")
    arrays = {
        "left_children": np.where(split, left, -1),
        "right_children": np.where(split, right, -1),
        "split_indices": column * split,
        "split_type": kind,
        "split_conditions": number,
        "default_left": default,
        "parents": zeros,
        **dict.fromkeys(("base_weights", "loss_changes", "sum_hessian"), zeros * 1.0),
        **dict(zip(keys, lists)),
    }
    heading = {"num_deleted": "0", "num_feature": str(features), "num_nodes": str(size), "size_leaf_vector": "1"}
    return {key: array.tolist() for key, array in arrays.items()} | {"tree_param": heading}


def _vector_leaves(tree: dict[str, Any], outputs: int) -> Array | None:
    width, leaf = int(tree["tree_param"]["size_leaf_vector"]), np.asarray(tree["left_children"]) < 0
    if width <= 1:
        return None
    if width != outputs:
        raise InputError(f"its leaves have {width} values, but the model has {outputs} output(s)")
    if "leaf_weights" not in tree:
        return (
            float32(numbers(tree["base_weights"], "base_weights", len(leaf) * width)).reshape(-1, width).astype(float)
        )
    values = float32(numbers(tree["leaf_weights"], "leaf_weights")).reshape(-1, width)
    place = np.asarray(tree["right_children"]) * leaf  # a leaf's right child is its place among the leaves
    if ((place < 0) | (place >= len(values))).any():
        raise InputError("a leaf has no values in leaf_weights")
    return np.asarray(values[place], np.float64)


def _inputs(
    learner: dict[str, Any], forest: dict[str, Any], names: list[str], trees: list[Tree], options: Options
) -> tuple[list[Feature], list[Column]]:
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
            saved = _stored_labels(stored[i], given.get(i)) if len(stored) else []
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


def _stored_labels(entry: dict[str, Any], given: list[Label] | None) -> list[Label]:
    values = integers(entry["values"], "its labels")
    labels: list[Label] = values.tolist()
    if "offsets" in entry:
        text, offsets = values.astype(np.uint8).tobytes(), integers(entry["offsets"], "offsets").tolist()
        if offsets and (offsets != sorted(offsets) or offsets[0] or offsets[-1] != len(text)):
            raise InputError("its labels are damaged")
        if not text.isascii():  # XGBoost counts characters, but stores that many bytes
            if given is None:
                raise InputError(
                    "XGBoost corrupts labels that are not ASCII; list them in training order under `categories`"
                )
            if len(given) != len(offsets) - 1 or not "".join(map(str, given)).encode().startswith(text):
                raise InputError("`categories` does not match what remains of its labels; list all, in training order")
            return given
        labels = [text[a:b].decode() for a, b in itertools.pairwise(offsets)]
    if labels and given not in (None, labels):
        raise InputError("`categories` differs from the labels in the model; leave it out")
    return labels


def _set_objective(ensemble: Ensemble, document: dict[str, Any], outputs: int, wrapped: bool) -> None:
    learner, version = document["learner"], document["version"]
    objective = learner["objective"]["name"]
    link = next((link for link, names in _OBJECTIVES.items() if objective in names.split()), None)
    if link is None:
        raise InputError(f"the objective {objective!r} is not supported, as its link is unknown")
    base = np.array(learner["learner_model_param"]["base_score"].strip("[]").split(","), np.float32)
    if link == "sigmoid":
        clamped = base.clip(np.float32(1e-6), 1 - np.float32(1e-6))
        if (clamped != base).any() and (list(version) < [3, 2] or not ((base >= 0) & (base <= 1)).all()):
            raise InputError("base_score is within 1e-6 of 0 or 1, or beyond, where XGBoost's versions disagree")
        base = -np.log((1 / clamped - 1).astype(np.float64))
    elif link == "exp":
        base = np.log(base.astype(np.float64))
    if len(base) not in (1, outputs) or not np.isfinite(base).all():
        raise InputError(f"base_score does not suit {objective} with {outputs} output(s)")
    ensemble.base, ensemble.link = np.broadcast_to(base, outputs), Link(link)
    if link in ("sigmoid", "exp"):
        ensemble.slack = 4 * UNIT["float32"] * float(np.abs(base).max())  # a float32 logarithm
    if link == "softmax":
        ensemble.classes = range(outputs)
    elif objective.startswith("binary:") and outputs == 1:
        ensemble.classes, ensemble.cutoff = (0, 1), 0.5 if link == "sigmoid" else 0.0
        if objective == "binary:logitraw" and wrapped:
            ensemble.cutoff = 0.5
            ensemble.notes.append(
                "XGBClassifier.predict cuts binary:logitraw at a score of 0.5, not 0; so does this model."
            )


def _weigh(ensemble: Ensemble, weights: Array) -> None:
    """DART. Predicting in place, XGBoost adds the base to each leaf, takes it off again, and then multiplies."""
    for tree, weight in zip(ensemble.trees, weights.tolist()):
        tree.value = tree.value * weight
    ensemble.extra_operations = 3
    ensemble.slack += 2 * UNIT["float32"] * float(np.abs(ensemble.base).max()) * float(np.abs(weights).sum())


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
