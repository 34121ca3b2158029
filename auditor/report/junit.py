"""junit.xml: a test per check. Only a proven check passes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from auditor.errors import printable
from auditor.report import Report

_TAGS = {"refuted": "failure", "undecided": "error", "waived": "skipped"}  # CI services show `skipped` as a success


def render(report: Report) -> Iterator[str]:
    """Rows are left to report.json, so the size does not depend on their number."""
    found, counts = report.summary, Counter(check["status"] for check in report.checks)
    name, totals = printable(found["name"]), {"tests": str(counts.total())}
    totals |= {key: str(counts[status]) for key, status in zip(("failures", "errors", "skipped"), _TAGS)}
    root = Element("testsuites", {"name": "treeproof", **totals})
    suite = SubElement(root, "testsuite", {"name": name, **totals})
    properties = SubElement(suite, "properties")
    for key in ("file", "file_sha256"):
        SubElement(properties, "property", name=f"model.{key}", value=printable(found["model"][key]))
    for check in report.checks:
        test = SubElement(suite, "testcase", classname=name, name=printable(check["name"]))
        lines = [printable(line) for line in (check["sentence"], *check["details"])]
        if tag := _TAGS.get(check["status"]):
            kind = {} if tag == "skipped" else {"type": check["status"]}
            SubElement(test, tag, kind, message=lines[0]).text = "\n".join(lines)
        else:
            SubElement(test, "system-out").text = "\n".join(lines)
    indent(root)
    yield f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'
