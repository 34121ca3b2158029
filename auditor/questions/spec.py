"""A spec is the options of a question, as a frozen dataclass that refuses whatever is wrong without a model.

Each field is declared once, with `option`. The keys of a case, their schema and the flags are all made from it.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import MISSING, dataclass, field, fields
from typing import Any

from auditor.errors import InputError
from auditor.questions.records import Json, per_class
from auditor.questions.values import Flag, Literals, Number, Output, Values

REQUIRED: Any = MISSING


@dataclass(frozen=True)
class Option:
    values: Values
    help: str
    metavar: str | None = None  # stands for the value in the help
    default: Any = None
    needs: str | None = None  # an option without which this one means nothing
    excludes: Sequence[str] = ()
    key: str | None = None  # in a case, if its name cannot be that, as a keyword of Python's cannot
    flag: str | None = None  # by default its key, with hyphens
    has_flag: bool = True
    positional: bool = False  # on the command line
    python_only: bool = False
    steers: bool = False  # it shapes which answer is found, and so is no part of the question as `asked`


def option(values: Values, help: str, metavar: str | None = None, **rules: Any) -> Any:
    """A field of a spec. The `rules` are the other attributes of `Option`. A flag is off by default."""
    if isinstance(values, Flag):
        rules.setdefault("default", False)
    declared = Option(values, help, metavar, **rules)
    return field(default=declared.default, metadata={"option": declared})


def where_option() -> Any:
    return option(Literals(), "Only inputs such as 'age > 30'. Can be repeated.", "LITERAL")


def output_option() -> Any:
    return option(Output(), "Which of the model's outputs, by name or number.", "NAME")


def raw_option() -> Any:
    return option(Flag(), "The limits are on the score, before the link.")


def cutoff_option() -> Any:
    return option(Number(), "For --decision; by default the model's own.", "C", needs="decision")


@per_class
def options_of(spec: type[Spec]) -> Mapping[str, Option]:
    return {each.name: each.metadata["option"] for each in fields(spec)}


def by_name(spec: type[Spec], keys: Json) -> Json:
    """The keys of a case, under the names of their options."""
    names = {each.key: name for name, each in options_of(spec).items() if each.key}
    return {names.get(key, key): value for key, value in keys.items()}


@dataclass(frozen=True, kw_only=True)
class Spec:
    def __post_init__(self) -> None:
        options = options_of(type(self))
        values = vars(self)  # through which a frozen dataclass can be changed
        passed = [name for name, value in values.items() if value is not options[name].default]
        for name in passed:
            values[name] = _read(name, options[name], values[name])
        given = values["_given"] = [name for name in passed if values[name] is not options[name].default]
        self.validate()
        for name in given:
            _require_fit(name, options[name], given)
            if options[name].default is REQUIRED and _is_empty(values[name]):
                raise InputError(f"`{name}` is required")

    def options_given(self) -> list[str]:
        """The options that are not at their defaults."""
        given: list[str] = vars(self)["_given"]
        return given

    def validate(self) -> None:
        """Raise an InputError for whatever `needs` and `excludes` cannot say."""


def _read(name: str, declared: Option, value: Any) -> Any:
    """None stands for the default, except that a flag takes it as false."""
    if value is None and declared.default is not REQUIRED and not isinstance(declared.values, Flag):
        return declared.default
    return declared.values.read(name, value)


def _is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, list | tuple | dict) and not value)


def _require_fit(name: str, declared: Option, given: Sequence[str]) -> None:
    if declared.needs and declared.needs not in given:
        raise InputError(f"`{name}` belongs to `{declared.needs}`")
    for other in declared.excludes:
        if other in given:
            raise InputError(f"`{name}` and `{other}` do not go together; leave one out, or ask two questions")


@dataclass(frozen=True)
class Beside(Values):
    """A spec of its own, which a case gives beside the kind's key and not inside it. It has no flags."""

    spec: type[Spec]

    def schema(self) -> Json:
        return schema_of(self.spec)

    def read(self, name: str, given: Any) -> Spec:
        with concerning(name):
            return given if isinstance(given, self.spec) else self.spec(**given)


class BesideError(InputError):
    """A fault in an option that is `Beside`, so that the error can point to that option's line."""

    option = ""


@contextmanager
def concerning(name: str) -> Iterator[None]:
    """Make any InputError raised inside a BesideError about this option."""
    try:
        yield
    except InputError as error:
        placed = BesideError(str(error))
        placed.option = name
        raise placed from None


def options_beside(spec: type[Spec]) -> Mapping[str, Option]:
    return {name: each for name, each in options_of(spec).items() if isinstance(each.values, Beside)}


def steering_options(spec: type[Spec]) -> list[str]:
    return [name for name, each in options_of(spec).items() if each.steers]


def schema_of(spec: type[Spec]) -> Json:
    """The schema of the spec's keys in a case."""
    beside = options_beside(spec)
    inside = {name: each for name, each in options_of(spec).items() if name not in beside and not each.python_only}
    schema: Json = {"type": "object"}
    if required := [name for name, each in inside.items() if each.default is REQUIRED]:
        schema["required"] = required
    schema["additionalProperties"] = False
    schema["properties"] = {each.key or name: each.values.schema() for name, each in inside.items()}
    return schema
