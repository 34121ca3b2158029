import json

import numpy as np
import pandas as pd
import pytest
import xgboost

from auditor.errors import InputError
from auditor.importers import load_model
from auditor.importers.parity import check_parity
from auditor.model.predict import predict
from tests.support.importing import NUMBERS, SOILS, assert_matches, picked, table, target, unnamed

SMALL = {"n_estimators": 5, "max_depth": 3, "n_jobs": 1}
FRAME, Y = table(missing=True)
X = FRAME[NUMBERS]
INSTALLED = tuple(map(int, xgboost.__version__.split(".")[:2]))


def margin(fitted):
    return lambda rows: fitted.predict(rows, output_margin=True)


def saved(fitted, tmp_path, suffix="json"):
    fitted.save_model(tmp_path / f"m.{suffix}")
    return (tmp_path / f"m.{suffix}").rename(tmp_path / "model")


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        *(("real", {"objective": f"reg:{o}"}) for o in ("squarederror", "absoluteerror", "pseudohubererror")),
        *(("positive", {"objective": o}) for o in ("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox")),
        ("positive", {"objective": "reg:squaredlogerror"}),
        ("share", {"objective": "reg:logistic"}),
        *(("share", {"objective": "reg:logistic", "base_score": b}) for b in (1e-8, 0.9999, 1 - 1e-7)),
        ("positive", {"objective": "count:poisson", "base_score": 1e-8}),
        ("real", {"objective": "reg:quantileerror", "quantile_alpha": 0.1}),
        ("real", {"booster": "dart", "rate_drop": 0.5, "base_score": 1e5}),
        ("real", {"num_parallel_tree": 3, "subsample": 0.7}),
        ("real", {"tree_method": "exact", "gamma": 30, "max_depth": 6}),
        ("real", {"gamma": 1e9}),
        ("pair", {}),
        ("pair", {"multi_strategy": "multi_output_tree"}),
    ],
    ids=str,
)
def test_regressors(kind, settings, tmp_path):
    fitted = xgboost.XGBRegressor(**SMALL | settings).fit(X, target(Y, kind))
    model = assert_matches(saved(fitted, tmp_path), X, margin(fitted), fitted.predict)
    for other in (fitted, fitted.get_booster(), saved(fitted, tmp_path, "ubj")):
        assert json.loads(load_model(other).canonical)["trees"] == json.loads(model.canonical)["trees"]


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        *(("binary", {"objective": f"binary:{o}"}) for o in ("logistic", "logitraw", "hinge")),
        ("three", {}),
        ("three", {"objective": "multi:softmax"}),
        ("three", {"multi_strategy": "multi_output_tree"}),
        ("three", {"booster": "dart", "rate_drop": 0.5}),
    ],
    ids=str,
)
def test_classifiers(kind, settings, tmp_path):
    fitted = xgboost.XGBClassifier(**SMALL | settings).fit(X, target(Y, kind))
    for source in (fitted, saved(fitted, tmp_path)):
        assert picked(assert_matches(source, X, margin(fitted)), X) == fitted.predict(X).tolist()


def test_a_boosters_raw_logit_is_cut_at_zero():
    booster = xgboost.train({"objective": "binary:logitraw"}, xgboost.DMatrix(X, target(Y, "binary")), 3)
    model = assert_matches(booster, X, booster.inplace_predict)
    assert (model.link.name, model.cutoff, model.classes) == ("identity", 0, (0, 1))


def test_rankers_survival_and_several_labels():
    ranker = xgboost.XGBRanker(**SMALL).fit(X, target(Y, "three"), qid=np.arange(len(Y)) // 30)
    assert_matches(ranker, X, margin(ranker), ranker.predict)
    flags = xgboost.XGBClassifier(**SMALL).fit(X, target(Y, "flags"))
    assert not assert_matches(flags, X, margin(flags), flags.predict_proba).classes
    times = xgboost.DMatrix(X, label_lower_bound=np.exp(Y / 4), label_upper_bound=np.exp(Y / 4))
    booster = xgboost.train({"objective": "survival:aft"}, times, 3)
    assert_matches(booster, X, linked=booster.inplace_predict)


def test_early_stopping_follows_the_object_and_can_be_overridden(tmp_path):
    fitted = xgboost.XGBRegressor(n_estimators=40, learning_rate=1, early_stopping_rounds=3, num_parallel_tree=2)
    fitted.fit(X[:200], Y[:200], eval_set=[(X[200:], Y[200:])], verbose=False)
    booster, path = fitted.get_booster(), saved(fitted, tmp_path)
    stopped = assert_matches(path, X, fitted.predict)
    whole = assert_matches(path, X, booster.inplace_predict, all_trees=True)
    assert len(whole.nodes.output) == len(stopped.nodes.output) + 6
    assert "Early stopping" in stopped.source["notes"][0]
    assert load_model(path, **whole.source["options"]).canonical == whole.canonical
    assert_matches(fitted, X, fitted.predict)
    assert_matches(booster, X, booster.inplace_predict)


@pytest.mark.parametrize("marker", [0.0, -999.1])
def test_a_number_that_stands_for_missing(marker, tmp_path):
    marked = X.fillna(marker)
    fitted = xgboost.XGBRegressor(**SMALL, missing=marker).fit(marked, Y)
    rows = pd.concat([X, marked, X.fillna(marker + 1e-50), X.fillna(marker * (1 + 1e-9))])
    assert assert_matches(fitted, rows, fitted.predict).source["options"] == {"missing": marker}
    assert_matches(saved(fitted, tmp_path), rows, fitted.predict, missing=marker)


@pytest.mark.parametrize("one_hot_below", [1, 10])
def test_labels(one_hot_below, tmp_path):
    frame = FRAME.astype({"soil": pd.CategoricalDtype(SOILS)}).assign(zone=(FRAME.zone * 10 - 20).astype("category"))
    fitted = xgboost.XGBRegressor(**SMALL, enable_categorical=True, max_cat_to_onehot=one_hot_below).fit(frame, Y)
    for suffix in ("json", "ubj"):
        model = assert_matches(saved(fitted, tmp_path, suffix), frame, fitted.predict)
        assert [(f.categories, f.other) for f in model.features[3:]] == [
            (tuple(SOILS), False),
            (tuple(range(-20, 40, 10)), False),
        ]


def test_codes_without_labels(tmp_path):
    frame = unnamed(FRAME[["slope", "zone"]])
    fitted = xgboost.XGBRegressor(**SMALL, feature_types=["q", "c"], enable_categorical=True).fit(frame.to_numpy(), Y)
    rows = pd.concat([frame, frame.assign(f1=17), frame.assign(f1=np.nan)])
    assert_matches(fitted, rows, lambda rows: fitted.predict(rows.to_numpy()))
    letters = list("uvwxyz")
    by_label = frame.assign(f1=np.array(letters)[frame.f1])
    assert_matches(
        saved(fitted, tmp_path),
        by_label,
        lambda rows: fitted.predict(rows.assign(f1=rows.f1.map(letters.index)).to_numpy()),
        categories={"f1": letters},
    )


def test_labels_that_xgboost_corrupts_must_be_given_and_no_others(tmp_path):
    labels = ["limon", "argile", "tourbière", "é", "sable"]
    frame = FRAME.assign(soil=pd.Categorical(FRAME.soil, SOILS).rename_categories(labels))
    fitted = xgboost.XGBRegressor(**SMALL, enable_categorical=True).fit(frame, Y)
    path = saved(fitted, tmp_path)
    if INSTALLED >= (3, 4):  # which stores them whole
        assert assert_matches(path, frame, fitted.predict).features[3].categories == tuple(labels)
        return
    with pytest.raises(InputError, match=r"'soil'.*not ASCII"):
        load_model(path)
    with pytest.raises(InputError, match="training order"):
        load_model(path, categories={"soil": sorted(labels)})
    assert_matches(path, frame, fitted.predict, categories={"soil": labels})


def test_dart_weights_in_either_place(tmp_path):
    """Version 3.4 saves them beside plain trees, and earlier ones in a booster that wraps those."""
    fitted = xgboost.XGBRegressor(**SMALL, booster="dart", rate_drop=0.5).fit(X, Y)
    document = json.loads(saved(fitted, tmp_path).read_text())
    booster = document["learner"]["gradient_booster"]
    plain = booster.get("gbtree", booster)
    weights = booster.pop("weight_drop", None) or plain["model"].pop("weight_drop")
    assert min(weights) < 1
    for layout in (plain, {"name": "dart", "gbtree": plain}):
        document["learner"]["gradient_booster"] = layout | {"weight_drop": weights}
        np.testing.assert_allclose(predict(load_model(document), X)[:, 0], fitted.predict(X), rtol=1e-5, atol=1e-5)


def test_several_quantiles_are_read_only_from_a_release_that_does_not_sort_them(tmp_path):
    fitted = xgboost.XGBRegressor(**SMALL, objective="reg:quantileerror", quantile_alpha=[0.4, 0.6]).fit(X, Y)
    document = json.loads(saved(fitted, tmp_path).read_text())
    with pytest.raises(InputError, match="one model for each level"):
        load_model(document | {"version": [3, 4, 1]})
    document["version"] = [3, 2, 0]
    if INSTALLED < (3, 3):
        assert_matches(document, X, margin(fitted), fitted.predict)
    else:
        model = load_model(document)
        np.testing.assert_allclose(np.sort(predict(model, X)), fitted.predict(X), rtol=1e-5, atol=1e-5)
        assert "sorts each row's quantiles" in check_parity(document, model, None).reason


def test_a_linear_booster_is_refused():
    with pytest.raises(InputError, match="'gblinear' is not made of trees"):
        load_model(xgboost.XGBRegressor(booster="gblinear", n_estimators=1).fit(X, Y))
