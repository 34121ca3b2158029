"""Reads literals as users type them and as terms print them.

`<` and `>` compare at the model's input precision: on a float32 feature, `age < 30` leaves out 29.9999999, which the
library reads as 30. Certificates state the resulting float64 limits in full.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Sequence

import numpy as np

from auditor.errors import InputError, at
from auditor.model.feature import Label, above, below
from auditor.model.names import find_label, find_name
from auditor.model.phrases import ANY_KNOWN, ANY_UNSEEN, can_name_the_rest
from auditor.model.values import truth
from auditor.model.variable import Labels, Numbers, Values, Variable

MOST_CHARACTERS = 100_000
_NUMBER = r"[-+]?(?:\d++(?:\.\d*+)?|\.\d++)(?:e[-+]?\d++)?"
_ORDER = r"<=|>=|<|>|≤|≥"
_VERB = rf"{_ORDER}|==|!=|≠|=|\b(?:is not|is none of|is one of|is|not in|in)\b"
_QUOTED = r'"(?:[^"\\]|\\.)*+'  # from an opening quote to just before its closing one
_BARE_LABEL = r"[^\s,](?:(?!\sor\s)[^,])*+"  # up to a comma or an `or`
_LABEL = rf"""({_QUOTED}"|'[^']*+'|{_BARE_LABEL})(?:[\s,]++(?:or\s)?)?"""  # and the separator after it
_STARTS_WORD = r"(?<![^\s,(\[{=])"
_PIECE = rf"""((?:{_STARTS_WORD}{_QUOTED}"?|(?!\sand\s).)++)(?:\sand\s)?"""  # up to an `and` outside quotes
_NEGATIONS = ("!=", "≠", "is not", "is none of", "not in")
_OR_MISSING = " or missing"
_WITHIN_FLOAT32 = 3.4e38
_MIRROR = {"<": ">", "<=": ">=", "≤": "≥", ">": "<", ">=": "<=", "≥": "≤"}
_EXAMPLES = "write it as `income > 2000`, `1 < age <= 5`, `status is employed` or `age is missing`"


def parse_literal(text: str, variables: Sequence[Variable]) -> list[tuple[Variable, Values]]:
    """What `text` says: one literal, or several joined by `and`."""
    if not isinstance(text, str) or len(text) > MOST_CHARACTERS:
        raise InputError(f"a literal is text of at most {MOST_CHARACTERS:,} characters; {_EXAMPLES}")
    try:
        with at(f"cannot read {text[:200]!r}"):
            return [_literal(text.strip(), variables)]
    except InputError:
        pieces = [piece.strip() for piece in re.findall(_PIECE, text, re.I | re.S)]
        if len(pieces) <= 1:
            raise
    bare = [piece[1:-1] if piece.startswith("(") and piece.endswith(")") else piece for piece in pieces]
    return [pair for piece in bare for pair in parse_literal(piece, variables)]


def _literal(text: str, variables: Sequence[Variable]) -> tuple[Variable, Values]:
    """One literal: `NAME VERB VALUE`, perhaps after a limit as in `1 < age <= 5`; or a Boolean's bare name."""
    if flag := _flag(text, variables):
        return flag
    names = [v.name for v in variables]
    front = _leading_limit(text, names)
    which, rest = _leading_name(text[front.end() :] if front else text, names)
    v = variables[which]
    verb = re.match(_VERB, rest, re.I)
    if verb:
        values = _predicate(v, verb[0].lower(), rest[verb.end() :].strip())
    elif front and not rest:
        values = Numbers()
    else:
        raise InputError(_EXAMPLES)
    if front:
        number, order = front.groups()
        if values.missing:
            number += _OR_MISSING
        values = _predicate(v, _MIRROR[order], number) & values
    return v, values


def _flag(text: str, variables: Sequence[Variable]) -> tuple[Variable, Values] | None:
    """The literal of `married` or `not married`, if the text is one of those for a Boolean feature."""
    negated = text.lower().startswith("not ") and all(v.name != text for v in variables)
    name = text[len("not ") :] if negated else text
    for v in variables:
        if v.feature.type == "boolean" and name.strip().casefold() == v.name.casefold():
            return v, Labels((not negated,))
    return None


def _leading_limit(text: str, names: Sequence[str]) -> re.Match[str] | None:
    """The number and the sign of `1 < age`, unless that number is part of a feature's name."""
    front = re.match(rf"({_NUMBER})\s*({_ORDER})\s*", text, re.I)
    if front and any(text.startswith(name) and len(name) >= front.end(1) for name in names):
        return None
    return front


def _leading_name(text: str, names: Sequence[str]) -> tuple[int, str]:
    """The feature that the text starts with, and the rest. An exact name comes first, since it may hold a verb."""
    exact = [
        name for name in names if text.startswith(name) and re.match(rf"\s*(?:{_VERB}|$)", text[len(name) :], re.I)
    ]
    if exact:
        name = max(exact, key=len)
        return find_name("feature", name, names), text[len(name) :].strip()
    typed = re.split(_VERB, text, maxsplit=1, flags=re.I)[0]
    return find_name("feature", typed.strip(), names), text[len(typed) :].strip()


def _predicate(v: Variable, verb: str, rest: str) -> Values:
    """The values that a verb and what follows it allow."""
    negated = verb in _NEGATIONS
    if rest.lower() == "missing" and verb not in _MIRROR:
        if v.feature.numeric:
            return Numbers() if negated else Numbers(math.inf, -math.inf, True)
        return Labels(v.feature.categories, True) if negated else Labels(missing=True)
    missing = rest.lower().endswith(_OR_MISSING)
    if missing:
        rest = rest[: -len(_OR_MISSING)].rstrip(", ")
    if v.feature.numeric:
        return _numbers(v, verb, rest, negated, missing)
    if verb in _MIRROR:
        raise InputError(f"{v.name} has categories, which have no order; write `{v.name} is LABEL`")
    if not negated and can_name_the_rest(v):
        if found := re.fullmatch(rf"{ANY_KNOWN}(?: but (.+))?", rest, re.I | re.S):
            return Labels(_admitted(v, found[1], negated=True), other=False, missing=missing)
        if found := re.fullmatch(rf"(?:(.+?),? or )?{ANY_UNSEEN}", rest, re.I | re.S):
            return Labels(_admitted(v, found[1], negated=False), other=True, missing=missing)
    return Labels(_admitted(v, rest, negated), other=negated, missing=missing)


def _admitted(v: Variable, text: str | None, negated: bool) -> tuple[Label, ...]:
    """The known labels that the text lists or, if `negated`, all the others. None lists no label."""
    known = v.feature.categories
    listed = set() if text is None else {find_label(v.name, label, known) for label in _listed(text, v)}
    return tuple(label for i, label in enumerate(known) if (i in listed) != negated)


def _numbers(v: Variable, verb: str, rest: str, negated: bool, missing: bool) -> Numbers:
    if negated:
        raise InputError(f"a literal on the number {v.name} must be one range; use < or >")
    if verb not in _MIRROR and (flag := truth(rest)) is not None:  # libraries save a Boolean column as 0 and 1
        rest = str(flag)
    if not re.fullmatch(_NUMBER, rest, re.I) or not math.isfinite(float(rest)):
        raise InputError(f"{v.name} is numeric, and {rest[:40]!r} is not a number such as 2000 or 0.5")
    x = float(rest)
    as_float32 = v.feature.precision == "float32" and not v.integer and abs(x) < _WITHIN_FLOAT32
    if verb == ">":
        last_equal = _last_read_as(x) if as_float32 else x
        return Numbers(above(last_equal), math.inf, missing)
    if verb == "<":
        first_equal = -_last_read_as(-x) if as_float32 else x
        return Numbers(-math.inf, below(first_equal), missing)
    if verb in (">=", "≥"):
        return Numbers(x, math.inf, missing)
    if verb in ("<=", "≤"):
        return Numbers(-math.inf, x, missing)
    return Numbers(x, x, missing)


def _last_read_as(x: float) -> float:
    """The largest float64 that is cast to the same float32 as x."""
    middle = (float(np.float32(x)) + float(np.nextafter(np.float32(x), np.float32(np.inf)))) / 2
    return middle if np.float32(middle) == np.float32(x) else below(middle)


def _listed(text: str, v: Variable) -> list[str]:
    """The labels of `a, b or c`, perhaps in brackets; or the whole text, if that is a label."""
    if text in map(str, v.feature.categories):
        return [text]
    inner = text[1:-1] if text[:1] + text[-1:] in ("[]", "()", "{}") else text
    labels = [_unquoted(item) for item in re.findall(_LABEL, inner)]
    if not labels:
        raise InputError(_EXAMPLES)
    return labels


def _unquoted(item: str) -> str:
    if item.startswith("'"):
        return item[1:-1]
    if not item.startswith('"'):
        return item.strip()
    try:
        return str(json.loads(item))
    except ValueError:
        raise InputError(f"the quotes in {item[:40]} do not match") from None
