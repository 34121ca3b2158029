"""All that a reader has to trust: the standard library alone, and nothing else of ours.

Read it in this order. docs/certificates.md and docs/resolved-case.md specify what it checks.

    reading.py                        hostile JSON, and the one way to refuse it
    model.py  links.py                what a model file means
    cells.py                          a feature cut into cells
    expressions.py  constraints.py    what arithmetic can give; the formulas and rules of a domain
    space.py                          models on a domain, and the score of an input
    goals.py                          a user's limit as two integers
    trends.py  regions.py             what a branch of a proof is about, and when that has no input
    near.py  costs.py                 the inputs near some rows; what a change to a row costs
    leaves.py  replay.py              when a proof holds
    whole_tables.py                   one table of leaves for the short proofs of many rows
    claims/                           a rule for each kind of claim, and the table of them
    phrases.py  sentences.py          words for what was established
    certificates.py  command.py       files and folders; the command
    bundle/                           the output of a run: its questions, verdicts and report

The files down to whole_tables.py are the kernel, on which everything else rests. auditor/generating joins all of
them into the two stand-alone checkers, so no two of them may define the same name.
"""
