"""One question from the command line is a case with one check, so it is read, run and worded as in a case."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from auditor.case.case import Case
from auditor.case.check import Workspace, read_checks, row_result
from auditor.case.document import Flags
from auditor.cli import options
from auditor.cli.options import Given
from auditor.errors import InputError, at
from auditor.model.notes import print_note
from auditor.questions.question import Work
from auditor.questions.records import Json
from auditor.questions.results import Certificates, Result, RowResult, Save, Unanswered, save_nothing
from auditor.questions.values import finite
from auditor.report import terminal
from auditor.report.progress import Progress
from auditor.report.section import Section
from auditor.report.subject import describe_model
from auditor.solvers.budget import interruptible
from auditor.solvers.monitor import Display


class Asking:
    def __init__(self, kind: str, keys: Json, given: Given, previous: Json | None = None) -> None:
        self._given = given
        self._saved: list[Path] = []
        entry: Json = {"name": kind, kind: keys}
        if given.get("by"):
            entry["by"] = given["by"]
        if given.get("predicted"):
            if given["row"] is not None:
                raise InputError("--row and --predicted each choose the rows; give one of them")
            entry["rows"] = {"predicted": options.settings("--predicted", given["predicted"], "target")}
        self.case = Case("case.yaml", Flags(_case_content(entry, given, previous)))
        if (row := given.get("row")) is not None:
            if row >= self.case.row_count:
                last = self.case.row_count - 1
                raise InputError(f"{given['rows']}: there is no row {row}; its rows count from 0 to {last}")
            entry["rows"] = [row]
        budget = {key: finite(f"--{key}", given[key], 0) for key in ("timeout", "nodes") if given[key] is not None}
        if given["memory"] is not None:
            budget["memory"] = finite("--memory", given["memory"], 1)
        (self.check,) = read_checks(self.case, budget)
        for note in (*self.case.notes, *self.case.agreement, *self.case.warnings):
            print_note(note)
        roles = ["model", "previous"] if previous else ["model"]
        self._parity = {role: self.case.parity(role, quick=True) for role in roles}
        click.get_current_context().with_resource(Progress().compiling())
        self._workspace = Workspace(self.case.spaces, self.case.rows, given["solver"] or "search")
        self.check.prepare(self._workspace)

    def work(self, task: int, save: Save = save_nothing, display: Display | None = None) -> Work:
        return self.check.work(task, self._workspace, save, display)

    def _answer(self, task: int, stem: str, answer: Callable[[Work], Result | Unanswered]) -> Result | Unanswered:
        """With --out, its certificates are saved under names that start with `stem`."""
        certificates, folder = Certificates(stem), self._given["out"]
        with Progress().closing() as display:
            found = answer(self.work(task, certificates.save if folder else save_nothing, display))
        self._saved += [options.save(each, folder, name) for name, each in certificates.named_by(found).items()]
        return found

    def one_row(self) -> RowResult[Any]:
        """What a case would report for the row, and go on, is an error here."""
        number = self._given["row"]

        def answer(work: Work) -> Result | Unanswered:
            with at(self.case.place(number)):
                found: Result | Unanswered = self.check.question.answer(work)
            return found

        with interruptible():
            return row_result(self.case.rows["model"], number, self._answer(number, f"row-{number}", answer))

    def whole_check(self, stem: str) -> tuple[Section, Json]:
        """The check as a report has it, and as report.json does. A row's certificates have its own stem."""
        check, rows = self.check, self.case.rows
        with interruptible():
            if check.per_row:
                tasks = check.plan().tolist()
                results = [check.stored(task, self._answer(task, f"row-{task}", check.answer), rows) for task in tasks]
            else:
                results = [check.stored(0, self._answer(0, stem, check.question.answer), rows)]
        section = check.section(lambda: results)
        return section, section.to_json() | ({"rows": results} if check.per_row else {})

    def tell(self, stored: Json, lines: Iterable[str]) -> None:
        """Print the lines and what they hold for; or with --json, the result."""
        if self._given["as_json"]:
            click.echo(json.dumps(stored))
            return
        space = self.case.spaces.get("pair", self.case.spaces["model"])
        setting = [*terminal.setting(describe_model(space)), ("Parity", self._parity_sentences())]
        saved = terminal.field("Saved", self._what_was_saved(), width=sys.maxsize)
        options.show([*lines, "", *terminal.laid_out(setting, options.width()), *saved])

    def _what_was_saved(self) -> str:
        if len(self._saved) > 1:
            return f"{len(self._saved)} certificates in {self._given['out']}"
        return str(self._saved[0]) if self._saved else ""

    def _parity_sentences(self) -> list[str]:
        """A model in our own format has no library to differ from."""
        prefixes = {"model": "", "previous": "the previous model: "}
        imported = [role for role in self._parity if self.case.models[role].source.get("library")]
        return [prefixes[role] + self._parity[role]["sentence"] for role in imported]


def _case_content(entry: Json, given: Given, previous: Json | None) -> Json:
    model = {"file": str(given["model"]), **options.import_options(given["model"], given)}
    if previous:
        model["previous"] = previous
    content = {
        "model": model,
        "features": options.features_of(given),
        "rules": options.rules_of(given),
        "checks": [entry],
    }
    if given.get("rows"):
        named = {"id": given["id"]} if given.get("id") else {}
        content["data"] = {"file": str(given["rows"]), **named, **options.table_options(given)}
    return content
