"""Sensitivity, monotonicity and drift: three questions about pairs of inputs that both satisfy a term.

`rows` are real rows, encoded for `context.space.features`. With `exact`, the search goes on after the verdict to find
the largest change.
"""

from __future__ import annotations

from collections.abc import Sequence

from auditor.algorithms.comparison import Comparison
from auditor.algorithms.context import Context
from auditor.algorithms.difference import Question, difference, score_limit
from auditor.algorithms.same_decision import Rule, same_decision
from auditor.algorithms.sample import Encoded
from auditor.errors import InputError, some_of, unknown
from auditor.model.pair import Pair
from auditor.model.space import Space
from auditor.model.term import Term
from auditor.model.variable import Numbers, cells_in
from auditor.solvers.budget import Budget

DIRECTIONS = {"increasing": (-1, "lowers"), "decreasing": (1, "raises")}


def sensitivity(
    context: Context,
    vary: str | Sequence[str],
    term: Term,
    budget: Budget,
    *,
    at_most: float | None = None,
    decision: bool = False,
    cutoff: float | None = None,
    output: int | str | None = None,
    raw: bool = False,
    rows: Encoded | None = None,
    exact: bool = True,
) -> Comparison:
    """Changing only the features in `vary` moves the prediction by at most `at_most`, or never changes the decision."""
    space = context.space
    varied = to_vary(space, vary)
    for v in varied:
        require_two_values(space, term, v, missing=True)
    pair, words = Pair(space, varied), f"changing {' and '.join(space.names[v] for v in varied)}"
    if decides(decision, at_most, cutoff, raw):
        return same_decision(context, decision_rule(pair, output, cutoff), term, words, budget, rows)
    limit = score_limit(space.model.link, "at_most", at_most, raw)
    signs = (1,)  # the pair is symmetric
    question = Question(pair, term, paired_outputs(space, output), signs, limit, f"{words} moves")
    return difference(context, question, budget, rows, exact)


def monotone(
    context: Context,
    feature: str,
    term: Term,
    budget: Budget,
    *,
    direction: str = "increasing",
    tolerance: float = 0,
    output: int | str | None = None,
    raw: bool = False,
    rows: Encoded | None = None,
    exact: bool = True,
) -> Comparison:
    """Raising the feature never moves the prediction against `direction` by more than `tolerance`."""
    space = context.space
    v = to_raise(space, feature, direction)
    require_two_values(space, term, v, missing=False)
    (sign, verb), limit = DIRECTIONS[direction], score_limit(space.model.link, "tolerance", tolerance or 0, raw)
    words = f"raising {space.names[v]} {verb}"
    question = Question(Pair(space, [v]), term, paired_outputs(space, output), (sign,), limit, words, rising=True)
    return difference(context, question, budget, rows, exact)


def drift(
    context: Context,
    term: Term,
    budget: Budget,
    *,
    at_most: float | None = None,
    decision: bool = False,
    cutoff: float | None = None,
    output: int | str | None = None,
    raw: bool = False,
    rows: Encoded | None = None,
    exact: bool = True,
) -> Comparison:
    """The two models differ by at most `at_most`, or decide alike. The context's space is from `shared_space`."""
    space = context.space
    if len(space.models) != 2:
        raise InputError("drift needs a previous model to compare with")
    pair, words = Pair(space), replacing(space)
    if decides(decision, at_most, cutoff, raw):
        return same_decision(context, decision_rule(pair, output, cutoff), term, words, budget, rows)
    limit = score_limit(space.model.link, "at_most", at_most, raw)
    question = Question(pair, term, paired_outputs(space, output), (1, -1), limit, f"{words} moves")
    return difference(context, question, budget, rows, exact)


def to_vary(space: Space, vary: str | Sequence[str]) -> list[int]:
    if not isinstance(vary, str | list | tuple) or not vary:
        raise InputError("`vary` must name a feature, or list several")
    return list(dict.fromkeys(map(space.index, [vary] if isinstance(vary, str) else vary)))


def to_raise(space: Space, feature: str, direction: str) -> int:
    v = space.index(feature)
    if space.variables[v].feature.type == "categorical":
        raise InputError(f"{space.names[v]} has categories, which have no order; ask for its `sensitivity` instead")
    if not isinstance(direction, str) or direction not in DIRECTIONS:
        raise unknown("direction", direction, DIRECTIONS)
    return v


def replacing(space: Space) -> str:
    words = "replacing the previous model"
    if renamed := space.models[-1].source.get("options", {}).get("rename"):
        old, new = next(iter(renamed.items()))
        words += f" (its {old} read as {new}{', and so on' * (len(renamed) > 1)})"
    return words


def decides(decision: bool, at_most: float | None, cutoff: float | None, raw: bool) -> bool:
    if type(decision) is not bool or type(raw) is not bool:
        raise InputError("`decision` and `raw` are true or false")
    if decision and (at_most is not None or raw):
        raise InputError("`decision` takes no `at_most` and no `raw`; give a cut-off, in output units, with `cutoff`")
    if cutoff is not None and not decision:
        raise InputError("`cutoff` belongs to `decision`")
    return decision


def decision_rule(pair: Pair, output: int | str | None, cutoff: float | None) -> Rule:
    model = pair.space.model
    by_largest = output is None and cutoff is None and len(model.classes) == len(model.outputs)
    return Rule.of(pair, None if by_largest else paired_outputs(pair.space, output), cutoff)


def paired_outputs(space: Space, output: int | str | None) -> tuple[int, int]:
    """The output, and the previous model's: of the same name or, if they share no name, in the same place."""
    index, names, others = space.model.output(output), space.model.outputs, space.models[-1].outputs
    if names[index] in others:
        return index, others.index(names[index])
    if len(names) != len(others) or set(names) & set(others):
        raise InputError(f"the previous model has no output {names[index]!r}; it has {some_of(others)}")
    return index, index


def require_two_values(space: Space, term: Term, index: int, missing: bool) -> None:
    """A feature that cannot change would pass any check."""
    v, values = space.variables[index], term.parts.get(space.names[index])
    cells = [cell for cell in cells_in(space.box(term)[index]) if missing or cell < v.present]
    if len(cells) == 1 and cells[0] < len(v.low):  # the model may ignore a feature that can change
        cell = Numbers(v.low[cells[0]], v.high[cells[0]])
        left = cell & values if values else cell
        if (-(-left.low // 1) + 1 <= left.high) if v.integer else left.low < left.high:
            return
    if len(cells) < 2:
        raise InputError(
            f"the domain and `where` leave {v.name} no two values to compare; both inputs of a pair must satisfy them"
        )
