"""Certificates under formulas and rules, written by hand. The conformance suite has more of their forgeries."""

import math
from fractions import Fraction

import pytest

from auditor import checker, schema
from tests.support.claims import EARNER, GOAL, LINKED_NAMES, STEP, above, linked_certificates
from tests.support.claims import write as write_loan
from tests.support.handwritten import B, X, between, bound, check, difference, entry, goal, model, refused, why

NEAR = "among the inputs reached from any of 2 listed rows by moving wages by up to 20% and married freely: "
RAISING = "for all inputs, raising wages (with income following) moves the score of amount down by at most 0"
BETTER_PAID = "(income = 2001, status = employed, married = true, wages = 1401, bonus = 600)"
BROKEN = f"for some input, it is false that amount is at most 2000: see {BETTER_PAID}"
SENTENCES = {
    "empty": "there is no input where status is unemployed; income is above 1000",
    "rules": "for all inputs where wages is at most 1000, amount is at most 1500",
    "computed": BROKEN,
    "near": f"{NEAR}of amount, for all inputs: it ranges exactly [-100, 2250]",
    "near_witness": f"{NEAR}{BROKEN}; that witness is near row 5",
    "followers": RAISING,
    "chain": RAISING,
    "order": "for all inputs where status is employed; income is above 2000, changing wages (with income following)",
    "advice": "no change of distance below 201 to (income = 1800, status = employed, married = true, wages = 1200, "
    "bonus = 600) that leads to an input where wages is at most 3000, with status, bonus held, makes it true that "
    "amount is at least 2000; (wages = 1401) does, at 201, with the weights (married = 500); computed features follow",
}
OWN_THRESHOLDS = "(among explanations by the model's own thresholds)"
U = entry(X | {"name": "u"})
ANYTHING = bound(None, -1, kind="counterexample")


def checked(document, folder):
    return checker.Checker().check(write_loan(document, folder))


def computed(formula, **more):
    return [entry(X) | {"formula": formula} | more, U]


def step_at(threshold):
    return model([["x", threshold, False], 0, 8])


@pytest.mark.parametrize("name", LINKED_NAMES)
def test_true_claims_are_accepted(name, tmp_path):
    document = linked_certificates()[name]
    schema.validate("certificate", document)
    assert checked(document, tmp_path).sentence.startswith(SENTENCES[name])


def test_the_domain_is_printed_with_its_formulas_and_rules(tmp_path):
    words = checker.say_domain(checked(linked_certificates()["empty"], tmp_path).space)
    rules = "rule: bonus <= wages; rule: if (status is unemployed), then (wages is at most 500)"
    assert words.endswith(f"(whole); formula: income = wages + bonus; {rules}")

    formula = ["/", ["-", "u", ["neg", ["max", "a-b", 1.5]]], ["*", "2", 2]]
    domain = [*computed(formula, undefined=None), U | {"name": "a-b"}, U | {"name": "2"}]
    words = checker.say_domain(check(tmp_path, step_at(0), bound(None, 8), domain, proofs=[["."]]).space)
    assert words.endswith('formula: x = (u - (-max("a-b", 1.5))) / ("2" * 2), or missing where that is undefined')


def test_claims_about_all_explanations_say_which_they_count(tmp_path):
    head = linked_certificates()["rules"]
    asked = {"row": EARNER, "goal": {**GOAL, "interval": [None, 1000]}}
    witnesses = [{"income": 2001, "wages": 1401}]
    tightest = {"row": EARNER, "output": 0, "sides": "upper", "features": 0, "spread": str(2250 * STEP)}
    for claim, evidence in [
        ({"kind": "needs", **asked, "weights": {}, "least": "1"}, {"cover": [["pack", 1, [[0, 1]]]]}),
        ({"kind": "tightest", **tightest}, {"cores": [[0]], "cover": [["pack", 1, [[0, 1]]]]}),
        ({"kind": "complete", **asked, "shape": "widest", "terms": [{}]}, {"cover": [["listed", 0]]}),
    ]:
        document = head | {"claim": claim, "evidence": evidence | {"witnesses": witnesses}}
        assert checked(document, tmp_path).sentence.endswith(OWN_THRESHOLDS)


def test_an_explanation_cannot_rest_on_part_of_a_cell(tmp_path):
    m = step_at(1)
    term = {"u": {"range": [0, 1], "missing": False}}
    assert check(tmp_path, m, bound(None, 0, term), computed("u"), proofs=[["0:0 . x"]])
    claim = why(m, term, None, 0, [0, 0], minimal=False) | {"row": {"x": 0.5, "u": 0.5}}
    refused("does not hold", tmp_path, m, claim, computed("u"), proofs=[["0:0 . x"]] * 2, extremes=[{}, {}])


def test_a_rise_may_jump_over_a_cell_that_a_rule_empties(tmp_path):
    m = model([["x", 0, False], 0, ["x", 1, False], 0, 8])
    domain = [entry(X) | {"integer": True, "missing": False}, {"rule": ["!=", "x", 1]}]
    refused("does not hold", tmp_path, m, difference(m, 0, rising=True), domain, proofs=[["x"], ["x"]])
    refused("does not hold", tmp_path, m, difference(m, 0, rising=True), domain, proofs=[["."], ["x"]], chain=[0])


def test_a_chain_follows_a_falling_feature_downward(tmp_path):
    m = step_at(1)
    domain = computed(["neg", "u"])
    claim = difference(m, 0, rising=True, vary=["u"])
    found = check(tmp_path, m, claim, domain, proofs=[["."]], chain=[1, 0])
    assert [(question.box, question.link_steps) for question in found.questions] == [([0b10, 0b11, 0b01], False)]
    refused("does not hold", tmp_path, m, claim | {"directions": ["down"]}, domain, proofs=[["."]], chain=[1, 0])


def test_a_witness_does_not_rest_on_the_last_bits_of_a_logarithm(tmp_path):
    log = math.log(3)
    domain = computed(["log", "u"])
    for stated in (log, math.nextafter(log, 0)):
        assert check(tmp_path, step_at(0), ANYTHING, domain, witnesses=[{"x": stated, "u": 3}])
    witnesses = [{"x": log, "u": 3}]
    refused("not what its formula", tmp_path, step_at(0), ANYTHING, domain, witnesses=[{"x": log + 1e-14, "u": 3}])
    refused("rounding decides", tmp_path, step_at(log), ANYTHING, domain, witnesses=witnesses)
    refused(
        "rounding decides",
        tmp_path,
        step_at(0),
        ANYTHING,
        computed(["log", "u"], range=[log, log]),
        witnesses=witnesses,
    )
    refused(
        "outside the term", tmp_path, step_at(0), ANYTHING | {"term": between(log, None)}, domain, witnesses=witnesses
    )
    refused("breaks rule", tmp_path, step_at(0), ANYTHING, [*domain, {"rule": ["<=", "x", log]}], witnesses=witnesses)
    whole = computed(["/", ["log", "u"], log], integer=True)
    refused("rounding decides", tmp_path, step_at(0), ANYTHING, whole, witnesses=[{"x": 1, "u": 3}])
    one_or_two = computed(["round", ["*", 1.5, ["/", ["log", "u"], log]]], integer=True)
    refused("rounding decides", tmp_path, step_at(0), ANYTHING, one_or_two, witnesses=[{"x": 2, "u": 3}])
    maybe_missing = computed(["sqrt", ["-", ["log", "u"], log]], undefined=None)
    refused("rounding decides", tmp_path, step_at(9), ANYTHING, maybe_missing, witnesses=[{"x": 0, "u": 3}])


def test_what_a_formula_gives_where_it_is_undefined(tmp_path):
    ratio = ["/", 1, "u"]
    for undefined, u, x in [(5, 0, 5), (None, 0, None), (5, None, None)]:
        domain = computed(ratio, undefined=undefined)
        assert check(tmp_path, step_at(0), ANYTHING, domain, witnesses=[{"x": x, "u": u}])
        wrong = [{"x": 5 if x is None else None, "u": u}]
        refused("not what its formula", tmp_path, step_at(0), ANYTHING, domain, witnesses=wrong)


def test_a_formula_cut_to_its_own_domain_rules_inputs_out(tmp_path):
    claim = {"kind": "empty", "term": {"u": above(2)}}
    assert check(tmp_path, step_at(0), claim, computed("u", range=[None, 2]), proofs=[["x"]])
    refused("does not hold", tmp_path, step_at(0), claim, computed("u", range=[None, 3]), proofs=[["x"]])


def test_an_implication_with_several_literals(tmp_path):
    both = {"x": above(0), "u": above(0)}
    domain = [entry(X), U, {"if": both, "then": {"x": above(1), "u": above(1)}}]
    assert check(tmp_path, step_at(0), ANYTHING, domain, witnesses=[{"x": 0, "u": 1}])
    refused("breaks rule", tmp_path, step_at(0), ANYTHING, domain, witnesses=[{"x": 2, "u": 1}])
    assert check(tmp_path, step_at(0), {"kind": "empty", "term": both | between(0.5, 1)}, domain, proofs=[["x"]])


def test_missing_values_take_the_second_part_of_a_split_and_have_no_order(tmp_path):
    m = model([["x", 0, False], 0, ["x", 1, False], 0, -8], [["x", 0, False], 0, ["x", 1, False], 0, 8])
    claim = bound(None, 0, between(None, 0, missing=True))
    assert check(tmp_path, m, claim, proofs=[["0<=-1 . 0:0 . ."]])
    refused("step 2 of", tmp_path, m, claim, proofs=[["0<=-1 0:0 . . ."]])
    for proof in ("0:3 . 0^ . .", "1:3 . 0^ . ."):  # either side may still be missing
        refused("step 3 of", tmp_path, m, difference(m, 32), proofs=[[proof]])


def test_a_change_to_missing_costs_its_weight(tmp_path):
    claim = {"kind": "contrast", "row": {"x": -5}, "goal": goal(None, 0), "aim": "leave", "fixed": []}
    claim |= {"metric": "distance", "weights": {"x": 2}, "least": "2"}
    found = check(tmp_path, step_at(0), claim, proofs=[["0:0 . !"]], witnesses=[{"x": None}])
    assert found.established.changes[0].cost == 2
    assert found.questions[0].exemption.costs == [[0, 2 * (5 + Fraction(math.ulp(0))), 2]]


def test_a_change_costs_nothing_for_what_follows_it(tmp_path):
    claim = {"kind": "contrast", "row": {"x": 0, "u": 0}, "goal": goal(None, 0), "aim": "leave", "fixed": []}
    claim |= {"metric": "features", "weights": {}, "least": "1"}
    assert check(tmp_path, step_at(0), claim, computed("u"), proofs=[["0:0 . 1<=0 x !"]])
    refused("step 3 of", tmp_path, step_at(0), claim, computed("u"), proofs=[["0:0 . !"]])


def test_near_rows_with_missing_values(tmp_path):
    space = check(tmp_path, step_at(0), bound(None, 8), proofs=[["."]]).space
    for amount in (0, 0.5):
        moves = {"x": {"amount": amount, "relative": False}}
        near = checker.read_near(space, {"moves": moves, "rows": [[0, [None]], [4, [1]]]})
        assert [near.first_reaching({"x": x}) for x in (None, 1 + amount, 1.75)] == [0, 4, None]
        assert not near.reaches(1, {"x": 1})
    with pytest.raises(checker.Invalid, match="negative"):
        checker.read_near(space, {"moves": {}, "rows": [[-1, [1]]]})


def test_the_blocks_of_a_rise(tmp_path):
    m = model([["x", 0, False], 0, ["x", 1, False], 0, 8], features=[X, B])
    claim = difference(m, 0, rising=True, directions=["down"])

    def blocks(count, *more):
        found = check(tmp_path, m, claim, [entry(X), entry(B), *more], proofs=[["."]] * count)
        twin = len(found.space.variables)
        return [(question.box[0], question.box[twin], question.region.order) for question in found.questions]

    assert blocks(2) == [(1, 2, {}), (2, 4, {})]
    halves = [(1, 6, {0: 1}), (2, 4, {0: 1})]
    assert blocks(2, {"rule": ["<", "x", 9]}) == halves
    assert blocks(5, U | {"formula": "x"}) == [*halves, (1, 1, {0: 1}), (2, 2, {0: 1}), (4, 4, {0: 1})]


def test_what_a_chain_may_be_used_for(tmp_path):
    m = model([["x", 0, False], 0, 8], [["b", [True], False], 0, 0], features=[X, B])
    falls = difference(m, 0, rising=True, directions=["down"])
    assert check(tmp_path, m, falls, proofs=[["."]], chain=[0]).questions[0].limits == [0]
    refused("chain is not", tmp_path, m, falls, chain=[1])
    refused("chain is not", tmp_path, m, falls | {"vary": ["b"]}, chain=[1])
    refused("more evidence", tmp_path, m, falls | {"rising": False, "vary": ["b"]}, proofs=[["0:0 . ."]], chain=[1])
    both = difference(m, 8, rising=True, directions=["up", "down"])
    found = check(tmp_path, m, both | {"ceilings": [*both["ceilings"], "0"]}, proofs=[["."], ["."]], chain=[0])
    assert [question.link_steps for question in found.questions] == [True, False]


def test_hostile_sizes(tmp_path):
    def accepted(domain):
        return check(tmp_path, step_at(0), bound(None, 8), domain, proofs=[["."]])

    deep = "u"
    for _ in range(50):
        deep = ["abs", deep]
    assert accepted(computed(deep))
    long_chain = [U | {"name": f"u{i}", "formula": ["+", f"u{i + 1}", f"u{i + 1}"]} for i in range(1500)]
    assert accepted([*computed("u0")[:1], *long_chain, U | {"name": "u1500"}])
    with pytest.raises(checker.Invalid, match="too long"):
        accepted([entry(X), *[{"rule": ["<", "x", 1]}] * 21846])
