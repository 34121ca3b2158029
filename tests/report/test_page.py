"""report.html in Chromium. What the page should say comes from report.json."""

import json
import tracemalloc

import pytest

from auditor import run_case
from auditor.report import charts, page
from auditor.report.drawing import Scale
from tests.support.pages import chromium, every_kind, inflated, opened
from tests.support.paths import CASES


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return every_kind(tmp_path_factory.mktemp("kinds"))


def section(tab, report, name):
    position = [check["name"] for check in report.checks].index(name)
    return tab.locator(f"#check-{position + 1}"), report.checks[position], list(report.rows(position))


def cells(table):
    return table.locator("tbody tr").evaluate_all("rows => rows.map(r => [...r.cells].map(c => c.innerText))")


def numbers(part):
    return [int(line[0].split()[0]) for line in cells(part.locator(".rows"))]


def test_it_opens_with_the_verdict_and_what_failed(browser, report):
    with opened(browser, report.folder) as tab:
        assert tab.locator("h2").first.inner_text() == "Refuted"
        statuses = [line[0].lower() for line in cells(tab.locator(".overview"))]
        order = ["refuted", "undecided", "waived", "proven"]
        assert statuses.count("measured") == sum("is known exactly" in c["sentence"] for c in report.checks) > 0
        statuses = [status.replace("measured", "proven") for status in statuses]
        assert statuses == sorted((c["status"] for c in report.checks), key=order.index) and set(statuses) == set(order)
        text, found = tab.inner_text("body"), report.summary
        for fact in (found["model"]["file_sha256"], found["previous"]["sha256"], found["parity"]["sentence"][1:]):
            assert fact in text
        assert found["model"]["features"][0]["domain"] in text and "audit verify ." in text
        assert tab.locator(".finding").all_inner_texts() == [check["sentence"] for check in report.checks]
        assert "Without it this check is refuted" in section(tab, report, "waived")[0].inner_text()
        assert "Waiver, expired" in section(tab, report, "expired")[0].inner_text()
        for link in set(tab.locator("a").evaluate_all("links => links.map(a => a.getAttribute('href'))")):
            assert tab.locator(link).count() if link.startswith("#") else (report.folder / link).is_file()


def test_a_waived_failure_is_not_headed_proven(browser, tmp_path):
    with opened(browser, run_case(CASES / "loan" / "case.yaml", tmp_path / "out", jobs=1).folder) as tab:
        assert tab.locator("h2").first.inner_text() == "Passed with 1 waiver"


def test_intervals_and_counts_are_drawn_to_scale(browser, report):
    def extent(shape):
        return shape.evaluate("e => [e.getBBox().x, e.getBBox().x + e.getBBox().width]")

    with opened(browser, report.folder) as tab:
        part, check, rows = section(tab, report, "gate")
        for i, number in enumerate(numbers(part)[:8]):
            band, bar = map(extent, part.locator(".rows tbody tr").nth(i).locator("rect").all())
            low, high = rows[number]["interval"]
            drawn = [low + (x - band[0]) / (band[1] - band[0]) * (high - low) for x in bar]
            assert drawn == pytest.approx(rows[number]["bounds"], abs=2)
        heights = part.locator(".column").evaluate_all("columns => columns.map(c => c.getBBox().height)")
        assert heights[0] / heights[1] == pytest.approx(check["sizes"]["1"] / check["sizes"]["2"], rel=0.01)
        assert {line[0]: int(line[2].split()[0]) for line in cells(part.locator(".bars").first)} == check[
            "feature_counts"
        ]
        places = {(len(row["features"]), row["imprecision"]) for row in rows if row["features"]}
        assert part.locator(".chart circle").count() == len(places)
        part, check, _ = section(tab, report, "profile")
        steps = check["profile"]["steps"]
        widths = [b - a for a, b in map(extent, part.locator(".ranges").last.locator("tbody rect").all())]
        lengths = [step["upper"] - step["lower"] for step in steps]
        assert [w / widths[0] for w in widths] == pytest.approx([n / lengths[0] for n in lengths], rel=0.01)


def test_an_unfinished_range_shows_the_part_that_is_reached(browser, tmp_path):
    model = json.dumps(str(CASES / "diabetes" / "diabetes.json"))
    text = f"version: 1\nmodel: {model}\nchecks: [{{name: a, bound: {{extremes: true}}, nodes: 3}}]"
    (tmp_path / "case.yaml").write_text(text)
    report = run_case(tmp_path / "case.yaml", jobs=1)
    found = report.checks[0]["range"]
    with opened(browser, report.folder) as tab:
        proven, reached = tab.locator(".ranges tbody rect").evaluate_all("all => all.map(r => r.getBBox().width)")
        low, high = found["attained"]
        assert reached / proven == pytest.approx((high - low) / (found["upper"] - found["lower"]), rel=0.01)
        assert reached < proven and "not ruled out" in tab.inner_text("#check-1")


def test_counter_examples_stand_side_by_side(browser, report):
    with opened(browser, report.folder) as tab:
        part, check, _ = section(tab, report, "monotone")
        result, differing = cells(part.locator(".pair").first)[:2]
        assert list(map(float, result[1:])) == list(check["witness"]["predictions"])
        assert differing == ["married", "false", "true"]
        part, _, rows = section(tab, report, "robust")
        first = next(row for row in rows if row["status"] == "refuted")
        incomes = [first["values"]["income"], first["witness"]["income"]]
        assert list(map(float, cells(part.locator(".pair"))[1][1:])) == incomes
        assert numbers(part)[0] == first["row"]


def test_the_keyboard_searches_and_turns_pages(browser, report):
    with opened(browser, report.folder) as tab:
        part, _, rows = section(tab, report, "reasons")
        search = part.get_by_label("Search")
        tab.locator("#model a, #verdict a").last.focus()
        tab.keyboard.press("Tab")
        assert search.evaluate("e => e === document.activeElement")
        seen = numbers(part)
        for key in ("Tab", "Tab", "Tab", "Enter"):
            tab.keyboard.press(key)
        seen += numbers(part)
        for _ in range(2):  # the second press is on the last page
            tab.keyboard.press("Enter")
        assert seen + numbers(part) == [60, *range(60)]
        search.press_sequentially("1000 < INCOME <= 2000")
        expected = [row["row"] for row in rows if "1000 < income ≤ 2000" in (row["literals"] or ())]
        assert numbers(part) == expected[:25] != []
        search.fill("25")
        assert numbers(part)[0] == 25
        search.fill("<b>svg")
        assert part.get_by_role("status").inner_text() == "No rows that match “<b>svg”"


def test_it_reads_without_scripts_prints_and_fits_a_phone(browser, report):
    with opened(browser, report.folder, java_script_enabled=False) as tab:
        assert tab.locator("#check-1 .rows tbody tr").count() == 25
        assert not tab.locator("#check-1 input").is_visible()
    for media, width in (("screen", 390), ("print", 680)):
        with opened(browser, report.folder, viewport={"width": width, "height": 900}) as tab:
            tab.emulate_media(media=media)
            assert tab.evaluate("document.documentElement.scrollWidth") == width
            assert tab.locator("#check-1 input").is_visible() == (media == "screen")
            assert tab.locator("#check-1 [role=status]").is_visible()


def test_a_redacted_page_says_what_cannot_be_verified(browser, tmp_path):
    report = every_kind(tmp_path, "redact_rows: true\n")
    assert "Z-1" not in (report.folder / "report.html").read_text("utf-8")
    with opened(browser, report.folder) as tab:
        assert all(report.summary["redaction"] in tab.inner_text(part) for part in ("#verdict", "#verify"))
        assert "cannot be verified" in tab.inner_text("#check-1") and not tab.locator(".rows q, .rows a").count()


def test_many_rows_stay_searchable_and_the_rest_are_declared(browser, report, tmp_path):
    with (tmp_path / "report.html").open("w", encoding="utf-8") as file:
        file.writelines(page.render(inflated(report, tmp_path, 10_050)))
    with opened(browser, tmp_path) as tab:
        assert "10,000 of the 10,050 rows; the other 50 are in report.json" in tab.inner_text("#check-1")
        assert tab.locator("*").count() < 2000
        assert numbers(tab)[:2] == [10_049, 0]
        tab.get_by_label("Search").fill("n9998x")
        assert numbers(tab) == [9998]


def test_memory_and_size_do_not_grow_with_the_rows(report, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MOST_ROW_BYTES", 100_000)
    peaks = []
    for count in (500, 5000):
        many = inflated(report, tmp_path, count)
        tracemalloc.start()
        assert sum(map(len, page.render(many))) < 130_000
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


@pytest.mark.parametrize("ends", [(0, 0), (0, 5e-324), (-1.7e308, 1.7e308), (1e9, 1e9 + 1e-6), (-0.3, 0.3), (1, 997)])
def test_any_scale_has_a_few_ticks_inside_it(ends):
    marks = charts.ticks(Scale(*ends))
    assert 1 <= len(marks) <= 6 and all(5.9 < Scale(*ends).percent(x) < 94.1 for x in marks)
