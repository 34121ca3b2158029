"""What the wording of a kind must supply. The terminal, Markdown, JUnit, the page and Python all use it.

`audit verify` words the checked results again, and requires the same text. So words may depend on the question and
its results, and on nothing else.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import IntEnum
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from auditor.model.feature import Label
from auditor.questions.question import ModelQuestion, RowQuestion
from auditor.questions.records import Json, to_json
from auditor.questions.results import Ends, Result, RowResult, Standing, Summary, Unanswered, Verdict
from auditor.report import words
from auditor.report.wording.breakdown import Table

OfModel = TypeVar("OfModel", bound=ModelQuestion[Any])
OfRows = TypeVar("OfRows", bound=RowQuestion[Any])
R = TypeVar("R", bound=Result)
S = TypeVar("S", bound=Summary[Any])
V = TypeVar("V", bound=Verdict)


class Failure(NamedTuple):
    """One row or input that counts against a check, as the top of the page shows it."""

    text: str  # in lower case, with no full stop
    proofs: list[str]  # the certificates that show it


class ModelWording(ABC, Generic[OfModel, V]):
    """For a question about all inputs. Each of the three verdicts has its sentence."""

    template: ClassVar[str] = "plain"  # of templates/kinds/; this one lists the `details`

    def __init__(self, question: OfModel) -> None:
        self.question = question

    @abstractmethod
    def proven(self, found: V) -> str: ...

    def refuted(self, found: V) -> str:
        """A kind that only measures needs none."""
        raise NotImplementedError(f"{type(self).__name__} has no sentence for a refuted check")

    @abstractmethod
    def undecided(self, reason: str | None) -> str: ...

    def lines(self, found: V) -> list[str]:
        """A few lines to go under the sentence, in lower case and with no full stop."""
        return []

    def tables(self, found: V) -> list[Table]:
        """Counts of real rows, for the page."""
        return []

    def counter_example(self, found: V) -> str:
        """For the top of the page, if the check is refuted: by default the first of its `lines`."""
        return next(iter(self.lines(found)), "")

    def sentence(self, found: V | Unanswered) -> str:
        if isinstance(found, Unanswered) or found.status == "undecided":
            return self.undecided(found.reason)
        return self.proven(found) if found.status == "proven" else self.refuted(found)

    def details(self, found: V | Unanswered) -> list[str]:
        return [] if isinstance(found, Unanswered) else self.lines(found)

    def stored(self, found: V | Unanswered) -> Json:
        """The result as report.json has it. A kind may add text, which its rule in the checker must pass over."""
        return self.question.stored(found)


class Urgency(IntEnum):
    """The page lists rows in this order."""

    FAILS = 0
    OPEN = 1
    LET_THROUGH = 2  # it fails or is open, and the check allows for that
    PASSES = 3


class Mark(NamedTuple):
    urgency: Urgency
    word: str  # on the row's badge; empty for none
    note: str = ""  # beside the badge


MARKS = {
    "refuted": Mark(Urgency.FAILS, "refuted"),
    "undecided": Mark(Urgency.OPEN, "undecided"),
    "proven": Mark(Urgency.PASSES, ""),
}


class Picture(NamedTuple):
    """What the page draws of one row, on a scale."""

    prediction: float
    interval: Ends | None = None  # that was asked
    units: str = "output"
    decision: Label | None = None
    changed_to: float | None = None  # the prediction after a change
    bounds: Ends | None = None  # that an explanation guarantees
    exact: bool = True  # they are attained
    size: int | None = None  # of that explanation
    imprecision: float | None = None

    @classmethod
    def of(cls, standing: Standing, **more: Any) -> Picture:
        return cls(standing.prediction, standing.interval, standing.units, standing.decision, **more)

    @property
    def numbers(self) -> list[float | None]:
        return [*(self.interval or ()), *(self.bounds or ()), self.prediction, self.changed_to]


class RowWording(ABC, Generic[OfRows, R, S]):
    """For a question that is put to each row. A redacted result has None in each field that is not `Public`."""

    template: ClassVar[str] = "plain"  # of templates/kinds/; this one gives each row's `finding`

    def __init__(self, question: OfRows) -> None:
        self.question = question

    @abstractmethod
    def sentence(self, summary: S) -> str: ...

    @abstractmethod
    def finding(self, found: R) -> str:
        """One row's result in a few words, to follow "row 7: "."""

    def line(self, row: RowResult[R]) -> str:
        if isinstance(row.found, Unanswered):
            return f"{words.named(row)} is undecided: {row.found.message}"
        return f"{words.named(row)}: {self.finding(row.found)}"

    def details(self, summary: S) -> list[str]:
        """A few lines to go under the sentence: by default the first rows that are not proven."""
        first = summary.tally.first
        return [self.line(row) for row in (*first["refuted"], *first["undecided"])]

    def failure(self, row: RowResult[R], summary: S) -> Failure:
        """What is wrong with a row that is marked as failing or open."""
        certificate = row.found.certificate
        is_refuted = self.question.status_of_row(row) == "refuted"
        return Failure(self.line(row), [certificate] if certificate and is_refuted else [])

    def stored(self, summary: S) -> Json:
        """The summary as report.json has it."""
        return to_json(summary)

    def marker(self, summary: S) -> Callable[[RowResult[R]], Mark]:
        """The function that says how the page marks a row."""
        return lambda row: MARKS[self.question.status_of_row(row)]

    def picture(self, found: R) -> Picture | None:
        return None
