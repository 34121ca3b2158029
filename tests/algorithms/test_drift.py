import copy
import json
import random

import numpy as np
import pandas as pd
import pytest

from auditor import Auditor, InputError
from tests.support.ensembles import covered, evaluate, inputs, random_document
from tests.support.pairs import classifier, confirm, random_where
from tests.support.paths import LOAN


def releases(seed, outputs=1):
    """A model, and one with some of its trees, shuffled, one of them refitted, and some of its own."""
    rng, new = random.Random(seed), random_document(seed, outputs=outputs)
    old = random_document(seed + 1000, trees=outputs, outputs=outputs, features=new["features"])
    old["trees"] += copy.deepcopy(rng.sample(new["trees"], rng.randint(0, len(new["trees"]))))
    old["trees"][-1]["nodes"][-1] += 10
    rng.shuffle(old["trees"])
    return rng, new, old, random_where(new, rng)


@pytest.mark.parametrize(("solver", "seeds"), [("search", 60), ("z3", 15)])
def test_largest_difference_and_decisions_match_brute_force(solver, seeds, tmp_path):
    for seed in range(seeds):
        rng, new, old, where = releases(seed)
        auditor, limit, cutoff = Auditor(new, solver=solver), rng.choice([0, 50, 100]), rng.randint(-120, 120) + 0.5
        scores = [(x, evaluate(new, x), evaluate(old, x)) for x in covered(new, auditor.term(where))]
        largest, rows = max(abs(a - b) for _, a, b in scores), rng.choices(inputs(new), k=9) if seed % 2 else None
        result = auditor.drift(old, at_most=limit, where=where, rows=rows)
        assert (result.lower, result.upper) == (largest, largest), seed
        assert result.status == ("proven" if largest <= limit else "refuted")
        assert not rows or result.rows.affected == sum(rows.count(x) for x, a, b in scores if abs(a - b) > limit)
        x = result.witness.inputs[0]
        assert result.witness.predictions == (evaluate(new, x), evaluate(old, x))
        assert abs(evaluate(new, x) - evaluate(old, x)) == largest
        confirm(result, tmp_path)
        changed = [x for x, a, b in scores if (a > cutoff) != (b > cutoff)]
        result = auditor.drift(old, decision=True, cutoff=cutoff, where=where, rows=rows)
        assert result.status == ("refuted" if changed else "proven"), seed
        assert not rows or result.rows.affected == sum(row in changed for row in rows)
        confirm(result, tmp_path)


def test_classes_match_brute_force(tmp_path):
    seen = set()
    for seed in range(30):
        rng, new, old, _ = releases(seed, outputs=3)
        for i, (a, b) in enumerate(zip(new["outputs"], old["outputs"])):
            a["base"] = b["base"] = i + 10 * rng.randint(-15, 15)
        winners = [[np.argmax([evaluate(d, x, o) for o in range(3)]) for x in inputs(new)] for d in (new, old)]
        result = Auditor(classifier(new)).drift(classifier(old), decision=True)
        assert result.status == ("proven" if winners[0] == winners[1] else "refuted"), seed
        confirm(result, tmp_path)
        seen.add(result.status)
    assert seen == {"proven", "refuted"}


def test_thresholds_categories_and_features_may_differ(tmp_path):
    old = json.loads(LOAN.read_text())
    old["features"][1]["categories"] = ["retired", "self-employed", "unemployed", "employed"]
    old["features"].append({"name": "age", "type": "numeric"})
    old["trees"][0]["nodes"][0][1] = 1100
    old["trees"].append({"nodes": [["age", 30], 0, ["status", ["retired"]], 9000, -5]})
    result = Auditor(LOAN).drift(old, where="age > 40")
    assert (result.upper, result.exact) == (755, True)  # the new model accepts no retired applicant
    assert 1000 < result.witness.inputs[0]["income"] <= 1100
    confirm(result, tmp_path)


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 12, (500, 3)).astype(float), columns=["net pay", "age", "debt"])
    return X, X["net pay"] - X["debt"] + rng.normal(0, 2, 500)


def test_a_model_against_itself_needs_no_search(data, tmp_path):
    fitted = pytest.importorskip("xgboost").XGBClassifier(n_estimators=30, n_jobs=1).fit(data[0], data[1] > 0)
    result = Auditor(fitted, nodes=0).drift(fitted, at_most=0)
    assert (result.status, result.upper, result.exact) == ("proven", 0, True)
    confirm(result, tmp_path)
    result = Auditor(fitted, nodes=8).drift(fitted, decision=True)
    assert result.status == "proven"
    confirm(result, tmp_path)


def test_two_libraries(data, tmp_path):
    (X, y), xgboost, lightgbm = data, pytest.importorskip("xgboost"), pytest.importorskip("lightgbm")
    new = xgboost.XGBRegressor(n_estimators=8, max_depth=3, n_jobs=1).fit(X, y)
    old = lightgbm.LGBMRegressor(n_estimators=8, n_jobs=1, verbose=-1).fit(X, y)
    result = Auditor(new, {"*": {"min": 0, "max": 11, "integer": True, "missing": False}}).drift(old)
    every = pd.DataFrame(np.indices((12, 12, 12)).reshape(3, -1).T.astype(float), columns=X.columns)
    assert result.exact
    assert result.upper == pytest.approx(abs(new.predict(every) - old.predict(every)).max(), abs=result.allowance)
    confirm(result, tmp_path)


@pytest.mark.parametrize("kind", ["XGBRegressor", "XGBClassifier"])
def test_a_model_against_its_onnx_export(kind, data, tmp_path):
    (X, y), xgboost, tools = data, pytest.importorskip("xgboost"), pytest.importorskip("onnxmltools")
    from onnxmltools.convert.common.data_types import FloatTensorType

    fitted = getattr(xgboost, kind)(n_estimators=30, n_jobs=1).fit(X, y > 0)
    auditor, path = Auditor(fitted), tmp_path / "export.onnx"
    fitted.get_booster().feature_names = None  # the converter takes no names
    path.write_bytes(
        tools.convert_xgboost(fitted, initial_types=[("input", FloatTensorType([None, 3]))]).SerializeToString()
    )
    result = auditor.drift(path, at_most=1e-5, raw=True, rows=X)
    assert (result.status, result.exact, result.rows.affected) == ("proven", True, 0)
    assert "read as net pay" in result.sentence
    confirm(result, tmp_path)
    names = [f.name for f in Auditor(path).model.features]
    crossed = auditor.drift(path, at_most=0.1, raw=True, rows=X, exact=False, rename=dict(zip(names, X.columns[::-1])))
    assert crossed.status == "refuted"
    confirm(crossed, tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"link": {"name": "exp"}}, "links differ"),
        ({"features": [{"name": "status", "type": "boolean"}]}, "incompatible"),
        ({"features": [{"name": "age", "type": "numeric"}]}, "share no feature"),
        ({"outputs": [{"name": "low"}, {"name": "high"}]}, "no output 'amount'"),
    ],
)
def test_models_that_cannot_be_compared(change, message):
    with pytest.raises(InputError, match=message):
        Auditor(LOAN).drift(json.loads(LOAN.read_text()) | {"trees": [{"nodes": [1]}]} | change)


def test_swapped_classes_are_refused():
    document = random_document(1)
    with pytest.raises(InputError, match="different places"):
        Auditor(document | {"classes": ["no", "yes"]}).drift(document | {"classes": ["yes", "no"]}, decision=True)
