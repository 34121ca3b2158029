"""Rank the reasons why each row misses an outcome, or audit those that were sent.

A reason is a feature that would move the score most towards the outcome, if it alone took a value that is usual among
the rows which have it.

audit principal-reasons model.json rows.csv --to 'at_most: 0.3' --csv letters.csv
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Self

from auditor.algorithms.contrast import contrast_oracle
from auditor.algorithms.outcome import Posed, outcome
from auditor.algorithms.principal import Principal, Reference, meets_goal
from auditor.errors import InputError, UndecidedError, at
from auditor.model.space import Space, Where
from auditor.model.term import Term
from auditor.questions.guarantee import standing_of
from auditor.questions.question import Contexts, Models, RowQuestion, Work, nulls
from auditor.questions.records import Inline, Json, Omitted, Public
from auditor.questions.reference import lacking, reaching, reference_term
from auditor.questions.results import Change, Input, RowResult, Standing, Summary, Tally, Unanswered, Verdict
from auditor.questions.sent_reasons import Fault, Spellings, faults_of_sent, stands_for
from auditor.questions.spec import REQUIRED, Spec, option
from auditor.questions.target import Target
from auditor.questions.values import Count, File, Keyed, Literals, Names, Number, require_share
from auditor.tables.rows import Rows

COUNT = 4
MOST_REASONS = 100


@dataclass(frozen=True, kw_only=True)
class PrincipalReasonsSpec(Spec):
    to: Mapping[str, Any] = option(
        Keyed("target", "the outcome that was not reached, such as {at_most: 0.3}"),
        "The outcome that was not reached: 'at_most: 0.3', or 'class: yes'.",
        "'KEY: VALUE'",
        default=REQUIRED,
    )
    count: int | None = option(Count(1, MOST_REASONS), "How many reasons: 4, or as many as --given names.", "N")
    never: Sequence[str] = option(Names(), "Fail if this is a reason. Can be repeated.", "FEATURE", default=())
    reference: Any = option(File(), "The table whose rows give the reference values; by default ROWS.", "TABLE")
    reference_values: Where = option(Literals(), "Your own, as in '20 <= age <= 60'. Can be repeated.", "LITERAL")
    given: Sequence[str] = option(
        Names(ordered=True), "A column of reasons that were sent. Repeat it, in their order.", "COLUMN", default=()
    )
    tolerance: float | None = option(Number(least=0), "For --given: gains this close are equal.", "T", needs="given")
    mostly: float | None = option(Number(), "For --given: the share of rows that must pass.", "SHARE", needs="given")

    def validate(self) -> None:
        require_share("mostly", self.mostly)
        if max(self.count or 0, len(self.given)) > MOST_REASONS:
            raise InputError(f"a row can have at most {MOST_REASONS} reasons")
        if len(set(self.given)) < len(self.given):
            raise InputError("`given` names a column twice")


@dataclass(frozen=True)
class Reason:
    """A feature, or the features that share a code."""

    features: Public[Sequence[str]]
    code: Public[str | None]
    text: Public[str | None]
    gain: float  # in score units
    values: Input | None  # reference values with which the features gain that much

    @property
    def name(self) -> str:
        return " + ".join(self.features)


@dataclass(frozen=True, kw_only=True)
class ReasonsResult(Verdict):
    """If the reasons are `reversible`, `witness` is the row with reference values for them, and has the outcome."""

    standing: Public[Inline[Standing]]
    reached: Public[bool]  # the row has the outcome, and so needs no reasons
    reasons: Public[list[Reason]]  # the largest gain first
    reversible: Public[bool | None]  # null if it is not known, or the row has the outcome
    change: Public[Inline[Change]]
    faults: Public[list[Fault]]  # any of which refutes the row
    given: Omitted[Sequence[str] | None] = None  # a feature for each reason that was sent

    @property
    def is_forbidden(self) -> bool:
        return any(fault.fault == "never" for fault in self.faults)


@dataclass(frozen=True, kw_only=True)
class ReasonsSummary(Summary[ReasonsResult]):
    statuses: dict[str, int]  # of the rows that do not have the outcome
    reached: int
    reversible: int
    irreversible: int
    without_reasons: int  # rows that no feature helps on its own
    reason_counts: dict[str, int]  # for the first feature of each reason, the rows that have it
    first_counts: dict[str, int]  # and those that have it first
    fault_counts: dict[str, int]  # rows by each fault that they have


class PrincipalReasons(RowQuestion[ReasonsResult]):
    spec_class = PrincipalReasonsSpec
    result_class = ReasonsResult
    summary_class = ReasonsSummary

    def __init__(self, spec: PrincipalReasonsSpec, models: Models, reference: Term | None = None) -> None:
        """With the `reference` values that evidence records, it reads no table, and can only be worded."""
        self.space = space = models.spaces["model"]
        target = Target(spec.to, space)
        if target.is_crossing:
            raise InputError("a `cutoff` alone does not say which side to reach; add `class`, or use `at_most`")
        self.goal = target.goal
        self.count = spec.count or len(spec.given) or COUNT
        self.columns = list(spec.given)
        self.tolerance = float(spec.tolerance or 0)
        self.mostly = spec.mostly
        with at("never"):
            self.never = [space.names[v] for v in sorted(set(map(space.input_index, spec.never)))]
        self.reference = Reference(space, reference or self._reference_values(spec, models))
        self._texts = [_text_of(space, group) for group in self.reference.groups]
        self._spellings = Spellings(space)
        with at("given"):
            self._cells = models.cells_of(self.columns) if self.columns and not reference else []

    @classmethod
    def restated(cls, spec: PrincipalReasonsSpec, models: Models, asked: Json) -> Self:
        return cls(spec, models, models.spaces["model"].term_from_json(asked["reference"]))

    def _reference_values(self, spec: PrincipalReasonsSpec, models: Models) -> Term:
        space = self.space
        with at("reference_values"):
            own = space.where(spec.reference_values)
            for name in own.parts:
                space.input_index(name)  # which refuses a computed feature
        if not lacking(space, own):
            return reference_term(space, own, None)
        with at("reference"):
            rows = models.all_rows("model") if spec.reference is None else models.further_rows(spec.reference)
        if not isinstance(rows, Rows) or (spec.reference is None and len(rows) == 1):
            raise InputError("one row cannot show what is usual; give a table of rows as `reference`")
        return reference_term(space, own, reaching(rows, self.goal))

    def asked(self) -> Json:
        texts = {variable.name: variable.text for variable in self.space.variables if variable.text}
        given = {"columns": self.columns, "tolerance": self.tolerance, "mostly": self.mostly} if self.columns else None
        return {
            "to": self.goal.to_json(),
            "count": self.count,
            "never": self.never,
            "reference": self.reference.stated["reference"],
            "texts": texts,
            "given": given,
        }

    def prepare(self, contexts: Contexts) -> None:
        contrast_oracle(contexts["model"], self.goal, reach=True)

    def sent_to(self, number: int) -> list[str]:
        """A feature for each reason that the table's row was sent."""
        return self._spellings.features([column[number] for column in self._cells])

    def answer(self, work: Work) -> ReasonsResult | Unanswered:
        posed = Posed(work.context, work.row(), self.goal)
        row = self.space.named(posed.row)
        no_reasons = ReasonsResult(
            status="proven",
            reason=None,
            certificate=None,
            standing=replace(standing_of(posed), decision=None),  # the goal's class is not the row's
            reached=True,
            reasons=[],
            reversible=None,
            change=Change.between(row, None, None),
            faults=[],
        )
        if meets_goal(posed):
            return no_reasons
        sent = self.sent_to(work.number) if self.columns else None
        try:
            found = Principal(posed, self.reference, self.count, work.new_budget())
        except UndecidedError as error:
            return Unanswered(error.reason, str(error))
        faults = self._faults(found, sent)
        return replace(
            no_reasons,
            status="refuted" if faults else "proven",
            reason=found.reversal.reason,
            certificate=work.save(lambda: found.certificate),
            reached=False,
            reasons=[self._reason(found, place) for place in found.reasons],
            reversible=found.reversal.reversible,
            change=self._change(posed, found, row),
            faults=faults,
            given=sent,
        )

    def _reason(self, found: Principal, place: int) -> Reason:
        space, group, gain = self.space, self.reference.groups[place], found.gains[place]
        assert gain.best
        values = {space.names[v]: gain.best[v] for v in group}
        code = space.variables[group[0]].code
        return Reason(list(values), code, self._texts[place], space.grid.real(gain.steps), values)

    def _change(self, posed: Posed, found: Principal, row: Input) -> Change:
        witness, point = found.reversal.witness, found.reversal.point
        if witness is None or point is None:
            return Change.between(row, None, None)
        computed = [variable.name for variable in self.space.variables if variable.formula]
        prediction = outcome(posed.context, self.goal, point).prediction
        return Change.between(row, self.space.named(witness), prediction, computed)

    def _faults(self, found: Principal, sent: Sequence[str] | None) -> list[Fault]:
        """A feature in `never` is a fault if it is among the proven reasons, or among those that were sent."""
        space, groups = self.space, self.reference.groups
        gains = [gain.steps for gain in found.gains]
        listed = set(found.reasons).union(*(stands_for(space, groups, name) for name in sent or ()))
        faults = [
            Fault("never", space.names[v], space.grid.real(gains[place]))
            for place in sorted(listed)
            for v in groups[place]
            if space.names[v] in self.never
        ]
        if sent is not None:
            faults += faults_of_sent(space, groups, gains, sent, self.count, self.tolerance)
        return faults

    def blank(self) -> Json:
        return super().blank() | nulls("prediction", "interval", "reasons", "reversible", "certificate")

    def summarise(self, rows: Iterable[RowResult[ReasonsResult]]) -> ReasonsSummary:
        tally: Tally[ReasonsResult] = Tally()
        reached = without_reasons = 0
        reversible: Counter[bool | None] = Counter()
        reasons, firsts, faults = Counter[str](), Counter[str](), Counter[str]()
        for row in rows:
            found = row.found
            if isinstance(found, Unanswered):
                tally.add(row, found.status)
            elif found.reached:
                reached += 1
            else:
                tally.add(row, found.status)
                reversible[found.reversible] += 1
                without_reasons += not found.reasons
                reasons.update(reason.features[0] for reason in found.reasons)
                firsts.update(reason.features[0] for reason in found.reasons[:1])
                faults.update(dict.fromkeys((fault.fault for fault in found.faults), 1))
        return ReasonsSummary(
            status=self._status(tally.statuses, forbidden=faults["never"]),
            tally=tally,
            statuses=dict(sorted(tally.statuses.items())),
            reached=reached,
            reversible=reversible[True],
            irreversible=reversible[False],
            without_reasons=without_reasons,
            reason_counts=dict(reasons.most_common()),
            first_counts=dict(firsts.most_common()),
            fault_counts=dict(faults.most_common()),
        )

    def _status(self, statuses: Counter[str], forbidden: int) -> str:
        """`mostly` lets other faults through, but never a forbidden reason, so an undecided row may hide one."""
        needed = Fraction(str(self.mostly or 1)) * statuses.total()
        if forbidden or statuses.total() - statuses["refuted"] < needed:
            return "refuted"
        if statuses["proven"] < needed or (self.never and statuses["undecided"]):
            return "undecided"
        return "proven"


def _text_of(space: Space, group: Sequence[int]) -> str | None:
    """The one that the group's features give."""
    texts = {space.variables[v].text for v in group} - {None}
    if len(texts) > 1:
        names = " and ".join(space.names[v] for v in group)
        raise InputError(f"{names} share a `code`, and so are one reason; give only one of them a `text`")
    return texts.pop() if texts else None


QUESTION = PrincipalReasons
