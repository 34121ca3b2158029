"""A case with every kind of check and verdict, a report with many rows, and Debian's Chromium."""

import shutil
from contextlib import contextmanager
from dataclasses import replace

import pytest

from auditor import run_case
from auditor.evidence.manifest import streamed
from tests.support.cases import loan_case, many_rows

EVERY_KIND = """version: 1
name: Every kind
model: {file: loan.json, previous: before.json}
data: {file: applicants.csv, id: applicant}
features: {income: {min: 0, code: R01}}
checks:
  - {name: reasons, explain: {within: 250, alternatives: 3}}
  - {name: no budget, explain: {within: 250}, nodes: 0, rows: [0, 1]}
  - {name: gate, explain: {within: 600}, gate: {max_features: 1, median: 2, never_needs: [married], max_growth: 0}}
  - {name: waived, bound: {at_least: 0}, waiver: {reason: shown as a refusal, expires: 2099-12-31}}
  - {name: expired, bound: {at_most: 9000, extremes: false}, waiver: {reason: long ago, expires: 2001-01-01}}
  - {name: profile, bound: {profile: income}}
  - {name: monotone, monotone: {feature: married}}
  - {name: sensitivity, sensitivity: {vary: [status], at_most: 900}}
  - {name: drift, drift: {at_most: 100}}
  - {name: robust, robust: {moves: {income: 10%}, within: 250}}
  - {name: contrast, contrast: {to: {at_least: 2400}, fixed: [status]}, rows: [0, 1, 2, 3]}
  - {name: side, explain: {decision: true, cutoff: 1200}, rows: [0, 1, 2]}
  - {name: one reason, explain: {reasons: 1}, rows: [0, 1]}
  - {name: open range, bound: {at_most: 2600, profile: status}, nodes: 0}
  - {name: principal, principal_reasons: {to: {at_least: 2000}, never: married}, rows: [0, 1, 2, 59, 60]}
  - {name: effect, effect: {feature: income}}
  - {name: swapped, drift: {decision: true, cutoff: 1600}}
"""


def every_kind(folder, more=""):
    case = loan_case(folder, EVERY_KIND + more, many_rows(60).replace("A", "Z-") + "poor,-5,employed,1\n")
    (folder / "before.json").write_text((folder / "loan.json").read_text().replace("1750", "1500"))
    return run_case(case, jobs=1)


def inflated(report, folder, count):
    """The first check alone, with its rows repeated. The last row, and no other, is not proven minimal."""
    rows = [row for row in report.rows(0) if row["minimal"]]
    many = (rows[n % len(rows)] | {"row": n, "id": f"N{n}x", "minimal": n < count - 1} for n in range(count))
    with (folder / "report.json").open("wb") as file:
        file.writelines(streamed({"checks": [{"rows": many}]}))
    return replace(report, folder=folder, sections=[replace(report.sections[0], row_count=count)])


@contextmanager
def chromium():
    api = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@contextmanager
def opened(browser, folder, **settings):
    """The page must ask for no other file, and raise no error."""
    page, faults, address = browser.new_page(**settings), [], (folder / "report.html").as_uri()
    page.on("request", lambda request: request.url == address or faults.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(str(fault)))
    page.goto(address)
    yield page
    page.close()
    assert not faults
