"""What all that `Auditor` returns has in common."""

from __future__ import annotations

from dataclasses import astuple
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import pandas as pd

from auditor.algorithms.sample import RowCount
from auditor.api import frames
from auditor.questions.question import AnyQuestion
from auditor.questions.records import Json
from auditor.report import notebook, words
from auditor.report.lines import Line
from auditor.report.wording import wording_of

F = TypeVar("F")


class Found(Generic[F]):
    """Shows the attributes of `found` as its own. A subclass declares the public ones, as annotations.

    Its `_lines` give the frame and, under its `_heading`, the display.
    """

    _index: pd.Index[Any] | None = None  # the label of the row that it is about, if any

    def __init__(self, found: F) -> None:
        self._found = found

    if not TYPE_CHECKING:  # so that a type checker knows only the attributes that are declared

        def __getattr__(self, name: str) -> Any:
            if name.startswith("__") or name == "_found":  # as when it is copied, and has no `_found` yet
                raise AttributeError(name)
            return getattr(self._found, name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *dir(self._found)})

    def _lines(self) -> list[Line]:
        raise NotImplementedError

    def _heading(self) -> tuple[str | None, str]:
        """The verdict, if there is one, and the sentence."""
        raise NotImplementedError

    def to_frame(self) -> pd.DataFrame:
        """As a pandas frame. The lines of an answer about one row have that row's label."""
        lines = self._lines()
        return frames.frame(lines, None if self._index is None else self._index.repeat(len(lines)))

    def _repr_html_(self) -> str:
        return notebook.result(*self._heading(), notebook.frame(self.to_frame(), with_index=False))


class Counted(RowCount):
    """Printed, it is a sentence."""

    @classmethod
    def of(cls, rows: RowCount | None) -> RowCount | None:
        return cls(*astuple(rows)) if rows else None

    def __str__(self) -> str:
        affected = words.stated(words.affected(self, "are affected"))
        return f"{words.leaves_out(self.outside, self.given)} {affected}" if self.outside else affected


def attributes(answer: object, *names: str) -> Json:
    return {name: getattr(answer, name) for name in names}


def verdict_of(question: AnyQuestion, status: str) -> str:
    """The word that people see. As in a report, a question that has no limit to test is only `measured`."""
    return "measured" if status == "proven" and not question.tests_a_limit else status


def in_words(question: AnyQuestion, found: Any, rows: RowCount | None = None) -> str:
    """The sentence that a report gives for a result or a summary, and then its details."""
    wording = wording_of(question)
    sentences = [wording.sentence(found)]
    if rows and rows.outside:
        sentences.append(words.leaves_out(rows.outside, rows.given))
    return " ".join(sentences + [words.stated(line) for line in wording.details(found)])
