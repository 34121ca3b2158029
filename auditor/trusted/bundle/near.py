"""`near` in a question: it is only about the inputs that moves reach from the table's rows that lie in the domain.

The rows themselves are in each certificate. The question has their count and their hash, to which `Bundle.claim` holds
the certificates.
"""

import re
from typing import Any

from auditor.trusted.bundle.opened import Bundle
from auditor.trusted.bundle.records import Record, identical
from auditor.trusted.bundle.rows import Row
from auditor.trusted.bundle.selection import are_among
from auditor.trusted.certificates import Checked
from auditor.trusted.near import read_moves
from auditor.trusted.phrases import say_count, say_moves
from auditor.trusted.reading import Invalid, fields, need, typed
from auditor.trusted.space import Input, Space


def read_asked_near(asked: Record, space: Space, vary: list[str]) -> Any:
    """The question's `near` as it was written, once it is known to be well formed. None if it has none."""
    if "near" not in asked:
        return None
    stated_moves, count, sha256 = fields(asked.take("near"), "moves", "rows", "sha256")
    moves = read_moves(space, stated_moves)
    need(all(name in moves and moves[name] is None for name in vary), "under `near`, a varied feature must move freely")
    need(typed(count, int) > 0, "`near` has no rows")
    need(re.fullmatch("[0-9a-f]{64}", typed(sha256, str)), "the hash of the rows of `near` is malformed")
    return asked["near"]


def confirm_count_of_rows(bundle: Bundle, near: Any, check: Record) -> None:
    """Each of the case's rows is one of those of `near`, or else the report says that the domain leaves it out."""
    if near is None:
        return
    table = bundle.case.table
    if table is None or bundle.case.stated["redacted"]:
        raise Invalid("a check is `near` rows, and the case shows none")
    need(near["rows"] <= len(table.numbers), "`near` has more rows than the case")
    check.confirm(left_out=len(table.numbers) - near["rows"])


def require_rows_of_the_case(bundle: Bundle, found: Checked, about: str = "model") -> None:
    """A certificate's rows are the case's, as far as that can be told without the table.

    case.json shows some rows, as the audited model reads them. Two models may read a row otherwise.
    """
    if found.near is None:
        return
    assert bundle.case.table
    numbers = list(found.near.rows)
    in_order = numbers == sorted(numbers)
    need(in_order and are_among(numbers, bundle.case.table.numbers), "`near` has rows that are not the case's")
    if about != "model":
        return
    for number, x in bundle.case.values["model"].items():
        shown = x if Row(bundle, number).is_in_domain else None
        need(identical(shown, found.near.rows.get(number)), f"`near` does not have row {number} as case.json has it")


def confirm_near_row(stated: Record, found: Checked, witness: Input | None) -> None:
    """A witness of a claim that is near rows names the first of them that reaches it."""
    if found.near and witness:
        stated.confirm(near_row=found.near.first_reaching(witness))


def say_asked_near(space: Space, near: Any) -> str:
    """To go before what is said of a check that has no certificate."""
    if near is None:
        return ""
    moves = say_moves(read_moves(space, near["moves"]))
    return f"among the inputs reached from {say_count(near['rows'], 'row')} by moving {moves}: "
