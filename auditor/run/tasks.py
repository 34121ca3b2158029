"""Runs tasks. The same code serves this process, a worker process and a Dask worker."""

from __future__ import annotations

import hashlib
import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from auditor.case.checks.base import Bench, Check, Json
from auditor.case.facts import filed, redacted
from auditor.errors import InputError, UndecidedError
from auditor.evidence.certificate import Certificate
from auditor.evidence.manifest import compact
from auditor.model.space import Space
from auditor.solvers.budget import INTERRUPTED
from auditor.tables.rows import Rows

Task = tuple[int, int]  # the position of a check, and one of its tasks
BATCH_SECONDS = 0.25


@dataclass(frozen=True)
class Job:
    """All that a worker needs."""

    spaces: Mapping[str, Space]
    rows: Mapping[str, Rows]
    solver: str
    checks: Sequence[Check]


class File(NamedTuple):
    name: str  # in the bundle
    sha256: str
    content: str | bytes  # the path of a scratch file or, from another machine, the bytes


class Done(NamedTuple):
    task: Task
    result: str  # as JSON
    files: list[File]
    final: bool  # false if Ctrl-C may have cut it short


def answer(check: Check, number: int, bench: Bench) -> Json:
    """One task's facts. A row that cannot be answered says why."""
    try:
        facts = check.run(number, bench)
    except (InputError, UndecidedError) as error:
        if isinstance(error, InputError) and not check.per_row:
            raise InputError(f"check {check.name!r}: {error}") from None
        facts = check.unanswered(getattr(error, "reason", "input"), str(error))
    return (bench.rows["model"].heading(number) if check.per_row else {}) | facts


class Worker:
    """Serves one thread. Without a `scratch` folder, certificates travel as bytes."""

    def __init__(self, job: Job, scratch: Path | None) -> None:
        self.checks, self.bench, self._scratch = job.checks, Bench(job.spaces, job.rows, job.solver), scratch

    def prepare(self) -> Worker:
        for check in self.checks:
            check.prepare(self.bench)
        return self

    def run(self, batch: Sequence[Task]) -> list[Done]:
        """The first task, and as many after it as fit in a moment, so that a kill loses little."""
        done, end = [], time.monotonic() + BATCH_SECONDS
        for task in batch:
            done.append(self._run(task))
            if time.monotonic() > end or INTERRUPTED.is_set():
                break
        return done

    def _run(self, task: Task) -> Done:
        check, number = self.checks[task[0]], task[1]
        facts, files = answer(check, number, self.bench), list[File]()

        def keep(name: str, certificate: Certificate) -> str:
            files.append(self._keep(name, certificate))
            return name

        stem = f"{check.folder}/{'row' if check.per_row else 'claim'}-{number}"
        facts = redacted(facts) if check.redacted else filed(facts, stem, keep)
        return Done(task, compact(facts), files, not INTERRUPTED.is_set())

    def _keep(self, name: str, certificate: Certificate) -> File:
        if self._scratch is None:
            content = b"".join(certificate.pieces())
            return File(name, hashlib.sha256(content).hexdigest(), content)
        path, digest = f"{self._scratch}/{secrets.token_hex(12)}", hashlib.sha256()
        with open(path, "wb") as file:
            for piece in certificate.pieces():
                file.write(piece)
                digest.update(piece)
        return File(name, digest.hexdigest(), path)
