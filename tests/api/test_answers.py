"""What `Auditor` returns."""

import copy
import json
import pickle

import pytest

from auditor import Auditor, InputError, run_case
from tests.support.cases import HEAD, loan_case
from tests.support.paths import LOAN
from tests.support.subsets import APPLICANT

CALLS = {
    "explain": lambda auditor: auditor.explain(APPLICANT, within=250),
    "minimum": lambda auditor: auditor.explain(APPLICANT, within=250, minimum=True),
    "reasons": lambda auditor: auditor.explain(APPLICANT, reasons=1),
    "alternatives": lambda auditor: auditor.alternatives(APPLICANT, within=250),
    "contrast": lambda auditor: auditor.contrast(APPLICANT, within=250),
    "evaluate": lambda auditor: auditor.evaluate("income > 2000"),
    "bound": lambda auditor: auditor.bound(at_most=100, rows=[APPLICANT]),
    "profile": lambda auditor: auditor.profile("income"),
    "robust": lambda auditor: auditor.robust([APPLICANT], {"income": 500}, within=10),
    "sensitivity": lambda auditor: auditor.sensitivity("married", rows=[APPLICANT]),
}
ONLY_WITH = {"fewest": "minimum", "minimum": "minimum", "sides": "reasons", "best": "reasons", "tightest": "reasons"}


@pytest.mark.parametrize("name", CALLS)
def test_each_declared_attribute_is_there(name):
    found = CALLS[name](Auditor(LOAN))
    own = [each for each in type(found).__mro__ if each.__module__.startswith("auditor")]
    declared = {key for each in own for key in vars(each).get("__annotations__", ())}
    absent = {key for key in declared if not hasattr(found, key)}
    expected = {key for key, call in ONLY_WITH.items() if call != name and key in declared}
    assert absent - {"bound_certificate", "coverage"} == expected
    assert json.dumps(copy.copy(found).to_json()) == json.dumps(found.to_json())


@pytest.mark.parametrize("name", ["robust", "sensitivity"])
def test_a_verdict_can_come_back_from_another_process(name):
    found = CALLS[name](Auditor(LOAN))
    back = pickle.loads(pickle.dumps(found))
    assert back.to_json() == found.to_json()
    assert list(back.certificate.pieces()) == list(found.certificate.pieces())


def test_python_and_a_report_use_the_same_words(tmp_path):
    checks = "checks: [{name: a, bound: {at_most: 100}}, {name: b, monotone: {feature: married}}]"
    report = run_case(loan_case(tmp_path, HEAD.replace("data", "#") + checks), jobs=1)
    auditor = Auditor(LOAN)
    for check, found in zip(report.checks, (auditor.bound(at_most=100), auditor.monotone("married"))):
        assert found.sentence.lower() == ". ".join([check["sentence"][:-1], *check["details"]]).lower() + "."


def test_the_rows_of_robust_have_their_released_keys():
    (row,) = CALLS["robust"](Auditor(LOAN)).to_json()["rows"]
    assert list(row) == ["row", "status", "sentence", "reason", "witness", "prediction"]


def test_a_witness_and_a_count_print_as_sentences():
    """Marriage takes 250 from the applicant's offer."""
    found = Auditor(LOAN).sensitivity("married", rows=[APPLICANT])
    assert (
        str(found.example)
        == "In row 0, with married = true, the model gives 2000; with married = false, it gives 2250."
    )
    assert str(found.rows) == "Real rows that are affected: 1 of 1."


def test_an_order_cannot_be_given_as_a_set():
    with pytest.raises(InputError, match="`keep` must name a feature, or list several"):
        Auditor(LOAN).explain(APPLICANT, within=250, keep={"income", "status"})
