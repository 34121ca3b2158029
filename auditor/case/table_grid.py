"""From the records of a text file or worksheet to named columns: where the header is, and which records are rows."""

from __future__ import annotations

import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auditor.errors import InputError
from auditor.model.columns import fold
from auditor.model.rows import Coded, Column

MOST_BYTES = 2**30
MOST_ROWS = 10_000_000
MOST_CELLS = 250_000_000
HEAD = 50  # the header is among this many records

Record = tuple[int, Sequence[Any]]  # a line number, and its cells
Cells = Column | list[str]

PADDING = " \t\xa0,;\0"  # a file saved twice, under two separators, has cells of bare separators
_FIGURE = re.compile(r"[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?")
_TOTAL = re.compile(r"((grand|sub) ?)?totals?:?|sum:?", re.IGNORECASE)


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


def text_grid(names: list[str], records: Iterable[Record], separator: str) -> Grid:
    """Columns are held as long strings and split on demand, so the table takes about as much memory as its file."""
    parts: list[list[str]] = [[] for _ in names[: max(i for i, name in enumerate(names) if name) + 1]]
    lines, last = array("q"), list[str]()
    rows = _text_rows(records, len(names), len(parts), lines)
    while chunk := list(islice(rows, 500)):
        check_size(len(lines), len(parts))
        for part, cells in zip(parts, zip(*chunk)):
            part.append("\0".join(cells))
        last = list(chunk[-1])

    def column(c: int) -> list[str]:
        return "\0".join(parts[c]).split("\0")

    check_last(last[: len(parts)], lines, column)
    return Grid(names[: len(parts)], len(lines), column, np.array(lines), separator == ";")


def _text_rows(records: Iterable[Record], width: int, named: int, lines: array[int]) -> Iterator[Sequence[str]]:
    """The records that are not blank. One of another width has lost a cell or split one, which shifts the rest."""
    longest = width
    for line, cells in records:
        if cells and (cells[0].strip(PADDING) or "".join(cells).strip(PADDING)):
            if len(cells) != width:
                if not lines:  # rows may end in separators that the header lacks, if the first does
                    longest = max(width, len(cells))
                if not named <= len(cells) <= longest or filled(cells[width:]):
                    remedy = "quote cells that hold the separator" if len(cells) > width else "complete or remove it"
                    raise InputError(f"line {line} has {len(cells)} cell(s), but the header has {width}; {remedy}")
            lines.append(line)
            yield cells


def sheet_grid(names: list[str], records: Iterable[Record]) -> Grid:
    columns: dict[int, list[Any]] = {c: [] for c, name in enumerate(names) if name}
    lines, last = array("q"), list[Any]()
    for line, cells in records:
        if filled(cells):
            lines.append(line)
            check_size(len(lines), len(columns))
            last = [*cells[: len(names)], *[""] * (len(names) - len(cells))]
            for c, column in columns.items():
                column.append(last[c])
    check_last(last, lines, lambda c: columns.get(c, []))
    return Grid(names, len(lines), lambda c: distinct(columns[c]), np.array(lines))


def check_last(cells: Sequence[Any], lines: Any, column: Callable[[int], list[Any]]) -> None:
    """Refuse a row of totals, which would otherwise be audited as a case."""
    c = next((c for c, cell in enumerate(cells) if filled([cell])), None)
    if c is not None and len(lines) > 1 and _TOTAL.fullmatch(str(cells[c]).strip()) and column(c).count(cells[c]) < 2:
        raise InputError(f"line {lines[-1]} is a row of totals ({cells[c]!r}); remove it or, if it is data, move it up")


def distinct(cells: list[Any]) -> Coded:
    index = {value: code for code, value in enumerate(dict.fromkeys(cells))}
    return Coded(list(index), np.fromiter(map(index.__getitem__, cells), np.int32, len(cells)))
