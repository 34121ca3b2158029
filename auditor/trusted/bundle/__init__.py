"""Checks the output folder of a run. docs/resolved-case.md specifies it.

A certificate establishes a claim. These files establish that the claims are those which the case asks for, and that the
report says what they establish.

    records.py  files.py                               a report whose every key is accounted for; the manifest
    questions.py  selection.py  same_row.py  case.py   the resolved case: what is asked, and of which rows
    subject.py  opened.py                              the models and the table; certificates matched to questions
    findings.py  figures.py  ranges.py                 for any kind of check: its result, and the figures that it shows
    rows.py  guarantees.py  changes.py                 for any check per row: its rows, their goals, and changes to them
    kinds/                                             a file for each kind of check, and the table of them
    verdicts.py  words.py  command.py                  the verdicts, and what is printed
"""
