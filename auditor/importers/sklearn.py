"""scikit-learn: trees, forests and both kinds of boosting, alone or at the end of a pipeline; files through skops."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
import sklearn
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from auditor.errors import InputError, at
from auditor.importers import notes
from auditor.importers.columns import IN, LE, Array, float32, float64
from auditor.importers.decoding import MOST_DEPTH
from auditor.importers.ensemble import UNIT, Answer, Ensemble, Predictor, feature_names
from auditor.importers.preprocessing import REJECT, Input, Traced, resolve
from auditor.importers.releases import if_newer, parse_release
from auditor.importers.sklearn_categories import category_counts, encode_categories, left_codes
from auditor.importers.sklearn_fields import check_attributes, family, histogram_nodes, kind, tree_nodes
from auditor.importers.sklearn_steps import Table, transform
from auditor.importers.skops import member_count, open_archive, saved_release
from auditor.importers.source import Options, identify
from auditor.importers.trees import Tree, check_shape
from auditor.model.feature import Feature
from auditor.model.link import Link
from auditor.model.model import Model

OPTIONS = ("all_trees",)
TESTED = (1, 10)
_QUICK_MEMBERS = 1000  # of an archive; a tree has about four
_FORESTS = ("DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees")
_SEARCHES = ("GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV")
_LINKS = {
    "IdentityLink": Link(),
    "LogLink": Link("exp"),
    "LogitLink": Link("sigmoid"),
    "HalfLogitLink": Link("sigmoid", 2.0),
    "MultinomialLogit": Link("softmax"),
}


def read(content: Any, options: Options) -> Ensemble:
    inputs, traced, ensemble = _trace(*_opened(content), options)
    ensemble.features, ensemble.columns = resolve([each for each, kept in inputs.items() if kept], traced)
    if any(f.numeric and f.precision == "float64" for f in ensemble.features):
        ensemble.notes.append(
            "Numbers are taken to reach scikit-learn as float64; it scales float32 input differently."
        )
    if blank := [each.name for each in inputs if each.labels and each.absent() is None]:
        ensemble.notes.append(f"A missing value is taken to be None, not NaN, in: {', '.join(blank)}.")
    if prefilled := [each.name for each in inputs if each.prefilled]:
        ensemble.notes.append(
            "The trees treat some numbers, such as a sparse matrix's zeros, as missing, but not imputed ones. So "
            f"missing values are not covered; a row must hold the imputed number instead, in: {', '.join(prefilled)}."
        )
    ensemble.options = options
    return ensemble


def _opened(content: Any) -> tuple[list[Any], Any]:
    """The steps before the trees, and the estimator that holds them."""
    steps, last = [], open_archive(content) if isinstance(content, bytes) else content
    for _ in range(MOST_DEPTH):  # an archive can hold a pipeline that ends in itself
        if kind(last) != "Pipeline" and not (kind(last) in _SEARCHES and hasattr(last, "best_estimator_")):
            break
        check_attributes(last)
        *before, last = [step for _, step in last.steps] if kind(last) == "Pipeline" else [last.best_estimator_]
        steps += [step for step in before if not (step is None or isinstance(step, str))]
    try:
        check_is_fitted(last)
    except NotFittedError:
        raise InputError("it is not fitted; call `fit` first") from None
    except TypeError:
        raise InputError(f"it holds a {kind(last)}, not a model") from None
    return steps, last


def _trace(steps: list[Any], estimator: Any, options: Options) -> tuple[dict[Input, bool], list[Traced], Ensemble]:
    """Each input and whether it is a feature; the columns that the trees read; and the trees."""
    first = [*steps, estimator][0]
    names = getattr(first, "feature_names_in_", None)
    inputs = [Input(column) for column in feature_names(names, first.n_features_in_)]
    table = Table([Traced(each) for each in inputs])
    for step in steps:
        table = transform(step, table)
    name = family(estimator)
    if len(table.columns) != estimator.n_features_in_:
        raise InputError(f"{kind(estimator)} expects {estimator.n_features_in_} columns, but gets {len(table.columns)}")
    if name in (*_FORESTS, "GradientBoosting"):
        check_attributes(estimator)
        traced = [column.compute(float32) for column in encode_categories(estimator, table)]
        ensemble = _forest(estimator) if name in _FORESTS else _boosting(estimator)
        for column in () if _takes_missing(estimator, table.sparse) else traced:
            column.forbid_missing()
    elif name == "HistGradientBoosting":
        check_attributes(estimator)
        ensemble = _histogram_boosting(estimator)
        traced = [column.compute(float64) for column in transform(estimator._preprocessor, table).columns]
    elif name.startswith(("xgboost.", "lightgbm.")):
        ensemble, traced = _foreign(estimator, table, options)
    else:
        known = ", ".join([*_FORESTS, "GradientBoosting", "HistGradientBoosting"])
        raise InputError(f"{kind(estimator)} is not supported; these regressors and classifiers are: {known}")
    if hasattr(estimator, "classes_") and "." not in name:
        ensemble.classes = estimator.classes_.tolist()
    used = {value.input for value in traced}
    # A named column that the pipeline drops may hold anything, such as text, so it is no feature.
    return {each: names is None or each in used or bool(each.checks) for each in inputs}, traced, ensemble


def _takes_missing(estimator: Any, sparse: bool) -> bool:
    if sparse or kind(estimator).startswith("GradientBoosting"):
        return not sparse and bool(estimator.__sklearn_tags__().input_tags.allow_nan)
    return bool(getattr(estimator, "estimators_", [estimator])[0]._support_missing_values(np.zeros((1, 1))))


def _tree(index: int, estimator: Any, value: Array, outputs: Any, counts: dict[int, int]) -> Tree:
    """`counts` has the number of codes of each categorical column."""
    t = estimator.tree_
    with at(f"tree {index}"):
        if t.node_count != t.capacity:
            raise InputError("it has fewer nodes than it says")
        check_shape(t.children_left, t.children_right)
        members = left_codes(tree_nodes(estimator), counts)
    mode = np.full(t.node_count, LE)
    mode[list(members)] = IN
    missing_left = t.missing_go_to_left != 0
    return Tree(t.children_left, t.children_right, t.feature, mode, t.threshold, missing_left, value, outputs, members)


def _forest(estimator: Any) -> Ensemble:
    members = getattr(estimator, "estimators_", [estimator])
    classifier = hasattr(estimator, "classes_")
    if classifier and (estimator.n_outputs_ > 1 or len(estimator.classes_) < 2):
        raise InputError("a classifier must have one target, with at least two classes")
    width = len(estimator.classes_) if classifier else estimator.n_outputs_
    binary = classifier and width == 2
    trees, counts = [], category_counts(estimator)
    for index, member in enumerate(members):
        value = member.tree_.value.reshape(member.tree_.node_count, width)
        if classifier and not np.allclose(value[member.tree_.children_left < 0].sum(axis=1), 1, 0, 1e-12):
            raise InputError(f"tree {index}: a leaf's probabilities do not add up to 1")
        trees.append(_tree(index, member, value[:, int(binary) :] / len(members), range(width - binary), counts))
    ensemble = Ensemble([], [], trees, [0.0] * (width - binary), extra_operations=2)
    if binary:  # the library compares the two probabilities, whose sum is only nearly 1
        error = max(np.abs(m.tree_.value[m.tree_.children_left < 0].sum(axis=2) - 1).max() for m in members)
        ensemble.slack = error + (len(members) + 4) * UNIT["float64"]
    return ensemble


def _link(estimator: Any) -> Link:
    if (name := kind(estimator._loss.link)) not in _LINKS:
        raise InputError(f"the link {name} is not supported")
    return _LINKS[name]


def _boosting(estimator: Any) -> Ensemble:
    start = estimator.init_
    constant = kind(start) in ("DummyRegressor", "DummyClassifier") and start.strategy not in ("stratified", "uniform")
    if not constant and not isinstance(start, str):
        raise InputError(f"init={kind(start)} is not supported: the trees must start from a constant")
    if constant:
        check_attributes(start)
    width = estimator.estimators_.shape[1]
    trees = [
        _tree(index, member, estimator.learning_rate * member.tree_.value[:, 0], (index % width,), {})
        for index, member in enumerate(estimator.estimators_.flat)
    ]
    base = estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_), np.float32))[0]
    return Ensemble([], [], trees, base, _link(estimator), extra_operations=2)


def _histogram_boosting(estimator: Any) -> Ensemble:
    trees: list[Tree] = []
    for iteration in estimator._predictors:
        for output, member in enumerate(iteration):
            with at(f"tree {len(trees)}"):
                n, sets = histogram_nodes(member), member.raw_left_cat_bitsets
            left, right = (np.where(n["is_leaf"], -1, n[side].astype(np.int64)) for side in ("left", "right"))
            listed = np.flatnonzero((n["is_categorical"] != 0) & (left >= 0))
            with at(f"tree {len(trees)}"):
                check_shape(left, right)
                if sets.shape[1:] != (8,) or (
                    len(listed) and n["feature_idx"][listed].max() >= sum(estimator.is_categorical_)
                ):
                    raise InputError("the lists of categories do not match the categorical splits")
            bits = np.unpackbits(sets.astype("<u4").view(np.uint8), axis=1, bitorder="little")
            members = {node: float64(np.flatnonzero(bits[n["bitset_idx"][node]])) for node in listed.tolist()}
            mode, missing_left = np.where(n["is_categorical"], IN, LE), n["missing_go_to_left"] != 0
            column, value = n["feature_idx"].astype(np.int64), n["value"][:, None]
            trees.append(Tree(left, right, column, mode, n["num_threshold"], missing_left, value, (output,), members))
    return Ensemble([], [], trees, np.ravel(estimator._baseline_prediction), _link(estimator))


def _foreign(estimator: Any, table: Table, options: Options) -> tuple[Ensemble, list[Traced]]:
    """XGBoost or LightGBM at the end of a pipeline: their features are the pipeline's outputs."""
    source = identify(estimator)
    ensemble = source.importer().read(estimator, options)
    if table.sparse and notes.SPARSE_XGBOOST in ensemble.notes:  # `joined` takes care of it
        ensemble.notes.remove(notes.SPARSE_XGBOOST)

    def joined(value: Traced, feature: Feature) -> Traced:
        if table.sparse and source.kind == "xgboost":
            value = value.blank(0, 0)  # what a sparse matrix leaves out is missing to XGBoost
        if feature.numeric:
            return value.blank(*feature.missing_range) if feature.missing_range else value
        codes = {label: code for code, label in enumerate(feature.categories)}
        if {"True", "False"} & codes.keys():
            raise InputError(f"Boolean categories, as in {feature.name!r}, are not supported in a pipeline")
        return value.encode(codes, len(codes) if feature.other else REJECT, np.nan)

    parts = zip(table.columns, ensemble.features, ensemble.columns, strict=True)
    # LightGBM's only step for a number flushes tiny ones to zero, which it does to dense rows alone.
    flushes = not (table.sparse and source.kind == "lightgbm")
    return ensemble, [joined(v, f).compute(*column.steps * (flushes or not f.numeric)) for v, f, column in parts]


def untested(content: Any) -> str | None:
    release = saved_release(content) if isinstance(content, bytes) else parse_release(sklearn.__version__)
    return if_newer("scikit-learn", release, TESTED)


def obstacle(content: Any, quick: bool) -> str | None:
    if quick and isinstance(content, bytes) and member_count(content) > _QUICK_MEMBERS:
        return "the archive has too many trees for a quick comparison"
    return None


def predictor(content: Any, options: Options, model: Model) -> Predictor:
    import pandas as pd

    steps, estimator = _opened(content)
    inputs, _, _ = _trace(steps, estimator, options)
    named = hasattr([*steps, estimator][0], "feature_names_in_")
    binary = len(model.classes) == 2 and len(model.outputs) == 1
    library = kind(estimator).partition(".")[0]
    rounds: dict[str, Any] = {}
    if options.all_trees and library in ("xgboost", "lightgbm"):
        rounds = {"num_iteration": -1} if library == "lightgbm" else {"iteration_range": (0, _rounds(estimator))}

    def predict(rows: Array) -> Answer:
        given = iter(rows.T)
        columns = {
            each.name: each.decode(next(given)) if kept else np.zeros(len(rows)) for each, kept in inputs.items()
        }
        data: Any = pd.DataFrame({name: pd.Series(values, dtype=values.dtype) for name, values in columns.items()})
        data = data if named else data.to_numpy()
        with warnings.catch_warnings(action="ignore"):
            for step in steps:
                data = step.transform(data)
            plain = estimator.predict(data, **rounds)
            linked = estimator.predict_proba(data, **rounds) if hasattr(estimator, "predict_proba") else plain
            linked = linked[:, 1] if binary else linked
            return Answer(raw(data, linked), linked, plain if model.classes else None)

    def raw(data: Any, linked: Array) -> Any:
        if library == "xgboost":
            return estimator.predict(data, output_margin=True, **rounds)
        if library == "lightgbm":
            averaged = estimator.booster_.params.get("boosting_type") in ("rf", "random_forest")
            return estimator.predict(data, raw_score=True, **rounds) / (estimator.n_iter_ if averaged else 1)
        if hasattr(estimator, "decision_function"):
            return estimator.decision_function(data)
        return estimator._raw_predict(data) if model.link.name == "exp" else linked

    return predict


def _rounds(estimator: Any) -> int:
    return int(estimator.get_booster().num_boosted_rounds())
