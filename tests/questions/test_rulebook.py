"""`rulebook` and `broadest` as a user meets them: in a case, as a command, in Python and in `audit verify`."""

import doctest
import json
import time

import pytest

from auditor import Auditor, InputError, run_case, verify
from auditor.run import pool
from auditor.run.tasks import Worker
from tests.support.bundles import SOURCES, judged
from tests.support.cases import HEAD, audit, checked_run, contents, loan_case, many_rows, read, reseal
from tests.support.paths import CASES, ROOT

CHECKS = """
checks:
  - {name: book, rulebook: {at_least: 1500, rules: 3}}
  - {name: broad, explain: {within: 500, broadest: true}, rows: [5, 70]}
"""
LOAN = CASES / "loan" / "loan.json"
ROW = {"income": 2200, "status": "employed", "married": True}


@pytest.fixture
def case(tmp_path):
    return loan_case(tmp_path, HEAD + CHECKS, many_rows(200))


def test_a_report_calls_coverage_measured_and_the_checker_does_not_repeat_it(case):
    report = checked_run(case)
    book, broad = report.sections
    assert book.label == "measured" and "of 60 held-out rows (counted, not proven)" in book.sentence
    assert "of the table that it was chosen for" in broad.sentence
    page = (report.folder / "report.html").read_text("utf-8")
    assert all(f'href="{rule.certificate}"' in page for rule in book.found.rules)
    _, said = judged(report.folder)
    assert "only the table can show how many rows they cover" in said and "%" not in said


@pytest.mark.parametrize(
    "path",
    [
        *([0, key] for key in ("coverage", "coverable", "held_out_rows", "other_rows")),
        *([0, "rules", 0, key] for key in ("coverage", "adds")),
        [1, "rows", 1, "coverage"],
    ],
)
def test_the_validators_table_shows_a_false_count(case, path):
    folder = run_case(case, jobs=1).folder
    own_files = [{"data": case.with_name("applicants.csv")}, {"case": case}]
    for own in own_files:
        assert sum("gives the very coverage" in line for line in verify(folder, **own).messages) == 2
    report = read(folder / "report.json") | {"build": "another"}
    holder = report["checks"]
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] += 1 if path[-1].endswith("rows") else 0.01
    (folder / "report.json").write_text(json.dumps(report))
    reseal(folder)
    assert verify(folder).status == "proven"
    for own in own_files:
        assert "reports another coverage" in verify(folder, **own).messages[-1]


def test_a_row_outside_the_domain_counts_as_not_covered(tmp_path):
    text = HEAD + "features: {income: {max: 1999}}\nchecks: [{name: a, rulebook: {at_least: -9999}}]"
    (section,) = checked_run(loan_case(tmp_path, text, many_rows(200))).sections
    assert section.found.rules[0].literals == []
    assert 0.3 < section.found.coverage == section.found.coverable < 0.7


def test_under_redaction_no_rule_is_drawn_around_a_few_rows(tmp_path):
    text = HEAD + "redact_rows: true\nchecks: [{name: a, rulebook: {decision: true, cutoff: 1600}}]"
    (few,) = checked_run(loan_case(tmp_path, text, many_rows(12))).sections
    assert (few.outcome, few.found.rules) == ("undecided", []) and "cover 10 rows" in few.sentence
    many = checked_run(loan_case(tmp_path, text, many_rows(200)))
    assert many.status == "proven"
    assert verify(many.folder, data=tmp_path / "applicants.csv").status == "proven"


def test_workers_write_the_same_evidence(case, tmp_path, monkeypatch):
    alone = run_case(case, tmp_path / "alone", jobs=1, nodes=300)
    monkeypatch.setattr(pool, "WORKERS_AFTER", 0)
    monkeypatch.setattr(Worker, "run", lambda worker, batch: time.sleep(0.05) or [])  # here, and not in the workers
    shared = run_case(case, tmp_path / "shared", jobs=2, nodes=300)
    assert contents(alone.folder) == contents(shared.folder)


def test_the_examples_in_the_manual(monkeypatch):
    monkeypatch.chdir(ROOT)
    failed, tried = doctest.testfile("docs/rulebook.md", module_relative=False, encoding="utf-8")
    assert failed == 0 < tried


def test_a_rulebook_that_the_clock_shaped_says_so(case):
    report = checked_run(case, timeout=0)
    assert report.sections[0].sentence.endswith("the time ran out.")
    assert [row["reason"] for row in report.rows(1)] == ["timeout", "timeout"]


def test_a_row_within_rounding_of_a_limit_gets_no_rule():
    auditor = Auditor(SOURCES / "risk.json")
    rows = [{"debt": 50, "late": False}] * 4
    own = auditor.explain(rows[0], decision=True).prediction
    assert auditor.rulebook(rows, at_most=own).status == "undecided"
    assert auditor.rulebook(rows, at_most=own + 1e-4).coverage == 1


def test_the_commands(case, capsys, tmp_path):
    table = case.with_name("applicants.csv")
    flags = ["--at-least", 1500, "--rules", 2, "--rule", "income >= 0", "--out", tmp_path / "out"]
    status, out, _ = audit(capsys, "rulebook", LOAN, table, *flags)
    assert status == 0 and out.startswith("MEASURED") and "- rule 1: " in out and "- rule 3: " not in out
    assert verify(tmp_path / "out").status == "proven"
    status, out, _ = audit(capsys, "explain", LOAN, table, "--row", 70, "--within", 500, "--broadest")
    assert status == 0 and "Covers" in out


def test_python_prints_each_rule():
    book = Auditor(LOAN).rulebook([ROW] * 3, at_least=1500)
    (rule,) = book
    assert str(rule) == f"{rule.term} → the prediction is at least 1500 (covers 100%, adds 100%)"
    assert str(book) == f"{book.sentence}\nRule 1: {rule}."
    assert "Rule 1" in book._repr_html_()
    assert json.loads(json.dumps(book.to_json()))["rules"][0]["literals"] == rule.literals


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "exactly one guarantee"),
        ({"at_most": 1, "decision": True}, "exactly one guarantee"),
        ({"within": 1}, "within"),
        ({"decision": True}, "needs a `cutoff`"),
        ({"at_most": 1, "held_out": 1}, "above 0 and below 1"),
        ({"at_most": 1, "rules": 0}, "rules"),
        ({"at_most": 1, "rows": [ROW]}, "at least 2 rows"),
        ({"at_most": 1, "rows": None}, "needs the rows"),
    ],
)
def test_what_a_rulebook_refuses(options, message):
    with pytest.raises(InputError, match=message):
        Auditor(LOAN).rulebook(**{"rows": [ROW, ROW]} | options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rows": None}, "needs the rows"),
        ({"minimum": True}, "do not go together"),
        ({"keep": ["income"]}, "do not go together"),
        ({"widen": False}, "needs `widen`"),
    ],
)
def test_what_broadest_refuses(options, message):
    with pytest.raises(InputError, match=message):
        Auditor(LOAN).explain(ROW, **{"within": 250, "broadest": True, "rows": [ROW]} | options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version: 1\nmodel: loan.json\nchecks: [{name: a, rulebook: {at_most: 1}}]", "needs rows"),
        (HEAD + "checks: [{name: a, rulebook: {at_most: 1}, rows: [0]}]", "reads the whole table"),
        (HEAD + "checks: [{name: a, explain: {within: 1, broadest: true}, gate: {median: 2}}]", "do not go together"),
    ],
)
def test_what_a_case_refuses(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run_case(loan_case(tmp_path, text))
