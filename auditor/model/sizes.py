"""The limits on a table's rows and cells."""

from auditor.errors import InputError

MOST_ROWS = 10_000_000
MOST_CELLS = 250_000_000


def check_size(rows: int, columns: int) -> None:
    if rows > MOST_ROWS or rows * columns > MOST_CELLS:
        raise InputError(
            f"the table is past the limit of {MOST_ROWS:,} rows or {MOST_CELLS:,} cells; split or sample it"
        )
