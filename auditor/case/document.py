"""Reads a case's YAML. The schema says what a plain scalar means, so `1e3`, `no` and `007` read as meant."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple, cast

import yaml
from jsonschema.exceptions import ValidationError

from auditor import schema
from auditor.case.supplied import Supplied, name_the_supplied
from auditor.errors import InputError, unknown

MOST_BYTES = 2**20
MOST_DEPTH = 32
MOST_VALUES = 200_000  # counted with every alias expanded

Keys = tuple[str | int, ...]  # the way to a value: keys, and positions in lists
Rule = dict[str, Any]  # the part of the JSON Schema that a value must meet

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # it gives every scalar as text
_MERGE_KEY = "<<"
_BESIDE_A_QUESTION = ("gate", "rows", "waiver", "timeout", "nodes", "memory")
_NUMBER = re.compile(r"[-+]?((0|[1-9]\d*(_\d{3})*)(\.\d*)?|\.\d+)(e[-+]?\d+)?", re.I | re.A)
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_SLIPS = {
    "\t": "indent with spaces, not tabs",
    "\xa0": "there is a no-break space here, as in text copied from a page; type a plain one",
    "```": "remove the Markdown fence",
    ": `": "put quotes around text that starts with a backtick",
    "- `": "put quotes around text that starts with a backtick",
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


class _Fault(NamedTuple):
    """One way in which a case breaks the schema."""

    keys: Keys
    cause: str
    secondary: bool = False  # it may only follow from another fault, as an absent key does from a misspelt one


class Document:
    """A YAML text whose `content` has passed the case's schema or, given a `part`, that definition in the schema.

    It knows the line of every key, so that an error found later can point there: see `at`.
    """

    _whole_name = "the file"  # in messages

    def __init__(
        self, text: bytes | str, name: object, part: str | None = None, sources: Supplied | None = None
    ) -> None:
        """`sources` take the place of the files that a case names, or would have to name."""
        self._name = name
        self._is_whole_case = not part
        self._lines: dict[Keys, int] = {}
        self._values_read = 0
        validator = schema.validator("case")
        whole = cast(Rule, validator.schema)
        self._definitions = whole["$defs"]
        rule = {"$defs": self._definitions, "$ref": f"#/$defs/{part}"} if part else whole

        self.content: Any = self._value(self._compose(text), rule, keys=(), depth=0)
        self._check_version()
        self.unnamed: list[str] = []  # the roles of the sources for which the text names no file
        if sources and isinstance(self.content, dict):
            self.unnamed = name_the_supplied(self.content, sources)
        whole_name = "it" if part else self._whole_name
        faults = [_fault(error, whole_name) for error in validator.evolve(schema=rule).iter_errors(self.content)]
        if faults:
            first = min(faults, key=lambda fault: (fault.secondary, self._line(fault.keys)))
            raise self._error(self._line(first.keys), first.cause)

    @classmethod
    def read(cls, path: Path, sources: Supplied | None = None) -> Document:
        try:
            with path.open("rb") as file:
                text = file.read(MOST_BYTES + 1)
        except OSError as error:
            raise InputError(f"{path}: cannot read the case: {error.strerror}") from None
        if len(text) > MOST_BYTES:
            raise InputError(f"{path}: the file is past the limit of 1 MiB for a case; `audit init` writes one")
        try:
            return cls(text, path, sources=sources)
        except InputError as error:
            if path.suffix.lower() in (".yaml", ".yml") or b"checks" in text:
                raise
            raise InputError(f"{path}: this is not a case file; `audit init MODEL DATA` writes one") from error

    def at(self, *keys: str | int) -> AbstractContextManager[None]:
        """Put the file and the line of these keys in front of any InputError raised inside."""
        return self._placed(keys)

    @contextmanager
    def _placed(self, keys: Keys) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if self._is_placed(error):  # an inner `at` has given a more exact place
                raise
            raise self._error(self._line(keys), str(error)) from None

    def _line(self, keys: Keys) -> int:
        """The line of the value at these keys or, if it is absent, of the nearest one around it."""
        while keys and keys not in self._lines:
            keys = keys[:-1]
        return self._lines.get(keys, 1)

    def _error(self, line: int, cause: str) -> InputError:
        return InputError(f"{self._place(line)}: {cause}")

    def _place(self, line: int) -> str:
        return f"{self._name}, line {line}" if self._is_whole_case else str(self._name)

    def _is_placed(self, error: InputError) -> bool:
        return str(error).startswith(f"{self._name}, line ")

    def _check_version(self) -> None:
        """Refuse a case from a later release, whose new keys would otherwise be reported as mistakes."""
        if not (self._is_whole_case and isinstance(self.content, dict)):
            return
        version = self.content.get("version")
        if type(version) is int and version > 1:
            cause = f"case version {version} is newer than this release; upgrade treeproof"
            raise self._error(self._line(("version",)), cause)

    def _compose(self, text: bytes | str) -> Any:
        """The text as a graph of YAML nodes, in which aliases are not expanded yet."""
        try:
            self._check_depth_and_tags(text)
            node = yaml.compose(text, _LOADER)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise self._error(line, _syntax_cause(error, text)) from None
        except (yaml.YAMLError, UnicodeError):
            raise InputError(f"{self._name}: this is not UTF-8 text; save the case as UTF-8") from None
        if node is None:
            raise InputError(f"{self._name}: it is empty; `audit init MODEL DATA` writes a case to start from")
        return node

    def _check_depth_and_tags(self, text: bytes | str) -> None:
        """Parsing does not recurse and composing does, so the depth is measured first, on the parser's events."""
        depth = 0
        for event in yaml.parse(text, _LOADER):
            if isinstance(event, yaml.CollectionStartEvent):
                depth += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            if depth > MOST_DEPTH:
                raise self._error(_line_of(event), f"the nesting is past the limit of {MOST_DEPTH}")
            if getattr(event, "tag", None):
                raise self._error(_line_of(event), "YAML tags are not read; quote text that starts with !")

    def _value(self, node: Any, rule: Rule | bool | None, keys: Keys, depth: int) -> Any:
        """A node as a Python value. The rule only guides how scalars are read; the validator enforces it later."""
        self._values_read += 1
        if self._values_read > MOST_VALUES or depth > MOST_DEPTH:
            cause = f"with its aliases expanded it is past {MOST_VALUES:,} values or {MOST_DEPTH} levels"
            raise self._error(self._line(keys), cause)
        rule = self._resolved(rule)
        if isinstance(node, yaml.SequenceNode):
            return self._sequence(node, rule, keys, depth)
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, rule, keys, depth)
        if node.style:  # in quotes, or a block of text
            return node.value
        return _plain_scalar(node.value, rule.get("type", ()))

    def _resolved(self, rule: Rule | bool | None) -> Rule:
        """The rule itself, or the definition that it refers to. It is empty where the schema says nothing."""
        if not isinstance(rule, dict):
            return {}
        if "$ref" in rule:
            return cast(Rule, self._definitions[rule["$ref"].removeprefix("#/$defs/")])
        return rule

    def _sequence(self, node: Any, rule: Rule, keys: Keys, depth: int) -> list[Any]:
        items = []
        for position, item in enumerate(node.value):
            self._lines[*keys, position] = _line_of(item)
            items.append(self._value(item, rule.get("items"), (*keys, position), depth + 1))
        return items

    def _mapping(self, node: Any, rule: Rule, keys: Keys, depth: int) -> dict[str, Any]:
        """A mapping's own keys, over those that `<<` merges in. Of two merged mappings, the earlier wins.

        PyYAML's merging does not serve. It puts the merged keys in front of the own ones and lets the last win, so a
        key that is typed twice could not be told from one that overrides. It also merges before we can count the
        values or the levels.
        """
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.value:
            line = _line_of(key)
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(line, "a key must be text; put it in quotes")
            name = key.value
            if name == _MERGE_KEY and not key.style:
                sources = value.value if isinstance(value, yaml.SequenceNode) else [value]
                for source in sources:
                    if not isinstance(source, yaml.MappingNode):
                        raise self._error(line, "`<<` merges keys with values, and nothing else")
                    merged = self._value(source, rule, keys, depth + 1) | merged
                continue
            if name in own:
                first = self._lines[*keys, name]
                raise self._error(line, f"the key {name!r} is already on line {first}; keep one of them")
            self._lines[*keys, name] = line
            inner_rule = rule.get("properties", {}).get(name, rule.get("additionalProperties"))
            own[name] = self._value(value, inner_rule, (*keys, name), depth + 1)
        return merged | own


class Flags(Document):
    """A case that was given on the command line, and so has no lines to point to."""

    def __init__(self, content: dict[str, Any]) -> None:
        self.content = content

    def at(self, *keys: str | int) -> AbstractContextManager[None]:
        return nullcontext()


def listed(given: Any) -> list[Any]:
    """A case may give one item in place of a list."""
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple) else [given]


def _line_of(node_or_event: Any) -> int:
    return int(node_or_event.start_mark.line) + 1


def _plain_scalar(text: str, allowed: str | list[str]) -> Any:
    """What a scalar without quotes means, given the JSON type or types that are allowed in its place."""
    if not text or (text.lower() in ("~", "null") and allowed != "string"):
        return None
    if "boolean" in allowed:
        return _TRUTHS.get(text.lower(), text)
    only_text = "string" in allowed and "number" not in allowed and "integer" not in allowed
    if only_text or not _NUMBER.fullmatch(text):
        return text
    number = float(text)
    if not math.isfinite(number):
        return text
    text_or_integer = "string" in allowed and "number" not in allowed
    if text_or_integer and str(int(number)) != text:  # as a label, 1.0 or 1e3 keeps its spelling
        return text
    return int(number) if number.is_integer() and abs(number) < 2**63 else number


def _syntax_cause(error: yaml.MarkedYAMLError, text: bytes | str) -> str:
    """PyYAML's complaint, and a remedy that is chosen by what stands on its line and the one before."""
    cause = f"this is not valid YAML: {error.problem}"
    if error.context and error.context_mark:
        cause += f" ({error.context} from line {error.context_mark.line + 1})"
    lines = (text if isinstance(text, bytes) else text.encode()).splitlines()
    last = error.problem_mark.line if error.problem_mark else 0
    near = b"\n".join(lines[max(last - 1, 0) : last + 1])
    for sign, remedy in _SLIPS.items():
        if sign.encode() in near:
            return f"{cause}; {remedy}"
    return f"{cause}; check the indentation and brackets, and put quotes around text that holds : or starts with *"


def _fault(error: ValidationError, whole_name: str) -> _Fault:
    """The validator's error, in words for the author of a case. `whole_name` is what they call the whole text."""
    keys = tuple(error.absolute_path)
    given: Any = error.instance
    rule: Any = error.schema
    demand: Any = error.validator_value
    name = _subject(keys) if keys else whole_name
    shown = "empty" if given is None else f"{given!r:.60}"
    match error.validator:
        case "additionalProperties" if "properties" in rule:
            known = rule["properties"]
            if cut := _cut_at_a_comma(given):
                return _Fault((*keys, cut), f"inside {{...}} a comma ends `{cut}`; put quotes around its text")
            return _unknown_key(keys, next(key for key in given if key not in known), known)
        case "required":
            absent = next(key for key in demand if key not in given)
            return _Fault(keys, f"{name} needs the key `{absent}`", secondary=True)
        case "type":
            wanted = " or ".join(_TYPES[each] for each in listed(demand))
            complaint = f"must be {wanted}, not {shown}"
            if "number" in wanted and isinstance(given, str) and _NUMBER.fullmatch(given):
                complaint += "; write it without quotes"
        case "minimum":
            complaint = f"must be at least {demand}, not {shown}"
        case "maximum":
            complaint = f"must be at most {demand}, not {shown}"
        case "const":
            complaint = f"must be {demand}, without quotes, and is {shown}"
        case "enum":
            complaint = f"must be one of {demand}, not {shown}"
        case "minItems":
            complaint = f"needs at least {demand} item(s)"
        case "maxItems":
            complaint = f"takes at most {demand} items"
        case "minLength":
            complaint = "is empty"
        case _:
            complaint = f"is wrong: {error.message:.200}"
    return _Fault(keys, f"{name} {complaint}")


def _cut_at_a_comma(given: dict[str, Any]) -> str | None:
    """The first key, if any, whose text has an open bracket, as when {formula: min(a, b)} is read as two keys."""
    return next(
        (key for key, text in given.items() if isinstance(text, str) and text.count("(") > text.count(")")), None
    )


def _subject(keys: Keys) -> str:
    """What a message calls the value at these keys."""
    names = [key for key in keys if isinstance(key, str)]
    name = f"`{names[-1]}`" if names else "the file"
    return f"each item of {name}" if keys and isinstance(keys[-1], int) else name


def _unknown_key(keys: Keys, key: str, known: Rule) -> _Fault:
    """The fault of a `key` that the mapping at `keys` does not take. The usual slips have remedies of their own."""
    place = (*keys, key)
    inside_a_question = len(keys) == 3 and keys[0] == "checks"  # such as ("checks", 0, "explain")
    if inside_a_question and key in _BESIDE_A_QUESTION:
        return _Fault(place, f"`{key}` goes beside {_subject(keys)}, at the same indentation, and not inside it")
    cause = str(unknown("key", key, known))
    without_remedy = cause.partition("; ")[0]
    if ":" in key:
        return _Fault(place, f"{without_remedy}; put a space after the colon")
    if key.isdecimal():  # {max: 1,000} has a key 000
        return _Fault(place, f"{without_remedy}; write 1000, without commas")
    return _Fault(place, cause)
