"""A table of any kind as named columns whose cells are not interpreted yet, and the limit on its bytes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auditor.errors import InputError
from auditor.model.frames import Coded, Column
from auditor.model.notes import Note

MOST_BYTES = 2**30
TAIL = 12  # rows of totals, means and the like are among this many last rows
BETWEEN_CELLS = "\0"  # no cell of a text file holds it
CELLS_PER_PIECE = 500  # of a TextColumn; few enough to stay in the processor's cache once they are split

_FIGURES = b"0123456789.,eE+- " + BETWEEN_CELLS.encode()


@dataclass(frozen=True)
class TextColumn:
    """A column of a text file, which gives its cells when iterated.

    The cells are held joined, so that a table takes about as much memory as its file, and so that a column can be
    searched without a look at each cell.
    """

    pieces: list[str]  # each is a run of cells, joined by BETWEEN_CELLS

    @classmethod
    def of(cls, cells: Iterable[str]) -> TextColumn:
        remaining = iter(cells)
        pieces = []
        while run := list(islice(remaining, CELLS_PER_PIECE)):
            pieces.append(BETWEEN_CELLS.join(run))
        return cls(pieces)

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(piece.split(BETWEEN_CELLS) for piece in self.pieces)

    @cached_property
    def only_figures(self) -> bool:
        """Whether it has only the characters of ungrouped numbers. It is far quicker than a look at each cell."""
        return not any(piece.encode().translate(None, _FIGURES) for piece in self.pieces)

    def mentions(self, text: str) -> bool:
        """Whether the text is part of any cell."""
        return any(text in piece for piece in self.pieces)


Cells = Column | TextColumn


@dataclass(frozen=True)
class RawTable:
    """A table whose cells are not interpreted yet. A column without a name has the name ""."""

    names: list[Any]
    rows: int
    column: Callable[[int], Cells]  # fetches a column by its position
    lines: NDArray[np.int64] | None = None  # each row's line in a text file or worksheet
    separator: str = ""  # between the cells of a text file
    tail: Sequence[Sequence[Any]] = ()  # the cells of the last rows of a text file or worksheet
    currencies: Mapping[int, set[str]] = field(default_factory=dict)  # in the number formats of a worksheet's columns
    notes: tuple[Note, ...] = ()  # on the lines that are not rows

    @property
    def typed(self) -> bool:
        """Whether cells have types of their own, as in Parquet, so that the text NA cannot be a gap."""
        return self.lines is None

    def noted(self, *notes: Note) -> RawTable:
        return replace(self, notes=(*self.notes, *notes))

    def first(self, rows: int) -> RawTable:
        """The first rows of a text file or worksheet."""
        assert self.lines is not None

        def column(c: int) -> Cells:
            cells = self.column(c)
            if isinstance(cells, Coded):  # its values are in the order of their first rows
                codes = cells.codes[:rows]
                return Coded(cells.values[: int(codes.max()) + 1], codes)
            return TextColumn.of(islice(cells, rows)) if isinstance(cells, TextColumn) else cells[:rows]

        return replace(self, rows=rows, column=column, lines=self.lines[:rows], tail=())


def distinct(column: Iterable[Any]) -> Coded:
    """The cells as codes for their distinct values, which are in the order of their first rows."""
    cells = list(column)
    index = {value: code for code, value in enumerate(dict.fromkeys(cells))}
    return Coded(list(index), np.fromiter(map(index.__getitem__, cells), np.int32, len(cells)))


def check_bytes(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"the table is past the limit of {MOST_BYTES >> 20:,} MiB; split or sample it")


@contextmanager
def refusing_damage(kind: str) -> Iterator[None]:
    """Turn a library's error into an InputError. They raise errors of every type on a damaged file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())
        raise InputError(f"cannot be read as {kind} ({cause:.120}); export it again") from None
