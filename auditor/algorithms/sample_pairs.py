"""Real rows as the first inputs of pairs: each is tried with the second inputs that the varied features give.

`Lines` scores all cells of one variable at once. So the varied variable with the most cells is swept, for each
combination of the others' cells. If those are too many, each variable is swept alone, and the count says that it is
not complete. That choice is a heuristic: it can miss a witness, but every pair that it gives is one. Where
formulas or rules read a varied number, one value from each of its cells is tried, and that is not complete either.
Nor is a count that the clock cuts short.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from auditor.algorithms.sample import NEVER, Encoded, Sample, Tried, row_chunks
from auditor.algorithms.turns import clock_for_rows
from auditor.model.feature import Value
from auditor.model.link_columns import followed
from auditor.model.links import RealPoint
from auditor.model.pair import Pair
from auditor.model.product import FIRST, SECOND
from auditor.model.score import Box, Ints
from auditor.model.variable import cells_in
from auditor.solvers.budget import Budget

# From the first inputs' scores (outputs × rows × 1) and the second inputs' (outputs × rows × cells): by how much each
# pair breaks the claim (rows × cells).
Excess = Callable[[Ints, Ints], Ints]

_MOST_LINES = 400_000  # rows × combinations
_ALWAYS_TRIED = 4  # combinations, however many rows there are
_MOST_COMBINATIONS = 1000  # however few rows there are


class _Sweep(NamedTuple):
    along: int | None  # the variable that takes all its cells; None if nothing is varied, as between two models
    others: dict[int, int]  # the cells that other varied variables have meanwhile


def worst_pair(
    sample: Sample,
    pair: Pair,
    outputs: Sequence[Sequence[int]],
    excess: Excess,
    above: int,
    budget: Budget,
    rising: bool = False,
) -> Tried:
    """The rows that have a second input with an excess above a limit, and the worst such pair.

    `outputs` lists the scores that `excess` reads of each side. If `rising`, the one varied feature may only go up.
    """
    from auditor.model.lines import Lines

    if pair.is_linked:
        return _worst_linked_pair(sample, pair, outputs, excess, above, budget, rising)
    rows = len(sample.points)
    vary = list(pair.vary)
    own = np.stack([sample.values(pair.plain(FIRST, output)) for output in outputs[FIRST]])[:, :, np.newaxis]
    most = np.full(rows, NEVER)  # per row, its largest excess so far
    twins = sample.points[:, vary]  # and the second input's cells that give it

    widest_first = sorted(vary, key=lambda v: -sample.box[v].bit_count())
    complete = _can_try_all(sample.box, widest_first, rows)
    clock = clock_for_rows(budget)
    trees = sum(len(pair.plain(SECOND, output).label) for output in outputs[SECOND])
    lines: dict[int | None, list[Lines]] = {}
    for place, (along, others) in enumerate(_sweeps(sample.box, widest_first, complete)):
        allowed = np.ones(1, np.bool_) if along is None else sample.allowed(along)
        for chunk in row_chunks(rows, scores_per_row=len(allowed) * len(own), trees=trees):
            if (place or chunk.start) and clock.is_late:
                complete = False
                break
            if along not in lines:
                lines[along] = [Lines(pair.plain(SECOND, output), along) for output in outputs[SECOND]]
            seconds = sample.points[chunk].copy()
            seconds[:, list(others)] = list(others.values())
            found = excess(own[:, chunk], np.stack([line(seconds) for line in lines[along]]))
            counts = allowed & _higher(pair, seconds) if rising else allowed
            found = np.where(counts, found, NEVER)
            if along is not None:
                seconds[:, along] = found.argmax(axis=1)
            largest = found.max(axis=1)
            better = largest > most[chunk]
            most[chunk][better] = largest[better]
            twins[chunk][better] = seconds[better][:, vary]

    tried = sample.tried(most, above, complete)
    worst = tried.worst
    if worst is None:
        return tried
    point = worst.point + tuple(twins[most.argmax()].tolist())
    if pair.space.is_tied:  # by other variables than the varied ones
        values = [
            worst.row[v] if point[twin] == point[v] else _example(pair, sample, v, point[twin])
            for v, twin in pair.twins.items()
        ]
        point = RealPoint.of(point, (*worst.row, *values))
    return replace(tried, worst=worst._replace(point=point), seconds=_seconds(pair, tried, twins[tried.affected]))


def _seconds(pair: Pair, tried: Tried, twins: NDArray[np.int32]) -> Encoded:
    """The affected rows, with a value from each twin's cell wherever that is not the row's own."""
    sample = tried.sample
    seconds = sample.encoded[tried.affected]
    for v, cells in zip(pair.vary, twins.T):
        moves = cells != sample.points[tried.affected, v]
        for cell in np.unique(cells[moves]).tolist():
            for column, number in pair.space.encoded_columns(v, _example(pair, sample, v, cell)).items():
                seconds[moves & (cells == cell), column] = number
    return seconds


def _example(pair: Pair, sample: Sample, v: int, cell: int) -> Value:
    variable = pair.space.variables[v]
    return variable.example(cell, sample.term.parts.get(variable.name))


def _worst_linked_pair(
    sample: Sample,
    pair: Pair,
    outputs: Sequence[Sequence[int]],
    excess: Excess,
    above: int,
    budget: Budget,
    rising: bool,
) -> Tried:
    """The same where formulas or rules read a varied variable. Each second input is built in full, and tested."""
    from auditor.model.lines import Lines

    space = pair.space
    firsts = sample.encoded
    own = np.stack([sample.values(pair.plain(FIRST, output)) for output in outputs[FIRST]])
    lines = [Lines(pair.plain(SECOND, output)) for output in outputs[SECOND]]
    most = np.full(len(firsts), NEVER)
    best_seconds = firsts.copy()
    changes, complete = _changes(pair, sample, len(firsts))
    clock = clock_for_rows(budget)
    for place, change in enumerate(changes):
        if place and clock.is_late:
            complete = False
            break
        seconds = firsts.copy()
        for v, value in change.items():
            for column, number in space.encoded_columns(v, value).items():
                seconds[:, column] = number
        seconds = followed(space, seconds)
        valid = Sample(space, sample.term, seconds)
        places = valid.places
        found = excess(own[:, places, np.newaxis], np.stack([line(valid.points) for line in lines]))[:, 0]
        better = found > most[places]
        if rising:
            column = space.column_of(pair.varied[0])
            better &= seconds[places, column] > firsts[places, column]
        most[places[better]] = found[better]
        best_seconds[places[better]] = seconds[places[better]]
    tried = sample.tried(most, above, complete)
    worst = tried.worst
    if worst is None:
        return tried
    second = space.decode(best_seconds[most.argmax()])
    point = worst.point + tuple(space.point(second)[v] for v in pair.vary)
    real = RealPoint.of(point, (*worst.row, *(second[v] for v in pair.vary)))
    return replace(tried, worst=worst._replace(point=real), seconds=best_seconds[tried.affected])


def _changes(pair: Pair, sample: Sample, rows: int) -> tuple[list[dict[int, Value]], bool]:
    """Values to give to the varied variables, and whether those are all that could make a difference."""
    affordable = min(max(_MOST_LINES // max(rows, 1), _ALWAYS_TRIED), _MOST_COMBINATIONS)
    values = {v: [_example(pair, sample, v, cell) for cell in cells_in(sample.box[v])] for v in pair.varied}
    if math.prod(map(len, values.values())) <= affordable:
        has_numbers = any(pair.space.variables[v].low for v in pair.varied)
        return [dict(zip(values, each)) for each in product(*values.values())], not has_numbers
    alone = [{v: value} for v in values for value in values[v]]
    return alone[:: math.ceil(len(alone) / affordable)], False


def _can_try_all(box: Box, vary: list[int], rows: int) -> bool:
    """Whether the variables after the first have few enough combinations of cells."""
    combinations = math.prod(box[v].bit_count() for v in vary[1:])
    affordable = max(_MOST_LINES // max(rows, 1), _ALWAYS_TRIED)
    return combinations <= min(affordable, _MOST_COMBINATIONS)


def _sweeps(box: Box, vary: list[int], complete: bool) -> Iterator[_Sweep]:
    if not vary:
        yield _Sweep(None, {})
    elif complete:
        along, *others = vary
        for cells in product(*(cells_in(box[v]) for v in others)):
            yield _Sweep(along, dict(zip(others, cells)))
    else:
        for v in vary:
            yield _Sweep(v, {})


def _higher(pair: Pair, points: NDArray[np.int32]) -> NDArray[np.bool_]:
    """Per point and cell of the one varied variable, whether the cell lies above the point's. *Missing* does not."""
    (v,) = pair.vary
    variable = pair.space.variables[v]
    cells = np.arange(variable.size)
    return (cells > points[:, [v]]) & (cells < variable.present)
