"""E: the least interval, It, that holds the prediction for every input that a term covers."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from auditor.algorithms.context import Context
from auditor.evidence.certificate import Certificate, chain
from auditor.model.feature import Value
from auditor.model.score import Box
from auditor.model.space import Row
from auditor.model.term import Term
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Oracle, Peak


def peaks_evidence(
    context: Context, oracle: Oracle, term: Term, box: Box, peaks: tuple[Peak, ...], row: Row | None
) -> Certificate:
    """The part of a certificate that establishes a ceiling, and an attained value, for each direction."""
    space = context.space
    return Certificate(
        space,
        {"ceilings": [str(p.ceiling) for p in peaks], "attained": [str(p.value) for p in peaks]},
        [context.proof(oracle, box, {i: p.ceiling}, p.proof) for i, p in enumerate(peaks)],
        {"extremes": chain(space, [space.witness(p.witness, term, row) for p in peaks], row)},
    )


@dataclass(frozen=True, eq=False)
class Range:
    """[lower, upper] holds It, and is It when `exact`. The library's own result may deviate by `allowance` in score."""

    term: Term
    reason: str | None  # why it is not exact: timeout, nodes or interrupted
    _context: Context = field(repr=False)
    _output: int = field(repr=False)
    _peaks: tuple[Peak, ...] = field(repr=False)

    def _prediction(self, score: int) -> float:
        return self._context.space.model.link.of(self._context.space.grid.real(score))

    @property
    def lower(self) -> float:
        return self._prediction(-self._peaks[0].ceiling)

    @property
    def upper(self) -> float:
        return self._prediction(self._peaks[1].ceiling)

    @property
    def exact(self) -> bool:
        return all(peak.exact for peak in self._peaks)

    @property
    def imprecision(self) -> float:
        return self.upper - self.lower

    @property
    def allowance(self) -> float:
        return self._context.space.grid.allowance(self._output)

    @property
    def attained(self) -> tuple[float, float]:
        """The predictions at the two `witnesses`."""
        return self._prediction(-self._peaks[0].value), self._prediction(self._peaks[1].value)

    @property
    def witnesses(self) -> list[dict[str, Value]]:
        """The inputs with the lowest and the highest prediction found."""
        space = self._context.space
        return [space.named(space.witness(peak.witness, self.term)) for peak in self._peaks]

    @cached_property
    def certificate(self) -> Certificate:
        context, box = self._context, self._context.space.box(self.term)
        part = peaks_evidence(context, context.both_ways(self._output), self.term, box, self._peaks, None)
        claim = {"kind": "range", "term": self.term.to_json(), "output": self._output, **part.claim}
        return Certificate(context.space, claim, part.proofs, part.evidence)

    @property
    def units(self) -> str:
        """Under softmax one score does not fix a probability, so the range is that of the score."""
        return "score" if self._context.space.model.link.name == "softmax" else "output"


def evaluate(context: Context, term: Term, output: int, budget: Budget) -> Range:
    oracle, box = context.both_ways(output), context.space.box(term)
    peaks = (oracle.maximise(0, box, budget.share(0.5)), oracle.maximise(1, box, budget))
    return Range(term, None if all(p.exact for p in peaks) else budget.reason, context, output, peaks)
