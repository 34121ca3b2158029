"""Recomputes each check's verdict, and the run's, and holds the report and the manifest to them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from auditor.trusted.bundle.case import Check, ResolvedCase, Waiver, read_case
from auditor.trusted.bundle.changes import judge_contrast, judge_robust
from auditor.trusted.bundle.explain import judge_explain
from auditor.trusted.bundle.files import check_hashes, read_document, require_no_strays
from auditor.trusted.bundle.opened import Bundle
from auditor.trusted.bundle.records import Record
from auditor.trusted.bundle.subject import Codes, confirm_subject
from auditor.trusted.bundle.whole_model import judge_bound, judge_pairs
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

REASONS = (None, "timeout", "nodes", "interrupted", "rounding", "blurred", "pinned", "input", "outside", "count")
PARTS_WITH_REASONS = ("rows", "forbidden", "previous", "alternatives", "explanations", "range", "profile", "steps")


@dataclass(frozen=True)
class WaiverPolicy:
    """How the reader wants waivers judged. By default each is judged as the run did, on the day that it states."""

    as_of: date | None = None
    honoured: bool = True


AS_THE_RUN = WaiverPolicy()


@dataclass(frozen=True)
class Verdict:
    check: Check
    finding: Any  # what the judge for its kind returned; None if the check is redacted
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
        """A redacted check is the run's own word, which can make the status worse but never proven."""
        return worst(worst([v.status, UNDECIDED]) if v.check.redacted else v.status for v in self.verdicts)


class Listener:
    """Hears of each thing as soon as it is established."""

    def case(self, case: ResolvedCase) -> None: ...

    def certificate(self, name: str, found: Checked) -> None: ...

    def verdict(self, case: ResolvedCase, verdict: Verdict) -> None: ...


def status_of(word: str) -> int:
    return PROVEN if word == "waived" else STATUSES[word]


def after_waiver(outcome: int, waiver: Waiver | None, policy: WaiverPolicy) -> str:
    """A waiver holds through its last day. After that it fails its check, even one that no longer needs it."""
    if waiver is None or not policy.honoured:
        return STATUS_WORDS[outcome]
    if (policy.as_of or waiver.on) > waiver.expires:
        return STATUS_WORDS[REFUTED]
    return STATUS_WORDS[PROVEN] if outcome == PROVEN else "waived"


def verify_run(folder: Path, checker: Checker, policy: WaiverPolicy, listener: Listener) -> VerifiedRun:
    """Evidence that is not as specified raises one of FAULTS."""
    manifest = read_document(folder, "manifest.json", "treeproof-manifest")
    hashes = typed(manifest.take("files"), dict)
    check_hashes(folder, hashes)
    case = read_case(folder, hashes, checker)
    report = read_document(folder, "report.json", "treeproof-report")
    codes = confirm_subject(report, case)
    listener.case(case)

    verdicts, recorded = [], []
    certificates: set[str] = set()
    entries = (listed(document.parts("checks"), len(case.checks)) for document in (report, manifest))
    for check, stated, sealed in zip(case.checks, *entries):
        stated.what = f"in report.json, the check {say(check.name)}"
        sealed.what = f"in the manifest, the check {say(check.name)}"
        bundle = Bundle(folder, hashes, case, checker, listener.certificate)
        finding = judge(bundle, check, stated, codes)
        outcome = finding.status if finding else STATUSES[stated["outcome"]]
        word = after_waiver(outcome, check.waiver, AS_THE_RUN)
        confirm_check(stated, check, outcome, word)
        sealed.confirm(name=check.name, status=word, certificates=sorted(bundle.used))
        certificates.update(bundle.used)
        recorded.append(status_of(word))
        verdicts.append(Verdict(check, finding, outcome, after_waiver(outcome, check.waiver, policy)))
        listener.verdict(case, verdicts[-1])

    require_no_strays(hashes, case.model_files, certificates)
    reasons = {reason for entry in report["checks"] for reason in reasons_in(entry)}
    report.confirm(timed_out="timeout" in reasons, interrupted="interrupted" in reasons)
    report.pass_over("sentence", "redaction")
    for document in (report, manifest):
        document.confirm(status=STATUS_WORDS[worst(recorded)])
        document.close()
    return VerifiedRun(case, report.stated, verdicts, len(certificates))


def judge(bundle: Bundle, check: Check, stated: Record, codes: Codes) -> Any:
    if check.redacted:
        stated.pass_over(*stated.stated)
        return None
    if check.rows is None:
        return (judge_bound if check.kind == "bound" else judge_pairs)(bundle, check.question, stated)
    if check.kind == "explain":
        return judge_explain(bundle, check.question, stated, check.rows, codes)
    return (judge_contrast if check.kind == "contrast" else judge_robust)(bundle, check.question, stated, check.rows)


def confirm_check(stated: Record, check: Check, outcome: int, word: str) -> None:
    """What every kind of check has in the report. It repeats the case, but for the numbers of the rows."""
    stated.confirm(**{key: value for key, value in check.stated.items() if key != "rows"})
    made = f"{stated.what} has the wrong `outcome`: its evidence makes it {STATUS_WORDS[outcome]}"
    need(stated.take("outcome") == STATUS_WORDS[outcome], made)
    stated.confirm(status=word, redacted=check.redacted)
    stated.confirm(row_count=None if check.rows is None else len(check.rows))
    stated.pass_over("sentence", "details", "selected", "left_out")
    stated.close()


def reasons_in(entry: dict[str, Any]) -> Iterator[str | None]:
    """Why the run says that any part is unfinished."""
    need(entry.get("reason") in REASONS, "report.json has an unknown `reason`")
    yield entry.get("reason")
    for key in PARTS_WITH_REASONS:
        parts = entry.get(key) or []
        for part in parts if isinstance(parts, list) else [parts]:
            yield from reasons_in(part)
