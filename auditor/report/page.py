"""report.html: one file that needs no network, and no script but to search and turn the pages of its tables."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib.resources import files
from types import SimpleNamespace
from typing import Any

import jinja2
from markupsafe import Markup

from auditor.questions.results import Unanswered
from auditor.report import affected_rows, charts, drawing, effect_chart, letters, subject, words
from auditor.report.listing import Listing
from auditor.report.mattering import by_weight
from auditor.report.overview import overview
from auditor.report.report import Report
from auditor.report.section import Section

MOST_ROWS = 10_000  # for each check
MOST_ROW_BYTES = 20_000_000  # for all checks together
# A browser breaks a line after the hyphen of an exponent or a date, and inside a long number in a narrow column.
# Only whole words match, so the path in a link never does. Other text where no tag may stand needs `untagged`.
_BREAKABLE = re.compile(
    r"""
    (?<![^\s(\[±])
    -? (?: \d[\d.]{0,18}e[-+]\d{1,3} | \d{4}-\d\d-\d\d | \d[\d.,]{8,22}\d )
    (?= [.,;:%)\]]* (?:\s|$) )
    """,
    re.VERBOSE,
)


def render(report: Report, verified: str = "", home: str = "") -> Iterator[str]:
    """A page that `audit verify` draws afresh has its conclusion in `verified`, and the way to the files in `home`."""
    room = MOST_ROW_BYTES // max(1, sum(bool(section.row_count) for section in report.sections))

    def listing(position: int) -> Listing:
        section = report.sections[position]
        draw = partial(_macros("rows.html").line, _kind_macros(section), section, position + 1, home)
        return Listing(report, position, draw, MOST_ROWS, room)

    listings = [listing(position) if section.row_count else None for position, section in enumerate(report.sections)]
    script = _asset("page.js")
    page = _templates().get_template("page.html")
    return page.generate(
        report=report,
        subject=report.subject,
        verified=verified,
        home=home,
        listings=listings,
        macros_of=_kind_macros,
        style=Markup(_asset("page.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> str:
    return files("auditor.report").joinpath("templates", name).read_text("utf-8")


def _macros(template: str) -> Any:
    return _templates().get_template(template).module


def _kind_macros(section: Section) -> Any:
    """Those of templates/kinds/plain.html, with the kind's own in their place."""
    own = _macros(f"kinds/{section.wording.template}.html")
    return SimpleNamespace(**vars(_macros("kinds/plain.html")) | vars(own))


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_as_html,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for draw in (
        drawing.gauge,
        charts.axis,
        charts.histogram,
        charts.scatter,
        effect_chart.effect_chart,
        effect_chart.effect_gauge,
    ):
        templates.globals[draw.__name__] = _as_markup(draw)
    templates.globals |= {"words": words, "letters": letters, "describe": subject, "over": drawing.Scale.over}
    templates.globals |= {"overview": overview, "affected_rows": affected_rows, "by_weight": by_weight}
    templates.globals["effect_scale"] = effect_chart.effect_scale
    templates.filters["untagged"] = lambda value: Markup(drawing.text(value))
    templates.filters |= {"value": words.value, "interval": words.interval, "number": words.number, "n": "{:,}".format}
    templates.tests["answered"] = lambda found: not isinstance(found, Unanswered)
    return templates


def _as_html(value: object) -> Markup:
    """What a template prints: escaped, and with each number that a browser might break held on one line."""
    if isinstance(value, Markup):
        return value
    return Markup(_BREAKABLE.sub(r'<span class="whole">\g<0></span>', drawing.text(value)))


def _as_markup(draw: Callable[..., str]) -> Callable[..., Markup]:
    return lambda *given, **named: Markup(draw(*given, **named))
