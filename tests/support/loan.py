"""The loan model as a plain function, an older version of it, and cases on every one of its inputs."""

import itertools
import json

from tests.support.cases import HEAD, loan_case, read

NAMES = ("income", "status", "married")
CELLS = ((500, 1500, 2500, 3500), ("employed", "unemployed", "self-employed"), (False, True))
INPUTS = list(itertools.product(*CELLS))
TABLE = "".join(f"A{i},{income},{status},{married:d}\n" for i, (income, status, married) in enumerate(INPUTS))
BOTH = HEAD.replace("loan.json", "{file: loan.json, previous: old.json}")


def old(income, status, married):
    return 0 if income <= 1000 else 750 if income <= 2000 else 1500 if income <= 3000 else 1750


def loan(income, status, married):
    if status == "self-employed":
        return old(income, status, married) + 250 + (250 if married else 500)
    return old(income, status, married) + {"employed": (250, 750), "unemployed": (-100, 150)}[status][income > 2000]


def case(folder, *checks, head=BOTH, rows=TABLE):
    path = loan_case(
        folder, head + "checks:\n" + "".join(f"- {{name: c{i}, {c}}}\n" for i, c in enumerate(checks)), rows
    )
    model = read(folder / "loan.json")
    (folder / "old.json").write_text(json.dumps(model | {"trees": model["trees"][:1]}))
    return path
