"""Recognising files, and refusing bad ones."""

import gzip
import hashlib
import json
import pickle
import re
import subprocess
import sys
import zipfile

import catboost
import joblib
import lightgbm
import numpy as np
import pytest
import skl2onnx
import skops.io
import treelite
import xgboost
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.tree import DecisionTreeRegressor

from auditor.errors import InputError
from auditor.importers import load_model, source
from auditor.importers.columns import GE, GT, LE, LT, Column, cut, float32
from auditor.importers.parity import check_parity
from auditor.model.predict import predict
from tests.support.importing import NUMBERS, table

FRAME, Y = table()
X = FRAME[NUMBERS]
KINDS = ["xgboost.json", "xgboost.ubj", "lightgbm", "catboost", "skops", "onnx", "treelite", "own"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, labelled = tmp_path_factory.mktemp("models"), FRAME.astype({"soil": "category"})
    boosted = xgboost.XGBRegressor(n_estimators=2, max_depth=2, enable_categorical=True).fit(labelled, Y)
    boosted.save_model(folder / "xgboost.json")
    boosted.save_model(folder / "xgboost.ubj")
    lightgbm.LGBMRegressor(n_estimators=2, num_leaves=4, verbose=-1).fit(labelled, Y).booster_.save_model(
        folder / "lightgbm"
    )
    oblivious = catboost.CatBoostRegressor(iterations=2, depth=2, verbose=0, allow_writing_files=False).fit(X, Y)
    oblivious.save_model(str(folder / "catboost"), format="json")
    forest = RandomForestRegressor(2, max_depth=2, random_state=0).fit(X.to_numpy(), Y)
    skops.io.dump(forest, folder / "skops")
    (folder / "onnx").write_bytes(
        skl2onnx.to_onnx(
            make_pipeline(MinMaxScaler().fit(X.to_numpy()), forest), X.to_numpy(np.float32)
        ).SerializeToString()
    )
    treelite.sklearn.import_model(forest).serialize(folder / "treelite")
    (folder / "own").write_bytes(load_model(boosted).canonical)
    return {kind: (folder / kind).read_bytes() for kind in KINDS}


@pytest.fixture
def write(tmp_path):
    def written(data):
        (tmp_path / "model.bin").write_bytes(data)
        return tmp_path / "model.bin"

    return written


@pytest.mark.parametrize("kind", KINDS[:-1])
def test_a_file_is_known_by_its_content_and_its_import_is_repeatable(files, write, kind):
    model = load_model(write(files[kind]))
    assert model.source["sha256"] == hashlib.sha256(files[kind]).hexdigest()
    assert load_model(str(write(files[kind]))).canonical == model.canonical
    assert load_model(write(model.canonical)).canonical == model.canonical


def test_documents_and_objects_of_the_own_format(files):
    document = json.loads(files["own"])
    model = load_model(document)
    learner = type("Learner", (), {"to_model": lambda self: document})()
    assert model.canonical == load_model(learner).canonical == files["own"]
    assert load_model(model) is model


def test_the_own_format_loads_no_heavy_library(files, write):
    heavy = {"treelite", "onnx", "sklearn", "pandas", "numba"}
    script = f"import sys, auditor.importers as i; i.load_model(sys.argv[1]); sys.exit(len({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script, write(files["own"])]).returncode == 0


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_as_windows_saves_it(files, write, encoding):
    text = json.dumps(json.loads(files["xgboost.json"]), indent=1, sort_keys=True).replace("\n", "\r\n")
    model = load_model(path := write(text.encode(encoding)))
    assert json.loads(model.canonical)["trees"] == json.loads(files["own"])["trees"]
    assert check_parity(path, model, np.empty((0, 5))).method == "library"


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_that_is_cut_off_anywhere_is_refused(files, write, kind):
    whole = len(files[kind].rstrip())
    for length in {*np.linspace(0, whole - 1, 40, dtype=int), *range(whole - 12, whole)}:
        with pytest.raises(InputError, match=r"model\.bin: "):
            load_model(write(files[kind][:length]))


@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_byte_gives_a_model_or_one_message(files, write, kind):
    random, refused = np.random.default_rng(0), 0
    for _ in range(60):
        data = bytearray(files[kind])
        data[random.integers(min(len(data), 1500))] = random.choice(list(b"\0\1\xff09-"))
        try:
            model = load_model(path := write(data))
            check_parity(path, model, np.empty((0, len(model.features))))
        except InputError as error:
            assert str(error).startswith(str(write(data))) and "\n" not in str(error)
            refused += 1
    assert refused


@pytest.mark.parametrize(
    ("kind", "old", "new", "cause"),
    [
        ("xgboost.json", rb'"left_children":\[1,3', rb'"left_children":[1,0', "tree 0: .*cycle"),
        ("xgboost.json", rb'"left_children":\[1,3', rb'"left_children":[1,99', "does not exist"),
        ("xgboost.json", rb'"split_indices":\[\d', rb'"split_indices":[77', "does not exist"),
        ("xgboost.json", rb'"parents":\[(\d+),0', rb'"parents":[\1,99', "parents"),
        ("xgboost.json", rb'"loss_changes":\[[^]]*\],', b"", "lacks 'loss_changes'"),
        ("xgboost.json", rb'"feature_segments":\[0,0', b'"feature_segments":[0,1', "labels are damaged"),
        ("xgboost.json", rb'"tree_info":\[0', b'"tree_info":[3', "tree_info"),
        ("xgboost.json", rb'"tree_info"', b'"shrink":2,"tree_info"', "key 'shrink'"),
        ("xgboost.json", rb"reg:squarederror", b"reg:new", "objective 'reg:new'"),
        ("xgboost.json", rb'"num_target":"1"', b'"num_target":"2000000000"', "2,000,000,000 outputs"),
        ("lightgbm", rb"left_child=\S+", b"left_child=0", "tree 0: .*cycle"),
        ("lightgbm", rb"left_child=\S+", b"left_child=-9", "does not exist"),
        ("lightgbm", rb"num_leaves=4", b"num_leaves=2000000000", "must list"),
        ("lightgbm", rb"leaf_value=\S+", b"leaf_value=inf", "inf|finite"),
        ("lightgbm", rb"cat_boundaries=0 1", b"cat_boundaries=0 9", "must list 9"),
        ("lightgbm", rb"(?s)Tree=1.*end of trees", b"end of trees", "number of trees"),
        ("catboost", rb'"split_index":\d+', b'"split_index":99', "split_index"),
        ("treelite", rb"(?s)(\x07\0{7})\x01\0\0\0", rb"\1\0\0\0\0", "tree 0: .*cycle"),
    ],
)
def test_what_is_wrong_is_named(files, write, kind, old, new, cause):
    data, count = re.subn(old, new, files[kind], count=1)
    assert count
    with pytest.raises(InputError, match=cause):
        load_model(write(data))


def test_a_cyclic_scikit_learn_tree(tmp_path):
    fitted = DecisionTreeRegressor(max_depth=2).fit(X, Y)
    fitted.tree_.children_left[1] = 0
    skops.io.dump(fitted, tmp_path / "model")
    with pytest.raises(InputError, match=r"tree 0: .*cycle"):
        load_model(tmp_path / "model")


def pickled_models():
    """Each with its own way of predicting, and the place of its line among those that the refusal quotes."""
    scaled = make_pipeline(MinMaxScaler(), xgboost.XGBRegressor(n_estimators=2, n_jobs=1)).fit(X, Y)
    yield scaled, scaled.predict(X), 0
    scaled = make_pipeline(MinMaxScaler(), lightgbm.LGBMRegressor(n_estimators=2, verbose=-1, n_jobs=1)).fit(X, Y)
    yield scaled, scaled.predict(X), 0
    for wrapper in (xgboost.XGBRegressor(n_estimators=2), lightgbm.LGBMRegressor(n_estimators=2, verbose=-1)):
        expected = wrapper.set_params(n_jobs=1).fit(X, Y).predict(X)
        yield wrapper, expected, 0
        yield wrapper.get_booster() if hasattr(wrapper, "get_booster") else wrapper.booster_, expected, 1
    oblivious = catboost.CatBoostRegressor(iterations=2, depth=2, verbose=0, allow_writing_files=False).fit(X, Y)
    yield oblivious, oblivious.predict(X), 1


def test_the_advice_for_each_kind_of_pickle_leads_to_the_same_predictions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for fitted, expected, place in pickled_models():
        joblib.dump(fitted, "model.joblib")
        with pytest.raises(InputError, match="pickle") as refusal:
            load_model("model.joblib")
        line = re.findall(r"`(.*?)`", str(refusal.value))[place]
        exec(line, {"PATH": "model.joblib"})
        model = load_model(re.search(r"'(model\.\w+)'", line)[1])
        np.testing.assert_allclose(predict(model, X)[:, 0], expected, rtol=1e-5, atol=1e-6)


def test_pickles_are_refused_with_a_line_that_exports_them(tmp_path, write, monkeypatch):
    fitted, path = DecisionTreeRegressor(max_depth=2).fit(X, Y), tmp_path / "model.joblib"
    joblib.dump(fitted, path, compress=3)
    for data in (path.read_bytes(), pickle.dumps(fitted, 0), pickle.dumps(fitted), gzip.compress(pickle.dumps(fitted))):
        with pytest.raises(InputError, match="pickle") as refusal:
            load_model(write(data))
    monkeypatch.chdir(tmp_path)
    exec(str(refusal.value).split("`")[1], {"PATH": path})
    assert len(load_model("model.skops").nodes.number) == 7


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b" \n", "empty"),
        (b"a,b\n1,2\n", "not a model that treeproof reads"),
        (b'[{"id": 0}]', "use the library's `save_model`"),
        (b'{"tree_info": []}', "dump_model"),
        (b"[" * 100_000, "nested more than 200"),
        (b"{i\1a" * 100_000, "nested more than 200"),
        (b"{i\1a[$Z#L\0\0\0\1\0\0\0\0}", "UBJSON is cut off or damaged"),
        (b"{i\1a[#L\0\0\0\1\0\0\0\0Z", "UBJSON is cut off or damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_that_are_no_model(write, data, cause):
    with pytest.raises(InputError, match=cause):
        load_model(write(data))


def test_limits_of_size(files, write, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "large", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("schema.json", b" " * 2**25)
    with pytest.raises(InputError, match="unpacks to 33,554,432 bytes"):
        load_model(tmp_path / "large")
    monkeypatch.setattr(source, "MOST_BYTES", 100)
    with pytest.raises(InputError, match="the limit is 100"):
        load_model(write(files["own"]))


def test_things_that_are_no_model(tmp_path):
    unfitted = [RandomForestRegressor(), xgboost.XGBRegressor(), lightgbm.LGBMRegressor(), catboost.CatBoostRegressor()]
    others = [(tmp_path, "not a file"), (tmp_path / "absent", "No such file"), (FRAME, "DataFrame is not a model")]
    for thing, cause in [*others, *((each, "not fitted") for each in unfitted)]:
        with pytest.raises(InputError, match=cause):
            load_model(thing)


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("lightgbm", {"missing": 0}, "does not apply"),
        ("own", {"all_trees": True}, "already imported"),
        ("xgboost.json", {"missing": "NA"}, "one number"),
        ("xgboost.json", {"categories": {"soils": ["a"]}}, "did you mean 'soil'"),
        ("xgboost.json", {"categories": {"soil": "clay"}}, "a list of labels"),
        ("xgboost.json", {"categories": {"soil": ["clay"]}}, "differs from the labels"),
    ],
)
def test_bad_options(files, write, kind, options, cause):
    with pytest.raises(InputError, match=cause):
        load_model(write(files[kind]), **options)


@pytest.mark.parametrize("scale", [3.7, -1e-3])
def test_a_cut_is_the_last_float_that_goes_its_way(scale):
    column = Column(0, (lambda x: (x - 0.3) / scale, float32))
    threshold = np.append(float32(np.random.default_rng(0).normal(size=200)), [0, 1e-45, 3e38]).astype(float)
    for mode, test in {LE: np.less_equal, LT: np.less, GE: np.greater_equal, GT: np.greater}.items():
        with np.errstate(over="ignore"):
            left, last = cut(column, "float64", np.full(len(threshold), mode), threshold)
        assert (test(column(last), threshold) == left).all()
        assert (test(column(np.nextafter(last, np.inf)), threshold) != left).all()
