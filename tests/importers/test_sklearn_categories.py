"""The category splits of scikit-learn's trees. They came with 1.10, so some tests use nodes recorded from it."""

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn import ensemble, tree
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OrdinalEncoder, StandardScaler
from sklearn.utils import check_array

from auditor import Auditor
from auditor.errors import InputError
from auditor.importers import load_model
from auditor.importers.sklearn_categories import left_codes
from auditor.model.predict import predict
from tests.support.importing import assert_matches, picked, table, target

needs_categories = pytest.mark.skipif(
    "categorical_features" not in tree.DecisionTreeRegressor().get_params(),
    reason="trees split on categories from scikit-learn 1.10, which needs Python 3.12",
)
GAPS, Y = table(missing=True)
STRANGERS = pd.concat([GAPS, GAPS[:40].assign(soil="chalk"), GAPS[:40].assign(zone=77)])
LABELLED = {"categorical_features": ["soil", "zone"], "max_depth": 5, "random_state": 0}

# The root of a stump that scikit-learn 1.10.0 fitted on 40 categories, and the codes that its `apply` sent left.
BITSET_ROOT = (1, [1835904437, 107, 0, 0, 0, 0, 0, 0])
BITSET_LEFT = [0, 2, 4, 5, 7, 8, 10, 11, 13, 15, 16, 18, 19, 21, 22, 24, 26, 27, 29, 30, 32, 33, 35, 37, 38]
HASH_ROOT = (2, [97729235, 0, 0, 0, 0, 0, 0, 0])
HASH_LEFT = [0, 1, 4, 6, 7, 9, 10, 12, 14, 16, 23, 26, 27, 28, 32, 37]


class Stump:
    """A tree of 1.10 with one split, on column 1. Its left leaf is 10, its right leaf 20, and missing goes right."""

    def __init__(self, split_kind, words, extra_field=None):
        fields = [("left_child", "i8"), ("right_child", "i8"), ("feature", "i8"), ("threshold", "f8")]
        fields += [("missing_go_to_left", "u1"), ("split_kind", "i1"), ("left_cat_bitset", "u4", 8)]
        if extra_field:
            fields.append((extra_field, "f8"))
        self.nodes = np.zeros(3, fields)
        self.nodes["left_child"] = [1, -1, -1]
        self.nodes["right_child"] = [2, -1, -1]
        self.nodes["feature"] = [1, -2, -2]
        self.nodes["threshold"] = [-np.inf, -2, -2]
        self.nodes["split_kind"] = [split_kind, -1, -1]
        self.nodes["left_cat_bitset"][0] = words

    def __getstate__(self):
        return {"node_count": 3, "nodes": self.nodes, "values": np.array([15.0, 10.0, 20.0]).reshape(3, 1, 1)}


def estimator_around(stump):
    """A regressor laid out as 1.10 does it, for a number and a column with the labels 100 to 139."""
    X = np.column_stack([np.zeros(40), np.arange(100, 140)])
    fitted = tree.DecisionTreeRegressor().fit(X, np.zeros(40))
    mask = np.array([False, True])
    encoder = OrdinalEncoder(dtype=np.float32, handle_unknown="use_encoded_value", unknown_value=np.nan)
    cast = FunctionTransformer(check_array, kw_args={"dtype": np.float32, "ensure_all_finite": False})
    fitted._preprocessor = ColumnTransformer([("categorical", encoder, mask), ("numerical", cast, ~mask)]).fit(X)
    fitted.is_categorical_ = mask
    fitted.tree_ = stump
    return fitted


@pytest.mark.parametrize(("root", "left"), [(BITSET_ROOT, BITSET_LEFT), (HASH_ROOT, HASH_LEFT)], ids=["set", "hash"])
def test_recorded_splits_route_each_label_as_scikit_learn_did(root, left):
    model = load_model(estimator_around(Stump(*root)))
    rows = pd.DataFrame({"f0": 0.0, "f1": [*range(100, 140), 7, None]})
    expected = [10 if code in left else 20 for code in range(40)] + [20, 20]
    assert predict(model, rows)[:, 0].tolist() == expected


def test_splits_that_are_not_understood_are_refused():
    with pytest.raises(InputError, match="tree 0: a node has the split_kind 3, whose effect"):
        load_model(estimator_around(Stump(3, BITSET_ROOT[1])))
    with pytest.raises(InputError, match="tree 0: each node has the field 'slope', whose effect"):
        load_model(estimator_around(Stump(*BITSET_ROOT, extra_field="slope")))
    with pytest.raises(InputError, match="column 1, which is not categorical"):
        left_codes(Stump(*BITSET_ROOT).nodes, {})


@needs_categories
@pytest.mark.parametrize(
    ("estimator", "kind"),
    [
        (tree.DecisionTreeRegressor, "real"),
        (tree.DecisionTreeClassifier, "yes/no"),
        (tree.ExtraTreeRegressor, "pair"),
        (tree.ExtraTreeClassifier, "words"),
        (ensemble.RandomForestRegressor, "real"),
        (ensemble.RandomForestClassifier, "binary"),
        (ensemble.ExtraTreesRegressor, "real"),
        (ensemble.ExtraTreesClassifier, "words"),
    ],
)
def test_trees_and_forests(estimator, kind, tmp_path):
    size = {"n_estimators": 5} if "n_estimators" in estimator().get_params() else {}
    fitted = estimator(**LABELLED, **size).fit(GAPS, target(Y, kind))
    skops.io.dump(fitted, tmp_path / "model")
    for source in (fitted, tmp_path / "model"):
        model = assert_matches(source, STRANGERS, linked=getattr(fitted, "predict_proba", fitted.predict))
        assert [feature.name for feature in model.features if not feature.numeric] == ["soil", "zone"]
        if model.classes:
            assert picked(model, GAPS) == fitted.predict(GAPS).tolist()


@needs_categories
def test_more_labels_than_a_set_can_hold_after_a_scaler():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"depth": random.normal(size=2000), "site": random.integers(0, 700, 2000)})
    scale = ColumnTransformer([("scale", StandardScaler(), ["depth"])], remainder="passthrough")
    trees = ensemble.ExtraTreesRegressor(3, max_depth=4, categorical_features=[1], random_state=0)
    fitted = make_pipeline(scale, trees).fit(frame, frame.depth + frame.site % 3)
    assert_matches(fitted, frame, fitted.predict)


@needs_categories
def test_a_floor_that_half_the_labels_break_is_refuted():
    X = np.arange(60.0).reshape(-1, 1) % 6
    fitted = tree.DecisionTreeRegressor(max_depth=1, categorical_features=[0]).fit(X, 100 * (X[:, 0] % 2))
    assert fitted.predict(X).min() == 0
    assert Auditor(fitted, {"*": {"missing": False}}).bound(at_least=90).status == "refuted"


@needs_categories
def test_a_tree_taken_out_of_its_forest_is_refused():
    fitted = ensemble.RandomForestRegressor(2, **LABELLED).fit(GAPS, Y)
    with pytest.raises(InputError, match="give the whole forest"):
        load_model(fitted.estimators_[0])
