"""Finds the header among the first records of a text file or worksheet, and notes the lines that are not rows."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from auditor.errors import InputError
from auditor.model.columns import fold
from auditor.model.notes import Note, counted, note, numbered

HEAD = 50  # the header is among this many lines
PADDING = " \t\xa0,;\0"  # a file saved twice, under two separators, has cells of bare separators
NO_TABLE = "there is no table here; it needs a header and at least one row"

_FIGURE = re.compile(r"[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?")


class Record(NamedTuple):
    """A title, the header, a row or a blank line. In a text file, quotes can carry it over several lines."""

    line: int  # the first
    cells: Sequence[Any]


class FoundHeader(NamedTuple):
    position: int  # among the records
    matched: int  # how many of the expected names it has


def filled(cells: Sequence[Any]) -> list[str]:
    """The text of each cell that holds more than padding."""
    return [text for cell in cells if (text := str(cell).strip(PADDING))]


def find_header(head: Sequence[Record], expected: set[str]) -> FoundHeader:
    """The record with the most of the `expected` folded names, and of several the fullest, and then the first."""
    texts = [filled(record.cells) for record in head]
    if not any(texts):
        raise InputError(NO_TABLE)
    matches = [len(expected.intersection(map(fold, text))) for text in texts]
    if not any(matches):
        return FoundHeader(_header_by_shape(head, texts), matched=0)
    position = max(range(len(head)), key=lambda i: (matches[i], len(texts[i])))
    return FoundHeader(position, matches[position])


def _header_by_shape(head: Sequence[Record], texts: list[list[str]]) -> int:
    """The position of the first record as full as any: titles and export details are narrower than their table."""
    widest = max(map(len, texts))
    sizes = []
    for record, text in zip(head, texts):
        has_index_column = len(text) > 1 and not filled(record.cells[:1])  # pandas and R give it no name
        sizes.append(len(text) + 1 if has_index_column else len(text))
    first = next(i for i, size in enumerate(sizes) if size >= widest)
    if not _has_figure(texts[first]):
        return first
    # That is data already, so some column has no name. Take the fullest record of words above it, if it is half full.
    above = [i for i in range(first) if 2 * sizes[i] >= widest and not _has_figure(texts[i])]
    return max(reversed(above), key=lambda i: sizes[i], default=first)


def _has_figure(texts: list[str]) -> bool:
    return any(map(_FIGURE.fullmatch, texts))


def header_names(head: Sequence[Record], found: FoundHeader) -> list[str]:
    """The header's cells as text, with "" for a column that has no name."""
    header = head[found.position]
    texts = filled(header.cells)
    numbered_by_pandas = texts == [str(i) for i in range(len(texts))]
    if not found.matched and all(map(_FIGURE.fullmatch, texts)) and not numbered_by_pandas:
        raise InputError(
            f"line {header.line} holds numbers where the header should be; add a line of column names above it"
        )
    return [str(cell) if filled([cell]) else "" for cell in header.cells]


def up_to_last_name(names: list[str]) -> list[str]:
    last = max(c for c, name in enumerate(names) if name)
    return names[: last + 1]


def notes_on_titles(above_header: Iterable[Record]) -> tuple[Note, ...]:
    """The note on a title or export details, if there are any."""
    lines = [record.line for record in above_header if filled(record.cells)]
    if not lines:
        return ()
    return (note(f"skipped {counted(len(lines), 'line')} above the header", place=numbered("line", lines)),)


def notes_on_empty_rows(lines: Sequence[int]) -> tuple[Note, ...]:
    """The note on dropped lines that may be spacers, or else rows in which every value is missing."""
    if not lines:
        return ()
    done = f"dropped {counted(len(lines), 'line')} of only empty cells, which the row numbers do not count"
    remedy = "to keep such a row, write NA in a numeric cell or give it an id"
    return (note(done, place=numbered("line", lines), remedy=remedy),)
