"""The page that `audit learn` writes: one file, with its pictures inside and no script."""

import base64
import io
import math
import warnings
from importlib.resources import files
from typing import Any

import jinja2
import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from auditor.cli.learn_metrics import Metrics
from qdl import QuantileTreeRegressor, plots, reading
from qdl.reading import Zone

MOST_PICTURES = 6  # the widest zones get a picture; every zone gets its text
MOST_DRAWN_NODES = 255
MOST_COMPARED = 1000  # the Jaccard matrix grows as the square of the quantiles
# Text stays text, which the browser's fonts draw, so what matplotlib's own fonts lack does not matter.
# The fixed salt makes the ids, and so the page, the same on every run.
_SVG_SETTINGS: dict[Any, str] = {"svg.fonttype": "none", "svg.hashsalt": "treeproof"}
_FONT_WARNINGS = "Glyph|Matplotlib currently does not support"


def page(
    trees: QuantileTreeRegressor, metrics: Metrics, training: pd.DataFrame, X: pd.DataFrame, y: "pd.Series[float]"
) -> str:
    """The page's HTML. X and y are the held-out rows."""
    compared = 1 < len(trees.quantiles_) <= MOST_COMPARED
    zones = reading.zones(trees, training) if compared else _spaced_zones(trees)
    with warnings.catch_warnings(), matplotlib.rc_context(_SVG_SETTINGS):
        warnings.filterwarnings("ignore", _FONT_WARNINGS)
        pictures = {"calibration": _embed(plots.plot_calibration(trees, X, y))}
        if compared:
            pictures["jaccard"] = _embed(plots.plot_jaccard(trees, training))
        if metrics.held_out.nll is not None:
            pictures["density"] = _embed(_density_figure(trees, X, y))
        drawn = {zone: _embed(plots.plot_tree(trees, zone.quantile)) for zone in _zones_to_draw(trees, zones)}
    shown = [(zone, drawn.get(zone), reading.tree_text(trees, zone.quantile)) for zone in zones]
    return _template().render(metrics.to_json(), pictures=pictures, zones=shown)


def _spaced_zones(trees: QuantileTreeRegressor) -> list[Zone]:
    """A few evenly spaced quantiles, each as a zone of its own, for when the trees are not compared."""
    step = math.ceil(len(trees.quantiles_) / MOST_PICTURES)
    return [Zone(quantile, quantile, quantile) for quantile in trees.quantiles_[::step]]


def _zones_to_draw(trees: QuantileTreeRegressor, zones: list[Zone]) -> list[Zone]:
    """The widest zones whose trees are small enough for a picture."""
    small = []
    for zone in zones:
        _, tree = reading.tree_at(trees, zone.quantile)
        if len(tree.test) <= MOST_DRAWN_NODES:
            small.append(zone)
    return sorted(small, key=lambda zone: zone.high - zone.low, reverse=True)[:MOST_PICTURES]


def _density_figure(trees: QuantileTreeRegressor, X: pd.DataFrame, y: "pd.Series[float]") -> Figure:
    """The densities of three rows: with a low, a middle and a high prediction."""
    by_prediction = np.argsort(trees.predict(X).mean(axis=1), kind="stable")
    rows = np.unique(by_prediction[[len(X) // 10, len(X) // 2, len(X) * 9 // 10]])
    names = [f"row {row}" for row in X.index[rows]]
    return plots.plot_density(trees, X.iloc[rows], y.iloc[rows], names, str(y.name))


def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.from_string(files("auditor.cli").joinpath("learn_page.html").read_text("utf-8"))


def _embed(figure: Figure) -> str:
    """The figure as a data URL."""
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
