"""`near` as users meet it: its errors, its words, its flag and its page; and what formulas add to those."""

import json
import shutil

import pytest

from auditor import InputError, run_case
from auditor.questions import near
from tests.support.bundles import SOURCES
from tests.support.cases import HEAD, audit, checked_run, loan_case, read
from tests.support.ensembles import random_document

ROWS = "A,950,employed,0\nB,-5,employed,0\nC,1900,self-employed,1\n"
DOMAIN = "features: {income: {min: 0}}\n"
COVER = "The check covers only the inputs that are reached from one of 2 real rows by moving income by up to 10%"


def one_check(folder, check, more=DOMAIN, head=HEAD):
    return loan_case(folder, f"{head}{more}checks: [{{name: a, {check}}}]\n", ROWS)


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    """The report on a case with a formula, a rule and `near`: its checks by name, and its page."""
    folder = checked_run(SOURCES / "near.yaml", tmp_path_factory.mktemp("linked") / "out").folder
    checks = {check["name"]: check for check in read(folder / "report.json")["checks"]}
    return checks, (folder / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("check", "more", "cause"),
    [
        ("bound: {near: {income: 1}, at_most: 1}", "redact_rows: true\n", "the certificate holds the rows"),
        ("bound: {near: {income: 1}, at_most: 1}", "features: {income: {min: 5000}}\n", "none of the 3 given"),
        ("bound: {near: {incme: 1}, at_most: 1}", "", "unknown feature 'incme'"),
        ("bound: {near: {status: 1}, at_most: 1}", "", "no distance"),
        ("bound: {near: {income: -1}, at_most: 1}", "", "at least 0"),
        ("monotone: {near: {income: 5%}, feature: income}", "", "income is varied"),
        ("bound: {near: {income: 1}, where: income > 5000, at_most: 1}", "", "no input"),
        ("bound: {near: {income: 1}, where: income > 5000, profile: status}", "", "no input"),
        ("sensitivity: {near: {income: 1}, where: income > 5000, vary: status}", "", "no input"),
        (
            "sensitivity: {near: {income: 1}, where: income > 5000, vary: status, decision: true, cutoff: 9}",
            "",
            "no input",
        ),
        ("monotone: {near: {income: 1}, where: income > 5000, feature: married}", "", "no input"),
    ],
)
def test_what_is_refused(check, more, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        run_case(one_check(tmp_path, check, more), jobs=1)


def test_it_needs_a_table_that_is_not_too_long(tmp_path, monkeypatch):
    check = "bound: {near: {income: 1}, at_most: 1}"
    with pytest.raises(InputError, match="`near` needs real rows"):
        run_case(one_check(tmp_path, check, head="version: 1\nmodel: loan.json\n"), jobs=1)
    monkeypatch.setattr(near, "MOST_ROWS", 1)
    with pytest.raises(InputError, match=r"at most 1 rows, and 2 lie in the domain.*`sample`"):
        run_case(one_check(tmp_path, check), jobs=1)
    checked_run(one_check(tmp_path, check, head=HEAD.replace("id: applicant", "sample: 1, seed: 1")))


@pytest.mark.parametrize(
    ("check", "cause"),
    [
        ("sensitivity: {vary: income}", "income is computed"),
        ("monotone: {feature: income}", "income is computed"),
        ("bound: {near: {income: 5%}, at_most: 1}", "income is computed"),
        ("bound: {where: [bonus > 600, salary < 500], at_most: 1}", "no input"),
        ("drift: {where: [bonus > 600, income < 1000], at_most: 1}", "no input"),
    ],
)
def test_what_formulas_and_rules_refuse(check, cause, tmp_path):
    case = shutil.copytree(SOURCES, tmp_path / "sources") / "near.yaml"
    head, _ = case.read_text("utf-8").split("checks:")
    case.write_text(f"{head}checks: [{{name: a, {check}}}]\n", "utf-8")
    with pytest.raises(InputError, match=cause):
        run_case(case, jobs=1)


@pytest.mark.parametrize(
    ("check", "is_free"),
    [
        ("sensitivity: {vary: income, at_most: 1}", False),
        ("monotone: {feature: income}", False),
        ("sensitivity: {vary: [income, u], at_most: 1}", True),
        ("sensitivity: {vary: married, where: status is self-employed}", False),
        ("sensitivity: {vary: married, where: status is self-employed, decision: true, cutoff: 9}", False),
        ("sensitivity: {vary: married}", True),
    ],
)
def test_a_feature_that_the_rules_hold_still_cannot_be_varied(check, is_free, tmp_path):
    small = "{integer: true, min: 0, max: 5, missing: false}"
    domain = f"features: {{income: {small}, u: {small}}}\n"
    domain += "rules: [income == u, {if: status is self-employed, then: married is true}]\n"
    case = one_check(tmp_path, check, domain, head="version: 1\nmodel: loan.json\n")
    if is_free:
        assert checked_run(case).status == "proven"
    else:
        with pytest.raises(InputError, match="take no second value"):
            run_case(case, jobs=1)


def test_a_witness_names_its_row_by_the_tables_number(tmp_path):
    report = checked_run(one_check(tmp_path, "bound: {near: {income: 10%}, at_most: 1500}"))
    (check,) = read(report.folder / "report.json")["checks"]
    assert (check["status"], check["near_row"], check["witness_row"]) == ("refuted", 2, None)
    assert check["range"]["near_rows"] == [0, 2]
    assert f"{COVER}. The domain leaves out 1 of the 3 real rows." in check["sentence"]
    assert check["details"][0].endswith("(near row 2, id C)")
    assert "Near row 2" in (report.folder / "report.html").read_text("utf-8")


@pytest.mark.parametrize("moves", ['{"*": 0}', "{}"])
def test_with_no_move_it_is_about_the_rows_themselves(moves, tmp_path):
    (section,) = checked_run(one_check(tmp_path, f"bound: {{near: {moves}, at_most: 1250}}")).sections
    assert (section.status, section.found.range.lower, section.found.range.upper) == ("proven", 250, 1250)
    assert "covers only 2 real rows, as they are" in section.sentence


@pytest.mark.parametrize(
    ("moves", "words"),
    [
        ({"*": "5%"}, "moving every number by up to 5%."),
        ({"*": "5%", "x1": "any"}, "moving x1 freely and every other number by up to 5%."),
        ({"*": 1, "x1": 0}, "moving x0 by up to 1 and x2 by up to 1 and x3 by up to 1."),
    ],
)
def test_numbers_with_the_same_move_are_named_together(moves, words, tmp_path):
    features = [{"name": f"x{i}", "type": "numeric"} for i in range(4)]
    (tmp_path / "model.json").write_text(json.dumps(random_document(0, features=features)))
    (tmp_path / "rows.csv").write_text("x0,x1,x2,x3\n1,2,3,4\n")
    checks = [{"name": "a", "bound": {"near": moves, "extremes": True}}]
    case = {"version": 1, "model": "model.json", "data": "rows.csv", "checks": checks}
    (tmp_path / "case.yaml").write_text(json.dumps(case))
    assert run_case(tmp_path / "case.yaml", jobs=1).sections[0].sentence.endswith(f"from one real row by {words}")


def test_every_sentence_says_what_it_covers(linked):
    checks, page = linked
    for check in checks.values():
        assert ("reached from one of 4 real rows by moving" in check["sentence"]) == ("near" in check["asked"])
    assert "moving married freely and salary by up to 100" in checks["married"]["sentence"]
    assert "any input near a real row" in page


def test_a_stretch_that_no_input_reaches_is_shown_with_its_certificate(linked):
    checks, page = linked
    (empty,) = checks["profile"]["profile"]["empty"]
    assert "where income > 3000, the check covers no input" in checks["profile"]["details"]
    assert f'href="{empty["certificate"]}"' in page


def test_computed_features_follow(tmp_path):
    case = shutil.copytree(SOURCES, tmp_path / "sources") / "near.yaml"
    head, _ = case.read_text("utf-8").split("checks:")
    case.write_text(f"{head}checks: [{{name: a, sensitivity: {{vary: salary, at_most: 1}}}}]\n", "utf-8")
    (section,) = checked_run(case).sections
    assert "changing only salary (which income follows) changes" in section.sentence
    assert "(and so income = " in section.details[-1]


def test_the_flag(tmp_path, capsys):
    loan_case(tmp_path, rows=ROWS.replace("B,-5,employed,0\n", ""))
    model, near_rows = tmp_path / "loan.json", ["--near", "*: 10%", "--rows", tmp_path / "applicants.csv"]
    status, out, _ = audit(capsys, "sensitivity", model, "married", *near_rows, "--json")
    found = json.loads(out)
    assert (status, found["upper"], found["witness"]["near_row"]) == (0, 250, 1)
    status, _, error = audit(capsys, "bounds", model, "--near", "*: 10%")
    assert (status, "--rows" in error) == (2, True)
