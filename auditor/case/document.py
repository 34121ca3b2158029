"""Reads a case's YAML. The schema says what a plain scalar means, so `1e3`, `no` and `007` read as meant."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, cast

import yaml
from jsonschema.exceptions import ValidationError

from auditor import schema
from auditor.errors import InputError, unknown

MOST_BYTES, MOST_DEPTH, MOST_VALUES = 1 << 20, 32, 200_000  # values are counted with every alias expanded
Keys = tuple[str | int, ...]

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NUMBER = re.compile(r"[-+]?((0|[1-9]\d*(_\d{3})*)(\.\d*)?|\.\d+)(e[-+]?\d+)?", re.I | re.A)
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_SLIPS = {
    "\t": "indent with spaces, not tabs",
    "\xa0": "there is a no-break space here, as in text copied from a page; type a plain one",
    "```": "remove the Markdown fence",
}
_TYPES = {
    "object": "keys with values",
    "array": "a list",
    "string": "text",
    "number": "a number such as 2500 or 0.5",
    "integer": "a whole number",
    "boolean": "true or false",
    "null": "null",
}


class Document:
    """`content` has passed the case's schema or, given a `part`, that definition in it."""

    def __init__(self, text: bytes | str, name: object, part: str | None = None) -> None:
        self._name, self._count = name, 0
        self._lines: dict[Keys, int] = {}
        validator = schema.validator("case")
        self._schema = cast(dict[str, Any], validator.schema)
        rule = {"$defs": self._schema["$defs"], "$ref": f"#/$defs/{part}"} if part else self._schema
        self._numbered = not part
        self.content: Any = self._value(self._compose(text), rule, ())
        version = self.content.get("version") if isinstance(self.content, dict) and not part else None
        if type(version) is int and version > 1:
            raise self._error(("version",), f"case version {version} is newer than this release; upgrade treeproof")
        faults = [_fault(error) for error in validator.evolve(schema=rule).iter_errors(self.content)]
        if faults:
            _, keys, cause = min(faults, key=lambda fault: (fault[0], self._line(fault[1])))
            raise self._error(keys, cause)

    @classmethod
    def read(cls, path: Path) -> Document:
        try:
            with path.open("rb") as file:
                text = file.read(MOST_BYTES + 1)
        except OSError as error:
            raise InputError(f"{path}: cannot read the case: {error.strerror}") from None
        if len(text) > MOST_BYTES:
            raise InputError(f"{path}: the file is past the limit of 1 MiB for a case; `audit init` writes one")
        try:
            return cls(text, path)
        except InputError as error:
            if path.suffix.lower() in (".yaml", ".yml") or b"checks" in text:
                raise
            raise InputError(f"{path}: this is not a case file; `audit init MODEL DATA` writes one") from error

    def at(self, *keys: str | int) -> AbstractContextManager[None]:
        """Put the file and the line of these keys in front of any InputError raised inside."""
        return self._placed(keys)

    @contextmanager
    def _placed(self, keys: Keys) -> Iterator[None]:
        """The innermost place stands."""
        try:
            yield
        except InputError as error:
            if str(error).startswith(f"{self._name}, line "):
                raise
            raise self._error(keys, str(error)) from None

    def _line(self, keys: Keys) -> int:
        return next((self._lines[keys[:n]] for n in range(len(keys), 0, -1) if keys[:n] in self._lines), 1)

    def _place(self, line: int) -> str:
        return f"{self._name}, line {line}" if self._numbered else str(self._name)

    def _error(self, where: Keys | int, cause: str) -> InputError:
        return InputError(f"{self._place(where if isinstance(where, int) else self._line(where))}: {cause}")

    def _compose(self, text: bytes | str) -> Any:
        try:
            depth = 0
            event: Any
            for event in yaml.parse(text, _LOADER):  # composing recurses, so the depth is measured first
                depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
                if depth > MOST_DEPTH:
                    raise self._error(event.start_mark.line + 1, f"the nesting is past the limit of {MOST_DEPTH}")
                if getattr(event, "tag", None):
                    raise self._error(
                        event.start_mark.line + 1, "YAML tags are not read; quote text that starts with !"
                    )
            node = yaml.compose(text, _LOADER)
        except yaml.MarkedYAMLError as error:
            raise self._error(error.problem_mark.line + 1 if error.problem_mark else 1, _syntax(error, text)) from None
        except (yaml.YAMLError, UnicodeError):
            raise InputError(f"{self._name}: this is not UTF-8 text; save the case as UTF-8") from None
        if node is None:
            raise InputError(f"{self._name}: it is empty; `audit init MODEL DATA` writes a case to start from")
        return node

    def _value(self, node: Any, rule: Any, keys: Keys, depth: int = 0) -> Any:
        self._count += 1
        if self._count > MOST_VALUES or depth > MOST_DEPTH:
            raise self._error(
                keys, f"with its aliases expanded it is past {MOST_VALUES:,} values or {MOST_DEPTH} levels"
            )
        rule = rule if isinstance(rule, dict) else {}
        if "$ref" in rule:
            rule = self._schema["$defs"][rule["$ref"].rpartition("/")[2]]
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.style else _plain(node.value, rule.get("type", ()))
        if isinstance(node, yaml.SequenceNode):
            self._lines.update({(*keys, i): item.start_mark.line + 1 for i, item in enumerate(node.value)})
            return [self._value(item, rule.get("items"), (*keys, i), depth + 1) for i, item in enumerate(node.value)]
        own, merged = dict[str, Any](), dict[str, Any]()
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(line, "a key must be text; put it in quotes")
            if key.value == "<<" and not key.style:
                for other in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(other, yaml.MappingNode):
                        raise self._error(line, "`<<` merges keys with values, and nothing else")
                    merged = self._value(other, rule, keys, depth + 1) | merged
                continue
            if key.value in own:
                first = self._lines[*keys, key.value]
                raise self._error(line, f"the key {key.value!r} is already on line {first}; keep one of them")
            self._lines[*keys, key.value] = line
            inner = rule.get("properties", {}).get(key.value, rule.get("additionalProperties"))
            own[key.value] = self._value(value, inner, (*keys, key.value), depth + 1)
        return merged | own


class Flags(Document):
    """A case that was given on the command line, and so has no lines to point to."""

    def __init__(self, content: dict[str, Any]) -> None:
        self.content = content

    def at(self, *keys: str | int) -> AbstractContextManager[None]:
        return nullcontext()


def listed(given: Any) -> list[Any]:
    """A case may give one item in place of a list."""
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]


def _plain(text: str, types: Any) -> Any:
    if text.lower() in ("", "~", "null") and not (text and types == "string"):
        return None
    if "boolean" in types:
        return _TRUTHS.get(text.lower(), text)
    if ("string" in types and "number" not in types and "integer" not in types) or not _NUMBER.fullmatch(text):
        return text
    number = float(text)
    if not math.isfinite(number) or ("string" in types and "number" not in types and str(int(number)) != text):
        return text
    return int(number) if number.is_integer() and abs(number) < 2**63 else number


def _syntax(error: yaml.MarkedYAMLError, text: bytes | str) -> str:
    lines = (text if isinstance(text, bytes) else text.encode()).splitlines()
    last = error.problem_mark.line if error.problem_mark else 0
    near = b"\n".join(lines[max(last - 1, 0) : last + 1])
    cause = f"this is not valid YAML: {error.problem}"
    if error.context and error.context_mark:
        cause += f" ({error.context} from line {error.context_mark.line + 1})"
    for sign, remedy in _SLIPS.items():
        if sign.encode() in near:
            return f"{cause}; {remedy}"
    return f"{cause}; check the indentation and brackets, and put quotes around text that holds : or starts with *"


def _fault(error: ValidationError) -> tuple[bool, Keys, str]:
    """Whether it may only follow from another fault, its place, and its cause."""
    keys, given, rule, value = tuple(error.absolute_path), error.instance, error.schema, error.validator_value
    name = next((f"`{key}`" for key in reversed(keys) if isinstance(key, str)), "the file")
    name = f"each item of {name}" if keys and isinstance(keys[-1], int) else name
    shown = "empty" if given is None else f"{given!r:.60}"
    match error.validator, rule, given, value:
        case "additionalProperties", {"properties": known}, dict(found), _:
            key = next(k for k in found if k not in known)
            hint = "; put a space after the colon" if ":" in key else "; write 1000, without commas" * key.isdecimal()
            if keys[:1] == ("checks",) and len(keys) == 3 and key in ("gate", "rows", "waiver", "timeout", "nodes"):
                return False, (*keys, key), f"`{key}` goes beside {name}, at the same indentation, and not inside it"
            cause = str(unknown("key", key, known))
            return False, (*keys, key), cause.partition("; ")[0] + hint if hint else cause
        case "required", _, dict(found), list(needed):
            return True, keys, f"{name} needs the key `{next(k for k in needed if k not in found)}`"
        case "type", _, _, str() | list():
            wanted = " or ".join(_TYPES[t] for t in ([value] if isinstance(value, str) else value))
            quoted = isinstance(given, str) and _NUMBER.fullmatch(given) and "number" in wanted
            return False, keys, f"{name} must be {wanted}, not {shown}{'; write it without quotes' * bool(quoted)}"
    words = {
        "minimum": f"must be at least {value}, not {shown}",
        "maximum": f"must be at most {value}, not {shown}",
        "const": f"must be {value}, without quotes, and is {shown}",
        "enum": f"must be one of {value}, not {shown}",
        "minItems": f"needs at least {value} item(s)",
        "maxItems": f"takes at most {value} items",
        "minLength": "is empty",
    }
    return False, keys, f"{name} {words.get(str(error.validator), f'is wrong: {error.message:.200}')}"
