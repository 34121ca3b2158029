"""Makes the search treat a model that is small enough for brute force as it does a hard one."""

from auditor.solvers.search import engine, guessing, maximum, run, switch


def hurry(set_value=setattr, tolls=True):
    """Rounds of a few nodes, on all the strands, with the ladder and G's checks from the start."""
    set_value(engine, "FIRST_BATCH", 1)
    set_value(run, "WORDS_PER_BATCH", 0)
    set_value(run, "BATCHES_PER_STRAND", 0.01)
    set_value(maximum, "LADDER_AFTER", 1)
    set_value(guessing, "GUESSING_PER_CHECK", 5)
    set_value(switch, "PROBE_AFTER", 0 if tolls else 1e9)
    set_value(switch, "SWITCH_AFTER", 0)
