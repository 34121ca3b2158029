"""What a run reports, and that the bundle checker reaches the same verdicts."""

import json
import random
import sys

import numpy as np
import pytest

from auditor import InputError, load_model, run_case
from auditor.model.space import Space
from auditor.tables.rows import Rows
from tests.support.cases import EXPLAIN, HEAD, contents, loan_case, read
from tests.support.cases import checked_run as run
from tests.support.paths import CASES


@pytest.mark.parametrize("solver", ["search", "z3"])
def test_the_loan_case(tmp_path, solver):
    report = run(CASES / "loan", tmp_path / "out", solver=solver)
    assert [check["status"] for check in report.checks] == ["proven", "proven", "waived", *["proven"] * 4]
    rows = list(report.rows(0))
    assert rows == read(tmp_path / "out/report.json")["checks"][0]["rows"]
    assert rows[0]["literals"] == ["2000 < income ≤ 3000", "status is not unemployed"]
    assert (rows[0]["prediction"], rows[0]["interval"], rows[0]["bounds"]) == (2000, [1750, 2250], [2000, 2250])
    assert (rows[0]["id"], rows[0]["codes"], rows[0]["coverage"]) == ("A-101", ["R01", "R02"], 2 / 8)
    assert report.checks[2]["prediction"] == -100
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_the_diabetes_case_runs_without_xgboost(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    report = run(CASES / "diabetes", tmp_path / "out")
    assert (report.status, report.summary["parity"]["method"]) == ("proven", "none")


@pytest.mark.parametrize(
    "guarantee",
    [
        "percent: 10",
        "radius: 5",
        "within: 0",
        "interval: [-100, null]",
        "at_least: -100, at_most: 2500",
        "decision: true, cutoff: 1100",
        "within: 500, widen: false, keep: status, drop: [income], raw: true, output: amount",
    ],
)
@pytest.mark.parametrize("link", ["identity", "signed_square"])
def test_every_guarantee_verifies(tmp_path, guarantee, link):
    case = loan_case(tmp_path, HEAD + EXPLAIN.replace("within: 250", guarantee))
    (tmp_path / "loan.json").write_text(json.dumps(read(tmp_path / "loan.json") | {"link": {"name": link}}))
    fixed = link != "identity" and "-100" in guarantee  # these limits exclude some of the squares
    assert run(case).status == ("undecided" if fixed else "proven")


@pytest.mark.parametrize("classes", [2, 3])
def test_decisions_of_a_classifier_with_one_hot_columns(tmp_path, classes):
    pd, xgboost = pytest.importorskip("pandas"), pytest.importorskip("xgboost")
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=200), "zone": rng.choice(["a", "b", "c"], 200)})
    X, y = pd.get_dummies(frame, dtype=float), ((frame.x > 0) * 1 + (frame.zone == "a")) % classes
    fitted = xgboost.XGBClassifier(n_estimators=5, max_depth=3, n_jobs=1).fit(X, y)
    fitted.save_model(tmp_path / "m.json")
    frame.assign(logged=fitted.predict(X)).head(10).to_csv(tmp_path / "t.csv", index=False)
    head = "version: 1\nmodel: m.json\ndata: {file: t.csv, logged: logged}\nfeatures: {zone: {one_hot: zone_*}}\n"
    (tmp_path / "case.yaml").write_text(head + EXPLAIN.replace("within: 250", "decision: true"))
    report = run(tmp_path)
    assert (report.status, report.summary["parity"]["method"]) == ("proven", "logged")
    assert [row["decision"] for row in report.rows(0)] == fitted.predict(X)[:10].tolist()


def test_rows_that_cannot_be_explained_are_reported_and_the_rest_go_on(tmp_path):
    rows = "a,-5,employed,1\nb,,employed,1\nc,2500,retired,1\nd,100,employed,1\ne,2500,employed,1\n"
    text = HEAD + "features: {income: {min: 0}}\n" + EXPLAIN.replace("within: 250", "at_least: 1000")
    report = run(loan_case(tmp_path, text, rows))
    *faulty, last = report.rows(0)
    causes = ["income is -5, outside", "income is missing", "status is none of", "excludes the prediction 250"]
    assert all(cause in row["error"] and not row["certificate"] for cause, row in zip(causes, faulty, strict=True))
    assert (report.status, last["minimal"], last["coverage"]) == ("undecided", True, 1 / 5)


@pytest.mark.parametrize(
    ("rows", "numbers"),
    [
        ("[5, 1, 5]", [1, 5]),
        ("{where: [income > 2200, married]}", [4, 7]),
        ("{where: status is not employed}", [0, 1, 4, 5, 6]),
        ("{ids: [A-104, A-102]}", [1, 3]),
        ("{sample: 100}", list(range(8))),
    ],
)
def test_row_selection_keeps_rows_outside_the_domain(tmp_path, rows, numbers):
    domain = "features: {income: {max: 2700}, status: {categories: [employed, unemployed]}}\n"
    report = run(loan_case(tmp_path, f"{HEAD}{domain}{EXPLAIN}    rows: {rows}\n"))
    assert [row["row"] for row in report.rows(0)] == numbers


def test_a_sample_keeps_the_numbers_of_the_table(tmp_path):
    report = run(loan_case(tmp_path, HEAD.replace("id:", "sample: 3, seed: 4, id:") + EXPLAIN))
    rows = list(report.rows(0))
    assert len(rows) == 3
    assert [row["id"] for row in rows] == [f"A-{101 + row['row']}" for row in rows]


def test_coverage_agrees_with_testing_each_row():
    features = [{"name": n, "type": "numeric"} for n in ("x", "z_a", "z_b")]
    features.append({"name": "c", "type": "categorical", "categories": ["p", "q"]})
    trees = [{"nodes": [["x", t], 0, 1]} for t in (1, 2.5, 4)]
    model = load_model(
        {"format": "treeproof-model", "version": 1, "features": features, "outputs": [{"name": "y"}], "trees": trees}
    )
    space, rng = Space(model, {"x": {"max": 5, "integer": True}, "z": {"one_hot": "z_*"}}), random.Random(0)
    choices = ([0, 1, 1.5, 2, 3, 5, 6, np.nan], [0, 0, 1, 2], [0, 0, 1, np.nan], [0, 1, 2, np.nan])
    X = np.array([[rng.choice(c) for c in choices] for _ in range(500)])
    rows = Rows(space, X, np.arange(len(X)))

    def covered(x, box):
        try:
            return all(cells >> cell & 1 for cells, cell in zip(box, space.point(space.decode(x))))
        except InputError:
            return False

    literals = ["x > 1", "x <= 2.5 or missing", "z is a", "z is not b", "c is not p", "c is q or missing"]
    for _ in range(30):
        term = space.where(rng.sample(literals, rng.randrange(4)))
        assert rows.coverage(term) == sum(covered(x, space.box(term)) for x in X) / len(X)


@pytest.mark.parametrize(
    ("limit", "waiver", "status", "exit_status"),
    [
        (2500, None, "proven", 0),
        (2499, None, "refuted", 1),
        (2499, "2999/1/1", "waived", 0),
        (2500, "2999-01-01", "proven", 0),
        (2499, "2001-01-01", "refuted", 1),
        (2500, "2001-01-01", "refuted", 1),
    ],
)
def test_bounds_and_waivers(tmp_path, limit, waiver, status, exit_status):
    text = f"version: 1\nmodel: loan.json\nchecks:\n  - name: ../<b>\n    bound: {{at_most: {limit}}}\n"
    report = run(loan_case(tmp_path, text + f"    waiver: {{reason: r, expires: {waiver}}}\n" * bool(waiver)))
    assert (report.checks[0]["status"], report.exit_status) == (status, exit_status)


@pytest.mark.parametrize("budget", ["timeout", "nodes"])
def test_a_spent_budget_keeps_what_was_proven(tmp_path, budget):
    second = f"  - name: none\n    explain: {{within: 250}}\n    {budget}: 0\n"
    report = run(loan_case(tmp_path, HEAD + EXPLAIN + second))
    assert [check["status"] for check in report.checks] == ["proven", "undecided"]
    assert all(row["certificate"] for row in report.rows(1))
    assert set(report.checks[1]["unproven"]) == {budget}
    assert report.summary["timed_out"] == (budget == "timeout")
    assert run(tmp_path, nodes=10**6).status == "proven"


def test_a_log_that_differs_stops_the_run(tmp_path):
    case = loan_case(
        tmp_path, HEAD.replace("id: applicant", "logged: applicant") + EXPLAIN, "2000,2200,self-employed,1\n"
    )
    assert run(case).summary["parity"]["method"] == "logged"
    before = contents(tmp_path / "evidence")
    loan_case(tmp_path, case.read_text(), "2001,2200,self-employed,1\n")
    with pytest.raises(InputError, match="the log has 2001"):
        run_case(case)
    assert contents(tmp_path / "evidence") == before


def test_a_previous_model_with_other_features(tmp_path):
    text = HEAD.replace("loan.json", "{file: loan.json, previous: old.json}") + "features: {applicant: {min: 0}}\n"
    case = loan_case(tmp_path, text + EXPLAIN, "7,2200,self-employed,1\n")
    features = [{"name": name, "type": "numeric"} for name in ("applicant", "income")]
    old = {"features": features, "trees": [{"nodes": [["applicant", 5], 0, 1]}]}
    (tmp_path / "old.json").write_text(json.dumps(read(tmp_path / "loan.json") | old))
    report = run(case)
    assert (report.status, report.summary["previous"]["trees"]) == ("proven", 1)
    assert (report.folder / "previous.json").read_bytes() == load_model(tmp_path / "old.json").canonical


def test_an_output_is_named_as_on_the_command_line(tmp_path):
    case = loan_case(tmp_path, HEAD + "checks: [{name: a, bound: {at_least: 5, output: 1}}]")
    outputs = [{"name": "1", "base": 105}, {"name": "2", "base": 0}]
    (tmp_path / "loan.json").write_text(json.dumps(read(tmp_path / "loan.json") | {"outputs": outputs}))
    assert run(case).status == "proven"
