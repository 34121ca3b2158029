"""An explanation, or a rulebook, as a notebook shows it."""

from __future__ import annotations

from auditor.questions.explained import ExplainResult
from auditor.questions.kinds.rulebook import RulebookResult
from auditor.report import words
from auditor.report.drawing import Scale, gauge, table, text
from auditor.report.in_full import own_prediction
from auditor.report.wording.rulebook import RulebookWording


def explanation(found: ExplainResult) -> str:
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
        "Codes": text(", ".join(found.codes)),
    }
    return table(f"Explanation: {own_prediction(found.standing)}", rows.items())


def rulebook(wording: RulebookWording, found: RulebookResult) -> str:
    rows = [(f"Rule {number}", text(wording.line(rule))) for number, rule in enumerate(found.rules, 1)]
    return table(wording.sentence(found), rows)
