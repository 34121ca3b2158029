"""Models and certificates written by hand to mislead. Each is refused, or gets a sentence that is true."""

import hashlib
import json
import math
import re
import sys
from decimal import Decimal, localcontext
from fractions import Fraction
from unittest import mock

import pytest

from auditor import checker
from tests.support.handwritten import (
    ENDS,
    HILL,
    PAIR,
    STEP,
    B,
    C,
    X,
    between,
    bound,
    check,
    difference,
    entry,
    goal,
    grid,
    model,
    refused,
    steps,
    why,
    write,
)


def numbers(text):
    return [Decimal(n) for n in re.findall(r"(?<![\w.])-?(?:\d[\d.]*(?:e[-+]?\d+)?|inf)", text)]


# Model files

SHARED = {"version": 2, "trees": [{"output": "all", "nodes": [0]}]}


def calibrated(*intervals, rows=10, **more):
    outputs = [{"name": "q0.1", "base": 0}, {"name": "q0.9", "base": 0}]
    return model([0], version=2, conformal={"rows": rows, "intervals": list(intervals)}, **more) | {"outputs": outputs}


@pytest.mark.parametrize(
    ("hostile", "fault"),
    [
        (model([["c", ["z"], False], 9, 0], features=[C]), "unknown label"),  # "z" would count as *other*, and give 0
        (model([["b", [False], False], 9, 0], features=[B | {"categories": [True], "other": True}]), "keys"),
        (model([0], features=[C | {"missing_range": [0, 1]}]), "keys"),
        (model([0], features=[C | {"categories": [1, "1"]}]), "twice"),
        (model([0], features=[X, X]), "twice"),
        (model([0], [0], outputs=2, classes=["a", "a"]), "twice"),
        (model([0]) | {"outputs": [{"name": "y", "base": 0}] * 2}, "twice"),
        (model([0]) | {"trees": [{"output": 0, "nodes": [0], "weight": 2}]}, "keys"),
        (model([["x", 0, 1], 0, 0]), "not of type bool"),
        (model([["x", 2**53 + 1, True], 0, 0]), "not a float64"),
        (model([["x", math.nan, True], 0, 0]), "not a float64"),
        (model([["x", 0, True], 0]), "cut off"),
        (model([0, 9]), "after its end"),
        (model([0], version=True), "not of type int"),
        (model([0], version=2), "version"),
        (model([0], outputs=2) | SHARED | {"version": 1}, "version"),
        (model([0], outputs=2, classes=["a", "b"]) | SHARED, "cannot share"),
        (model([0], outputs=2, link="softmax") | SHARED, "cannot share"),
        (model([0]) | {"trees": [{"output": "every", "nodes": [0]}]}, "not of type int"),
        (calibrated([0.1, 0.9, 1]) | {"version": 1}, "version"),
        (calibrated([0.1, 0.9, 1], link="exp"), "no model of quantiles"),
        (calibrated([0.1, 0.9, 1], rows=0), "no rows"),
        (calibrated([0.1, 0.9, 1], [0.1, 0.9, 2]), "twice"),
        (calibrated([0.1, 0.95, 1]), "level that it lacks"),
        (calibrated([0.9, 0.1, 1]), "level that it lacks"),
        (calibrated([0.1, 0.9, math.inf]), "not a float64"),
        (model([0], slack=-1), "malformed"),
        (model([0], link="exp", scale=0), "link is malformed"),
        (model([0], link="cube"), "link is malformed"),
        (model([0], scale=2), "no scale"),
        (model([0], sum={"precision": "float32", "extra_operations": -1, "slack": 0}), "malformed"),
        (model([0], sum={"precision": "float32", "extra_operations": 2**24 - 1, "slack": 0}), "too many operations"),
    ],
)
def test_a_model_that_could_be_read_in_two_ways(hostile, fault, tmp_path):
    refused(fault, tmp_path, hostile, bound(None, 1), proofs=[["."]])


def test_no_score_is_so_low_that_its_exponential_is_negative(tmp_path):
    refused("too large", tmp_path, model([-(2.0**300)], link="exp"), bound(None, -1), proofs=[["."]])
    refused("does not hold", tmp_path, model([-(2.0**99)], link="exp"), bound(None, -1), proofs=[["."]])


# Domains


def test_a_one_hot_group(tmp_path):
    m = model(STEP, [["b", [True], False], 1, 0], features=[X, B])
    group = {"name": "g", "categories": ["p", "q"], "other": True, "missing": False, "one_hot": {"x": "p", "b": "q"}}
    assert check(tmp_path, m, bound(None, 8), [group], proofs=[["0:0 . ."]])
    refused("does not hold", tmp_path, m, bound(1, None), [group], proofs=[["0:0 . 0:1 . ."]])
    assert check(tmp_path, m, bound(1, None), [group | {"other": False}], proofs=[["0:0 . ."]])
    for change, fault in [
        ({"name": "x"}, "column's name"),
        ({"one_hot": {"x": "p", "b": "p"}, "categories": ["p"]}, "twice"),
        ({"one_hot": {"x": "p", "b": None}, "categories": ["p"]}, "not of type"),
        ({"one_hot": {"x": "p", "b": "q", "z": "r"}}, "no model has"),
        ({"categories": ["p", "p"]}, "twice"),
    ]:
        refused(fault, tmp_path, m, bound(None, 9), [group | change], proofs=[["."]])
    refused("listed once", tmp_path, m, bound(None, 9), [group, entry(X)], proofs=[["."]])
    refused(
        "no one-hot",
        tmp_path,
        model([0]),
        bound(0, 0),
        [group | {"one_hot": {"x": "p"}, "categories": [], "missing": True}],
    )
    twins = [group | {"one_hot": {column: "p"}, "categories": ["p"]} for column in "xb"]
    refused("listed once", tmp_path, m, bound(None, 9), twins, proofs=[["."]])
    labelled = group | {"one_hot": {"c": "p"}, "categories": ["p"]}
    refused("no one-hot", tmp_path, model([0], features=[C]), bound(None, 9), [labelled], proofs=[["."]])


def test_a_domain_has_the_models_types(tmp_path):
    for f, wrong, fault in [
        (C, entry(X) | {"name": "c", "missing": False}, "not numeric"),
        (X, entry(C) | {"name": "x", "categories": [], "other": False}, "not categorical"),
        (X, entry(X) | {"integer": 1}, "not of type bool"),
    ]:
        refused(fault, tmp_path, model([0], features=[f]), bound(None, 1), [wrong], proofs=[["."]])


def test_whole_numbers_and_missing_ranges(tmp_path):
    m, whole = model([["x", 0.25, True], 0, ["x", 0.75, True], 8, 0]), [entry(X) | {"integer": True}]
    assert check(tmp_path, m, bound(None, 0), whole, proofs=[["."]])
    refused("does not hold", tmp_path, m, bound(None, 0), proofs=[["."]])
    for x in (0.5, 1.5):
        refused("outside the domain", tmp_path, m, bound(1, 2, kind="counterexample"), whole, witnesses=[{"x": x}])
    m = model(STEP, features=[X | {"missing_range": [-2, -1]}])
    for low, high in [(-3, -2), (-1, 0), (-1.5, -1.5)]:
        refused("does not hold", tmp_path, m, bound(None, 0, between(low, high)), proofs=[["."]])
        assert check(tmp_path, m, bound(None, 0, kind="counterexample"), witnesses=[{"x": max(-2, min(high, -1))}])
    for low, high in [(None, math.nextafter(-2, -3)), (math.nextafter(-1, 0), 0)]:
        assert check(tmp_path, m, bound(None, 0, between(low, high)), proofs=[["."]])


def test_a_label_that_no_model_lists(tmp_path):
    m = model([["c", ["a", "b"], False], 0, 8], features=[C])
    only = {"c": {"categories": ["a"], "other": True, "missing": False}}
    refused("does not hold", tmp_path, m, bound(None, 0, only), proofs=[["."]])
    assert check(tmp_path, m, bound(None, 0, only, "counterexample"), witnesses=[{"c": "z"}])
    narrow = [entry(C) | {"categories": ["a"]}]
    refused("outside the domain", tmp_path, m, bound(1, 2, kind="counterexample"), narrow, witnesses=[{"c": "b"}])
    refused("wrong label", tmp_path, m, bound(None, 0, {"c": only["c"] | {"categories": ["z"], "other": False}}))


def test_a_term_gains_no_cell_that_it_or_the_domain_lacks(tmp_path):
    m, strict = model([["c", ["a"], False], 0, 8], features=[C]), [entry(C) | {"other": False}]
    for domain, other in [(None, False), (strict, True)]:
        only = {"c": {"categories": ["a"], "other": other, "missing": True}}
        assert check(tmp_path, m, bound(None, 0, only), domain, proofs=[["."]])
        only["c"]["categories"] = []
        refused("no input", tmp_path, m, bound(None, 0, only), domain, proofs=[["."]])
    refused("outside the domain", tmp_path, m, bound(1, 2, kind="counterexample"), strict, witnesses=[{"c": "z"}])
    m, whole = model([["x", 0.5, True], 0, 8]), [entry(X) | {"integer": True}]
    refused("no input", tmp_path, m, bound(None, 9, between(0.25, 0.75)), whole, proofs=[["."]])
    assert check(tmp_path, m, bound(None, 0, between(0, 0.75)), whole, proofs=[["."]])


def test_two_models_share_the_inputs_that_both_accept(tmp_path):
    wide, fussy = model([8], features=[X, C, B]), [X | {"missing": False, "precision": "float32"}]
    narrow = model([1], features=[*fussy, C | {"categories": ["a"], "other": False}])
    domain = [entry(fussy[0]), entry(C) | {"categories": ["a"], "other": False}, entry(B)]
    claim, x = difference(wide, -7, vary=[]), {"x": 1e38, "c": "a", "b": True}
    assert check(tmp_path, [wide, narrow], claim, domain, proofs=[["."]], witnesses=[x, {}])
    refused("outside the domain", tmp_path, [wide, narrow], claim, domain, witnesses=[x | {"x": 1e39}, {}])
    refused("cannot be missing", tmp_path, [wide, narrow], claim, [entry(X), *domain[1:]])
    refused("rejects", tmp_path, [wide, narrow], claim, [domain[0], entry(C) | {"other": False}, domain[2]])


def test_text_cannot_pass_for_a_number_or_a_truth_value():
    assert len({checker.say(value) for value in (1, "1", -1, "-1", True, "true", None, "missing")}) == 8


# Rounding


@pytest.mark.parametrize(
    ("m", "delta"),
    [
        (model([1], [2], slack=0.25), Fraction(1, 4)),
        (model([1], [-2], [4], precision="float32"), Fraction(3 * 7, 2**24 - 3)),
        (model([8], sum={"precision": "float32", "extra_operations": 2, "slack": 0}), Fraction(3 * 8, 2**24 - 3)),
        (model([1], [1e-30], [1e-30], [0]), Fraction(2, 2**55)),
        (model([["x", 0, True], 1, 1e-30]), Fraction(1, 2**55)),
        (model([["x", 0, True], 1, -8], precision="float32"), Fraction(8, 2**24 - 1)),
    ],
)
def test_the_allowance(m, delta):
    assert checker.read_model(m).allowance(0, grid(m)) == math.ceil(delta * 2 ** grid(m))


def test_within_the_allowance_nothing_is_proven_or_refuted(tmp_path):
    m, witness = model([4], slack=1), [{"x": 0}]
    for low, high in [(3, None), (None, 5)]:
        assert check(tmp_path, m, bound(low, high), proofs=[["."]])
    for low, high in [(3.001, None), (None, 4.999)]:
        refused("does not hold", tmp_path, m, bound(low, high), proofs=[["."]])
    for low, high in [(5, None), (None, 3)]:
        refused("does not break", tmp_path, m, bound(low, high, kind="counterexample"), witnesses=witness)
    for low, high in [(5.001, None), (None, 2.999)]:
        assert check(tmp_path, m, bound(low, high, kind="counterexample"), witnesses=witness)


LINKS = {
    "exp": math.exp,
    "sigmoid": lambda s: 1 / (1 + math.exp(-s)),
    "softplus": lambda s: math.log1p(math.exp(s)),
    "signed_square": lambda s: s * abs(s),
}


@pytest.mark.parametrize("score", [-1.5, 0.75])
@pytest.mark.parametrize("link", LINKS)
def test_a_limit_must_clear_the_links_own_error(link, score, tmp_path):
    m, y, witness = model([score], link=link, scale=2), LINKS[link](2 * score), [{"x": 0}]
    error = 16 * 2.0**-53 * (abs(y) + (link in ("sigmoid", "softplus")))
    for way in (-1, 1):
        near, far, short, past = ([None, y + way * n * error][::way] for n in (0.7, 1.3, -0.7, -1.3))
        assert check(tmp_path, m, bound(*far), proofs=[["."]])
        refused("does not hold", tmp_path, m, bound(*near), proofs=[["."]])
        refused("does not break", tmp_path, m, bound(*short, kind="counterexample"), witnesses=witness)
        assert check(tmp_path, m, bound(*past, kind="counterexample"), witnesses=witness)


@pytest.mark.parametrize("link", LINKS)
def test_an_inverse_is_an_enclosure(link):
    inverse = checker.read_model(model([0], link=link)).link.inverse
    with localcontext(prec=200):
        for y in (Decimal("0.5"), Decimal("1e-80")):
            true = {"exp": y.ln(), "sigmoid": (y / (1 - y)).ln(), "softplus": (y.exp() - 1).ln()}.get(link, y.sqrt())
            low, high = inverse(Fraction(y))
            assert low < Fraction(true) < high < low + Fraction(1, 10**20)
    for y, way in {"signed_square": [], "sigmoid": [(0, -1), (1, 1)]}.get(link, [(0, -1)]):
        assert inverse(Fraction(y)) == (way * 2**200,) * 2


def test_a_limit_between_two_steps_of_the_grid(tmp_path):
    m, tiny = model(STEP), 1e-30  # the score is 0 where x is 0
    refused("does not hold", tmp_path, m, bound(None, -tiny, between(0, 0)), proofs=[["."]])
    assert check(tmp_path, m, bound(None, -tiny, kind="counterexample"), witnesses=[{"x": 0}])
    claim = bound(0, 0, between(0, 0)) | {"goal": {"output": 0, "class": 0, "cutoff": tiny}}
    assert check(tmp_path, m, claim, proofs=[["."]])


def test_the_doubt_in_an_inverse_counts_against_the_claim(tmp_path):
    m = model([["x", 0, True], 0, 1e-15], link="exp")  # the grid is finer than the enclosure
    space = checker.read_space([checker.read_model(m)], [entry(X)])
    safe, sure = checker.limit_on(space, checker.Score(1, 0, 0), 1)
    with localcontext(prec=99):
        inner, outer = ((1 + way * Decimal(2) ** -49 * (1 + Decimal(2) ** -100)).ln() for way in (-1, 1))
        assert safe <= inner * 2**space.k and outer * 2**space.k < sure + 1
    claim = bound(None, 1e-45, kind="counterexample")
    refused("does not break", tmp_path, model([-103.5], link="exp"), claim, witnesses=[{"x": 0}])  # near underflow


def test_units(tmp_path):
    m, claim = model([1], link="exp"), bound(0, 0)
    assert check(tmp_path, m, claim | {"goal": goal(None, 2, "score")}, proofs=[["."]])
    refused("does not hold", tmp_path, m, claim | {"goal": goal(None, 2)}, proofs=[["."]])
    refused("malformed", tmp_path, m, claim | {"goal": goal(None, 9, "cents")}, proofs=[["."]])
    decision = {"output": 0, "class": 0, "cutoff": 2}
    refused("does not hold", tmp_path, m, claim | {"goal": decision}, proofs=[["."]])


def test_a_lead_is_the_least_over_the_rivals(tmp_path):
    m = model([1], [0], [1 / 3], outputs=3, classes=["a", "b", "c"])
    claim = why(m, {}, 0, 0, (-1, Fraction(1 / 3) - 1)) | {"goal": {"output": 0, "class": 0, "cutoff": None}}
    assert check(tmp_path, m, claim, **ENDS).sentence.endswith("leads by at least 0.666666666")


def test_a_decision_is_strict(tmp_path):
    for above, cutoff in [(1, 3.5), (0, 4.5)]:
        claim = bound(0, 0) | {"goal": {"output": 0, "class": above, "cutoff": cutoff}}
        assert check(tmp_path, model([4]), claim, proofs=[["."]]).sentence.endswith(
            f"{['below', 'above'][above]} {cutoff}"
        )
        claim["goal"]["cutoff"] = 4
        refused("does not hold", tmp_path, model([4]), claim, proofs=[["."]])


def test_a_class_must_lead_by_both_allowances(tmp_path):
    claim = bound(0, 0) | {"goal": {"output": 1, "class": 1, "cutoff": None}}
    two = {"outputs": 2, "classes": ["no", "yes"], "slack": 1}
    assert "class yes has" in check(tmp_path, model([2], [4.001], **two), claim, proofs=[["."]]).sentence
    refused("does not hold", tmp_path, model([2], [4], **two), claim, proofs=[["."]])
    tiny = model([0], [1e-15], **two | {"slack": 0, "link": "softmax"})
    refused("does not hold", tmp_path, tiny, claim, proofs=[["."]])
    flatter = model([0], [1e-13], **two | {"slack": 0, "link": "softmax", "scale": 0.001})
    refused("does not hold", tmp_path, flatter, claim, proofs=[["."]])
    refused("class is wrong", tmp_path, model([0], [9], outputs=2), claim, proofs=[["."]])
    refused("no function", tmp_path, tiny, bound(None, 2), proofs=[["."]])
    refused(
        "does not break", tmp_path, model([4], [2], **two), claim | {"kind": "counterexample"}, witnesses=[{"x": 0}]
    )
    claim["goal"]["class"] = 0
    refused("class is wrong", tmp_path, model([2], [9], **two), claim, proofs=[["."]])


@pytest.mark.parametrize(
    ("link", "low", "high"),
    [
        *[
            ("identity", 0.9999999996, 1.0000000004),
            ("identity", -1e20 / 3, 1e20 / 3),
            ("exp", -800, 800),
            ("exp", 1, 2),
        ],
        *[("sigmoid", -800, -750), ("sigmoid", 40, 50), ("softplus", -1, 1), ("signed_square", -1 / 3, 1 / 3)],
    ],
)
def test_a_printed_range_holds_the_true_one(link, low, high, tmp_path):
    m = model([["x", 0, True], low, high], link=link)
    claim = {"kind": "range", "term": {}, "output": 0, **dict.fromkeys(("ceilings", "attained"), steps(m, -low, high))}
    sentence = check(tmp_path, m, claim, proofs=[["."]] * 2, extremes=[{"x": 0}, {"x": 1}]).sentence
    true = {
        "identity": lambda s: s,
        "exp": Decimal.exp,
        "sigmoid": lambda s: 1 / (1 + (-s).exp()),
        "softplus": lambda s: (1 + s.exp()).ln(),
        "signed_square": lambda s: s * abs(s),
    }[link]
    for way, shown, score in zip((-1, 1), numbers(sentence), (low, high)):
        y = true(Decimal(score))
        assert way * (shown - y) >= 0 and (abs(shown - y) <= abs(y) / 10**7 + Decimal("1e-299") or y > 1e308)


def test_printed_ceilings_and_costs_claim_no_more_than_is_proven(tmp_path):
    m = model([["x", 0, True], 0, 1.0000000004])
    found = check(tmp_path, m, difference(m, 1.0000000004), proofs=[["."]], witnesses=[{"x": 0}, {"x": 1}])
    assert "by at most 1.00000001;" in found.sentence and "by 1, from" in found.sentence
    claim = {"kind": "contrast", "row": {"x": -0.9999999996}, "goal": goal(None, 0), "aim": "leave", "fixed": []}
    claim |= {"metric": "distance", "weights": {}, "least": str(Fraction(0.9999999996))}
    found = check(tmp_path, m, claim, proofs=[["0:1 ! ."]], witnesses=[{"x": 1e-9}])
    assert "below 0.999999999 " in found.sentence and found.sentence.endswith("at 1.00000001")
    for sides, sign, words in [("upper", 1, "below 0.999999999"), ("lower", -1, "above -0.999999999")]:
        m = model([["x", 0, True], 0, sign * 0.9999999996])
        claim = {"kind": "tightest", "row": {"x": 0}, "output": 0, "sides": sides, "features": 0}
        claim["spread"] = steps(m, 0.9999999996)[0]
        found = check(tmp_path, m, claim, witnesses=[{"x": 1}], cores=[[0]], cover=[["pack", 1, [[0, 1]]]])
        assert found.sentence.endswith(words)


# Explanations


def test_a_missing_value_shows_neither_end_of_a_range_to_be_needed(tmp_path):
    flat = model([["x", 0, False], 0, ["x", 1, False], 0, ["x", 2, False], 0, 0], [["x", 1e300, False], 0, 8])
    claim = why(flat, between(5e-324, 1), 0, 1, (0, 0))
    refused("not shown to be needed", tmp_path, flat, claim, **ENDS, witnesses=[{"x": None}])
    m = model(HILL)
    claim = why(m, between(5e-324, 1, missing=True), 7, 9, (-8, 8), widest=True)
    assert check(tmp_path, m, claim, **ENDS, witnesses=[{"x": 0}, {"x": 2}])
    for x in (0, 2):
        refused("not shown to be needed", tmp_path, m, claim, **ENDS, witnesses=[{"x": x}])
    claim["term"]["x"]["missing"] = False
    refused("widest", tmp_path, m, claim, **ENDS, witnesses=[{"x": 0}, {"x": 2}])


def test_widest_blocks_both_neighbours_and_ends_on_cells(tmp_path):
    m = model(HILL, [["x", -1, True], 0, ["x", 2, True], 0, 0])
    claim = why(m, between(5e-324, 1, missing=True), 7, 9, (-8, 8), minimal=False, widest=True)
    found = check(tmp_path, m, claim, **ENDS, witnesses=[{"x": 0}, {"x": 2}])
    assert "; no literal can be dropped or loosened; " in found.sentence
    for low, high in [(-5, 2), (0, 5)]:
        refused("widest", tmp_path, m, claim, **ENDS, witnesses=[{"x": low}, {"x": high}])
    claim["term"]["x"]["range"][1] = 0.75
    refused("cut loosely", tmp_path, m, claim, **ENDS, witnesses=[{"x": 0}, {"x": 2}])
    m = model(STEP)
    refused(
        "widest", tmp_path, m, why(m, between(None, 0), 0, 1, (0, 0), 0, widest=True), **ENDS, witnesses=[{"x": None}]
    )
    for ends, row, score in [((-sys.float_info.max, 0), 0, 0), ((5e-324, sys.float_info.max), 1, 8)]:
        claim = why(m, between(*ends), score, score, (-score, score), row=row)
        refused("cut loosely", tmp_path, m, claim, **ENDS, witnesses=[{"x": 1 - row}])


def test_a_change_keeps_what_is_held_and_is_cheap_at_its_nearest(tmp_path):
    m = model([["x", 1, True], 0, ["x", 2, True], 8, ["x", 3, True], 8, 8])
    claim = {"kind": "contrast", "row": {"x": 0}, "goal": goal(None, 0), "aim": "leave", "fixed": []}
    claim |= {"metric": "distance", "weights": {}, "least": "1"}
    assert check(tmp_path, m, claim, proofs=[["0:1,3 ! 0:2 ! ."]])
    for change, fault in [
        ({"least": "2"}, "does not hold"),
        ({"weights": {"x": 0}}, "does not hold"),
        ({"weights": {"y": 2}}, "no feature"),
        ({"aim": "stay"}, "unknown"),
        ({"metric": "miles"}, "unknown"),
    ]:
        for proof in ("0:1,3 ! 0:2 ! .", "0:1-3 ! ."):
            refused(fault, tmp_path, m, claim | change, proofs=[[proof]])
    refused("is held", tmp_path, m, claim | {"fixed": ["x"], "least": None}, proofs=[["."]], witnesses=[{"x": 2}])


def test_a_range_that_admits_no_number_is_not_minimal(tmp_path):
    m = model(HILL)
    claim = why(m, between(math.nextafter(1, 2), 0, missing=True), 7, 9, (-8, 8), row=None)
    refused("cut loosely", tmp_path, m, claim, **ENDS, witnesses=[{"x": 0}])
    claim["term"]["x"]["range"] = None
    assert check(tmp_path, m, claim, **ENDS, witnesses=[{"x": 0}])


def test_minimal_says_when_it_rests_on_narrowed_limits(tmp_path):
    m = model(STEP, slack=1)
    for high, caveat in [(8.5, True), (6.5, False)]:
        found = check(tmp_path, m, why(m, between(None, 0), None, high, (0, 0), row=0), **ENDS, witnesses=[{"x": 1}])
        assert ("narrowed for rounding" in found.sentence) == caveat
    claim = {"kind": "needs", "row": {"x": 0}, "goal": goal(None, 8.5), "weights": {}, "least": "1"}
    refused("more than rounding", tmp_path, m, claim, witnesses=[{"x": 1}], cover=[["pack", 1, [[0, 1]]]])


def test_an_explanation_stays_clear_of_the_allowance(tmp_path):
    m = model([["x", 0, True], 3, 4], slack=1)
    claim, ends = why(m, {}, None, 4.5, (-3, 4), row=0), {**ENDS, "extremes": [{}, {"x": 1}]}
    refused("passes a limit", tmp_path, m, claim, **ends)
    for row, low, high in [(0, 3, 3), (1, 4, 4)]:
        claim = why(m, {}, low, high, (-3, 4), row=row)
        refused("passes a limit", tmp_path, m, claim, **ENDS | {"extremes": [{"x": 0}, {"x": 1}]})
        claim = {"kind": "needs", "row": {"x": row}, "goal": goal(low, high), "weights": {}, "least": "1"}
        refused("more than rounding", tmp_path, m, claim, witnesses=[{"x": 1 - row}], cover=[["pack", 1, [[0, 1]]]])


def test_one_point_is_the_rows_own_score(tmp_path):
    m = model(STEP, slack=1)
    for y in (-1, 1):
        found = check(tmp_path, m, why(m, between(None, 0), y, y, (0, 0), row=0, minimal=False), **ENDS)
        assert f"y0 is {y} (the row's own score, apart from rounding (at most 2 in score))" in found.sentence
        refused("passes a limit", tmp_path, m, why(m, between(None, 0), y * 1.01, y * 1.01, (0, 0), row=0), **ENDS)


# Pairs


def test_a_changed_decision_needs_one_rule(tmp_path):
    goals = [{"output": 0, "class": 0, "cutoff": 9}, {"output": 0, "class": 1, "cutoff": -9}]
    claim = {"kind": "changed_decision", **PAIR, "goals": goals}
    refused("different rules", tmp_path, model([0]), claim, witnesses=[{"x": 0}, {}])
    goals[1] |= {"output": 1, "cutoff": 9}
    refused("different rules", tmp_path, model([0], [10], outputs=2), claim, witnesses=[{"x": 0}, {}])


def test_a_difference_names_both_outputs(tmp_path):
    a, b = model([1], [5], outputs=2), model([5], [1], outputs=2)
    claim = difference(a, 0, vary=[], outputs=[0, 1])
    assert "y0, there y1 up by at most 0" in check(tmp_path, [a, b], claim, proofs=[["."]]).sentence
    refused("malformed", tmp_path, a, claim | PAIR, proofs=[["."]])
    refused("kind of claim", tmp_path, [a, b], bound(None, 9), proofs=[["."]])


def test_a_refuted_difference_clears_both_allowances(tmp_path):
    m, witnesses = model(STEP, slack=1), [{"x": 0}, {"x": 1}]
    for limit, status in [(6, checker.UNDECIDED), (5.999, checker.REFUTED), (None, checker.UNDECIDED)]:
        assert check(tmp_path, m, difference(m, None, at_most=limit), witnesses=witnesses).status == status
    refused("empty", tmp_path, m, difference(m, None))
    refused("does not rise", tmp_path, m, difference(m, None, rising=True), witnesses=witnesses[::-1])


def test_small_falls_add_up(tmp_path):
    m = model([["x", 0, True], 2, ["x", 1, True], 1, 0])
    assert check(tmp_path, m, difference(m, 2, rising=True, directions=["down"]), proofs=[["."]] * 2)
    refused("does not hold", tmp_path, m, difference(m, 1, rising=True, directions=["down"]), proofs=[["."]] * 2)


def test_falls_of_one_step_add_up_too(tmp_path):
    m = model([["x", 0, True], 2, ["x", 1, True], 1, 0], [2.0**55])
    assert grid(m) == 0
    refused("does not hold", tmp_path, m, difference(m, 1, rising=True, directions=["down"]), proofs=[["."]] * 2)


def test_no_leaf_is_dropped_at_the_limit(tmp_path):
    for most, fault in [(6, "does not hold"), (5, "too many leaves")]:
        with mock.patch.object(checker, "MOST_LEAVES", most):
            refused(fault, tmp_path, model(STEP, STEP, STEP), bound(None, 23), proofs=[["."]])


def test_a_boolean_rises_from_false(tmp_path):
    m = model([["b", [True], False], 8, 0], features=[B])
    claim = difference(m, 0, vary=["b"], rising=True, directions=["down"])
    assert check(tmp_path, m, claim, proofs=[["."]])
    backward = [entry(B) | {"categories": [True, False]}]
    refused("no order", tmp_path, m, claim | {"directions": ["up"]}, backward, proofs=[["."]])
    refused("does not rise", tmp_path, m, claim, proofs=[["."]], witnesses=[{"b": True}, {}])


def test_each_varied_feature_has_its_own_twin(tmp_path):
    m = model(STEP, [["b", [True], False], 1, 0], features=[X, B])
    claim = difference(m, 9, vary=["x", "b"])
    assert check(tmp_path, m, claim, proofs=[["3:0 . ."]])
    refused("does not hold", tmp_path, m, claim | {"ceilings": steps(m, 8)}, proofs=[["."]], pairs=[[0, 0], [1, 1]])
    refused("pair is malformed", tmp_path, m, claim | {"vary": ["x", "x"]})


def test_both_directions_and_both_models_count(tmp_path):
    a, b = model([1], slack=1), model([9], slack=2)
    claim = difference(b, 0, vary=[], directions=["up", "down"], at_most=5) | {"ceilings": steps(b, 8, -8)}
    evidence = {"proofs": [["."]] * 2, "witnesses": [{"x": 0}, {}]}
    found = check(tmp_path, [a, b], claim, **evidence)
    assert found.status == checker.UNDECIDED
    assert "either way by at most 8, apart from rounding (at most 3 in score);" in found.sentence
    assert check(tmp_path, [a, b], claim | {"at_most": 4.9}, **evidence).status == checker.REFUTED
    refused("directions are malformed", tmp_path, [a, b], claim | {"directions": ["up", "up"]}, **evidence)


def test_a_changed_class(tmp_path):
    goals, two = [{"output": c, "class": c, "cutoff": None} for c in (0, 1)], {"outputs": 2, "classes": ["no", "yes"]}
    claim, pair = {"kind": "changed_decision", **PAIR, "goals": goals}, [{"x": 0}, {"x": 1}]
    m = model([4], STEP, **two)
    assert check(tmp_path, m, claim, witnesses=pair).status == checker.REFUTED
    refused("agree", tmp_path, [m, m | {"classes": ["yes", "no"]}], claim, witnesses=pair)
    for side, cutoff in [(0, 5), (1, 3)]:
        mixed = [g | {"cutoff": cutoff} if s == side else g for s, g in enumerate(goals)]
        refused("agree", tmp_path, [m, m | {"cutoff": 1}], claim | {"goals": mixed}, witnesses=pair)
    goals = [{"output": 0, "class": c, "cutoff": cutoff} for c, cutoff in enumerate((5, 3))]
    assert check(tmp_path, [model([4]), model([4], cutoff=3)], claim | {"goals": goals}, witnesses=pair)


def test_a_tie_goes_to_the_first_class(tmp_path):
    claim = {"kind": "same_decision", **PAIR, "outputs": None, "cutoffs": None}
    two = {"outputs": 2, "classes": ["no", "yes"]}
    assert check(tmp_path, model(STEP, [0], **two), claim, proofs=[[".1"], ["."]])
    for proof in (".", ".1", ".2", "0:0 1:0 . . .", "0:0 1:0 .1 .2 ."):
        refused("does not hold", tmp_path, model([0], STEP, **two), claim, proofs=[[proof], ["0:0 . .1"]])
    renamed = model(STEP, [0], **two | {"classes": ["yes", "no"]})
    refused("classes differ", tmp_path, [model(STEP, [0], **two), renamed], claim, proofs=[[".1"], ["."]])


# Tolls


def test_tolls_are_paid_back(tmp_path):
    m = model(STEP, [["x", 0, False], 8, 0])  # always 8, though each tree alone reaches 8
    toll = f"+{grid(m)};0,0,0,1,8;2,0,8,1,0"
    assert check(tmp_path, m, bound(None, 8), proofs=[[toll]])
    refused("does not hold", tmp_path, m, bound(None, 7.999), proofs=[[toll]])
    for step, fault in [
        (";0,0,0,1,8", "does not hold"),
        (";0,0,8;2,0,8", "does not hold"),
        (";0,0,0,2,8,1,8", "out of order"),
        (";0,0,0,4,8", "out of order"),
        (";0,0,-8", "malformed"),
        (";0,0,0,1", "malformed"),
        (";1,0,8", "malformed"),
        (";0,0,0,1,8;2,0,8,1,0.1", "does not hold"),  # there is no sum 1
    ]:
        refused(fault, tmp_path, m, bound(None, 8), proofs=[[f"+{grid(m)}{step}"]])


# Folders


def test_a_manifest_cannot_improve_the_status(tmp_path):
    def status(verdict, files=()):
        (tmp_path / "manifest.json").write_text(json.dumps({"files": dict(files), "status": verdict}))
        return checker.check_path(tmp_path, checker.Checker(), lambda line: None)

    assert status("proven") == checker.UNDECIDED
    write(tmp_path, model([1]), bound(None, 0, kind="counterexample"), witnesses=[{"x": 0}])
    assert (status("proven"), status("refuted")) == (checker.UNDECIDED, checker.REFUTED)
    digest = hashlib.sha256(write(tmp_path, model([1]), bound(None, 1), proofs=[["."]]).read_bytes()).hexdigest()
    assert (status("proven", {"claim.json": digest}), status("undecided")) == (checker.PROVEN, checker.UNDECIDED)
    for name in ("claim.json", "absent.json"):
        assert status("proven", {name: "0" * 64}) == checker.INVALID
    (tmp_path / "manifest.json").rename(tmp_path / "report.json")
    assert checker.check_path(tmp_path, checker.Checker(), lambda line: None) == checker.INVALID


def test_each_claim_follows_its_model_and_domain(tmp_path):
    lines, digests = [], []
    for leaf in (1, 2):
        (folder := tmp_path / str(leaf)).mkdir()
        domain = [entry(X) | {"range": [leaf, None], "integer": True}]
        digests += json.loads(write(folder, model([leaf]), bound(None, 2), domain, proofs=[["."]]).read_text())[
            "models"
        ]
    assert checker.check_path(tmp_path, checker.Checker(), lines.append) == checker.PROVEN
    assert lines[0::3] == [f"model: SHA-256 {digest}" for digest in digests]
    assert lines[1::3] == [f"domain: x is at least {leaf} (whole) or missing" for leaf in (1, 2)]


def test_a_folder_has_the_worst_status_of_its_files(tmp_path):
    path = write(tmp_path, model([1]), bound(None, 0, kind="counterexample"), witnesses=[{"x": 0}])
    assert checker.check_path(tmp_path, checker.Checker(), lambda line: None) == checker.REFUTED
    path.write_text(path.read_text().replace('"grid"', '"version": 1, "grid"'))
    with pytest.raises(checker.Invalid, match="appears twice"):
        checker.Checker().check(path)
    (inner := tmp_path / "inner").mkdir()
    outside = {"../model.json": hashlib.sha256((tmp_path / "model.json").read_bytes()).hexdigest()}
    (inner / "manifest.json").write_text(json.dumps({"files": outside, "status": "proven"}))
    assert checker.check_manifest(inner, lambda line: None) == checker.INVALID


# Keys, types and sides


def test_a_model_domain_or_goal_with_a_key_or_type_that_is_not_specified(tmp_path):
    claim, proofs = bound(None, 9), [["."]]
    refused("expected the keys", tmp_path, model(STEP, offset=1), claim, proofs=proofs)
    refused("not of type bool", tmp_path, model(STEP, features=[X | {"missing": 1}]), claim, [entry(X)], proofs=proofs)
    refused("precision is unknown", tmp_path, model(STEP, features=[X | {"precision": "int8"}]), claim, proofs=proofs)
    refused("expected the keys", tmp_path, model(STEP), claim, [entry(X) | {"step": 5}], proofs=proofs)
    decision = {"output": 0, "class": 0, "cutoff": 9, "units": "score"}
    refused("expected the keys", tmp_path, model(STEP), claim | {"goal": decision}, proofs=proofs)
    for flag in ("minimal", "widest"):
        m = model([0])
        refused("not of type bool", tmp_path, m, why(m, {}, 0, 1, (0, 0)) | {flag: 1}, **ENDS)


def test_an_output_is_counted_from_the_front(tmp_path):
    m = model([0], [8], outputs=2)
    claim = {"kind": "range", "term": {}, "output": -1, **dict.fromkeys(("ceilings", "attained"), steps(m, -8, 8))}
    refused("out of range", tmp_path, m, claim, proofs=[["."]] * 2, extremes=[{"x": 0}, {}])
    claim = {"kind": "tightest", "row": {"x": 0}, "output": -1, "sides": "upper", "features": 0, "spread": "0"}
    refused("out of range", tmp_path, m, claim)
    for outputs in ([-1, 1], [1, -1]):
        refused("out of range", tmp_path, [m, m], difference(m, 0, vary=[], outputs=outputs), proofs=[["."]])
        claim = {"kind": "same_decision", "term": {}, "vary": [], "outputs": outputs, "cutoffs": [9, 9]}
        refused("out of range", tmp_path, [m, m], claim, proofs=[["."]] * 2)


def test_both_models_must_take_a_feature_as_the_domain_does(tmp_path):
    numeric, labelled = model([0]), model([0], features=[C | {"name": "x"}])
    claim = difference(numeric, 0, vary=[])
    refused("is not numeric", tmp_path, [numeric, labelled], claim, [entry(X) | {"missing": False}], proofs=[["."]])
    group = {"name": "g", "categories": ["p"], "other": True, "missing": False, "one_hot": {"x": "p"}}
    refused("no one-hot group", tmp_path, [numeric, labelled], claim, [group], proofs=[["."]])
    refused("two models", tmp_path, [numeric] * 2, difference(numeric, 0, rising=True), proofs=[])


def test_each_input_of_a_pair_lies_in_the_term(tmp_path):
    m = model(STEP)
    for term, inside, outside in [(between(0, 1), 1, -1), ({"x": {"range": None, "missing": True}}, None, 0)]:
        for x, y in ((inside, outside), (outside, inside)):
            refused("outside the term", tmp_path, m, difference(m, None, term=term), witnesses=[{"x": x}, {"x": y}])


def test_a_fall_between_any_two_neighbours_is_found(tmp_path):
    for leaves in ([1, 0, 0, 0], [1, 1, 0, 0], [1, 1, 1, 0], [0, 1, 0, 0], [0, 0, 1, 0]):
        m = model([["x", 0, True], leaves[0], ["x", 1, True], leaves[1], ["x", 2, True], *leaves[2:]])
        refused("does not hold", tmp_path, m, difference(m, 0, rising=True, directions=["down"]), proofs=[["."]] * 3)


def test_the_rows_own_cell_costs_nothing(tmp_path):
    m = model([["x", 0, True], 0, ["x", 10, True], 8, 0])
    claim = {"kind": "contrast", "goal": goal(None, 1), "aim": "leave", "fixed": [], "metric": "distance"}
    claim |= {"weights": {}, "least": "1"}
    refused("does not hold", tmp_path, m, claim | {"row": {"x": 5}}, proofs=[["!"]])
    found = check(tmp_path, m, claim | {"row": {"x": None}}, proofs=[["0:1 ! ."]], witnesses=[{"x": 5}])
    assert found.sentence.endswith("(x = 5) does, at 1")


def test_the_printed_domain_has_its_groups_and_the_numbers_taken_for_missing(tmp_path):
    m = model([0], features=[X | {"missing_range": [1, 1]}, B])
    group = {"name": "g", "categories": ["p"], "other": True, "missing": False, "one_hot": {"b": "p"}}
    domain = checker.say_domain(check(tmp_path, m, bound(None, 9), [entry(X), group], proofs=[["."]]).space)
    assert (
        domain
        == "x is a number or missing (the model takes it for missing if it is 1); g is p or none (one-hot: b for p)"
    )
