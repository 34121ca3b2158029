"""What reading a table respelled, dropped or took as unseen, in sentences for the user."""

from __future__ import annotations

import inspect
import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from auditor.errors import printable

MOST_SHOWN = 5  # values or row numbers in one note


@dataclass(frozen=True)
class Note:
    text: str
    redacted: str  # the same without the values of cells


class Notes:
    """Collects the notes on one table, and the rows in which a cell was respelled or taken as unseen."""

    def __init__(self, rows: int) -> None:
        self.found: list[Note] = []
        self.altered = np.zeros(rows, bool)

    def on_cells(
        self,
        column: object,
        rows: NDArray[np.bool_],
        action: str,
        values: Sequence[str] = (),
        remedy: str = "",
        *,
        alters: bool = True,
    ) -> None:
        """Note an `action`, such as "respelled {}", on the cells of a column in these `rows`, if there are any."""
        numbers = np.flatnonzero(rows)
        if not len(numbers):
            return
        if alters:
            self.altered |= rows
        done = action.format(counted(len(numbers), "cell"))
        self.found.append(note(f"column {column!r}: {done}", values, numbered("row", numbers), remedy))

    def sentences(self) -> tuple[str, ...]:
        return tuple(each.text for each in self.found)

    def redacted_sentences(self) -> tuple[str, ...]:
        return tuple(each.redacted for each in self.found)


def note(fact: str, values: Sequence[str] = (), place: str = "", remedy: str = "") -> Note:
    """As "fact: values (place); remedy". Only `values` may quote cells: the rest goes into redacted reports."""
    quoted = f": {first_few(values)}" if values else ""
    ending = f" ({place})" if place else ""
    if remedy:
        ending += f"; {remedy}"
    return Note(fact + quoted + ending, fact + ending)


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def numbered(noun: str, numbers: Sequence[int] | NDArray[np.intp]) -> str:
    """Such as "row 3" or "lines 4, 7"."""
    return f"{noun} {numbers[0]}" if len(numbers) == 1 else f"{noun}s {first_few(numbers)}"


def print_note(sentence: str) -> None:
    """Show a note on standard error, as the commands do."""
    print(f"Note: {printable(sentence)}", file=sys.stderr)


def warn_of(notes: Notes) -> None:
    """Issue all the notes on a table as one warning, as the Python interface does."""
    warn(notes.sentences())


def warn(sentences: Sequence[str]) -> None:
    if sentences:
        warnings.warn("\n".join(sentences), UserWarning, stacklevel=_level_of_user())


def first_few(items: Sequence[object] | NDArray[np.intp]) -> str:
    """Such as "1, 2, 3, 4, 5 and 20 more"."""
    shown = ", ".join(map(str, items[:MOST_SHOWN]))
    if len(items) > MOST_SHOWN:
        return f"{shown} and {len(items) - MOST_SHOWN:,} more"
    return shown


def _level_of_user() -> int:
    """The caller's `stacklevel` for the line that called into treeproof. Python shows a warning once per line."""
    frame = inspect.currentframe()
    level = 0
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "auditor":
        frame = frame.f_back
        level += 1
    return level
