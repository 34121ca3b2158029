"""The errors that users see."""

import difflib
from collections.abc import Iterable, Iterator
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
    listed = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    return InputError(f"unknown {what} {name!r}; choose from {listed}")


class UndecidedError(Exception):
    """A question that has neither a proof nor a witness, and no partial answer to return."""

    def __init__(self, message: str, reason: str = "rounding") -> None:
        super().__init__(message)
        self.reason = reason
