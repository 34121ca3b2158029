import json
import sys

import lightgbm
import numpy as np
import pytest
import xgboost

from auditor.errors import InputError
from auditor.importers import load_model, parity
from auditor.importers.parity import check_logged, check_parity
from auditor.importers.probes import chosen_splits, probes
from auditor.model.model import Model
from auditor.model.predict import scores
from auditor.model.rows import encode_frame
from tests.support.importing import NUMBERS, table, target

FRAME, Y = table(missing=True)
FRAME = FRAME.astype({"soil": "category"})
NO_ROWS = np.empty((0, 5))


@pytest.fixture(scope="module")
def fitted():
    settings = {"n_estimators": 2, "num_leaves": 12, "min_child_samples": 5, "min_data_per_group": 5, "verbose": -1}
    return lightgbm.LGBMClassifier(**settings).fit(FRAME, target(Y, "binary"))


def edited(model, change):
    document = json.loads(model.canonical)
    change(document)
    return Model(document)


def visited(model, row):
    """Each split that the row reaches, and whether it takes yes there."""
    n, answers = model.nodes, {}
    for node in n.start[:-1]:
        while n.feature[node] >= 0:
            feature, x = model.features[n.feature[node]], row[n.feature[node]]
            low, high = feature.missing_range or (1, 0)
            if np.isnan(x) or low <= x <= high:
                answers[node] = n.missing[node]
            else:
                answers[node] = x <= n.number[node] if feature.numeric else x in n.sets[int(n.number[node])]
            node = node + 1 if answers[node] else n.no[node]
    return answers


@pytest.mark.parametrize("zero_as_missing", [False, True])
def test_probes_reach_their_split_and_take_both_branches(zero_as_missing):
    settings = {"n_estimators": 6, "min_child_samples": 2, "min_data_per_group": 2, "verbose": -1}
    model = load_model(lightgbm.LGBMRegressor(**settings, zero_as_missing=zero_as_missing).fit(FRAME, Y))
    made = probes(model, encode_frame(model.features, FRAME), chosen_splits(model, 10**6))
    taken = {(node, visited(model, row)[node]) for node, row in made}
    assert taken == {(node, side) for node in np.flatnonzero(model.nodes.feature >= 0) for side in (False, True)}


def test_every_threshold_that_is_one_float_off_is_caught_without_rows(fitted):
    model = load_model(fitted)
    nodes = json.loads(model.canonical)["trees"][0]["nodes"]
    numeric = [i for i, node in enumerate(nodes) if isinstance(node, list) and node[0] != "soil" and node[1] < 1e30]
    assert len(numeric) > 5
    for index in numeric:
        for direction in (-np.inf, np.inf):
            moved = [*nodes[:index], [nodes[index][0], np.nextafter(nodes[index][1], direction), nodes[index][2]]]
            wrong = edited(model, lambda d: d["trees"][0].update(nodes=moved + nodes[index + 1 :]))  # noqa: B023
            with pytest.raises(InputError, match="differs from LightGBM at the probe"):
                check_parity(fitted, wrong, NO_ROWS)


def first_split(document, name):
    return next(n for tree in document["trees"] for n in tree["nodes"] if isinstance(n, list) and n[0] == name)


@pytest.mark.parametrize(
    ("change", "what"),
    [
        (lambda d: d["outputs"][0].update(base=1e-9), "score"),
        (lambda d: d["link"].update(scale=1.000001), "prediction"),
        (lambda d: first_split(d, "soil")[1].pop(), "score"),
        (lambda d: first_split(d, "soil").append(not first_split(d, "soil").pop()), "score"),
        (lambda d: first_split(d, "slope").append(not first_split(d, "slope").pop()), "score"),
    ],
    ids=["base", "link", "label", "missing label", "missing number"],
)
def test_other_faults_are_caught_without_rows(fitted, change, what):
    with pytest.raises(InputError, match=f"its {what} is"):
        check_parity(fitted, edited(load_model(fitted), change), NO_ROWS)


def test_a_wrong_cutoff_is_caught():
    from sklearn.tree import DecisionTreeClassifier

    tree = DecisionTreeClassifier(max_depth=2).fit(FRAME[NUMBERS], target(Y, "binary"))
    with pytest.raises(InputError, match="differs from scikit-learn"):
        check_parity(tree, edited(load_model(tree), lambda d: d.update(cutoff=0.001)), np.empty((0, 3)))


def test_what_was_compared_is_reported(fitted, monkeypatch):
    model = load_model(fitted)
    X = encode_frame(model.features, FRAME)
    result = check_parity(fitted, model, X)
    assert (result.method, result.library, result.rows, result.splits) == ("library", "LightGBM", 300, 22)
    assert result.probes > 2 * 22 and "every split" in str(result)
    assert result.largest_difference >= np.abs(scores(model, X)[:, 0] - fitted.predict(FRAME, raw_score=True)).max()
    monkeypatch.setattr(parity, "MOST_WORK", 70)
    assert "10 of 22 splits" in str(check_parity(fitted, model, X))


def test_without_the_library_a_file_loads_and_parity_says_why_not(fitted, tmp_path, monkeypatch):
    path = tmp_path / "model.txt"
    fitted.booster_.save_model(path)
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    model = load_model(path)
    result = check_parity(path, model, NO_ROWS)
    assert (result.method, result.reason) == ("none", "LightGBM is not installed")
    assert check_parity(model, model, NO_ROWS).method == "none"
    path.write_text(path.read_text() + "\n")
    with pytest.raises(InputError, match="has changed"):
        check_parity(path, model, NO_ROWS)


@pytest.mark.parametrize(
    "written", ["{:.2f}".format, "{:.4g}".format, "{:.3e}".format, str, float, lambda v: round(float(v), 3)]
)
def test_logged_predictions_are_compared_to_their_digits(written):
    regressor = xgboost.XGBRegressor(n_estimators=5, objective="reg:gamma").fit(FRAME[NUMBERS], np.exp(Y / 3))
    model, logged = load_model(regressor), regressor.predict(FRAME[NUMBERS])
    X, cells = encode_frame(model.features, FRAME), ["", *map(written, logged[1:])]
    assert check_logged(model, X, cells).rows == 299
    cells[7] = written(logged[7] * np.float32(1.002) + np.float32(0.011))
    with pytest.raises(InputError, match=r"row 7: .* 1 of 299 rows differ"):
        check_logged(model, X, cells)
    cells[7] = "n/a"
    with pytest.raises(InputError, match=r"row 7: .* not a number"):
        check_logged(model, X, cells)


def test_logged_classes(fitted):
    model, logged = load_model(fitted), fitted.predict(FRAME)
    X = encode_frame(model.features, FRAME)
    assert check_logged(model, X, logged).method == "logged"
    assert check_logged(model, X, fitted.predict_proba(FRAME)[:, 1]).rows == 300
    with pytest.raises(InputError, match="the log has 'high', but the model's classes are 0, 1"):
        check_logged(model, X, ["high"] * 300)
    logged[3] ^= 1
    with pytest.raises(InputError, match="row 3: the log has the class"):
        check_logged(model, X, logged)
    with pytest.raises(InputError, match="no row has"):
        check_logged(model, X, [None] * 300)
