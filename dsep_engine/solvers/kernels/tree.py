"""Depth-first branch and bound that serves many goals in one tree, and can be paused."""

from typing import Any, NamedTuple

import numpy as np

from dsep_engine.solvers.kernels import int64, kernel
from dsep_engine.solvers.kernels.cubes import Cubes
from dsep_engine.solvers.kernels.cuts import Cuts
from dsep_engine.solvers.kernels.propagation import NONE, Assignment, decide, is_false, propagate, undo
from dsep_engine.solvers.kernels.relaxation import Relaxation, certify, load_rows, relax, renew_rows
from dsep_engine.solvers.kernels.rules import EXHAUSTED, FREE, MODEL, PAUSED, Rules, culprit

STUCK = 3
ALIVE = 1 << 30
LOWEST = -(1 << 60)
SAVED_DEPTH = 48  # deeper nodes start from wherever the last one left the relaxation
WHOLE = 0.02  # a value this near to 0 or 1 is not worth a split
SMALL_GAP = 3000  # about the weight of one independence
ROOT_PATIENCE = 50
RETRY_LEVELS = 4


class Goals(NamedTuple):
    """Goal g wants a model with `literal[g]` true and a cost below `target[g]`."""

    literal: Any
    target: Any
    dead_from: Any  # the depth from which it cannot be met on the present path
    cases: Any  # by goal: literals to split on first, as the relaxation feels the goal only once they are set
    unions: Any  # rows of a variable and those whose disjunction it is; a split on one of those reaches further


class Tree(NamedTuple):
    """The path to the present node. Entry d describes the node at depth d."""

    depth: Any
    loaded: Any  # whether the relaxation's rows hold at the present node
    decision: Any  # the literal that leads to the node
    last_child: Any  # whether its sibling needs no visit
    trail_size: Any  # before the decision
    bound: Any
    rounds: Any  # of work on the relaxation
    retry_from: Any  # the depth from which the search may next report that it is stuck
    step: Any
    level: Any  # the last bound certified, which unlike `bound` may fall
    pace: Any  # how fast that has been rising
    saved_rows: Any  # the relaxation as it was when the node was split
    saved_names: Any
    saved_duals: Any
    saved_x: Any

    @classmethod
    def empty(cls, lp: Relaxation) -> Tree:
        whole, real = np.zeros((6, len(lp.x) + 2), np.int64), np.zeros((3, len(lp.x) + 2))
        saved = (np.empty((SAVED_DEPTH, len(part)), part.dtype) for part in (lp.rows.name, lp.rows.dual, lp.x))
        return cls._make([*np.zeros((2, 1), np.int64), *whole, *real, np.zeros(SAVED_DEPTH, np.int64), *saved])


@kernel
def _cutoff(state: Assignment, goals: Goals) -> tuple[int, int, int]:
    """The highest target among the goals still possible, how many those are, and the literal of one.

    That is 0 if one of them holds already. Otherwise the relaxation does not know what is wanted of it.
    """
    cutoff, alive, undecided, met = LOWEST, 0, 0, False
    for goal in range(len(goals.literal)):
        if goals.dead_from[goal] == ALIVE and not is_false(state, goals.literal[goal]):
            cutoff, alive = max(cutoff, goals.target[goal]), alive + 1
            undecided, met = goals.literal[goal], met or state.value[abs(goals.literal[goal])] != FREE
    return cutoff, alive, 0 if met else undecided


@kernel
def _tighten(lp: Relaxation, state: Assignment, tree: Tree, goals: Goals, cutoff: int) -> None:
    """One round on the relaxation. Its reduced costs drop goals, and fix variables that no goal can afford to flip."""
    depth, value = tree.depth[0], state.value
    tree.step[depth] = relax(lp, tree.step[depth])
    bound, shift = certify(lp)
    level = (bound - 1 >> shift) + 1
    # After a split the bound first dips and then recovers, which also counts as progress.
    recovering = level < tree.bound[depth] and tree.rounds[depth] < 6
    change = abs(level - tree.level[depth]) if recovering else max(level - tree.bound[depth], 0)
    tree.pace[depth] = 0.4 * tree.pace[depth] + 0.6 * change if tree.rounds[depth] else change
    tree.level[depth], tree.bound[depth] = level, max(tree.bound[depth], level)
    tree.rounds[depth] += 1
    for goal in range(len(goals.literal)):
        literal = goals.literal[goal]
        extra = lp.reduced[abs(literal)] * np.sign(literal) if value[abs(literal)] == FREE else 0
        if max((bound + max(extra, 0) - 1 >> shift) + 1, tree.bound[depth]) >= goals.target[goal]:
            goals.dead_from[goal] = min(goals.dead_from[goal], depth)
    if level < cutoff:
        for variable in range(len(value)):
            if value[variable] == FREE and bound + abs(lp.reduced[variable]) - 1 >> shift >= cutoff - 1:
                decide(state, -variable if lp.reduced[variable] > 0 else variable)


@kernel
def _choose(lp: Relaxation, state: Assignment, unions: Any) -> int:
    """The fractional variable that would strain the rows most either way, signed towards its nearer value; or 0."""
    best, chosen, if_true, if_false, rows, x = 0.0, 0, lp.pull, lp.old_x, lp.rows, lp.x
    if_true[:] = 100
    for row in range(rows.size[0]):
        for at in range(rows.start[row], rows.start[row + 1]):
            if_true[rows.variable[at]] += rows.dual[row] * abs(rows.coefficient[at])
    for variable in range(len(state.value)):
        strain = if_true[variable] * (state.value[variable] == FREE)
        if_true[variable], if_false[variable] = strain * (1 - x[variable]), strain * x[variable]
    for union in unions:
        total = 1e-3
        for part in union[1:]:
            total += x[part]
        for part in union[1:]:
            if_true[part] += if_true[union[0]]
            if_false[part] += if_false[union[0]] * x[part] / total
    for variable in range(len(state.value)):
        score = if_true[variable] * if_false[variable]
        if state.value[variable] == FREE and WHOLE < x[variable] < 1 - WHOLE and score > best:
            best, chosen = score, variable if x[variable] > 0.5 else -variable
    return chosen


@kernel
def _open_case(state: Assignment, goals: Goals) -> int:
    """A free literal among the cases of a goal that holds here, or 0."""
    for goal in range(len(goals.literal)):
        if goals.dead_from[goal] == ALIVE and is_false(state, -goals.literal[goal]):
            for literal in goals.cases[goal]:
                if state.value[abs(literal)] == FREE:
                    return literal
    return 0


@kernel
def _copy(source: Any, destination: Any, count: int) -> None:
    for i in range(count):
        destination[i] = source[i]


@kernel
def _enter(state: Assignment, tree: Tree, depth: int, literal: int, last_child: int) -> None:
    tree.depth[0], tree.rounds[depth] = depth, 0
    tree.decision[depth], tree.last_child[depth], tree.trail_size[depth] = literal, last_child, state.size[0]
    tree.bound[depth], tree.level[depth] = tree.bound[depth - 1], tree.level[depth - 1]
    tree.step[depth], tree.retry_from[depth] = tree.step[depth - 1], tree.retry_from[depth - 1]
    decide(state, literal)


@kernel
def _split(lp: Relaxation, state: Assignment, tree: Tree, literal: int) -> None:
    depth = tree.depth[0]
    if depth < SAVED_DEPTH:
        tree.saved_rows[depth] = count = lp.rows.size[0]
        _copy(lp.rows.name, tree.saved_names[depth], count)
        _copy(lp.rows.dual, tree.saved_duals[depth], count)
        _copy(lp.x, tree.saved_x[depth], len(lp.x))
    _enter(state, tree, depth + 1, literal, int64(0))


@kernel
def _backtrack(state: Assignment, tree: Tree, goals: Goals) -> bool:
    """Move to the next node that has not been visited. False if there is none."""
    depth = tree.depth[0]
    while depth and tree.last_child[depth]:
        depth -= 1
    if depth == 0:
        return False
    undo(state, tree.trail_size[depth])
    for goal in range(len(goals.literal)):
        if goals.dead_from[goal] >= depth:
            goals.dead_from[goal] = ALIVE
    _enter(state, tree, depth, -tree.decision[depth], int64(1))
    return True


@kernel
def _recall(lp: Relaxation, tree: Tree) -> tuple[Any, Any]:
    """Go back to the point of the parent node, and return the names and duals of its rows."""
    parent = tree.depth[0] - 1
    if not 0 <= parent < SAVED_DEPTH:
        return lp.rows.name[: lp.rows.size[0]], lp.rows.dual[: lp.rows.size[0]]
    _copy(tree.saved_x[parent], lp.x, len(lp.x))
    return tree.saved_names[parent, : tree.saved_rows[parent]], tree.saved_duals[parent, : tree.saved_rows[parent]]


@kernel
def _improves(lp: Relaxation, goals: Goals) -> bool:
    """Whether the rounded point beats the target of a goal that it meets."""
    cost = 0
    for variable in range(len(lp.x)):
        cost += lp.cost[variable] * (lp.x[variable] > 0.5)
    for goal in range(len(goals.literal)):
        if cost < goals.target[goal] and (lp.x[abs(goals.literal[goal])] > 0.5) == (goals.literal[goal] > 0):
            return True
    return False


@kernel
def _any_free(state: Assignment, goals: Goals) -> int:
    """What to split on when no goal wants the point and yet the bound falls short. 0 if everything is assigned."""
    for goal in range(len(goals.literal)):
        if goals.dead_from[goal] == ALIVE and state.value[abs(goals.literal[goal])] == FREE:
            return goals.literal[goal]
    for variable in range(len(state.value)):
        if state.value[variable] == FREE:
            return variable
    return 0


@kernel
def _only_logic_is_left(lp: Relaxation, state: Assignment, gap: int) -> bool:
    """Whether the bound has little more to gain, because the gap is small or nothing that costs is fractional."""
    unsettled = 0
    for variable in range(len(state.value)):
        unsettled += state.value[variable] == FREE and lp.cost[variable] != 0 and WHOLE < lp.x[variable] < 1 - WHOLE
    return gap < SMALL_GAP or unsettled == 0


@kernel
def search(
    rules: Rules, lp: Relaxation, cuts: Cuts, cubes: Cubes, state: Assignment, tree: Tree, goals: Goals, effort: int
) -> int:
    """Go on until the tree is exhausted, `lp.x` rounds to a model that some goal wants, or the effort is spent.

    `STUCK` offers the present node to a search that learns from conflicts. It may mark goals dead before resuming.
    """
    limit = lp.effort[0] + effort
    while lp.effort[0] < limit:
        lp.effort[0] += 1000
        depth = tree.depth[0]
        consistent = propagate(rules, state) == NONE
        cutoff, alive, undecided = _cutoff(state, goals)
        gap, case = cutoff - tree.bound[depth], undecided or _open_case(state, goals)
        patience = lp.pace.patience if depth else ROOT_PATIENCE
        if not consistent or gap <= 0:
            if not _backtrack(state, tree, goals):
                return EXHAUSTED
            tree.loaded[0] = False
        elif alive == 1 and undecided:
            decide(state, undecided)
        elif not tree.loaded[0]:
            names, duals = _recall(lp, tree)
            load_rows(rules, lp, cuts, cubes, state.value, names, duals)
            tree.loaded[0] = True
        elif case and gap >= SMALL_GAP:
            _split(lp, state, tree, case)
        elif tree.rounds[depth] < (2 if depth else 3) or tree.pace[depth] * patience > gap:
            renew_rows(rules, lp, cuts, cubes, state.value, 0.05 if gap > SMALL_GAP // 3 else lp.pace.fine_tolerance)
            _tighten(lp, state, tree, goals, cutoff)
        elif depth >= tree.retry_from[depth] and _only_logic_is_left(lp, state, gap):
            tree.retry_from[depth] = depth + RETRY_LEVELS
            return STUCK
        else:
            for variable in range(len(state.value)):
                lp.x[variable] = lp.x[variable] if state.value[variable] == FREE else state.value[variable]
            literal = undecided or _choose(lp, state, goals.unions) or culprit(rules, state.value, lp.x)
            if literal == 0 and _improves(lp, goals):
                return MODEL
            literal = literal or _any_free(state, goals)
            if literal:
                _split(lp, state, tree, literal)
            else:
                tree.bound[depth] = -LOWEST
    return PAUSED
