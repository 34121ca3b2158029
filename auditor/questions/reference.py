"""Reference values: those that are usual among the rows which do reach a goal. Principal reasons are gains by them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from auditor.algorithms.outcome import safe_limits
from auditor.errors import InputError
from auditor.model.feature import Value
from auditor.model.goal import Goal
from auditor.model.predict import directions_on_grid
from auditor.model.space import Space
from auditor.model.term import Term
from auditor.model.variable import Labels, Numbers, Values, Variable
from auditor.tables.rows import Rows

QUANTILES = (0.05, 0.95)  # of a number
PERCENT_OF_LABELS = 90


def lacking(space: Space, own: Term) -> list[Variable]:
    """The variables whose reference values must come from rows, since the user's `own` term does not give them."""
    return [variable for variable in space.variables if not variable.formula and variable.name not in own.parts]


def reaching(rows: Rows, goal: Goal) -> Rows:
    """The reference rows: those of the domain that surely meet the goal."""
    places = np.flatnonzero(rows.inside)
    directions = directions_on_grid(rows.space.grid, goal, rows.X[places])
    meets = np.all([directions[direction] <= limit for direction, limit in safe_limits(goal).items()], axis=0)
    if not meets.any():
        raise InputError(
            f"none of the {len(rows):,} reference rows lies in the domain and has the outcome in `to`; name a table of "
            "people who have it with `reference`, or give every feature `reference_values`"
        )
    return Rows(rows.space, rows.X[places[meets]], rows.numbers[places[meets]])


def reference_term(space: Space, own: Term, rows: Rows | None) -> Term:
    """The user's `own` values, and for every other variable that is not computed, those that are usual in the rows."""
    parts = {variable: own.parts[variable.name] for variable in space.variables if variable.name in own.parts}
    for variable in lacking(space, own):
        assert rows is not None
        parts[variable] = _usual_numbers(rows.column(variable)) if variable.low else _usual_labels(variable, rows)
    return Term({variable: parts[variable] for variable in space.variables if variable in parts}, space.names)


def _usual_numbers(column: NDArray[np.float64]) -> Values:
    """Missing values do not count, unless there are no others."""
    numbers = column[~np.isnan(column)]
    if not len(numbers):
        return Numbers(np.inf, -np.inf, missing=True)
    low, high = np.quantile(numbers, QUANTILES, method="nearest").tolist()
    return Numbers(low, high)


def _usual_labels(variable: Variable, rows: Rows) -> Values:
    """Of labels that are equally common, the model's earlier one is taken first.

    Missing and unseen labels do not count, unless there are no others. That none of a one-hot group's columns is 1
    does count, since it is how the label whose column was dropped is written.
    """
    column = rows.column(variable)
    known: Sequence[Value] = variable.feature.categories
    is_missing = np.isnan(column)
    places = Counter(sorted(column[~is_missing].astype(int).tolist()))  # of labels; the last stands for any other
    if not variable.one_hot and places.keys() - {len(known)}:
        del places[len(known)]
    if not places:
        return Labels(missing=True)
    usual: list[int] = []
    covered = 0
    for place, count in places.most_common():
        if 100 * covered >= PERCENT_OF_LABELS * places.total():
            break
        usual.append(place)
        covered += count
    labels = tuple(label for place, label in enumerate(variable.feature.categories) if place in usual)
    return Labels(labels, other=len(known) in usual)
