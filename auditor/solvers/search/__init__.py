"""The search oracle: branch and bound over bit masks of leaves, compiled by numba.

Read it in this order. The files marked * carry the truth: a mistake there could give a wrong answer, which only the
checker would catch. The others are heuristics, and can change only how quickly an answer comes.

    leaf_index.py*                the scores as flat arrays, which indexing.py* and paths.py* build
    work.py, node.py*             the state of a search, and one node's box, mask and bound
    descent.py*, proof_text.py*   the depth-first search, which writes the proof as it goes
    branch.py, marks.py           where to split
    joint.py*, tolls.py*          a tighter bound by tolls, which sweeps.py looks for and thinning.py makes fewer
    factors.py                    the lists that those work on, which layout.py* and open_factors.py* fill
    climb.py, balance.py          local search for good points, as explorer.py and scout.py use it
    entries.py, question.py       from Python to the kernels
    run.py*, strands.py*          a question in rounds and on several cores; switch.py says when tolls take over
    engine.py, maximum.py*        the start of each question, and the falling ceilings of a long maximum
    growth.py, plan.py, slab.py   G, by guesses that guessing.py* then proves
    oracle.py*, shelf.py          the Oracle protocol
    shrink.py, cover.py*          small cores, and covers of them, for the shortest explanations
    losses.py*                    what a witness can lose when features are held, for the same

native.py, vectors.py and bits.py are the tools of them all. Everywhere, `v` is the number of a variable. G is the
algorithm that grows a box into an explanation, and E the one that finds the exact range of the scores on a box.
"""

from auditor.solvers.search.oracle import Search

__all__ = ["Search"]
