"""The commands: their output and their exit statuses."""

import json
import subprocess
import sys

import pytest
from case_support import CASES, EXPLAIN, HEAD, audit, loan_case, read

from auditor import load_model, schema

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
    report.evolve(schema={"$defs": report.schema["$defs"], "$ref": "#/$defs/row"}).validate(row)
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
        (["rnu"], 2, "No such command"),
        (["run", "absent.yaml"], 2, "absent.yaml: cannot read"),
        (["verify", "absent"], 4, "INVALID"),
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
    monkeypatch.setattr("auditor.queries.generate.explain", lambda *_, **__: 1 / 0)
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


def test_help_and_verify_do_not_load_numba(capsys, tmp_path):
    audit(capsys, "run", loan_case(tmp_path))
    script = "import sys; from auditor.cli import main; "
    script += "print(main(['--help']), main(['verify', *sys.argv[1:]]), 'numba' in sys.modules)"
    out = subprocess.check_output([sys.executable, "-c", script, tmp_path / "evidence", "--model", MODEL], text=True)
    assert out.splitlines()[-1] == "0 0 False"


@pytest.mark.parametrize("compiled", [False, True])
def test_the_first_run_says_that_it_is_compiling(capsys, monkeypatch, tmp_path, compiled):
    monkeypatch.setattr("auditor.solvers.search.is_compiled", lambda: compiled)
    assert ("Compiling" in audit(capsys, "run", loan_case(tmp_path))[2]) != compiled
