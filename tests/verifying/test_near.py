"""Evidence about inputs near real rows, under a formula and a rule: forged, and held to the validator's own files."""

import hashlib
import json
import shutil

import pytest

from auditor import run_case, verify
from tests.support.bundles import SOURCES, judged
from tests.support.cases import read, reseal
from tests.support.edits import asked, edit

CASE = (SOURCES / "near.yaml").read_text("utf-8").split("checks:")[0]
CASE += 'checks: [{name: low, bound: {near: {"*": 10%}, at_most: 1500, extremes: false}}]\n'
TABLE = (SOURCES / "near.csv").read_text("utf-8")
CLAIM = "certificates/1-low/claim-0.json"


def case_in(folder, case=CASE, table=TABLE):
    for name in ("loan.json", "loan-old.json"):
        shutil.copy(SOURCES / name, folder)
    (folder / "near.csv").write_text(table)
    (folder / "case.yaml").write_text(case)
    return folder / "case.yaml"


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """The validator's folder, with honest evidence in it."""
    return run_case(case_in(tmp_path_factory.mktemp("own")), jobs=1).folder.parent


@pytest.fixture
def bundle(own, tmp_path):
    return shutil.copytree(own / "evidence", tmp_path / "copy")


def own_files(own):
    return [{"case": own / "case.yaml"}, {"data": own / "near.csv"}]


def test_honest_evidence_agrees_with_the_validators_files(own):
    assert [verify(own / "evidence", **files).status for files in own_files(own)] == ["refuted", "refuted"]


def without_last_row(rows):
    return rows[:-1]


def with_last_row_altered(rows):
    """It is still in the domain."""
    number, (income, status, married, *others) = rows[-1]
    return [*rows[:-1], [number, [income, status, not married, *others]]]


def make_the_question_fit(bundle):
    rows = read(bundle / CLAIM)["near"]["rows"]
    asked(0, "near", "rows", to=len(rows))(bundle)
    asked(0, "near", "sha256", to=hashlib.sha256(json.dumps(rows, separators=(",", ":")).encode()).hexdigest())(bundle)
    edit("report.json", "build", to="0" * 16)(bundle)  # so that the sentences are not judged
    reseal(bundle)


@pytest.mark.parametrize("forge", [without_last_row, with_last_row_altered])
def test_a_row_that_is_dropped_or_altered(forge, own, bundle):
    edit(CLAIM, "near", "rows", to=forge)(bundle)
    reseal(bundle)
    assert "has the wrong `near`" in judged(bundle)[1]

    make_the_question_fit(bundle)
    if forge is without_last_row:
        assert "has the wrong `left_out`" in judged(bundle)[1]
        edit("report.json", "checks", 0, "left_out", to=lambda count: count + 1)(bundle)
        reseal(bundle)
    assert verify(bundle).status == "refuted", "only the table can tell"
    for files in own_files(own):
        found = verify(bundle, **files)
        assert (found.status, "near other rows" in found.messages[-1]) == ("invalid", True), found.messages[-1]


def test_rows_under_numbers_that_the_table_lacks(bundle):
    edit(CLAIM, "near", "rows", -1, 0, to=99)(bundle)
    make_the_question_fit(bundle)
    assert "rows that are not the case's" in judged(bundle)[1]


def test_the_words_of_a_rule_are_verified(bundle):
    edit("report.json", "model", "rules", to=["bonus <= 0"])(bundle)
    reseal(bundle)
    assert "has the wrong `model`" in verify(bundle).messages[-1]


def test_a_sample_of_a_table_that_lacks_the_computed_column(tmp_path):
    table = "".join(",".join(cells[:3] + cells[4:]) + "\n" for cells in (line.split(",") for line in TABLE.split()))
    case = case_in(tmp_path, CASE.replace("id: applicant", "id: applicant, sample: 4"), table)
    report = run_case(case, jobs=1)
    assert [verify(report.folder, **files).status for files in own_files(tmp_path)] == [report.status] * 2


def test_the_moves_as_given_must_be_those_that_were_asked(bundle):
    for name in ("case.json", "report.json"):
        edit(name, "checks", 0, "given", "bound", "near", to={"*": "50%"})(bundle)
    reseal(bundle)
    assert "not what it asks" in verify(bundle).messages[-1]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("10%", "1%", "asks another question"),
        ('near: {"*": 10%}, ', "", "asks another question"),
        ("bonus <= salary", "bonus <= salary\n  - income <= 9000", "other rules"),
        ("rules:\n  - bonus <= salary\n", "", "other rules"),
        ("salary + bonus", "bonus + salary", "another domain of income"),
        ("bonus: {min: 0, max: 10000", "bonus: {min: 0, max: 9000", "another domain of bonus"),
    ],
)
def test_evidence_of_another_case(old, new, cause, own, tmp_path):
    assert old in CASE
    other = run_case(case_in(tmp_path, CASE.replace(old, new)), jobs=1).folder
    found = verify(other, case=own / "case.yaml")
    assert (found.status, cause in found.messages[-1]) == ("invalid", True), found.messages[-1]
