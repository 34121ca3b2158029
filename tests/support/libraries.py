"""Scores straight from the source libraries, called as a user would call them.

Nothing here imports treeproof, so a fault in an importer, or in the way that it calls its library, cannot cancel out.
"""

import json

import numpy as np
import pandas as pd


def scores_of_file(path, frame):
    """The raw scores, as rows × outputs, of a model file for a frame of numbers and labels, with NaN for missing."""
    if path.suffix == ".txt":
        raw = _lightgbm_scores(path, frame)
    elif path.suffix == ".onnx":
        raw = _onnx_scores(path, frame)
    elif path.suffix == ".skops":
        raw = _sklearn_scores(path, frame)
    elif path.suffix == ".ubj" or "learner" in json.loads(path.read_bytes()):
        raw = _xgboost_scores(path, frame)
    else:
        raw = _catboost_scores(path, frame)
    return np.asarray(raw, np.float64).reshape(len(frame), -1)


def _with_categories(frame):
    return frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))


def _xgboost_scores(path, frame):
    import xgboost

    booster = xgboost.Booster(model_file=path)
    rounds = int(booster.attr("best_iteration") or booster.num_boosted_rounds() - 1) + 1
    data = _with_categories(frame) if booster.feature_names else frame.to_numpy()
    matrix = xgboost.DMatrix(data, enable_categorical=True)
    return booster.predict(matrix, output_margin=True, iteration_range=(0, rounds))


def _lightgbm_scores(path, frame):
    import lightgbm

    booster = lightgbm.Booster(model_file=path)
    raw = booster.predict(_with_categories(frame), raw_score=True)
    if booster.dump_model()["average_output"]:  # a random forest's raw score is the sum, not the mean
        return raw / booster.current_iteration()
    return raw


def _catboost_scores(path, frame):
    import catboost

    return catboost.CatBoost().load_model(str(path), format="json").predict(frame, "RawFormulaVal")


def _sklearn_scores(path, frame):
    """For regressors without a link. The archives are our own samples, so their types are trusted."""
    import skops.io

    estimator = skops.io.load(path, trusted=skops.io.get_untrusted_types(file=path))
    return estimator.predict(frame if hasattr(estimator, "feature_names_in_") else frame.to_numpy())


def _onnx_scores(path, frame):
    """For a graph with one float32 input and one score. onnxruntime gives raw scores only without post_transform."""
    import onnx
    import onnxruntime

    proto = onnx.load(path)
    for node in proto.graph.node:
        for attribute in [each for each in node.attribute if each.name == "post_transform"]:
            node.attribute.remove(attribute)
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    outputs = session.run(None, {session.get_inputs()[0].name: frame.to_numpy(np.float32)})
    return pd.DataFrame(outputs[-1]).iloc[:, -1]  # a binary classifier's score is that of its second class
