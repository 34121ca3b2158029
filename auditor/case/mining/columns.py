"""The columns to mine: those of the model, and the table's other numeric ones, from which they may be computed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from auditor.case.mining.forms import Floats
from auditor.errors import InputError
from auditor.model import rows
from auditor.model.columns import fold
from auditor.model.model import Model
from auditor.tables.files import open_table
from auditor.tables.reader import Reader
from auditor.tables.summaries import without_summaries
from auditor.tables.table import Table


def columns_to_mine(model: Model, table: Table, file: Path, reading: Mapping[str, Any]) -> dict[str, Floats]:
    """Each column, encoded, by its name and in the table's order. `table` is the file as the model reads it."""
    columns = {feature.name: x for feature, x in zip(model.features, table.X.T)}
    taken = {"*", *map(fold, [*columns, *table.groups])}
    counts = Counter(map(fold, table.names))
    unused = {name for name in table.names if fold(name) not in taken and counts[fold(name)] == 1}
    if unused:
        columns |= _numeric_columns(file, reading, table, unused)
    position = {fold(name): i for i, name in enumerate(table.names)}
    return {name: columns[name] for name in sorted(columns, key=lambda name: position.get(fold(name), -1))}


def _numeric_columns(file: Path, reading: Mapping[str, Any], table: Table, wanted: set[str]) -> dict[str, Floats]:
    """Those of the wanted columns that can be read as numbers. A fault in one is no error, since nothing needs it."""
    missing, decimal = reading.get("missing", ()), reading.get("decimal")
    found = {}
    with open_table(file, table.names, reading.get("encoding"), reading.get("sheet")) as whole:
        with suppress(InputError):
            whole = without_summaries(whole, missing, decimal, labels={})
        if whole.rows < len(table):
            return {}
        reader = Reader(whole if whole.rows == len(table) else whole.first(len(table)), missing, decimal)
        for c, name in enumerate(whole.names):
            with suppress(InputError):
                if name in wanted and reader.is_numeric(c):
                    found[name] = rows.numbers(reader.numbers(c))
    return found
