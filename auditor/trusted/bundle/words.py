"""The lines that are printed for a run. Each kind of check words its own finding."""

from collections.abc import Iterator
from datetime import UTC, datetime

from auditor.trusted.bundle.case import Check, ResolvedCase
from auditor.trusted.bundle.kinds.table import KINDS
from auditor.trusted.bundle.selection import Selection, TableOutline
from auditor.trusted.bundle.verdicts import Verdict, VerifiedRun, WaiverPolicy
from auditor.trusted.phrases import say_count, say_domain, say_goal, say_part
from auditor.trusted.reading import STATUS_WORDS, say, worst
from auditor.trusted.space import Space


def say_subject(case: ResolvedCase) -> Iterator[str]:
    for about, space in case.spaces.items():
        if about != "pair":
            yield f"{about}: {about}.json, SHA-256 {space.model(0).digest}"
    domain = say_domain(case.spaces["model"])
    yield f"domain: {domain}"
    for about in ("previous", "pair"):
        if about in case.spaces and (other := say_domain(case.spaces[about])) != domain:
            yield f"domain ({about}): {other}"


def say_numbers(numbers: list[int]) -> str:
    """The numbers in rising order, with neighbours joined, as in 0-5, 7."""
    stretches: list[list[int]] = []
    for n in sorted(set(numbers)):
        if stretches and stretches[-1][1] == n - 1:
            stretches[-1][1] = n
        else:
            stretches.append([n, n])
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in stretches)


def say_selection(case: ResolvedCase, check: Check) -> str:
    rows = check.rows or []
    selection = check.selection
    table = case.table
    if selection is None or table is None:
        return f"{say_numbers(rows)}; the evidence does not record how they were chosen"
    steps = list(say_steps(case.spaces["model"], table, selection))
    if not steps:
        return f"all {len(rows)} that the case counts in its table"
    words = f"{len(rows)} of the {table.rows} that the case counts in its table: {', then '.join(steps)}"
    if selection.needs_table:
        words += " (only the table can show that none is left out)"
    return words


def say_steps(space: Space, table: TableOutline, selection: Selection) -> Iterator[str]:
    """Each step that narrows the table down to a check's rows, in order."""
    if len(table.numbers) < table.rows:
        yield f"a sample of {len(table.numbers)} (seed {table.seed})"
    if selection.numbers is not None:
        yield f"those numbered {say_numbers(selection.numbers)}"
    conditions = [say_part(name, part) for term in selection.where for name, part in term.items()]
    if conditions:
        yield f"those where {'; '.join(conditions)}"
    if selection.ids is not None:
        if None in selection.ids:
            yield f"those with {say_count(len(selection.ids), 'redacted id')}"
        else:
            yield f"those with the ids {say(selection.ids)}"
    if selection.predicted is not None:
        outcome = say_goal(space.model(0), selection.predicted.stated)
        yield f"those for which {outcome} (and any too close to call or outside the domain)"
    if selection.sample is not None:
        yield f"a sample of at most {selection.sample} (seed {selection.seed})"


def say_verdict(case: ResolvedCase, verdict: Verdict, policy: WaiverPolicy) -> Iterator[str]:
    check = verdict.check
    finding = verdict.finding
    if finding is None:
        label = "unverified"
        words = f"{STATUS_WORDS[verdict.outcome]} is the run's own word, since its rows are redacted"
    else:
        label = "measured" if finding.measured and verdict.word == "proven" else verdict.word
        words = KINDS[check.kind].say(case.spaces, check.question, finding)
    yield f"{label} {say(check.name)}: {words}{say_waiver(verdict, policy)}"
    if check.rows:
        yield f"  rows: {say_selection(case, check)}"


def say_waiver(verdict: Verdict, policy: WaiverPolicy) -> str:
    waiver = verdict.check.waiver
    if waiver is None or verdict.word == "proven":
        return ""
    if not policy.honoured:
        return "; its waiver is set aside"
    if verdict.word != "waived":
        return f"; {STATUS_WORDS[verdict.outcome]}, and its waiver expired on {waiver.expires}"
    words = f"; {STATUS_WORDS[verdict.outcome]}, and waived until {waiver.expires}"
    if policy.as_of is None and datetime.now(UTC).date() > waiver.expires:
        words += ", which has passed since the run"
    return f"{words}: {say(waiver.reason)}"


def say_conclusion(run: VerifiedRun, policy: WaiverPolicy) -> str:
    verdict = STATUS_WORDS[worst(each.status for each in run.verdicts)]
    checks = say_count(len(run.verdicts), "check")
    waived = sum(each.word == "waived" for each in run.verdicts)
    if waived:
        verdict += f", with {waived} of {checks} waived"
    waivers = sum(each.check.waiver is not None for each in run.verdicts)
    if waivers and not policy.honoured:
        verdict += f", with {say_count(waivers, 'waiver')} set aside"
    elif waivers and policy.as_of:
        verdict += f", as of {policy.as_of}"
    redacted = sum(each.check.redacted for each in run.verdicts)
    if redacted:
        lost = f"{redacted} of {len(run.verdicts)} checks are redacted and cannot be verified"
        return f"the rest of the evidence is valid, but {lost}; the run recorded the verdict: {verdict}"
    certificates = say_count(run.certificates, "certificate")
    return f"the evidence is valid and complete ({certificates}); the audit's verdict is: {verdict}"
