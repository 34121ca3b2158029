"""MLflow's model folders, with the keys and file names that MLflow 3 writes."""

import pickle

import lightgbm
import numpy as np
import pytest
import skl2onnx
import skops.io
import xgboost
import yaml
from sklearn.tree import DecisionTreeRegressor

from auditor.errors import InputError
from auditor.importers import load_model
from auditor.importers.parity import check_parity
from auditor.importers.source import model_file
from auditor.model.predict import predict
from tests.support.importing import NUMBERS, table

FRAME, Y = table()
X = FRAME[NUMBERS].to_numpy(np.float32)
TREE = DecisionTreeRegressor(max_depth=2).fit(X, Y)


def describe(folder, **flavours):
    flavours["python_function"] = {"env": {"conda": "conda.yaml"}}
    (folder / "MLmodel").write_text(yaml.safe_dump({"flavors": flavours, "mlflow_version": "3.0.0"}))


def assert_predicts(path, expected):
    model = load_model(path)
    np.testing.assert_allclose(predict(model, X)[:, 0], expected, rtol=1e-5)
    assert check_parity(path, model, None).method == "library"
    return model


def test_each_flavour_by_its_folder_or_its_description(tmp_path):
    booster = lightgbm.train({"verbose": -1, "num_threads": 1}, lightgbm.Dataset(X, Y), 2)
    booster.save_model(tmp_path / "model.lgb")
    skops.io.dump(TREE, tmp_path / "model.skops")
    (tmp_path / "model.onnx").write_bytes(skl2onnx.to_onnx(TREE, X).SerializeToString())
    for flavour, key, name, fitted in [
        ("lightgbm", "data", "model.lgb", booster),
        ("sklearn", "pickled_model", "model.skops", TREE),
        ("onnx", "data", "model.onnx", TREE),
    ]:
        describe(tmp_path, **{flavour: {key: name, "code": None}})
        model = assert_predicts(tmp_path, fitted.predict(X))
        assert model.canonical == load_model(tmp_path / "MLmodel").canonical == load_model(tmp_path / name).canonical
        assert model_file(tmp_path) == model_file(tmp_path / name) == tmp_path / name


def test_the_class_that_mlflow_loads_decides_on_early_stopping(tmp_path):
    fitted = xgboost.XGBRegressor(n_estimators=20, learning_rate=1, early_stopping_rounds=2, n_jobs=1)
    fitted.fit(X[:200], Y[:200], eval_set=[(X[200:], Y[200:])], verbose=False).save_model(tmp_path / "model.ubj")
    whole = fitted.get_booster().predict(xgboost.DMatrix(X))
    assert not np.allclose(whole, fitted.predict(X))
    describe(tmp_path, xgboost={"data": "model.ubj", "model_class": "xgboost.sklearn.XGBRegressor"})
    assert_predicts(tmp_path, fitted.predict(X))
    describe(tmp_path, xgboost={"data": "model.ubj", "model_class": "xgboost.core.Booster"})
    assert assert_predicts(tmp_path, whole).source["options"] == {"all_trees": True}


def test_the_advice_for_a_pickled_flavour_works(tmp_path, monkeypatch):
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(TREE))
    describe(tmp_path, sklearn={"pickled_model": "model.pkl", "serialization_format": "cloudpickle"})
    with pytest.raises(InputError, match=r"model\.pkl: this looks like a pickle") as refusal:
        load_model(tmp_path)
    monkeypatch.chdir(tmp_path)
    exec(str(refusal.value).split("`")[1], {"PATH": "model.pkl"})
    assert_predicts("model.skops", TREE.predict(X))


def test_the_file_must_be_inside_the_folder(tmp_path):
    skops.io.dump(TREE, outside := tmp_path / "model.skops")
    (folder := tmp_path / "folder").mkdir()
    (folder / "link").symlink_to(outside)
    for name in ("../model.skops", str(outside), "link", "absent", "."):
        describe(folder, sklearn={"pickled_model": name})
        with pytest.raises(InputError, match="not a file inside the folder"):
            load_model(folder)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("flavors: {python_function: {}, keras: {}}", "flavours here are python_function, keras"),
        ("flavors: {xgboost: {data: [a]}}", "does not name the xgboost model's file"),
        ("- flavors", "lists no `flavors`"),
        ("flavors: {", "not valid YAML"),
        ("- " * 5000, "not valid YAML"),
        ("#" * 2**21, "the limit is"),
    ],
    ids=range(6),
)
def test_a_description_that_leads_to_no_model(text, cause, tmp_path):
    (tmp_path / "MLmodel").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_model(tmp_path)
