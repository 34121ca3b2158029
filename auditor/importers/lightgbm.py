"""LightGBM: text files, Booster and the scikit-learn wrappers."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.importers import notes
from auditor.importers.columns import Array
from auditor.importers.ensemble import (
    MOST_OUTPUTS,
    Answer,
    Ensemble,
    Predictor,
    counted,
    decoded,
    feature_names,
    link_of,
)
from auditor.importers.lightgbm_inputs import add_inputs
from auditor.importers.lightgbm_releases import averages_predictions, later_reading, squares_huber
from auditor.importers.lightgbm_text import Parts, parse, saved_labels
from auditor.importers.lightgbm_trees import checked_trees, missing_types, read_trees
from auditor.importers.options import Options, as_label
from auditor.importers.releases import if_newer, parse_release
from auditor.model.feature import Feature
from auditor.model.link import Link
from auditor.model.model import Model

OPTIONS = ("all_trees", "categories")
TESTED = (4, 7)
_OBJECTIVES = {
    "identity": "regression regression_l1 huber fair quantile quantile_l2 mape lambdarank rank_xendcg custom",
    "exp": "poisson gamma tweedie",
    "sigmoid": "binary multiclassova cross_entropy xentropy",
    "softplus": "cross_entropy_lambda xentlambda",
    "softmax": "multiclass",
}


def read(content: Any, options: Options) -> Ensemble:
    parts = parse(_text(content, options))
    if hasattr(content, "get_params") and content.get_params().get("pred_early_stop"):
        raise InputError("with pred_early_stop, `predict` skips trees for some rows; turn it off, or give `booster_`")
    heading = parts.heading
    names = feature_names(heading["feature_names"].split(" "), int(heading["max_feature_idx"]) + 1)
    outputs = _output_count(parts)
    checked = checked_trees(parts.blocks, len(names))
    trees = read_trees(checked, len(names))
    for index, tree in enumerate(trees):
        tree.outputs = (index % outputs,)
    ensemble = Ensemble(trees, base=[0.0] * outputs)
    if "average_output" in heading:  # a random forest
        rounds = len(trees) // outputs
        for tree in trees:
            tree.value = tree.value / rounds
        ensemble.extra_operations = 2
    add_inputs(ensemble, names, parts, missing_types(checked), options)
    _set_objective(ensemble, parts, content)
    if difference := later_reading(parts):
        ensemble.notes.append(f"Predictions are those of the release that saved the file; {difference}.")
    ensemble.notes.append(notes.offset("init_score"))
    return ensemble


def _output_count(parts: Parts) -> int:
    """The number of outputs, once every place that states or implies it is seen to agree."""
    heading = parts.heading
    outputs = counted(heading["num_tree_per_iteration"], "outputs", MOST_OUTPUTS)
    trees = len(parts.blocks)
    if trees % outputs or ("tree_sizes" in heading and len(heading["tree_sizes"].split()) != trees):
        raise InputError("the number of trees is not what the heading says")
    objective = heading.get("objective", "")
    objective_agrees = "num_class" not in objective or f"num_class:{outputs}" in objective.split(" ")[1:]
    if int(heading["num_class"]) != outputs or not objective_agrees:
        raise InputError("the heading disagrees with itself on the number of classes")
    return outputs


def _booster(content: Any) -> Any:
    if hasattr(content, "__sklearn_is_fitted__") and not content.__sklearn_is_fitted__():
        raise InputError("it is not fitted; call `fit` first")
    return getattr(content, "booster_", content)


def _text(content: Any, options: Options) -> str:
    """The model in LightGBM's text format, without what an editor or Windows may have added to a file."""
    if isinstance(content, bytes):
        lines = [line.rstrip() for line in re.split(rb"\r\n?|\n", content)]
        return b"\n".join(lines).decode("utf-8-sig").lstrip()
    rounds = -1 if options.all_trees else None  # None stops at the best iteration
    return str(_booster(content).model_to_string(num_iteration=rounds))


def _set_objective(ensemble: Ensemble, parts: Parts, content: Any) -> None:
    """Set the link and the classes from the objective's name and its settings, as in "binary sigmoid:1"."""
    words = parts.heading.get("objective", "custom").split()
    objective, *rest = words
    link = link_of(objective, _OBJECTIVES)
    settings = {name: value for name, _, value in (word.partition(":") for word in rest)}
    if link is None or settings.keys() - {"sigmoid", "sqrt", "num_class"}:
        raise InputError(f"the objective {' '.join(words)!r} is not supported, as its link is unknown")
    if "sqrt" in settings and link == "identity" and (objective != "huber" or squares_huber(parts)):
        link = "signed_square"
    ensemble.link = Link(link, float(settings.get("sigmoid", 1)))
    if objective in ("binary", "multiclass", "multiclassova") or hasattr(content, "classes_"):
        if link not in ("sigmoid", "softmax"):
            raise InputError(f"a classifier with the objective {objective!r} has no classes; give its `booster_`")
        ensemble.classes = getattr(content, "classes_", range(max(2, len(ensemble.base))))
        if len(ensemble.classes) == 1:
            raise InputError(
                f"the classifier saw only the class {as_label(ensemble.classes[0])!r}, so it decides nothing; "
                "train it on rows of at least two classes"
            )
    if averages_predictions(parts):
        ensemble.link = Link()


def untested(content: Any) -> str | None:
    """A file names only its format, and one that is unknown is refused."""
    if isinstance(content, bytes):
        return None
    import lightgbm

    return if_newer("LightGBM", parse_release(lightgbm.__version__), TESTED)


def obstacle(content: Any, quick: bool) -> str | None:
    if not isinstance(content, bytes):
        return None
    difference = later_reading(parse(_text(content, Options())))
    if difference is None:
        return None
    return f"the file is from an early release, and {difference}"


def predictor(content: Any, options: Options, model: Model) -> Predictor:
    import lightgbm

    parts = parse(_text(content, options))
    if isinstance(content, bytes):
        # LightGBM's reader crashes on wrong tree_sizes and on damaged parameters, and needs neither to predict.
        only_trees = re.sub(r"\ntree_sizes=.*", "", parts.body) + "\nend of trees\n"
        booster = lightgbm.Booster(model_str=only_trees)
    else:
        booster = _booster(content)
    rounds = len(parts.blocks) // len(model.outputs)
    lists_of_labels = [*saved_labels(parts.tail), *options.categories.values()]

    def codes(feature: Feature, values: Array) -> Array:
        if list(feature.categories) in lists_of_labels:  # a label's index is its code, and an unseen label is missing
            return np.where(values < len(feature.categories), values, np.nan)
        return decoded(feature, values)

    def predict(rows: Array) -> Answer:
        data = np.column_stack([codes(feature, values) for feature, values in zip(model.features, rows.T)])
        raw = booster.predict(data, raw_score=True, num_iteration=rounds)
        if "average_output" in parts.heading:  # LightGBM's raw score is the undivided sum
            raw = raw / rounds
        return Answer(raw, booster.predict(data, num_iteration=rounds))

    return predict
