"""A report as lines for a terminal."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator, Sequence

import click

from auditor.errors import printable
from auditor.report import words
from auditor.report.report import Report
from auditor.report.section import Section
from auditor.report.subject import (
    DescribedFeature,
    DescribedModel,
    Subject,
    by_domain,
    models_with_parity,
    notes_on,
    other_domains,
    other_rules,
    own_features,
    precision_of,
)

Field = tuple[str, Sequence[str]]  # a label for the margin, and paragraphs; empty ones are left out
_COLOURS = {"proven": "green", "refuted": "red", "undecided": "yellow", "waived": "cyan", "measured": "blue"}
_MARGIN = 11


def field(label: str, *texts: str, width: int = 120) -> Iterator[str]:
    """Each text as a paragraph, with the label in the margin of the first."""
    for position, text in enumerate(texts):
        yield from textwrap.wrap(
            printable(text),
            width,
            initial_indent=(label if position == 0 else "").ljust(_MARGIN),
            subsequent_indent=" " * (_MARGIN + 2),
            break_long_words=False,
            break_on_hyphens=False,
        )


def laid_out(fields: Iterable[Field], width: int) -> Iterator[str]:
    for label, texts in fields:
        yield from field(label, *texts, width=width)


def setting(model: DescribedModel) -> Iterator[Field]:
    """The domain and the precision, without which no claim is complete."""
    yield "Domain", _domains(model["features"])
    yield "Rules", model.get("rules", [])
    if model["classes"] and len(model["outputs"]) == 1:
        low, high = map(words.value, model["classes"])
        yield "Classes", [f"a high prediction gives {high}, and a low one {low}"]
    yield "Precision", [precision_of(model)]


def _domains(features: Sequence[DescribedFeature]) -> list[str]:
    groups = by_domain(features).items()
    return [f"{', '.join(feature['name'] for feature in group)}: {domain}" for domain, group in groups]


def _audited(subject: Subject) -> Iterator[Field]:
    for role, (model, parity) in zip(("Model", "Previous"), models_with_parity(subject)):
        source = model["source"]
        size = f"{words.count(model['trees'], 'tree')}, {words.count(len(own_features(model)), 'feature')}"
        origin = ", ".join(filter(None, [source.get("library"), size, f"SHA-256 {model['file_sha256'][:12]}"]))
        yield role, [f"{model['file']}: {origin}", *source.get("notes", ())]
        yield "Options", [words.in_settings(source.get("options", {}))]
        yield "Parity", [parity["sentence"]]
    if data := subject["data"]:
        size = words.count(data["table_rows"], "row")
        if data["rows"] < data["table_rows"]:
            size = f"a sample of {data['rows']:,} from {size}"
        yield "Data", [f"{data['file']}: {size}", *notes_on(data)]
    yield from setting(subject["model"])
    for title, features in other_domains(subject).items():
        yield "Domain", [f"{title}, these differ:", *_domains(features)]
    for title, rules in other_rules(subject).items():
        yield "Rules", [f"{title}, they are:", *rules] if rules else [f"{title}, there are none."]


def _headed(label: str, text: str, styled: bool) -> str:
    word = label.upper().ljust(_MARGIN)
    return (click.style(word, _COLOURS[label], bold=True) if styled else word) + printable(text)


def check(section: Section, styled: bool = True, width: int = 120, details: list[str] | None = None) -> Iterator[str]:
    """`details` takes the place of the check's own."""
    notes = [f"rows: {section.selected}"] if section.selected else []
    notes += section.details if details is None else details
    yield _headed(section.label, section.name, styled)
    yield from field("", section.sentence, *(f"- {note}" for note in notes), width=width)


def summary(report: Report, styled: bool = True, width: int = 120) -> Iterator[str]:
    yield printable(report.name)
    yield ""
    yield from laid_out(_audited(report.subject), width)
    yield from field("Redacted", report.redaction or "", width=width)
    for section in report.sections:
        yield ""
        yield from check(section, styled, width)
    yield ""
    yield _headed(report.label, report.sentence, styled)
