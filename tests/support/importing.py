"""A small table, and a comparison of an imported model with its library that is fed as a user would feed it."""

import numpy as np
import pandas as pd

from auditor.importers import load_model
from auditor.importers.parity import check_parity
from auditor.model.grid import Grid
from auditor.model.predict import scores
from auditor.model.rows import encode_frame
from tests.support.libraries import scores_of_file

SOILS = ["silt", "clay", "peat", "NA", "sand"]
NUMBERS = ["slope", "net drift", "load"]
UNSEEN = "a label that no model has seen"


def table(missing=False, rows=300):
    """Three numbers (one often zero), a label and an integer code; and a target that depends on them all."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal([0, 50, 0], [1, 20, 1], (rows, 3)).round(2), columns=NUMBERS)
    frame.loc[random.random(rows) < 0.3, "load"] = 0.0
    frame["soil"] = random.choice(SOILS, rows, p=[0.4, 0.3, 0.2, 0.06, 0.04])
    frame["zone"] = random.integers(0, 6, rows)
    y = frame.slope + frame["net drift"] / 20 + 2 * (frame.load == 0) + frame.load
    y += 3 * frame.soil.isin(["clay", "sand"]) + 2 * frame.zone.isin([1, 4])
    for name in ["slope", "load", "soil"] if missing else []:
        gaps = random.random(rows) < 0.12
        frame.loc[gaps, name], y[gaps] = np.nan, y[gaps] + 2
    return frame, y.to_numpy()


def target(y, kind):
    ranks = y.argsort().argsort() / len(y)
    return {
        "real": y,
        "positive": np.exp(y / 4),
        "share": ranks,
        "binary": (ranks > 0.6).astype(int),
        "three": (ranks * 3).astype(int),
        "words": np.array(["low", "mid", "high"])[(ranks * 3).astype(int)],
        "yes/no": np.where(ranks > 0.6, "yes", "no"),
        "pair": np.column_stack([y, 100 - y**2]),
        "flags": np.column_stack([ranks > 0.3, ranks > 0.7]).astype(int),
    }[kind]


def around_thresholds(model, frame):
    """The frame, then its rows with one number moved to each threshold and to the floats on either side."""
    parts = [frame]
    for index, feature in enumerate(model.features):
        t = np.unique(model.nodes.number[model.nodes.feature == index])
        t = t[np.abs(t) < 1e30]
        if feature.numeric and len(t):
            values = np.repeat([np.nextafter(t, -np.inf), t, np.nextafter(t, np.inf)], 12)
            name = next(c for c in frame if feature.name in (c, c.replace(" ", "_")))
            parts.append(frame.sample(len(values), replace=True, random_state=index).assign(**{name: values}))
    return pd.concat(parts, ignore_index=True)


def assert_matches(source, frame, raw=None, linked=None, **options):
    """`raw` and `linked` take a DataFrame and call the library. They give the expected values, so one is needed."""
    assert raw or linked
    model = load_model(source, **options)
    rows = around_thresholds(model, frame)
    ours = scores(model, encode_frame(model.features, rows))
    allowance = np.array([Grid(model).allowance(output) for output in range(len(model.outputs))])
    assert allowance.max() < 1e-4 * model.magnitude
    if raw:
        ours_rounded = len(model.nodes.output) * 2.0**-53 * model.magnitude
        assert (np.abs(ours - np.reshape(raw(rows), ours.shape)) <= allowance + ours_rounded).all()
    if linked:
        theirs = np.reshape(linked(rows), (len(rows), -1))[:, -len(model.outputs) :]
        np.testing.assert_allclose(model.link(ours), theirs, rtol=1e-5, atol=1e-5)
    parity = check_parity(source, model, encode_frame(model.features, frame))
    assert (parity.method, parity.rows, parity.splits_skipped) == ("library", len(frame), 0)
    return model


def unnamed(frame):
    return frame.set_axis([f"f{i}" for i in range(frame.shape[1])], axis=1)


def picked(model, frame):
    """The classes that the model's own description says it picks."""
    predictions = model.link(scores(model, encode_frame(model.features, frame)))
    index = predictions[:, 0] > model.cutoff if len(model.outputs) == 1 else predictions.argmax(axis=1)
    return [model.classes[int(i)] for i in index]


def library_scores(path, model, X):
    """The source library's raw scores for encoded rows: rows × outputs. `model` gives only the names and labels."""
    columns = zip(model.features, np.transpose(X))
    return scores_of_file(path, pd.DataFrame({feature.name: as_given(feature, values) for feature, values in columns}))


def as_given(feature, values):
    """An encoded column as a user would hold it: numbers or labels, with NaN for missing."""
    if feature.numeric:
        return values
    unseen = UNSEEN if isinstance(feature.categories[0], str) else max(feature.categories) + 1
    labels = [*feature.categories, unseen]
    return [np.nan if np.isnan(index) else labels[int(index)] for index in values]
