"""The parts of scoreboard.py.

records.py    a question, what a contender made of it, the journal of those, and when two of them disagree
suites.py     the questions
releases.py   puts a question to treeproof, be it this checkout or the baseline
solvers.py    puts a question to a peer
worker.py     a contender's own process
commands.py   the questions that take the whole machine: a first run, two cores against one, and `verify`
tables.py     the tables and the summary
"""
