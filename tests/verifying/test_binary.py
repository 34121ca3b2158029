"""A run may take a column to be 0 or 1 only where its case leads to that. Elsewhere it would hide changes that work."""

import json

import pytest

from auditor import run_case, verify
from auditor.questions.kinds.contrast import Contrast
from tests.support.bundles import judged

UP_A_LITTLE = {"moves": {"x": 0.9}}


def case_in(folder, feature=None, threshold=0.5, library="invented", contrast=UP_A_LITTLE):
    """The one row has x = 0, and reaches the target with any x above the threshold."""
    model = {
        "format": "treeproof-model",
        "version": 1,
        "source": {"library": library} if library else {},
        "features": [{"name": "x", "type": "numeric", "missing": False}],
        "outputs": [{"name": "points"}],
        "trees": [{"nodes": [["x", threshold], 0, 100]}],
    }
    case = {"version": 1, "model": "model.json", "data": "rows.csv", "features": {"x": feature or {}}}
    case["checks"] = [{"name": "advice", "contrast": {"to": {"at_least": 50}, **contrast}}]
    (folder / "model.json").write_text(json.dumps(model))
    (folder / "rows.csv").write_text("x\n0\n")
    (folder / "case.yaml").write_text(json.dumps(case))
    return folder / "case.yaml"


@pytest.mark.parametrize("threshold", [0.5, 0.99999997, 1.0000000180025095e-35])
@pytest.mark.parametrize("contrast", [UP_A_LITTLE, {"where": "x >= 1"}, {"moves": {"x": [1, None]}}])
def test_a_column_that_seems_to_be_0_or_1(threshold, contrast, tmp_path):
    report = run_case(case_in(tmp_path, threshold=threshold, contrast=contrast), jobs=1)
    status, printed = judged(report.folder)
    assert (status, "x can only be 0 or 1" in printed) == (0, True)


@pytest.mark.parametrize(
    "options",
    [
        {"feature": {"max": 10}},
        {"feature": {"min": 0, "max": 1}},
        {"threshold": 0.3},
        {"library": None},
        {"contrast": {"where": "x >= 2"}},
        {"contrast": {"moves": {"x": [0.6, 0.9]}}},
        {"contrast": {"moves": {"x": [0.6, 5]}, "where": "x <= 0.9"}},
    ],
    ids=str,
)
def test_a_run_that_narrows_another_column_to_prove_that_no_change_does_it(options, tmp_path, monkeypatch):
    case = case_in(tmp_path, **options)
    (honest,) = run_case(case, tmp_path / "honest", jobs=1).rows(0)
    assert honest["changes"] and "binary" not in honest

    with monkeypatch.context() as forging:
        forging.setattr(Contrast, "_binary_in", lambda self, row: ["x"])
        (forged,) = run_case(case, tmp_path / "forged", jobs=1).rows(0)
    assert forged["impossible"]
    found = verify(tmp_path / "forged", case=case)
    assert (found.status, "x cannot be taken to be 0 or 1" in found.messages[-1]) == ("invalid", True), found.messages
