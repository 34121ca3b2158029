"""Cases with formulas and rules, from the file to the verified report."""

import json
import pickle
import subprocess
import sys

import pytest

from auditor import InputError, run_case, verify
from auditor.case.case import Case
from auditor.case.check import read_checks
from auditor.questions.gate import Gate
from auditor.run.run import _key
from auditor.run.tasks import Job, Worker
from tests.support.cases import checked_run, contents, reseal
from tests.support.ratio_case import APPLICANTS, CASE_HEAD, FEATURES, ROBUST, model, ratio_case, risk

RULES = "rules:\n  - Amount <= Price\n  - {if: Job is none, then: Amount < 5}\n"
WITH_PREVIOUS = CASE_HEAD.replace("ratio.json", "{file: ratio.json, previous: before.json}")


def keeps_the_rules(amount, price, job):
    return amount <= price and (job != "none" or amount < 5)


@pytest.mark.parametrize("ratio", [None, lambda amount, price: f"{amount / price:.8g}"], ids=["absent", "stated"])
def test_robust_agrees_with_brute_force(tmp_path, ratio):
    whole_numbers = '  "*": {min: 1, max: 9, integer: true}\n'
    checks = 'checks:\n  - {name: steady, robust: {within: 5, moves: {"*": 1}}}\n'
    report = checked_run(ratio_case(tmp_path, FEATURES + whole_numbers + RULES + checks, ratio))
    assert list(report.checks[0]["asked"]["moves"]) == ["Amount", "Price"]
    for (amount, price, job), row in zip(APPLICANTS, report.rows(0), strict=True):
        around = [(a, p, job) for a in range(1, 10) for p in range(1, 10) if abs(a - amount) <= 1 >= abs(p - price)]
        breaking = [x for x in around if keeps_the_rules(*x) and abs(risk(*x) - risk(amount, price, job)) > 5]
        if not keeps_the_rules(amount, price, job):
            assert row["status"] == "undecided" and "break the rule" in row["error"]
        elif breaking:
            witness = row["witness"]
            assert (witness["Amount"], witness["Price"], witness["Job"]) in breaking
            assert witness["LTV"] == witness["Amount"] / witness["Price"] and "LTV" not in row["changes"]
        else:
            assert row["status"] == "proven"
    assert report.summary["data"]["outside"] == sum(not keeps_the_rules(*x) for x in APPLICANTS)
    assert verify(report.folder, data=tmp_path / "applicants.csv", case=tmp_path).exit_status == report.exit_status


def test_reports_show_the_links_and_how_the_table_agrees(tmp_path):
    def ratio(amount, price):
        return 0.123456 if (amount, price) == (2, 7) else amount / price

    report = checked_run(ratio_case(tmp_path, FEATURES + RULES + ROBUST, ratio))
    formula, comparison, _ = report.summary["data"]["agreement"]
    assert formula.startswith("LTV = Amount / Price: checked against 15 rows; the domain leaves out the 1 with")
    assert "0.123456" in formula
    assert comparison.endswith("the domain leaves out the 4 that break it (rows 6, 9, 12, 13)")
    page, summary = ((report.folder / name).read_text("utf-8") for name in ("report.html", "summary.md"))
    for text in ("computed as Amount / Price", "<li>Amount &lt;= Price</li>", "(LTV follows to ", "3 features"):
        assert text in page
    for text in ("Formulas: LTV = Amount / Price.", "if Job is none, then Amount", "(LTV follows to "):
        assert text in summary
    assert "changed or dropped" not in summary

    hidden = run_case(ratio_case(tmp_path, "redact_rows: true\n" + FEATURES + RULES + ROBUST, ratio), jobs=1)
    assert hidden.summary["data"]["agreement"][1].endswith("that break it")
    for content in contents(hidden.folder).values():
        assert b"0.123456" not in content and b"follows to" not in content


def test_a_column_of_the_table_needs_no_declaring(tmp_path):
    case = Case(ratio_case(tmp_path, "features:\n  LTV: {formula: Amount / price, undefined: 0}\n" + ROBUST, None))
    assert case.rows["model"].named(0) == {"Amount": 1, "LTV": 1 / 3, "Job": "none", "price": 3}
    assert "the table has no such column" in case.agreement[0]
    assert Case(ratio_case(tmp_path, "rules: [Amount <= Price]\n" + ROBUST)).outside("model") == 4


def test_logged_predictions_are_compared_with_computed_columns(tmp_path):
    path = ratio_case(tmp_path, ratio=None, head=CASE_HEAD.replace("id: applicant", "logged: risk"))
    lines = [f"{amount},{price},{job},{risk(amount, price, job)}\n" for amount, price, job in APPLICANTS]
    (tmp_path / "applicants.csv").write_text("Amount,Price,Job,risk\n" + "".join(lines))
    assert Case(path).parity("model")["rows"] == len(APPLICANTS)


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("features:\n  LTV:\n    min: 0\n    formula: Amount / Prize\n", 7, "did you mean 'Price'"),
        ("features:\n  Price: {}\n  ltv:\n    formula: Amount / Price\n", 7, "a divisor can be zero"),
        ("features:\n  LTV: {formula: Amount ^ 2}\n", 5, "cannot read"),
        ("features:\n  LTV: {formula: min(Amount, 2)}\n", 5, "a comma ends `formula`; put quotes"),
        ("features:\n  LTV:\n    formula: `Amount` + 1\n", 6, "starts with a backtick"),
        ("features:\n  Amount: {min: 1}\n  LTV: {formula: Price / Amount}\n", 6, r"row 0 \(line 2\) has 0.33"),
        ("features:\n  Cost: {min: 1}\n  LTV: {formula: Amount / Cost}\n", 3, "reads 'Cost', but there is no column"),
        (FEATURES + "rules:\n  - Amount <= Price\n  - Price < 0\n", 9, "no input satisfies"),
        (FEATURES + "rules:\n  - Amount <= Price\n  - Amount < Prise\n", 9, "rule 2: unknown"),
        (FEATURES + "rules:\n  - if: Job is gone\n    then: Amount < 5\n", 8, "rule 1: .*gone"),
        (FEATURES + "rules:\n  - {if: Job is none}\n", 8, "needs the key `then`"),
    ],
)
def test_an_error_points_to_its_line(tmp_path, text, line, message):
    with pytest.raises(InputError, match=rf"case.yaml, line {line}: .*{message}"):
        Case(ratio_case(tmp_path, text + ROBUST))


def test_a_gate_forbids_what_follows_from_a_forbidden_feature(tmp_path):
    checks = "checks:\n  - {name: fair, explain: {within: 5}, gate: {never_needs: [Price]}, rows: [0]}\n"
    (check,) = checked_run(ratio_case(tmp_path, FEATURES + checks)).checks
    assert check["asked"]["gate"]["never_needs"] == ["Price", "LTV"]
    assert "only among conditions on the model's own thresholds" in check["sentence"]


def test_the_checker_refuses_a_gate_that_lets_a_computed_feature_stand_in(tmp_path, monkeypatch):
    monkeypatch.setattr(Gate, "resolved", lambda gate, models: gate)
    checks = "checks:\n  - {name: fair, explain: {within: 5}, gate: {never_needs: [Price]}, rows: [0]}\n"
    forged = run_case(ratio_case(tmp_path, FEATURES + checks), jobs=1)
    assert forged.status == "proven"  # by a condition on LTV
    command = [sys.executable, "-I", "bundle_checker.py", "."]
    checked = subprocess.run(command, cwd=forged.folder, capture_output=True, text=True)
    assert checked.returncode == 4
    assert "`never_needs` leaves out LTV" in checked.stdout + checked.stderr


def test_each_model_keeps_the_links_that_it_can_state(tmp_path):
    checks = "checks:\n  - {name: growth, explain: {within: 5}, gate: {max_growth: 2}, rows: [0, 1]}\n"
    checks += "  - {name: drift, drift: {at_most: 20}}\n"
    rules = "rules:\n  - {if: Job is none, then: Amount < 5}\n  - LTV <= 1\n"
    path = ratio_case(tmp_path, FEATURES + rules + checks, None, WITH_PREVIOUS)
    (tmp_path / "before.json").write_text(json.dumps(model(["Price", "Amount"], [{"nodes": [["Price", 5], 0, 6]}])))
    report = checked_run(path)
    own, previous = report.summary["model"], report.summary["previous"]
    assert (own["unused"], previous["unused"]) == (["Price"], ["LTV"])
    assert previous["rules"] == ["LTV <= 1"] and len(own["rules"]) == 2 and previous["compared_rules"] == own["rules"]
    assert "For the previous model alone, the rules are" in (report.folder / "report.html").read_text("utf-8")

    without_rules = Case(ratio_case(tmp_path, FEATURES + checks, None, WITH_PREVIOUS))
    assert without_rules.spaces["previous"].names == ["Price", "Amount"] and not without_rules.spaces["previous"].links


@pytest.mark.parametrize("ratio", [None, lambda amount, price: f"{amount / price:.8g}"], ids=["absent", "stated"])
def test_a_quantile_model_reads_the_same_computed_values(tmp_path, ratio):
    trees = [{"nodes": [["LTV", 0.5], -1, 9], "output": 0}, {"nodes": [["LTV", 0.5], 5, 15], "output": 1}]
    (tmp_path / "q.json").write_text(json.dumps(model(["LTV"], trees, ["q0.1", "q0.9"])))
    checks = "checks:\n  - {name: usual, explain: {quantiles: q.json}, rows: [0, 3]}\n"
    report = checked_run(ratio_case(tmp_path, FEATURES + checks, ratio))
    assert [row["interval"] for row in report.rows(0)] == [[-1, 5], [9, 15]]


def test_a_run_warns_of_a_ratio_without_a_formula(tmp_path):
    path = ratio_case(tmp_path, "checks:\n  - {name: low, bound: {at_most: 20}}\n")
    pairs = [(100 + 37 * i % 91, 200 + 53 * i % 89) for i in range(60)]
    lines = [f"A{i},{amount},{price},{amount / price}\n" for i, (amount, price) in enumerate(pairs)]
    (tmp_path / "applicants.csv").write_text("applicant,Amount,Price,LTV\n" + "".join(lines))
    (tmp_path / "ratio.json").write_text(json.dumps(model(["Amount", "Price", "LTV"], [{"nodes": [1]}])))
    report = checked_run(path)
    assert "LTV is Amount / Price on every row" in report.summary["data"]["warnings"][0]
    assert "has no formula" in (report.folder / "summary.md").read_text("utf-8")


def test_a_run_does_not_resume_under_other_rules(tmp_path):
    keys = set()
    for rule in ("Amount <= 100 * Price", "Amount <= 200 * Price"):
        case = Case(ratio_case(tmp_path, f"{FEATURES}rules: [{rule}]\n{ROBUST}"))
        keys.add(_key(case, read_checks(case, {}), subject={}))
    assert len(keys) == 2


def test_a_worker_gets_the_formulas_and_rules(tmp_path):
    case = Case(ratio_case(tmp_path, FEATURES + RULES + ROBUST, ratio=None))
    job = Job(case.spaces, case.rows, "search", read_checks(case, {}))
    here, there = Worker(job, None).prepare(), Worker(pickle.loads(pickle.dumps(job)), None).prepare()
    for row in range(len(APPLICANTS)):
        assert here.run([(0, row)]) == there.run([(0, row)])


def test_the_words_of_a_rule_are_verified(tmp_path):
    folder = run_case(ratio_case(tmp_path, FEATURES + RULES + ROBUST), jobs=1).folder
    for name, rule in (("report.json", "Amount <= Price"), ("report.html", "<li>Amount &lt;= Price")):
        text = (folder / name).read_text("utf-8")
        (folder / name).write_text(text.replace(rule, f"{rule} * 9"), "utf-8")
    reseal(folder)
    assert "report.json has the wrong `model`" in verify(folder).messages[-1]
