"""G's loop, compiled. It makes the moves of stepwise.py, but where a short search cannot settle one, it guesses.

A move is refused only for a true witness, so the one way to be wrong is to accept too much. The caller therefore proves
the final box, once, and if that finds a witness, `_retreat` goes back to the move that let it in.

The guesses are a heuristic. The register PROVED carries the truth: if the budget runs out, the box of the moves before
it is returned with no further proof, since the bound or a finished search allowed each of them.
"""

from __future__ import annotations

from auditor.solvers.search.climb import (
    INCUMBENT,
    UNTIL_PEAK,
    Climb,
    ascend,
    explore,
    list_free,
    pool_point,
    remember,
    start_from,
    swept_first,
)
from auditor.solvers.search.descent import descend, unwind
from auditor.solvers.search.leaf_index import LeafIndex, cell_count
from auditor.solvers.search.native import Array, bare, entry, kernel, shifted, step
from auditor.solvers.search.node import ROOT, bound, copy, load_variable, mask_at, narrow
from auditor.solvers.search.plan import (
    EMPTY,
    KICKS,
    MOVE,
    MOVES,
    NO_LIMIT,
    OUTSIDE,
    PLACES_FOR_RUN,
    PROVED,
    WIDEN_BELOW,
    WIDEN_LOOSE,
    Plan,
    begin,
    is_cheap,
    keep_witness,
    place_for,
    widens,
    witness_at,
)
from auditor.solvers.search.slab import propose_slab, trim_slab
from auditor.solvers.search.work import (
    ALWAYS,
    ASKED,
    DEPTH,
    MOST_RISE,
    NEVER,
    NODES,
    PAUSED,
    PROVE,
    RISE,
    SAFE,
    SKIP,
    WITNESS,
    WORD_FROM,
    WORD_TO,
    WRITTEN,
    Work,
)

BEGIN, RESUME, RETREAT = range(3)  # what `advance` does first
_UNSETTLED = PAUSED  # a slab in which no witness was found, and which was not shown safe
_NO_VARIABLE = -1
_SHORT_SEARCH = 24  # nodes
_KICKS_PER_START = 4


@entry
def advance(index: LeafIndex, work: Work, climb: Climb, plan: Plan, action: int, score: int, nodes: int) -> int:
    """Make moves. Returns SAFE when all are made, and PAUSED when `nodes` are used first.

    RETREAT first undoes the moves that let in `work.witness`, which passes the limit of `score`.
    """
    scores = len(index.base)
    index, work, climb, plan = bare(index), bare(work), bare(climb), bare(plan)
    work.reg[NODES] = work.reg[DEPTH] = work.reg[SKIP] = work.reg[WRITTEN] = 0
    work.reg[MOST_RISE] = work.reg[PROVE] = 0
    if action == BEGIN:
        begin(index, work, climb, plan, scores)
    elif action == RETREAT:
        _retreat(index, work, climb, plan, score, scores)
    for v in range(index.variables):
        _load_from_box(index, work, plan, v)
    while plan.reg[MOVE] < plan.reg[MOVES] and work.reg[NODES] < nodes:
        _make_move(index, work, climb, plan, scores)
        plan.reg[MOVE] += 1
    return SAFE if plan.reg[MOVE] == plan.reg[MOVES] else PAUSED


@kernel
def _load_from_box(index: LeafIndex, work: Work, plan: Plan, v: int) -> None:
    """Bring the work and `plan.allowed` in line with the plan's box, for one variable."""
    work.reg[WORD_FROM], work.reg[WORD_TO] = 0, index.words
    load_variable(index, work, plan.box, v)
    narrow(index, work, shifted(plan.allowed, v * index.words), index.full, v)


@kernel
def _allowed_by_others(index: LeafIndex, plan: Plan, moving: int) -> Array:
    """The mask of the leaves that the box allows in every variable but `moving`. It holds until the next call."""
    mask = shifted(plan.allowed, index.variables * index.words)
    copy(mask, index.full, index.words)
    for v in range(index.variables):
        if v != moving:
            allowed = shifted(plan.allowed, v * index.words)
            for word in range(index.words):
                mask[word] &= allowed[word]
    return mask


@step
def _make_move(index: LeafIndex, work: Work, climb: Climb, plan: Plan, scores: int) -> None:
    """Add to the box what is left of the current move's slab, once no score has a witness in it."""
    move = plan.reg[MOVE]
    v, kind = plan.move_variable[move], plan.move_kind[move]
    guessed = False
    cells_left = propose_slab(index, plan, v, kind)
    if cells_left:
        cells_left = trim_slab(index, plan, v, kind)
    if cells_left:
        others = _allowed_by_others(index, plan, v)
        for score in range(scores):
            while cells_left and plan.limit[score] != NO_LIMIT:
                status = _test_slab(index, work, climb, plan, others, score, v, kind)
                if status == _UNSETTLED:
                    guessed = True
                    if is_cheap(kind):
                        cells_left = 0
                if status != WITNESS:
                    break
                _keep_refusal(index, work, climb, plan, score, v, kind)
                cells_left = trim_slab(index, plan, v, kind)
        if cells_left:
            for flat in range(index.first_cell[v], index.first_cell[v + 1]):
                if plan.slab[flat]:
                    plan.added[flat] = move
                    plan.box[flat] = 1
        _load_from_box(index, work, plan, v)
    if plan.reg[PROVED] == move and not (guessed and cells_left):
        plan.reg[PROVED] = move + 1


@step
def _test_slab(
    index: LeafIndex, work: Work, climb: Climb, plan: Plan, others: Array, score: int, v: int, kind: int
) -> int:
    """SAFE, _UNSETTLED, or WITNESS with the point in `climb.point`. The cheapest ways to tell come first."""
    limit = plan.limit[score]
    _ask(index, work, score, limit)
    root = mask_at(index, work, ROOT)
    load_variable(index, work, plan.slab, v)
    narrow(index, work, root, others, v)
    work.reg[NODES] += 1
    if bound(index, root, score) <= limit:
        return SAFE
    if is_cheap(kind):
        return _UNSETTLED
    list_free(index, work, climb, v)
    if _known_point_passes(index, work, climb, plan, score, v):
        return WITNESS
    if not plan.doubted[score]:
        status = _search_briefly(index, work, climb, score)
        if status != _UNSETTLED:
            return status
        plan.doubted[score] = 1
    return _search_locally(index, work, climb, plan, score, v)


@step
def _ask(index: LeafIndex, work: Work, score: int, limit: int) -> None:
    work.reg[ASKED] = 1
    work.asked[0] = score
    work.limit[score] = limit
    work.reg[RISE] = 0
    work.reg[WORD_FROM], work.reg[WORD_TO] = index.first_word[score], index.first_word[score + 1]


@kernel
def _known_point_passes(index: LeafIndex, work: Work, climb: Climb, plan: Plan, score: int, v: int) -> bool:
    """Whether an earlier witness passes the limit when it is moved into the slab, or the incumbent after one sweep."""
    limit = plan.limit[score]
    for place in range(plan.first_place[v], plan.first_place[v + 1]):
        earlier = witness_at(index, plan, place)
        if earlier[0] == EMPTY or plan.found_by[place] != score:
            continue
        is_number = place < plan.first_place[v] + PLACES_FOR_RUN
        if is_number or plan.slab[index.first_cell[v] + earlier[v]]:
            start_from(index, work, climb, earlier)
            same_side = place_for(index, plan, v, climb.point[v]) == place
            if same_side and ascend(index, work, climb, score, limit, 0) > limit:
                return True
    start_from(index, work, climb, pool_point(index, climb, score, INCUMBENT))
    return bool(ascend(index, work, climb, score, limit, 1) > limit)


@step
def _search_briefly(index: LeafIndex, work: Work, climb: Climb, score: int) -> int:
    """Test the slab by a few nodes of the descent."""
    status = descend(index, work, work.reg[NODES] + _SHORT_SEARCH)
    unwind(index, work)
    if status == WITNESS:
        copy(climb.point, work.witness, index.variables)
        remember(index, climb, score, climb.point)
        return WITNESS
    return SAFE if status == SAFE else _UNSETTLED


@step
def _search_locally(index: LeafIndex, work: Work, climb: Climb, plan: Plan, score: int, v: int) -> int:
    """Look for a witness in the slab by local search. Failing that, its best point may become the incumbent."""
    limit = plan.limit[score]
    kicks = plan.reg[KICKS]
    value = explore(index, work, climb, score, limit, 1 + kicks // _KICKS_PER_START, kicks)
    copy(climb.point, climb.best, index.variables)
    if value > limit:
        list_free(index, work, climb, v)  # the kicks have shuffled it
        return WITNESS
    if value > plan.top[score]:
        plan.top[score] = value
        copy(pool_point(index, climb, score, INCUMBENT), climb.best, index.variables)
    return _UNSETTLED


@kernel
def _keep_refusal(index: LeafIndex, work: Work, climb: Climb, plan: Plan, score: int, v: int, kind: int) -> None:
    """Keep the witness in `climb.point`.

    When widening, also keep those on its line along `v` that rule out the most: the nearest to the box, or one for
    each category.
    """
    witness = climb.best
    copy(witness, climb.point, index.variables)
    keep_witness(index, plan, score, v, witness)
    if not (widens(kind) and swept_first(climb, v)):
        return
    value_after_sweep = ascend(index, work, climb, score, ALWAYS, 1)
    value = value_after_sweep - climb.gain[climb.point[v]]  # the witness's own, from which the gains count
    size = cell_count(index, v)
    for i in range(size):
        cell = size - 1 - i if kind == WIDEN_BELOW else i
        if plan.slab[index.first_cell[v] + cell] and value + climb.gain[cell] > plan.limit[score]:
            witness[v] = cell
            keep_witness(index, plan, score, v, witness)
            if kind != WIDEN_LOOSE:
                break


@kernel
def _retreat(index: LeafIndex, work: Work, climb: Climb, plan: Plan, score: int, scores: int) -> None:
    """Undo the moves from the last one that `work.witness` needs, and make that the next move again.

    If local search from there finds a witness in the smaller box too, go on undoing for that one.
    """
    limit = plan.limit[score]
    witness = climb.best
    copy(climb.point, work.witness, index.variables)
    while True:
        copy(witness, climb.point, index.variables)
        remember(index, climb, score, witness)
        move = _undo_moves_for(index, work, plan, witness)
        list_free(index, work, climb, 0)
        start_from(index, work, climb, witness)
        if ascend(index, work, climb, score, limit, UNTIL_PEAK) <= limit:
            break
    copy(pool_point(index, climb, score, INCUMBENT), climb.point, index.variables)
    for place in range(plan.first_place[index.variables]):
        if plan.found_at[place] > move:
            plan.found_at[place] = OUTSIDE
    for other in range(scores):
        plan.top[other] = NEVER
    plan.reg[MOVE] = move
    keep_witness(index, plan, score, plan.move_variable[move], witness)


@step
def _undo_moves_for(index: LeafIndex, work: Work, plan: Plan, witness: Array) -> int:
    """The move that let the witness into the box. It and all later ones are undone, and the smaller box is the root."""
    move = 0
    for v in range(index.variables):
        move = max(move, plan.added[index.first_cell[v] + witness[v]])
    for flat in range(index.cells):
        if plan.added[flat] >= move:
            plan.added[flat] = OUTSIDE
            plan.box[flat] = 0
    for v in range(index.variables):
        _load_from_box(index, work, plan, v)
    copy(mask_at(index, work, ROOT), _allowed_by_others(index, plan, _NO_VARIABLE), index.words)
    return move
