"""A model against its export, which takes the codes of its labels: from the case to the check of its evidence."""

import json

import pytest

from tests.model.test_recoding import source_and_export
from tests.support.cases import audit


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("export_first", [False, True])
def test_the_evidence_is_tied_to_both_files(capsys, tmp_path, ordered, export_first):
    fitted, export, frame = source_and_export(ordered, [0, 0, 5, 5])
    files = [tmp_path / "source.txt", tmp_path / "export.onnx"]
    fitted.booster_.save_model(files[0])
    files[1].write_bytes(export.SerializeToString())
    if export_first:
        files.reverse()
        frame = frame.assign(soil=frame.soil.cat.codes, site=frame.site.cat.codes).set_axis(["f0", "f1", "f2"], axis=1)
    frame[:20].to_csv(tmp_path / "rows.csv", index=False)
    case = {
        "version": 1,
        "model": {"file": files[0].name, "previous": files[1].name},
        "data": "rows.csv",
        "features": {"*": {"integer": True, "missing": False}},
        "checks": [{"name": "same", "drift": {"decision": True}}],
    }
    (tmp_path / "case.yaml").write_text(json.dumps(case))
    reading = "of f1 read as" if export_first else "its soil read as the codes of silt, clay, peat, sand"
    status, out, _ = audit(capsys, "run", tmp_path / "case.yaml", "--jobs", 1)
    assert (status, reading in " ".join(out.split())) == (0, True)

    evidence = tmp_path / "evidence"
    status, out, _ = audit(capsys, "verify", evidence, "--model", files[0], "--previous", files[1])
    assert (status, reading in " ".join(out.split())) == (0, True)
    assert audit(capsys, "verify", evidence, "--case", tmp_path / "case.yaml")[0] == 0
    assert audit(capsys, "verify", evidence, "--previous", files[0])[0] == 4
