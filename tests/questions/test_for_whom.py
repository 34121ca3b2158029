"""Who is affected: directions, groups, rates and the list of rows, against plain loops over the rows."""

import csv
import json
import random
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

from auditor import Auditor, InputError, run_case, verify
from tests.support.cases import HEAD, audit, checked_run, loan_case, many_rows, read, reseal
from tests.support.ensembles import inputs, random_document, values
from tests.support.pairs import classifier, scorer
from tests.support.paths import LOAN

pytestmark = pytest.mark.filterwarnings("ignore:column .* as unseen")


def table(document, seed):
    rng = random.Random(seed)
    rows = rng.choices(inputs(document), k=40)
    return rows, [row | {"region": rng.choice(["north", "south", "west"])} for row in rows]


def counted(found):
    """By group and direction."""
    groups = found.breakdown.groups
    return Counter({(each.group, way): rows for each in groups for way, rows in each.directions.items() if rows})


def test_directions_are_those_of_each_rows_largest_change():
    for seed in range(30):
        document = random_document(seed)
        score, feature, (rows, given) = scorer(document), document["features"][0], table(document, seed)
        found = Auditor(document).sensitivity(feature["name"], at_most=15, rows=given, by="region")
        listed = found.affected_rows()
        largest = {}
        for place, row in enumerate(rows):
            changes = [score(row | {feature["name"]: value}) - score(row) for value in values(feature)]
            if max(map(abs, changes)) > 15:
                largest[place] = max(map(abs, changes))
        assert list(listed.index) == sorted(largest, key=lambda place: -largest[place]), seed
        for place, line in zip(listed.index, listed.to_dict("records")):
            to = line[f"{feature['name']} to"]
            second = rows[place] | {feature["name"]: None if pd.isna(to) else to}
            assert (line["before"], line["after"]) == (score(rows[place]), score(second))
            assert line["after"] - line["before"] == largest[place] * {"up": 1, "down": -1}[line["direction"]]
        assert counted(found) == Counter((given[place]["region"], way) for place, way in listed["direction"].items())


def test_rates_ratios_and_swaps_between_two_models():
    for seed in range(30):
        document = random_document(seed)
        previous = random_document(seed + 100, features=document["features"])
        now, before, (rows, given) = scorer(document), scorer(previous), table(document, seed)
        found = Auditor(document).drift(previous, decision=True, cutoff=0.5, rows=given, by="Region")
        frame = pd.DataFrame(
            {"now": [now(row) > 0.5 for row in rows], "before": [before(row) > 0.5 for row in rows]},
            [row["region"] for row in given],
        )
        swapped = frame[frame["now"] != frame["before"]]["now"].map({True: "swapped in", False: "swapped out"})
        assert counted(found) == Counter(swapped.items()), seed
        groups, rates = found.by_group(), frame.groupby(level=0).mean()
        for prefix, rate in (("", rates["now"]), ("previous ", rates["before"])):
            assert groups[f"{prefix}rate above 0.5"].iloc[:-1].tolist() == pytest.approx(rate.tolist())
            assert groups[f"{prefix}rate at most 0.5"].iloc[:-1].tolist() == pytest.approx((1 - rate).tolist())
            if rate.max():
                assert groups[f"{prefix}ratio above 0.5"].iloc[:-1].tolist() == pytest.approx(list(rate / rate.max()))
        assert groups.loc["all rows", "rate above 0.5"] == pytest.approx(frame["now"].mean())


def test_among_classes_a_direction_is_from_one_to_another():
    seen = Counter()
    for seed in range(10):
        document = classifier(random_document(seed, outputs=3))
        previous = classifier(random_document(seed + 100, outputs=3, features=document["features"]))
        rows, given = table(document, seed)
        expected = Counter()
        for row, named in zip(rows, given):
            both = [[score(row, output) for output in range(3)] for score in (scorer(previous), scorer(document))]
            old, new = ("pqr"[scores.index(max(scores))] for scores in both)
            if old != new and all(scores.count(max(scores)) == 1 for scores in both):
                expected[named["region"], f"class {old} → class {new}"] += 1
        assert counted(Auditor(document).drift(previous, decision=True, rows=given, by="region")) == expected
        seen += expected
    assert len(seen) > 6


@pytest.mark.parametrize("classes", [2, 3])
def test_tied_votes_get_the_rates_that_the_library_gives(classes):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(0, 4, (200, 4)).astype(float), columns=list("abcd")).drop_duplicates()
    forest = RandomForestClassifier(10, random_state=0).fit(rows[:60], rng.integers(0, classes, 60))
    auditor = Auditor(forest, nodes=0)
    rates = auditor.sensitivity("a", decision=True, rows=rows).breakdown.whole.rates
    assert rates.counts == {f"class {label}": count for label, count in Counter(forest.predict(rows)).items()}
    votes = np.rint(10 * forest.predict_proba(rows)[:, -1])
    last = auditor.model.outputs[-1]
    counts = auditor.sensitivity(
        "a", decision=True, cutoff=[0.2, 0.7], output=last, rows=rows
    ).breakdown.whole.rates.counts
    assert (counts["at most 0.2"], counts["at least 0.7"]) == (sum(votes <= 2), sum(votes >= 7))


def test_a_bound_is_broken_above_or_below():
    rows = pd.DataFrame({"income": [500, 1500, 3500], "status": "employed", "married": False}, ["a", "b", "c"])
    found = Auditor(LOAN).bound(at_least=800, at_most=2000, rows=rows, by="income")
    assert found.affected_rows()["direction"].to_dict() == {"a": "below", "c": "above"}
    assert found.by_group()["affected"].to_dict() == {"500": 1, "1500": 0, "3500": 1, "all rows": 2}


def groups_of(cells):
    rows = pd.DataFrame({"income": 500, "status": "employed", "married": False, "column": cells})
    return Auditor(LOAN).bound(at_most=0, rows=rows, by="column").by_group()["rows"].iloc[:-1].to_dict()


def test_how_a_column_is_divided():
    assert groups_of(["North", "north ", "North", "", None, "NA"]) == {"NA": 1, "North": 3, "(missing)": 2}
    assert list(groups_of([10, 9, 2.0])) == ["2", "9", "10"]
    bands = {"1 to 4": 4, "5 to 8": 4, "9 to 12": 4, "13 to 16": 4, "17 to 20": 4, "(missing)": 1}
    assert groups_of([*range(1, 21), None]) == bands
    assert groups_of([f"{n},5" for n in range(20)])["0.5 to 3.5"] == 4
    assert groups_of([0] * 90 + list(range(1, 14))) == {"0": 90, "1 to 13": 13}
    assert len(groups_of([f"{n:05}" for n in range(30)])) == 30
    many = groups_of([f"branch {n}" for n in range(100)] + ["branch 99"])
    assert (len(many), many["branch 99"], many["(all others)"]) == (60, 2, 41)


SWAPS = HEAD + "checks: [{name: a, sensitivity: {vary: married, decision: true, cutoff: 2100}, by: status}]\n"


def test_a_case_lists_the_rows_with_their_ids_and_keeps_them_text(tmp_path):
    report = checked_run(loan_case(tmp_path, SWAPS, "=cmd(),2200,self-employed,1\nB,500,employed,0\n"))
    (line,) = csv.DictReader((report.folder / "rows-1.csv").read_text("utf-8").splitlines())
    assert (line["id"], line["group"], line["direction"]) == ("'=cmd()", "self-employed", "up")
    assert (line["before"], line["after"], line["decision after"]) == ("2000.0", "2250.0", "above 2100")
    assert "in row 0 (id =cmd())" in report.checks[0]["details"][-1]
    page = (report.folder / "report.html").read_text("utf-8")
    assert 'href="rows-1.csv"' in page and "Real rows by status" in page and "(id =cmd() †)" in page

    (report.folder / "rows-1.csv").write_text("row\n")
    reseal(report.folder)
    assert "rows-1.csv differs from what was verified" in verify(report.folder).messages[-1]


def test_by_may_stand_in_either_place_and_a_validator_holds_the_case_to_it(tmp_path):
    case = loan_case(tmp_path, SWAPS)
    beside = run_case(case, jobs=1)
    case.write_text(SWAPS.replace("}, by: status}", ", by: status}}"))
    assert run_case(case, tmp_path / "inside", jobs=1).checks[0]["breakdown"] == beside.checks[0]["breakdown"]
    assert verify(beside.folder, case=case).status == "refuted"
    case.write_text(SWAPS.replace("by: status", "by: married"))
    assert "asks another question" in verify(beside.folder, case=case).messages[-1]


def test_a_check_per_row_is_added_up_for_each_group_of_a_sample(tmp_path):
    head = HEAD.replace("id: applicant", "id: applicant, sample: 30")
    case = loan_case(
        tmp_path, head + "checks: [{name: a, robust: {moves: {income: 300}, within: 1}, by: status}]", many_rows(90)
    )
    report = checked_run(case)
    expected = Counter((row["values"]["status"], row["status"]) for row in report.rows(0))
    groups = report.checks[0]["groups"]
    assert {(each["group"], status): n for each in groups for status, n in each["statuses"].items()} == expected


def test_a_rulebook_gives_each_groups_coverage():
    rows = pd.DataFrame({"income": [3500, 500] * 20, "status": "employed", "married": True, "rich": ["yes", "no"] * 20})
    groups = Auditor(LOAN).rulebook(rows, at_least=2000, by="rich").by_group()
    assert groups["share"].iloc[:2].to_dict() == {"no": 0, "yes": 1}


def test_redaction_keeps_the_directions_and_no_row(tmp_path):
    report = checked_run(loan_case(tmp_path, SWAPS.replace(", by: status", "") + "redact_rows: true\n"))
    breakdown = read(report.folder / "report.json")["checks"][0]["breakdown"]
    assert (breakdown["whole"]["directions"], breakdown["listed"]) == ({"up": 1, "down": 0}, None)
    assert not list(report.folder.glob("*.csv"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SWAPS + "redact_rows: true", "do not go together"),
        (SWAPS.replace("by: status", "by: postcode"), "postcode"),
        (SWAPS.replace("cutoff: 2100", "cutoff: 2100, by: status"), "given twice"),
        (HEAD + "checks: [{name: a, effect: {feature: income}, by: status}]", "counts no rows"),
        (HEAD + "checks: [{name: a, bound: {extremes: true}, by: status}]", "with no limit"),
        ("version: 1\nmodel: loan.json\nchecks: [{name: a, bound: {at_most: 1}, by: status}]", "name a table"),
    ],
)
def test_what_is_refused(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run_case(loan_case(tmp_path, text), jobs=1)


def test_the_command_writes_the_rows_and_spares_its_inputs(tmp_path, capsys):
    rows = loan_case(tmp_path).with_name("applicants.csv")
    asking = ["sensitivity", LOAN, "married", "--decision", "--cutoff", 2000, "--cutoff", 2250, "--rows", rows]
    status, out, _ = audit(
        capsys, *asking, "--by", "status", "--id", "applicant", "--csv", tmp_path / "who.csv", "--json"
    )
    assert (status, json.loads(out)["breakdown"]["by"]) == (1, "status")
    assert pd.read_csv(tmp_path / "who.csv")["row"].tolist() == [0]

    (tmp_path / "same.csv").hardlink_to(rows)
    for name, message in (("same.csv", "would overwrite"), ("who.xlsx", "writes CSV")):
        status, _, error = audit(capsys, *asking, "--csv", tmp_path / name)
        assert status == 2 and message in error


def test_a_wide_counter_example_shows_the_features_that_matter(tmp_path):
    """Only the last feature but one decides whether the last has any effect."""
    features = [{"name": f"f{n}", "type": "numeric", "missing": False} for n in range(80)]
    trees = [{"nodes": [[f"f{n}", 0], 0, 1]} for n in range(78)] + [{"nodes": [["f78", 0], 0, ["f79", 0], 0, 50]}]
    (tmp_path / "wide.json").write_text(json.dumps(random_document(0, features=features) | {"trees": trees}))
    checks = [{"name": "a", "sensitivity": {"vary": "f79", "at_most": 1}}, {"name": "b", "bound": {"at_most": 100}}]
    report = run_case({"model": str(tmp_path / "wide.json"), "checks": checks}, tmp_path / "out", jobs=1)
    for check, section in zip(
        report.checks, (report.folder / "report.html").read_text("utf-8").split('class="check"')[1:]
    ):
        assert '<th scope="row">f78</th>' in section and '<th scope="row">f77</th>' not in section
        assert any("f78 = " in line and "more values" in line for line in check["details"])
