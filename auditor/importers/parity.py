"""Does the imported model predict what the deployed one does? Asked of the source library, or of a log."""

from __future__ import annotations

import importlib.util
import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from auditor.errors import InputError, at
from auditor.importers.columns import Array
from auditor.importers.ensemble import Answer, Predictor
from auditor.importers.isolation import CrashError, end_processes, isolated
from auditor.importers.judge import Judge
from auditor.importers.logged import compare_with_log
from auditor.importers.options import Options
from auditor.importers.probes import chosen_splits, plain_rows, probes
from auditor.importers.releases import dotted, installed_release
from auditor.importers.source import Source, identify, reading
from auditor.importers.wrapping import wrapped_predictor
from auditor.model.feature import Feature
from auditor.model.model import Model
from auditor.model.predict import COMPILE_FROM, scores
from auditor.model.values import is_missing

MOST_WORK = 40_000_000  # splits probed × (trees + features)
_BATCH_VALUES = 4_000_000  # the most that the library is given, and gives back, in one call
_BATCH_PROBES = 100_000
QUICK_SPLITS = 50  # also the most rows of the user's, and the most plain rows
QUICK_WORK = 100_000  # in place of MOST_WORK
# However few the rows, the file is read again and the library loads all of it. These sizes take about half a second.
QUICK_NODES = 60_000
QUICK_NODES_OF = {"LightGBM": 150_000, "CatBoost": 150_000}
_PLACE_IN_LOG = r"\[\d\d:\d\d:\d\d\] \S+:\d+: "  # XGBoost's time of day would make two runs' reports differ
_PACKAGES = {"onnx": "onnxruntime"}  # where the library to ask is not named as the kind of source is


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
        where = "every split"
        if self.splits_skipped:
            where = f"{self.splits - self.splits_skipped:,} of {self.splits:,} splits"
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
    quick: compare only a few rows and splits, and compile nothing.

    If the library cannot run a file, or crashes on it, that is a reason for no comparison, and not an error.
    """
    X = np.asarray([] if X is None else X, np.float64).reshape(-1, len(model.features))
    altered = np.zeros(len(X), bool) if altered is None else np.asarray(altered)
    is_mask = altered.dtype == bool or not len(X)  # an empty list has no type
    if altered.shape != (len(X),) or not is_mask:
        raise InputError(f"`altered` must hold true or false for each of the {len(X)} rows")
    rows = np.flatnonzero(_accepted(model, X) & np.logical_not(altered))
    result = _check(source, model, X, rows, quick)
    return replace(result, rows_altered=int(altered.sum()))


def check_frame(source: Any, model: Model, frame: Any, X: Array, altered: Array) -> None:
    """Compare a fitted scikit-learn model on the user's own frame, which X encodes. A mismatch is an InputError.

    `check_parity` shows the library our reading of the rows, and so cannot see where a column's type matters.
    """
    is_frame = hasattr(frame, "iloc") or hasattr(frame, "get_columns")
    is_fitted = model.source.get("library") == "scikit-learn" and "sha256" not in model.source
    has_options = set(model.source.get("options", {})) - {"categories"}
    rows = np.flatnonzero(_accepted(model, X) & ~altered)
    if not (is_frame and is_fitted and len(rows)) or has_options or (found := identify(source)).kind != "sklearn":
        return
    theirs = found.importer().predictions_on_frame(source, model, frame, rows)
    if theirs is None:
        return
    ours = scores(model, X[rows])
    low, high = Judge(model).prediction_limits(ours)
    if (wrong := ~((low <= theirs) & (theirs <= high)).all(axis=1)).any():
        first = wrong.argmax()
        raise InputError(
            f"{found.place}: on row {rows[first]} of this very frame, scikit-learn gives {theirs[first].tolist()} and "
            f"the imported model {model.link(ours)[first].tolist()}. scikit-learn treats float32 otherwise than "
            "float64, and None or a polars null otherwise than NaN. Give the frame, and deploy the model, with "
            "float64 numbers and with missing labels as they were in training"
        )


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
    if result.method == "none":
        newer = _untested(found)
        if newer:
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
    if hasattr(importer, "obstacle"):
        obstacle = importer.obstacle(source.content, quick)
        if obstacle:
            return Parity("none", library, reason=obstacle)
    package = _PACKAGES.get(source.kind, source.kind)
    if importlib.util.find_spec(package) is None:
        return Parity("none", library, reason=f"{library} is not installed")
    try:
        return _compare(wrapped_predictor(source, model, library_predictor), library, model, X, rows, quick)
    except ImportError as error:  # such as that of a pipeline's last step
        return Parity("none", library, reason=f"{error.name or library} is not installed")
    except _LibraryError as error:
        reason = f"{_installed(library, package)} {error}"
        if _is_saved(source):  # which may come from another release, so that the library's failure says nothing of it
            return Parity("none", library, reason=reason + _saving_release(source))
        if quick:
            return Parity("none", library, reason=reason)
        raise InputError(reason) from None
    except InputError as difference:  # it may be ours or the library's, and only the release that saved it can tell
        saving = _saving_release(source) if _is_saved(source) else ""
        if not saving:
            raise
        raise InputError(f"{difference}. That is {_installed(library, package)}{saving}") from None
    finally:
        if len(model.nodes.feature) > QUICK_NODES:
            end_processes()


def _is_saved(source: Source) -> bool:
    """Whether it is a file or a document. A fitted object has its library in this process already."""
    return source.sha256 is not None or isinstance(source.content, dict)


def _installed(library: str, package: str) -> str:
    release = installed_release(package)
    return f"the installed {library} {dotted(release)}" if release else f"the installed {library}"


def _saving_release(source: Source) -> str:
    """A clause on the release that saved the file; nothing if the file does not name it, or it is the installed one."""
    importer = source.importer()
    release = importer.release(source.content) if hasattr(importer, "release") else None
    installed = dotted(installed_release(source.kind) or ())
    if release is None or f"{installed}.".startswith(f"{release}."):
        return ""
    return f"; the file is from {source.library} {release}, so install that to compare"


def _compare(predict: Predictor, library: str, model: Model, X: Array, rows: Array, quick: bool) -> Parity:
    trees = len(model.nodes.output)
    work_per_split = trees + len(model.features)
    batch_size = max(1, _BATCH_VALUES // (len(model.features) + len(model.outputs)))
    most_splits = MOST_WORK // work_per_split
    plain = plain_rows(model)
    if quick:
        # Batches stay too small to start the compiler. The limit on nodes leaves room for at least one row.
        batch_size = min(batch_size, (COMPILE_FROM - 1) // max(trees, 1))
        most_splits = min(QUICK_SPLITS, max(1, QUICK_WORK // work_per_split))
        rows = rows[:most_splits]
        plain = itertools.islice(plain, most_splits)

    judge = Judge(model)
    for first in range(0, len(rows), batch_size):
        part = rows[first : first + batch_size]
        judge.compare(X[part], predict(X[part]), library, part)

    chosen = chosen_splits(model, most_splits)
    seeds = X[rows] if len(rows) else np.zeros((1, len(model.features)))
    around_splits = (row for _, row in probes(model, seeds, chosen))
    probe_count = 0
    for batch in _batches(itertools.chain(plain, around_splits), min(batch_size, _BATCH_PROBES)):
        judge.compare(batch, predict(batch), library)
        probe_count += len(batch)

    splits = int((model.nodes.feature >= 0).sum())
    return Parity(
        "library",
        library,
        rows=len(rows),
        probes=probe_count,
        largest_difference=judge.largest_difference,
        splits=splits,
        splits_skipped=splits - int(chosen.sum()),
    )


def check_logged(model: Model, X: Array, logged: Any, output: int | str | None = None) -> Parity:
    """Compare with a column of logged predictions or class labels, as text or numbers. Empty cells are skipped."""
    X = np.asarray(X, np.float64)
    cells = np.asarray(logged, object)
    if cells.shape != X.shape[:1]:
        raise InputError(f"there must be one logged prediction for each of the {len(X)} rows")
    filled = np.array([not is_missing(cell) for cell in cells], bool)
    rows = np.flatnonzero(_accepted(model, X) & filled)
    if not len(rows):
        raise InputError("no row has a logged prediction")
    difference = compare_with_log(model, X[rows], cells[rows], rows, output)
    return Parity("logged", rows=len(rows), largest_difference=difference)


def _batches(rows: Iterable[Array], size: int) -> Iterator[Array]:
    rest = iter(rows)
    while batch := list(itertools.islice(rest, size)):
        yield np.array(batch)


def _accepted(model: Model, X: Array) -> Array:
    """A mask of the rows that the library takes. The rest are reported where they are used."""
    least, greatest = np.transpose([_encoded_range(feature) for feature in model.features])
    takes_missing = [feature.missing for feature in model.features]
    return np.asarray(np.where(np.isnan(X), takes_missing, (least <= X) & (greatest >= X)).all(axis=1))


def _encoded_range(feature: Feature) -> tuple[float, float]:
    if feature.numeric:
        return feature.accepted
    unseen = len(feature.categories)
    return 0, (unseen if feature.other else unseen - 1)


@contextmanager
def _calling() -> Iterator[None]:
    """Turn whatever the source library raises into a _LibraryError."""
    try:
        with np.errstate(all="ignore"):
            yield
    except (InputError, ImportError, MemoryError):
        raise
    except CrashError:
        raise _LibraryError("crashes on this model") from None
    except Exception as error:  # each library has errors of its own
        cause = re.sub(_PLACE_IN_LOG, "", str(error).strip().partition("\n")[0])
        raise _LibraryError(f"cannot run this model: {cause:.300}") from None


def library_predictor(source: Source, model: Model) -> Predictor:
    """The importer's way of asking its library, with scores and predictions as float64 rows × outputs."""
    with _calling():
        options = Options.checked(**model.source.get("options", {}))
        make = source.importer().predictor
        if _is_saved(source):
            predict = isolated(source.kind, make, source.content, options, model)
        else:
            predict = make(source.content, options, model)

    def shaped(rows: Array) -> Answer:
        with _calling():
            raw, linked, decisions = predict(rows)
            shape = len(rows), len(model.outputs)
            if linked is not None:
                linked = np.asarray(linked, np.float64).reshape(shape)
            return Answer(np.asarray(raw, np.float64).reshape(shape), linked, decisions)

    return shaped
