"""A column that two models take in different forms: the rewritten model must predict as the original does."""

import itertools
import json

import lightgbm
import numpy as np
import onnxmltools
import pandas as pd
import pytest
from onnxmltools.convert.common.data_types import FloatTensorType

from auditor import Auditor
from auditor.errors import InputError
from auditor.importers import load_model
from auditor.model import recoding
from auditor.model.model import Model
from auditor.model.predict import predict
from auditor.model.rows import encode_frame
from auditor.model.two_models import shared_space

pytestmark = pytest.mark.filterwarnings("ignore:.*as unseen by the model")

SOILS = ["silt", "clay", "peat", "sand"]


def model_of(feature, *trees, library="ONNX"):
    return Model(
        {
            "format": "treeproof-model",
            "version": 1,
            "source": {"library": library},
            "features": [{"name": "x", **feature}],
            "outputs": [{"name": "y"}],
            "trees": [{"nodes": nodes} for nodes in trees or [[0]]],
        }
    )


def categorical(labels, other=True):
    return {"type": "categorical", "categories": labels, "other": other}


def every_test(labels):
    """A tree for each set of labels and each way of a missing value, weighted so that no two faults cancel."""
    sets = [list(some) for size in range(len(labels) + 1) for some in itertools.combinations(labels, size)]
    tests = itertools.product(sets, [False, True])
    return [[["x", some, missing], 2.0**place, 0] for place, (some, missing) in enumerate(tests)]


def values(model, column):
    return predict(model, pd.DataFrame({"x": pd.Series(column, dtype=object)})).ravel().tolist()


NUMBER = {"type": "numeric"}
COMPARISONS = [[["x", t, t > 1], 2.0**place, 0] for place, t in enumerate([-1, 0, 0.5, 2, 9])]


@pytest.mark.parametrize(
    ("ours", "theirs", "trees", "given", "meant"),
    [
        (categorical([0, 2, 5]), NUMBER, COMPARISONS, [0, 2, 5], [0, 2, 5]),
        (categorical([0, 2]), NUMBER | {"missing_range": [2, 2]}, COMPARISONS, [0, 2], [0, 2]),
        (categorical(SOILS), NUMBER, COMPARISONS, SOILS, [0, 1, 2, 3]),
        (categorical(SOILS), categorical([1, 3]), every_test([1, 3]), [*SOILS, "chalk"], [0, 1, 2, 3, -1]),
        (categorical([1, 3]), categorical(SOILS), every_test(SOILS), [0, 1, 2, 3, 9], [*SOILS, "chalk"]),
        (NUMBER, categorical(SOILS), every_test(SOILS), [0, 1, 2, 3], SOILS),
        (NUMBER, categorical([-1, 2, 3, 6]), every_test([-1, 2, 3, 6]), range(-3, 9), range(-3, 9)),
    ],
)
def test_the_rewritten_model_predicts_as_the_original(ours, theirs, trees, given, meant):
    previous = model_of(theirs, *trees)
    rewritten = shared_space(model_of(ours), previous).models[1]
    assert values(rewritten, [*given, None]) == values(previous, [*meant, None])
    again = recoding.recoded(previous, json.loads(rewritten.canonical)["source"]["options"]["recode"])
    assert again.canonical == rewritten.canonical

    def encoded(model, column):
        return encode_frame(model.features, pd.DataFrame({"x": pd.Series([*column, None], dtype=object)}))

    restored = recoding.as_before(encoded(rewritten, given), rewritten, previous)
    np.testing.assert_array_equal(restored, encoded(previous, meant))


@pytest.mark.parametrize(
    ("ours", "previous", "settings", "stated"),
    [
        (categorical([0, 2]), model_of(NUMBER), {}, {"other": True}),
        (categorical([0, 2]), model_of(NUMBER, *COMPARISONS), {}, {"other": False}),
        (NUMBER, model_of(categorical(SOILS)), {}, {"integer": False, "range": [None, None]}),
        (NUMBER, model_of(categorical([4]), *every_test([4])), {}, {"integer": True, "range": [None, None]}),
        (NUMBER, model_of(categorical(SOILS), *every_test(SOILS)), {}, {"integer": True, "range": [0, 3]}),
        (
            NUMBER,
            model_of(categorical(SOILS), *every_test(SOILS)),
            {"*": {"min": 1}, "X": {"max": 7, "integer": False}},
            {"integer": True, "range": [1, 3]},
        ),
    ],
)
def test_the_domain_holds_only_what_means_something_to_both(ours, previous, settings, stated):
    (entry,) = shared_space(model_of(ours), previous, settings).domain_json
    assert {key: entry[key] for key in stated} == stated


@pytest.mark.parametrize(
    ("model", "previous", "cause"),
    [
        (model_of(categorical(SOILS)), model_of(NUMBER, *COMPARISONS, library="XGBoost"), "categorical in one"),
        (model_of(categorical(SOILS)), model_of(categorical([1, 4])), "tests 'x' for 4"),
        (model_of(NUMBER), model_of(categorical([1, 4], other=False), *every_test([1])), "other order"),
    ],
)
def test_refusals(model, previous, cause):
    with pytest.raises(InputError, match=cause):
        shared_space(model, previous)


def test_copies_are_limited(monkeypatch):
    monkeypatch.setattr(recoding, "_MOST_COPIES", 100)
    deep = [["x", [1, 3], False]] * 6 + [1.0] * 7
    with pytest.raises(InputError, match="too many; give the two models in the other order"):
        shared_space(model_of(NUMBER), model_of(categorical([1, 3]), deep))


def source_and_export(ordered, weights):
    """LightGBM on whole numbers of rain, a used column of text and an unused one; and its export."""
    random = np.random.default_rng(0)
    soil = pd.Categorical(random.choice(SOILS, 200), SOILS, ordered=ordered)
    frame = pd.DataFrame({"rain": random.integers(1, 9, 200), "soil": soil, "site": pd.Categorical(["a", "b"] * 100)})
    fitted = lightgbm.LGBMClassifier(n_estimators=3, num_leaves=4, min_data_per_group=5, verbose=-1, n_jobs=1)
    fitted.fit(frame, (frame.rain + np.array(weights)[soil.codes] > 7).astype(int))
    return fitted, onnxmltools.convert_lightgbm(fitted, initial_types=[("x", FloatTensorType([None, 3]))]), frame


@pytest.mark.parametrize("ordered", [False, True])
def test_an_export_is_proven_to_decide_as_its_source_and_another_is_not(ordered):
    fitted, export, _ = source_and_export(ordered, [0, 0, 5, 5])
    _, another, _ = source_and_export(ordered, [0, 5, 5, 5])
    source = load_model(fitted)
    whole = {"*": {"integer": True, "missing": False}}
    for proto, status in [(export, "proven"), (another, "refuted")]:
        assert Auditor(source, features=whole).drift(proto, at_most=1e-5, raw=True).status == status
        assert Auditor(proto, features=whole).drift(source, at_most=1e-5, raw=True).status == status
