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
import statistics
import sys
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime
from fractions import Fraction
from functools import cache, reduce
from operator import or_
from pathlib import Path
from types import SimpleNamespace
from typing import Any

STATUS = {"proven": 0, "refuted": 1, "undecided": 3}
UNKNOWN = (0, math.inf)  # the fewest features of a row that is not explained
Tell = Callable[[str], object]


def close(a: Any, b: Any, size: float = 0) -> bool:
    """Equal, but for the last bits, in which two implementations of exp may differ."""
    if type(a) is list:
        return type(b) is list and len(a) == len(b) and all(close(x, y, size) for x, y in zip(a, b))
    return a is b if a is None or b is None else math.isclose(a, b, rel_tol=1e-13, abs_tol=1e-13 * size)


def worst(statuses: Iterable[str]) -> str:
    return max(statuses, key=["proven", "undecided", "refuted"].index)


def finite(numbers: Iterable[Any]) -> list[Any]:
    return [float(x) if math.isfinite(x) else None for x in numbers]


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
        self.space, self.model = cache(self._space), cache(lambda about: self.read(f"{about}.json", "treeproof-model"))

    def _space(self, about: str) -> Any:
        (digest,), domain = self.case["spaces"][about]["models"], self.case["spaces"][about]["domain"]
        return self.core.Space([self.checker.model(digest, self.folder / "case.json")], domain)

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

    def subject(self) -> None:
        """Tie the case to the models' files, and say what the claims are about."""
        spaces, files = self.case["spaces"], self.manifest["files"]
        for about, space in spaces.items():
            names = ["model.json", "previous.json"] if about == "pair" else [f"{about}.json"]
            self.same(space, "case.json", models=[files[name] for name in names])
            if about in ("model", "previous"):
                self.same(self.report[about], "report.json", sha256=files[names[0]])
            if about != "pair":
                self.tell(f"{self.say(about)}: {self.say(names[0])}, SHA-256 {files[names[0]]}")
        domain = spaces["model"]["domain"]
        self.same(self.report, "report.json", name=self.case["name"], domain=domain, redacted=self.case["redacted"])
        self.tell(f"domain: {self.core.say_domain(domain)}")
        for about in ("previous", "pair"):
            if about in spaces and spaces[about]["domain"] != domain:
                self.tell(f"domain ({about}): {self.core.say_domain(spaces[about]['domain'])}")

    def verdict(self) -> str:
        self.subject()
        statuses, used, unverified = [], set(), 0
        self.need(self.case["checks"], "the case has no checks")
        lists = [self.core.listed(d["checks"], len(self.case["checks"])) for d in (self.report, self.manifest)]
        for check, reported, sealed in zip(self.case["checks"], *lists):
            self.used, name = [], f"the check {self.say(check['name'])}"
            if redacted := self.case["redacted"] and check["rows"] is not None:
                outcome, words = worst([reported["outcome"]]), "is the run's own word, since its rows are redacted"
            else:
                outcome, words = getattr(self, f"kind_{check['kind']}")(check, reported)
            status, note = self.waived(outcome, check["waiver"])
            shared = {key: check[key] for key in ("name", "kind", "given", "asked", "waiver")}
            self.same(reported, f"in report.json, {name}", status=status, outcome=outcome, redacted=redacted, **shared)
            self.same(sealed, f"in the manifest, {name}", name=check["name"], status=status)
            self.same(sealed, f"in the manifest, {name}", certificates=sorted(self.used))
            label, words = ("unverified", f"{outcome} {words}") if redacted else (status, words)
            self.tell(f"{label} {self.say(check['name'])}: {words}{note}")
            statuses.append("proven" if status == "waived" else status)
            used.update(self.used)
            unverified += redacted
        used_or_known = used | {f"{stem}.json" for stem in ("case", "report", *self.case["spaces"]) if stem != "pair"}
        for name in self.manifest["files"]:
            shown = "/" not in name and not name.endswith(".json")  # a page, a summary or a checker
            self.need(shown or name in used_or_known, f"{self.say(name)} supports no check")
        self.same(self.report, "report.json", status=(status := worst(statuses)))
        self.same(self.manifest, "the manifest", status=status)
        if unverified:
            lost = f"{unverified} of {len(statuses)} checks are redacted and cannot be verified"
            self.tell(f"the rest of the evidence is valid, but {lost}; the run recorded the verdict: {status}")
            return worst([status, "undecided"])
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

    def numbers(self, stated: Any, what: str, **established: Any) -> None:
        self.need(all(close(x, stated[key]) for key, x in established.items()), f"{what} has a wrong number")

    def linked(self, space: Any, score: float | None) -> Any:
        """A score in the units that reports show."""
        model = space.model(0)
        if score is None or model.link == "softmax":
            return score
        return self.core.LINKS[model.link](float(model.scale) * score)

    def score(self, space: Any, output: int, x: Any, side: int = 0) -> float:
        return math.ldexp(space.value(((1, side, output),), x, x), -space.k)

    def prediction(self, space: Any, goal: Any, x: Any) -> Any:
        """Among several classes: the lead, in score, of the goal's class."""
        if "class" in goal and goal["cutoff"] is None:
            return math.ldexp(-max(space.value(terms, x) for terms in space.goal(goal).sums), -space.k)
        return self.linked(space, self.score(space, goal["output"], x))

    # Checks about all inputs

    def reach(self, stated: Any, term: Any, output: int) -> Any:
        """A range in the report must be that of its certificate."""
        found = self.claim(stated["certificate"], kind="range", term=term, output=output)
        space, claim, what = found.space, found.claim, "a range in report.json"
        ends, attained = (
            [self.linked(space, math.ldexp(sign * int(n), -space.k)) for sign, n in zip((-1, 1), claim[key])]
            for key in ("ceilings", "attained")
        )
        self.numbers(stated, what, lower=ends[0], upper=ends[1], attained=attained)
        self.same(stated, what, exact=claim["ceilings"] == claim["attained"], witnesses=found.inputs("extremes"))
        return found

    def kind_bound(self, check: Any, reported: Any) -> tuple[str, str]:
        asked, term, name = check["asked"], check["asked"]["term"], check["asked"]["profile"]
        whole = reported["range"] and self.reach(reported["range"], term, asked["output"])
        steps, space = reported["profile"]["steps"] if reported["profile"] else [], self.space("model")
        if steps:
            parts = [self.reach(step, term | {name: step["values"]}, asked["output"]).claim["term"] for step in steps]
            covered = reduce(or_, (space.box(part)[space.index[name]] for part in parts))
            self.need(covered == space.box(term)[space.index[name]], "a profile leaves out a stretch of its feature")
        if asked["goal"] is None:
            exact = whole and all(part["exact"] for part in (reported["range"], *steps)) and (steps or name is None)
            return "proven" if exact else "undecided", whole.sentence if whole else "there is no certificate"
        if reported["certificate"] is None:
            self.same(reported, "a bound in report.json", witness=None)
            return "undecided", "there is no certificate"
        found = self.claim(reported["certificate"], term=term, goal=asked["goal"])
        self.need(found.claim["kind"] in ("bound", "counterexample"), "a bound rests on another kind of claim")
        x = found.inputs("witnesses")[0] if found.claim["kind"] == "counterexample" else None
        value = x and self.prediction(space, asked["goal"], x)
        self.need(reported["witness"] == x and close(value, reported["prediction"]), "report.json has a wrong witness")
        return "refuted" if x else "proven", found.sentence

    def kind_sensitivity(self, check: Any, reported: Any) -> tuple[str, str]:
        return self.comparison(check["asked"], reported, "model", ["up"])  # the pair is symmetric

    def kind_monotone(self, check: Any, reported: Any) -> tuple[str, str]:
        against = {"increasing": "down", "decreasing": "up"}[check["asked"]["direction"]]
        return self.comparison(check["asked"] | {"decision": False}, reported, "model", [against], rising=True)

    def kind_drift(self, check: Any, reported: Any) -> tuple[str, str]:
        return self.comparison(check["asked"] | {"vary": []}, reported, "pair", ["up", "down"])

    def comparison(self, asked: Any, reported: Any, about: str, ways: Any, rising: bool = False) -> tuple[str, str]:
        what, outputs, limit = "a comparison in report.json", asked["outputs"], asked["at_most"]
        if reported["certificate"] is None:
            self.same(reported, what, upper=None, exact=False, witness=None, example=None)
            return "undecided", "there is no certificate"
        kind = {"kind": "difference", "rising": rising, "outputs": outputs, "directions": ways, "at_most": limit}
        if asked["decision"] and reported["witness"]:
            kind = {"kind": "changed_decision"}
        elif asked["decision"]:
            kind = {"kind": "same_decision", "outputs": outputs, "cutoffs": asked["cutoffs"]}
        found = self.claim(reported["certificate"], about, **kind, term=asked["term"], vary=asked["vary"])
        space, inputs = found.space, found.inputs("witnesses")
        pairs, status = list(zip(inputs[::2], inputs[1::2])), next(s for s in STATUS if STATUS[s] == found.status)
        for side, goal in enumerate(found.claim.get("goals", ())):
            rule = {"cutoff": asked["cutoffs"][side], "output": outputs[side]} if outputs else {"cutoff": None}
            self.same(goal, f"for its check, {self.say(reported['certificate'])}", **rule)
        for shown in filter(None, (reported["witness"], reported["example"])):
            x, y = shown["inputs"]
            self.need((x, y) in pairs or ((y, x) in pairs and not rising), "report.json has a wrong witness")
            if outputs and space.model(0).link != "softmax":
                scores = [self.score(space, outputs[side], z, side) for side, z in enumerate((x, y))]
                self.numbers(shown, what, predictions=[self.linked(space, score) for score in scores])
        if not asked["decision"]:
            rises = [space.value(((-1, 0, outputs[0]), (1, 1, outputs[1])), *pair) for pair in pairs]
            low = max([0, *(rise if way == "up" else -rise for rise in rises for way in ways)])
            high = None if None in found.claim["ceilings"] else max(map(int, found.claim["ceilings"]))
            self.numbers(reported, what, lower=math.ldexp(low, -space.k), upper=high and math.ldexp(high, -space.k))
            self.same(reported, what, exact=low == high, limit=limit)
            status = "undecided" if limit is None and low != high else status
        return status, found.sentence

    # Checks per row

    def rows(self, check: Any, reported: Any) -> Any:
        """The report's entries, which must be for the rows that the check selects."""
        numbers, entries = check["rows"], reported["rows"]
        self.need(numbers and numbers == sorted(set(numbers)), "a check selects no rows, or one twice")
        self.need([entry["row"] for entry in entries] == numbers, "report.json does not have the rows of its check")
        self.same(reported, "a check in report.json", row_count=len(numbers))
        for entry in entries:
            self.same(entry, f"row {entry['row']} of report.json", values=self.case["rows"][str(entry["row"])])
        return entries

    def values(self, row: Any, about: str) -> Any:
        """A row as one of the models reads it. Models may differ in their columns, and in the labels they know."""
        x = row["values"] if about == "model" else self.case["other_rows"][about][str(row["row"])]
        for own in self.space("model").variables if about != "model" else ():
            v = self.space(about).variables[self.space(about).index[own.name]] if own.name in x else None
            pair = {x.get(own.name), row["values"][own.name]}
            if v and v.numeric == own.numeric and (v.numeric or pair <= v.known & own.known):
                self.need(len(pair) == 1, f"row {row['row']} has two values for {self.say(own.name)} in case.json")
        return x

    def quantiles(self, asked: Any, row: Any) -> tuple[list[float], float]:
        """Interpolates between the row's sorted quantiles. Also gives the size of the largest number involved."""
        space, x, ends = self.space(asked["model"]), self.values(row, asked["model"]), []
        levels = sorted(float(name.removeprefix("q")) for name in space.model(0).names)
        values = sorted(self.score(space, output, x) for output in range(len(levels)))
        for level in asked["between"]:
            self.need(space.point(x) and levels[0] <= level <= levels[-1], "the quantile model has no such level")
            i = max(bisect_left(levels, level), 1)
            weight = (level - levels[i - 1]) / (levels[i] - levels[i - 1])
            ends.append(values[i - 1] + weight * (values[i] - values[i - 1]))
        return ends, math.ldexp(1, 56 - space.k)

    def row_claim(self, asked: Any, row: Any, name: str, about: str = "model", /, **fields: Any) -> Any:
        """A claim whose goal is the one that the check's guarantee gives for this row."""
        found, x = self.claim(name, about, **fields), self.values(row, about)
        goal, space, model = found.claim["goal"], found.space, found.space.model(0)
        output = asked["output" if about == "model" else "previous_output"]
        fault = f"{self.say(name)} is about another guarantee than its check"
        if asked["decision"] and output is None:
            scores = [space.value(((1, 0, o),), x) for o in range(len(model.names))]
            self.need(goal == {"cutoff": None} | dict.fromkeys(("class", "output"), scores.index(max(scores))), fault)
            return found
        raw, centre = asked["raw"] or asked["radius"] is not None, self.score(space, output, x)
        centre, width = centre if raw else self.linked(space, centre), asked["within"]
        if asked["decision"]:
            cutoff = self.model(about)["cutoff"] if asked["cutoff"] is None else asked["cutoff"]
            self.need(goal == {"class": int(centre > cutoff), "cutoff": cutoff, "output": output}, fault)
            return found
        raw = raw or bool(asked.get("reasons"))
        self.need((goal["output"], goal.get("units")) == (output, "score" if raw else "output"), fault)
        if asked["percent"] is not None:
            width = abs(centre) * asked["percent"] / 100
        if asked["radius"] is not None:
            span = math.fsum(max(model.leaves[t]) - min(model.leaves[t]) for t in model.members[output])
            width = span * asked["radius"] / 100
        if asked["quantiles"]:
            ends, size = self.quantiles(asked["quantiles"], row)
            self.need(close(ends, goal["interval"], size), fault)
        elif width is not None:
            self.need(close([centre - width, centre + width], goal["interval"], abs(centre) + width), fault)
        elif not asked.get("reasons"):  # which finds its own interval
            self.need(goal["interval"] == (asked["interval"] or [asked["at_least"], asked["at_most"]]), fault)
        return found

    def outcome(self, stated: Any, what: str, found: Any, x: Any) -> None:
        """The row's own prediction, and the interval asked."""
        goal, space = found.claim["goal"], found.space
        ends = (
            goal.get("interval") or [goal["cutoff"] or 0, None][:: 1 if goal["class"] or goal["cutoff"] is None else -1]
        )
        ends = [self.linked(space, end) for end in ends] if goal.get("units") == "score" else ends
        self.numbers(stated, what, prediction=self.prediction(space, goal, x), interval=ends)

    def explanation(self, asked: Any, row: Any, stated: Any) -> Any:
        """The claim that explains one row, or None. The report must say what the claim does."""
        what, x = f"row {row['row']} of report.json", row["values"]
        if stated["certificate"] is None:
            self.same(stated, what, minimal=False, widest=False, bounds=None, literals=None, features=None)
            return None
        found = self.row_claim(asked, row, stated["certificate"], kind="explanation", row=x)
        claim, space, goal = found.claim, found.space, found.claim["goal"]
        self.same(stated, what, features=list(claim["term"]), minimal=claim["minimal"], widest=claim["widest"])
        self.same(stated, what, exact=claim["ceilings"] == claim["attained"])
        self.outcome(stated, what, found, x)
        ceilings, classes = [math.ldexp(int(c), -space.k) for c in claim["ceilings"]], space.model(0).classes
        if rivals := "class" in goal and goal["cutoff"] is None:
            self.numbers(stated, what, bounds=[-max(ceilings), None])
        else:
            self.numbers(stated, what, bounds=[self.linked(space, -ceilings[0]), self.linked(space, ceilings[1])])
        named = "class" in goal and classes and (rivals or len(space.model(0).names) == 1)
        self.same(stated, what, decision=classes[goal["class"]] if named else None)
        return found

    def fewest(self, row: Any, stated: Any, whys: list[Any], weights: Any, about: str = "model") -> tuple[Any, Any]:
        """The range of a row's least weight: explanations give the top, and a `needs` claim the bottom."""
        bottom, top = UNKNOWN
        if whys:
            cost, same = dict(zip(whys[0].space.index, whys[0].weights(weights))), whys[0].claim
            top = min(sum(cost[name] for name in why.claim["term"]) for why in whys)
            if name := stated["bound_certificate"]:
                needs = self.claim(name, about, kind="needs", row=same["row"], goal=same["goal"], weights=weights)
                bottom = Fraction(needs.claim["least"])  # type: ignore[assignment]
        self.same(stated, f"row {row['row']} of report.json", fewest=finite((bottom, top)))
        return bottom, top

    def beside(self, asked: Any, row: Any, key: str, main: Any, weights: Any) -> tuple[Any, Any]:
        """The range for the forbidden features, or under the previous model."""
        about, stated = "model" if key == "forbidden" else key, row.get(key)
        if not main or not stated:
            return UNKNOWN
        whys = [main] * (about == "model")
        if name := stated["certificate"]:
            whys.append(self.row_claim(asked, row, name, about, kind="explanation", row=self.values(row, about)))
            self.same(stated, f"row {row['row']} of report.json", features=list(whys[-1].claim["term"]))
        return self.fewest(row, stated, whys, weights, about)

    def tightest(self, asked: Any, row: Any, why: Any) -> bool:
        what, sides = f"row {row['row']} of report.json", asked["reasons"]["sides"]
        self.need(len(why.claim["term"]) <= asked["reasons"]["features"], f"{what} has too many features")
        fields = {"kind": "tightest", "row": row["values"], "output": asked["output"], **asked["reasons"]}
        least = int(self.claim(row["bound_certificate"], **fields).claim["spread"])
        top = sum(int(why.claim["ceilings"][i]) for i in {"both": (0, 1), "lower": (0,), "upper": (1,)}[sides])
        best = [math.ldexp(n, -why.space.k) for n in ((-top, -least) if sides == "lower" else (least, top))]
        self.same(row, what, best=best, sides=sides, tightest=least == top)
        return least == top

    def alternatives(self, asked: Any, row: Any, why: Any) -> None:
        stated, what = row["alternatives"], f"row {row['row']} of report.json"
        terms = [self.explanation(asked, row, other).claim["term"] for other in stated["explanations"]]
        if not stated["certificate"]:
            return self.same(stated, what, complete=False, in_none=None)
        fields = {"row": row["values"], "goal": why.claim["goal"], "shape": "widest" if asked["widen"] else "literals"}
        self.claim(stated["certificate"], kind="complete", terms=terms, **fields)
        in_all = [name for name in why.space.index if all(name in term for term in terms)]
        in_none = [name for name in why.space.index if all(name not in term for term in terms)]
        return self.same(stated, what, complete=True, in_all=in_all, in_none=in_none)

    def outside(self, asked: Any, row: Any) -> None:
        """A finding: the prediction lies outside the quantile model's interval."""
        (ends, size), (low, high) = self.quantiles(asked["quantiles"], row), row["interval"]
        what = f"row {row['row']} of report.json"
        self.numbers(row, what, prediction=self.prediction(self.space("model"), asked, row["values"]))
        self.need(close(ends, [low, high], size) and not low <= row["prediction"] <= high, f"{what} is no finding")

    def kind_explain(self, check: Any, reported: Any) -> tuple[str, str]:
        asked, rows, gate, done, sizes = check["asked"], self.rows(check, reported), check["asked"]["gate"], 0, []
        banned = {name: float(name in gate["never_needs"]) for name in self.space("model").index if gate}
        for row in rows:
            why = self.explanation(asked, row, row)
            finished = bool(why and why.claim["minimal"])
            if gate or asked["minimum"] is not None:
                ends = self.fewest(row, row, [why] if why else [], {} if gate else asked["minimum"])
                self.same(row, f"row {row['row']} of report.json", minimum=ends[0] == ends[1])
                finished &= row["minimum"]
            if gate:
                before = self.beside(asked, row, "previous", why, {})
                growth = (ends[0] - before[1], ends[1] - before[0])
                sizes.append((ends, self.beside(asked, row, "forbidden", why, banned), growth))
            if why and asked["reasons"]:
                finished &= self.tightest(asked, row, why)
            if why and asked["alternatives"]:
                self.alternatives(asked, row, why)
            if row["reason"] == "outside":
                self.outside(asked, row)
            done += finished
        terms, outside = (
            [r["features"] for r in rows if r["certificate"]],
            [r for r in rows if r["reason"] == "outside"],
        )
        counts = {"sizes": Counter(str(len(t)) for t in terms), "feature_counts": Counter(n for t in terms for n in t)}
        self.same(
            reported, "a check in report.json", explained=len(terms), outside=[r["row"] for r in outside], **counts
        )
        words = f"; {len(outside)} predictions lie outside their intervals" * bool(outside)
        if gate:
            status, rules = self.gate(gate, sizes, check["rows"], reported["gate"])
            return status, f"on {len(rows)} rows, for {self.question(asked | {'gate': None})}: {rules}{words}"
        words = f"{done} of {len(rows)} rows have a minimal explanation for {self.question(asked)}{words}"
        return "proven" if done == len(rows) else "undecided", words

    def question(self, asked: Any) -> str:
        return str(self.core.say_input({k: v for k, v in asked.items() if v is not None and v is not False}))

    def gate(self, gate: Any, sizes: list[Any], numbers: list[int], reported: Any) -> tuple[str, str]:
        """A rule is proven if it holds at the worst end of every range, and refuted if it fails at the best end."""
        (fewest, forbidden, growth), most = zip(*sizes), 100 * Fraction(repr(gate["mostly"] or 1))
        rules = [
            ("max_features", gate["max_features"], most, fewest),
            ("median", gate["median"], None, fewest),
            *(("percentile", limit, Fraction(repr(percent)), fewest) for percent, limit in gate["percentile"]),
            ("never_needs", 0 if gate["never_needs"] else None, 100, forbidden),
            ("max_growth", gate["max_growth"], most, growth),
        ]
        rules, statuses, words = [rule for rule in rules if rule[1] is not None], [], []
        for (rule, limit, percent, ranges), stated in zip(rules, self.core.listed(reported, len(rules))):
            self.need(percent is None or 0 < percent <= 100, "a gate's share of the rows is out of range")
            best, last = (
                statistics.median(ends) if percent is None else sorted(ends)[-(-percent * len(ends) // 100) - 1]
                for ends in zip(*ranges)
            )
            statuses.append("proven" if last <= limit else "refuted" if best > limit else "undecided")
            over = [n for n, (bottom, _) in zip(numbers, ranges) if bottom > limit]
            left = [n for n, (bottom, top) in zip(numbers, ranges) if bottom <= limit < top]
            found = {"status": statuses[-1], "value": finite((best, last)), "over": over, "open": left}
            self.same(
                stated, "a gate in report.json", rule=rule, limit=limit, percent=percent and float(percent), **found
            )
            share = "" if percent in (None, 100) else f" for {float(percent):g}% of rows"
            words.append(f"{rule} {self.say(gate[rule] if rule == 'never_needs' else limit)}{share} is {statuses[-1]}")
        return worst(statuses), "; ".join(words)

    def changed(self, row: Any, found: Any, before: Any) -> Any:
        """The witness of a change to the row, if there is one, as the report must show it."""
        what, x, goal = f"row {row['row']} of report.json", row["values"], found.claim["goal"]
        y = next(iter(found.inputs("witnesses", before)), None) if found.claim["kind"] != "bound" else None
        changes: Any = y and {name: value for name, value in y.items() if value != x[name]}
        self.same(row, what, witness=y, changes=changes, features=None if y is None else list(changes))
        self.numbers(row, what, witness_prediction=y and self.prediction(found.space, goal, y))
        self.outcome(row, what, found, x)
        return changes

    def kind_contrast(self, check: Any, reported: Any) -> tuple[str, str]:
        asked, rows, to = check["asked"], self.rows(check, reported), check["asked"]["to"]
        fields = {"kind": "contrast", **{key: asked[key] for key in ("fixed", "metric", "weights")}}
        for row in rows:
            what, x, name = f"row {row['row']} of report.json", row["values"], row["certificate"]
            if name is None:
                self.same(row, what, smallest=False, impossible=False, witness=None, changes=None, least=None)
                continue
            if to is None:
                found = self.row_claim(asked, row, name, row=x, aim="leave", **fields)
            else:
                crossing = to.get("class", 0) is None
                side = {"class": int(self.prediction(self.space("model"), to, x) <= to["cutoff"])} if crossing else {}
                found = self.claim(name, row=x, aim="reach", goal=to | side, **fields)
            changes, least = self.changed(row, found, x), found.claim["least"] and Fraction(found.claim["least"])
            cost = None if changes is None else Fraction(0)
            for v, weight in zip(found.space.variables, found.weights(asked["weights"])):
                if changes and v.name in changes:
                    old, new = x[v.name], changes[v.name]
                    measured = asked["metric"] == "distance" and v.numeric and None not in (old, new)
                    cost += weight * (abs(Fraction(new) - Fraction(old)) if measured else 1)
            self.same(row, what, impossible=least is None, smallest=cost == least is not None)
            self.numbers(row, what, cost=cost and min(cost, 1e308), least=least and min(least, 1e308))
        counts = {key: sum(row[key] for row in rows) for key in ("smallest", "impossible")}
        self.same(reported, "a check in report.json", **counts)
        words = f"of {len(rows)} rows, {counts['smallest']} have a smallest change and {counts['impossible']} have none"
        return "proven" if sum(counts.values()) == len(rows) else "undecided", f"{words}, for {self.question(asked)}"

    def around(self, asked: Any, x: Any) -> Any:
        """The term of the inputs that the moves reach from a row, within the check's own term."""
        space, term = self.space("model"), dict(asked["term"])
        self.need(space.point(x) and not space.outside(term, x), "a row lies outside the term of its check")
        for v in space.variables:
            move, value = asked["moves"].get(v.name, {"amount": 0, "relative": False}), x[v.name]
            if move and v.numeric and value is not None:
                width = abs(value) * move["amount"] / 100 if move["relative"] else move["amount"]
                low, high = term[v.name]["range"] if v.name in term else (None, None)
                ends = (
                    max(value - width, -math.inf if low is None else low),
                    min(value + width, math.inf if high is None else high),
                )
                term[v.name] = {"range": finite(ends), "missing": False}
            elif move and v.numeric:
                term[v.name] = {"range": None, "missing": True}
            elif move:
                known, missing = value in v.index, value is None
                term[v.name] = {"categories": [value] * known, "other": not known and not missing, "missing": missing}
        return term

    def kind_robust(self, check: Any, reported: Any) -> tuple[str, str]:
        asked, statuses = check["asked"], Counter[str]()
        for row in self.rows(check, reported):
            status, what = "undecided", f"row {row['row']} of report.json"
            if name := row["certificate"]:
                found = self.row_claim(asked, row, name, term=self.around(asked, row["values"]))
                self.need(found.claim["kind"] in ("bound", "counterexample"), f"{what} rests on another kind of claim")
                status = "proven" if self.changed(row, found, None) is None else "refuted"
            self.same(row, what, status=status, **{} if name else {"witness": None, "changes": None})
            statuses[status] += 1
        self.same(reported, "a check in report.json", statuses=statuses)
        return worst(statuses), f"rows by verdict are {self.core.say_input(statuses)}, for {self.question(asked)}"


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
