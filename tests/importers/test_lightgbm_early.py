"""Files in the layouts of LightGBM 2, made from those of the installed release."""

import re

import lightgbm
import numpy as np
import pytest

from auditor.errors import InputError
from auditor.importers import load_model
from auditor.importers.parity import check_parity
from auditor.model.predict import predict
from tests.support.importing import NUMBERS, assert_matches, table, target

FRAME, Y = table(missing=True)
X = FRAME[NUMBERS]
FOREST = {"boosting": "rf", "bagging_fraction": 0.7, "bagging_freq": 1}


def trained(rows=X, y=Y, **settings):
    settings = {"num_leaves": 8, "min_data_per_group": 5, "verbose": -1, "num_threads": 1, **settings}
    return lightgbm.train(settings, lightgbm.Dataset(rows, y), 3)


def as_2_2(booster):
    return booster.model_to_string().replace("version=v4", "version=v2")


def as_2_1(booster):
    text = as_2_2(booster).replace("end of trees\n\nfeature_importances:", "feature importances:")
    return re.sub(r"(?s)\nparameters:.*end of parameters\n", "", text)


@pytest.fixture
def write(tmp_path):
    def written(text):
        (tmp_path / "model").write_text(text)
        return tmp_path / "model"

    return written


def test_a_file_without_an_end_of_trees_and_the_same_saved_again(write):
    rows = FRAME.astype({"soil": "category"})
    booster = trained(rows)
    path = write(as_2_1(booster))
    assert_matches(path, rows, booster.predict)
    lightgbm.Booster(model_file=path).save_model(path)
    assert_matches(path, rows, booster.predict)


def test_an_early_file_that_is_cut_off(write):
    text = as_2_1(trained())
    importances = text.index("feature importances:")
    in_trees = [*range(10, importances, 97), text.index("Tree=2"), importances]
    for length in [*in_trees, importances + 24, len(text) - 12, len(text) - 3]:
        with pytest.raises(InputError, match="cut off"):
            load_model(write(text[:length]))


@pytest.mark.parametrize(("old", "new"), [("xentropy", "cross_entropy"), ("xentlambda", "cross_entropy_lambda")])
def test_former_names_of_objectives(old, new, write):
    booster = trained(y=target(Y, "share"), objective=new)
    model = load_model(write(as_2_2(booster).replace(f"objective={new}", f"objective={old}")))
    np.testing.assert_allclose(predict(model, X)[:, 0], booster.predict(X))


def test_a_forest_whose_leaves_are_probabilities(write):
    """Up to 2.2.2 a forest of classifiers is a forest of regressors under another name."""
    booster = trained(y=target(Y, "binary"), boost_from_average=False, **FOREST)
    renamed = "objective=regression", "objective=binary sigmoid:1"
    path = write(as_2_1(booster).replace(*renamed))
    model = load_model(path)
    np.testing.assert_allclose(predict(model, X)[:, 0], booster.predict(X))
    assert model.classes == (0, 1) and "from 2.2.3" in check_parity(path, model, None).reason

    text = as_2_2(booster).replace(*renamed)
    with pytest.raises(InputError, match="delete its line `objective=`"):
        load_model(write(text))
    assert_matches(write(re.sub(r"objective=.*\n", "", text)), X, linked=booster.predict)


def test_a_forest_whose_leaves_can_only_be_scores(write):
    booster = trained(y=target(Y, "binary"), objective="binary", **FOREST)
    assert_matches(write(as_2_2(booster)), X, linked=booster.predict)


def test_huber_once_squared_its_score(write):
    booster = trained(reg_sqrt=True)
    path = write(as_2_1(booster).replace("objective=regression", "objective=huber"))
    np.testing.assert_allclose(predict(load_model(path), X)[:, 0], booster.predict(X))


def test_files_without_a_version_have_a_wider_zero(write):
    """The ends of the range were found by bisection, in releases 2.0.7 to 2.0.11."""
    booster = trained(zero_as_missing=True)
    text = as_2_1(booster).replace("version=v2\n", "")
    model = load_model(write(text))
    assert model.features[2].missing_range == (-1.0000000036274937e-15, 1.0000000036274937e-15)
    np.testing.assert_allclose(predict(model, X)[:, 0], booster.predict(X))
    with pytest.raises(InputError, match=r"2\.0\.6 or earlier"):
        load_model(write(text.replace("shrinkage=", "leaf_parent=0\nshrinkage=")))
