"""XGBoost's dumps, as text or JSON: the trees alone, with no base, objective or list of features.

With the options `base` and `objective` a dump becomes the document that `save_model` would have written.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from auditor.errors import InputError, at, some_of
from auditor.importers import xgboost
from auditor.importers.columns import Column, lookup
from auditor.importers.ensemble import Ensemble
from auditor.importers.options import Options
from auditor.importers.pieces import EVERY_NUMBER
from auditor.importers.trees import NO_CHILD
from auditor.importers.xgboost_dump_nodes import DumpedTree, Node, dumped_trees, numbered_feature
from auditor.model.feature import Feature

OPTIONS = ("missing", "categories", "base", "objective")
_READ_AS = [2, 0, 0]  # a release in which nothing is read in a way of its own
_PRESENT = 1.0  # an indicator's value where it is not missing
_UNSHOWN = (
    "A dump does not show DART's weights, early stopping, or that its last trees were cut off: every tree is taken to "
    "count in full. `base` and `objective` are as given, and XGBoost cannot load a dump to confirm them."
)


def read(content: Any, options: Options) -> Ensemble:
    trees = dumped_trees(content)
    if options.base is None or options.objective is None:
        raise InputError(
            "a dump does not record XGBoost's `base_score` and `objective`; give them as the options `base` and "
            "`objective` (`booster.save_config()` shows both), or use `booster.save_model('model.json')`, not a dump"
        )
    splits = [node for tree in trees for node in tree.values() if node.feature is not None]
    indicators = _indicators(splits, options)
    names = _names(splits)
    categorical = {node.feature for node in splits if node.codes is not None}
    if categorical & {node.feature for node in splits if node.codes is None}:
        raise InputError("a feature is split both as a number and as a category")
    learner = {
        "feature_names": names,
        "feature_types": ["c" if name in categorical else "float" for name in names],
        "gradient_booster": {"name": "gbtree", "model": _forest(trees, names, options.base, options.objective)},
        "learner_model_param": {
            "base_score": ",".join(map(repr, options.base)),
            "num_class": len(options.base),
            "num_feature": len(names),
        },
        "objective": {"name": options.objective},
    }
    ensemble = xgboost.read({"learner": learner, "version": _READ_AS}, options)
    whole = _with_whole_thresholds(splits)
    for i, name in enumerate(names):
        if name in indicators:
            ensemble.features[i] = Feature(name, "categorical", categories=(0, 1))
            ensemble.columns[i] = Column(i, (lookup([np.nan, _PRESENT], np.nan),))
        elif name in whole:
            ensemble.features[i] = replace(ensemble.features[i], range=EVERY_NUMBER, whole=True)
    ensemble.notes[:0] = _notes(names, len(options.base), indicators, whole)
    return ensemble


def _indicators(splits: list[Node], options: Options) -> set[str | None]:
    """The features of type `i`, whose splits show only where a missing value goes."""
    found = {node.feature for node in splits if node.is_indicator}
    if found and options.missing != 0:
        raise InputError(
            f"the dump leaves out the thresholds of {some_of(sorted(map(repr, found)))}, as for Boolean columns; set "
            "`booster.feature_types = None` and dump it again. Only if the model was trained on sparse rows that "
            "leave out their zeros, set `missing` to 0 instead"
        )
    if any(node.feature in found and not node.is_indicator for node in splits):
        raise InputError("a feature is split both as an indicator and in another way")
    return found


def _names(splits: list[Node]) -> list[str]:
    """f0, f1, ... up to the last that is used, if the features go by number; or else the names that are used."""
    used = sorted({node.feature for node in splits if node.feature is not None})
    numbers = [number for number in map(numbered_feature, used) if number is not None]
    if len(numbers) < len(used):
        return used
    return [f"f{i}" for i in range(max(numbers, default=0) + 1)]


def _forest(trees: list[DumpedTree], names: list[str], base: list[float], objective: str) -> dict[str, Any]:
    outputs = len(base)
    if objective.startswith("multi:") and outputs == 1:
        raise InputError("a dump does not show the number of classes; give `base` as a list, with a number for each")
    columns = {name: i for i, name in enumerate(names)}
    saved: list[dict[str, Any]] = []
    for index, tree in enumerate(trees):
        with at(f"tree {index}"):
            saved.append(_saved_tree(_in_saved_order(tree), columns, outputs) | {"id": index})
    with_vectors = [tree["tree_param"]["size_leaf_vector"] > 1 for tree in saved]
    if not all(with_vectors) and (any(with_vectors) or len(trees) % outputs):
        raise InputError(f"its {len(trees)} trees cannot take turns among the {outputs} outputs that `base` lists")
    turns = np.arange(len(trees)) % outputs
    return {"gbtree_model_param": {"num_trees": len(trees)}, "trees": saved, "tree_info": turns}


def _in_saved_order(tree: DumpedTree) -> list[Node]:
    """The nodes, numbered again by their places in the list, so that each right child follows its left child."""
    waiting = dict(tree)
    order = [0]
    nodes = []
    for number in order:  # which grows as children are found
        if number not in waiting:
            raise InputError(f"the dump is cut off or damaged: node {number} is absent, or is reached twice")
        node = waiting.pop(number)
        if node.feature is not None:
            order += [node.left, node.right]
            node = replace(node, left=len(order) - 2, right=len(order) - 1)
        nodes.append(node)
    if waiting:
        raise InputError(f"the dump is damaged: no branch leads to node {min(waiting)}")
    return nodes


def _saved_tree(nodes: list[Node], columns: dict[str, int], outputs: int) -> dict[str, Any]:
    widths = {len(node.values) for node in nodes if node.feature is None}
    if widths not in ({1}, {outputs}):
        raise InputError(f"its leaves have {max(widths)} values, so `base` must list as many numbers")
    (width,) = widths
    left = np.array([node.left for node in nodes])
    splits = np.flatnonzero(left != NO_CHILD)
    parents = np.concatenate([[0], np.repeat(splits, 2)])
    lists = {i: node.codes for i, node in enumerate(nodes) if node.codes is not None}
    sizes = [len(codes) for codes in lists.values()]
    return {
        "tree_param": {"num_nodes": len(nodes), "size_leaf_vector": width},
        "parents": parents,
        "left_children": left,
        "right_children": [node.right for node in nodes],
        "split_indices": [0 if node.feature is None else columns[node.feature] for node in nodes],
        "default_left": [node.missing_left for node in nodes],
        "split_conditions": [_condition(node) for node in nodes],
        "split_type": [node.codes is not None for node in nodes],
        "categories": [code for codes in lists.values() for code in codes],
        "categories_nodes": list(lists),
        "categories_segments": np.cumsum([0, *sizes])[:-1],
        "categories_sizes": sizes,
        "base_weights": [value for node in nodes for value in node.values or [0.0] * width],
        **dict.fromkeys(("loss_changes", "sum_hessian"), np.zeros(len(nodes))),
    }


def _condition(node: Node) -> float:
    """A leaf's value, or the threshold below which a number goes left."""
    if node.feature is None:
        return node.values[0]
    if node.is_indicator:
        return _PRESENT  # so that it goes right
    return node.threshold or 0.0


def _with_whole_thresholds(splits: list[Node]) -> list[str]:
    """The features that may be integer columns, whose thresholds a dump rounds up."""
    compared = [node for node in splits if node.threshold is not None]
    fractional = {node.feature for node in compared if node.threshold is not None and node.threshold % 1}
    return sorted({str(node.feature) for node in compared if node.feature not in fractional})


def _notes(names: list[str], outputs: int, indicators: set[str | None], whole: list[str]) -> list[str]:
    found = [_UNSHOWN]
    if all(numbered_feature(name) is not None for name in names):
        found.append(f"A dump does not show whether the model has unused features after {names[-1]}.")
    else:
        found.append(
            "A dump shows neither the features that no tree uses nor the order of the others, so they are in "
            "alphabetical order here. Give rows with the names of their columns."
        )
    if outputs > 1:
        found.append(
            "Trees with one value to a leaf are taken to serve the outputs in turn, as with num_parallel_tree=1."
        )
    if whole:
        found.append(
            f"A dump rounds up the thresholds of integer columns, so claims cover only whole numbers in: "
            f"{some_of(whole)}."
        )
    if indicators:
        found.append(f"These are taken to have been 1 or missing in training: {some_of(sorted(map(str, indicators)))}.")
    return found


def untested(content: Any) -> str | None:
    """A dump does not name its release."""
    return None


def obstacle(content: Any, quick: bool) -> str:
    return "XGBoost cannot load its own dumps"
