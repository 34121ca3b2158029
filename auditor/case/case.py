"""A case file with its models and table loaded, and its parity established."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

import numpy as np

from auditor.case.document import Document, Keys, listed
from auditor.case.mapping import CaseSource, read_case
from auditor.case.proposals import unstated_formulas, unstated_groups
from auditor.case.selection import Selection
from auditor.case.supplied import Supplied, name_of, spelled_out
from auditor.case.undeclared import undeclared_columns
from auditor.errors import InputError, at
from auditor.evidence.build import build
from auditor.evidence.manifest import sha256_of
from auditor.importers import load_model
from auditor.importers.parity import check_frame, check_logged, check_parity, untested_release
from auditor.importers.source import model_file
from auditor.importers.wrapping import WRAPPING_OPTIONS
from auditor.model.columns import fold
from auditor.model.linking import Rules
from auditor.model.model import Model
from auditor.model.own_space import own_space, rule_at_fault, space_beside
from auditor.model.recoding import as_before
from auditor.model.space import Space
from auditor.model.term import Term
from auditor.model.two_models import shared_space
from auditor.report.subject import (
    DescribedData,
    DescribedParity,
    ModelFile,
    PreviousModel,
    Subject,
    describe_comparison,
    describe_model,
    filled,
)
from auditor.tables.linked import read_for_space
from auditor.tables.rows import Ints, Rows, sampled
from auditor.tables.table import Table

IMPORT_OPTIONS = ("all_trees", "missing", "categories", "base", "objective", *WRAPPING_OPTIONS)
TABLE_OPTIONS = ("missing", "decimal", "encoding", "sheet")
_MODELS = {"model": "model", "previous": "previous model"}


class Case:
    """`spaces` and `rows` have the key `model` and, if the case names a previous model, `previous` and `pair`.

    `add_model` adds further keys. `models` has them all but `pair`, and each is the name of a file in the bundle.
    The `sources` take the place of its files. A `document` that is given was read with them.
    """

    def __init__(self, case: CaseSource, document: Document | None = None, sources: Supplied | None = None) -> None:
        self._supplied = sources or {}
        if document and not isinstance(case, Mapping):
            self.path, self.document = Path(case), document
        else:
            self.path, self.document = read_case(case, self._supplied)
        content = self.document.content
        self.name: str = content.get("name", self.path.stem)
        self.defaults: dict[str, Any] = content.get("defaults") or {}
        self.redact_rows: bool = content.get("redact_rows", False)
        self._entries = {"model": spelled_out(content["model"], "file")}
        if "previous" in self._entries["model"]:
            self._entries["previous"] = spelled_out(self._entries["model"]["previous"], "file")
        self._imported = {role: self._model(role) for role in self._entries}
        self._data = spelled_out(content.get("data", {}), "file")
        self.spaces = self._spaces(self._settings(), content.get("rules") or [])
        self.models = {role: self.spaces[role].model for role in self._entries}  # a previous model may be renamed
        self._logged = spelled_out(self._data.get("logged", {}), "column")
        self._tables: dict[str, Table] = {}
        self._further_notes: dict[str, list[str]] = {}  # on each other table that a check reads
        self._texts: dict[str, Sequence[str]] = {}  # the columns that checks have read as text
        self.rows: dict[str, Rows] = {}
        if self._data:
            for about in self.spaces:
                self._read_rows(about)

    def file(self, name: str) -> Path:
        """Paths are relative to the case file, and may be written with backslashes."""
        if "\0" in name:
            raise InputError("a file's name cannot hold a null character")
        return self.path.parent / name.replace("\\", "/")

    def _source(self, role: str) -> Any:
        """The file of `model`, `previous` or `data`, or the object that stands for it."""
        if role in self._supplied:
            return self._supplied[role]
        entry = self._data if role == "data" else self._entries[role]
        return self.file(entry["file"])

    def add_model(self, name: str) -> str:
        """Load a model that a guarantee reads, with its own view of the rows. Returns its key."""
        model = load_model(self.file(name))
        about = f"model-{model.sha256[:12]}"
        if about not in self.spaces:
            self.models[about] = model
            self.spaces[about] = Space(model)
            with at(f"for {name}"):
                self._read_rows(about)
        return about

    @property
    def row_count(self) -> int:
        return len(self.rows["model"]) if self.rows else 0

    def all_rows(self, about: str) -> Rows | None:
        """The case's rows as one space reads them; None if the case has no table."""
        return self.rows.get(about)

    def further_rows(self, source: str) -> Rows:
        """All the rows of another table, which is read with the options of `data`."""
        options = {key: value for key, value in self._data.items() if key in TABLE_OPTIONS and key != "sheet"}
        space, file = self.spaces["model"], self.file(source)
        table = read_table_for(space, file, options)
        rows = rows_of(space, table, options)
        notes = list(table.redacted_notes if self.redact_rows else table.notes)
        if rows.outside:
            notes.append(f"the domain leaves out {rows.outside:,} of its {len(rows):,} rows")
        self._further_notes[source] = [f"in {file.name}, {note}" for note in notes]
        return rows

    def cells_of(self, columns: Sequence[str]) -> list[Sequence[str]]:
        if unread := [column for column in columns if column not in self._texts]:
            self._texts |= zip(unread, read_texts(self.spaces["model"], self._source("data"), self._data, unread))
        return [self._texts[column] for column in columns]

    @property
    def unhashed_texts(self) -> list[Sequence[str]]:
        """The ids and the other text that was read from a frame, which has no hash of a file to cover them."""
        if not self._data or isinstance(self._source("data"), Path):
            return []
        return [self.rows["model"].ids or [], *self._texts.values()]

    def recorded(self, index: int) -> dict[str, Any] | None:
        """What the check at this position asked, if the case is rebuilt from evidence."""
        return None

    def outside(self, about: str) -> int:
        """How many of the case's rows a domain leaves out."""
        return self.rows[about].outside if about in self.rows else 0

    def select(self, index: int, within: Term | None = None) -> tuple[Selection | None, Ints]:
        """How the check at this position chooses its rows, and their numbers."""
        choice = self.document.content["checks"][index].get("rows", {})
        selection = Selection.read(choice, self.spaces["model"], within)
        numbers = selection.pick(self.rows["model"])
        if self.redact_rows and selection.ids is not None:
            selection = replace(selection, ids=[None] * len(selection.ids))
        return selection, numbers

    def place(self, row: int) -> str:
        """A row's name in messages."""
        return f"{name_of(self._source('data'))}: {self._tables['model'].place(row)}"

    def _model(self, role: str) -> Model:
        entry = self._entries[role]
        keys = ("model",) if role == "model" else ("model", "previous")
        with self.document.at(*keys, "file"):
            if role == "previous" and "previous" in entry:
                raise InputError("a previous model has no `previous` of its own")
            if role == "model" and "rename" in entry:
                raise InputError("`rename` gives a previous model's features new names, so it goes under `previous`")
            source = self._source(role)
            model = load_model(source, **{key: entry[key] for key in IMPORT_OPTIONS if key in entry})
        if "sha256" in entry:
            with self.document.at(*keys, "sha256"):
                _require_pinned(source, entry["sha256"])
        return model

    def _settings(self) -> dict[str, Any]:
        """The case's `features`, and then the columns of the table that formulas and rules read unannounced."""
        settings = self.document.content.get("features") or {}
        if not self._data:
            return settings
        features = [feature.name for model in self._imported.values() for feature in model.features]
        with self.document.at("data", "file"):
            table = self._source("data")
        return settings | undeclared_columns(self.document, features, table, self._data)

    def _spaces(self, settings: dict[str, Any], rules: Rules) -> dict[str, Space]:
        model, previous = self._imported["model"], self._imported.get("previous")
        with self._at_fault("model"):
            if not previous:
                return {"model": Space(model, settings, rules=rules)}
            pair = shared_space(model, previous, settings, self._entries["previous"].get("rename"), rules)
        spaces = {}
        for role, each in zip(self._entries, pair.models):
            with self._at_fault("features"), at(f"for the {_MODELS[role]} alone"):
                spaces[role] = own_space(each, pair, settings, rules)
        return {**spaces, "pair": pair}

    @contextmanager
    def _at_fault(self, *otherwise: str) -> Iterator[None]:
        """Put the line of the rule or the feature that an InputError is about in front of it, or else of these keys."""
        try:
            yield
        except InputError as error:
            with self.document.at(*_keys_at_fault(error, self.document.content) or otherwise):
                raise

    def _read_rows(self, about: str) -> None:
        logged = listed(self._logged.get("column"))
        with self._at_fault("data", "file"):
            source, space = self._source("data"), self.spaces[about]
            if self.models["model"].classes:  # the log may hold labels
                table = read_table_for(space, source, self._data, texts=logged, audited=self.spaces["model"])
            else:
                table = read_table_for(space, source, self._data, numbers=logged, audited=self.spaces["model"])
        self._tables[about] = table
        self.rows[about] = rows_of(space, table, self._data)

    def parity(self, role: str, quick: bool = False) -> DescribedParity:
        """Compare one model with its library, or with the log. A mismatch is an InputError.

        It uses the whole table and probes every split, unless it must be `quick`.
        """
        model, table = self._imported[role], self._tables.get(role)
        source = self._source(role)
        used = slice(len(model.features))  # the columns that the model does not use come last
        if table and self._logged and role == "model":
            column = self._logged["column"]
            with self.document.at("data", "logged"), at(name_of(self._source("data"))):
                log = table.numbers.get(column, table.extra.get(column))
                parity = check_logged(model, table.X[:, used], log, self._logged.get("output"))
        else:
            X = as_before(table.X[:, used], self.models[role], model) if table else None
            altered = table.altered if table else None
            parity = check_parity(source, model, X, altered=altered, quick=quick)
            if table and X is not None:
                check_frame(source, model, self._source("data"), X, table.altered)
        sentence = str(parity)
        if parity.method != "library" and (newer := untested_release(source)) and newer not in sentence:
            sentence += f"; {newer}"
        return cast(DescribedParity, {**asdict(parity), "sentence": sentence})

    def subject(self, solver: str) -> Subject:
        """What is audited, for the report. This tests the parity of each model."""
        subject: Subject = {
            "treeproof": version("treeproof"),
            "build": build(),
            "solver": solver,
            "parity": self.parity("model"),
            "previous": None,
            "data": self._describe_data(),
            "model": self._describe("model"),
            "domain": self.spaces["model"].domain_json,
        }
        if "pair" in self.spaces:
            previous = {**self._describe("previous"), **describe_comparison(self.spaces["pair"])}
            subject["previous"] = cast(PreviousModel, previous | {"parity": self.parity("previous")})
        return subject

    def _describe(self, role: str) -> ModelFile:
        source = self.origins["sources"][role]
        return {"file": source["file"], "file_sha256": source["file_sha256"], **describe_model(self.spaces[role])}

    def _describe_data(self) -> DescribedData | None:
        data = self.origins["data"]
        if not data:
            return None
        described = {
            "file": data["file"],
            "file_sha256": data["file_sha256"],
            "table_rows": data["table_rows"],
            "id": data["id"],
            "rows": self.row_count,
            "outside": self.outside("model"),
            "notes": self.notes,
            **filled(agreement=self.agreement, warnings=self.warnings),
        }
        return cast(DescribedData, described)

    @property
    def notes(self) -> list[str]:
        """What reading the table respelled, dropped or took as unseen. Each model reads it in its own way."""
        tables = self._tables.items()
        own = _by_reader({about: table.redacted_notes if self.redact_rows else table.notes for about, table in tables})
        return own + [note for notes in self._further_notes.values() for note in notes]

    @property
    def agreement(self) -> list[str]:
        """How the table agrees with each formula and each rule."""
        sentences = {
            about: [note.redacted if self.redact_rows else note.text for note in table.agreement]
            for about, table in self._tables.items()
        }
        return _by_reader(sentences)

    @cached_property
    def warnings(self) -> list[str]:
        """One for each column of a model that is a function of others in the table, and yet has no formula.

        One-hot columns that are no group only widen the domain of most claims, but they change what is a reason.
        """
        if not self._tables:
            return []
        about = "pair" if "pair" in self.spaces else "model"
        warnings = unstated_formulas(self.spaces[about], self._tables[about].X)
        if any("principal_reasons" in check for check in self.document.content["checks"]):
            warnings += unstated_groups(self.spaces["model"], self._tables["model"].X)
        return warnings

    @cached_property
    def origins(self) -> dict[str, Any]:
        """Where the models and the rows came from, and the reason codes, for case.json."""
        sources = {role: self._identity(role) for role in self._entries}
        codes = {role: {v.name: v.code for v in self.spaces[role].variables if v.code is not None} for role in sources}
        data = None
        if given := self._data:
            data = self._identity("data") | {"table_rows": len(self._tables["model"]), "id": given.get("id")}
            data |= {"sample": given.get("sample"), "seed": given.get("seed", 0)}
            data["options"] = {key: given[key] for key in TABLE_OPTIONS if key in given}
        return {"sources": sources, "codes": codes, "data": data}

    def _identity(self, role: str) -> dict[str, Any]:
        """A fitted object has only the hash of its imported form, and a frame has none."""
        source = self._source(role)
        if isinstance(source, Path):
            file = source if role == "data" else model_file(source)
            return {"file": file.name, "file_sha256": sha256_of(file)}
        return {"file": name_of(source), "file_sha256": None if role == "data" else self.models[role].sha256}


def _require_pinned(source: Any, digest: str) -> None:
    if not isinstance(source, Path):
        raise InputError("`sha256` pins a file, and this model is an object; give that file, or remove the key")
    if digest.lower() != (found := sha256_of(model_file(source))):
        raise InputError(f"{source} is not the pinned model: its SHA-256 is {found}")


def _keys_at_fault(error: InputError, content: Mapping[str, Any]) -> Keys:
    """Those of the rule, the formula or the feature that the error names first; empty if it names none."""
    if (place := rule_at_fault(error)) is not None:
        return "rules", place
    message, settings = fold(str(error)), content.get("features") or {}
    mentions = {name: message.find(fold(f"feature {name!r}")) for name in settings}
    if named := [name for name in settings if mentions[name] >= 0]:
        name = min(named, key=mentions.__getitem__)
        return ("features", name, "formula") if "formula" in settings[name] else ("features", name)
    return ("features",) if "`features`" in message else ()


def _by_reader(notes: Mapping[str, Sequence[str]]) -> list[str]:
    """Each note once. One that the audited model does not have says which space has it."""
    readers: dict[str, str] = {}
    for about, own in notes.items():
        for note in own:
            readers.setdefault(note, about)
    prefixes = {"model": "", "previous": "for the previous model, ", "pair": "for the two models, "}
    return [prefixes.get(about, "for the quantile model, ") + note for note, about in readers.items()]


def read_table_for(
    space: Space,
    source: Any,
    data: Mapping[str, Any],
    texts: Sequence[str] = (),
    numbers: Sequence[str] = (),
    audited: Space | None = None,
) -> Table:
    """As a case's `data` says, with these further columns.

    A quantile model has no formulas of its own, and takes those of the `audited` space.
    """
    options = {key: data[key] for key in TABLE_OPTIONS if key in data}
    options["missing"] = listed(data.get("missing"))
    extra = [*listed(data.get("id")), *texts]
    options |= {"extra": extra, "numbers": numbers, "keep_unseen": True}
    if audited and audited.links and not space.links and (reader := space_beside(space.model, audited)).links:
        table = read_for_space(source, reader, **options)
        return replace(table, X=table.X[:, : len(space.features)], features=space.features)
    return read_for_space(source, space, **options)


def read_texts(space: Space, source: Any, data: Mapping[str, Any], columns: Sequence[str]) -> list[Sequence[str]]:
    """These columns of the table that a case's `data` describes, as text."""
    table = read_table_for(space, source, data, texts=columns)
    return [table.extra[column] for column in columns]


def rows_of(space: Space, table: Table, data: Mapping[str, Any]) -> Rows:
    """The table's rows, or the sample of them that a case's `data` asks for."""
    numbers = sampled(np.arange(len(table)), data.get("sample"), data.get("seed", 0))
    X = table.X if len(numbers) == len(table) else table.X[numbers]
    return Rows(space, X, numbers, table.extra.get(data.get("id", "")))
