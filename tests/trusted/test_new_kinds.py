"""A new kind of check needs its three functions and one entry in KINDS. Two small kinds are added here to show it."""

import json
import shutil
from dataclasses import dataclass

import pytest

from auditor.trusted.bundle.figures import shown_score
from auditor.trusted.bundle.findings import ModelFinding, was_never_answered
from auditor.trusted.bundle.kinds.table import KINDS, Kind
from auditor.trusted.bundle.questions import CheckQuestion, read_term
from auditor.trusted.bundle.ranges import confirm_range
from auditor.trusted.bundle.rows import judge_each_row
from auditor.trusted.reading import INVALID, PROVEN, REFUTED, UNDECIDED
from tests.support.bundles import judged
from tests.support.cases import SUITE, read, reseal

SHARED_KEYS = ("name", "given", "budget", "waiver", "selection", "redacted", "row_count")
INTERRUPTED = {"reason": "interrupted", "error": "the run was interrupted"}


@dataclass(frozen=True)
class TermQuestion(CheckQuestion):
    term: dict


def read_term_question(asked, spaces):
    return TermQuestion(read_term(spaces["model"], asked.take("term")))


def judge_ceiling(bundle, question, stated):
    """Measures the highest prediction on the term."""
    if was_never_answered(stated):
        return ModelFinding(UNDECIDED, None)
    found = confirm_range(bundle, stated.part("reach"), question.term, output=0)
    extremes = found.established.extremes
    stated.confirm_numbers(ceiling=shown_score(bundle.space, extremes.upper))
    return ModelFinding(PROVEN if extremes.exact else UNDECIDED, found, measured=True)


def judge_inside(bundle, question, stated):
    return judge_each_row(bundle, question, stated, judge_inside_row)


def judge_inside_row(row, question, stated):
    """Each row satisfies the term."""
    if was_never_answered(stated):
        return UNDECIDED
    return PROVEN if row.space.satisfies(row.values, question.term) else REFUTED


@pytest.fixture(autouse=True)
def new_kinds(monkeypatch):
    ceiling = Kind(read_term_question, judge_ceiling, lambda *_: "the ceiling", per_row=False)
    inside = Kind(read_term_question, judge_inside, lambda *_: "the rows", per_row=True)
    monkeypatch.setitem(KINDS, "ceiling", ceiling)
    monkeypatch.setitem(KINDS, "inside", inside)


def only_check(folder, kind, term, status, findings, **of_report):
    """Turn the run's first check into one of the new kind, drop the others, and judge the result."""
    case, report, manifest = (read(folder / f"{name}.json") for name in ("case", "report", "manifest"))
    question = {"kind": kind, "asked": {"term": term}}
    check = case["checks"][0] | question
    case |= {"checks": [check], "rows": {str(n): case["rows"][str(n)] for n in check["rows"] or ()}}
    entry = {key: report["checks"][0][key] for key in SHARED_KEYS} | question | findings
    report |= {"checks": [entry | {"status": status, "outcome": status}], "status": status, **of_report}
    used = [findings["reach"]["certificate"]] if "reach" in findings else []
    manifest |= {"checks": [{"name": check["name"], "status": status, "certificates": used}], "status": status}
    for file in folder.glob("certificates/*/*"):
        if file.relative_to(folder).as_posix() not in used:
            file.unlink()
    for name, document in (("case", case), ("report", report), ("manifest", manifest)):
        (folder / f"{name}.json").write_text(json.dumps(document))
    reseal(folder)
    return judged(folder)


def copy_of(base, tmp_path):
    return shutil.copytree(SUITE["SUITE"] / "bases" / base, tmp_path / base)


def test_a_check_about_all_inputs_can_rest_on_a_range(tmp_path):
    folder = copy_of("whole", tmp_path)
    bound = read(folder / "report.json")["checks"][0]
    term = bound["asked"]["term"]
    findings = {"reach": bound["range"], "ceiling": 750}  # the loan model's largest offer for an income up to 1000

    status, text = only_check(folder, "ceiling", term, "proven", findings)
    assert (status, "measured low: the ceiling" in text) == (PROVEN, True), text
    assert "wrong number in `ceiling`" in only_check(folder, "ceiling", term, "proven", findings | {"ceiling": 700})[1]
    assert "wrong `term`" in only_check(folder, "ceiling", {}, "proven", findings)[1]

    findings["reach"]["reason"] = "timeout"  # under a key that no list of the checker's names
    assert "wrong `timed_out`" in only_check(folder, "ceiling", term, "proven", findings)[1]
    assert only_check(folder, "ceiling", term, "proven", findings, timed_out=True)[0] == PROVEN


def test_a_check_that_was_never_answered_is_undecided(tmp_path):
    folder = copy_of("whole", tmp_path)
    assert only_check(folder, "ceiling", {}, "undecided", INTERRUPTED, interrupted=True)[0] == UNDECIDED
    assert "wrong `outcome`" in only_check(folder, "ceiling", {}, "proven", INTERRUPTED, interrupted=True)[1]


def test_a_check_per_row_counts_its_rows_by_status(tmp_path):
    folder = copy_of("changes", tmp_path)
    rows = read(folder / "report.json")["checks"][0]["rows"]
    headings = [{key: row[key] for key in ("row", "id", "values")} for row in rows]
    proven = [heading | {"status": "proven", "reason": None} for heading in headings]

    findings = {"rows": proven, "statuses": {"proven": len(rows)}}
    assert only_check(folder, "inside", {}, "proven", findings)[0] == PROVEN
    no_income = {"income": {"range": [0, 0], "missing": False}}
    assert "wrong `status`" in only_check(folder, "inside", no_income, "proven", findings)[1]

    findings["rows"][-1] = headings[-1] | INTERRUPTED | {"status": "undecided"}
    assert only_check(folder, "inside", {}, "undecided", findings, interrupted=True)[0] == INVALID
    findings["statuses"] = {"proven": len(rows) - 1, "undecided": 1}
    assert only_check(folder, "inside", {}, "undecided", findings, interrupted=True)[0] == UNDECIDED
