"""The checker accepts true claims, and rejects every change that makes one false or unproven."""

import hashlib
import json
import shutil
import subprocess
import sys

import pytest

from auditor import checker, schema
from tests.support.claims import NAMES, STEP, above, among, linked_certificates, loan_certificates, write
from tests.support.paths import ROOT

GONE = object()
REFUTATIONS = ("counterexample", "changed_decision")
ALL_CELLS = {"range": [None, None], "missing": False}

ANY_KIND = [
    ("format", "treeproof-model", "format or its version"),
    ("version", 2, "format or its version"),
    ("version", True, "not of type int"),
    ("note", "approved", "expected the keys|unexpected keyword"),
    ("grid", 43, "grid is not the model's"),
    ("models", [], "one model or two"),
    ("models.0", "0" * 64, "no model.json"),
    ("models.0", "../model.json", "hash is malformed"),
    ("domain.2", GONE, "not listed once"),
    ("domain.0.missing", True, "cannot be missing"),
    ("domain.1.other", True, "rejects a category"),
    ("domain.1.categories.1", "retired", "wrong label"),
    ("claim.kind", "fair", "kind of claim is unknown"),
    ("claim.note", "approved", "expected the keys|unexpected keyword"),
    ("evidence.note", "approved", "more evidence"),
    ("evidence", {}, ""),
]
BY_KIND = [
    ("bound", "claim.goal.interval.0", 1650.001, "does not hold"),
    ("bound", "claim.goal.interval.1", 2499.999, "does not hold"),
    ("bound", "claim.goal.interval.1", float("nan"), "not a float64"),
    ("bound", "claim.goal.interval", [None, None], "goal is malformed"),
    ("bound", "claim.goal.output", -1, "out of range"),
    ("bound", "claim.term.income.range.0", 2000, "does not hold"),
    ("bound", "claim.term.income", GONE, "does not hold"),
    ("bound", "claim.term.income.range", None, "no input satisfies"),
    ("bound", "evidence.proofs.1", GONE, "proof is missing"),
    ("bound", "evidence.proofs", [["1:0 . 1:1 . ."]] * 3, "more evidence"),
    ("bound", "evidence.proofs.0", [], "branch open"),
    ("bound", "evidence.proofs.0", ["1:0 . 1:1 ."], "branch open"),
    ("bound", "evidence.proofs.0", ["1:0 . 1:1 . . ."], "after its end"),
    ("difference", "evidence.proofs.0", ["."], "does not hold"),
    ("bound", "evidence.proofs.0", ["!"], "does not hold"),
    ("bound", "evidence.proofs.0", ["trust"], "is unknown"),
    ("bound", "evidence.proofs.0", [".1"], "is unknown"),
    ("bound", "evidence.proofs.0", ["3:0 . ."], "out of range"),
    ("bound", "evidence.proofs.0", ["1:7 . ."], "does not hold"),
    ("counterexample", "claim.goal.interval.0", 1650, "does not break"),
    ("counterexample", "evidence.witnesses.0.status", "employed", "does not break"),
    ("counterexample", "evidence.witnesses.0.income", 2000, "outside the term"),
    ("counterexample", "evidence.witnesses.0.income", None, "outside the domain"),
    ("counterexample", "evidence.witnesses.0.married", 1, "not of type bool"),
    ("counterexample", "evidence.witnesses.0.married", GONE, "each feature"),
    ("counterexample", "domain.1.categories", ["employed"], "outside the domain"),
    ("counterexample", "domain.0.range", [2000, 2000.5], "outside the domain"),
    ("range", "claim.ceilings.1", str(2500 * STEP - 1), "does not hold"),
    ("range", "claim.ceilings.1", 2500 * STEP, "not of type str"),
    ("range", "claim.attained.1", str(2500 * STEP + 1), "not attained"),
    ("range", "evidence.extremes.1.income", 2500, "not attained"),
    ("explanation", "claim.row.income", 1000, "does not cover"),
    ("explanation", "claim.goal.interval.1", 2249, "passes a limit"),
    ("explanation", "claim.goal.interval", [-100, 2500], "does not break"),
    ("explanation", "claim.term.income.range.1", None, "does not hold"),
    ("explanation", "claim.term.income.range.0", 2000.5, "cut loosely"),
    ("explanation", "claim.term.status", among("employed", "unemployed", "self-employed"), "does not hold"),
    ("explanation", "claim.term.married", among(False, True), "excludes no cell"),
    ("explanation", "evidence.witnesses", [], "not shown to be needed"),
    ("explanation", "evidence.witnesses.0", {}, "no literal to be needed"),
    ("explanation", "evidence.witnesses.0", {"income": 0, "status": "unemployed"}, "no literal to be needed"),
    ("explanation", "evidence.witnesses.0", {"income": 0}, "not shown to be widest"),
    ("needs", "claim.least", "1001/1000", "does not reach"),
    ("needs", "claim.weights", {"income": 0.5}, "too full"),
    ("needs", "claim.weights", {"status": -1}, "negative"),
    ("needs", "evidence.witnesses.0.income", 3500, "does not break"),
    ("needs", "claim.least", "\u09e7", "not a number"),
    ("needs", "claim.goal.interval", [0, 10], "row itself"),
    ("needs", "evidence.cover", [], "branch open"),
    ("needs", "evidence.cover", [["pack", 1, [[0, 1], [0, 1]]]], "too full"),
    ("needs", "evidence.cover", [["branch", 0, [0]], ["pack", 1, [[0, 1]]]], "already met"),
    ("needs", "evidence.cover", [["branch", 0, []]], "wrong branch"),
    ("needs", "evidence.cover.0.0", "trust", "unknown"),
    ("tightest", "claim.features", 1, "does not reach"),
    ("tightest", "claim.spread", str(750 * STEP + 1), "too close"),
    ("tightest", "evidence.cover.1", GONE, "branch open"),
    ("complete", "claim.terms.0.income.range.0", 2999, "cut loosely"),
    ("complete", "claim.goal.interval", [0, 10], "row itself"),
    ("complete", "claim.terms", [], "out of range"),
    ("complete", "claim.terms.0.income", above(3000), "not inside"),
    ("complete", "evidence.witnesses.0.income", 3500, "does not break"),
    ("complete", "evidence.cover.0", GONE, "not inside"),
    ("complete", "evidence.cover.1", GONE, "branch open"),
    ("contrast", "claim.least", "200000001/1000000", "does not hold"),
    ("contrast", "claim.least", None, "does not hold"),
    ("contrast", "claim.metric", "features", "does not hold"),
    ("contrast", "claim.weights", {"income": 0.99}, "does not hold"),
    ("contrast", "evidence.witnesses.0.income", 2001, "misses the aim"),
    ("reach", "claim.fixed", [], "does not hold"),
    ("reach", "claim.goal.interval.0", 2250, "does not hold"),
    ("difference", "claim.ceilings.0", str(250 * STEP - 1), "does not hold"),
    ("difference", "claim.vary", ["status"], "feature that is held"),
    ("difference", "claim.vary", [], "pair is malformed"),
    ("difference", "claim.term", {"married": among(True)}, "outside the term"),
    ("difference", "evidence.witnesses.1", GONE, "malformed"),
    ("monotone", "claim.directions", ["up"], "does not hold"),
    ("monotone", "claim.vary", ["status"], "no order"),
    ("monotone", "claim.ceilings.0", "-1", "differ from itself"),
    ("monotone", "evidence.proofs.2", GONE, "proof is missing"),
    ("two models", "claim.ceilings.0", str(100 * STEP - 1), "does not hold"),
    ("two models", "evidence.pairs", [[0, 1], [1, 1], [2, 1]], "does not hold"),
    ("same_decision", "claim.cutoffs", [2400, 2400], "does not hold"),
    ("same_decision", "claim.term.income", ALL_CELLS, "does not hold"),
    ("changed_decision", "claim.goals.1.class", 0, "decisions agree"),
    ("changed_decision", "claim.goals.1.cutoff", 2200, "different rules"),
    ("changed_decision", "claim.goals", [{"class": c, "cutoff": 2250, "output": 0} for c in (0, 1)], "unsure"),
    ("changed_decision", "evidence.witnesses.1.income", 3500, "feature that is held"),
]


RICH = "inputs where income is above 2000"
ROW = "(income = 2200, status = self-employed, married = true)"
SINGLE = "(income = 2200, status = self-employed, married = false)"
WHY = f"of why, for {ROW}, amount is at least 1750 and at most 2250"
MARRYING = "changing married moves the score of amount either way"
SENTENCES = {
    "explanation": f"for all {RICH} and at most 3000; status is employed or self-employed, the row among them, amount "
    "is at least 1750 and at most 2250; no literal can be dropped or loosened; it ranges exactly [2000, 2250]",
    "range": f"of amount, for all {RICH}: it ranges exactly [1650, 2500]",
    "bound": f"for all {RICH}, amount is at least 1650 and at most 2500",
    "counterexample": "for some input where income is above 2000, it is false that amount is at least 1700: see (",
    "needs": f"every explanation {WHY} has 1 feature or more",
    "tightest": f"no choice of 0 features of {ROW} keeps the score of amount in a range shorter than 750",
    "complete": f"every explanation (widest) {WHY} lies within: all {RICH}",
    "contrast": f"no change of distance below 200 to {ROW} makes it false that amount is at least 1500; "
    "(income = 2000) does, at 200",
    "reach": f"no change to {ROW}, with income held, makes it true that amount is at least 2400",
    "principal": "to make it true of (income = 500, status = unemployed, married = false) that amount is at least "
    "2000, the largest gains in score are those of income (1750), then status (350); together the reasons can make",
    "irreversible": "to make it true of (income = 500, status = unemployed, married = false) that amount is at least "
    "2000, the largest gains in score are those of income (1750); together the reasons cannot make it true",
    "difference": f"for all inputs, {MARRYING} by at most 250; for some input, {MARRYING} by 250, "
    f"from {ROW} to {SINGLE}; the limit of 250 is kept",
    "monotone": "for all inputs, raising income moves the score of amount down by at most 0; the limit of 0 is kept",
    "two models": "for all inputs, going to the previous model moves the score of amount up by at most 100",
    "same_decision": "for all inputs where income is above 3000, changing married never changes whether amount is "
    "above 1000",
    "changed_decision": "for some input, changing married changes the decision: "
    f"for {ROW}, amount is below 2100; for {SINGLE}, amount is above 2100",
}


@pytest.fixture(scope="module")
def originals():
    return loan_certificates()


def changed(document, path, value):
    document = place = json.loads(json.dumps(document))
    *route, last = (int(key) if key.isdigit() else key for key in path.split("."))
    for key in route:
        place = place[key]
    if value is GONE:
        del place[last]
    else:
        place[last] = value
    return document


def check(document, folder):
    return checker.Checker().check(write(document, folder))


def test_there_is_an_example_and_a_schema_for_every_kind(originals):
    described = schema.validator("certificate").schema["properties"]["claim"]["properties"]["kind"]["enum"]
    published = [json.loads(path.read_bytes()) for path in (ROOT / "conformance/bases/claims").glob("*.json")]
    examples = [*originals.values(), *linked_certificates().values(), *(each for each in published if "claim" in each)]
    assert set(checker.RULES) == {document["claim"]["kind"] for document in examples} == set(described)
    for document in examples:
        schema.validate("certificate", document)


@pytest.mark.parametrize("name", NAMES)
def test_true_claims_are_accepted(name, originals, tmp_path):
    found = check(originals[name], tmp_path)
    assert found.status == (checker.REFUTED if name in REFUTATIONS else checker.PROVEN)
    assert found.sentence.startswith(SENTENCES[name])


@pytest.mark.parametrize("name", NAMES)
def test_a_claim_needs_each_of_its_fields_and_takes_no_more(name, originals, tmp_path):
    for key in [*originals[name]["claim"], "note"]:
        document = changed(originals[name], f"claim.{key}", "approved" if key == "note" else GONE)
        assert schema.first_fault("certificate", document)
        with pytest.raises(checker.Invalid):
            check(document, tmp_path)


@pytest.mark.parametrize(("path", "value", "fault"), ANY_KIND)
def test_corruptions_of_any_kind(path, value, fault, originals, tmp_path):
    for document in originals.values():
        with pytest.raises(checker.Invalid, match=fault or None):
            check(changed(document, path, value), tmp_path)


@pytest.mark.parametrize(("name", "path", "value", "fault"), BY_KIND)
def test_corruptions_by_kind(name, path, value, fault, originals, tmp_path):
    with pytest.raises(checker.Invalid, match=fault):
        check(changed(originals[name], path, value), tmp_path)


def test_a_limit_on_a_difference_decides_its_status(originals, tmp_path):
    refuted = changed(originals["difference"], "claim.at_most", 249)
    assert check(refuted, tmp_path).status == checker.REFUTED
    assert check(changed(refuted, "evidence.witnesses", []), tmp_path).status == checker.UNDECIDED


def test_a_claim_on_a_narrow_domain_does_not_pass_for_a_wider_one(originals, tmp_path):
    narrow = changed(changed(originals["bound"], "claim.term", {}), "domain.0.range", [2001, None])
    narrow["evidence"]["proofs"] = [["1:0 . 1:1 . ."]] * 2
    assert check(narrow, tmp_path).status == checker.PROVEN
    with pytest.raises(checker.Invalid, match="does not hold"):
        check(changed(narrow, "domain.0.range", [2000, None]), tmp_path)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("trees.0.nodes.6", 1751.0),
        ("trees.0.nodes.2.1", 2001.0),
        ("trees.2.nodes.2", -250.0),
        ("outputs.0.base", 1.0),
        ("sum.precision", "float32"),
        ("sum.slack", 0.001),
        ("link.name", "exp"),
    ],
)
def test_another_model(path, value, originals, tmp_path):
    model = write(originals["bound"], tmp_path).with_name("model.json")
    model.write_text(json.dumps(changed(json.loads(model.read_text()), path, value)))
    with pytest.raises(checker.Invalid, match=r"no model\.json"):
        check(originals["bound"], tmp_path)
    with pytest.raises(checker.Invalid, match="does not hold"):
        check(changed(originals["bound"], "models.0", hashlib.sha256(model.read_bytes()).hexdigest()), tmp_path)


def test_damaged_files(originals, tmp_path):
    path, one = write(originals["explanation"], tmp_path), checker.Checker()
    whole = path.read_bytes()
    twice = whole.replace(b'"minimal"', b'"widest": false, "minimal"')
    for data in [*(whole[:end] for end in range(0, len(whole), 7)), twice, whole * 2, b"[" * 100_000, b"\xff", b"null"]:
        path.write_bytes(data)
        with pytest.raises(checker.Invalid):
            one.check(path)


def test_a_name_cannot_pass_for_a_line_of_the_checkers():
    for name in ("a\nproven b", "a\u2028b", "\x1b[2K"):
        assert checker.say(name).isprintable() and json.loads(checker.say(name)) == name


def test_it_runs_alone(originals, tmp_path):
    script = shutil.copy(checker.__file__, tmp_path / "checker.py")
    (folder := tmp_path / "evidence").mkdir()

    def run(*arguments):
        done = subprocess.run([sys.executable, "-I", "-S", "-O", script, *arguments], capture_output=True, text=True)
        assert not done.stderr
        return done.returncode, done.stdout

    assert run()[0] == checker.BAD_INPUT
    assert run(folder)[0] == run(folder / "absent.json")[0] == checker.INVALID
    status, text = run(write(originals["bound"], folder))
    assert status == checker.PROVEN and "where income is above 2000, amount is at least 1650 and at most 2500" in text
    (folder / "second.json").write_text(json.dumps(originals["counterexample"]))
    assert run(folder)[0] == checker.REFUTED
    write(changed(originals["bound"], "claim.goal.interval.1", 2499), folder)
    assert run(folder)[0] == checker.INVALID


def test_the_example_in_the_manual(originals, tmp_path):
    example = json.loads((ROOT / "docs" / "certificates.md").read_text("utf-8").split("```json")[1].split("```")[0])
    claim = check(example | {"models": originals["bound"]["models"]}, tmp_path)
    assert claim.sentence == "for all inputs where income is at most 1000, amount is at most 750"
