"""One question from the command line is a case with one check, so it is read, run and worded as in a case."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from auditor.algorithms.guarantee import checked
from auditor.case.case import Case
from auditor.case.checks import read_checks
from auditor.case.checks.base import Bench, Json
from auditor.case.document import Flags
from auditor.case.facts import filed
from auditor.cli import options
from auditor.cli.options import Given
from auditor.errors import InputError, at
from auditor.evidence.certificate import Certificate
from auditor.model.notes import print_note
from auditor.report import EXIT_STATUS, terminal
from auditor.report.progress import Progress
from auditor.report.subject import describe_model
from auditor.run.tasks import answer
from auditor.solvers.budget import interruptible


def chosen(given: Given, keys: str) -> Json:
    """The flags that were given, as the keys of a check."""
    return {k: given[k] for k in keys.split() if given[k] is not None and given[k] is not False and given[k] != ()}


class Asking:
    def __init__(self, kind: str, keys: Json, given: Given, previous: Json | None = None) -> None:
        model = {"file": str(given["model"]), **options.import_options(given)}
        content: Json = {"model": model | ({"previous": previous} if previous else {})}
        content |= {"features": options.features_of(given), "checks": [{"name": kind, kind: keys}]}
        if given.get("rows"):
            content["data"] = {"file": str(given["rows"]), **options.table_options(given)}
        self.case, self._given, self._saved = Case("case.yaml", Flags(content)), given, list[Path]()
        if (row := given.get("row")) is not None:
            if row >= (count := len(self.case.rows["model"])):
                raise InputError(f"{given['rows']}: there is no row {row}; its rows count from 0 to {count - 1}")
            content["checks"][0]["rows"] = [row]
        budget = {key: checked(f"--{key}", given[key], 0) for key in ("timeout", "nodes") if given[key] is not None}
        (self.check,) = read_checks(self.case, budget)
        for note in self.case.notes:
            print_note(note)
        roles = ["model", "previous"] if previous else ["model"]
        self._parity = {role: self.case.parity(role, quick=True) for role in roles}
        click.get_current_context().with_resource(Progress().compiling())
        self.bench = Bench(self.case.spaces, self.case.rows, given["solver"] or "search")
        self.check.prepare(self.bench)

    def row(self) -> Json:
        """The facts of the one row. What a case would report for the row, and go on, is an error here."""
        row = self._given["row"]
        with interruptible(), at(self.case.place(row)):
            facts = self.check.run(row, self.bench)
        return self._filed(self.case.rows["model"].heading(row) | facts, f"row-{row}")

    def verdict(self, stem: str = "") -> Json:
        """The check as report.json would have it."""
        check = self.check
        with interruptible():
            if not check.per_row:
                return check.verdict([self._filed(check.run(0, self.bench), stem or check.kind)])
            rows = [self._filed(answer(check, int(n), self.bench), f"row-{n}") for n in check.plan()]
        return check.verdict(rows) | {"rows": rows}

    def _filed(self, facts: Json, stem: str) -> Json:
        def keep(name: str, certificate: Certificate) -> str | None:
            if not self._given["out"]:
                return None
            self._saved.append(options.save(certificate, self._given["out"], name))
            return name

        return filed(facts, stem, keep)

    def tell(self, facts: Any, lines: Iterable[str]) -> None:
        if self._given["as_json"]:
            click.echo(json.dumps(facts))
            return
        setting = terminal.setting(
            describe_model(self.case.spaces.get("pair", self.case.spaces["model"])), options.width()
        )
        saved = (
            f"{len(self._saved)} certificates in {self._given['out']}"
            if self._saved[1:]
            else "".join(map(str, self._saved))
        )
        parity = terminal.field("Parity", *self._parity_sentences(), width=options.width())
        options.show([*lines, "", *setting, *parity, *terminal.field("Saved", saved, width=10**6)])

    def _parity_sentences(self) -> list[str]:
        """A model in our own format has no library to differ from."""
        prefixes = {"model": "", "previous": "the previous model: "}
        imported = [role for role in self._parity if self.case.models[role].source.get("library")]
        return [prefixes[role] + self._parity[role]["sentence"] for role in imported]

    def conclude(self) -> int:
        """Print the verdict, and return its exit status."""
        found = self.verdict()
        self.tell(found, terminal.check(found, width=options.width()))
        return EXIT_STATUS[found["status"]]
