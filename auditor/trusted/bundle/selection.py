"""Which rows of the table a check is about. The table is not in the evidence, so a filter is checked only in part."""

import random
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from auditor.trusted.bundle.questions import read_names
from auditor.trusted.goals import Goal, read_goal
from auditor.trusted.reading import Invalid, fields, need, typed
from auditor.trusted.space import Input, Space

MOST_ROWS = 10_000_000  # in a table
WRONG_ROWS = "a check does not have the rows that it selects"


@dataclass(frozen=True)
class TableOutline:
    """What case.json records of the table, which is not itself in the evidence."""

    rows: int  # in the file
    seed: int
    numbers: Sequence[int]  # of those that the case uses: all, or a sample
    gaps: list[Any]  # the case's own words for a missing value


@dataclass(frozen=True)
class Selection:
    """The rows that pass `numbers`, `where`, `ids` and `predicted`, or a sample of those."""

    numbers: list[int] | None
    where: list[Any]  # terms
    ids: list[str | None] | None  # each None if the evidence is redacted
    predicted: Goal | None
    sample: int | None
    seed: int

    @property
    def needs_table(self) -> bool:
        """Whether it goes by what is in a row, and not by its number alone."""
        return bool(self.where) or self.ids is not None or self.predicted is not None


def sample_of(numbers: Sequence[int], size: Any, seed: Any) -> Sequence[int]:
    """At most `size` of the numbers, in their order."""
    typed(seed, int)
    if size is None or typed(size, int) >= len(numbers):
        return numbers
    need(size > 0, "a sample is empty")
    return [numbers[i] for i in sorted(random.Random(seed).sample(range(len(numbers)), size))]


def read_selection(stated: Any, space: Space, redacted: bool) -> Selection:
    others = dict(typed(stated, dict))
    predicted = read_goal(space, others.pop("predicted")) if "predicted" in others else None
    numbers, where, ids, sample, seed = fields(others, "numbers", "where", "ids", "sample", "seed")
    if numbers is not None:
        need(all(type(n) is int for n in typed(numbers, list)), "a row's number is malformed")
    if ids is not None:
        kind = type(None) if redacted else str
        need(all(type(each) is kind for each in typed(ids, list)), "a row's id is malformed")
    for term in typed(where, list):
        for name in read_names(space, list(typed(term, dict))):
            space.variable(name).cells(term[name])
    if sample is not None:
        typed(sample, int)
    return Selection(numbers, where, ids, predicted, sample, typed(seed, int))


def require_selected(
    rows: list[int], selection: Selection, table: TableOutline, space: Space, values: dict[int, Input | None]
) -> None:
    """The check has the rows that its selection gives, as far as that can be told without the table.

    `values` has the rows that any check shows.
    """
    candidates = table.numbers
    if selection.numbers is not None:
        candidates = sorted(set(selection.numbers))
        need(are_among(candidates, table.numbers), WRONG_ROWS)
    if not selection.needs_table:
        need(len(rows) == min(len(candidates), selection.sample or MOST_ROWS), WRONG_ROWS)  # before any long work
        need(rows == list(sample_of(candidates, selection.sample, selection.seed)), WRONG_ROWS)
        return

    need(are_among(rows, candidates), WRONG_ROWS)
    need(selection.sample is None or len(rows) <= selection.sample, WRONG_ROWS)
    shown = {n: x for n, x in values.items() if x is not None}
    passing = {n for n, x in shown.items() if passes_filters(x, selection, space)}
    need(all(n in passing for n in rows if n in shown), WRONG_ROWS)
    is_full_sample = selection.sample is not None and len(rows) == selection.sample
    if selection.ids is None and not is_full_sample:  # then nothing explains why a row that passes is left out
        if selection.numbers is not None:
            passing &= set(selection.numbers)
        need(passing <= set(rows), WRONG_ROWS)


def passes_filters(x: Input, selection: Selection, space: Space) -> bool:
    """Whether a row passes `where` and `predicted`. The latter leaves out only a row that surely misses its goal."""
    if not all(space.satisfies(x, term) for term in selection.where):
        return False
    if selection.predicted is None:
        return True
    try:
        space.point(x)
    except Invalid:  # nothing is known of a row outside the domain
        return True
    return not selection.predicted.surely_broken_by(space, x)


def are_among(numbers: Sequence[int], others: Sequence[int]) -> bool:
    """Whether each number is one of the others, which are in rising order."""
    return all(bisect_left(others, n) < bisect_right(others, n) for n in numbers)
