"""Splits delimited text into records. Python's csv module is the one engine, for a file of any size.

It alone gives each record's line, takes records of any width, and refuses a quote that is never closed. Messages,
titles and ragged rows depend on those. Arrow and pandas are faster on a large, regular file, but Arrow accepts an open
quote and knows no line numbers, and pandas pads a short row in silence. Both take longer to load than csv takes to
read a small table.
"""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from auditor.errors import InputError
from auditor.tables.layout import Record
from auditor.tables.raw import check_bytes

LONGEST_LINE = 2**20  # characters

_BLOCK = 2**13  # characters; far fewer than a line may have, so only a block's last line can be too long
_QUOTED_CELL = r'"(?:[^"]|"")*+"?'  # its closing quote may be on a later line


def lines_of(text: io.TextIOWrapper) -> Iterator[str]:
    """The lines with their ends, and without NULs. None is read far past its limit."""
    return chain.from_iterable(_blocks_of_lines(text))


def _blocks_of_lines(text: io.TextIOWrapper) -> Iterator[list[str]]:
    """The lines, many at a time, since it is quicker to check a block than each line in it."""
    characters = 0
    count = 0
    while block := text.read(_BLOCK):
        block += text.readline(LONGEST_LINE + 1)  # the rest of its last line
        characters += len(block)
        check_bytes(characters)  # a pipe has no size to check beforehand
        lines = io.StringIO(block, newline="").readlines()
        count += len(lines)
        last_is_too_long = len(lines[-1]) > LONGEST_LINE
        if "\0" in block:
            lines = [line.replace("\0", "") for line in lines]
        if last_is_too_long:
            yield lines[:-1]  # a fault in one of these is reported first
            raise InputError(f"line {count} is past the limit of {LONGEST_LINE:,} characters; is this a table?")
        yield lines


def records_of(
    lines: Iterable[str], separator: str, first_line: int = 1, *, strict: bool
) -> Iterator[tuple[int, list[str]]]:
    """Each record's first line and its cells. A faulty quote or too long a cell is an error only if `strict`.

    A cell keeps its spaces, since they make a label another one for the library. Only those before a quote go, which
    is why csv's `skipinitialspace` does not serve.
    """
    spaces_before_quote = re.compile(rf"(^|{re.escape(separator)}) *({_QUOTED_CELL})")
    record_line = first_line  # where the record that is being read starts

    def without_spaces_before_quotes() -> Iterator[str]:
        for number, text in enumerate(lines, first_line):
            if '"' not in text or ' "' not in text:  # the search for one character is far quicker
                yield text
            elif number == record_line:
                yield spaces_before_quote.sub(r"\1\2", text)
            else:  # a record's later lines start inside a quote, so the pattern is shown one
                yield spaces_before_quote.sub(r"\1\2", '"' + text).removeprefix('"')

    reader = csv.reader(without_spaces_before_quotes(), delimiter=separator, strict=strict)
    try:
        for cells in reader:
            yield record_line, cells or [""]
            record_line = first_line + reader.line_num
    except csv.Error as error:
        if strict:
            raise InputError(f"line {record_line}: a quote is not closed, or a cell is too long ({error})") from None


def head_records(lines: Iterable[str], separator: str) -> list[Record]:
    """The records in a file's first lines. No quote is a fault: a title may hold any, or the separator be wrong."""
    return [Record(line, cells) for line, cells in records_of(lines, separator, strict=False)]
