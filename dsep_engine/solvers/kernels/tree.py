"""Depth-first branch and bound that serves many goals in one tree, and can be paused."""

from typing import Any, NamedTuple

import numpy as np

from dsep_engine.solvers.kernels import kernel
from dsep_engine.solvers.kernels.propagation import NONE, Assignment, decide, is_false, propagate, undo
from dsep_engine.solvers.kernels.relaxation import Relaxation, add_cuts, certify, load_rows, relax
from dsep_engine.solvers.kernels.rules import EXHAUSTED, FREE, MODEL, PAUSED, Rules, culprit

STUCK = 3
ALIVE = 1 << 30
LOWEST = -(1 << 60)
SAVED_DEPTH = 48
WHOLE = 0.02


class Goals(NamedTuple):
    """Goal g wants a model with `literal[g]` true and a cost below `target[g]`."""

    literal: Any
    target: Any
    dead_from: Any  # the depth from which it cannot be met on the present path


class Tree(NamedTuple):
    """The path to the present node. Entry d describes the node at depth d."""

    depth: Any
    decision: Any  # the literal that leads to the node
    last_child: Any  # whether its sibling needs no visit
    trail_size: Any  # before the decision
    bound: Any
    rounds: Any  # of work on the relaxation
    retry_from: Any  # the depth from which the search may next report that it is stuck
    distance: Any  # how far the decision moved its variable, if it was fractional
    step: Any
    level: Any  # the last bound certified, which unlike `bound` may fall
    pace: Any  # how fast that has been rising
    saved_rows: Any  # the relaxation as it was when the node was split
    saved_names: Any
    saved_duals: Any
    saved_x: Any
    gains: Any  # [variable, value]: the sum and count of the rises per unit seen when branching that way
    prior: Any  # for each variable, the gain to expect before any is seen
    nodes: Any

    @classmethod
    def empty(cls, lp: Relaxation, prior: Any) -> "Tree":
        whole, real = np.zeros((6, len(prior) + 2), np.int64), np.zeros((4, len(prior) + 2))
        saved = (np.empty((SAVED_DEPTH, len(part)), part.dtype) for part in (lp.name, lp.dual, lp.x))
        counts = np.zeros(SAVED_DEPTH, np.int64)
        return cls(np.zeros(1, np.int64), *whole, *real, counts, *saved, np.zeros((len(prior), 2, 2)), prior, np.zeros(2, np.int64))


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
def _tighten(rules: Rules, lp: Relaxation, state: Assignment, tree: Tree, goals: Goals, cutoff: int) -> None:
    """One round on the relaxation. Its reduced costs drop goals, and fix variables that no goal can afford to flip."""
    depth, value, P = tree.depth[0], state.value, lp.P
    load_rows(rules, lp, value, lp.name[: lp.rows[0]], lp.dual[: lp.rows[0]])
    add_cuts(rules, lp, value, P[5] if cutoff - tree.bound[depth] > 1000 else 1e-3)
    balanced = relax(lp, value, tree.step[depth], int(P[2]), int(P[3]))
    tree.step[depth] = min(max(tree.step[depth] * min(max(P[0] * balanced / tree.step[depth], 0.01), 100.0) ** P[1], 1e-6), P[6])
    bound, shift = certify(lp, value)
    level = (bound - 1 >> shift) + 1
    change = abs(level - tree.level[depth]) if level < tree.bound[depth] and tree.rounds[depth] < P[9] else max(level - tree.bound[depth], 0)
    tree.pace[depth] = change if tree.rounds[depth] == 0 else P[10] * tree.pace[depth] + (1 - P[10]) * change
    tree.level[depth], tree.bound[depth] = level, max(tree.bound[depth], level)
    tree.rounds[depth] += 1
    tree.nodes[1] += 1
    for goal in range(len(goals.literal)):
        literal = goals.literal[goal]
        extra = lp.reduced[abs(literal)] * np.sign(literal) if value[abs(literal)] == FREE else 0
        if max((bound + max(extra, 0) - 1 >> shift) + 1, tree.bound[depth]) >= goals.target[goal]:
            goals.dead_from[goal] = min(goals.dead_from[goal], depth)
    if level < cutoff:
        for variable in range(len(lp.x)):
            if value[variable] == FREE and bound + abs(lp.reduced[variable]) - 1 >> shift >= cutoff - 1:
                decide(state, -variable if lp.reduced[variable] > 0 else variable)


@kernel
def _choose(lp: Relaxation, state: Assignment, tree: Tree) -> int:
    """The fractional variable expected to raise both children most, signed towards the cheaper child; or 0."""
    best, chosen, weight = 0.0, 0, lp.P[11]
    for variable in range(len(lp.x)):
        x = lp.x[variable]
        if state.value[variable] == FREE and WHOLE < x < 1 - WHOLE:
            gains, prior = tree.gains[variable], tree.prior[variable]
            down = x * (gains[0, 0] + prior * weight) / (gains[0, 1] + weight)
            up = (1 - x) * (gains[1, 0] + prior * weight) / (gains[1, 1] + weight)
            if down * up > best:
                best, chosen = down * up, variable if up < down else -variable
    return chosen


@kernel
def _record_gain(tree: Tree, reached: int) -> None:
    depth = tree.depth[0]
    if tree.distance[depth]:
        gains = tree.gains[abs(tree.decision[depth]), np.int64(tree.decision[depth] > 0)]
        gains[0] += max(reached - tree.bound[depth - 1], 0) / tree.distance[depth]
        gains[1] += 1


@kernel
def _copy(source: Any, destination: Any, count: int) -> None:
    for i in range(count):
        destination[i] = source[i]


@kernel
def _enter(state: Assignment, tree: Tree, depth: int, literal: int, distance: float, last_child: int) -> None:
    tree.depth[0] = depth
    tree.nodes[0] += 1
    tree.decision[depth], tree.last_child[depth], tree.trail_size[depth] = literal, last_child, state.size[0]
    tree.bound[depth], tree.level[depth], tree.step[depth] = tree.bound[depth - 1], tree.level[depth - 1], tree.step[depth - 1]
    tree.distance[depth], tree.rounds[depth], tree.retry_from[depth] = distance, 0, tree.retry_from[depth - 1]
    decide(state, literal)


@kernel
def _split(lp: Relaxation, state: Assignment, tree: Tree, literal: int, distance: float) -> None:
    depth = tree.depth[0]
    _record_gain(tree, tree.bound[depth])
    if depth < SAVED_DEPTH:
        tree.saved_rows[depth] = lp.rows[0]
        _copy(lp.name, tree.saved_names[depth], lp.rows[0])
        _copy(lp.dual, tree.saved_duals[depth], lp.rows[0])
        _copy(lp.x, tree.saved_x[depth], len(lp.x))
    _enter(state, tree, depth + 1, literal, distance, np.int64(0))


@kernel
def _backtrack(rules: Rules, lp: Relaxation, state: Assignment, tree: Tree, goals: Goals) -> bool:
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
    if depth <= SAVED_DEPTH:
        rows = tree.saved_rows[depth - 1]
        _copy(tree.saved_x[depth - 1], lp.x, len(lp.x))
        load_rows(rules, lp, state.value, tree.saved_names[depth - 1, :rows], tree.saved_duals[depth - 1, :rows])
    distance = tree.distance[depth] and 1 - tree.distance[depth]
    _enter(state, tree, depth, -tree.decision[depth], distance, np.int64(1))
    return True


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
def _only_logic_is_left(lp: Relaxation, state: Assignment, gap: int) -> bool:
    """Whether the bound has little more to gain, because the gap is small or nothing that costs is fractional."""
    unsettled = 0
    for variable in range(len(lp.x)):
        unsettled += state.value[variable] == FREE and lp.cost[variable] != 0 and WHOLE < lp.x[variable] < 1 - WHOLE
    return gap < lp.P[13] or unsettled == 0


@kernel
def search(rules: Rules, lp: Relaxation, state: Assignment, tree: Tree, goals: Goals, effort: int) -> int:
    """Go on until the tree is exhausted, `lp.x` rounds to a model that some goal wants, or the effort is spent.

    `STUCK` offers the present node to a search that learns from conflicts. It may mark goals dead before resuming.
    """
    limit = lp.effort[0] + effort
    while lp.effort[0] < limit:
        lp.effort[0] += 1000
        depth = tree.depth[0]
        consistent = propagate(rules, state) == NONE
        cutoff, alive, undecided = _cutoff(state, goals)
        if not consistent or tree.bound[depth] >= cutoff:
            _record_gain(tree, cutoff if cutoff != LOWEST else tree.bound[depth])
            if not _backtrack(rules, lp, state, tree, goals):
                return EXHAUSTED
        elif alive == 1 and undecided:
            decide(state, undecided)
        elif undecided and cutoff - tree.bound[depth] >= lp.P[13]:
            _split(lp, state, tree, undecided, 0.0)
        elif tree.rounds[depth] < (lp.P[8] if depth else 3) or tree.pace[depth] * (lp.P[7] if depth else lp.P[12]) > cutoff - tree.bound[depth]:
            _tighten(rules, lp, state, tree, goals, cutoff)
        elif depth >= tree.retry_from[depth] and _only_logic_is_left(lp, state, cutoff - tree.bound[depth]):
            tree.retry_from[depth] = depth + int(lp.P[14])
            return STUCK
        elif undecided:
            _split(lp, state, tree, undecided, 0.0)
        else:
            for variable in range(len(lp.x)):
                lp.x[variable] = lp.x[variable] if state.value[variable] == FREE else state.value[variable]
            literal = _choose(lp, state, tree)
            if literal:
                _split(lp, state, tree, literal, abs((literal > 0) - lp.x[abs(literal)]))
                continue
            literal = culprit(rules, state.value, lp.x)
            if literal == 0 and _improves(lp, goals):
                return MODEL
            # No goal wants this point, yet the bound falls short. Split on a goal that it misses, or on anything.
            for goal in range(len(goals.literal)):
                if literal == 0 and goals.dead_from[goal] == ALIVE and state.value[abs(goals.literal[goal])] == FREE:
                    literal = goals.literal[goal]
            for variable in range(len(lp.x)):
                if literal == 0 and state.value[variable] == FREE:
                    literal = variable
            if literal:
                _split(lp, state, tree, literal, 0.0)
            else:
                tree.bound[depth] = -LOWEST
    return PAUSED
