"""What `rulebook` returns. docs/rulebook.md says what the attributes mean."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from auditor.api.for_whom import Grouped
from auditor.api.verdicts import Answer
from auditor.evidence.certificate import Certificate
from auditor.model.feature import Label
from auditor.model.term import Term
from auditor.questions.kinds.rulebook import ProvenRule, Rulebook, RulebookResult
from auditor.questions.records import Json, without
from auditor.report import notebook, words
from auditor.report.lines import Line
from auditor.report.plots import bars
from auditor.report.wording.rulebook import RulebookWording

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_COLUMNS = ["rule", "where", "outcome", "coverage", "adds", "features"]


@dataclass(frozen=True)
class Rule:
    """For every input that `term` covers, the `outcome` holds. Printed, it is a line of the report."""

    term: Term
    outcome: str
    decision: Label | None
    coverage: float
    adds: float
    certificate: Certificate = field(repr=False)
    _line: str = field(repr=False)

    @property
    def literals(self) -> list[str]:
        return self.term.literals

    def __str__(self) -> str:
        return self._line


class ProvenRules(Grouped, Answer[RulebookResult]):
    """A rulebook. Its rules are proven, and its shares of the held-out rows are counted."""

    coverage: float
    coverable: float
    held_out_rows: int
    other_rows: int
    _question: Rulebook
    _counted = "covered"

    @property
    def _wording(self) -> RulebookWording:
        return RulebookWording(self._question)

    @cached_property
    def sentence(self) -> str:
        return self._wording.sentence(self._found)

    @cached_property
    def rules(self) -> list[Rule]:
        return [self._rule(found) for found in self._found.rules]

    def _rule(self, found: ProvenRule) -> Rule:
        certificate = self._saved.made[str(found.certificate)]
        assert certificate
        return Rule(
            term=self._question.space.term_from_json(certificate.claim["term"]).rounded(order=found.features),
            outcome=self._wording.outcome(found),
            decision=found.decision,
            coverage=found.coverage,
            adds=found.adds,
            certificate=certificate,
            _line=self._wording.line(found),
        )

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    def __len__(self) -> int:
        return len(self._found.rules)

    def to_json(self) -> Json:
        stored = super().to_json()
        return stored | {"rules": [without(rule, "certificate") for rule in stored["rules"]]}

    def __str__(self) -> str:
        return "\n".join([self.sentence, *map(words.stated, self._wording.lines(self._found))])

    def _lines(self) -> list[Line]:
        cells = [(str(rule.term), rule.outcome, rule.coverage, rule.adds, rule.term.features) for rule in self]
        return [dict(zip(_COLUMNS, (number, *own))) for number, own in enumerate(cells, 1)]

    def to_frame(self) -> pd.DataFrame:
        """A line for each rule."""
        return super().to_frame().reindex(columns=_COLUMNS)

    def plot(self, ax: Axes | None = None) -> Axes:
        """The share of the held-out rows that the rules cover, as each is added; or with `by`, in each group."""
        if self._has_groups:
            return self._plot_groups(ax, self.sentence)
        return bars.coverage(ax, self._found, self.sentence)

    def _repr_html_(self) -> str:
        return notebook.result(None, "", notebook.rulebook(self._wording, self._found), self._groups_html())
