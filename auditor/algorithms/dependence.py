"""The real rows' own curve along one feature: their partial dependence (Friedman 2001), with its spread.

Each row is given the starting value, and then one value of each band, and its computed features follow. All of this is
measured, and nothing here can make a claim proven.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from auditor.algorithms.effect import Change
from auditor.algorithms.sample import Encoded, Sample
from auditor.model.feature import Value
from auditor.model.link_columns import Floats, followed
from auditor.model.product import FIRST
from auditor.model.space import Space
from auditor.model.term import Term
from auditor.model.variable import cells_in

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


def dependence(change: Change, rows: Encoded, is_private: bool) -> dict[str, Dependence]:
    """By the literal of each band to which some row can move."""
    space, (v,) = change.pair.space, change.pair.varied
    sample = Sample(space, change.term, rows)
    table = sample.encoded
    scores_at = _scorer(change, table[:: max(math.ceil(len(table) / MOST_ROWS), 1)])

    def mean_prediction(scores: Floats) -> float | None:
        mean = float(space.model.link(scores).mean())
        return mean if space.model.link.name != "softmax" and math.isfinite(mean) else None

    at_start = scores_at(change.value)
    found = {}
    for literal, term in change.bands.items():
        own = table[np.isin(sample.points[:, v], list(cells_in(space.box(term)[v])))]
        is_start = term.admits(space.names[v], change.value)
        value = change.value if is_start else usual_value(space, term, v, own, is_private)
        at_value = scores_at(value)
        can_move = ~np.isnan(at_start + at_value)
        if can_move.any():
            before, after = at_start[can_move], at_value[can_move]
            changes = after - before
            spread = float(changes.mean()), float(changes.min()), float(changes.max())
            found[literal] = Dependence(value, len(own), len(changes), *spread, *map(mean_prediction, (before, after)))
    return found


def _scorer(change: Change, rows: Encoded) -> Callable[[Value], Floats]:
    """The rows' scores when the feature has a given value; NaN for a row that cannot have it."""
    from auditor.model.lines import Lines

    space, (v,) = change.pair.space, change.pair.varied
    score = change.pair.plain(FIRST, change.output)
    if not change.pair.is_linked:  # then one pass scores every cell
        along = space.grid.reals(Lines(score, v)(Sample(space, change.term, rows).points))
        return lambda value: along[:, space.variables[v].cell(value)]
    lines = Lines(score)

    def scores_at(value: Value) -> Floats:
        moved = rows.copy()
        for column, number in space.encoded_columns(v, value).items():
            moved[:, column] = number
        sample = Sample(space, change.term, followed(space, moved))
        scores = np.full(len(rows), np.nan)
        scores[sample.places] = space.grid.reals(lines(sample.points)[:, 0])
        return scores

    return scores_at
