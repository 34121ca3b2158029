"""case.json: the models and their domains, the questions, and the rows that they are asked of."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Protocol

from auditor.trusted.bundle.files import read_document
from auditor.trusted.bundle.questions import CheckQuestion, Spaces, not_negative
from auditor.trusted.bundle.records import Record
from auditor.trusted.bundle.same_row import readings, require_same_row
from auditor.trusted.bundle.selection import (
    MOST_ROWS,
    Selection,
    TableOutline,
    read_selection,
    require_selected,
    sample_of,
)
from auditor.trusted.certificates import Checker
from auditor.trusted.reading import Invalid, distinct, fields, need, say, typed
from auditor.trusted.space import Input, Space

RowValues = dict[int, Input | None]  # by a row's number, as one model reads it; None if that model cannot
ADDED_KEYS = ("sources", "codes", "data")  # the first release wrote none of these, and no `selection`


class KindReader(Protocol):
    """What it takes to read a check of some kind. The kinds build on this file, so their table is passed in."""

    @property
    def per_row(self) -> bool: ...

    def read(self, asked: Record, spaces: Spaces, /) -> CheckQuestion: ...


@dataclass(frozen=True)
class Waiver:
    reason: str
    expires: date
    on: date  # the day of the run


@dataclass(frozen=True)
class Check:
    stated: dict[str, Any]  # as it was written
    name: str
    kind: str
    question: CheckQuestion  # what the reader for its kind returned
    waiver: Waiver | None
    rows: list[int] | None  # None for a check about all inputs
    selection: Selection | None
    redacted: bool  # it is a check per row, and the evidence leaves out its rows' values and certificates


@dataclass(frozen=True)
class ResolvedCase:
    stated: dict[str, Any]  # as it was written
    spaces: Spaces
    table: TableOutline | None
    checks: list[Check]
    values: dict[str, RowValues]  # for each model

    @property
    def is_first_release(self) -> bool:
        return not any(key in self.stated for key in ADDED_KEYS)

    @property
    def model_files(self) -> set[str]:
        return {f"{about}.json" for about in self.spaces if about != "pair"}


def read_case(folder: Path, hashes: dict[str, str], checker: Checker, kinds: Mapping[str, KindReader]) -> ResolvedCase:
    case = read_document(folder, "case.json", "treeproof-resolved-case")
    typed(case.take("name"), str)
    redacted = typed(case.take("redacted"), bool)
    spaces = read_spaces(case.take("spaces"), folder, hashes, checker)

    has_added_keys = any(key in case for key in ADDED_KEYS)
    table = None
    if has_added_keys:
        read_sources(case.take("sources"), case.take("codes"), spaces)
        table = read_table(case.take("data"))
    checks = [read_check(entry, kinds, spaces, redacted, has_added_keys) for entry in case.parts("checks")]
    need(checks, "the case has no checks")
    distinct([check.name for check in checks], str)

    values = read_values(case.take("rows"), case.take("other_rows"), checks, spaces)
    require_same_rows(values, spaces, table.gaps if table else [])
    for check in checks:
        if check.rows and check.selection:
            if table is None:
                raise Invalid("a check has rows, and the case no table")
            require_selected(check.rows, check.selection, table, spaces["model"], values["model"])
    case.close()
    return ResolvedCase(case.stated, spaces, table, checks, values)


def read_spaces(stated: Any, folder: Path, hashes: dict[str, str], checker: Checker) -> Spaces:
    spaces = {}
    for about, entry in typed(stated, dict).items():
        need(re.fullmatch("model|previous|pair|model-[0-9a-f]{12}", about), f"case.json has the space {say(about)}")
        digests, domain = fields(entry, "models", "domain")
        names = ["model.json", "previous.json"] if about == "pair" else [f"{about}.json"]
        need(digests == [hashes.get(name) for name in names], "case.json has the wrong `models`")
        spaces[about] = checker.space(digests, domain, folder / "case.json")
        if about.startswith("model-"):
            need(about == f"model-{digests[0][:12]}" and is_unrestricted(spaces[about]), "a quantile model is altered")
    need("model" in spaces and ("previous" in spaces) == ("pair" in spaces), "case.json lacks a space")
    if "pair" in spaces:
        require_comparable(spaces["pair"])
    return spaces


def is_unrestricted(space: Space) -> bool:
    """Whether the domain is all that the model accepts."""
    if space.has_constraints:
        return False
    for entry in space.domain:
        feature = space.model(0).features.get(entry["name"])
        if feature is None or entry["missing"] != feature.missing:
            return False
        if "range" in entry and (entry["range"] != [None, None] or entry["integer"]):
            return False
        if "range" not in entry and (frozenset(entry["categories"]), entry["other"]) != (feature.labels, feature.other):
            return False
    return True


def require_comparable(pair: Space) -> None:
    """Equal scores must mean the same class and, unless a link is a chain, equal predictions."""
    model, previous = pair.models
    need(model.link.compares_with(previous.link), "the models' links differ")
    places = {str(label): place for place, label in enumerate(previous.classes)}
    in_place = all(places.get(str(label), place) == place for place, label in enumerate(model.classes))
    need(in_place, "the models list their classes in different places")


def read_sources(sources: Any, codes: Any, spaces: Spaces) -> None:
    """Checks the form of the models' source files and of the user's reason codes. The report must repeat both."""
    roles = [role for role in ("model", "previous") if role in spaces]
    for role, source, own_codes in zip(roles, fields(sources, *roles), fields(codes, *roles)):
        file, digest = fields(source, "file", "file_sha256")
        for text in (file, digest, *typed(own_codes, dict).values()):
            typed(text, str)
        need(own_codes.keys() <= spaces[role].index.keys(), "a reason code is for no variable")


def read_table(stated: Any) -> TableOutline | None:
    if stated is None:
        return None
    _, _, rows, sample, seed, _, options = fields(
        stated, "file", "file_sha256", "table_rows", "sample", "seed", "id", "options"
    )
    for key, value in typed(options, dict).items():
        is_text = key in ("decimal", "encoding", "sheet") and type(value) is str
        need(is_text or key == "missing", "a table's option is unknown")
    gaps = options.get("missing", [])
    if not isinstance(gaps, list):
        gaps = [gaps]
    need(0 < typed(rows, int) <= MOST_ROWS, "the table has no rows, or too many")
    numbers = sample_of(range(rows), sample, seed)
    return TableOutline(rows, seed, numbers, gaps)


def read_check(
    entry: Record, kinds: Mapping[str, KindReader], spaces: Spaces, redacted: bool, has_selection: bool
) -> Check:
    name = typed(entry.take("name"), str)
    kind = typed(entry.take("kind"), str)
    entry.what = f"in case.json, the check {say(name)}"
    need(kind in kinds, f"{entry.what} is of an unknown kind")
    question = kinds[kind].read(entry.part("asked", f"in case.json, the question of {say(name)}"), spaces)
    typed(entry.take("given"), dict)
    budget = {"memory": None} | typed(entry.take("budget"), dict)  # that key is there only if the user set it
    for limit in fields(budget, "timeout", "nodes", "memory"):
        not_negative(limit)

    rows = selection = None
    if kinds[kind].per_row:
        rows = [typed(n, int) for n in typed(entry.take("rows"), list)]
        need(rows and rows[0] >= 0 and rows == sorted(set(rows)), "a check selects no rows, or one twice")
        if has_selection:
            selection = read_selection(entry.take("selection"), spaces["model"], redacted)
    else:
        entry.confirm(rows=None)
        if has_selection:
            entry.confirm(selection=None)
    waiver = read_waiver(entry.take("waiver"))
    return Check(entry.stated, name, kind, question, waiver, rows, selection, redacted=redacted and rows is not None)


def read_waiver(stated: Any) -> Waiver | None:
    if stated is None:
        return None
    reason, expires, on = fields(stated, "reason", "expires", "on")
    return Waiver(typed(reason, str), read_date(expires), read_date(on))


def read_date(text: Any) -> date:
    need(re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", typed(text, str)), f"{say(text)} is no date such as 2030-12-31")
    return date.fromisoformat(text)


def models_read_by(check: Check) -> list[str]:
    """The models that a check puts its rows to, and whose reading of those rows case.json must therefore hold."""
    if check.rows is None or check.redacted:
        return []
    return ["model", *check.question.other_models]


def read_values(rows: Any, other_rows: Any, checks: list[Check], spaces: Spaces) -> dict[str, RowValues]:
    """Each model's reading of the rows. It must have exactly the rows that some check puts to it."""
    others = [about for about in spaces if about not in ("model", "pair")]
    values: dict[str, RowValues] = {}
    for about, stated in zip(["model", *others], [rows, *fields(other_rows, *others)]):
        numbers: set[int] = set()
        for check in checks:
            if check.rows and about in models_read_by(check):
                numbers.update(check.rows)
        need(typed(stated, dict).keys() == set(map(str, numbers)), "case.json does not have the rows of its checks")
        values[about] = {n: stated[str(n)] for n in sorted(numbers)}
        for x in values[about].values():
            need(x is None or typed(x, dict).keys() == spaces[about].index.keys(), "a row has the wrong features")
    return values


def require_same_rows(values: dict[str, RowValues], spaces: Spaces, gaps: list[Any]) -> None:
    for about in values.keys() - {"model"}:
        for number, y in values[about].items():
            x = values["model"][number]
            if x is not None and y is not None:
                require_same_row(number, readings(spaces["model"], x), readings(spaces[about], y), gaps)
