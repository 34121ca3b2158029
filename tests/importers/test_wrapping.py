"""The options for what a deployment does around a model, against the library and the deployment's own arithmetic."""

from functools import cache

import lightgbm
import numpy as np
import pytest
import xgboost
from scipy.special import expit, logit
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.isotonic import IsotonicRegression

from auditor import Auditor, InputError, load_model, run_case, verify
from auditor.importers.parity import check_logged, check_parity
from auditor.model.grid import Grid
from auditor.model.predict import predict
from auditor.model.rows import encode_frame
from tests.support.cases import audit
from tests.support.importing import NUMBERS, table, target
from tests.support.pairs import confirm

FRAME, Y = table()
X = FRAME[NUMBERS]
BAD = target(Y, "binary")
SMALL = {"n_estimators": 6, "max_depth": 3, "n_jobs": 1}
EXPOSURE = np.random.default_rng(0).integers(1, 201, len(X)) / 100
CLAIMS = np.random.default_rng(0).poisson(EXPOSURE * target(Y, "positive"))
OFFSET = {"column": "years", "log": True, "min": 0.01, "max": 2}
POINTS = {"of": "score", "at": 600, "odds": 50, "double": 20}


@cache
def classifier(kind="boosted"):
    if kind == "forest":
        return RandomForestClassifier(**SMALL, random_state=0).fit(X, BAD)
    return xgboost.XGBClassifier(**SMALL).fit(X, BAD)


@cache
def frequency():
    return xgboost.XGBRegressor(objective="count:poisson", **SMALL).fit(X, CLAIMS, base_margin=np.log(EXPOSURE))


def imported(fitted, rows, expected, **options):
    model = load_model(fitted, **options)
    np.testing.assert_allclose(predict(model, rows)[:, 0], expected, rtol=2e-5, atol=1e-6)
    parity = check_parity(fitted, model, encode_frame(model.features, rows))
    assert (parity.method, parity.rows) == ("library", len(rows))
    return model


def in_points(bad):
    return 600 + 20 * (np.log2(np.float64(1) - bad) - np.log2(50 * bad.astype(float)))


@pytest.mark.parametrize(
    ("name", "undo", "version"),
    [
        ("log", np.exp, 1),
        ("log1p", np.expm1, 2),
        ("log2", np.exp2, 1),
        ("log10", lambda y: 10**y, 1),
        ({"mean": 900, "scale": 250}, lambda y: 900 + 250 * y, 1),
    ],
)
def test_a_transformed_target(name, undo, version):
    fitted = lightgbm.LGBMRegressor(**SMALL, verbose=-1).fit(X, Y / 4)
    assert imported(fitted, X, undo(fitted.predict(X)), target=name).version == version


@pytest.mark.parametrize("slope", [1.7, -1.7])
@pytest.mark.parametrize("of", ["score", "probability"])
def test_a_sigmoid_calibration(of, slope):
    fitted = classifier()
    f = fitted.predict(X, output_margin=True) if of == "score" else fitted.predict_proba(X)[:, 1]
    imported(fitted, X, expit(slope * f - 0.3), calibration={"of": of, "slope": slope, "intercept": -0.3})


@pytest.mark.parametrize("kind", ["boosted", "forest"])
def test_an_isotonic_calibration_with_a_cutoff(kind):
    p = classifier(kind).predict_proba(X)[:, 1].astype(float)
    noisy = np.random.default_rng(0).random(len(X)) < p
    isotonic = IsotonicRegression(out_of_bounds="clip").fit(p, noisy)
    points = {"of": "probability", "x": isotonic.X_thresholds_, "y": isotonic.y_thresholds_}
    model = load_model(classifier(kind), calibration=points, cutoff=0.3137)
    assert check_parity(classifier(kind), model, encode_frame(model.features, X)).method == "library"
    assert check_logged(model, encode_frame(model.features, X), isotonic.predict(p)).rows == len(X)
    decisions = [Auditor(model).explain(X.iloc[i], decision=True).decision for i in range(8)]
    assert decisions == (isotonic.predict(p[:8]) > 0.3137).tolist()


def test_points_keep_the_decision_and_need_no_new_version():
    fitted = classifier()
    model = imported(fitted, X, in_points(fitted.predict_proba(X)[:, 1]), points=POINTS)
    assert model.version == 1
    assert [Auditor(model).explain(X.iloc[i], decision=True).decision for i in range(8)] == list(fitted.predict(X[:8]))


def test_points_of_a_forest_need_limits():
    fitted, points = classifier("forest"), POINTS | {"of": "probability"}
    with pytest.raises(InputError, match="of: probability"):
        load_model(fitted, points=POINTS)
    with pytest.raises(InputError, match=r"infinite.*`min` and `max`"):
        load_model(fitted, points=points)
    with np.errstate(divide="ignore"):
        expected = np.clip(in_points(fitted.predict_proba(X)[:, 1]), 400, 560)
    model = imported(fitted, X, expected, points=points | {"min": 400, "max": 560})
    assert Auditor(model).bound(at_least=400, at_most=560).status == "proven"


def test_points_after_a_calibration():
    fitted = classifier()
    calibrated = expit(0.8 * logit(fitted.predict_proba(X)[:, 1].astype(float)) - 1)
    imported(
        fitted, X, in_points(calibrated), points=POINTS, calibration={"of": "score", "slope": 0.8, "intercept": -1}
    )


def test_an_exposure_replaces_the_base_of_xgboost_or_multiplies_its_result():
    rows = X.assign(years=EXPOSURE)
    as_margin = frequency().predict(X, base_margin=np.log(EXPOSURE))
    imported(frequency(), rows, as_margin, offset=OFFSET | {"base_margin": True})
    rates = xgboost.XGBRegressor(objective="count:poisson", **SMALL).fit(X, CLAIMS / EXPOSURE, sample_weight=EXPOSURE)
    model = imported(rates, rows, EXPOSURE * rates.predict(X), offset=OFFSET | {"base_margin": False})
    assert not any("do not cover an offset" in note for note in model.source["notes"])
    with pytest.raises(InputError, match="base_margin: true"):
        load_model(frequency(), offset=OFFSET)


@pytest.mark.parametrize("log", [False, True])
def test_any_offset_is_within_the_allowance_even_if_the_trees_read_its_column(log):
    fitted = lightgbm.LGBMRegressor(**SMALL, verbose=-1).fit(X, Y)
    offset = {"column": "net drift", "log": log, "min": 0.5, "max": 130}
    model = load_model(fitted, offset=offset, target="log" if log else None)
    rows = X.assign(**{"net drift": np.geomspace(0.5, 130, len(X))})
    offsets = np.log(rows["net drift"]) if log else rows["net drift"]
    errors = np.abs(predict(model, rows, raw=True)[:, 0] - fitted.predict(rows) - offsets)
    assert len(model.features) == 3 and Grid(model).allowance(0) / 3 < errors.max() <= Grid(model).allowance(0)


def test_an_offset_is_refused_where_adding_it_would_not_do_what_was_meant():
    with pytest.raises(InputError, match="only under an exp"):
        load_model(RandomForestRegressor(**SMALL, criterion="poisson").fit(X, CLAIMS), offset=OFFSET)
    logged = TransformedTargetRegressor(xgboost.XGBRegressor(**SMALL), func=np.log1p, inverse_func=np.expm1)
    with pytest.raises(InputError, match="takes no offset before its link"):
        load_model(logged.fit(X, CLAIMS), offset=OFFSET)


def test_a_bound_covers_exposures_between_the_steps(tmp_path):
    auditor = Auditor(load_model(frequency(), offset=OFFSET | {"base_margin": True}))
    where = "years <= 0.7531"
    top = auditor.evaluate(where).upper
    highest = X.iloc[[frequency().predict(X, base_margin=np.zeros(len(X))).argmax()]]
    reached = float(frequency().predict(highest, base_margin=np.log([0.7531]))[0])
    assert reached == pytest.approx(top, rel=0.002)
    assert auditor.bound(at_most=reached * 0.999999, where=where).status != "proven"
    found = auditor.bound(at_most=reached * 1.005, where=where)
    assert found.status == "proven"
    confirm(found, tmp_path)
    with pytest.raises(InputError, match=r"years.*0\.01"):
        auditor.explain(X.assign(years=3).iloc[0], within=1)


def test_the_steps_of_an_offset_are_never_passed_off_as_rounding(tmp_path):
    auditor = Auditor(load_model(frequency(), offset=OFFSET | {"base_margin": True}))
    for years in np.linspace(0.3, 1.7, 12) + 0.000137:  # the library's prediction moves by just 10%
        row = X.assign(years=years).iloc[0]
        assert auditor.robust(row, moves={"years": "10%"}, percent=10.02).status != "refuted"
        assert auditor.robust(row, moves={"years": "10%"}, percent=9.98).status != "proven"
    for percent, status in ((10.5, "proven"), (9.5, "refuted")):
        found = auditor.robust(row, moves={"years": "10%"}, percent=percent)
        assert found.status == status
        confirm(found, tmp_path)
    found = auditor.monotone("years", direction="decreasing", where="years >= 1.9995")  # one step
    assert found.status == "undecided"
    confirm(found, tmp_path)
    assert auditor.sensitivity("years", decision=True, cutoff=1e-9).status == "undecided"


def test_points_of_a_float32_probability_allow_for_its_rounding():
    # Each tree adds about 0.1 to a pure leaf, so the log-odds end near 14, where float32 has few probabilities left.
    steady = SMALL | {"n_estimators": 135, "learning_rate": 0.1, "min_child_weight": 0, "reg_lambda": 0}
    fitted = xgboost.XGBClassifier(**steady).fit(X, X.slope > 0)
    with np.errstate(divide="ignore"):
        deployed = in_points(fitted.predict_proba(X)[:, 1])
    model = load_model(fitted, points=POINTS | {"of": "probability", "min": -500, "max": 1500})
    assert check_logged(model, encode_frame(model.features, X), np.clip(deployed, -500, 1500)).largest_difference > 0.01
    unlimited = load_model(classifier(), points=POINTS | {"of": "probability"})
    assert Auditor(unlimited).sensitivity("slope", at_most=1000, exact=False).status == "proven"


def test_the_command_wraps_both_models_of_a_drift(tmp_path, capsys):
    classifier().save_model(path := tmp_path / "model.json")
    assert audit(capsys, "drift", path, path, "--decision", "--wrap", "cutoff: 0.3137")[0] == 0


def test_a_case_with_an_exposure_is_verified_against_its_files(tmp_path):
    frequency().save_model(tmp_path / "model.json")
    logged = frequency().predict(X, base_margin=np.log(EXPOSURE))
    X.assign(years=EXPOSURE, logged=logged)[:3].to_csv(tmp_path / "rows.csv", index=False)
    case = tmp_path / "case.yaml"
    text = """
version: 1
model: {file: model.json, offset: {column: years, log: true, min: 0.01, max: 2, base_margin: %s}}
data: {file: rows.csv, logged: logged}
checks:
  [{name: why, explain: {percent: 20}}, {name: steady, robust: {percent: 20, moves: {years: 5%%}}},
  {name: away, contrast: {within: 0.1}}, {name: longer, monotone: {feature: years, tolerance: 0.01, raw: true}}]
"""
    case.write_text(text % "true")
    assert run_case(case, tmp_path / "evidence", jobs=1).status == "proven"
    found = verify(tmp_path / "evidence", model=tmp_path / "model.json", case=case)
    assert found.exit_status == 0 and any('"base_margin": true' in message for message in found.messages)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": "log"}, "for a regressor"),
        ({"target": "sqrt"}, "log1p"),
        ({"calibration": {"of": "score", "slope": 1}}, "`slope` and `intercept`"),
        ({"calibration": {"of": "score", "x": [0, 1], "y": [1, 0]}}, "never fall"),
        ({"points": POINTS | {"odds": 0}}, "odds"),
        ({"cutoff": 8}, "one class"),
        ({"cutoff": 0.08, "points": POINTS}, "one class"),
        ({"points": POINTS | {"min": 500}}, "one class"),
        ({"cutoff": float("nan")}, "finite"),
        ({"offset": {"column": "years", "log": True, "min": 0, "max": 1}}, "above 0"),
        ({"offset": {"column": "years"}}, "min"),
    ],
)
def test_a_wrong_option_is_refused_with_its_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        load_model(classifier(), **options)
