"""What exporters write after the trees, and around several tree operators, against onnxruntime."""

from itertools import pairwise

import catboost
import lightgbm
import numpy as np
import onnx
import onnxmltools
import onnxruntime
import pandas as pd
import pytest
import skl2onnx
import xgboost
from onnx import TensorProto, helper
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, FunctionTransformer, KBinsDiscretizer, MinMaxScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from auditor.errors import InputError
from auditor.importers import load_model
from auditor.importers.parity import check_parity
from auditor.model.grid import Grid
from auditor.model.predict import predict
from tests.importers.test_onnx import FULL, GAPS, LINE, Y_GAPS, X, Y, check, graph, run, stump
from tests.support.importing import NUMBERS, SOILS, assert_matches, target, unnamed

TINY = {"n_estimators": 3, "max_depth": 2, "random_state": 0}
FOREST = {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}
ROWS = unnamed(FULL[NUMBERS])
INPUTS = [("x", FloatTensorType([None, 3]))]


def from_catboost(folder, y, **options):
    fitted = catboost.CatBoostClassifier(3, depth=4, verbose=0, thread_count=1, allow_writing_files=False, **options)
    fitted.fit(X, y).save_model(folder / "model.onnx", format="onnx")
    return fitted, onnx.load(folder / "model.onnx")


def from_lightgbm(estimator, kind, settings=(), **options):
    fitted = estimator(**TINY, verbose=-1, n_jobs=1, **dict(settings)).fit(X.to_numpy(), target(Y_GAPS, kind))
    return onnxmltools.convert_lightgbm(fitted, initial_types=INPUTS, **options)


def from_xgboost(estimator, kind, **settings):
    fitted = estimator(**TINY, n_jobs=1, **settings).fit(X.to_numpy(), target(Y_GAPS, kind))
    return onnxmltools.convert_xgboost(fitted, initial_types=INPUTS)


def from_sklearn(estimator, kind, **options):
    data = ROWS.to_numpy(np.float32)
    return skl2onnx.to_onnx(estimator.fit(data, target(Y, kind)), data[:1], options=options or None)


def notes_of(model):
    return " ".join(model.source["notes"])


@pytest.mark.parametrize(
    ("kind", "options"),
    [("binary", {}), ("yes/no", {}), ("three", {}), ("words", {}), ("binary", {"loss_function": "MultiClass"})],
    ids=str,
)
def test_catboosts_classifiers(tmp_path, kind, options):
    fitted, proto = from_catboost(tmp_path, target(Y_GAPS, kind), **options)
    model = check(proto, X)
    assert len(model.source["notes"]) == 1
    np.testing.assert_allclose(predict(model, X), fitted.predict_proba(X)[:, -len(model.outputs) :], atol=1e-6)


def test_onnxruntime_numbers_catboosts_two_classes_from_0(tmp_path):
    model = check(from_catboost(tmp_path, target(Y_GAPS, "binary") * 2 + 5)[1], X)
    assert model.classes == (0, 1) and "0 for 5 and 1 for 7" in notes_of(model)


def test_onnxruntime_reverses_a_catboost_classifier_that_has_a_bias(tmp_path):
    fitted, proto = from_catboost(tmp_path, target(Y_GAPS, "binary"), boost_from_average=True)
    model = check(proto, X)
    assert np.corrcoef(predict(model, X)[:, 0], fitted.predict_proba(X)[:, 1])[0, 1] < -0.9
    assert "boost_from_average=False" in notes_of(model)


@pytest.mark.parametrize("kind", ["binary", "yes/no", "three"])
def test_lightgbm_without_zipmap_is_the_same_model(kind):
    plain, zipped = (check(from_lightgbm(lightgbm.LGBMClassifier, kind, zipmap=each), X) for each in (False, True))
    assert plain.canonical == zipped.canonical


def test_a_lightgbm_forests_probability_is_divided_by_100():
    model = check(from_lightgbm(lightgbm.LGBMClassifier, "yes/no", FOREST, zipmap=False), X)
    assert "never above 0.01, so its label is always 'no'" in notes_of(model)


@pytest.mark.parametrize("settings", [{}, {"objective": "tweedie"}, {"objective": "quantile"}, FOREST], ids=str)
def test_lightgbm_split_over_several_operators(settings):
    split, whole = (from_lightgbm(lightgbm.LGBMRegressor, "positive", settings, split=each) for each in (2, None))
    assert sum(node.op_type == "TreeEnsembleRegressor" for node in split.graph.node) == 2
    assert np.array_equal(check(split, X).nodes.number, load_model(whole).nodes.number)


def test_xgboosts_hinge_gives_only_decisions():
    proto = from_xgboost(xgboost.XGBClassifier, "binary", objective="binary:hinge")
    model = load_model(proto)
    assert np.array_equal(predict(model, X)[:, 0] > model.cutoff, run(proto, X)[1][:, 1] == 1)
    assert check_parity(proto, model, None).method == "library"


def boosted(kind="Classifier"):
    return getattr(ensemble, f"GradientBoosting{kind}")(**TINY)


def forest(kind="Classifier"):
    return getattr(ensemble, f"RandomForest{kind}")(**TINY)


def regressors():
    return [("a", boosted("Regressor")), ("b", forest("Regressor"))]


def votes(*voters, **options):
    return ensemble.VotingClassifier(list(zip("ab", voters)), flatten_transform=False, **options)


def calibrated(base, method="sigmoid", ensemble=False):
    return CalibratedClassifierCV(base, method=method, cv=2, ensemble=ensemble)


@pytest.mark.parametrize(
    ("estimator", "kind"),
    [
        (ensemble.VotingRegressor(regressors(), weights=np.array([1.0, 2.0])), "real"),
        (ensemble.StackingRegressor(regressors(), Ridge(), cv=2), "real"),
        (ensemble.BaggingRegressor(DecisionTreeRegressor(max_depth=2), 3, max_features=2, random_state=0), "real"),
        (ensemble.BaggingClassifier(DecisionTreeClassifier(max_depth=2), 3, random_state=0), "yes/no"),
        (ensemble.BaggingClassifier(DecisionTreeClassifier(max_depth=2), 3, random_state=0), "three"),
        (votes(forest(), DecisionTreeClassifier(max_depth=2), voting="soft", weights=np.array([3.0, 1.0])), "binary"),
        (MultiOutputRegressor(boosted("Regressor")), "pair"),
        (OneVsRestClassifier(boosted()), "binary"),
        (OneVsRestClassifier(forest()), "binary"),
        (calibrated(boosted()), "binary"),
        (calibrated(forest()), "binary"),
        (calibrated(boosted(), "isotonic"), "binary"),
        (calibrated(forest(), "isotonic"), "binary"),
        (make_pipeline(MinMaxScaler(clip=True), Binarizer(threshold=0.4), boosted("Regressor")), "real"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_what_scikit_learn_wraps_around_trees(estimator, kind):
    check(from_sklearn(estimator, kind), ROWS)


@pytest.mark.filterwarnings("ignore:Bins whose width", "ignore:overflow encountered")
@pytest.mark.parametrize("encode", ["ordinal", "onehot-dense"])
@pytest.mark.parametrize("scaler", [FunctionTransformer(), MinMaxScaler((0, 1000))], ids=["plain", "overflowing"])
def test_bins(scaler, encode):
    proto = from_sklearn(make_pipeline(scaler, KBinsDiscretizer(4, encode=encode), forest("Regressor")), "real")
    extremes = [ROWS[:9].assign(f1=number, f2=number) for number in (3e38, -3e38, np.nan)]
    model = check(proto, pd.concat([ROWS, *extremes]))
    assert [feature.missing for feature in model.features] == [False, True, True]
    assert (model.features[0].range is not None) == isinstance(scaler, MinMaxScaler)


@pytest.mark.parametrize("kind", ["yes/no", "words"])
@pytest.mark.parametrize("options", [{"zipmap": "columns"}, {"zipmap": False, "output_class_labels": True}], ids=str)
def test_other_shapes_of_a_classifiers_outputs(kind, options):
    proto = from_sklearn(boosted(), kind, **options)
    model = load_model(proto)
    assert model.canonical == load_model(from_sklearn(boosted(), kind)).canonical
    assert check_parity(proto, model, None).method == "library"


def nodes(*written):
    """Each is an operator, its inputs and its output, with one letter for a name."""
    return [helper.make_node(operator, list(given), [made]) for operator, given, made in map(str.split, written)]


@pytest.mark.parametrize(
    "after",
    [
        ["Exp y u", "Sub uc v"],
        ["Sub cy u", "Relu u v"],
        ["Sigmoid y u", "Sub cu v", "Log v w"],
        ["Neg y u", "Exp u v", "Add vc w", "Div cw z"],
        ["Add yy u", "Sub uy v"],
    ],
    ids=str,
)
def test_a_transformed_target(after):
    check(graph(stump(weights=(-0.5, 1.75)), *nodes(*after), constants={"c": 1}), LINE)


def test_bases_that_cancel_keep_their_rounding_error():
    first, second = stump(base_values=[1e6], weights=(0.01, 0.02)), stump(base_values=[-1e6])
    second.output[0] = "z"
    proto = graph(first, second, *nodes("Add yz s"))
    model = load_model(proto)
    assert 1e-3 < np.abs(predict(model, LINE) - run(proto, LINE)[0]).max() <= Grid(model).allowance(0)


def test_a_threshold_makes_a_classifier():
    cast = helper.make_node("Cast", ["b"], ["label"], to=TensorProto.INT64)
    proto = graph(stump(), *nodes("Greater yc b"), cast, constants={"c": 0.375})
    model = load_model(proto)
    assert (model.classes, model.cutoff) == ((0, 1), 0.375)
    assert check_parity(proto, model, None).method == "library"


def staircase(knots, values, weights):
    constants = {"l": knots[0], "h": knots[-1], "k": knots, "t": values}
    steps = [*nodes("Clip ylh c", "Sub ck d", "Abs d a"), helper.make_node("ArgMin", "a", "p", axis=1)]
    proto = graph(stump(weights=weights), *steps, *nodes("Gather tp z"))
    proto.graph.initializer.extend(onnx.numpy_helper.from_array(np.float32(v), name) for name, v in constants.items())
    return proto


@pytest.mark.parametrize("weights", [(-3.0, 3.0), (0.49, 0.51), (1.1, 1.6)])
def test_the_nearest_knot_is_the_first_of_equal_ones(weights):
    check(staircase([0, 1, 1, 2], [0.125, 0.25, 0.5, 0.75], weights), LINE)


def test_knots_that_rounding_cannot_tell_apart_are_refused():
    proto = staircase([0, 1e-9, 1], [0.125, 0.25, 0.5], (2e-9, 0.25))
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    assert session.run(None, {"x": np.float32([[0], [1]])})[0].ravel().tolist() == [0.25, 0.125]
    with pytest.raises(InputError, match="may not be monotone"):
        load_model(proto)


def test_labels_for_the_codes_of_an_export():
    soil = pd.Categorical(GAPS.soil, SOILS)
    frame = pd.DataFrame({"f0": soil, "f1": pd.Categorical(GAPS.zone * 10, ordered=True), "f2": GAPS.slope.round()})
    fitted = lightgbm.LGBMRegressor(n_estimators=8, num_leaves=8, verbose=-1, n_jobs=1).fit(frame, Y_GAPS)
    proto = onnxmltools.convert_lightgbm(fitted, initial_types=INPUTS)

    def on_codes(rows):
        return run(proto, rows.assign(f0=rows.f0.cat.codes.replace(-1, np.nan), f1=rows.f1.cat.codes))[0]

    model = assert_matches(proto, frame, linked=on_codes, categories={"f0": SOILS, "f1": range(0, 60, 10)})
    assert [feature.other for feature in model.features[:2]] == [True, False]
    with pytest.raises(InputError, match="a label for each code"):
        load_model(proto, categories={"f0": SOILS[:1]})


def stacked():
    second = stump(source="y")
    second.output[0] = "z"
    return graph(stump(), second)


def label_apart():
    proto = graph(stump(prefix="class"), *nodes("Exp y z"))
    proto.graph.output.append(helper.make_tensor_value_info("label", TensorProto.INT64, None))
    return proto


ONE_LEAF = {"class_treeids": [0], "class_nodeids": [1], "class_ids": [0], "class_weights": [-2.0]}
BOTH_CLASSES = {"class_treeids": [0] * 4, "class_nodeids": [1, 1, 2, 2], "class_ids": [0, 1] * 2}


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: from_sklearn(calibrated(boosted(), ensemble=True), "binary"), "ensemble=False"),
        (lambda: from_sklearn(votes(forest(), boosted()), "binary"), "hard voting"),
        (lambda: from_sklearn(forest("Regressor"), "real", decision_leaf=True), "decision_leaf"),
        (lambda: from_lightgbm(lightgbm.LGBMClassifier, "three", FOREST), "softmax probability"),
        (lambda: from_xgboost(xgboost.XGBRegressor, "pair"), "drops its base value"),
        (lambda: graph(stump(prefix="class", base_values=[5.0], **ONE_LEAF)), "drops its base value"),
        (lambda: graph(stump(prefix="class", classes=[0, 1, 2], weights=(-1.0, -2.0))), "no weight for a class"),
        (lambda: graph(stump(prefix="class", weights=(0.8, 0.2, 0.3, 0.7), **BOTH_CLASSES)), "contradict"),
        (lambda: graph(*nodes("Log x z"), stump(source="z")), "only approximates"),
        (lambda: graph(stump(), *nodes("Mul yy z")), "two predictions"),
        (lambda: graph(stump(), *nodes("Div cy z"), constants={"c": 1}), "divides by a prediction"),
        (lambda: graph(helper.make_node("ArgMax", "x", "z", axis=1), stump(source="z")), "only for binning"),
        (lambda: graph(stump(), *nodes(*(f"Add {a}{a} {b}" for a, b in pairwise("yABCDEFGHIJKLMNOP")))), "in one sum"),
        (stacked, "what other trees predict"),
        (label_apart, "label is not decided by the prediction"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(make, cause):
    with pytest.raises(InputError, match=cause):
        load_model(make())


def test_a_scaler_that_was_exported_from_a_frame():
    fitted = make_pipeline(MinMaxScaler(), ensemble.RandomForestRegressor(**TINY)).fit(ROWS, Y)
    proto = skl2onnx.to_onnx(fitted, ROWS[:1].astype(np.float32))
    assert "FeatureVectorizer" in [node.op_type for node in proto.graph.node]
    model = load_model(proto)
    assert check_parity(proto, model, ROWS.to_numpy()).method == "library"
    inputs = {name: ROWS[[name]].to_numpy(np.float32) for name in ROWS}
    (theirs,) = onnxruntime.InferenceSession(proto.SerializeToString()).run(None, inputs)
    np.testing.assert_allclose(predict(model, ROWS), theirs, rtol=1e-5)
