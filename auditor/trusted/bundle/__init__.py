"""Checks the output folder of a run. docs/resolved-case.md specifies it.

A certificate establishes a claim. These files establish that the claims are those which the case asks for, and that the
report says what they establish.

    records.py  files.py                               a report whose every key is accounted for; the manifest
    questions.py  selection.py  same_row.py  case.py   the resolved case: what is asked, and of which rows
    opened.py  subject.py                              certificates matched to questions; the models and the table
    rows.py  explain.py  gates.py  changes.py          checks about each row
    whole_model.py                                     checks about all inputs
    verdicts.py  words.py  command.py                  the verdicts, and what is printed
"""
