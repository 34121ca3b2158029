"""The `gate` of an `explain` check: from its keys, through each row's certified ranges, to its verdict in words."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace

from auditor.algorithms.explanation import Explanation
from auditor.algorithms.gate import UNKNOWN, Finding, Gate, GatedRow, Question, Sizes
from auditor.algorithms.guarantee import require
from auditor.algorithms.minimum import Minimum, Shortest
from auditor.case.case import Case
from auditor.case.checks.base import Check, Json
from auditor.case.document import listed
from auditor.errors import InputError
from auditor.report import words
from auditor.solvers.budget import Budget

_SHOWN = 10  # rows for each rule that is not proven
_SEARCH_SHARE = 0.8  # of a row's budget; the rest makes its explanations minimal


def read(given: Json, case: Case) -> Gate:
    space = case.spaces["model"]
    try:
        percentile = {float(key.removesuffix("%")): limit for key, limit in given.get("percentile", {}).items()}
    except ValueError:
        raise InputError("`percentile` gives a limit for a percentage of the rows, such as {90: 5}") from None
    if len(percentile) < len(given.get("percentile", {})):
        raise InputError("`percentile` gives one percentage twice")
    never = list(dict.fromkeys(space.names[space.index(name)] for name in listed(given.get("never_needs"))))
    keys: Json = given | {"percentile": percentile, "never_needs": never}
    gate = Gate(**keys)
    gate.check(space, "previous" in case.spaces)
    return gate


def to_json(gate: Gate) -> Json:
    return asdict(gate) | {"percentile": [list(rule) for rule in gate.percentile.items()]}


def attempt(ask: Callable[[], Question]) -> Question | None:
    """A row may lie outside the previous model's domain, and then nothing is known about it there."""
    try:
        return ask()
    except InputError:
        return None


def settle(
    gate: Gate, question: Question, previous: Question | None, budget: Budget, widen: bool, close: bool
) -> tuple[Explanation, Json]:
    """Narrow one row's ranges until each rule is settled for it or, with `close`, until its fewest features are."""
    context, values, goal = question
    require(context, goal, context.space.point(values))
    if gate.max_growth is not None and not previous:  # against 0 features before, growth is size
        limit = gate.max_growth if gate.max_features is None else min(gate.max_growth, gate.max_features)
        gate = replace(gate, max_growth=None, max_features=limit)
    row, search = GatedRow(gate, question, previous, widen=widen), budget.share(_SEARCH_SHARE)
    assert row.fewest
    row.settle(search)
    if close:
        row.fewest.minimise(search)
    why = Minimum(row.fewest, budget.share(0.5 if row.previous else 1))
    facts: Json = {"bound_certificate": why.bound_certificate if why.fewest[0] else None}
    if row.forbidden:
        named = len(set(why.features) & set(gate.never_needs))
        facts["forbidden"] = _part(row.forbidden, budget, named)
    if row.previous:
        facts["previous"] = _part(row.previous, budget)
    return why, facts


def _part(search: Shortest, budget: Budget, known: float = math.inf) -> Json:
    """The row's main explanation, which weighs `known`, proves the top if it is light enough."""
    why = search.explanation(budget) if search.range[1] < known else None
    bottom, top = search.range
    return {
        "fewest": [bottom, min(top, known)],
        **{key: why and getattr(why, key) for key in ("literals", "features", "certificate")},
        "bound_certificate": search.certificate() if bottom else None,
        "reason": search.reason,
    }


def sizes(row: Json) -> Sizes:
    parts = (row, row.get("forbidden"), row.get("previous"))
    return Sizes(*(tuple(part["fewest"]) if part and part["fewest"][1] is not None else UNKNOWN for part in parts))


class Judge:
    """Keeps the little of each row that a verdict needs."""

    def __init__(self, check: Check) -> None:
        self._check, self._sizes, self._rows = check, list[Sizes](), list[tuple[int, str | None]]()

    def add(self, row: Json) -> None:
        self._sizes.append(sizes(row))
        self._rows.append((row["row"], row["id"]))

    def verdict(self, gate: Gate) -> tuple[str, list[Json], list[str]]:
        """The status, the rules for report.json, and lines that name the rows at fault."""
        rules, details = [], []
        for f in gate.findings(self._sizes):
            sentence = self._sentence(f, gate.never_needs)
            rows = {key: [self._rows[i][0] for i in getattr(f, key)] for key in ("over", "open")}
            value = [x if math.isfinite(x) else None for x in f.value]
            rules.append(f._asdict() | rows | {"value": value, "sentence": sentence})
            culprits = {"proven": [], "refuted": f.over, "undecided": f.open}[f.status]
            details += [sentence, *(self._culprit(f, i, gate.never_needs) for i in culprits[:_SHOWN])]
            details += [f"and {len(culprits) - _SHOWN:,} more, which report.json lists"] * (len(culprits) > _SHOWN)
        return gate.status(self._sizes), rules, details

    def _sentence(self, f: Finding, never: Sequence[str]) -> str:
        who = "every row" if f.percent == 100 else "the median row" if f.percent is None else f"{f.percent:g}% of rows"
        need = "need" + "s" * (f.percent in (100, None))
        claim = f"{who} {need} at most {f.limit:g} feature{'s' * (f.limit != 1)}"
        if f.rule == "never_needs":
            claim = f"no row needs {' or '.join(never)}"
        elif f.rule == "max_growth":
            claim += " more than under the previous model"
        tally = [f.rule, *[f"{len(f.over):,} of {len(self._rows):,} over the limit"] * bool(f.over)]
        tally += [f"{len(f.open):,} not settled"] * bool(f.open)
        doubt = {"proven": "", "refuted": "it is false that ", "undecided": "it is not known whether "}[f.status]
        return f"{doubt}{claim} ({'; '.join(tally)})"

    def _culprit(self, f: Finding, position: int, never: Sequence[str]) -> str:
        (number, label), row = self._rows[position], self._sizes[position]
        name, stem = words.named({"row": number, "id": label}), f"{self._check.folder}/row-{number}"
        if row.fewest == UNKNOWN:
            return f"{name} could not be explained, and counts"
        text, proofs = f"needs {words.fewest(row.fewest)}", [f"{stem}-bound.json"]
        if f.rule == "never_needs":
            text = f"{'needs' if f.status == 'refuted' else 'may need'} {' or '.join(never)}"
            proofs = [f"{stem}-forbidden-bound.json"]
        elif f.rule == "max_growth":
            before = "could not be explained" if row.previous == UNKNOWN else f"needed {words.fewest(row.previous)}"
            text, proofs = f"{text}, and {before} before", [*proofs, f"{stem}-previous.json"]
        proven = f.status == "refuted" and not self._check.redacted
        return f"{name} {text}" + f"; proof: {' and '.join(proofs)}" * proven
