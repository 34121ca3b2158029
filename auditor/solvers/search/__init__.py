"""The search oracle: branch and bound over bit masks of leaves, compiled by numba.

Read it in this order. The files marked * carry the truth: a mistake there could give a wrong answer, which only the
checker would catch. The others are heuristics, and can change only how quickly an answer comes.

    leaf_index.py*                the scores as flat arrays, which indexing.py* and paths.py* build
    work.py, node.py*             the state of a search, and one node's box, mask and bound
    descent.py*, proof_text.py*   the depth-first search, which writes the proof as it goes
    branch.py, marks.py           where to split
    joint.py*                     a tighter bound by tolls, on the lists of factors.py* and open_factors.py*
    climb.py                      local search for good points
    growth.py, plan.py, slab.py   G, by guesses that oracle.py then proves
    entries.py, engine.py*        from Python to the kernels, in batches
    oracle.py*                    the Oracle protocol
    shrink.py, cover.py*          small cores, and covers of them, for the shortest explanations
    losses.py*                    what a witness can lose when features are held, for the same

native.py and bits.py are the tools of them all. Everywhere, `v` is the number of a variable. G is the
algorithm that grows a box into an explanation, and E the one that finds the exact range of the scores on a box.
"""

from auditor.solvers.search.oracle import Search

__all__ = ["Search"]
