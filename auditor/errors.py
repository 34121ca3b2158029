"""The errors that users see, and the quoting of their text in messages."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager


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
    names = [str(k) for k in known]
    folded = {n.casefold(): n for n in names}
    if near := difflib.get_close_matches(str(name).casefold(), folded, n=1):
        return InputError(f"unknown {what} {name!r}; did you mean {folded[near[0]]!r}?")
    return InputError(f"unknown {what} {name!r}; choose from {some_of(names)}")


def some_of(names: Sequence[str]) -> str:
    return ", ".join(names[:20]) + ", ..." * (len(names) > 20)


def printable(text: object) -> str:
    """Users' text stays text: it can neither start a line nor send the terminal a command."""
    plain = str(text)
    return plain if plain.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in plain)


class UndecidedError(Exception):
    """A question that has neither a proof nor a witness, and no partial answer to return."""

    def __init__(self, message: str, reason: str = "rounding") -> None:
        super().__init__(message)
        self.reason = reason
