"""Where only the count of features costs, a change may take any values that work. This picks short ones near the row.

It is a heuristic: it changes the same features, and takes a value only once it has been tried.
"""

from __future__ import annotations

from auditor.algorithms.cores import moved
from auditor.algorithms.costs import allowed_numbers, nearest_numbers
from auditor.algorithms.short_numbers import place_for, short_from
from auditor.algorithms.trials import Trials, replaced
from auditor.model.numbers import rounded
from auditor.model.space import Row
from auditor.model.variable import run_of

_STOPS = 8  # evenly spaced values that are tried on the way from the row


def near_the_row(trials: Trials, row: Row, changed: Row) -> Row:
    """The `changed` input, with each number that differs from the row's brought back towards it in turn."""
    for v, (old, new) in enumerate(zip(row, changed)):
        if isinstance(old, float) and isinstance(new, float) and old != new and not trials.space.variables[v].formula:
            nearer = _along_formulas if trials.is_linked(v) else _in_nearest_cell
            changed = replaced(changed, v, nearer(trials, changed, v, old, new))
    return trials.completed(changed)


def _in_nearest_cell(trials: Trials, changed: Row, v: int, old: float, new: float) -> float:
    """A short number at the near end of the nearest cell that works."""
    variable = trials.space.variables[v]
    point = trials.space.point(trials.completed(changed))
    ends = nearest_numbers(variable, old, trials.term)
    reach = abs(ends[point[v]] - old)
    nearer = [cell for cell, end in ends.items() if abs(end - old) < reach]
    cell = point[v]
    if nearer and trials.may_pass(point, v, run_of(nearer[0], nearer[-1])):
        nearer.sort(key=lambda each: abs(ends[each] - old))
        cell = next((each for each in nearer if ends[each] != old and trials.passes(moved(point, v, each))), cell)
    allowed = allowed_numbers(variable, trials.term)
    place = place_for(variable, old, ends[cell])
    if ends[cell] > old:
        return short_from(ends[cell], 1, min(variable.high[cell], allowed.high), place)
    if ends[cell] < old:
        return short_from(ends[cell], -1, max(variable.low[cell], allowed.low), place)
    return new


def _along_formulas(trials: Trials, changed: Row, v: int, old: float, new: float) -> float:
    """A short number that works, while the next one towards the row does not. A nearer one may be missed."""
    variable = trials.space.variables[v]
    allowed = allowed_numbers(variable, trials.term)
    start = min(max(old, allowed.low), allowed.high)

    def works(value: float) -> bool:
        return value != old and trials.works(replaced(changed, v, value))

    if works(start):
        return start
    good, bad = new, start
    for stop in range(1, _STOPS):
        value = start + (new / _STOPS - start / _STOPS) * stop
        value = rounded(value, place_for(variable, old, value))
        if not min(bad, new) < value < max(bad, new):
            continue
        if works(value):
            good = value
            break
        bad = value
    good = trials.last_working(changed, v, good, bad, place_for(variable, old, bad))
    short = rounded(good, place_for(variable, old, good), 1 if good > old else -1)
    if works(short):
        return short
    return good if good != old else new
