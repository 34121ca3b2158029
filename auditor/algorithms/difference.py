"""By how much can the score differ between the two inputs of a pair?

The difference of the two scores is itself a score, over pairs (model/pair.py), so the oracle can bound it. Where the
second input must have the larger value of a feature, the pairs are not one box, and `rising_boxes` covers them with
several. That nothing moves the wrong way at all needs only neighbouring cells, since a longer rise is a sum of those.
That fails for a feature that formulas or rules read, and chain.py has what takes its place.

`limit_of_change`, the verdicts and `rising_boxes` carry the truth. The order of the work in `_narrow` is a heuristic.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise

import numpy as np

from auditor.algorithms.chain import Chain, prove_by_chain
from auditor.algorithms.comparison import Comparison, example, grid_of, inputs, scope_of
from auditor.algorithms.context import Context
from auditor.algorithms.largest import Largest
from auditor.algorithms.sample import Encoded, Sample, Tried, WorstRow
from auditor.algorithms.sample_pairs import worst_pair
from auditor.algorithms.turns import lateness
from auditor.evidence import certificate
from auditor.evidence.certificate import Certificate
from auditor.model.goal import Limit
from auditor.model.pair import Differences, Pair
from auditor.model.product import FIRST
from auditor.model.score import Box, Ints, Point, with_cells
from auditor.model.space import Row, Space
from auditor.model.spans import RISES
from auditor.model.term import Term
from auditor.model.variable import cells_in, highest, lowest, run_of
from auditor.solvers.budget import Budget, Overtime
from auditor.solvers.monitor import Closing

_VERDICT_SHARE = 0.75  # of the budget; the range has the rest
_CHAIN_SHARE = 0.5
_SECONDS_PER_BOX = 1e-4  # to set one up, and to write its proof
_MEMORY_FOR_BOXES = 0.25  # of the limit
_WIDEST_LEVELS = 2  # of halving, where the boxes of all the levels are too many


@dataclass(frozen=True)
class ScoreChange:
    """The change in score to measure, from the first input of a pair to the second."""

    pair: Pair
    term: Term
    outputs: tuple[int, int]  # per side
    signs: tuple[int, ...]  # 1 limits second − first, and -1 first − second
    at_most: float | None  # in score units
    rising: bool = False  # the second input has the larger value of the one varied feature

    @property
    def has_limit(self) -> bool:
        return self.at_most is not None

    @property
    def rises_with_links(self) -> bool:
        """Whether it is a number that rises, and some formula or rule reads it."""
        return self.rising and self.pair.is_linked and bool(self.pair.space.variables[self.pair.varied[0]].low)

    @property
    def units(self) -> str:
        return "output" if self.pair.space.model.link.name == "identity" else "score"

    @property
    def allowance(self) -> int:
        """δ of both sides together, in steps of the grid."""
        return sum(grid_of(self.pair, side).deltas[output] for side, output in enumerate(self.outputs))


class _View:
    """Shows the range of the largest change, in the user's units."""

    def __init__(self, change: ScoreChange, budget: Budget) -> None:
        self.covers_all_pairs = True  # otherwise the ceiling at hand is that of some pairs only, and is not shown
        self._change = change
        self._budget = budget

    def show(self, value: int, ceiling: float) -> None:
        real = self._change.pair.space.grid.real
        high = real(int(ceiling)) if self.covers_all_pairs else math.inf
        figure = "wrong way" if self._change.rising else "change"
        self._budget.show(Closing(figure, real(value), high, self._change.units))


def difference(
    context: Context, change: ScoreChange, budget: Budget, rows: Encoded | None = None, exact: bool = True
) -> Comparison:
    """The verdict on the limit, and a range that holds the largest change.

    Real `rows` are tried first. With `exact`, or with no limit, it goes on after the verdict to close that range.
    """
    space = context.space
    limit = _limits(change)
    scope = scope_of(context, change.pair, change.term)
    if scope and change.rises_with_links:
        scope = replace(scope, orders={change.pair.varied[0]: RISES})
    view = _View(change, budget)
    largest = Largest(context, scope, view.show if budget.is_displayed else None)
    tried = None if rows is None else try_rows(change, rows, budget)
    worst = tried.worst if tried else None
    if worst:
        largest.note(worst.excess, change.pair.swapped(worst.point) if _falls(change, worst.point) else worst.point)
    chain = None
    if scope and change.rises_with_links and largest.value == 0:
        share = budget.share(_CHAIN_SHARE)
        chain = prove_by_chain(context, change.pair, scope, change.term, change.outputs, change.signs, share)
    if chain:
        largest.work_on(Differences([], chain.pairs), change.signs)  # nothing is left, so its ceiling is 0
    else:
        _narrow(change, largest, view, limit, budget, exact or not change.has_limit)

    is_exact = largest.value == largest.ceiling
    status, reason = _verdict(change, largest, limit)
    if reason is None and not is_exact and (exact or status == "undecided"):
        reason = budget.reason
    real = example(change.pair, change.term, change.outputs, worst) if worst else None
    witness = real
    if better := _better_than_rows(largest, worst):
        witness = example(change.pair, change.term, change.outputs, better)
    return Comparison(
        status=status,
        _certify=lambda: _certificate(change, largest, worst, chain),
        allowance=space.grid.real(change.allowance),
        reason=reason,
        witness=witness,
        example=real,
        tried=tried,
        lower=space.grid.real(largest.value),
        upper=None if largest.ceiling is None else space.grid.real(largest.ceiling),
        exact=is_exact,
        limit=change.at_most,
        units=change.units,
    )


def _limits(change: ScoreChange) -> Limit:
    """No limit counts as a limit of 0."""
    pair = change.pair
    one_rounding = max(grid_of(pair, side).one_rounding(output) for side, output in enumerate(change.outputs))
    return limit_of_change(pair.space, change.at_most or 0, change.allowance, one_rounding, pair.has_steps)


def limit_of_change(space: Space, at_most: float, allowance: int, one_rounding: int, has_steps: bool) -> Limit:
    """In steps of the grid: a ceiling up to `safe` proves the limit, and a change above `sure` refutes it.

    A ceiling that leaves room for the allowance always proves it. One that only meets the limit proves it apart from
    rounding. That says nothing if the grid has blurred the leaves, or a stepped feature may differ; nor if the scores
    may differ and the limit is finer than one rounding in the library, whose scores then keep it only by chance.
    """
    limit = math.floor(Fraction(at_most) / space.grid.unit)
    if space.blurred or has_steps:
        safe = limit - allowance
    elif limit < one_rounding:
        safe = max(limit - allowance, 0)
    else:
        safe = limit
    return Limit(safe=safe, sure=limit + allowance)


def _verdict(change: ScoreChange, largest: Largest, limit: Limit) -> tuple[str, str | None]:
    """The status and, if it is undecided although no budget would help, why."""
    blurred = change.pair.space.blurred
    on_limit = verdict_on_limit(largest, limit, blurred)
    if change.has_limit:
        return on_limit
    if largest.value != largest.ceiling:
        return "undecided", None
    return ("undecided", "blurred") if blurred else ("proven", None)


def verdict_on_limit(largest: Largest, limit: Limit, blurred: bool) -> tuple[str, str | None]:
    """The same, where there is a limit."""
    value = largest.value
    ceiling = largest.ceiling
    if ceiling is not None and value > ceiling:
        raise RuntimeError("a witness passes the proven ceiling; please report this model")
    if ceiling is not None and ceiling <= limit.safe:
        return "proven", None
    if value > limit.sure:
        return "refuted", None
    if ceiling is not None and limit.safe < value and ceiling <= limit.sure:
        return "undecided", "blurred" if blurred else "rounding"
    return "undecided", None


def try_rows(change: ScoreChange, rows: Encoded, budget: Budget) -> Tried:
    """Which real rows can surely change by more than the limit, or at all if there is none."""

    def size(first: Ints, second: Ints) -> Ints:
        (rise,) = second - first  # of the one output
        return np.asarray(change.signs[0] * rise if change.rising else np.abs(rise))

    sample = Sample(change.pair.space, change.term, rows)
    outputs = [[output] for output in change.outputs]
    return worst_pair(sample, change.pair, outputs, size, _limits(change).sure, budget, change.rising)


def _falls(change: ScoreChange, point: Point) -> bool:
    """Whether a pair must be turned round. A symmetric question asks only about rises, so one that falls must."""
    if change.rising:
        return False
    score = change.pair.plain(FIRST, change.outputs[FIRST])
    first, second = change.pair.inputs(point)
    return score(second) < score(first)


def _better_than_rows(largest: Largest, worst: WorstRow | None) -> Point | None:
    """The best witness, unless there is none or a real row does as well."""
    if worst and worst.excess == largest.value:
        return None
    return largest.point


def _narrow(change: ScoreChange, largest: Largest, view: _View, limit: Limit, budget: Budget, exact: bool) -> None:
    """Narrow the range of `largest` until it gives the verdict or, if `exact`, until it closes."""
    pair = change.pair
    box = pair.double(pair.space.box(change.term))
    safe = max(limit.safe, 0)  # no ceiling is below 0

    def work_on(boxes: list[Box]) -> None:
        largest.work_on(pair.differences(change.outputs, boxes, lateness(budget)), change.signs)

    def is_refuted() -> bool:
        return change.has_limit and largest.value > limit.sure

    if change.rising and not _affords_rising_boxes(pair, box, budget):
        view.covers_all_pairs = False
        work_on(_widest_rising_boxes(pair, box))
        if exact:
            largest.maximise(budget)
        else:
            largest.settle(limit.sure, limit.sure, budget)
        largest.forget_parts()
        return

    by_neighbours = change.rising and not change.rises_with_links
    if by_neighbours and largest.value == 0:
        # If no step to the next cell goes the wrong way, nothing does. Only under a limit of 0 is it worth going on
        # from one that does, to one that refutes.
        view.covers_all_pairs = False
        work_on(rising_boxes(pair, box, neighbours=True))
        largest.settle(0, limit.sure if safe == 0 else 0, budget.share(_VERDICT_SHARE))
        if largest.ceiling == 0:
            return
        largest.forget_parts()  # they bound single steps only
        view.covers_all_pairs = True
    if is_refuted() and not exact:
        return

    if change.rises_with_links:  # followers are free in every box, so a difference for each would be no tighter
        whole = pair.differences(change.outputs, [box], lateness(budget))
        largest.work_on(whole, change.signs, boxes=rising_boxes(pair, box, neighbours=False))
    else:
        work_on(rising_boxes(pair, box, neighbours=False) if change.rising else [box])
    if change.has_limit:
        largest.settle(safe, limit.sure, budget.share(_VERDICT_SHARE))
    assert largest.ceiling is not None
    has_verdict = is_refuted() or largest.ceiling <= safe
    if exact or not has_verdict:
        largest.maximise(budget)
    if by_neighbours and largest.ceiling == 0:  # which the checker wants proven on neighbours
        _prove_on_neighbours(change, largest, box, Overtime(budget))


def _prove_on_neighbours(change: ScoreChange, largest: Largest, box: Box, budget: Budget) -> None:
    """Prove a ceiling of 0 again, in the form that the checker takes. Failing that, claim one step of the grid more."""
    boxes = rising_boxes(change.pair, box, neighbours=True)
    steps = largest.afresh()
    steps.work_on(change.pair.differences(change.outputs, boxes, lateness(budget)), change.signs)
    steps.settle(0, 0, budget)
    if steps.value > 0:
        raise RuntimeError("a witness passes the proven ceiling; please report this model")
    if steps.ceiling == 0:
        largest.take_parts(steps)
    else:
        largest.loosen(1)


def _affords_rising_boxes(pair: Pair, box: Box, budget: Budget) -> bool:
    """There is a box for each cell, and each has a bit for each cell, so a forest's many thresholds are too many."""
    (v,) = pair.varied
    count = box[v].bit_count()
    return budget.affords(count * _SECONDS_PER_BOX, count * box[v].bit_length() / 4 / _MEMORY_FOR_BOXES)


def rising_boxes(pair: Pair, box: Box, neighbours: bool) -> list[Box]:
    """Boxes in which the twin's cells lie above the variable's: each two neighbours, or halves that cover all pairs.

    A follower can change while the variable stays in its cell, so then each cell also has a box with itself.
    """
    (v,) = pair.varied
    cells = [cell for cell in cells_in(box[v]) if cell < pair.space.variables[v].present]
    if neighbours:
        blocks = [(1 << lower, 1 << higher) for lower, higher in pairwise(cells)]
    else:
        blocks = _halves(cells[0], cells[-1])
    if pair.followers:
        blocks += [(1 << cell, 1 << cell) for cell in cells]
    return _boxes_of(pair, box, blocks)


def _widest_rising_boxes(pair: Pair, box: Box) -> list[Box]:
    """The few halves that hold most of the pairs. They can give a witness, but no ceiling."""
    (v,) = pair.varied
    numbers = box[v] & run_of(0, pair.space.variables[v].present - 1)
    return _boxes_of(pair, box, _halves(lowest(numbers), highest(numbers), _WIDEST_LEVELS))


def _boxes_of(pair: Pair, box: Box, blocks: list[tuple[int, int]]) -> list[Box]:
    (v,) = pair.varied
    return [with_cells(with_cells(box, v, lower), pair.twins[v], higher) for lower, higher in blocks]


def _halves(first: int, last: int, levels: float = math.inf) -> list[tuple[int, int]]:
    """The lower and upper half of a run of cells, then those of each half. Just one pair separates any two cells."""
    if first == last or not levels:
        return []
    middle = (first + last + 1) // 2
    below, above = _halves(first, middle - 1, levels - 1), _halves(middle, last, levels - 1)
    return [(run_of(first, middle - 1), run_of(middle, last)), *below, *above]


def _certificate(change: ScoreChange, largest: Largest, worst: WorstRow | None, chain: Chain | None) -> Certificate:
    """The ceiling with its proofs, and as witnesses the worst real row's pair and then any better one."""
    space = change.pair.space
    ceiling = largest.ceiling
    witnesses: list[Row] = []
    if worst:
        witnesses += inputs(change.pair, change.term, worst)
        if _falls(change, worst.point):
            witnesses.reverse()
    if better := _better_than_rows(largest, worst):
        witnesses += inputs(change.pair, change.term, better)
    claim = {
        "kind": "difference",
        "term": change.term.to_json(),
        "vary": [space.names[v] for v in change.pair.varied],
        "rising": change.rising,
        "outputs": list(change.outputs),
        "directions": ["up" if sign > 0 else "down" for sign in change.signs],
        "ceilings": [None if ceiling is None else str(ceiling) for _ in change.signs],
        "at_most": change.at_most,
    }
    evidence = {"pairs": largest.pairs, "witnesses": certificate.chain(space, witnesses)}
    if chain:
        return Certificate(space, claim, chain.proofs(), {**evidence, "chain": list(change.pair.vary)})
    proofs = () if ceiling is None else largest.proofs()
    return Certificate(space, claim, proofs, evidence)
