"""How the machine, and neither the input nor treeproof, ends a run. What was finished stays in the journal."""

import errno

_SIGNS_OF_NO_MEMORY = (
    "can't start new thread",  # there is no room for its stack
    "failed to map segment from shared object",  # nor for a library that is being loaded
    "cannot map zero-fill pages",
    "std::bad_alloc",
)


class CutShortError(RuntimeError):
    """The workers or the scheduler were lost. The message gives the cause and the remedy."""


def is_lack_of_memory(error: BaseException | None) -> bool:
    """Whether the error comes of running out of memory. Libraries often wrap that in an error of their own."""
    while error is not None:
        if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno == errno.ENOMEM):
            return True
        if any(sign in str(error) for sign in _SIGNS_OF_NO_MEMORY):
            return True
        error = error.__cause__ or error.__context__
    return False
