"""Finds the feature or the category that a user means."""

from collections.abc import Sequence

from auditor.errors import unknown
from auditor.model.columns import fold
from auditor.model.feature import Label
from auditor.model.values import Labels


def find_name(what: str, name: object, known: Sequence[str]) -> int:
    """Exactly, or else without regard to letter case and spaces, if that leaves one."""
    if name in known:
        return known.index(name)
    matches = [i for i, k in enumerate(known) if fold(k) == fold(str(name))]
    if len(matches) != 1:
        raise unknown(what, name, known)
    return matches[0]


def find_label(feature: str, label: object, known: Sequence[Label]) -> int:
    code = Labels(known).find(label)
    if code is None:
        raise unknown(f"category of {feature}:", label, known)
    return code
