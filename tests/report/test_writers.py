"""junit.xml and summary.md, and users' text in everything that is written. Other parsers read each format back."""

import csv
import io
import json
import re
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import pandas as pd
import pytest
import z3
from markdown_it import MarkdownIt

from auditor import Auditor, run_case, verify
from auditor.report import markdown
from tests.support.cases import audit, contents
from tests.support.pages import chromium, every_kind, opened

NASTY = [
    "</script><script>alert(1)</script><img src=x onerror=alert(1)><!--",
    "]]>&amp;{{7*7}}",
    "=cmd|' /C calc'!A0",
    "\"double\" 'single' `tick` \\",
    "a|b) (assert false) ;",
    "../../up",
    "bell\x07\x1b[31m\u202e\x85\nline\x00\ufffe",
    "收入 доход دخل 🙂",
    "[x](javascript:alert(1)) **b** _i_ ~~s~~ $m$ www.example.org @team #1",
]


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data.replace("\u2060", "").replace("\u200e", "")


def rendered(text):
    return Parsed(MarkdownIt().enable(["table", "strikethrough"]).render(text))


def spelled(text):
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return every_kind(tmp_path_factory.mktemp("kinds"))


def test_junit_passes_only_what_is_proven(report):
    suite = ElementTree.parse(report.folder / "junit.xml").find("testsuite")
    tags = {"proven": "system-out", "refuted": "failure", "undecided": "error", "waived": "skipped"}
    tests = [(test.get("name"), [child.tag for child in test]) for test in suite.iter("testcase")]
    assert tests == [(check["name"], [tags[check["status"]]]) for check in report.checks]
    for total, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        assert int(suite.get(total)) == len(list(suite.iter(tag))) > 0
    assert "row 1 (id Z-1) needs 2 features" in suite.find("testcase[@name='gate']/failure").text


def test_markdown_puts_failures_first_and_fits_a_comment(report):
    page = rendered((report.folder / "summary.md").read_text("utf-8"))
    assert page.tags.count("tr") == 1 + len(report.checks)
    assert all(check["sentence"] in page.text for check in report.checks)
    assert re.findall("\xa0(\\w+)", page.text)[:6] == ["refuted"] * 5 + ["undecided"]
    sections = [replace(section) for section in report.sections]
    for section in sections:
        vars(section)["details"] = ["收" * 10**5] * 50
    long = "".join(markdown.render(replace(report, sections=sections * 100)))
    assert len(long.encode()) < 65_536 and "more checks" in long


def test_a_second_run_writes_the_same_bytes(report, tmp_path):
    assert contents(every_kind(tmp_path).folder) == contents(report.folder)


@pytest.fixture(scope="module")
def nasty(tmp_path_factory):
    """Each text names a feature, a label of every feature, an output, a row, a code, a check and a waiver."""
    folder, texts = tmp_path_factory.mktemp("nasty") / "a" / "b", NASTY
    folder.mkdir(parents=True)
    model = {
        "format": "treeproof-model",
        "version": 1,
        "features": [{"name": t, "type": "categorical", "categories": texts} for t in texts],
        "outputs": [{"name": t} for t in texts],
        "trees": [{"output": o, "nodes": [[t, [t]], 0, 10]} for o in range(len(texts)) for t in texts],
        "source": {"notes": texts},
    }
    (folder / "<m>&'.json").write_text(json.dumps(model))
    pd.DataFrame([[t, *texts] for t in texts], columns=["id", *texts]).to_parquet(folder / "rows.parquet")
    kinds = [
        {"explain": {"within": 1, "output": texts[0]}, "gate": {"max_features": 1, "never_needs": texts}},
        {"bound": {"at_least": 5, "output": texts[1], "profile": texts[1]}},
        {"sensitivity": {"vary": texts, "at_most": 1, "output": texts[2]}},
        {"contrast": {"within": 85, "output": texts[3]}},
        {"robust": {"within": 1, "moves": dict.fromkeys(texts, "any"), "output": texts[4]}},
    ]
    checks = [{"name": t, **kinds[i % len(kinds)]} for i, t in enumerate(texts)]
    for check in checks[-2:]:
        check["waiver"] = {"reason": " ".join(texts), "expires": "2099-01-01"}
    case = {"version": 1, "name": " ".join(texts), "model": "<m>&'.json", "data": {"file": "rows.parquet", "id": "id"}}
    case |= {"features": {t: {"code": t} for t in texts}, "checks": checks}
    (folder / "case.yaml").write_text(json.dumps(case).replace("\\ud83d\\ude42", "🙂"), "utf-8")
    return run_case(folder / "case.yaml", jobs=1)


def test_users_text_stays_text_in_files_and_terminals(nasty, capsys, tmp_path):
    folder, shown = nasty.folder, [spelled(text) for text in NASTY]
    model, rows = folder.parent / "<m>&'.json", folder.parent / "rows.parquet"
    outside = {p.name for p in folder.parents[2].rglob("*") if not p.is_relative_to(folder)}
    assert outside == {"a", "b", "case.yaml", rows.name, model.name}
    assert all(re.fullmatch(r"(certificates/[a-z0-9-]+/)?[a-z0-9_-]+\.[a-z]+", name) for name in contents(folder))

    assert [test.get("name") for test in ElementTree.parse(folder / "junit.xml").iter("testcase")] == shown

    source = (folder / "summary.md").read_text("utf-8")
    page = rendered(source)
    assert set(page.tags) <= {"h2", "p", "code", "blockquote", "table", "thead", "tbody", "tr", "th", "td", "br"}
    assert page.tags.count("td") == 3 * len(NASTY) and all(text in page.text for text in shown)
    assert not re.search(r"@team|#1|www\.", source)

    first = dict(zip(NASTY, NASTY))
    for html in (nasty._repr_html_(), Auditor(model).explain(first, within=1, output=0)._repr_html_()):
        assert not {"script", "img"} & set(Parsed(html).tags) and all(text in Parsed(html).text for text in shown)

    header = next(csv.reader(io.StringIO(audit(capsys, "predict", model, rows)[1], newline="")))
    assert [name.removeprefix("'") for name in header] == NASTY and not any(name[0] in "=+-@" for name in header)

    for limit, answer in ((95, z3.unsat), (85, z3.sat)):
        solver = z3.Solver()
        solver.from_string(formula := audit(capsys, "export", model, "--output", NASTY[4], "--at-most", limit)[1])
        assert solver.check() == answer

    said = [formula, (folder / "summary.txt").read_text("utf-8")]
    for expected, *command in [
        (1, "run", folder.parent / "case.yaml", "--out", tmp_path / "again", "--jobs", 1),
        (1, "verify", folder, "--verbose", "--model", model),
        (0, "pack", folder, "-o", tmp_path / "a.zip"),
        (0, "explain", model, rows, "--row", 0, "--within", 1, "--output", 6),
        (0, "bounds", model, "--output", 6),
        (0, "import", model, "-o", tmp_path / "m.json"),
        (0, "export", model, "--format", "dimacs", "--output", 6),
        (2, "bounds", model, "--output", "none"),
    ]:
        status, *streams = audit(capsys, *command)
        assert status == expected, streams
        said += streams
    assert [line for text in said for line in text.split("\n") if not line.isprintable()] == []
    assert verify(tmp_path / "a.zip").status == "refuted"


def test_users_text_stays_text_in_the_page(nasty):
    with chromium() as browser, opened(browser, nasty.folder) as tab:
        names = [name.replace("\u200e", "") for name in tab.locator(".check h2 > :first-child").all_text_contents()]
        assert names == [f"{i}. {spelled(text)}" for i, text in enumerate(NASTY, 1)]
        assert tab.locator("img").count() == 0
        assert tab.locator("script").count() == 1 + tab.locator(".rows").count()
        for text in NASTY:
            tab.locator("#check-1 input").fill(f"id {spelled(text)}")
            assert tab.locator("#check-1 .rows tbody tr").count() == 1
