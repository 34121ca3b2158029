"""Findings in plain words, the marks on rows, and what the top of the page points to."""

import re

import pytest

from auditor import run_case
from tests.support.cases import HEAD, checked_run, loan_case, many_rows
from tests.support.paths import CASES

SOURCES = CASES.with_name("conformance") / "sources"
PURPOSE = "to keep the prediction within ±600"
GATES = {  # of the 60 rows, 27 need two features and the others fewer
    "max_features: 1": f"27 of 60 rows need more than 1 feature {PURPOSE}.",
    "max_features: 2": f"All 60 rows need at most 2 features {PURPOSE}.",
    "max_features: 1, mostly: 0.5": f"33 of 60 rows need at most 1 feature {PURPOSE}; the gate asks for 50%.",
    "max_features: 1, mostly: 0.9": f"27 of 60 rows need more than 1 feature {PURPOSE}; the gate allows 10%.",
    "percentile: {50: 1}": f"33 of 60 rows need at most 1 feature {PURPOSE}; the gate asks for 50%.",
    "median: 1": f"The median row needs at most 1 feature {PURPOSE}.",
    "median: 0, max_features: 2": f"The median row needs features {PURPOSE}.",
    "never_needs: married": f"No row needs married {PURPOSE}.",
}


@pytest.fixture(scope="module")
def gates(tmp_path_factory):
    checks = "".join(f"  - {{name: '{gate}', explain: {{within: 600}}, gate: {{{gate}}}}}\n" for gate in GATES)
    return checked_run(loan_case(tmp_path_factory.mktemp("gates"), f"{HEAD}checks:\n{checks}", many_rows(60)))


@pytest.fixture(scope="module")
def reasons(tmp_path_factory):
    return run_case(SOURCES / "reasons.yaml", tmp_path_factory.mktemp("reasons") / "out", jobs=1)


def html_of(report):
    return (report.folder / "report.html").read_text("utf-8")


def top_of(report):
    return html_of(report).split('<section id="model">')[0].split("<main>")[1]


def marks(report, name):
    """By row number, the colour of its badge and the note beside it, in the order of the page."""
    number = 1 + [check["name"] for check in report.checks].index(name)
    marked = rf'<tr id="check-{number}-row-(\d+)">.*?</th><td><div class="mark"><span class="badge (\w+)">.*?> (.*?)<'
    return {int(row): (tone, note) for row, tone, note in re.findall(marked, html_of(report))}


def test_a_gate_says_how_many_rows_need_how_many_features(gates):
    assert {check["name"]: check["sentence"] for check in gates.checks} == GATES


def test_rows_over_a_limit_are_marked_as_failing_or_as_let_through(gates):
    over = [row["row"] for row in gates.rows(0) if row["fewest"][0] > 1]
    assert len(over) == 27
    assert marks(gates, "max_features: 1, mostly: 0.9") == dict.fromkeys(over, ("refuted", "max_features"))
    assert marks(gates, "max_features: 1, mostly: 0.5") == dict.fromkeys(over, ("waived", "let through by mostly"))
    assert marks(gates, "percentile: {50: 1}") == dict.fromkeys(over, ("waived", "let through by percentile"))
    assert marks(gates, "median: 1") == marks(gates, "max_features: 2") == {}
    assert top_of(gates).count("Let through") == 2


def test_wrong_reasons_that_mostly_lets_through_are_marked_so(reasons):
    position = [check["name"] for check in reasons.checks].index("sent")
    not_proven = [row["row"] for row in reasons.rows(position) if row["status"] != "proven"]
    assert reasons.checks[position]["status"] == "proven" and len(not_proven) == 3
    assert marks(reasons, "sent") == dict.fromkeys(not_proven, ("waived", "let through by mostly"))


def test_a_forbidden_reason_is_never_let_through(tmp_path):
    sent = "".join(f"A,1500,employed,0,{reason}\n" for reason in ("income", "married", "status"))
    table = f"applicant,income,status,married,sent\n{sent}approved,2500,employed,0,\n"
    check = "principal_reasons: {to: {at_least: 2000}, given: [sent], never: married, mostly: 0.3}"
    case = loan_case(tmp_path, f"{HEAD}checks: [{{name: a, {check}}}]")
    (tmp_path / "applicants.csv").write_text(table)
    report = checked_run(case)
    assert marks(report, "a") == {1: ("refuted", ""), 2: ("waived", "let through by mostly")}
    assert re.findall(r'href="(certificates.*?)"', top_of(report)) == [list(report.rows(0))[1]["certificate"]]


def test_one_row_is_not_counted_as_one_of_one(reasons):
    said = [line for check in reasons.checks for line in (check["sentence"], *check["details"])]
    assert any(line.startswith("The one row was sent the wrong reasons.") for line in said)
    assert [line for line in said if "of 1 row" in line] == []


def test_the_top_of_a_redacted_page_has_only_the_numbers_of_rows(tmp_path):
    checks = "checks: [{name: a, robust: {moves: {income: 900}, within: 1}}]\nredact_rows: true"
    top = top_of(run_case(loan_case(tmp_path, HEAD + checks, "Zed,1234,employed,1\n"), jobs=1))
    assert ">row 0</a>" in top and "Row 0: changing income takes" in top
    assert not any(private in top for private in ("Zed", "1234", "certificates/"))


def test_a_long_counter_example_keeps_its_ends_and_whole_values(tmp_path):
    checks = "checks: [{name: a, bound: {at_most: 0.5}}]"
    (tmp_path / "case.yaml").write_text(f"version: 1\nmodel: '{CASES / 'classifier' / 'tumours.json'}'\n{checks}")
    report = run_case(tmp_path / "case.yaml", jobs=1)
    text = " ".join(re.sub("<[^>]*>", "", top_of(report)).split())
    head, tail = re.search(r"The (prediction is \S+ for .*), …(, .*)\. See the proof", text).groups()
    whole = report.checks[0]["details"][0]
    assert whole.startswith(f"the {head}, ") and whole.endswith(tail) and len(head + tail) <= 200 < len(whole)
