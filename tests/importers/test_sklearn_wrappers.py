"""What scikit-learn wraps around trees, as fitted objects and in skops files, against the wrapper's own predictions."""

import functools
import json

import catboost
import lightgbm
import numpy as np
import pytest
import scipy.special
import skops.io
import xgboost
from sklearn import ensemble, linear_model, metrics, preprocessing
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from auditor import Auditor
from auditor.errors import InputError
from auditor.importers import load_model
from auditor.importers.parity import check_parity
from auditor.model.predict import predict
from tests.support.importing import NUMBERS, picked, table, target

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names", "ignore::FutureWarning")

FRAME, Y = table(rows=120)
X = FRAME[NUMBERS]
SMALL = {"n_estimators": 3, "max_depth": 2, "random_state": 0}
TREE = DecisionTreeRegressor(max_depth=3, random_state=0)
BUSH = DecisionTreeClassifier(max_depth=2, random_state=0)
FOREST = ensemble.RandomForestRegressor(**SMALL)
WOOD = ensemble.RandomForestClassifier(**SMALL)
BOOSTED = ensemble.GradientBoostingRegressor(**SMALL)
BOOSTER = ensemble.GradientBoostingClassifier(**SMALL)
XGB = xgboost.XGBRegressor(**SMALL)
XGB_CLASSES = xgboost.XGBClassifier(**SMALL)
LGBM = lightgbm.LGBMRegressor(**SMALL, min_child_samples=3, verbose=-1, n_jobs=1)
LGBM_CLASSES = lightgbm.LGBMClassifier(**SMALL, min_child_samples=3, verbose=-1, n_jobs=1)
CAT = {"iterations": 3, "depth": 2, "verbose": 0, "allow_writing_files": False, "thread_count": 1}
needs_temperature = pytest.mark.skipif(
    "temperature" not in CalibratedClassifierCV.__doc__, reason="it came in scikit-learn 1.8"
)


def calibrated(estimator, method="sigmoid"):
    return CalibratedClassifierCV(estimator, method=method, ensemble=False, cv=2)


def targeted(estimator, func=None, inverse=None, transformer=None):
    settings = {"func": func, "inverse_func": inverse, "transformer": transformer, "check_inverse": False}
    return TransformedTargetRegressor(estimator, **settings)


def named(*members):
    return [(f"member{index}", member) for index, member in enumerate(members)]


def fit(estimator, kind, frame=X):
    return clone(estimator).fit(frame, target(Y, kind))


def saved(fitted, tmp_path):
    skops.io.dump(fitted, tmp_path / "model.skops")
    return tmp_path / "model.skops"


def assert_same(fitted, tmp_path, frame=X):
    """The object passes parity and predicts as the wrapper does on the frame; its file is the same model."""
    model = load_model(fitted)
    assert check_parity(fitted, model, None).method == "library"
    expected = getattr(fitted, "predict_proba", fitted.predict)(frame)
    if isinstance(expected, list):
        expected = np.column_stack([each[:, 1] for each in expected])
    if hasattr(fitted, "predict_proba") or not model.classes:
        expected = expected.reshape(len(frame), -1)[:, -len(model.outputs) :]
        np.testing.assert_allclose(np.reshape(predict(model, frame), expected.shape), expected, rtol=2e-5, atol=2e-6)
    if model.classes:
        assert picked(model, frame) == np.ravel(fitted.predict(frame)).tolist()
    from_file = load_model(saved(fitted, tmp_path))
    assert json.loads(from_file.canonical) | {"source": None} == json.loads(model.canonical) | {"source": None}
    return model


def short(value):
    return " ".join(str(value).split())[:48]


@pytest.mark.parametrize(
    "method", ["sigmoid", "isotonic", pytest.param("temperature", marks=needs_temperature)], ids=str
)
@pytest.mark.parametrize(
    "estimator",
    [
        WOOD,
        clone(BOOSTER).set_params(loss="exponential"),
        XGB_CLASSES,
        clone(LGBM_CLASSES).set_params(boosting_type="rf", subsample=0.7, subsample_freq=1),
    ],
    ids=short,
)
def test_calibration(estimator, method, tmp_path):
    assert_same(fit(calibrated(estimator, method), "binary"), tmp_path)


def test_a_calibration_of_a_frozen_model_may_reverse_it(tmp_path):
    frozen = FrozenEstimator(fit(make_pipeline(preprocessing.StandardScaler(), WOOD), "yes/no"))
    assert_same(CalibratedClassifierCV(frozen).fit(X, target(-Y, "yes/no")), tmp_path)


@needs_temperature
def test_temperature_with_three_classes(tmp_path):
    assert_same(fit(calibrated(BOOSTER, "temperature"), "words"), tmp_path)
    assert_same(fit(calibrated(XGB_CLASSES, "temperature"), "three"), tmp_path)
    with pytest.raises(InputError, match="probability as small as"):
        load_model(fit(calibrated(clone(XGB_CLASSES).set_params(learning_rate=9), "temperature"), "three"))
    with pytest.raises(InputError, match="logarithms of probabilities"):
        load_model(fit(calibrated(WOOD, "temperature"), "words"))


def test_the_advice_for_an_average_of_calibrations_works():
    fitted = fit(CalibratedClassifierCV(BOOSTER, cv=2), "binary")
    with pytest.raises(InputError, match=r"averages 2 calibrated models.*`ensemble=False`"):
        load_model(fitted)
    fitted = fit(fitted.set_params(ensemble=False), "binary")
    assert picked(load_model(fitted), X) == fitted.predict(X).tolist()


@pytest.mark.parametrize("positive", [None, "no"])
@pytest.mark.parametrize(
    ("estimator", "response"),
    [(BOOSTER, "auto"), (BOOSTER, "decision_function"), (WOOD, "auto"), (calibrated(BOOSTER, "isotonic"), "auto")],
    ids=short,
)
def test_a_fixed_threshold(estimator, response, positive, tmp_path):
    """Where the library can tie with the threshold, it is put on a value that some rows have."""
    inner = fit(estimator, "yes/no")
    if response == "decision_function":
        values = inner.decision_function(X) * (-1 if positive else 1)
    else:
        values = inner.predict_proba(X)[:, 0 if positive else 1]
    lower, highest = np.unique(values)[-2:].tolist()
    threshold = (lower + highest) / 2 if hasattr(inner, "decision_function") else highest
    fitted = FixedThresholdClassifier(inner, threshold=threshold, pos_label=positive, response_method=response)
    assert len(set(fitted.predict(X))) == 2
    assert_same(fitted, tmp_path)


@pytest.mark.parametrize("scoring", ["balanced_accuracy", "f1", metrics.make_scorer(metrics.f1_score, pos_label=2)])
def test_a_tuned_threshold_is_for_the_class_of_its_scorer(scoring, tmp_path):
    tuned = TunedThresholdClassifierCV(BOOSTER, scoring=scoring, cv=2, thresholds=6)
    assert_same(tuned.fit(X, target(Y, "binary") + 1), tmp_path)


def gain(truth, predicted):
    return float(np.mean(truth == predicted))


def test_the_advice_for_a_threshold_tuned_by_a_function_of_the_users_works(tmp_path):
    model = fit(TunedThresholdClassifierCV(BOOSTER, scoring=metrics.make_scorer(gain), cv=2, thresholds=6), "binary")
    with pytest.raises(InputError, match=r"signature of .*gain") as refusal:
        load_model(saved(model, tmp_path))
    fixed = eval(str(refusal.value).split("`")[1])
    assert picked(load_model(saved(fixed, tmp_path)), X) == picked(load_model(model), X) == model.predict(X).tolist()


@pytest.mark.parametrize(
    ("estimator", "kind"),
    [
        (targeted(BOOSTED, np.log, np.exp), "positive"),
        (targeted(XGB, np.log1p, np.expm1), "positive"),
        (targeted(TREE, np.log2, np.exp2), "positive"),
        (targeted(TREE, np.log10, scipy.special.exp10), "positive"),
        (targeted(TREE, np.log10, functools.partial(np.power, 10)), "positive"),
        (targeted(FOREST, np.sqrt, np.square), "positive"),
        (targeted(TREE, np.reciprocal, np.reciprocal), "positive"),
        (targeted(XGB, transformer=preprocessing.StandardScaler()), "real"),
        (targeted(FOREST, transformer=preprocessing.MinMaxScaler()), "pair"),
        (targeted(TREE, transformer=make_pipeline(preprocessing.RobustScaler(), preprocessing.MaxAbsScaler())), "real"),
        (targeted(BOOSTED, transformer=preprocessing.PowerTransformer()), "real"),
        (targeted(LGBM, transformer=preprocessing.PowerTransformer("box-cox")), "positive"),
        (targeted(FOREST, transformer=preprocessing.QuantileTransformer(n_quantiles=9)), "real"),
        (
            targeted(
                DecisionTreeRegressor(max_depth=4),
                transformer=preprocessing.QuantileTransformer(n_quantiles=9, output_distribution="normal"),
            ),
            "real",
        ),
    ],
    ids=short,
)
def test_a_transformed_target(estimator, kind, tmp_path):
    assert_same(fit(estimator, kind), tmp_path)


@pytest.mark.parametrize(
    ("estimator", "kind"),
    [
        (ensemble.BaggingRegressor(TREE, 3, max_features=2, bootstrap_features=True, random_state=0), "real"),
        (ensemble.BaggingRegressor(XGB, 2, random_state=0), "real"),
        (ensemble.BaggingClassifier(BUSH, 3, max_features=2, random_state=0), "words"),
        (ensemble.BaggingClassifier(BUSH, 3, random_state=0), "yes/no"),
        (ensemble.VotingRegressor(named(LGBM, "drop", XGB, BOOSTED), weights=[3, 9, 1, 0.5]), "real"),
        (ensemble.VotingClassifier(named(BUSH, WOOD), voting="soft", weights=[1, 2]), "yes/no"),
        (ensemble.VotingClassifier(named(BUSH, clone(BUSH).set_params(max_depth=3)), weights=[1, 2]), "words"),
        (MultiOutputRegressor(XGB), "pair"),
        (MultiOutputClassifier(BOOSTER), "flags"),
        (OneVsRestClassifier(WOOD), "flags"),
        (OneVsRestClassifier(BOOSTER), "yes/no"),
        (ensemble.AdaBoostClassifier(n_estimators=4, random_state=0), "yes/no"),
        (ensemble.AdaBoostClassifier(BUSH, n_estimators=3, random_state=0), "words"),
        (ensemble.StackingRegressor(named(TREE, LGBM), cv=2), "real"),
        (ensemble.StackingClassifier(named(BUSH, WOOD), cv=2), "words"),
        (ensemble.StackingClassifier(named(BOOSTER), cv=2, stack_method="decision_function"), "yes/no"),
    ],
    ids=short,
)
def test_sums_of_members(estimator, kind, tmp_path):
    assert_same(fit(estimator, kind), tmp_path)


def test_a_bag_whose_sample_lacks_a_class(tmp_path):
    member = make_pipeline(preprocessing.StandardScaler(), BUSH)  # which takes no weights, so it gets only its sample
    labels = np.where(np.arange(len(X)) == 0, 0, 1 + target(Y, "binary"))
    fitted = ensemble.BaggingClassifier(member, 5, max_samples=60, random_state=0).fit(X, labels)
    assert {len(each.classes_) for each in fitted.estimators_} == {2, 3}
    assert_same(fitted, tmp_path)


def test_members_of_every_library_each_with_its_own_pipeline(tmp_path):
    def pipeline(encoder, last):
        return make_pipeline(make_column_transformer((encoder, ["soil"]), remainder="passthrough"), last)

    members = named(
        pipeline(preprocessing.OneHotEncoder(handle_unknown="ignore"), XGB),
        pipeline(preprocessing.OrdinalEncoder(), LGBM),
        pipeline(preprocessing.OrdinalEncoder(), catboost.CatBoostRegressor(**CAT)),
        pipeline("drop", FOREST),
    )
    fitted = fit(targeted(ensemble.VotingRegressor(members), np.log, np.exp), "positive", FRAME)
    assert [feature.name for feature in assert_same(fitted, tmp_path, FRAME).features] == list(FRAME)


@pytest.mark.parametrize(
    "estimator", [clone(XGB_CLASSES).set_params(enable_categorical=True, missing=0.0), LGBM_CLASSES], ids=short
)
def test_columns_of_pandas_categories(estimator, tmp_path):
    frame = FRAME.astype({"soil": "category", "zone": "category"})
    assert not assert_same(fit(calibrated(estimator), "binary", frame), tmp_path, frame).features[3].numeric


def test_wrappers_within_wrappers_and_parity_from_the_file(tmp_path):
    """The search's own scorer is a function that skops would not load."""
    inner = make_pipeline(preprocessing.StandardScaler(), calibrated(LGBM_CLASSES, "isotonic"))
    search = GridSearchCV(
        TunedThresholdClassifierCV(inner, cv=0.5, thresholds=5, random_state=0),
        {"response_method": ["auto"]},
        scoring=metrics.make_scorer(gain),
        cv=2,
    )
    assert_same(fit(search, "yes/no"), tmp_path)
    path = tmp_path / "model.skops"
    assert check_parity(path, load_model(path), None).method == "library"


def test_parity_notices_another_threshold_or_calibration():
    fitted = fit(FixedThresholdClassifier(calibrated(BOOSTER), threshold=0.1), "binary")
    model = load_model(fitted)
    fitted.threshold = 0.9
    with pytest.raises(InputError, match="differs from scikit-learn"):
        check_parity(fitted, model, None)
    fitted.threshold = 0.1
    fitted.estimator_.calibrated_classifiers_[0].calibrators[0].b_ += 1e-9
    with pytest.raises(InputError, match="differs from scikit-learn"):
        check_parity(fitted, model, None)


def test_a_bound_is_about_the_wrappers_own_prediction():
    """The rows hold every cell of the two columns, so the library's largest prediction on them is its largest."""
    grid = FRAME[["zone"]].assign(wet=(FRAME.load == 0) * 1)
    voting = ensemble.VotingRegressor(named(XGB, FOREST), weights=[1, 3])
    fitted = fit(targeted(voting, np.log1p, np.expm1), "positive", grid)
    assert len(grid.drop_duplicates()) == 12
    largest = fitted.predict(grid).max()
    auditor = Auditor(fitted, {"*": {"missing": False}})
    assert [auditor.bound(at_most=largest + gap).status for gap in (1e-3, -1e-3)] == ["proven", "refuted"]


def test_weights_that_cancel_are_allowed_for():
    """The library adds large numbers whose sum is small, so its error is far above that of our own sum."""
    fitted = ensemble.VotingRegressor(named(XGB, XGB)).fit(X, Y + 1e5)
    fitted.estimators_[1] = clone(XGB).fit(X, -Y / 3 - 1e5)
    assert check_parity(fitted, load_model(fitted), None).largest_difference > 1e-4


@pytest.mark.parametrize(
    ("estimator", "kind", "cause"),
    [
        (calibrated(BOOSTER), "three", "divides by their total"),
        (calibrated(clone(XGB_CLASSES).set_params(objective="binary:hinge")), "binary", "gives no probabilities"),
        (targeted(TREE, np.arcsinh, np.sinh), "real", "numpy.sinh is not one that treeproof knows"),
        (targeted(TREE, np.negative, np.square), "real", "square is not monotone"),
        (targeted(TREE, transformer=preprocessing.PowerTransformer()), "pair", "each target has a function"),
        (ensemble.BaggingClassifier(BOOSTER, 2), "binary", "each a curved function"),
        (ensemble.VotingRegressor(named(TREE, linear_model.Ridge())), "real", "Ridge is not supported"),
        (ensemble.VotingRegressor(named(TREE, targeted(TREE, np.log, np.exp))), "positive", "each a curved function"),
        (ensemble.VotingClassifier(named(BUSH, WOOD)), "binary", "only for a single tree"),
        (OneVsRestClassifier(BUSH), "three", "by their total"),
        (ensemble.AdaBoostRegressor(n_estimators=2), "real", "weighted median"),
        (ensemble.StackingRegressor(named(TREE), TREE, cv=2), "real", "last step is a DecisionTreeRegressor"),
        (ensemble.StackingRegressor(named(TREE), cv=2, passthrough=True), "real", "`passthrough`"),
        (ensemble.StackingClassifier(named(BOOSTER), cv=2), "binary", "curved function"),
        (GridSearchCV(TREE, {"max_depth": [1]}, cv=2, refit=False), "real", "`refit=True`"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(estimator, kind, cause):
    with pytest.raises(InputError, match=cause):
        load_model(fit(estimator, kind))
