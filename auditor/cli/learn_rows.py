"""The rows that `audit learn` works on: a table's columns, target and weights, checked and then divided at random."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from auditor.errors import InputError
from auditor.model.columns import Header
from auditor.model.notes import counted, numbered, print_note
from qdl.binarise import MOST_CATEGORIES
from qdl.inputs import MOST_TARGET, read_weights

FEWEST_ROWS = 10


class Sample(NamedTuple):
    """Rows under their numbers in the table, in the order in which `fit` takes its arguments."""

    X: pd.DataFrame
    y: pd.Series[float]
    weights: pd.Series[float] | None

    def where(self, chosen: NDArray[np.bool_]) -> Sample:
        return Sample(self.X[chosen], self.y[chosen], None if self.weights is None else self.weights[chosen])


class Division(NamedTuple):
    training: Sample
    calibration: Sample  # which may have no rows
    held_out: Sample


def read_sample(
    frame: pd.DataFrame, target: str, weight: str | None, ignore: tuple[str, ...], skip_missing: bool
) -> Sample:
    """The rows that have a target and do not weigh 0.

    All rows are checked here, before any are held out, so that a message can give a row's number in the table.
    """
    header = Header(frame.columns)

    def column(name: str) -> pd.Series[Any]:
        place = header.find(name)
        if place is None:
            raise header.absent([name])
        return frame[header.names[place]]

    y = column(target)
    weights = None if weight is None else column(weight)
    ignored = [header.names[place] for place in map(header.find, ignore) if place is not None]
    X = frame.drop(columns=[y.name, *ignored, *([] if weights is None else [weights.name])])
    _check_target(y, skip_missing)
    _check_features(X)
    kept = y.notna()
    _tell_of_left_out(~kept, f"without the target {y.name!r}")
    if weights is not None:
        _check_weights(weights, y)
        _tell_of_left_out(kept & (weights == 0), f"whose weight {weights.name!r} is 0")
        kept &= weights > 0
    if kept.sum() < FEWEST_ROWS:
        needs = "a target" if weights is None else "a target and a weight"
        raise InputError(f"too few rows: {kept.sum()} have {needs}, and learning and testing need {FEWEST_ROWS}")
    return Sample(X, y.astype(float), weights).where(kept.to_numpy())


def divide(sample: Sample, holdout: float, calibrate: float, seed: int) -> Division:
    """The shares are of all rows. The held-out ones are the same whatever the share for calibration."""
    rows = len(sample.y)
    turn = np.random.default_rng(seed).permutation(rows)
    held = max(1, round(holdout * rows))
    set_aside = held + (max(1, round(calibrate * rows)) if calibrate else 0)
    calibrating = (held <= turn) & (turn < set_aside)
    return Division(sample.where(turn >= set_aside), sample.where(calibrating), sample.where(turn < held))


def _tell_of_left_out(left_out: pd.Series[bool], which: str) -> None:
    if rows := left_out.index[left_out].tolist():
        print_note(f"left out {counted(len(rows), 'row')} {which} ({numbered('row', rows)})")


def _check_target(y: pd.Series[Any], skip_missing: bool) -> None:
    if y.dtype.kind not in "iuf":
        raise InputError(f"the target {y.name!r} holds labels, not numbers; choose a numeric column")
    if not skip_missing and y.isna().any():
        raise InputError(
            f"row {y.isna().argmax()}: the target {y.name!r} is missing; "
            f"--skip-missing-target leaves out such rows ({y.isna().sum()} in all)"
        )
    huge = y.abs() >= MOST_TARGET
    if huge.any():
        raise InputError(
            f"row {huge.argmax()}: the target {y.name!r} is beyond ±{MOST_TARGET:g}; correct or rescale it"
        )


def _check_weights(weights: pd.Series[Any], y: pd.Series[Any]) -> None:
    if weights.name == y.name:
        raise InputError(f"{y.name!r} is both the target and the weight; give --weight another column")
    if weights.dtype.kind not in "iuf":
        raise InputError(f"the weight {weights.name!r} holds labels, not numbers; choose a numeric column")
    try:
        read_weights(weights.where(y.notna(), 0), len(weights), f"the weight {weights.name!r}")
    except ValueError as error:
        raise InputError(str(error)) from None


def _check_features(X: pd.DataFrame) -> None:
    if X.columns.empty:
        raise InputError("no column is left to predict the target from")
    for name, count in X.select_dtypes("category").nunique().items():
        if count > MOST_CATEGORIES:
            raise InputError(
                f"column {name!r} has {count:,} categories, and the limit is {MOST_CATEGORIES}; "
                "if it holds ids or dates, leave it out with --ignore"
            )
