"""A change to a row, as the report shows it: the input that it leads to, and what differs."""

from typing import Any

from auditor.trusted.bundle.figures import prediction_at
from auditor.trusted.bundle.records import Record
from auditor.trusted.bundle.rows import Row
from auditor.trusted.space import Input


def confirm_change(stated: Record, row: Row, goal: Any, witness: Input) -> None:
    """Computed variables only follow the others, so they are in the witness but not among the changes."""
    computed = row.space.constraints.formulas
    changes = {name: value for name, value in witness.items() if value != row.values[name] and name not in computed}
    stated.confirm(witness=witness, changes=changes, features=[name for name in row.space.index if name in changes])
    stated.confirm_numbers(witness_prediction=prediction_at(row.space, goal, witness))


def confirm_no_change(stated: Record) -> None:
    stated.confirm(witness=None, changes=None, features=None, witness_prediction=None)


def confirm_no_answer(stated: Record) -> None:
    """The row shows no change, and not even its own prediction."""
    confirm_no_change(stated)
    stated.confirm(certificate=None, prediction=None, interval=None)
    stated.pass_over("error")
