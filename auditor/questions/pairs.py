"""What sensitivity, monotonicity and drift share: each is about all pairs of inputs that satisfy a term."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import ClassVar

from auditor.algorithms import difference, same_decision, shift
from auditor.algorithms.comparison import Comparison, Example
from auditor.algorithms.context import Context
from auditor.algorithms.decision_rule import JumpRule, Rule
from auditor.algorithms.difference import ScoreChange
from auditor.algorithms.freedom import require_freedom
from auditor.algorithms.sample import Encoded, RowCount, Tried
from auditor.algorithms.shift import Shift
from auditor.errors import InputError, some_of
from auditor.model.link import Link, doubt_of
from auditor.model.pair import Pair
from auditor.model.space import Space, Where
from auditor.model.term import Term
from auditor.model.variable import Numbers, Variable, cells_in
from auditor.questions.breakdown import Breakdown, breakdown
from auditor.questions.guarantee import decides_by_largest, require_own_cutoff, require_probabilities
from auditor.questions.near import GivenMoves, confined, near_option, read_near
from auditor.questions.pair_outcomes import pair_outcomes
from auditor.questions.question import Contexts, ModelQuestion, Models, Work, nulls
from auditor.questions.records import Json, Omitted
from auditor.questions.results import Save, Verdict, save_nothing
from auditor.questions.spec import Spec, option, output_option, raw_option, where_option
from auditor.questions.values import Flag, Number, OneOrTwo
from auditor.solvers.budget import Budget

_LARGEST_POWER = 100_000  # of e, with room to spare in the checker's arithmetic


@dataclass(frozen=True, kw_only=True)
class PairSpec(Spec):
    where: Where = where_option()
    near: GivenMoves | None = near_option()
    output: int | str | None = output_option()
    raw: bool = raw_option()
    exact: bool = option(Flag(), "With --no-exact, stop at the verdict.", default=True)


@dataclass(frozen=True, kw_only=True)
class LimitSpec(PairSpec):
    """A limit on the change, or the same decision; or neither, to measure the largest change."""

    at_most: float | None = option(Number(least=0), "The limit. With none, just find the largest change.", "D")
    percent: float | None = option(
        Number(least=0), "Under an exp link, the limit in percent.", "P", excludes=("at_most", "raw", "decision")
    )
    probability: bool = option(
        Flag(), "Find the largest change in probability, and not in score.", excludes=("percent", "raw", "decision")
    )
    decision: bool = option(Flag(), "In place of a limit: the class, or side of the cut-off, stays.")
    cutoff: float | Sequence[float] | None = option(
        OneOrTwo(),
        "For --decision; by default the model's own. Given twice, nothing crosses both.",
        "C",
        needs="decision",
    )

    def validate(self) -> None:
        if self.decision and (self.at_most is not None or self.raw):
            raise InputError(
                "`decision` takes no `at_most` and no `raw`; give a cut-off, in output units, with `cutoff`"
            )


@dataclass(frozen=True)
class PairExample(Example):
    """Two inputs for one model, or one input, twice, for a model and then its previous version."""

    near_row: Omitted[int | None] = None  # with `near`, the first real row from which the moves reach both
    row_id: Omitted[str | None] = None  # the id of `row`, or else of `near_row`
    scores: Omitted[Sequence[float] | None] = None  # of the two, if the change is measured in score


@dataclass(frozen=True, kw_only=True)
class PairResult(Verdict):
    """The largest change lies in [lower, upper]. A question about decisions has nulls there."""

    lower: float | None
    upper: float | None
    exact: bool
    limit: float | None
    units: str | None
    allowance: float  # how far the library's rounding can move the two scores, in all
    witness: PairExample | None  # attains `lower`, or changes the decision
    example: PairExample | None  # the worst affected real row
    real_rows: RowCount | None
    breakdown: Omitted[Breakdown | None] = None

    @classmethod
    def of(cls, found: Comparison, save: Save, place: Callable[[Example], PairExample]) -> PairResult:
        """`place` says where in the table a pair lies."""
        return cls(
            status=found.status,
            reason=found.reason,
            certificate=save(lambda: found.certificate),
            lower=found.lower,
            upper=found.upper,
            exact=found.exact,
            limit=found.limit,
            units=found.units,
            allowance=found.allowance,
            witness=place(found.witness) if found.witness else None,
            example=place(found.example) if found.example else None,
            real_rows=None,
        )


class PairQuestion(ModelQuestion[PairResult]):
    """A subclass's constructor calls `pair_up`, and then `limit_change` or `read_limit`."""

    result_class = PairResult
    tries_real_rows = True
    counts_rows = True
    signs: tuple[int, ...]  # 1 limits second − first, and -1 limits first − second
    rising: ClassVar[bool] = False  # the second input has the larger value of the one varied feature

    def pair_up(self, spec: PairSpec, models: Models, vary: Sequence[str]) -> None:
        """The two inputs of a pair differ only in `vary`, and in the computed features that follow those."""
        self.space = space = models.spaces[self.about]
        self.term = space.where(spec.where)
        self.vary = list(vary)
        self.followers = followers_of(space, vary)
        self.near = read_near(spec.near, models, self.about, vary)
        self.exact = spec.exact
        self.decision = False
        self.limit: float | None = None
        self.units: str | None = None  # output or percent, if the change is measured after a link; otherwise in score
        self.jump: tuple[float, float] | None = None  # two cut-offs, in place of `cutoffs`
        self.outputs: tuple[int, int] | None = None  # None for the decision among several classes
        self.cutoffs: tuple[float, float] | None = None
        self.given_cutoff: float | None = None  # the user's, in place of the models' own
        for name in self.vary:
            require_two_values(space, self.term, name, missing_counts=not self.rising)

    def limit_change(self, spec: PairSpec, name: str, limit: float | None) -> None:
        self.outputs = paired_outputs(self.space, spec.output)
        if limit is not None:
            self.limit = _score_limit(self.space.model.link, name, float(limit), spec.raw)

    def read_limit(self, spec: LimitSpec) -> None:
        if spec.decision:
            self._read_decision(spec)
            return
        model = self.space.model
        limit = spec.at_most if spec.percent is None else spec.percent
        self.units = _units_after_link(self.space, spec)
        if self.units is None and model.link != self.space.models[-1].link:
            raise InputError(
                "the two models turn scores into predictions differently, as after a new calibration, so their scores "
                "cannot be compared; use `decision`, or an `at_most` above 0 in the units of the prediction"
            )
        if self.units is None:
            self.limit_change(spec, "at_most", limit)
            return
        self.outputs = paired_outputs(self.space, spec.output)
        self.limit = None if limit is None else float(limit)
        _require_curve(self.space, self.outputs)

    def _read_decision(self, spec: LimitSpec) -> None:
        self.decision = True
        first, second = self.space.models[0], self.space.models[-1]
        if isinstance(spec.cutoff, Sequence):
            self.outputs = paired_outputs(self.space, spec.output)
            self.jump = (spec.cutoff[0], spec.cutoff[1])
            return
        if decides_by_largest(first, spec.output, spec.cutoff):
            if first.classes != second.classes or len(first.outputs) != len(second.outputs):
                raise InputError(f"the models' classes differ: {first.classes} and {second.classes}")
            return
        self.outputs = paired_outputs(self.space, spec.output)
        if spec.cutoff is None:
            require_own_cutoff(first)
            self.cutoffs = (first.cutoff, second.cutoff if second.classes else first.cutoff)
        else:
            self.given_cutoff = spec.cutoff
            self.cutoffs = (float(spec.cutoff), float(spec.cutoff))

    def asked(self) -> Json:
        asked = {
            "term": self.term.to_json(),
            "vary": self.vary,
            "direction": None,
            "decision": self.decision,
            "outputs": self.outputs,
            "cutoffs": self.cutoffs,
            "at_most": self.limit,
        }
        optional = {"units": self.units, "jump": self.jump, "near": self.near and self.near.asked()}
        return asked | {key: value for key, value in optional.items() if value}

    @property
    def tests_a_limit(self) -> bool:
        return self.decision or self.limit is not None

    def prepare(self, contexts: Contexts) -> None:
        contexts["model"].warm_up()

    @property
    def indexes(self) -> int:
        return 0

    def _pair(self, space: Space) -> Pair:
        return Pair(space, [space.index(name) for name in self.vary])

    def _rule(self, pair: Pair) -> Rule | None:
        if self.jump:
            return JumpRule(pair, self.outputs, self.jump)
        return Rule(pair, self.outputs, self.cutoffs) if self.decision else None

    def _wanted(self, pair: Pair) -> Rule | Shift | ScoreChange:
        if rule := self._rule(pair):
            return rule
        assert self.outputs
        if self.units:
            return Shift(pair, self.term, self.outputs, self.units, self.limit)
        return ScoreChange(pair, self.term, self.outputs, self.signs, self.limit, self.rising)

    def _count(self, context: Context, budget: Budget, rows: Encoded) -> Tried:
        """Try the real rows, and nothing else."""
        wanted = self._wanted(self._pair(confined(context, self.near).space))
        if isinstance(wanted, Rule):
            return same_decision.try_rows(wanted, self.term, rows, budget)
        if isinstance(wanted, Shift):
            return shift.try_rows(wanted, rows, budget)
        return difference.try_rows(wanted, rows, budget)

    def compare(self, context: Context, budget: Budget, rows: Encoded | None) -> Comparison:
        """Real `rows` are tried first."""
        context = confined(context, self.near)
        pair = self._pair(context.space)
        wanted = self._wanted(pair)
        if isinstance(wanted, Rule):
            found = same_decision.same_decision(context, wanted, self.term, budget, rows)
        elif isinstance(wanted, Shift):
            found = shift.shift(context, wanted, budget, rows, self.exact)
        else:
            found = difference.difference(context, wanted, budget, rows, self.exact)
        if found.status == "proven" and found.witness is None:  # a witness shows that something can change
            require_freedom(context, pair, self.term, self.rising)
        return found

    def answer(self, work: Work) -> PairResult:
        context, rows = work.contexts[self.about], work.real_rows(self.about)
        budget = work.new_budget()
        tried = None
        if work.rows_are_private and rows is not None:  # they are counted apart, so that none becomes a witness
            tried = self._count(context, budget, rows)
        found = self.compare(context, budget, None if work.rows_are_private else rows)
        tried = tried or found.tried
        establishes_nothing = not self.decision and not self.units and found.upper is None and found.witness is None
        save = save_nothing if establishes_nothing else work.save
        result = PairResult.of(found, save, lambda pair: self._placed(pair, work, found.units == "score"))
        return replace(result, real_rows=tried.count, breakdown=self._breakdown(tried, work)) if tried else result

    def _breakdown(self, tried: Tried, work: Work) -> Breakdown:
        pair = self._pair(self.space)
        by_class = self.given_cutoff is None and self.jump is None
        outcomes = pair_outcomes(tried, pair, self.outputs, self._rule(pair), by_class, in_score=not self.units)
        return breakdown(tried, outcomes, work.rows[self.about], work.groups, work.rows_are_private)

    def _placed(self, pair: Example, work: Work, in_score: bool) -> PairExample:
        """Varied features move freely, so a row that reaches the first input reaches the second."""
        near_row = self.near.row_of(pair.inputs[0]) if self.near else None
        number = work.number_at(pair.row, self.about)
        row_id = work.id_of(near_row if number is None else number, self.about)
        scores = self._scores(pair) if in_score else None
        return PairExample(pair.inputs, pair.predictions, pair.decisions, number, near_row, row_id, scores)

    def _scores(self, example: Example) -> list[float]:
        assert self.outputs
        space, pair = self.space, Pair(self.space)
        points = [space.point(tuple(x.values())) for x in example.inputs]
        return [space.grid.real(pair.plain(side, self.outputs[side])(point)) for side, point in enumerate(points)]

    def blank(self) -> Json:
        figures = nulls("lower", "upper", "limit", "units", "allowance") | {"exact": False}
        return figures | nulls("witness", "example", "real_rows", "certificate")


def followers_of(space: Space, vary: Sequence[str]) -> list[str]:
    """The computed features that depend on those varied. Varying a computed feature is an error."""
    varied = [space.input_index(name) for name in vary]
    return [space.names[index] for index in space.links.followers(varied)] if space.links else []


def _units_after_link(space: Space, spec: LimitSpec) -> str | None:
    """Those in which to measure the change, unless the score's will do: as they do with no link, or a limit of 0."""
    link = "chain" if space.has_chain else space.model.link.name
    if spec.percent is not None and link != "exp":
        raise InputError(f"`percent` needs the exp link, and this model's is {link}; give the limit with `at_most`")
    if spec.probability:
        require_probabilities(space.model)
    if spec.percent:
        return "percent"
    is_wanted = spec.probability if spec.at_most is None else spec.at_most > 0 and not spec.raw
    return "output" if is_wanted and link != "identity" else None


def _require_curve(space: Space, outputs: tuple[int, int]) -> None:
    first, second = space.models[0], space.models[-1]
    if first.link.name == "softmax" and not 1 < len(first.outputs) == len(second.outputs):
        raise InputError(f"the models' classes differ: {first.outputs} and {second.outputs}")
    largest = max(grid.real(grid.magnitude(output)) for grid, output in zip((space.grid, space.grids[-1]), outputs))
    if first.link.name == "exp" and largest * first.link.scale > _LARGEST_POWER:
        raise InputError("this model's predictions can overflow, so limit its score, with `at_most` and `raw`")
    if not space.has_chain:
        return
    doubt = 2 * max(doubt_of(model.precision) for model in space.models)
    for grid, output in zip((space.grid, space.grids[-1]), outputs):
        link = Link.chain(*grid.model.link.as_stages or ())
        reach = Decimal(grid.real(grid.magnitude(output) + grid.deltas[output]))
        if not all(math.isfinite(link.bound(way * reach, way * doubt)) for way in (-1, 1)):
            raise InputError(
                "as far as its leaves show, this model's predictions can be infinite; give `points` a `min` and a "
                "`max`, or limit the score, with `at_most` and `raw`"
            )


def _score_limit(link: Link, name: str, limit: float, raw: bool) -> float:
    """Under a link, only a limit of 0 means the same for the prediction as for the score."""
    if not raw and link.name != "identity" and (limit or link.name == "softmax"):
        raise InputError(
            f"under this model's {link.name} link, a change in the prediction depends on more than the change in one "
            f"score; give `{name}` in score units, before the link, and say so with `raw`"
        )
    return limit


def paired_outputs(space: Space, output: int | str | None) -> tuple[int, int]:
    """The output, and the previous model's: of the same name or, if they share no name, in the same place."""
    index = space.model.output(output)
    names, others = space.model.outputs, space.models[-1].outputs
    if names[index] in others:
        return index, others.index(names[index])
    if len(names) != len(others) or set(names) & set(others):
        raise InputError(f"the previous model has no output {names[index]!r}; it has {some_of(others)}")
    return index, index


def require_two_values(space: Space, term: Term, name: str, missing_counts: bool) -> None:
    """A feature that cannot change would pass any check."""
    index = space.index(name)
    variable = space.variables[index]
    cells = [cell for cell in cells_in(space.box(term)[index]) if missing_counts or cell < variable.present]
    if len(cells) > 1 or (cells and _holds_two_numbers(variable, cells[0], term)):
        return
    raise InputError(
        f"the domain and `where` leave {name} no two values to compare; both inputs of a pair must satisfy them"
    )


def _holds_two_numbers(variable: Variable, cell: int, term: Term) -> bool:
    """A feature that the model ignores has one cell, and can still change."""
    if cell >= len(variable.low):
        return False
    left = Numbers(variable.low[cell], variable.high[cell])
    if variable.name in term.parts:
        left &= term.parts[variable.name]
    if variable.integer:
        least_whole_number = -(-left.low // 1)
        return least_whole_number + 1 <= left.high
    return left.low < left.high
