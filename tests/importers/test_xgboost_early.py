"""XGBoost's old binary format, and early stopping in files that do not say how many trees an iteration has."""

import json
import struct

import numpy as np
import pytest
import treelite
import xgboost

from auditor.errors import InputError
from auditor.importers import load_model
from auditor.importers.parity import check_parity
from auditor.model.predict import predict
from tests.support.importing import NUMBERS, table, target, unnamed

FRAME, Y = table(missing=True)
X = unnamed(FRAME[NUMBERS])
ROWS = xgboost.DMatrix(X.to_numpy())


def trained(kind="real", rounds=3, **settings):
    settings = {"max_depth": 2, "nthread": 1, "base_score": 0.25, **settings}
    return xgboost.train(settings, xgboost.DMatrix(X.to_numpy(), target(Y, kind)), rounds)


def text(words):
    return struct.pack("<Q", len(words)) + words.encode()


def as_binary(booster, release=(1, 7), mark=b"binf", base=0.25, attributes=(), ending=b""):
    """The file that this release would have saved."""
    learner = json.loads(booster.save_raw("json"))["learner"]
    forest = learner["gradient_booster"]["model"]
    classes = int(learner["learner_model_param"]["num_class"])
    parts = [mark, struct.pack("<fIiiiII108x", base, 3, classes, len(attributes) > 0, 0, *release)]
    parts += [text(learner["objective"]["name"]), text("gbtree"), struct.pack("<ii152x", len(forest["trees"]), 1)]
    for tree in forest["trees"]:
        keys = "parents left_children right_children split_indices default_left split_conditions"
        nodes = list(zip(*(tree[key] for key in keys.split())))
        parts.append(struct.pack("<iiiii128x", 1, len(nodes), 0, 0, 3))
        for parent, left, right, feature, default_left, number in nodes:
            parts.append(struct.pack("<iiiIf", parent, left, right, feature | default_left << 31, number))
        parts.append(bytes(16 * len(nodes)))
    parts.append(np.array(forest["tree_info"], "<i4").tobytes())
    if attributes:
        parts += [struct.pack("<Q", len(attributes)), *(text(key) + text(value) for key, value in attributes)]
    return b"".join([*parts, ending])


@pytest.fixture
def write(tmp_path):
    def written(data):
        (tmp_path / "model").write_bytes(data)
        return tmp_path / "model"

    return written


def assert_predicts(model, expected):
    np.testing.assert_allclose(predict(model, X), np.reshape(expected, (len(X), -1)), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    ("kind", "settings", "file"),
    [
        ("real", {}, {}),
        ("three", {"objective": "multi:softprob", "num_class": 3}, {"release": (1, 0), "mark": b""}),
        ("binary", {"objective": "binary:logistic"}, {"release": (1, 5)}),
        ("binary", {"objective": "binary:logistic"}, {"release": (0, 0), "mark": b"", "base": np.log(1 / 3)}),
        ("three", {"objective": "count:poisson"}, {"release": (0, 0), "base": np.log(0.25), "ending": text("0.7")}),
    ],
    ids=str,
)
def test_a_binary_file_predicts_as_its_booster_and_as_treelite_reads_it(kind, settings, file, write):
    booster = trained(kind, **settings)
    path = write(as_binary(booster, **file))
    model = load_model(path)
    assert_predicts(model, booster.predict(ROWS))
    second_opinion = treelite.frontend.load_xgboost_model_legacy_binary(path)
    assert_predicts(model, treelite.gtil.predict(second_opinion, X.to_numpy(np.float32)))
    result = check_parity(path, model, None)
    assert result.method == "library" or "no longer loads its old binary format" in result.reason


def test_a_binary_file_that_starts_like_json(write):
    (base,) = struct.unpack("<f", b"{L\0?")
    booster = trained(base_score=base)
    assert_predicts(load_model(write(as_binary(booster, (1, 0), b"", base))), booster.predict(ROWS))


def test_a_binary_file_keeps_its_best_iteration(write):
    booster = trained()
    path = write(as_binary(booster, attributes=[("best_iteration", "1")]))
    assert_predicts(load_model(path), booster.predict(ROWS, iteration_range=(0, 2)))


def test_a_binary_file_that_is_cut_off_or_damaged(write):
    data = as_binary(trained(rounds=1), attributes=[("note", "kept")])
    for length in range(0, len(data), 7):
        with pytest.raises(InputError):
            load_model(write(data[:length]))
    with pytest.raises(InputError, match="damaged at byte"):
        load_model(write(data + b"\0"))
    refused = 0
    for place in range(7, len(data), 4):  # the high byte of each word, which makes a length huge
        try:
            load_model(write(data[:place] + b"\x7f" + data[place + 1 :]))
        except InputError:
            refused += 1
    assert refused > 100


def test_logitraw_from_a_release_that_may_read_it_either_way(write):
    with pytest.raises(InputError, match=r"1\.3\.0 and 1\.3\.1"):
        load_model(write(as_binary(trained("binary", objective="binary:logitraw"), (1, 3))))


def before_1_6(booster, **attributes):
    document = json.loads(booster.save_raw("json")) | {"version": [1, 5, 2]}
    forest = document["learner"]["gradient_booster"]["model"]
    del forest["iteration_indptr"], forest["gbtree_model_param"]["num_parallel_tree"]
    document["learner"]["attributes"] = attributes
    return document


@pytest.mark.parametrize(
    ("kind", "settings", "attributes"),
    [
        ("real", {}, {}),
        ("real", {"num_parallel_tree": 2}, {"best_ntree_limit": "4"}),
        ("real", {"num_parallel_tree": 2}, {"scikit_learn": '{"n_estimators": 3, "best_ntree_limit": 4}'}),
        ("three", {"num_parallel_tree": 2, "objective": "multi:softprob", "num_class": 3}, {}),
    ],
    ids=str,
)
def test_the_size_of_an_iteration_is_worked_out(kind, settings, attributes):
    booster = trained(kind, **settings)
    document = before_1_6(booster, best_iteration="1", **attributes)
    model = load_model(document)
    assert_predicts(model, booster.predict(ROWS, iteration_range=(0, 2)))
    assert check_parity(document, model, None).method == "library"
    assert any("stops sooner" in note for note in model.source["notes"]) == bool(settings)


def test_an_iteration_whose_size_is_open_is_refused():
    booster = trained(num_parallel_tree=2)
    document = before_1_6(booster, best_iteration="1")
    with pytest.raises(InputError, match="does not show how many trees"):
        load_model(document)
    assert_predicts(load_model(document, all_trees=True), booster.predict(ROWS))
