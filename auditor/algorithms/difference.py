"""By how much can the score differ between the two inputs of a pair?"""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

import numpy as np

from auditor.algorithms.comparison import Comparison, example, inputs
from auditor.algorithms.context import Context
from auditor.algorithms.largest import Largest, lateness
from auditor.algorithms.sample import Encoded, Found, Sample
from auditor.evidence.certificate import Certificate, chain
from auditor.model.pair import Pair
from auditor.model.score import Box, Ints, Point, with_cells
from auditor.model.term import Term
from auditor.model.variable import cells_in, run_of
from auditor.solvers.budget import Budget

_VERDICT_SHARE = 0.75  # of the budget; the range has the rest


@dataclass(frozen=True)
class Difference:
    """The change in score to measure, from the first input of a pair to the second."""

    pair: Pair
    term: Term
    outputs: tuple[int, int]
    signs: tuple[int, ...]  # 1 limits second − first, and -1 first − second
    at_most: float | None  # in score units
    rising: bool = False  # the second input has the larger value of the one varied feature


def difference(
    context: Context, q: Difference, budget: Budget, rows: Encoded | None = None, exact: bool = True
) -> Comparison:
    """With `exact`, go on after the verdict to find the largest change."""
    space, limited = context.space, q.at_most is not None
    allowance = sum(space.grids[-side].deltas[output] for side, output in enumerate(q.outputs))
    limit = math.floor(Fraction(q.at_most or 0) / space.grid.unit)
    safe, sure = _provable(q, limit, allowance), limit + allowance
    largest, count, found = Largest(context), None, None

    def change(own: Ints, other: Ints) -> Ints:
        return np.asarray(q.signs[0] * (other - own)[0] if q.rising else np.abs(other - own)[0])

    if rows is not None:
        count, found = Sample(space, q.term, rows).pairs(q.pair, [[o] for o in q.outputs], change, sure, q.rising)
        if found:
            largest.note(found.merit, q.pair.swapped(found.point) if _falls(q, found.point) else found.point)
    _search(q, largest, max(safe, 0), sure, budget, exact or not limited)
    value, ceiling = largest.value, largest.ceiling
    if ceiling is not None and value > ceiling:
        raise RuntimeError("a witness passes the proven ceiling; please report this model")
    proven = ceiling is not None and (ceiling <= safe if limited else ceiling == value and not space.blurred)
    status = "proven" if proven else "refuted" if limited and value > sure else "undecided"
    reason = budget.reason if value != ceiling and (exact or status == "undecided") else None
    finished = ceiling is not None and (safe < value <= ceiling <= sure if limited else value == ceiling)
    if status == "undecided" and finished:
        reason = "blurred" if space.blurred else "rounding"
    real = found and example(q.pair, q.term, q.outputs, found)
    witness = (
        real if found and found.merit == value else largest.point and example(q.pair, q.term, q.outputs, largest.point)
    )
    lower, upper = space.grid.real(value), None if ceiling is None else space.grid.real(ceiling)
    return Comparison(
        status,
        lambda: _certificate(q, largest, found),
        space.grid.real(allowance),
        reason,
        witness or None,
        real or None,
        count,
        lower,
        upper,
        value == ceiling,
        q.at_most,
        "output" if space.model.link.name == "identity" else "score",
    )


def _provable(q: Difference, limit: int, allowance: int) -> int:
    """The highest ceiling on the integer scores' difference that proves the limit. All are in steps of the grid.

    One that leaves room for the allowance always does. One that only meets the limit proves it apart from rounding.
    That says nothing if the grid has blurred the leaves; nor if the scores may differ and the limit is finer than one
    rounding in the library, whose scores then keep it only by chance.
    """
    space = q.pair.space
    if space.blurred:
        return limit - allowance
    if limit < max(space.grids[-side].one_rounding(output) for side, output in enumerate(q.outputs)):
        return max(limit - allowance, 0)
    return limit


def _falls(q: Difference, point: Point) -> bool:
    """A symmetric question asks only about rises, so a pair that falls must be turned round."""
    first, second = (q.pair.plain(0, q.outputs[0])(x) for x in q.pair.inputs(point))
    return not q.rising and second < first


def _search(q: Difference, largest: Largest, safe: int, sure: int, budget: Budget, exact: bool) -> None:
    box = q.pair.double(q.pair.space.box(q.term))

    def cover(boxes: list[Box]) -> None:
        largest.cover(q.pair.differences(q.outputs, boxes, lateness(budget)), q.signs)

    def refuted() -> bool:
        return q.at_most is not None and largest.value > sure

    if q.rising and not largest.value:  # if no step to the next cell drops, nothing does
        cover(rising_boxes(q.pair, box, neighbours=True))
        largest.settle(0, sure if not safe else 0, budget.share(_VERDICT_SHARE))
        if largest.ceiling == 0:
            return
        largest.parts = None  # they bound single steps only
    if refuted() and not exact:
        return
    cover(rising_boxes(q.pair, box, neighbours=False) if q.rising else [box])
    if q.at_most is not None:
        largest.settle(safe, sure, budget.share(_VERDICT_SHARE))
    if exact or not (refuted() or (largest.ceiling or 0) <= safe):
        largest.maximise(budget)
    if q.rising and largest.ceiling == 0:  # which the checker wants proven on neighbours
        largest.cover(q.pair.differences(q.outputs, rising_boxes(q.pair, box, neighbours=True)), q.signs, proven=0)


def rising_boxes(pair: Pair, box: Box, neighbours: bool) -> list[Box]:
    """Boxes in which the twin's cells lie above the variable's: each two neighbours, or halves that cover all pairs."""
    (v,) = pair.vary
    cells = [c for c in cells_in(box[v]) if c < pair.space.variables[v].present]

    def halves(first: int, last: int) -> list[tuple[int, int]]:
        if first == last:
            return []
        middle = (first + last + 1) // 2
        return [(run_of(first, middle - 1), run_of(middle, last)), *halves(first, middle - 1), *halves(middle, last)]

    blocks = [(1 << a, 1 << b) for a, b in pairwise(cells)] if neighbours else halves(cells[0], cells[-1])
    return [(*with_cells(box, v, low)[:-1], high) for low, high in blocks]


def _certificate(q: Difference, largest: Largest, found: Found | None) -> Certificate:
    space, ceiling = q.pair.space, largest.ceiling
    witnesses = inputs(q.pair, q.term, found.point, found.row)[:: -1 if _falls(q, found.point) else 1] if found else []
    if largest.point and not (found and found.merit == largest.value):
        witnesses += inputs(q.pair, q.term, largest.point)
    claim = {
        "kind": "difference",
        "term": q.term.to_json(),
        "vary": [space.names[v] for v in q.pair.vary],
        "rising": q.rising,
        "outputs": list(q.outputs),
        "directions": ["up" if sign > 0 else "down" for sign in q.signs],
        "ceilings": [None if ceiling is None else str(ceiling)] * len(q.signs),
        "at_most": q.at_most,
    }
    evidence = {"pairs": largest.pairs, "witnesses": chain(space, witnesses)}
    return Certificate(space, claim, () if ceiling is None else largest.proofs(ceiling), evidence)
