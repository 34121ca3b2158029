import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost
from sklearn import ensemble, preprocessing, tree
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

from auditor.errors import InputError
from auditor.importers import load_model
from tests.support.importing import NUMBERS, assert_matches, picked, table, target, unnamed

SMALL = {"n_estimators": 4, "max_depth": 4, "random_state": 0}
FULL, Y = table()
GAPS, Y_GAPS = table(missing=True)
STRANGERS = pd.concat([GAPS, GAPS[:40].assign(soil="chalk"), GAPS[:40].assign(zone=77)])


def saved(fitted, tmp_path):
    skops.io.dump(fitted, tmp_path / "model")
    return tmp_path / "model"


def forest():
    return ensemble.RandomForestRegressor(4, max_depth=6, random_state=0)


def check(source, fitted, frame):
    model = assert_matches(source, frame, linked=getattr(fitted, "predict_proba", fitted.predict))
    if model.classes:
        assert picked(model, frame) == fitted.predict(frame).tolist()
    return model


@pytest.mark.parametrize(
    ("estimator", "kind"),
    [
        (tree.DecisionTreeRegressor(max_depth=5), "real"),
        (tree.DecisionTreeClassifier(max_depth=4), "words"),
        (tree.ExtraTreeRegressor(max_depth=5, random_state=0), "pair"),
        (ensemble.RandomForestRegressor(**SMALL), "pair"),
        (ensemble.RandomForestRegressor(**SMALL, monotonic_cst=[1, 0, 0]), "real"),
        (ensemble.RandomForestClassifier(**SMALL, class_weight="balanced"), "yes/no"),
        (ensemble.RandomForestClassifier(**SMALL), "words"),
        (ensemble.ExtraTreesRegressor(**SMALL), "real"),
        (ensemble.ExtraTreesClassifier(**SMALL), "binary"),
        (ensemble.GradientBoostingRegressor(**SMALL, loss="quantile"), "real"),
        (ensemble.GradientBoostingRegressor(**SMALL, init="zero"), "real"),
        (ensemble.GradientBoostingRegressor(n_iter_no_change=1, learning_rate=1, random_state=0), "real"),
        (ensemble.GradientBoostingClassifier(**SMALL), "yes/no"),
        (ensemble.GradientBoostingClassifier(**SMALL, loss="exponential"), "binary"),
        (ensemble.GradientBoostingClassifier(**SMALL), "words"),
        (ensemble.HistGradientBoostingRegressor(max_iter=4), "real"),
        (ensemble.HistGradientBoostingRegressor(max_iter=4, loss="poisson"), "positive"),
        (ensemble.HistGradientBoostingClassifier(max_iter=4), "yes/no"),
        (ensemble.HistGradientBoostingClassifier(max_iter=4), "three"),
        (GridSearchCV(tree.DecisionTreeRegressor(), {"max_depth": [2, 3]}, cv=2), "real"),
    ],
    ids=lambda value: str(value)[:60],
)
def test_estimators(estimator, kind, tmp_path):
    try:
        X = GAPS[NUMBERS]
        fitted = estimator.fit(X, target(Y_GAPS, kind))
    except ValueError:
        X = FULL[NUMBERS]
        fitted = estimator.fit(X, target(Y, kind))
    model = check(fitted if isinstance(fitted, GridSearchCV) else saved(fitted, tmp_path), fitted, X)
    assert [f.missing for f in model.features] == [bool(X.isna().any(axis=None))] * 3


def test_an_array_has_numbered_features():
    fitted = forest().fit(FULL[NUMBERS].to_numpy(), Y)
    model = assert_matches(fitted, unnamed(GAPS[NUMBERS]), lambda rows: fitted.predict(rows.to_numpy()))
    assert {f.precision for f in model.features} == {"float32"}


def test_histogram_boosting_with_categories(tmp_path):
    fitted = ensemble.HistGradientBoostingRegressor(max_iter=5, categorical_features=["zone", "soil"]).fit(GAPS, Y_GAPS)
    model = check(saved(fitted, tmp_path), fitted, STRANGERS)
    assert [f.type for f in model.features] == ["numeric"] * 3 + ["categorical"] * 2


@pytest.mark.parametrize(
    "steps",
    [
        [StandardScaler()],
        [StandardScaler(with_mean=False), preprocessing.MinMaxScaler((-3, 1), clip=True)],
        [preprocessing.RobustScaler(), "passthrough", preprocessing.MaxAbsScaler()],
        [SimpleImputer(strategy="median", add_indicator=True), StandardScaler()],
        [StandardScaler(), SimpleImputer(), VarianceThreshold()],
    ],
    ids=str,
)
@pytest.mark.parametrize("last", [forest, lambda: ensemble.HistGradientBoostingRegressor(max_iter=3)])
def test_scalers_and_imputers(steps, last):
    fitted = make_pipeline(*steps, last()).fit(GAPS[NUMBERS], Y_GAPS)
    assert {f.precision for f in check(fitted, fitted, GAPS[NUMBERS]).features} == {"float64"}


def test_an_imputer_of_a_number():
    marked = GAPS[NUMBERS].fillna(-200)
    fitted = make_pipeline(SimpleImputer(missing_values=-200, add_indicator=True), forest()).fit(marked, Y_GAPS)
    feature = check(fitted, fitted, marked).features[0]
    assert (feature.missing, feature.missing_range) == (False, (-200, -200))


def rejects(fitted, rows):
    try:
        fitted.predict(rows)
    except ValueError:
        return True
    return False


@pytest.mark.filterwarnings("ignore:Found unknown categories")
@pytest.mark.parametrize(
    "encoder",
    [
        OneHotEncoder(),
        OneHotEncoder(handle_unknown="ignore", drop="first"),
        OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=30, sparse_output=False),
        OrdinalEncoder(),
        OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=9, max_categories=4),
        make_pipeline(
            SimpleImputer(strategy="most_frequent", add_indicator=False), OneHotEncoder(handle_unknown="ignore")
        ),
        make_pipeline(
            OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan),
            SimpleImputer(add_indicator=True),
            StandardScaler(),
        ),
    ],
    ids=lambda value: str(value)[:50],
)
@pytest.mark.parametrize(("frame", "y"), [(FULL, Y), (GAPS, Y_GAPS)], ids=["full", "gaps"])
def test_encoders(encoder, frame, y, tmp_path):
    parts = [
        ("labels", encoder, ["zone", "soil"]),
        ("numbers", make_pipeline(SimpleImputer(), StandardScaler()), [0, 2]),
    ]
    fitted = make_pipeline(ColumnTransformer(parts, remainder="passthrough"), forest()).fit(frame, y)
    rows = [frame]
    for feature, stranger in zip(load_model(fitted).features[3:], ["chalk", 77]):
        for accepted, value in ((feature.other, stranger), (feature.missing, np.nan)):
            changed = pd.concat([frame[:1], frame[:40].assign(**{feature.name: value})])
            assert accepted != rejects(fitted, changed)
            rows += [changed] * accepted
    model = check(saved(fitted, tmp_path), fitted, pd.concat(rows))
    assert [f.name for f in model.features] == list(frame)


def test_odd_labels_selectors_and_dropped_columns(tmp_path):
    frame = GAPS.assign(name="Ada", wet=GAPS.zone > 2, zone=GAPS.zone / 2, soil=GAPS.soil.fillna("?"))
    soil = make_pipeline(SimpleImputer(missing_values="?", strategy="constant", fill_value="other"), OneHotEncoder())
    parts = (
        (soil, ["soil"]),
        (OneHotEncoder(drop="if_binary"), ["wet", "zone"]),
        ("passthrough", make_column_selector("slope|load")),
    )
    fitted = make_pipeline(make_column_transformer(*parts, sparse_threshold=0), forest()).fit(frame, Y_GAPS)
    model = check(saved(fitted, tmp_path), fitted, frame)
    assert [f.name for f in model.features] == ["slope", "load", "soil", "zone", "wet"]


@pytest.mark.parametrize("sparse", [0, 1])
@pytest.mark.parametrize(
    ("last", "kind"),
    [
        (xgboost.XGBRegressor(n_estimators=4), "real"),
        (xgboost.XGBClassifier(n_estimators=4), "binary"),
        (lightgbm.LGBMClassifier(n_estimators=4, verbose=-1), "words"),
        (lightgbm.LGBMRegressor(n_estimators=4, verbose=-1, zero_as_missing=True), "real"),
    ],
    ids=lambda value: type(value).__name__,
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_a_pipeline_that_ends_in_another_library(last, kind, sparse):
    parts = (OneHotEncoder(handle_unknown="ignore"), ["soil", "zone"]), (StandardScaler(), ["slope"])
    columns = make_column_transformer(*parts, remainder="passthrough", sparse_threshold=sparse)
    fitted = make_pipeline(columns, last).fit(GAPS, target(Y_GAPS, kind))
    check(fitted, fitted, STRANGERS)


class Tweaked(tree.DecisionTreeRegressor):
    pass


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (Ridge(), "Ridge is not supported"),
        (Tweaked(), "Tweaked is not supported"),
        (ensemble.GradientBoostingRegressor(**SMALL, init=Ridge()), "init=Ridge"),
        (make_pipeline(PCA(), forest()), "the step PCA"),
        (make_pipeline(preprocessing.FunctionTransformer(np.sin), forest()), "a function cannot be represented"),
        (make_pipeline(StandardScaler(), OrdinalEncoder(), forest()), "encoded after arithmetic"),
        (
            make_pipeline(
                make_column_transformer((OneHotEncoder(handle_unknown="ignore"), [1]), ("passthrough", [1])), forest()
            ),
            "both as a category and as a number",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(estimator, cause):
    with pytest.raises(InputError, match=cause):
        load_model(estimator.fit(FULL[["slope", "zone"]], Y))


def test_a_subclass_in_an_archive_is_refused_too(tmp_path):
    with pytest.raises(InputError, match="Tweaked is not supported"):
        load_model(saved(Tweaked().fit(FULL[NUMBERS], Y), tmp_path))
