"""Finds the feature or the category that a user means."""

from collections.abc import Sequence

from auditor.errors import unknown
from auditor.model.columns import fold
from auditor.model.feature import Label
from auditor.model.values import Labels


def find_name(what: str, name: object, known: Sequence[str]) -> int:
    """The name's position among the `known` ones: exactly, or else the only one that differs in case or spaces."""
    if name in known:
        return known.index(name)
    matches = [i for i, other in enumerate(known) if fold(other) == fold(str(name))]
    if len(matches) != 1:
        raise unknown(what, name, known)
    return matches[0]


def find_label(feature: str, label: object, known: Sequence[Label]) -> int:
    """The label's position among a feature's `known` categories, matched as a table's cell is."""
    code = Labels(known).find(label)
    if code is None:
        raise unknown(f"category of {feature}:", label, known)
    return code
