"""XGBoost's features: which are categories, their labels, and what counts as missing."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from auditor.errors import InputError, at
from auditor.importers.columns import Array, Column, float32, lookup, range_of
from auditor.importers.ensemble import Ensemble, coded, given_labels
from auditor.importers.options import Options
from auditor.importers.releases import Release
from auditor.importers.trees import add_listed_codes, integers
from auditor.model.feature import Feature, Label

_WHOLE_LABELS_FROM = (3, 4)  # before it, XGBoost counted a label's characters, but stored only that many bytes


def add_inputs(
    ensemble: Ensemble, names: list[str], types: list[str], cats: dict[str, Any], version: Release, options: Options
) -> None:
    """Give the ensemble its features and columns. `types` and `cats` are the document's feature_types and cats."""
    codes: dict[int, set[int]] = {i: set() for i, kind in enumerate(types) if kind == "c"}
    add_listed_codes(codes, ensemble.trees)
    given = given_labels(options, names)
    stored = _stored_lists(cats, len(names))

    marker = np.float32(np.nan)  # XGBoost compares with its `missing` in float32
    missing_range = None
    if options.missing is not None:
        marker = np.float32(options.missing)
        missing_range = range_of(Column(0, (float32,)), float(marker), float(marker))

    def marker_as_missing(values: Array) -> Array:
        return np.where(values == marker, np.nan, values)

    for i, name in enumerate(names):
        with at(f"feature {name!r}"):
            saved = _stored_labels(stored[i], given.get(i), version) if stored else []
            labels = saved or given.get(i)
            if labels:
                largest_code = max(codes.get(i, ()), default=0)
                if largest_code >= len(labels):
                    raise InputError(f"a split lists the code {largest_code}, but there are {len(labels)} labels")
                # Where it has stored the labels, XGBoost rejects any other.
                feature = Feature(name, "categorical", categories=tuple(labels), other=not saved)
                column = Column(i, (lookup(range(len(labels)), len(labels)), marker_as_missing))
            elif i in codes:
                if marker % 1 == 0:  # this code goes its own way, so it needs a label of its own
                    codes[i].add(int(marker))
                feature, column = coded(i, name, codes[i])
                column = column.then(marker_as_missing)
            else:
                feature = Feature(name, precision="float32", missing_range=missing_range)
                column = Column(i, (float32,))
        ensemble.add_input(feature, column)


def _stored_lists(cats: dict[str, Any], features: int) -> list[dict[str, Any]]:
    """Per feature, its labels as XGBoost stores them; an empty list if it stores none."""
    lists = list(cats.get("enc", ()))
    counts = [_label_count(entry) for entry in lists]
    starts = integers(cats.get("feature_segments", ()), "feature_segments").tolist()
    order = integers(cats.get("sorted_idx", ()), "sorted_idx").tolist()
    if not lists:
        return []
    if (
        len(lists) != features
        or starts != np.cumsum([0, *counts]).tolist()
        or any(sorted(order[start : start + count]) != list(range(count)) for start, count in zip(starts, counts))
    ):
        raise InputError("the stored labels are damaged")
    return lists


def _label_count(entry: dict[str, Any]) -> int:
    if "offsets" in entry:
        return max(len(entry["offsets"]) - 1, 0)
    return len(entry["values"])


def _stored_labels(entry: dict[str, Any], given: list[Label] | None, version: Release) -> list[Label]:
    """One feature's labels. `values` holds integer labels or, with `offsets`, the bytes of all its text labels."""
    values = integers(entry["values"], "its labels")
    labels: list[Label] = values.tolist()
    if "offsets" in entry:
        text = values.astype(np.uint8).tobytes()
        offsets = integers(entry["offsets"], "offsets").tolist()
        if offsets and (offsets != sorted(offsets) or offsets[0] != 0 or offsets[-1] != len(text)):
            raise InputError("its labels are damaged")
        if version < _WHOLE_LABELS_FROM and not text.isascii():
            return _restored_labels(text, len(offsets) - 1, given)
        labels = [text[start:end].decode() for start, end in itertools.pairwise(offsets)]
    if labels and given not in (None, labels):
        raise InputError("`categories` differs from the labels in the model; leave it out")
    return labels


def _restored_labels(remains: bytes, count: int, given: list[Label] | None) -> list[Label]:
    """The user's labels, in place of those that XGBoost cut short, if they agree with what remains of them."""
    if given is None:
        raise InputError(
            "before 3.4, XGBoost corrupts labels that are not ASCII; list all of the column's labels, in "
            "training order, with the option `categories`, as in 'region: [north, south]'"
        )
    if len(given) != count or not "".join(map(str, given)).encode().startswith(remains):
        raise InputError("`categories` does not match what remains of its labels; list all, in training order")
    return given
