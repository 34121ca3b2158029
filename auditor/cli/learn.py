"""audit learn: optimal quantile trees from a table."""

from __future__ import annotations

import json
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from auditor.cli import options
from auditor.cli.options import PATH
from auditor.errors import InputError, at

if TYPE_CHECKING:
    import pandas as pd

    from auditor.cli.learn_metrics import Metrics
    from qdl import QuantileTreeRegressor

FEWEST_ROWS = 10


@click.command()
@click.argument("data", type=PATH)
@click.option("--target", required=True, metavar="COLUMN", help="The column to predict.")
@click.option("-o", "--out", type=PATH, default="learned", show_default=True, metavar="DIR", help="Where to write.")
@click.option("--quantiles", default="100", show_default=True, help="A count, or a list such as 0.1,0.5,0.9.")
@click.option("--max-depth", default=3, show_default=True, help="The most tests on a path.")
@click.option("--min-support", type=int, help="The fewest rows in a leaf. By default 20, or one per quantile.")
@click.option(
    "--leaf", type=click.Choice(["optimal", "linear"]), default="optimal", show_default=True, help="The leaf rule."
)
@click.option("--bins", default=5, show_default=True, help="How many parts a numeric column is cut into.")
@click.option("--holdout", default=0.2, show_default=True, help="The share of rows kept back for the metrics.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Chooses those rows.")
@click.option("--ignore", multiple=True, metavar="COLUMN", help="Leave a column out. Can be repeated.")
@click.option("--category", multiple=True, metavar="COLUMN", help="Read a column's numbers as labels. Can be repeated.")
@click.option("--skip-missing-target", is_flag=True, help="Leave out the rows that have no target.")
@options.reading
@click.option("--time-limit", type=float, metavar="SECONDS", help="Then keep the best trees so far.")
@click.option(
    "--memory-limit", default=2000.0, show_default=True, metavar="MB", help="Likewise, for the search's cache."
)
@click.option("--jobs", "n_jobs", default=1, show_default=True, help="Threads. The trees do not depend on it.")
def learn(
    data: Path,
    target: str,
    out: Path,
    quantiles: str,
    holdout: float,
    seed: int,
    ignore: tuple[str, ...],
    category: tuple[str, ...],
    missing: tuple[str, ...],
    skip_missing_target: bool,
    decimal: str | None,
    encoding: str | None,
    sheet: str | None,
    **settings: Any,
) -> None:
    """Learn an optimal tree for each quantile of a column of DATA.

    Writes model.json, which every other command reads; metrics.json, measured on held-out rows; and trees.html.
    """
    import numpy as np

    from auditor.cli.learn_metrics import RowCounts, measure
    from auditor.cli.learn_page import page
    from auditor.files import write_whole
    from auditor.model.model import Model
    from auditor.model.notes import print_note
    from auditor.report.progress import Progress
    from auditor.tables.table import read_frame
    from qdl import QuantileTreeRegressor

    if not 0 < holdout < 1:
        raise InputError(f"--holdout must lie strictly between 0 and 1, such as 0.2, and {holdout} does not")
    trees = QuantileTreeRegressor(_quantiles(quantiles), **settings)
    if blocked := [path for path in (out, *out.parents) if path.is_file()]:
        raise InputError(f"{blocked[0]}: this is a file; give --out a folder")
    frame = read_frame(
        data,
        missing,
        expect=[target],
        text=category,
        unused=ignore,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
        tell=print_note,
    )
    with at(data), Progress().compiling():
        X, y = _features_and_target(frame, target, ignore, skip_missing_target)
        held_count = max(1, round(holdout * len(y)))
        held = np.random.default_rng(seed).permutation(len(y)) < held_count
        _fit(trees, X[~held], y[~held])
    model = Model(trees.to_model())
    rows = RowCounts(training=len(y) - held_count, held_out=held_count, skipped=len(frame) - len(y))
    metrics = measure(trees, X[held], y[held], sha256=model.sha256, rows=rows, seed=seed)
    write_whole(out / "model.json", [model.canonical])
    write_whole(out / "metrics.json", [json.dumps(metrics.to_json(), indent=1).encode(), b"\n"])
    write_whole(out / "trees.html", [page(trees, metrics, X[~held], X[held], y[held]).encode()])
    _summarise(metrics, out)
    if trees.stopped_ == "interrupt":
        raise KeyboardInterrupt


def _quantiles(text: str) -> int | list[float]:
    try:
        if text.strip().isdecimal():
            return int(text)
        return sorted(float(part) for part in text.split(","))
    except ValueError:
        raise InputError(f"--quantiles must be a count, or a list such as 0.1,0.5,0.9, not {text!r}") from None


def _features_and_target(
    frame: pd.DataFrame, target: str, ignore: tuple[str, ...], skip_missing: bool
) -> tuple[pd.DataFrame, pd.Series[float]]:
    """X and y for the rows that have a target.

    All rows are checked here, before any are held out, so that a message can give a row's number in the table.
    """
    from auditor.model.columns import Header
    from auditor.model.notes import counted, numbered, print_note

    header = Header(frame.columns)
    target_place, *ignored_places = [header.find(name) for name in (target, *ignore)]
    if target_place is None:
        raise header.absent([target])
    y = frame[header.names[target_place]]
    ignored = [header.names[place] for place in ignored_places if place is not None]
    X = frame.drop(columns=[header.names[target_place], *ignored])
    _check_target(y, skip_missing)
    _check_features(X)
    if skipped := y.index[y.isna()].tolist():
        print_note(
            f"left out {counted(len(skipped), 'row')} without the target {y.name!r} ({numbered('row', skipped)})"
        )
    return X[y.notna()], y.dropna().astype(float)


def _check_target(y: pd.Series[Any], skip_missing: bool) -> None:
    from qdl.estimator import MOST_TARGET

    if y.dtype.kind not in "iuf":
        raise InputError(f"the target {y.name!r} holds labels, not numbers; choose a numeric column")
    if not skip_missing and y.isna().any():
        raise InputError(
            f"row {y.isna().argmax()}: the target {y.name!r} is missing; "
            f"--skip-missing-target leaves out such rows ({y.isna().sum()} in all)"
        )
    huge = y.abs() >= MOST_TARGET
    if huge.any():
        raise InputError(
            f"row {huge.argmax()}: the target {y.name!r} is beyond ±{MOST_TARGET:g}; correct or rescale it"
        )
    if y.count() < FEWEST_ROWS:
        raise InputError(f"too few rows: {y.count()} have a target, and learning and testing need {FEWEST_ROWS}")


def _check_features(X: pd.DataFrame) -> None:
    from qdl.binarise import MOST_CATEGORIES

    if X.columns.empty:
        raise InputError("no column is left to predict the target from")
    for name, count in X.select_dtypes("category").nunique().items():
        if count > MOST_CATEGORIES:
            raise InputError(
                f"column {name!r} has {count:,} categories, and the limit is {MOST_CATEGORIES}; "
                "if it holds ids or dates, leave it out with --ignore"
            )


def _fit(trees: QuantileTreeRegressor, X: pd.DataFrame, y: pd.Series[float]) -> None:
    """Fit with a progress bar. Ctrl-C is held back if it leaves trees, so that they can be written first."""
    from rich.console import Console
    from rich.progress import Progress
    from sklearn.exceptions import ConvergenceWarning

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar, warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the summary says it
        task = bar.add_task("starting", total=1)
        trees.progress = lambda stage, share: bar.update(task, description=stage, completed=share)
        try:
            trees.fit(X, y)
        except ValueError as error:
            raise InputError(str(error)) from None
        except KeyboardInterrupt:
            if not hasattr(trees, "trees_"):
                raise


def _summarise(metrics: Metrics, out: Path) -> None:
    verdict = "optimal" if metrics.optimal else f"the best so far, NOT proven optimal ({metrics.stopped})"
    click.echo(f"{len(metrics.quantiles)} tree(s) from {metrics.rows.training:,} rows: {verdict}")
    losses = {"MQE": metrics.held_out.mqe, "NLL": metrics.held_out.nll, "CRPS": metrics.held_out.crps}
    measured = ", ".join(f"{name} {loss:.6g}" for name, loss in losses.items() if loss is not None)
    click.echo(f"On {metrics.rows.held_out:,} held-out rows: {measured}")
    for entry in metrics.coverage:
        low, high = entry.quantiles
        click.echo(f"  quantiles {low:g} to {high:g} cover {entry.covered:.1%}, mean width {entry.mean_width:.6g}")
    click.echo(f"Wrote model.json, metrics.json and trees.html in {out}")
