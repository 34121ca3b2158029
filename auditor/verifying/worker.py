"""A process that checks certificates for `audit verify`, and the form in which it answers.

It imports little more than the trusted checker, so it starts at once. It reads tasks from its input and writes answers
to its output, both as pickles.
"""

from __future__ import annotations

import io
import pickle
import sys
from pathlib import Path
from typing import Any, NamedTuple

from auditor.trusted.certificates import Checked, Checker
from auditor.trusted.reading import Invalid
from auditor.trusted.space import Space
from auditor.verifying.shares import ShareChecker


class Accepted(NamedTuple):
    """A Checked on its way to another process. That has its own copy of the space, which is too large to send."""

    models: list[str]
    domain: list[Any]
    pickled: bytes

    @classmethod
    def of(cls, found: Checked) -> Accepted:
        file = io.BytesIO()
        _Sender(file, found.space).dump(found)
        return cls(found.models, found.space.domain, file.getvalue())

    def received_by(self, checker: Checker, path: Path) -> Checked:
        space = checker.space(self.models, self.domain, path)
        found: Checked = _Receiver(io.BytesIO(self.pickled), space).load()
        return found


def _parts_of(space: Space) -> list[object]:
    """What a Checked may refer to. Each is sent as its place in this list."""
    return [space, *space.models, *space.variables]


class _Sender(pickle.Pickler):
    def __init__(self, file: io.BytesIO, space: Space) -> None:
        super().__init__(file)
        self._places = {id(part): place for place, part in enumerate(_parts_of(space))}

    def persistent_id(self, value: object) -> int | None:
        return self._places.get(id(value))


class _Receiver(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, space: Space) -> None:
        super().__init__(file)
        self._parts = _parts_of(space)

    def persistent_load(self, place: int) -> object:
        return self._parts[place]


def _answer(checker: Checker, path: Path) -> Accepted | None:
    try:
        return Accepted.of(checker.check(path))
    except Invalid:
        return None


def serve() -> None:
    """A task is a list of files and a share. Its answer has an Accepted or None for each file."""
    checker = ShareChecker()
    while True:
        paths, checker.share = pickle.load(sys.stdin.buffer)  # which ends the process, once its parent has gone
        pickle.dump([_answer(checker, path) for path in paths], sys.stdout.buffer)
        sys.stdout.flush()
