"""Valid certificates that answer another question, and reports that overstate theirs, make a bundle invalid."""

import json
import shutil

import pytest

from auditor import run_case, verify
from tests.support.cases import read, reseal
from tests.support.edits import asked, edit
from tests.support.loan import BOTH, case
from tests.support.paths import CASES

CHECKS = {
    "gate": "explain: {within: 250}, gate: {max_features: 1, never_needs: status, max_growth: 0}, rows: [11, 17]",
    "tight": "explain: {within: 0, minimum: true}, rows: [17]",
    "weights": "explain: {within: 250, minimum: true, weights: {status: 3}}, rows: [17]",
    "reasons": "explain: {reasons: 1}, rows: [11, 17]",
    "all": "explain: {within: 250, alternatives: 5}, rows: [11, 17]",
    "leave": "contrast: {within: 250}, rows: [11, 17]",
    "reach": "contrast: {to: {at_least: 2500}}, rows: [17]",
    "cross": "contrast: {to: {cutoff: 1100}}, rows: [17]",
    "still": "robust: {moves: {income: 5}, within: 250}, rows: [11, 17]",
    "moved": "robust: {moves: {income: 900}, within: 250}, rows: [17]",
    "bound": "bound: {at_least: -100, profile: income}",
    "married": "sensitivity: {vary: married, at_most: 250}",
    "status": "sensitivity: {vary: status, at_most: 250}",
    "side": "sensitivity: {vary: married, decision: true, cutoff: 1600}",
    "flip": "sensitivity: {vary: married, decision: true, cutoff: 2100}",
    "rises": "monotone: {feature: income}",
    "falls": "monotone: {feature: income, direction: decreasing}",
    "rich": "monotone: {feature: income, direction: decreasing, where: income > 3000}",
    "drift": "drift: {at_most: 750}",
}
AT = {name: position for position, name in enumerate(CHECKS)}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = run_case(case(tmp_path_factory.mktemp("case"), *CHECKS.values()), jobs=1).folder
    assert verify(folder).status == "refuted"
    return folder


def file(check, stem="claim-0"):
    return f"certificates/{AT[check] + 1}-c{AT[check]}/{stem}.json"


def swap(source, target):
    return lambda folder: shutil.copy(folder / file(*source.split()), folder / file(*target.split()))


def report(check, *keys, to):
    return edit("report.json", "checks", AT[check], *keys, to=to)


def drop(check, stem, *keys):
    """Remove a certificate and every mention of it."""

    def forge(folder):
        (folder / file(check, stem)).unlink()
        report(check, *keys, to=None)(folder)
        edit("manifest.json", "checks", AT[check], "certificates", to=lambda n: sorted({*n} - {file(check, stem)}))(
            folder
        )

    return forge


def verdict(check, status):
    def forge(folder):
        for name, key in (("report.json", "status"), ("report.json", "outcome"), ("manifest.json", "status")):
            edit(name, "checks", AT[check], key, to=status)(folder)

    return forge


def both(*forgeries):
    return lambda folder: [forge(folder) for forge in forgeries]


def from_another_run(check, head=BOTH, change=None):
    def forge(folder):
        (other := folder.parent / "other").mkdir()
        path = case(other, CHECKS[check], head=head)
        if change:
            (other / change).write_text((other / change).read_text().replace("1750", "1749"))
        made = run_case(path).folder
        shutil.copy(made / "certificates/1-c0/claim-0.json", folder / file(check))
        for name in ("model.json", "previous.json"):  # where the checker will find them
            shutil.copy(made / name, folder / "certificates" / name)

    return forge


FORGERIES = {
    "bottom for another row": (swap("gate row-11-bound", "gate row-17-bound"), "wrong `row`"),
    "bottom for a tighter interval": (swap("tight row-17-bound", "gate row-17-bound"), "wrong `goal`"),
    "bottom with other weights": (swap("weights row-17-bound", "gate row-17-bound"), "wrong `weights`"),
    "bottom for all features": (swap("gate row-17-bound", "gate row-17-forbidden-bound"), "wrong `weights`"),
    "previous is this model": (swap("gate row-17", "gate row-17-previous"), "wrong `models`"),
    "dropped bottom": (drop("gate", "row-17-bound", "rows", 1, "bound_certificate"), "wrong `fewest`"),
    "dropped bottom of a minimum": (
        both(
            drop("tight", "row-17-bound", "rows", 0, "bound_certificate"), report("tight", "rows", 0, "fewest", 0, to=0)
        ),
        "wrong `minimum`",
    ),
    "lowered top": (report("gate", "rows", 1, "fewest", to=[1, 1]), "wrong `fewest`"),
    "gate's verdict": (verdict("gate", "proven"), "makes it refuted"),
    "rule's verdict": (report("gate", "gate", 0, "status", to="proven"), "wrong `status`"),
    "rule's rows": (report("gate", "gate", 0, "over", to=[]), "wrong `over`"),
    "dropped rule": (report("gate", "gate", to=lambda rules: rules[:2]), "list of 3"),
    "other limit": (asked(AT["gate"], "gate", "max_features", to=3), "wrong `limit`"),
    "other forbidden feature": (asked(AT["gate"], "gate", "never_needs", to=["married"]), "wrong `weights`"),
    "tightest for another row": (swap("reasons row-11-bound", "reasons row-17-bound"), "wrong `row`"),
    "more reasons": (asked(AT["reasons"], "reasons", "features", to=2), "wrong `features`"),
    "other sides": (asked(AT["reasons"], "reasons", "sides", to="lower"), "wrong `sides`"),
    "best": (report("reasons", "rows", 0, "best", to=[0, 0]), "wrong `best`"),
    "list of another row": (swap("all row-11-alternatives", "all row-17-alternatives"), "wrong `terms`"),
    "shortened list": (report("all", "rows", 1, "alternatives", "explanations", to=lambda e: e[:1]), "wrong `terms`"),
    "unproven list": (drop("all", "row-17-alternatives", "rows", 1, "alternatives", "certificate"), "wrong `complete`"),
    "change for another row": (swap("leave row-11", "leave row-17"), "wrong `row`"),
    "change with another aim": (swap("reach row-17", "leave row-17"), "wrong `aim`"),
    "change to another target": (swap("cross row-17", "reach row-17"), "wrong `goal`"),
    "held feature": (asked(AT["leave"], "fixed", to=["income"]), "wrong `fixed`"),
    "cost": (report("reach", "rows", 0, "cost", to=1), "wrong number"),
    "impossible": (report("reach", "rows", 0, "impossible", to=True), "wrong `impossible`"),
    "moves of another row": (swap("still row-11", "still row-17"), "wrong `term`"),
    "smaller moves": (swap("still row-17", "moved row-17"), "wrong `term`"),
    "robust to less": (asked(AT["still"], "within", to=10), "another guarantee"),
    "row's status": (report("moved", "rows", 0, "status", to="proven"), "wrong `status`"),
    "range": (report("bound", "range", "upper", to=2400), "wrong number"),
    "another stretch": (swap("bound claim-0-profile-0", "bound claim-0-profile-1"), "wrong `term`"),
    "dropped stretch": (report("bound", "profile", "steps", to=lambda steps: steps[:-1]), "leaves out a stretch"),
    "another feature": (swap("married", "status"), "wrong `vary`"),
    "another limit": (
        both(asked(AT["married"], "at_most", to=100), report("married", "limit", to=100)),
        "wrong `at_most`",
    ),
    "another cut-off": (asked(AT["side"], "cutoffs", to=[2100, 2100]), "wrong `cutoffs`"),
    "flip at another cut-off": (asked(AT["flip"], "cutoffs", to=[1600, 1600]), "wrong `cutoff`"),
    "another direction": (swap("rises", "falls"), "wrong `directions`"),
    "another term": (swap("rich", "falls"), "wrong `term`"),
    "rises only": (both(swap("rises", "married"), asked(AT["married"], "vary", to=["income"])), "wrong `rising`"),
    "another domain": (from_another_run("rises", BOTH + "features: {income: {min: 0}}\n"), "wrong `domain`"),
    "another model": (from_another_run("rises", change="loan.json"), "wrong `models`"),
    "another previous model": (from_another_run("drift", change="old.json"), "wrong `models`"),
    "largest change": (report("status", "upper", to=250), "wrong number"),
    "pair": (report("status", "witness", "inputs", 0, "income", to=7), "wrong witness"),
    "pair's verdict": (verdict("status", "proven"), "makes it refuted"),
    "dropped proof": (
        both(
            drop("rises", "claim-0", "certificate"),
            report("rises", "upper", to=None),
            report("rises", "exact", to=False),
        ),
        "makes it undecided",
    ),
    "another row for the previous model": (
        edit("case.json", "other_rows", "previous", "17", "income", to=1.0),
        "two values",
    ),
    "redaction as an excuse": (edit("case.json", "redacted", to=True), "does not have the rows of its checks"),
}


@pytest.mark.parametrize("name", FORGERIES)
def test_forgeries_are_invalid(original, tmp_path, name):
    forge, cause = FORGERIES[name]
    forge(bundle := shutil.copytree(original, tmp_path / "copy"))
    reseal(bundle)
    found = verify(bundle)
    assert (found.status, cause in found.messages[-1]) == ("invalid", True), found.messages[-1]


def test_the_quantile_interval_is_recomputed(tmp_path):
    original = run_case(CASES / "quantiles", tmp_path / "out", jobs=1).folder
    (model,), finding = original.glob("model-*.json"), read(original / "report.json")["checks"][0]["outside"][0]
    forgeries = {
        "another guarantee": asked(0, "quantiles", "between", to=[0.2, 0.9]),
        "wrong `models`": edit(model.name, "cutoff", to=0.25),
        "no finding": edit("report.json", "checks", 0, "rows", finding, "interval", to=[0, 1]),
        "wrong `outside`": edit("report.json", "checks", 0, "outside", to=[]),
    }
    for i, (cause, forge) in enumerate(forgeries.items()):
        forge(bundle := shutil.copytree(original, tmp_path / str(i)))
        reseal(bundle)
        assert cause in verify(bundle).messages[-1]
    assert json.loads(model.read_bytes())["source"]["library"] == "qdl"
