"""The records that several kinds of question share. A certificate appears in one as the name of its file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

from auditor.algorithms.evaluate import AnyRange
from auditor.evidence.certificate import Certificate
from auditor.model.feature import Label, Value
from auditor.questions.records import Omitted, Public, Unstored, parts_of

R = TypeVar("R", bound="Result")
Input = dict[str, Value]
Ends = Sequence[float | None]  # of an interval; None is no limit
WORST_FIRST = ("refuted", "undecided", "proven")
UNFINISHED = {  # each `reason` that a result can give, in words
    "timeout": "the time ran out",
    "nodes": "the budget of nodes ran out",
    "memory": "the memory limit was reached",
    "interrupted": "the run was interrupted",
    "rounding": "the answer lies within the library's rounding error",
    "blurred": "the model's leaves differ so much in size that rounding can hide an effect",
    "pinned": "a literal is pinned",
    "input": "the values lie outside the domain or break the guarantee",
    "outside": "the prediction lies outside the quantile model's interval",
}
_SHOWN = 3  # rows of each status in the details of a check


def worst(statuses: Iterable[str]) -> str:
    return min(statuses, key=WORST_FIRST.index)


class Save(Protocol):
    def __call__(self, certify: Callable[[], Certificate | None], *labels: str | int) -> str | None:
        """Keep the certificate that `certify` makes, if any and if it is wanted, and return the name of its file.

        The `labels` tell one task's certificates apart: ("previous", "bound") gives row-7-previous-bound.json.
        `certify` may be called later, or never.
        """


def new_name(stem: str, labels: Sequence[str | int], taken: Container[str]) -> str:
    """That of a certificate's file."""
    name = "-".join([stem, *map(str, labels)]) + ".json"
    if name in taken:
        raise ValueError(f"one task saves two certificates as {name}; pass `save` a label for each")
    return name


class Certificates:
    """Collects those of one task, under the names of their files."""

    def __init__(self, stem: str) -> None:
        self._stem = stem
        self._by_name: dict[str, Certificate] = {}

    def save(self, certify: Callable[[], Certificate | None], *labels: str | int) -> str | None:
        certificate = certify()
        if certificate is None:
            return None
        name = new_name(self._stem, labels, self._by_name)
        self._by_name[name] = certificate
        return name

    def named_by(self, found: Result | Unanswered) -> dict[str, Certificate]:
        """A task may fail after it has saved some. Its result then names none, and they are not kept."""
        return {} if isinstance(found, Unanswered) else self._by_name


def save_nothing(certify: Callable[[], Certificate | None], *labels: str | int) -> None:
    """For a result that is only to be worded."""


@dataclass(frozen=True, kw_only=True)
class Result:
    """What one task found. Each kind adds its own fields."""

    reason: Public[str | None]  # why it is unfinished
    certificate: str | None  # the file, relative to the report


@dataclass(frozen=True, kw_only=True)
class Verdict(Result):
    """A result that passes or fails."""

    status: Public[str]  # proven, refuted or undecided


@dataclass(frozen=True)
class Unanswered:
    """What stands for the result of a task that could not be done."""

    reason: Public[str]
    error: str | None  # which may quote the row
    prediction: Public[Omitted[float | None]] = None  # for the reason `outside`, with the interval that it missed
    interval: Public[Omitted[Ends | None]] = None

    status: ClassVar[str] = "undecided"
    certificate: ClassVar[None] = None

    def __post_init__(self) -> None:
        if self.reason not in UNFINISHED:  # as in a report that has been edited
            raise ValueError(f"{self.reason!r:.40} is no reason for a task to have no answer")

    @classmethod
    def interrupted(cls) -> Unanswered:
        return cls("interrupted", UNFINISHED["interrupted"])

    @property
    def message(self) -> str:
        return self.error or UNFINISHED[self.reason]


@dataclass(frozen=True, kw_only=True)
class TermResult(Result):
    """A result that spells out the term of its certificate. `audit verify` holds every one to that certificate."""

    literals: Sequence[str] | None

    about: ClassVar[str] = "model"  # the space of the term


@dataclass(frozen=True, kw_only=True)
class RangeResult(TermResult):
    """[lower, upper] holds the prediction wherever the literals hold."""

    lower: float
    upper: float
    exact: bool
    attained: Sequence[float]  # the lowest and the highest prediction found
    witnesses: Sequence[Input]  # that give those two
    allowance: float
    units: str

    @classmethod
    def of(cls, found: AnyRange, certificate: str | None, **more: Any) -> Self:
        return cls(
            reason=found.reason,
            certificate=certificate,
            literals=found.term.literals,
            lower=found.lower,
            upper=found.upper,
            exact=found.exact,
            attained=found.attained,
            witnesses=found.witnesses,
            allowance=found.allowance,
            units=found.units,
            **more,
        )


@dataclass(frozen=True)
class Standing:
    """A row's own prediction, and the interval that it is asked about."""

    prediction: Public[float]
    interval: Public[Ends]
    units: Public[str]  # output, score, or margin: the lead in score over the nearest rival class
    decision: Public[Label | None]  # the class, for a decision of a classifier

    @property
    def is_one_point(self) -> bool:
        low, high = self.interval
        return low is not None and low == high


@dataclass(frozen=True)
class Change:
    """An input near a row. All four are None if none was found."""

    changes: Input | None  # the features that differ from the row, with their new values
    features: Public[Sequence[str] | None]  # their names
    witness: Input | None  # the whole input
    witness_prediction: Public[float | None]

    @classmethod
    def between(
        cls, row: Input, witness: Input | None, prediction: float | None, computed: Container[str] = ()
    ) -> Change:
        """The `computed` features only follow the others, so they are in the witness and not among the changes."""
        if witness is None:
            return cls(None, None, None, None)
        changes = {name: value for name, value in witness.items() if value != row[name] and name not in computed}
        return cls(changes, list(changes), witness, prediction)


@dataclass(frozen=True)
class RowResult(Generic[R]):
    """One row of a check. A row that is redacted has no `id` and no `values`."""

    number: int
    id: str | None
    values: Input | None  # also None if the row cannot be decoded
    found: R | Unanswered
    group: str | None = None  # if the check has `by`


@dataclass
class Tally(Generic[R]):
    """The rows of a check, counted, and the first few of each status."""

    statuses: Counter[str] = field(default_factory=Counter)
    unproven: Counter[str] = field(default_factory=Counter)  # the undecided rows, by reason
    unfinished: set[str] = field(default_factory=set)  # the reason of each part of any row that gives one
    first: dict[str, list[RowResult[R]]] = field(default_factory=lambda: {status: [] for status in WORST_FIRST})

    def add(self, row: RowResult[R], status: str) -> None:
        self.statuses[status] += 1
        self.unfinished |= unfinished_in(row.found)
        if status == "undecided":
            self.unproven[row.found.reason or "rounding"] += 1
        if len(self.first[status]) < _SHOWN:
            self.first[status].append(row)

    @property
    def rows(self) -> int:
        return self.statuses.total()


@dataclass(frozen=True, kw_only=True)
class Summary(Generic[R]):
    """What the rows of a check add up to."""

    status: str
    tally: Unstored[Tally[R]]


@dataclass(frozen=True, kw_only=True)
class StatusSummary(Summary[R]):
    statuses: dict[str, int]  # rows by status


def unfinished_in(found: object) -> set[str]:
    """The `reason` of each part of a result that gives one."""
    parts = (part for part in parts_of(found) if isinstance(part, Result | Unanswered))
    return {part.reason for part in parts if part.reason}
