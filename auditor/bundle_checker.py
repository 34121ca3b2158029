"""Re-checks the output folder of an audit: python bundle_checker.py FOLDER [--verbose]

checker.py, which must lie beside this file, establishes what each certificate claims. This file establishes that those
are the claims which case.json asks for, and recomputes every verdict and the rows of report.json from them. Both use
the standard library alone. A careful reader runs their own copies, and not those that came in the folder.

Exit status: 0 all proven or waived, 1 something refuted, 2 bad arguments, 3 undecided, 4 invalid or incomplete.
"""

from __future__ import annotations

import hashlib
import math
import runpy
import sys
from collections import Counter
from collections.abc import Callable
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any

STATUS = {"proven": 0, "refuted": 1, "undecided": 3}
DOCUMENTS = ("model.json", "previous.json", "case.json", "report.json")
Tell = Callable[[str], object]


def close(a: Any, b: Any, size: float = 0) -> bool:
    """Equal, but for the last bits, in which two implementations of exp may differ."""
    if type(a) is list:
        return type(b) is list and len(a) == len(b) and all(close(x, y, size) for x, y in zip(a, b))
    return a is b if a is None or b is None else math.isclose(a, b, rel_tol=1e-13, abs_tol=1e-13 * size)


class Bundle:
    """`core` is checker.py. Each `kind_` method returns a check's status, and what that check asked."""

    def __init__(self, folder: Path, core: Any, checker: Any, tell: Tell, verbose: bool) -> None:
        self.folder, self.core, self.checker, self.tell, self.verbose = folder, core, checker, tell, verbose
        self.need, self.say = core.need, core.say
        self.manifest = self.read("manifest.json", "treeproof-manifest")
        self.check_files(self.manifest["files"])
        self.case = self.read("case.json", "treeproof-resolved-case")
        self.report = self.read("report.json", "treeproof-report")
        self.used: list[str] = []  # by the check in hand

    @cached_property
    def cutoff(self) -> Any:
        return self.read("model.json", "treeproof-model")["cutoff"]

    def read(self, name: str, kind: str) -> Any:
        document = self.core.read_json(self.folder / name)[0]
        self.need((document["format"], document["version"]) == (kind, 1), f"the format of {name} is unknown")
        return document

    def check_files(self, listed: dict[str, str]) -> None:
        """Only what a walk of the folder finds is ever opened, so no path in the manifest can leave it."""
        found, folders = set(), [self.folder]
        while folders:
            for path in folders.pop().iterdir():
                name = path.relative_to(self.folder).as_posix()
                self.need(not path.is_symlink(), f"{self.say(name)} is a link")
                if path.is_dir():
                    folders.append(path)
                elif name != "manifest.json":
                    self.need(name in listed and path.is_file(), f"{self.say(name)} is not in the manifest")
                    with path.open("rb") as file:
                        digest = hashlib.file_digest(file, "sha256").hexdigest()
                    self.need(digest == listed[name], f"{self.say(name)} has changed")
                    found.add(name)
        for name in listed:
            self.need(name in found, f"{self.say(name)} is absent")

    def same(self, stated: Any, what: str, **established: Any) -> None:
        for key, value in established.items():
            self.need(stated[key] == value, f"{what} has the wrong `{key}`")

    def verdict(self) -> str:
        spaces, files, statuses, used = self.case["spaces"], self.manifest["files"], [], set()
        for role in ("model", "previous")[: 1 + ("previous" in spaces)]:
            self.same(spaces[role], "case.json", models=[files[f"{role}.json"]])
            self.same(self.report[role], "report.json", sha256=files[f"{role}.json"])
            self.tell(f"{role}: {role}.json, SHA-256 {files[f'{role}.json']}")
        if "pair" in spaces:
            self.same(spaces["pair"], "case.json", models=[files["model.json"], files["previous.json"]])
        self.same(self.report, "report.json", name=self.case["name"], domain=spaces["model"]["domain"])
        self.tell(f"domain: {self.core.say_domain(spaces['model']['domain'])}")
        self.need(self.case["checks"], "the case has no checks")
        lists = [self.core.listed(d["checks"], len(self.case["checks"])) for d in (self.report, self.manifest)]
        for check, reported, sealed in zip(self.case["checks"], *lists):
            self.used, name = [], f"the check {self.say(check['name'])}"
            outcome, words = getattr(self, f"kind_{check['kind']}")(check, reported)
            status, note = self.waived(outcome, check["waiver"])
            shared = {key: check[key] for key in ("name", "kind", "given", "asked", "waiver")}
            self.same(reported, f"in report.json, {name}", status=status, outcome=outcome, **shared)
            self.same(sealed, f"in the manifest, {name}", name=check["name"], status=status)
            self.same(sealed, f"in the manifest, {name}", certificates=sorted(self.used))
            self.tell(f"{status} {self.say(check['name'])}: {words}{note}")
            statuses.append(status)
            used.update(self.used)
        for name in files:
            shown = "/" not in name and not name.endswith(".json")  # a page, a summary or a checker
            self.need(shown or name in used or name in DOCUMENTS, f"{self.say(name)} supports no check")
        status = next((s for s in ("refuted", "undecided") if s in statuses), "proven")
        self.same(self.report, "report.json", status=status)
        self.same(self.manifest, "the manifest", status=status)
        self.tell(f"the evidence is valid and complete ({len(used)} certificates); the audit's verdict is: {status}")
        return status

    def waived(self, outcome: str, waiver: Any) -> tuple[str, str]:
        """A waiver is judged on the day of the run."""
        if waiver is None:
            return outcome, ""
        on, expires = date.fromisoformat(waiver["on"]), date.fromisoformat(waiver["expires"])
        if on > expires:
            return "refuted", f"; its waiver expired on {expires}"
        since = ", which has passed since the run" * (datetime.now(UTC).date() > expires)
        note = f"; {outcome}, and waived until {expires}{since}: {self.say(waiver['reason'])}"
        return (outcome, "") if outcome == "proven" else ("waived", note)

    def claim(self, name: str, about: str = "model", **asked: Any) -> Any:
        """What a certificate establishes. It must be about the case's models and domain, and have these fields."""
        self.need(name in self.manifest["files"], f"{self.say(name)} is not in the manifest")
        try:
            found = self.checker.check(self.folder / name)
        except self.core.Invalid as fault:
            raise self.core.Invalid(f"{self.say(name)}: {fault}") from None
        stated = {**found.claim, "models": found.models, "domain": found.space.domain}
        self.same(stated, f"for its check, {self.say(name)}", **asked, **self.case["spaces"][about])
        self.used.append(name)
        if self.verbose:
            self.tell(f"  {self.say(name)}: {found.sentence}")
        return found

    def rows(self, check: Any, reported: Any) -> list[tuple[Any, Any]]:
        """The values of each row that the check selects, with its entry in the report."""
        numbers, entries = check["rows"], reported["rows"]
        self.need(numbers and numbers == sorted(set(numbers)), "a check selects no rows, or one twice")
        self.need([entry["row"] for entry in entries] == numbers, "report.json does not have the rows of its check")
        self.same(reported, "a check in report.json", row_count=len(numbers))
        for entry in entries:
            self.same(entry, f"row {entry['row']} of report.json", values=self.case["rows"][str(entry["row"])])
        return [(entry["values"], entry) for entry in entries]

    def linked(self, space: Any, score: float | None) -> Any:
        """A score in the units that reports show."""
        model = space.model(0)
        if score is None or model.link == "softmax":
            return score
        return self.core.LINKS[model.link](float(model.scale) * score)

    def score(self, space: Any, output: int, x: Any) -> float:
        return math.ldexp(space.value(((1, 0, output),), x), -space.k)

    def kind_bound(self, check: Any, reported: Any) -> tuple[str, str]:
        if reported["certificate"] is None:
            return "undecided", "there is no certificate"
        found = self.claim(reported["certificate"], term=check["asked"]["term"], goal=check["asked"]["goal"])
        self.need(found.claim["kind"] in ("bound", "counterexample"), "a bound rests on another kind of claim")
        x = found.inputs("witnesses")[0] if found.claim["kind"] == "counterexample" else None
        value = x and self.linked(found.space, self.score(found.space, found.claim["goal"]["output"], x))
        self.need(reported["witness"] == x and close(value, reported["prediction"]), "report.json has a wrong witness")
        return "refuted" if x else "proven", found.sentence

    def match_goal(self, asked: Any, found: Any, name: str) -> None:
        """The goal of a claim about a row must be the one that the guarantee gives for that row."""
        goal, space, model, output = found.claim["goal"], found.space, found.space.model(0), asked["output"]
        fault = f"{self.say(name)} is about another guarantee than its check"
        if asked["decision"]:
            cutoff = asked["cutoff"]
            if cutoff is None and output is not None:
                cutoff = self.cutoff
            self.need("class" in goal and goal["cutoff"] == cutoff and output in (None, goal["output"]), fault)
            return
        raw, centre = asked["raw"] or asked["radius"] is not None, self.score(space, output, found.claim["row"])
        self.need((goal["output"], goal.get("units")) == (output, "score" if raw else "output"), fault)
        centre, width = centre if raw else self.linked(space, centre), asked["within"]
        if asked["percent"] is not None:
            width = abs(centre) * asked["percent"] / 100
        if asked["radius"] is not None:
            span = math.fsum(max(model.leaves[t]) - min(model.leaves[t]) for t in model.members[output])
            width = span * asked["radius"] / 100
        if width is None:
            self.need(goal["interval"] == (asked["interval"] or [asked["at_least"], asked["at_most"]]), fault)
        else:
            self.need(close([centre - width, centre + width], goal["interval"], abs(centre) + width), fault)

    def explanation(self, asked: Any, x: Any, entry: Any) -> Any:
        """The claim that explains one row, or None. The row in the report must say what the claim does."""
        what = f"row {entry['row']} of report.json"
        if entry["certificate"] is None:
            self.same(entry, what, minimal=False, widest=False, bounds=None, literals=None, features=None)
            return None
        found = self.claim(entry["certificate"], kind="explanation", row=x)
        self.match_goal(asked, found, entry["certificate"])
        claim, space, goal = found.claim, found.space, found.claim["goal"]
        self.same(entry, what, features=list(claim["term"]), minimal=claim["minimal"], widest=claim["widest"])
        self.same(entry, what, exact=claim["ceilings"] == claim["attained"])
        ceilings = [math.ldexp(int(c), -space.k) for c in claim["ceilings"]]
        if "class" in goal and goal["cutoff"] is None:
            lead = math.ldexp(-max(space.value(terms, x) for terms in space.goal(goal).sums), -space.k)
            numbers: list[Any] = [lead, [0, None], [-max(ceilings), None]]
        else:
            ends = goal.get("interval") or [goal["cutoff"], None][:: 1 if goal["class"] else -1]
            ends = [self.linked(space, end) for end in ends] if goal.get("units") == "score" else ends
            low, high = self.linked(space, -ceilings[0]), self.linked(space, ceilings[1])
            numbers = [self.linked(space, self.score(space, goal["output"], x)), ends, [low, high]]
        self.need(
            close(numbers, [entry[k] for k in ("prediction", "interval", "bounds")]), f"{what} has a wrong number"
        )
        classes = space.model(0).classes
        named = "class" in goal and classes and (goal["cutoff"] is None or len(space.model(0).names) == 1)
        self.same(entry, what, decision=classes[goal["class"]] if named else None)
        return claim

    def kind_explain(self, check: Any, reported: Any) -> tuple[str, str]:
        asked, rows = check["asked"], self.rows(check, reported)
        claims = (self.explanation(asked, x, entry) for x, entry in rows)
        minimal = sum(claim is not None and claim["minimal"] for claim in claims)
        terms = [entry["features"] for _, entry in rows if entry["certificate"]]
        sizes, counts = Counter(str(len(term)) for term in terms), Counter(name for term in terms for name in term)
        self.same(reported, "a check in report.json", explained=len(terms), sizes=sizes, feature_counts=counts)
        guarantee = self.core.say_input({k: v for k, v in asked.items() if v is not None and v is not False})
        words = f"{minimal} of {len(rows)} rows have a minimal explanation for {guarantee}"
        return "proven" if minimal == len(rows) else "undecided", words


def check_bundle(folder: Path, core: Any, checker: Any, tell: Tell = print, verbose: bool = False) -> int:
    """The one place that accepts a bundle: anything unexpected on the way makes it invalid."""
    try:
        return STATUS[Bundle(folder, core, checker, tell, verbose).verdict()]
    except core.FAULTS as fault:
        tell(f"INVALID: {fault if type(fault) is core.Invalid else f'the bundle is malformed ({fault!r:.120})'}")
        return int(core.INVALID)


def main(arguments: list[str]) -> int:
    paths, beside = [a for a in arguments if a != "--verbose"], Path(__file__).with_name("checker.py")
    if len(paths) != 1 or not beside.is_file():
        print(__doc__)
        return 2
    core = SimpleNamespace(**runpy.run_path(str(beside)))
    return check_bundle(Path(paths[0]), core, core.Checker(), print, "--verbose" in arguments)


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    sys.exit(main(sys.argv[1:]))
