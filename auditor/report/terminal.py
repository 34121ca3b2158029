"""Results as lines for a terminal."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

import click

from auditor.report import Report, words

_COLOURS = {"proven": "green", "refuted": "red", "undecided": "yellow", "waived": "cyan"}
_MOST_GROUPS, _MOST_NAMES, _MARGIN = 8, 12, 11


def printable(text: object) -> str:
    """Users' text stays text: it can neither start a line nor send the terminal a command."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def field(label: str, *texts: str, width: int = 120) -> Iterator[str]:
    """Each text as a paragraph, with the label in the margin of the first."""
    for i, text in enumerate(texts):
        first, rest = ("" if i else label).ljust(_MARGIN), " " * (_MARGIN + 2)
        yield from textwrap.wrap(
            printable(text),
            width,
            initial_indent=first,
            subsequent_indent=rest,
            break_long_words=False,
            break_on_hyphens=False,
        )


def setting(model: Mapping[str, Any], width: int = 120) -> Iterator[str]:
    """The domain and the precision, without which no claim is complete."""
    groups: dict[str, list[str]] = {}
    for feature in model["features"]:
        groups.setdefault(feature["domain"], []).append(feature["name"])
    domains = [
        f"{', '.join(names[:_MOST_NAMES])}{_more(len(names) - _MOST_NAMES)}: {domain}"
        for domain, names in list(groups.items())[:_MOST_GROUPS]
    ]
    if rest := sum(map(len, list(groups.values())[_MOST_GROUPS:])):
        domains.append(f"and {words.count(rest, 'more feature')}, which each certificate lists")
    yield from field("Domain", *domains, width=width)
    precisions = " and ".join(sorted({f["precision"] for f in model["features"]} - {None}))
    allowance = max(model["allowances"])
    adding = f"the library's score may be up to {allowance:.2g} from the exact one" if allowance else "the sum is exact"
    reading = f"numbers are read as {precisions}" if precisions else "no input is a number"
    yield from field("Precision", f"{reading}; {adding}", width=width)


def _more(n: int) -> str:
    return f" and {n:,} more" if n > 0 else ""


def summary(report: Report, styled: bool = True, width: int = 120) -> Iterator[str]:
    def headed(status: str, text: str) -> str:
        label = status.upper().ljust(_MARGIN)
        return (click.style(label, _COLOURS[status], bold=True) if styled else label) + printable(text)

    found = report.summary
    yield from (printable(found["name"]), "")
    for role in ("model", "previous"):
        if model := found[role]:
            size = f"{words.count(model['trees'], 'tree')}, {words.count(len(model['features']), 'feature')}"
            origin = ", ".join(
                filter(None, [model["source"].get("library"), size, f"SHA-256 {model['file_sha256'][:12]}"])
            )
            yield from field(role.title(), f"{model['file']}: {origin}", *model["source"].get("notes", ()), width=width)
            yield from field("Parity", (found if role == "model" else model)["parity"]["sentence"], width=width)
    if data := found["data"]:
        sample = f"a sample of {data['rows']:,} from " * (data["rows"] < data["table_rows"])
        yield from field("Data", f"{data['file']}: {sample}{words.count(data['table_rows'], 'row')}", width=width)
    yield from setting(found["model"], width)
    for check in report.checks:
        yield from ("", headed(check["status"], check["name"]))
        yield from field("", check["sentence"], *(f"- {line}" for line in check["details"]), width=width)
    yield from ("", headed(report.status, found["sentence"]))


def explanation(row: Mapping[str, Any], width: int = 120) -> Iterator[str]:
    """One row of report.json, in full."""
    noun = {"output": "the prediction", "score": "the score", "margin": "its lead in score"}[row["units"]]
    decision = "" if row["decision"] is None else f"class {row['decision']}; "
    yield from field(f"Row {row['row']}", f"{decision}{noun} is {words.number(row['prediction'])}", width=width)
    yield from field("Asked", f"why it stays in {words.interval(row['interval'])}", width=width)
    yield from field("Because", *row["literals"] or ["it does so for every input"], width=width)
    reach = "ranges over exactly" if row["exact"] and row["units"] != "margin" else "stays within"
    yield from field(
        "Then", f"{noun} {reach} {words.interval(row['bounds'])}, whatever the other features are", width=width
    )
    quality = "no literal can be dropped" + " or loosened" * row["widest"] if row["minimal"] else "not proven minimal"
    yield from field("Quality", quality + (f"; {words.REASONS[row['reason']]}" if row["reason"] else ""), width=width)
    yield from field("Covers", f"{row['coverage'] * 100:.3g}% of the table's rows", width=width)
    yield from field("Codes", ", ".join(row["codes"]), width=width)


def extremes(found: Mapping[str, Any], width: int = 120) -> Iterator[str]:
    """A range from E."""
    noun, ends = "the score" if found["units"] == "score" else "the prediction", (found["lower"], found["upper"])
    reach = f"ranges over exactly {words.interval(ends)}"
    if not found["exact"]:
        reach = f"stays within {words.interval(ends)}, which may not be tight: {words.REASONS[found['reason']]}"
    yield from field("For", words.conjunction(found["literals"]), width=width)
    yield from field("Range", f"{noun} {reach}", width=width)
    for label, value, x in zip(("Lowest", "Highest"), found["attained"], found["witnesses"]):
        yield from field(
            label, f"{words.number(value)}{'' if found['exact'] else ' so far,'} at {words.values(x)}", width=width
        )
