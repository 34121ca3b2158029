"""What `Auditor.principal_reasons` returns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from auditor.api.verdicts import Answer, EachRow
from auditor.errors import InputError
from auditor.evidence.files import write_whole
from auditor.questions.kinds.principal_reasons import PrincipalReasons, Reason, ReasonsResult
from auditor.questions.results import Input, RowResult, Unanswered
from auditor.questions.sent_reasons import Fault
from auditor.report import letters, words
from auditor.report.wording.principal_reasons import PrincipalReasonsWording
from auditor.tables.texts import spelled


class Reasons(Answer[ReasonsResult]):
    """Of one row. Each list has an item for each reason, the largest gain first."""

    reasons: list[Reason]
    reached: bool
    reversible: bool | None
    faults: list[Fault]
    prediction: float
    changes: Input | None
    witness: Input | None
    witness_prediction: float | None
    _question: PrincipalReasons

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """A row that is undecided has none of the fields of an answer."""
            if name in Reasons.__annotations__ and not name.startswith("_") and isinstance(self._found, Unanswered):
                return [] if name in ("reasons", "faults") else None
            return super().__getattr__(name)

    @cached_property
    def sentence(self) -> str:
        if isinstance(self._found, Unanswered):
            return f"It is undecided: {words.because(self._found.reason)}."
        return f"{PrincipalReasonsWording(self._question).finding(self._found)}."

    @property
    def features(self) -> list[str]:
        """Features that share a code are one reason, as in "amount + price"."""
        return [reason.name for reason in self.reasons]

    @property
    def gains(self) -> list[float]:
        return [reason.gain for reason in self.reasons]

    @property
    def codes(self) -> list[str | None]:
        return [reason.code for reason in self.reasons]

    @property
    def texts(self) -> list[str | None]:
        return [reason.text for reason in self.reasons]

    @property
    def reference(self) -> list[str]:
        """The reference values, as literals."""
        return self._question.reference.term.literals


class AllReasons(EachRow[Reasons]):
    def __init__(self, question: PrincipalReasons, rows: Mapping[int, Reasons]) -> None:
        super().__init__(question, rows)
        self._count = question.count

    def to_csv(self, path: str | PathLike[str], ids: Iterable[object] | None = None) -> Path:
        """Write the table for a letter system. `ids` has one for each row of the table that was given."""
        names = [None] * len(self.rows) if ids is None else list(map(spelled, ids))
        if len(names) != len(self.rows):
            raise InputError(f"there are {len(names):,} ids for {len(self.rows):,} rows; give one for each")
        rows = (RowResult(place, names[place], None, answer._row.found) for place, answer in self.rows.items())
        write_whole(Path(path), letters.render(self._count, rows))
        return Path(path)
