"""The Python interface to every question. A method builds the question's spec, which does the validating."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from auditor.algorithms import generate
from auditor.algorithms.context import Context
from auditor.algorithms.outcome import Posed
from auditor.algorithms.sample import Encoded
from auditor.api import answers
from auditor.api.breadth import CountedExplanation, ProvenRules
from auditor.api.reasons import AllReasons, Reasons
from auditor.api.verdicts import Answer, Comparison, Deferred, EachRow, Moved
from auditor.case.proposals import unstated_groups
from auditor.errors import InputError, at, checks_keywords
from auditor.importers import load_model
from auditor.model.domain import Settings
from auditor.model.frames import is_one_row, named_cells
from auditor.model.goal import Goal
from auditor.model.linked_rows import encode_linked
from auditor.model.linking import Rules
from auditor.model.notes import warn
from auditor.model.own_space import space_beside
from auditor.model.space import Space, Where
from auditor.model.term import Term
from auditor.model.two_models import shared_space
from auditor.questions.guarantee import GUARANTEE_KEYS, RowIn
from auditor.questions.kinds.bound import STEPS, Bound, BoundSpec
from auditor.questions.kinds.contrast import Contrast, ContrastSpec
from auditor.questions.kinds.drift import Drift
from auditor.questions.kinds.explain import Explain, ExplainSpec
from auditor.questions.kinds.monotone import Monotone, MonotoneSpec
from auditor.questions.kinds.principal_reasons import PrincipalReasons, PrincipalReasonsSpec
from auditor.questions.kinds.robust import Robust, RobustSpec
from auditor.questions.kinds.rulebook import HELD_OUT, RULES, Rulebook, RulebookSpec
from auditor.questions.kinds.sensitivity import Sensitivity, SensitivitySpec
from auditor.questions.near import GivenMoves
from auditor.questions.pairs import LimitSpec
from auditor.questions.question import ModelQuestion, RowQuestion, Work
from auditor.questions.results import Unanswered
from auditor.questions.values import finite, whole
from auditor.solvers.budget import Budget
from auditor.tables.rows import Rows
from auditor.tables.texts import texts_in

A = TypeVar("A", bound=Answer[Any])


class _Models:
    """What one question is put to. A model that it adds is forgotten with it."""

    redact_rows = False

    def __init__(self, rows: Any = None, **spaces: Space) -> None:
        self.spaces = spaces
        self._rows = rows
        self.last_read: Rows | None = None  # the table that the question asked for, if it did

    def all_rows(self, about: str) -> Rows | None:
        self.last_read = None if self._rows is None else _numbered(self.spaces[about], self._rows)
        return self.last_read

    def further_rows(self, source: Any) -> Rows:
        self.last_read = _numbered(self.spaces["model"], source)
        return self.last_read

    def cells_of(self, columns: Sequence[str]) -> list[Sequence[str]]:
        return texts_in(self._rows, columns)

    def add_model(self, source: Any) -> str:
        key = f"model-{len(self.spaces)}"
        self.spaces[key] = space_beside(load_model(source), self.spaces["model"])
        return key

    def reading(self, row: Any) -> RowIn:
        return lambda about: self.spaces[about].row(row)


class Auditor:
    """Questions about one model on one domain. Use one auditor per thread.

    `features` and `rules` narrow the domain as in a case file. `timeout` (seconds) and `nodes` (repeatable) limit each
    question. Wherever a method has them, `where` confines the claim, and `rows` are real rows to try first. With
    `near`, such as {"*": "10%"}, the claim covers only the inputs that those moves reach from one of the rows.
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
    ) -> None:
        self.model = load_model(model)
        self._features = features
        self._rules = rules
        self._context = Context(Space(self.model, features, rules=rules), solver)
        self._timeout = None if timeout is None else finite("timeout", timeout, 0)
        self._nodes = None if nodes is None else finite("nodes", nodes, 0)

    def _budget(self) -> Budget:
        """Its clock starts now, so compile first."""
        return Budget(self._timeout, self._nodes)

    def _models(self, rows: Any = None) -> _Models:
        return _Models(rows, model=self._context.space)

    def _to_measure(self, spec: BoundSpec, rows: Any) -> Bound:
        """The question of a range or a profile, ready to be answered."""
        if rows is not None and spec.near is None:
            raise InputError('here `rows` belongs to `near`; add moves such as near={"*": "10%"}, or leave it out')
        question = Bound(spec, self._models(rows))
        question.prepare({"model": self._context})
        return question

    def _ask(self, question: ModelQuestion[Any], answer: type[A], rows: Any = None, pair: Space | None = None) -> A:
        """Answer a question about all inputs as a check in a case does. `pair` is the space of two models."""
        contexts = {"model": self._context}
        if pair:
            contexts["pair"] = Context(pair, self._context.solver)
        tables = {} if rows is None else {question.about: _numbered(contexts[question.about].space, rows)}
        question.prepare(contexts)
        saved = Deferred()
        found = question.answer(Work(contexts, tables, 0, self._budget, saved, rows_are_private=False))
        assert not isinstance(found, Unanswered)
        return answer(question, found, saved)

    def _ask_each_row(self, question: RowQuestion[Any], answer: type[A], rows: Any) -> EachRow[A]:
        return EachRow(question, self._each_answer(question, answer, rows))

    def _each_answer(self, question: RowQuestion[Any], answer: type[A], rows: Any) -> dict[int, A]:
        """The same for a check per row, on the rows that satisfy its `where`. One outside the domain is an error."""
        contexts = {"model": self._context}
        table = _numbered(self._context.space, rows)
        found = {}
        for place in _places_within(table, question.where or self.term()):
            saved = Deferred()
            with at(f"row {place}"):
                result = question.answer(Work(contexts, {"model": table}, place, self._budget, saved, False))
            found[place] = answer(question, result, saved, place)
        return found

    @checks_keywords()
    def term(self, literals: Where = None) -> Term:
        """The simplified conjunction of literals such as `income > 2000`."""
        return self._context.space.where(literals)

    @checks_keywords()
    def direct_reason(self, row: Any, *, output: int | str | None = None) -> Term:
        """The conditions on the row's paths through the trees."""
        space = self._context.space
        goal = Goal(self.model.output(output), ())
        values = space.row(row)
        return space.term(generate.direct_reason(self._context, goal, space.point(values))).rounded(space.named(values))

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
    ) -> answers.Explanation:
        """Conditions that the row meets, and that guarantee its prediction whatever the other features are.

        The guarantee is one of within, percent, interval, at_least, at_most, radius, decision and quantiles, which is a
        model of quantiles or {"model": ..., "between": [0.1, 0.9]}.

        With `widen=False` literals are only dropped. Features in `drop` are tried first, and those in `keep` last.
        `minimum` finds the fewest features, or the least total of `weights`. In place of a guarantee, `reasons=K`
        finds the K features that give the tightest one, on `sides`: both, lower or upper.

        Given a table as `rows`, the result has the `coverage` of it, and `broadest` seeks an explanation with much.
        """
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
        question, posed = self._to_explain(spec, row)
        table = None if rows is None else _numbered(self._context.space, rows)
        if table is not None and not len(table):
            raise InputError("`rows` is empty, so there is nothing to cover")
        crowd = question.crowd(table)
        found = question.find(posed, self._budget(), crowd)
        return answers.Explanation(found) if table is None else CountedExplanation(found, table.coverage(found.term))

    def _to_explain(self, spec: ExplainSpec, row: Any) -> tuple[Explain, Posed]:
        models = self._models()
        question = Explain(spec, models)
        return question, question.pose(self._context, models.reading(row))

    @checks_keywords(*GUARANTEE_KEYS, "quantiles")
    def alternatives(self, row: Any, count: int = 10, *, widen: bool = True, **guarantee: Any) -> answers.Alternatives:
        """Up to `count` widest explanations or, with `widen=False`, minimal subsets of the row's own literals."""
        spec = ExplainSpec(alternatives=whole("count", count, 1), widen=widen, **guarantee)
        question, posed = self._to_explain(spec, row)
        return answers.Alternatives(question.find_alternatives(posed, self._budget()))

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
    ) -> ProvenRules:
        """Up to that many proven `rules`, each of which fixes the `decision` or keeps the limits, to cover many rows.

        A share of the rows, drawn by `seed`, is `held_out` to measure the coverage. The timeout is for all the rules.
        """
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
        return self._ask(Rulebook(spec, self._models()), ProvenRules, rows)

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
    ) -> answers.Contrast:
        """The fewest features to change, or the `nearest` input, that breaks the guarantee or else reaches `to`.

        `to` gives an interval, at_least, at_most, cutoff or class. The features in `fixed` keep their values. With
        `moves`, such as {"amount": "down", "term": [12, 60], "job": "any"}, only those change, and only so. The changed
        row satisfies `where`. `plans` asks for up to that many changes, of different features. For a target, the
        result's `ranges` are proven when they are first read.
        """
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
        return answers.Contrast(question.find(question.pose(self._context, models.reading(row)), self._budget))

    @checks_keywords(*GUARANTEE_KEYS)
    def robust(
        self, rows: Any, moves: Mapping[str, float | str], *, where: Where = None, **guarantee: Any
    ) -> EachRow[Moved]:
        """For one row or each of a table's, moves such as {"income": 100, "age": "5%"} keep the guarantee.

        The guarantee is as for `explain`, and the timeout is per row.
        """
        question = Robust(RobustSpec(moves=moves, where=where, **guarantee), self._models())
        return self._ask_each_row(question, Moved, rows)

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
        `reference_values`. One row gives its `Reasons`. A table gives `AllReasons`, and is its own reference by
        default. With `given`, which names the columns of the reasons that were sent, those are audited.
        """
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
        if isinstance(rows, list | tuple) and all(map(_is_a_value, rows)) and named_cells(rows) is None:
            rows = np.array(rows, object)  # one row, in the order of the features
        models = self._models(rows)
        question = PrincipalReasons(spec, models)
        if models.last_read is not None:
            warn(unstated_groups(question.space, models.last_read.X))
        question.prepare({"model": self._context})
        found = self._each_answer(question, Reasons, rows)
        return found[0] if is_one_row(rows) else AllReasons(question, found)

    @checks_keywords()
    def evaluate(
        self, term: Where = None, *, near: GivenMoves | None = None, rows: Any = None, output: int | str | None = None
    ) -> answers.Range:
        """The range of the prediction over all inputs that the term covers."""
        question = self._to_measure(BoundSpec(where=term, near=near, output=output, extremes=True), rows)
        return answers.Range(question.find_range(self._context, self._budget()), question.near)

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
        near: GivenMoves | None = None,
        extremes: bool = True,
    ) -> answers.Verdict:
        """Prove or refute that the prediction stays within the limits wherever `where` holds.

        With `extremes`, up to half of the budget goes to the exact range.
        """
        wanted = None if extremes else False  # True would let it do without limits, which is what `evaluate` is for
        spec = BoundSpec(
            where=where, near=near, at_least=at_least, at_most=at_most, output=output, raw=raw, extremes=wanted
        )
        question = Bound(spec, self._models(rows))
        question.prepare({"model": self._context})
        encoded = None if rows is None else encode(self._context.space, rows)
        return answers.Verdict(question, question.test(self._context, self._budget(), encoded))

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
    ) -> answers.Profile:
        """The guaranteed range of the prediction on each category of a feature, or on `steps` stretches of it."""
        question = self._to_measure(
            BoundSpec(profile=feature, where=where, near=near, steps=steps, output=output), rows
        )
        return answers.Profile(question, question.find_profile(self._context, self._budget()))

    @checks_keywords()
    def sensitivity(
        self,
        vary: str | Sequence[str],
        *,
        at_most: float | None = None,
        decision: bool = False,
        cutoff: float | None = None,
        where: Where = None,
        rows: Any = None,
        near: GivenMoves | None = None,
        output: int | str | None = None,
        raw: bool = False,
        exact: bool = True,
    ) -> Comparison:
        """Changing only these features moves the prediction by `at_most`, or keeps the `decision`.

        With neither, just find the largest change. With `exact=False`, stop at the verdict.
        """
        spec = SensitivitySpec(
            vary=vary,
            at_most=at_most,
            decision=decision,
            cutoff=cutoff,
            where=where,
            near=near,
            output=output,
            raw=raw,
            exact=exact,
        )
        return self._ask(Sensitivity(spec, self._models(rows)), Comparison, rows)

    @checks_keywords()
    def monotone(
        self,
        feature: str,
        direction: str = "increasing",
        *,
        tolerance: float = 0,
        where: Where = None,
        rows: Any = None,
        near: GivenMoves | None = None,
        output: int | str | None = None,
        raw: bool = False,
        exact: bool = True,
    ) -> Comparison:
        """Raising the feature never lowers the prediction (or, if `decreasing`, raises it) by more than `tolerance`."""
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
        return self._ask(Monotone(spec, self._models(rows)), Comparison, rows)

    @checks_keywords()
    def drift(
        self,
        previous: Any,
        *,
        at_most: float | None = None,
        decision: bool = False,
        cutoff: float | None = None,
        where: Where = None,
        rows: Any = None,
        near: GivenMoves | None = None,
        output: int | str | None = None,
        raw: bool = False,
        exact: bool = True,
        rename: Mapping[str, str] | None = None,
    ) -> Comparison:
        """This model and `previous` differ by `at_most`, or make the same `decision`.

        Features match by name or, where one model has no names, by place. `rename` maps its names to this model's.
        """
        spec = LimitSpec(
            at_most=at_most,
            decision=decision,
            cutoff=cutoff,
            where=where,
            near=near,
            output=output,
            raw=raw,
            exact=exact,
        )
        pair = shared_space(self.model, load_model(previous), self._features, rename, self._rules)
        question = Drift(spec, _Models(rows, model=self._context.space, pair=pair))
        return self._ask(question, Comparison, rows, pair)


def encode(space: Space, rows: Any) -> Encoded:
    """From a table with named columns, a 2-D array or a list of rows; or from one row."""
    return encode_linked(space, rows, keep_unseen=True)


def _is_a_value(given: Any) -> bool:
    return given is None or np.isscalar(given)


def _numbered(space: Space, rows: Any) -> Rows:
    encoded = encode(space, rows)
    return Rows(space, encoded, np.arange(len(encoded)))


def _places_within(table: Rows, term: Term) -> list[int]:
    """Those of the rows that satisfy the term. Each must lie in the domain."""
    if not len(table):
        raise InputError("the table has no rows, so there is nothing to check")
    places = []
    for place in range(len(table)):
        with at(f"row {place}"):
            row = table[place]
            if all(map(term.admits, table.space.names, row)):
                table.space.point(row)
                places.append(place)
    if not places:
        raise InputError(f"none of the {len(table):,} rows satisfies `where`, so there is nothing to check")
    return places
