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
from auditor.model.feature import above, below
from auditor.model.names import find_label, find_name
from auditor.model.values import truth
from auditor.model.variable import Labels, Numbers, Values, Variable

MOST_CHARACTERS = 100_000
_NUMBER = r"[-+]?(?:\d++(?:\.\d*+)?|\.\d++)(?:e[-+]?\d++)?"
_ORDER = r"<=|>=|<|>|≤|≥"
_VERB = rf"{_ORDER}|==|!=|≠|=|\b(?:is not|is none of|is one of|is|not in|in)\b"
_LABEL = r"""("(?:[^"\\]|\\.)*+"|'[^']*+'|[^\s,](?:(?!\sor\s)[^,])*+)(?:[\s,]++(?:or\s)?)?"""
_PIECE = r"""((?:(?<![^\s,(\[{=])"(?:[^"\\]|\\.)*+"?|(?!\sand\s).)++)(?:\sand\s)?"""  # up to an `and` outside quotes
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
    names = [v.name for v in variables]
    flagged = text not in names and text.lower().startswith("not ")
    for v in variables:
        if v.feature.type == "boolean" and text[4 * flagged :].strip().casefold() == v.name.casefold():
            return v, Labels((not flagged,))
    front = re.match(rf"({_NUMBER})\s*({_ORDER})\s*", text, re.I)
    if front and any(text.startswith(name) and len(name) >= front.end(1) for name in names):
        front = None
    rest = text[front.end() :] if front else text
    named = [n for n in names if rest.startswith(n) and re.match(rf"\s*(?:{_VERB}|$)", rest[len(n) :], re.I)]
    name = max(named, key=len) if named else re.split(_VERB, rest, maxsplit=1, flags=re.I)[0]
    v, rest = variables[find_name("feature", name if named else name.strip(), names)], rest[len(name) :].strip()
    verb = re.match(_VERB, rest, re.I)
    if not verb and not (front and not rest):
        raise InputError(_EXAMPLES)
    values = _predicate(v, verb[0].lower(), rest[verb.end() :].strip()) if verb else Numbers()
    if front:
        values = _predicate(v, _MIRROR[front[2]], front[1] + " or missing" * values.missing) & values
    return v, values


def _predicate(v: Variable, verb: str, rest: str) -> Values:
    negated = verb in ("!=", "≠", "is not", "is none of", "not in")
    if rest.lower() == "missing" and verb not in _MIRROR:
        if v.feature.numeric:
            return Numbers() if negated else Numbers(math.inf, -math.inf, True)
        return Labels(v.feature.categories, True) if negated else Labels(missing=True)
    missing = rest.lower().endswith(" or missing")
    rest = rest[: -len(" or missing")].rstrip(", ") if missing else rest
    if v.feature.numeric:
        return _numbers(v, verb, rest, negated, missing)
    if verb in _MIRROR:
        raise InputError(f"{v.name} has categories, which have no order; write `{v.name} is LABEL`")
    known = v.feature.categories
    listed = {find_label(v.name, label, known) for label in _listed(rest, v)}
    return Labels(tuple(c for i, c in enumerate(known) if (i in listed) != negated), negated, missing)


def _numbers(v: Variable, verb: str, rest: str, negated: bool, missing: bool) -> Numbers:
    if negated:
        raise InputError(f"a literal on the number {v.name} must be one range; use < or >")
    if verb not in _MIRROR and (flag := truth(rest)) is not None:  # libraries save a Boolean column as 0 and 1
        rest = str(flag)
    if not re.fullmatch(_NUMBER, rest, re.I) or not math.isfinite(x := float(rest)):
        raise InputError(f"{v.name} is numeric, and {rest[:40]!r} is not a number such as 2000 or 0.5")
    cast = verb in ("<", ">") and v.feature.precision == "float32" and not v.integer and abs(x) < 3.4e38
    first, last = (-_last_read_as(-x), _last_read_as(x)) if cast else (x, x)
    low = {">": above(last), "<": -math.inf, "<=": -math.inf, "≤": -math.inf}.get(verb, first)
    high = {"<": below(first), ">": math.inf, ">=": math.inf, "≥": math.inf}.get(verb, last)
    return Numbers(low, high, missing)


def _last_read_as(x: float) -> float:
    """The largest float64 that is cast to the same float32 as x."""
    middle = (float(np.float32(x)) + float(np.nextafter(np.float32(x), np.float32(np.inf)))) / 2
    return middle if np.float32(middle) == np.float32(x) else below(middle)


def _listed(text: str, v: Variable) -> list[str]:
    if text in map(str, v.feature.categories):
        return [text]
    inner = text[1:-1] if text[:1] + text[-1:] in ("[]", "()", "{}") else text
    labels = []
    for item in re.findall(_LABEL, inner):
        try:
            labels.append(json.loads(item) if item[0] == '"' else item[1:-1] if item[0] == "'" else item.strip())
        except ValueError:
            raise InputError(f"the quotes in {item[:40]} do not match") from None
    if not labels:
        raise InputError(_EXAMPLES)
    return labels
