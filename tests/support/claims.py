"""A certificate of every kind about the loan example, with the claims written by hand from docs/certificates.md."""

import itertools
import json
import math
from functools import cache

from auditor import Auditor, load_model, schema
from auditor.checker import Checker
from tests.support.paths import ROOT

LOAN = ROOT / "cases" / "loan" / "loan.json"
ROW = {"income": 2200, "status": "self-employed", "married": True}
STEP = 2**44  # grid steps in one unit of the loan's score
GOAL = {"output": 0, "interval": [1750, 2250], "units": "output"}
SIZES = [4, 3, 2]  # cells of income, status and married


def accepted(certificate, folder):
    """What the checker makes of one of the product's certificates, which must also fit the schema."""
    path = certificate.save(folder / "certificate.json")
    schema.validate("certificate", json.loads(path.read_bytes()))
    return Checker().check(path)


def above(x):
    return {"range": [math.nextafter(x, math.inf), None], "missing": False}


def among(*labels):
    return {"categories": list(labels), "other": False, "missing": False}


def every_point(box, tip=lambda point: "."):
    """The proof that splits a box, given as each variable's cells, down to single points."""

    def steps(rest, point):
        if not rest:
            return [tip(point)]
        split = [[f"{len(point)}:{c}"] * (c != rest[0][-1]) + steps(rest[1:], (*point, c)) for c in rest[0]]
        return list(itertools.chain(*split))

    return [" ".join(steps([list(cells) for cells in box], ()))]


def previous_document():
    """The loan model, but for 100 more above an income of 3000."""
    document = json.loads(LOAN.read_text())
    document["trees"][0]["nodes"][-1] += 100
    return document


def _side(above, cutoff):
    return {"class": int(above), "cutoff": cutoff, "output": 0}


def _by_hand():
    full, poor = list(map(range, SIZES)), {"income": 1500}
    pair = {"term": {}, "vary": ["married"], "outputs": [0, 0]}
    difference = {"kind": "difference", **pair, "rising": False, "directions": ["up"]}
    single = [{**ROW, "married": True}, {"married": False}]
    contrast = {"kind": "contrast", "row": ROW, "fixed": [], "weights": {}}

    # Of the row's −100, an income of 2500 makes 1650, being employed 250, and the two together 2250.
    declined = {"income": 500, "status": "unemployed", "married": False}
    usual = {"income": {"range": [1500, 2500], "missing": False}, "status": among("employed"), "married": among(True)}
    principal = {"kind": "principal", "row": declined, "goal": {**GOAL, "interval": [2000, None]}, "reference": usual}
    principal |= {"groups": [["income"], ["status"], ["married"]], "gains": [str(1750 * STEP), str(350 * STEP), "0"]}
    best = [{"income": 2500}, {"income": 500, "status": "employed"}]
    any_income = every_point([[1, 2], [1], [0]])

    def near(point):
        return "." if point[0] == 2 else "!"

    return {
        "needs": (
            {"kind": "needs", "row": ROW, "goal": GOAL, "weights": {}, "least": "1"},
            {"witnesses": [poor], "cover": [["pack", 1, [[0, 1]]]]},
        ),
        "tightest": (
            {"kind": "tightest", "row": ROW, "output": 0, "sides": "both", "features": 0, "spread": str(750 * STEP)},
            {"witnesses": [{}, poor], "cores": [[1, 0]], "cover": [["branch", 0, [0]], ["pack", 1, []]]},
        ),
        "complete": (
            {"kind": "complete", "row": ROW, "goal": GOAL, "shape": "widest", "terms": [{"income": above(2000)}]},
            {"witnesses": [poor], "cover": [["branch", 0], ["listed", 0]]},
        ),
        "contrast": (
            {**contrast, "goal": {**GOAL, "interval": [1500, None]}, "aim": "leave", "metric": "distance"}
            | {"least": "200"},
            {"witnesses": [{"income": 2000}], "proofs": [every_point(full, near)]},
        ),
        "reach": (
            {**contrast, "goal": {**GOAL, "interval": [2400, None]}, "aim": "reach", "metric": "features"}
            | {"fixed": ["income"], "least": None},
            {"proofs": [every_point([[2], *full[1:]])]},
        ),
        "principal": (
            {**principal, "count": 4, "reversible": True},
            {"extremes": best, "witnesses": [best[0] | {"status": "employed"}], "proofs": [any_income, ["."], ["."]]},
        ),
        "irreversible": (
            {**principal, "count": 1, "reversible": False},
            {"extremes": best, "proofs": [any_income, ["."], ["."], any_income]},
        ),
        "difference": (
            {**difference, "ceilings": [str(250 * STEP)], "at_most": 250},
            {"witnesses": single, "proofs": [every_point([*full, range(2)])]},
        ),
        "monotone": (
            {**difference, "vary": ["income"], "rising": True, "directions": ["down"], "ceilings": ["0"], "at_most": 0},
            {"proofs": [every_point([[c], *full[1:]]) for c in range(3)]},
        ),
        "two models": (
            {**difference, "vary": [], "ceilings": [str(100 * STEP)], "at_most": None},
            {"pairs": [[t, t] for t in range(3)], "proofs": [["."]]},
        ),
        "same_decision": (
            {"kind": "same_decision", **pair, "term": {"income": above(3000)}, "cutoffs": [1000, 1000]},
            {"proofs": [[".1"], [".1"]]},
        ),
        "changed_decision": (
            {"kind": "changed_decision", "term": {}, "vary": ["married"]}
            | {"goals": [_side(False, 2100), _side(True, 2100)]},
            {"witnesses": single},
        ),
    }


def loan_certificates():
    """By name, each as a JSON document."""
    auditor = Auditor(LOAN)
    made = {
        "explanation": auditor.explain(ROW, within=250),
        "range": auditor.evaluate("income > 2000"),
        "bound": auditor.bound("income > 2000", at_least=1650, at_most=2500),
        "counterexample": auditor.bound("income > 2000", at_least=1700),
    }
    found = {name: json.loads(b"".join(result.certificate.pieces())) for name, result in made.items()}
    for name, (claim, evidence) in _by_hand().items():
        found[name] = {**found["bound"], "claim": claim, "evidence": evidence}
    found["two models"]["models"] = [model.sha256 for model in loan_models()]
    return json.loads(json.dumps(found))


@cache
def loan_models():
    return [load_model(LOAN), load_model(previous_document())]


def write(document, folder):
    """The certificate's path, with the two models beside it."""
    if not (folder / "model.json").exists():
        for name, model in zip(("model.json", "previous.json"), loan_models()):
            (folder / name).write_bytes(model.canonical)
    (folder / "certificate.json").write_text(json.dumps(document))
    return folder / "certificate.json"


NAMES = ["explanation", "range", "bound", "counterexample", *_by_hand()]


# The loan model on a domain in which income is the sum of two columns that the model does not use.
LINKED_DOMAIN = [
    {"name": "income", "range": [None, None], "integer": False, "missing": False, "formula": ["+", "wages", "bonus"]},
    {"name": "status", "categories": ["employed", "unemployed", "self-employed"], "other": False, "missing": False},
    {"name": "married", "categories": [False, True], "other": False, "missing": False},
    {"name": "wages", "range": [0, None], "integer": True, "missing": False},
    {"name": "bonus", "range": [0, 1500], "integer": True, "missing": False},
    {"rule": ["<=", "bonus", "wages"]},
    {"if": {"status": among("unemployed")}, "then": {"wages": {"range": [None, 500], "missing": False}}},
]
EARNER = {"income": 1800, "status": "employed", "married": True, "wages": 1200, "bonus": 600}
NEAR = {
    "moves": {"wages": {"amount": 20, "relative": True}, "married": None},
    "rows": [[2, [700, "unemployed", False, 400, 300]], [5, list(EARNER.values())]],
}


def up_to(x):
    return {"range": [None, x], "missing": False}


def _at_most(limit):
    return {**GOAL, "interval": [None, limit]}


def _rising_wages():
    """The proof for wages' only cell with itself: income's twin, variable 6, cannot lie in a lower cell than income."""
    each_point = every_point([[0], range(3), range(2)])[0]
    steps = ["0:0", "6:0", each_point, each_point]
    for cell in (1, 2):
        steps += [f"0:{cell}", f"6:0-{cell - 1}", "x", f"6:{cell}", each_point, each_point]
    return [" ".join([*steps, "6:0-2", "x", each_point])]


def _linked_by_hand():
    """For each example, its claim, its evidence and any `near`."""
    monotone = {"kind": "difference", "term": {}, "vary": ["wages"], "rising": True, "outputs": [0, 0]}
    monotone |= {"directions": ["down"], "ceilings": ["0"], "at_most": 0}
    advice = {"kind": "contrast", "row": EARNER, "goal": {**GOAL, "interval": [2000, None]}, "aim": "reach"}
    advice |= {"fixed": ["status", "bonus"], "metric": "distance", "weights": {"married": 500}, "least": "201"}
    better_paid = {"income": 2001, "wages": 1401}
    extremes = [str(100 * STEP), str(2250 * STEP)]
    return {
        "empty": (
            {"kind": "empty", "term": {"status": among("unemployed"), "income": above(1000)}},
            {"proofs": [["3<=500.0 4<=500.0 x x x"]]},
        ),
        "rules": (
            {"kind": "bound", "term": {"wages": up_to(1000)}, "goal": _at_most(1500)},
            {"proofs": [["0:0-1 . 4<=1000.0 x x"]]},
        ),
        "computed": (
            {"kind": "counterexample", "term": {}, "goal": _at_most(2000)},
            {"witnesses": [EARNER | better_paid]},
        ),
        "near": (
            {"kind": "range", "term": {}, "output": 0, "ceilings": extremes, "attained": extremes},
            {
                "proofs": [["@ . ."], ["@ . 0:3 x ."]],
                "extremes": [dict(zip(EARNER, NEAR["rows"][0][1])), EARNER | better_paid],
            },
            NEAR,
        ),
        "near_witness": (
            {"kind": "counterexample", "term": {}, "goal": _at_most(2000)},
            {"witnesses": [EARNER | better_paid]},
            NEAR,
        ),
        "followers": (monotone, {"proofs": [_rising_wages()]}),
        "chain": (monotone, {"chain": [3, 0], "proofs": [every_point([[0], range(3), range(2)])] * 3}),
        "order": (
            {**monotone, "term": {"status": among("employed"), "income": above(2000)}, "rising": False}
            | {"directions": ["up"], "ceilings": [str(250 * STEP)], "at_most": 250},
            {"proofs": [["3^ . 0:2 6:2 . x ."]], "witnesses": [EARNER | better_paid, {"income": 3100, "wages": 2500}]},
        ),
        "advice": (
            advice | {"term": {"wages": up_to(3000)}},
            {"proofs": [["3<=1400.0 0:0-1 . x !"]], "witnesses": [better_paid]},
        ),
    }


def linked_certificates():
    """By name, certificates on LINKED_DOMAIN, each as a JSON document."""
    head = {"format": "treeproof-certificate", "version": 1, "models": [loan_models()[0].sha256], "grid": 44}
    found = {
        name: {**head, "domain": LINKED_DOMAIN, **dict(zip(("claim", "evidence", "near"), parts))}
        for name, parts in _linked_by_hand().items()
    }
    return json.loads(json.dumps(found))


LINKED_NAMES = list(_linked_by_hand())
