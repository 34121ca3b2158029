"""Which numbers a preprocessed feature accepts, and which of them stand for missing. It carries the truth."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from auditor.errors import InputError
from auditor.importers.columns import TREES_ALONE, Array, Column, float32
from auditor.importers.pieces import EVERY_NUMBER, Pieces, Run, runs_within
from auditor.model.feature import Feature, above, below

if TYPE_CHECKING:
    from auditor.importers.preprocessing import Input, Traced


def numeric_feature(source: Input, uses: list[Traced]) -> tuple[Feature, list[Column]]:
    """The feature, and for each use a column that starts from its raw number."""
    if source.missing_range and not all(use.range_is_missing for use in uses):
        raise InputError(
            "one of its numbers stands for missing in some uses but not in others; impute it before its uses part"
        )
    always_cast_first = bool(uses) and all(use.steps[:1] == (float32,) for use in uses)
    precision = "float32" if always_cast_first else "float64"
    missing = source.takes_nan and source.accepts(np.array([np.nan]))
    feature = Feature(source.name, "numeric", missing, precision, source.missing_range)

    gap = None if source.missing_range else _common_gap(uses, missing)
    if gap:
        feature = replace(feature, missing_range=gap)
        columns = [_keeping_nan(use.column) for use in uses]
    else:
        columns = [_with_ends_of_gaps(use) for use in uses]
    return _with_range(feature, source, uses, columns), columns


def _common_gap(uses: list[Traced], takes_nan: bool) -> Run | None:
    """The one run of numbers that is missing to the trees in every use, if NaN is missing to them too.

    It can then be the feature's missing range. Any other gap costs comparisons of its own at each split.
    """
    if not all(use.gaps and use.is_measure for use in uses):
        return None
    if takes_nan and not all(_keeps_nan(use.with_gaps()) for use in uses):
        return None
    runs = {frozenset(_gap_runs(use)) for use in uses}
    if [len(each) for each in runs] != [1]:
        return None
    return min(runs.pop())


def _gap_runs(use: Traced) -> list[Run]:
    return [run for gap in use.gaps for run in runs_within(gap.value, gap.low, gap.high)]


def _keeps_nan(column: Column) -> bool:
    return bool(np.isnan(column(np.array([np.nan]))[0]))


def _keeping_nan(column: Column) -> Column:
    """The column, but missing where the raw value is, even if a step imputes it."""
    if _keeps_nan(column):
        return column
    return replace(column, steps=(lambda values: np.where(np.isnan(values), np.nan, column(values)),))


def _with_ends_of_gaps(use: Traced) -> Column:
    return replace(use.with_gaps(), ends=(*use.ends, *_ends_around(_gap_runs(use))))


def _ends_around(runs: list[Run]) -> list[float]:
    """The ends that make each run a piece."""
    return [end for first, last in runs for end in (below(first), last)]


def _with_range(feature: Feature, source: Input, uses: list[Traced], columns: list[Column]) -> Feature:
    """The feature without the numbers that the library rejects, or that a function spoils by making them NaN.

    Spoiled numbers stay, as the missing range, where they fare just as a missing value does.
    """
    spoiled_runs = [run for value in (*uses, *source.checks) for run in value.spoiled]
    if not spoiled_runs and not any(check.ends for check in source.checks):
        return feature
    marked = [feature.missing_range] if feature.missing_range else []
    ends = [end for column in (*(check.column for check in source.checks), *columns) for end in column.ends]
    pieces = Pieces.ending_at(ends + _ends_around(marked))
    is_marked = pieces.inside(marked)
    accepted = is_marked | [source.accepts(np.array([number])) for number in pieces.last]
    spoiled = pieces.inside(spoiled_runs) & ~is_marked
    sound = np.flatnonzero(accepted & ~spoiled)
    if not len(sound) or not accepted[sound[0] : sound[-1]].all():
        raise InputError(
            "the numbers that its steps accept do not form one range, as when an imputer takes -999 for missing and "
            f"a logarithm rejects -1; {TREES_ALONE}"
        )
    least, greatest = float(pieces.first[sound[0]]), float(pieces.last[sound[-1]])
    if feature.missing and not feature.missing_range:
        for first, last in pieces.runs(accepted & spoiled & _like_missing(columns, pieces))[:1]:
            if least == above(last) or first == above(greatest):
                feature = replace(feature, missing_range=(first, last))
                least, greatest = min(least, first), max(greatest, last)
    if (least, greatest) == EVERY_NUMBER:
        return feature
    return replace(feature, range=(least + 0.0, greatest))  # the sum turns -0.0 into 0.0


def _like_missing(columns: list[Column], pieces: Pieces) -> Array:
    """Per piece, whether each column is what it is for a missing value. It is monotone, so the two ends tell."""
    alike = np.ones(len(pieces.last), bool)
    for column in columns:
        for_missing = column(np.array([np.nan]))
        for values in map(column, pieces):
            alike &= (values == for_missing) | (np.isnan(values) & np.isnan(for_missing))
    return alike
