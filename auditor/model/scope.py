"""Which inputs a question ranges over, beyond the cells of its box. All of this file carries the truth."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from auditor.model.links import Links, RealPoint
from auditor.model.regions import Region, ranges_of
from auditor.model.score import Box
from auditor.model.space import Row, Space
from auditor.model.spans import Ends
from auditor.model.term import Term
from auditor.model.variable import Numbers


class Around(NamedTuple):
    """The inputs that moves reach from one row."""

    row: Row
    box: Box
    ranges: Mapping[int, Ends]


@dataclass(frozen=True, eq=False)
class Scope:
    links: Links
    near: Sequence[Around] | None = None  # if given, only the inputs around these rows
    ranges: Mapping[int, Ends] = field(default_factory=dict)  # where a term cuts cells
    orders: Mapping[int, int] = field(default_factory=dict)
    like: Row | None = None  # a witness keeps what values it can of this row

    @classmethod
    def of(cls, space: Space) -> Scope:
        """The whole of a space."""
        links = space.links or Links(space.variables)
        if space.near is None:
            return cls(links)
        pairs = zip(space.near.rows, space.near.terms(space))
        return cls(links, [Around(row, space.box(term), ranges_of(term, space.variables)) for row, term in pairs])

    def paired(self, twins: Mapping[int, int]) -> Scope:
        """The same for both inputs of a pair."""
        return replace(self, links=self.links.paired(twins))

    def within(self, term: Term, like: Row | None = None) -> Scope:
        return replace(self, ranges=ranges_of(term, self.links.variables), like=like)

    def region(self, box: Box) -> Region:
        return Region(box, self.ranges, self.orders)

    def holds(self, region: Region, real: RealPoint) -> bool:
        return region.holds(real, self.links.twins)

    def parts_near_rows(self, region: Region) -> Iterator[tuple[Region, Row]]:
        """The region's part around each row, with that row. Those that leave a variable no cell are left out."""
        variables = self.links.variables
        for around in self.near or ():
            count = len(around.box)  # twins stay as they are
            box = tuple(map(int.__and__, region.box, around.box)) + region.box[count:]
            if not all(box):
                continue
            part = Region(box, {**region.ranges, **around.ranges}, region.orders)
            for v in region.ranges.keys() & around.ranges.keys():
                part = part.within(v, variables[v], Numbers(*region.ranges[v], missing=True))
            if all(part.box):
                yield part, around.row
