"""Options that several commands share. A command takes them as `**given` and passes that to the readers here."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from auditor.errors import InputError

if TYPE_CHECKING:
    from auditor.evidence.certificate import Certificate
    from auditor.model.space import Space

F = TypeVar("F", bound=Callable[..., Any])
Given = Mapping[str, Any]
PATH = click.Path(path_type=Path)


def together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


importing = together(
    click.option("--all-trees", is_flag=True, help="Keep the trees grown after early stopping's best iteration."),
    click.option("--model-missing", type=float, metavar="X", help="The number that XGBoost was told means missing."),
    click.option("--categories", multiple=True, metavar="'NAME: [A, B]'", help="A column's labels, in order of code."),
    click.option("--labels-from", type=PATH, metavar="TABLE", help="For CatBoost, take those from its training rows."),
    click.option("--base", type=float, multiple=True, metavar="X", help="For a dump of XGBoost, its base_score."),
    click.option("--objective", metavar="NAME", help="For a dump of XGBoost, its objective."),
    click.option(
        "--wrap",
        multiple=True,
        metavar="'KEY: VALUE'",
        help="An offset, target, calibration, points or cutoff around the model, as in a case. Can be repeated.",
    ),
)
reading = together(
    click.option("--missing", multiple=True, metavar="TEXT", help="What else stands for no value in the table."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The table's decimal mark."),
    click.option("--encoding", metavar="NAME", help="The table's encoding, if not UTF-8, UTF-16 or Windows-1252."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
)
narrowing = together(
    click.option(
        "--feature",
        "features",
        multiple=True,
        metavar="'NAME: {...}'",
        help="Narrow the domain as in a case file: 'age: {min: 18, integer: true}'. Can be repeated.",
    ),
    click.option(
        "--rule",
        "rule",
        multiple=True,
        metavar="RULE",
        help="Leave out the inputs that break it: 'Amount <= Price' or '{if: a is x, then: b is y}'. Can be repeated.",
    ),
    click.option("--no-missing", is_flag=True, help="Leave missing values out of the domain."),
)
solving = together(
    click.option("--solver", type=click.Choice(["search", "z3"], case_sensitive=False), help="By default search."),
    click.option("--timeout", type=float, metavar="SECONDS", help="For each row or claim; by default 60."),
    click.option("--nodes", type=click.IntRange(0, 10**18), metavar="N", help="A budget that repeats exactly."),
    click.option("--memory", type=float, metavar="MB", help="For each row or claim; by default 2000."),
)
answering = together(
    click.option("--json", "as_json", is_flag=True, help="Print the answer as JSON."),
    click.option("--out", type=PATH, metavar="DIR", help="Save the certificates and the model in this folder."),
)
asking = together(answering, narrowing, solving, importing, reading)
WHERE = click.option(
    "--where", multiple=True, metavar="LITERAL", help="Only inputs such as 'age > 30'. Can be repeated."
)
OUTPUT = click.option("--output", metavar="NAME", help="Which of the model's outputs, by name or number.")
RAW = click.option("--raw", is_flag=True, help="The limits are on the score, before the link.")


def import_options(model: Path, given: Given) -> dict[str, Any]:
    categories = settings("--categories", given["categories"], "categories")
    if given["labels_from"]:
        from auditor.case.labels import labels_from

        categories = labels_from(model, given["labels_from"], given) | categories
    chosen = {
        "all_trees": given["all_trees"] or None,
        "missing": given["model_missing"],
        "categories": categories or None,
        "base": list(given["base"]) or None,
        "objective": given["objective"],
        **wrapping_of(given),
    }
    return {key: value for key, value in chosen.items() if value is not None}


def wrapping_of(given: Given) -> dict[str, Any]:
    return settings("--wrap", given["wrap"], "wrapping")


def table_options(given: Given) -> dict[str, Any]:
    return {key: given[key] for key in ("missing", "decimal", "encoding", "sheet") if given[key]}


def features_of(given: Given) -> dict[str, Any]:
    features = settings("--feature", given["features"], "features")
    if given["no_missing"]:
        features["*"] = {**features.get("*", {}), "missing": False}
    return features


def rules_of(given: Given) -> list[Any]:
    """A comparison is taken as it is typed, and an implication as YAML, with or without its braces."""
    from auditor.case.document import Document

    rules = []
    for text in map(str.strip, given["rule"]):
        braced = f"{{{text}}}" if text.startswith(("if:", "then:")) else text
        rules.append(Document(braced, f"--rule {text!r}", "rule").content if braced.startswith("{") else text)
    return rules


def space_of(model: Path, given: Given) -> Space:
    from auditor.importers import load_model
    from auditor.model.space import Space

    return Space(load_model(model, **import_options(model, given)), features_of(given), rules=rules_of(given))


def spare(model: Path, out: Path | None) -> None:
    """Refuse to write over the model."""
    from auditor.importers.source import model_file

    if out and out.exists() and (out.samefile(model) or out.samefile(model_file(model))):
        raise InputError(f"{out}: this is the model itself; choose another file for -o")


def spare_inputs(flag: str, out: Path | None, inputs: Iterable[Path | str | None]) -> None:
    """Refuse to write over a file that is read."""
    if out and out.exists() and any(file and Path(file).exists() and out.samefile(file) for file in inputs):
        raise InputError(f"{flag} would overwrite {out}, which is read; name another file")


def save(certificate: Certificate, folder: Path, name: str) -> Path:
    if any((parent / "manifest.json").exists() for parent in (folder, *folder.resolve().parents[:2])):
        raise InputError(f"{folder}: it is in the sealed evidence of a run; name another folder with --out")
    return certificate.save(folder / name)


def width() -> int:
    return max(shutil.get_terminal_size((120, 24)).columns, 60)


def show(lines: Iterable[str]) -> None:
    click.echo("\n".join(lines))


def settings(option: str, texts: Iterable[str], part: str) -> dict[str, Any]:
    """The values of a repeated flag, each a line of YAML, merged. `part` names their definition in the case schema."""
    from auditor.case.document import Document

    merged: dict[str, Any] = {}
    for text in texts:
        quoted = f'"*"{text[1:]}' if text.startswith("*:") else text  # YAML would take a bare * for an alias
        if ": " not in text:
            raise InputError(f"{option} {text!r}: write it as a line of a case file: a name, a colon, a space, a value")
        found = Document(quoted, f"{option} {text!r}", part).content or {}
        if twice := merged.keys() & found.keys():
            raise InputError(f"{option} gives {min(twice)!r} twice; put its settings together")
        merged |= found
    return merged
