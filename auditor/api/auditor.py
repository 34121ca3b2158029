"""The Python interface to every question. A method builds the question's spec, which does the validating."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from auditor.algorithms import generate
from auditor.algorithms.context import Context
from auditor.algorithms.means import Means
from auditor.api import answers, contrasts, crossings, effects, frames
from auditor.api.asking import (
    Asker,
    Models,
    Tools,
    gathered,
    groups_by,
    numbered,
    one_row,
    require_inside,
    tell_of_unanswered,
)
from auditor.api.breadth import ProvenRules
from auditor.api.explanations import AllExplanations, Alternatives, Explanation
from auditor.api.reasons import AllReasons, Reasons
from auditor.api.verdicts import AllMoved, Comparison, Moved
from auditor.case.proposals import unstated_groups
from auditor.errors import InputError, checks_keywords
from auditor.importers import load_model
from auditor.model.deferred import collected
from auditor.model.domain import Settings
from auditor.model.frames import is_one_row
from auditor.model.goal import Goal
from auditor.model.linking import Rules
from auditor.model.notes import warn
from auditor.model.space import Row, Space, Where
from auditor.model.term import Term
from auditor.model.two_models import shared_space
from auditor.questions.guarantee import GUARANTEE_KEYS, RowGoals, RowIn
from auditor.questions.kinds.bound import STEPS, Bound, BoundSpec
from auditor.questions.kinds.contrast import Contrast, ContrastSpec
from auditor.questions.kinds.crossing import Crossing, CrossingSpec
from auditor.questions.kinds.drift import Drift
from auditor.questions.kinds.effect import Effect, EffectSpec
from auditor.questions.kinds.explain import Explain, ExplainSpec
from auditor.questions.kinds.monotone import Monotone, MonotoneSpec
from auditor.questions.kinds.principal_reasons import PrincipalReasons, PrincipalReasonsSpec
from auditor.questions.kinds.robust import Robust, RobustSpec
from auditor.questions.kinds.rulebook import HELD_OUT, RULES, Rulebook, RulebookSpec
from auditor.questions.kinds.sensitivity import Sensitivity, SensitivitySpec
from auditor.questions.near import GivenMoves
from auditor.questions.pairs import LimitSpec
from auditor.questions.values import finite, whole
from auditor.report.wording.guarantees import about_calibration
from auditor.solvers.budget import MEMORY
from auditor.tables.rows import Rows


class Auditor(Asker):
    """Questions about one model on one domain. Use one auditor per thread.

    `features` and `rules` narrow the domain as in a case file. `timeout` (seconds), `nodes` (repeatable) and `memory`
    (MB) limit each question. Wherever a method has them, `where` confines the claim, and `rows` are real rows to try
    first. With `near`, such as {"*": "10%"}, the claim covers only the inputs that those moves reach from one of the
    rows. `by` names a column of the rows, for each of whose groups they are counted apart.

    A long search uses up to `jobs` cores, and gives the same certificate with any number.

    A question about a row also takes a table, and then gives a frame with a line for each row. The limits are then
    per row. Unless `progress` is false, a notebook or a terminal shows a bar for those rows, and the bounds of a long
    question about all inputs as they close.
    """

    @checks_keywords()
    def __init__(
        self,
        model: Any,
        features: Settings | None = None,
        *,
        rules: Rules | None = None,
        solver: str = "search",
        timeout: float | None = 60,
        nodes: int | None = None,
        memory: float | None = MEMORY,
        jobs: int = 1,
        progress: bool = True,
    ) -> None:
        self.model = load_model(model)
        self._features = features
        self._rules = rules
        means = Means(
            timeout=None if timeout is None else finite("timeout", timeout, 0),
            nodes=None if nodes is None else finite("nodes", nodes, 0),
            memory=None if memory is None else finite("memory", memory, 1),
            cores=int(finite("jobs", jobs, 1)),
        )
        super().__init__(Context(Space(self.model, features, rules=rules), solver), means, progress)

    def _to_measure(self, spec: BoundSpec, rows: Any) -> tuple[Bound, Rows | None]:
        """The question of a range or a profile, and the rows of its `near`."""
        if rows is not None and spec.near is None:
            raise InputError('here `rows` belongs to `near`; add moves such as near={"*": "10%"}, or leave it out')
        models = self._models(rows)
        question = Bound(spec, models)
        return question, models.last_read

    @checks_keywords()
    def term(self, literals: Where = None) -> Term:
        """The simplified conjunction of literals such as `income > 2000`."""
        return self._context.space.where(literals)

    @checks_keywords()
    def direct_reason(self, row: Any, *, output: int | str | None = None) -> Any:
        """The term of the conditions on the row's paths through the trees. A table gives a frame of such terms."""
        row = collected(row)
        space = self._context.space
        goal = Goal(self.model.output(output), ())

        def find(values: Row) -> Term:
            box = generate.direct_reason(self._context, goal, space.point(values))
            return space.term(box).rounded(space.named(values))

        if not frames.is_table(row):
            return find(one_row(space, row))
        table = self._table(row)
        found = self._each(range(len(table)), lambda place: find(table[place]))
        tell_of_unanswered(found)
        return frames.of_terms(found.values(), frames.index_of(row, len(table)))

    @checks_keywords(*GUARANTEE_KEYS, "quantiles")
    def explain(
        self,
        row: Any,
        *,
        widen: bool = True,
        start: Where = None,
        keep: Sequence[str] = (),
        drop: Sequence[str] = (),
        minimum: bool = False,
        weights: Mapping[str, float] | None = None,
        reasons: int | None = None,
        sides: str | None = None,
        broadest: bool = False,
        rows: Any = None,
        **guarantee: Any,
    ) -> Any:
        """Conditions that the row meets, and that guarantee its prediction whatever the other features are.

        The guarantee is one of within, percent, interval, at_least, at_most, radius, decision and quantiles, which is a
        model of quantiles or {"model": ..., "between": [0.1, 0.9]}.

        With `widen=False` literals are only dropped. Features in `drop` are tried first, and those in `keep` last.
        `minimum` finds the fewest features, or the least total of `weights`. In place of a guarantee, `reasons=K`
        finds the K features that give the tightest one, on `sides`: both, lower or upper.

        Given a table as `rows`, the result has the `coverage` of it, and `broadest` seeks an explanation with much.

        One row gives its `Explanation`. A table gives a frame, and is its own `rows` by default.
        """
        row = collected(row)
        rows = collected(rows)
        spec = ExplainSpec(
            widen=widen,
            start=start,
            keep=keep,
            drop=drop,
            minimum=minimum,
            weights=weights,
            reasons=reasons,
            sides=None if str(sides) == "" else sides,
            broadest=broadest,
            **guarantee,
        )
        models = self._models()
        question = Explain(spec, models)
        warn(about_calibration(question.goals))
        to_cover = None if rows is None else numbered(self._context.space, rows)
        if to_cover is not None and not len(to_cover):
            raise InputError("`rows` is empty, so there is nothing to cover")

        def find(tools: Tools, row_in: RowIn, own_table: Rows | None) -> Explanation:
            table = own_table if to_cover is None else to_cover
            posed = question.pose(tools.context, row_in)
            crowd = question.crowd(table)
            return Explanation(question, question.find(posed, tools.new_budget(), crowd), table)

        return self._find_for(row, question, models, find, AllExplanations)

    @checks_keywords(*GUARANTEE_KEYS, "quantiles")
    def alternatives(self, row: Any, count: int = 10, *, widen: bool = True, **guarantee: Any) -> Any:
        """Up to `count` widest explanations or, with `widen=False`, minimal subsets of the row's own literals.

        One row gives its `Alternatives`, and a table gives a frame.
        """
        row = collected(row)
        models = self._models()
        question = Explain(ExplainSpec(alternatives=whole("count", count, 1), widen=widen, **guarantee), models)
        warn(about_calibration(question.goals))

        def find(tools: Tools, row_in: RowIn, table: Rows | None) -> Alternatives:
            posed = question.pose(tools.context, row_in)
            return Alternatives(question, question.find_alternatives(posed, tools.new_budget()), table)

        return self._find_for(row, question, models, find, AllExplanations)

    @checks_keywords()
    def rulebook(
        self,
        rows: Any,
        rules: int = RULES,
        *,
        decision: bool = False,
        cutoff: float | None = None,
        interval: Sequence[float | None] | None = None,
        at_least: float | None = None,
        at_most: float | None = None,
        output: int | str | None = None,
        raw: bool = False,
        held_out: float = HELD_OUT,
        seed: int = 0,
        by: str | None = None,
    ) -> ProvenRules:
        """Up to that many proven `rules`, each of which fixes the `decision` or keeps the limits, to cover many rows.

        A share of the rows, drawn by `seed`, is `held_out` to measure the coverage. The timeout is for all the rules.
        """
        rows = collected(rows)
        spec = RulebookSpec(
            rules=rules,
            decision=decision,
            cutoff=cutoff,
            interval=interval,
            at_least=at_least,
            at_most=at_most,
            output=output,
            raw=raw,
            held_out=held_out,
            seed=seed,
        )
        if rows is None:
            raise InputError("a rulebook needs the rows that it is to cover; give a table")
        models = self._models(rows)
        return self._ask(Rulebook(spec, models), ProvenRules, models, by)

    @checks_keywords(*GUARANTEE_KEYS, "quantiles")
    def contrast(
        self,
        row: Any,
        *,
        to: Mapping[str, Any] | None = None,
        nearest: bool = False,
        fixed: Sequence[str] = (),
        weights: Mapping[str, float] | None = None,
        moves: Mapping[str, Any] | None = None,
        where: Where = None,
        plans: int | None = None,
        ranges: bool = True,
        **guarantee: Any,
    ) -> Any:
        """The fewest features to change, or the `nearest` input, that breaks the guarantee or else reaches `to`.

        `to` gives an interval, at_least, at_most, cutoff or class. The features in `fixed` keep their values. With
        `moves`, such as {"amount": "down", "term": [12, 60], "job": "any"}, only those change, and only so. The changed
        row satisfies `where`. `plans` asks for up to that many changes, of different features. For a target, the
        result's `ranges` are proven when they are first read.

        One row gives its `Contrast`, and a table gives a frame.
        """
        row = collected(row)
        spec = ContrastSpec(
            to=to,
            nearest=nearest,
            fixed=fixed,
            weights=weights,
            moves=moves,
            where=where,
            plans=plans,
            ranges=ranges,
            **guarantee,
        )
        models = self._models()
        question = Contrast(spec, models)
        if isinstance(question.aim, RowGoals):
            warn(about_calibration(question.aim))

        def find(tools: Tools, row_in: RowIn, _: Rows | None) -> contrasts.Contrast:
            posed = question.pose(tools.context, row_in)
            return contrasts.Contrast(question, posed, question.find(posed, tools.new_budget))

        return self._find_for(row, question, models, find, contrasts.AllContrasts)

    @checks_keywords(*GUARANTEE_KEYS)
    def robust(self, rows: Any, moves: Mapping[str, float | str], *, where: Where = None, **guarantee: Any) -> AllMoved:
        """For one row or each of a table's, moves such as {"income": 100, "age": "5%"} keep the guarantee.

        The guarantee is as for `explain`, and the timeout is per row. A row outside the domain is an error, which is
        raised before any work is done.
        """
        rows = collected(rows)
        question = Robust(RobustSpec(moves=moves, where=where, **guarantee), self._models())
        table = self._table(rows)
        require_inside(table, question.where)
        return gathered(AllMoved, question, self._each_answer(question, Moved, table), rows, len(table))

    @checks_keywords()
    def principal_reasons(
        self,
        rows: Any,
        *,
        to: Mapping[str, Any],
        reference: Any = None,
        reference_values: Where = None,
        count: int | None = None,
        never: Sequence[str] = (),
        given: Sequence[str] = (),
        tolerance: float | None = None,
        mostly: float | None = None,
    ) -> Any:
        """The `count` features, 4 by default, that would each take a row furthest towards the outcome `to`.

        Each takes values that are usual among the rows of `reference` which have that outcome, or else your own
        `reference_values`. One row gives its `Reasons`. A table gives a frame, and is its own reference by
        default. With `given`, which names the columns of the reasons that were sent, those are audited.
        """
        rows = collected(rows)
        reference = collected(reference)
        spec = PrincipalReasonsSpec(
            to=to,
            reference=reference,
            reference_values=reference_values,
            count=count,
            never=never,
            given=given,
            tolerance=tolerance,
            mostly=mostly,
        )
        if frames.is_list_of_values(rows):
            rows = np.array(rows, object)  # one row, in the order of the features
        models = self._models(rows)
        question = PrincipalReasons(spec, models)
        if models.last_read is not None:
            warn(unstated_groups(question.space, models.last_read.X))
        table = self._table(rows)
        found = gathered(AllReasons, question, self._each_answer(question, Reasons, table), rows, len(table))
        return found.rows[0] if is_one_row(rows) else found

    @checks_keywords()
    def evaluate(
        self,
        term: Where = None,
        *,
        near: GivenMoves | None = None,
        rows: Any = None,
        output: int | str | None = None,
        probability: bool = False,
    ) -> answers.Range:
        """The range of the prediction over all inputs that the term covers.

        Under softmax it is that of a class's score or, if asked, of its `probability`.
        """
        rows = collected(rows)
        spec = BoundSpec(where=term, near=near, output=output, probability=probability, extremes=True)
        question, table = self._to_measure(spec, rows)
        with self._closing(question) as (context, budget):
            return answers.Range(question.find_range(context, budget()), question, table)

    @checks_keywords()
    def bound(
        self,
        where: Where = None,
        *,
        at_least: float | None = None,
        at_most: float | None = None,
        output: int | str | None = None,
        raw: bool = False,
        rows: Any = None,
        by: str | None = None,
        near: GivenMoves | None = None,
        extremes: bool = True,
    ) -> answers.Verdict:
        """Prove or refute that the prediction stays within the limits wherever `where` holds.

        With `extremes`, what the verdict leaves of the budget goes to the exact range.
        """
        rows = collected(rows)
        wanted = None if extremes else False  # True would let it do without limits, which is what `evaluate` is for
        spec = BoundSpec(
            where=where, near=near, at_least=at_least, at_most=at_most, output=output, raw=raw, extremes=wanted
        )
        question = Bound(spec, self._models(rows))
        table = None if rows is None else numbered(self._context.space, rows)
        groups = groups_by(by, rows, table)
        with self._closing(question) as (context, budget):
            found = question.test(context, budget(), None if table is None else table.X)
        if table is None:
            return answers.Verdict(question, found)
        assert found.tried
        verdict = answers.Verdict(question, found, question.breakdown(found.tried, table, groups, is_private=False))
        verdict._rows_index = frames.index_of(rows, len(table))
        return verdict

    @checks_keywords()
    def profile(
        self,
        feature: str,
        *,
        where: Where = None,
        near: GivenMoves | None = None,
        rows: Any = None,
        steps: int = STEPS,
        output: int | str | None = None,
        probability: bool = False,
    ) -> answers.Profile:
        """The guaranteed range of the prediction on each category of a feature, or on `steps` stretches of it."""
        rows = collected(rows)
        spec = BoundSpec(profile=feature, where=where, near=near, steps=steps, output=output, probability=probability)
        question, table = self._to_measure(spec, rows)
        with self._closing(question) as (context, budget):
            return answers.Profile(question, question.find_profile(context, budget()), table)

    @checks_keywords()
    def effect(
        self,
        feature: str,
        start: Any = None,
        *,
        steps: int = STEPS,
        where: Where = None,
        near: GivenMoves | None = None,
        rows: Any = None,
        output: int | str | None = None,
    ) -> effects.Effect:
        """The least and the greatest change from `start` to each category or band of a feature, with all else held.

        `start` is by default the median or the commonest label of the `rows`, which also give their own curve.
        """
        rows = collected(rows)
        spec = EffectSpec(feature=feature, start=start, steps=steps, where=where, near=near, output=output)
        models = self._models(rows)
        return self._ask(Effect(spec, models), effects.Effect, models)

    @checks_keywords()
    def sensitivity(
        self,
        vary: str | Sequence[str],
        *,
        at_most: float | None = None,
        percent: float | None = None,
        probability: bool = False,
        decision: bool = False,
        cutoff: float | Sequence[float] | None = None,
        where: Where = None,
        rows: Any = None,
        by: str | None = None,
        near: GivenMoves | None = None,
        output: int | str | None = None,
        raw: bool = False,
        exact: bool = True,
    ) -> Comparison:
        """Changing only these features moves the prediction by `at_most`, or by `percent`, or keeps the `decision`.

        A pair as `cutoff` forbids only going from at most the first to at least the second. With no limit, just
        find the largest change, in score or in `probability`. With `exact=False`, stop at the verdict.
        """
        rows = collected(rows)
        spec = SensitivitySpec(
            vary=vary,
            at_most=at_most,
            percent=percent,
            probability=probability,
            decision=decision,
            cutoff=cutoff,
            where=where,
            near=near,
            output=output,
            raw=raw,
            exact=exact,
        )
        models = self._models(rows)
        return self._ask(Sensitivity(spec, models), Comparison, models, by)

    @checks_keywords()
    def monotone(
        self,
        feature: str,
        direction: str = "increasing",
        *,
        tolerance: float = 0,
        where: Where = None,
        rows: Any = None,
        by: str | None = None,
        near: GivenMoves | None = None,
        output: int | str | None = None,
        raw: bool = False,
        exact: bool = True,
    ) -> Comparison:
        """Raising the feature never lowers the prediction (or, if `decreasing`, raises it) by more than `tolerance`."""
        rows = collected(rows)
        spec = MonotoneSpec(
            feature=feature,
            direction=direction,
            tolerance=tolerance,
            where=where,
            near=near,
            output=output,
            raw=raw,
            exact=exact,
        )
        models = self._models(rows)
        return self._ask(Monotone(spec, models), Comparison, models, by)

    @checks_keywords()
    def drift(
        self,
        previous: Any,
        *,
        at_most: float | None = None,
        percent: float | None = None,
        probability: bool = False,
        decision: bool = False,
        cutoff: float | Sequence[float] | None = None,
        where: Where = None,
        rows: Any = None,
        by: str | None = None,
        near: GivenMoves | None = None,
        output: int | str | None = None,
        raw: bool = False,
        exact: bool = True,
        rename: Mapping[str, str] | None = None,
    ) -> Comparison:
        """This model and `previous` differ by `at_most`, or make the same `decision`.

        Features match by name or, where one model has no names, by place. `rename` maps its names to this model's.
        """
        rows = collected(rows)
        spec = LimitSpec(
            at_most=at_most,
            percent=percent,
            probability=probability,
            decision=decision,
            cutoff=cutoff,
            where=where,
            near=near,
            output=output,
            raw=raw,
            exact=exact,
        )
        pair = shared_space(self.model, load_model(previous), self._features, rename, self._rules)
        models = Models(rows, model=self._context.space, pair=pair)
        return self._ask(Drift(spec, models), Comparison, models, by)

    @checks_keywords()
    def crossing(
        self,
        between: Sequence[float | str] | None = None,
        *,
        tolerance: float = 0,
        where: Where = None,
        rows: Any = None,
        exact: bool = True,
    ) -> crossings.Crossing:
        """No quantile is above the next by more than `tolerance`; or with `between`, the first of two above the second.

        They are levels such as 0.1, or outputs by name or number. Real `rows` are tried first, and counted.
        """
        rows = collected(rows)
        spec = CrossingSpec(between=between, tolerance=tolerance, where=where, exact=exact)
        models = self._models(rows)
        return self._ask(Crossing(spec, models), crossings.Crossing, models)
