"""`principal_reasons` as users meet it. In the loan model, these rows' gains are worked out by hand.

The approved rows have an income of 2500 to 3500, and are employed or self-employed, married or not.
A0 (500, unemployed, single; −100) gains 2000 by income and 850 by status. A3 (2500, unemployed; 1650) gains 600 by
status, and 250 by income.
"""

import csv
import io
import json

import pandas as pd
import pytest

from auditor import Auditor, InputError, run_case, verify
from tests.support.cases import HEAD, audit, checked_run, contents, loan_case, read, reseal
from tests.support.claims import LOAN

TABLE = """applicant,income,status,married
A0,500,unemployed,0
A1,3500,employed,0
A2,2500,self-employed,1
A3,2500,unemployed,0
"""
TO = {"at_least": 2000}
FEATURES = {"income": {"code": "07", "text": "Income too low"}}
ROWS = pd.read_csv(io.StringIO(TABLE))
AUDITOR = Auditor(LOAN, FEATURES)


def reasons_case(folder, keys="", head="", table=TABLE):
    check = f"checks:\n  - name: reasons\n    principal_reasons: {{to: {{at_least: 2000}}, {keys}}}\n"
    case = loan_case(folder, f"{HEAD}{head}features: {json.dumps(FEATURES)}\n{check}")
    (folder / "applicants.csv").write_text(table)
    return case


def sending(*reasons):
    """The table, with these reasons for A0, and the right ones for A3."""
    header, first, *others = TABLE.splitlines()
    cells = [",", ",", "status,income"]
    return "\n".join([f"{header},r1,r2", ",".join([first, *reasons]), *map(",".join, zip(others, cells))])


def lines_of(file):
    return list(csv.DictReader(file.read_text("utf-8").splitlines()))


@pytest.mark.parametrize("row", [ROWS.iloc[0], ROWS.iloc[0].to_dict(), [500, "unemployed", False]])
def test_one_row(row):
    found = AUDITOR.principal_reasons(row, to=TO, reference=ROWS)
    assert (found.features, found.gains, found.reversible) == (["income", "status"], [2000, 850], True)
    assert (found.codes, found.texts) == (["07", None], ["Income too low", None])
    assert "2500 ≤ income ≤ 3500" in found.reference
    json.dumps(found.to_json(), allow_nan=False)


def test_own_reference_values_take_the_place_of_the_tables():
    found = AUDITOR.principal_reasons(ROWS, to=TO, reference_values="income <= 1500").rows[0]
    assert (found.features, found.gains, found.reversible) == (["status", "income"], [850, 750], False)


def test_a_run_writes_a_line_for_each_decline_and_python_and_the_command_write_the_same(tmp_path, capsys):
    report = checked_run(reasons_case(tmp_path, "count: 2"))
    first, second = lines_of(report.folder / "reasons-1.csv")
    assert list(first.values()) == [
        *("0", "A0", "proven", "-100.0", "true", ""),
        *("Income too low", "07", "income", "2000.0"),
        *("status", "", "status", "850.0"),
    ]
    assert (second["id"], second["features_1"], second["gain_1"]) == ("A3", "status", "600.0")
    AUDITOR.principal_reasons(ROWS, to=TO, count=2).to_csv(tmp_path / "python.csv", ids=ROWS.applicant)
    assert lines_of(tmp_path / "python.csv") == [first, second]
    flags = ["--to", "at_least: 2000", "--count", 2, "--feature", "income: {code: 07, text: Income too low}"]
    files = [LOAN, tmp_path / "applicants.csv", "--csv", tmp_path / "flags.csv", "--id", "applicant"]
    assert audit(capsys, "principal-reasons", *files, *flags)[0] == 0
    assert lines_of(tmp_path / "flags.csv") == [first, second]


def test_the_command_does_not_write_over_its_table(tmp_path, capsys):
    table = reasons_case(tmp_path).with_name("applicants.csv")
    status, _, error = audit(capsys, "principal_reasons", LOAN, table, "--to", "at_least: 2000", "--csv", table)
    assert (status, "overwrite" in error, table.read_text()) == (2, True, TABLE)


def test_python_writes_ids_as_a_run_does_and_needs_a_file_and_some_rows(tmp_path):
    found = AUDITOR.principal_reasons(ROWS, to=TO)
    lines = lines_of(found.to_csv(tmp_path / "letters.csv", ids=pd.Series([100, 101, 102, None])))
    assert [line["id"] for line in lines] == ["100", ""]
    with pytest.raises(InputError, match="is a folder"):
        found.to_csv(".")
    with pytest.raises(InputError, match="has no rows"):
        AUDITOR.principal_reasons(ROWS.head(0), to=TO, reference=ROWS)


def test_text_stays_text_in_a_spreadsheet_and_on_the_page(tmp_path):
    case = reasons_case(tmp_path, table=TABLE.replace("A0", "=A0"))
    case.write_text(case.read_text().replace("Income too low", "=1+1 <script>,\\n"))
    report = checked_run(case)
    first = next(csv.DictReader((report.folder / "reasons-1.csv").open(newline="")))
    assert (first["id"], first["reason_1"]) == ("'=A0", "'=1+1 <script>,\n")
    assert "1 <script>" not in (report.folder / "report.html").read_text("utf-8")


def test_a_forbidden_reason_refutes_the_check_and_is_in_no_letter(tmp_path):
    report = checked_run(reasons_case(tmp_path, "count: 1, never: status"))
    first, second = lines_of(report.folder / "reasons-1.csv")
    assert (report.status, first["features_1"]) == ("refuted", "income")
    assert (second["status"], second["faults"], second["features_1"]) == ("refuted", "never", "")


@pytest.mark.parametrize(
    ("sent", "keys", "faults"),
    [
        (("income", "status"), "", []),
        (("07", " STATUS"), "", []),
        (("income too low", "status"), "", []),
        (("status", "07"), "", [("order", "income", "status")]),
        (("status", "07"), "tolerance: 1150", []),
        (("status", "07"), "tolerance: 1149", [("order", "income", "status")]),
        (("income", "married"), "", [("no_gain", "married", None), ("left_out", "status", "married")]),
        (("income", "married"), "tolerance: 850", [("no_gain", "married", None)]),
        (("income", ""), "", [("left_out", "status", None)]),
        (("income", "N/A"), "count: 1", []),
        (("", "status"), "count: 1", [("left_out", "income", "status")]),
        (("income", "07"), "", [("left_out", "status", None)]),
        (("income", "07"), "count: 1", []),
        (("", ""), "", [("left_out", "income", None)]),
        (
            ("income", "married"),
            "never: married, tolerance: 850",
            [("never", "married", None), ("no_gain", "married", None)],
        ),
    ],
)
def test_the_faults_of_reasons_that_were_sent(sent, keys, faults, tmp_path):
    case = reasons_case(tmp_path, f"given: [r1, r2], {keys}", table=sending(*sent))
    report = checked_run(case)
    row = next(report.rows(0))
    assert [(each["fault"], each["feature"], each["other"]) for each in row["faults"]] == faults
    assert report.status == row["status"] == ("refuted" if faults else "proven")


@pytest.mark.parametrize(
    ("sent", "keys", "status"),
    [
        (("status", "income"), "mostly: 0.5", "proven"),
        (("status", "income"), "mostly: 0.51", "refuted"),
        (("married", "income"), "mostly: 0.5, never: married", "refuted"),
        (("R99", ""), "mostly: 0.5", "proven"),
        (("R99", ""), "mostly: 0.51", "undecided"),
        (("R99", ""), "mostly: 0.5, never: married", "undecided"),
    ],
)
def test_mostly_counts_only_the_declines_and_lets_no_forbidden_reason_through(sent, keys, status, tmp_path):
    assert checked_run(reasons_case(tmp_path, f"given: [r1, r2], {keys}", table=sending(*sent))).status == status


def test_the_summary_says_nothing_of_rows_that_it_does_not_know_it_of(tmp_path):
    case = reasons_case(tmp_path, "given: [r1, r2]", table=sending("R99", ""))
    assert "reverse the outcome for the one row" in (checked_run(case).folder / "summary.txt").read_text("utf-8")
    frame = pd.read_csv(io.StringIO(sending("status", "income")))
    found = AUDITOR.principal_reasons(frame, to=TO, given=["r1", "r2"], never="status")
    assert "Both rows were sent the wrong reasons, or reasons in the wrong order, or have a" in found.sentence


def test_a_computed_feature_that_was_sent_speaks_of_its_inputs(tmp_path):
    table = "applicant,status,married,wages,bonus,r1\nA0,employed,0,400,100,income\nA1,employed,0,3000,900,\n"
    case = reasons_case(tmp_path, "given: r1", table=table)
    case.write_text(case.read_text().replace('"code": "07"', '"formula": "wages + bonus"'))
    report = checked_run(case)
    row = next(report.rows(0))
    assert (report.status, row["given"], row["reasons"][0]["features"]) == ("proven", ["income"], ["wages"])


def test_a_feature_and_one_that_is_computed_from_it_alone_are_one_reason(tmp_path):
    table = "applicant,status,married,wages,r1,r2\nA0,unemployed,0,250,income,wages\nA1,employed,0,1500,,\n"
    case = reasons_case(tmp_path, "given: [r1, r2]", table=table)
    case.write_text(case.read_text().replace('"code": "07"', '"formula": "2 * wages"'))
    faults = next(checked_run(case).rows(0))["faults"]
    assert [(each["fault"], each["feature"]) for each in faults] == [("left_out", "status")]


@pytest.mark.parametrize("cell", ["07", "7", "7.0", "7,00", "007", 7, 7.0])
def test_a_code_is_read_as_a_spreadsheet_or_a_frame_leaves_it(cell):
    row = ROWS.iloc[0].to_dict() | {"sent": cell}
    assert AUDITOR.principal_reasons(row, to=TO, reference=ROWS, given="sent").status == "proven"


def test_codes_of_one_value_are_told_apart_only_by_their_spelling():
    auditor = Auditor(LOAN, FEATURES | {"status": {"code": "007"}})

    def status(cell):
        row = ROWS.iloc[0].to_dict() | {"sent": cell}
        return auditor.principal_reasons(row, to=TO, reference=ROWS, given="sent").status

    assert (status("07"), status("007")) == ("proven", "refuted")
    with pytest.raises(InputError, match="can mean income or status"):
        status(7)


def test_python_audits_the_columns_of_a_frame_or_of_one_row():
    frame = pd.read_csv(io.StringIO(sending("status", "income")))
    assert AUDITOR.principal_reasons(frame, to=TO, given=["r1", "r2"]).affected == [0]
    for rows in (frame.iloc[0], frame.to_dict("records")):
        assert AUDITOR.principal_reasons(rows, to=TO, reference=frame, given=["r1", "r2"]).status == "refuted"


@pytest.mark.parametrize(
    ("other", "says"),
    [
        (sending("status", "income"), "was sent other reasons"),
        (sending("income", "status").replace("A1,3500", "A1,3600"), "other reference values|another question"),
    ],
)
@pytest.mark.parametrize("how", ["data", "case"])
def test_the_validators_table_shows_what_was_sent_and_what_is_usual(other, says, how, tmp_path):
    case = reasons_case(tmp_path, "given: [r1, r2]", table=sending("income", "status"))
    case.write_text(case.read_text() + "    rows: [0, 3]\n")
    folder = checked_run(case).folder
    own = {"data": tmp_path / "applicants.csv", "case": case}
    assert verify(folder, **{how: own[how]}).status == "proven"
    own["data"].write_text(other)
    found = verify(folder, **{how: own[how]})
    assert found.status == "invalid"
    assert any(words in found.messages[-1] for words in says.split("|"))


def test_another_table_as_reference_is_checked_only_with_the_case(tmp_path):
    (tmp_path / "approved.csv").write_text("income;status;married\n2500;employed;1\n")
    case = reasons_case(tmp_path, "reference: approved.csv")
    report = checked_run(case)
    assert [reason["gain"] for reason in next(report.rows(0))["reasons"]] == [1750, 350]
    assert verify(report.folder, case=case).status == "proven"
    assert verify(report.folder, data=tmp_path / "applicants.csv").status == "undecided"


def test_the_validators_table_shows_what_was_sent_though_the_reference_is_another(tmp_path):
    (tmp_path / "approved.csv").write_text(TABLE)
    case = reasons_case(tmp_path, "reference: approved.csv, given: [r1, r2]", table=sending("income", "status"))
    folder, table = checked_run(case).folder, tmp_path / "applicants.csv"
    assert verify(folder, data=table).status == "undecided"
    table.write_text(sending("status", "income"))
    found = verify(folder, data=table)
    assert (found.status, "was sent other reasons" in found.messages[-1]) == ("invalid", True)


def test_what_reading_the_reference_left_out_is_noted(tmp_path):
    (tmp_path / "approved.csv").write_text("income,status,married\n2500,employed,1\n,employed,1\n3000,EMPLOYED,1\n")
    notes = read(checked_run(reasons_case(tmp_path, "reference: approved.csv")).folder / "report.json")["data"]["notes"]
    assert "in approved.csv, the domain leaves out 1 of its 3 rows" in notes
    assert any(note.startswith("in approved.csv, column 'status'") for note in notes)


def test_one_hot_columns_that_are_no_group_get_a_warning(tmp_path, capsys, recwarn):
    xgboost = pytest.importorskip("xgboost")
    table = pd.get_dummies(pd.DataFrame({"job": ["none", "fixed", "own"] * 20}), dtype=int)
    model = xgboost.XGBRegressor(n_estimators=3, n_jobs=1).fit(table, table.job_none)
    to = {"at_most": 0.3}
    Auditor(model, {"job": {"one_hot": "job_*"}}).principal_reasons(table, to=to)
    assert not [each for each in recwarn if "one-hot" in str(each.message)]
    with pytest.warns(UserWarning, match="look like one-hot columns"):
        Auditor(model).principal_reasons(table.iloc[0], to=to, reference=table)
    model.save_model(tmp_path / "model.json")
    table.to_csv(tmp_path / "rows.csv", index=False)
    files = [tmp_path / "model.json", tmp_path / "rows.csv"]
    assert "job: {one_hot: " in audit(capsys, "principal-reasons", *files, "--to", "at_most: 0.3")[2]


def test_an_edited_letter_makes_the_evidence_invalid(tmp_path):
    folder = checked_run(reasons_case(tmp_path)).folder
    letters = folder / "reasons-1.csv"
    letters.write_bytes(letters.read_bytes().replace(b"Income too low", b"Too old"))
    reseal(folder)
    assert verify(folder).status == "invalid"


def test_workers_write_the_same_evidence(tmp_path):
    case = reasons_case(tmp_path, "given: [r1, r2]", table=sending("status", "income"))
    alone, shared = (run_case(case, tmp_path / str(jobs), jobs=jobs).folder for jobs in (1, 2))
    assert contents(alone) == contents(shared)


def test_redacted_evidence_has_no_letters_and_no_values(tmp_path):
    folder = run_case(reasons_case(tmp_path, head="redact_rows: true\n"), jobs=1).folder
    reason = read(folder / "report.json")["checks"][0]["rows"][0]["reasons"][0]
    assert (reason["features"], reason["gain"], reason["values"]) == (["income"], None, None)
    assert not list(folder.glob("*.csv"))


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"to": {"cutoff": 2000}}, "which side"),
        ({"to": {"at_least": 9000}}, "none of the 4 reference rows"),
        ({"never": "maried"}, "did you mean 'married'"),
        ({"count": 101}, "at most 100 reasons"),
        ({"mostly": 0.9}, "belongs to `given`"),
        ({"given": "applicant", "mostly": 90}, "is a share"),
        ({"given": "reason"}, "no column named"),
        ({"given": "applicant"}, "row 0: unknown feature, code or text of a reason 'A0'"),
        ({"reference_values": "income > 5 and income < 3"}, "reference_values: the term is inconsistent"),
    ],
)
def test_what_is_refused(keys, says):
    with pytest.raises(InputError, match=says):
        AUDITOR.principal_reasons(ROWS, **{"to": TO} | keys)


def test_one_row_is_no_reference_and_one_reason_has_one_text():
    with pytest.raises(InputError, match="give a table of rows as `reference`"):
        AUDITOR.principal_reasons(ROWS.iloc[1], to=TO)
    with pytest.raises(InputError, match="income and status share a `code`"):
        Auditor(LOAN, FEATURES | {"status": {"code": "07", "text": "No job"}}).principal_reasons(ROWS, to=TO)
