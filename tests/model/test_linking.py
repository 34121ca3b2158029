"""Formulas and rules that are refused: each with its place, its cause and its remedy."""

import re

import pytest
import yaml

from auditor import Auditor, InputError
from auditor.model.linking import MOST_RULES
from auditor.model.model import Model
from auditor.model.space import Space
from tests.support.cases import audit
from tests.support.ratio_case import FORMULA, MODEL, ROBUST, ratio_case

PRICE = {"Price": {"min": 1}}


def computed(text, **others):
    return {"LTV": {"formula": text}, **others}


REFUSED = {  # the features, the rules, and patterns for the place, the cause and the remedy
    "own cycle": (computed("LTV + 1"), [], "feature 'LTV'", r"cycle \(LTV needs LTV\)", "remove one"),
    "long cycle": (
        computed("Price * 2", Price={"formula": "Amount + 1"}, Amount={"formula": "LTV - 1"}),
        [],
        "feature 'Amount'",
        r"cycle \(Amount needs LTV needs Price needs Amount\)",
        "remove one",
    ),
    "unknown name": (computed("Amont * 2"), [], "feature 'LTV'", "unknown feature.* 'Amont'", "did you mean 'Amount'"),
    "unknown name in a rule": ({}, ["LTV > 0", "Amont > 0"], "rule 2", "unknown .*'Amont'", "did you mean 'Amount'"),
    "categories": (computed("Job * 2"), [], "feature 'LTV'", "Job has categories", "only `if` and `then`"),
    "categories in a rule": ({}, ["Amount < Job"], "rule 1", "Job has categories", "only `if` and `then`"),
    "divisor": (
        computed("1 / Amount"),
        [],
        "feature 'LTV'",
        "1 / Amount, a divisor can be zero",
        "`undefined: .*`min`",
    ),
    "difference": (computed("1 / (Price - 2)", **PRICE), [], "feature 'LTV'", "can be zero", "`undefined: "),
    "root": (computed("sqrt(Amount)"), [], "feature 'LTV'", "root or logarithm out of range", "`min`"),
    "logarithm": (computed("log(Amount)", Amount={"min": 0}), [], "feature 'LTV'", "out of range", "`min`"),
    "divisor in a rule": ({}, ["1 / Amount < 2"], "rule 1", "a divisor can be zero", "multiply it out"),
    "empty rule": (PRICE, ["Price < 1"], "rule 1", "no input satisfies `Price < 1`;", "correct or remove it"),
    "empty together": (
        FORMULA,
        ["Amount <= 5", "Price >= 10", "LTV > 1", "Amount > 0"],
        "rule 3",
        "no input satisfies `LTV > 1` together with the rules before it",
        "correct or remove it",
    ),
    "empty implications": (
        {"Amount": {"min": 0, "missing": False}},
        [{"if": "Job is none", "then": "Job is fixed"}, {"if": "Amount >= 0", "then": "Job is none"}],
        "rule 2",
        "no input satisfies `if Amount",
        "correct or remove it",
    ),
    "empty formula": (
        {"Amount": {"min": 1, "missing": False}, "LTV": {"formula": "Amount + 1", "max": 0}},
        [],
        "",
        "no input satisfies the formulas within the limits of `features`",
        "widen those",
    ),
    "constant rule": ({}, ["1 < 2"], "rule 1", "names no feature", ""),
    "too many rules": ({}, ["Amount > 0"] * (MOST_RULES + 1), "`rules`", "", "at most 1,000 rules"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_python_raises_one_clear_error(name):
    features, rules, place, cause, remedy = REFUSED[name]
    with pytest.raises(InputError, match=f"^{place}.*{cause}.*{remedy}") as refusal:
        Auditor(MODEL, features, rules=rules)
    assert "\n" not in str(refusal.value)
    assert refusal.value.__context__ is None or refusal.value.__suppress_context__


@pytest.mark.parametrize("name", REFUSED)
def test_a_case_ends_with_status_2_and_one_line(name, capsys, tmp_path):
    features, rules, place, cause, remedy = REFUSED[name]
    text = yaml.safe_dump({"features": features, "rules": rules}, sort_keys=False)
    status, _, err = audit(capsys, "run", ratio_case(tmp_path, text + ROBUST, ratio=None))
    assert status == 2 and len(err.splitlines()) == 1
    assert re.search(rf"case.yaml, line \d+: .*{place}.*{cause}.*{remedy}", err), err


@pytest.mark.parametrize(
    ("features", "rules"),
    [
        (computed("1 / Amount", Amount={"max": -1}), []),
        (computed("1 / Amount"), ["Amount >= 1"]),
        (computed("1 / (Amount - 0.5)", Amount={"integer": True, "min": 0, "max": 9}), []),
        (computed("Amount / max(Amount, 1)"), []),
        (computed("sqrt(Amount) + log1p(Amount)", Amount={"min": 0}), []),
        ({}, ["Amount > 0", "1 / Amount < 2"]),
    ],
)
def test_a_step_that_cannot_fail_needs_no_stated_result(features, rules):
    Auditor(MODEL, features, rules=rules)


def test_a_formula_may_come_before_those_that_it_reads():
    features = {"Amount": {"formula": "LTV * 10"}, "LTV": {"formula": "Price / 4"}, "Price": {}}
    space = Space(Model(MODEL), features)
    assert space.links.completed((None, None, "none", 3.0)) == (7.5, 0.75, "none", 3.0)
