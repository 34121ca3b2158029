"""--data: is the evidence about the rows of the validator's own table, and about all that it should be?"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from typing import Any

from auditor.case.case import read_table_for, rows_of
from auditor.case.supplied import name_of
from auditor.errors import InputError, at, printable
from auditor.questions import question_class
from auditor.questions.near import digest_of
from auditor.report import words
from auditor.tables.rows import Rows
from auditor.trusted.bundle.records import identical
from auditor.trusted.bundle.verdicts import VerifiedRun
from auditor.trusted.reading import PROVEN, UNDECIDED, Invalid, need, say
from auditor.verifying.reasons import is_from_table
from auditor.verifying.stored import StoredCase

Recount = Callable[[Rows, str], Iterator[str]]  # messages on the coverage that a table, under its name, gives


def compare_table(source: Any, stored: StoredCase, tell: Callable[[str], object], recount: Recount) -> int:
    """The table must give the evidence's rows when it is read and filtered as the run recorded.

    Returns UNDECIDED if the evidence does not record enough to show that no row is left out.
    """
    run, name = stored.run, say(name_of(source))
    need(run.report["data"], f"the evidence has no table to compare with {name}")
    recorded = run.case.stated.get("data") or {"id": run.report["data"]["id"], "options": {}}
    data = {**recorded["options"], **{key: recorded[key] for key in ("id", "sample", "seed") if recorded.get(key)}}
    options = printable(words.in_settings(recorded["options"]))
    with at(f"with the evidence's options ({options})") if options else nullcontext():
        audited = stored.spaces["model"]
        tables = {about: read_table_for(space, source, data, audited=audited) for about, space in stored.spaces.items()}
    rows = {about: rows_of(stored.spaces[about], table, data) for about, table in tables.items()}
    for about, each in rows.items():
        if recorded_rows := stored.all_rows(about):
            need(recorded_rows == digest_of(each), f"the evidence is about inputs near other rows than those of {name}")
    require_same_rows(run, rows, len(tables["model"]), name)

    unchecked = []
    for index, check in enumerate(run.case.checks):
        if not check.rows:
            continue
        selection, numbers = stored.select(index)
        if selection and None not in (selection.ids or ()):
            try:
                selected = selection.pick(rows["model"]).tolist()
            except InputError as error:
                raise Invalid(f"in {name}, for the check {say(check.name)}: {printable(error)}") from None
            require_same_selection(check.name, check.rows, selected, name)
        elif numbers.tolist() != rows["model"].numbers.tolist():
            unchecked.append(check.name)

    elsewhere = [each["name"] for each in run.report["checks"] if not is_from_table(each, source, data, rows["model"])]

    message = f"{name} has the very rows that the evidence is about"
    if options:
        message += f", when it is read with these options: {options}"
    for line in (message, *say_outside(rows["model"], name), *recount(rows["model"], name)):
        tell(line)
    if unchecked:
        tell(f"the evidence does not say how it chose the rows of {say(unchecked)}; only --case can check that")
    if elsewhere:
        tell(f"the reference values of {say(elsewhere)} come from another table; only --case can check those")
    return UNDECIDED if unchecked or elsewhere else PROVEN


def require_same_rows(run: VerifiedRun, rows: Mapping[str, Rows], table_rows: int, name: str) -> None:
    """Every row that the evidence shows, and its counts of the others."""
    data = run.report["data"]
    counted = f"{words.count(table_rows, 'row')}, and the evidence counts {say(data['table_rows'])}"
    need(table_rows == data["table_rows"], f"{name} has {counted}")
    for about, values in run.case.values.items():
        for number, x in values.items():
            same = number in rows[about] and identical(rows[about].named(number), x)
            need(same, f"row {number} of {name} is not the evidence's row {number}")
    for check, entry in zip(run.case.checks, run.report["checks"]):
        if check.redacted:
            continue
        for row in entry.get("rows", []):
            need(row["id"] == rows["model"].id(row["row"]), f"row {row['row']} of {name} has another id")

    if run.case.table:
        counts = [(data.get("outside"), "model")]
        for check, entry in zip(run.case.checks, run.report["checks"]):
            if check.rows is None:
                counts.append((entry.get("left_out"), question_class(check.kind).about))
        need(len(rows["model"]) == data["rows"], f"the evidence uses another sample of {name}")
        right = all(count == rows[about].outside for count, about in counts)
        need(right, f"the evidence miscounts the rows of {name} that its domain leaves out")


def require_same_selection(check: str, stated: list[int] | None, selected: list[int], name: str) -> None:
    if dropped := sorted(set(selected) - set(stated or ())):
        raise Invalid(f"the check {say(check)} leaves out row {dropped[0]} of {name}, which it should have")
    need(stated == selected, f"the check {say(check)} has rows that it should not select from {name}")


def say_outside(rows: Rows, name: str) -> Iterator[str]:
    if rows.outside:
        yield f"the domain leaves out {rows.outside:,} of the {len(rows):,} real rows from {name}"
