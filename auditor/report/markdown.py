"""summary.md: the verdicts, short enough for a comment on a pull request."""

from __future__ import annotations

import re
from collections.abc import Iterator

from auditor.errors import printable
from auditor.report import Report, caveats, headline, label, overall_label, words, worst_first

MOST_BYTES, _MOST_LINE, _MOST_NOTES = 50_000, 800, 8  # GitHub takes 65,536 characters in a comment
_SIGNS = {"proven": "✅", "measured": "📏", "refuted": "❌", "undecided": "❓", "waived": "⚠️"}
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$#{]|:(?=//)|(?<=www)\.", re.IGNORECASE)
_REFERENCE = re.compile(r"[@#:](?=\w)")  # mentions, issues and emoji are found after escapes are read


def text(value: object) -> str:
    """For the middle of a line, or a table's cell."""
    plain = printable(value).strip()
    plain = plain[:_MOST_LINE] + " …" * (len(plain) > _MOST_LINE)
    return _REFERENCE.sub("\\g<0>\u2060", _MARKUP.sub(r"\\\g<0>", plain))


def render(report: Report) -> Iterator[str]:
    found, model, checks = report.summary, report.summary["model"], worst_first(report)
    yield f"## {_SIGNS[overall_label(report)]} {headline(report)}: {text(found['name'])}\n\n{found['sentence']}\n\n"
    yield f"Model: {text(model['file'])}, SHA-256 `{model['file_sha256'][:12]}`. "
    yield f"Parity: {text(found['parity']['sentence'])}.\n\n"
    yield from (f"> {text(note)}\n\n" for note in caveats(report))
    yield "| Verdict | Check | Finding |\n| --- | --- | --- |\n"
    room = MOST_BYTES
    for shown, (_, check) in enumerate(checks):
        status, notes = label(check), []
        if check["selected"]:
            notes.append(f"rows: {check['selected']}")
        if status != "proven":
            notes += check["details"][:_MOST_NOTES]
        finding = "<br>• ".join(map(text, (check["sentence"], *notes)))
        line = f"| {_SIGNS[status]}&nbsp;{status} | {text(check['name'])} | {finding} |\n"
        if (room := room - len(line.encode())) < 0:
            yield f"\nAnd {words.count(len(checks) - shown, 'more check')}; the worst verdicts come first.\n"
            break
        yield line
    yield "\nClaims hold on the domain that `report.html` states. Re-check the evidence with `audit verify FOLDER`.\n"
