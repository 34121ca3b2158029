"""Whatever cuts a check short or hides its rows, the checker accepts its evidence, and calls it what the run did.

Every kind has a case among the conformance suite's sources, so a new kind is tested here with no further work.
"""

import re
import shutil

import pytest

from auditor import run_case, verify
from auditor.case.check import Check
from auditor.questions import KINDS
from auditor.questions.results import Unanswered
from auditor.solvers import cost
from tests.support.bundles import SOURCES

CASES = sorted(SOURCES.glob("*.yaml"))
REDACTABLE = [case for case in CASES if not re.search("near:|by:", case.read_text("utf-8"))]  # those show rows
each_case = pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)


def verified(case, folder, **options):
    report = run_case(case, folder, jobs=1, **options)
    found = verify(report.folder)
    assert found.status != "invalid", found.messages[-1]
    for section in report.sections:
        (line,) = (line for line in found.messages if re.match(rf"\w+ +{re.escape(section.name)}:", line))
        assert section.redacted or line.split()[0] == section.label, "`tests_a_limit` and `measured=` must agree"
    return report


def test_every_kind_has_a_case():
    unused = [kind for kind in KINDS if not any(f"{kind}:" in case.read_text("utf-8") for case in CASES)]
    assert not unused, "write one in conformance/sources"


@each_case
@pytest.mark.parametrize(("solver", "nodes"), [("search", None), ("search", 0), ("z3", 0)])
def test_with_a_budget_and_with_none(case, solver, nodes, tmp_path):
    """The search settles much of a small model before it counts a node. Z3 does not, and leaves even ranges open."""
    verified(case, tmp_path / "out", solver=solver, nodes=nodes)


@each_case
def test_when_no_task_is_answered(case, tmp_path, monkeypatch):
    """As after Ctrl-C; and as for a row outside the domain, which differs only in its reason."""
    monkeypatch.setattr(Check, "answer", lambda check, work: Unanswered.interrupted())
    assert {section.outcome for section in verified(case, tmp_path / "out").sections} == {"undecided"}


@pytest.mark.parametrize("case", REDACTABLE, ids=lambda path: path.stem)
def test_when_the_rows_are_redacted(case, tmp_path):
    copy = shutil.copytree(SOURCES, tmp_path / "sources") / case.name
    text = copy.read_text("utf-8")
    copy.write_text(text if "redact_rows" in text else f"{text}\nredact_rows: true\n", "utf-8")
    assert verified(copy, tmp_path / "out").redacted


@each_case
def test_when_no_index_fits_the_memory(case, tmp_path, monkeypatch):
    """Then the rough oracle answers everything, and its proofs must hold as any others do."""
    monkeypatch.setattr(cost, "_BYTES_PER_NODE", 1e12)
    verified(case, tmp_path / "out", memory=500)
