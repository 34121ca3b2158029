"""What notebooks show for explanations and reports."""

from xml.etree import ElementTree

import pytest

from auditor import Auditor, run_case
from tests.support.paths import CASES

ROW = {"income": 2200, "status": "self-employed", "married": True}


def parsed(shown):
    root = ElementTree.fromstring(shown._repr_html_().replace("<br>", "; "))
    return root, {line[0].text: "".join(line[1].itertext()) for line in root.iter("tr")}


def test_an_explanation_shows_its_term_and_both_intervals_to_scale():
    root, lines = parsed(Auditor(CASES / "loan" / "loan.json").explain(ROW, within=250))
    assert lines["Because"] == "2000 < income ≤ 3000; status is not unemployed"
    assert (lines["Asked"], lines["Guaranteed"]) == ("[1750, 2250]", "[2000, 2250]")
    assert lines["Quality"] == "minimal, widest"
    (x, width), bar = ([float(rect.get(key)[:-1]) for key in ("x", "width")] for rect in root.iter("rect"))
    assert bar == pytest.approx([x + width / 2, width / 2])


def test_an_unfinished_explanation_says_so():
    _, lines = parsed(Auditor(CASES / "loan" / "loan.json", nodes=0).explain(ROW, at_least=1000))
    assert (lines["Quality"], lines["Unfinished"], lines["Asked"]) == ("not proven minimal", "nodes", "[1000, inf]")


def test_a_report_shows_its_verdict_and_the_worst_check_first(tmp_path):
    report = run_case(CASES / "loan" / "case.yaml", tmp_path / "out", jobs=1)
    root, lines = parsed(report)
    assert "Passed with 1 waiver" in root.find("caption/b").text
    assert next(iter(lines)) == "waived" and lines["waived"].startswith("No offer is negative")
