"""From the records of a text file or worksheet to named columns: where the header is, and which records are rows."""

from __future__ import annotations

import re
from array import array
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auditor.errors import InputError
from auditor.model.columns import fold
from auditor.model.frames import Coded, Column
from auditor.model.notes import Note, counted, note, numbered

MOST_BYTES = 2**30
MOST_ROWS = 10_000_000
MOST_CELLS = 250_000_000
HEAD = 50  # the header is among this many records
TAIL = 12  # rows of totals, means and the like are among this many last rows

Record = tuple[int, Sequence[Any]]  # a line number, and its cells
Cells = Column | list[str]

PADDING = " \t\xa0,;\0"  # a file saved twice, under two separators, has cells of bare separators
_FIGURE = re.compile(r"[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?")


@dataclass(frozen=True)
class Grid:
    """A table whose cells are not interpreted yet. A column without a name has the name ""."""

    names: list[Any]
    rows: int
    column: Callable[[int], Cells]
    lines: NDArray[np.int64] | None = None
    semicolons: bool = False
    # A shortcut, where there is one: a column's numbers if its one mark is the decimal mark, and cells that have it.
    floats: Callable[[int], tuple[NDArray[np.float64], list[str]] | None] = lambda c: None
    tail: Sequence[Sequence[Any]] = ()  # the cells of the last rows of a text file or worksheet
    notes: tuple[Note, ...] = ()  # on the lines that are not rows

    @property
    def typed(self) -> bool:
        """Whether cells have types of their own, as in Parquet, so that the text NA cannot be a gap."""
        return self.lines is None

    def noted(self, *notes: Note) -> Grid:
        return replace(self, notes=(*self.notes, *notes))

    def first(self, rows: int) -> Grid:
        """The first rows of a text file or worksheet."""
        assert self.lines is not None

        def column(c: int) -> Cells:
            cells = self.column(c)
            if isinstance(cells, Coded):  # its values are in the order of their first rows
                codes = cells.codes[:rows]
                return Coded(cells.values[: int(codes.max()) + 1], codes)
            return cells[:rows]

        return replace(self, rows=rows, column=column, lines=self.lines[:rows], floats=lambda c: None, tail=())


def check_size(rows: int, columns: int) -> None:
    if rows > MOST_ROWS or rows * columns > MOST_CELLS:
        raise InputError(
            f"the table is past the limit of {MOST_ROWS:,} rows or {MOST_CELLS:,} cells; split or sample it"
        )


def filled(cells: Sequence[Any]) -> list[str]:
    return [text for cell in cells if (text := str(cell).strip(PADDING))]


def find_header(head: Sequence[Record], expected: set[str]) -> tuple[int, int]:
    """The header's position, and how many of the `expected` folded names it has.

    Failing those, it is the first record as full as any: titles and export details are narrower than their table.
    """
    texts = [filled(cells) for _, cells in head]
    if not any(texts):
        raise InputError("there is no table here; it needs a header and at least one row")
    ranks = [(len(expected.intersection(map(fold, text))), len(text)) for text in texts]
    if max(ranks)[0]:
        return ranks.index(max(ranks)), max(ranks)[0]
    widest = max(map(len, texts))
    # An index column, as pandas and R write it, has no name.
    sizes = [len(text) + (len(text) > 1 and not filled(cells[:1])) for text, (_, cells) in zip(texts, head)]
    first = next(i for i, size in enumerate(sizes) if size >= widest)
    if any(map(_FIGURE.fullmatch, texts[first])):  # data already, so some column has no name
        above = [i for i in range(first) if 2 * sizes[i] >= widest and not any(map(_FIGURE.fullmatch, texts[i]))]
        first = max(reversed(above), key=sizes.__getitem__, default=first)
    return first, 0


def header_names(header: Record, matched: int) -> list[str]:
    line, cells = header
    text = filled(cells)
    if not matched and all(map(_FIGURE.fullmatch, text)) and text != [str(i) for i in range(len(text))]:
        raise InputError(f"line {line} holds numbers where the header should be; add a line of column names above it")
    return [str(cell) if filled([cell]) else "" for cell in cells]


def above_header(records: Iterable[Record], header_line: int) -> tuple[Note, ...]:
    """The note on a title or export details, if there are any."""
    lines = [line for line, cells in records if line < header_line and filled(cells)]
    if not lines:
        return ()
    return (note(f"skipped {counted(len(lines), 'line')} above the header", (), numbered("line", lines)),)


def without_values(lines: Sequence[int]) -> tuple[Note, ...]:
    """The note on dropped lines that may be spacers, or else rows in which every value is missing."""
    if not lines:
        return ()
    fact = f"dropped {counted(len(lines), 'line')} of only empty cells, which the row numbers do not count"
    return (note(fact, (), numbered("line", lines), "to keep such a row, write NA in a numeric cell or give it an id"),)


def text_grid(names: list[str], records: Iterable[Record], separator: str) -> Grid:
    """Columns are held as long strings and split on demand, so the table takes about as much memory as its file."""
    parts: list[list[str]] = [[] for _ in _up_to_last_name(names)]
    lines = array("q")
    dropped = array("q")
    tail = deque[Sequence[str]](maxlen=TAIL)
    rows = _text_rows(records, len(names), len(parts), lines, dropped)
    while chunk := list(islice(rows, 500)):
        check_size(len(lines), len(parts))
        for part, cells in zip(parts, zip(*chunk)):
            part.append("\0".join(cells))
        tail.extend(cells[: len(parts)] for cells in chunk[-TAIL:])

    def column(c: int) -> list[str]:
        return "\0".join(parts[c]).split("\0")

    grid = Grid(names[: len(parts)], len(lines), column, np.array(lines), separator == ";", tail=list(tail))
    return grid.noted(*without_values(dropped))


def _text_rows(
    records: Iterable[Record], width: int, named: int, lines: array[int], dropped: array[int]
) -> Iterator[Sequence[str]]:
    """The records that are not blank. One of another width has lost a cell or split one, which shifts the rest.

    Their numbers go to `lines`, and those of blank records that could be rows go to `dropped`.
    """
    longest = width
    for line, cells in records:
        if cells[0].strip(PADDING) or "".join(cells).strip(PADDING):
            if len(cells) != width:
                if not lines:  # rows may end in separators that the header lacks, if the first does
                    longest = max(width, len(cells))
                if not named <= len(cells) <= longest or filled(cells[width:]):
                    remedy = "quote cells that hold the separator" if len(cells) > width else "complete or remove it"
                    raise InputError(f"line {line} has {len(cells)} cell(s), but the header has {width}; {remedy}")
            lines.append(line)
            yield cells
        elif len(cells) > 1 or width == 1:
            dropped.append(line)


def sheet_grid(names: list[str], records: Iterable[Record]) -> Grid:
    """A sheet has no end but its last filled row, so blank rows below that are not noted."""
    names = _up_to_last_name(names)
    columns: list[list[Any]] = [[] for _ in names]
    lines = array("q")
    blank = array("q")
    for line, cells in records:
        if filled(cells):
            lines.append(line)
            check_size(len(lines), len(columns))
            for column, cell in zip(columns, chain(cells, repeat(""))):
                column.append(cell)
        else:
            blank.append(line)
    tail = list(zip(*(column[-TAIL:] for column in columns)))
    grid = Grid(names, len(lines), lambda c: distinct(columns[c]), np.array(lines), tail=tail)
    return grid.noted(*without_values([line for line in blank if lines and line < lines[-1]]))


def _up_to_last_name(names: list[str]) -> list[str]:
    return names[: max(i for i, name in enumerate(names) if name) + 1]


def distinct(cells: list[Any]) -> Coded:
    index = {value: code for code, value in enumerate(dict.fromkeys(cells))}
    return Coded(list(index), np.fromiter(map(index.__getitem__, cells), np.int32, len(cells)))
