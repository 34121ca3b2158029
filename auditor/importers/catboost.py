"""CatBoost: JSON files and fitted objects, with numeric and one-hot splits."""

from __future__ import annotations

import json
import operator
import re
import tempfile
from pathlib import Path
from typing import Any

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
)
from auditor.importers.releases import if_newer, parse_release
from auditor.importers.source import Options
from auditor.importers.trees import Tree, numbers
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
_Split = tuple[int, int, float, bool]  # column, mode, threshold, missing_left; left is CatBoost's false


def read(content: Any, options: Options) -> Ensemble:
    document = _document(content)
    info = document["features_info"]
    if info.get("ctrs") or document.get("ctr_data"):
        raise InputError(
            "CTR splits (OnlineCtr), which test target statistics of hashed labels, cannot be represented; "
            "train with one_hot_max_size above the number of labels"
        )
    if unsupported := [key for key in ("text_features", "embedding_features", "estimated_features") if info.get(key)]:
        raise InputError(f"{unsupported[0]} are not supported")
    if "trees" in known(document, "document") and "oblivious_trees" in document:
        raise InputError("the document has both `trees` and `oblivious_trees`; save it again")
    check_features(info)
    features, columns, splits = _inputs(info, options)
    scale, bias = document.get("scale_and_bias", [1, 0])
    base = numbers(np.atleast_1d(bias), "the bias")
    outputs = counted(len(base), "outputs", MOST_OUTPUTS)
    trees = []
    for index, saved in enumerate(document["trees" if "trees" in document else "oblivious_trees"]):
        with at(f"tree {index}"):
            trees.append((_nested if "trees" in document else _oblivious)(saved, splits, outputs))
        trees[-1].value = trees[-1].value * float(scale)
    ensemble = Ensemble(features, columns, trees, base, extra_operations=2)
    _set_loss(ensemble, document["model_info"])
    if not all(feature.numeric for feature in features):
        ensemble.notes.append(
            "CatBoost compares 32-bit hashes: an unseen label is taken not to collide with a known one."
        )
    categorical = [feature.name for feature in features if not feature.numeric]
    unlisted = [name for name in categorical if not options.categories.get(name)]
    if len(categorical) > 1 and unlisted and _stored_labels(info):
        ensemble.notes.append(
            f"CatBoost saves labels without their columns, so each of these has them all: {some_of(unlisted)}. "
            "Set `categories` to give each its own."
        )
    if _has_old_bias(document):
        ensemble.notes.append(
            "Scores are those of the release that saved the file. Later ones drop its bias on loading."
        )
    ensemble.notes.append(notes.offset("baseline"))
    return ensemble


def _has_old_bias(document: dict[str, Any]) -> bool:
    """Early releases saved the bias as a number. Later ones expect a list, and silently take a number as zero."""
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
        content.save_model(str(path := Path(folder, "model.json")), format="json")
        return read_json(path.read_bytes())


def _inputs(info: dict[str, Any], options: Options) -> tuple[list[Feature], list[Column], list[tuple[Any, _Split]]]:
    """Also every split that the file offers, in the order of split_index: how it is written, and what it means."""
    floats, cats = info.get("float_features") or [], info.get("categorical_features") or []
    entries = sorted(floats + cats, key=lambda entry: entry["flat_feature_index"])
    if [entry["flat_feature_index"] for entry in entries] != list(range(len(entries))) or any(
        entry["feature_index"] != i for group in (floats, cats) for i, entry in enumerate(group)
    ):
        raise InputError("the features are not numbered in order")
    names = [entry.get("feature_id") or "" for entry in entries]
    names = feature_names(names if all(names) and names != [str(i) for i in range(len(names))] else None, len(entries))
    features = [Feature(name, precision="float32") for name in names]
    columns, splits = [Column(i, (float32,)) for i in range(len(names))], list[tuple[Any, _Split]]()
    for entry in floats:
        nan_true = {"AsTrue": entry["has_nans"] is True, "AsFalse": False, "AsIs": False}[entry["nan_value_treatment"]]
        borders = float32(numbers(entry.get("borders") or (), "borders")).tolist()
        if borders != sorted(borders):
            raise InputError("the borders of a feature are not in order")
        for border in borders:
            splits.append(
                (
                    ("FloatFeature", entry["feature_index"], border),
                    (entry["flat_feature_index"], LE, border, not nan_true),
                )
            )
    given = given_labels(options, names)
    for entry in cats:
        i, hashes = entry["flat_feature_index"], [value % 2**32 for value in entry.get("values") or ()]
        labels = given.pop(i, None) or _stored_labels(info)
        hashed = [label_hash(str(label)) for label in labels]
        if set(hashes) - set(hashed):
            raise InputError(
                f"the model holds only hashes of some labels of {names[i]!r}; list all of them under `categories`, or "
                "export with `model.save_model('model.json', format='json', pool=training_pool)`"
            )
        labels = labels or ["0"]  # no split tests this feature, so any label will do
        features[i] = Feature(names[i], "categorical", missing=False, categories=tuple(labels), other=True)
        columns[i] = Column(i, (lookup(hashed or [-1], -1),))
        splits += [(("OneHotFeature", entry["feature_index"], h), (i, NE, h, True)) for h in hashes]
    if given:
        raise InputError(f"`categories` names {names[min(given)]!r}, which is a numeric feature")
    return features, columns, splits


def _stored_labels(info: dict[str, Any]) -> list[Label]:
    """The labels of all columns together, which is how the file keeps them.

    A column lists only the labels that its splits test, and may have held any of the others, even one that another
    column tests. So each column gets them all: a label too many widens a claim, but one too few would hide real rows.
    """
    return sorted({entry["value"] for entry in info.get("cat_features_hash") or ()})


def _split(saved: dict[str, Any], splits: list[tuple[Any, _Split]]) -> _Split:
    """CatBoost goes by split_index, and a reader by the rest, so the two must agree."""
    kind, index = saved["split_type"], operator.index(saved["split_index"])
    if kind == "FloatFeature":
        written = kind, saved["float_feature_index"], float(np.float32(saved["border"]))
    elif kind == "OneHotFeature":
        written = kind, saved["cat_feature_index"], saved["value"] % 2**32
    else:
        raise InputError(f"splits of the type {kind} cannot be represented")
    known(saved, "split")
    if not 0 <= index < len(splits) or splits[index][0] != written:
        raise InputError("a split is not the one that its split_index names")
    return splits[index][1]


def _tree(left: Array, right: Array, tests: list[_Split], value: Array) -> Tree:
    column, mode, threshold, missing_left = map(np.array, zip(*tests))
    return Tree(left, right, column, mode, threshold, missing_left, value, range(value.shape[1]))


def _oblivious(saved: dict[str, Any], splits: list[tuple[Any, _Split]], outputs: int) -> Tree:
    """Split d sets bit d of the leaf's index, so with the last split at the root the leaves are in order."""
    levels = [_split(each, splits) for each in reversed(known(saved, "tree")["splits"] or ())]
    leaves = numbers(saved["leaf_values"], "leaf_values", outputs << min(len(levels), 40)).reshape(-1, outputs)
    tests = [test for depth, test in enumerate([*levels, (0, LE, 0.0, False)]) for _ in range(2**depth)]
    node = np.arange(len(tests))
    left = np.where(node < len(leaves) - 1, 2 * node + 1, -1)
    return _tree(left, left + 1, tests, np.pad(leaves, ((len(leaves) - 1, 0), (0, 0))))


def _nested(root: dict[str, Any], splits: list[tuple[Any, _Split]], outputs: int) -> Tree:
    nodes, left, tests, values = [root], [], [], []
    for node in nodes:
        leaf = "value" in node
        known(node, "leaf" if leaf else "node")
        left.append(-1 if leaf else len(nodes))
        tests.append((0, LE, 0.0, False) if leaf else _split(node["split"], splits))
        values.append(numbers(np.atleast_1d(node["value"]), "a leaf", outputs) if leaf else np.zeros(outputs))
        nodes += [] if leaf else [node["left"], node["right"]]
    return _tree(np.array(left), np.array(left) + 1, tests, np.array(values))


def _set_loss(ensemble: Ensemble, info: dict[str, Any]) -> None:
    loss = info["params"]["loss_function"]["type"]
    link = next((link for link, names in _LOSSES.items() if loss in names.split()), None)
    if link is None:
        raise InputError(f"the loss {loss!r} is not supported, as its link is unknown")
    ensemble.link = Link(link)
    if loss in ("Logloss", "CrossEntropy", "MultiClass", "MultiClassOneVsAll"):
        saved = known(info.get("class_params", {}), "class_params")
        places = [int(place) for place in saved.get("class_to_label") or range(max(2, len(ensemble.base)))]
        if saved.get("classes_count", 0) > len(places) or len(saved.get("class_names") or places) != len(places):
            raise InputError("some of its classes never occurred in training, so they have no score")
        ensemble.classes = [saved["class_names"][place] for place in places] if saved.get("class_names") else places
        ensemble.cutoff = float(info.get("binclass_probability_threshold", 0.5))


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

    library = content
    if isinstance(content, dict):
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "model.json")).write_text(json.dumps(content))
            library = catboost.CatBoost().load_model(str(path), format="json")
    binary = len(model.classes) == 2 and len(model.outputs) == 1
    kind = {"identity": "RawFormulaVal", "exp": "Exponent"}.get(model.link.name, "Probability")
    cats = [i for i, feature in enumerate(model.features) if not feature.numeric]

    def predict(rows: Array) -> Answer:
        data = rows.astype(object) if cats else rows
        for i in cats:
            data[:, i] = [v if isinstance(v, str) else str(int(v)) for v in decoded(model.features[i], rows[:, i])]
        pool = catboost.Pool(data, cat_features=cats)
        raw, linked = (catboost.CatBoost.predict(library, pool, each) for each in ("RawFormulaVal", kind))
        decisions = catboost.CatBoost.predict(library, pool, "Class").ravel() if model.classes else None
        return Answer(raw, linked[:, 1] if binary else linked, decisions)

    return predict
