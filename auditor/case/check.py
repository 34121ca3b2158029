"""A check is a question in a case, with a name, a budget, a selection of rows and perhaps a waiver."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from auditor.algorithms.context import Context
from auditor.algorithms.means import Means
from auditor.case.case import Case
from auditor.case.days import read_day, today
from auditor.case.selection import Selection
from auditor.errors import InputError, UndecidedError
from auditor.model.space import Space
from auditor.questions import KINDS, question_class
from auditor.questions.question import AnyQuestion, Contexts, RowQuestion, Work
from auditor.questions.records import Json, without
from auditor.questions.results import Result, RowResult, Save, Summary, Unanswered, Verdict
from auditor.questions.spec import BesideError, by_name, options_beside
from auditor.report.row_groups import RowGroups
from auditor.report.section import Section, Waiver
from auditor.solvers.budget import MEMORY
from auditor.solvers.monitor import Display
from auditor.tables.groups import Groups, read_groups
from auditor.tables.rows import Ints, Rows

TIMEOUT = 60
_OWN_KEYS = ("name", "rows", "timeout", "nodes", "memory", "waiver", "by")  # a check's others are its question's


class Workspace:
    """What one thread answers questions with. The keys are those of `Case.spaces`."""

    def __init__(self, spaces: Mapping[str, Space], rows: Mapping[str, Rows], solver: str) -> None:
        self.contexts = {about: Context(space, solver) for about, space in spaces.items()}
        self.rows = rows


class Check:
    """It is pickled for workers, so it keeps no reference to the case."""

    def __init__(self, case: Case, index: int, kind: str, budget: Mapping[str, Any]) -> None:
        """A `budget` from the command line overrides the case's."""
        entry = case.document.content["checks"][index]
        self.name = str(entry["name"])
        self.kind = kind
        self.given: Json = without(entry, "name", "rows", "waiver")
        self.folder = "-".join([f"certificates/{index + 1}", *re.findall("[a-z0-9]{1,12}", self.name.lower())[:5]])
        self.timeout, self.nodes = _first_budget(budget, entry, case.defaults)
        self.memory = next((level["memory"] for level in (budget, entry, case.defaults) if "memory" in level), None)
        with case.document.at("checks", index, "waiver", "expires"):
            self.waiver = _waiver(entry["waiver"]) if "waiver" in entry else None

        self.per_row = issubclass(question_class(kind), RowQuestion)
        self.case_rows = case.row_count
        with case.document.at("checks", index, "rows"):
            needs_a_table = question_class(kind).needs_a_table
            if (self.per_row or needs_a_table) and not self.case_rows:
                raise InputError(f"`{kind}` needs rows; name a table with `data`")
            if "rows" in entry and needs_a_table:
                raise InputError(f"`{kind}` reads the whole table, so it takes no `rows`; take a `sample` under `data`")
            if "rows" in entry and not self.per_row:
                raise InputError(f"`{kind}` is about all inputs, so it takes no `rows`; narrow it with `where`")
        self.question = _read_question(case, index, kind)
        self.by = grouping_column(entry, kind)
        with case.document.at("checks", index, *([] if "by" in entry else [kind]), "by"):
            self.groups = self._read_groups(case, index, entry)

        self.rows: Ints | None = None
        self.selection: Selection | None = None
        self.left_out = 0  # a check per row reports each row that lies outside the domain
        if isinstance(self.question, RowQuestion):
            with case.document.at("checks", index, "rows"):
                self.selection, self.rows = case.select(index, self.question.where)
        else:
            self.left_out = case.outside(self.question.about)
        self._rows_are_private = case.redact_rows
        self.redacted = case.redact_rows and self.per_row
        means = Means(self.timeout, self.nodes, self.memory or MEMORY)
        tasks = max(len(self.plan()), 1)
        self._means = means.after_preparing(case.spaces["model"].model, self.question.indexes, tasks)

    def _read_groups(self, case: Case, index: int, entry: Json) -> Groups | None:
        """Evidence has no table to read them from, and needs none."""
        if self.by is None:
            return None
        if "by" in entry and "by" in entry[self.kind]:
            raise InputError("`by` is given twice; keep one")
        self.question.validate_groups()
        if case.redact_rows:
            raise InputError("`by` and `redact_rows` do not go together, since a group's name is a value of its rows")
        if not self.case_rows:
            raise InputError("`by` counts real rows; name a table with `data` in a case, or with --rows")
        if case.recorded(index) is not None:
            return None
        return read_groups(self.by, case.rows[self.question.about], case.cells_of)

    def reads_rows_in(self, about: str) -> bool:
        """Whether its results rest on its rows as this space reads them."""
        question = self.question
        return isinstance(question, RowQuestion) and about in ("model", *question.other_models)

    def resolved(self) -> Json:
        """The check in case.json, but for its rows and its waiver."""
        memory = {} if self.memory is None else {"memory": self.memory}
        return {
            "name": self.name,
            "kind": self.kind,
            "given": self.given,
            "asked": self.question.asked(),
            "budget": {"timeout": self.timeout, "nodes": self.nodes, **memory},
            "selection": self.selection.to_json() if self.selection else None,
        }

    def plan(self) -> Ints:
        """Its tasks, in rising order: the numbers of its rows, or else one 0."""
        return np.zeros(1, np.int64) if self.rows is None else self.rows

    def prepare(self, workspace: Workspace) -> None:
        """Compile the oracles, before any clock runs."""
        self.question.prepare(self._contexts(workspace))

    def _contexts(self, workspace: Workspace) -> Contexts:
        return {about: self._means.context(context) for about, context in workspace.contexts.items()}

    def work(self, task: int, workspace: Workspace, save: Save, display: Display | None = None, cores: int = 1) -> Work:
        """A check about all inputs shows its bounds on the `display`. One per row has a bar for its rows."""
        budget = partial(replace(self._means, cores=cores).budget, None if self.per_row else display)
        return Work(self._contexts(workspace), workspace.rows, task, budget, save, self._rows_are_private, self.groups)

    def answer(self, work: Work) -> Result | Unanswered:
        """A row that cannot be answered says why, so that the rest can go on."""
        try:
            found: Result | Unanswered = self.question.answer(work)
        except UndecidedError as error:
            return Unanswered(error.reason, str(error))
        except InputError as error:
            if not self.per_row:
                raise InputError(f"check {self.name!r}: {error}") from None
            return Unanswered("input", str(error))
        return found

    def stored(self, task: int, found: Result | Unanswered, rows: Mapping[str, Rows]) -> Json:
        """One task's result as report.json has it."""
        if not isinstance(self.question, RowQuestion):
            return self.question.stored(found)
        row = row_result(rows["model"], task, found)
        if self.groups:
            row = replace(row, group=self.groups.label(int(rows["model"].numbers.searchsorted(task))))
        return self.question.stored_row(self.question.redacted_row(row) if self.redacted else row)

    def typed_rows(self, stored: Callable[[], Iterable[Json]]) -> Iterable[RowResult[Any]]:
        assert isinstance(self.question, RowQuestion)
        return _Reread(self.question, stored)

    def section(self, stored: Callable[[], Iterable[Json]]) -> Section:
        """Its part of the report. Each call of `stored` gives the result of every planned task, in order."""
        found: Verdict | Unanswered | Summary[Any]
        groups = None
        if isinstance(self.question, RowQuestion):
            found = self.question.summarise(self.typed_rows(stored))
            groups = None if self.by is None else RowGroups(self.by, self.question, self.typed_rows(stored))
        else:
            (only,) = stored()
            found = self.question.read(only)
        count = None if self.rows is None else len(self.rows)
        return Section(
            name=self.name,
            question=self.question,
            found=found,
            resolved=self.resolved(),
            waiver=self.waiver,
            row_count=count,
            selected=self.selection.in_words(count, self.case_rows) if self.selection and count else None,
            redacted=self.redacted,
            left_out=self.left_out,
            case_rows=self.case_rows,
            groups=groups,
        )


class _Reread:
    """Rows that are read afresh for each pass over them, so that they are never all in memory."""

    def __init__(self, question: RowQuestion[Any], stored: Callable[[], Iterable[Json]]) -> None:
        self._question, self._stored = question, stored

    def __iter__(self) -> Iterator[RowResult[Any]]:
        return map(self._question.read_row, self._stored())


def grouping_column(entry: Mapping[str, Any], kind: str) -> str | None:
    """The `by` of a check, which may stand beside its kind's key or among that kind's options."""
    column = entry.get("by", entry[kind].get("by"))
    return None if column is None else str(column)


def row_result(rows: Rows, number: int, found: Any) -> RowResult[Any]:
    return RowResult(number, rows.id(number), rows.named(number), found)


def read_checks(case: Case, budget: Mapping[str, Any]) -> list[Check]:
    checks: dict[str, Check] = {}
    for index, entry in enumerate(case.document.content["checks"]):
        with case.document.at("checks", index):
            kinds = [key for key in entry if key in KINDS]
            if len(kinds) != 1:
                raise InputError(f"a check has exactly one of the keys {', '.join(KINDS)}")
            if entry["name"] in checks:
                raise InputError(f"two checks are named {entry['name']!r}; give each its own name")
        checks[entry["name"]] = Check(case, index, kinds[0], budget)
    return list(checks.values())


def _read_question(case: Case, index: int, kind: str) -> AnyQuestion:
    """Build the spec from the keys under `kind`, and those beside it. An error points to the line of its key."""
    entry, asking = case.document.content["checks"][index], question_class(kind)
    beside = without(entry, *_OWN_KEYS, kind)
    for key in beside:
        with case.document.at("checks", index, key):
            _require_owner(key, kind)
    with case.document.at("checks", index, kind):
        try:
            spec = asking.spec_class(**by_name(asking.spec_class, without(entry[kind], "by")), **beside)
            recorded = case.recorded(index)
            question = asking(spec, case) if recorded is None else asking.restated(spec, case, recorded)
        except BesideError as error:
            with case.document.at("checks", index, error.option):
                raise
        question.validate_as_check()
    return question


def _require_owner(key: str, kind: str) -> None:
    if key in options_beside(question_class(kind).spec_class):
        return
    for owner in KINDS:
        if option := options_beside(question_class(owner).spec_class).get(key):
            raise InputError(f"{option.help}, so it belongs to `{owner}` and not to `{kind}`")


def _first_budget(*levels: Mapping[str, Any]) -> tuple[float | None, int | None]:
    """The timeout and the nodes of the first level that gives either."""
    for level in levels:
        if "timeout" in level or "nodes" in level:
            return level.get("timeout"), int(level["nodes"]) if "nodes" in level else None
    return TIMEOUT, None


def _waiver(given: Json) -> Waiver:
    return Waiver(given["reason"], expires=str(read_day("expires", given["expires"])), on=str(today()))
