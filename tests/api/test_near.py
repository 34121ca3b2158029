"""`near` in Python: each method takes it, and each witness names its row."""

import json

import pytest

from auditor import Auditor, InputError
from tests.support.bundles import SOURCES
from tests.support.pairs import checked

ROWS = [
    {"income": 950, "status": "employed", "married": False},
    {"income": 1900, "status": "self-employed", "married": True},
]
NEAR = {"near": {"income": "10%"}, "rows": ROWS}


@pytest.fixture(scope="module")
def auditor():
    return Auditor(SOURCES / "loan.json")


def test_ranges_and_bounds(auditor, tmp_path):
    reach = auditor.evaluate(**NEAR)
    assert (reach.lower, reach.upper, reach.near_rows, reach.to_json()["near_rows"]) == (250, 2000, [0, 1], [0, 1])
    assert auditor.evaluate().near_rows is None and auditor.evaluate().upper == 2500
    found = auditor.bound(at_most=1500, **NEAR)
    assert (found.status, found.row, found.near_row, found.to_json()["near_row"]) == ("refuted", None, 1, 1)
    assert "(near row 1)" in found.sentence
    assert all(checked(certificate, tmp_path).near for certificate in found.certificates)


def test_a_profile_lists_the_stretches_that_hold_no_input(auditor, tmp_path):
    found = auditor.profile("income", **NEAR)
    assert [step.near_rows for step in found.steps.values()] == [[0, 0], [0, 1], [1, 1]]
    assert list(found.empty) == [step["literal"] for step in found.to_json()["empty"]] == ["income > 3000"]
    assert [checked(each, tmp_path).claim["kind"] for each in found.certificates] == [*["range"] * 3, "empty"]


def test_pairs(auditor, tmp_path):
    for found in (
        auditor.sensitivity("married", **NEAR),
        auditor.monotone("married", **NEAR),
        auditor.drift(SOURCES / "loan-old.json", **NEAR),
    ):
        assert found.witness.near_row == json.loads(json.dumps(found.to_json()))["witness"]["near_row"] == 1
        assert "row 1" in str(found.witness) and "one of 2 real rows" in found.sentence
        assert checked(found.certificate, tmp_path).near


def test_near_and_rows_need_each_other(auditor):
    with pytest.raises(InputError, match="needs real rows"):
        auditor.sensitivity("married", near={"*": 1})
    with pytest.raises(InputError, match="`rows` belongs to `near`"):
        auditor.profile("income", rows=ROWS)
