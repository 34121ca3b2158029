"""A safe box that was put together from slabs, and its proof, which is made of theirs.

A box with one more slab is proven by taking that slab off, so the whole is never searched again. This carries the
truth, and the checker replays the result like any other proof.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from auditor.solvers.proof import Proof


class Slab(NamedTuple):
    """Some more cells of one variable, with the cells that the box had of the others when the slab was added."""

    v: int
    cells: int
    proofs: Mapping[int, Proof]  # for each limited score


def proof_by_slabs(which: int, start: Proof, slabs: Sequence[Slab]) -> Proof:
    """Of one score's limit on a box, from the proof for its start and the slabs that were added, in their order."""
    proof = Proof()
    for slab in reversed(slabs):
        proof.split(slab.v, slab.cells)
        proof.extend(slab.proofs[which])
    proof.extend(start)
    return proof
