"""The steps of a pipeline, against the pipeline's own predictions."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost
from scipy import special
from sklearn import feature_selection as selection
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.impute import KNNImputer, MissingIndicator, SimpleImputer
from sklearn.linear_model import ElasticNet, Lasso, Ridge
from sklearn.pipeline import FeatureUnion, make_pipeline, make_union
from sklearn.preprocessing import (
    Binarizer,
    FunctionTransformer,
    KBinsDiscretizer,
    MaxAbsScaler,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
    PowerTransformer,
    QuantileTransformer,
    RobustScaler,
    StandardScaler,
    TargetEncoder,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from auditor import Auditor
from auditor.errors import InputError
from auditor.importers import load_model, unfolding
from auditor.model.feature import LARGEST, above, below
from auditor.model.predict import scores
from auditor.model.rows import encode_frame
from auditor.model.space import Space
from tests.support.importing import NUMBERS, assert_matches, table, target

pytestmark = pytest.mark.filterwarnings("ignore")

MOST = LARGEST["float64"]
FULL, Y = table(rows=150)
GAPS, Y_GAPS = table(missing=True, rows=150)
STRANGERS = pd.concat([GAPS, GAPS[:20].assign(soil="chalk"), GAPS[:20].assign(zone=77)])
POSITIVE = FULL[NUMBERS].abs() + 0.01
ODD_NUMBERS = [-1e9, -999.0, -2.0, -1.0, -0.5, -5e-324, 0.0, 5e-324, 1e-60, 1.0, 80.0, 1e9, np.nan]


def tree():
    return DecisionTreeRegressor(max_depth=4, random_state=0)


def xgb(**options):
    return xgboost.XGBRegressor(n_estimators=3, max_depth=3, n_jobs=1, **options)


def lgb(**options):
    return lightgbm.LGBMRegressor(n_estimators=3, num_leaves=6, min_child_samples=5, n_jobs=1, verbose=-1, **options)


def hgb(**options):
    return HistGradientBoostingRegressor(max_iter=2, max_depth=3, min_samples_leaf=5, **options)


def sparse(*parts):
    return make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["soil"]), *parts, sparse_threshold=1)


def check(*steps, X=FULL[NUMBERS], y=Y, rows=None):
    """The model of a fitted pipeline, which agrees with it on the rows and on the odd numbers that it accepts."""
    fitted = make_pipeline(*steps).fit(X, y)
    model = load_model(fitted)
    rows = X if rows is None else rows
    parts = [rows]
    for feature in model.features:
        for number in ODD_NUMBERS if feature.numeric else []:
            if feature.missing if np.isnan(number) else feature.accepted[0] <= number <= feature.accepted[1]:
                parts.append(rows[:4].assign(**{feature.name: number}))
    return assert_matches(fitted, pd.concat(parts), linked=getattr(fitted, "predict_proba", fitted.predict))


@pytest.mark.parametrize(
    "encoder",
    [
        OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=20, drop="first"),
        OneHotEncoder(handle_unknown="ignore", max_categories=3, drop="if_binary"),
        OneHotEncoder(handle_unknown="warn", max_categories=2, drop="if_binary"),
        OneHotEncoder(handle_unknown="ignore", drop=["peat", 2], dtype=np.int8),
        OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=9, min_frequency=20),
        OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan),
    ],
    ids=str,
)
def test_grouped_and_dropped_labels(encoder):
    columns = make_column_transformer((encoder, ["soil", "zone"]), sparse_threshold=0)
    check(columns, DecisionTreeRegressor(), X=GAPS, y=Y_GAPS, rows=STRANGERS)


@pytest.mark.parametrize("kind", ["real", "yes/no", "words"])
def test_target_encoding(kind):
    columns = make_column_transformer((TargetEncoder(), ["soil", "zone"]), remainder="passthrough")
    last = tree() if kind == "real" else DecisionTreeClassifier(max_depth=5, random_state=0)
    model = check(columns, last, X=GAPS, y=target(Y_GAPS, kind), rows=STRANGERS)
    assert [(each.name, each.other) for each in model.features if not each.numeric] == [("soil", True), ("zone", True)]


@pytest.mark.parametrize(
    "steps",
    [
        [KBinsDiscretizer(encode="ordinal", strategy="uniform"), tree()],
        [KBinsDiscretizer(encode="ordinal", dtype=np.float32), xgb()],
        [KBinsDiscretizer(encode="onehot-dense"), DecisionTreeRegressor()],
        [KBinsDiscretizer(), xgb()],
        [StandardScaler(), KBinsDiscretizer(), lgb()],
        [KBinsDiscretizer(encode="ordinal"), OneHotEncoder(drop="first"), tree()],
        [KBinsDiscretizer(encode="ordinal"), TargetEncoder(), tree()],
        [KBinsDiscretizer(encode="ordinal"), hgb(categorical_features=[0, 2])],
        [Binarizer(threshold=0.5), OneHotEncoder(handle_unknown="ignore"), tree()],
        [FunctionTransformer(np.floor), OneHotEncoder(handle_unknown="ignore"), tree()],
    ],
    ids=str,
)
def test_bins(steps):
    model = check(*steps)
    assert all(feature.numeric and not feature.missing_range for feature in model.features)


def test_an_encoder_that_rejects_other_whole_numbers_sets_the_range():
    model = check(FunctionTransformer(np.floor), OneHotEncoder(), tree(), X=FULL[["zone"]] + 0.5)
    assert model.features[0].range == (0, below(6))


@pytest.mark.parametrize(
    "function",
    [
        *(np.log1p, np.log, np.log2, np.log10, np.sqrt, np.cbrt, np.exp, np.expm1, np.negative, np.arcsinh, np.tanh),
        *(np.ceil, np.square, special.expit),
    ],
    ids=lambda function: function.__name__,
)
def test_functions(function):
    check(FunctionTransformer(function), hgb(), X=POSITIVE)


@pytest.mark.parametrize(
    ("function", "keywords"),
    [(np.abs, None), (np.clip, {"a_min": -1, "a_max": None}), (np.round, {"decimals": 1}), (np.nan_to_num, None)],
)
def test_functions_of_signed_numbers(function, keywords):
    check(FunctionTransformer(function, kw_args=keywords), tree(), X=GAPS[NUMBERS], y=Y_GAPS)


@pytest.mark.parametrize(
    ("steps", "accepted", "missing_range"),
    [
        ([FunctionTransformer(np.log1p), tree()], (above(-1), MOST), None),
        ([FunctionTransformer(np.log), StandardScaler(), lgb()], (above(0), MOST), None),
        ([FunctionTransformer(np.sqrt), GradientBoostingRegressor(n_estimators=2)], (0, LARGEST["float32"] ** 2), None),
        ([FunctionTransformer(np.log), lgb()], None, (-MOST, below(0))),
        ([FunctionTransformer(np.log1p), xgb()], None, (-MOST, below(-1))),
        ([SimpleImputer(), FunctionTransformer(np.log1p), xgb()], (-1, MOST), None),
        ([SimpleImputer(missing_values=0), FunctionTransformer(np.log), tree()], (0, MOST), (0, 0)),
        ([PowerTransformer("box-cox", standardize=False), lgb()], (above(0), MOST), None),
    ],
    ids=lambda value: str(value) if isinstance(value, list) else "",
)
def test_numbers_that_a_function_spoils_are_missing_or_out_of_range(steps, accepted, missing_range):
    feature = check(*steps, X=POSITIVE).features[0]
    assert feature.missing_range == missing_range
    assert feature.accepted[0] == (accepted[0] if accepted else -MOST)


def test_a_column_that_is_dropped_after_its_logarithm_is_scaled_keeps_its_range():
    steps = FunctionTransformer(np.log1p), StandardScaler(), selection.RFE(tree(), n_features_to_select=1), tree()
    assert {feature.accepted[0] for feature in check(*steps, X=POSITIVE).features} == {above(-1)}


def test_the_logarithm_of_zero_reaches_trees_that_take_infinity():
    check(FunctionTransformer(np.log), hgb(), X=GAPS[NUMBERS].abs(), y=Y_GAPS)


@pytest.mark.parametrize(("function", "edge"), [(np.log1p, "-1"), (np.sqrt, "0")])
def test_numbers_that_a_function_turns_into_nan_are_named_by_their_edge(function, edge):
    fitted = make_pipeline(FunctionTransformer(function), hgb()).fit(POSITIVE[["slope"]], Y)
    (slope,) = Space(load_model(fitted)).variables
    assert slope.extent().endswith(f"the model takes numbers below {edge} for missing")


def test_the_range_ends_where_the_library_starts_to_refuse():
    X = POSITIVE[["slope"]]
    fitted = make_pipeline(FunctionTransformer(np.exp), tree()).fit(X, Y)
    _, greatest = load_model(fitted).features[0].range
    fitted.predict(pd.DataFrame({"slope": [greatest]}))
    with pytest.raises(ValueError, match="infinity"):
        fitted.predict(pd.DataFrame({"slope": [above(greatest)]}))


@pytest.mark.parametrize(
    "steps",
    [
        [PowerTransformer(), tree()],
        [PowerTransformer(standardize=False), lgb()],
        [QuantileTransformer(n_quantiles=20), hgb()],
        [QuantileTransformer(n_quantiles=50, output_distribution="normal"), xgb()],
    ],
    ids=str,
)
def test_powers_and_quantiles(steps):
    model = check(*steps, X=GAPS[NUMBERS], y=Y_GAPS)
    assert "On another machine" in model.source["notes"][-1]


def test_every_float_near_a_threshold_goes_the_way_of_the_library():
    """The tree has a leaf for each row, in order, so the library's predictions fall wherever its function wavers."""
    X = pd.DataFrame({"x": np.random.default_rng(0).lognormal(size=1500)})
    step = QuantileTransformer(n_quantiles=30, output_distribution="normal")
    fitted = make_pipeline(step, DecisionTreeRegressor()).fit(X, X.x)
    model = load_model(fitted)
    thresholds = np.unique(model.nodes.number[model.nodes.feature == 0])
    near = np.unique(thresholds[thresholds < MOST].view(np.int64)[:, None] + np.arange(-12, 12)).view(np.float64)
    theirs = fitted.predict(pd.DataFrame({"x": near}))
    assert (np.diff(theirs) < 0).any()
    assert np.array_equal(scores(model, near[:, None])[:, 0], theirs)


def as_of(release, fitted, rows, monkeypatch):
    """The imported model's scores if an earlier release had fitted the pipeline."""
    with monkeypatch.context() as patch:
        patch.setattr("sklearn.__version__", release)
        model = load_model(fitted)
    return scores(model, encode_frame(model.features, rows))[:, 0]


def test_release_1_0_counts_a_number_just_under_an_edge_as_on_it(monkeypatch):
    X = POSITIVE[["slope"]]
    fitted = make_pipeline(StandardScaler(), KBinsDiscretizer(encode="onehot-dense"), tree()).fit(X, X.slope)
    edges = fitted[0].inverse_transform(fitted[1].bin_edges_[0][1:-1, None])
    under, over = (pd.DataFrame(edges + step, columns=["slope"]) for step in (-1e-9, 1e-9))
    assert (fitted.predict(under) != fitted.predict(over)).all()
    assert np.array_equal(as_of("1.0.2", fitted, under, monkeypatch), fitted.predict(over))


def test_release_1_7_warns_of_an_unseen_label_and_then_ignores_it(monkeypatch):
    X = FULL[["soil"]]
    fitted = make_pipeline(OneHotEncoder(handle_unknown="warn", max_categories=3), tree()).fit(X, Y)
    fitted[-1].fit(fitted[0].transform(X), X.soil.isin(fitted[0].infrequent_categories_[0]))
    unseen = X[:1].assign(soil="chalk")
    ours = as_of("1.7.2", fitted, unseen, monkeypatch)
    fitted[0].handle_unknown = "ignore"
    assert ours == fitted.predict(unseen) == 0


def test_the_powers_of_release_1_8_differ_only_in_rounding(monkeypatch):
    fitted = make_pipeline(PowerTransformer(), tree()).fit(FULL[NUMBERS], Y)
    assert np.array_equal(as_of("1.8.0", fitted, FULL, monkeypatch), fitted.predict(FULL[NUMBERS]))


def selectors():
    f = selection.f_regression
    forest = RandomForestRegressor(3, max_depth=3, random_state=0)
    return [
        selection.SelectKBest(f, k=4),
        selection.SelectPercentile(f, percentile=40),
        selection.SelectFpr(f),
        selection.SelectFdr(f),
        selection.SelectFwe(f),
        selection.GenericUnivariateSelect(f, mode="k_best", param=3),
        selection.VarianceThreshold(0.2),
        selection.SelectFromModel(Lasso(0.05)),
        selection.SelectFromModel(ElasticNet(0.05, l1_ratio=1)),
        selection.SelectFromModel(Ridge(), threshold="0.5 * median", max_features=4),
        selection.SelectFromModel(forest, threshold="median"),
        selection.SelectFromModel(GradientBoostingRegressor(n_estimators=3, random_state=0)),
        selection.RFE(tree(), step=3),
        selection.RFECV(tree(), step=5, cv=2),
    ]


@pytest.mark.parametrize("selector", selectors(), ids=lambda step: type(step).__name__)
def test_selectors_on_a_sparse_matrix_as_objects_and_in_archives(selector, tmp_path):
    steps = sparse(("passthrough", [*NUMBERS, "zone"])), selector, tree()
    model = check(*steps, X=FULL)
    skops.io.dump(make_pipeline(*steps), tmp_path / "model.skops")
    saved = load_model(tmp_path / "model.skops")
    assert saved.features == model.features
    assert np.array_equal(saved.nodes.number, model.nodes.number)


@pytest.mark.parametrize(("inner", "takes_missing"), [(tree(), True), (Ridge(), False)], ids=str)
def test_a_selector_takes_missing_values_if_its_estimator_does(inner, takes_missing):
    model = check(selection.SequentialFeatureSelector(inner, n_features_to_select=2, cv=2), tree())
    assert {feature.missing for feature in model.features} == {takes_missing}


@pytest.mark.parametrize(
    "chosen",
    [
        make_column_selector(dtype_include="float64"),
        lambda frame: [name for name in frame if name.startswith("l")],
        slice("slope", "load"),
        slice(0, 3, 2),
        [True, False, True, False, False],
        [-1, 0],
    ],
    ids=["types", "callable", "names", "slice", "mask", "negative"],
)
def test_ways_to_choose_columns(chosen):
    check(make_column_transformer((StandardScaler(), chosen)), tree(), X=FULL)


def test_a_union_of_branches():
    branches = [("same", "passthrough"), ("log", FunctionTransformer(np.log1p)), ("bins", KBinsDiscretizer())]
    check(FeatureUnion([*branches, ("none", "drop")], transformer_weights={"log": -3}), xgb(), X=POSITIVE)
    check(make_union(SimpleImputer(), MissingIndicator()), tree(), X=GAPS[NUMBERS], y=Y_GAPS)


def test_frames_between_steps():
    imputer = ColumnTransformer(
        [("", SimpleImputer(), NUMBERS)], remainder="passthrough", verbose_feature_names_out=False
    )
    encoder = make_column_transformer((TargetEncoder(), ["soil"]), (FunctionTransformer(np.arcsinh), ["load", "slope"]))
    steps = [each.set_output(transform="pandas") for each in (imputer, encoder)]
    check(*steps, lgb(), X=GAPS, y=Y_GAPS, rows=STRANGERS)


@pytest.mark.parametrize("first", [SimpleImputer(), SimpleImputer(missing_values=0.5)], ids=str)
def test_a_marker_is_imputed_after_another(first):
    X = GAPS[NUMBERS].fillna(first.missing_values)
    check(first, SimpleImputer(missing_values=0, add_indicator=True), DecisionTreeRegressor(), X=X, y=Y_GAPS)


def test_a_marker_among_bins():
    check(KBinsDiscretizer(encode="ordinal"), SimpleImputer(missing_values=0), tree())


def test_a_frozen_step():
    check(FrozenEstimator(RobustScaler().fit(POSITIVE)), tree())


def test_indicators_are_encoded_with_their_labels():
    labels = make_pipeline(SimpleImputer(strategy="most_frequent", add_indicator=True), OneHotEncoder())
    check(make_column_transformer((labels, ["soil"])), tree(), X=GAPS, y=Y_GAPS)


@pytest.mark.parametrize(
    ("steps", "zero_is_missing_range"),
    [
        ([sparse((SimpleImputer(), NUMBERS))], False),
        ([sparse((SimpleImputer(add_indicator=True), NUMBERS))], False),
        (
            [sparse((make_pipeline(SimpleImputer(strategy="median"), RobustScaler(quantile_range=(5, 95))), NUMBERS))],
            True,
        ),
        ([sparse((make_pipeline(SimpleImputer(strategy="most_frequent"), StandardScaler()), NUMBERS))], False),
        ([sparse((SimpleImputer(strategy="constant"), NUMBERS))], True),
        ([sparse((SimpleImputer(missing_values=-999), ["net drift"]), ("passthrough", ["slope"]))], True),
        ([sparse(("passthrough", NUMBERS)), SimpleImputer(strategy="constant")], False),
        ([sparse(("passthrough", NUMBERS)), MaxAbsScaler()], True),
        ([sparse(("passthrough", NUMBERS), (StandardScaler(), ["slope"]))], False),
    ],
    ids=["mean", "flags", "centred", "scaled", "zero", "marker", "stored zero", "underflow", "twice"],
)
def test_xgboost_takes_what_a_sparse_matrix_leaves_out_as_missing(steps, zero_is_missing_range):
    slope = check(*steps, xgb(), X=GAPS, y=Y_GAPS, rows=STRANGERS).features[0]
    assert slope.missing
    assert bool(slope.missing_range) == zero_is_missing_range


@pytest.mark.parametrize("scaler", [StandardScaler(with_mean=False), RobustScaler(with_centering=False)], ids=str)
def test_scalers_on_a_sparse_matrix(scaler):
    check(sparse(("passthrough", NUMBERS)), scaler, lgb(), X=GAPS, y=Y_GAPS, rows=STRANGERS)


def test_a_row_with_a_gap_is_explained():
    fitted = make_pipeline(sparse((SimpleImputer(), NUMBERS)), xgb()).fit(GAPS, Y_GAPS)
    row = GAPS[GAPS.slope.isna()][:1]
    assert Auditor(fitted).explain(row.iloc[0], within=0.5).prediction == pytest.approx(fitted.predict(row)[0])


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([PCA()], "PCA mixes columns"),
        ([PolynomialFeatures()], "PolynomialFeatures mixes columns"),
        ([make_column_transformer((KNNImputer(), NUMBERS))], "KNNImputer mixes columns"),
        ([FunctionTransformer(lambda X: X + 1)], "known to be monotone in each column, and .*<lambda> is not"),
        ([FunctionTransformer(np.clip, kw_args={"a_min": [0, 1, 2], "a_max": 9})], "with this `a_min`"),
        ([SimpleImputer(missing_values=-999), FunctionTransformer(np.log1p)], "do not form one range"),
        ([KBinsDiscretizer(encode="onehot-dense")], "more nodes, which is the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_has_a_remedy_that_works(steps, cause, monkeypatch):
    monkeypatch.setattr(unfolding, "MOST_COPIES", 3)
    pipeline = make_pipeline(*steps, tree()).fit(POSITIVE, Y)
    with pytest.raises(InputError, match=f"{cause}.*audit the trees alone"):
        load_model(pipeline)
    model = load_model(pipeline[-1])
    rows = encode_frame(model.features, pipeline[:-1].transform(POSITIVE))
    assert np.array_equal(scores(model, rows)[:, 0], pipeline.predict(POSITIVE))


def test_a_marker_must_be_imputed_before_its_uses_part():
    imputer = SimpleImputer(missing_values=0)
    with pytest.raises(InputError, match="impute it before its uses part"):
        load_model(make_pipeline(make_union(imputer, RobustScaler()), tree()).fit(FULL[NUMBERS], Y))
    check(imputer, make_union(FunctionTransformer(), RobustScaler()), tree())


def test_a_column_that_was_always_spoiled_is_named():
    fitted = make_pipeline(FunctionTransformer(np.log), StandardScaler(), tree()).fit(POSITIVE.assign(load=-5), Y)
    with pytest.raises(InputError, match="'load' reached it as NaN in every training row"):
        load_model(fitted)


def test_a_branch_that_changes_its_neighbours_input_is_refused():
    fitted = make_pipeline(make_union(StandardScaler(copy=False), RobustScaler()), tree()).fit(POSITIVE.copy(), Y)
    with pytest.raises(InputError, match="copy=False"):
        load_model(fitted)


def test_an_unknown_attribute_of_a_step_is_refused():
    fitted = make_pipeline(Binarizer(), tree()).fit(FULL[NUMBERS], Y)
    fitted[0].inclusive = True
    with pytest.raises(InputError, match="the attribute 'inclusive'"):
        load_model(fitted)
