"""The commands that put one question: their answers, exit statuses and certificates."""

import json

import pytest

from auditor import Auditor, InputError
from tests.support.cases import audit
from tests.support.paths import CASES

LOAN, ROWS = CASES / "loan/loan.json", CASES / "loan/applicants.csv"
ROW = (LOAN, ROWS, "--row", 0)
TUMOURS = (CASES / "classifier/tumours.json", CASES / "classifier/tumours.onnx")
MINUTES = [CASES / "quantiles" / name for name in ("minutes.json", "deliveries.csv", "qdl.json")]
QUANTILES = ("explain", *MINUTES[:2], "--quantiles", MINUTES[2])
ANSWERS = [
    (("explain", *ROW, "--within", 250, "--minimum"), 0, {"fewest": [2, 2]}, "fewer than 2 features"),
    (("explain", *ROW, "--within", 250, "--minimum", "--weights", "status: 3"), 0, {"fewest": [4, 4]}, "less than 4"),
    (("explain", *ROW, "--within", 250, "--alternatives", 5), 0, {}, "there is no other"),
    (("explain", *ROW, "--reasons", 1, "--sides", "lower"), 0, {"best": [1650, 1650]}, "income > 2000"),
    ((*QUANTILES, "--row", 0, "--between", 0.025, 0.975), 0, {"minimal": True}, "Because"),
    (("contrast", *ROW, "--within", 250), 0, {"changes": {"income": 2000}}, "income = 2000 (now 2200)"),
    (
        ("contrast", *ROW, "--to", "at_least: 2250", "--move", "*: [null, 9000]", "--move", "married: [true]"),
        0,
        {"changes": {"income": 3001}},
        "it is enough that 3000 < income ≤ 9000",
    ),
    (("contrast", *ROW, "--to", "at_least: 2250", "--plans", 3, "--no-ranges"), 0, {}, "Plan 2     with "),
    (("contrast", *ROW, "--to", "at_least: 2501"), 0, {"impossible": True}, "no change does it"),
    (("contrast", *ROW, "--to", "at_most: 1250", "--nearest", "--fixed", "status"), 0, {"cost": 200}, "Cost       200"),
    (
        ("robust", LOAN, ROWS, "--move", "income: 20%", "--within", 250),
        1,
        {"statuses": {"proven": 6, "refuted": 2}},
        "2 of 8",
    ),
    (("robust", *ROW, "--move", "married: any", "--within", 250), 0, {"row_count": 1}, "moving married freely"),
    (("bounds", LOAN, "--at-most", 2500), 0, {"lower": -100, "upper": 2500, "exact": True}, "PROVEN"),
    (("bounds", LOAN, "--at-least", 0, "--rows", ROWS), 1, {"witness_row": 1}, "real rows that break it: 1 of 8"),
    (("bounds", LOAN, "--profile", "income"), 0, {"upper": 2500}, "income ≤ 1000, it ranges over exactly [-100, 750]"),
    (("sensitivity", LOAN, "status"), 0, {"upper": 850}, "exactly 850"),
    (
        ("sensitivity", LOAN, "married", "--at-most", 200),
        1,
        {"lower": 250},
        "For some input, changing only married changes the prediction by more than 200",
    ),
    (("sensitivity", LOAN, "married", "--decision", "--cutoff", 1600), 0, {"witness": None}, "never changes whether"),
    (("monotone", LOAN, "income"), 0, {"upper": 0}, "never lowers"),
    (("monotone", LOAN, "married", "--where", "income > 2000"), 1, {"upper": 250}, "largest drop is exactly 250"),
    (("drift", LOAN, LOAN), 0, {"upper": 0}, "exactly 0"),
    (("drift", *TUMOURS, "--at-most", 1e-5, "--raw"), 0, {"units": "score"}, "its f0 read as radius"),
]


@pytest.mark.parametrize(("arguments", "status", "keys", "text"), ANSWERS)
def test_answers_as_text_and_json_with_certificates(capsys, tmp_path, arguments, status, keys, text):
    found, out, _ = audit(capsys, *arguments)
    assert (found, text in out) == (status, True), out
    found, out, _ = audit(capsys, *arguments, "--json", "--out", tmp_path)
    assert (found, {key: json.loads(out)[key] for key in keys}) == (status, keys)
    assert audit(capsys, "verify", tmp_path)[0] == status


@pytest.mark.parametrize(
    ("arguments", "status", "text"),
    [
        ((*QUANTILES, "--row", 6), 3, "lies outside"),
        ((*QUANTILES, "--row", 0, "--between", 0.01, 0.9), 2, "from 0.025 to 0.975"),
        ((*QUANTILES, "--row", 0, "--within", 1), 2, "`quantiles` is a guarantee"),
        (("explain", *ROW, "--within", 250, "--between", 0.1, 0.9), 2, "belongs to --quantiles"),
        (("explain", *ROW, "--within", 250, "--minimum", "--nodes", 0), 3, "not proven minimal"),
        (("explain", *ROW, "--within", 250, "--minimum", "--interactive"), 2, "takes only a guarantee"),
        (("explain", *ROW, "--within", 250, "--minimum", "--weights", "status=3"), 2, "a colon"),
        (("contrast", *ROW), 2, "give a target"),
        (("contrast", *ROW, "--at-least", 2500), 2, "make it a target"),
        (("contrast", *ROW, "--within", 250, "--nodes", 0), 3, "none was found"),
        (("robust", LOAN, ROWS, "--move", "incme: 1", "--within", 1), 2, "did you mean 'income'"),
        (("sensitivity", LOAN, "status", "--nodes", 0), 3, "only in part"),
        (("sensitivity", LOAN, "status", "--at-most", "nan"), 2, "finite number"),
        (("sensitivity", TUMOURS[0], "area", "--at-most", 0.1), 1, "changes the prediction by more than 0.1"),
        (("monotone", TUMOURS[0], "area", "--tolerance", 0.1), 2, "score units"),
        (("effect", LOAN, "income", "--from", 1500), 0, "where income ≤ 1000: -750"),
        (("effect", LOAN, "status", "--from", "retired"), 2, "category of status"),
        (("monotone", LOAN, "status"), 2, "no order"),
        (("drift", LOAN, TUMOURS[0]), 2, "links differ"),
        (("bounds", LOAN, "--at-least", 5, "--at-most", 4), 2, "above the upper limit"),
        (("export", LOAN, "--feature", "income: {min: 7}"), 0, '"range": [7.0, null]'),
    ],
)
def test_other_endings(capsys, arguments, status, text):
    found, out, err = audit(capsys, *arguments)
    assert (found, text in out + err) == (status, True), out + err


def test_the_prompt(capsys, monkeypatch):
    import io

    monkeypatch.setattr("sys.stdin", io.StringIO("within 500\n"))
    status, out, _ = audit(capsys, "explain", *ROW, "--within", 250, "--interactive")
    assert (status, "It = [2000, 2250]" in out, "It = [1650, 2500]" in out) == (0, True, True)


def test_the_auditor_has_the_whole_model_checks_and_refuses_a_mixed_guarantee():
    auditor, row = Auditor(LOAN), {"income": 900, "status": "unemployed", "married": False}
    found = auditor.bound(at_least=0, rows=[row])
    assert (auditor.sensitivity("status").upper, found.rows.affected, found.range.upper) == (850, 1, 2500)
    with pytest.raises(InputError, match="guarantee of its own"):
        auditor.explain(row, quantiles=MINUTES[2], within=1)
