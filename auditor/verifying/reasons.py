"""What `principal_reasons` takes from a table: the reference values, and the reasons that were sent."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from auditor.case.case import read_texts
from auditor.case.supplied import name_of
from auditor.errors import InputError, printable
from auditor.model.space import Space
from auditor.questions.kinds.principal_reasons import PrincipalReasons, PrincipalReasonsSpec
from auditor.questions.question import AnyQuestion
from auditor.questions.records import Json
from auditor.tables.rows import Rows
from auditor.trusted.bundle.records import identical
from auditor.trusted.reading import Invalid, need, say
from auditor.verifying.wording import as_stored


class OtherTableError(Exception):
    """The check reads a table that the validator has not given."""


class _OwnTable:
    """What a question is put to: the evidence's model, and the validator's table."""

    redact_rows = False

    def __init__(self, source: Any, data: Mapping[str, Any], rows: Rows) -> None:
        self.spaces: Mapping[str, Space] = {"model": rows.space}
        self._source, self._data, self._rows = source, data, rows

    def add_model(self, source: Any) -> str:
        raise OtherTableError

    def further_rows(self, source: Any) -> Rows:
        raise OtherTableError

    def all_rows(self, about: str) -> Rows:
        return self._rows

    def cells_of(self, columns: Sequence[str]) -> list[Sequence[str]]:
        return read_texts(self._rows.space, self._source, self._data, columns)


def is_from_table(entry: Json, source: Any, data: Mapping[str, Any], rows: Rows) -> bool:
    """Require that a check of the report has what the table gives it. False if it rests on another table too."""
    if entry["kind"] != "principal_reasons":
        return True
    what = f"the check {say(entry['name'])}"
    spec = PrincipalReasonsSpec(**entry["given"][entry["kind"]])
    table = _OwnTable(source, data, rows)
    try:
        try:
            question, is_all = PrincipalReasons(spec, table), True
        except OtherTableError:  # what was sent is in this table all the same
            stated = rows.space.term_from_json(entry["asked"]["reference"])
            question, is_all = PrincipalReasons(replace(spec, reference_values=stated), table), False
    except InputError as error:
        raise Invalid(f"in {say(name_of(source))}, for {what}: {printable(error)}") from None
    same = identical(as_stored(question.asked()), entry["asked"])
    need(same, f"{what} has other reference values than those that {say(name_of(source))} gives")
    require_same_sent(question, entry, say(name_of(source)))
    return is_all


def require_same_sent(question: AnyQuestion, entry: Json, table: str) -> None:
    """Each row of the report's check has the reasons that the validator's table says it was sent."""
    if not isinstance(question, PrincipalReasons):
        return
    for row in entry["rows"]:
        if "given" in row:
            try:
                sent = question.sent_to(row["row"])
            except InputError as error:
                raise Invalid(f"in row {row['row']} of {table}: {printable(error)}") from None
            need(sent == row["given"], f"row {row['row']} of {table} was sent other reasons than the evidence says")
