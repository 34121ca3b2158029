"""What a validator does with report.html, in Chromium and in Firefox: read the top, search, go Back and print."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from auditor import run_case
from auditor.cli.learn import learn
from auditor.report import page
from tests.support.browsers import chromium_tab, firefox_tab
from tests.support.cases import HEAD, loan_case, many_rows
from tests.support.handwritten import X, model
from tests.support.pages import every_kind, inflated
from tests.support.paths import CASES

LAYOUT_FAULTS = Path(__file__).with_name("layout_faults.js").read_text("utf-8")
ROWS = 130
SEARCH, SIZE, NEXT = "#check-1 input", "#check-1 select", "#check-1 button:last-of-type"
SCREENS = [(1280, 720), (390, 664)]
AS_ON_PAPER = """() => {
    for (const rule of document.styleSheets[0].cssRules) {
        if (rule.media) rule.media.mediaText = rule.media.mediaText === "print" ? "all" : "not all";
    }
}"""


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def tab(request, tmp_path_factory):
    in_browser = chromium_tab() if request.param == "chromium" else firefox_tab(tmp_path_factory.mktemp("firefox"))
    with in_browser as opened_tab:
        yield opened_tab


def id_of(row):
    """Most ids are also the number of another row, and part of many a prediction."""
    return str((row * 7 + 50) % ROWS + 20)


@pytest.fixture(scope="module")
def numbered(tmp_path_factory):
    rows = re.sub(r"A(\d+)", lambda match: id_of(int(match[1])), many_rows(ROWS))
    checks = "checks: [{name: why, explain: {within: 600}, gate: {max_features: 1, mostly: 0.3}}]"
    return run_case(loan_case(tmp_path_factory.mktemp("numbered"), HEAD + checks, rows), jobs=1)


@pytest.fixture(scope="module")
def retrained(tmp_path_factory):
    return run_case(CASES / "retrained", tmp_path_factory.mktemp("retrained") / "out", jobs=1)


@pytest.fixture(scope="module")
def kinds(tmp_path_factory):
    return every_kind(tmp_path_factory.mktemp("kinds"))


@pytest.fixture(scope="module")
def long_numbers(tmp_path_factory):
    """Ids, values and predictions with as many digits as they can have."""
    folder = tmp_path_factory.mktemp("long")
    trees = [["x", 1.2345678901234567e-05, True], -1234567.891, 98765432.1], [["x", 0.3, True], 1.2345e-7, 7654321.5]
    (folder / "m.json").write_text(json.dumps(model(*trees, features=[X])))
    values = (-1.2345678901234567e-05, 0.30000000000000004, 0.12345678901234566)
    (folder / "t.csv").write_text("id,x\n" + "".join(f"400012341234123{i},{x!r}\n" for i, x in enumerate(values)))
    checks = [
        {"explain": {"within": 1e7}, "gate": {"max_features": 0}},
        {"robust": {"within": 1.5e-05, "moves": {"x": "any"}}},
        {"contrast": {"within": 1, "nearest": True}},
        {"bound": {"at_most": 1.5e-05, "profile": "x"}, "waiver": {"reason": "known", "expires": "2099-12-31"}},
        {"sensitivity": {"vary": "x", "at_most": 1}},
        {"rulebook": {"at_least": -1234568}},
    ]
    named = [{"name": f"check {number}", **check} for number, check in enumerate(checks)]
    case = {"version": 1, "model": "m.json", "data": {"file": "t.csv", "id": "id"}, "checks": named}
    (folder / "case.yaml").write_text(json.dumps(case))
    return run_case(folder / "case.yaml", jobs=1)


def shown_rows(tab):
    return [int(number) for number in tab.each("#check-1 .rows tbody th", "firstChild.data")]


def status(tab):
    return tab.each("#check-1 [role=status]")[0]


def first_screen(tab):
    """The target and the text of each link that can be seen without scrolling."""
    script = """() => [...document.links]
        .filter(link => link.getBoundingClientRect().bottom <= innerHeight)
        .map(link => [link.getAttribute("href"), link.innerText])"""
    return dict(tab.run(script))


# The first screen


@pytest.mark.parametrize("screen", SCREENS)
def test_the_first_screen_names_the_failing_rows_and_links_to_one_proof(tab, retrained, screen):
    tab.open(retrained.folder, *screen)
    links = first_screen(tab)
    failing = [row for row in retrained.rows(0) if row["fewest"][0] > 3]
    assert [text for text in links.values() if text.startswith("row")] == ["row 5 (id 5)", "row 6 (id 6)"]
    assert [target for target in links if not target.startswith("#")] == [failing[0]["bound_certificate"]]


@pytest.mark.parametrize("screen", SCREENS)
def test_the_first_screen_has_the_counter_examples_of_checks_on_all_inputs(tab, screen, tmp_path):
    checks = "checks: [{name: floor, bound: {at_least: 0}}, {name: fair, sensitivity: {vary: married, at_most: 1}}]"
    report = run_case(loan_case(tmp_path, HEAD + checks), jobs=1)
    tab.open(report.folder, *screen)
    assert {check["certificate"] for check in report.checks} <= first_screen(tab).keys()
    failing_floor, floor, failing_fair, fair = tab.each(".overview .pointer")
    for check, failing in zip(report.checks, (failing_floor, failing_fair)):
        assert f"(id {check['breakdown']['listed']['id'][0]})" in failing
    assert f"is {report.checks[0]['prediction']:g}" in floor
    assert all(f"gives {prediction:g}" in fair for prediction in report.checks[1]["example"]["predictions"])


def test_a_named_row_is_brought_into_view_whatever_was_searched(tab, retrained):
    tab.open(retrained.folder)
    tab.type(SEARCH, "row 11")
    tab.click("a[href='#check-1-row-6']")
    (top,) = tab.each("#check-1-row-6", "getBoundingClientRect().top")
    assert -1 <= top < 600 and tab.each(SEARCH, "value") == [""]


# Search


def test_every_id_and_every_row_number_finds_its_record_first(tab, numbered):
    tab.open(numbered.folder)
    script = """queries => queries.map(query => {
        const box = document.querySelector("#check-1 input");
        box.value = query;
        box.dispatchEvent(new Event("input"));
        return Number(document.querySelector("#check-1 .rows tbody th")?.firstChild.data);
    })"""
    for query in (id_of, lambda row: f"id {id_of(row)}", lambda row: f" Row {row}", lambda row: f"row #{row}"):
        assert tab.run(script, [query(row) for row in range(ROWS)]) == list(range(ROWS))


def test_a_number_that_is_an_id_and_a_row_gives_both_and_says_so(tab, numbered):
    tab.open(numbered.folder)
    tab.type(SEARCH, id_of(1))
    assert shown_rows(tab)[:2] == [1, 77] and status(tab).endswith("First is id 77, then row 77")
    tab.type(SEARCH, "7")  # no id is below 20
    assert shown_rows(tab)[0] == 7 and "First" not in status(tab)
    tab.type(SEARCH, "row 12")
    assert shown_rows(tab) == [12]


# Back


@pytest.mark.parametrize("by_way_of", [None, "nav a[href='#check-1']"])
def test_back_from_a_certificate_returns_to_the_same_search_and_page(tab, numbered, by_way_of):
    tab.open(numbered.folder)
    tab.type(SEARCH, "income")
    tab.click(NEXT)
    before = shown_rows(tab), status(tab)
    if by_way_of:
        tab.click(by_way_of)
    tab.follow("#check-1 .proofs a")
    assert tab.run("() => location.pathname").endswith(".json")
    tab.back()
    assert tab.each(SEARCH, "value") == ["income"] and (shown_rows(tab), status(tab)) == before
    tab.reload()
    assert tab.each(SEARCH, "value") == ["income"] and (shown_rows(tab), status(tab)) == before


def test_next_skips_no_row_after_back(tab, numbered):
    tab.open(numbered.folder)
    tab.choose(SIZE, "100")
    tab.follow("#check-1 .proofs a")
    tab.back()
    seen = shown_rows(tab)
    tab.click(NEXT)
    assert sorted(seen + shown_rows(tab)) == list(range(ROWS))


# Print


def test_a_printout_has_every_row_and_leaves_the_screen_as_it_was(tab, numbered):
    tab.open(numbered.folder)
    tab.click(NEXT)
    before = shown_rows(tab)
    text = tab.printed()
    assert [row["row"] for row in numbered.rows(0) if row["certificate"] not in text] == []
    assert f"1–{ROWS}of{ROWS}" in text and shown_rows(tab) == before


def test_a_printout_names_every_certificate_that_the_page_links_to(tab, long_numbers):
    tab.open(long_numbers.folder)
    names = tab.each("a[href^=certificates]", "getAttribute('href')")
    text = tab.printed()
    assert len(names) > 10 and [name for name in names if name not in text] == []


def test_a_printout_of_too_many_rows_says_which_it_has(tab, kinds, tmp_path):
    (tmp_path / "report.html").write_text("".join(page.render(inflated(kinds, tmp_path, 600))), "utf-8")
    tab.open(tmp_path)
    tab.click(NEXT)
    tab.run("() => dispatchEvent(new Event('beforeprint'))")
    assert status(tab) == "Showing 26–525 of 600" and len(shown_rows(tab)) == 500


# Layout


@pytest.mark.parametrize("width", [390, 740, 1280])
def test_nothing_overflows_wraps_in_a_number_or_overprints(tab, kinds, retrained, long_numbers, width):
    for report in (kinds, retrained, long_numbers):
        tab.open(report.folder, width)
        assert tab.run(LAYOUT_FAULTS) == []


def test_nor_does_it_on_paper(tab, kinds, retrained, long_numbers):
    for report in (kinds, retrained, long_numbers):
        tab.open(report.folder, 680)  # the width of A4 within the margins
        tab.run(AS_ON_PAPER)
        assert tab.run(LAYOUT_FAULTS) == []


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    """The folder that `audit learn` writes for 20 quantiles, of a table with long names and numbers."""
    folder, random = tmp_path_factory.mktemp("learned"), np.random.default_rng(0)
    table = pd.DataFrame({"distance_to_the_nearest_station_in_kilometres": random.uniform(0, 9, 300)})
    table["price"] = 1e7 * (1 + table.iloc[:, 0] * random.uniform(size=300))
    table.to_csv(folder / "t.csv", index=False)
    options = ["--target", "price", "--quantiles", "20", "--max-depth", "2", "--out", str(folder)]
    learn([str(folder / "t.csv"), *options], standalone_mode=False)
    return folder


def test_a_reader_of_the_trees_picks_any_quantile_on_a_telephone_and_prints_them_all(tab, learned):
    def shown():
        return [
            caption
            for caption, width in zip(tab.each("caption", "textContent"), tab.each(".tree", "offsetWidth"))
            if width
        ]

    tab.resize(*SCREENS[1])
    tab.visit((learned / "trees.html").as_uri())
    document = json.loads((learned / "model.json").read_bytes())
    tab.choose("select", "0.925")
    assert shown() == ["Quantile 0.925"]
    values = [float(text.replace(",", "")) for text in tab.each(".tree:not(.unpicked) .value") if text]
    assert values == pytest.approx([node for node in document["trees"][18]["nodes"] if not isinstance(node, list)])
    tab.choose("select", "0.9 (between 0.875 and 0.925)")
    assert shown() == ["Quantile 0.875", "Quantile 0.925"]
    assert "interpolates" in tab.each("#note")[0]
    assert tab.run(LAYOUT_FAULTS) == []
    assert min(tab.each("img", "width")) >= max(tab.each("img", "naturalWidth")) - 1  # so no text is shrunk
    printed = tab.printed()
    assert all(f"Quantile{output['name'][1:]}" in printed for output in document["outputs"])
    assert all(text in printed for text in tab.each(".value", "textContent"))
