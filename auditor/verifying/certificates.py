"""The trusted checker, with notes on what it accepts, and Z3's second opinion on each claim."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from auditor.errors import InputError
from auditor.trusted.certificates import Checked
from auditor.trusted.reading import PROVEN, UNDECIDED, Invalid, need, read_json
from auditor.verifying.parallel import ParallelChecker


class ClaimedTerm(NamedTuple):
    """As a certificate states them."""

    term: Any
    row: Any  # that it explains, or None


class NotingChecker(ParallelChecker):
    """Given seconds for each claim, it also puts them to Z3."""

    def __init__(self, z3_seconds: float | None, jobs: int) -> None:
        super().__init__(jobs)
        self.subjects: dict[str, set[str]] = {"model": set(), "previous": set()}  # the hashes of the models
        self.terms: dict[Path, ClaimedTerm] = {}  # of the claims that reports spell out
        self._opinions = Counter[str]()
        self._seconds, self._imported = z3_seconds, cache(self._import)

    def check(self, path: Path) -> Checked:
        found = super().check(path)
        for digests, digest in zip(self.subjects.values(), found.models):
            digests.add(digest)
        if found.claim["kind"] in ("explanation", "range", "bound", "probability"):
            self.terms[path] = ClaimedTerm(found.claim["term"], found.claim.get("row"))
        if self._seconds is not None:
            from auditor.evidence.recheck import recheck
            from auditor.solvers.budget import Budget

            opinion = recheck(found, [self._imported(digest) for digest in found.models], Budget(self._seconds))
            need(opinion != "contradicted", "Z3 contradicts it; please report this certificate")
            self._opinions[opinion] += 1
        return found

    def document(self, digest: str) -> Any:
        return read_json(self.model_files[digest])

    def _import(self, digest: str) -> Any:
        from auditor.model.model import Model

        try:
            return Model(self.document(digest))
        except InputError as error:
            raise Invalid(f"its model is malformed: {error}") from None

    @property
    def z3_status(self) -> int:
        return UNDECIDED if self._opinions["undecided"] or self._opinions["beyond"] else PROVEN

    def z3_messages(self) -> Iterator[str]:
        if self._seconds is not None:
            confirmed = f"{self._opinions['confirmed']} of {self._opinions.total()} claims"
            yield f"Z3 confirmed {confirmed}, and contradicted none"
        if self._opinions["undecided"]:
            yield f"Z3 ran out of time on {self._opinions['undecided']}; the checker has accepted them all"
        if beyond := self._opinions["beyond"]:
            yield f"Z3's linear arithmetic does not settle {beyond}; the checker has accepted them all"
