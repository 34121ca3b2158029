"""Quantile trees whose base is another library's ensemble, as one model: the base's trees, shared by every output.

The two parts read the same columns, each in its own way. Whatever they would read differently is refused, and the
joined model is then compared with the estimator's own predictions.
"""

from __future__ import annotations

import json
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from auditor.errors import InputError, some_of
from auditor.model.model import Model

Json = dict[str, Any]
Rewrite = Callable[[Any], Any]  # from a split's threshold or labels to those that it has in the joined model
_SAME_FRAME = "fit the base and the quantile trees on frames with the same columns, in the same order"


def _unchanged(test: Any) -> Any:
    return test


@dataclass(frozen=True)
class _Joint:
    """A feature of the joined model, and how each part's splits of it are written there."""

    feature: Json
    in_base: Rewrite = _unchanged
    in_spread: Rewrite = _unchanged


def has_foreign_base(source: Any) -> bool:
    """Whether it is a fitted QuantileTreeRegressor whose base is a regressor, and not its own curves and maps."""
    return hasattr(source, "to_model") and hasattr(getattr(source, "base_", None), "predict")


def joined(trees: Any, imported_base: Model) -> Model:
    """The model that predicts what `trees.predict` does. The quantile trees without their base are the *spread*."""
    base = json.loads(imported_base.canonical)
    if imported_base.link.name != "identity":
        raise InputError(
            f"its prediction is not a sum of trees (its link is {imported_base.link.name}), so the quantile trees "
            "cannot be added to it; use a base without a link, or audit `trees.to_model(base=False)`"
        )
    spread = trees.to_model(base=False)
    name_of = _columns_read(base, spread)
    joints = _joints(base, spread, name_of)

    def base_split(name: str, test: Any, missing: bool) -> list[Any]:
        return [name_of[name], joints[name_of[name]].in_base(test), missing]

    def spread_split(name: str, test: Any, missing: bool) -> list[Any]:
        return [name, joints[name].in_spread(test), missing]

    shared = [_rewritten(tree, base_split) | {"output": "all"} for tree in base["trees"]]
    origin = spread["source"]["notes"][0]
    # The leaf is added in float64, which is no worse than one more addition as the base makes them.
    precision = "float32" if imported_base.precision == "float32" else "float64"
    changes = {
        "version": 2,
        "source": {"library": "qdl", "notes": [origin, *base["source"].get("notes", [])]},
        "features": [joint.feature | {"name": name} for name, joint in joints.items()],
        "outputs": [output | {"base": imported_base.base[0]} for output in spread["outputs"]],
        "sum": base["sum"] | {"precision": precision},
        "trees": shared + [_rewritten(tree, spread_split) for tree in spread["trees"]],
    }
    model = Model(spread | changes)
    _compare(model, trees)
    return model


def _columns_read(base: Json, spread: Json) -> dict[str, str]:
    """For each feature of the base, the column behind it.

    Some libraries go by name and others by position, so where there are names they must be in the same order. A base
    without names was fitted on numbers, and may take a category's codes for its labels.
    """
    base_names = [feature["name"] for feature in base["features"]]
    names = [feature["name"] for feature in spread["features"]]
    spellings = {name.replace(" ", "_"): place for place, name in enumerate(names)}  # as LightGBM has them
    spellings |= {name: place for place, name in enumerate(names)}
    places = [spellings[name] for name in base_names if name in spellings]
    has_labels = any(feature["type"] == "categorical" for feature in spread["features"])
    if not places and not has_labels and len(base_names) == len(names):
        return dict(zip(base_names, names))
    if len(places) < len(base_names) or places != sorted(set(places)):
        raise InputError(f"it reads {some_of(base_names)}, and the quantile trees {some_of(names)}; {_SAME_FRAME}")
    return {base_name: names[place] for base_name, place in zip(base_names, places)}


def _joints(base: Json, spread: Json, name_of: dict[str, str]) -> dict[str, _Joint]:
    """Each column's joined feature, which accepts no more than the base's does."""
    of_base = {name_of[feature["name"]]: feature for feature in base["features"]}
    tested_by_base = {name_of[name] for name in _tested(base)}
    tested_by_spread = _tested(spread)
    joints = {}
    for own in spread["features"]:
        name = own["name"]
        theirs = of_base.get(name, own)
        if own["type"] == "numeric":
            joints[name] = _of_numbers(theirs, name, is_tested=name in tested_by_spread)
        elif theirs["type"] != "numeric":
            joints[name] = _of_labels(own, theirs)
        else:
            joints[name] = _of_labels_taken_as_numbers(own, theirs, is_tested=name in tested_by_base)
    return joints


def _of_numbers(theirs: Json, name: str, is_tested: bool) -> _Joint:
    """A column that the spread takes as numbers, and perhaps tests."""
    if is_tested and theirs["type"] != "numeric":
        raise InputError(
            f"it takes {name!r} as labels, and the quantile trees as numbers; give the column the type `category`, "
            f"and {_SAME_FRAME}"
        )
    if is_tested and theirs.get("missing_range"):
        raise InputError(
            f"it takes some numbers of {name!r} as missing, and the quantile trees do not; "
            "mark missing values with NaN, and use a base that takes nothing else as missing"
        )
    return _Joint(theirs)


def _of_labels(own: Json, theirs: Json) -> _Joint:
    """A column that both take as labels. One that only the spread has seen is, to the base, like any unseen label."""
    labels = {str(label): label for label in _labels(theirs)}  # the learner matches labels by their text
    if own["type"] == "boolean" and labels.keys() <= {"0", "1"}:
        labels = {str(bool(int(label))): label for label in labels.values()}
    new = [label for label in _labels(own) if str(label) not in labels]
    if new and len({type(label) for label in [*new, *labels.values()]}) > 1:
        raise InputError(f"it spells the labels of {own['name']!r} in another way; make them all text before fitting")
    if theirs.get("other"):
        labels |= {str(label): label for label in new}
        theirs = theirs | {"categories": list(labels.values())}

    def respelled(listed: list[Any]) -> list[Any]:
        return [labels[str(label)] for label in listed if str(label) in labels]

    return _Joint(theirs, in_spread=respelled)


def _of_labels_taken_as_numbers(own: Json, theirs: Json, is_tested: bool) -> _Joint:
    """A column that the base takes as numbers, and perhaps tests. Only False and True surely become 0 and 1."""
    if is_tested and (own["type"] != "boolean" or theirs["missing_range"]):
        raise InputError(
            f"it takes {own['name']!r} as numbers, and the quantile trees as labels; give the column a type of "
            f"numbers, and {_SAME_FRAME}"
        )

    def truths_up_to(threshold: float) -> list[bool]:
        return [truth for truth in (False, True) if truth <= threshold]

    return _Joint(own | {"missing": theirs["missing"]}, in_base=truths_up_to)


def _labels(feature: Json) -> list[Any]:
    return list(feature.get("categories", (False, True)))


def _tested(model: Json) -> set[str]:
    return {node[0] for tree in model["trees"] for node in tree["nodes"] if isinstance(node, list)}


def _rewritten(tree: Json, split: Callable[[str, Any, bool], list[Any]]) -> Json:
    return tree | {"nodes": [split(*node) if isinstance(node, list) else node for node in tree["nodes"]]}


def _compare(model: Model, trees: Any) -> None:
    """Refuse the model unless it agrees with the estimator on its probes, whose columns have the types of training."""
    # Every import of a model loads this module, and few need these.
    from auditor.importers.judge import Judge
    from auditor.model.predict import predict

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of these rows, which are not the user's
        ours = predict(model, trees.probes_)
        theirs = trees.predict(trees.probes_).reshape(ours.shape)
    differences = np.abs(ours - theirs)
    if not (differences <= Judge(model).margin).all():
        raise InputError(
            f"the imported trees differ from its own predictions by up to {differences.max():.3g}, so it reads some "
            f"column otherwise than it did in its own training; {_SAME_FRAME}, with the same types and categories"
        )
