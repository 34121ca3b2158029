"""The labels of a CatBoost model that holds only their hashes, taken from the table that it was trained on."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from auditor.errors import InputError
from auditor.importers.options import as_label
from auditor.importers.source import identify, reading
from auditor.model.columns import Header
from auditor.model.feature import Label
from auditor.model.frames import Coded
from auditor.model.values import is_missing
from auditor.tables.files import open_table
from auditor.tables.raw import Cells


def labels_from(model: Path, table: Path, table_options: Mapping[str, Any]) -> dict[str, list[Label]]:
    """The option `categories`. Any table is safe, since the import refuses labels that leave a hash unexplained."""
    source = identify(model)
    with reading(source):
        names = source.importer().categorical_names(source.content) if source.kind in ("catboost", "sklearn") else []
        if not names:
            raise InputError("only CatBoost's labels can be taken from a table; give others in order of code")
        imputed = source.importer().imputed_labels(source.content) if source.kind == "sklearn" else []
    with open_table(table, names, table_options.get("encoding"), table_options.get("sheet")) as raw:
        header = Header(raw.names)
        labels = {}
        for name in names:
            place = header.find(name)
            if place is None:
                raise InputError(
                    f"it has no column {name!r}, as CatBoost calls one of its categories. After a pipeline's steps, "
                    "give a table of what they hand to CatBoost, under its names"
                )
            found = [label for label in _distinct(raw.column(place)) if label != "" or not imputed]  # that is a gap
            labels[name] = list(dict.fromkeys([*found, *imputed]))
        return labels


def _distinct(cells: Cells) -> list[Label]:
    """Text is kept as it stands, since CatBoost hashes it so. It takes no missing label, but does take empty text."""
    values = set(cells.values if isinstance(cells, Coded) else cells)
    return sorted({as_label(value) for value in values if isinstance(value, str) or not is_missing(value)}, key=str)
