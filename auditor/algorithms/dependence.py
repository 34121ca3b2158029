"""The real rows' own curve along one feature: their partial dependence (Friedman 2001), with its spread.

Each row is given the starting value, and then one value of each band, and its computed features follow. All of this is
measured, and nothing here can make a claim proven.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from auditor.algorithms.effect import Change
from auditor.algorithms.sample import Encoded, Sample, row_chunks
from auditor.algorithms.turns import clock_for_rows
from auditor.model.feature import Value
from auditor.model.link_columns import Floats, followed
from auditor.model.product import FIRST
from auditor.model.space import Space
from auditor.model.term import Term
from auditor.model.variable import cells_in
from auditor.solvers.budget import Budget

if TYPE_CHECKING:
    from auditor.model.lines import Lines

MOST_ROWS = 5_000  # that are moved to each band, evenly spread over the table


@dataclass(frozen=True)
class Dependence:
    """What the real rows do when the feature goes from the start to one value of a band. Changes are in score."""

    at: Value
    own: int  # the rows whose own value lies in the band
    moved: int  # those that were given the value, and can have it
    mean: float
    least: float
    greatest: float
    before: float | None  # their mean prediction at the start; null under softmax
    after: float | None


def usual_value(space: Space, term: Term, v: int, rows: Encoded | None, is_private: bool) -> Value:
    """The median or the commonest label of the rows within the term; with no such rows, a value of its middle cell.

    Of a private table it gives only the cell.
    """
    variable = space.variables[v]
    cells = list(cells_in(space.box(term)[v]))
    numbers = [cell for cell in cells if cell < len(variable.low)]
    cell = numbers[len(numbers) // 2] if numbers else cells[0]
    if rows is not None:
        sample = Sample(space, term, rows)
        own = sample.points[:, v]
        places = np.flatnonzero(own < (len(variable.low) if numbers else variable.present))
        if numbers and len(places):
            values = sample.encoded[places, space.column_of(v)]
            median = float(np.quantile(values, 0.5, method="lower"))
            if not is_private:
                return median
            cell = variable.cell(median)
        elif len(places):
            cell = int(np.bincount(own[places]).argmax())
    return variable.example(cell, term.parts.get(variable.name))


def dependence(change: Change, rows: Encoded, is_private: bool, budget: Budget) -> dict[str, Dependence]:
    """By the literal of each band to which some row can move. If the time is short, fewer rows are moved."""
    space, (v,) = change.pair.space, change.pair.varied
    sample = Sample(space, change.term, rows)
    table = sample.encoded

    def mean_prediction(scores: Floats) -> float | None:
        mean = float(space.model.link(scores).mean())
        return mean if space.model.link.name != "softmax" and math.isfinite(mean) else None

    values, own_rows = [], []  # per band
    for term in change.bands.values():
        own = table[np.isin(sample.points[:, v], list(cells_in(space.box(term)[v])))]
        is_start = term.admits(space.names[v], change.value)
        values.append(change.value if is_start else usual_value(space, term, v, own, is_private))
        own_rows.append(len(own))
    moved = table[:: max(math.ceil(len(table) / MOST_ROWS), 1)]
    at_start, *at_values = _scores(change, moved, [change.value, *values], clock_for_rows(budget))

    found = {}
    for literal, value, own_count, at_value in zip(change.bands, values, own_rows, at_values):
        can_move = ~np.isnan(at_start + at_value)
        if can_move.any():
            before, after = at_start[can_move], at_value[can_move]
            changes = after - before
            spread = float(changes.mean()), float(changes.min()), float(changes.max())
            found[literal] = Dependence(value, own_count, len(changes), *spread, *map(mean_prediction, (before, after)))
    return found


def _scores(change: Change, rows: Encoded, values: list[Value], clock: Budget) -> Floats:
    """Values × rows: the score when the feature has that value. NaN if the row cannot have it, or had no turn.

    Each batch of rows is spread over the whole table, so that those which get a turn are a fair sample.
    """
    from auditor.model.lines import Lines

    space, (v,) = change.pair.space, change.pair.varied
    score = change.pair.plain(FIRST, change.output)
    is_linked = change.pair.is_linked
    lines = Lines(score, None if is_linked else v)
    cells = [space.variables[v].cell(value) for value in values]
    points = Sample(space, change.term, rows).points
    walks = len(score.label) * (len(values) if is_linked else 1)
    batches = len(row_chunks(len(rows), lines.size, walks))
    scores = np.full((len(values), len(rows)), np.nan)
    for first in range(batches):
        if first and clock.is_late:
            break
        if is_linked:
            scores[:, first::batches] = [_linked_scores(change, lines, rows[first::batches], value) for value in values]
        else:  # one pass scores every cell
            scores[:, first::batches] = space.grid.reals(lines(points[first::batches])[:, cells]).T
    return scores


def _linked_scores(change: Change, lines: Lines, rows: Encoded, value: Value) -> Floats:
    space, (v,) = change.pair.space, change.pair.varied
    moved = rows.copy()
    for column, number in space.encoded_columns(v, value).items():
        moved[:, column] = number
    sample = Sample(space, change.term, followed(space, moved))
    scores = np.full(len(rows), np.nan)
    scores[sample.places] = space.grid.reals(lines(sample.points)[:, 0])
    return scores
