"""summary.md: the verdicts, short enough for a comment on a pull request."""

from __future__ import annotations

import re
from collections.abc import Iterator

from auditor.errors import printable
from auditor.report import words
from auditor.report.report import Report
from auditor.report.section import Section
from auditor.report.subject import formulas_of

MOST_BYTES = 50_000  # GitHub takes 65,536 characters in a comment
_MOST_LINE = 800
_MOST_NOTES = 8
_SIGNS = {"proven": "✅", "measured": "📏", "refuted": "❌", "undecided": "❓", "waived": "⚠️"}
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$#{]|:(?=//)|(?<=www)\.", re.IGNORECASE)
_REFERENCE = re.compile(r"[@#:](?=\w)")  # mentions, issues and emoji are found after escapes are read


def text(value: object) -> str:
    """For the middle of a line, or a table's cell."""
    plain = printable(value).strip()
    if len(plain) > _MOST_LINE:
        plain = f"{plain[:_MOST_LINE]} …"
    return _REFERENCE.sub("\\g<0>\u2060", _MARKUP.sub(r"\\\g<0>", plain))


def render(report: Report) -> Iterator[str]:
    model, parity = report.subject["model"], report.subject["parity"]
    yield f"## {_SIGNS[report.label]} {report.headline}: {text(report.name)}\n\n{report.sentence}\n\n"
    yield f"Model: {text(model['file'])}, SHA-256 `{model['file_sha256'][:12]}`. "
    yield f"Parity: {text(parity['sentence'])}.\n\n"
    for label, statements in (("Formulas", formulas_of(report.subject)), ("Rules", model.get("rules"))):
        if statements:
            yield f"{label}: {text('; '.join(statements))}.\n\n"
    for note in report.caveats():
        yield f"> {text(note)}\n\n"
    yield "| Verdict | Check | Finding |\n| --- | --- | --- |\n"
    room = MOST_BYTES
    for shown, (_, section) in enumerate(report.worst_first()):
        line = _table_row(section)
        room -= len(line.encode())
        if room < 0:
            rest = words.count(len(report.sections) - shown, "more check")
            yield f"\nAnd {rest}; the worst verdicts come first.\n"
            break
        yield line
    yield "\nClaims hold on the domain that `report.html` states. Re-check the evidence with `audit verify FOLDER`.\n"


def _table_row(section: Section) -> str:
    notes = []
    if section.selected:
        notes.append(f"rows: {section.selected}")
    if section.label != "proven":
        notes += section.details[:_MOST_NOTES]
    finding = "<br>• ".join(map(text, (section.sentence, *notes)))
    return f"| {_SIGNS[section.label]}&nbsp;{section.label} | {text(section.name)} | {finding} |\n"
