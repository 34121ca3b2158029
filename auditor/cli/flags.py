"""The flags of a question, made from its spec; and back from their values to the keys of a check."""

from __future__ import annotations

from typing import Any

import click

from auditor.cli import options
from auditor.cli.options import Given
from auditor.questions import values
from auditor.questions.records import Json
from auditor.questions.spec import REQUIRED, Option, Spec, options_beside, options_of


def _with_flags(spec: type[Spec]) -> dict[str, Option]:
    beside = options_beside(spec)
    return {
        name: option
        for name, option in options_of(spec).items()
        if name not in beside and option.has_flag and not isinstance(option.values, values.Defined)
    }


def _flag(name: str, option: Option) -> str:
    return f"--{option.flag or option.key or name.replace('_', '-')}"


def parameters(spec: type[Spec]) -> list[click.Parameter]:
    return [_parameter(name, option) for name, option in _with_flags(spec).items()]


def _parameter(name: str, option: Option) -> click.Parameter:
    if option.positional:
        count = -1 if isinstance(option.values, values.Names) else 1
        return click.Argument([name], nargs=count, required=True, metavar=option.metavar)
    flag = _flag(name, option)
    if option.default is True:
        return click.Option([f"{flag}/--no-{flag[2:]}", name], default=True, help=option.help)
    required = option.default is REQUIRED
    return click.Option([flag, name], help=option.help, metavar=option.metavar, required=required, **_form(option))


def _form(option: Option) -> dict[str, Any]:
    """How click reads the flag."""
    match option.values:
        case values.Flag():
            return {"is_flag": True}
        case values.Number():
            return {"type": float}
        case values.Count(least=least):
            return {"type": click.IntRange(least)}
        case values.Ends():
            return {"type": float, "nargs": 2}
        case values.TwoOutputs():
            return {"nargs": 2}
        case values.OneOrTwo():
            return {"type": float, "multiple": True}
        case values.Choice(words=words):
            return {"type": click.Choice(words, case_sensitive=False)}
        case values.Names() | values.Literals() | values.Keyed():
            return {"multiple": True}
        case _:
            return {}


def keys_of(spec: type[Spec], given: Given) -> Json:
    """The flags that were given, as a case would have them."""
    keys = {}
    for name, option in _with_flags(spec).items():
        value = given[name]
        is_absent = value is None or value == () or (value is False and option.default is not True)
        if is_absent:
            continue
        if isinstance(option.values, values.Keyed):
            value = options.settings(_flag(name, option), value, option.values.definition)
        if isinstance(option.values, values.OneOrTwo):
            value = value[0] if len(value) == 1 else list(value)
        keys[option.key or name] = value
    return keys
