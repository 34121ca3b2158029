"""Files that other releases of the libraries saved, against the predictions that those releases gave."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from auditor.errors import InputError
from auditor.importers import load_model
from auditor.importers.parity import check_parity
from auditor.model.predict import predict
from tests.support.importing import picked
from tests.support.paths import SHARED, needs_shared

pytestmark = needs_shared

# Per release, how many of its files must be read. Any other may be refused, but none may be misread.
FEWEST_READ = {
    "catboost-0.22": 8,
    "catboost-1.0.6": 13,
    "lightgbm-2.0.12": 0,
    "lightgbm-2.2.3": 19,
    "lightgbm-2.3.1": 21,
    "lightgbm-3.0.0": 21,
    "lightgbm-3.3.5": 21,
    "onnx-a": 18,
    "scikit-learn-1.0.2": 0,
    # Which archives open depends on the installed scikit-learn.
    "scikit-learn-1.3.2": 0,
    "scikit-learn-1.5.2": 0,
    "scikit-learn-1.7.2": 0,
    "scikit-learn-1.9.1": 3,
    "scikit-learn-1.10.0": 3,
    "xgboost-0.90": 0,
    "xgboost-1.0.2": 20,
    "xgboost-1.3.3": 22,
    "xgboost-1.5.2": 22,
    "xgboost-1.7.6": 27,
    "xgboost-2.0.3": 27,
    "xgboost-2.1.4": 28,
}


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("releases")
    with zipfile.ZipFile(SHARED / "old-releases.zip") as archive:
        archive.extractall(folder)
    return folder


def model_files(folder):
    return sorted(path for path in folder.iterdir() if path.suffix != ".csv")


def assert_predicts_as_its_release(model, path):
    table = pd.read_csv(Path(f"{path}.csv"), dtype=str, keep_default_na=False)
    expected = table.filter(regex="^expected").map(float).to_numpy()
    rows = table.iloc[:, : len(model.features)].set_axis([feature.name for feature in model.features], axis=1)
    # A binary classifier has one output, the probability of its second class.
    expected = expected[:, -len(model.outputs) :]
    np.testing.assert_allclose(predict(model, rows), expected, rtol=1e-5, atol=1e-5, err_msg=path.name)
    if "class" in table:
        assert [str(label) for label in picked(model, rows)] == table["class"].tolist(), path.name


def test_every_release_in_the_archive_is_listed(releases):
    assert {folder.name for folder in releases.iterdir()} == set(FEWEST_READ)


@pytest.mark.parametrize("release", FEWEST_READ)
def test_a_file_is_read_rightly_or_refused_in_one_line(releases, release):
    read = 0
    for path in model_files(releases / release):
        try:
            model = load_model(path)
        except InputError as refusal:
            assert str(refusal).startswith(str(path)) and "\n" not in str(refusal)
            # These files do not say where their best iteration ends. Unless they stopped early, it is the last.
            if "set `all_trees`" not in str(refusal) or path.stem.endswith("_es"):
                continue
            model = load_model(path, all_trees=True)
        assert_predicts_as_its_release(model, path)
        check_parity(path, model, None, quick=True)  # it may find no library to ask, but must not raise or crash
        read += 1
    assert read >= FEWEST_READ[release]
