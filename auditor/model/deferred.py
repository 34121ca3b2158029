"""Tables that have yet to be computed or unpacked: polars' lazy frames, Arrow's streams, and columns of structs."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.model import sizes


def collected(rows: Any) -> Any:
    """Such a table as an ordinary one of its library, and a series of values as an array. The rest stay as they are.

    Call it once for a question: a stream can be read only once, and a query may give its rows in another order.
    """
    # Whoever holds a library's rows has imported it, so neither has to be installed, or loaded, for other rows.
    if polars := sys.modules.get("polars"):
        rows = _from_polars(polars, rows)
    if arrow := sys.modules.get("pyarrow"):
        rows = _from_arrow(arrow, rows)
    return rows


def _from_polars(polars: Any, rows: Any) -> Any:
    if isinstance(rows, polars.Series):
        return rows.struct.unnest() if rows.dtype == polars.Struct else np.array(rows.to_list(), object)
    if not isinstance(rows, polars.LazyFrame):
        return rows
    try:
        width = len(rows.collect_schema())
        most = min(sizes.MOST_ROWS, sizes.MOST_CELLS // max(width, 1))
        frame = rows.head(most + 1).collect()
    except (polars.exceptions.PolarsError, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"polars cannot collect the LazyFrame ({cause:.200}); correct its query") from None
    sizes.check_size(*frame.shape)
    return frame


def _from_arrow(arrow: Any, rows: Any) -> Any:
    if isinstance(rows, arrow.StructScalar):
        return rows.as_py()
    if isinstance(rows, arrow.Array | arrow.ChunkedArray):
        is_table = arrow.types.is_struct(rows.type)
        return arrow.Table.from_struct_array(rows) if is_table else np.array(rows.to_pylist(), object)
    if isinstance(rows, arrow.RecordBatchReader):
        return _joined(arrow, rows, rows.schema)
    if isinstance(rows, list | tuple) and rows and all(isinstance(each, arrow.RecordBatch) for each in rows):
        return _joined(arrow, rows, rows[0].schema)
    return rows


def _joined(arrow: Any, batches: Iterable[Any], schema: Any) -> Any:
    """One table of the record batches, of which no more are read than the limits allow."""
    kept = []
    count = 0
    try:
        for batch in batches:
            count += batch.num_rows
            sizes.check_size(count, len(schema))
            kept.append(batch)
        return arrow.Table.from_batches(kept, schema)
    except (arrow.ArrowException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"Arrow cannot join the record batches ({cause:.200}); give one table") from None
