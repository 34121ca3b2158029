"""The commands: their output and their exit statuses."""

import json
import subprocess
import sys

import pytest

from auditor import load_model, schema
from auditor.algorithms import generate
from auditor.model.two_models import renamed
from tests.support.cases import EXPLAIN, HEAD, audit, loan_case, read
from tests.support.paths import CASES

MODEL, ROWS = CASES / "loan/loan.json", CASES / "loan/applicants.csv"
ROW_0 = ("explain", MODEL, ROWS, "--row", 0)


def test_predict(capsys):
    status, out, _ = audit(capsys, "predict", MODEL, ROWS)
    assert (status, out.split()[0]) == (0, "amount")
    assert list(map(float, out.split()[1:])) == [2000, -100, 1000, 2500, 1650, 750, 2500, 2250]


def test_import_keeps_its_options_and_never_overwrites_the_source(capsys, tmp_path):
    source = CASES / "diabetes/diabetes.json"
    assert audit(capsys, "import", source, "-o", tmp_path / "m.json", "--model-missing", -1)[0] == 0
    assert (tmp_path / "m.json").read_bytes() == load_model(source, missing=-1).canonical
    assert audit(capsys, "import", tmp_path / "m.json", "-o", tmp_path / "m.json")[0] == 2
    audit(capsys, "bounds", tmp_path / "m.json", "--nodes", 10, "--out", tmp_path)
    assert audit(capsys, "verify", tmp_path / "bounds.json", "--model", source)[0] == 0
    assert audit(capsys, "verify", tmp_path / "bounds.json", "--model", MODEL)[0] == 4


@pytest.mark.parametrize(
    ("flags", "literals", "bounds"),
    [
        (["--interval", 1500, 2500], ["income > 2000"], [1650, 2500]),
        (["--percent", 25, "--solver", "z3"], ["income > 2000"], [1650, 2500]),
        (["--decision", "--cutoff", 1600], ["income > 2000"], [1650, 2500]),
        (["--at-least", -100], [], [-100, 2500]),
        (["--at-least", 1500, "--feature", "income: {min: 2001}"], [], [1650, 2500]),
        (
            ["--within", 250, "--keep", "married"],
            ["income > 2000", "status is self-employed", "married is true"],
            [2000, 2250],
        ),
        (
            ["--within", 250, "--no-widen", "--drop", "married"],
            ["2000 < income ≤ 3000", "status is self-employed"],
            [2000, 2250],
        ),
    ],
)
def test_explain(capsys, tmp_path, flags, literals, bounds):
    status, out, _ = audit(capsys, *ROW_0, *flags, "--json", "--out", tmp_path)
    row = json.loads(out)
    assert (status, row["row"], row["literals"], row["bounds"]) == (0, 0, literals, bounds)
    report = schema.validator("report")
    report.evolve(schema={"$defs": report.schema["$defs"], "$ref": "#/$defs/ExplainResult"}).validate(row)
    assert audit(capsys, "verify", tmp_path / row["certificate"])[0] == 0
    assert all(literal in audit(capsys, *ROW_0, *flags)[1] for literal in [*literals, "float64", "Domain"])


def test_bounds(capsys):
    status, out, _ = audit(capsys, "bounds", MODEL, "--where", "income <= 1000", "--json")
    assert (status, *map(json.loads(out).get, ("lower", "upper", "exact"))) == (0, -100, 750, True)
    assert "exactly [-100, 2500]" in audit(capsys, "bounds", MODEL)[1]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "Usage"),
        (["expalin"], 2, "did you mean 'explain'"),
        (["run", ROWS], 2, "applicants.csv: this is not a case file"),
        (["run", CASES / "lending/limit.txt"], 2, "limit.txt: this is not a case file"),
        (["verify", CASES / "loan/case.yaml"], 4, "`audit run` makes the folder"),
        (["run", "absent.yaml"], 2, "absent.yaml: cannot read"),
        (["verify", "absent"], 4, "INVALID: absent: there is no such file"),
        (ROW_0, 2, "exactly one guarantee"),
        ([*ROW_0, "--within", "nan"], 2, "finite"),
        ([*ROW_0, "--at-most", 5], 2, "row 0 (line 2): the interval [-inf, 5] excludes"),
        ([*ROW_0, "--within", 1, "--row", 8], 2, "no row 8"),
        ([*ROW_0, "--within", 1, "--feature", "income: {max: 5}"], 2, "row 0 (line 2): income is 2200, outside"),
        ([*ROW_0, "--within", 1, "--feature", "income: {mx: 5}"], 2, "did you mean 'max'"),
        ([*ROW_0, "--within", 250, "--start", "income > 0"], 2, "does not explain"),
        ([*ROW_0, "--within", 250, "--timeout", 0], 3, "not proven minimal"),
        ([*ROW_0, "--decision", "--cutoff", 2000], 3, "Undecided"),
        (["bounds", MODEL, "--where", "incom > 1"], 2, "did you mean 'income'"),
        (["bounds", CASES / "diabetes/diabetes.json", "--nodes", 1], 3, "may not be tight"),
        (["predict", ROWS, MODEL], 2, "not a model"),
    ],
)
def test_failures(capsys, arguments, status, message):
    found, out, err = audit(capsys, *arguments)
    assert (found, message in out + err, "Traceback" in err) == (status, True, False), out + err


def test_a_crash_is_no_verdict(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr("auditor.algorithms.generate.explain", lambda *_, **__: 1 / 0)
    assert audit(capsys, "run", loan_case(tmp_path), "--jobs", 1)[0] == 70
    assert not (tmp_path / "evidence").exists()


def test_run_prints_a_summary_in_which_names_stay_text(capsys, tmp_path):
    case = loan_case(tmp_path, HEAD + EXPLAIN + '  - {name: "a\\nPROVEN \\e[2J", bound: {at_most: 0}}\n')
    status, out, _ = audit(capsys, "run", case)
    assert (status, read(tmp_path / "evidence/report.json")["status"]) == (1, "refuted")
    assert all(
        words in out for words in ("Parity", "Domain", "float64", r"REFUTED    a\nPROVEN \x1b[2J", "audit verify")
    )
    assert audit(capsys, *ROW_0, "--within", 1, "--out", tmp_path / "evidence")[0] == 2
    assert audit(capsys, "verify", tmp_path / "evidence")[0] == 1
    status, out, _ = audit(capsys, "verify", tmp_path / "evidence/report.html")
    assert (status, "verify the folder" in out) == (4, True)


def test_a_binary_classifier_says_which_class_its_prediction_is_for(capsys, tmp_path):
    (tmp_path / "m.json").write_text(json.dumps(read(MODEL) | {"classes": ["refuse", "grant"], "cutoff": 900}))
    assert "a high prediction gives grant, and a low one refuse" in audit(capsys, "bounds", tmp_path / "m.json")[1]
    assert "Classes" not in audit(capsys, "bounds", MODEL)[1]


def test_one_hot_columns_are_told_how_to_become_a_feature(capsys, tmp_path):
    features = [{"name": f"zone_{label}", "type": "numeric"} for label in "ab"]
    trees = [{"nodes": [["zone_a", 0.5], 0, 9]}]
    (tmp_path / "m.json").write_text(json.dumps(read(MODEL) | {"features": features, "trees": trees}))
    status, _, error = audit(capsys, "sensitivity", tmp_path / "m.json", "zone")
    remedy = error.rsplit("'", 2)[1]
    found = audit(capsys, "sensitivity", tmp_path / "m.json", "zone", "--feature", remedy, "--json")[1]
    assert (status, json.loads(found)["upper"]) == (2, 9)


def test_no_summary_in_the_help_is_cut_short(capsys):
    assert "...\n" not in audit(capsys, "--help")[1].partition("Commands:")[2]


def test_a_renamed_previous_model_is_tied_to_its_file(capsys, tmp_path):
    old, folder = tmp_path / "old.json", tmp_path / "evidence"
    old.write_text(MODEL.read_text().replace('"income"', '"pay"').replace("1750", "1700"))
    head = HEAD.replace("loan.json", "{file: loan.json, previous: {file: old.json, rename: {pay: income}}}")
    checks = "    gate: {max_growth: 3}\n  - {name: drift, drift: {at_most: 50}}\n"
    assert audit(capsys, "run", loan_case(tmp_path, head + EXPLAIN + checks))[0] == 0
    (drift,) = folder.glob("certificates/2-*/*.json")
    for path in (folder, drift):
        status, out, _ = audit(capsys, "verify", path, "--model", MODEL, "--previous", old)
        assert (status, "with its pay read as income" in out) == (0, True)
        assert audit(capsys, "verify", path, "--previous", MODEL)[0] == 4
        status, out, _ = audit(capsys, "verify", path, "--model", old)
        assert (status, "with --previous" in out) == (4, True)
    earlier = next(folder.glob("certificates/1-*/*previous*.json"))  # about the previous model alone
    assert [audit(capsys, "verify", earlier, "--model", source)[0] for source in (old, MODEL)] == [0, 4]
    assert audit(capsys, "verify", earlier, "--previous", old)[0] == 4


def test_the_audited_model_cannot_be_a_renamed_copy_of_the_source(capsys, tmp_path):
    case = loan_case(tmp_path, "version: 1\nmodel: loan.json\nchecks: [{name: a, monotone: {feature: pay}}]")
    (tmp_path / "loan.json").write_bytes(renamed(load_model(MODEL), {"income": "pay"}).canonical)
    assert audit(capsys, "run", case)[0] == 0
    found = [audit(capsys, "verify", tmp_path / "evidence", "--model", m)[0] for m in (tmp_path / "loan.json", MODEL)]
    assert found == [0, 4]


def test_help_and_verify_do_not_load_numba(capsys, tmp_path):
    audit(capsys, "run", loan_case(tmp_path))
    script = "import sys; from auditor.cli import main; "
    script += "print(main(['--help']), main(['verify', *sys.argv[1:]]), 'numba' in sys.modules)"
    out = subprocess.check_output([sys.executable, "-c", script, tmp_path / "evidence", "--model", MODEL], text=True)
    assert out.splitlines()[-1] == "0 0 False"


def test_a_run_says_once_that_it_is_compiling_and_only_if_it_is(capsys, monkeypatch, tmp_path):
    import numba

    commands = [("run", loan_case(tmp_path), "--jobs", 1), (*ROW_0, "--within", 250)]
    audit(capsys, *commands[0])
    assert "Compiling" not in subprocess.check_output(
        [sys.executable, "-m", "auditor", *map(str, commands[0])], stderr=subprocess.STDOUT, text=True
    )
    explain = generate.explain
    monkeypatch.setattr(generate, "explain", lambda *a, **k: numba.njit(lambda: 1)() and explain(*a, **k))
    for command in commands:
        assert audit(capsys, *command)[2].count("Compiling") == (not numba.config.DISABLE_JIT)
