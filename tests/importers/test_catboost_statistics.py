"""CatBoost's target statistics, against CatBoost on every combination of labels and sides of the borders."""

import copy
import itertools
import json

import catboost
import numpy as np
import pandas as pd
import pytest

from auditor import Auditor
from auditor.errors import InputError
from auditor.importers import catboost_expanding, catboost_tables, load_model
from auditor.importers.parity import check_parity
from auditor.model.predict import scores
from auditor.model.rows import encode_frame
from tests.support.importing import target

pytestmark = pytest.mark.filterwarnings("ignore:column .* as unseen")  # which they are meant to be
LABELS = {"soil": ["clay", "peat", "sand", "silt", "NA"], "crop": ["oat", "rye", "NA"], "zone": [3, 5, 8, 13]}
LABELS["tilled"] = ["yes", "no"]  # so few that CatBoost tests them one by one
# CatBoost combines no features in fewer than 200 iterations, unless it is told to.
SMALL = {"iterations": 12, "depth": 4, "max_ctr_complexity": 4, "border_count": 3, "model_size_reg": 0}
SMALL |= {"verbose": 0, "allow_writing_files": False, "thread_count": 1, "learning_rate": 0.5}


def training_table():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"slope": random.normal(size=400)})
    frame = frame.assign(**{name: random.choice(labels, len(frame)) for name, labels in LABELS.items()})
    frame.loc[:40, "slope"] = np.nan
    frame.loc[frame.soil == "peat", "crop"] = "oat"  # leaves combinations of known labels unseen
    heavy = frame.soil.isin(["clay", "NA"])
    y = 2.0 * heavy + 3 * (heavy ^ (frame.crop == "rye")) + 2 * (frame.slope > 0) + 1.5 * (frame.tilled == "no")
    y += 3 * (frame.zone.isin([3, 8]) ^ (frame.slope > 0)) + 3 * ((frame.crop == "oat") ^ (frame.tilled == "no"))
    return frame, y.to_numpy() + random.normal(size=len(frame)) / 10


X, Y = training_table()
EVERY_INPUT = pd.DataFrame(
    itertools.product(
        [np.nan, -2, -0.3, 0.3, 2], *([*labels, 0 if name == "zone" else "new"] for name, labels in LABELS.items())
    ),
    columns=X.columns,
)


def fit(kind="real", **settings):
    learner = catboost.CatBoostRegressor if kind == "real" else catboost.CatBoostClassifier
    return learner(**SMALL | settings).fit(X, target(Y, kind), cat_features=list(LABELS))


def exported(fitted, folder, pool=X):
    fitted.save_model(str(folder / "model.json"), format="json", pool=pool)
    return json.loads((folder / "model.json").read_text())


def assert_exact(model, fitted):
    expected = catboost.CatBoost.predict(fitted, EVERY_INPUT, "RawFormulaVal").reshape(len(EVERY_INPUT), -1)
    np.testing.assert_allclose(scores(model, encode_frame(model.features, EVERY_INPUT)), expected, rtol=0, atol=1e-12)


def ctrs(description):
    return {"simple_ctr": [description], "combinations_ctr": [description]}


@pytest.fixture(scope="module")
def fitted():
    return fit(iterations=30)


@pytest.fixture
def document(fitted, tmp_path):
    return exported(fitted, tmp_path)


def test_combinations_of_every_kind_of_element(fitted, document):
    statistics = document["features_info"]["ctrs"]
    combined = {tuple(element["combination_element"] for element in each["elements"]) for each in statistics}
    label = "cat_feature_value"
    assert {(label,), (label, label), (label, "float_feature"), (label, "cat_feature_exact_value")} <= combined
    model = load_model(document)
    assert_exact(model, fitted)
    parity = check_parity(document, model, None)
    assert (parity.method, parity.splits_skipped) == ("library", 0)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("yes/no", {"nan_mode": "Max"}),
        ("words", {}),
        ("real", {"grow_policy": "Lossguide", "max_leaves": 12, "depth": 6}),
        ("three", {"grow_policy": "Depthwise"}),
        ("real", ctrs("Borders:TargetBorderCount=3:Prior=-2.3:Prior=7.1:CtrBorderCount=200")),
        ("real", ctrs("Buckets:TargetBorderCount=2")),
        ("real", ctrs("Counter:Prior=0.3")),
        ("real", ctrs("BinarizedTargetMeanValue")),
        ("real", {"ctr_leaf_count_limit": 2}),
    ],
    ids=str,
)
def test_tasks_policies_and_types(kind, settings, tmp_path):
    fitted = fit(kind, **settings)
    document = exported(fitted, tmp_path)
    assert document["features_info"]["ctrs"]
    assert_exact(load_model(document), fitted)
    assert_exact(load_model(fitted, categories=LABELS), fitted)  # whose tables are read from the binary format


@pytest.mark.parametrize(
    ("kind", "on_gpu"), [("Counter", "FeatureFreq"), ("BinarizedTargetMeanValue", "FloatTargetMeanValue")]
)
def test_the_types_that_only_a_gpu_trains(kind, on_gpu, tmp_path):
    path = tmp_path / "renamed.json"
    path.write_text(json.dumps(exported(fit(**ctrs(kind)), tmp_path)).replace(kind, on_gpu))
    reloaded = catboost.CatBoost().load_model(str(path), format="json")
    assert_exact(load_model(path), reloaded)
    assert_exact(load_model(reloaded, categories=LABELS), reloaded)


def test_a_statistic_that_equals_a_border_in_float32_is_not_above_it(tmp_path):
    """The border is moved to each label's value, and to the float32 before it."""
    only_soil = fit(iterations=1, depth=1, ignored_features=["slope", "crop", "zone", "tilled"], **ctrs("Borders"))
    document = exported(only_soil, tmp_path)
    (statistic,), (split,) = document["features_info"]["ctrs"], document["oblivious_trees"][0]["splits"]
    statistic |= {"prior_numerator": 0.3, "prior_denomerator": 1.7, "shift": 0.1, "scale": 11.3}
    entries = document["ctr_data"][statistic["identifier"]]["hash_map"]
    for low, high in zip(entries[1::3], entries[2::3]):
        nearly = np.float32(((high + 0.3) / (low + high + 1.7) + 0.1) * 11.3)
        for border in (nearly, np.nextafter(nearly, np.float32(0))):
            statistic["borders"], split["border"] = [float(border)], float(border)
            (tmp_path / "moved.json").write_text(json.dumps(document))
            assert_exact(load_model(document), catboost.CatBoost().load_model(str(tmp_path / "moved.json"), "json"))


def test_mean_values_that_catboost_cannot_read_back(tmp_path):
    fitted = fit(**ctrs("BinarizedTargetMeanValue:TargetBorderCount=3"))
    document = exported(fitted, tmp_path)
    reloaded = catboost.CatBoost().load_model(str(tmp_path / "model.json"), format="json")
    assert not np.allclose(reloaded.predict(X), fitted.predict(X))
    model = load_model(document)
    assert_exact(model, fitted)
    assert "misreads" in " ".join(model.source["notes"])
    assert "give the .cbm file or the fitted model" in check_parity(document, model, None).reason
    assert check_parity(fitted, load_model(fitted, categories=LABELS), None, quick=True).method == "library"


def test_each_counted_column_gets_just_its_own_labels(document):
    model = load_model(document)
    labels = {feature.name: feature.categories for feature in model.features}
    for name in ("soil", "crop", "zone"):
        assert sorted(labels[name]) == sorted(map(str, LABELS[name]))
    assert labels["tilled"][:2] == ("no", "yes") and "clay" in labels["tilled"]
    assert any("has them all: tilled." in note for note in model.source["notes"])


def test_tables_that_were_cut_short_do_not_narrow_the_labels(tmp_path):
    model = load_model(exported(fit(ctr_leaf_count_limit=2), tmp_path))
    assert all(set(map(str, LABELS[feature.name])) <= set(feature.categories) for feature in model.features[1:])


def test_hashes_alone_are_refused_with_advice_that_works(fitted, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="only hashes of some labels of 'soil', 'crop', 'zone'") as refusal:
        load_model(fitted)
    *_, option, export = str(refusal.value).split("`")[1::2]
    monkeypatch.chdir(tmp_path)
    names = {"model": fitted, "X": X, "cat_features": list(LABELS), "load_model": load_model}
    exec(export, names)
    assert_exact(load_model("model.json"), fitted)
    assert_exact(eval(f"load_model(model, {option})", names), fitted)


@pytest.mark.parametrize(
    "train",
    [
        lambda: catboost.CatBoostRegressor(**SMALL, loss_function="MultiRMSE").fit(X, target(Y, "pair"), list(LABELS)),
        lambda: fit(simple_ctr=["Borders:TargetBorderCount=1", "Borders:TargetBorderCount=3"], max_ctr_complexity=1),
    ],
    ids=["two targets", "two sets of classes"],
)
def test_tables_that_json_loses(train, tmp_path):
    fitted = train()
    document = exported(fitted, tmp_path)
    reloaded = catboost.CatBoost().load_model(str(tmp_path / "model.json"), format="json")
    assert not np.allclose(reloaded.predict(X), fitted.predict(X))
    with pytest.raises(InputError, match=r"give its \.cbm file or the fitted model"):
        load_model(document)
    with pytest.raises(InputError, match="only hashes") as refusal:
        load_model(fitted)
    assert "pool=" not in str(refusal.value)
    assert_exact(load_model(fitted, categories=LABELS), fitted)


def test_a_sum_of_models_that_saw_different_labels(tmp_path):
    parts = [(X.zone != 13, {}), (X.soil != "clay", {"one_hot_max_size": 4})]
    models = [catboost.CatBoostRegressor(**SMALL | own).fit(X[rows], Y[rows], list(LABELS)) for rows, own in parts]
    total = catboost.sum_models(models, weights=[0.3, 0.7])
    model = load_model(exported(total, tmp_path))
    assert "13" in model.features[3].categories
    assert_exact(model, total)


@pytest.mark.parametrize("one_hot_max_size", [1, 2])
@pytest.mark.parametrize("kind", [bool, str])
def test_a_column_of_truths(kind, one_hot_max_size):
    frame = pd.DataFrame({"tilled": (X.tilled == "yes").astype(kind)})
    fitted = catboost.CatBoostRegressor(**SMALL, one_hot_max_size=one_hot_max_size).fit(frame, Y, ["tilled"])
    model = load_model(fitted, categories={"tilled": frame.tilled.unique()})
    np.testing.assert_allclose(scores(model, encode_frame(model.features, frame))[:, 0], fitted.predict(frame))


def test_one_label_left_out_is_refused(fitted, tmp_path):
    with pytest.raises(InputError, match=r"labels of 'soil'\."):
        load_model(fitted, categories=LABELS | {"soil": LABELS["soil"][1:]})
    with pytest.raises(InputError, match=r"labels of 'zone'\."):
        load_model(exported(fitted, tmp_path, X[X.zone != 13]))


def test_a_path_asks_nothing_that_it_already_knows(fitted):
    """Every leaf of a rewritten tree can be reached. Trees with plain splits alone are written as CatBoost has them."""
    model = load_model(fitted, categories=LABELS)
    nodes = model.nodes
    rows = encode_frame(model.features, EVERY_INPUT)

    def walk(node, rows):
        assert len(rows)
        if nodes.feature[node] >= 0:
            values = rows[:, nodes.feature[node]]
            if nodes.feature[node] == 0:
                yes = np.where(np.isnan(values), nodes.missing[node], values <= nodes.number[node])
            else:
                yes = np.isin(values, list(nodes.sets[int(nodes.number[node])]))
            walk(node + 1, rows[yes])
            walk(nodes.no[node], rows[~yes])

    for start, end in itertools.pairwise(nodes.start):
        if np.isin(nodes.feature[start:end], [1, 2, 3]).any():
            walk(start, rows)


def test_a_proven_bound_is_catboosts_highest_prediction(fitted, document):
    highest = fitted.predict(EVERY_INPUT).max()
    audit = Auditor(load_model(document))
    assert audit.bound(at_most=highest + 1e-6).status == "proven"
    assert audit.bound(at_most=highest - 1e-6).status == "refuted"


@pytest.mark.parametrize(("module", "limit"), [(catboost_expanding, "MOST_NODES"), (catboost_tables, "MOST_SUMS")])
def test_past_a_limit_the_remedy_is_to_combine_nothing(module, limit, document, tmp_path, monkeypatch):
    simple_fit = fit(iterations=30, max_ctr_complexity=1)
    simple = exported(simple_fit, tmp_path)
    monkeypatch.setattr(module, limit, len(load_model(document).nodes.no) - 1 if limit == "MOST_NODES" else 1)
    with pytest.raises(InputError, match="max_ctr_complexity=1"):
        load_model(document)
    assert_exact(load_model(simple), simple_fit)


def test_too_many_listed_labels_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(catboost_expanding, "MOST_LABELS", 10)
    with pytest.raises(InputError, match="10 listed labels; merge the rarest labels"):
        load_model(exported(fit(max_ctr_complexity=1), tmp_path))


def first_statistic(document):
    return document["features_info"]["ctrs"][0]


def first_table(document):
    return document["ctr_data"][first_statistic(document)["identifier"]]


@pytest.mark.parametrize(
    ("part", "change", "cause"),
    [
        (first_statistic, {"novelty": 1}, "key 'novelty'"),
        (first_table, {"novelty": 1}, "key 'novelty'"),
        (lambda document: first_statistic(document)["elements"][0], {"novelty": 1}, "key 'novelty'"),
        (lambda document: first_statistic(document)["elements"][0], {"combination_element": "new"}, "element 'new'"),
        (lambda document: first_statistic(document)["elements"][0], {"cat_feature_index": -1}, "must combine"),
        (first_statistic, {"ctr_type": "Buckets"}, "not the one that its identifier names"),
        (first_statistic, {"target_border_idx": 1}, "does not count"),
        (first_table, {"hash_stride": 1}, "in rows of 1"),
        (first_table, {"hash_map": ["7", 1, 1] * 2}, "lists a key twice"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_understood_is_refused(part, change, cause, document):
    edited = copy.deepcopy(document)
    part(edited).update(change)
    with pytest.raises(InputError, match=cause):
        load_model(edited)


def test_combinations_are_found_as_by_trying_them_all():
    random = np.random.default_rng(0)
    candidates = [random.integers(0, 2**32, size, np.uint32) for size in (5, 3, 7)] + [np.array([0, 1], np.uint32)]
    candidates[0][1] = candidates[0][0]  # so that combinations share keys

    def key(values):
        total = 0
        for value in np.array(values, np.uint32).view(np.int32).tolist():
            total = 0x4906BA494954CB65 * (total + 0x4906BA494954CB65 * value) % 2**64
        return total

    every = list(itertools.product(*(each.tolist() for each in candidates)))
    keys = sorted({key(values) for values in every[::4]})
    found = catboost_tables.find_combinations(np.array(keys, np.uint64), candidates)
    expected = [(keys.index(key(values)), list(values)) for values in every if key(values) in keys]
    assert sorted(zip(found.row.tolist(), found.values.tolist())) == sorted(expected)
