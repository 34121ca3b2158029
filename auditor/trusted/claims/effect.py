"""The claim about the effect of one feature, with all else held."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from auditor.trusted.claims.evidence import Established, Evidence
from auditor.trusted.claims.pairs import Pair, read_pairs
from auditor.trusted.reading import PROVEN, UNDECIDED, fields, item, listed, need, steps_of, typed
from auditor.trusted.regions import Region
from auditor.trusted.space import Input, Score, Space, Sum, with_cells


class EffectBand(NamedTuple):
    """Changes are in steps of the grid. A band that has no pair has no ends."""

    values: Any  # as they were written
    ends: tuple[int, int] | None  # no change is less than the first, or more than the second
    reached: list[tuple[int, Pair]]  # each pair of witnesses with its change, the least first

    @property
    def exact(self) -> bool:
        return self.ends is None or (bool(self.reached) and self.ends == (self.reached[0][0], self.reached[-1][0]))


@dataclass(frozen=True)
class Effect(Established):
    term: Any
    feature: str
    start: Any
    output: int
    bands: list[EffectBand]
    allowance: int  # how far the library's own change can be from that of the integer scores
    blurred: bool

    @property
    def status(self) -> int:
        return UNDECIDED if self.blurred else PROVEN


def check_effect(
    space: Space, evidence: Evidence, term: Any, feature: Any, start: Any, output: Any, bands: Any
) -> Effect:
    """Take any pair whose first input has the value `start` of the feature, and whose second has a value of a band.

    Its fall in score is at most the band's first ceiling, and its rise at most the second. A band whose ceilings are
    null has no such pair.
    """
    pairs = read_pairs(space, evidence, term, [typed(feature, str)])
    item(space.model(0).outputs, output)
    need(len(space.models) == 1 and typed(bands, list), "an effect is of one model, on at least one band")
    v = space.index[feature]
    twin = pairs.pairing.twins[v]
    variable = space.variables[v]
    allowed = pairs.region.portion(v, variable)
    need(variable.is_within(variable.only(start), allowed), "the start is outside the term")
    from_start = pairs.region.having({v: variable.only(start)})

    filled: list[tuple[Region, list[int]]] = []
    found = []
    for band in bands:
        values, stated = fields(band, "values", "ceilings")
        portion = variable.common(allowed, variable.portion_of(values))
        need(portion.cells, "a band is outside the term")
        region = from_start.having({twin: portion})
        reached = changes_to_band(space, pairs.witnesses, feature, output, values)
        if stated is None:
            evidence.prove([], [], region, pairs.pairing)
            found.append(EffectBand(values, None, reached))
        else:
            fall, rise = map(steps_of, listed(stated, 2))
            filled.append((region, [fall, rise]))
            found.append(EffectBand(values, (-fall, rise), reached))

    all_bands = with_cells(from_start.box, twin, allowed.cells)  # so that they share a table of leaves
    for direction, sign in enumerate((-1, 1)):
        total: Sum = (Score(-sign, 0, output), Score(sign, 1, output))
        for region, ceilings in filled:
            evidence.prove([total], [ceilings[direction]], region, pairs.pairing, around=all_bands)

    need(all(x[feature] == start for x, _ in pairs.witnesses), "a witness does not begin at the start")
    need(sum(len(band.reached) for band in found) == len(pairs.witnesses), "a witness is not in exactly one band")
    return Effect(term, feature, start, output, found, 2 * space.delta(0, output), space.blurred)


def changes_to_band(space: Space, pairs: list[Pair], feature: str, output: int, values: Any) -> list[tuple[int, Pair]]:
    """The change of each pair whose second input has one of the values, the least first."""

    def change(x: Input, y: Input) -> int:
        return space.score(output, y) - space.score(output, x)

    within = [(change(x, y), (x, y)) for x, y in pairs if space.satisfies(y, {feature: values})]
    return sorted(within, key=lambda each: each[0])
