"""The case of a verified run, rebuilt from its evidence alone."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from auditor import schema
from auditor.case.case import Case
from auditor.case.document import Flags
from auditor.case.selection import Selection
from auditor.model.domain import rules_of, settings_of
from auditor.model.model import Model
from auditor.model.space import Space
from auditor.model.term import Term
from auditor.questions import question_class
from auditor.questions.question import RowsDigest
from auditor.tables.rows import Ints
from auditor.trusted.bundle.verdicts import VerifiedRun
from auditor.trusted.reading import need, read_json


class StoredCase(Case):
    """Checks can be read from it, as from a case file. It has no table: it answers with what the run recorded."""

    def __init__(self, run: VerifiedRun, folder: Path) -> None:
        self.run = run
        self._checks = run.case.stated["checks"]
        self.redact_rows = run.case.stated["redacted"]
        self.defaults = {}
        self.models = {Path(name).stem: Model(read_json(folder / name)) for name in sorted(run.case.model_files)}
        self.spaces = {about: self._space(about) for about in run.case.spaces}

        entries = [{**check["given"], "name": check["name"]} for check in self._checks]
        content: dict[str, Any] = {"version": 1, "model": "model.json", "checks": entries}
        if data := run.case.stated.get("data"):
            content["data"] = {"file": data["file"], **data["options"]}
        schema.validate("case", content)
        self.document = Flags(content)

    def _space(self, about: str) -> Space:
        domain = self.run.case.spaces[about].domain
        settings = settings_of(domain)
        if about in ("model", "previous"):
            for feature in self.run.report[about]["features"]:
                if feature["code"] is not None:
                    settings[feature["name"]]["code"] = feature["code"]
        if about == "model":
            for check in self._checks:
                for name, text in check["asked"].get("texts", {}).items():
                    settings[name]["text"] = text
        if about == "pair":
            space = Space(self.models["model"], settings, self.models["previous"], rules=rules_of(domain))
        else:
            space = Space(self.models[about], settings, rules=rules_of(domain))
        need(space.domain_json == domain, "case.json has a domain that no case gives")
        return space

    def add_model(self, name: str) -> str:
        """The quantile model that stands for this file in the first check to name it."""
        for check in self._checks:
            given: Any = check["given"][check["kind"]].get("quantiles")
            if name == (given.get("model") if isinstance(given, dict) else given):
                return str(check["asked"]["quantiles"]["model"])
        raise LookupError(name)

    @property
    def row_count(self) -> int:
        return int(self.run.report["data"]["rows"]) if self.run.report["data"] else 0

    def all_rows(self, about: str) -> RowsDigest | None:  # type: ignore[override]
        """As the first check to be `near` them has it. Any other that disagrees is then not what it asks."""
        for check in self._checks:
            if "near" in check["asked"] and question_class(check["kind"]).about == about:
                near = check["asked"]["near"]
                return RowsDigest(near["rows"], near["sha256"])
        return None

    def recorded(self, index: int) -> dict[str, Any]:
        return dict(self._checks[index]["asked"])

    def outside(self, about: str) -> int:
        return 0  # each check in the report has its own count

    def select(self, index: int, within: Term | None = None) -> tuple[Selection | None, Ints]:
        check = self._checks[index]
        selection = check.get("selection") and Selection.from_json(check["selection"], self.spaces["model"])
        return selection, np.array(check["rows"], np.int64)
