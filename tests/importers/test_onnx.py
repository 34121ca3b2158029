import lightgbm
import numpy as np
import onnxmltools
import onnxruntime
import pandas as pd
import pytest
import skl2onnx
import xgboost
from onnx import TensorProto, helper, numpy_helper
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
)

from auditor.errors import InputError
from auditor.importers import load_model
from tests.support.importing import NUMBERS, assert_matches, picked, table, target, unnamed

SMALL = {"n_estimators": 4, "max_depth": 3, "random_state": 0}
FULL, Y = table()
GAPS, Y_GAPS = table(missing=True)
X = unnamed(GAPS[NUMBERS])
TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(int64)": np.int64, "tensor(string)": object}


def run(proto, rows):
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    inputs = session.get_inputs()
    feed = {
        i.name: (rows if len(inputs) == 1 else rows[[i.name]]).fillna({"soil": ""}).to_numpy(TYPES[i.type])
        for i in inputs
    }
    return [pd.DataFrame(out).to_numpy() for out in session.run(None, feed)]


def check(proto, frame):
    model = assert_matches(proto, frame, linked=lambda rows: run(proto, rows)[-1])
    if model.classes:
        assert picked(model, frame) == run(proto, frame)[0].ravel().tolist()
    return model


@pytest.mark.parametrize(
    ("steps", "kind", "dtype"),
    [
        ([ensemble.RandomForestRegressor(**SMALL)], "pair", np.float32),
        ([ensemble.RandomForestClassifier(**SMALL)], "yes/no", np.float32),
        ([ensemble.ExtraTreesClassifier(**SMALL)], "words", np.float32),
        ([ensemble.GradientBoostingClassifier(**SMALL)], "binary", np.float32),
        ([ensemble.GradientBoostingClassifier(**SMALL)], "three", np.float32),
        ([SimpleImputer(), StandardScaler(), ensemble.GradientBoostingRegressor(**SMALL)], "real", np.float32),
        ([MinMaxScaler(), RobustScaler(), MaxAbsScaler(), ensemble.RandomForestRegressor(**SMALL)], "real", np.float32),
        ([StandardScaler(), ensemble.GradientBoostingRegressor(**SMALL)], "real", np.float64),
    ],
    ids=lambda value: str(value)[:50],
)
def test_skl2onnx(steps, kind, dtype, tmp_path):
    data = FULL[NUMBERS].to_numpy(dtype)
    proto = skl2onnx.to_onnx(make_pipeline(*steps).fit(data, target(Y, kind)), data[:1])
    if dtype is np.float64:  # skl2onnx declares doubles, which the operator never gives
        proto.graph.output[0].type.tensor_type.elem_type = TensorProto.FLOAT
    model = check(proto, X)
    assert {f.precision for f in model.features} == {dtype.__name__}
    (tmp_path / "model").write_bytes(proto.SerializeToString())
    assert np.array_equal(load_model(tmp_path / "model").nodes.number, model.nodes.number)


@pytest.mark.parametrize(
    ("soil", "missing", "other"),
    [
        (OneHotEncoder(), False, False),
        (OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1), False, True),
        (
            make_pipeline(
                SimpleImputer(missing_values="", strategy="most_frequent"),
                OneHotEncoder(handle_unknown="ignore", drop="first"),
            ),
            True,
            True,
        ),
    ],
    ids=["one-hot", "ordinal", "imputed"],
)
def test_a_column_transformer(soil, missing, other):
    frame = FULL.rename(columns={"net drift": "drift"}).astype({"slope": np.float32, "load": np.float32})
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    parts = (numbers, ["slope", "load"]), (MinMaxScaler(), ["drift"]), (soil, ["soil"]), (OneHotEncoder(), ["zone"])
    fitted = make_pipeline(
        make_column_transformer(*parts), ensemble.RandomForestRegressor(4, max_depth=6, random_state=0)
    )
    proto = skl2onnx.to_onnx(fitted.fit(frame, Y), frame[:1])
    rows = [
        frame,
        frame[:40].assign(slope=np.nan),
        *[frame[:40].assign(soil=np.nan)] * missing,
        *[frame[:40].assign(soil="chalk")] * other,
    ]
    model = check(proto, pd.concat(rows).astype({"slope": float, "load": float}))
    assert [(f.name, f.missing, f.other) for f in model.features[3:]] == [
        ("soil", missing, other),
        ("zone", False, False),
    ]


@pytest.mark.parametrize(
    ("estimator", "kind"),
    [
        (lightgbm.LGBMRegressor(**SMALL, verbose=-1), "real"),
        (lightgbm.LGBMRegressor(**SMALL, verbose=-1, objective="poisson"), "positive"),
        (lightgbm.LGBMRegressor(**SMALL, verbose=-1, boosting_type="rf", subsample=0.7, subsample_freq=1), "real"),
        (lightgbm.LGBMClassifier(**SMALL, verbose=-1), "binary"),
        (lightgbm.LGBMClassifier(**SMALL, verbose=-1), "words"),
        (xgboost.XGBRegressor(**SMALL), "real"),
        (xgboost.XGBRegressor(**SMALL, objective="count:poisson"), "positive"),
        (xgboost.XGBClassifier(**SMALL), "binary"),
        (xgboost.XGBClassifier(**SMALL), "three"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_onnxmltools(estimator, kind):
    convert = onnxmltools.convert_xgboost if isinstance(estimator, xgboost.XGBModel) else onnxmltools.convert_lightgbm
    fitted = estimator.fit(X.to_numpy(), target(Y_GAPS, kind))
    check(convert(fitted, initial_types=[("x", FloatTensorType([None, 3]))]), X)


def test_lightgbms_sets_of_codes():
    frame = unnamed(GAPS[["slope", "zone"]].assign(many=(Y_GAPS * 7).astype(int) % 40))
    fitted = lightgbm.LGBMRegressor(n_estimators=4, min_child_samples=3, min_data_per_group=3, cat_smooth=1, verbose=-1)
    fitted.fit(frame.to_numpy(), Y_GAPS, categorical_feature=[1, 2])
    proto = onnxmltools.convert_lightgbm(fitted, initial_types=[("x", FloatTensorType([None, 3]))])
    model = check(proto, pd.concat([frame, frame.assign(f1=np.nan), frame.assign(f2=99)]))
    assert [f.type for f in model.features] == ["numeric", "categorical", "categorical"]
    assert len(model.nodes.number) <= 4 * 61


def graph(*nodes, version=3, constants=()):
    outputs = [
        helper.make_tensor_value_info(n, TensorProto.INT64 if n == "label" else TensorProto.FLOAT, None)
        for n in nodes[-1].output
    ]
    given = [helper.make_tensor_value_info("x", TensorProto.FLOAT, [None, 1])]
    fixed = [numpy_helper.from_array(np.float32([value]), name) for name, value in dict(constants).items()]
    sets = [helper.make_opsetid("", 18), helper.make_opsetid("ai.onnx.ml", version)]
    return helper.make_model(helper.make_graph(nodes, "g", given, outputs, fixed), opset_imports=sets, ir_version=9)


def stump(mode="BRANCH_LEQ", flag=0, weights=(0.25, 0.75), prefix="target", source="x", classes=(5, 7), **more):
    nodes = {"treeids": [0] * 3, "nodeids": [7, 1, 2], "featureids": [0] * 3, "modes": [mode, "LEAF", "LEAF"]}
    nodes |= {
        "values": [0.1, 0.0, 0.0],
        "truenodeids": [1, 0, 0],
        "falsenodeids": [2, 0, 0],
        "missing_value_tracks_true": [flag, 0, 0],
    }
    leaves = {"treeids": [0, 0], "nodeids": [1, 2], "ids": [0, 0], "weights": weights}
    given = {f"nodes_{k}": v for k, v in nodes.items()} | {f"{prefix}_{k}": v for k, v in leaves.items()}
    if prefix == "class":
        given["classlabels_int64s"] = classes
        return helper.make_node("TreeEnsembleClassifier", [source], ["label", "y"], domain="ai.onnx.ml", **given | more)
    return helper.make_node("TreeEnsembleRegressor", [source], ["y"], domain="ai.onnx.ml", n_targets=1, **given | more)


LINE = pd.DataFrame({"f0": [np.nan, -3, 0, 0.1, 1, 2, 2.5, 3, 40]})


@pytest.mark.parametrize("mode", ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"])
@pytest.mark.parametrize("flag", [0, 1])
def test_every_comparison_plain_and_after_a_falling_scale(mode, flag):
    check(graph(stump(f"BRANCH_{mode}", flag)), LINE)
    check(
        graph(
            helper.make_node("Div", ["x", "c"], ["z"]), stump(f"BRANCH_{mode}", flag, source="z"), constants={"c": -3}
        ),
        LINE,
    )


@pytest.mark.parametrize("weights", [(0.25, 0.75), (-0.25, 0.25)])
@pytest.mark.parametrize("transform", ["NONE", "LOGISTIC"])
@pytest.mark.parametrize("more", [{}, {"base_values": [0.125]}, {"class_ids": [1, 1]}], ids=str)
def test_binary_classifiers_decide_as_onnxruntime_does(weights, transform, more):
    check(graph(stump(weights=weights, prefix="class", post_transform=transform, **more)), LINE)


def test_what_follows_a_regressor():
    assert check(graph(stump(post_transform="LOGISTIC", aggregate_function="AVERAGE")), LINE).link.name == "identity"
    after = [
        helper.make_node(op, given, [made])
        for op, given, made in [("Mul", "cy", "u"), ("Sub", "uc", "v"), ("Sigmoid", "v", "w")]
    ]
    assert check(graph(stump(base_values=[1.0]), *after, constants={"c": -0.3}), LINE).link.name == "sigmoid"


@pytest.mark.parametrize("operator", ["Mul", "Div"])
def test_a_base_of_zero_takes_the_sign_of_a_factor_since_the_models_hash_shows_it(operator):
    model = check(graph(stump(), helper.make_node(operator, "yc", "z"), constants={"c": -2}), LINE)
    assert b'"base":-0.0' in model.canonical


@pytest.mark.parametrize("members", [[0, 2, 40], [-3, 1, 2]])
@pytest.mark.parametrize("flag", [0, 1])
def test_membership(members, flag):
    tensors = {"nodes_modes": np.uint8([6]), "nodes_splits": np.float32([0]), "leaf_weights": np.float32([1, 2])}
    tensors["membership_values"] = np.float32([*members, np.nan])
    lists = {
        "featureids": [0],
        "truenodeids": [0],
        "trueleafs": [1],
        "falsenodeids": [1],
        "falseleafs": [1],
        "missing_value_tracks_true": [flag],
    }
    given = {k: numpy_helper.from_array(v) for k, v in tensors.items()} | {f"nodes_{k}": v for k, v in lists.items()}
    node = helper.make_node(
        "TreeEnsemble", "x", "y", domain="ai.onnx.ml", n_targets=1, leaf_targetids=[0, 0], tree_roots=[0], **given
    )
    assert check(graph(node, version=5), LINE.round()).features[0].categories == tuple(members)
    node.input[0] = "z"
    with pytest.raises(InputError, match="only on category codes"):
        load_model(graph(helper.make_node("Div", "xc", "z"), node, version=5, constants={"c": 2}))


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ([stump(aggregate_function="MAX")], "MAX is not supported"),
        ([stump(post_transform="PROBIT")], "PROBIT is not supported"),
        ([stump(prefix="class", class_ids=[0, 1])], "binary classifier"),
        ([stump(nodes_falsenodeids=[7, 0, 0])], "cycle"),
        ([stump(nodes_falsenodeids=[9, 0, 0])], "does not exist"),
        ([stump(nodes_featureids=[1, 0, 0])], "does not exist"),
        ([stump(target_nodeids=[1, 1])], "listed twice"),
        ([helper.make_node("Sin", "x", "z"), stump(source="z")], "Sin before the trees"),
        ([helper.make_node("Mul", "xx", "z"), stump(source="z")], "combines several inputs"),
        ([stump(), helper.make_node("Abs", "y", "z")], "Abs after the trees"),
        ([stump(), helper.make_node("Add", "yx", "z")], "Add after the trees"),
        ([helper.make_node("Abs", "x", "y")], "0 tree operators"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(nodes, cause):
    with pytest.raises(InputError, match=cause):
        load_model(graph(*nodes))
