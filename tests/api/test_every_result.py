"""Every result has a display and a frame, and users' text stays text in them and in the plots."""

import inspect
import io
import json
from xml.etree import ElementTree

import matplotlib
import pandas as pd
import pytest
from matplotlib.figure import Figure

from auditor import Auditor, InputError, load_model
from auditor.api.verdicts import Answer
from auditor.questions.kinds.sensitivity import Sensitivity, SensitivitySpec
from tests.support.bundles import SOURCES
from tests.support.paths import LOAN

NAME = "<b>$pay^$&"  # neither well-formed HTML nor a formula that matplotlib could read
MODEL = load_model(json.loads(LOAN.read_text("utf-8").replace('"income"', json.dumps(NAME))))
CROSSED = json.loads((SOURCES / "crossed.json").read_text("utf-8").replace('"income"', json.dumps(NAME)))
TABLE = pd.DataFrame(
    {NAME: [2200, 500, 3500, 1500] * 3, "status": ["self-employed", "unemployed", "employed"] * 4, "married": True}
)
ROW = TABLE.iloc[0]
TO = {"at_least": 2250}
CALLS = {
    "term": lambda auditor: [auditor.term(), auditor.model],
    "direct_reason": lambda auditor: [auditor.direct_reason(ROW)],
    "explain": lambda auditor: [auditor.explain(rows, within=250) for rows in (ROW, TABLE)],
    "alternatives": lambda auditor: [auditor.alternatives(rows, within=250) for rows in (ROW, TABLE)],
    "contrast": lambda auditor: [
        *(auditor.contrast(rows, to=TO, plans=2) for rows in (ROW, TABLE)),
        auditor.contrast(ROW, to=TO, fixed=["status", "married"]).ranges,
        auditor.contrast(ROW, to={"at_least": 9000}),
    ],
    "robust": lambda auditor: [found := auditor.robust(TABLE, {NAME: 400}, within=100), found.rows[0]],
    "principal_reasons": lambda auditor: [
        auditor.principal_reasons(rows, to=TO, reference=TABLE) for rows in (ROW, TABLE.iloc[2], TABLE)
    ],
    "rulebook": lambda auditor: [
        auditor.rulebook(TABLE, at_least=limit, by=by) for limit in (1600, 9000) for by in (None, NAME)
    ],
    "evaluate": lambda auditor: [auditor.evaluate(), auditor.evaluate(near={NAME: 50}, rows=TABLE)],
    "bound": lambda auditor: [
        auditor.bound(at_most=2000, rows=TABLE),
        auditor.bound(at_most=2000, rows=TABLE, by=NAME),
        auditor.bound(at_least=0, extremes=False),
    ],
    "profile": lambda auditor: [auditor.profile(NAME), auditor.profile("status")],
    "effect": lambda auditor: [
        auditor.effect(NAME, rows=TABLE),
        auditor.effect(NAME, steps=1),
        auditor.effect("status"),
    ],
    "sensitivity": lambda auditor: [
        auditor.sensitivity(NAME),
        auditor.sensitivity(NAME, decision=True, cutoff=[1000, 1600]),
        auditor.sensitivity("status", decision=True, cutoff=1600, rows=TABLE, by=NAME),
    ],
    "monotone": lambda auditor: [auditor.monotone(NAME, "decreasing", rows=TABLE)],
    "crossing": lambda _: [Auditor(CROSSED).crossing(rows=TABLE), Auditor(CROSSED).crossing([0.1, 0.3])],
    "drift": lambda auditor: [auditor.drift(MODEL, at_most=0)],
}
WITHOUT_A_PLOT = ("Term", "Model", "Ranges")


def texts_in(ax):
    """As they are drawn. In an SVG file, a formula is broken into its letters."""
    drawn = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(drawn, format="svg")
    root = ElementTree.fromstring(drawn.getvalue())
    return [element.text for element in root.iter("{http://www.w3.org/2000/svg}text")]


def new_axes():
    return Figure().add_subplot()


def test_no_method_is_left_out():
    assert {name for name, _ in inspect.getmembers(Auditor, callable) if not name.startswith("_")} == set(CALLS)


@pytest.mark.parametrize("method", CALLS)
def test_each_result_has_a_display_a_frame_and_a_plot(method):
    for found in CALLS[method](Auditor(MODEL)):
        assert type(found.to_frame()) is pd.DataFrame and len(found.to_frame().columns)
        shown = found._repr_html_()
        assert NAME not in shown and "mathjax_ignore" in shown
        assert "".join(ElementTree.fromstring(shown.replace("<br>", " ")).itertext()).strip()
        if type(found).__name__ not in WITHOUT_A_PLOT:
            ax = new_axes()
            assert found.plot(ax) is ax and ax.get_xlabel().replace(r"\$", "$") in texts_in(ax)


def test_a_plot_spells_a_name_as_it_is():
    assert NAME in texts_in(Auditor(MODEL).profile(NAME).plot(new_axes()))
    assert NAME in texts_in(Auditor(MODEL).explain(TABLE, within=250).plot(new_axes()))


def test_a_plot_needs_axes():
    with pytest.raises(InputError, match="`ax` must be one matplotlib Axes, not a Figure"):
        Auditor(LOAN).evaluate().plot(Figure())


def test_a_range_is_drawn_where_it_lies():
    """Above an income of 2000 the offers run from 1650 to 2500."""
    (bar,) = Auditor(LOAN).evaluate("income > 2000").plot(new_axes()).patches
    assert (bar.get_x(), bar.get_x() + bar.get_width()) == (1650, 2500)


def test_an_unfinished_range_is_not_drawn_as_exact():
    risk = LOAN.parents[1] / "credit" / "risk.json"
    texts = texts_in(Auditor(risk, nodes=0).evaluate().plot(new_axes()))
    assert "proven range, perhaps not tight" in texts and "proven range, with both ends reached" not in texts


def test_a_profile_has_a_line_for_each_step():
    first = Auditor(LOAN).profile("income").to_frame().iloc[0]
    assert first[["step", "to", "upper", "exact"]].tolist() == ["income ≤ 1000", 1000, 750, True]


def test_a_kind_without_a_class_of_its_own_has_its_plain_fields():
    auditor = Auditor(LOAN)
    found = auditor._ask(Sensitivity(SensitivitySpec(vary="status"), auditor._models()), Answer)
    assert found.to_frame().iloc[0][["verdict", "upper", "exact"]].tolist() == ["measured", 850, True]
    assert "certificate" not in found.to_frame() and "850" in found._repr_html_()


def test_a_range_near_rows_says_how_many_are_left_out():
    auditor = Auditor(MODEL, {NAME: {"max": 3000}})
    near = {"near": {NAME: 10}, "rows": TABLE}
    for found in (auditor.evaluate(**near), auditor.profile("married", **near)):
        for text in (found.sentence, repr(found), found._repr_html_()):
            assert "The domain leaves out 3 of the 12 real rows." in text
