"""Quantile trees whose base is another library's ensemble, as one model: the base's trees, shared by every output.

The two parts read the same columns, each in its own way. The joined model accepts what the base does, and whatever the
two would read differently is refused.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from auditor.errors import InputError, at, some_of
from auditor.model.model import Model

Json = dict[str, Any]
Retest = Callable[[Any], Any]  # from a split's threshold or labels to those that it has in the joined model
Rewriting = dict[str, tuple[str, Retest]]  # by a feature's name in one part: its name in the whole, and its new tests


def has_foreign_base(source: Any) -> bool:
    """Whether it is a fitted QuantileTreeRegressor whose base is a regressor, and not its own curves and maps."""
    return hasattr(source, "to_model") and hasattr(getattr(source, "base_", None), "predict")


def joined(trees: Any, load: Callable[[Any], Model]) -> Model:
    """The model that predicts what `trees.predict` does. `load` imports the base."""
    with at("the base of the quantile trees"):
        base = json.loads(load(trees.base_).canonical)
        if base["link"]["name"] != "identity" or len(base["outputs"]) > 1:
            raise InputError(
                f"its prediction is not one sum of trees (its link is {base['link']['name']}), so the quantile trees "
                "cannot be added to it; use a base without a link, or audit `trees.to_model(base=False)`"
            )
        spread = trees.to_model(base=False)
        features, base_tests, own_tests = _features(spread, base)
    shared = [{"output": "all", "nodes": _retested(tree["nodes"], base_tests)} for tree in base["trees"]]
    own = [tree | {"nodes": _retested(tree["nodes"], own_tests)} for tree in spread["trees"]]
    origin, _that_the_base_is_left_out = spread["source"]["notes"]
    notes = [origin, *base["source"].get("notes", [])]
    # The leaf is added in float64, which is no worse than one more addition as the base makes them.
    precision = "float32" if base["sum"]["precision"] == "float32" else "float64"
    changes = {
        "version": 2,
        "source": {"library": "qdl", "notes": notes},
        "features": features,
        "outputs": [output | {"base": base["outputs"][0]["base"]} for output in spread["outputs"]],
        "sum": base["sum"] | {"precision": precision},
        "trees": shared + own,
    }
    return Model(spread | changes)


def _features(spread: Json, base: Json) -> tuple[list[Json], Rewriting, Rewriting]:
    """The joined features, and how the splits of the base and of the quantile trees are written over them."""
    names = [feature["name"] for feature in spread["features"]]
    read = _columns_read([feature["name"] for feature in base["features"]], names)
    theirs = dict(zip(read, base["features"]))
    tested = {node[0] for tree in spread["trees"] for node in tree["nodes"] if isinstance(node, list)}
    features = []
    base_tests: Rewriting = {}
    own_tests: Rewriting = {}
    for own in spread["features"]:
        name = own["name"]
        other = theirs.get(name, own)
        feature, base_test, own_test = _feature(own, other, name in tested)
        features.append(feature | {"name": name})
        base_tests[other["name"]] = name, base_test
        own_tests[name] = name, own_test
    return features, base_tests, own_tests


def _columns_read(base_names: list[str], names: list[str]) -> list[str]:
    """The column behind each feature of the base.

    Some libraries go by name and others by position, so where there are names they must be in the same order.
    """
    spellings = {name.replace(" ", "_"): place for place, name in enumerate(names)}  # as LightGBM has them
    spellings |= {name: place for place, name in enumerate(names)}
    places = [spellings[name] for name in base_names if name in spellings]
    if not places and len(base_names) == len(names):
        return names
    if len(places) < len(base_names) or places != sorted(set(places)):
        raise InputError(
            f"it reads the columns {some_of(base_names)}, and they read {some_of(names)}; "
            "fit both on the same columns, in the same order"
        )
    return [names[place] for place in places]


def _feature(own: Json, other: Json, is_tested: bool) -> tuple[Json, Retest, Retest]:
    """One joined feature, and the rewriting of the base's tests and of the quantile trees'."""
    kinds = own["type"], other["type"]
    if kinds == ("boolean", "numeric") and not other["missing_range"]:
        feature = own | {"missing": other["missing"]}
        return feature, lambda threshold: [label for label in (False, True) if label <= threshold], _same
    if not is_tested or (kinds == ("numeric", "numeric") and not other.get("missing_range")):
        return other, _same, _same
    if kinds == ("numeric", "numeric"):
        raise InputError(f"it takes some numbers of {own['name']!r} as missing, and they do not; make those NaN")
    if "numeric" in kinds:
        raise InputError(
            f"it reads {own['name']!r} as {other['type']}, and they as {own['type']}; before fitting, give the column "
            "the type `category` if it holds labels, and otherwise a type of numbers"
        )
    # The learner matches labels by their text. One that only it has seen is, to the base, like any unseen label.
    labels = {str(label): label for label in _labels(other)}
    new = [label for label in _labels(own) if str(label) not in labels]
    if new and len({type(label) for label in [*new, *labels.values()]}) > 1:
        raise InputError(f"it spells the labels of {own['name']!r} in another way; make them all text before fitting")
    if other.get("other"):
        labels |= {str(label): label for label in new}
        other = other | {"categories": list(labels.values())}
    return other, _same, lambda listed: [labels[str(label)] for label in listed if str(label) in labels]


def _labels(feature: Json) -> list[Any]:
    return list(feature.get("categories", (False, True)))


def _same(test: Any) -> Any:
    return test


def _retested(nodes: list[Any], rewriting: Rewriting) -> list[Any]:
    def retested(old_name: str, test: Any, missing: bool) -> list[Any]:
        name, retest = rewriting[old_name]
        return [name, retest(test), missing]

    return [retested(*node) if isinstance(node, list) else node for node in nodes]
