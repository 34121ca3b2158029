"""Every case in cases/ runs and verifies, and so do audits of public tables as they really come."""

import json
import re
import runpy
import sys

import numpy as np
import pandas as pd
import pytest
import xgboost

from auditor import run_case
from tests.support.cases import audit, checked_run, read
from tests.support.paths import CASES, SHARED, needs_shared

PASSING = ("loan", "diabetes", "classifier", "onnx", "quantiles", "lending", "credit")
STATUSES = dict.fromkeys(PASSING, 0) | {"retrained": 1}


@pytest.mark.parametrize("name", sorted(path.parent.name for path in CASES.glob("*/case.yaml")))
def test_each_case_runs_without_its_library_and_verifies(tmp_path, name, monkeypatch):
    for library in ("xgboost", "lightgbm", "onnxruntime"):
        monkeypatch.setitem(sys.modules, library, None)
    report = checked_run(CASES / name, tmp_path / "out")
    assert (report.exit_status, report.summary["timed_out"]) == (STATUSES[name], False)


def test_a_failed_gate_names_its_rows_and_their_proofs(tmp_path, capsys):
    status, out, _ = audit(capsys, "run", CASES / "retrained", "--out", tmp_path / "out")
    named = re.findall(r"row (\d+) \(id \d+\) needs (\d+)[ to\d]* features;\s+proof:\s+(\S+)", out)
    rule = read(tmp_path / "out/report.json")["checks"][0]["gate"][0]
    assert (status, [int(row) for row, _, _ in named]) == (1, rule["over"]) and named
    for _, size, proof in named:
        status, out, _ = audit(capsys, "verify", tmp_path / "out" / proof)
        assert (status, int(size) > 3, f"has {size} features or more" in out) == (0, True, True)


def test_the_quantile_interval_is_that_of_sorted_and_interpolated_outputs(tmp_path):
    from auditor import Auditor, load_model
    from auditor.model.predict import predict

    folder = CASES / "quantiles"
    table, trees, booster = (
        pd.read_csv(folder / "deliveries.csv"),
        load_model(folder / "qdl.json"),
        xgboost.XGBRegressor(),
    )
    booster.load_model(folder / "minutes.json")
    ordered, predictions = np.sort(predict(trees, table)), booster.predict(table.drop(columns="delivery"))
    low, high = (ordered[:, 1] + ordered[:, 2]) / 2, (ordered[:, 17] + ordered[:, 18]) / 2  # of 0.025, 0.075, ...
    report = checked_run(folder, tmp_path / "out")
    assert np.allclose([row["interval"] for row in report.rows(0)], np.column_stack([low, high]))
    outside = np.flatnonzero((predictions < low) | (predictions > high)).tolist()
    assert report.checks[0]["outside"] == outside != []
    why = Auditor(folder / "minutes.json").explain(table.iloc[0], quantiles=folder / "qdl.json")
    assert np.allclose(why.interval, (low[0], high[0]))


def test_the_credit_witnesses_give_the_same_numbers_through_the_feature_code_and_xgboost(tmp_path):
    folder = CASES / "credit"
    code = runpy.run_path(str(folder / "train.py"))
    report = run_case(folder, tmp_path / "out", jobs=1)

    def risks(inputs, model="risk.json"):
        stated = pd.DataFrame(inputs).astype({"debt_to_assets": float})
        raw = stated.drop(columns=["loan_to_value", "burden", "debt_to_assets"])
        pd.testing.assert_frame_equal(code["with_ratios"](raw), stated, check_like=True, check_exact=True)
        assert (raw.amount <= raw.price).all() and not raw.years_employed[raw.job == "none"].any()
        booster = xgboost.XGBClassifier()
        booster.load_model(folder / model)
        return booster.predict_proba(code["model_inputs"](raw))[:, 1]

    plans = [plan for row in report.rows(1) for plan in (row, *row["further_plans"]) if plan["changes"]]
    found = risks([plan["witness"] for plan in plans])
    assert np.allclose(found, [plan["witness_prediction"] for plan in plans], atol=1e-5) and len(plans) > 8
    ends = [
        code["with_ratios"](pd.DataFrame([plan["witness"] | {name: end}])).iloc[0].to_dict()
        for plan in plans
        for name, values in plan["ranges"]["term"].items()
        for end in values["range"]
        if end is not None
    ]
    assert max(*found, *risks(ends)) <= 0.3

    for band in report.checks[-1]["bands"]:
        for moved in band["witnesses"]:
            before, after = risks(moved["inputs"]).astype(float)
            factor = (after / (1 - after)) / (before / (1 - before))
            assert np.log(factor) == pytest.approx(moved["change"], abs=1e-3)

    pair = report.checks[-2]["witness"]
    both = [risks([values], model)[0] for values, model in zip(pair["inputs"], ("risk.json", "previous.json"))]
    assert np.allclose(both, pair["predictions"], atol=1e-5)
    row = pd.read_csv(folder / "applicants.csv").iloc[pair["near_row"]]
    for name in ("years_employed", "income", "assets", "debt", "price", "amount", "months"):
        assert abs(pair["inputs"][0][name] - row[name]) <= 0.1 * row[name]


def table_case(folder, fitted, data, checks):
    fitted.save_model(folder / "model.json")
    case = {"version": 1, "model": "model.json", "data": data, "defaults": {"nodes": 300000}}
    case["checks"] = [{"name": f"check {i}", **check} for i, check in enumerate(checks)]
    (folder / "case.yaml").write_text(json.dumps(case))
    report = checked_run(folder)
    assert report.summary["parity"]["method"] == "library"
    return report


def categories(frame):
    return frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))


SMALL = {"n_estimators": 15, "max_depth": 4, "n_jobs": 1, "enable_categorical": True}


@needs_shared
def test_adult_with_native_categories(tmp_path):
    X = categories(pd.read_csv(file := SHARED / "data/adult.csv"))
    y = X.pop("income") == ">50K"
    fitted = xgboost.XGBClassifier(**SMALL).fit(X, y)
    checks = [
        {"explain": {"decision": True}, "rows": {"sample": 5}},
        {"sensitivity": {"vary": "sex", "decision": True}},
    ]
    report = table_case(tmp_path, fitted, {"file": str(file)}, checks)
    other = X.assign(sex=pd.Categorical.from_codes(1 - X.sex.cat.codes, X.sex.cat.categories))
    flipped = (fitted.predict(X) != fitted.predict(other)).sum()
    assert report.checks[0]["status"] == "proven"
    assert (report.checks[1]["status"], report.checks[1]["real_rows"]["affected"]) == ("refuted", flipped)


@needs_shared
def test_california_with_its_missing_values(tmp_path):
    X = categories(pd.read_csv(file := SHARED / "data/california.csv"))
    y = X.pop("median_house_value")
    checks = [{"explain": {"percent": 20}, "rows": {"where": "total_bedrooms is missing", "sample": 5}}]
    fitted = xgboost.XGBRegressor(**SMALL).fit(X, y)
    report = table_case(tmp_path, fitted, {"file": str(file)}, checks)
    rows = list(report.rows(0))
    assert (report.status, [row["values"]["total_bedrooms"] for row in rows]) == ("proven", [None] * 5)
    assert np.allclose([row["prediction"] for row in rows], fitted.predict(X.iloc[[row["row"] for row in rows]]))


@needs_shared
def test_air_quality_as_a_spreadsheet_saved_it(tmp_path):
    file = SHARED / "data/air-quality-spreadsheet.csv"
    table = pd.read_csv(file, sep=";", decimal=",", usecols=range(2, 15)).dropna(how="all").replace(-200, np.nan)
    X, known = table.drop(columns="CO(GT)"), table["CO(GT)"].notna()
    fitted = xgboost.XGBRegressor(**SMALL).fit(X[known], table["CO(GT)"][known])
    checks = [{"explain": {"within": 0.5}, "gate": {"max_features": 12}}]
    report = table_case(tmp_path, fitted, {"file": str(file), "missing": [-200], "sample": 8}, checks)
    rows = list(report.rows(0))
    assert (report.status, report.summary["data"]["table_rows"]) == ("proven", 9357)
    assert np.allclose([row["prediction"] for row in rows], fitted.predict(X.iloc[[row["row"] for row in rows]]), 1e-5)
