"""Find a few proven rules that cover many rows, and measure how many.

Give exactly one guarantee, as in: audit rulebook model.json rows.csv --decision --rules 20
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from auditor.algorithms.crowd import Crowd, Flags
from auditor.algorithms.rulebook import Rule, rulebook
from auditor.errors import InputError
from auditor.model import goal as goals
from auditor.model.feature import Label
from auditor.model.goal import Goal
from auditor.model.space import Space
from auditor.model.term import Term
from auditor.questions.breakdown import Breakdown, GroupCount
from auditor.questions.guarantee import LOWER_LIMIT, UPPER_LIMIT, Guarantee, cutoff_for, decides_by_largest
from auditor.questions.question import Contexts, ModelQuestion, Models, Work, nulls
from auditor.questions.records import Json, Omitted
from auditor.questions.results import TermResult, Verdict
from auditor.questions.spec import Spec, cutoff_option, option, output_option, raw_option
from auditor.questions.values import Count, Ends, Flag, Number
from auditor.tables.groups import Groups
from auditor.tables.rows import Rows, sampled

RULES = 20
HELD_OUT = 0.3
FEWEST_PRIVATE_ROWS = 10  # that a rule must add under `redact_rows`, so that none is drawn around one person


@dataclass(frozen=True, kw_only=True)
class RulebookSpec(Spec):
    rules: int = option(Count(1, most_in_a_case=1000), f"At most N rules; by default {RULES}.", "N", default=RULES)
    decision: bool = option(Flag(), "Guarantee: each rule fixes the class, or the side of the cut-off.")
    cutoff: float | None = cutoff_option()
    interval: Sequence[float | None] | None = option(Ends(), "Guarantee: from A to B.", "A B")
    at_least: float | None = option(LOWER_LIMIT, "Guarantee: at least A.", "A")
    at_most: float | None = option(UPPER_LIMIT, "Guarantee: at most B.", "B")
    output: int | str | None = output_option()
    raw: bool = raw_option()
    held_out: float = option(
        Number(), f"The share of the rows that only measure coverage; by default {HELD_OUT}.", "S", default=HELD_OUT
    )
    seed: int = option(Count(0), "Chooses the rows that are held out; by default 0.", "N", default=0)

    @property
    def guarantee(self) -> Guarantee:
        return Guarantee(
            decision=self.decision, interval=self.interval, at_least=self.at_least, at_most=self.at_most, raw=self.raw
        )

    def validate(self) -> None:
        has_limits = self.at_least is not None or self.at_most is not None
        if self.decision + has_limits + (self.interval is not None) != 1:
            raise InputError("give exactly one guarantee: decision, interval, or at_least and at_most")
        _ = self.guarantee  # building it validates it
        if not 0 < self.held_out < 1:
            raise InputError(f"`held_out` is a share of the rows, above 0 and below 1, not {self.held_out:g}")


@dataclass(frozen=True, kw_only=True)
class ProvenRule(TermResult):
    """Every input that meets the literals meets the goal. Its two shares are counted, and not proven."""

    features: Sequence[str]  # in the order of the literals
    goal: Json  # as in its certificate
    decision: Label | None  # the class, if the goal is a classifier's own decision
    coverage: float  # the share of the held-out rows that it covers
    adds: float  # the share that it covers and no earlier rule does


@dataclass(frozen=True, kw_only=True)
class RulebookResult(Verdict):
    """It is proven if it has any rule. A `reason` then tells that the search for rules was cut short."""

    rules: list[ProvenRule]  # in the order in which they were chosen
    coverage: float  # the share of the held-out rows that some rule covers
    coverable: float  # the share that lie in the domain and meet a goal, which no rules could exceed
    held_out_rows: int
    other_rows: int  # which chose the rules
    breakdown: Omitted[Breakdown | None] = None  # with `by`, of the held-out rows; the covered ones are `affected`


@dataclass(frozen=True)
class _Counted:
    """Some terms' shares of the held-out rows."""

    each: list[float]
    adds: list[float]
    together: float
    coverable: float
    held_out_rows: int
    other_rows: int


class Rulebook(ModelQuestion[RulebookResult]):
    """Each rule guarantees one of the goals. How many rows the rules cover is only measured."""

    spec_class = RulebookSpec
    result_class = RulebookResult
    needs_a_table = True
    counts_rows = True

    def __init__(self, spec: RulebookSpec, models: Models) -> None:
        self.spec = spec
        self.space = models.spaces["model"]
        self.goals = _goals(spec, self.space)
        self.fewest_rows = FEWEST_PRIVATE_ROWS if models.redact_rows else 1

    def asked(self) -> Json:
        spec = self.spec
        stated_goals = [goal.to_json() for goal in self.goals]
        return {"goals": stated_goals, "rules": spec.rules, "held_out": spec.held_out, "seed": spec.seed}

    @property
    def tests_a_limit(self) -> bool:
        return False

    def prepare(self, contexts: Contexts) -> None:
        from auditor.model.lines import compile_lines

        compile_lines()
        for goal in self.goals:
            contexts["model"].directions(goal)

    def is_held_out(self, table: Rows) -> Flags:
        """Per row, whether it measures the rules. The others choose them. There is at least one of each."""
        if len(table) < 2:
            raise InputError("a rulebook needs at least 2 rows: some to choose its rules, and others to measure them")
        size = min(max(round(self.spec.held_out * len(table)), 1), len(table) - 1)
        held_out = np.zeros(len(table), np.bool_)
        held_out[sampled(np.arange(len(table)), size, self.spec.seed)] = True
        return held_out

    def answer(self, work: Work) -> RulebookResult:
        table = work.rows["model"]
        budget = work.new_budget()
        crowd = Crowd.to_steer_by(self.space, table.X[~self.is_held_out(table)])
        found = rulebook(work.context, self.goals, crowd, self.spec.rules, budget, self.fewest_rows)
        counted = self._count([rule.term for rule in found.rules], table)

        def recorded(position: int, rule: Rule) -> ProvenRule:
            return ProvenRule(
                reason=None,
                certificate=work.save(lambda: rule.certificate, "rule", position + 1),
                literals=rule.term.literals,
                features=rule.term.features,
                goal=rule.goal.to_json(),
                decision=self._class_of(rule.goal),
                coverage=counted.each[position],
                adds=counted.adds[position],
            )

        return RulebookResult(
            status="proven" if found.rules else "undecided",
            reason=found.reason or (None if found.rules else "input"),
            certificate=None,
            rules=[recorded(position, rule) for position, rule in enumerate(found.rules)],
            coverage=counted.together,
            coverable=counted.coverable,
            held_out_rows=counted.held_out_rows,
            other_rows=counted.other_rows,
            breakdown=self._by_group([rule.term for rule in found.rules], table, work.groups) if work.groups else None,
        )

    def _by_group(self, terms: Sequence[Term], table: Rows, groups: Groups) -> Breakdown:
        held_out = self.is_held_out(table)
        covered = table.inside & np.any([table.satisfying(term) for term in terms], axis=0)

        def count(group: str | None, members: Flags) -> GroupCount:
            return GroupCount(group, int(members.sum()), int((members & covered).sum()), directions={})

        counts = [count(label, held_out & (groups.codes == code)) for code, label in enumerate(groups.labels)]
        return Breakdown(count(None, held_out), groups.column, [each for each in counts if each.rows], listed=None)

    def _class_of(self, goal: Goal) -> Label | None:
        model = self.space.model
        if goal.decision is None or not model.classes:
            return None
        is_own_decision = goal.rivals or (len(model.outputs) == 1 and goal.cutoff == model.cutoff)
        return model.classes[goal.decision] if is_own_decision else None

    def _count(self, terms: Sequence[Term], table: Rows) -> _Counted:
        """A row outside the domain is counted among the held-out rows, and no term covers it."""
        held_out = self.is_held_out(table)
        size = int(held_out.sum())
        covered = np.zeros(len(table), np.bool_)
        each = []
        adds = []
        for term in terms:
            own = held_out & table.inside & table.satisfying(term)
            each.append(int(own.sum()) / size)
            adds.append(int((own & ~covered).sum()) / size)
            covered |= own
        coverable = len(Crowd.of(table.space, table.X[held_out]).meeting(*self.goals))
        return _Counted(each, adds, int(covered.sum()) / size, coverable / size, size, len(table) - size)

    @property
    def is_recounted(self) -> bool:
        return True

    def counts_rightly(self, found: RulebookResult, table: Rows, term_of: Callable[[str], Term]) -> bool:
        stated = _Counted(
            each=[rule.coverage for rule in found.rules],
            adds=[rule.adds for rule in found.rules],
            together=found.coverage,
            coverable=found.coverable,
            held_out_rows=found.held_out_rows,
            other_rows=found.other_rows,
        )
        return stated == self._count([term_of(str(rule.certificate)) for rule in found.rules], table)

    def blank(self) -> Json:
        return nulls("rules", "coverage", "coverable", "held_out_rows", "other_rows", "certificate")


def _goals(spec: RulebookSpec, space: Space) -> list[Goal]:
    """Those that a rule may have: one for each class or side of the cut-off, or else the one interval."""
    grid, model = space.grid, space.model
    if spec.decision and decides_by_largest(model, spec.output, spec.cutoff):
        return [goals.winner(grid, output) for output in range(len(model.outputs))]
    output = model.output(spec.output)
    if not spec.decision:
        return [goals.within(grid, output, spec.guarantee.limits(), spec.raw)]
    cutoff = cutoff_for(model, spec.cutoff)
    return [goals.side_of(grid, output, above, cutoff) for above in (False, True)]


QUESTION = Rulebook
