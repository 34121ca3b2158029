"""The claim that no pair goes from at most one cut-off to at least another."""

from dataclasses import dataclass
from typing import Any

from auditor.trusted.claims.evidence import Established, Evidence
from auditor.trusted.claims.pairs import Pair, read_pairs
from auditor.trusted.goals import limit_on
from auditor.trusted.reading import PROVEN, REFUTED, item, listed, need, real
from auditor.trusted.space import Input, Score, Space


@dataclass(frozen=True)
class Jump(Established):
    term: Any
    vary: list[str]
    outputs: list[int]
    cutoffs: list[float]
    pair: Pair | None  # one that jumps
    high_side: int | None  # of that pair

    @property
    def status(self) -> int:
        return REFUTED if self.pair else PROVEN

    @property
    def shown_input(self) -> Input | None:
        return self.pair[0] if self.pair else None


def check_jump(space: Space, evidence: Evidence, term: Any, vary: Any, outputs: Any, cutoffs: Any) -> Jump:
    """In the library, no pair has one side at most the lower cut-off and the other at least the higher; or one does.

    A side may meet a limit unless its signed score is above `sure`, and surely meets it up to `safe`. With one model,
    a fall is the rise of the swapped pair, so there is no proof for falls.
    """
    pairs = read_pairs(space, evidence, term, vary)
    low, high = map(real, listed(cutoffs, 2))
    need(low < high, "the cut-offs are out of order")
    for side, output in enumerate(listed(outputs, 2)):
        item(space.model(side).outputs, output)
    one_model = len(space.models) == 1
    need(not one_model or outputs[0] == outputs[1], "the outputs are malformed")

    for high_side, low_side in ((0, 1), (1, 0)):
        above = Score(1, high_side, outputs[high_side])
        below = Score(-1, low_side, outputs[low_side])
        at_least = limit_on(space, above._replace(sign=-1), high)
        at_most = limit_on(space, below._replace(sign=1), low)
        if pairs.witnesses:
            (pair,) = listed(pairs.witnesses, 1)
            if -space.value((above,), *pair) <= at_least.safe and -space.value((below,), *pair) <= at_most.safe:
                return Jump(term, vary, outputs, [low, high], pair, high_side)
        elif high_side == 1 or not one_model:
            limits = [-at_least.sure - 1, -at_most.sure - 1]
            evidence.prove(
                [(above,), (below,), (above, below)], [*limits, sum(limits) + 1], pairs.region, pairs.pairing
            )
    need(not pairs.witnesses, "the witnesses do not jump")
    return Jump(term, vary, outputs, [low, high], None, None)
