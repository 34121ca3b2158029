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

MOST_REFUSED = 0.25
# Every file of these libraries is read. The others have some that no sum of trees can represent.
ALWAYS_READ = ("xgboost", "lightgbm")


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
def test_no_file_is_misread_and_few_are_refused(releases):
    paths = [path for folder in sorted(releases.iterdir()) for path in model_files(folder)]
    refusals = []
    for path in paths:
        try:
            model = load_model(path)
        except InputError as refusal:
            assert str(refusal).startswith(str(path)) and "\n" not in str(refusal)
            assert not path.parent.name.startswith(ALWAYS_READ), refusal
            refusals.append(str(refusal))
            continue
        assert_predicts_as_its_release(model, path)
        check_parity(path, model, None, quick=True)  # it may find no library to ask, but must not raise or crash
    assert len(refusals) <= MOST_REFUSED * len(paths), refusals
