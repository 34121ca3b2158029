"""The parts of what a check asks, read strictly: a name that no variable has makes the evidence invalid."""

from typing import Any

from auditor.trusted.claims.covers import read_weights
from auditor.trusted.model import Model
from auditor.trusted.reading import distinct, item, need, real, say, typed
from auditor.trusted.space import Space

Spaces = dict[str, Space]  # by what they are about: `model`, `previous`, `pair`, or a quantile model's name


class CheckQuestion:
    """What the reader of a kind of check returns."""

    @property
    def other_models(self) -> list[str]:
        """The models, besides the audited one, that a check per row puts its rows to. They are keys of `Spaces`."""
        return []


def not_negative(value: Any, whole: bool = False) -> Any:
    """The value, which must be None or a number of at least 0."""
    if value is not None:
        number = typed(value, int) if whole else value
        need(real(number) >= 0, "a limit in a question is negative")
    return value


def read_names(space: Space, names: Any) -> list[str]:
    """The names, each of which must be a variable's, and none listed twice."""
    for name in distinct(names, str):
        need(name in space.index, f"a question names {say(name)}, which is no variable")
    return list(names)


def read_term(space: Space, term: Any) -> Any:
    """The term as it was written, once it is known to be well formed and to admit some input."""
    read_names(space, list(typed(term, dict)))
    space.box(term)
    return term


def read_stated_weights(space: Space, weights: Any) -> dict[str, float]:
    """The weights as they were written, once they are known to be well formed."""
    read_weights(space, weights)
    return dict(weights)


def paired_output(model: Model, previous: Model, output: int) -> int:
    """The previous model's output of the same name or, if they share no name, in the same place."""
    names = [each.name for each in model.outputs]
    previous_names = [each.name for each in previous.outputs]
    name = item(names, output)
    if name in previous_names:
        return previous_names.index(name)
    share_no_name = set(names).isdisjoint(previous_names)
    need(len(names) == len(previous_names) and share_no_name, "the previous model has no such output")
    return output
