"""What a file says beyond its trees: unknown fields, its release, old conventions, and the notes that it earns."""

import copy
import io
import json
import struct
import sys
import zipfile

import catboost
import lightgbm
import numpy as np
import onnx
import pytest
import skl2onnx
import skops.io
import treelite
import xgboost
from scipy.sparse import csr_matrix
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from auditor.errors import InputError
from auditor.importers import load_model
from auditor.importers.parity import check_parity, untested_release
from auditor.model.predict import predict
from tests.support.importing import NUMBERS, picked, table, target, unnamed

FRAME, Y = table()
X = FRAME[NUMBERS]
LABELLED = FRAME.astype({"soil": "category"})
CATBOOST = {"iterations": 8, "depth": 2, "verbose": 0, "allow_writing_files": False, "one_hot_max_size": 9}
UNKNOWN = "'novelty', whose effect on predictions is unknown; upgrade treeproof"


def xgboost_document(fitted):
    return json.loads(fitted.get_booster().save_raw("json"))


def catboost_document(fitted, tmp_path, pool=None):
    fitted.save_model(str(tmp_path / "saved"), format="json", pool=pool)
    return json.loads((tmp_path / "saved").read_text())


def written(tmp_path, content):
    path = tmp_path / "model"
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path


def forest():
    return ensemble.RandomForestRegressor(2, max_depth=2, random_state=0)


def onnx_model():
    fitted = make_pipeline(SimpleImputer(), StandardScaler(), forest()).fit(X.to_numpy(), Y)
    return skl2onnx.to_onnx(fitted, X.to_numpy(np.float32))


def objects_in(value, left_open, path=()):
    """The path to each JSON object in the value. Of a list, only the first and last items are followed."""
    if isinstance(value, dict):
        if not path or path[-1] not in left_open:
            yield path
        for key in value.keys() - {"params"}:
            yield from objects_in(value[key], left_open, (*path, key))
    elif isinstance(value, list) and value:
        for index in {0, len(value) - 1}:
            yield from objects_in(value[index], left_open, (*path, index))


def assert_a_new_key_is_refused_anywhere(document, left_open, tmp_path):
    load_model(written(tmp_path, document))
    paths = list(objects_in(document, left_open))
    assert len(paths) > 8
    for path in paths:
        part = edited = copy.deepcopy(document)
        for step in path:
            part = part[step]
        part["novelty"] = 1
        with pytest.raises(InputError, match=f"model: .*{UNKNOWN}"):
            load_model(written(tmp_path, edited))


@pytest.mark.parametrize("booster", ["gbtree", "dart"])
def test_a_new_key_anywhere_in_xgboost(booster, tmp_path):
    fitted = xgboost.XGBRegressor(n_estimators=2, booster=booster, enable_categorical=True).fit(LABELLED, Y)
    assert_a_new_key_is_refused_anywhere(xgboost_document(fitted), {"attributes"}, tmp_path)


def test_a_new_feature_type_or_wrapper_setting_in_xgboost():
    document = xgboost_document(xgboost.XGBRegressor(n_estimators=1).fit(X, Y))
    learner = document["learner"]
    learner["attributes"] = {"owner": "risk team"}
    load_model(document)
    for change in ({"feature_types": ["novelty"] * 3}, {"attributes": {"scikit_learn": '{"novelty": 1}'}}):
        with pytest.raises(InputError, match=UNKNOWN):
            load_model(document | {"learner": learner | change})


@pytest.mark.parametrize("policy", ["SymmetricTree", "Lossguide"])
def test_a_new_key_anywhere_in_catboost(policy, tmp_path):
    pool = catboost.Pool(FRAME, target(Y, "yes/no"), cat_features=["soil"])
    fitted = catboost.CatBoostClassifier(**CATBOOST, grow_policy=policy).fit(pool)
    assert_a_new_key_is_refused_anywhere(catboost_document(fitted, tmp_path, pool), {"model_info"}, tmp_path)


@pytest.mark.parametrize(
    ("before", "added"),
    [
        ("max_feature_idx=", "novelty=1\n"),
        ("num_cat=", "novelty=1\n"),
        ("feature_importances:", "novelty:\n0.5 0.7\n\n"),
        ("pandas_categorical:", "novelty:\n0.5 0.7\n\n"),
    ],
)
def test_a_new_key_or_section_in_lightgbm(before, added, tmp_path):
    text = lightgbm.LGBMRegressor(n_estimators=1, verbose=-1).fit(X, Y).booster_.model_to_string()
    with pytest.raises(InputError, match=f"model: .*{UNKNOWN}"):
        load_model(written(tmp_path, text.replace(before, added + before, 1).encode()))


def test_lightgbm_that_stops_predicting_early_is_refused():
    settings = {"n_estimators": 30, "pred_early_stop": True, "pred_early_stop_margin": 0.1, "verbose": -1}
    fitted = lightgbm.LGBMClassifier(**settings).fit(X, target(Y, "binary"))
    assert not np.allclose(fitted.predict_proba(X)[:, 1], fitted.booster_.predict(X))
    with pytest.raises(InputError, match="pred_early_stop"):
        load_model(fitted)


@pytest.mark.parametrize(
    ("estimator", "part"),
    [
        (forest(), lambda fitted: fitted),
        (forest(), lambda fitted: fitted[0]),
        (forest(), lambda fitted: fitted[0].named_transformers_["simpleimputer"]),
        (forest(), lambda fitted: fitted[0].named_transformers_["simpleimputer"].indicator_),
        (forest(), lambda fitted: fitted[1]),
        (forest(), lambda fitted: fitted[1].estimators_[1]),
        (ensemble.GradientBoostingRegressor(n_estimators=2), lambda fitted: fitted[1]),
        (ensemble.GradientBoostingRegressor(n_estimators=2), lambda fitted: fitted[1].init_),
        (ensemble.GradientBoostingRegressor(n_estimators=2), lambda fitted: fitted[1].estimators_[1, 0]),
        (ensemble.HistGradientBoostingRegressor(max_iter=2), lambda fitted: fitted[1]),
        (ensemble.HistGradientBoostingRegressor(max_iter=2), lambda fitted: fitted[1]._predictors[1][0]),
    ],
)
def test_a_new_attribute_anywhere_in_scikit_learn(estimator, part, tmp_path):
    impute = make_column_transformer((SimpleImputer(add_indicator=True), NUMBERS))
    fitted = make_pipeline(impute, copy.deepcopy(estimator)).fit(X, Y)
    load_model(fitted)
    part(fitted).novelty = 1
    for source in (fitted, written(tmp_path, skops.io.dumps(fitted))):
        with pytest.raises(InputError, match=UNKNOWN):
            load_model(source)


def test_a_new_attribute_of_a_search():
    search = GridSearchCV(forest(), {"max_depth": [1, 2]}, cv=2).fit(X, Y)
    search.novelty = 1
    with pytest.raises(InputError, match=f"GridSearchCV has the attribute {UNKNOWN}"):
        load_model(search)


def test_a_new_attribute_or_domain_of_any_onnx_operator():
    model = onnx_model()
    model.graph.node.append(onnx.helper.make_node("Exp", [model.graph.output[0].name], ["raised"]))
    model.graph.output[0].name = "raised"
    model.opset_import.append(onnx.helper.make_opsetid("vendor", 1))
    load_model(model)
    for index, node in enumerate(model.graph.node):
        edited = copy.deepcopy(model)
        edited.graph.node[index].attribute.append(onnx.helper.make_attribute("novelty", 1))
        with pytest.raises(InputError, match=f"operator {node.op_type} .*{UNKNOWN}"):
            load_model(edited)
    model.graph.node[-1].domain = "vendor"
    with pytest.raises(InputError, match="Exp is from the domain 'vendor'"):
        load_model(model)


def test_a_new_field_of_an_onnx_file(tmp_path):
    field_100_holding_1 = b"\xa0\x06\x01"
    with pytest.raises(InputError, match=r"has a field that onnx .* does not know"):
        load_model(written(tmp_path, onnx_model().SerializeToString() + field_100_holding_1))


def checkpoint():
    return treelite.sklearn.import_model(forest().fit(X.to_numpy(), Y)).serialize_bytes()


def test_a_new_task_type_in_treelite(tmp_path):
    data = bytearray(checkpoint())
    data[struct.calcsize("<3i2BQi")] = 9  # after the release, the two types, and the counts of trees and features
    with pytest.raises(InputError, match="task_type '9', whose effect"):
        load_model(written(tmp_path, bytes(data)))


def xgboost_releases(tmp_path):
    document = xgboost_document(xgboost.XGBRegressor(n_estimators=1).fit(X, Y))
    return document | {"version": [3, 4, 9]}, document | {"version": [3, 10, 0]}


def catboost_releases(tmp_path):
    document = catboost_document(catboost.CatBoostRegressor(**CATBOOST).fit(X, Y), tmp_path)
    for release in ("1.2.9", "1.3"):
        document["model_info"]["catboost_version_info"] = f"Git info:\n    Branch: tags/v{release}\n"
        yield copy.deepcopy(document)


def onnx_releases(tmp_path):
    model = onnx_model()
    yield model.SerializeToString()
    next(each for each in model.opset_import if each.domain == "ai.onnx.ml").version = 6
    yield model.SerializeToString()


def treelite_releases(tmp_path):
    return [struct.pack("<3i", 4, minor, 0) + checkpoint()[12:] for minor in (8, 9)]


@pytest.mark.parametrize(
    ("releases", "library", "named"),
    [
        (xgboost_releases, "xgboost", "XGBoost 3.10.0"),
        (catboost_releases, "catboost", "CatBoost 1.3"),
        (onnx_releases, "onnxruntime", "the operator set ai.onnx.ml 6"),
        (treelite_releases, "treelite", "treelite 4.9.0"),
    ],
)
def test_a_newer_release_is_named_when_parity_cannot_run(releases, library, named, tmp_path, monkeypatch):
    tested, newer = releases(tmp_path)
    for content in (tested, newer):
        path = written(tmp_path, content)
        model = load_model(path)
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, library, None)
            parity, sentence = check_parity(path, model, None), untested_release(path)
        assert parity.method == "none"
        if content is tested:
            assert sentence is None and str(parity).endswith("is not installed")
        else:
            assert f"comes from {named}, but" in sentence and sentence in str(parity)


def test_the_release_of_a_skops_archive(tmp_path):
    def saved_by(release, damaged=False):
        result = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(original)) as old, zipfile.ZipFile(result, "w") as new:
            for name in old.namelist():
                content = old.read(name)
                if name == "schema.json":
                    content = content.replace(installed.encode(), release.encode())
                new.writestr(name, b"" if damaged and name.endswith(".npy") else content)
        return written(tmp_path, result.getvalue())

    original = skops.io.dumps(forest().fit(X, Y))
    installed = sys.modules["sklearn"].__version__
    assert untested_release(saved_by("1.10.3")) is None
    assert "scikit-learn 1.11.0, but" in untested_release(saved_by("1.11.0"))
    with pytest.raises(InputError, match="cut off or damaged"):
        load_model(saved_by("2.0.0", damaged=True))


def test_sources_that_name_no_release(tmp_path):
    fitted = lightgbm.LGBMRegressor(n_estimators=1, verbose=-1).fit(X, Y)
    assert untested_release(written(tmp_path, fitted.booster_.model_to_string().encode())) is None
    assert untested_release(load_model(fitted)) is None


def as_release_1(fitted, version, **saved):
    document = xgboost_document(fitted) | {"version": version}
    document["learner"]["attributes"] = {"scikit_learn": json.dumps({"n_estimators": 3, **saved})}
    return document


@pytest.mark.parametrize(("version", "score"), [([1, 0, 0], -1.3862944), ([1, 3, 0], -1.3862944), ([1, 3, 1], 0.2)])
def test_the_base_of_logitraw(version, score):
    """The scores are what those releases predict with base_score=0.2 and a learning rate of 0."""
    fitted = xgboost.XGBClassifier(n_estimators=1, objective="binary:logitraw", base_score=0.2, learning_rate=0)
    document = xgboost_document(fitted.fit(X, target(Y, "binary"))) | {"version": version}
    model = load_model(document)
    assert predict(model, X[:1]).item() == pytest.approx(score, abs=1e-6)
    assert check_parity(document, model, None).method == ("library" if score == 0.2 else "none")


def test_the_missing_value_that_a_wrapper_saved():
    fitted = xgboost.XGBRegressor(n_estimators=3, missing=0).fit(X, Y)
    document = as_release_1(fitted, [1, 7, 6], missing=0.0)
    model = load_model(document)
    np.testing.assert_allclose(predict(model, X)[:, 0], fitted.predict(X), rtol=1e-5)
    assert load_model(document, **model.source["options"]).canonical == model.canonical
    assert load_model(document, missing=-999).features[0].missing_range[1] == pytest.approx(-999)


@pytest.mark.parametrize("names", [["bad", "good"], [1, 2], [False, True], ["a", "b", "c"]], ids=str)
def test_the_classes_that_a_wrapper_saved(names):
    fitted = xgboost.XGBClassifier(n_estimators=3).fit(X, target(Y, "binary" if len(names) == 2 else "three"))
    model = load_model(as_release_1(fitted, [1, 3, 3], classes_=names, _le={"classes_": names}))
    assert list(map(repr, picked(model, X))) == [repr(names[code]) for code in fitted.predict(X)]
    with pytest.raises(InputError, match="names 4 classes"):
        load_model(as_release_1(fitted, [1, 3, 3], classes_=list("wxyz"), _le={"classes_": list("wxyz")}))


def test_category_splits_of_early_xgboost_are_refused():
    document = xgboost_document(xgboost.XGBRegressor(n_estimators=2, enable_categorical=True).fit(LABELLED, Y))
    load_model(document | {"version": [1, 7, 3]})
    with pytest.raises(InputError, match=r"before 1\.7\.3"):
        load_model(document | {"version": [1, 7, 2]})


def test_the_bias_of_early_catboost(tmp_path):
    fitted = catboost.CatBoostRegressor(**CATBOOST).fit(X, Y)
    document = catboost_document(fitted, tmp_path)
    (document["scale_and_bias"][1],) = document["scale_and_bias"][1]
    model = load_model(document)
    np.testing.assert_allclose(predict(model, X)[:, 0], fitted.predict(X))
    assert "drop its bias" in notes(document) and "drop its bias" in check_parity(document, model, None).reason


def notes(source, **options):
    return " ".join(load_model(source, **options).source["notes"])


def test_offsets_are_warned_of():
    assert "`base_margin`" in notes(xgboost.XGBRegressor(n_estimators=1).fit(X, Y))
    assert "`init_score`" in notes(lightgbm.LGBMRegressor(n_estimators=1, verbose=-1).fit(X, Y))
    assert "`baseline`" in notes(catboost.CatBoostRegressor(**CATBOOST).fit(X, Y))


def test_the_note_on_sparse_rows_gives_a_remedy_that_works():
    sparse = csr_matrix(X.to_numpy())
    fitted = xgboost.XGBRegressor(n_estimators=3).fit(sparse, Y)
    assert "if yours are sparse, set `missing` to 0" in notes(fitted)
    assert not np.allclose(predict(load_model(fitted), unnamed(X))[:, 0], fitted.predict(sparse), rtol=1e-5)
    np.testing.assert_allclose(predict(load_model(fitted, missing=0), unnamed(X))[:, 0], fitted.predict(sparse), 1e-5)
    assert "sparse" not in notes(fitted, missing=0)
    encoded = make_pipeline(OneHotEncoder(), xgboost.XGBRegressor(n_estimators=1)).fit(FRAME[["soil"]], Y)
    assert "sparse" not in notes(encoded)


def test_codes_that_no_split_lists_are_warned_of():
    fitted = xgboost.XGBRegressor(n_estimators=1, feature_types=["c"], enable_categorical=True)
    fitted.fit(FRAME[["zone"]].to_numpy(), Y)
    assert "`other: false` can leave some out in: f0" in notes(fitted)
    assert "other: false" not in notes(fitted, categories={"f0": range(6)})
