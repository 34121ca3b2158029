"""An MLflow folder as the model of a case: from `audit init` to the check of its evidence."""

import hashlib
import json

import xgboost

from tests.support.cases import audit
from tests.support.importing import NUMBERS, table


def test_the_evidence_is_tied_to_the_file_in_the_folder(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame, y = table(rows=20)
    frame[NUMBERS].to_csv("rows.csv", index=False)
    for name, sign in (("model", 1), ("other", -1)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "MLmodel").write_text("flavors:\n  xgboost:\n    data: model.ubj\n")
        fitted = xgboost.XGBRegressor(n_estimators=2, max_depth=2, n_jobs=1).fit(frame[NUMBERS], sign * y)
        fitted.save_model(f"{name}/model.ubj")
    assert audit(capsys, "init", "model", "rows.csv")[0] == 0
    assert audit(capsys, "import", "model", "-o", "model/model.ubj")[0] == 2

    digest = hashlib.sha256((tmp_path / "model/model.ubj").read_bytes()).hexdigest()
    checks = [{"name": "range", "bound": {"at_most": 100}}]
    case = {"version": 1, "model": {"file": "model", "sha256": digest}, "data": "rows.csv", "checks": checks}
    (tmp_path / "pinned.yaml").write_text(json.dumps(case))
    assert audit(capsys, "run", "pinned.yaml", "--jobs", 1)[0] == 0
    assert audit(capsys, "verify", "evidence", "--case", "pinned.yaml")[0] == 0
    for model in ("model", "model/MLmodel", "model/model.ubj"):
        status, out, _ = audit(capsys, "verify", "evidence", "--model", model)
        assert status == 0 and "other bytes" not in out
    assert audit(capsys, "verify", "evidence", "--model", "other")[0] == 4
