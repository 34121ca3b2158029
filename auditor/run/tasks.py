"""Runs tasks. The same code serves this process, a worker process and a Dask worker."""

from __future__ import annotations

import hashlib
import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from auditor.case.check import Check, Workspace
from auditor.evidence.certificate import Certificate
from auditor.evidence.manifest import compact
from auditor.model.space import Space
from auditor.questions.results import Certificates, save_nothing
from auditor.report.progress import Progress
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
    cores: int = 1  # of the whole run

    def cores_for(self, check: Check) -> int:
        """For each of its searches. Checks about all inputs tend to outlast the rows, so they ignore those."""
        rivals = self.checks if check.per_row else [other for other in self.checks if not other.per_row]
        return max(self.cores // sum(len(rival.plan()) for rival in rivals), 1)


class File(NamedTuple):
    name: str  # in the bundle
    sha256: str
    content: str | bytes  # the path of a scratch file or, from another machine, the bytes


class Done(NamedTuple):
    task: Task
    result: str  # as JSON
    files: list[File]
    final: bool  # false if Ctrl-C may have cut it short


class Worker:
    """Serves one thread. Without a `scratch` folder, certificates travel as bytes.

    The one in the process that was started shows its bounds beside the bar of its `progress`.
    """

    def __init__(self, job: Job, scratch: Path | None, progress: Progress | None = None) -> None:
        self.checks = job.checks
        self.workspace = Workspace(job.spaces, job.rows, job.solver)
        self._job = job
        self._scratch = scratch
        self._progress = progress or Progress(shown=False)
        self._ran_out_of_memory = False

    def prepare(self) -> Worker:
        for check in self.checks:
            check.prepare(self.workspace)
        return self

    def run(self, batch: Sequence[Task]) -> list[Done]:
        """The first task, and as many after it as fit in a moment, so that a kill loses little."""
        if self._ran_out_of_memory:
            self._start_afresh()
        end = time.monotonic() + BATCH_SECONDS
        done = []
        for task in batch:
            try:
                done.append(self._run(task))
            except MemoryError:
                self._ran_out_of_memory = True
                if not done:
                    raise
                break  # so that those are kept; this task goes back in the queue
            if time.monotonic() > end or INTERRUPTED.is_set():
                break
        return done

    def _start_afresh(self) -> None:
        """An oracle that was stopped halfway through an update is not to be trusted."""
        self.workspace = Workspace(self._job.spaces, self._job.rows, self._job.solver)
        self.prepare()
        self._ran_out_of_memory = False

    def _run(self, task: Task) -> Done:
        position, number = task
        check = self.checks[position]
        certificates = Certificates(f"{check.folder}/{'row' if check.per_row else 'claim'}-{number}")
        save = save_nothing if check.redacted else certificates.save
        with self._progress.closing(check.name) as display:
            found = check.answer(check.work(number, self.workspace, save, display, self._job.cores_for(check)))
        files = [self._keep(name, certificate) for name, certificate in certificates.named_by(found).items()]
        stored = check.stored(number, found, self.workspace.rows)
        return Done(task, compact(stored), files, not INTERRUPTED.is_set())

    def _keep(self, name: str, certificate: Certificate) -> File:
        if self._scratch is None:
            content = b"".join(certificate.pieces())
            return File(name, hashlib.sha256(content).hexdigest(), content)
        path = f"{self._scratch}/{secrets.token_hex(12)}"
        digest = hashlib.sha256()
        with open(path, "wb") as file:
            for piece in certificate.pieces():
                file.write(piece)
                digest.update(piece)
        return File(name, digest.hexdigest(), path)
