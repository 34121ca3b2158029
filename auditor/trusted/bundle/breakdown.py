"""What a check says of real rows, and of their groups. No certificate can confirm any of it."""

from auditor.trusted.bundle.opened import Bundle
from auditor.trusted.bundle.records import Record
from auditor.trusted.reading import need, typed


def pass_over_breakdown(bundle: Bundle, stated: Record) -> None:
    """A check that lists rows has a table of them, which is a presentation."""
    stated.pass_over("real_rows", "breakdown")
    if "breakdown" in stated and typed(stated["breakdown"], dict)["listed"] is not None:
        name = f"rows-{bundle.number}.csv"
        need(name in bundle.hashes and not bundle.case.stated["redacted"], f"{name} is absent, or is not redacted")
        bundle.tables.append(name)
