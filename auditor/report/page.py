"""report.html: one file that needs no network, and no script but to search and turn the pages of its tables."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from auditor.algorithms import display
from auditor.report import Report, caveats, charts, headline, label, overall_label, words, worst_first
from auditor.report.page_rows import Rows
from auditor.report.subject import by_domain, other_domains

MOST_ROWS, MOST_ROW_BYTES = 10_000, 20_000_000  # for each check; and for all checks together


def render(report: Report, verified: str = "") -> Iterator[str]:
    """`verified` is the conclusion of `audit verify`, on a page that it draws afresh."""
    templates, script = _templates(), _asset("page.js")
    room = MOST_ROW_BYTES // max(1, sum(bool(check["row_count"]) for check in report.checks))
    draw = vars(templates.get_template("rows.html").module)["line"]
    return templates.get_template("page.html").generate(
        report=report.summary,
        headline=headline(report),
        tone=overall_label(report),
        verified=verified,
        other_domains=other_domains(report.summary),
        caveats=list(caveats(report)),
        worst_first=worst_first(report),
        rows_of=lambda position: Rows(report, position, draw, MOST_ROWS, room),
        style=Markup(_asset("page.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> str:
    return files("auditor.report").joinpath("templates", name).read_text("utf-8")


@cache
def _templates() -> jinja2.Environment:
    def markup(draw: Callable[..., str]) -> Callable[..., Markup]:
        return lambda *given, **named: Markup(draw(*given, **named))

    templates = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else Markup(display.text(value)),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pictures = (display.gauge, charts.axis, charts.histogram, charts.scatter)
    templates.globals |= {draw.__name__: markup(draw) for draw in pictures}
    templates.globals |= {"words": words, "over": display.Scale.over, "limits_of": _limits}
    templates.globals |= {"by_domain": by_domain, "label": label}
    templates.filters |= {"value": _value, "interval": words.interval, "number": words.number, "n": "{:,}".format}
    return templates


def _value(x: Any) -> str:
    """One value of an input, in full."""
    return words.values({"": x}).removeprefix(" = ")


def _limits(check: Mapping[str, Any], model: Mapping[str, Any]) -> Any:
    """The limits of a bound, unless they are in other units than its ranges."""
    goal = check["asked"]["goal"]
    same = goal and (goal["units"] == "output" or model["link"] in ("identity", "softmax"))
    return goal["interval"] if same else None
