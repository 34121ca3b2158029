"""The errors that users see, and the quoting of their text in messages."""

import difflib
import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")
NO_FILE = "in memory (no file)"  # ends the name of a fitted object or a frame, in messages and in reports
_MOST_NAMES = 20  # that a message lists


class InputError(ValueError):
    """Input that treeproof refuses. The message gives the place, the cause and, where there is one, the remedy."""


@contextmanager
def at(place: object) -> Iterator[None]:
    """Put `place` (a file, a line, a key) in front of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def unknown(what: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among `known`, with the nearest that is."""
    names = [str(each) for each in known]
    if nearest := _nearest(name, names):
        return InputError(f"unknown {what} {name!r}; did you mean {nearest!r}?")
    return InputError(f"unknown {what} {name!r}; choose from {some_of(names)}")


def _nearest(name: object, names: Iterable[str]) -> str | None:
    folded = {each.casefold(): each for each in names}
    near = difflib.get_close_matches(str(name).casefold(), folded, n=1)
    return folded[near[0]] if near else None


def some_of(names: Sequence[str]) -> str:
    listed = ", ".join(names[:_MOST_NAMES])
    return f"{listed}, ..." if len(names) > _MOST_NAMES else listed


class KeywordError(InputError, TypeError):
    """A wrong keyword in a call. It is a TypeError too, which is what programs expect of Python."""


def checks_keywords(*more: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Make a public function list its keywords when it is given another. `more` are those that its `**` takes."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        parameters = inspect.signature(function).parameters.values()
        known = [each.name for each in parameters if each.name != "self" and each.kind != each.VAR_KEYWORD]
        known += more
        title = function.__qualname__.removesuffix(".__init__")

        @wraps(function)
        def checked(*arguments: P.args, **keywords: P.kwargs) -> R:
            for keyword in keywords:
                if keyword not in known:
                    nearest = _nearest(keyword, known)
                    hint = f" (did you mean {nearest!r}?)" if nearest else ""
                    raise KeywordError(f"{title} has no keyword {keyword!r}{hint}; it takes {', '.join(known)}")
            return function(*arguments, **keywords)

        return checked

    return decorate


def printable(text: object) -> str:
    """Users' text stays text: it can neither start a line nor send the terminal a command."""
    plain = str(text)
    return plain if plain.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in plain)


class UndecidedError(Exception):
    """A question that has neither a proof nor a witness, and no partial answer to return."""

    def __init__(self, message: str, reason: str = "rounding") -> None:
        super().__init__(message)
        self.reason = reason
