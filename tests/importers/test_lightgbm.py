import lightgbm
import numpy as np
import pandas as pd
import pytest

from auditor.errors import InputError
from auditor.importers import load_model
from tests.support.importing import NUMBERS, SOILS, assert_matches, picked, table, target

SMALL = {
    "n_estimators": 5,
    "num_leaves": 8,
    "min_child_samples": 5,
    "min_data_per_group": 5,
    "verbose": -1,
    "n_jobs": 1,
}
FOREST = {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}
FRAME, Y = table(missing=True)
X = FRAME[NUMBERS]
SOIL = pd.CategoricalDtype(SOILS)


def saved(fitted, tmp_path):
    fitted.booster_.save_model(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        *(("real", {"objective": o}) for o in ("regression", "l1", "huber", "fair", "quantile", "mape")),
        *(("real", {"objective": o, "reg_sqrt": True}) for o in ("regression", "l1", "huber")),
        *(("positive", {"objective": o}) for o in ("poisson", "gamma", "tweedie")),
        ("positive", {"objective": "poisson", "reg_sqrt": True}),
        *(("share", {"objective": o}) for o in ("cross_entropy", "cross_entropy_lambda")),
        ("real", {"objective": lambda y, score: (score - y, np.ones(len(y)))}),
        ("real", {"boosting_type": "dart"}),
        ("real", FOREST),
        ("real", {"min_child_samples": 1000}),
    ],
    ids=lambda value: str(value)[:40],
)
def test_regressors(kind, settings, tmp_path):
    fitted = lightgbm.LGBMRegressor(**SMALL | settings).fit(X, target(Y, kind))
    assert_matches(saved(fitted, tmp_path), X, linked=fitted.predict)


@pytest.mark.parametrize("settings", [{}, {"zero_as_missing": True}, {"use_missing": False}], ids=str)
@pytest.mark.parametrize("trained_with_gaps", [True, False])
def test_missing_types(settings, trained_with_gaps):
    fitted = lightgbm.LGBMRegressor(**SMALL | settings).fit(X if trained_with_gaps else X.fillna(0.5), Y)
    edge = float(np.float32(1e-35))
    tiny = [sign * x for sign in (1, -1) for x in (0, 1e-36, edge, np.nextafter(edge, 1))]
    assert_matches(fitted, pd.concat([X, *(X[:40].assign(load=x, slope=x) for x in tiny)]), fitted.predict)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("yes/no", {}),
        ("binary", {"sigmoid": 0.7}),
        ("binary", {"sigmoid": 1 / 3}),
        ("binary", FOREST),
        ("words", {}),
        ("three", FOREST),
        ("three", {"objective": "multiclassova", "sigmoid": 2}),
    ],
    ids=str,
)
def test_classifiers(kind, settings, tmp_path):
    fitted = lightgbm.LGBMClassifier(**SMALL | settings).fit(X, target(Y, kind))
    assert picked(assert_matches(fitted, X, linked=fitted.predict_proba), X) == fitted.predict(X).tolist()
    assert_matches(saved(fitted, tmp_path), X, linked=fitted.predict_proba)


def test_early_stopping():
    stop = [lightgbm.early_stopping(3, verbose=False)]
    data = lightgbm.Dataset(X[:200], Y[:200])
    held_out = [lightgbm.Dataset(X[200:], Y[200:], reference=data)]
    settings = {"learning_rate": 1, "verbose": -1}
    booster = lightgbm.train(settings, data, 50, held_out, callbacks=stop, keep_training_booster=True)
    stopped = assert_matches(booster, X, booster.predict)
    whole = assert_matches(booster, X, lambda rows: booster.predict(rows, num_iteration=-1), all_trees=True)
    assert len(whole.nodes.output) == len(stopped.nodes.output) + 3


def with_strangers(frame, *categorical):
    rows = pd.concat([frame, frame[:40].assign(soil="chalk"), frame[:40].assign(zone=77)])
    return rows.astype(dict.fromkeys(categorical, "category"))


@pytest.mark.parametrize(
    ("types", "declared"),
    [
        ({"soil": SOIL}, "auto"),
        ({"soil": SOIL, "zone": "category"}, "auto"),
        ({"soil": SOIL}, ["soil", "zone"]),
        ({"soil": pd.CategoricalDtype(SOILS, ordered=True)}, "auto"),
    ],
    ids=["labels", "integer labels", "labels and codes", "ordered"],
)
def test_categories(types, declared, tmp_path):
    fitted = lightgbm.LGBMRegressor(**SMALL).fit(FRAME.astype(types), Y, categorical_feature=declared)
    model = assert_matches(saved(fitted, tmp_path), with_strangers(FRAME, *types), fitted.predict)
    assert model.features[3].categories == tuple(SOILS)


def test_labels_that_fit_two_columns_must_be_given(tmp_path):
    frame = FRAME.astype({"soil": pd.CategoricalDtype(SOILS, ordered=True)}).assign(zone=FRAME.zone % 5)
    fitted = lightgbm.LGBMRegressor(**SMALL).fit(frame, Y)
    with pytest.raises(InputError, match="does not say which columns"):
        load_model(saved(fitted, tmp_path))
    assert_matches(saved(fitted, tmp_path), frame, fitted.predict, categories={"soil": SOILS})


def test_the_columns_taken_for_labels_are_stated_and_can_be_corrected(tmp_path):
    frame = FRAME.astype({"soil": SOIL}).assign(zone=FRAME.zone % 5)
    fitted = lightgbm.LGBMRegressor(**SMALL).fit(frame, Y, categorical_feature=["zone"])
    assert load_model(saved(fitted, tmp_path)).source["notes"][0].endswith("those of: zone.")
    assert_matches(saved(fitted, tmp_path), frame, fitted.predict, categories={"soil": SOILS})


def test_a_file_that_passed_through_windows(tmp_path):
    fitted = lightgbm.LGBMRegressor(**SMALL).fit(X, Y)
    path = saved(fitted, tmp_path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b" \r\n"))
    assert_matches(path, X, fitted.predict)


def test_linear_trees_are_refused():
    with pytest.raises(InputError, match="linear trees"):
        load_model(lightgbm.LGBMRegressor(**SMALL, linear_tree=True).fit(X, Y))


def test_a_classifier_that_saw_one_class_is_refused():
    with pytest.raises(InputError, match="saw only the class 'no'"):
        load_model(lightgbm.LGBMClassifier(**SMALL).fit(X, ["no"] * len(X)))
