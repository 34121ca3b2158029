import json

import catboost
import numpy as np
import pandas as pd
import pytest

from auditor import Auditor
from auditor.errors import InputError
from auditor.importers import load_model
from tests.support.importing import NUMBERS, SOILS, assert_matches, picked, table, target, unnamed

SMALL = {"iterations": 5, "depth": 4, "verbose": 0, "allow_writing_files": False, "thread_count": 1}
GAPS, Y_GAPS = table(missing=True)
FULL, Y = table()
X = GAPS[NUMBERS]


def saved(fitted, tmp_path, pool=None):
    fitted.save_model(str(tmp_path / "model"), format="json", pool=pool)
    return tmp_path / "model"


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("real", {"nan_mode": "Min"}),
        ("real", {"nan_mode": "Max"}),
        ("real", {"grow_policy": "Lossguide", "loss_function": "Quantile:alpha=0.8"}),
        ("positive", {"loss_function": "Poisson"}),
        ("positive", {"loss_function": "Tweedie:variance_power=1.5"}),
        ("pair", {"loss_function": "MultiRMSE"}),
    ],
    ids=str,
)
def test_regressors(kind, settings, tmp_path):
    fitted = catboost.CatBoostRegressor(**SMALL | settings).fit(X, target(Y_GAPS, kind))
    fitted.set_scale_and_bias(-1.5, np.atleast_1d(fitted.get_scale_and_bias()[1] + np.float64(0.25)).tolist())
    rows = pd.concat([X, X[:40].assign(**{"net drift": np.nan})])
    assert_matches(saved(fitted, tmp_path), rows, lambda rows: fitted.predict(rows, "RawFormulaVal"), fitted.predict)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("yes/no", {}),
        ("binary", {"class_names": [1, 0]}),
        ("share", {"loss_function": "CrossEntropy"}),
        ("words", {}),
        ("three", {"loss_function": "MultiClassOneVsAll", "grow_policy": "Depthwise"}),
    ],
    ids=str,
)
def test_classifiers(kind, settings, tmp_path):
    frame = unnamed(X)
    fitted = catboost.CatBoostClassifier(**SMALL | settings).fit(frame.to_numpy(), target(Y_GAPS, kind))
    if kind == "yes/no":
        fitted.set_probability_threshold(0.4)
    for source in (fitted, saved(fitted, tmp_path)):
        model = assert_matches(source, frame, linked=lambda rows: fitted.predict_proba(rows.to_numpy()))
        assert picked(model, frame) == fitted.predict(frame.to_numpy()).ravel().tolist()


def test_one_hot_splits(tmp_path):
    pool = catboost.Pool(FULL, Y, cat_features=["soil", "zone"])
    fitted = catboost.CatBoostRegressor(**SMALL | {"iterations": 12}, one_hot_max_size=10).fit(pool)
    rows = pd.concat([FULL, FULL[:40].assign(soil="chalk", zone=77)])
    model = assert_matches(saved(fitted, tmp_path, pool), rows, fitted.predict)
    assert "clay" in model.features[3].categories and "4" in model.features[4].categories
    with pytest.raises(InputError, match="only hashes of some labels of 'soil'"):
        load_model(saved(fitted, tmp_path))
    assert_matches(fitted, rows, fitted.predict, categories={"soil": SOILS, "zone": range(6)})


@pytest.mark.parametrize(
    "columns",
    [
        {"sex": ["F", "M"]},
        {"soil": SOILS},
        {"sex": ["F", "M"], "soil": SOILS},
        {"sex": ["F", "M"], "partner": ["M", "F"]},
    ],
    ids=lambda columns: "+".join(columns),
)
def test_labels_that_no_split_tests_are_kept(columns, tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {name: [*labels, *random.choice(labels, 200 - len(labels))] for name, labels in columns.items()}
    )
    y = 100 + sum(50 * (frame[name] == labels[0]) for name, labels in columns.items())
    pool = catboost.Pool(frame, y, cat_features=list(columns))
    fitted = catboost.CatBoostRegressor(**SMALL | {"depth": 1}, one_hot_max_size=10).fit(pool)
    path = saved(fitted, tmp_path, pool)

    model = assert_matches(path, frame, fitted.predict)
    for feature in model.features:
        assert set(columns[feature.name]) <= set(feature.categories)
    shared = any("labels without their columns" in note for note in model.source["notes"])
    assert shared == (len(columns) > 1)

    seen_only = Auditor(path, {"*": {"missing": False, "other": False}})
    assert seen_only.bound(at_least=fitted.predict(frame).min() + 0.01).status == "refuted"

    listed = load_model(path, categories=columns)
    assert [list(feature.categories) for feature in listed.features] == list(columns.values())


def test_labels_of_every_length_are_hashed_as_catboost_does():
    labels = [("sablé, " * 40)[:n] + "x" for n in range(200)]
    frame = pd.DataFrame({"soil": labels * 2})
    fitted = catboost.CatBoostRegressor(**SMALL | {"iterations": 60, "learning_rate": 1}, one_hot_max_size=255)
    fitted.fit(frame, np.tile(np.random.default_rng(0).normal(size=200), 2), cat_features=["soil"])
    assert_matches(fitted, frame, fitted.predict, categories={"soil": labels})


def test_a_loss_whose_link_is_unknown_is_refused():
    fitted = catboost.CatBoostRegressor(**SMALL, loss_function="RMSEWithUncertainty").fit(X, Y)
    with pytest.raises(InputError, match="RMSEWithUncertainty"):
        load_model(fitted)


@pytest.mark.parametrize("policy", ["SymmetricTree", "Depthwise"])
def test_early_releases_saved_one_bias_for_all_classes_and_named_them_elsewhere(policy, tmp_path):
    fitted = catboost.CatBoostClassifier(**SMALL, grow_policy=policy).fit(X, target(Y_GAPS, "words"))
    fitted.set_scale_and_bias(1, [0, 0, 0])
    document = json.loads(saved(fitted, tmp_path).read_text()) | {"scale_and_bias": [1, 0]}
    info = document["model_info"]
    info["multiclass_params"] = json.dumps(info.pop("class_params"))
    assert picked(load_model(document), X) == fitted.predict(X).ravel().tolist()
