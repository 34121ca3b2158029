"""CatBoost's own binary format, which CatBoost converts in a process of its own."""

import importlib.util

import catboost
import pytest

from auditor.errors import InputError
from auditor.importers import catboost_files, load_model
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
