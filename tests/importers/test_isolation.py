"""A library that fails on a file, or crashes on it, gives a reason and leaves the run alone."""

import json

import numpy as np
import pytest
import xgboost

from auditor.errors import InputError
from auditor.importers import load_model
from auditor.importers import xgboost as importer
from auditor.importers.parity import check_parity, library_predictor
from auditor.importers.source import identify
from auditor.model.model import Model
from tests.support import failing_library
from tests.support.importing import NUMBERS, table

FRAME, Y = table()
X = FRAME[NUMBERS]


def saved(path, y):
    """A fitted model, whose file claims to be from XGBoost 2.1."""
    fitted = xgboost.XGBRegressor(n_estimators=2, max_depth=2, n_jobs=1).fit(X, y)
    path.write_text(json.dumps(json.loads(fitted.get_booster().save_raw("json")) | {"version": [2, 1, 4]}))
    return fitted


@pytest.mark.parametrize(
    ("stand_in", "cause"),
    [
        (failing_library.refusing, "cannot run this model: no such format"),
        (failing_library.crashing, "crashes on this model"),
    ],
)
def test_a_failure_names_both_releases_and_the_next_file_is_compared(stand_in, cause, tmp_path, monkeypatch):
    saved(path := tmp_path / "model", Y)
    model = load_model(path)
    with monkeypatch.context() as patch:
        patch.setattr(importer, "predictor", stand_in)
        result = check_parity(path, model, None)
    assert result.method == "none"
    assert result.reason.startswith(
        f"the installed XGBoost {xgboost.__version__} {cause}; the file is from XGBoost 2.1"
    )
    assert check_parity(path, model, None).method == "library"


def test_a_difference_is_still_an_error_and_names_both_releases(tmp_path):
    saved(path := tmp_path / "model", Y)
    document = json.loads(load_model(path).canonical)
    document["outputs"][0]["base"] += 0.01
    with pytest.raises(
        InputError,
        match=f"differs from XGBoost.* installed XGBoost {xgboost.__version__}; the file is from XGBoost 2.1",
    ):
        check_parity(path, Model(document), None)


def test_two_models_take_turns_in_one_process(tmp_path):
    paths = tmp_path / "first", tmp_path / "second"
    fitted = saved(paths[0], Y), saved(paths[1], -Y)
    predictors = [library_predictor(identify(path), load_model(path)) for path in paths]
    for turn in (0, 1, 1, 0):
        np.testing.assert_array_equal(predictors[turn](X.to_numpy()).scores[:, 0], fitted[turn].predict(X))
