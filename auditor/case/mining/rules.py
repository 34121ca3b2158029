"""Finds the strongest rules that no row breaks: one number is at most another, or a literal implies a literal.

A rule's *strength* is the share of *mixed* rows that break it, in which each variable comes from a row of its own.
Those are what a claim ranges over without the rule. A rule that ranges alone imply has no strength, and one that
stronger rules imply adds none, so neither is proposed.

Rules are found on three quarters of the rows, and tried on the rest, which are *held out*. An implication that some of
those break is then widened until none does, and a comparison is dropped.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from auditor.case.mining.bins import BINS, Binned, Flags, hull
from auditor.case.mining.forms import Floats
from auditor.model.formula import to_text
from auditor.model.variable import Variable

MOST_RULES = 10
MOST_VARIABLES = 300  # later ones are not looked at
_SCREENING_ROWS = 5000
_GLANCE = 100  # the rows on which a comparison is tried first
_MIXED_ROWS = 20_000
_SHORTLIST = 200  # of each kind of rule
_LEAST_STRENGTH = 0.01
_LEAST_EXPECTED = 20  # the rows that would break a rule if its variables were unrelated; fewer could be chance


@dataclass(frozen=True)
class MinedRule:
    setting: str | dict[str, str]  # as `rules` takes it
    strength: float
    held_out: float  # the share of held-out rows that it excluded, before it was widened


@dataclass(frozen=True, eq=False)
class _Candidate:
    """first ≤ second; or, with sets of bins: if first is in `premise`, then second is in `conclusion`."""

    first: Binned
    second: Binned
    premise: Flags | None = None
    conclusion: Flags | None = None
    held_out: float = 0

    def broken_by(self, first: Floats, second: Floats) -> Flags:
        if self.premise is None or self.conclusion is None:
            return first > second
        return self.premise[self.first.bins_of(first)] & ~self.conclusion[self.second.bins_of(second)]

    def setting(self) -> str | dict[str, str]:
        if self.premise is None or self.conclusion is None:
            return f"{to_text(self.first.variable.name)} <= {to_text(self.second.variable.name)}"
        return {"if": self.first.literal(self.premise), "then": self.second.literal(self.conclusion)}


def held_out_rows(count: int) -> Flags:
    """A quarter of the rows, the same on every call."""
    return np.random.default_rng(0).permutation(count) < count // 4


def mine_rules(columns: Mapping[Variable, Floats]) -> list[MinedRule]:
    """The strongest first. A column has a variable's numbers, or the indices of its labels."""
    if len(columns) < 2:
        return []
    rng = np.random.default_rng(1)
    is_held_out = held_out_rows(len(next(iter(columns.values()))))
    sample = rng.permutation(np.flatnonzero(~is_held_out))[:_SCREENING_ROWS]
    least = max(_LEAST_STRENGTH, _LEAST_EXPECTED / len(sample))
    binned = [Binned(variable, x, sample) for variable, x in list(columns.items())[:MOST_VARIABLES]]
    mixed = {each: rng.choice(each.x, _MIXED_ROWS) for each in binned}

    comparisons = _comparisons(binned, sample, mixed, least)
    implications = [_widened(each, is_held_out) for each in _implications(binned, sample, least)]
    excluded = {each: each.broken_by(mixed[each.first], mixed[each.second]) for each in comparisons + implications}
    chosen = _cover([comparisons, implications], excluded, least)
    rules = [MinedRule(each.setting(), float(excluded[each].mean()), each.held_out) for each in chosen]
    return sorted(rules, key=lambda rule: -rule.strength)


def _comparisons(
    binned: Sequence[Binned], sample: NDArray[np.intp], mixed: Mapping[Binned, Floats], least: float
) -> list[_Candidate]:
    """The strongest that hold on every row. Dummies are left to implications."""
    numeric = [each for each in binned if each.is_numeric and each.distinct > 2]
    if not numeric:
        return []
    X = np.array([each.x[sample] for each in numeric])
    strengths = {}
    for first, x in zip(numeric, X):
        for i in np.flatnonzero(~(x[:_GLANCE] > X[:, :_GLANCE]).any(axis=1)).tolist():
            if (x < X[i]).any() and not (x > X[i]).any():
                strengths[_Candidate(first, numeric[i])] = np.mean(mixed[first] > mixed[numeric[i]])
    strongest = sorted(strengths, key=lambda each: -strengths[each])[:_SHORTLIST]
    return [each for each in strongest if strengths[each] >= least and not (each.first.x > each.second.x).any()]


def _implications(binned: Sequence[Binned], sample: NDArray[np.intp], least: float) -> list[_Candidate]:
    """The strongest on the sample, with at most one from each variable to each other. They have no conclusions yet."""
    scored = [each for each in _best_premises(binned, sample) if each[0] >= least]
    scored.sort(key=lambda each: -each[0])
    return [candidate for _, candidate in scored[:_SHORTLIST]]


def _best_premises(binned: Sequence[Binned], sample: NDArray[np.intp]) -> Iterator[tuple[float, _Candidate]]:
    """For each two variables, the premise on the first that rules out most of the second, and its strength."""
    bins = np.array([each.bins_of(each.x[sample]) for each in binned], np.intp)  # variable, row
    shares = np.array([np.bincount(row, minlength=BINS) for row in bins]) / len(sample)  # variable, bin
    is_numeric = np.array([each.is_numeric for each in binned])
    places = bins + BINS * np.arange(len(binned))[:, None]  # among the bins of all variables
    for i, first in enumerate(binned):
        together = np.zeros((BINS, len(binned) * BINS), np.float32)
        together[bins[i], places] = 1
        premises = first.premises()
        seen = (premises @ together > 0).reshape(len(premises), len(binned), BINS)
        seen[:, is_numeric] = hull(seen[:, is_numeric])
        strengths = (premises @ shares[i])[:, None] * (~seen * shares).sum(axis=2)  # premise, variable
        for j, best in enumerate(strengths.argmax(axis=0).tolist()):
            if j != i:
                yield strengths[best, j], _Candidate(first, binned[j], premises[best])


def _widened(candidate: _Candidate, is_held_out: Flags) -> _Candidate:
    """The implication with the narrowest conclusion that every row meets, and how the held-out rows fared."""
    assert candidate.premise is not None
    applies = candidate.premise[candidate.first.bins]
    bins = candidate.second.bins

    def conclusion_of(rows: Flags) -> Flags:
        seen = np.bincount(bins[rows], minlength=BINS) > 0
        return hull(seen) if candidate.second.is_numeric else seen

    excluded = ~conclusion_of(applies & ~is_held_out)[bins[applies & is_held_out]]
    return replace(candidate, conclusion=conclusion_of(applies), held_out=float(excluded.sum() / is_held_out.sum()))


def _cover(
    kinds: Sequence[Sequence[_Candidate]], excluded: Mapping[_Candidate, Flags], least: float
) -> list[_Candidate]:
    """Rules that exclude many mixed rows, each of which excludes some that no other does.

    Each of the `kinds` has its turn, in which the strongest rules are taken first.
    """
    chosen: list[_Candidate] = []
    for kind in kinds:
        taken = 0
        for candidate in sorted(kind, key=lambda each: -excluded[each].sum()):
            is_strong = excluded[candidate].mean() >= least
            if taken < MOST_RULES and is_strong and _is_news(candidate, chosen, excluded):
                chosen.append(candidate)
                taken += 1
    for candidate in reversed(chosen.copy()):  # later rules may imply an earlier one
        others = [each for each in chosen if each is not candidate]
        if not _only_by(candidate, others, excluded).any():
            chosen = others
    return chosen


def _is_news(candidate: _Candidate, chosen: Sequence[_Candidate], excluded: Mapping[_Candidate, Flags]) -> bool:
    """Whether most of what it excludes is left in by the chosen rules that speak of either of its variables."""
    related = [each for each in chosen if {each.first, each.second} & {candidate.first, candidate.second}]
    return bool(2 * _only_by(candidate, related, excluded).sum() > excluded[candidate].sum())


def _only_by(candidate: _Candidate, others: Sequence[_Candidate], excluded: Mapping[_Candidate, Flags]) -> Flags:
    """The mixed rows that it excludes and the others do not."""
    left = excluded[candidate].copy()
    for other in others:
        left &= ~excluded[other]
    return left
