"""Limits in probability, in money and in percent, pairs of cut-offs, and probabilities under softmax."""

import math
import random
from itertools import product

import pytest

from auditor import Auditor, InputError, load_model
from auditor.model.curves import rise_curve
from auditor.model.space import Space
from tests.support.ensembles import covered, inputs, random_document
from tests.support.pairs import STATUS, checked, classifier, confirm, pairs, random_where, scorer
from tests.support.paths import LOAN
from tests.support.tied import INPUTS, Tied

pytestmark = pytest.mark.filterwarnings("ignore:column .* as unseen")

SCALE = 0.03
LINKS = {
    "sigmoid": lambda x: 1 / (1 + math.exp(-x)),
    "exp": math.exp,
    "softplus": lambda x: math.log1p(math.exp(x)),
    "signed_square": lambda x: x * abs(x),
}


def linked(seed, link, **options):
    """A random model with this link, and its prediction for output 0 by plain arithmetic."""
    document = random_document(seed, outputs=3 if link == "softmax" else 1, **options)
    document = (classifier(document) if link == "softmax" else document) | {"link": {"name": link, "scale": SCALE}}
    score = scorer(document)

    def predict(x):
        if link != "softmax":
            return LINKS[link](SCALE * score(x))
        weights = [math.exp(SCALE * score(x, output)) for output in range(3)]
        return weights[0] / sum(weights)

    return document, predict


def around(rng, figure):
    """A limit that is near the figure, and the status that it must get."""
    factor = rng.choice([0.5, 0.999, 1.001, 2]) if figure > 1e-9 else math.inf
    return (figure * factor if figure > 1e-9 else 0.01), "proven" if factor > 1 else "refuted"


def assert_exactly(found, figure):
    assert found.exact
    assert found.lower == pytest.approx(figure, rel=1e-9, abs=1e-12)
    assert found.upper == pytest.approx(figure, rel=1e-8, abs=1e-11)


@pytest.mark.parametrize(("solver", "seeds"), [("search", 25), ("z3", 3)])
@pytest.mark.parametrize("link", [*LINKS, "softmax"])
def test_sensitivity_in_the_units_of_the_prediction(link, solver, seeds, tmp_path):
    for seed in range(seeds):
        rng, (document, predict) = random.Random(seed), linked(seed, link)
        vary, where = [rng.choice(document["features"])["name"]], random_where(document, rng)
        auditor = Auditor(document, solver=solver)
        every = pairs(document, auditor.term(where), vary)
        largest = max(predict(y) - predict(x) for x, y in every)
        limit, status = around(rng, largest)
        rows = rng.choices(inputs(document), k=12) if seed % 2 else None
        found = auditor.sensitivity(vary, at_most=limit, where=where, rows=rows, output=0)
        assert (found.status, found.units) == (status, "output"), seed
        assert_exactly(found, largest)
        confirm(found, tmp_path)
        if rows:
            moved = [x for x, y in every if abs(predict(y) - predict(x)) > limit]
            assert found.rows.affected == sum(row in moved for row in rows), seed
        quick = auditor.sensitivity(vary, at_most=limit, where=where, output=0, exact=False)
        assert quick.status == status
        confirm(quick, tmp_path)


@pytest.mark.parametrize("link", ["sigmoid", "exp", "softmax"])
def test_drift_in_the_units_of_the_prediction(link, tmp_path):
    for seed in range(15):
        document, predict = linked(seed, link)
        previous, predicted_before = linked(seed + 100, link, features=document["features"])
        largest = max(abs(predict(x) - predicted_before(x)) for x in inputs(document))
        limit, status = around(random.Random(seed), largest)
        found = Auditor(document).drift(previous, at_most=limit, output=0)
        assert found.status == status, seed
        assert_exactly(found, largest)
        confirm(found, tmp_path)


def test_percent_is_of_where_a_rise_starts_or_of_the_previous_model(tmp_path):
    for seed in range(25):
        rng, (document, predict) = random.Random(seed), linked(seed, "exp")
        previous, predicted_before = linked(seed + 100, "exp", features=document["features"])
        auditor, feature = Auditor(document), rng.choice(document["features"])["name"]
        rise = max(100 * (predict(y) / predict(x) - 1) for x, y in pairs(document, auditor.term(), [feature]))
        drift = max(100 * abs(predict(x) / predicted_before(x) - 1) for x in inputs(document))
        rows = rng.choices(inputs(document), k=8) if seed % 2 else None
        for ask, subject, largest in ((auditor.sensitivity, feature, rise), (auditor.drift, previous, drift)):
            limit, status = around(rng, largest)
            found = ask(subject, percent=limit, rows=rows)
            assert (found.status, found.units) == (status, "percent"), seed
            assert_exactly(found, largest)
            confirm(found, tmp_path)


def constant(score, **more):
    document = random_document(0, features=[{"name": "x", "type": "numeric"}])
    return document | {"outputs": [{"name": "y", "base": 0}], "trees": [{"output": 0, "nodes": [score]}], **more}


def test_a_fall_of_just_under_the_percentage_keeps_it():
    exp = {"link": {"name": "exp"}}
    assert Auditor(constant(math.log(0.951), **exp)).drift(constant(0, **exp), percent=5).status == "proven"
    assert Auditor(constant(math.log(1.051), **exp)).drift(constant(0, **exp), percent=5).status == "refuted"


@pytest.mark.parametrize("off", [-1e-9, 0, 1e-9])
def test_a_limit_within_the_librarys_rounding_is_undecided(off, tmp_path):
    float32 = {"link": {"name": "sigmoid"}, "sum": {"precision": "float32"}}
    found = Auditor(constant(1, **float32)).drift(constant(0, **float32), at_most=LINKS["sigmoid"](1) - 0.5 + off)
    assert (found.status, found.reason) == ("undecided", "rounding")
    confirm(found, tmp_path)


@pytest.mark.parametrize("link", ["sigmoid", "softmax"])
@pytest.mark.parametrize("nodes", [0, 2000])
def test_with_little_budget_the_range_still_holds(link, nodes, tmp_path):
    for seed in range(15):
        document, predict = linked(seed, link)
        auditor, feature = Auditor(document, nodes=nodes), document["features"][0]["name"]
        largest = max(predict(y) - predict(x) for x, y in pairs(document, auditor.term(), [feature]))
        found = auditor.sensitivity(feature, probability=True, output=0)
        assert found.lower - 1e-12 <= largest <= found.upper + 1e-12
        assert found.status == ("proven" if found.exact else "undecided")
        checked(found.certificate, tmp_path)


@pytest.mark.parametrize("link", LINKS)
def test_a_corner_bounds_every_pair_of_scores_below_it(link):
    space = Space(load_model(constant(300, link={"name": link, "scale": SCALE})))
    curve, rng = rise_curve(space, (0, 0), 0, 1), random.Random(0)
    for _ in range(40):
        gap, most, least = (rng.randint(-100, 200) for _ in range(3))
        scores = product(range(-least, 301, 1), range(-300, most + 1, 1))
        rises = [
            LINKS[link](SCALE * y) - LINKS[link](SCALE * x) for x, y in scores if 0 <= y - x == min(gap, most + least)
        ]
        corner = [each << space.grid.k for each in (gap, most, least)]
        bound = float(curve.exactly(corner))
        assert curve.roughly(corner) == pytest.approx(bound, abs=1e-9)
        assert max(rises, default=0) - 1e-9 <= bound <= max(rises, default=0) + 1e-3


@pytest.mark.parametrize(("low", "high", "limit"), [(-(2.0**54), 1, 0.6), (-(2.0**40), 2.0**-14, 0.50001)])
def test_a_huge_leaf_does_not_swallow_a_small_one(low, high, limit, tmp_path):
    document = constant(0, link={"name": "sigmoid"})
    document["trees"] = [{"output": 0, "nodes": [["x", 0, False], low, high]}]
    found = Auditor(document).sensitivity("x", at_most=limit)
    assert found.status == "refuted"
    assert_exactly(found, LINKS["sigmoid"](high))
    confirm(found, tmp_path)


def test_a_tiny_change_is_not_called_exact_at_another_size():
    document = constant(0, link={"name": "sigmoid"})
    document["trees"] = [
        {"output": 0, "nodes": [["x", 0, False], -36, -34]},
        {"output": 0, "nodes": [["x", 1, False], 0, -9]},
    ]
    found = Auditor(document).sensitivity("x", probability=True)
    assert found.exact and found.upper == pytest.approx(math.exp(-34) - math.exp(-43), rel=1e-8, abs=0)


def test_narrowing_the_range_never_loses_the_proof(tmp_path):
    """Leaves that cancel allow scores far above any that occur, where rounding is worth a great deal."""
    document = constant(0, link={"name": "exp"}, sum={"precision": "float32"})
    document["features"].append({"name": "u", "type": "boolean"})
    cancelling = [{"output": 0, "nodes": [["x", 0, False], sign * 20, 0]} for sign in (1, -1)]
    document["trees"] = [*cancelling, {"output": 0, "nodes": [["x", 1, False], 3, ["u", [True], False], 0.5, 0]}]
    found = Auditor(document).sensitivity("u", at_most=5)
    assert found.status == "proven"
    assert_exactly(found, math.exp(0.5) - 1)
    assert checked(found.certificate, tmp_path).established.ceiling.in_library < 0.66


def test_under_formulas_and_rules(tmp_path):
    for seed in range(12):
        tied = Tied(seed)
        document = tied.document | {"link": {"name": "sigmoid", "scale": SCALE}}
        auditor = Auditor(document, tied.features, rules=[text for text, _ in tied.rules])
        by_rest = {}
        for x, score in tied.table:
            by_rest.setdefault(repr([x[name] for name in INPUTS[1:]]), []).append(LINKS["sigmoid"](SCALE * score))
        found = auditor.sensitivity("a", probability=True)
        assert_exactly(found, max(max(each) - min(each) for each in by_rest.values()))
        confirm(found, tmp_path)


@pytest.mark.parametrize(("solver", "seeds"), [("search", 60), ("z3", 10)])
def test_a_pair_of_cutoffs(solver, seeds, tmp_path):
    statuses = set()
    for seed in range(seeds):
        rng, document = random.Random(seed), random_document(seed)
        previous = random_document(seed + 100, features=document["features"])
        auditor, score, score_before = Auditor(document, solver=solver), scorer(document), scorer(previous)
        feature = rng.choice(document["features"])["name"]
        low = score(rng.choice(inputs(document)))  # so that some score meets it exactly
        high = low + rng.choice([10, 40, 80])
        rows = rng.choices(inputs(document), k=10) if seed % 2 else None
        varied = [(x, score(x), score(y)) for x, y in pairs(document, auditor.term(), [feature])]
        replaced = [(x, score(x), score_before(x)) for x in inputs(document)]
        for ask, subject, every in ((auditor.sensitivity, feature, varied), (auditor.drift, previous, replaced)):
            jumping = [x for x, *both in every if min(both) <= low and max(both) >= high]
            found = ask(subject, decision=True, cutoff=[low, high], rows=rows)
            assert found.status == ("refuted" if jumping else "proven"), seed
            assert not rows or found.rows.affected == sum(row in jumping for row in rows)
            confirm(found, tmp_path)
            statuses.add(found.status)
    assert statuses == {"proven", "refuted"}


def test_a_jump_to_the_very_cutoff_is_undecided_where_the_library_rounds():
    float32 = {"sum": {"precision": "float32"}}
    found = Auditor(constant(1.1, **float32)).drift(constant(0.1, **float32), decision=True, cutoff=(0.5, 1.1))
    assert (found.status, found.reason) == ("undecided", "rounding")


@pytest.mark.parametrize(("solver", "seeds"), [("search", 30), ("z3", 4)])
def test_the_probability_of_one_class(solver, seeds, tmp_path):
    for seed in range(seeds):
        rng, (document, predict) = random.Random(seed), linked(seed, "softmax")
        auditor, where = Auditor(document, solver=solver), random_where(document, rng)
        within = covered(document, auditor.term(where))
        lowest, highest = min(map(predict, within)), max(map(predict, within))
        reach = auditor.evaluate(where, output=0, probability=True)
        assert reach.exact and (reach.lower, reach.upper) == pytest.approx((lowest, highest), rel=1e-8)
        assert list(map(predict, reach.witnesses)) == pytest.approx([lowest, highest])
        assert checked(reach.certificate, tmp_path).status == STATUS["proven"]

        at_least, at_most = lowest * rng.choice([0.999, 0.999, 1.001]), highest * rng.choice([0.999, 1.001, 1.001])
        if at_least > at_most:
            continue
        rows = rng.choices(within, k=6) if seed % 2 else None
        found = auditor.bound(where, at_least=at_least, at_most=at_most, output=0, rows=rows, extremes=seed % 3 == 0)
        assert found.status == ("proven" if at_least < lowest and highest < at_most else "refuted"), seed
        assert not found.witness or not at_least <= predict(found.witness) <= at_most
        assert not rows or found.rows.affected == sum(not at_least <= predict(row) <= at_most for row in rows)
        confirm(found, tmp_path)


def test_with_no_budget_a_probability_still_has_sound_bounds(tmp_path):
    for seed in range(15):
        document, predict = linked(seed, "softmax", trees=18)
        reach = Auditor(document, nodes=0).evaluate(output=0, probability=True)
        assert all(reach.lower - 1e-12 <= predict(x) <= reach.upper + 1e-12 for x in inputs(document))
        checked(reach.certificate, tmp_path)


def test_a_raw_claim_shows_scores():
    document = constant(0, link={"name": "sigmoid"})
    document["trees"] = [{"output": 0, "nodes": [["x", 0, False], -1, 6.25]}]
    found = Auditor(document).bound(at_most=2, raw=True)
    assert (found.status, found.score, found.range.scores) == ("refuted", 6.25, (-1, 6.25))
    assert found.prediction == pytest.approx(LINKS["sigmoid"](6.25))
    assert "The score is 6.25 for" in found.sentence and "The score ranges over exactly [-1, 6.25]" in found.sentence
    assert "0.998" not in found.sentence
    assert Auditor(document).sensitivity("x", at_most=2, raw=True).witness.scores == [-1, 6.25]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"percent": 5}, "needs the exp link"),
        ({"probability": True}, "needs the sigmoid or the softmax link"),
        ({"percent": 5, "at_most": 1}, "do not go together"),
        ({"decision": True, "cutoff": [0.7, 0.3]}, "the lower first"),
        ({"cutoff": [0.3, 0.7]}, "belongs to `decision`"),
    ],
)
def test_what_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        Auditor(LOAN).sensitivity("married", **options)
