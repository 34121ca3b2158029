"""Reads a CSV or TSV file: chooses its separator, finds its header, and decides which records are rows."""

from __future__ import annotations

import io
from array import array
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from auditor.errors import InputError
from auditor.model.notes import note
from auditor.model.sizes import check_size
from auditor.tables.decoding import decode
from auditor.tables.delimited import head_records, lines_of, records_of
from auditor.tables.layout import (
    HEAD,
    NO_TABLE,
    PADDING,
    FoundHeader,
    Record,
    filled,
    find_header,
    header_names,
    notes_on_empty_rows,
    notes_on_titles,
    up_to_last_name,
)
from auditor.tables.raw import BETWEEN_CELLS, CELLS_PER_PIECE, TAIL, RawTable, TextColumn

SEPARATORS = "\t,;|"  # of two that fit equally well, the earlier is taken


@contextmanager
def open_text(file: io.BufferedReader, expected: set[str], encoding: str | None) -> Iterator[RawTable]:
    """The table in a text file. The `expected` folded names help to find its separator and its header.

    Errors raised inside mention any doubt about the encoding, which may be their cause.
    """
    text, doubt = decode(file, encoding)
    try:
        with text:
            table = _read(text, expected)
        yield table.noted(note(doubt)) if doubt else table
    except UnicodeError:
        raise InputError(
            f"the file is not {encoding} text; correct `encoding`, or leave it out for UTF-8, UTF-16 and Windows-1252"
        ) from None
    except InputError as error:
        raise InputError(f"{error} ({doubt})" if doubt else str(error)) from None


def _read(text: io.TextIOWrapper, expected: set[str]) -> RawTable:
    lines = lines_of(text)
    first_lines = list(islice(lines, HEAD))
    if first_lines:
        first_lines[0] = first_lines[0].removeprefix("\ufeff")  # a byte-order mark
    start = _best_start(first_lines, expected)
    header = [name.lstrip(" ") for name in header_names(start.head, start.header)]
    titles = notes_on_titles(start.head[: start.header.position])
    below_header = chain(first_lines[start.body_line - 1 :], lines)
    records = records_of(below_header, start.separator, start.body_line, strict=True)
    return _Body(header, start.separator).read(records).noted(*titles)


class _Start(NamedTuple):
    """The first lines of a file, as read under one separator."""

    separator: str
    head: list[Record]
    header: FoundHeader

    @property
    def fit(self) -> tuple[int, int, int]:
        """Greater for a likelier separator: by expected names, then by rows as wide as the header, then by width."""
        table = self.head[self.header.position :]
        width = len(filled(table[0].cells))
        full_rows = sum(len(record.cells) >= width for record in table) if width > 1 else 0
        return self.header.matched, full_rows, width

    @property
    def body_line(self) -> int:
        """The first line below the header."""
        header, *below = self.head[self.header.position :]
        return below[0].line if below else header.line + 1


def _best_start(first_lines: list[str], expected: set[str]) -> _Start:
    starts = []
    for separator in SEPARATORS:
        head = head_records(first_lines, separator)
        if any(filled(record.cells) for record in head):
            starts.append(_Start(separator, head, find_header(head, expected)))
    if not starts:
        raise InputError(NO_TABLE)
    return max(starts, key=lambda start: start.fit)


class _Body:
    """Reads the records below the header: drops the blank ones, and refuses any that does not fit the header."""

    def __init__(self, header: list[str], separator: str) -> None:
        self._separator = separator
        self._names = up_to_last_name(header)
        self._width = len(header)
        self._widest = len(header)  # that a row may be
        self._lines = array("q")  # of the rows
        self._empty_lines = array("q")  # of the blank records that could be rows

    def read(self, records: Iterable[tuple[int, list[str]]]) -> RawTable:
        width = len(self._names)
        columns: list[list[str]] = [[] for _ in range(width)]
        tail = deque[list[str]](maxlen=TAIL)
        rows = self._rows(records)
        while batch := list(islice(rows, CELLS_PER_PIECE)):
            check_size(len(self._lines), width)
            for pieces, cells in zip(columns, zip(*batch)):
                pieces.append(BETWEEN_CELLS.join(cells))
            tail.extend(row[:width] for row in batch[-TAIL:])
        return RawTable(
            names=self._names,
            rows=len(self._lines),
            column=lambda c: TextColumn(columns[c]),
            lines=np.array(self._lines),
            separator=self._separator,
            tail=list(tail),
            notes=notes_on_empty_rows(self._empty_lines),
        )

    def _rows(self, records: Iterable[tuple[int, list[str]]]) -> Iterator[list[str]]:
        for line, cells in records:
            if cells[0].strip(PADDING) or "".join(cells).strip(PADDING):  # the first cell nearly always settles it
                if len(cells) != self._width:
                    self._check_other_width(line, cells)
                self._lines.append(line)
                yield cells
            elif len(cells) > 1 or self._width == 1:
                self._empty_lines.append(line)

    def _check_other_width(self, line: int, cells: list[str]) -> None:
        """Refuse a record that has lost a cell or split one, since that shifts the rest into other columns."""
        if not self._lines:  # rows may end in separators that the header lacks, if the first does
            self._widest = max(self._width, len(cells))
        if not len(self._names) <= len(cells) <= self._widest or filled(cells[self._width :]):
            remedy = "quote cells that hold the separator" if len(cells) > self._width else "complete or remove it"
            raise InputError(f"line {line} has {len(cells)} cell(s), but the header has {self._width}; {remedy}")
