"""Words a verified report again, from its checked results, to see that its sentences and its page say no more."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

from auditor import schema
from auditor.case.check import Check, read_checks
from auditor.evidence.build import build
from auditor.evidence.manifest import compact, sha256_of
from auditor.model.term import Term
from auditor.questions.kinds.bound import Bound
from auditor.questions.pairs import PairQuestion
from auditor.questions.question import RowQuestion
from auditor.questions.records import Json, parts_of, without
from auditor.questions.results import Input, TermResult, Unanswered
from auditor.report.presentations import presentations
from auditor.report.report import Report
from auditor.report.section import Section, Waiver
from auditor.report.subject import Subject, with_domains
from auditor.run.bundle import CHECKERS, checker_source
from auditor.trusted.bundle.records import identical
from auditor.trusted.bundle.verdicts import AS_THE_RUN, WaiverPolicy
from auditor.trusted.reading import Invalid, need, say
from auditor.verifying.certificates import ClaimedTerm
from auditor.verifying.literals import spell_out
from auditor.verifying.stored import StoredCase

Terms = Mapping[str, ClaimedTerm]  # by the name of a certificate, the term of its claim


@dataclass(frozen=True)
class Restated(Report):
    """A report whose rows are those that were verified, and are not read from the folder again."""

    verified_rows: list[list[Json]] = field(repr=False)

    def rows(self, check: int) -> Iterator[Json]:
        return iter(self.verified_rows[check])


def as_stored(value: Any) -> Any:
    return json.loads(compact(value))


def restate(case: StoredCase, folder: Path, terms: Terms, policy: WaiverPolicy = AS_THE_RUN) -> Restated:
    """The report as this build words it. Questions as given, and literals, must be right whichever build wrote them."""
    stated = case.run.report
    emptied = [entry | {"rows": []} if "rows" in entry else entry for entry in stated["checks"]]
    schema.validate("report", stated | {"checks": emptied})  # the rows would take far too long
    sections = []
    for check, entry in zip(read_checks(case, {}), stated["checks"]):
        check.waiver = _as_judged(entry["waiver"], policy)
        sections.append(_section(check, entry, case, terms))
    rows = [entry.get("rows", []) for entry in stated["checks"]]
    return Restated(folder, stated["name"], _subject(stated, case), sections, stated["redacted"], rows)


def _subject(stated: Json, case: StoredCase) -> Subject:
    """As the report has it, but with the domains worded afresh."""
    subject = {key: stated[key] for key in Subject.__annotations__ if key in stated}
    return with_domains(cast(Subject, subject), case.spaces)


def _as_judged(stated: Json | None, policy: WaiverPolicy) -> Waiver | None:
    if stated is None or not policy.honoured:
        return None
    waiver = Waiver(stated["reason"], stated["expires"], stated["on"])
    return replace(waiver, on=str(policy.as_of)) if policy.as_of else waiver


def _section(check: Check, stated: Json, case: StoredCase, terms: Terms) -> Section:
    what = f"in report.json, the check {say(check.name)}"
    asks_the_same = check.kind == stated["kind"] and identical(as_stored(check.question.asked()), stated["asked"])
    need(asks_the_same and check.given == stated["given"], f"{what} has a `given` that is not what it asks")
    check.left_out = stated.get("left_out", 0)
    check.timeout = stated["budget"]["timeout"]
    check.nodes = stated["budget"]["nodes"]
    check.memory = stated["budget"].get("memory")

    results = stated["rows"] if check.per_row else [stated | {"status": stated["outcome"]}]
    if not check.redacted:
        for result in results:
            for fault in _misstatements(check, result, case, terms):
                raise Invalid(f"{what} has {fault}")
    section = check.section(lambda: results)
    worded = section.to_json()
    need(worded.get("outcome") == stated.get("outcome"), f"{what} has the wrong `outcome`")
    wordings = [worded.get("literals")]
    if isinstance(check.question, Bound | PairQuestion):
        wordings.append(check.question.term.former_literals)
    need(stated.get("literals") in wordings, f"{what} has the wrong `literals`")
    return section


def _misstatements(check: Check, stored: Json, case: StoredCase, terms: Terms) -> Iterator[str]:
    """Wherever one task's result spells out the term of a certificate, it must do so rightly."""

    def term_of(certificate: str, about: str = "model") -> Term:
        return case.spaces[about].term_from_json(terms[certificate].term)

    found = check.question.read(stored)
    if isinstance(found, Unanswered):  # an `error` must not hide an answer from the checks below
        blank = as_stored(check.question.stored(found))
        if any(stored.get(key, value) != value for key, value in blank.items()):
            yield "an `error` beside an answer"
    spelt_out = (part for part in parts_of(found) if isinstance(part, TermResult))
    for part in spelt_out:
        name = part.certificate
        features = getattr(part, "features", None)
        if name and not spell_out(part.literals, term_of(name, part.about), terms[name].row, features):
            yield "the wrong `literals`"
    values: Input | None = stored["values"] if isinstance(check.question, RowQuestion) else None
    yield from check.question.misstatements(found, values, term_of)


def judge_wording(restated: Restated, stated: Json) -> Iterator[str]:
    """Messages, if the report's sentences and the files that present it are as this build writes them."""
    if stated.get("build") != build():
        yield (
            "the page, the summaries and the sentences in report.json were NOT checked, since another build of "
            "treeproof wrote them; --report FILE draws a page from what was verified"
        )
        return
    worded = as_stored(restated.summary)
    for own, entry in zip(worded.pop("checks"), stated["checks"]):
        _require_same(own, without(entry, "rows"), f"in report.json, the check {say(own['name'])}")
    _require_same(worded, without(stated, "checks"), "report.json")
    for name, pieces in presentations(restated):
        digest = hashlib.sha256()
        for piece in pieces:
            digest.update(piece)
        need(digest.hexdigest() == sha256_of(restated.folder / name), f"{name} differs from what was verified")
    yield "the page, the summaries and the sentences in report.json say just what was verified"
    for name in CHECKERS:
        if (restated.folder / name).read_bytes().splitlines() != checker_source(name).splitlines():
            yield f"the copy of {name} in the evidence has been altered, so do not run it"


def _require_same(own: Json, stated: Json, what: str) -> None:
    for key in {**own, **stated}:
        need(key in own and key in stated and identical(own[key], stated[key]), f"{what} has the wrong `{key}`")
