"""--rule, and formulas under --feature."""

import io
import json

import pytest

from auditor.cli import main
from tests.support.cases import audit
from tests.support.ratio_case import APPLICANTS, ratio_case, risk

FORMULA = ("--feature", "LTV: {formula: Amount / Price}", "--feature", "Price: {min: 1}")


@pytest.fixture
def files(tmp_path):
    ratio_case(tmp_path, ratio=None)
    return tmp_path / "ratio.json", tmp_path / "applicants.csv"


@pytest.mark.parametrize(
    ("rules", "highest"),
    [
        ([], 14),
        (["2 * `Amount` <= Price"], 14),  # a comparison holds where a value is missing
        (["{if: Job is none, then: Amount <= 6}"], 13),
        (["if: Job is none, then: Amount <= 6", "{if: [Job is fixed], then: [LTV <= 0.5]}"], 11),
    ],
)
def test_rules_narrow_a_bound(capsys, files, rules, highest):
    flags = [part for rule in rules for part in ("--rule", rule)]
    status, out, _ = audit(capsys, "bounds", files[0], *FORMULA, *flags, "--json")
    assert (status, json.loads(out)["upper"]) == (0, highest)


def test_a_question_notes_and_shows_its_links(capsys, files):
    asked = ("--row", 0, "--within", 5, *FORMULA, "--rule", "Amount <= Price")
    status, out, err = audit(capsys, "robust", *files, *asked, "--move", "Amount: 1")
    assert status == 1 and "(LTV follows to 0." in out and "Rules      Amount <= Price" in out
    assert "Note: LTV = Amount / Price: the table has no such column" in err and "the 4 that break it" in err
    assert "the model's own thresholds" in audit(capsys, "explain", *files, *asked, "--minimum")[1]
    assert "LTV is computed as" in audit(capsys, "robust", *files, *asked, "--move", "LTV: 1")[2]


def test_the_prompt_keeps_to_the_rules(capsys, files, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("another\nanother\n"))
    rules = ["--no-missing", "--rule", "Amount <= 6"]
    main(["explain", *map(str, files), "--row", "0", "--within", "11", "--interactive", *FORMULA, *rules])
    out = capsys.readouterr().out
    assert "any input" in out and "there is no other; explanations are compared only among" in out


def test_predict_computes_the_columns_that_the_table_lacks(capsys, files):
    _, out, _ = audit(capsys, "predict", *files, *FORMULA)
    assert list(map(float, out.split()[1:])) == [risk(*each) for each in APPLICANTS]


@pytest.mark.parametrize(
    ("rule", "message"),
    [("{if: Job is none}", "it needs the key `then`"), ("Amount", "one comparison"), ("{if: [", "not valid YAML")],
)
def test_a_malformed_rule(capsys, files, rule, message):
    status, _, err = audit(capsys, "bounds", files[0], "--rule", rule)
    assert status == 2 and message in err
