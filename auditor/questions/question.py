"""A question is a spec put to particular models. Its constructor refuses whatever does not fit them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, Self, TypeVar

from auditor.algorithms.context import Context
from auditor.algorithms.sample import Encoded
from auditor.errors import InputError
from auditor.model.space import Row, Space
from auditor.model.term import Term
from auditor.questions.records import Json, from_json, redacted, to_json
from auditor.questions.results import (
    Input,
    Result,
    RowResult,
    Save,
    StatusSummary,
    Summary,
    Tally,
    Unanswered,
    Verdict,
    worst,
)
from auditor.questions.spec import Spec
from auditor.solvers.budget import Budget
from auditor.tables.groups import Groups
from auditor.tables.rows import Rows

R = TypeVar("R", bound=Result)
V = TypeVar("V", bound=Verdict)
Contexts = Mapping[str, Context]  # under the keys of `Models.spaces`


class RowsDigest(NamedTuple):
    """All that a question as `asked` says of the real rows that lie in its domain."""

    size: int
    sha256: str


class Models(Protocol):
    """What a question is put to: a case, or an `Auditor`."""

    @property
    def spaces(self) -> Mapping[str, Space]:
        """Under the key `model` and, if there is a previous model, `previous` and `pair`."""

    def add_model(self, source: Any) -> str:
        """Load a further model, and return its key in `spaces`."""

    @property
    def redact_rows(self) -> bool:
        """Whether no result and no certificate may show a row's values."""

    def all_rows(self, about: str) -> Rows | RowsDigest | None:
        """The real rows as a space reads them, or None with no table. Evidence has only their digest."""

    def further_rows(self, source: Any) -> Rows:
        """Those of another table, as the audited model reads them."""

    def cells_of(self, columns: Sequence[str]) -> list[Sequence[str]]:
        """These columns of the table, as text, each by the numbers of the rows."""


@dataclass(frozen=True)
class Work:
    """One task of a check, and all that its answer may depend on."""

    contexts: Contexts
    rows: Mapping[str, Rows]  # the case's table, as each space reads it; empty if it has none
    number: int  # of the row; 0 in a check about all inputs
    new_budget: Callable[[], Budget]  # its clock starts at the call, so compile first
    save: Save
    rows_are_private: bool  # then no witness may come from a row
    groups: Groups | None = None  # of the rows, if they are to be counted apart

    @property
    def context(self) -> Context:
        return self.contexts["model"]

    def real_rows(self, about: str = "model") -> Encoded | None:
        """All the case's rows, if it has a table."""
        return self.rows[about].X if about in self.rows else None

    def number_at(self, place: int | None, about: str = "model") -> int | None:
        """The number that the table gives to the row at this place among the `real_rows`."""
        return None if place is None else int(self.rows[about].numbers[place])

    def id_of(self, number: int | None, about: str = "model") -> str | None:
        return None if number is None else self.rows[about].id(number)

    def row(self, about: str = "model") -> Row:
        return self.rows[about][self.number]


class Question(ABC, Generic[R]):
    """It is pickled for workers, so it keeps no reference to its `Models`."""

    spec_class: ClassVar[type[Spec]]
    result_class: ClassVar[type[Any]]  # R
    about: ClassVar[str] = "model"  # the space of its claims
    needs_a_table: ClassVar[bool] = False  # it is about all inputs, and yet has no answer without real rows
    counts_rows: ClassVar[bool] = False  # then it takes `by`

    @abstractmethod
    def __init__(self, spec: Any, models: Models) -> None: ...

    @classmethod
    def restated(cls, spec: Any, models: Models, asked: Json) -> Self:
        """The question of verified evidence, which has no table. What it would take from one, it takes from `asked`."""
        return cls(spec, models)

    @property
    def kind(self) -> str:
        """Its key in a case, which is the name of its file."""
        return type(self).__module__.rpartition(".")[2]

    @abstractmethod
    def asked(self) -> Json:
        """The question as data, with every name resolved. The bundle checker matches certificates against it."""

    @abstractmethod
    def prepare(self, contexts: Contexts) -> None:
        """Compile the oracles, before any clock runs. An InputError here stops a run before it starts."""

    @property
    def indexes(self) -> int:
        """About how many indexes of the whole model `prepare` builds."""
        return 1

    @abstractmethod
    def answer(self, work: Work) -> R | Unanswered:
        """The result of one task. It must not depend on which tasks ran before."""

    @property
    def tests_a_limit(self) -> bool:
        """If not, nothing can pass or fail, and reports say `measured` in place of `proven`."""
        return True

    def validate_as_check(self) -> None:
        """Refuse what Python may ask, but a case may not: a check that no model could fail."""
        return

    def validate_groups(self) -> None:
        """Refuse `by`, unless the question counts rows."""
        if not self.counts_rows:
            raise InputError(f"`{self.kind}` counts no rows, so it takes no `by`; confine it to a group with `where`")

    def blank(self) -> Json:
        """The keys that a task which is `Unanswered` has in report.json, besides its own."""
        return {}

    def stored(self, found: R | Unanswered) -> Json:
        if isinstance(found, Unanswered):
            return self.blank() | to_json(found) | {"error": found.message}
        return to_json(found)

    def read(self, stored: Json) -> R | Unanswered:
        """The inverse of `stored`."""
        found: R | Unanswered = from_json(Unanswered if "error" in stored else self.result_class, stored)
        return found

    def misstatements(
        self, found: R | Unanswered, values: Input | None, term_of: Callable[[str], Term]
    ) -> Iterator[str]:
        """What is wrong in a stored result, of the text that the bundle checker passes over.

        `values` are the row's, and `term_of` gives the term of a certificate. The `literals` of a TermResult are
        checked without this.
        """
        return iter(())

    @property
    def is_recounted(self) -> bool:
        """Whether `audit verify`, given the table, holds its results to `counts_rightly`."""
        return False

    def counts_rightly(self, found: R, table: Rows, term_of: Callable[[str], Term]) -> bool:
        """Whether the table gives the coverage that a stored result reports."""
        raise NotImplementedError


class ModelQuestion(Question[V]):
    """A question about all inputs. It is one task, whose result is the verdict."""

    tries_real_rows: ClassVar[bool] = False  # whether `answer` reads `work.real_rows()`; its command then takes --rows


class RowQuestion(Question[R]):
    """A question that is put to each selected row, as a task of its own.

    If `answer` raises an InputError or an UndecidedError, that row is `Unanswered`, and the rest go on.
    """

    summary_class: ClassVar[type] = StatusSummary  # what `summarise` returns
    counts_rows = True

    @property
    def where(self) -> Term | None:
        """A term that confines the rows which are selected."""
        return None

    @property
    def other_models(self) -> list[str]:
        """The keys of the other spaces in which it reads its rows."""
        return []

    def blank(self) -> Json:
        return {"status": "undecided"} if issubclass(self.result_class, Verdict) else {}

    def status_of(self, found: R) -> str:
        """By default the result is a Verdict, and says."""
        assert isinstance(found, Verdict)
        return found.status

    def status_of_row(self, row: RowResult[R]) -> str:
        return row.found.status if isinstance(row.found, Unanswered) else self.status_of(row.found)

    def summarise(self, rows: Iterable[RowResult[R]]) -> Summary[R]:
        """By default the check has the status of its worst row. `rows` can be read more than once."""
        tally: Tally[R] = Tally()
        for row in rows:
            tally.add(row, self.status_of_row(row))
        return StatusSummary(status=worst(tally.statuses), tally=tally, statuses=dict(sorted(tally.statuses.items())))

    def needs_second_round(self, rows: Iterable[RowResult[R]]) -> bool:
        """Whether these results call for running every task once more."""
        return False

    def begin_second_round(self) -> None:
        """Called before that, and again when a run resumes within it."""
        return

    def redact(self, found: R) -> R:
        return redacted(found)

    def redacted_row(self, row: RowResult[R]) -> RowResult[R]:
        found = redacted(row.found) if isinstance(row.found, Unanswered) else self.redact(row.found)
        return replace(row, id=None, values=None, found=found)

    def stored_row(self, row: RowResult[R]) -> Json:
        grouped = {} if row.group is None else {"group": row.group}
        return {"row": row.number, "id": row.id, "values": row.values, **grouped, **self.stored(row.found)}

    def read_row(self, stored: Json) -> RowResult[R]:
        return RowResult(stored["row"], stored["id"], stored["values"], self.read(stored), stored.get("group"))


def nulls(*keys: str) -> Json:
    return dict.fromkeys(keys)


AnyQuestion = ModelQuestion[Any] | RowQuestion[Any]
