"""Binning as skl2onnx writes it: ArgMax of a flag x < edge for each edge, and then of a 1. It carries the truth."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.importers.columns import Array, float32, float64
from auditor.importers.preprocessing import Stage, Traced
from auditor.model.feature import LARGEST

_STEPS_TO_ONE = 2  # times 0, and plus 1
_EXTREMES = np.array([-LARGEST["float64"], LARGEST["float64"]])


@dataclass(frozen=True)
class _Flag(Traced):
    """Whether a value is below an edge, or whatever has been computed from that since."""

    compared: Traced | None = None
    edge: float = 0.0


def less(value: Traced, edge: float) -> Traced:
    if not value.is_measure:
        raise InputError("only an input's number can be compared with a constant")
    flag = value.compute(float64, functools.partial(np.greater, edge), float64).binned()
    return _Flag(**vars(flag), compared=value, edge=edge)


def bin_number(items: Sequence[Any]) -> Traced:
    """The place of the first item that is 1."""
    *flags, last = items
    value = flags[0].compared if flags and isinstance(flags[0], _Flag) else None
    if value is None or not _are_rising_flags(value, flags) or not _is_one(last):
        raise InputError("it is supported only for binning; export the model without that step")
    _require_finite(replace(last, steps=last.steps[:-_STEPS_TO_ONE]))
    edges = np.array([flag.edge for flag in flags])

    def number(values: Array) -> Array:
        return np.searchsorted(edges, values, side="right")  # NaN is below no edge, and sorts after them all

    return value.compute(number, float64).binned()


def _are_rising_flags(value: Traced, flags: Sequence[Any]) -> bool:
    if not all(isinstance(flag, _Flag) and flag.compared == value and flag.stage is Stage.BIN for flag in flags):
        return False
    edges = [flag.edge for flag in flags]
    probes = np.append(_EXTREMES, np.nan)
    return edges == sorted(edges) and all(np.array_equal(flag(probes), value(probes) < flag.edge) for flag in flags)


def _is_one(item: Any) -> bool:
    is_monotone = isinstance(item, Traced) and item.stage is Stage.NUMBER and not item.ends
    return is_monotone and bool((item(_EXTREMES) == 1).all())


def _require_finite(first_column: Traced) -> None:
    """The 1 is x · 0 + 1 of the first binned column. A number that makes it NaN spoils all bins, so is no input."""
    first_column.forbid_missing()
    largest = LARGEST["float32" if first_column.steps[:1] == (float32,) else "float64"]
    if np.isinf(first_column(np.array([-largest, largest]))).any():
        first_column.forbid_up_to(-np.inf)
        first_column.compute(np.negative).forbid_up_to(-np.inf)
