"""Words a verified report again, from its checked facts, to see that its sentences and its page say no more."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from auditor import schema
from auditor.case.checks import read_checks
from auditor.case.checks.base import Check, Json
from auditor.case.checks.explain import Explain
from auditor.evidence.build import build
from auditor.evidence.manifest import compact, sha256_of
from auditor.model.score import Box, inside
from auditor.model.space import Space
from auditor.report import Report, presentations, words
from auditor.report.subject import describe_domain, describe_features
from auditor.run.bundle import CHECKERS, checker_source, overall
from auditor.trusted.bundle.records import identical
from auditor.trusted.bundle.verdicts import AS_THE_RUN, WaiverPolicy
from auditor.trusted.reading import need, say
from auditor.verifying.stored import StoredCase

Terms = Mapping[str, Any]  # by the name of a certificate, the term of its claim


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
    verdicts = []
    for check, entry in zip(read_checks(case, {}), stated["checks"]):
        check.waiver = _as_judged(entry["waiver"], policy)
        verdicts.append(_verdict(check, entry, case, terms))
    summary = stated | overall(verdicts, stated["data"], stated["redacted"]) | {"checks": verdicts}
    summary["model"] = stated["model"] | {"features": describe_features(case.spaces["model"])}
    if stated["previous"]:
        features, compared = describe_features(case.spaces["previous"]), describe_domain(case.spaces["pair"])
        summary["previous"] = stated["previous"] | {"features": features, "compared": compared}
    return Restated(folder, summary, [entry.get("rows", []) for entry in stated["checks"]])


def _as_judged(waiver: Json | None, policy: WaiverPolicy) -> Json | None:
    if waiver is None or not policy.honoured:
        return None
    return waiver | {"on": str(policy.as_of)} if policy.as_of else waiver


def _without(stated: Json, omitted: str) -> Json:
    return {key: value for key, value in stated.items() if key != omitted}


def _verdict(check: Check, stated: Json, case: StoredCase, terms: Terms) -> Json:
    what = f"in report.json, the check {say(check.name)}"
    asks_the_same = check.kind == stated["kind"] and identical(as_stored(check.asked), stated["asked"])
    need(asks_the_same and check.given == stated["given"], f"{what} has a `given` that is not what it asks")
    check.left_out = stated.get("left_out", 0)
    check.timeout, check.nodes = stated["budget"]["timeout"], stated["budget"]["nodes"]

    results = stated["rows"] if check.per_row else [stated | {"status": stated["outcome"]}]
    if not check.redacted:
        for facts in results:
            _require_literals(facts, case.spaces, terms, what)
            if isinstance(check, Explain) and check.start and facts["certificate"]:
                space = case.spaces["model"]
                _require_start(check.start, space, facts["values"], terms[facts["certificate"]], what)
    verdict = check.verdict(results)
    for key in ("outcome", "literals"):
        need(verdict.get(key) == stated.get(key), f"{what} has the wrong `{key}`")
    return verdict


def _require_start(start: Box, space: Space, values: Json, term: Any, what: str) -> None:
    """An explanation grows from its start, which holds the row."""
    point, box = space.point(tuple(values[name] for name in space.names)), space.box(space.term_from_json(term))
    grown = inside(point, start) and not any(first & ~last for first, last in zip(start, box))
    need(grown, f"{what} has an explanation that did not grow from its `start`")


def _require_literals(facts: Json, spaces: Mapping[str, Space], terms: Terms, what: str) -> None:
    """Wherever the facts of a task spell out a certificate's term, they must do so rightly."""
    steps = facts["profile"]["steps"] if facts.get("profile") else []
    alternatives = facts["alternatives"]["explanations"] if facts.get("alternatives") else []
    own = facts if "minimal" in facts else None  # a row of an `explain` check
    parts = [("model", part) for part in (own, facts.get("range"), facts.get("forbidden"), *steps, *alternatives)]
    for about, part in (*parts, ("previous", facts.get("previous"))):
        if part and part["certificate"]:
            literals = spaces[about].term_from_json(terms[part["certificate"]]).literals
            need(part["literals"] == literals, f"{what} has the wrong `literals`")
    for step in steps:
        literal = str(spaces["model"].term_from_json({facts["profile"]["feature"]: step["values"]}))
        need(step["literal"] == literal, f"{what} has the wrong `literal`")
    if facts.get("reason") == "outside":
        need(facts["error"] == words.outside(facts["prediction"], facts["interval"]), f"{what} has the wrong `error`")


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
        _require_same(own, _without(entry, "rows"), f"in report.json, the check {say(own['name'])}")
    _require_same(worded, _without(stated, "checks"), "report.json")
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
