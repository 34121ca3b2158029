"""Find the least and greatest effect of one feature, with all else held.

For example: audit effect model.json age --from 40 --rows rows.csv
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from auditor.algorithms import effect as effects
from auditor.algorithms.context import DOWN, UP
from auditor.algorithms.dependence import Dependence, dependence, usual_value
from auditor.algorithms.profile import stretches_along
from auditor.errors import InputError, at
from auditor.model.feature import Value
from auditor.model.names import find_label
from auditor.model.pair import Pair
from auditor.model.space import Row, Where
from auditor.model.term import Term
from auditor.model.variable import Numbers, Values, Variable
from auditor.questions.kinds.bound import STEPS
from auditor.questions.near import GivenMoves, confined, near_option, read_near
from auditor.questions.pairs import followers_of, require_two_values
from auditor.questions.question import Contexts, ModelQuestion, Models, Work, nulls
from auditor.questions.records import Json, Omitted
from auditor.questions.results import Input, Unanswered, Verdict
from auditor.questions.spec import REQUIRED, Spec, option, output_option, where_option
from auditor.questions.values import Count, Name, OneValue, finite
from auditor.tables.rows import Rows

MOST_BANDS = 1000
_MISSING = "missing"


@dataclass(frozen=True, kw_only=True)
class EffectSpec(Spec):
    feature: str = option(Name(), "The feature to change.", "FEATURE", default=REQUIRED, positional=True)
    start: Any = option(OneValue(), "The value to change it from; by default a usual one.", "VALUE", key="from")
    steps: int = option(
        Count(1), f"How many bands of numbers; by default at most {STEPS}.", "N", default=STEPS, steers=True
    )
    where: Where = where_option()
    near: GivenMoves | None = near_option()
    output: int | str | None = output_option()


@dataclass(frozen=True)
class Moved:
    """An input at the start, and the same with a value of the band."""

    inputs: Sequence[Input]
    change: float  # in score
    near_row: Omitted[int | None] = None  # with `near`, the first real row from which the moves reach both


@dataclass(frozen=True, kw_only=True)
class Band:
    """From the start to any value of the band, the score changes by `lower` to `upper`. Both are null if none can."""

    literal: str  # the band in words
    values: Json  # the same as data
    lower: float | None
    upper: float | None
    exact: bool
    witnesses: list[Moved]  # of the least change found and of the greatest, or neither
    real_rows: Dependence | None  # measured, and not proven


@dataclass(frozen=True, kw_only=True)
class EffectResult(Verdict):
    """It only measures, so it is proven when every band is exact."""

    units: str
    allowance: float  # how far the library's rounding can move the two scores, in all
    bands: list[Band]


class Effect(ModelQuestion[EffectResult]):
    spec_class = EffectSpec
    result_class = EffectResult
    tries_real_rows = True

    def __init__(self, spec: EffectSpec, models: Models) -> None:
        self.spec = spec
        self.space = space = models.spaces["model"]
        self.variable = variable = space.variables[space.index(spec.feature)]
        self.feature = variable.name
        self.followers = followers_of(space, [self.feature])
        self.output = space.model.output(spec.output)
        self.term = space.where(spec.where)
        require_two_values(space, self.term, self.feature, missing_counts=True)
        self.near = read_near(spec.near, models, self.about, [self.feature])
        self.bands = stretches_along(space, self.feature, self.term, spec.steps)
        if len(self.bands) > MOST_BANDS:
            raise InputError(
                f"{self.feature} would have {len(self.bands):,} bands, and an effect takes at most {MOST_BANDS:,}; "
                "choose some with `where`, or give fewer `steps`"
            )
        with at("from"):
            self.start = self._usual_value(models) if spec.start is None else _value_of(variable, spec.start)
            variable.cell(self.start)
            if not self.term.admits(self.feature, self.start):
                raise InputError("it must satisfy `where`, as both inputs of a pair do")

    def _usual_value(self, models: Models) -> Value:
        table = models.all_rows(self.about)
        rows = table.X if isinstance(table, Rows) else None
        return usual_value(self.space, self.term, self.space.index(self.feature), rows, models.redact_rows)

    @classmethod
    def restated(cls, spec: EffectSpec, models: Models, asked: Json) -> Self:
        if spec.start is None:
            spec = replace(spec, start=_MISSING if asked["start"] is None else asked["start"])
        return cls(spec, models)

    def asked(self) -> Json:
        asked = {"term": self.term.to_json(), "feature": self.feature, "start": self.start, "output": self.output}
        return asked | {"near": self.near.asked()} if self.near else asked

    @property
    def tests_a_limit(self) -> bool:
        return False

    def prepare(self, contexts: Contexts) -> None:
        contexts["model"].warm_up()

    @property
    def indexes(self) -> int:
        return 0

    def answer(self, work: Work) -> EffectResult:
        context = confined(work.context, self.near)
        space = context.space
        others = {space.variables[space.index(name)]: values for name, values in self.term.parts.items()}
        at_start = space.where(Term(others | {self.variable: _only(self.variable, self.start)}))
        pair = Pair(space, [space.index(self.feature)])
        change = effects.Change(pair, self.term, self.output, self.start, at_start, self.bands)
        budget = work.new_budget()
        rows = work.real_rows()
        measured = {} if rows is None else dependence(change, rows, work.rows_are_private, budget)
        found = effects.effect(context, change, budget)
        return EffectResult(
            status="undecided" if found.reason else "proven",
            reason=found.reason,
            certificate=work.save(lambda: found.certificate),
            units="output" if space.model.link.name == "identity" else "score",
            allowance=2 * space.grid.allowance(self.output),
            bands=[self._band(band, found.witnesses(band), measured.get(band.literal)) for band in found.bands],
        )

    def _band(self, band: effects.Band, witnesses: list[list[Row]], measured: Dependence | None) -> Band:
        real = self.space.grid.real
        down, up = band.peaks[DOWN], band.peaks[UP]
        moved = []
        for pair, change in zip(witnesses, (-down.value, up.value)):
            inputs = list(map(self.space.named, pair))
            moved.append(Moved(inputs, real(change), self.near.row_of(inputs[0]) if self.near else None))
        return Band(
            literal=band.literal,
            values=band.term.parts[self.feature].to_json(),
            lower=None if band.is_empty else real(-down.ceiling),
            upper=None if band.is_empty else real(up.ceiling),
            exact=band.is_empty or band.exact,
            witnesses=moved,
            real_rows=measured,
        )

    def blank(self) -> Json:
        return nulls("units", "allowance", "bands", "certificate")

    def misstatements(
        self, found: EffectResult | Unanswered, values: Input | None, term_of: Callable[[str], Term]
    ) -> Iterator[str]:
        if isinstance(found, EffectResult):
            for band in found.bands:
                if [band.literal] != self.space.term_from_json({self.feature: band.values}).rounded().literals:
                    yield "the wrong `literal`"


def _value_of(variable: Variable, given: Any) -> Value:
    """From a case, a flag or Python. A label of the feature comes before the word for no value."""
    is_word_for_missing = isinstance(given, str) and given.strip().casefold() == _MISSING
    if variable.low:
        return None if is_word_for_missing else finite("from", _as_number(given))
    try:
        return variable.labels[find_label(variable.name, given, variable.labels)]
    except InputError:
        if is_word_for_missing:
            return None
        raise


def _as_number(given: Any) -> Any:
    try:
        return float(given) if isinstance(given, str | bool) else given
    except ValueError:
        return given


def _only(variable: Variable, value: Value) -> Values:
    if isinstance(value, float) and variable.low:
        return Numbers(value, value)
    return variable.values(1 << variable.cell(value))


QUESTION = Effect
