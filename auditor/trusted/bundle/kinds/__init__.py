"""The kinds of check. Each has one file here and one entry in table.py, and no other file names a kind.

A kind's file holds its question, a frozen dataclass that extends `CheckQuestion`, and three functions:

    read_KIND(asked, spaces) -> question            reads the check's `asked` in case.json
    judge_KIND(bundle, question, stated) -> finding recomputes the check's entry in report.json, and its status
    say_of_KIND(spaces, question, finding) -> str   words the finding; the judge writes no sentences

`asked` and `stated` are Records: a key that is not taken, confirmed or passed over makes the evidence invalid. The keys
that every check has are confirmed in verdicts.py. A judge gets certificates from `bundle.claim`, which ties each to the
question. It must also accept a task that the run never answered: see `was_never_answered` in findings.py.

What several kinds share lies in the folder above, so that no kind imports another. All these files are joined into
bundle_checker.py by `python -m auditor.generating`, so no two of them may define the same name.
"""
