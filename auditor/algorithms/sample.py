"""Real rows, tried before any search: a counter-example from the data is quick, and the most convincing."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from auditor.model.pair import Pair
from auditor.model.score import Box, Ints, Point, Score
from auditor.model.space import Row, Space
from auditor.model.term import Term
from auditor.model.variable import Numbers, Variable, cells_in

Encoded = NDArray[np.float64]  # rows × `space.features`, from `encode_frame`
Merit = Callable[[Ints, Ints], Ints]  # of the rows' own scores (outputs × rows × 1) and the others' (… × cells)
NEVER = -(1 << 62)
_MOST_LINES, _CHUNK = 400_000, 1 << 19


@dataclass(frozen=True)
class RowCount:
    given: int
    tried: int  # those in the domain that satisfy `where`
    affected: int  # those that break the claim, by more than the library's rounding
    complete: bool = True  # otherwise the features had too many combinations, and were varied one at a time
    outside: int = 0  # those that the domain leaves out


class Found(NamedTuple):
    """The row with the highest merit."""

    merit: int
    point: Point  # of the pair
    place: int  # in the table
    row: Row


class Sample:
    """The rows that lie in the domain and satisfy a term, as cells."""

    def __init__(self, space: Space, term: Term, rows: Encoded) -> None:
        self._space, self._rows, self._box = space, rows, space.box(term)
        column = {f.name: i for i, f in enumerate(space.features)}
        points = np.empty((len(rows), len(space.variables)), np.int32)
        kept = np.ones(len(rows), np.bool_)
        for i, v in enumerate(space.variables):
            x = rows[:, [column[c] for c in v.one_hot or [v.name]]]
            points[:, i] = _numbers(v, x[:, 0]) if v.low else _labels(v, x)
            kept &= self.flags(i)[points[:, i]] & (points[:, i] >= 0)
            if isinstance(values := term.parts.get(v.name), Numbers):  # a term can cut a cell
                kept &= ~((x[:, 0] < values.low) | (x[:, 0] > values.high))
        self.index, self.points = np.flatnonzero(kept), points[kept]
        self._outside = int((points < 0).any(axis=1).sum())

    def flags(self, v: int) -> NDArray[np.bool_]:
        """Per cell, whether the term allows it."""
        return np.array([self._box[v] >> cell & 1 for cell in range(self._space.layout.size[v])], np.bool_)

    def values(self, score: Score) -> Ints:
        from auditor.model.lines import Lines

        return Lines(score)(self.points)[:, 0]

    def best(self, merits: Ints, above: int, complete: bool = True) -> tuple[RowCount, Found | None]:
        """Count the rows whose merit is above a limit, and pick the first with the most."""
        count = RowCount(len(self._rows), len(merits), int((merits > above).sum()), complete, self._outside)
        if not count.affected:
            return count, None
        i = int(merits.argmax())
        index = int(self.index[i])
        return count, Found(
            int(merits[i]), tuple(self.points[i].tolist()), index, self._space.decode(self._rows[index])
        )

    def pairs(
        self, pair: Pair, outputs: Sequence[Sequence[int]], merit: Merit, above: int, rising: bool = False
    ) -> tuple[RowCount, Found | None]:
        """Take each row as the first input, with its best second. `outputs` lists each side's."""
        from auditor.model.lines import Lines

        own = np.stack([self.values(pair.plain(0, o)) for o in outputs[0]])[:, :, None]
        merits, seconds = np.full(len(self.points), NEVER), self.points[:, list(pair.vary)]
        vary = sorted(pair.vary, key=lambda v: -self._box[v].bit_count())
        combinations = math.prod(self._box[v].bit_count() for v in vary[1:])
        complete = combinations <= min(max(_MOST_LINES // max(len(merits), 1), 4), 1000)
        lines: dict[int | None, list[Lines]] = {}
        for along, others in self._sweeps(vary, complete):
            if along not in lines:
                lines[along] = [Lines(pair.plain(1, o), along) for o in outputs[1]]
            size, allowed = lines[along][0].size, np.ones(1, np.bool_) if along is None else self.flags(along)
            if rising:
                allowed[self._space.variables[vary[0]].present :] = False  # missing is not higher
            step = max(_CHUNK // (size * len(own)), 1)
            for rows in (slice(start, start + step) for start in range(0, len(merits), step)):
                points = self.points[rows].copy()
                points[:, list(others)] = list(others.values())
                found = merit(own[:, rows], np.stack([line(points) for line in lines[along]]))
                higher = np.arange(size) > points[:, [along or 0]] if rising else True
                found = np.where(allowed & higher, found, NEVER)
                if along is not None:
                    points[:, along] = found.argmax(axis=1)
                better = (top := found.max(axis=1)) > merits[rows]
                merits[rows][better], seconds[rows][better] = top[better], points[better][:, list(pair.vary)]
        count, best = self.best(merits, above, complete)
        return count, best and best._replace(point=best.point + tuple(seconds[merits.argmax()].tolist()))

    def _sweeps(self, vary: list[int], complete: bool) -> Iterator[tuple[int | None, dict[int, int]]]:
        """The variable to run along, and the cells to give the others meanwhile."""
        box: Box = self._box
        if not vary or not complete:
            yield from ((v, {}) for v in vary or [None])  # type: ignore[list-item]
            return
        for cells in product(*(cells_in(box[v]) for v in vary[1:])):
            yield vary[0], dict(zip(vary[1:], cells))


def _numbers(v: Variable, x: Encoded) -> Ints:
    """Each value's cell, or -1 outside the domain."""
    cell = np.minimum(np.searchsorted(v.high, x), v.present - 1)
    inside = (np.take(v.low, cell) <= x) & (x <= np.take(v.high, cell)) & ((x == np.floor(x)) | (not v.integer))
    return np.where(inside, cell, np.where(np.isnan(x) & v.domain.missing, v.present, -1))


def _labels(v: Variable, x: Encoded) -> Ints:
    known, cell_of = v.feature.categories, {label: cell for cell, label in enumerate(v.labels)}
    other = -1 if not v.labels or v.labels[-1] in known else v.present - 1
    cells = np.array([*(cell_of.get(label, -1) for label in known), other, v.present if v.domain.missing else -1])
    if not v.one_hot:
        return cells[np.nan_to_num(x[:, 0], nan=-1).astype(np.intp)]
    hot = (x == 1).sum(axis=1)
    valid = (hot <= 1) & (hot + (x == 0).sum(axis=1) == len(known))
    return np.where(valid, cells[np.where(hot, x.argmax(axis=1), len(known))], -1)
