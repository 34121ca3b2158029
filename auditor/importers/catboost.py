"""CatBoost: JSON files and fitted objects, with numeric and one-hot splits."""

from __future__ import annotations

import json
import operator
import re
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from auditor.errors import InputError, at, some_of
from auditor.importers import notes
from auditor.importers.catboost_fields import check_features, known
from auditor.importers.cityhash import label_hash
from auditor.importers.columns import LE, NE, Array, Column, float32, lookup
from auditor.importers.decoding import read_json
from auditor.importers.ensemble import (
    MOST_OUTPUTS,
    Answer,
    Ensemble,
    Predictor,
    counted,
    decoded,
    feature_names,
    given_labels,
    link_of,
)
from auditor.importers.options import Options
from auditor.importers.releases import if_newer, parse_release
from auditor.importers.trees import NO_CHILD, Tree, numbers
from auditor.model.feature import Feature, Label
from auditor.model.link import Link
from auditor.model.model import Model

OPTIONS = ("categories",)
TESTED = (1, 2, 10)  # CatBoost adds features in its third number too
_LOSSES = {
    "identity": "RMSE MAE Quantile MultiQuantile Expectile LogLinQuantile MAPE Lq Huber LogCosh MultiRMSE Cox "
    "MultiRMSEWithMissingValues YetiRank YetiRankPairwise PairLogit PairLogitPairwise QueryRMSE QuerySoftMax "
    "LambdaMart",
    "sigmoid": "Logloss CrossEntropy MultiClassOneVsAll MultiLogloss MultiCrossEntropy",
    "exp": "Poisson Tweedie",
    "softmax": "MultiClass",
}
_CLASSIFYING_LOSSES = ("Logloss", "CrossEntropy", "MultiClass", "MultiClassOneVsAll")
_PREDICTION_TYPES = {"identity": "RawFormulaVal", "exp": "Exponent", "sigmoid": "Probability", "softmax": "Probability"}
_UNSEEN_HASH = -1  # no label has it
_DEPTH_CAP = 40  # no file holds the leaves of so deep a tree, so the count need not be worked out beyond it


class _Written(NamedTuple):
    """A split as a tree spells it out."""

    split_type: str
    feature_index: int  # among the numeric features, or among the categorical ones
    operand: float  # a border, or a label's hash


class _Split(NamedTuple):
    """What a split means. Left is CatBoost's false."""

    column: int
    mode: int
    threshold: float
    missing_left: bool


_Offered = list[tuple[_Written, _Split]]  # every split that the features allow, in the order of split_index
_LEAF = _Split(0, LE, 0.0, False)  # fills a leaf's place in the arrays


def read(content: Any, options: Options) -> Ensemble:
    document = _document(content)
    _check_supported(document)
    ensemble = Ensemble([], extra_operations=2)  # CatBoost multiplies the sum by a scale, and adds a bias
    offered = _add_inputs(ensemble, document["features_info"], options)
    scale, bias = document.get("scale_and_bias", [1, 0])
    ensemble.base = numbers(np.atleast_1d(bias), "the bias")
    outputs = counted(len(ensemble.base), "outputs", MOST_OUTPUTS)
    key = "trees" if "trees" in document else "oblivious_trees"
    read_tree = _nested_tree if key == "trees" else _oblivious_tree
    for index, saved in enumerate(document[key]):
        with at(f"tree {index}"):
            tree = read_tree(saved, offered, outputs)
        tree.value = tree.value * float(scale)
        ensemble.trees.append(tree)
    _set_loss(ensemble, document["model_info"])
    ensemble.notes += _notes(document, ensemble.features, options)
    return ensemble


def _check_supported(document: dict[str, Any]) -> None:
    info = document["features_info"]
    if info.get("ctrs") or document.get("ctr_data"):
        raise InputError(
            "CTR splits (OnlineCtr), which test target statistics of hashed labels, cannot be represented; "
            "train with one_hot_max_size above the number of labels"
        )
    for key in ("text_features", "embedding_features", "estimated_features"):
        if info.get(key):
            raise InputError(f"{key} are not supported")
    known(document, "document")
    if "trees" in document and "oblivious_trees" in document:
        raise InputError("the document has both `trees` and `oblivious_trees`; save it again")
    check_features(info)


def _notes(document: dict[str, Any], features: list[Feature], options: Options) -> list[str]:
    found = []
    categorical = [feature.name for feature in features if not feature.numeric]
    if categorical:
        found.append("CatBoost compares 32-bit hashes: an unseen label is taken not to collide with a known one.")
    unlisted = [name for name in categorical if not options.categories.get(name)]
    if len(categorical) > 1 and unlisted and _stored_labels(document["features_info"]):
        found.append(
            f"CatBoost saves labels without their columns, so each of these has them all: {some_of(unlisted)}. "
            "Set `categories` to give each its own."
        )
    if _has_old_bias(document):
        found.append("Scores are those of the release that saved the file. Later ones drop its bias on loading.")
    found.append(notes.offset("baseline"))
    return found


def _has_old_bias(document: dict[str, Any]) -> bool:
    """Whether the bias is a bare number, as early releases saved it. Later ones silently take that as zero."""
    _, bias = document.get("scale_and_bias", [1, 0])
    return not isinstance(bias, list) and bool(bias)


def _document(content: Any) -> Any:
    if isinstance(content, dict):
        return content
    if not content.is_fitted():
        raise InputError("it is not fitted; call `fit` first")
    if content.get_text_feature_indices() or content.get_embedding_feature_indices():
        raise InputError("text and embedding features are not supported")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        content.save_model(str(path), format="json")
        return read_json(path.read_bytes())


def _add_inputs(ensemble: Ensemble, info: dict[str, Any], options: Options) -> _Offered:
    """Give the ensemble its features and columns, and return the splits that they allow."""
    numeric = info.get("float_features") or []
    categorical = info.get("categorical_features") or []
    names = _feature_names(numeric, categorical)
    for i, name in enumerate(names):
        ensemble.add_input(Feature(name, precision="float32"), Column(i, (float32,)))
    offered = [split for entry in numeric for split in _border_splits(entry)]

    given = given_labels(options, names)
    for entry in categorical:
        i = entry["flat_feature_index"]
        tested_hashes = [_unsigned(value) for value in entry.get("values") or ()]
        labels = given.pop(i, None) or _stored_labels(info)
        hashes = [label_hash(str(label)) for label in labels]
        if set(tested_hashes) - set(hashes):
            raise InputError(
                f"the model holds only hashes of some labels of {names[i]!r}; list all of them under `categories`, or "
                "export with `model.save_model('model.json', format='json', pool=training_pool)`"
            )
        if not labels:  # no split tests this feature, so any label will do
            labels = ["0"]
            hashes = [_UNSEEN_HASH]
        ensemble.features[i] = Feature(names[i], "categorical", missing=False, categories=tuple(labels), other=True)
        ensemble.columns[i] = Column(i, (lookup(hashes, _UNSEEN_HASH),))
        for tested in tested_hashes:
            offered.append((_Written("OneHotFeature", entry["feature_index"], tested), _Split(i, NE, tested, True)))
    if given:
        raise InputError(f"`categories` names {names[min(given)]!r}, which is a numeric feature")
    return offered


def _feature_names(numeric: list[dict[str, Any]], categorical: list[dict[str, Any]]) -> list[str]:
    """The names in column order. A feature has a flat index among all, and an index among those of its kind."""
    entries = sorted(numeric + categorical, key=lambda entry: entry["flat_feature_index"])
    if not (
        _counts_up(entries, "flat_feature_index")
        and _counts_up(numeric, "feature_index")
        and _counts_up(categorical, "feature_index")
    ):
        raise InputError("the features are not numbered in order")
    names = [entry.get("feature_id") or "" for entry in entries]
    only_numbered = names == [str(i) for i in range(len(names))]
    return feature_names(names if all(names) and not only_numbered else None, len(entries))


def _counts_up(entries: list[dict[str, Any]], key: str) -> bool:
    return all(entry[key] == i for i, entry in enumerate(entries))


def _border_splits(entry: dict[str, Any]) -> _Offered:
    """The splits of a numeric feature. Each is true above its border."""
    nan_is_true = entry["has_nans"] is True and entry["nan_value_treatment"] == "AsTrue"
    borders = float32(numbers(entry.get("borders") or (), "borders")).tolist()
    if borders != sorted(borders):
        raise InputError("the borders of a feature are not in order")
    column = entry["flat_feature_index"]
    return [
        (_Written("FloatFeature", entry["feature_index"], border), _Split(column, LE, border, not nan_is_true))
        for border in borders
    ]


def _unsigned(saved_hash: int) -> int:
    """A 32-bit hash without the sign that the file gives it."""
    return saved_hash % 2**32


def _stored_labels(info: dict[str, Any]) -> list[Label]:
    """The labels of all columns together, which is how the file keeps them.

    A column lists only the labels that its splits test, and may have held any of the others, even one that another
    column tests. So each column gets them all: a label too many widens a claim, but one too few would hide real rows.
    """
    return sorted({entry["value"] for entry in info.get("cat_features_hash") or ()})


def _split(saved: dict[str, Any], offered: _Offered) -> _Split:
    """The meaning of a tree's split. CatBoost goes by split_index, and a person by the rest, so the two must agree."""
    kind = saved["split_type"]
    index = operator.index(saved["split_index"])
    if kind == "FloatFeature":
        written = _Written(kind, saved["float_feature_index"], float(np.float32(saved["border"])))
    elif kind == "OneHotFeature":
        written = _Written(kind, saved["cat_feature_index"], _unsigned(saved["value"]))
    else:
        raise InputError(f"splits of the type {kind} cannot be represented")
    known(saved, "split")
    if 0 <= index < len(offered):
        expected, meaning = offered[index]
        if written == expected:
            return meaning
    raise InputError("a split is not the one that its split_index names")


def _tree(left: Array, splits: list[_Split], value: Array) -> Tree:
    """A tree in which each right child follows its left child."""
    column, mode, threshold, missing_left = map(np.array, zip(*splits))
    return Tree(left, left + 1, column, mode, threshold, missing_left, value, range(value.shape[1]))


def _oblivious_tree(saved: dict[str, Any], offered: _Offered, outputs: int) -> Tree:
    """A tree with one split for each level, with its nodes numbered level by level.

    Split d sets bit d of the leaf's index, so with the last split at the root the leaves are in order.
    """
    levels = [_split(each, offered) for each in reversed(known(saved, "tree")["splits"] or ())]
    leaf_count = 2 ** min(len(levels), _DEPTH_CAP)
    leaves = numbers(saved["leaf_values"], "leaf_values", outputs * leaf_count).reshape(-1, outputs)
    splits = [split for depth, split in enumerate([*levels, _LEAF]) for _ in range(2**depth)]
    split_count = leaf_count - 1
    node = np.arange(len(splits))
    left = np.where(node < split_count, 2 * node + 1, NO_CHILD)
    return _tree(left, splits, np.pad(leaves, ((split_count, 0), (0, 0))))


def _nested_tree(root: dict[str, Any], offered: _Offered, outputs: int) -> Tree:
    """A tree whose nodes hold their children, with its nodes numbered level by level."""
    left, splits, values = [], [], []
    nodes = [root]
    for node in nodes:  # it grows as children are met
        if "value" in node:
            known(node, "leaf")
            left.append(NO_CHILD)
            splits.append(_LEAF)
            values.append(numbers(np.atleast_1d(node["value"]), "a leaf", outputs))
        else:
            known(node, "node")
            left.append(len(nodes))
            splits.append(_split(node["split"], offered))
            values.append(np.zeros(outputs))
            nodes += [node["left"], node["right"]]
    return _tree(np.array(left), splits, np.array(values))


def _set_loss(ensemble: Ensemble, info: dict[str, Any]) -> None:
    """Set the link, and for a classifier its classes and cutoff."""
    loss = info["params"]["loss_function"]["type"]
    link = link_of(loss, _LOSSES)
    if link is None:
        raise InputError(f"the loss {loss!r} is not supported, as its link is unknown")
    ensemble.link = Link(link)
    if loss in _CLASSIFYING_LOSSES:
        ensemble.classes = _classes(known(info.get("class_params", {}), "class_params"), len(ensemble.base))
        ensemble.cutoff = float(info.get("binclass_probability_threshold", 0.5))


def _classes(saved: dict[str, Any], outputs: int) -> list[Any]:
    """The classes in the order of their scores: by name if they have names, or else by number."""
    places = [int(place) for place in saved.get("class_to_label") or range(max(2, outputs))]
    names = saved.get("class_names")
    if saved.get("classes_count", 0) > len(places) or (names and len(names) != len(places)):
        raise InputError("some of its classes never occurred in training, so they have no score")
    return [names[place] for place in places] if names else places


def untested(content: Any) -> str | None:
    """A file names its release only if that was built from a tag, as recent ones are."""
    built = _document(content)["model_info"].get("catboost_version_info", "")
    tag = re.search(r"Branch: tags/v(\S+)", built)
    return if_newer("CatBoost", parse_release(tag[1]) if tag else None, TESTED)


def obstacle(content: Any, quick: bool) -> str | None:
    if isinstance(content, dict) and _has_old_bias(content):
        return "the file is from an early CatBoost, and later releases drop its bias when they load it"
    return None


def predictor(content: Any, options: Options, model: Model) -> Predictor:
    import catboost

    fitted = content
    if isinstance(content, dict):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.json")
            path.write_text(json.dumps(content))
            fitted = catboost.CatBoost().load_model(str(path), format="json")
    binary = len(model.classes) == 2 and len(model.outputs) == 1
    categorical = [i for i, feature in enumerate(model.features) if not feature.numeric]

    def predict(rows: Array) -> Answer:
        data = rows.astype(object) if categorical else rows
        for i in categorical:
            labels = decoded(model.features[i], rows[:, i])
            data[:, i] = [label if isinstance(label, str) else str(int(label)) for label in labels]
        pool = catboost.Pool(data, cat_features=categorical)
        # The base class's method takes every type of prediction, whichever wrapper `fitted` is.
        raw = catboost.CatBoost.predict(fitted, pool, "RawFormulaVal")
        linked = catboost.CatBoost.predict(fitted, pool, _PREDICTION_TYPES[model.link.name])
        decisions = catboost.CatBoost.predict(fitted, pool, "Class").ravel() if model.classes else None
        return Answer(raw, linked[:, 1] if binary else linked, decisions)

    return predict
