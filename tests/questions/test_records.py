"""Results are typed until they are stored, read back whole, and redacted by a list of what may stay."""

import json
import zipfile
from dataclasses import dataclass

import pytest

from auditor import schema
from auditor.questions import KINDS, question_class
from auditor.questions.question import RowQuestion
from auditor.questions.records import Public, redacted, stored_fields
from auditor.questions.results import Certificates, Standing, Unanswered, Verdict
from tests.support.cases import read
from tests.support.pages import every_kind
from tests.support.paths import ROOT

# All that a redacted row keeps. Before you add a key, be sure that no value of the row can be worked out from it.
PUBLIC_KEYS = {
    *("status", "reason", "prediction", "interval", "units", "decision", "features", "witness_prediction"),
    *("bounds", "codes", "minimal", "widest", "narrowed", "exact", "imprecision", "reduction", "coverage"),
    *("fewest", "minimum", "sides", "best", "tightest", "forbidden", "previous"),
    *("alternatives", "explanations", "complete", "in_all", "in_none", "smallest", "impossible", "nearest"),
    *("reached", "reasons", "code", "text", "reversible", "faults", "fault", "feature", "other"),
}


def public_keys(record):
    for field in stored_fields(record):
        if field.public and not field.inline:
            yield field.name
        if field.public and field.record:
            yield from public_keys(field.record)


def test_these_keys_and_no_others_are_public():
    results = [question_class(kind).result_class for kind in KINDS if issubclass(question_class(kind), RowQuestion)]
    assert {key for record in (*results, Unanswered) for key in public_keys(record)} == PUBLIC_KEYS


def test_a_new_field_is_redacted_unless_it_is_marked():
    found = redacted(NewResult(status="proven", reason=None, certificate="a.json", salary=9, parts=[Part(1, 2)]))
    assert found == NewResult(status="proven", reason=None, certificate=None, salary=None, parts=[Part(1, None)])


@dataclass(frozen=True)
class Part:
    count: Public[int]
    age: int


@dataclass(frozen=True, kw_only=True)
class NewResult(Verdict):
    salary: float
    parts: Public[list[Part]]
    standing: Standing | None = None


@pytest.mark.parametrize("more", ["", "redact_rows: true\n"])
def test_what_is_stored_fits_the_schema_and_reads_back_whole(more, tmp_path):
    report = every_kind(tmp_path, more)
    stored = read(report.folder / "report.json")
    schema.validate("report", stored)
    for section, entry in zip(report.sections, stored["checks"]):
        for row in entry.get("rows", []):
            assert section.question.stored_row(section.question.read_row(row)) == row


def test_one_certificate_cannot_take_the_place_of_another():
    certificates = Certificates("claim-0")
    assert [certificates.save(object), certificates.save(object, "low", 1)] == ["claim-0.json", "claim-0-low-1.json"]
    with pytest.raises(ValueError, match="a label for each"):
        certificates.save(object)


def test_the_schema_knows_each_kinds_keys(tmp_path):
    stored = read(every_kind(tmp_path).folder / "report.json")
    for check in stored["checks"]:
        result = check["rows"][0] if "rows" in check else check
        result["certificate"], kept = 7, result["certificate"]
        assert schema.first_fault("report", stored | {"checks": [check]})
        result["certificate"] = kept


@pytest.mark.parametrize(
    "path",
    [*ROOT.glob("conformance/bases/*/report.json"), *ROOT.glob("tests/released/*/*.zip")],
    ids=lambda path: path.parent.name,
)
def test_the_reports_of_earlier_builds_fit_the_schema(path):
    if path.suffix == ".zip":
        path = zipfile.Path(path, "evidence/report.json")
    assert schema.first_fault("report", json.loads(path.read_bytes())) is None
