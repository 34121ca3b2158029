"""`run_case` and `verify` take fitted models, frames and a case as a dict."""

import hashlib
import shutil
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xgboost
from sklearn.tree import DecisionTreeRegressor

from auditor import InputError, load_model, run_case, schema, verify
from auditor.run import run
from auditor.run.tasks import Worker
from tests.support.cases import read
from tests.support.paths import CASES, LOAN

RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"income": RANDOM.integers(500, 4000, 40), "age": RANDOM.integers(20, 70, 40)}).astype(float)
Y = X["income"] / 2 + X["age"] * 10
TABLE = X.assign(customer=[f"C{n}" for n in range(40)], sent="income").set_axis(range(100, 140))
NEW = xgboost.XGBRegressor(n_estimators=4, max_depth=2).fit(X, Y)
OLD = DecisionTreeRegressor(max_depth=2, random_state=0).fit(X, Y)
WHY = {"name": "why", "explain": {"within": 200}, "rows": {"ids": ["C3", "C7"]}}
SENT = {"name": "sent", "principal_reasons": {"to": {"at_least": 1500}, "given": ["sent"]}, "rows": range(6)}
CASE = {"data": {"id": "customer"}, "checks": [WHY, SENT, {"name": "drift", "drift": {"at_most": 5000}}]}
OBJECTS = {"model": NEW, "previous": OLD, "data": TABLE}
BOUND = {"checks": [{"name": "low", "bound": {"at_least": -100}}]}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return run_case(CASE, tmp_path_factory.mktemp("run") / "out", jobs=2, **OBJECTS)


def test_parity_is_tested_against_the_objects(report):
    assert report.summary["parity"]["sentence"].startswith("matches XGBoost on 40 rows")
    assert report.summary["previous"]["parity"]["sentence"].startswith("matches scikit-learn on 40 rows")


def test_an_object_that_predicts_otherwise_is_refused(tmp_path, monkeypatch):
    predict = DecisionTreeRegressor.predict
    monkeypatch.setattr(DecisionTreeRegressor, "predict", lambda *given, **more: predict(*given, **more) + 1)
    with pytest.raises(InputError, match="scikit-learn"):
        run_case(BOUND, tmp_path / "out", model=OLD, data=TABLE, jobs=1)


def test_the_report_says_that_there_is_no_file(report):
    stored = read(report.folder / "report.json")
    schema.validate("report", stored)
    assert stored["model"]["file"] == "XGBRegressor in memory (no file)"
    assert stored["model"]["file_sha256"] == hashlib.sha256((report.folder / "model.json").read_bytes()).hexdigest()
    assert (stored["data"]["file"], stored["data"]["file_sha256"]) == ("DataFrame in memory (no file)", None)
    assert ">the file" not in (report.folder / "report.html").read_text("utf-8")


def test_its_frames_join_back(report):
    assert report.to_frame()["check"].tolist() == ["why", "sent", "drift"]
    rows = report.to_frame("why")
    assert rows["id"].to_dict() == {103: "C3", 107: "C7"}
    assert rows["prediction"].tolist() == pytest.approx(NEW.predict(X.iloc[[3, 7]]))
    assert report.to_frame(1)["given"].dropna().tolist()[0] == ["income"]
    for check, says in (("drift", "has no rows"), (3, "from 0 to 2"), ("wy", "did you mean 'why'")):
        with pytest.raises(InputError, match=says):
            report.to_frame(check)


@pytest.mark.parametrize("redact", [False, True])
def test_the_rows_of_a_report_show_a_failed_gate_and_their_reasons(tmp_path, redact):
    """In the loan model, an offer of 2000 needs both the income and the status to stay within 250."""
    table = pd.DataFrame({"income": [2200, 3500, -1], "status": "self-employed", "married": True})
    checks = [
        {"name": "gate", "explain": {"within": 250}, "gate": {"max_features": 1}, "rows": [0]},
        {"name": "reasons", "principal_reasons": {"to": {"at_least": 2250}}},
        {"name": "change", "contrast": {"to": {"at_least": 2250}}},
    ]
    case = {"redact_rows": redact, "features": {"income": {"min": 0}}, "checks": checks}
    report = run_case(case, tmp_path / "out", model=LOAN, data=table, jobs=1)
    assert report.to_frame("gate")["verdict"].tolist() == ["refuted"]
    assert report.to_frame("reasons").loc[0, "reason_1"] == "income"
    assert report.to_frame("change")["verdict"].tolist() == ["proven", "proven", "undecided"]


def test_the_evidence_verifies_alone_and_against_the_objects(report):
    for own in ({}, OBJECTS, OBJECTS | {"case": CASE}):
        found = verify(report.folder, **own)
        assert found.status == report.status, found.messages[-1]
    assert found.to_frame()["message"].tolist() == found.messages and "the very models" in found._repr_html_()


def test_the_evidence_verifies_against_files_that_are_saved_later(report, tmp_path):
    NEW.save_model(tmp_path / "new.json")
    TABLE.to_csv(tmp_path / "rows.csv", index=False)
    saved = load_model(OLD).save(tmp_path / "models" / "old.json")
    found = verify(report.folder, model=tmp_path / "new.json", previous=saved, data=tmp_path / "rows.csv")
    assert found.status == report.status, found.messages[-1]


def test_evidence_from_a_file_verifies_against_the_object(tmp_path):
    NEW.save_model(tmp_path / "new.json")
    found = verify(run_case(BOUND, tmp_path / "out", model=tmp_path / "new.json", jobs=1).folder, model=NEW)
    assert found.status == "proven" and any("SHA-256 stays unverified" in message for message in found.messages)


@pytest.mark.parametrize(
    ("own", "says"),
    [
        ({"model": xgboost.XGBRegressor(n_estimators=4, max_depth=2).fit(X, Y + 1)}, "about another model"),
        ({"data": TABLE.assign(age=TABLE["age"] + 1)}, "is not the evidence's row"),
        ({"data": TABLE.assign(customer="C")}, "another id"),
        ({"data": TABLE.assign(sent="age")}, "other reasons"),
    ],
)
def test_other_objects_do_not_verify(report, own, says):
    found = verify(report.folder, **own)
    assert found.status == "invalid" and says in found.messages[-1]


@pytest.mark.parametrize(
    ("changed", "resumes"),
    [
        ({}, True),
        ({"model": OLD}, False),
        ({"data": TABLE.assign(age=TABLE["age"] + 1)}, False),
        ({"data": TABLE.assign(customer=TABLE["customer"].str.replace("C1", "D1"))}, False),
        ({"data": TABLE.assign(sent="age")}, False),
    ],
)
def test_a_journal_serves_only_the_same_objects(tmp_path, monkeypatch, changed, resumes):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(run, "write_bundle", lambda *_: 1 / 0)
        run_case(CASE, tmp_path / "out", jobs=1, **OBJECTS)
    batches, work = [], Worker.run
    monkeypatch.setattr(Worker, "run", lambda worker, batch: batches.append(batch) or work(worker, batch))
    run_case(CASE, tmp_path / "out", jobs=1, **OBJECTS | changed)
    assert (not any(batches)) == resumes


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas, pd.DataFrame.to_numpy])
def test_other_tables(convert, tmp_path):
    case = {"checks": [{"name": "why", "explain": {"within": 200}, "rows": [2]}]}
    rows = run_case(case, tmp_path / "out", model=OLD, data=convert(X), jobs=1).to_frame(0)
    assert rows["prediction"].to_dict() == pytest.approx({2: OLD.predict(X)[2]})


def test_objects_replace_the_files_of_a_case_file(tmp_path):
    shutil.copy(CASES / "loan" / "case.yaml", tmp_path)
    table = pd.read_csv(CASES / "loan" / "applicants.csv")
    report = run_case(tmp_path, model=load_model(LOAN), data=table, jobs=1)
    assert report.folder == (tmp_path / "evidence").resolve() and verify(report.folder).status == "proven"


def test_a_dict_names_files_from_the_current_folder(tmp_path, monkeypatch):
    shutil.copy(LOAN, tmp_path)
    monkeypatch.chdir(tmp_path)
    waiver = {"reason": "1e3", "expires": date(2999, 1, 1)}
    check = {"name": 7, "bound": {"at_least": np.float32(0.5)}, "waiver": waiver}
    report = run_case({"model": "loan.json", "checks": (check,)}, jobs=1)
    assert report.folder == (tmp_path / "evidence").resolve()
    assert report.checks[0]["name"] == "7" and "Waived until 2999-01-01: 1e3." in report.checks[0]["sentence"]


@pytest.mark.parametrize(
    ("case", "own", "says"),
    [
        (BOUND, {}, "^the case: it needs the key `model`"),
        (BOUND | {"model": NEW}, {}, "^the case, at model: .* no XGBRegressor; give objects beside the case"),
        (BOUND | {"model": {"sha256": "0" * 64}}, {"model": NEW}, "^the case, at model.sha256: `sha256` pins a file"),
        ({"checks": [{"name": "a", "bound": {"at_mots": 1}}]}, {"model": NEW}, r"checks\[0\].bound.at_mots: unknown"),
        ({"checks": [{"name": "a", "monotone": {"feature": "ag"}}]}, {"model": NEW}, r"^the case, at checks\[0\].mon"),
        (BOUND, {"model": NEW, "data": TABLE[["age"]]}, "income"),
        (BOUND, {"model": NEW, "data": 3}, "a table is a path, a DataFrame or a 2-D array"),
        (NEW, {}, "a case is a path or a dict"),
    ],
)
def test_what_is_refused(case, own, says, tmp_path):
    with pytest.raises(InputError, match=says):
        run_case(case, tmp_path / "out", jobs=1, **own)


def test_a_saved_model_is_read_back_as_it_was(tmp_path):
    model = load_model(NEW)
    assert load_model(model.save(str(tmp_path / "model.json"))).canonical == model.canonical
    with pytest.raises(InputError, match="this is a folder"):
        model.save(tmp_path)


def test_a_save_that_runs_out_of_room_keeps_the_old_model(tmp_path):
    resource = pytest.importorskip("resource")
    file = load_model(NEW).save(tmp_path / "model.json")
    model, before = load_model(file), file.read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
    try:
        with pytest.raises(InputError, match="cannot write it"):
            model.save(file)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [before]
