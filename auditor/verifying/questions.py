"""--case: does the evidence answer the validator's own questions, all of them and no others?"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from auditor.case.case import Case
from auditor.case.check import Check, grouping_column, read_checks
from auditor.case.mapping import CaseSource, read_case
from auditor.case.supplied import Supplied
from auditor.errors import InputError
from auditor.model.space import Space
from auditor.questions.spec import steering_options
from auditor.trusted.bundle.records import identical
from auditor.trusted.reading import Invalid, need, say
from auditor.verifying.models import is_same_model
from auditor.verifying.reasons import require_same_sent
from auditor.verifying.stored import StoredCase
from auditor.verifying.table import Recount, require_same_rows, require_same_selection, say_outside
from auditor.verifying.wording import as_stored

_SUBJECTS = {"model": "model", "previous": "previous model", "pair": "comparison of the two models"}


class OwnCase:
    """The validator's case. The `sources` that they give take the place of its own."""

    def __init__(self, case: CaseSource, sources: Supplied) -> None:
        self.name = "the case" if isinstance(case, Mapping) else say(str(case))
        path, document = read_case(case, sources)
        if "model" not in document.unnamed:  # a case that is written for files names them all
            for role in document.unnamed:
                if isinstance(sources[role], Path):
                    raise InputError(f"{path}: the case has no `{role}`, so {sources[role]} has no place in it")
        self.case = Case(path, document, sources)
        self.checks = read_checks(self.case, {})

    def compare(self, stored: StoredCase, recount: Recount) -> Iterator[str]:
        """Messages, if the evidence is what a run of this case could have written."""
        run = stored.run
        for about, subject in _SUBJECTS.items():
            need((about in self.case.spaces) == (about in stored.spaces), f"only one of the two cases has a {subject}")
            if about in stored.spaces:
                self._compare_space(about, subject, stored)

        names = {about: self._name_in(stored, about) for about in self.case.spaces}

        stated = {check.name: check.stated for check in run.case.checks}
        if strays := stated.keys() - {check.name for check in self.checks}:
            raise Invalid(f"the evidence has the check {say(min(strays))}, which {self.name} does not")
        for check in self.checks:
            need(check.name in stated, f"the evidence lacks the check {say(check.name)} of {self.name}")
            self._compare_check(check, stated[check.name], names)

        data, table = self.case.origins["data"], f"the table of {self.name}"
        need(bool(data) == bool(run.report["data"]), f"only one of {self.name} and the evidence has a table")
        if data:
            rows = {names[about]: each for about, each in self.case.rows.items()}
            require_same_rows(run, rows, data["table_rows"], table)
            questions = {check.name: check.question for check in self.checks}
            for entry in run.report["checks"]:
                require_same_sent(questions[entry["name"]], entry, table)
            recorded = run.case.stated.get("data", data)
            same = all(recorded[key] == data[key] for key in ("sample", "seed"))
            need(same, f"the evidence takes another sample of the table than {self.name}")
        yield f"{self.name} has the very models, domain, questions, waivers and rows that the evidence is about"
        if data:
            yield from say_outside(self.case.rows["model"], table)
            yield from recount(self.case.rows["model"], table)

    def _name_in(self, stored: StoredCase, about: str) -> str:
        """What the evidence calls one of the case's spaces. A quantile model's name is too short a hash to go by."""
        if about in _SUBJECTS:
            return about
        for name in stored.models.keys() - _SUBJECTS.keys():
            if is_same_model(self.case.models[about], json.loads(stored.models[name].canonical)):
                return name
        raise Invalid(f"the evidence is about another quantile model than {self.name}")

    def _compare_space(self, about: str, subject: str, stored: StoredCase) -> None:
        own, theirs = self.case.spaces[about], stored.spaces[about]
        same = about == "pair" or is_same_model(own.model, json.loads(theirs.model.canonical))
        need(same, f"the evidence is about another {subject} than {self.name}")
        own_entries, entries = _variables_of(own), _variables_of(theirs)
        for name in {**own_entries, **entries}:
            differs = f"for the {subject}, the evidence has another domain of {say(name)} than {self.name}"
            need(own_entries.get(name) == entries.get(name), differs)
        same_rules = _rules_of(own) == _rules_of(theirs)
        need(same_rules, f"for the {subject}, the evidence has other rules than {self.name}")
        same_codes = about == "pair" or _codes_of(own) == _codes_of(theirs)
        need(same_codes, f"the evidence has other reason codes than {self.name}")

    def _compare_check(self, check: Check, stated: Mapping[str, Any], names: Mapping[str, str]) -> None:
        what = f"the check {say(check.name)}"
        asked = as_stored(check.question.asked())
        if asked.get("quantiles"):
            asked["quantiles"]["model"] = names[asked["quantiles"]["model"]]
        if "near" in asked and "near" in stated["asked"]:
            same_rows = all(asked["near"][key] == stated["asked"]["near"][key] for key in ("rows", "sha256"))
            need(same_rows, f"{what} is about inputs near other rows than those of the table of {self.name}")
        same = check.kind == stated["kind"] and identical(asked, stated["asked"])
        for key in steering_options(check.question.spec_class):
            same = same and check.given[check.kind].get(key) == stated["given"][check.kind].get(key)
        same = same and check.by == grouping_column(stated["given"], check.kind)
        need(same, f"{what} asks another question in the evidence than in {self.name}")
        own_waiver = check.waiver and (check.waiver.reason, check.waiver.expires)
        their_waiver = stated["waiver"] and (stated["waiver"]["reason"], stated["waiver"]["expires"])
        need(own_waiver == their_waiver, f"{what} has another waiver in the evidence than in {self.name}")
        if check.rows is not None:
            require_same_selection(check.name, stated["rows"], check.rows.tolist(), f"the table of {self.name}")
        if check.selection and "selection" in stated:
            own = as_stored(check.selection.to_json())
            theirs = dict(stated["selection"])
            if own["ids"] and theirs["ids"] and None in (own["ids"][0], theirs["ids"][0]):
                own["ids"] = theirs["ids"]  # one of the two is redacted
            need(own == theirs, f"{what} chooses its rows in another way in the evidence than in {self.name}")


def _variables_of(space: Space) -> dict[str, Any]:
    """The domain of each, with any formula, by its name."""
    return {entry["name"]: entry for entry in space.domain_json if "name" in entry}


def _rules_of(space: Space) -> set[str]:
    """Their order means nothing."""
    return {json.dumps(entry, sort_keys=True) for entry in space.domain_json if "name" not in entry}


def _codes_of(space: Space) -> dict[str, str | None]:
    return {variable.name: variable.code for variable in space.variables}
