"""A run's folder, opened: it hands out certificates, but only as answers to what the case asks."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from auditor.trusted.bundle.case import ResolvedCase
from auditor.trusted.bundle.files import CERTIFICATE_NAME
from auditor.trusted.bundle.records import identical
from auditor.trusted.bundle.subject import Codes
from auditor.trusted.certificates import Checked, Checker
from auditor.trusted.claims.rules import RULES
from auditor.trusted.reading import Invalid, need, say, typed
from auditor.trusted.space import Space


def near_as_asked(found: Checked) -> dict[str, Any] | None:
    """A certificate's `near` as a question states it: with the count and the hash of the rows in their place."""
    if found.near is None:
        return None
    moves, rows = found.near.stated["moves"], found.near.stated["rows"]
    sha256 = hashlib.sha256(json.dumps(rows, separators=(",", ":")).encode()).hexdigest()
    return {"moves": moves, "rows": len(rows), "sha256": sha256}


@dataclass(frozen=True)
class Bundle:
    """The evidence as the judge of one check sees it."""

    folder: Path
    hashes: dict[str, str]
    case: ResolvedCase
    codes: Codes
    number: int  # of the check, from 1
    rows: list[int]  # the numbers of the check's rows; none for a check about all inputs
    checker: Checker
    on_accepting: Callable[[str, Checked], object]
    used: list[str] = field(default_factory=list)  # the certificates that `claim` has handed out
    tables: list[str] = field(default_factory=list)  # the other files that the judge has confirmed

    @property
    def space(self) -> Space:
        return self.case.spaces["model"]

    def claim(
        self, name: Any, kinds: tuple[str, ...], about: str = "model", /, near: Any = None, **asked: Any
    ) -> Checked:
        """The certificate of this name, once it has been checked.

        Its claim must be of one of these kinds, be about the models and the domain of the space `about`, and have each
        field of `asked`. A field that is left out is not compared, so pass all that the question fixes. But what
        narrows a claim and is optional, as `near` is, must be absent unless it is passed and is not None. `near` is
        as `near_as_asked` gives it.
        """
        need(CERTIFICATE_NAME.fullmatch(typed(name, str)), f"{say(name)} is no name for a certificate")
        need(name in self.hashes, f"{say(name)} is not in the manifest")
        try:
            found = self.checker.check(self.folder / name)
        except Invalid as fault:
            raise Invalid(f"{say(name)}: {fault}") from None
        space = self.case.spaces[about]
        wrong = f"for its check, {say(name)} has the wrong"
        need(found.claim["kind"] in kinds, f"{wrong} `kind`")
        need(found.models == [model.digest for model in space.models], f"{wrong} `models`")
        need(found.space.domain == space.domain, f"{wrong} `domain`")
        need(identical(near, near_as_asked(found)), f"{wrong} `near`")
        absent = dict.fromkeys(RULES[found.claim["kind"]].defaults)
        claim = absent | found.claim
        for key, value in (absent | asked).items():
            need(identical(value, claim[key]), f"{wrong} `{key}`")
        self.used.append(name)
        self.on_accepting(name, found)
        return found
