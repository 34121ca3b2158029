"""Parity for the one-question commands, and rows that were altered on their way in."""

import json
import subprocess
import sys

import catboost
import lightgbm
import numpy as np
import pytest
import skops.io
import xgboost
from sklearn.ensemble import RandomForestRegressor

from auditor.errors import InputError
from auditor.importers import load_model, parity
from auditor.importers.judge import Judge
from auditor.importers.parity import check_parity
from auditor.model.model import Model
from auditor.model.rows import encode_frame
from tests.support.importing import NUMBERS, table

FRAME, Y = table(missing=True)
X = FRAME[NUMBERS]


@pytest.fixture(scope="module")
def fitted():
    return xgboost.XGBRegressor(n_estimators=40, max_depth=3).fit(X, Y)


def test_altered_rows_are_left_out_and_counted(fitted, monkeypatch):
    model = load_model(fitted)
    rows = encode_frame(model.features, X)
    altered = np.arange(len(rows)) % 100 == 1
    compared, compare = [], Judge.compare

    def recording(judge, rows, answer, library, numbers=None):
        if numbers is not None:
            compared.extend(numbers)
        compare(judge, rows, answer, library, numbers)

    monkeypatch.setattr(Judge, "compare", recording)
    result = check_parity(fitted, model, rows, altered=altered)
    assert compared == np.flatnonzero(~altered).tolist()
    assert (result.rows, result.rows_altered) == (297, 3)
    assert "on 297 rows" in str(result) and "not compared on 3 rows that were respelled" in str(result)
    assert "respelled" not in str(check_parity(fitted, model, rows, altered=altered & False))
    assert "on 0 rows" in str(check_parity(fitted, model, rows, altered=altered | True))


@pytest.mark.parametrize("altered", [[True], [0, 1], [[True, False]]], ids=str)
def test_altered_must_be_a_mask_of_the_rows(fitted, altered):
    with pytest.raises(InputError, match="true or false for each of the 2 rows"):
        check_parity(fitted, load_model(fitted), np.zeros((2, 3)), altered=altered)


def test_a_quick_comparison_is_small_and_says_so(fitted):
    model = load_model(fitted)
    result = check_parity(fitted, model, encode_frame(model.features, X), quick=True)
    assert (result.method, result.rows) == ("library", 50)
    assert 100 <= result.probes <= 200 and f"50 of {result.splits} splits" in str(result)
    assert check_parity(fitted, model, None, quick=True).rows == 0


def test_a_quick_comparison_catches_a_wrong_model(fitted):
    document = json.loads(load_model(fitted).canonical)
    document["outputs"][0]["base"] += 0.01
    with pytest.raises(InputError, match="differs from XGBoost"):
        check_parity(fitted, Model(document), None, quick=True)


def test_what_a_quick_comparison_does_not_attempt(fitted, monkeypatch):
    def failing(*args, **kwargs):
        raise RuntimeError("no runtime")

    model = load_model(fitted)
    monkeypatch.setattr(xgboost, "DMatrix", failing)
    assert "cannot run this model: no runtime" in check_parity(fitted, model, None, quick=True).reason
    with pytest.raises(InputError, match="cannot run this model: no runtime"):
        check_parity(fitted, model, None)
    monkeypatch.setattr(parity, "QUICK_NODES", 10)
    assert "more than 10 nodes" in check_parity(fitted, model, None, quick=True).reason


def test_a_quick_comparison_does_not_open_a_long_archive_again(tmp_path):
    for trees, method in ((3, "library"), (400, "none")):
        skops.io.dump(RandomForestRegressor(trees, max_depth=1).fit(X, Y), tmp_path / "model")
        assert check_parity(tmp_path / "model", load_model(tmp_path / "model"), None, quick=True).method == method


def test_a_quick_comparison_loads_no_compiler_and_prints_nothing(tmp_path):
    """With this many trees, the probes in one batch would be enough to start numba."""
    xgboost.XGBRegressor(n_estimators=1500, max_depth=1).fit(X, Y).save_model(tmp_path / "a.json")
    lightgbm.LGBMRegressor(n_estimators=2, verbose=-1).fit(X, Y).booster_.save_model(tmp_path / "b")
    oblivious = catboost.CatBoostRegressor(iterations=2, verbose=0, allow_writing_files=False).fit(X, Y)
    oblivious.save_model(str(tmp_path / "c"), format="json")
    script = """
import sys
from auditor.importers import load_model
from auditor.importers.parity import check_parity
for path in sys.argv[1:]:
    assert check_parity(path, load_model(path), None, quick=True).method == "library"
assert "numba" not in sys.modules
"""
    paths = [tmp_path / name for name in ("a.json", "b", "c")]
    done = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
