"""CatBoost's tables of counts, from which it computes target statistics (CTRs). All of it carries the truth.

A table counts the training rows by a *combination*: the labels of some columns, and the answers of some numeric or
one-hot tests. The file holds only a 64-bit *key* for each combination that occurred, so the labels have to be found
again. A key is a weighted sum of the labels' hashes and the answers, modulo 2^64, which lets a search meet in the
middle.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from auditor.errors import InputError
from auditor.importers.catboost_fields import known
from auditor.importers.columns import Array
from auditor.importers.fields import refuse_unknown
from auditor.importers.trees import integers, numbers

MOST_SUMS = 2**25  # on either side of the search for one table's combinations
FEWER_COMBINATIONS = "train with `max_ctr_complexity=1`, which combines no features"
_MULTIPLIER = 0x4906BA494954CB65
EMPTY_SLOT = 2**64 - 1  # JSON lists it as if it were a key, beside a copy of some other key's counts
_BY_CLASS = ("Borders", "Buckets")
MEANS = ("BinarizedTargetMeanValue", "FloatTargetMeanValue")
FREQUENCIES = ("Counter", "FeatureFreq")
KINDS = _BY_CLASS + MEANS + FREQUENCIES  # in the order of their numbers in a .cbm file


@dataclass(frozen=True, eq=False)
class Table:
    kind: str
    keys: Array
    counts: Array  # a row for each key, and then one of zeros, for every combination that did not occur
    denominator: int  # of a frequency


def table_of(kind: str, keys: Array, counts: Array, denominator: int) -> Table:
    if len(np.unique(keys)) < len(keys):
        raise InputError("a table of target statistics lists a key twice; save the model again")
    filled = keys != EMPTY_SLOT
    return Table(kind, keys[filled], np.pad(counts[filled], ((0, 1), (0, 0))), operator.index(denominator))


def tables_in_json(document: dict[str, Any]) -> list[Table]:
    """The table of each entry of `ctrs`."""
    names = [(entry["identifier"], entry["ctr_type"]) for entry in document["features_info"].get("ctrs") or ()]
    tables = {name: _read_table(document["ctr_data"][name[0]], name[1]) for name in dict.fromkeys(names)}
    return [tables[name] for name in names]


def _read_table(saved: dict[str, Any], kind: str) -> Table:
    known(saved, "table")
    refuse_unknown([kind], " ".join(KINDS), "a target statistic", "type")
    stride = operator.index(saved["hash_stride"])
    entries = saved["hash_map"]
    width = stride - 1
    needed = 1 if kind in FREQUENCIES else 2
    if width < needed or (width > needed and kind not in _BY_CLASS) or len(entries) % stride:
        raise InputError(f"a table of the type {kind} cannot have {len(entries):,} entries in rows of {stride}")
    rows = np.array(entries, object).reshape(-1, stride)
    keys = np.array([int(key) for key in rows[:, 0]], np.uint64)
    read = numbers if kind in MEANS else integers
    counts = read(rows[:, 1:].ravel().tolist(), "hash_map").reshape(-1, width)
    return table_of(kind, keys, counts, saved["counter_denominator"])


def statistic(table: Table, saved: dict[str, Any]) -> Array:
    """The value of an entry of `ctrs` for each row of its table's counts, in CatBoost's float32 steps."""
    part, whole = _part_and_whole(table, operator.index(saved["target_border_idx"]))
    constants = [saved[key] for key in ("prior_numerator", "prior_denomerator", "shift", "scale")]
    prior_part, prior_whole, shift, scale = numbers(constants, "a prior, shift and scale").astype(np.float32)
    ratio = (part.astype(np.float32) + prior_part) / (whole.astype(np.float32) + prior_whole)
    return np.asarray((ratio + shift) * scale)


def _part_and_whole(table: Table, target_class: int) -> tuple[Array, Array]:
    counts = table.counts
    if table.kind in FREQUENCIES:
        return counts[:, 0], np.full(len(counts), table.denominator)
    if table.kind in MEANS:
        return counts[:, 0], counts[:, 1]
    classes = counts.shape[1]
    if table.kind == "Buckets" and 0 <= target_class < classes:
        return counts[:, target_class], counts.sum(axis=1)
    if table.kind == "Borders" and 0 <= target_class < classes - 1:
        return counts[:, target_class + 1 :].sum(axis=1), counts.sum(axis=1)
    raise InputError("a target statistic is of a class that its table does not count")


class Combinations(NamedTuple):
    """Combinations whose keys are in a table."""

    row: Array  # of the table
    values: Array  # combinations × elements


def find_combinations(keys: Array, candidates: Sequence[Array]) -> Combinations:
    """Every choice of one candidate for each element whose key is among `keys`.

    candidates: per element, the hashes of labels, or 0 and 1 for a test, as uint32.
    The sums of some elements are listed and sorted. Those of the others are taken from each key, and looked up.
    """
    listed, others = _two_sides([len(values) for values in candidates], len(keys))
    sums = _sums(candidates, listed)
    order = np.argsort(sums)
    sums = sums[order]
    wanted = np.subtract.outer(keys, _sums(candidates, others)).ravel()
    first = np.searchsorted(sums, wanted, "left")
    hits = np.flatnonzero(sums[np.minimum(first, len(sums) - 1)] == wanted)

    # Two combinations can share a key, and then both have its counts.
    ends = np.searchsorted(sums, wanted[hits], "right")
    matches = [(hit, place) for hit, end in zip(hits.tolist(), ends.tolist()) for place in range(first[hit], end)]
    hit, place = np.array(matches, np.int64).reshape(-1, 2).T
    row, *of_others = np.unravel_index(hit, [len(keys), *(len(candidates[i]) for i in others)])
    _, *of_listed = np.unravel_index(order[place], [1, *(len(candidates[i]) for i in listed)])
    chosen = dict(zip(others + listed, of_others + of_listed))
    return Combinations(row, np.column_stack([values[chosen[i]] for i, values in enumerate(candidates)]))


def _two_sides(sizes: list[int], keys: int) -> tuple[list[int], list[int]]:
    """The elements to list and the others, so that the two sides have about as many sums."""
    listed: list[int] = []
    others: list[int] = []
    listed_sums, other_sums = 1, keys
    for element in sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True):
        if listed_sums <= other_sums:
            listed.append(element)
            listed_sums *= sizes[element]
        else:
            others.append(element)
            other_sums *= sizes[element]
    if max(listed_sums, other_sums) > max(MOST_SUMS, keys, *sizes):
        raise InputError(
            f"a target statistic has {math.prod(sizes):,} possible combinations, too many to search for the "
            f"{keys:,} that occurred; {FEWER_COMBINATIONS}"
        )
    return listed, others


def _sums(candidates: Sequence[Array], elements: list[int]) -> Array:
    """What every choice of candidates for these elements adds to a key.

    CatBoost starts from 0, and takes in each element's value v as key = M · (key + M · v).
    """
    sums = np.zeros(1, np.uint64)
    for element in elements:
        weight = pow(_MULTIPLIER, len(candidates) - element + 1, 2**64)
        widened = candidates[element].view(np.int32).astype(np.uint64)  # with its sign
        sums = np.add.outer(sums, widened * np.uint64(weight)).ravel()
    return sums
