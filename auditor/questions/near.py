"""`near` confines a question about all inputs to those that given moves reach from some real row.

The certificates hold the rows. The question as `asked` binds them by their count and their hash, so that a report
carries no copy of the table, and yet no row can be dropped or altered unnoticed.
"""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from auditor.algorithms.context import Context
from auditor.errors import InputError, at
from auditor.evidence.manifest import compact
from auditor.model.moves import Move, Moves, Near
from auditor.model.space import Row, Space
from auditor.questions.moves import MOVES, moves_json, resolved_moves
from auditor.questions.question import Models, RowsDigest
from auditor.questions.records import Json
from auditor.questions.results import Input
from auditor.questions.spec import option
from auditor.tables.rows import Rows

GivenMoves = Mapping[str, float | str]
MOST_ROWS = 100_000
_MOST_VALUES = 1 << 24  # in the rows of a certificate, or the checker refuses it
_VALUES_PER_ROW = 16  # that it counts for a row besides its own


def near_option() -> Any:
    return option(MOVES, "Only inputs this close to a row of --rows, as in '*: 10%'.", "'NAME: HOW FAR'")


@dataclass(frozen=True)
class Neighbourhood:
    """The inputs that the moves reach from the rows that lie in the domain."""

    space: Space
    moves: Moves
    digest: RowsDigest
    near: Near | None  # None in a question that is rebuilt from evidence, which is worded but never answered

    def asked(self) -> Json:
        return {"moves": moves_json(self.moves), "rows": self.digest.size, "sha256": self.digest.sha256}

    def row_of(self, witness: Input) -> int:
        """The number of the first row from which the moves reach a witness."""
        assert self.near
        number = self.near.first_reaching(self.space, tuple(witness[name] for name in self.space.names))
        if number is None:
            raise RuntimeError("a witness is near no row; please report this case")
        return number


def read_near(given: GivenMoves | None, models: Models, about: str, vary: Sequence[str] = ()) -> Neighbourhood | None:
    """What a spec's `near` means in the space `about`, if it has one. The features in `vary` move freely."""
    if given is None:
        return None
    space = models.spaces[about]
    with at("near"):
        moves = _moves(space, given, vary)
    if models.redact_rows:
        raise InputError("`near` and `redact_rows` do not go together, since the certificate holds the rows")
    table = models.all_rows(about)
    if table is None:
        raise InputError("`near` needs real rows; name a table with `data` in a case, `--rows`, or `rows=` in Python")
    if isinstance(table, RowsDigest):
        return Neighbourhood(space, moves, table, None)
    _require_no_doubt(table)
    _require_some_rows(table)
    numbers, rows = _in_the_domain(table)
    return Neighbourhood(space, moves, _digest(numbers, rows), Near(moves, numbers, rows))


def confined(context: Context, neighbourhood: Neighbourhood | None) -> Context:
    """The context on which algorithms range over the neighbourhood, if there is one."""
    if neighbourhood is None:
        return context
    assert neighbourhood.near
    return context.near(neighbourhood.near)


def digest_of(table: Rows) -> RowsDigest:
    """Of the table's rows that lie in the domain."""
    _require_no_doubt(table)
    return _digest(*_in_the_domain(table))


def _moves(space: Space, given: GivenMoves, vary: Sequence[str]) -> Moves:
    """In the order of the variables."""
    moves: dict[str, Move | None] = dict(resolved_moves(space, given)) if given else {}
    named = {space.names[space.index(name)] for name in given if name != "*"}
    for name in vary:
        if name in named and moves[name] is not None:
            raise InputError(
                f"{name} is varied, so it takes any value of its domain; leave it out, or confine it with `where`"
            )
        moves[name] = None
    return {name: moves[name] for name in space.names if name in moves}


def _require_no_doubt(table: Rows) -> None:
    """No certificate can list such a row. But the inputs near it lie in the domain, so it must not be passed over."""
    if table.space.links and table.space.links.has_logarithms and table.doubtful.any():
        number = int(table.numbers[table.doubtful][0])
        raise InputError(
            f"`near` cannot cover row {number}: there the rounding of a logarithm decides the side of a threshold "
            f"for {table.space.links.doubt(table[number])}; write it with fewer logarithms if your code allows, as "
            "log(a / b) for log(a) - log(b), or leave such rows out"
        )


def _require_some_rows(table: Rows) -> None:
    count = len(table) - table.outside
    if count == 0:
        raise InputError(
            f"`near` needs real rows in the domain, and none of the {len(table):,} given lies in it; widen the domain"
        )
    most = min(MOST_ROWS, _MOST_VALUES // (len(table.space.variables) + _VALUES_PER_ROW))
    if count > most:
        raise InputError(
            f"`near` takes at most {most:,} rows, and {count:,} lie in the domain; give fewer or, in a case, take "
            "a `sample` under `data`"
        )


def _in_the_domain(table: Rows) -> tuple[list[int], list[Row]]:
    """The numbers and the values of those rows."""
    return table.numbers[table.inside].tolist(), [table.space.decode(encoded) for encoded in table.X[table.inside]]


def _digest(numbers: Sequence[int], rows: Sequence[Row]) -> RowsDigest:
    """The hash is that of the certificate's list of rows, as JSON without spaces."""
    listed = compact(list(zip(numbers, rows)))
    return RowsDigest(len(rows), hashlib.sha256(listed.encode()).hexdigest())
