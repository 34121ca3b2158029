"""Does the imported model predict what the deployed one does? Asked of the source library, or of a log."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from auditor.errors import InputError, at, some_of
from auditor.importers.columns import Array
from auditor.importers.ensemble import UNIT, Answer, Predictor
from auditor.importers.probes import chosen_splits, plain_rows, probes
from auditor.importers.source import Options, Source, as_label, identify, reading
from auditor.model.feature import LARGEST, Feature
from auditor.model.grid import Grid
from auditor.model.model import Model
from auditor.model.predict import COMPILE_FROM, scores
from auditor.model.values import Labels, is_missing, number

MOST_WORK = 40_000_000  # splits probed × (trees + features)
_BATCH = 4_000_000  # values
QUICK_SPLITS = 50  # also the most rows of the user's, and the most plain rows
QUICK_WORK = 100_000  # in place of MOST_WORK
# However few the rows, the file is read again and the library loads all of it. These sizes take about half a second.
QUICK_NODES = 60_000
QUICK_NODES_OF = {"LightGBM": 150_000, "CatBoost": 150_000}


class _LibraryError(InputError):
    """The source library is installed, but fails on this model."""


@dataclass(frozen=True)
class Parity:
    """A comparison that passed, or the reason that none was made."""

    method: str  # "library", "logged" or "none"
    library: str | None = None
    rows: int = 0
    probes: int = 0
    largest_difference: float = 0.0  # in scores against a library, and in predictions against a log
    reason: str | None = None
    splits: int = 0
    splits_skipped: int = 0  # left without probes, in a model too large for all
    rows_altered: int = 0  # left out, as they were respelled or taken as unseen

    def __str__(self) -> str:
        if self.method == "none":
            return f"not compared with the source library or with logged predictions: {self.reason}"
        if self.method == "logged":
            return f"matches {self.rows:,} logged predictions (largest difference {self.largest_difference:.2g})"
        where = (
            f"{self.splits - self.splits_skipped:,} of {self.splits:,} splits" if self.splits_skipped else "every split"
        )
        sentence = (
            f"matches {self.library} on {self.rows:,} rows and on {self.probes:,} probes around {where} "
            f"(largest difference {self.largest_difference:.2g})"
        )
        if self.rows_altered:
            rows = "1 row that was" if self.rows_altered == 1 else f"{self.rows_altered:,} rows that were"
            sentence += f"; not compared on {rows} respelled or taken as unseen"
        return sentence


def check_parity(
    source: Any, model: Model, X: Array | None, *, altered: Array | None = None, quick: bool = False
) -> Parity:
    """Compare with the source library on X and on both sides of every split. A mismatch is an InputError.

    X: encoded rows, or None for probes alone.
    altered: per row, whether it was respelled or taken as unseen on its way into X. The library would be shown our
        reading of such a row and not the user's, so a match would prove nothing: it is left out, and counted.
    quick: compare only a few rows and splits, and compile nothing. If the library cannot run the model, that is a
        reason for no comparison, and not an error.
    """
    X = np.asarray([] if X is None else X, np.float64).reshape(-1, len(model.features))
    altered = np.zeros(len(X), bool) if altered is None else np.asarray(altered)
    if altered.shape != (len(X),) or (len(X) and altered.dtype != bool):
        raise InputError(f"`altered` must hold true or false for each of the {len(X)} rows")
    result = _check(source, model, X, np.flatnonzero(_accepted(model, X) & np.logical_not(altered)), quick)
    return replace(result, rows_altered=int(altered.sum()))


def _check(source: Any, model: Model, X: Array, rows: Array, quick: bool) -> Parity:
    most_nodes = QUICK_NODES_OF.get(model.source.get("library", ""), QUICK_NODES)
    if quick and len(model.nodes.feature) > most_nodes:  # even reading the file again would take too long
        return Parity("none", reason=f"the model has more than {most_nodes:,} nodes, too many for a quick comparison")
    found = identify(source)
    if found.kind == "treeproof":
        return Parity("none", reason="the model is in treeproof's own format, which no other library reads")
    library = "onnxruntime" if found.kind == "onnx" else found.library
    with at(found.place):
        if found.sha256 and model.source.get("sha256") not in (None, found.sha256):
            raise InputError("the file has changed since the model was imported from it")
        result = _attempt(found, library, model, X, rows, quick)
    if result.method == "none" and (newer := _untested(found)):
        return replace(result, reason=f"{result.reason}, and {newer}")
    return result


def untested_release(source: Any) -> str | None:
    """A sentence if the source is from a newer release of its library than its importer was tested on, or None.

    As with `str(parity)`, it starts in lower case and has no full stop.
    """
    return _untested(identify(source))


def _untested(source: Source) -> str | None:
    if source.kind == "treeproof":
        return None
    with reading(source):
        sentence: str | None = source.importer().untested(source.content)
    return sentence


def _attempt(source: Source, library: str, model: Model, X: Array, rows: Array, quick: bool) -> Parity:
    """The comparison on these rows of X and on probes, or the reason that there is none."""
    importer = source.importer()
    if hasattr(importer, "obstacle") and (reason := importer.obstacle(source.content, quick)):
        return Parity("none", library, reason=reason)
    try:
        return _compare(library_predictor(source, model), library, model, X, rows, quick)
    except ImportError:
        return Parity("none", library, reason=f"{library} is not installed")
    except _LibraryError as error:
        if not quick:
            raise
        return Parity("none", library, reason=str(error))


def _compare(predict: Predictor, library: str, model: Model, X: Array, rows: Array, quick: bool) -> Parity:
    trees = len(model.nodes.output)
    size = max(1, _BATCH // (len(model.features) + len(model.outputs)))
    most_splits = MOST_WORK // (trees + len(model.features))
    plain = plain_rows(model)
    if quick:
        size = min(size, (COMPILE_FROM - 1) // max(trees, 1))  # at least 1, given the limit on nodes
        most_splits = min(QUICK_SPLITS, max(1, QUICK_WORK // (trees + len(model.features))))
        rows = rows[:most_splits]
        plain = itertools.islice(plain, most_splits)
    judge = _Judge(model)
    for first in range(0, len(rows), size):
        part = rows[first : first + size]
        judge.compare(X[part], predict(X[part]), library, part)
    chosen = chosen_splits(model, most_splits)
    seeds = X[rows] if len(rows) else np.zeros((1, len(model.features)))
    around_splits = (row for _, row in probes(model, seeds, chosen))
    count = 0
    for batch in _batches(itertools.chain(plain, around_splits), size):
        judge.compare(batch, predict(batch), library)
        count += len(batch)
    splits = int((model.nodes.feature >= 0).sum())
    return Parity("library", library, len(rows), count, judge.largest, None, splits, splits - int(chosen.sum()))


def check_logged(model: Model, X: Array, logged: Any, output: int | str | None = None) -> Parity:
    """Compare with a column of logged predictions or class labels, as text or numbers. Empty cells are skipped."""
    X, cells = np.asarray(X, np.float64), np.asarray(logged, object)
    if cells.shape != X.shape[:1]:
        raise InputError(f"there must be one logged prediction for each of the {len(X)} rows")
    rows = np.flatnonzero(_accepted(model, X) & np.array([not is_missing(cell) for cell in cells], bool))
    if not len(rows):
        raise InputError("no row has a logged prediction")
    judge, ours = _Judge(model), scores(model, X[rows])
    classes = Labels(model.classes)
    decisions = [classes.find(cell) for cell in cells[rows]] if model.classes else [None]
    if None not in decisions:
        if (wrong := judge.wrong_decisions(ours, np.array(decisions))).any():
            raise InputError(
                f"row {rows[wrong][0]}: the log has the class {cells[rows][wrong][0]!r}, but the model picks another"
            )
        return Parity("logged", rows=len(rows))
    if model.classes and (label := next((c for c in cells[rows] if _is_label(c) and classes.find(c) is None), None)):
        raise InputError(
            f"the log has {label!r:.40}, but the model's classes are {some_of(list(map(str, model.classes)))}; "
            "a file may hold only their codes, so log those or a probability"
        )
    column, values = model.output(output), np.empty(len(rows))
    for i, row in enumerate(rows.tolist()):
        with at(f"row {row}: the logged prediction"):
            values[i] = number(cells[row])
            if not np.isfinite(values[i]):
                raise InputError("it is not a finite number")
    low, high = (limit[:, column] for limit in judge.prediction_limits(ours))
    margin, predictions = _logging_error(cells[rows], values), model.link(ours)[:, column]
    if len(wrong := np.flatnonzero((values < low - margin) | (values > high + margin))):
        raise InputError(
            f"row {rows[wrong[0]]}: the log has {values[wrong[0]]}, but the model predicts {predictions[wrong[0]]}; "
            f"{len(wrong)} of {len(rows)} rows differ. Check that this model and these columns made the log"
        )
    return Parity("logged", rows=len(rows), largest_difference=float(np.abs(values - predictions).max()))


def _is_label(cell: object) -> bool:
    return isinstance(cell, str) and not any(map(str.isdigit, cell))


def _logging_error(cells: Array, values: Array) -> Array:
    """Half a unit of the last digit. A cell may have lost its trailing zeros, so the whole column is asked."""
    written = [
        Decimal(cell.strip() if isinstance(cell, str) else repr(v).removesuffix(".0"))
        for cell, v in zip(cells, values.tolist())
    ]
    digits = max(len(d.as_tuple().digits) for d in written)
    last = min(int(d.as_tuple().exponent) for d in written)
    places = np.array([max(last, d.adjusted() + 1 - digits) if d else last for d in written], np.float64)
    # Nine digits or fewer may be the shortest spelling of a float32.
    return np.asarray(
        0.5 * 10.0 ** places.clip(-400, 300) + np.abs(values) * UNIT["float32" if 6 < digits <= 9 else "float64"] * 2
    )


def _batches(rows: Iterable[Array], size: int) -> Iterator[Array]:
    rest = iter(rows)
    while batch := list(itertools.islice(rest, min(size, 100_000))):
        yield np.array(batch)


def _accepted(model: Model, X: Array) -> Array:
    """The rows that the library takes. The rest are reported where they are used."""
    largest = np.array(
        [LARGEST[f.precision] if f.numeric else len(f.categories) - (not f.other) for f in model.features]
    )
    return np.asarray(np.where(np.isnan(X), [f.missing for f in model.features], np.abs(X) <= largest).all(axis=1))


@contextmanager
def _calling(source: Source) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except (InputError, ImportError):
        raise
    except Exception as error:  # each library has errors of its own
        cause = str(error).strip().partition("\n")[0]
        raise _LibraryError(f"{source.library}'s own library cannot run this model: {cause:.300}") from None


def library_predictor(source: Source, model: Model) -> Predictor:
    with _calling(source):
        predict = source.importer().predictor(source.content, Options.checked(**model.source.get("options", {})), model)

    def shaped(rows: Array) -> Answer:
        with _calling(source):
            raw, linked, decisions = predict(rows)
            shape = len(rows), len(model.outputs)
            linked = None if linked is None else np.asarray(linked, np.float64).reshape(shape)
            return Answer(np.asarray(raw, np.float64).reshape(shape), linked, decisions)

    return shaped


class _Judge:
    """What the library may answer, given our scores: they may differ by δ and by the rounding of our own sum."""

    def __init__(self, model: Model) -> None:
        grid, trees = Grid(model), np.bincount(model.nodes.output, minlength=len(model.outputs))
        self.model, self.largest = model, 0.0
        self.margin = (
            np.array([grid.allowance(o) for o in range(len(trees))]) + trees * UNIT["float64"] * model.magnitude
        )

    def prediction_limits(self, ours: Array) -> tuple[Array, Array]:
        link, precision = self.model.link, self.model.precision
        if link.name == "softmax":
            factor = np.exp(2 * self.margin.max())
            low, high = link(ours) / factor, link(ours) * factor
        else:
            low, high = link(ours - self.margin), link(ours + self.margin)
        floor = link.error(Fraction(0), precision)
        slope = float(link.error(Fraction(1), precision) - floor)
        largest = LARGEST.get(precision, LARGEST["float64"])  # beyond it, the library's exp overflows
        low, high = np.minimum(low, largest), np.where(high > largest, np.inf, high)
        return low - slope * np.abs(low) - float(floor), high + (slope and slope * np.abs(high)) + float(floor)

    def wrong_decisions(self, ours: Array, picked: Array) -> Array:
        low, high = self.prediction_limits(ours)
        if len(self.model.outputs) == 1:
            return np.where(
                picked == 1, high[:, 0] < self.model.cutoff, (picked != 0) | (low[:, 0] > self.model.cutoff)
            )
        return np.asarray((picked < 0) | (high[np.arange(len(picked)), picked] < low.max(axis=1)))

    def compare(self, X: Array, answer: Answer, library: str, numbers: Array | None = None) -> None:
        def refuse(wrong: Array, what: str, theirs: Any, own: Any) -> None:
            if wrong.any():
                i = int(np.argwhere(wrong)[0, 0])
                place = f"row {numbers[i]}" if numbers is not None else _described(self.model.features, X[i])
                raise InputError(
                    f"the imported model differs from {library} at {place}: its {what} is {own[i].tolist()}, and "
                    f"{library} gives {np.asarray(theirs[i]).tolist()}. No proof about it would hold for the deployed "
                    "model; check the import options and the library's version"
                )

        ours = scores(self.model, X)
        difference = np.abs(ours - answer.scores)
        refuse(~(difference <= self.margin), "score", answer.scores, ours)
        self.largest = max(self.largest, float(difference.max()))
        if answer.predictions is not None:
            low, high = self.prediction_limits(ours)
            outside = ~((low <= answer.predictions) & (answer.predictions <= high))
            refuse(outside, "prediction", answer.predictions, self.model.link(ours))
        if answer.decisions is not None:
            labels, inverse = np.unique(answer.decisions, return_inverse=True)
            index = {str(label): i for i, label in enumerate(self.model.classes)}
            picked = np.array([index.get(str(as_label(label)), -1) for label in labels])[inverse]
            refuse(self.wrong_decisions(ours, picked), "prediction", answer.decisions, self.model.link(ours))


def _described(features: tuple[Feature, ...], row: Array) -> str:
    def value(feature: Feature, x: float) -> Any:
        return "missing" if np.isnan(x) else x if feature.numeric else (*feature.categories, "an unseen label")[int(x)]

    values = [f"{feature.name} = {value(feature, x)}" for feature, x in zip(features, row.tolist())]
    return f"the probe ({', '.join(values[:20])}{', ...' * (len(values) > 20)})"
