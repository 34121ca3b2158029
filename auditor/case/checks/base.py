"""What all checks share: a name, a budget, a selection of rows and a waiver."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import numpy as np

from auditor.algorithms.context import Context
from auditor.algorithms.phrases import leaves_out
from auditor.case.case import Case
from auditor.case.days import read_day, today
from auditor.case.selection import Selection
from auditor.errors import InputError
from auditor.model.space import Space
from auditor.solvers.budget import Budget
from auditor.tables.rows import Ints, Rows

Json = dict[str, Any]
TIMEOUT = 60


class Bench:
    """What one thread runs tasks with. The keys are those of `Case.spaces`."""

    def __init__(self, spaces: Mapping[str, Space], rows: Mapping[str, Rows], solver: str) -> None:
        self.contexts = {about: Context(space, solver) for about, space in spaces.items()}
        self.rows = rows


class Check(ABC):
    """Plans tasks, runs one, and concludes. It is pickled for workers, so it keeps no reference to the case.

    A task's result may depend on the check, the bench and the task, and never on which tasks ran before it.
    """

    kind: ClassVar[str]
    about: ClassVar[str] = "model"  # the space of its claims
    per_row: ClassVar[bool] = False  # then each task is a row's number, and each result a row of report.json
    blank: ClassVar[Json] = {}  # the facts of a task that has no answer

    def __init__(self, case: Case, index: int, budget: Mapping[str, Any]) -> None:
        entry = case.document.content["checks"][index]
        self.index, self.name = index, str(entry["name"])
        self.hidden = case.redact_rows  # then no witness may come from a row
        self.redacted = self.hidden and self.per_row
        self.reads: list[str] = []  # the other models that it puts its rows to
        self.given: Json = {key: value for key, value in entry.items() if key not in ("name", "rows", "waiver")}
        self.folder = "-".join([f"certificates/{index + 1}", *re.findall("[a-z0-9]{1,12}", self.name.lower())[:5]])
        levels = (budget, entry, case.defaults, {"timeout": TIMEOUT})
        level = next(level for level in levels if "timeout" in level or "nodes" in level)
        self.timeout, self.nodes = level.get("timeout"), int(level["nodes"]) if "nodes" in level else None
        with case.document.at("checks", index, "waiver", "expires"):
            self.waiver = _waiver(entry["waiver"]) if "waiver" in entry else None
        self.rows: Ints | None = None
        self.selection: Selection | None = None
        self.case_rows = case.row_count
        self.left_out = 0 if self.per_row else case.outside(self.about)  # a check per row reports each such row
        with case.document.at("checks", index, "rows"):
            if self.per_row and not self.case_rows:
                raise InputError(f"`{self.kind}` needs rows; name a table with `data`")
            if "rows" in entry and not self.per_row:
                raise InputError(f"`{self.kind}` is about all inputs, so it takes no `rows`; narrow it with `where`")
            if self.per_row:
                self.selection, self.rows = case.select(index)
        with case.document.at("checks", index, "gate"):
            if "gate" in entry and self.kind != "explain":
                raise InputError(f"a `gate` limits explanations, so it belongs to `explain` and not to `{self.kind}`")
        with case.document.at("checks", index, self.kind):
            self.asked = self.read(entry, case)

    @abstractmethod
    def read(self, entry: Json, case: Case) -> Json:
        """Validate the entry. Returns the question as data, which the bundle checker matches claims against."""

    @abstractmethod
    def prepare(self, bench: Bench) -> None:
        """Compile the oracles before any clock runs. An InputError here stops the run before it starts."""

    def plan(self) -> Ints:
        """The tasks, in rising order."""
        return np.zeros(1, np.int64) if self.rows is None else self.rows

    @abstractmethod
    def run(self, task: int, bench: Bench) -> Json:
        """The facts, with certificates, and with a `reason` where something is unfinished.

        In a check per row, an InputError or UndecidedError is reported for that row, and the rest go on.
        """

    def again(self, results: Iterable[Json]) -> bool:
        """Whether these results call for running every task once more, which the check is then ready for."""
        return False

    @abstractmethod
    def conclude(self, results: Iterable[Json]) -> Json:
        """`status`, a plain `sentence`, a few lines of `details`, and whatever else a page needs.

        `results` can be read once, and has the facts of every planned task, in order.
        """

    def budget(self) -> Budget:
        return Budget(self.timeout, self.nodes)

    def unanswered(self, reason: str, error: str) -> Json:
        return {**self.blank, "reason": reason, "error": error}

    def resolved(self) -> Json:
        """The check in case.json, but for its rows."""
        budget = {"timeout": self.timeout, "nodes": self.nodes}
        question = {"name": self.name, "kind": self.kind, "given": self.given, "asked": self.asked, "budget": budget}
        return question | {"selection": self.selection and self.selection.to_json()}

    def verdict(self, results: Iterable[Json]) -> Json:
        """The check in report.json, but for its rows. `outcome` is its status before any waiver."""
        found = self.conclude(results)
        status = outcome = found["status"]
        if self.left_out:
            found["sentence"] += f" {leaves_out(self.left_out, self.case_rows)}"
        if self.waiver:
            reason, expires = self.waiver["reason"], self.waiver["expires"]
            if self.waiver["on"] > expires:
                status, note = "refuted", f"Its waiver ({reason}) expired on {expires}; renew or remove it."
            elif outcome == "proven":
                note = f"It does not need its waiver ({reason})."
            else:
                status, note = "waived", f"Waived until {expires}: {reason}."
            found["sentence"] += f" {note}"
        count = None if self.rows is None else len(self.rows)
        shared = {"status": status, "outcome": outcome, "waiver": self.waiver, "row_count": count}
        selected = self.selection.in_words(count, self.case_rows) if self.selection and count else None
        shared |= {"redacted": self.redacted, "selected": selected, "left_out": self.left_out}
        return self.resolved() | found | shared


def _waiver(given: Json) -> Json:
    """A waiver holds through its last day, in UTC."""
    return {"reason": given["reason"], "expires": str(read_day("expires", given["expires"])), "on": str(today())}
