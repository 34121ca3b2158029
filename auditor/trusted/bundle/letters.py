"""The table of reasons from which letters are written. It must say just what the confirmed report does."""

import csv
import io
import re
from typing import Any

from auditor.trusted.bundle.opened import Bundle
from auditor.trusted.reading import need, read_bytes

FORMULA = re.compile(r"[=+\-@\t\r](?!\d+\Z)")  # how text starts that a spreadsheet would run
CELLS_OF_A_REASON = ("reason", "code", "features", "gain")


def confirm_letters(bundle: Bundle, count: int, entries: list[dict[str, Any]]) -> None:
    """`entries` are the check's rows in the report. Those that have the outcome get no line."""
    name = f"reasons-{bundle.number}.csv"
    need(name in bundle.hashes, f"{name} is absent")
    header = ["row", "id", "status", "prediction", "reversible", "faults"]
    header += [f"{cell}_{rank}" for rank in range(1, count + 1) for cell in CELLS_OF_A_REASON]
    expected = io.StringIO()
    writer = csv.writer(expected)
    writer.writerow(header)
    for entry in entries:
        if not entry.get("reached"):
            cells = cells_of_letter(entry)
            writer.writerow(cells + [None] * (len(header) - len(cells)))
    need(read_bytes(bundle.folder / name) == expected.getvalue().encode(), f"{name} differs from what was verified")
    bundle.tables.append(name)


def cells_of_letter(entry: dict[str, Any]) -> list[Any]:
    """A row that is undecided, or that has a forbidden reason, gets no reasons."""
    faults = list(dict.fromkeys(fault["fault"] for fault in entry.get("faults", [])))
    reversible = {True: "true", False: "false", None: None}[entry["reversible"]]
    cells = [entry["row"], as_text(entry["id"]), entry["status"], entry["prediction"], reversible, " ".join(faults)]
    if entry["reasons"] and "never" not in faults:
        for reason in entry["reasons"]:
            features = " + ".join(reason["features"])
            cells += [as_text(reason["text"] or features), as_text(reason["code"]), as_text(features), reason["gain"]]
    return cells


def as_text(text: str | None) -> str | None:
    return f"'{text}" if text and FORMULA.match(text) else text
