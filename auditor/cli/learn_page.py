"""The page that `audit learn` writes: one file, with its pictures inside and no script."""

import base64
import io
import warnings
from importlib.resources import files
from typing import Any

import jinja2
import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from qdl import QuantileTreeRegressor, plots, reading

MOST_PICTURES = 6  # the widest zones get a picture; every zone gets its text
MOST_DRAWN_NODES = 255
MOST_COMPARED = 1000  # the Jaccard matrix grows as the square of the quantiles


def page(
    trees: QuantileTreeRegressor,
    metrics: dict[str, Any],
    training: pd.DataFrame,
    X: pd.DataFrame,
    y: "pd.Series[float]",
) -> str:
    """X and y are the held-out rows."""
    levels = trees.quantiles_
    compared = 1 < len(levels) <= MOST_COMPARED
    zones = (
        reading.zones(trees, training)
        if compared
        else [reading.Zone(q, q, q) for q in levels[:: -(-len(levels) // MOST_PICTURES)]]
    )
    small = [zone for zone in zones if len(reading.tree_at(trees, zone.quantile)[1].test) <= MOST_DRAWN_NODES]
    widest = sorted(small, key=lambda zone: zone.low - zone.high)[:MOST_PICTURES]
    with warnings.catch_warnings(), matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "treeproof"}):
        warnings.filterwarnings(
            "ignore", "Glyph|Matplotlib currently does not support"
        )  # the browser's fonts draw the text
        pictures = {"calibration": _embed(plots.plot_calibration(trees, X, y))}
        if compared:
            pictures["jaccard"] = _embed(plots.plot_jaccard(trees, training))
        if metrics["held_out"]["nll"] is not None:
            ranked = np.argsort(trees.predict(X).mean(axis=1), kind="stable")
            rows = np.unique(ranked[[len(X) // 10, len(X) // 2, len(X) * 9 // 10]])
            names = [f"row {row}" for row in X.index[rows]]
            pictures["density"] = _embed(plots.plot_density(trees, X.iloc[rows], y.iloc[rows], names, str(y.name)))
        drawn = {zone: _embed(plots.plot_tree(trees, zone.quantile)) for zone in widest}
    source = files("auditor.cli").joinpath("learn_page.html").read_text("utf-8")
    template = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True).from_string(
        source
    )
    shown = [(zone, drawn.get(zone), reading.tree_text(trees, zone.quantile)) for zone in zones]
    return template.render(metrics, pictures=pictures, zones=shown)


def _embed(figure: Figure) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
