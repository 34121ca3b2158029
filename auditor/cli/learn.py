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
    from auditor.cli.learn_rows import Sample
    from qdl import QuantileTreeRegressor


@click.command()
@click.argument("data", type=PATH)
@click.option("--target", required=True, metavar="COLUMN", help="The column to predict.")
@click.option("-o", "--out", type=PATH, default="learned", show_default=True, metavar="DIR", help="Where to write.")
@click.option("--quantiles", default="100", show_default=True, help="A count, or a list such as 0.1,0.5,0.9.")
@click.option(
    "--base",
    type=click.Choice(["curves", "pairs"], case_sensitive=False),
    help="Carry the trend by a curve per column, or by those and a few maps of two columns. Far more accurate.",
)
@click.option("--max-maps", default=6, show_default=True, help="For --base pairs.")
@click.option("--weight", metavar="COLUMN", help="Weigh the rows by this column, such as exposure.")
@click.option("--max-depth", default=3, show_default=True, help="The most tests on a path.")
@click.option("--min-support", type=int, help="The fewest rows in a leaf. By default 20, or one per quantile.")
@click.option(
    "--leaf", type=click.Choice(["optimal", "linear"]), default="optimal", show_default=True, help="The leaf rule."
)
@click.option("--bins", default=5, show_default=True, help="How many parts a numeric column is cut into.")
@click.option("--holdout", default=0.2, show_default=True, help="The share of rows kept back for the metrics.")
@click.option("--calibrate", default=0.0, metavar="SHARE", help="Keep back this share too, to calibrate intervals.")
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
    weight: str | None,
    holdout: float,
    calibrate: float,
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
    from auditor.cli.learn_metrics import measure
    from auditor.cli.learn_page import page
    from auditor.cli.learn_rows import divide, read_sample
    from auditor.cli.learn_words import summary
    from auditor.files import write_whole
    from auditor.model.model import Model
    from auditor.model.notes import print_note
    from auditor.report.progress import Progress
    from auditor.tables.table import read_frame
    from qdl import QuantileTreeRegressor

    if not 0 < holdout < 1:
        raise InputError(f"--holdout must lie strictly between 0 and 1, such as 0.2, and {holdout} does not")
    if not 0 <= calibrate < 1 - holdout:
        raise InputError(
            f"--calibrate must be a share, such as 0.2, that leaves rows to learn from; {calibrate} is not"
        )
    levels = _quantiles(quantiles)
    if calibrate and (levels if isinstance(levels, int) else len(levels)) == 1:
        raise InputError("--calibrate is for intervals, and one quantile makes none; give --quantiles two or more")
    trees = QuantileTreeRegressor(levels, **settings)
    if blocked := [path for path in (out, *out.parents) if path.is_file()]:
        raise InputError(f"{blocked[0]}: this is a file; give --out a folder")
    frame = read_frame(
        data,
        missing,
        expect=[target] if weight is None else [target, weight],
        text=category,
        unused=ignore,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
        tell=print_note,
    )
    with at(data), Progress().compiling():
        sample = read_sample(frame, target, weight, ignore, skip_missing_target)
        rows = divide(sample, holdout, calibrate, seed)
        try:
            _fit(trees, rows.training)
            if calibrate:
                trees.calibrate(*rows.calibration)
            model = Model(trees.to_model())
            metrics = measure(trees, rows, sha256=model.sha256, skipped=len(frame) - len(sample.y), seed=seed)
        except ValueError as error:
            raise InputError(str(error)) from None
    write_whole(out / "model.json", [model.canonical])
    write_whole(out / "metrics.json", [json.dumps(metrics.to_json(), indent=1).encode(), b"\n"])
    write_whole(out / "trees.html", [page(trees, metrics, rows).encode()])
    click.echo("\n".join([*summary(metrics), f"Wrote model.json, metrics.json and trees.html in {out}"]))
    if trees.stopped_ == "interrupt":
        raise KeyboardInterrupt


def _quantiles(text: str) -> int | list[float]:
    try:
        if text.strip().isdecimal():
            return int(text)
        return sorted(float(part) for part in text.split(","))
    except ValueError:
        raise InputError(f"--quantiles must be a count, or a list such as 0.1,0.5,0.9, not {text!r}") from None


def _fit(trees: QuantileTreeRegressor, training: Sample) -> None:
    """Fit with a progress bar. Ctrl-C is held back if it leaves trees, so that they can be written first."""
    from rich.console import Console
    from rich.progress import Progress
    from sklearn.exceptions import ConvergenceWarning

    from auditor.model.notes import print_note

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar, warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the summary says it
        warnings.showwarning = lambda message, *_: print_note(str(message))
        task = bar.add_task("starting", total=1)
        trees.progress = lambda stage, share: bar.update(task, description=stage, completed=share)
        try:
            trees.fit(*training)
        except KeyboardInterrupt:
            if not hasattr(trees, "trees_"):
                raise
