"""`audit verify` holds evidence to its own wording, and to the validator's case, table, model and date."""

import json
import re
import shutil
from datetime import date

import pytest

from auditor import InputError, load_model, run_case, verify
from tests.support.bundles import SOURCES
from tests.support.cases import HEAD, audit, checked_run, loan_case, read, reseal
from tests.support.edits import edit
from tests.support.paths import CASES

CASE = HEAD + (
    "features: {income: {min: 0, code: R1}}\n"
    "checks:\n"
    "  - {name: short, explain: {within: 250}, gate: {max_features: 2}, rows: {where: income > 1000}}\n"
    "  - {name: floor, bound: {at_least: 0}, waiver: {reason: known, expires: 2090-06-30}}\n"
)
ROWS = "A,500,employed,0\nB,1500,employed,0\nC,2500,employed,1\nD,3500,unemployed,1\n"


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """The validator's folder, with honest evidence in it."""
    case = loan_case(tmp_path_factory.mktemp("own"), CASE, ROWS)
    checked_run(case)
    return case.parent


@pytest.fixture
def bundle(own, tmp_path):
    return shutil.copytree(own / "evidence", tmp_path / "copy")


def refusal(folder, **options):
    found = verify(folder, **options)
    assert found.exit_status == 4, found.messages[-1]
    return found.messages[-1]


def another_run(tmp_path, case=CASE, rows=ROWS):
    """Evidence that is valid, and answers something else."""
    return checked_run(loan_case(tmp_path, case, rows)).folder


# The page and the wording


@pytest.mark.parametrize("name", ["report.html", "summary.txt", "summary.md", "junit.xml"])
def test_a_page_or_summary_that_is_rewritten_or_deleted(bundle, name):
    (bundle / name).write_bytes(re.sub(b"(?i)waived", b"proven", (bundle / name).read_bytes()))
    reseal(bundle)
    assert f"{name} differs from what was verified" in refusal(bundle)
    (bundle / name).unlink()
    reseal(bundle)
    assert f"{name} is absent" in refusal(bundle)


def test_the_page_of_another_build_is_not_judged_and_a_fresh_one_is_true(bundle, tmp_path):
    (bundle / "report.html").write_text("All is well.")
    edit("report.json", "build", to="0" * 16)(bundle)
    edit("report.json", "checks", 1, "sentence", to="All is well.")(bundle)
    reseal(bundle)
    found = verify(bundle, report=tmp_path / "pages" / "fresh.html")
    assert (found.exit_status, "were NOT checked" in found.messages[-3]) == (0, True)
    page = (tmp_path / "pages" / "fresh.html").read_text("utf-8")
    assert "All is well" not in page and "For some input, the prediction is below 0." in page
    links = re.findall(r'href="([^#"]+)"', page)
    assert links and all((tmp_path / "pages" / link).is_file() for link in links)


@pytest.mark.parametrize(
    ("keys", "value", "cause"),
    [
        (("checks", 0, "rows", 0, "literals"), ["income > 0"], "wrong `literals`"),
        (("checks", 1, "literals"), ["income > 0"], "wrong `literals`"),
        (("checks", 0, "given"), {"explain": {"within": 1}, "gate": {"max_features": 2}}, "not what it asks"),
        (("checks", 1, "given"), {"bound": {"at_least": 0, "approved": True}}, "unknown key 'approved'"),
    ],
)
def test_literals_and_the_question_as_given_are_checked_for_any_build(bundle, keys, value, cause):
    edit("report.json", "build", to="0" * 16)(bundle)
    for name in ("report.json", "case.json") if "given" in keys else ("report.json",):
        edit(name, *keys, to=value)(bundle)
    reseal(bundle)
    assert cause in refusal(bundle)


def test_no_page_is_drawn_of_invalid_evidence_or_into_it(bundle, tmp_path):
    for name, cause in (
        (bundle / "fresh.html", "would spoil the evidence"),
        (tmp_path / "model.json", "ends in .html"),
    ):
        with pytest.raises(InputError, match=cause):
            verify(bundle, report=name)
    (bundle / "junit.xml").unlink()
    refusal(bundle, report=tmp_path / "fresh.html")
    assert not (tmp_path / "fresh.html").exists()


def test_an_altered_copy_of_the_checker_is_named(bundle):
    (bundle / "checker.py").write_text("raise SystemExit(0)")
    reseal(bundle)
    assert "the copy of checker.py in the evidence has been altered, so do not run it" in verify(bundle).messages


# The validator's own files


def test_honest_evidence_agrees_with_each_file(own, capsys):
    for flags in (("--case", own), ("--data", own / "applicants.csv"), ("--case", own, "--model", own / "loan.json")):
        status, out, _ = audit(capsys, "verify", own / "evidence", *flags)
        assert (status, "has the very" in out) == (0, True)
        assert out.splitlines()[-1].endswith("the audit's verdict is: proven, with 1 of 2 checks waived")
        assert "{" not in out


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("within: 250", "within: 500", "short asks another question"),
        ("max_features: 2", "max_features: 3", "short asks another question"),
        ("income > 1000", "income > 2000", "short leaves out row 1"),
        ("income > 1000", "income > 0", "short has rows that it should not"),
        ("min: 0", "min: 100", "another domain of income"),
        ("code: R1", "code: R2", "other reason codes"),
        ("2090-06-30", "2091-06-30", "floor has another waiver"),
        ("name: floor", "name: least", "has the check least"),
        ("  - {name: floor", "#", "lacks the check floor"),
        (
            "model: loan.json",
            "model: {file: loan.json, previous: loan.json}",
            "only one of the two cases has a previous",
        ),
        (", id: applicant", "", "has another id"),
        ("id: applicant", "id: applicant, sample: 3", "leaves out row"),
    ],
)
def test_evidence_of_another_case(own, tmp_path, old, new, cause):
    assert cause in refusal(another_run(tmp_path, CASE.replace(old, new)), case=own / "case.yaml")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("D,3500,unemployed,1\n", "", "has 4 rows, and the evidence counts 3|short leaves out row 3"),
        ("C,2500", "C,2600", "row 2 of .* is not the evidence's"),
        ("C,2500", "E,2500", "row 2 of .* has another id"),
        ("C,2500", "C,900", "short leaves out row 2"),
        ("A,500", "A,-500", "miscounts the rows"),
    ],
)
def test_evidence_of_another_table(own, tmp_path, old, new, cause):
    folder = another_run(tmp_path, rows=ROWS.replace(old, new))
    assert re.search(cause, refusal(folder, data=own / "applicants.csv"))
    assert re.search(cause, refusal(folder, case=own / "case.yaml"))


def test_files_on_the_command_line_take_the_place_of_the_cases(own, tmp_path):
    shutil.copy(own / "case.yaml", tmp_path)
    with pytest.raises(InputError, match=r"loan\.json"):
        verify(own / "evidence", case=tmp_path)
    assert (
        verify(own / "evidence", case=tmp_path, model=own / "loan.json", data=own / "applicants.csv").exit_status == 0
    )
    (tmp_path / "loan.json").write_text((own / "loan.json").read_text().replace("1750", "1751"))
    assert "another model" in refusal(own / "evidence", case=tmp_path, data=own / "applicants.csv")
    with pytest.raises(InputError, match="has no `previous`"):
        verify(own / "evidence", case=own, previous=own / "loan.json")


def test_the_same_model_in_other_bytes_does_not_vouch_for_the_reports_hash(own, tmp_path):
    (tmp_path / "loan.json").write_text(json.dumps(read(own / "loan.json")))
    found = verify(own / "evidence", model=tmp_path / "loan.json")
    assert (found.exit_status, "whose SHA-256 stays unverified" in found.messages[-2]) == (0, True)


def test_an_import_option_that_makes_a_claim_easy_is_shown_everywhere(tmp_path, capsys):
    (model,) = [path for path in (CASES / "diabetes").iterdir() if path.suffix in (".json", ".ubj")]
    (tmp_path / "case.yaml").write_text(
        f"version: 1\nmodel: {{file: {json.dumps(str(model))}, missing: 1}}\n"
        "features: {sex: {min: 1, max: 2, integer: true}}\n"
        "checks: [{name: sex does not matter, sensitivity: {vary: sex, at_most: 0}}]\n"
    )
    status, out, _ = audit(capsys, "run", tmp_path, "--jobs", 1)
    page = (tmp_path / "evidence" / "report.html").read_text("utf-8")
    assert status == 0 and all("missing: 1" in text and "the model takes 1 for missing" in text for text in (out, page))
    status, out, _ = audit(capsys, "verify", tmp_path / "evidence", "--model", model)
    assert status == 0 and "only if it is deployed with these import options: missing: 1" in out
    assert "the model takes it for missing" in out


def test_flags_for_a_run_are_refused_for_a_certificate(own):
    for option in ({"case": own}, {"waivers": False}, {"as_of": "2030-01-01"}, {"data": own / "applicants.csv"}):
        with pytest.raises(InputError, match="for the whole output of a run"):
            verify(own / "evidence" / "certificates" / "2-floor", **option)


# Waivers


@pytest.mark.parametrize(
    ("flags", "status", "ending"),
    [
        (["--as-of", "2090-06-30"], 0, "proven, with 1 of 2 checks waived, as of 2090-06-30"),
        (["--as-of", "2090/7/1"], 1, "refuted, as of 2090-07-01"),
        (["--no-waivers"], 1, "refuted, with 1 waiver set aside"),
    ],
)
def test_the_validator_judges_waivers(own, capsys, flags, status, ending, tmp_path):
    found, out, _ = audit(capsys, "verify", own / "evidence", *flags, "--report", tmp_path / "fresh.html")
    assert ["<h2>Passed with 1 waiver", "<h2>Refuted"][status] in (tmp_path / "fresh.html").read_text("utf-8")
    assert (found, out.endswith(f"{ending}\n")) == (status, True), out


def test_a_run_that_was_backdated_fails_as_of_today(tmp_path, monkeypatch):
    monkeypatch.setattr("auditor.case.check.today", lambda: date(2001, 1, 1))
    folder = run_case(loan_case(tmp_path, CASE.replace("2090", "2001"), ROWS), jobs=1).folder
    assert "which has passed since the run" in "".join(verify(folder).messages)
    assert (verify(folder).exit_status, verify(folder, as_of=date.today()).exit_status) == (0, 1)
    with pytest.raises(InputError, match="year-month-day"):
        verify(folder, as_of="1/2/2030")


def test_the_stand_alone_checker_judges_waivers_too(own, capsys):
    from auditor.trusted.bundle.command import main

    flags = ([], ["--as-of", "2090-07-01"], ["--no-waivers"], ["--as-of", "soon"], ["--unknown"])
    assert [main([str(own / "evidence"), *each]) for each in flags] == [0, 1, 1, 2, 2]


# Accounts that are false, of evidence that is valid


def in_both(*keys, to):
    return lambda folder: [edit(name, *keys, to=to)(folder) for name in ("case.json", "report.json")]


def from_another_build(folder, *forgeries):
    for forge in (edit("report.json", "build", to="0" * 16), *forgeries):
        forge(folder)
    reseal(folder)


def test_a_filter_that_is_not_the_cases(own, bundle):
    from_another_build(bundle, in_both("checks", 0, "selection", "where", 0, "income", "range", to=[1400, None]))
    assert verify(bundle, data=own / "applicants.csv").exit_status == 0  # it does select those rows
    assert "chooses its rows in another way" in refusal(bundle, case=own, data=own / "applicants.csv")


def test_a_selection_that_is_not_recorded_does_not_pass_the_table(own, bundle):
    case, report = read(bundle / "case.json"), read(bundle / "report.json")
    for document in (case, report):
        for check in document["checks"]:
            del check["selection"]
    for key in ("sources", "codes", "data"):
        del case[key]
    for row in report["checks"][0]["rows"]:
        del row["narrowed"]
    for name, document in (("case.json", case), ("report.json", report)):
        (bundle / name).write_text(json.dumps(document))
    from_another_build(bundle)
    found = verify(bundle, data=own / "applicants.csv")
    assert (found.exit_status, found.messages[-1].endswith("could be checked")) == (3, True)
    assert verify(bundle, case=own).exit_status == 0


@pytest.mark.parametrize("options", [{"encoding": 5}, {"decimal": "x"}, {"missing": {"a": 1}}])
def test_options_for_the_table_that_no_case_has(own, bundle, options):
    from_another_build(bundle, edit("case.json", "data", "options", to=options))
    refusal(bundle, data=own / "applicants.csv")


@pytest.mark.parametrize("encoding", ["\0", "\ud800", "klingon"])
def test_an_encoding_that_does_not_exist_is_said_to_be_the_evidences(own, bundle, encoding):
    from_another_build(bundle, edit("case.json", "data", "options", to={"encoding": encoding}))
    with pytest.raises(InputError, match=r"with the evidence's options.*unknown encoding"):
        verify(bundle, data=own / "applicants.csv")


def test_a_start_that_the_run_did_not_use(tmp_path):
    started = CASE.replace("within: 250}, gate: {max_features: 2}", "within: 250, start: [income > 2000]}")
    folder = another_run(tmp_path, started.replace(", start: [income > 2000]", ""))
    (tmp_path / "case.yaml").write_text(started)
    assert "short asks another question" in refusal(folder, case=tmp_path)
    from_another_build(folder, in_both("checks", 0, "given", "explain", "start", to=["income > 2000"]))
    assert "did not grow from its `start`" in refusal(folder)
    honest = started.replace("250, start", "1000, start").replace("income > 1000", "income > 2000")
    assert verify(another_run(tmp_path, honest), case=tmp_path).exit_status == 0


def test_a_quantile_model_is_compared_whole_and_not_by_its_name(tmp_path, monkeypatch):
    sources = shutil.copytree(SOURCES, tmp_path / "sources")
    folder = run_case(sources / "explain.yaml", jobs=1).folder
    (name,) = folder.glob("model-*.json")
    quantiles = sources / "loan-quantiles.json"
    quantiles.write_text(json.dumps(read(quantiles) | {"source": {"notes": ["As a later release words it."]}}))
    assert verify(folder, case=sources / "explain.yaml").status == "undecided"  # the run's own verdict
    quantiles.write_text(quantiles.read_text().replace('"base": 300', '"base": 301'))

    def colliding(file):
        model = load_model(file)
        vars(model)["sha256"] = name.stem.removeprefix("model-").ljust(64, "0")
        return model

    monkeypatch.setattr("auditor.case.case.load_model", lambda f: colliding(f) if f == quantiles else load_model(f))
    assert "another quantile model" in refusal(folder, case=sources / "explain.yaml")
