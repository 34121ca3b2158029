"""Z3 confirms claims that hold only thanks to formulas, rules or `near`, and contradicts them once they are altered."""

import json
from dataclasses import replace
from fractions import Fraction
from functools import cache

import pytest

from auditor import Auditor, load_model, verify
from auditor.algorithms.context import Context
from auditor.algorithms.evaluate import evaluate
from auditor.algorithms.existence import NoInputError
from auditor.evidence.recheck import recheck
from auditor.model.moves import Move, Near
from auditor.model.space import Space
from auditor.solvers.budget import Budget
from auditor.solvers.formula import inputs
from auditor.trusted.certificates import Checker
from auditor.trusted.space import negated

TREES = [
    [["ltv", 1], 0, 100],
    [["ltv", 0.5], 0, 10],
    [["amount", 10], 0, 5],
    [["price", 10], 0, -3],
    [["kind", ["shop"]], ["amount", 15], 0, 40, 0],
]
NUMBERS = [{"name": name, "type": "numeric", "missing": False} for name in ("amount", "price", "ltv")]
KIND = {"name": "kind", "type": "categorical", "categories": ["home", "shop"], "other": False, "missing": False}
DOCUMENT = {
    "format": "treeproof-model",
    "version": 1,
    "features": [*NUMBERS, KIND],
    "outputs": [{"name": "risk"}],
    "sum": {"precision": "exact"},
    "trees": [{"nodes": nodes} for nodes in TREES],
}
FEATURES = {"*": {"min": 1, "max": 20, "integer": True}, "ltv": {"formula": "amount / price"}}
RULES = ["amount <= price", {"if": "kind is shop", "then": "amount <= 12"}]
ROW = {"amount": 8, "price": 12, "ltv": 8 / 12, "kind": "home"}
BY_AMOUNT = {"nearest": True, "fixed": ["price"], "weights": {"amount": 10}}
MODEL = load_model(DOCUMENT)


def near_two_rows():
    space = Space(MODEL, FEATURES)
    rows = [space.row(ROW), space.row({"amount": 2, "price": 8, "ltv": 0.25, "kind": "shop"})]
    context = Context(space, "search").near(Near({"amount": Move(25, relative=True)}, [4, 7], rows))
    return evaluate(context, space.where(None), 0, Budget())


def no_input(auditor, term):
    with pytest.raises(NoInputError) as raised:
        auditor.evaluate(term)
    return raised.value


ANSWERS = {
    "range": lambda auditor: auditor.evaluate(),
    "cut cells": lambda auditor: auditor.evaluate(["amount <= 4", "price >= 8"]),
    "explanation": lambda auditor: auditor.explain(ROW, at_most=20),
    "counterexample": lambda auditor: auditor.bound(at_most=11),
    "contrast": lambda auditor: auditor.contrast(ROW, to={"at_most": 0}, **BY_AMOUNT),
    "difference": lambda auditor: auditor.sensitivity("price"),
    "chain": lambda auditor: auditor.monotone("price", "decreasing"),
    "blocks": lambda auditor: auditor.monotone("price", tolerance=50),
    "near": lambda _: near_two_rows(),
    "empty": lambda auditor: no_input(auditor, ["amount > 12", "ltv <= 0.6"]),
}


@cache
def certificate(name):
    return ANSWERS[name](Auditor(MODEL, FEATURES, rules=RULES)).certificate


@pytest.fixture
def accepted(tmp_path):
    return lambda name: Checker().check(certificate(name).save(tmp_path / "certificate.json"))


def opinion(claim):
    return recheck(claim, [MODEL], Budget())


def with_each_question(claim, change):
    return replace(claim, questions=[replace(question, **change(question)) for question in claim.questions])


def on_domain(claim, domain):
    return replace(claim, space=replace(claim.space, domain=domain))


@pytest.mark.parametrize("name", ANSWERS)
def test_every_kind_is_confirmed(name, accepted):
    assert opinion(accepted(name)) == "confirmed"


@pytest.mark.parametrize("name", ["range", "cut cells", "explanation", "difference", "blocks", "near"])
def test_a_ceiling_that_is_one_step_too_low_is_contradicted(name, accepted):
    claim = with_each_question(accepted(name), lambda question: {"limits": [question.limits[0] - 1]})
    assert opinion(claim) == "contradicted"


@pytest.mark.parametrize("rule", [-1, -2])
def test_the_range_needs_each_rule(rule, accepted):
    claim = accepted("range")
    domain = list(claim.space.domain)
    del domain[rule]
    assert opinion(on_domain(claim, domain)) == "contradicted"


@pytest.mark.parametrize("name", ["cut cells", "contrast", "empty"])
def test_ranges_within_cells_count(name, accepted):
    claim = with_each_question(accepted(name), lambda question: {"region": question.region._replace(ranges={})})
    assert opinion(claim) == "contradicted"


def test_the_order_of_a_pair_counts(accepted):
    """A higher price never raises the score, but within one cell of the price a lower one does."""
    claim = with_each_question(accepted("blocks"), lambda question: {"sums": [negated(*question.sums)], "limits": [0]})
    assert opinion(claim) == "confirmed"
    unordered = with_each_question(claim, lambda question: {"region": question.region._replace(order={})})
    assert opinion(unordered) == "contradicted"


def test_a_cost_that_is_a_little_too_high_is_contradicted(accepted):
    def dearer(question):
        return {"exemption": replace(question.exemption, least=question.exemption.least + Fraction(1, 10**30))}

    assert opinion(with_each_question(accepted("contrast"), dearer)) == "contradicted"


def test_a_chain_that_leaves_out_a_follower_is_contradicted(accepted):
    claim = accepted("chain")
    assert not any(question.link_steps for question in claim.questions)
    ltv = claim.space.index["ltv"]
    others = [question for question in claim.questions if ltv not in question.pairing.twins]
    assert opinion(replace(claim, questions=others)) == "contradicted"


def test_a_claim_near_rows_is_false_of_other_inputs_and_needs_each_row(accepted):
    claim = accepted("near")
    assert opinion(with_each_question(claim, lambda _: {"near": None})) == "contradicted"
    one_row = replace(claim.near, rows={7: claim.near.rows[7]})
    assert opinion(replace(claim, near=one_row)) == "contradicted"  # by the extreme that the other row reaches


@pytest.mark.parametrize("change", [{"ltv": 0.75}, {"amount": 13, "ltv": 13 / 12}])
def test_a_witness_that_is_no_input_is_contradicted(change, accepted):
    assert opinion(replace(accepted("range"), inputs=[ROW | change])) == "contradicted"


def test_a_witness_may_have_the_logarithm_of_another_library(tmp_path):
    auditor = Auditor(MODEL, FEATURES | {"ltv": {"formula": "log(amount)"}})
    path = auditor.bound(at_most=11).certificate.save(tmp_path / "certificate.json")
    document = json.loads(path.read_text())
    document["evidence"]["witnesses"][0]["ltv"] *= 1 + 2**-52
    path.write_text(json.dumps(document))
    assert opinion(Checker().check(path)) == "confirmed"


def test_verify_tells_what_is_beyond_linear_arithmetic_from_a_lack_of_time(tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "MOST_ROUNDS", 1)
    auditor = Auditor(MODEL, FEATURES | {"ltv": {"formula": "amount * price"}})
    path = auditor.bound("amount > 2", at_least=90).certificate.save(tmp_path / "certificate.json")
    verified = verify(path, z3=True)
    assert verified.exit_status == 3
    assert verified.messages[-2:] == [
        "Z3 confirmed 0 of 1 claims, and contradicted none",
        "Z3's linear arithmetic does not settle 1; the checker has accepted them all",
    ]
