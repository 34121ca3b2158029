"""Warnings for `source.notes` that several importers share: what can change a prediction but is not in the file."""

from __future__ import annotations

from collections.abc import Sequence

from auditor.errors import some_of

SPARSE_XGBOOST = (
    "XGBoost reads what a sparse row leaves out as missing, not zero; if yours are sparse, set `missing` to 0."
)


def offset(argument: str) -> str:
    """`argument` is the library's name for a number per row that the trees are added to."""
    return f"Claims do not cover an offset per row (`{argument}`) unless you name its column with the option `offset`."


OFFSETS = [offset(argument) for argument in ("base_margin", "init_score", "baseline")]  # of every library


def unlisted_codes(columns: Sequence[str]) -> list[str]:
    """A note for these columns of category codes, if there are any."""
    if not columns:
        return []
    names = some_of(columns)
    return [f"The model may not list every code seen in training, so `other: false` can leave some out in: {names}."]
