"""What `contrast` returns, for one row and for a table. docs/explanations.md says what the attributes mean."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from auditor.algorithms import advice, ranges
from auditor.algorithms.outcome import Posed
from auditor.api.each_row import EachRow
from auditor.api.found import Found, attributes
from auditor.evidence.certificate import Certificate
from auditor.model.term import Term
from auditor.questions.guarantee import standing_of
from auditor.questions.kinds import contrast
from auditor.questions.kinds.contrast import ContrastResult, FurtherPlan, ProvenRanges
from auditor.questions.records import Json, without
from auditor.questions.results import Change, Input, RowResult
from auditor.report import in_full, lines, notebook, words
from auditor.report.lines import Line
from auditor.report.plots import bars, rows
from auditor.report.wording.contrast import ON_MISSING, ContrastWording

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Ranges(Found[ranges.Ranges]):
    """With the other features held, every input that satisfies `term` reaches the target."""

    term: Term
    literals: list[str]  # with short numbers, rounded inward
    certificate: Certificate

    def to_json(self) -> Json:
        return {"term": self.term.to_json(), "literals": self.literals}

    def _lines(self) -> list[Line]:
        return [{"literal": literal} for literal in self.literals]

    def _heading(self) -> tuple[str | None, str]:
        return "proven", "With the other features held, every input of the domain in these ranges reaches the target."

    def __str__(self) -> str:
        return words.conjunction(self.literals)

    def __repr__(self) -> str:
        return f"<Ranges: {self}>"


class Contrast(Found[advice.Plan]):
    """`changes` does it, at `cost`, and no change below `least` does. If none can, `least` is infinite."""

    changes: Input | None
    witness: Input | None
    prediction: float | None
    cost: float | None
    least: float
    smallest: bool
    impossible: bool
    reason: str | None
    held: list[str]  # what a further plan leaves alone
    binary: list[str]  # the features that are taken to be 0 or 1
    certificate: Certificate | None

    def __init__(self, question: contrast.Contrast, posed: Posed, plans: Sequence[advice.Plan]) -> None:
        super().__init__(plans[0])
        self._question = question
        self._posed = posed
        self._further = [Contrast(question, posed, [plan]) for plan in plans[1:]]

    @property
    def status(self) -> str:
        """It is proven if each plan is proven smallest, or if no change does it."""
        return self._question.status_of(self._result)

    @property
    def plans(self) -> list[Contrast]:
        """This one, and then any further plans."""
        return [self, *self._further]

    @cached_property
    def ranges(self) -> Ranges | None:
        """They are proven when first asked for."""
        return Ranges(self._found.ranges) if self._found.ranges else None

    @property
    def certificates(self) -> list[Certificate]:
        """All that this plan rests on: of each case, and of its ranges."""
        made = [case.certificate for case in self._found.cases]
        return [*made, self.ranges.certificate] if self.ranges else made

    def to_json(self) -> Json:
        stored = attributes(self, "changes", "witness", "prediction", "cost", "smallest", "impossible", "reason")
        stored["least"] = None if self.impossible else self.least
        optional = {
            "held": self.held,
            "binary": self.binary,
            "ranges": self.ranges and self.ranges.to_json(),
            "further_plans": [plan.to_json() for plan in self._further],
        }
        return stored | {key: value for key, value in optional.items() if value}

    @cached_property
    def _result(self) -> ContrastResult:
        standing = standing_of(self._posed)
        if self._question.reaches:  # the goal's class is then the one to reach, and not the row's
            standing = replace(standing, decision=None)
        return ContrastResult(
            reason=self.plans[-1].reason,
            standing=standing,
            impossible=self.impossible,
            nearest=self._question.nearest,
            binary=self.binary or None,
            further_plans=[FurtherPlan(reason=plan.reason, held=plan.held, **plan._stated()) for plan in self._further],
            **self._stated(),
        )

    def _stated(self) -> dict[str, Any]:
        """The fields that every plan has in a result, but for `reason`."""
        features = None if self.changes is None else list(self.changes)
        proven = ProvenRanges(**self.ranges.to_json(), certificate=None) if self.ranges else None
        return {
            "certificate": None,
            "change": Change(self.changes, features, self.witness, self.prediction),
            "least": None if self.impossible else self.least,
            "ranges": proven,
            **attributes(self, "cost", "smallest"),
        }

    def _among_rows(self) -> Json:
        return {"status": self.status, **self.to_json()}

    def _line(self) -> Line:
        found = self._result
        line: Line = {"verdict": self.status, **lines.of_standing(found.standing)}
        line |= lines.of_plan(found, self._question.with_ranges) | {"impossible": self.impossible}
        if self._question.plans > 1:
            line["further_plans"] = [words.values(plan.changes) for plan in self._further if plan.changes]
        return line | {"reason": found.reason, "error": None}

    def _lines(self) -> list[Line]:
        if self._question.plans == 1:
            return [self._line()]
        return [without(plan._line(), "further_plans", "error") | {"held": plan.held} for plan in self.plans]

    def _repr_html_(self) -> str:
        row = RowResult(0, None, self._question.space.named(self._posed.row), self._result)
        _, *fields = in_full.contrast(self._question, row)  # the first gives the row's number and prediction
        note = [f"this makes a value missing; {ON_MISSING}"]  # in place of one that names a flag
        fields = [(label, note if label == "Note" else paragraphs) for label, paragraphs in fields]
        if self.held:
            fields.insert(1, ("Also held", [", ".join(self.held)]))
        sentence = words.stated(in_full.own_prediction(self._result.standing))
        return notebook.result(self.status, sentence, notebook.fields(fields))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Where each plan takes the prediction."""
        title = f"The change that {ContrastWording(self._question).aim}"
        return rows.plans(ax, self._result, self._question.reaches, title)

    def __repr__(self) -> str:
        found = "impossible" if self.impossible else f"{self.changes} at {self.cost}, none below {self.least}"
        if self.held:
            found += f" with {', '.join(self.held)} held"
        if self._further:
            found += f"; {words.count(len(self._further), 'further plan')}"
        return f"<Contrast: {found}>"


class AllContrasts(EachRow[Any]):
    """Of `contrast` on a table."""

    _question: contrast.Contrast

    def plot(self, ax: Axes | None = None) -> Axes:  # type: ignore[override]
        """How many rows' first plans change each feature."""
        changed = [found.change.features for found in self._results if found.change.features]
        aim = ContrastWording(self._question).aim
        title = f"The features in a change that {aim}, for the {words.count(len(changed), 'row')} with one"
        return bars.counts(ax, (name for features in changed for name in features), title)
