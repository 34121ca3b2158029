"""The case file: what people type is read as they meant it, or refused with the line and the cause."""

import hashlib

import pytest

from auditor import InputError, run_case
from auditor.case.document import Document
from tests.support.cases import EXPLAIN, HEAD, loan_case
from tests.support.paths import CASES


def test_plain_scalars_mean_what_the_schema_expects():
    text = """
version: 1.0
name: 2024
model: {file: no, sha256: 12e34, all_trees: Yes, categories: {a: [1, 007, no, 1e3]}}
data: {file: a.csv, missing: [-200, NA, null_], sample: 1e3}
features:
  on: {min: -1e3, max: 1_000, missing: no, code: 007, categories: [no, NO, 1.50, null]}
checks:
  - &first {name: 2027-06-30, explain: {interval: [.5, null]}, waiver: {reason: off, expires: 2027-06-30}}
  - {<<: *first, name: true}
"""
    found = Document(text, "case.yaml").content
    assert found["name"] == "2024"
    assert found["model"] == {
        "file": "no",
        "sha256": "12e34",
        "all_trees": True,
        "categories": {"a": [1, "007", "no", "1e3"]},
    }
    assert found["data"] == {"file": "a.csv", "missing": [-200, "NA", "null_"], "sample": 1000}
    assert found["features"] == {
        "on": {"min": -1000, "max": 1000, "missing": False, "code": "007", "categories": ["no", "NO", "1.50", "null"]}
    }
    first = {"explain": {"interval": [0.5, None]}, "waiver": {"reason": "off", "expires": "2027-06-30"}}
    assert found["checks"] == [{"name": "2027-06-30", **first}, {"name": "true", **first}]


def test_own_keys_win_over_merged_ones_and_an_earlier_merge_over_a_later():
    text = "features:\n  a: &a {min: 1, max: 2}\n  b: &b {min: 3, max: 4, code: B}\n  c: {max: 5, <<: [*a, *b]}\n"
    assert Document(HEAD + text + EXPLAIN, "").content["features"]["c"] == {"min": 1, "max": 5, "code": "B"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(encoding):
    text = (CASES / "loan/case.yaml").read_text()
    assert Document(text.replace("\n", "\r\n").encode(encoding), "").content == Document(text, "").content


CHECK = HEAD + "checks:\n  - name: a\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12))
MERGES = "a0: &a0 {x: 1}\n" + "".join(f"a{i + 1}: &a{i + 1} {{<<: [*a{i}, *a{i}]}}\n" for i in range(30))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        pytest.param(MERGES, "aliases expanded", id="merges that double"),
        ("a: {<<: 1}", "line 1: `<<` merges keys with values"),
        ("a: {<<: {x: 1}, x: 2, x: 3}", "the key 'x' is already on line 1"),
        ("- a", "line 1: the file must be keys with values"),
        (HEAD, "needs the key `checks`"),
        (HEAD + "checks: []", "line 4: `checks` needs at least 1"),
        (HEAD.replace("1", "2") + EXPLAIN, "line 1: case version 2 is newer"),
        (HEAD + EXPLAIN.replace("checks", "Check"), "line 4: unknown key 'Check'; did you mean 'checks'"),
        (HEAD + EXPLAIN + EXPLAIN, "line 7: the key 'checks' is already on line 4"),
        (HEAD + EXPLAIN + EXPLAIN[8:], "line 7: two checks are named 'reasons'"),
        (HEAD + "features:\n  *: {missing: no}\n" + EXPLAIN, "line 5: this is not valid YAML.*put quotes"),
        (HEAD + "features:\n\tincome: {}\n" + EXPLAIN, "line 5: .*not tabs"),
        (HEAD.replace(" ", "\xa0", 1) + EXPLAIN, "line 2: .*no-break space"),
        ("```yaml\n" + HEAD + EXPLAIN + "```", "line 1: .*Markdown fence"),
        (HEAD + "features:\n  status: {}\n  incme: {}\n" + EXPLAIN, "line 6: .*did you mean 'income'"),
        (HEAD + "features:\n  income: {min: 010}\n" + EXPLAIN, "line 5: `min` must be a number"),
        (HEAD.replace("loan.json", "gone.json") + EXPLAIN, "line 2: .*gone.json: cannot read the model"),
        (HEAD.replace("loan.json", "{file: loan.json, sha256: ab}") + EXPLAIN, "line 2: .*not the pinned model"),
        (HEAD.replace("id: applicant", "id: who") + EXPLAIN, "line 3: .*applicants.csv.*who"),
        ("version: 1\nmodel: loan.json\n" + EXPLAIN, "line 4: `explain` needs rows"),
        (CHECK, "line 5: a check has exactly one of"),
        (CHECK + "    explain: {witin: 1}", "line 6: unknown key 'witin'; did you mean 'within'"),
        (CHECK + "    explain: {within: 1, gate: {median: 2}}", "line 6: `gate` goes beside `explain`"),
        (CHECK + "    explain: {within:1}", "line 6: .*space after the colon"),
        (CHECK + "    explain: {within: 1,000}", "line 6: .*without commas"),
        (CHECK + "    explain: {within: '1'}", "line 6: .*without quotes"),
        (CHECK + "    explain: {within: .nan}", "line 6: `within` must be a number"),
        (CHECK + "    explain: {within: 1e999}", "line 6: `within` must be a number"),
        (CHECK + "    explain: {within: -1}", "line 6: `within` must be at least 0"),
        (CHECK + "    explain: {within: 1, percent: 2}", "line 6: give exactly one guarantee"),
        (CHECK + "    explain: {decision: yes}", "line 6: `decision` needs a `cutoff`"),
        (CHECK + "    explain: {within: 1, keep: incom}", "line 6: .*did you mean 'income'"),
        (CHECK + "    explain: {within: 1}\n    rows: []", "line 7: the check selects no rows"),
        (CHECK + "    explain: {within: 1}\n    rows: {where: income > 1e6}", "line 7: the check selects no rows"),
        (CHECK + "    explain: {within: 1}\n    rows: [8]", "line 7: row 8 is not among"),
        (CHECK + "    explain: {within: 1}\n    rows: {ids: [B]}", "line 7: .*the id 'B'"),
        (CHECK + "    bound: {at_most: }", "line 6: `at_most` must be a number.*not empty"),
        (CHECK + "    bound: {at_most: 1}\n    rows: [0]", "line 7: `bound` is about all inputs"),
        (CHECK + "    bound: {at_most: 1, where: [income > 5, income < 2]}", "line 6: the term is inconsistent"),
        (CHECK + "    bound: {at_most: 1}\n    waiver: {reason: r}", "line 7: `waiver` needs the key `expires`"),
        (CHECK + "    bound: {at_most: 1}\n    waiver: {reason: r, expires: 01/02/2030}", "line 7: .*year-month-day"),
        ("a: !!python/name:os.getcwd", "line 1: YAML tags are not read"),
        pytest.param("a: " + "[" * 100_000, "nesting", id="very deep"),
        pytest.param("a: " + "[" * 40 + "]" * 40, "nesting is past the limit", id="deep"),
        pytest.param("a: &a [*a]", "aliases expanded", id="cycle"),
        pytest.param(BOMB, "aliases expanded", id="aliases"),
        pytest.param("#" * (2**20 + 1), "limit of 1 MiB", id="large"),
    ],
)
def test_faults_name_the_file_the_line_and_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=f"case.yaml.*{message}"):
        run_case(loan_case(tmp_path, text))
    assert sorted(p.name for p in tmp_path.iterdir()) == ["applicants.csv", "case.yaml", "loan.json"]


def test_a_pinned_model_runs(tmp_path):
    digest = hashlib.sha256((CASES / "loan/loan.json").read_bytes()).hexdigest().upper()
    case = loan_case(tmp_path, HEAD.replace("loan.json", f"{{file: loan.json, sha256: {digest}}}") + EXPLAIN)
    assert run_case(case).status == "proven"
