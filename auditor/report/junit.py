"""junit.xml: a test per check. Only a proven check passes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from auditor.errors import printable
from auditor.report.report import Report

_TAGS = {"refuted": "failure", "undecided": "error", "waived": "skipped"}  # CI services show `skipped` as a success


def render(report: Report) -> Iterator[str]:
    """Rows are left to report.json, so the size does not depend on their number."""
    name, model = printable(report.name), report.subject["model"]
    counts = Counter(section.status for section in report.sections)
    totals = {
        "tests": str(counts.total()),
        "failures": str(counts["refuted"]),
        "errors": str(counts["undecided"]),
        "skipped": str(counts["waived"]),
    }
    root = Element("testsuites", {"name": "treeproof", **totals})
    suite = SubElement(root, "testsuite", {"name": name, **totals})
    properties = SubElement(suite, "properties")
    SubElement(properties, "property", name="model.file", value=printable(model["file"]))
    SubElement(properties, "property", name="model.file_sha256", value=printable(model["file_sha256"]))
    for section in report.sections:
        test = SubElement(suite, "testcase", classname=name, name=printable(section.name))
        lines = [printable(line) for line in (section.sentence, *section.details)]
        if tag := _TAGS.get(section.status):
            kind = {} if tag == "skipped" else {"type": section.status}
            SubElement(test, tag, kind, message=lines[0]).text = "\n".join(lines)
        else:
            SubElement(test, "system-out").text = "\n".join(lines)
    indent(root)
    yield f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'
