"""The page that `audit learn` writes: one file, with its pictures inside, and no script but to pick a quantile."""

import base64
import hashlib
import io
import warnings
from importlib.resources import files
from typing import Any

import jinja2
import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure

from auditor.cli import learn_picker, learn_words
from auditor.cli.learn_metrics import Metrics
from auditor.cli.learn_rows import Division, Sample
from auditor.model.notes import counted
from qdl import QuantileTreeRegressor, plots

MOST_COMPARED = 1000  # the Jaccard matrix grows as the square of the quantiles
MOST_CURVES = 60
_CHART_INCHES = 3.7, 3.2  # as wide as a telephone, so that its text is not shrunk there
# Text stays text, which the browser's fonts draw, so what matplotlib's own fonts lack does not matter.
# The fixed salt makes the ids, and so the page, the same on every run.
_SVG_SETTINGS: dict[Any, str] = {"svg.fonttype": "none", "svg.hashsalt": "treeproof"}
_FONT_WARNINGS = "Glyph|Matplotlib currently does not support"


def page(trees: QuantileTreeRegressor, metrics: Metrics, rows: Division) -> str:
    """The page's HTML."""
    with warnings.catch_warnings(), matplotlib.rc_context(_SVG_SETTINGS):
        warnings.filterwarnings("ignore", _FONT_WARNINGS)
        pictures = {name: _embed(_narrowed(chart)) for name, chart in _charts(trees, metrics, rows).items()}
        base = _base(trees) if trees.base_ else {}
    choices = learn_picker.choices(trees)
    script = _source("learn_page.js")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.from_string(_source("learn_page.html")).render(
        base,
        metrics=metrics,
        pictures=pictures,
        trees=learn_picker.listings(trees),
        choices=choices,
        first_choice=learn_picker.first_choice(choices, len(trees.trees_)),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        words=learn_words,
        counted=counted,
        named=learn_picker.named,
    )


def _charts(trees: QuantileTreeRegressor, metrics: Metrics, rows: Division) -> dict[str, Figure]:
    charts = {"calibration": plots.plot_calibration(trees, *rows.held_out)}
    if len(trees.quantiles_) == 1:
        return charts
    X, y, _ = _examples(trees, rows.held_out)
    names = [f"row {row}" for row in X.index]
    charts["quantiles"] = plots.plot_quantiles(trees, X, y, names, metrics.target)
    if metrics.held_out.nll is not None:
        charts["density"] = plots.plot_density(trees, X, y, names, metrics.target)
    if len(trees.quantiles_) <= MOST_COMPARED:
        charts["jaccard"] = plots.plot_jaccard(trees, rows.training.X)
    return charts


def _examples(trees: QuantileTreeRegressor, held: Sample) -> Sample:
    """Three rows: with a low, a middle and a high prediction."""
    count = len(held.y)
    by_prediction = np.argsort(trees.predict(held.X).mean(axis=1), kind="stable")
    return held.where(np.isin(np.arange(count), by_prediction[[count // 10, count // 2, count * 9 // 10]]))


def _base(trees: QuantileTreeRegressor) -> dict[str, Any]:
    """The curves and maps, each with its picture, and the names of the columns that have no picture."""
    curves = trees.base_.curves
    with_curve = {curve.names[0] for curve in curves}
    return {
        "curves": [(curve, _embed(plots.plot_curve(trees, *curve.names))) for curve in curves[:MOST_CURVES]],
        "maps": [(term, _embed(plots.plot_map(trees, *term.names))) for term in trees.base_.maps],
        "undrawn": [curve.names[0] for curve in curves[MOST_CURVES:]],
        "flat": [column.name for column in trees.columns_ if column.name not in with_curve],
    }


def _source(name: str) -> str:
    return files("auditor.cli").joinpath(name).read_text("utf-8")


def _narrowed(chart: Figure) -> Figure:
    chart.set_size_inches(*_CHART_INCHES)
    return chart


def _embed(figure: Figure) -> str:
    """The figure as a data URL."""
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
