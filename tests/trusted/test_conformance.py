"""Our checkers pass the published suite, each case for the reason that it was written for."""

import json
import re
import sys

import pytest

from auditor import checker, verify
from auditor.generating.checkers import assembled
from auditor.trusted.bundle.kinds.table import KINDS
from tests.support.bundles import judged
from tests.support.cases import SUITE
from tests.support.paths import ROOT

CASES = SUITE["cases"]()
OF_CLAIMS = [case for case in CASES if case["base"].startswith("claims/")]
OF_RUNS = [case for case in CASES if case not in OF_CLAIMS]
UNEDITED = [case for case in CASES if not case["edits"]]


def title(case):
    return f"{case['base']}: {case['name']}"


@pytest.mark.parametrize("case", OF_CLAIMS, ids=title)
def test_a_certificate(case, tmp_path):
    lines = []
    status = checker.check_path(SUITE["lay_out"](case, tmp_path / "case"), checker.Checker(), lines.append)
    assert (status, bool(re.search(case["says"], lines[-1]))) == (case["status"], True), lines[-1]


@pytest.mark.parametrize("case", OF_RUNS, ids=title)
def test_a_run(case, tmp_path):
    status, text = judged(SUITE["lay_out"](case, tmp_path / "case"))
    assert (status, bool(re.search(case["says"], text))) == (case["status"], True), text


@pytest.mark.parametrize("case", UNEDITED, ids=title)
def test_audit_verify_accepts_what_the_suite_does(case, tmp_path):
    found = verify(SUITE["lay_out"](case, tmp_path / "case"))
    assert found.exit_status == case["status"], found.messages[-1]


def test_every_kind_of_claim_and_of_check_has_cases():
    def read(*parts):
        return json.loads(ROOT.joinpath("conformance", "bases", *parts).read_bytes())

    forged = {case["base"] for case in CASES if case["status"] == 4}
    claims = {read(base)["claim"]["kind"] for base in forged if base.startswith("claims/")}
    checks = {check["kind"] for base in forged if "/" not in base for check in read(base, "case.json")["checks"]}
    unforged = [*(checker.RULES.keys() - claims), *(KINDS.keys() - checks)]
    assert not unforged, "add forgeries to conformance/cases.jsonl, of a base that conformance/add_base.py made"


def test_the_runner_passes_the_stand_alone_checkers_and_fails_a_careless_one():
    chosen = [*UNEDITED[-9:], *CASES[::40]]
    assert list(SUITE["failures"]([sys.executable, "-I", "-S", "-O", checker.__file__], chosen)) == []
    careless = list(SUITE["failures"]([sys.executable, "-I", "-S", "-c", "pass"], chosen))
    assert len(careless) == sum(case["status"] != 0 for case in chosen) > 0


@pytest.mark.parametrize("name", ["checker.py", "bundle_checker.py"])
def test_the_stand_alone_checkers_are_those_that_the_sources_give(name):
    stale = (ROOT / "auditor" / name).read_text("utf-8") != assembled()[name]
    assert not stale, "run: python -m auditor.generating"
