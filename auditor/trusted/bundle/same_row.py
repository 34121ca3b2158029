"""Two models each read a row of the table in their own way. Where they read the same column, they must agree."""

import re
from typing import Any, NamedTuple

from auditor.trusted.cells import Labelled
from auditor.trusted.reading import need, say
from auditor.trusted.space import Input, Space

# Folded as below. A model that has such a label reads it as that, and another model as a missing value.
GAP_WORDS = frozenset(["", "na", "nan", "null", "none"])


class Reading(NamedTuple):
    value: Any
    labels: frozenset[Any] | None  # that the model knows; None for a number or a truth value

    @property
    def is_known(self) -> bool:
        return self.value in (self.labels or ())


def folded(name: Any) -> str:
    """The name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", str(name)).casefold()


def readings(space: Space, x: Input) -> dict[str, Reading]:
    """What a model made of a row, by the name of each variable and of each column of a one-hot group."""
    found = {}
    for variable in space.variables:
        value = x[variable.name]
        labels = variable.known if isinstance(variable, Labelled) and not variable.boolean else None
        found[variable.name] = Reading(value, labels)
        for column in variable.one_hot:
            found[column] = Reading(variable.feeds(column, value), None)
    return found


def require_same_row(number: int, own: dict[str, Reading], others: dict[str, Reading], gaps: list[Any]) -> None:
    """Both readings can come from one row of the table. `gaps` are the case's own words for a missing value."""
    gap_words = GAP_WORDS | set(map(folded, gaps))
    unmatched = {folded(name): name for name in own if name not in others}
    for name, other in others.items():
        match = name if name in own else unmatched.get(folded(name))
        if match is not None:
            agree = may_be_one_cell(own[match], other, gap_words)
            need(agree, f"row {number} has two values for {say(match)} in case.json")


def may_be_one_cell(a: Reading, b: Reading, gap_words: frozenset[str]) -> bool:
    """Whether one cell of the table could give both readings. Where only its text could tell, the answer is yes."""
    if a.value == b.value:
        return True
    if a.labels is None and b.labels is None:
        return False
    if a.labels is None or b.labels is None:  # a number to one model and a label to the other, which may spell it
        number, label = (a, b) if a.labels is None else (b, a)
        are_two_numbers = label.is_known and type(label.value) is int and number.value is not None
        return not are_two_numbers
    if a.is_known and b.is_known:
        return folded(a.value) == folded(b.value)
    if not a.is_known and not b.is_known:  # each has a gap, or its stand-in for the labels that it does not know
        return True
    known, other = (a, b) if a.is_known else (b, a)
    if known.value in (other.labels or ()):  # the other model would have recognised it
        return False
    return other.value is not None or folded(known.value) in gap_words
