"""Z3 confirms what the checker accepts, and contradicts what a faulty checker would let through."""

import pytest

from auditor import Auditor, checker, load_model
from auditor.evidence.recheck import recheck
from auditor.solvers.budget import Budget
from tests.support.claims import NAMES, STEP, accepted, loan_certificates, loan_models, write
from tests.support.ensembles import random_document


@pytest.fixture
def certificates():
    return loan_certificates()


def opinion(document, folder, budget=None):
    claim = checker.Checker().check(write(document, folder))
    return recheck(claim, loan_models()[: len(document["models"])], budget or Budget())


@pytest.mark.parametrize("name", NAMES)
def test_every_kind_is_confirmed(name, certificates, tmp_path):
    assert opinion(certificates[name], tmp_path) == "confirmed"


@pytest.mark.parametrize("name", NAMES)
def test_nothing_is_confirmed_without_budget(name, certificates, tmp_path):
    assert opinion(certificates[name], tmp_path, Budget(nodes=0)) == "undecided"


@pytest.mark.parametrize(
    ("name", "false"),
    [
        ("bound", {"goal": {"output": 0, "interval": [1650, 2499], "units": "output"}}),
        ("range", {"ceilings": [str(-1650 * STEP), str(2500 * STEP - 1)]}),
        ("contrast", {"least": "200000001/1000000"}),
        ("reach", {"fixed": []}),
        ("difference", {"ceilings": [str(250 * STEP - 1)]}),
        ("monotone", {"directions": ["up"]}),
        ("two models", {"ceilings": [str(100 * STEP - 1)]}),
        ("same_decision", {"cutoffs": [2400, 2400]}),
    ],
)
def test_a_false_claim_is_contradicted_when_proofs_go_unread(name, false, certificates, tmp_path, monkeypatch):
    monkeypatch.setattr(checker, "replay", lambda *_: 0)
    certificates[name]["claim"] |= false
    assert opinion(certificates[name], tmp_path) == "contradicted"


@pytest.mark.parametrize("name", ["counterexample", "needs", "complete"])
def test_a_misjudged_witness_is_contradicted(name, certificates, tmp_path, monkeypatch):
    value = checker.Space.value
    monkeypatch.setattr(checker.Space, "value", lambda *arguments: value(*arguments) + 1)
    assert opinion(certificates[name], tmp_path) == "contradicted"


def test_a_wrong_allowance_is_contradicted(certificates, tmp_path, monkeypatch):
    monkeypatch.setattr(checker.Model, "allowance", lambda *_: -1)
    assert opinion(certificates["bound"], tmp_path) == "contradicted"


def test_the_order_of_the_domain_does_not_matter(certificates, tmp_path, monkeypatch):
    monkeypatch.setattr(checker, "replay", lambda *_: 0)  # the proofs name variables and cells by position
    document = certificates["bound"]
    document["domain"].reverse()
    document["domain"][1]["categories"].reverse()
    document["claim"]["term"]["status"] = {"categories": ["self-employed"], "other": False, "missing": False}
    document["claim"]["goal"]["interval"][0] = 2000
    assert opinion(document, tmp_path) == "confirmed"
    document["claim"]["term"]["status"]["categories"] = ["unemployed"]
    assert opinion(document, tmp_path) == "contradicted"


@pytest.mark.parametrize("seed", range(15))
def test_random_models_on_narrowed_domains(seed, tmp_path):
    model = load_model(random_document(seed))
    features = {"*": [{}, {"missing": False, "other": False}, {"min": 0.5, "max": 9, "integer": True}][seed % 3]}
    claim = accepted(Auditor(model, features).evaluate().certificate, tmp_path)
    assert recheck(claim, [model], Budget()) == "confirmed"
