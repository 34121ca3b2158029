"""Exported files, given to Z3 and PySAT, against brute force."""

import json
import random
from collections import Counter
from fractions import Fraction

import pytest
import z3
from click.testing import CliRunner
from pysat.formula import CNF
from pysat.solvers import Solver

from auditor import InputError, load_model
from auditor.cli.export import export
from auditor.model.space import Space
from tests.support.claims import LOAN
from tests.support.ensembles import evaluate, inputs, random_document


def exported(*arguments):
    result = CliRunner().invoke(export, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def saved(document, folder):
    (folder / "model.json").write_text(json.dumps(document))
    return folder / "model.json"


def answer(text):
    """What Z3 prints for the whole script."""
    context = z3.Context()
    return z3.Z3_eval_smtlib2_string(context.ref(), text).strip()


def solutions(text):
    """Each model of a DIMACS file, with the score that its comments give it."""
    comments = [line.split()[1:] for line in text.splitlines() if line.startswith("c ")]
    base = next(Fraction(words[1]) for words in comments if words[0] == "base")
    leaves = [words[1:] for words in comments if words[0] == "leaf"]
    with Solver(bootstrap_with=CNF(from_string=text)) as solver:
        for model in solver.enum_models():
            true = [(tree, Fraction(value)) for tree, b, value in leaves if b == "always" or int(b) in model]
            assert Counter(tree for tree, _ in true) == dict.fromkeys({tree for tree, _, _ in leaves}, 1)
            yield model, base + sum(value for _, value in true)


@pytest.mark.parametrize("seed", range(20))
def test_smtlib_is_unsat_exactly_when_the_limits_hold(seed, tmp_path):
    document = random_document(seed, outputs=2)
    numeric = [f["name"] for f in document["features"] if f["type"] == "numeric"][:1]
    rows = [x for x in inputs(document) if all(x[name] is not None and x[name] > 1 for name in numeric)]
    scores = [evaluate(document, x, 1) for x in rows]
    common = [saved(document, tmp_path), "--output", "y1", *(f"--where={name} > 1" for name in numeric)]
    assert answer(exported(*common)) == "sat"
    assert answer(exported(*common, "--at-least", min(scores), "--at-most", max(scores))) == "unsat"
    assert answer(exported(*common, "--at-least", min(scores) + 0.5, "--at-most", max(scores) + 1)) == "sat"
    assert answer(exported(*common, "--at-most", max(scores) - 0.5)) == "sat"


@pytest.mark.parametrize("seed", range(20))
def test_dimacs_has_one_model_per_point_and_names_every_variable(seed, tmp_path):
    many = {"name": "c", "type": "categorical", "categories": list("abcdefghijk")}
    document = random_document(seed, features=[many, {"name": "x", "type": "numeric"}] if seed < 3 else None)
    text, space = exported(saved(document, tmp_path), "--format", "dimacs"), Space(load_model(document))
    unseen = {v.name: v.labels[-1] for v in space.variables if v.labels}
    rows = [{name: unseen[name] if x == "unseen" else x for name, x in row.items()} for row in inputs(document)]
    points = {space.point(tuple(row.values())): row for row in rows}
    found = list(solutions(text))
    assert sorted(score for _, score in found) == sorted(evaluate(document, row) for row in points.values())
    names = {int(b): name for _, _, b, name in (x.split(" ", 3) for x in text.splitlines() if x.startswith("c var "))}
    assert f"p cnf {len(names)} " in text and sorted(names) == list(range(1, len(names) + 1))

    conditions = {b: space.where(json.loads(name)) for b, name in names.items() if name[0] == '"' and b <= 40}
    for row in random.Random(seed).choices(rows, k=5):
        facts = {b if all(term.admits(*pair) for pair in row.items()) else -b for b, term in conditions.items()}
        assert [score for model, score in found if facts <= set(model)] == [evaluate(document, row)]


def test_the_score_is_in_the_users_units():
    text = exported(LOAN, "--where", "income <= 1000", "--at-most", 700)
    assert answer(text + "(get-value (s0))") == "sat\n((s0 750.0))"


def test_limits_are_narrowed_by_the_allowance_and_go_through_the_link(tmp_path):
    document = json.loads(LOAN.read_text()) | {"sum": {"precision": "float32"}, "link": {"name": "signed_square"}}
    path = saved(document, tmp_path)
    assert [answer(exported(path, "--raw", "--at-most", x)) for x in (2500, 2500.01)] == ["sat", "unsat"]
    assert [answer(exported(path, "--at-most", x**2)) for x in (2499, 2501)] == ["sat", "unsat"]


def test_names_stay_text(tmp_path):
    name = 'größe|")\r\n(assert false)\n1 0\n-1 0\u2028'
    features = [{"name": name, "type": "categorical", "categories": [name, "b"]}]
    document = random_document(1, features=features) | {"outputs": [{"name": name}]}
    path = saved(document, tmp_path)
    assert exported(path).isascii() and answer(exported(path)) == "sat"
    assert len(list(solutions(exported(path, "--format", "dimacs")))) == 4


def test_the_file_name_chooses_the_format(tmp_path):
    for name, language in (("loan.CNF", "dimacs"), ("loan.smt2", "smtlib")):
        assert exported(LOAN, "-o", tmp_path / name) == ""
        assert (tmp_path / name).read_text() == exported(LOAN, "--format", language)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--format", "dimacs", "--at-most", 1], "takes no limits"),
        (["--where", "incme > 1"], "did you mean 'income'"),
        (["--where", "income > 2", "--where", "income < 1"], "inconsistent"),
        (["--at-least", 2, "--at-most", 1], "above the upper limit"),
        (["--at-least", "nan"], "finite number"),
        (["--output", "price"], "unknown output"),
        (["-o", "model.json"], "the model itself"),
    ],
)
def test_bad_input(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        exported(saved(json.loads(LOAN.read_text()), tmp_path), *arguments)


def linked(folder, formula, names=("amount", "price")):
    """The arguments for a model that gives 100 if the computed feature is above 1, and otherwise 0."""
    features = [{"name": name, "type": "numeric", "missing": False} for name in (*names, "f")]
    document = random_document(0, features=features) | {"outputs": [{"name": "y"}]}
    document["trees"] = [{"nodes": [["f", 1], 0, 100]}]
    return [saved(document, folder), "--feature", "'*': {min: 1, max: 20}", "--feature", f"f: {json.dumps(formula)}"]


@pytest.mark.parametrize(
    "formula",
    ["amount / price", "amount - price + 1", "round(amount / price, 2)", "sqrt(max(amount - price, 0) / 3 + 1)"],
)
def test_smtlib_has_formulas_and_rules(formula, tmp_path):
    common = [*linked(tmp_path, {"formula": formula}), "--at-most", 50]
    assert answer(exported(*common)) == "sat"
    assert answer(exported(*common, "--rule", "amount <= price")) == "unsat"
    assert answer(exported(*common, "--where", "amount <= 7", "--where", "price >= 7")) == "unsat"
    assert answer(exported(*common, "--where", "amount <= 7.1", "--where", "price >= 7")) == "sat"


def test_comments_say_what_is_left_free(tmp_path):
    names = ('größe|")\r\n(assert false)\n1 0\u2028', "price")
    common = linked(tmp_path, {"formula": f"`{names[0]}` * price"}, names)
    text = exported(*common, "--at-least", 50, "--where", "price > 2")
    assert text.isascii() and answer(text) == "sat"  # though the product is always above 1
    assert f"is left free but for its sign: {json.dumps(f'`{names[0]}` * price')}\n" in text
    assert "left free" not in exported(*common, "--where", "price is 2")
    assert "the formulas and rules are left out" in exported(*common, "--format", "dimacs")
