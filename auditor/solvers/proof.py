"""A split tree, as the text that certificates hold. docs/certificates.md has the steps."""

from __future__ import annotations

import os
import tempfile
import weakref
from collections.abc import Iterator
from typing import IO

from auditor.model.regions import cells_step

BY_CHEAP_BOUND = b". "  # the whole proof of a ceiling that the cheap bound gives
_IN_MEMORY = 1 << 23
MOST_BYTES = 1 << 28  # a search whose proof grows past this gives up, since the checker reads at most 1 GiB


class Proof:
    """Steps in preorder, each followed by a space. A long proof moves to a temporary file."""

    def __init__(self, steps: bytes = b"") -> None:
        self._steps = bytearray(steps)
        self._file: IO[bytes] | None = None
        self.size = len(steps)

    def add(self, steps: bytes) -> None:
        self._steps += steps
        self.size += len(steps)
        if len(self._steps) > _IN_MEMORY:
            if not self._file:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the proof)
                weakref.finalize(self, self._file.close)
            self._file.seek(0, os.SEEK_END)
            self._file.write(self._steps + b"\n")
            self._steps.clear()

    def extend(self, subtree: Proof) -> None:
        for chunk in subtree.chunks():
            self.add(chunk)

    def split(self, variable: int, cells: int) -> None:
        """The subtree for these cells of the variable follows, and then the subtree for its other cells."""
        self.add(cells_step(variable, cells).encode())

    def chunks(self) -> Iterator[bytes]:
        """The text, in pieces of whole steps."""
        if self._file:
            self._file.seek(0)
            yield from (line[:-1] for line in self._file)
        if self._steps:
            yield bytes(self._steps)
