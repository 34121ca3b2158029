"""Reads a table for a space, and says how it agrees with the formulas and the rules."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

import numpy as np

from auditor.errors import at
from auditor.model.link_columns import breaking
from auditor.model.linked_rows import completed, features_named
from auditor.model.notes import Note, counted, note, numbered
from auditor.model.space import Space
from auditor.model.sparse import densified
from auditor.tables.table import Table, read_table


def read_for_space(source: Any, space: Space, **options: Any) -> Table:
    """A table with a column for each of the space's features, computed ones too. `options` are `read_table`'s."""
    source = densified(source, space.models, len(space.features), bool(space.groups))
    if not space.links:
        return read_table(source, space.features, groups=space.groups, **options)
    table = read_table(source, space.features, groups=space.groups, choose=partial(features_named, space), **options)
    with at(source) if isinstance(source, str | PathLike) else nullcontext():
        X, agreements = completed(space, table.features, table.X, table.place)
    notes = [agreement.note() for agreement in agreements]
    for rule, breaks in zip(space.links.rules, breaking(space, X)):
        notes.append(_note_on_rule(str(rule), np.flatnonzero(breaks).tolist(), len(X)))
    return replace(table, X=X, features=space.features, agreement=tuple(notes))


def _note_on_rule(rule: str, broken_by: list[int], rows: int) -> Note:
    fact = f"{rule}: checked against {counted(rows, 'row')}"
    if not broken_by:
        return note(f"{fact}, and none breaks it")
    fact += f"; the domain leaves out the {len(broken_by):,} that {'breaks' if len(broken_by) == 1 else 'break'} it"
    return Note(f"{fact} ({numbered('row', broken_by)})", redacted=fact)  # to break a rule is to have certain values
