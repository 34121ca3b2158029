"""Runs a case: parity first, then every check's tasks, then the bundle."""

from __future__ import annotations

import errno
import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from auditor.api.report import RunReport
from auditor.case.case import Case
from auditor.case.check import Check, read_checks
from auditor.case.mapping import CaseSource
from auditor.case.supplied import supplied
from auditor.errors import InputError, checks_keywords
from auditor.evidence.manifest import compact, publish, require_replaceable
from auditor.questions.question import RowQuestion
from auditor.questions.values import finite
from auditor.report.progress import Progress
from auditor.report.subject import Subject
from auditor.run import pool
from auditor.run.ahead import compiling_ahead
from auditor.run.bundle import resolved, stored_results, write_bundle
from auditor.run.cut_short import is_lack_of_memory
from auditor.run.journal import Journal
from auditor.run.spawning import cores
from auditor.run.tasks import Job, Worker
from auditor.solvers.budget import INTERRUPTED, interruptible


@checks_keywords()
def run_case(
    case: CaseSource,
    out: str | PathLike[str] | None = None,
    *,
    model: Any = None,
    previous: Any = None,
    data: Any = None,
    jobs: int | None = None,
    solver: str | None = None,
    timeout: float | None = None,
    nodes: int | None = None,
    memory: float | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> RunReport:
    """Run a case and write its evidence to `out`, by default the folder `evidence` beside the case.

    `case` is a file, or a dict of the same keys. `model` and `previous`, which may be fitted objects, and `data`, which
    may be a frame, take the place of the files that it names. It may then leave those out.

    `solver`, `timeout`, `nodes` and `memory` override the case's. `jobs` processes share the work, by default one per
    core, or the Dask cluster at `scheduler` does it. Each has the `memory`, in MB, for its own question. With fewer
    questions than jobs, a long search takes the spare cores. Ctrl-C returns what is proven. A run that was cut short
    resumes.
    """
    budget = {key: finite(key, x, 0) for key, x in (("timeout", timeout), ("nodes", nodes)) if x is not None}
    if memory is not None:
        budget["memory"] = finite("memory", memory, 1)
    jobs = cores() if jobs is None else int(finite("jobs", jobs, 1))
    shown = Progress(progress)
    loaded = Case(case, sources=supplied(model=model, previous=previous, data=data))
    checks = read_checks(loaded, budget)
    named = loaded.path.parent / "evidence" if out is None else Path(out)
    folder = named.resolve()
    with _writing(named):
        require_replaceable(folder)
    solver = solver or loaded.defaults.get("solver", "search")
    job = Job(loaded.spaces, loaded.rows, solver, checks, cores=1 if scheduler else jobs)
    subject = loaded.subject(job.solver)
    with (
        shown.compiling(),
        compiling_ahead(jobs),
        _writing(named),
        closing(Journal(folder, _key(loaded, checks, subject))) as journal,
    ):
        local = Worker(job, journal.scratch, shown)
        for position, check in enumerate(checks):
            with loaded.document.at("checks", position, check.kind):
                check.prepare(local.workspace)
        with interruptible():
            _finish(job, local, journal, shown, jobs, scheduler)
            report = write_bundle(loaded, checks, journal, subject)
            publish(journal.bundle, folder)
        journal.needed = report.interrupted
    return RunReport.of(report, folder, data)


def _finish(job: Job, local: Worker, journal: Journal, shown: Progress, jobs: int, scheduler: str | None) -> None:
    """Run the tasks that have no result, and then those of any check that asks for a second round."""
    total = sum(len(check.plan()) for check in job.checks)
    while True:
        for position in journal.in_second_round():
            question = job.checks[position].question
            assert isinstance(question, RowQuestion)
            question.begin_second_round()
        planned = ((position, int(task)) for position, check in enumerate(job.checks) for task in check.plan())
        tasks = (task for task in planned if journal.result(task) is None) if len(journal) else planned
        batches = pool.completed(job, local, tasks, journal.scratch, jobs, scheduler)
        with shown.bar(total, len(journal)) as advance, closing(batches):
            for batch in batches:
                journal.record(batch)
                advance(len(batch))
        if INTERRUPTED.is_set():
            return
        repeated = [position for position in range(len(job.checks)) if _needs_second_round(job, position, journal)]
        if not repeated:
            return
        for position in repeated:
            journal.begin_second_round(position)


def _needs_second_round(job: Job, position: int, journal: Journal) -> bool:
    check = job.checks[position]
    if not isinstance(check.question, RowQuestion):
        return False
    rows = check.typed_rows(partial(stored_results, journal, position, check, job.rows))
    return check.question.needs_second_round(rows)


def _key(case: Case, checks: list[Check], subject: Subject) -> str:
    """A hash of all that a result depends on."""
    digest = hashlib.sha256(compact([resolved(case, checks), subject, case.unhashed_texts]).encode())
    arrays = [array for rows in case.rows.values() for array in (rows.X, rows.numbers)]
    for array in (*arrays, *(check.plan() for check in checks)):
        digest.update(hashlib.sha256(array.ravel().data).digest())
    return digest.hexdigest()


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        if is_lack_of_memory(error):
            raise
        cause = getattr(error, "strerror", None) or error
        remedy = "finished work is kept for the next run"
        if getattr(error, "errno", None) in (errno.EACCES, errno.EROFS):
            remedy = "with --out, name a new folder inside one that you can write"
        raise InputError(f"{folder}: cannot write the evidence: {cause}; {remedy}") from None
