"""LightGBM: text files, Booster and the scikit-learn wrappers."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from auditor.errors import InputError, at
from auditor.importers import notes
from auditor.importers.accessors import trees_through_treelite
from auditor.importers.columns import Array, Column, lookup
from auditor.importers.decoding import read_json
from auditor.importers.ensemble import (
    MOST_OUTPUTS,
    Answer,
    Ensemble,
    Predictor,
    coded,
    counted,
    decoded,
    feature_names,
    given_labels,
)
from auditor.importers.fields import REMEDY, refuse_unknown
from auditor.importers.releases import if_newer, parse_release
from auditor.importers.source import Options, as_label
from auditor.importers.trees import Tree, check_shape
from auditor.model.feature import Feature, Label
from auditor.model.link import Link
from auditor.model.model import Model

OPTIONS = ("all_trees", "categories")
TESTED = (4, 7)
_ZERO = 1.0000000180025095e-35
_OBJECTIVES = {
    "identity": "regression regression_l1 huber fair quantile mape lambdarank rank_xendcg custom",
    "exp": "poisson gamma tweedie",
    "sigmoid": "binary multiclassova cross_entropy",
    "softplus": "cross_entropy_lambda",
    "softmax": "multiclass",
}
_HEADING_KEYS = (
    "tree version num_class num_tree_per_iteration label_index max_feature_idx objective average_output feature_names "
    "monotone_constraints feature_infos tree_sizes"
)
_SPLIT_KEYS = ("split_feature", "decision_type", "left_child", "right_child", "threshold")
_STATISTICS = "split_gain leaf_weight leaf_count internal_value internal_weight internal_count"
_TREE_KEYS = f"num_leaves num_cat leaf_value cat_boundaries cat_threshold is_linear shrinkage {_STATISTICS}"
_WHOLE = "split_feature decision_type left_child right_child cat_boundaries cat_threshold"
_ZERO_MISSING, _NAN_MISSING = 1, 2


def read(content: Any, options: Options) -> Ensemble:
    heading, blocks, tail = _parts(_text(content, options))
    if hasattr(content, "get_params") and content.get_params().get("pred_early_stop"):
        raise InputError("with pred_early_stop, `predict` skips trees for some rows; turn it off, or give `booster_`")
    names = feature_names(heading["feature_names"].split(" "), int(heading["max_feature_idx"]) + 1)
    outputs = counted(heading["num_tree_per_iteration"], "outputs", MOST_OUTPUTS)
    if len(blocks) % outputs or len(blocks) != len(heading.get("tree_sizes", "0 " * len(blocks)).split()):
        raise InputError("the number of trees is not what the heading says")
    if int(heading["num_class"]) != outputs or not re.fullmatch(
        rf"(?!.*num_class).*|.* num_class:{outputs}( .*)?", heading.get("objective", "")
    ):
        raise InputError("the heading disagrees with itself on the number of classes")
    checked = []
    for index, block in enumerate(blocks):
        with at(f"tree {index}"):
            checked.append(_checked(block, len(names)))
    trees = _trees(checked, len(names))
    averaged = "average_output" in heading
    for index, tree in enumerate(trees):
        tree.outputs = (index % outputs,)
        tree.value = tree.value / (len(trees) // outputs if averaged else 1)
    ensemble = Ensemble([], [], trees, [0.0] * outputs, extra_operations=2 * averaged)
    _set_inputs(ensemble, names, heading["feature_infos"].split(" "), tail, checked, options)
    _set_objective(ensemble, heading.get("objective", "custom").split(), content)
    ensemble.notes.append(notes.offset("init_score"))
    return ensemble


def _booster(content: Any) -> Any:
    if hasattr(content, "__sklearn_is_fitted__") and not content.__sklearn_is_fitted__():
        raise InputError("it is not fitted; call `fit` first")
    return getattr(content, "booster_", content)


def _text(content: Any, options: Options) -> str:
    if isinstance(content, bytes):
        return b"\n".join(line.rstrip() for line in content.splitlines()).decode("utf-8-sig").lstrip()
    return str(_booster(content).model_to_string(num_iteration=-1 if options.all_trees else None))


def _parts(text: str) -> tuple[dict[str, str], list[dict[str, str]], str]:
    body, end, tail = text.partition("\nend of trees")
    if "\nend of parameters" in tail:
        _check_sections(tail)
    if not end or not re.search(r"\nend of parameters\s*(\npandas_categorical:\S.*\s*)?\Z", tail):
        raise InputError("the file is cut off")
    heading, *blocks = (
        dict(line.partition("=")[::2] for line in part.split("\n") if line) for part in re.split(r"\nTree=\d+", body)
    )
    refuse_unknown(heading, _HEADING_KEYS, "the heading")
    if heading["version"] not in ("v2", "v3", "v4"):
        raise InputError(f"LightGBM's format {heading['version']!r:.60} is not supported; {REMEDY}")
    return heading, blocks, tail


def _check_sections(tail: str) -> None:
    """After the trees, a line that is neither an importance (name=count) nor a parameter ([name: value]) is a title.

    The parameters are left open: they are a record of the training, and LightGBM predicts without them.
    """
    before, _, rest = tail.partition("\nparameters:")
    _, _, after = rest.partition("\nend of parameters")
    lines = [line for line in before.split("\n") if not re.fullmatch(r".+=\d+", line)] + after.split("\n")
    titles = [line.partition(":")[0].replace(" ", "_") for line in lines if ":" in line]
    refuse_unknown(titles, "feature_importances pandas_categorical", "the file", "section")


def _checked(block: dict[str, str], features: int) -> dict[str, Array]:
    """The arrays that decide a prediction."""
    if block.get("is_linear", "0") != "0":
        raise InputError("linear trees are not supported: their leaves are functions, not numbers")
    refuse_unknown(block, " ".join([_TREE_KEYS, *_SPLIT_KEYS]), "it")

    def array(key: str, length: int) -> Array:
        values = np.array(block.get(key, "").split(), np.int64 if key in _WHOLE.split() else np.float64)
        if len(values) != length or (np.isnan(values).any() and key not in _STATISTICS):
            raise InputError(f"{key} must list {length} numbers")
        return values

    leaves, lists = int(block["num_leaves"]), int(block["num_cat"])
    tree = {key: array(key, leaves - 1) for key in _SPLIT_KEYS} | {"leaf_value": array("leaf_value", leaves)}
    for key in (
        block.keys() & _STATISTICS.split() if leaves > 1 else ()
    ):  # unused here, but LightGBM trusts their lengths
        array(key, leaves - (not key.startswith("leaf")))
    children = np.array([tree["left_child"], tree["right_child"]])
    if ((children >= leaves - 1) | (children < -leaves)).any():
        raise InputError("a branch leads to a node that does not exist")
    check_shape(
        *np.pad(np.where(children < 0, leaves - 2 - children, children), ((0, 0), (0, leaves)), constant_values=-1)
    )
    column, kind = tree["split_feature"], tree["decision_type"]
    if ((column < 0) | (column >= features) | (kind < 0) | (kind > 11)).any():
        raise InputError("a split has a feature or a type that does not exist")
    if lists:
        ends = tree["cat_boundaries"] = array("cat_boundaries", lists + 1)
        words = tree["cat_threshold"] = array("cat_threshold", ends[-1])
        if ends[0] or (ends < 0).any() or (np.diff(ends) < 0).any() or (words >> 32).any():
            raise InputError("the lists of categories are damaged")
    listed = tree["threshold"][kind & 1 == 1]
    if not np.isin(listed, np.arange(lists)).all() or len(set(listed)) < len(listed):
        raise InputError("the lists of categories do not match the categorical splits")
    return tree


def _trees(checked: list[dict[str, Array]], features: int) -> list[Tree]:
    """treelite gets a plain regressor made of checked arrays alone."""
    lines = ["tree", "version=v4", "num_class=1", "num_tree_per_iteration=1", f"max_feature_idx={features - 1}"]
    lines.append("objective=regression")
    for index, tree in enumerate(checked):
        lines += [f"Tree={index}", f"num_leaves={len(tree['leaf_value'])}"]
        lines.append(f"num_cat={len(tree.get('cat_boundaries', [0])) - 1}")
        # treelite keeps the default branch only at NaN splits. That zeros take it is the feature's missing_range.
        kind = tree["decision_type"]
        arrays = tree | {"decision_type": np.where(kind >> 2 == _ZERO_MISSING, kind & 3 | _NAN_MISSING << 2, kind)}
        lines += [f"{key}={' '.join(map(repr, values.tolist()))}" for key, values in arrays.items()]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.txt")
        path.write_text("\n".join([*lines, ""]))
        return list(trees_through_treelite(lambda frontend: frontend.load_lightgbm_model(path))) if checked else []


def _flush(values: Array) -> Array:
    return np.where(np.abs(values) <= _ZERO, 0.0, values)


def _zero_as_missing(values: Array) -> Array:
    return np.where(values == 0, np.nan, values)


def _set_inputs(
    ensemble: Ensemble, names: list[str], infos: list[str], tail: str, checked: list[dict[str, Array]], options: Options
) -> None:
    if len(infos) != len(names):
        raise InputError("feature_infos does not describe every feature")
    kinds = {pair for t in checked for pair in zip(t["split_feature"].tolist(), t["decision_type"].tolist())}
    missing_types = {(i, kind >> 2) for i, kind in kinds if not kind & 1}
    codes = {i: set(map(int, info.split(":"))) - {-1} for i, info in enumerate(infos) if info[0] not in "[n"}
    if declared := re.search(r"^\[categorical_feature: ([\d,]+)\]", tail, re.MULTILINE):
        codes = {i: set() for i in map(int, declared[1].split(",")) if i < len(infos) and infos[i] == "none"} | codes
    for tree in ensemble.trees:
        for node, members in tree.members.items():
            codes.setdefault(int(tree.column[node]), set()).update(members.astype(int).tolist())
    underscored = Options(categories={name.replace(" ", "_"): v for name, v in options.categories.items()})
    labels = _labels(names, infos, codes, _saved_labels(tail), given_labels(underscored, names), ensemble.notes)
    for i, name in enumerate(names):
        zero = (i, _ZERO_MISSING) in missing_types
        if (zero and (i, _NAN_MISSING) in missing_types) or (
            i in codes and any((i, t) in missing_types for t in range(3))
        ):
            raise InputError(f"the splits on {name!r} disagree on what is missing, or on whether it is a category")
        if i in labels:
            feature = Feature(name, "categorical", categories=tuple(labels[i]), other=True)
            column = Column(i, (lookup(range(len(labels[i])), np.nan),))
            column = column.then(_zero_as_missing) if zero else column
        elif i in codes:
            feature, column = coded(i, name, codes[i])
        else:
            feature, column = Feature(name, missing_range=(-_ZERO, _ZERO) if zero else None), Column(i, (_flush,))
        ensemble.features.append(feature)
        ensemble.columns.append(column)
    ensemble.notes += notes.unlisted_codes([names[i] for i in sorted(codes) if i not in labels])


def _saved_labels(tail: str) -> list[list[Label]]:
    line = tail.partition("\npandas_categorical:")[2].strip()
    with at("pandas_categorical"):
        return [[as_label(label) for label in labels] for labels in read_json((line or "null").encode()) or ()]


def _labels(
    names: list[str],
    infos: list[str],
    codes: dict[int, set[int]],
    lists: list[list[Label]],
    given: dict[int, list[Label]],
    remarks: list[str],
) -> dict[int, list[Label]]:
    """Which column each list of labels belongs to. The file keeps the lists in column order, but not the columns.

    A list can also belong to a column that LightGBM splits as a number, an ordered category. Of the placings that fit
    the values seen in training, the one that labels most categorical columns is taken, if there is only one.
    """

    def largest(i: int) -> float:
        """The largest code that column i held, or infinity if it held anything else."""
        if i in codes or infos[i] == "none":
            return max(codes.get(i) or [0])
        low, high = map(float, infos[i].strip("[]").split(":"))
        return high if low >= 0 and low.is_integer() and high.is_integer() else np.inf

    top = [largest(i) for i in range(len(names))]
    for i, labels in given.items():
        if top[i] >= len(labels) or (lists and labels not in lists):
            raise InputError(f"`categories` of {names[i]!r} must list all its labels, in the order of their codes")
    # best[k]: over the columns so far, the merit of the best placings of the first k lists, and up to two of them
    best: dict[int, tuple[int, list[tuple[int, ...]]]] = {0: (0, [()])}
    for i in range(len(names) if lists else 0):
        before, best = best, {} if i in given else dict(best)
        for k, (merit, placings) in before.items():
            if k < len(lists) and top[i] < len(lists[k]) and given.get(i, lists[k]) == lists[k]:
                new, old = (merit + (i in codes), [(*p, i) for p in placings]), best.get(k + 1, (-1, []))
                best[k + 1] = (new[0], (old[1] + new[1])[:2]) if new[0] == old[0] else max(old, new)
    placings = best.get(len(lists), (0, []))[1]
    if len(placings) != 1:
        raise InputError(
            f"the file has {len(lists)} list(s) of category labels, but does not say which columns they belong to; "
            "list each such column's labels under `categories`"
        )
    placed = dict(zip(placings[0], lists))
    guessed = [names[i] for i in placed if i not in given]
    if guessed:
        remarks.append(
            f"LightGBM saves labels without their columns. They are taken to be those of: {', '.join(guessed)}."
        )
    return placed | given


def _set_objective(ensemble: Ensemble, words: list[str], content: Any) -> None:
    objective, *settings = words
    link = next((link for link, names in _OBJECTIVES.items() if objective in names.split()), None)
    known = dict(setting.partition(":")[::2] for setting in settings)
    if link is None or known.keys() - {"sigmoid", "sqrt", "num_class"}:
        raise InputError(f"the objective {' '.join(words)!r} is not supported, as its link is unknown")
    if "sqrt" in known and link == "identity" and objective != "huber":
        link = "signed_square"
    ensemble.link = Link(link, float(known.get("sigmoid", 1)))
    if objective in ("binary", "multiclass", "multiclassova") or hasattr(content, "classes_"):
        if link not in ("sigmoid", "softmax"):
            raise InputError(f"a classifier with the objective {objective!r} has no classes; give its `booster_`")
        ensemble.classes = getattr(content, "classes_", range(max(2, len(ensemble.base))))


def untested(content: Any) -> str | None:
    """A file names only its format, and one that is unknown is refused."""
    if isinstance(content, bytes):
        return None
    import lightgbm

    return if_newer("LightGBM", parse_release(lightgbm.__version__), TESTED)


def predictor(content: Any, options: Options, model: Model) -> Predictor:
    import lightgbm

    text = _text(content, options)
    heading, blocks, tail = _parts(text)
    # LightGBM's reader crashes on wrong tree_sizes and on damaged parameters, and needs neither to predict.
    trees = re.sub(r"\ntree_sizes=.*", "", text.removesuffix(tail)) + "\n"
    booster = lightgbm.Booster(model_str=trees) if isinstance(content, bytes) else _booster(content)
    rounds = len(blocks) // len(model.outputs)
    labelled = [*_saved_labels(tail), *options.categories.values()]

    def codes(feature: Feature, values: Array) -> Array:
        if list(feature.categories) in labelled:
            return np.where(values < len(feature.categories), values, np.nan)
        return decoded(feature, values)

    def predict(rows: Array) -> Answer:
        data = np.column_stack([codes(feature, values) for feature, values in zip(model.features, rows.T)])
        raw = booster.predict(data, raw_score=True, num_iteration=rounds)
        return Answer(raw / rounds if "average_output" in heading else raw, booster.predict(data, num_iteration=rounds))

    return predict
