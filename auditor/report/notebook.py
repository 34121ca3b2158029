"""Results as a notebook shows them. All text is escaped, and none is taken for a formula."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from auditor.model.numbers import written
from auditor.questions.explained import ExplainResult
from auditor.questions.kinds.rulebook import RulebookResult
from auditor.report import words
from auditor.report.drawing import Scale, gauge, table, text
from auditor.report.in_full import own_prediction
from auditor.report.terminal import Field
from auditor.report.wording.rulebook import RulebookWording

if TYPE_CHECKING:
    import pandas as pd

_MOST_LINES = 25  # a longer frame is shown by its two ends
_LINES_AT_AN_END = 5
_COLOURS = {"proven": "#1c6b38", "refuted": "#b3261e", "invalid": "#b3261e", "undecided": "#8a5a00"}
_OTHER_COLOUR = "#555c66"
# These columns are rounded outward, so that what is shown still holds.
_LOWER_BOUNDS = ("lower", "lower_score", "lower_factor", "least")
_UPPER_BOUNDS = ("upper", "upper_score", "upper_factor")
_LEFT = 'style="text-align:left;vertical-align:top"'


def result(verdict: str | None, sentence: str, *parts: str) -> str:
    """A verdict with its sentence, which are text, over some parts, which are HTML."""
    heading = f"{_badge(verdict)} {text(sentence)}" if verdict else text(sentence)
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{heading}</p>{"".join(parts)}</div>'


def _badge(verdict: str) -> str:
    colour = _COLOURS.get(verdict, _OTHER_COLOUR)
    return f'<b style="background:{colour};color:#fff;padding:1px 6px;border-radius:3px">{text(verdict)}</b>'


def remarks(sentences: Iterable[str]) -> str:
    items = "".join(f"<li>{text(sentence)}</li>" for sentence in sentences)
    return f"<ul>{items}</ul>" if items else ""


def fields(named: Iterable[Field]) -> str:
    """Paragraphs under their labels, as the terminal gives one result in full."""
    lines = []
    for label, paragraphs in named:
        if cell := "<br/>".join(text(paragraph) for paragraph in paragraphs if paragraph):
            lines.append(f"<tr><th {_LEFT}>{text(label)}</th><td {_LEFT}>{cell}</td></tr>")
    return f'<table style="margin-left:0">{"".join(lines)}</table>'


def frame(shown: pd.DataFrame, with_index: bool = True) -> str:
    """Unlike pandas, it cuts no cell short: half of a conjunction guarantees nothing."""
    is_long = len(shown) > _MOST_LINES
    headings = [str(name) for name in shown.columns]
    if with_index:
        headings.insert(0, ", ".join(str(name) for name in shown.index.names if name is not None))
    head = "".join(f"<th {_LEFT}>{text(heading)}</th>" for heading in headings)
    size = ""
    if is_long:
        gap = f'<tr><td {_LEFT} colspan="{len(headings)}">…</td></tr>'
        first, last = shown.head(_LINES_AT_AN_END), shown.tail(_LINES_AT_AN_END)
        body = _body(first, with_index) + gap + _body(last, with_index)
        size = f"<p>{len(shown):,} rows × {len(shown.columns)} columns</p>"
    else:
        body = _body(shown, with_index)
    grid = f'<table style="margin-left:0;table-layout:auto"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
    return f'<div style="overflow-x:auto">{grid}</div>{size}'


def _body(shown: pd.DataFrame, with_index: bool) -> str:
    lines = []
    values = shown.astype(object).where(shown.notna(), None)
    for label, *cells in values.itertuples(name=None):
        line = f"<th {_LEFT}>{text(_in_words('', label))}</th>" if with_index else ""
        line += "".join(map(_cell, shown.columns, cells))
        lines.append(f"<tr>{line}</tr>")
    return "".join(lines)


def _cell(column: str, value: Any) -> str:
    plain = _in_words(column, value)
    if column == "verdict" and plain:
        return f"<td {_LEFT}>{_badge(plain)}</td>"
    least_width = min(len(plain), 36)  # in characters, so that a wide table scrolls and does not grow tall
    style = f"text-align:left;vertical-align:top;white-space:normal;max-width:none;min-width:{least_width}ch"
    return f'<td style="{style}">{text(plain)}</td>'


def _in_words(column: str, value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, Sequence) and not isinstance(value, str):
        items = [_in_words(column, item) for item in value]
        return ("; " if any("," in item or " and " in item for item in items) else ", ").join(items)
    if not isinstance(value, float):
        return str(value)
    if not math.isfinite(value):
        return str(value)
    number = float(value)  # and not numpy's
    if column in _LOWER_BOUNDS:
        return words.downward(number)
    if column in _UPPER_BOUNDS:
        return written(0.0 - float(words.downward(-number)))
    return words.number(number)


def explanation(found: ExplainResult, coverage: float | None = None) -> str:
    asked, prediction = found.standing.interval, found.standing.prediction
    picture = gauge(Scale.over([*asked, *found.bounds, prediction]), asked, found.bounds, prediction)
    guaranteed = words.interval(found.bounds)
    rows = {
        "Because": "<br>".join(map(text, found.literals or ["it holds for every input"])),
        "Asked": words.interval(asked),
        "Guaranteed": guaranteed if found.exact else f"{guaranteed}, which may not be tight",
        "To scale": f'<div style="width:320px">{picture}</div>',
        "Fewest": words.interval(found.shortest.fewest) if found.shortest else "",
        "Quality": ", ".join(found.qualities if found.minimal else [*found.qualities, "not proven minimal"]),
        "Unfinished": text(found.reason or ""),
        "Covers": "" if coverage is None else f"{words.percent(coverage)} of the rows, as measured",
        "Codes": text(", ".join(found.codes)),
    }
    return table(f"Explanation: {own_prediction(found.standing)}", rows.items())


def rulebook(wording: RulebookWording, found: RulebookResult) -> str:
    rows = [(f"Rule {number}", text(wording.line(rule))) for number, rule in enumerate(found.rules, 1)]
    return table(wording.sentence(found), rows)
