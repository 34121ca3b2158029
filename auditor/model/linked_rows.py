"""Users' rows under formulas. A computed column may be absent, and is then computed; otherwise it is compared.

A stated value that is within `TOLERANCE` of its formula's is replaced by that, since files lose digits. Any other is
kept, so that its row lies outside the domain.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from auditor.errors import InputError
from auditor.model.columns import Header, listed
from auditor.model.feature import Feature
from auditor.model.formula import Formula
from auditor.model.frames import frame_of, named_cells
from auditor.model.link_columns import followed
from auditor.model.notes import Note, Notes, counted, note, numbered, warn_of
from auditor.model.numbers import written
from auditor.model.rows import encode_row, encode_rows

if TYPE_CHECKING:
    from auditor.model.space import Space

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Place = Callable[[int], str]  # names a row in messages

TOLERANCE = 1e-6  # as a share of the formula's value
_DECIMALS_TRIED = range(-3, 13)
_SHARE_THAT_FITS = 0.9  # of the rows that disagree, for rounding to be suggested; programs round ties differently


@dataclass(frozen=True, eq=False)
class Agreement:
    """How one computed column compares with its formula."""

    name: str
    formula: Formula
    stated: Floats | None  # None if the rows have no such column
    results: Floats  # of the formula; infinite where it has no value
    faulty: NDArray[np.intp]  # the rows that state another value or, if there is no column, that get none

    def note(self) -> Note:
        rows, place = len(self.results), numbered("row", self.faulty) if len(self.faulty) else ""
        subject = f"{self.name} = {self.formula}"
        if self.stated is None:
            fact = f"{subject}: the table has no such column, so it was computed and could not be checked"
            if place:
                fact += f"; it has no value in {counted(len(self.faulty), 'row')}, and is left missing there"
            return note(fact, place=place)
        fact = f"{subject}: checked against {counted(rows, 'row')}"
        if not place:
            return note(f"{fact}, and none disagrees")
        fact += f"; the domain leaves out the {len(self.faulty):,} with another value"
        first = self.faulty[0]
        example = f"such as {_shown(self.stated[first])} for {_shown(self.results[first])}"
        return note(fact, [example], place, self._rounding())

    def refusal(self, place: Place) -> InputError:
        """The error for a column that mostly disagrees."""
        assert self.stated is not None
        first, rows = int(self.faulty[0]), len(self.results)
        numbers = f"has {_shown(self.stated[first])}, but {self.formula} gives {_shown(self.results[first])}"
        if rows == 1:
            cause = f"the row {numbers}"
        else:
            cause = f"{len(self.faulty):,} of {rows:,} rows disagree with its formula: {place(first)} {numbers}"
        remedy = self._rounding() or "correct the formula, or leave the column out to have it computed"
        return InputError(f"feature {self.name!r}: {cause}; {remedy}")

    def _rounding(self) -> str:
        """The advice to round the formula, if that would fit the column; otherwise nothing."""
        assert self.stated is not None
        if len(self.results) > 1 and self.stated[self.faulty].any():  # one number, or only zeros, fits by chance
            for decimals in _DECIMALS_TRIED:
                with np.errstate(all="ignore"):
                    wrong = ~_agree(self.stated, np.round(self.results, decimals))
                if wrong.sum() <= (1 - _SHARE_THAT_FITS) * len(self.faulty):
                    return f'the column is rounded, so write the formula as "round({self.formula}, {decimals})"'
        return ""


def encode_linked(space: Space, rows: Any, *, one_row: bool = False, keep_unseen: bool = False) -> Floats:
    """As `encode_rows` gives them, with a column for each of the space's features. `one_row` refuses a longer table."""
    features = _given_features(space, rows) if space.links else space.features
    if one_row:
        X = encode_row(features, rows, space.groups, keep_unseen=keep_unseen)[None]
    else:
        X = encode_rows(features, rows, space.groups, keep_unseen=keep_unseen)
    if not space.links:
        return X
    X, agreements = completed(space, features, X)
    notes = Notes(len(X))
    notes.found += [each.note() for each in agreements if len(each.faulty) and not one_row]
    warn_of(notes)
    return X


def completed(
    space: Space, features: Sequence[Feature], given: Floats, place: Place = "row {}".format
) -> tuple[Floats, list[Agreement]]:
    """From encoded rows that have only these `features`, the space's own; and how each formula agreed with them.

    A formula that disagrees with more than half of the rows is an error.
    """
    names = [feature.name for feature in features]
    X = np.full((len(given), len(space.features)), np.nan)
    X[:, [space.columns[name] for name in names]] = given
    all_results = followed(space, X)
    agreements = []
    for v in space.links.computed if space.links else ():
        variable, column = space.variables[v], space.column_of(v)
        results = all_results[:, column].copy()
        stated = X[:, column].copy() if variable.name in names else None
        taken = ~np.isinf(results) if stated is None else _agree(stated, results)
        X[taken, column] = results[taken]
        assert variable.formula
        agreement = Agreement(variable.name, variable.formula, stated, results, faulty=np.flatnonzero(~taken))
        if stated is not None and 2 * len(agreement.faulty) > len(X):
            raise agreement.refusal(place)
        agreements.append(agreement)
    return X, agreements


def features_named(space: Space, names: Sequence[Any]) -> Sequence[Feature]:
    """The space's features, without the computed ones that a table with these column names lacks."""
    if _are_positions(names):
        return _features_of_width(space, len(names))
    header = Header(names, reserved=space.columns)
    lacking = [feature for feature in space.features if header.find(feature.name) is None]
    computed = _computed_names(space)
    if absent := [feature.name for feature in lacking if feature in space.unused and feature.name not in computed]:
        raise InputError(f"a formula or a rule reads {listed(absent)}, but there is {header.absent(absent)}")
    return [feature for feature in space.features if feature.name not in computed or feature not in lacking]


def _given_features(space: Space, rows: Any) -> Sequence[Feature]:
    """The features that a user's row or rows give. Whatever is neither is left for the encoder to refuse."""
    if (cells := named_cells(rows)) is not None:
        return features_named(space, [name for name, _ in cells])
    if isinstance(rows, list | tuple) and (records := list(filter(None, map(named_cells, rows)))):
        return features_named(space, list(dict.fromkeys(name for cells in records for name, _ in cells)))
    if table := frame_of(rows):
        return features_named(space, table.names)
    shape = rows.shape if hasattr(rows, "shape") else np.array(rows, object).shape
    return _features_of_width(space, shape[-1]) if shape else space.features


def _are_positions(names: Sequence[Any]) -> bool:
    """Whether pandas or polars has only numbered the columns, as for an array."""
    places = range(len(names))
    return len(names) > 0 and list(names) in (list(places), [f"column_{i}" for i in places])


def _features_of_width(space: Space, width: int) -> Sequence[Feature]:
    """Those of an array: all of them, or the model's own, or all that are not computed, in that order of preference."""
    computed = _computed_names(space)
    inputs = [feature for feature in space.features if feature.name not in computed]
    used = space.features[: len(space.features) - len(space.unused)]
    if width == len(space.features):
        return space.features
    if width == len(used):
        if absent := [feature.name for feature in space.unused if feature.name not in computed]:
            raise InputError(
                f"a formula or a rule reads {listed(absent)}, which an array of the model's {width} columns lacks; "
                "give the rows with names, as a DataFrame or a dict"
            )
        return used
    return inputs if width == len(inputs) else space.features


def _computed_names(space: Space) -> set[str]:
    return {variable.name for variable in space.variables if variable.formula}


def _agree(stated: Floats, results: Floats) -> Flags:
    """For each row, whether both are missing, or both are numbers within the tolerance."""
    with np.errstate(all="ignore"):
        close = np.isfinite(results) & (np.abs(stated - results) <= TOLERANCE * np.abs(results))
    return np.asarray(close | (np.isnan(stated) & np.isnan(results)))


def _shown(number: float) -> str:
    if np.isnan(number):
        return "a missing value"
    return "no number" if np.isinf(number) else written(float(number))
