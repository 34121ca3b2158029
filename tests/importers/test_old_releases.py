"""Files that other releases of the libraries saved, against the predictions that those releases gave."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from auditor.importers import load_model
from auditor.importers.parity import check_parity
from auditor.model.predict import predict
from tests.support.importing import picked
from tests.support.paths import SHARED, needs_shared

pytestmark = needs_shared

LIBRARIES = ["catboost", "lightgbm", "onnx", "scikit-learn", "xgboost"]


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


@pytest.mark.filterwarnings("ignore:column ")
@pytest.mark.parametrize("library", LIBRARIES)
def test_every_file_is_read_and_predicts_as_its_release(releases, library):
    paths = [path for folder in sorted(releases.glob(f"{library}-*")) for path in model_files(folder)]
    assert paths
    for path in paths:
        model = load_model(path)
        assert_predicts_as_its_release(model, path)
        check_parity(path, model, None, quick=True)  # it may find no library to ask, but must not raise or crash


def test_every_library_in_the_archive_is_listed(releases):
    assert {folder.name.rpartition("-")[0] for folder in releases.iterdir()} == set(LIBRARIES)
