"""CatBoost's own binary format, which CatBoost converts in a process of its own."""

import importlib.util

import catboost
import pytest

from auditor.case.case import Case
from auditor.errors import InputError
from auditor.importers import catboost_files, load_model
from tests.support.cases import audit
from tests.support.importing import SOILS, assert_matches, table

X, Y = table()
X = X.drop(columns="zone")


@pytest.fixture(scope="module")
def fitted():
    learner = catboost.CatBoostRegressor(4, depth=3, verbose=0, allow_writing_files=False, thread_count=1)
    return learner.fit(X, Y, cat_features=["soil"])


@pytest.fixture
def path(fitted, tmp_path):
    fitted.save_model(str(tmp_path / "model.cbm"))
    return tmp_path / "model.cbm"


def test_a_cbm_file_predicts_as_the_fitted_model(fitted, path):
    assert_matches(path, X, fitted.predict, categories={"soil": SOILS})


def test_a_file_that_is_cut_off_is_refused(path):
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match=r"cannot read this \.cbm file \(.+\)\. If it is cut off") as refusal:
        load_model(path)
    assert "\n" not in str(refusal.value)


def test_a_crash_in_catboost_is_a_refusal(path, monkeypatch):
    monkeypatch.setattr(catboost_files, "_CONVERSION", "import os, signal; os.kill(os.getpid(), signal.SIGSEGV)")
    with pytest.raises(InputError, match="it crashed"):
        load_model(path)


def test_without_catboost_the_advice_is_an_export_that_works(fitted, path, tmp_path, monkeypatch):
    with monkeypatch.context() as without:
        without.setattr(importlib.util, "find_spec", lambda name: None)
        with pytest.raises(InputError, match="not installed; run `pip install catboost`") as refusal:
            load_model(path)
    monkeypatch.chdir(tmp_path)
    exec(str(refusal.value).split("`")[3], {"catboost": catboost, "PATH": str(path), "X": X})
    assert_matches("model.json", X, fitted.predict)


def test_labels_come_from_the_training_table_into_a_case(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = X.assign(soil=X.soil.map(dict(zip(SOILS, ["no", "007", "1.50", "null", "a, b"]))))
    learner = catboost.CatBoostRegressor(4, depth=3, verbose=0, allow_writing_files=False, thread_count=1)
    learner.fit(rows, Y, cat_features=["soil"]).save_model("model.json", format="json")
    rows.to_csv("rows.csv", index=False)
    status, _, error = audit(capsys, "predict", "model.json", "rows.csv")
    assert status == 2 and "--labels-from" in error
    _, out, _ = audit(capsys, "predict", "model.json", "rows.csv", "--labels-from", "rows.csv")
    assert list(map(float, out.split()[1:])) == pytest.approx(learner.predict(rows))
    assert audit(capsys, "init", "model.json", "rows.csv", "--labels-from", "rows.csv")[0] == 0
    (soil,) = (feature for feature in Case("case.yaml").models["model"].features if feature.name == "soil")
    assert set(soil.categories) == set(rows.soil)
