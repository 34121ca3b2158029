"""A skops archive is read as data, as the release that saved it predicts, with no need of the libraries in it."""

import io
import json
import subprocess
import sys
import zipfile

import catboost
import lightgbm
import numpy as np
import pytest
import scipy.sparse
import scipy.special
import sklearn
import skops.io
import xgboost
from sklearn import ensemble, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.model_selection import KFold, RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

from auditor.errors import InputError
from auditor.importers import load_model
from auditor.importers.parity import check_parity
from auditor.importers.skops import read_archive
from auditor.model.predict import predict
from tests.support.importing import NUMBERS, picked, table, target

FRAME, Y = table(rows=120)
X = FRAME[NUMBERS]
YES_NO = target(Y, "yes/no")


@pytest.fixture
def save(tmp_path):
    """Dump a model as if by this release. `edit` may change the bytes of each member."""

    def saved(fitted, release=sklearn.__version__, edit=lambda name, content: content, name="model"):
        with zipfile.ZipFile(io.BytesIO(skops.io.dumps(fitted))) as old, zipfile.ZipFile(tmp_path / name, "w") as new:
            for member in old.namelist():
                content = old.read(member)
                if member == "schema.json":
                    content = content.replace(f'"{sklearn.__version__}\\"'.encode(), f'"{release}\\"'.encode())
                new.writestr(member, edit(member, content))
        return tmp_path / name

    return saved


def test_values_come_back_as_they_were():
    labels = np.array([["a", None, 1.5], [2, "b", True]], object)
    plain = {"text": "é", 3: (1, [2.5, None]), 0.5: slice(1, 4), "types": [np.float32, str], "bytes": b"\0\1"}
    arrays = [labels, np.array(["ab", "c"]), np.arange(6, dtype=">i2").reshape(2, 3), np.array([], object)]
    scalars = [np.float32(0.1), np.int64(3), np.dtype("u1")]
    back = read_archive(skops.io.dumps([plain, arrays, scalars])).saved
    assert back[0] == plain
    assert [(each.dtype, each.tolist()) for each in back[1]] == [(each.dtype, each.tolist()) for each in arrays]
    assert [(type(each), each) for each in back[2]] == [(type(each), each) for each in scalars]


def test_an_array_that_holds_a_pickle_is_not_opened(save):
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}], object), allow_pickle=True)
    path = save(tree.DecisionTreeRegressor().fit(X, Y), edit=lambda n, c: pickled.getvalue() if ".npy" in n else c)
    with pytest.raises(InputError, match=r"damaged .*allow_pickle"):
        load_model(path)


def test_an_array_that_claims_a_huge_shape_is_damaged(save):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**14,)})
    path = save(tree.DecisionTreeRegressor().fit(X, Y), edit=lambda n, c: header.getvalue() if ".npy" in n else c)
    with pytest.raises(InputError, match="shorter than it says"):
        load_model(path)


def test_no_library_is_imported_to_read_an_archive(save):
    members = [
        ("a", xgboost.XGBRegressor(n_estimators=2)),
        ("b", lightgbm.LGBMRegressor(n_estimators=2, verbose=-1, n_jobs=1)),
    ]
    fitted = ensemble.VotingRegressor([*members, ("c", tree.DecisionTreeRegressor(max_depth=2))]).fit(X, Y)
    script = """
import sys
sys.modules.update(dict.fromkeys(["sklearn", "skops", "xgboost", "lightgbm"]))
from auditor.importers import load_model
sys.stdout.buffer.write(load_model(sys.argv[1]).canonical)
"""
    done = subprocess.run([sys.executable, "-c", script, save(fitted)], capture_output=True, check=True)
    assert json.loads(done.stdout)["trees"] == json.loads(load_model(fitted).canonical)["trees"]


@pytest.mark.parametrize(
    "estimator",
    [
        xgboost.XGBClassifier(n_estimators=2, objective="binary:logitraw", missing=0.0),
        lightgbm.LGBMClassifier(n_estimators=9, verbose=-1, n_jobs=1),
        catboost.CatBoostClassifier(iterations=2, depth=2, verbose=0, allow_writing_files=False),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_another_librarys_classifier_alone(estimator, save):
    fitted = estimator.fit(X, YES_NO == "yes" if isinstance(estimator, xgboost.XGBClassifier) else YES_NO)
    path = save(fitted)
    model = load_model(path)
    assert picked(model, X) == fitted.predict(X).tolist()
    np.testing.assert_allclose(np.ravel(predict(model, X)), fitted.predict_proba(X)[:, 1], rtol=1e-5, atol=1e-6)
    assert check_parity(path, model, None).method == "library"


def test_the_advice_for_sparse_rows_works_on_an_archive(save):
    path = save(xgboost.XGBRegressor(n_estimators=3).fit(scipy.sparse.csr_matrix(X), Y))
    assert any("set `missing` to 0" in note for note in load_model(path).source["notes"])
    model = load_model(path, missing=0)
    assert model.features[2].missing_range and check_parity(path, model, None).method == "library"
    with pytest.raises(InputError, match="`missing` does not apply"):
        load_model(tree.DecisionTreeRegressor().fit(X, Y), missing=0)


@pytest.mark.parametrize("spell", [int, str])
def test_catboost_after_an_encoder_takes_its_codes_however_they_are_spelled(spell):
    encoder = make_column_transformer((OrdinalEncoder(dtype=int), ["soil", "zone"]))
    last = catboost.CatBoostRegressor(iterations=4, depth=2, cat_features=[0], verbose=0, allow_writing_files=False)
    fitted = make_pipeline(encoder, last).fit(FRAME, Y)
    with pytest.raises(InputError, match=r"only hashes of some labels of 'f0'.*`categories`"):
        load_model(fitted)
    model = load_model(fitted, categories={"f0": list(map(spell, range(5)))})
    np.testing.assert_allclose(np.ravel(predict(model, FRAME)), fitted.predict(FRAME), rtol=1e-12)


def test_what_only_training_reads_does_not_stop_the_parity_check(save):
    choices = {"max_depth": [1, 2]}
    search = RandomizedSearchCV(tree.DecisionTreeRegressor(), choices, n_iter=1, cv=KFold(2), scoring=lambda *_: 0)
    path = save(search.fit(X, Y))
    assert check_parity(path, load_model(path), None).method == "library"


def test_a_type_that_is_not_trusted_is_read_but_never_built(save):
    fitted = tree.DecisionTreeRegressor(max_depth=1).fit(X, Y)
    fitted.random_state = json.JSONDecoder
    path = save(fitted)
    parity = check_parity(path, load_model(path), None)
    assert parity.method == "none" and "json.decoder.JSONDecoder, which treeproof does not run" in parity.reason


@pytest.mark.parametrize(
    ("estimator", "rejects", "takes"),
    [
        (tree.DecisionTreeRegressor(max_depth=1), "1.2.2", "1.3.0"),
        (ensemble.RandomForestRegressor(1, max_depth=1), "1.3.2", "1.4.0"),
        (ensemble.ExtraTreesRegressor(1, max_depth=1), "1.5.2", "1.6.0"),
        (tree.DecisionTreeRegressor(max_depth=1, criterion="absolute_error"), "1.8.0", "1.9.0"),
        (tree.DecisionTreeRegressor(max_depth=1, monotonic_cst=[1, 0, 0]), "1.8.0", "1.9.0"),
        (tree.ExtraTreeRegressor(max_depth=1, splitter="best"), "1.9.1", "1.10.0"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_the_release_that_first_takes_a_missing_value(estimator, rejects, takes, save):
    fitted = estimator.fit(X, Y)
    assert [load_model(save(fitted, release)).features[0].missing for release in (rejects, takes)] == [False, True]


def test_counts_in_the_leaves_are_divided_only_if_their_release_does(save):
    fitted = tree.DecisionTreeClassifier(max_depth=2).fit(X, YES_NO)
    expected = fitted.predict_proba(X)[:, 1]
    fitted.tree_.value[:] *= fitted.tree_.weighted_n_node_samples[:, None, None]
    path = save(fitted, "1.3.2")
    model = load_model(path)
    np.testing.assert_allclose(np.ravel(predict(model, X)), expected, rtol=1e-15)
    assert "from 1.4, scikit-learn takes the counts" in check_parity(path, model, None).reason
    assert any("takes the counts" in note for note in model.source["notes"])
    with pytest.raises(InputError, match="do not add up to 1"):
        load_model(save(fitted, "1.4.0"))
    with pytest.raises(InputError, match=r"0\.24\.2 saved this archive"):
        load_model(save(fitted, "0.24.2"))


@pytest.mark.parametrize(("release", "lowest"), [("1.1.3", 0), ("1.3.2", -1)])
def test_histogram_boosting_that_took_codes(release, lowest, save):
    """With the codes in the first column, and none left out, today's encoder changes nothing and can be removed."""
    frame = FRAME[["zone", "slope"]]
    fitted = ensemble.HistGradientBoostingRegressor(max_iter=3, categorical_features=[0], min_samples_leaf=5)
    rows = frame[:10].assign(zone=[0, 1, 2, 3, 4, 5, 6, 255, lowest, np.nan])
    expected = fitted.fit(frame, Y).predict(rows)
    del fitted._preprocessor
    model = load_model(save(fitted, release))
    np.testing.assert_allclose(np.ravel(predict(model, rows)), expected, rtol=1e-12)
    with pytest.raises(InputError, match="does not accept 256"):  # which those releases would cast to 0
        predict(model, rows.assign(zone=256))


def test_lightgbm_before_it_had_a_decision_function_is_calibrated_on_probabilities(save, monkeypatch):
    monkeypatch.delattr(lightgbm.LGBMClassifier, "decision_function", raising=False)
    estimator = lightgbm.LGBMClassifier(n_estimators=3, verbose=-1, n_jobs=1)
    fitted = CalibratedClassifierCV(estimator, ensemble=False, cv=2).fit(X, YES_NO)
    (pair,) = fitted.calibrated_classifiers_
    expected = pair.calibrators[0].predict(pair.estimator.predict_proba(X)[:, 1])
    vars(pair.estimator).pop("_fitted_with_feature_names", None)
    model = load_model(save(fitted, "1.6.1"))
    np.testing.assert_allclose(np.ravel(predict(model, X)), expected, rtol=1e-12)
    assert any("from 4.7, LightGBM" in note for note in model.source["notes"])


def test_a_calibration_is_fed_as_its_release_feeds_it(save):
    boosted = ensemble.GradientBoostingClassifier(n_estimators=3, loss="exponential")
    fitted = CalibratedClassifierCV(boosted, ensemble=False, cv=2).fit(X, YES_NO)
    (pair,) = fitted.calibrated_classifiers_
    fed = {
        "1.9.1": pair.estimator.decision_function(X),
        "1.10.0": scipy.special.logit(pair.estimator.predict_proba(X)[:, 1]),
    }
    reasons = []
    for release, response in fed.items():
        path = save(fitted, release)
        model = load_model(path)
        np.testing.assert_allclose(np.ravel(predict(model, X)), pair.calibrators[0].predict(response), rtol=1e-12)
        reasons.append(check_parity(path, model, None).reason)
    (reason,) = filter(None, reasons)  # the installed release is on one side of the change
    assert "from 1.10, scikit-learn feeds a calibration" in reason
