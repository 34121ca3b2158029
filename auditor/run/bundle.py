"""From a journal of results to a sealed bundle. docs/evidence.md lists its files."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from importlib.resources import files
from itertools import chain

import numpy as np

from auditor.algorithms.phrases import leaves_out
from auditor.case.case import Case
from auditor.case.checks.base import Check, Json
from auditor.case.facts import reasons, redacted
from auditor.evidence.files import write_whole
from auditor.evidence.manifest import Pairs, seal, sha256_of, streamed
from auditor.report import Report, label, presentations, words
from auditor.run.journal import Journal

CHECKERS = ("checker.py", "bundle_checker.py")


def checker_source(name: str) -> bytes:
    return files("auditor").joinpath(name).read_bytes()


def resolved(case: Case, checks: list[Check]) -> Json:
    """The case as case.json has it, but for rows and waivers."""
    spaces = {
        about: {"models": [model.sha256 for model in space.models], "domain": space.domain_json}
        for about, space in case.spaces.items()
    }
    head = {"format": "treeproof-resolved-case", "version": 1, "name": case.name}
    head |= {"redacted": case.redact_rows, **case.origins}
    return {**head, "spaces": spaces, "checks": [check.resolved() for check in checks]}


def write_bundle(case: Case, checks: list[Check], journal: Journal, subject: Json) -> Report:
    """`subject` is the part of the report that was known before any check ran."""
    hashes: dict[str, str] = {}
    unfinished: set[str | None] = set()

    def write(name: str, pieces: Iterable[bytes]) -> None:
        write_whole(journal.bundle / name, pieces)
        hashes[name] = sha256_of(journal.bundle / name)

    def results(position: int) -> Iterator[Json]:
        check = checks[position]
        for task in map(int, check.plan()):
            if (facts := journal.result((position, task))) is None:
                facts = case.rows["model"].heading(task) if check.per_row else {}
                facts |= check.unanswered("interrupted", words.REASONS["interrupted"])
                facts = redacted(facts) if check.redacted else facts
            unfinished.update(reasons(facts))
            yield facts

    for role, model in case.models.items():
        write(f"{role}.json", [model.canonical])
    for name in CHECKERS:
        write(name, [checker_source(name)])
    write("case.json", streamed(_with_rows(case, checks)))

    verdicts = [check.verdict(results(position)) for position, check in enumerate(checks)]
    summary = {"format": "treeproof-report", "version": 1, "name": case.name}
    summary |= overall(verdicts, subject["data"], case.redact_rows)
    summary |= {"timed_out": "timeout" in unfinished, "interrupted": "interrupted" in unfinished}
    report = Report(journal.bundle, {**summary, **subject, "checks": verdicts})
    in_full = [v | {"rows": results(i)} if checks[i].per_row else v for i, v in enumerate(verdicts)]
    write("report.json", streamed(report.summary | {"checks": in_full}))
    for name, pieces in presentations(report):
        write(name, pieces)

    resting = [
        {"name": v["name"], "status": v["status"], "certificates": journal.certificates(position)}
        for position, v in enumerate(verdicts)
    ]
    seal(journal.bundle, chain(sorted(hashes.items()), journal.hashes()), report.status, resting)
    return report


def _with_rows(case: Case, checks: list[Check]) -> Json:
    document = resolved(case, checks)
    for entry, check in zip(document["checks"], checks):
        entry |= {"waiver": check.waiver, "rows": None if check.rows is None else map(int, check.rows)}

    def values(about: str, users: Iterable[Check]) -> Pairs:
        numbers = [check.rows for check in users if check.rows is not None and not check.redacted]
        selected = np.unique(np.concatenate([np.zeros(0, int), *numbers]))
        return Pairs((str(n), case.rows[about].heading(int(n))["values"]) for n in selected)

    others = {about: [c for c in checks if about in c.reads] for about in case.models if about != "model"}
    return document | {"rows": values("model", checks), "other_rows": {a: values(a, c) for a, c in others.items()}}


def overall(verdicts: list[Json], data: Json | None, redacted: bool) -> Json:
    """What the head of the report says of all the checks."""
    counts = Counter(map(label, verdicts))
    labels = ("refuted", "undecided", "waived", "measured", "proven")
    tally = ", ".join(f"{counts[word]} {word}" for word in labels if counts[word])
    sentence = f"{words.count(len(verdicts), 'check')}: {tally}."
    if data and data.get("outside"):
        sentence += f" {leaves_out(data['outside'], data['rows'])}"
    status = next((word for word in ("refuted", "undecided") if counts[word]), "proven")
    lost = [verdict["name"] for verdict in verdicts if verdict["redacted"]]
    redaction = words.redaction(lost) if redacted else None
    return {"status": status, "sentence": sentence, "redacted": redacted, "redaction": redaction}
