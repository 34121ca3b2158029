"""A verdict's sentence is true of the library as it is written, and says what it leaves out."""

import json
import shutil

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import xgboost

from auditor import Auditor, load_model, verify
from auditor.trusted.certificates import Checker
from tests.support.cases import HEAD, audit, checked_run, loan_case, read, reseal
from tests.support.edits import asked, edit
from tests.support.handwritten import B, X, model
from tests.support.pairs import STATUS
from tests.support.paths import CASES

MALE = [["b", [True], False], 500, -500]


def agreed(found, folder):
    """The status, which the checker must reach too."""
    if found.certificate:
        assert Checker().check(found.certificate.save(folder / "claim.json")).status == STATUS[found.status]
    return found.status


def texts(report):
    """What the terminal, the page and verify each say."""
    shown = [" ".join((report.folder / name).read_text("utf-8").split()) for name in ("summary.txt", "report.html")]
    return [*shown, "\n".join(verify(report.folder).messages)]


# Rounding


@pytest.mark.parametrize("huge", [1e3, 1e17, 1e20, 1e25])
def test_a_huge_leaf_outside_the_domain_hides_no_effect(huge, tmp_path):
    document = model([["x", -1, False], -huge, 0], MALE, features=[X, B])
    auditor = Auditor(document, {"x": {"min": 0}})
    for limit in (0, 999):  # the effect is 1000
        assert agreed(auditor.sensitivity("b", at_most=limit), tmp_path) != "proven"
    assert agreed(auditor.monotone("b", direction="decreasing"), tmp_path) != "proven"
    assert agreed(auditor.sensitivity("b", decision=True, cutoff=100), tmp_path) != "proven"
    assert agreed(auditor.drift(model([0], features=[X, B]), at_most=499), tmp_path) != "proven"
    assert agreed(auditor.sensitivity("b", at_most=max(huge / 1e12, 1000)), tmp_path) == "proven"
    largest = auditor.sensitivity("b")
    assert (agreed(largest, tmp_path), largest.reason) == ("undecided", "blurred") or largest.upper == 1000


def test_a_huge_leaf_does_not_pass_a_change_for_no_change():
    auditor = Auditor(model([["x", -1, False], -1e20, 0], MALE, features=[X, B]), {"x": {"min": 0}})
    with pytest.raises(Exception, match="rounding error"):
        auditor.explain({"x": 1, "b": True}, within=0)
    assert auditor.profile("b").status == "undecided"


def test_a_limit_finer_than_the_librarys_rounding_is_not_proven(tmp_path):
    folder = CASES / "classifier"
    case = read(checked_run(folder, tmp_path / "out").folder / "report.json")
    source, export = (folder / case[role]["file"] for role in ("model", "previous"))
    names = [feature["name"] for feature in case["model"]["features"]]
    rows = pd.read_csv(folder / case["data"]["file"])[names].astype("float32")
    own = xgboost.Booster(model_file=source).predict(xgboost.DMatrix(rows)).astype(float)
    session = onnxruntime.InferenceSession(export)
    exported = np.asarray(session.run(None, {session.get_inputs()[0].name: rows.to_numpy()})[1], float)[:, 1]
    real = np.abs(own - exported).max()  # a difference in score is at least 4 times that in probability
    assert 4 * real > 5e-8

    auditor = Auditor(source)
    fine, coarse = (auditor.drift(export, at_most=limit, raw=True) for limit in (5e-8, 1e-5))
    assert (agreed(fine, tmp_path), fine.reason, agreed(coarse, tmp_path)) == ("undecided", "rounding", "proven")
    assert "apart from rounding" in coarse.sentence and real < coarse.upper + coarse.allowance


@pytest.mark.parametrize(
    ("limit", "status", "caveat"),
    [(1, "proven", True), (1.25, "proven", True), (2, "proven", False), (0.75, "undecided", False)],
)
def test_a_pairs_sentence_has_its_caveat_unless_there_is_room(limit, status, caveat, tmp_path):
    (tmp_path / "m.json").write_text(json.dumps(model([["b", [True], False], 1, 0], features=[B], slack=0.25)))
    check = f"checks: [{{name: b, sensitivity: {{vary: b, at_most: {limit}}}}}]"
    (tmp_path / "case.yaml").write_text(f"version: 1\nmodel: m.json\n{check}")
    (found,) = checked_run(tmp_path).checks
    assert (found["status"], "apart from rounding (at most 0.5 in score)" in found["sentence"]) == (status, caveat)


# What a verdict is about


def test_a_domain_that_leaves_out_real_rows_says_so_in_each_verdict(tmp_path, capsys):
    checks = "checks: [{name: floor, bound: {at_least: 0}}, {name: range, bound: {extremes: true}}, "
    checks += "{name: rises, monotone: {feature: income}}]"
    case = loan_case(tmp_path, f"{HEAD}features: {{income: {{min: 1001}}}}\n{checks}")
    poor = int((pd.read_csv(tmp_path / "applicants.csv").income < 1001).sum())
    sentence, report = f"The domain leaves out {poor} of the 8 real rows.", checked_run(case)
    assert report.status == "proven" and poor > 0
    assert all(found["sentence"].endswith(sentence) for found in (report.summary, *report.checks))
    auditor, rows = Auditor(tmp_path / "loan.json", {"income": {"min": 1001}}), pd.read_csv(tmp_path / "applicants.csv")
    assert sentence in auditor.bound(at_least=0, rows=rows).sentence
    assert sentence in auditor.monotone("income", rows=rows).sentence
    flags = ("--feature", "income: {min: 1001}", "--rows", tmp_path / "applicants.csv")
    for limit in ((), ("--at-least", 0)):
        assert sentence in " ".join(audit(capsys, "bounds", tmp_path / "loan.json", *flags, *limit)[1].split())
    assert f"leaves out {poor} of the 8" in verify(report.folder, data=tmp_path / "applicants.csv").messages[-2]


def test_the_selection_and_the_whole_domain_are_shown_everywhere(tmp_path):
    labels = [f"town{i}" for i in range(30)]
    features = [{"name": "town", "type": "categorical", "categories": labels}]
    features += [{"name": f"x{i}", "type": "numeric"} for i in range(20)]
    document = {"format": "treeproof-model", "version": 1, "features": features, "outputs": [{"name": "y"}]}
    document |= {"sum": {"precision": "exact"}, "trees": [{"nodes": [["x0", 5], 0, 1]}]}
    (tmp_path / "m.json").write_text(json.dumps(document))
    pd.DataFrame({"town": "town1", **{f"x{i}": range(8) for i in range(20)}}).to_csv(tmp_path / "t.csv", index=False)
    domain = json.dumps({f"x{i}": {"max": 7000 + i} for i in range(20)})
    check = "checks: [{name: why, explain: {within: 0}, rows: {where: x3 < 4.25, sample: 2, seed: 77}}]"
    (tmp_path / "case.yaml").write_text(f"version: 1\nmodel: m.json\ndata: t.csv\nfeatures: {domain}\n{check}")
    for text in texts(checked_run(tmp_path)):
        assert all(fact in text for fact in (*labels, *map(str, range(7000, 7020)), "4.25", "at most 2 (seed 77)"))


def test_a_check_with_no_limit_is_measured_and_a_refutation_is_about_some_input(tmp_path):
    checks = "checks: [{name: size, sensitivity: {vary: status}}, {name: range, bound: {extremes: true}}]"
    report = checked_run(loan_case(tmp_path, HEAD + checks))
    summary, page, verified = texts(report)
    assert [check["status"] for check in report.checks] == ["proven"] * 2 and report.exit_status == 0
    assert summary.count("MEASURED") == 3 and "PROVEN" not in summary and "badge proven" not in page
    assert "measured size" in verified and "measured range" in verified

    checks = "checks: [{name: a, bound: {at_least: 0}}, {name: b, sensitivity: {vary: status, at_most: 1}}, "
    checks += "{name: c, robust: {moves: {income: 900}, within: 1}}]"
    report = checked_run(loan_case(tmp_path, HEAD + checks))
    refutations = [line for line in verify(report.folder).messages if line.startswith("refuted")]
    assert len(refutations) == 3
    *on_all_inputs, on_rows = (check["sentence"] for check in report.checks)
    assert all("for some input" in text.lower() for text in (*refutations, *on_all_inputs))
    assert "moving income by up to 900 can shift the prediction by more than 1." in on_rows


# Rows that were altered, and parity


def test_a_run_names_what_it_respelled_and_leaves_it_out_of_parity(tmp_path):
    for name in ("limit.txt", "applicants.csv"):
        shutil.copy(CASES / "lending" / name, tmp_path)
    table = tmp_path / "applicants.csv"
    table.write_text(table.read_text().replace("tenant", "TENANT", 2))
    text = "version: 1\nmodel: limit.txt\ndata: applicants.csv\nchecks: [{name: a, bound: {at_most: 1e9}}]\n"
    (tmp_path / "case.yaml").write_text(text)
    report = checked_run(tmp_path)
    assert (report.summary["parity"]["rows"], report.summary["parity"]["rows_altered"]) == (48, 2)
    assert all("TENANT" in shown and "not compared on 2 rows" in shown for shown in texts(report)[:2])
    (tmp_path / "case.yaml").write_text(text + "redact_rows: true\n")
    assert all("TENANT" not in shown and "2 cells" in shown for shown in texts(checked_run(tmp_path))[:2])


def test_one_question_tests_parity_too(capsys, monkeypatch):
    source = CASES / "lending" / "limit.txt"
    status, out, _ = audit(capsys, "bounds", source, "--at-most", 1e9)
    assert (status, "matches LightGBM" in out) == (0, True)

    def misread(file, **options):
        document = json.loads(load_model(file, **options).canonical)
        document["outputs"][0]["base"] += 1
        return load_model(document)

    monkeypatch.setattr("auditor.case.case.load_model", misread)
    status, out, error = audit(capsys, "bounds", source, "--at-most", 1e9)
    assert (status, out, "LightGBM" in error) == (2, "", True)


# Rows, and rounding


def run_on(folder, document, table, *checks):
    (folder / "m.json").write_text(json.dumps(document))
    (folder / "t.csv").write_text(table)
    entries = ", ".join(f"{{name: c{i}, {check}}}" for i, check in enumerate(checks))
    (folder / "case.yaml").write_text(f"version: 1\nmodel: m.json\ndata: t.csv\nchecks: [{entries}]")
    return checked_run(folder)


@pytest.mark.parametrize("kind", ["explain", "contrast"])
def test_an_interval_of_one_point_is_the_rows_own_and_says_its_rounding(kind, tmp_path):
    document = model([["x", 0, True], 0.5, 9], slack=1)
    points = ("interval: [0, 0]", "interval: [0.5, 0.5]", "within: 0")
    report = run_on(tmp_path, document, "x\n0\n", *(f"{kind}: {{{point}}}" for point in points))
    assert [check["status"] for check in report.checks] == ["undecided", "proven", "proven"]
    for text in texts(report):
        assert text.count("the interval is one point, which holds, apart from rounding (at most 2 in score)") >= 2

    folder = report.folder  # a certificate takes any point within rounding for the row's own, and a run does not
    (row,) = report.rows(1)
    edit(row["certificate"], "claim", "goal", "interval", to=[0, 0])(folder)
    asked(1, "interval", to=[0, 0])(folder)
    reseal(folder)
    assert "another guarantee" in verify(folder).messages[-1]


def test_reasons_are_not_proven_tightest_on_a_blurred_grid(tmp_path):
    document = model([["x", -1, False], -1e20, 0], MALE, features=[X, B])
    report = run_on(tmp_path, document, "x,b\n1,1\n", "explain: {reasons: 1}")
    assert (report.status, "rounding can hide an effect" in report.checks[0]["sentence"]) == ("undecided", True)
    report = run_on(tmp_path, model(MALE, features=[X, B], slack=1), "x,b\n1,1\n", "explain: {reasons: 1}")
    assert all("can give, apart from rounding (at most 2 in score)" in text for text in texts(report))


def test_a_literal_that_only_rounding_needs_is_said_to_be(tmp_path):
    document = model([["x", 0, True], 0, 10], slack=1)
    report = run_on(tmp_path, document, "x\n0\n", "explain: {at_most: 10.5}", "explain: {at_most: 5}")
    assert [next(report.rows(i))["narrowed"] for i in (0, 1)] == [True, False]
    assert ["only to allow for rounding" in check["sentence"] for check in report.checks] == [True, False]
    assert texts(report)[2].count("minimal only for limits narrowed for rounding") == 1


@pytest.mark.parametrize(
    ("value", "move", "threshold", "status"),
    [(0.7, 0.1, 0.7999999999999999, "refuted"), (0.1, 0.2, 0.3, "proven"), (0.1, "200%", 0.3, "proven")],
)
def test_a_move_ends_where_its_decimals_do(value, move, threshold, status, tmp_path):
    document = model([["x", threshold, True], 0, 10])
    assert run_on(tmp_path, document, f"x\n{value}\n", f"robust: {{moves: {{x: {move}}}, within: 1}}").status == status
