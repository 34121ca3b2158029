"""One literal in words. parse.py reads each of these phrases back."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from functools import lru_cache

from auditor.model.ends import Ends, exact_ends, former_ends, short_ends
from auditor.model.feature import Label, Value
from auditor.model.numbers import written
from auditor.model.variable import Labels, Numbers, Values, Variable

ANY_KNOWN = "any known label"
ANY_UNSEEN = "any unseen label"
_KEPT = 1 << 12  # phrases, since explanations repeat their literals


@lru_cache(_KEPT)
def exact_phrase(v: Variable, values: Values) -> str:
    """It admits just these values."""
    return _numbers(v, values, exact_ends(v, values)) if isinstance(values, Numbers) else _shorter_labels(v, values)


@lru_cache(_KEPT)
def rounded_phrase(v: Variable, values: Values, own: Value) -> str:
    """With short numbers. It admits no more than these values, and it admits the row's `own` if they do."""
    if isinstance(values, Labels) or values.low > values.high:
        return exact_phrase(v, values)
    covered = float(own) if own is not None and values.low <= float(own) <= values.high else None
    low, high = ends = short_ends(v, values, covered)
    if low and low == high and low.included:
        values = Numbers(low.number, low.number, values.missing)  # so that it reads "is 58"
    return _numbers(v, values, ends)


def former_phrase(v: Variable, values: Values) -> str:
    """The exact phrase of earlier releases, which their evidence holds. It must never change."""
    return _numbers(v, values, former_ends(v, values)) if isinstance(values, Numbers) else _labels(v, values)


def can_name_the_rest(v: Variable) -> bool:
    """Whether ANY_KNOWN and ANY_UNSEEN cannot be mistaken for any of the variable's labels."""
    labels = " ".join(map(str, v.feature.categories)).lower()
    return ANY_KNOWN not in labels and ANY_UNSEEN not in labels


def _numbers(v: Variable, values: Numbers, ends: Ends) -> str:
    """The phrase for a range."""
    if values.low > values.high:
        return f"{v.name} is missing"
    low, high = ends
    least = max(values.low, v.low[0])
    if (low or high) and least == min(values.high, v.high[-1]):
        text = f"{v.name} is {written(least)}"
    elif low and high:
        text = f"{low} {'≤' if low.included else '<'} {v.name} {'≤' if high.included else '<'} {high}"
    elif low:
        text = f"{v.name} {'≥' if low.included else '>'} {low}"
    elif high:
        text = f"{v.name} {'≤' if high.included else '<'} {high}"
    else:
        return f"{v.name} is {'anything' if values.missing else 'not missing'}"
    return text + (" or missing" if values.missing and v.domain.missing else "")


def _shorter_labels(v: Variable, values: Labels) -> str:
    """The phrase for some categories, or its complement if that is shorter.

    "None of" admits the labels that the model has not seen, and "one of" does not. So where the domain has those, the
    complement has to speak of them.
    """
    plain = _labels(v, values)
    if not (isinstance(v.domain, Labels) and v.domain.other):
        return plain
    excluded = [label for label in v.domain.labels if label not in values.labels]
    if not values.other:
        text = f"{ANY_KNOWN} but {_listed(excluded)}" if excluded else ANY_KNOWN
    elif values.labels:
        text = f"{_listed(values.labels)}, or {ANY_UNSEEN}"
    else:
        text = ANY_UNSEEN
    complement = f"{v.name} is {text}{', or missing' if values.missing and v.domain.missing else ''}"
    return complement if len(complement) < len(plain) and can_name_the_rest(v) else plain


def _labels(v: Variable, values: Labels) -> str:
    """The phrase for some categories: by those that it admits, or by those that it leaves out."""
    known = [label for label in v.labels if label in v.feature.categories]
    excluded = [label for label in known if label not in values.labels]
    missing = values.missing and v.domain.missing
    or_missing = ", or missing" if missing else ""
    has_unseen = len(known) < len(v.labels)  # which have no names, so they leave no choice of form
    by_exclusion = values.other if has_unseen else len(excluded) < len(values.labels)
    if by_exclusion:
        if not excluded:
            return f"{v.name} is {'anything' if missing or not v.domain.missing else 'not missing'}"
        if len(excluded) == 1:
            return f"{v.name} is not {_label(excluded[0])}{or_missing}"
        return f"{v.name} is none of {_listed(excluded)}{or_missing}"
    if len(values.labels) > 2:
        return f"{v.name} is one of {_listed(values.labels)}{or_missing}"
    options = [_label(label) for label in values.labels]
    if missing:
        options.append("missing")
    return f"{v.name} is " + " or ".join(options)


def _listed(labels: Sequence[Label]) -> str:
    return ", ".join(map(_label, labels))


def _label(label: Label) -> str:
    """A label as a phrase shows it: in quotes where it could be mistaken for our own words."""
    if isinstance(label, str) and not re.search(r'[,"]|\b(or|and|not|of|missing|anything)\b|^\s|\s$|^$', label, re.I):
        return label
    return json.dumps(label, ensure_ascii=False)
