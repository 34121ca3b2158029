"""XGBoost's dumps, against the boosters that wrote them."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import xgboost

from auditor import Auditor, verify
from auditor.errors import InputError
from auditor.importers import load_model
from auditor.importers.parity import check_parity
from auditor.model.predict import predict
from tests.support.importing import NUMBERS, SOILS, around_thresholds, table, target
from tests.support.pairs import confirm

FRAME, Y = table(missing=True)
X = FRAME[NUMBERS]
PLAIN = {"base": 0.25, "objective": "reg:squarederror"}
BOTH_FORMS = pytest.mark.parametrize("form", ["text", "json"])


def trained(rows=X, y=Y, missing=np.nan, **settings):
    data = xgboost.DMatrix(rows, y, enable_categorical=True, missing=missing)
    return xgboost.train({"max_depth": 3, "nthread": 1, "base_score": 0.25, **settings}, data, 3)


@pytest.fixture
def dump(tmp_path):
    def dumped(booster, form="text", **settings):
        booster.dump_model(tmp_path / "dump", dump_format=form, **settings)
        return tmp_path / "dump"

    return dumped


def assert_predicts(model, booster, rows, missing=np.nan):
    if whole := [feature.name for feature in model.features if feature.whole]:
        rows = rows.round(dict.fromkeys(whole, 0))
    expected = booster.predict(xgboost.DMatrix(rows, enable_categorical=True, missing=missing))
    np.testing.assert_allclose(predict(model, rows), expected.reshape(len(rows), -1), rtol=1e-5, atol=1e-6)


@BOTH_FORMS
@pytest.mark.parametrize(
    ("kind", "outputs", "settings"),
    [
        ("real", 1, {"tree_method": "exact", "gamma": 20, "max_depth": 5}),
        ("binary", 1, {"objective": "binary:logistic"}),
        ("positive", 1, {"objective": "reg:gamma"}),
        ("three", 3, {"objective": "multi:softprob", "num_class": 3}),
        ("pair", 2, {}),
        ("pair", 2, {"multi_strategy": "multi_output_tree"}),
    ],
    ids=str,
)
def test_a_dump_predicts_as_its_booster_on_both_sides_of_each_threshold(form, kind, outputs, settings, dump):
    booster = trained(X, target(Y, kind), **settings)
    path = dump(booster, form, with_stats=outputs == 1)
    model = load_model(path, base=[0.25] * outputs, objective=settings.get("objective", "reg:squarederror"))
    assert_predicts(model, booster, around_thresholds(model, X))
    assert check_parity(path, model, None).reason == "XGBoost cannot load its own dumps"
    assert load_model(path, **model.source["options"]).canonical == model.canonical


@BOTH_FORMS
def test_categories_odd_names_and_unused_features(form, dump):
    rows = FRAME.astype({"soil": pd.CategoricalDtype(SOILS)}).assign(unused=1.0).rename(columns={"slope": 'a "b":{c}'})
    booster = trained(rows, max_depth=5)
    model = load_model(dump(booster, form), categories={"soil": SOILS}, **PLAIN)
    assert {feature.name for feature in model.features} == set(rows) - {"unused"}
    assert_predicts(model, booster, rows)
    assert any(note.endswith("only whole numbers in: zone.") for note in model.source["notes"])


def test_unnamed_features_keep_their_places_and_headings_are_optional(tmp_path):
    rows = np.column_stack([np.ones(len(X)), X])
    booster = trained(rows)
    (tmp_path / "dump").write_text("".join(booster.get_dump()), newline="\r\n")
    assert_predicts(load_model(tmp_path / "dump", **PLAIN), booster, rows)


@BOTH_FORMS
def test_each_remedy_for_indicators(form, dump):
    rows = X.assign(lit=FRAME.zone.isin([1, 4]))
    dense = trained(rows)
    with pytest.raises(InputError, match="leaves out the thresholds of 'lit'"):
        load_model(dump(dense, form), **PLAIN)
    dense.feature_types = None
    assert_predicts(load_model(dump(dense, form), **PLAIN), dense, rows.astype(float))
    for method in ("exact", "hist"):
        sparse = trained(rows, missing=0, tree_method=method)
        assert_predicts(load_model(dump(sparse, form), missing=0, **PLAIN), sparse, rows.astype({"lit": int}), 0)


@pytest.mark.parametrize(
    ("old", "new", "options", "cause"),
    [
        ("", "", {"base": None}, "give them as the options `base` and `objective`"),
        ("", "", {"objective": "multi:softprob"}, "number of classes"),
        ("", "", {"base": [0, 0]}, "3 trees cannot take turns among the 2"),
        (r"(\.\d{6})\d+", r"\1", {}, "too few digits"),
        (r"\d\n\Z", "", {}, "cut off"),
        (r"[^\n]*\n\Z", "", {}, "tree 2: the dump is cut off"),
        (r"yes=3,no=4", "yes=0,no=4", {}, "neither branch|reached twice"),
        (r"booster\[1\]", "booster[7]", {}, "tree 1 should start here"),
        (r"<[^]]*", "<-2147483648", {}, "too large"),
        (r"leaf=.*", "leaf=[1, 2, ..., 3]", {}, "leaves out some"),
        (r"leaf=.*", "leaf=nan", {}, "not a finite number"),
        (r"(?s)0:\[.*", "bias:\n0.5\n", {}, "gblinear"),
    ],
)
def test_what_is_wrong_with_a_dump_is_named(old, new, options, cause, dump):
    path = dump(trained())
    path.write_text(re.sub(old, new, path.read_text()))
    with pytest.raises(InputError, match=cause):
        load_model(path, **PLAIN | options)


def test_no_claim_covers_a_fraction_in_a_column_whose_threshold_was_rounded_up(dump, tmp_path):
    ages = pd.DataFrame({"age": np.arange(18, 80)})
    booster = trained(ages, 10.0 * (ages.age >= 43), tree_method="exact", max_depth=1, eta=1)
    assert booster.inplace_predict(pd.DataFrame({"age": [42.7]}))[0] > 9
    model = load_model(dump(booster), **PLAIN)
    found = Auditor(model).bound("age < 43", at_most=1)
    assert found.status == "proven"
    confirm(found, tmp_path)
    with pytest.raises(InputError, match="only on whole numbers"):
        predict(model, {"age": 42.7})
    forged = json.loads((tmp_path / "claim.json").read_bytes())
    forged["domain"][0]["integer"] = False
    (tmp_path / "claim.json").write_text(json.dumps(forged))
    assert "does not accept" in verify(tmp_path / "claim.json").messages[-1]
