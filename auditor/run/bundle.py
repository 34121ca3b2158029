"""From a journal of results to a sealed bundle. docs/evidence.md lists its files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from functools import partial
from importlib.resources import files
from itertools import chain

import numpy as np

from auditor.case.case import Case
from auditor.case.check import Check
from auditor.evidence.manifest import Pairs, seal, sha256_of, streamed
from auditor.files import write_whole
from auditor.questions.records import Json
from auditor.questions.results import Unanswered
from auditor.report.presentations import presentations
from auditor.report.report import Report
from auditor.report.subject import Subject
from auditor.run.journal import Journal
from auditor.tables.rows import Rows

CHECKERS = ("checker.py", "bundle_checker.py")


def checker_source(name: str) -> bytes:
    return files("auditor").joinpath(name).read_bytes()


def resolved(case: Case, checks: list[Check]) -> Json:
    """The case as case.json has it, but for rows and waivers."""
    spaces = {
        about: {"models": [model.sha256 for model in space.models], "domain": space.domain_json}
        for about, space in case.spaces.items()
    }
    return {
        "format": "treeproof-resolved-case",
        "version": 1,
        "name": case.name,
        "redacted": case.redact_rows,
        **case.origins,
        "spaces": spaces,
        "checks": [check.resolved() for check in checks],
    }


def stored_results(journal: Journal, position: int, check: Check, rows: Mapping[str, Rows]) -> Iterator[Json]:
    """The result of each of a check's tasks. One that the journal lacks was interrupted."""
    for task in map(int, check.plan()):
        yield journal.result((position, task)) or check.stored(task, Unanswered.interrupted(), rows)


def write_bundle(case: Case, checks: list[Check], journal: Journal, subject: Subject) -> Report:
    hashes: dict[str, str] = {}

    def write(name: str, pieces: Iterable[bytes]) -> None:
        write_whole(journal.bundle / name, pieces)
        hashes[name] = sha256_of(journal.bundle / name)

    for role, model in case.models.items():
        write(f"{role}.json", [model.canonical])
    for name in CHECKERS:
        write(name, [checker_source(name)])
    write("case.json", streamed(_with_rows(case, checks)))

    results = [partial(stored_results, journal, position, check, case.rows) for position, check in enumerate(checks)]
    sections = [check.section(stored) for check, stored in zip(checks, results)]
    report = Report(journal.bundle, case.name, subject, sections, case.redact_rows)
    in_full = [
        entry | {"rows": stored()} if check.per_row else entry
        for entry, check, stored in zip(report.checks, checks, results)
    ]
    write("report.json", streamed(report.summary | {"checks": in_full}))
    for name, pieces in presentations(report):
        write(name, pieces)

    verdicts = [
        {"name": section.name, "status": section.status, "certificates": journal.certificates(position)}
        for position, section in enumerate(sections)
    ]
    seal(journal.bundle, chain(sorted(hashes.items()), journal.hashes()), report.status, verdicts)
    return report


def _with_rows(case: Case, checks: list[Check]) -> Json:
    document = resolved(case, checks)
    for entry, check in zip(document["checks"], checks):
        entry["waiver"] = asdict(check.waiver) if check.waiver else None
        entry["rows"] = None if check.rows is None else map(int, check.rows)
    document["rows"] = _values(case, checks, "model")
    document["other_rows"] = {about: _values(case, checks, about) for about in case.models if about != "model"}
    return document


def _values(case: Case, checks: list[Check], about: str) -> Pairs:
    """By number, the rows that certificates are about, as one space reads them."""
    numbers = [check.plan() for check in checks if check.reads_rows_in(about) and not check.redacted]
    selected = np.unique(np.concatenate([np.zeros(0, int), *numbers]))
    return Pairs((str(number), case.rows[about].named(int(number))) for number in selected)
