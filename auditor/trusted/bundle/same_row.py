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


def folded(name: Any) -> str:
    """Without regard to case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", str(name)).casefold()


def readings(space: Space, x: Input) -> dict[str, Reading]:
    """By the name of each variable, and of each column of a one-hot group."""
    found = {}
    for variable in space.variables:
        value = x[variable.name]
        labels = variable.known if isinstance(variable, Labelled) and not variable.boolean else None
        found[variable.name] = Reading(value, labels)
        for column in variable.one_hot:
            found[column] = Reading(variable.feeds(column, value), None)
    return found


def require_same_row(number: int, own: dict[str, Reading], others: dict[str, Reading], gaps: list[Any]) -> None:
    """`gaps` are the case's own words for a missing value."""
    gap_words = GAP_WORDS | set(map(folded, gaps))
    unmatched = {folded(name): name for name in own if name not in others}
    for name, other in others.items():
        match = name if name in own else unmatched.get(folded(name))
        if match is not None:
            agree = may_be_one_cell(own[match], other, gap_words)
            need(agree, f"row {number} has two values for {say(match)} in case.json")


def may_be_one_cell(a: Reading, b: Reading, gap_words: frozenset[str]) -> bool:
    if a.value == b.value:
        return True
    if a.labels is None and b.labels is None:
        return False
    if a.labels is None or b.labels is None:  # a number to one model, and a label to the other
        number, label = (a, b) if a.labels is None else (b, a)
        return not (type(label.value) is int and label.value in (label.labels or ()) and number.value is not None)
    if a.value is None or b.value is None:
        return folded(b.value if a.value is None else a.value) in gap_words
    return folded(a.value) == folded(b.value) or stands_in_for(a, b) or stands_in_for(b, a)


def stands_in_for(unseen: Reading, other: Reading) -> bool:
    """A model reads every label that it does not know as one that stands for them all."""
    labels = unseen.labels or frozenset()
    is_unseen_to_both = other.value not in (other.labels or ())
    return unseen.value not in labels and (other.value not in labels or is_unseen_to_both)
