"""audit learn, from a table to the files that it writes."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from auditor.cli import learn_words
from auditor.cli.learn import learn
from auditor.cli.learn_metrics import measure
from auditor.cli.learn_rows import Division, Sample
from auditor.errors import InputError
from auditor.model.model import Model
from qdl import QuantileTreeRegressor
from tests.support.qdl_brute import pinball, walk

TAG = "<script>$a_$"


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"area": random.uniform(20, 90, 600).round(1), TAG: random.choice(["<b>old", "new"], 600)})
    X["rent"] = (9 * X.area + 300 * (X[TAG] == "new") + random.normal(0, 30, 600)).round(2)
    X.loc[::9, "area"] = np.nan
    return X


def run(folder, table, *options, **saving):
    folder.mkdir(exist_ok=True)
    table.to_csv(folder / "flats.csv", index=False, **saving)
    arguments = [
        str(folder / "flats.csv"),
        "--target",
        "rent",
        "--out",
        str(folder / "out"),
        "--max-depth",
        "2",
        *options,
    ]
    result = CliRunner().invoke(learn, arguments, catch_exceptions=False)
    return result, {path.name: path.read_bytes() for path in (folder / "out").iterdir()}


def test_the_metrics_are_those_of_the_written_model_on_the_held_out_rows(tmp_path, table):
    result, files = run(tmp_path, table, "--quantiles", "5")
    document, metrics = json.loads(files["model.json"]), json.loads(files["metrics.json"])
    assert (Model(document).canonical, Model(document).sha256) == (files["model.json"], metrics["model"])
    held, q = np.random.default_rng(0).permutation(600) < 120, np.array([0.1, 0.3, 0.5, 0.7, 0.9])
    predictions, y = np.array([walk(document, row) for row in table.to_dict("records")]), table[["rent"]].to_numpy()
    assert metrics["train_loss"] == pytest.approx(pinball(y[~held], predictions[~held], q))
    assert metrics["held_out"]["mqe"] == pytest.approx(pinball(y[held], predictions[held], q).mean() / 120)
    inside = (predictions.min(axis=1) <= table.rent) & (table.rent <= predictions.max(axis=1))
    assert metrics["coverage"][1]["covered"] == inside[held].mean()
    assert "5 tree(s) from 480 rows: optimal" in result.output
    page = files["trees.html"].decode()
    assert page.count('src="data:image/svg+xml') == page.count("src=") >= 4
    assert "&lt;script&gt;" in page and page.count("<script") == 1 and "<b>" not in page


def test_a_base_weights_and_calibration_each_use_their_own_rows(tmp_path, table):
    table["years"] = np.where(table.index % 7, np.random.default_rng(1).uniform(0.1, 1, 600), 0)
    options = "--quantiles", "0.1,0.9", "--base", "Pairs", "--weight", "YEARS", "--calibrate", "0.25"
    result, files = run(tmp_path, table, *options)
    document, metrics = json.loads(files["model.json"]), json.loads(files["metrics.json"])
    assert metrics["rows"] == {"training": 283, "held_out": 103, "skipped": 86, "calibration": 128}
    assert [feature["name"] for feature in document["features"]] == ["area", TAG]
    table = table[table.years > 0]
    turn, weights = np.random.default_rng(0).permutation(514), table.years.to_numpy()
    (margin,) = [margin for *ends, margin in document["conformal"]["intervals"] if ends == [0.1, 0.9]]
    low, high = np.sort([walk(document, row) for row in table.to_dict("records")]).T
    inside = ((low - margin <= table.rent) & (table.rent <= high + margin)).to_numpy()
    held, calibrating = turn < 103, (turn >= 103) & (turn < 231)
    assert 0.8 < np.average(inside[calibrating], weights=weights[calibrating]) < 0.83
    entry = metrics["coverage"][1]
    assert entry["covered"] == pytest.approx(np.average(inside[held], weights=weights[held]))
    luck = sum((weights[rows] ** 2).sum() / weights[rows].sum() ** 2 for rows in (held, calibrating))
    assert entry["margin_of_error"] == pytest.approx(1.96 * np.sqrt(0.8 * 0.2 * luck))
    assert [each["interpolated"] for each in metrics["coverage"]] == [True, False]
    assert "optimal, given a base of 2 curves" in result.output and "calibrated on 128 other rows" in result.output
    page = files["trees.html"].decode()
    assert "optimal given the base" in page and page.count(": effect ") == len(metrics["base"]["terms"])
    assert page.count("<script") == 1 and "<b>" not in page


@pytest.mark.parametrize(
    ("held_out", "verdict", "conclusion", "quantiles"),
    [
        (lambda y: y, "right", "cover what they should", "Every quantile has its share"),
        (lambda y: y - 3, "narrow", "do not rely on them", "0.1, is too high: 39.9%"),
        (lambda y: y / 2 + 2.5, "wide", "wider than they need be", "is too"),
        (lambda y: np.clip(y, 0.99, 8.99), "ties", "ties in the target", "Every quantile has its share"),
        (lambda y: y[::100], "right", "Too few rows", "Too few rows"),
    ],
)
def test_the_conclusion_follows_from_the_held_out_rows(held_out, verdict, conclusion, quantiles):
    def sample(y):
        return Sample(pd.DataFrame({"a": np.zeros(len(y))}), pd.Series(y), None)

    y = np.arange(1000) / 100  # whose quantiles are 0.99 and 8.99
    rows = Division(sample(y), sample(y[:0]), sample(held_out(y)))
    metrics = measure(QuantileTreeRegressor([0.1, 0.9]).fit(*rows.training), rows, sha256="", skipped=0, seed=0)
    assert metrics.coverage[-1].verdict == verdict
    assert conclusion in learn_words.conclusion(metrics)
    assert quantiles in learn_words.about_quantiles(metrics.worst_quantile)


def test_a_spreadsheets_copy_gives_the_same_files(tmp_path, table):
    options = "--quantiles", "0.9,0.1"
    saved = table.assign(id=[f"flat {i}" for i in range(600)])
    copy = run(
        tmp_path / "a", saved, *options, "--missing", "-200", "--ignore", "ID", sep=";", decimal=",", na_rep="-200"
    )
    assert copy[1] == run(tmp_path / "b", table, *options)[1]


def test_a_stopped_search_and_skipped_rows_are_reported(tmp_path, table):
    table.loc[:9, "rent"] = np.nan
    result, files = run(tmp_path, table, "--quantiles", "0.5", "--time-limit", "1e-9", "--skip-missing-target")
    metrics = json.loads(files["metrics.json"])
    assert (metrics["optimal"], metrics["stopped"], metrics["rows"]["skipped"]) == (False, "time_limit", 10)
    assert "NOT proven optimal" in result.output and b"not proven optimal" in files["trees.html"]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.assign(rent=t.rent.mask(t.index == 7)), [], "flats.csv: row 7: .* missing; --skip-missing-target"),
        (lambda t: t.assign(rent=t.rent.mask(t.index == 7, np.inf)), [], "row 7"),
        (lambda t: t.assign(rent=t.rent.mask(t.index == 7, 1e200)), [], "row 7: .* beyond"),
        (lambda t: t.assign(id=[f"flat {i}" for i in range(600)]), [], "'id' has 600 categories.*--ignore"),
        (lambda t: t[:5], [], "too few rows"),
        (lambda t: t, ["--min-support", "500"], "too few rows"),
        (lambda t: t[["rent"]], [], "no column is left"),
        (lambda t: t, ["--target", "rnt"], "did you mean 'rent'"),
        (lambda t: t, ["--ignore", "aera"], "did you mean 'area'"),
        (lambda t: t, ["--target", TAG], "holds labels"),
        (lambda t: t, ["--quantiles", "10,90"], "between 0 and 1"),
        (lambda t: t, ["--quantiles", "many"], "--quantiles must be"),
        (lambda t: t, ["--holdout", "nan"], "--holdout must"),
        (lambda t: t, ["--calibrate", "0.8"], "--calibrate must"),
        (lambda t: t, ["--calibrate", "0.005"], "3 rows are too few to calibrate"),
        (lambda t: t, ["--calibrate", "0.2", "--quantiles", "0.9"], "one quantile makes none"),
        (lambda t: t, ["--weight", "yeras"], "yeras"),
        (lambda t: t, ["--weight", "rent"], "both the target and the weight"),
        (lambda t: t, ["--weight", TAG], "weight .* holds labels"),
        (lambda t: t, ["--weight", "area"], "the weight 'area' is missing .* in row 0"),
        (lambda t: t.assign(years=t.index - 1), ["--weight", "years"], "the weight 'years' is negative in row 0"),
        (lambda t: t, ["--out", __file__], "this is a file"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(tmp_path, table, change, options, message):
    with pytest.raises(InputError, match=message):
        run(tmp_path, change(table), *options)
    assert not (tmp_path / "out").exists()
