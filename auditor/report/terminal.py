"""Results as lines for a terminal."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import click

from auditor.algorithms.phrases import NOUNS
from auditor.errors import printable
from auditor.report import Report, label, overall_label, words
from auditor.report.subject import by_domain, other_domains

_COLOURS = {"proven": "green", "refuted": "red", "undecided": "yellow", "waived": "cyan", "measured": "blue"}
_MARGIN = 11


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


def _domain(label: str, features: Sequence[Mapping[str, Any]], width: int) -> Iterator[str]:
    groups = by_domain(features).items()
    yield from field(label, *(f"{', '.join(f['name'] for f in group)}: {text}" for text, group in groups), width=width)


def setting(model: Mapping[str, Any], width: int = 120) -> Iterator[str]:
    """The domain and the precision, without which no claim is complete."""
    yield from _domain("Domain", model["features"], width)
    if model["classes"] and len(model["outputs"]) == 1:
        first, second = map(words.value, model["classes"])
        yield from field("Classes", f"a high prediction gives {second}, and a low one {first}", width=width)
    precisions = " and ".join(sorted({f["precision"] for f in model["features"]} - {None}))
    allowance = max(model["allowances"])
    adding = "the sum is exact"
    if allowance:
        adding = f"the library's score may be up to {words.upward(allowance)} from the exact one"
    reading = f"numbers are read as {precisions}" if precisions else "no input is a number"
    yield from field("Precision", f"{reading}; {adding}", width=width)


def _headed(status: str, text: str, styled: bool) -> str:
    word = status.upper().ljust(_MARGIN)
    return (click.style(word, _COLOURS[status], bold=True) if styled else word) + printable(text)


def check(found: Mapping[str, Any], styled: bool = True, width: int = 120) -> Iterator[str]:
    yield _headed(label(found), found["name"], styled)
    rows = [f"rows: {found['selected']}"] if found["selected"] else []
    yield from field("", found["sentence"], *(f"- {line}" for line in (*rows, *found["details"])), width=width)


def summary(report: Report, styled: bool = True, width: int = 120) -> Iterator[str]:
    found = report.summary
    yield from (printable(found["name"]), "")
    for role in ("model", "previous"):
        if model := found[role]:
            size = f"{words.count(model['trees'], 'tree')}, {words.count(len(model['features']), 'feature')}"
            origin = ", ".join(
                filter(None, [model["source"].get("library"), size, f"SHA-256 {model['file_sha256'][:12]}"])
            )
            yield from field(role.title(), f"{model['file']}: {origin}", *model["source"].get("notes", ()), width=width)
            yield from field("Options", words.in_settings(model["source"].get("options", {})), width=width)
            yield from field("Parity", (found if role == "model" else model)["parity"]["sentence"], width=width)
    if data := found["data"]:
        sample = f"a sample of {data['rows']:,} from " * (data["rows"] < data["table_rows"])
        size = f"{sample}{words.count(data['table_rows'], 'row')}"
        yield from field("Data", f"{data['file']}: {size}", *data["notes"], width=width)
    yield from setting(found["model"], width)
    for title, features in other_domains(found).items():
        yield from field("Domain", f"{title}, these differ:", width=width)
        yield from _domain("", features, width)
    yield from field("Redacted", found["redaction"] or "", width=width)
    for each in report.checks:
        yield from ("", *check(each, styled, width))
    yield from ("", _headed(overall_label(report), found["sentence"], styled))


def _own(row: Mapping[str, Any], width: int) -> Iterator[str]:
    decision = "" if row["decision"] is None else f"class {row['decision']}; "
    text = f"{decision}{NOUNS[row['units']]} is {words.number(row['prediction'])}"
    yield from field(f"Row {row['row']}", text, width=width)


def explanation(row: Mapping[str, Any], width: int = 120, weighted: bool = False) -> Iterator[str]:
    """One row of report.json, in full."""
    if row["features"] is None:
        yield from field("Finding", words.row(row), width=width)
        return
    noun = NOUNS[row["units"]]
    yield from _own(row, width)
    asked = "the tightest guarantee" if "best" in row else f"why it stays in {words.interval(row['interval'])}"
    if row["units"] == "margin":
        asked = "why this class stays ahead of every other"
    yield from field("Asked", asked, width=width)
    yield from field("Because", *row["literals"] or ["it does so for every input"], width=width)
    reach = "ranges over exactly" if row["exact"] and row["units"] != "margin" else "stays within"
    yield from field(
        "Then", f"{noun} {reach} {words.interval(row['bounds'])}, whatever the other features are", width=width
    )
    quality = "no literal can be dropped" + " or loosened" * row["widest"] if row["minimal"] else "not proven minimal"
    if row["narrowed"]:
        quality += ", though one may be needed only to allow for rounding"
    yield from field("Quality", quality + (f"; {words.REASONS[row['reason']]}" if row["reason"] else ""), width=width)
    yield from field("Best", _best(row, weighted), width=width)
    yield from field("Covers", f"{row['coverage'] * 100:.3g}% of the table's rows", width=width)
    yield from field("Codes", ", ".join(row["codes"]), width=width)
    if found := row.get("alternatives"):
        yield from _alternatives(found, width)


def _best(row: Mapping[str, Any], weighted: bool) -> str:
    if "best" in row:
        what = {"both": "width", "lower": "floor", "upper": "ceiling"}[row["sides"]]
        if row["tightest"]:
            return f"no other choice of that many features gives a better {what}"
        return f"the best {what} that as many features give the score is in {words.interval(row['best'])}"
    if "fewest" not in row:
        return ""
    low, high = map(words.number, row["fewest"])
    text = f"no explanation weighs less than {low}" if weighted else f"no explanation has fewer than {low} features"
    return text + f"; this one {'weighs' if weighted else 'has'} {high}" * (not row["minimum"])


def _alternatives(found: Mapping[str, Any], width: int) -> Iterator[str]:
    terms = [f"{n}. {words.conjunction(why['literals'])}" for n, why in enumerate(found["explanations"], 1)]
    ending = {None: "there is no other", "count": "there are more"}.get(found["reason"])
    yield from field("All", *terms, ending or f"there may be more: {words.REASONS[found['reason']]}", width=width)
    yield from field("In all", ", ".join(found["in_all"]), width=width)
    yield from field("In none", ", ".join(found["in_none"] or ()), width=width)


def contrast(row: Mapping[str, Any], aim: str, fixed: Sequence[str], width: int = 120) -> Iterator[str]:
    """One row of a `contrast` check, in full."""
    yield from _own(row, width)
    yield from field("Asked", f"the smallest change that {aim}", width=width)
    yield from field("Held", ", ".join(fixed), width=width)
    if row["impossible"]:
        yield from field("Change", "none: no change does it", width=width)
        return
    changes = [
        f"{words.values({n: x})} (now {words.value(row['values'][n])})" for n, x in (row["changes"] or {}).items()
    ]
    yield from field("Change", *changes or ["none is needed" if row["witness"] else "none was found"], width=width)
    if changes:
        yield from field("Then", f"{NOUNS[row['units']]} is {words.number(row['witness_prediction'])}", width=width)
    cost = f"{words.number(row['cost'])}; " if row["witness"] else ""
    if row["smallest"]:
        yield from field("Cost", f"{cost}no cheaper change does it", width=width)
    else:
        below = f"no change below {words.number(row['least'])} does it; {words.REASONS[row['reason']]}"
        yield from field("Cost", cost + below, width=width)


def bounds(found: Mapping[str, Any], width: int = 120) -> Iterator[str]:
    """A `bound` check with its extremes, in full."""
    reach = found["range"]
    if found["asked"]["goal"]:
        details = found["details"][: bool(found["witness"]) + bool(found["real_rows"])]
        yield from (*check({**found, "details": details}, width=width), "")
    elif found["left_out"]:
        yield from field("", found["sentence"], width=width)
    yield from field("For", words.conjunction(found["literals"]), width=width)
    yield from field("Range", f"{NOUNS[reach['units']]} {words.reach(reach)}", width=width)
    for title, value, x in zip(("Lowest", "Highest"), reach["attained"], reach["witnesses"]):
        text = f"{words.number(value)}{'' if reach['exact'] else ' so far,'} at {words.values(x)}"
        yield from field(title, text, width=width)
    steps = found["profile"]["steps"] if found["profile"] else []
    yield from field("Profile", *(f"where {step['literal']}, it {words.reach(step)}" for step in steps), width=width)
