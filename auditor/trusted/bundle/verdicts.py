"""Recomputes each check's verdict, and the run's, and holds the report and the manifest to them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from auditor.trusted.bundle.case import Check, ResolvedCase, Waiver, read_case
from auditor.trusted.bundle.files import check_hashes, read_document, require_no_strays
from auditor.trusted.bundle.findings import Finding
from auditor.trusted.bundle.kinds.table import KINDS
from auditor.trusted.bundle.opened import Bundle
from auditor.trusted.bundle.records import Record
from auditor.trusted.bundle.subject import confirm_subject
from auditor.trusted.certificates import Checked, Checker
from auditor.trusted.reading import (
    PROVEN,
    REFUTED,
    STATUS_WORDS,
    STATUSES,
    UNDECIDED,
    listed,
    need,
    say,
    typed,
    worst,
)

# What the key `reason` may give as the cause of something being unfinished.
CAUSES_IN_THE_BUDGET = ("timeout", "nodes", "memory", "interrupted")
CAUSES = (None, *CAUSES_IN_THE_BUDGET, "rounding", "blurred", "pinned", "input", "outside", "count")
# No judge opens the parts of a redacted check, so the format fixes the keys under which it may have a `reason`.
# A new kind of check gives each row's cause on the row itself, and adds nothing here.
REDACTED_PARTS = ("rows", "forbidden", "previous", "alternatives", "explanations", "range", "profile", "steps")


@dataclass(frozen=True)
class WaiverPolicy:
    """How the reader wants waivers judged. By default each is judged as the run did, on the day that it states."""

    as_of: date | None = None
    honoured: bool = True


AS_THE_RUN = WaiverPolicy()


@dataclass(frozen=True)
class Verdict:
    check: Check
    finding: Finding | None  # what the judge for its kind returned; None if the check is redacted
    outcome: int  # before any waiver
    word: str  # after it: proven, refuted, undecided or waived

    @property
    def status(self) -> int:
        return status_of(self.word)


@dataclass(frozen=True)
class VerifiedRun:
    case: ResolvedCase
    report: dict[str, Any]
    verdicts: list[Verdict]
    certificates: int

    @property
    def status(self) -> int:
        """The worst status of any check. A redacted check is only the run's own word, so it is undecided at best."""
        statuses = [verdict.status for verdict in self.verdicts]
        if any(verdict.check.redacted for verdict in self.verdicts):
            statuses.append(UNDECIDED)
        return worst(statuses)


class Listener:
    """Hears of each thing as soon as it is established."""

    def case(self, case: ResolvedCase) -> None: ...

    def certificate(self, name: str, found: Checked) -> None: ...

    def verdict(self, case: ResolvedCase, verdict: Verdict) -> None: ...


def status_of(word: str) -> int:
    return PROVEN if word == "waived" else STATUSES[word]


def after_waiver(outcome: int, waiver: Waiver | None, policy: WaiverPolicy) -> str:
    """The word for a check's status, once any waiver has been applied.

    A waiver holds through its last day. After that it fails its check, even one that no longer needs it.
    """
    if waiver is None or not policy.honoured:
        return STATUS_WORDS[outcome]
    if (policy.as_of or waiver.on) > waiver.expires:
        return STATUS_WORDS[REFUTED]
    return STATUS_WORDS[PROVEN] if outcome == PROVEN else "waived"


def verify_run(folder: Path, checker: Checker, policy: WaiverPolicy, listener: Listener) -> VerifiedRun:
    """The verdicts that the folder's evidence supports. Evidence that is not as specified raises one of FAULTS."""
    manifest = read_document(folder, "manifest.json", "treeproof-manifest")
    hashes = typed(manifest.take("files"), dict)
    check_hashes(folder, hashes)
    case = read_case(folder, hashes, checker, KINDS)
    report = read_document(folder, "report.json", "treeproof-report")
    codes = confirm_subject(report, case)
    listener.case(case)

    in_report = listed(report.parts("checks"), len(case.checks))
    in_manifest = listed(manifest.parts("checks"), len(case.checks))
    verdicts = []
    recorded_statuses = []  # with waivers judged as the run did, whatever the reader's policy
    certificates: set[str] = set()
    tables: set[str] = set()
    for number, (check, stated, sealed) in enumerate(zip(case.checks, in_report, in_manifest), 1):
        stated.what = f"in report.json, the check {say(check.name)}"
        sealed.what = f"in the manifest, the check {say(check.name)}"
        bundle = Bundle(folder, hashes, case, codes, number, check.rows or [], checker, listener.certificate)
        finding = judge(bundle, check, stated)
        outcome = finding.status if finding else STATUSES[stated["outcome"]]
        recorded = after_waiver(outcome, check.waiver, AS_THE_RUN)
        confirm_check(stated, check, outcome, recorded)
        sealed.confirm(name=check.name, status=recorded, certificates=sorted(bundle.used))
        certificates.update(bundle.used)
        tables.update(bundle.tables)
        recorded_statuses.append(status_of(recorded))
        verdict = Verdict(check, finding, outcome, after_waiver(outcome, check.waiver, policy))
        verdicts.append(verdict)
        listener.verdict(case, verdict)

    require_no_strays(hashes, case.model_files, certificates | tables)
    confirm_causes(report, case.checks, in_report)
    report.pass_over("sentence", "redaction")
    for document in (report, manifest):
        document.confirm(status=STATUS_WORDS[worst(recorded_statuses)])
        document.close()
    return VerifiedRun(case, report.stated, verdicts, len(certificates))


def judge(bundle: Bundle, check: Check, stated: Record) -> Finding | None:
    """What the judge for the check's kind finds. None for a redacted check, of which nothing can be recomputed."""
    if check.redacted:
        stated.pass_over(*stated.stated)
        return None
    if check.rows is None:  # otherwise each row has these
        stated.pass_over("reason", "error")
    return KINDS[check.kind].judge(bundle, check.question, stated)


def confirm_check(stated: Record, check: Check, outcome: int, word: str) -> None:
    """Confirms the keys that every check has in the report, and refuses any that its judge has not accounted for."""
    stated.confirm(**{key: value for key, value in check.stated.items() if key != "rows"})
    fault = f"{stated.what} has the wrong `outcome`: its evidence makes it {STATUS_WORDS[outcome]}"
    need(stated.take("outcome") == STATUS_WORDS[outcome], fault)
    stated.confirm(status=word, redacted=check.redacted)
    stated.confirm(row_count=None if check.rows is None else len(check.rows))
    stated.pass_over("sentence", "details", "selected", "left_out")
    if check.rows is not None:
        stated.pass_over("groups")
    stated.close()


def confirm_causes(report: Record, checks: list[Check], entries: list[Record]) -> None:
    """Each `reason` is a known cause, and the report says whether any of them is a timeout or an interruption."""
    causes = set()
    for check, entry in zip(checks, entries):
        for part in parts_of_check(check, entry):
            cause = part.get("reason")
            need(cause in CAUSES, "report.json has an unknown `reason`")
            causes.add(cause)
    report.confirm(timed_out="timeout" in causes, interrupted="interrupted" in causes)


def parts_of_check(check: Check, entry: Record) -> Iterator[dict[str, Any]]:
    """The objects of a check's entry that may have a `reason`: itself, and each part that its judge has opened.

    Objects whose keys are the user's names, such as an input, are confirmed whole, so they are not among these.
    """
    if check.redacted:
        return redacted_parts(entry.stated)
    return (record.stated for record in entry.with_inner())


def redacted_parts(entry: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield entry
    for key in REDACTED_PARTS:
        inner = entry.get(key) or []
        if not isinstance(inner, list):
            inner = [inner]
        for part in inner:
            yield from redacted_parts(part)
