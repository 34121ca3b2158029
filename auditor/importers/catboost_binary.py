"""Reads the tables of target statistics from CatBoost's binary format. All of it carries the truth.

Everything else is taken from CatBoost's own JSON. But a model can have several tables of one type for one combination,
which count different targets or different classes of one, and the JSON keeps only the last of them.

A .cbm file is "CBM1", the model's core, the number of tables, and the tables. The core and each table are a FlatBuffer
after its size. The numbers of their fields are those of CatBoost's model.fbs and ctr_data.fbs.
"""

from __future__ import annotations

import struct
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from auditor.errors import InputError
from auditor.importers.catboost_tables import EMPTY_SLOT, FREQUENCIES, KINDS, MEANS, Table, table_of
from auditor.importers.columns import Array

_WORD = 4  # bytes in a size or an offset
_CORE_TREES, _TREES_STATISTICS, _STATISTIC_FORMULA, _FORMULA_NAME = 1, 7, 0, 0
_TABLE_NAME, _TABLE_SLOTS, _TABLE_COUNTS, _TABLE_DENOMINATOR, _TABLE_CLASSES = range(5)
_NAME_COMBINATION, _NAME_KIND, _NAME_TARGET = range(3)
_COMBINATION_FIELDS = ("<i4", "<i8", "<i8")  # features; then numeric and one-hot splits, each two numbers of 4 bytes
_SLOT = np.dtype([("key", "<u8"), ("row", "<u4")])
_MEAN = np.dtype([("sum", "<f4"), ("count", "<i4")])


class _Record(NamedTuple):
    """A FlatBuffers table. It starts with the distance back to a list of its fields' places."""

    data: bytes
    start: int

    def number(self, field: int, code: str = "<i") -> int:
        place = self._place(field)
        return _read(code, self.data, place) if place else 0

    def record(self, field: int) -> _Record:
        return _Record(self.data, _target(self.data, self._place(field)))

    def array(self, field: int, dtype: Any) -> Array:
        place = self._place(field)
        if not place:
            return np.zeros(0, dtype)
        start = _target(self.data, place)
        return np.frombuffer(self.data, dtype, _read("<I", self.data, start), start + _WORD)

    def records(self, field: int) -> list[_Record]:
        first = _target(self.data, self._place(field)) + _WORD
        places = range(first, first + _WORD * len(self.array(field, "<u4")), _WORD)
        return [_Record(self.data, _target(self.data, place)) for place in places]

    def _place(self, field: int) -> int:
        """Where a field is, or 0 if it is left out. The list has its own size and the record's before the places."""
        listing = self.start - _read("<i", self.data, self.start)
        entry = 2 * (2 + field)
        distance = _read("<H", self.data, listing + entry) if entry < _read("<H", self.data, listing) else 0
        return self.start + distance if distance else 0


def _read(code: str, data: bytes, place: int) -> int:
    if not 0 <= place <= len(data) - struct.calcsize(code):
        raise InputError("the .cbm file is cut off or damaged; copy or save it again")
    return int(struct.unpack_from(code, data, place)[0])


def _target(data: bytes, place: int) -> int:
    """Where the offset at `place` points."""
    return place + _read("<I", data, place)


def _buffer(data: bytes, place: int) -> tuple[_Record, int]:
    """The root of the FlatBuffer whose size is at `place`, and where that buffer ends."""
    return _Record(data, _target(data, place + _WORD)), _target(data, place) + _WORD


def tables_in_binary(data: bytes) -> list[Table]:
    """The table of each target statistic of a .cbm file that has some, in the order of `ctrs` in its JSON."""
    core, end = _buffer(data, len(b"CBM1"))
    count = _read("<I", data, end)
    end += _WORD
    saved = {}
    for _ in range(count):
        record, end = _buffer(data, end)
        saved[_name(record.record(_TABLE_NAME))] = record
    statistics = core.record(_CORE_TREES).records(_TREES_STATISTICS)
    names = [_name(statistic.record(_STATISTIC_FORMULA).record(_FORMULA_NAME)) for statistic in statistics]
    tables = {name: _table(saved[name]) for name in dict.fromkeys(names)}
    return [tables[name] for name in names]


def _name(record: _Record) -> Hashable:
    combination = record.record(_NAME_COMBINATION)
    elements = [combination.array(field, dtype).tobytes() for field, dtype in enumerate(_COMBINATION_FIELDS)]
    return *elements, record.number(_NAME_KIND, "<B"), record.number(_NAME_TARGET)


def _table(record: _Record) -> Table:
    kind = KINDS[record.record(_TABLE_NAME).number(_NAME_KIND, "<B")]
    slots = record.array(_TABLE_SLOTS, np.uint8).view(_SLOT)
    slots = slots[slots["key"] != EMPTY_SLOT]
    packed = record.array(_TABLE_COUNTS, np.uint8)
    if kind in MEANS:
        means = packed.view(_MEAN)
        counts = np.column_stack([means["sum"], means["count"]])
    else:
        counts = packed.view("<i4").reshape(-1, 1 if kind in FREQUENCIES else record.number(_TABLE_CLASSES))
    return table_of(kind, slots["key"], counts[slots["row"]], record.number(_TABLE_DENOMINATOR))
