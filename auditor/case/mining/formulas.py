"""Chooses a formula for each column that is a function of others, and confirms it on every row.

If a = b / c, then b = a * c and c = b / a too, and only one of the three may be stated. `_rank` says which looks most
like the code that made the table. Formulas are taken in that order, but for any that would close a cycle.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from auditor.case.mining.forms import FORMS, Floats, Form
from auditor.case.mining.screen import LEAST_SHARE, LOOSE, UNROUNDED, Fit, Sample, fits
from auditor.model.formula import to_text
from auditor.model.linked_rows import TOLERANCE


class Effort(NamedTuple):
    sample_rows: int
    most_columns: int  # later ones are not looked at
    most_columns_for_three: int  # in a wider table, formulas have at most two operands
    most_matches: int  # see screen.fits
    attempts: int


QUICK = Effort(sample_rows=200, most_columns=300, most_columns_for_three=40, most_matches=100_000, attempts=1)
THOROUGH = Effort(sample_rows=2000, most_columns=1000, most_columns_for_three=300, most_matches=2_000_000, attempts=3)


@dataclass(frozen=True)
class Mined:
    """A formula for a column, and how it does on some rows. Columns are given by position."""

    target: int
    form: Form
    operands: tuple[int, ...]
    decimals: int | None  # to which the result is rounded
    undefined: float | None  # what the rows have where the result is undefined; None if it never is
    wrong: int  # the rows on which it does not hold
    far_off: int  # those of them that saving the table with six digits does not explain
    is_exact: bool  # it gives every row's number to the last bit

    @property
    def fit(self) -> Fit:
        return Fit(self.target, self.form, self.operands)

    def text(self, names: Sequence[str]) -> str:
        """The expression, given the columns' names."""
        text = self.form.text.format(*(to_text(names[operand]) for operand in self.operands))
        if self.decimals is None:
            return text
        return f"round({text}, {self.decimals})" if self.decimals else f"round({text})"


def mine_formulas(
    columns: Sequence[Floats], effort: Effort, stated: Mapping[int, Collection[int]] | None = None
) -> list[Mined]:
    """At most one formula for each column, in the columns' order. Some hold on nearly all rows only: see `wrong`.

    `stated` has the columns that are known to be computed, with the columns that they read.
    """
    columns = columns[: effort.most_columns]
    if len(columns) < 2 or not len(columns[0]):
        return []
    with np.errstate(all="ignore"):
        rows = np.linspace(0, len(columns[0]) - 1, min(effort.sample_rows, len(columns[0]))).astype(np.intp)
        sample = Sample(np.column_stack([x[rows] for x in columns]))
        most_operands = 3 if sample.is_operand.sum() <= effort.most_columns_for_three else 2
        forms = [form for form in FORMS if form.operands <= most_operands]
        found = fits(sample, forms, effort.attempts, effort.most_matches)
        candidates = [each for fit in found for each in _plain_and_rounded(fit, sample)]
        candidates.sort(key=lambda mined: _rank(mined, sample))
        return _chained(_choose(candidates, columns, dict(stated or {})), list(columns))


def _plain_and_rounded(fit: Fit, sample: Sample) -> Iterator[Mined]:
    """The fit as it is, and rounded as its target is, if they hold on nearly all of the sample."""
    decimals = int(sample.decimals[fit.target])
    for rounding in (None, decimals) if decimals < UNROUNDED else (None,):
        mined = _measured(fit, rounding, list(sample.X.T))
        if mined.far_off <= (1 - LEAST_SHARE) * sample.telling[:, fit.target].sum():
            yield mined


def _results(fit: Fit, decimals: int | None, columns: Sequence[Floats]) -> tuple[Floats, float | None]:
    """The formula's value on each row; and where it is undefined, what the target most often has there."""
    operands = [columns[operand] for operand in fit.operands]
    result = fit.form.compute(operands)
    result = result.copy() if decimals is None else np.round(result, decimals)
    is_undefined = np.isnan(result) & ~np.isnan(operands).any(axis=0)
    if not is_undefined.any():
        return result, None
    values, counts = np.unique(columns[fit.target][is_undefined], return_counts=True)
    undefined = result[is_undefined] = float(values[counts.argmax()])
    return result, undefined


def _measured(fit: Fit, decimals: int | None, columns: Sequence[Floats]) -> Mined:
    actual = columns[fit.target]
    result, undefined = _results(fit, decimals, columns)
    differs = (result != actual) & ~(np.isnan(result) & np.isnan(actual))
    error = np.abs(actual[differs] / result[differs] - 1)  # NaN if only one of the two is missing
    wrong, far_off = (len(error) - int((error <= limit).sum()) for limit in (TOLERANCE, LOOSE))
    return Mined(*fit, decimals, undefined, wrong, far_off, is_exact=not len(error))


def _rank(mined: Mined, sample: Sample) -> tuple[int, ...]:
    """Lower is likelier to be how the table was made."""
    has_fewer_decimals = sample.decimals[mined.target] < sample.decimals[list(mined.operands)].max()
    precedes_an_operand = mined.target < max(mined.operands)
    return (
        mined.far_off > 0,
        bool(has_fewer_decimals),  # so a ratio is computed from whole numbers, and not the other way
        mined.wrong > 0,
        not mined.is_exact,
        precedes_an_operand,  # engineered columns are usually added at the end
        len(mined.operands),
        -mined.target,
        mined.far_off,
        mined.decimals is not None,
        FORMS.index(mined.form),
        *mined.operands,
    )


def _choose(candidates: Sequence[Mined], columns: Sequence[Floats], reads: dict[int, Collection[int]]) -> list[Mined]:
    """The first candidates that make no cycle, measured on all rows. Those with no row far off have the first turn."""
    chosen = []
    on_all_rows: dict[int, Mined] = {}
    for allowed_share in (0, 1 - LEAST_SHARE):
        for position, candidate in enumerate(candidates):
            if candidate.target in reads or candidate.target in sources(candidate.operands, reads):
                continue
            if candidate.far_off and not allowed_share:
                continue
            if position not in on_all_rows:
                on_all_rows[position] = _measured(candidate.fit, candidate.decimals, columns)
            mined = on_all_rows[position]
            if mined.far_off <= math.floor(allowed_share * len(columns[0])):
                chosen.append(mined)
                reads[mined.target] = mined.operands
    return chosen


def _chained(chosen: Sequence[Mined], columns: list[Floats]) -> list[Mined]:
    """The formulas, measured as a run does: one that reads a computed column gets its formula's value.

    That differs from the table's in the last digits, which can tip a rounding.
    """
    by_target = {mined.target: mined for mined in chosen}
    replaced: set[int] = set()
    for target in TopologicalSorter({mined.target: mined.operands for mined in chosen}).static_order():
        if not (mined := by_target.get(target)):
            continue
        if replaced.intersection(mined.operands):
            mined = by_target[target] = _measured(mined.fit, mined.decimals, columns)
        if not mined.wrong and not mined.is_exact:
            columns[target], _ = _results(mined.fit, mined.decimals, columns)
            replaced.add(target)
    return [by_target[target] for target in sorted(by_target)]


def sources(columns: Collection[int], reads: Mapping[int, Collection[int]]) -> set[int]:
    """The columns, and all that they are computed from."""
    found = set(columns)
    waiting = list(found)
    while waiting:
        fresh = set(reads.get(waiting.pop(), ())) - found
        found |= fresh
        waiting.extend(fresh)
    return found
