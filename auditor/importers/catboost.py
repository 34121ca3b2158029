"""CatBoost: JSON and .cbm files, and fitted objects."""

from __future__ import annotations

import json
import re
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from auditor.errors import InputError, at, some_of
from auditor.importers import notes
from auditor.importers.catboost_expanding import expanded
from auditor.importers.catboost_fields import check_features, known
from auditor.importers.catboost_files import Saved, opened
from auditor.importers.catboost_inputs import Inputs, add_inputs, categorical_features
from auditor.importers.catboost_trees import leaf_width, nested_tree, oblivious_tree
from auditor.importers.columns import Array
from auditor.importers.decoding import read_json
from auditor.importers.ensemble import MOST_OUTPUTS, Answer, Ensemble, Predictor, counted, decoded, link_of
from auditor.importers.options import Options
from auditor.importers.releases import if_newer, parse_release
from auditor.importers.trees import numbers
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


def read(content: Any, options: Options) -> Ensemble:
    saved = opened(content)
    document = saved.document
    _check_supported(document)
    if isinstance(content, dict) and saved.json_may_lose_tables:
        raise InputError(
            "CatBoost's JSON loses some target statistics of a model with several targets, or with several "
            "`TargetBorderCount`s; give its .cbm file or the fitted model, with the labels under `categories`"
        )
    ensemble = Ensemble([], extra_operations=2)  # CatBoost multiplies the sum by a scale, and adds a bias
    inputs = add_inputs(ensemble, saved, options)
    key = "trees" if "trees" in document else "oblivious_trees"
    read_tree = nested_tree if key == "trees" else oblivious_tree
    scale, bias = document.get("scale_and_bias", [1, 0])
    ensemble.base = _base(bias, document[key])
    trees = []
    for index, entry in enumerate(document[key]):
        with at(f"tree {index}"):
            tree = read_tree(entry, inputs.offered, len(ensemble.base))
        trees.append(tree._replace(value=tree.value * float(scale)))
    _set_loss(ensemble, saved.loss, document["model_info"])
    ensemble.trees = expanded(trees, inputs.hashes)
    ensemble.notes += _notes(content, saved, inputs)
    return ensemble


def categorical_names(content: Any) -> list[str]:
    return categorical_features(opened(content))


def _check_supported(document: dict[str, Any]) -> None:
    info = document["features_info"]
    for key in ("text_features", "embedding_features", "estimated_features"):
        if info.get(key):
            raise InputError(f"{key} are not supported")
    known(document, "document")
    if "trees" in document and "oblivious_trees" in document:
        raise InputError("the document has both `trees` and `oblivious_trees`; save it again")
    check_features(info)


def _base(bias: Any, trees: list[dict[str, Any]]) -> Array:
    """The bias of each output. Early releases saved one zero, or nothing, for a model with several outputs."""
    if bias in (None, 0, [], [0]):
        return np.zeros(counted(leaf_width(trees[0]) if trees else 1, "outputs", MOST_OUTPUTS))
    base = numbers(np.atleast_1d(bias), "the bias")
    counted(len(base), "outputs", MOST_OUTPUTS)
    return base


def _notes(content: Any, saved: Saved, inputs: Inputs) -> list[str]:
    found = []
    if inputs.hashes:
        found.append("CatBoost compares 32-bit hashes: an unseen label is taken not to collide with a known one.")
    if saved.tables:
        found.append(
            "Target statistics are written out as tests of labels. A combination with an unseen label is taken not to "
            "share its 64-bit hash with a known one."
        )
    if len(inputs.hashes) > 1 and inputs.sharing_labels:
        found.append(
            "CatBoost saves labels without their columns, so each of these has them all: "
            f"{some_of(inputs.sharing_labels)}. Set `categories` to give each its own."
        )
    if _has_old_bias(saved.document):
        found.append("Scores are those of the release that saved the file. Later ones drop its bias on loading.")
    if isinstance(content, dict) and saved.has_fractional_sums:
        found.append("Scores are those of the model that was saved. CatBoost misreads its mean values from JSON.")
    found.append(notes.offset("baseline"))
    return found


def _has_old_bias(document: dict[str, Any]) -> bool:
    """Whether the bias is a bare number, as early releases saved it. Later ones silently take that as zero."""
    _, bias = document.get("scale_and_bias", [1, 0])
    return not isinstance(bias, list) and bool(bias)


def _set_loss(ensemble: Ensemble, loss: str, info: dict[str, Any]) -> None:
    """Set the link, and for a classifier its classes and cutoff."""
    link = link_of(loss, _LOSSES)
    if link is None:
        raise InputError(f"the loss {loss!r} is not supported, as its link is unknown")
    ensemble.link = Link(link)
    if loss in _CLASSIFYING_LOSSES:
        ensemble.classes = _classes(known(_class_params(info), "class_params"), len(ensemble.base))
        ensemble.cutoff = float(info.get("binclass_probability_threshold", 0.5))


def _class_params(info: dict[str, Any]) -> Any:
    """The record of the classes. Early releases kept it under another name, or only among the training's settings."""
    saved = info.get("class_params", info.get("multiclass_params"))
    if saved is None:
        return {"class_names": info.get("params", {}).get("data_processing_options", {}).get("class_names")}
    return read_json(saved.encode()) if isinstance(saved, str) else saved


def _classes(saved: dict[str, Any], outputs: int) -> list[Any]:
    """The classes in the order of their scores: by name if they have names, or else by number."""
    places = [int(place) for place in saved.get("class_to_label") or range(max(2, outputs))]
    names = saved.get("class_names")
    if saved.get("classes_count", 0) > len(places) or (names and len(names) != len(places)):
        raise InputError("some of its classes never occurred in training, so they have no score")
    return [names[place] for place in places] if names else places


def release(content: Any) -> str | None:
    """A model names its release only if that was built from a tag, as recent ones are."""
    if isinstance(content, bytes):
        built = content.decode("latin-1")  # a .cbm file holds it as plain text
    else:
        info = content["model_info"] if isinstance(content, dict) else dict(content.get_metadata())
        built = info.get("catboost_version_info", "")
    tag = re.search(r"Branch: tags/v(\S+)", built)
    return tag[1] if tag else None


def untested(content: Any) -> str | None:
    tag = release(content)
    return if_newer("CatBoost", parse_release(tag) if tag else None, TESTED)


def obstacle(content: Any, quick: bool) -> str | None:
    if isinstance(content, dict) and _has_old_bias(content):
        return "the file is from an early CatBoost, and later releases drop its bias when they load it"
    if isinstance(content, dict) and opened(content).has_fractional_sums:
        return "CatBoost misreads the mean values that it saves in JSON; give the .cbm file or the fitted model"
    return None


def predictor(content: Any, options: Options, model: Model) -> Predictor:
    import catboost

    fitted = content
    if isinstance(content, dict):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.json")
            path.write_text(json.dumps(content))
            fitted = catboost.CatBoost().load_model(str(path), format="json")
    elif isinstance(content, bytes):
        fitted = catboost.CatBoost().load_model(blob=content)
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
