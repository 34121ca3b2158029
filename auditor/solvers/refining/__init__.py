"""An oracle for a space whose variables are tied by formulas, rules or nearness to rows.

Ties only remove inputs, so whatever a plain oracle proves of a box still holds. Its witnesses may not exist, though.
So each region is first confined to the cells that its formulas can reach, and then put to the plain oracle. If no input
can be found for the point that comes back, the region is divided, and its parts are treated in the same way.

    cases.py*    the tree of regions, and the proof that it gives
    oracle.py*   the Oracle protocol
    growth.py*   G, a slab at a time
    shrink.py    witnesses that differ from the row in few variables

Those marked * carry the truth. The arithmetic is in the model's regions.py, and the heuristics in realising.py and
dividing.py there.
"""

from auditor.solvers.refining.oracle import Refining

__all__ = ["Refining"]
