"""Prove that quantiles never cross, or show where they do.

It compares the model's outputs as they are, unsorted. For example: audit crossing model.json --between 0.1 0.9
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from auditor.algorithms.crossing import Crossings, Neighbours, Order, RowsTried, crossings, try_rows
from auditor.algorithms.sample import RowCount
from auditor.errors import InputError, at, some_of
from auditor.model.model import Model
from auditor.model.space import Row, Where
from auditor.model.term import Term
from auditor.questions.question import Contexts, ModelQuestion, Models, Work, nulls
from auditor.questions.records import Json
from auditor.questions.results import Input, Unanswered, Verdict, worst
from auditor.questions.spec import Spec, option, where_option
from auditor.questions.values import Flag, Number, TwoOutputs


@dataclass(frozen=True, kw_only=True)
class CrossingSpec(Spec):
    between: Sequence[float | str] | None = option(
        TwoOutputs(), "Two levels, or outputs, with the lower first. By default each and the next.", "A B"
    )
    tolerance: float = option(Number(least=0), "Allow a crossing of up to D, in the target's units.", "D", default=0)
    where: Where = where_option()
    exact: bool = option(Flag(), "With --no-exact, stop at the verdict.", default=True)


@dataclass(frozen=True)
class TwoQuantiles:
    """The most by which the first is above the second, or 0 if that is more, lies in [lower, upper]."""

    outputs: Sequence[str]
    status: str
    lower: float
    upper: float | None  # null if no bound was proven


@dataclass(frozen=True)
class CrossingWitness:
    """An input on which the first of two outputs is above the second."""

    outputs: Sequence[str]
    predictions: Sequence[float]
    input: Input


@dataclass(frozen=True)
class CrossedRegion:
    """For every input that meets the term, the witness's two outputs cross by more than the tolerance."""

    literals: Sequence[str]
    term: Json  # the same as data


@dataclass(frozen=True)
class CrossedRow:
    row: int
    row_id: str | None
    outputs: Sequence[str]
    predictions: Sequence[float]


@dataclass(frozen=True, kw_only=True)
class CrossedRows(RowCount):
    """A row is affected if any of the pairs cross on it."""

    in_region: int | None  # the rows that lie in the region, if there is one
    worst: CrossedRow | None  # null if none is affected, or the rows are redacted


@dataclass(frozen=True, kw_only=True)
class CrossingResult(Verdict):
    """The largest crossing of any pair lies in [lower, upper]."""

    lower: float
    upper: float | None  # null if no bound was proven
    exact: bool
    allowance: float  # how far the library's rounding can move the two outputs of a pair, in all
    pairs: list[TwoQuantiles]  # each output with the next
    witness: CrossingWitness | None  # attains `lower`
    region: CrossedRegion | None  # around the witness
    real_rows: CrossedRows | None  # measured, and not proven


class Crossing(ModelQuestion[CrossingResult]):
    spec_class = CrossingSpec
    result_class = CrossingResult
    tries_real_rows = True

    def __init__(self, spec: CrossingSpec, models: Models) -> None:
        self.spec = spec
        self.space = space = models.spaces["model"]
        self.term = space.where(spec.where)
        _require_quantiles(space.model)
        with at("between"):
            self.outputs = _in_order(space.model) if spec.between is None else _two(space.model, spec.between)
        self.tolerance = float(spec.tolerance)

    def asked(self) -> Json:
        return {"term": self.term.to_json(), "outputs": self.outputs, "tolerance": self.tolerance}

    def prepare(self, contexts: Contexts) -> None:
        contexts["model"].warm_up()

    @property
    def indexes(self) -> int:
        return 0

    def answer(self, work: Work) -> CrossingResult:
        order = Order(self.space, self.term, self.outputs, self.tolerance)
        budget, rows = work.new_budget(), work.real_rows()
        tried = None if rows is None else try_rows(order, rows, budget)
        real_rows = tried.worst if tried and not work.rows_are_private else None
        found = crossings(work.context, order, budget, real_rows, self.spec.exact)

        real = self.space.grid.real
        verdicts = [each.verdict for each in found.neighbours]
        status = worst(status for status, _ in verdicts)
        is_exact = found.worst.largest.value == found.ceiling
        reason = None
        if ("undecided", None) in verdicts or (self.spec.exact and not is_exact):
            reason = budget.reason
        elif status == "undecided":
            reason = next(why for _, why in verdicts if why)
        return CrossingResult(
            status=status,
            reason=reason,
            certificate=work.save(lambda: found.certificate),
            lower=real(found.worst.largest.value),
            upper=None if found.ceiling is None else real(found.ceiling),
            exact=is_exact,
            allowance=real(order.allowance),
            pairs=list(map(self._pair, found.neighbours)),
            witness=self._witness(found.worst),
            region=self._region(found),
            real_rows=self._counted(tried, found, work) if tried else None,
        )

    def _names(self, two: Neighbours) -> list[str]:
        return [self.space.model.outputs[output] for output in (two.lower, two.upper)]

    def _predictions(self, two: Neighbours, row: Row) -> list[float]:
        space = self.space
        return [space.grid.real(space.score(output)(space.point(row))) for output in (two.lower, two.upper)]

    def _pair(self, two: Neighbours) -> TwoQuantiles:
        real, ceiling = self.space.grid.real, two.largest.ceiling
        status, _ = two.verdict
        return TwoQuantiles(
            self._names(two), status, real(two.largest.value), None if ceiling is None else real(ceiling)
        )

    def _witness(self, two: Neighbours) -> CrossingWitness | None:
        row = two.witness
        if row is None:
            return None
        return CrossingWitness(self._names(two), self._predictions(two, row), self.space.named(row))

    def _region(self, found: Crossings) -> CrossedRegion | None:
        if found.region is None or found.worst.witness is None:
            return None
        term = found.region.term
        return CrossedRegion(term.rounded(self.space.named(found.worst.witness)).literals, term.to_json())

    def _counted(self, tried: RowsTried, found: Crossings, work: Work) -> CrossedRows:
        in_region = None
        if found.region:
            table = work.rows["model"]
            in_region = int((table.inside & table.satisfying(found.region.term)).sum())
        shown = None
        crossed = [(row, two) for row, two in zip(tried.worst, found.neighbours) if row]
        if crossed and not work.rows_are_private:
            row, two = max(crossed, key=lambda each: each[0].excess)
            number = int(work.rows["model"].numbers[row.place])
            shown = CrossedRow(number, work.id_of(number), self._names(two), self._predictions(two, row.row))
        return CrossedRows(**vars(tried.overall.count), in_region=in_region, worst=shown)

    def blank(self) -> Json:
        figures = nulls("lower", "upper", "allowance", "pairs") | {"exact": False}
        return figures | nulls("witness", "region", "real_rows", "certificate")

    def region_of(self, found: CrossingResult) -> Term | None:
        """As people read it."""
        if found.region is None or found.witness is None:
            return None
        return self.space.where(self.space.term_from_json(found.region.term)).rounded(found.witness.input)

    def misstatements(
        self, found: CrossingResult | Unanswered, values: Input | None, term_of: Callable[[str], Term]
    ) -> Iterator[str]:
        if isinstance(found, CrossingResult) and found.region:
            term = self.region_of(found)
            if term is None or list(found.region.literals) != term.literals:
                yield "the wrong `literals`"


def _require_quantiles(model: Model) -> None:
    if len(model.outputs) < 2 or model.classes:
        has = "classes" if model.classes else "one output"
        raise InputError(f"`crossing` needs a model with an output per quantile, and this one has {has}")
    if model.link.name != "identity":
        raise InputError(
            f"`crossing` needs a model with no link, and this one's is {model.link.name}; a rising link keeps the "
            "order of the outputs, so ask about the model without it"
        )


def _in_order(model: Model) -> list[int]:
    """All the outputs: by their levels or, if they are not named after any, as the model lists them."""
    outputs = range(len(model.outputs))
    return sorted(outputs, key=model.levels.__getitem__) if model.levels else list(outputs)


def _two(model: Model, given: Sequence[Any]) -> list[int]:
    lower, upper = (_output(model, each) for each in given)
    if lower == upper:
        raise InputError(f"both are the output {model.outputs[lower]}; give two different ones")
    if model.levels and model.levels[lower] > model.levels[upper]:
        raise InputError(f"give the lower quantile first: {model.outputs[upper]}, and then {model.outputs[lower]}")
    return [lower, upper]


def _output(model: Model, given: Any) -> int:
    """A number between 0 and 1 is a level, unless an output has that name. All else is a name or a position."""
    try:
        level = float(given)
    except (ValueError, OverflowError):
        level = math.nan
    if str(given) in model.outputs or not 0 < level < 1:
        return model.output(int(given) if isinstance(given, Integral) else str(given))
    levels = model.levels
    if not levels:
        raise InputError(f"the outputs are not named after levels, as q0.1 is; name two of {some_of(model.outputs)}")
    for output, fitted in enumerate(levels):
        if math.isclose(fitted, level, rel_tol=1e-12):
            return output
    nearest = [*sorted(x for x in levels if x < level)[-1:], *sorted(x for x in levels if x > level)[:1]]
    listed = " or ".join(map(repr, nearest))
    raise InputError(f"the model has no quantile {level!r}; take the nearest, {listed}, or learn it with that level")


QUESTION = Crossing
