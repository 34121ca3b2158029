"""Questions about a model whose link is a chain, against brute force with scipy's functions and in float32."""

import math
import random
from decimal import Decimal

import numpy as np
import pytest
from scipy import special, stats
from sklearn.preprocessing import PowerTransformer

from auditor import Auditor, InputError, load_model
from auditor.model.link import doubt_of
from auditor.trusted.model import read_link
from auditor.trusted.reading import Invalid
from tests.support.ensembles import covered, inputs, random_document
from tests.support.pairs import checked, confirm, pairs, scorer

pytestmark = pytest.mark.filterwarnings("ignore:column .* as unseen")

XS, YS = [0.1, 0.3, 0.55, 0.6, 0.9], [0, 0.2137, 0.2137, 0.7, 0.93]


def affine(times, plus=0):
    return {"name": "affine", "times": times, "plus": plus}


def named(*names):
    return [{"name": name} for name in names]


def undone(power, x):
    return PowerTransformer()._yeo_johnson_inverse_transform(np.atleast_1d(x), power)[0]


# Each has its stages, and the same function as a library would compute it, in the type of its argument.
CHAINS = {
    "isotonic": (
        [affine(0.03), *named("sigmoid"), {"name": "table", "x": XS, "y": YS}],
        lambda s: np.interp(special.expit(s * 0.03), XS, YS),
    ),
    "platt": (
        [affine(0.03), *named("sigmoid"), affine(5, -3), *named("sigmoid")],
        lambda s: special.expit(5 * special.expit(s * 0.03) - 3),
    ),
    "expm1": ([affine(0.01), *named("exp"), affine(1, -1)], lambda s: np.expm1(s * 0.01)),
    "points": (
        [affine(-0.02), *named("sigmoid", "logit"), affine(-29, 487), {"name": "clip", "low": 450, "high": 520}],
        lambda s: np.clip(487 - 29 * special.logit(special.expit(s * -0.02)), 450, 520),
    ),
    "log": ([affine(1, 300), *named("log")], lambda s: np.log(s + 300)),
    "normal": ([affine(0.02), *named("normal")], lambda s: stats.norm.cdf(s * 0.02)),
    "power": ([affine(0.004), {"name": "yeo_johnson", "power": -0.3}], lambda s: undone(-0.3, s * 0.004)),
    "power 0": ([affine(0.01), {"name": "yeo_johnson", "power": 0}], lambda s: undone(0, s * 0.01)),
}


def chained(seed, name, **options):
    stages, function = CHAINS[name]
    document = random_document(seed, **options) | {"version": 2, "link": {"name": "chain", "stages": stages}}
    score = scorer(document)
    return document, lambda x: float(function(np.float64(score(x))))


@pytest.mark.parametrize("name", CHAINS)
def test_the_bounds_of_a_chain_hold_what_float32_gives_and_the_checker_agrees(name):
    document, _ = chained(0, name)
    link = load_model(document).link
    trusted = read_link(link.to_json(), roundoff=2**-24)
    for score in np.random.default_rng(0).uniform(-200, 200, 25).astype(np.float32):
        in_float32, in_float64 = (float(CHAINS[name][1](each)) for each in (score, np.float64(score)))
        exact = Decimal(float(score))
        least, middle, most = (link.bound(exact, way * doubt_of("float32")) for way in (-1, 0, 1))
        assert least <= in_float32 <= most
        assert float(most - least) < 1e-3 * (1 + abs(in_float64))
        assert [float(middle), float(link(float(score)))] == pytest.approx([in_float64] * 2, rel=1e-11, abs=1e-13)
        for way, bound in zip((-1, 0, 1), (least, middle, most)):
            assert abs(trusted.chained(exact, way) - bound) < 1e-50


@pytest.mark.parametrize("name", CHAINS)
def test_bounds_and_explanations(name, tmp_path):
    for seed in range(1 if name == "normal" else 3):
        rng, (document, predict) = random.Random(seed), chained(seed, name)
        auditor, every = Auditor(document), inputs(document)
        low, high = min(map(predict, every)), max(map(predict, every))
        for limits, status in (
            ({"at_least": low - 1e-9, "at_most": high + 1e-9}, "proven"),
            ({"at_most": high - 1e-9}, "refuted"),
            ({"at_least": low + 1e-9}, "refuted"),
        ):
            found = auditor.bound(**limits)
            assert found.status == status, (seed, limits)
            confirm(found, tmp_path)
        assert [found.range.lower, found.range.upper] == pytest.approx([low, high])

        row, width = rng.choice(every), 0.3137 * (high - low) + 1e-6
        explained = auditor.explain(row, within=width)
        assert all(abs(predict(x) - predict(row)) <= width for x in covered(document, explained.term))
        assert checked(explained.certificate, tmp_path).status == 0


@pytest.mark.parametrize("name", ["isotonic", "platt", "points"])
def test_changes_in_the_prediction_and_in_the_decision(name, tmp_path):
    for seed in range(4):
        rng, (document, predict) = random.Random(seed), chained(seed, name)
        auditor, vary = Auditor(document), [rng.choice(document["features"])["name"]]
        moves = [(predict(x), predict(y)) for x, y in pairs(document, auditor.term(None), vary)]
        largest = max(after - before for before, after in moves)
        for limit in (0.99 * largest + 1e-6, 1.01 * largest + 1e-6):
            found = auditor.sensitivity(vary, at_most=limit, exact=False)
            assert found.status == ("proven" if limit > largest else "refuted"), seed
            confirm(found, tmp_path)
        cutoff = rng.choice(moves)[0] + 1e-6
        found = auditor.sensitivity(vary, decision=True, cutoff=cutoff)
        assert found.status == ("refuted" if any(a < cutoff < b for a, b in moves) else "proven"), seed
        confirm(found, tmp_path)


def test_a_limit_on_a_level_stretch_is_undecided_unless_it_is_exact():
    document = chained(0, "isotonic")[0] | {"outputs": [{"name": "p"}], "trees": [{"nodes": [0]}]}  # sigmoid gives 0.5
    assert Auditor(document).bound(at_most=YS[1]).status == "undecided"
    assert Auditor(document | {"trees": [{"nodes": [-500]}]}).bound(at_least=0).status == "proven"
    clipped = chained(0, "points")[0] | {"trees": [{"nodes": [500]}]}
    assert Auditor(clipped).bound(at_most=520).status == "proven"


def test_a_cutoff_on_a_level_stretch_proves_no_decision():
    features = [{"name": "x", "type": "numeric", "missing": False}]
    document = chained(0, "isotonic", features=features)[0] | {"trees": [{"nodes": [["x", 0], -10, -11]}]}
    assert Auditor(document).sensitivity("x", decision=True, cutoff=YS[1]).status == "undecided"
    assert Auditor(document).sensitivity("x", decision=True, cutoff=YS[1] + 1e-4).status == "proven"


def test_an_unused_feature_changes_no_probability_and_an_infinite_prediction_is_refused(tmp_path):
    features = [{"name": name, "type": "numeric"} for name in "xy"]
    document = chained(0, "platt", features=features)[0] | {"trees": [{"nodes": [["x", 0], -10, 30]}]}
    found = Auditor(document, nodes=10_000).sensitivity("y", probability=True)
    assert (found.exact, found.upper) == (True, 0)
    confirm(found, tmp_path)
    with pytest.raises(InputError, match="can be infinite"):
        Auditor(document | {"link": {"name": "chain", "stages": named("log")}}).sensitivity("x", at_most=1)


def test_a_fall_in_score_on_a_level_stretch_is_not_called_a_fall_in_the_prediction():
    features = [{"name": "x", "type": "numeric", "missing": False}]
    document = chained(0, "isotonic", features=features)[0] | {"trees": [{"nodes": [["x", 0], -10, -11]}]}
    found = Auditor(document).monotone("x")
    assert found.status == "refuted" and "lowers the score" in found.sentence


def test_two_calibrations_are_compared_in_predictions_and_never_in_scores(tmp_path):
    for seed in range(3):
        (new, predict), (old, predict_old) = chained(seed, "isotonic"), chained(seed, "platt")
        auditor, every = Auditor(new), inputs(new)
        changes = [abs(predict(x) - predict_old(x)) for x in every]
        for factor, status in ((0.99, "refuted"), (1.01, "proven")):
            found = auditor.drift(old, at_most=factor * max(changes), exact=False, rows=every)
            assert (found.status, found.rows.affected) == (status, sum(c > factor * max(changes) for c in changes))
            confirm(found, tmp_path)
        swaps = any((predict(x) > 0.33) != (predict_old(x) > 0.33) for x in every)
        assert auditor.drift(old, decision=True, cutoff=0.33).status == ("refuted" if swaps else "proven")
    for options in ({}, {"at_most": 0}, {"at_most": 1, "raw": True}):
        with pytest.raises(InputError, match="new calibration"):
            auditor.drift(old, **options)


@pytest.mark.parametrize("link", [{"name": "sigmoid", "scale": 0.03}, {"name": "identity"}], ids=str)
def test_a_calibrated_model_is_compared_with_a_plain_one_in_either_order(link, tmp_path):
    calibrated, predict = chained(1, "isotonic")
    plain, score, every = calibrated | {"link": link}, scorer(calibrated), inputs(calibrated)
    theirs = [special.expit(0.03 * score(x)) if "scale" in link else score(x) for x in every]
    largest = max(abs(predict(x) - y) for x, y in zip(every, theirs))
    for new, old in ((calibrated, plain), (plain, calibrated)):
        for factor, status in ((0.99, "refuted"), (1.01, "proven")):
            found = Auditor(new).drift(old, at_most=factor * largest, exact=False)
            assert found.status == status
            confirm(found, tmp_path)
        with pytest.raises(InputError, match="new calibration"):
            Auditor(new).drift(old, at_most=0)


@pytest.mark.parametrize(
    ("stages", "cause"),
    [
        ([affine(-1)], "falls"),
        ([affine(0)], "multiplies by 0"),
        ([{"name": "table", "x": [0, 1], "y": [1, 0]}], "never fall"),
        ([{"name": "table", "x": [0, 0], "y": [0, 1]}], "must rise"),
        ([{"name": "table", "x": [0, 1], "y": [0]}], "same number"),
        ([{"name": "clip", "low": 1, "high": 0}], "lower end"),
        ([{"name": "exp", "times": 2}], "no other key"),
        ([{"name": "affine", "times": 2}], "times and plus"),
        ([affine(math.inf)], "finite"),
        ([], "empty"),
    ],
)
def test_a_malformed_chain_is_refused_by_the_loader_and_by_the_checker(stages, cause):
    link = {"name": "chain", "scale": 1, "stages": stages}
    with pytest.raises(InputError, match=cause):
        load_model(random_document(0) | {"version": 2, "link": link})
    with pytest.raises(Invalid):
        read_link(link, roundoff=2**-53)


def test_a_model_has_the_oldest_version_that_can_hold_it():
    document = chained(0, "platt")[0]
    assert load_model(document).version == 2
    assert load_model(random_document(0) | {"version": 2}).sha256 == load_model(random_document(0)).sha256
    with pytest.raises(InputError, match="needs version 2"):
        load_model(document | {"version": 1})
