"""Large, regular text files, read by Arrow. It changes only speed: whatever is irregular goes to the plain reader."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from auditor.tables.sheet import PADDING, TAIL, Grid, check_size, without_values


def bulk_grid(path: str, names: list[str], separator: str, skipped: int) -> Grid | None:
    """The UTF-8 file after `skipped` lines, if each line is one row as wide as the header."""
    keys = [str(c) for c in range(len(names))]
    batches, lines, line = [], [], skipped + 1
    blank: set[int] = set()
    try:
        with pa.OSFile(path) as file:
            for batch in csv.open_csv(
                file,
                csv.ReadOptions(use_threads=False, skip_rows=skipped, column_names=keys),
                csv.ParseOptions(delimiter=separator, quote_char=False, ignore_empty_lines=False),
                csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
            ):
                columns = [_unquoted(cells) for cells in batch.columns]
                batch, kept = pa.record_batch(columns, keys), _not_blank(columns)
                batches.append(batch if kept.all() else batch.filter(kept))
                lines.append(line + np.flatnonzero(kept))
                blank.update((line + np.flatnonzero(~kept)).tolist())
                line += len(kept)
                check_size(sum(map(len, lines)), len(names))
    except pa.ArrowException:
        return None
    if not sum(map(len, lines)):
        return None
    table, numbers = pa.Table.from_batches(batches), np.concatenate(lines)

    def column(c: int) -> list[str]:
        return list(table[c].to_numpy())

    tail = [list(row.values()) for row in table.slice(max(0, len(table) - TAIL)).to_pylist()]
    grid = Grid(names, len(table), column, numbers, separator == ";", lambda c: _floats(table[c]), tail)
    dropped = sorted(blank) if len(names) == 1 else _with_separator(path, blank, separator)
    return grid.noted(*without_values(dropped))


def _with_separator(path: str, lines: set[int], separator: str) -> list[int]:
    """Those of the `lines` that hold the separator. Arrow reads an empty line just like a line of empty cells."""
    if not lines:
        return []
    with open(path, encoding="utf-8", newline="") as file:
        return [line for line, text in enumerate(file, 1) if line in lines and separator in text]


def _unquoted(cells: Any) -> Any:
    """Cells as Python's csv gives them. Arrow was told of no quotes, so one that hides a separator fails here."""
    raw = cells.buffers()[2].to_pybytes()
    if b' "' in raw:
        cells = pc.if_else(pc.match_substring_regex(cells, '^ +"'), pc.ascii_ltrim(cells, " "), cells)
    if b"\0" in raw or (b'"' in raw and not pc.all(pc.match_substring_regex(cells, '^("[^"]*"|[^"]*)$')).as_py()):
        raise pa.ArrowInvalid
    return pc.ascii_trim(cells, '"') if b'"' in raw else cells


def _not_blank(columns: list[Any]) -> NDArray[np.bool_]:
    kept = np.zeros(len(columns[0]), bool)
    for cells in columns:
        if not kept.all():
            kept |= pc.binary_length(pc.utf8_trim(cells, PADDING)).to_numpy() > 0
    return kept


def _bytes(cells: Any) -> bytes:
    return b"".join(chunk.buffers()[2].to_pybytes() for chunk in cells.chunks if len(chunk))


def _floats(cells: Any) -> tuple[NDArray[np.float64], list[str]] | None:
    """A column of ungrouped numbers under one decimal mark, and its first cells that have the mark."""
    raw = _bytes(cells)
    if b" " in raw:
        cells = pc.ascii_trim(cells, " ")
        raw = _bytes(cells)
    marks = [mark for mark in ".," if mark.encode() in raw]
    if len(marks) > 1 or raw.translate(None, b"0123456789.,eE+-"):
        return None
    pointed = pc.replace_substring(cells, ",", ".") if marks == [","] else cells
    try:
        x = pc.if_else(pc.equal(pointed, ""), None, pointed).cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None
    marked = (chunk.filter(pc.match_substring(chunk, mark)) for mark in marks for chunk in cells.chunks)
    return x, next((chunk[:100].to_pylist() for chunk in marked if len(chunk)), [])
