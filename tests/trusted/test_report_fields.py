"""Every field of report.json is recomputed, or is on the manual's short list. Each is edited in turn to show it."""

import hashlib
import json
import re
import shutil
from functools import reduce
from operator import getitem

import pytest

from auditor import run_case, verify
from tests.support.bundles import SOURCES, judged
from tests.support.cases import HEAD, loan_case, read, reseal
from tests.support.paths import CASES, ROOT

RUNS = ("explain", "changes", "whole", "classes", "risk", "coarse", "either", "near", "advice", "linked")
RUNS += ("rulebook", "reasons", "premiums", "chances", "shares", "crossing")
ROW = r"checks\.N\.rows\.N\."
PART = r"checks\.N\.(.*\.)?"
# By the key that the manual lists, the places where it may stand. N is any position in a list.
WORDING = {
    "literals": PART,
    "literal": PART,
    "sentence": r"(checks\.N\.(gate\.N\.)?)?",
    "details": PART,
    "selected": PART,
    "redaction": "",
    "domain": r"(model|previous)\.features\.N\.",
    **dict.fromkeys(("compared", "compared_rules"), r"previous\."),
    **dict.fromkeys(("rules", "unused"), r"(model|previous)\."),
}
UNVERIFIED = {
    **dict.fromkeys(("treeproof", "build", "solver"), ""),
    **dict.fromkeys(("id", "given"), ROW),
    "coverage": r"checks\.N\.((rows|rules)\.N\.)?",
    "adds": r"checks\.N\.rules\.N\.",
    **dict.fromkeys(("coverable", "held_out_rows", "other_rows"), r"checks\.N\."),
    **dict.fromkeys(("outside", "notes", "agreement", "warnings"), r"data\."),
    **dict.fromkeys(("left_out", "witness_row", "example"), r"checks\.N\."),
    "real_rows": r"checks\.N\.(bands\.N\.)?",
    **dict.fromkeys(("breakdown", "groups"), r"checks\.N\."),
    "group": ROW,
    "row_id": r"checks\.N\.((witness|example)\.)?",
    **dict.fromkeys(("reason", "error"), r"checks\.N\.((?!waiver).*\.)?"),
    "parity": r"(previous\.)?",
    "row": r"checks\.N\.(witness|example)\.",
    "in_all": ROW + r"alternatives\.",
}


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    return {name: run_case(SOURCES / f"{name}.yaml", folder / name, jobs=1).folder for name in RUNS}


def places(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield (*path, key), child
        yield from places(child, (*path, key))


def general(path):
    return ".".join("N" if isinstance(key, int) else key for key in path)


def is_listed(listed, path):
    inside = r"(\..*)?"  # nothing inside an example is free but its `row`
    return any(
        re.fullmatch(f"{at}{key}{'' if key == 'example' else inside}", general(path)) for key, at in listed.items()
    )


def others(value):
    """Values that a forger could put in the place of this one."""
    if isinstance(value, bool):
        return [not value, int(value)]
    if isinstance(value, int | float):
        return [value + 1, None]
    if isinstance(value, str):
        return [value + "x"]
    if isinstance(value, dict):
        return [value | {"approved": True}, None]
    return [1] if value is None else [value[1:] or [1], None]


def edits(document):
    """One field of each sort: by its place, its type, and the kind and state of what it belongs to."""
    seen = set()
    for path, value in places(document):
        check = document["checks"][path[1]] if path[0] == "checks" and path[1:] else {}
        owner = reduce(getitem, path[:-1], document)
        state = [owner.get(key) is None for key in ("certificate", "reason")] if isinstance(owner, dict) else None
        sort = str((general(path), type(value), check.get("kind"), state))
        if sort not in seen and not (path[2:3] in (("given",), ("asked",), ("selection",)) and path[4:]):
            seen.add(sort)
            yield from ((path, other) for other in others(value))


def edited(document, path, value):
    copy = json.loads(json.dumps(document))
    reduce(getitem, path[:-1], copy)[path[-1]] = value
    return copy


def put(folder, name, document):
    """Write one file, and its hash into the manifest."""
    manifest, data = read(folder / "manifest.json"), json.dumps(document).encode()
    manifest["files"][name] = hashlib.sha256(data).hexdigest()
    (folder / name).write_bytes(data)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def test_the_lists_are_the_manuals():
    text = (ROOT / "docs" / "resolved-case.md").read_text("utf-8")
    for section, listed in zip(text.split("### Wording")[1].split("### Unverified"), (WORDING, UNVERIFIED)):
        first_cells = re.findall(r"^\| (`.*?`) \|", section, re.M)
        assert set(re.findall(r"`(\w+)`", " ".join(first_cells))) == set(listed)


@pytest.mark.parametrize("name", RUNS)
def test_the_stand_alone_checker_notices_any_other_edit(originals, name, tmp_path):
    folder = shutil.copytree(originals[name], tmp_path / "copy")
    report, passed, tried = read(folder / "report.json"), [], 0
    for path, value in edits(report):
        if not is_listed(WORDING | UNVERIFIED, path):
            put(folder, "report.json", edited(report, path, value))
            tried += 1
            if judged(folder)[0] != 4:
                passed.append((path, value))
                break
    put(folder, "report.json", report)
    assert (passed, tried > 100, judged(folder)[0] != 4) == ([], True, True)


@pytest.mark.parametrize("name", RUNS)
def test_verify_notices_any_edit_to_the_wording_even_with_a_page_to_match(originals, name, tmp_path):
    folder = shutil.copytree(originals[name], tmp_path / "copy")
    report, tried = read(folder / "report.json"), set()
    for path, value in edits(report):
        if is_listed(WORDING, path) and isinstance(value, str) and general(path) not in tried:
            tried.add(general(path))
            (folder / "report.json").write_text(json.dumps(edited(report, path, value)))
            true_words = str(reduce(getitem, path, report))
            for file in ("summary.txt", "summary.md", "junit.xml", "report.html"):
                text = (originals[name] / file).read_text("utf-8")
                (folder / file).write_text(text.replace(true_words, value), "utf-8")
            reseal(folder)
            found = verify(folder)
            assert (found.status, "has the wrong" in found.messages[-1]) == ("invalid", True), (
                path,
                found.messages[-1],
            )
    assert len(tried) > 3


@pytest.mark.parametrize("name", RUNS)
def test_no_object_of_the_case_takes_a_key_that_no_rule_reads(originals, name, tmp_path):
    folder = shutil.copytree(originals[name], tmp_path / "copy")
    case, report = read(folder / "case.json"), read(folder / "report.json")
    objects = {general(path): (path, value) for path, value in places(case) if isinstance(value, dict)}
    for path, value in objects.values():
        forged = value | {"approved": True}
        put(folder, "case.json", edited(case, path, forged))
        put(folder, "report.json", edited(report, path, forged) if path[0] == "checks" and path[2:] else report)
        status = verify(folder).exit_status if "given" in path else judged(folder)[0]
        assert status == 4, path


def test_an_error_cannot_hide_an_answer_from_the_check_of_its_literals(tmp_path):
    shutil.copy(CASES / "diabetes" / "diabetes.json", tmp_path)
    case = tmp_path / "case.yaml"
    case.write_text("version: 1\nmodel: diabetes.json\nchecks: [{name: a, bound: {profile: bmi, steps: 2}, nodes: 0}]")
    folder = run_case(case, jobs=1).folder
    report = read(folder / "report.json") | {"build": "another"}
    put(folder, "report.json", report)
    assert verify(folder).status == "undecided"
    report["checks"][0]["profile"]["steps"][0]["literals"] = ["income is anything"]
    report["checks"][0]["error"] = "the budget of nodes ran out"
    put(folder, "report.json", report)
    assert verify(folder).messages[-1].endswith("has an `error` beside an answer")


@pytest.mark.parametrize(
    ("check", "more", "edit"),
    [
        (
            "robust: {moves: {income: 900}, within: 1}",
            "redact_rows: true",
            lambda c: c["rows"][0].update(features=None),
        ),
        ("explain: {within: 250, minimum: true}", "redact_rows: true", lambda c: c["rows"][0].pop("minimum")),
        ("explain: {within: 250}", "features: {income: {min: 9000}}", lambda c: c["rows"][0].update(reason=None)),
        ("sensitivity: {vary: married}", "", lambda c: c["example"].pop("row")),
        ("bound: {at_most: 1}", "", lambda c: c.pop("real_rows")),
    ],
)
def test_what_is_unverified_must_still_be_well_formed(check, more, edit, tmp_path):
    folder = run_case(loan_case(tmp_path, f"{HEAD}{more}\nchecks: [{{name: a, {check}}}]"), jobs=1).folder
    report = read(folder / "report.json") | {"build": "another"}
    put(folder, "report.json", report)
    assert verify(folder).status != "invalid"
    edit(report["checks"][0])
    put(folder, "report.json", report)
    assert verify(folder).status == "invalid"
