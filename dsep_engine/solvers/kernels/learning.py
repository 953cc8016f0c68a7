"""Conflict-driven search for a model that meets a literal and costs less than a cutoff.

Given a good cutoff it needs few conflicts on small or hard problems, where the linear relaxation is weak.
"""

from typing import Any, NamedTuple

import numpy as np

from dsep_engine.solvers.kernels import int64, kernel
from dsep_engine.solvers.kernels.propagation import (
    NONE,
    Assignment,
    add_clause,
    assign,
    decide,
    is_false,
    propagate,
    undo,
)
from dsep_engine.solvers.kernels.rules import CLASH, EXHAUSTED, FREE, MODEL, PAUSED, PLACES, Rules

FULL = 3
COST = -2  # the reason when a literal cannot be afforded
DECAY = 0.92
RESTART_CONFLICTS = 100


class Learner(NamedTuple):
    cost: Any  # of making each variable true
    costly: Any  # the literals that cost something, dearest first
    paid: Any  # by the first so many entries of the trail
    level: Any
    level_start: Any
    activity: Any  # and, at variable 0, the present bump
    phase: Any
    seen: Any
    culprits: Any
    spent: Any  # whether no model at all is left within the budget

    @classmethod
    def of(cls, rules: Rules, cost: Any) -> Learner:
        dearest = np.argsort(-np.abs(cost), kind="stable")[: np.count_nonzero(cost)]
        paid, level, level_start, culprits = np.zeros((4, len(cost) + PLACES), np.int64)
        activity = np.append(1, np.diff(rules.use_start)[1:] * 1e-4)
        phase, seen = np.zeros((2, len(cost)), np.bool_)
        costly, spent = dearest * np.sign(cost[dearest]), np.zeros(1, np.bool_)
        return cls(cost, costly, paid, level, level_start, activity, phase, seen, culprits, spent)


@kernel
def _explain_face(rules: Rules, state: Assignment, face: int, forced: int, culprits: Any) -> int:
    code, power, count = 0, 1, 0
    for variable in rules.faces[face]:
        earlier = state.value[variable] != FREE and (not forced or state.position[variable] < state.position[forced])
        digit = (
            state.value[variable] if earlier else 1 - state.value[variable] if forced and variable == forced else FREE
        )
        code, power = code + power * digit, 3 * power
    for variable in rules.faces[face][::-1]:
        power //= 3
        digit = code // power % 3
        if digit != FREE and variable != forced and variable:
            if rules.implied[code + (FREE - digit) * power] == CLASH:
                code += (FREE - digit) * power
            else:
                culprits[count], count = variable, count + 1
    return count


@kernel
def _explain(rules: Rules, state: Assignment, learner: Learner, reason: int, forced: int, budget: int) -> int:
    """List in `culprits` the earlier variables that made a constraint force a variable or, with 0, break."""
    count = 0
    if reason == COST:
        end = state.position[forced] if forced else state.size[0]
        needed = budget - abs(learner.cost[forced]) - learner.paid[learner.level_start[1]]
        for literal in learner.costly:
            if needed <= 0:
                break
            if is_false(state, -literal) and learner.level_start[1] <= state.position[abs(literal)] < end:
                needed -= abs(learner.cost[abs(literal)])
                learner.culprits[count], count = abs(literal), count + 1
    elif reason < len(rules.faces):
        count = _explain_face(rules, state, reason, forced, learner.culprits)
    else:
        clause = reason - len(rules.faces)
        for literal in state.literals[state.clause_start[clause] : state.clause_start[clause + 1]]:
            if abs(literal) != forced:
                learner.culprits[count], count = abs(literal), count + 1
    return count


@kernel
def _learn(rules: Rules, state: Assignment, learner: Learner, reason: int, level: int, budget: int) -> int:
    """Learn the clause at the first unique implication point, jump back and apply it. Return the new level."""
    clause = state.literals[state.clause_start[state.clauses[0]] :]
    length, open_paths, at, forced = 1, 0, state.size[0], int64(0)
    while True:
        for variable in learner.culprits[: _explain(rules, state, learner, reason, forced, budget)]:
            if learner.level[variable] and not learner.seen[variable]:
                learner.seen[variable] = True
                learner.activity[variable] += learner.activity[0]
                if learner.level[variable] == level:
                    open_paths += 1
                else:
                    clause[length], length = -variable if state.value[variable] else variable, length + 1
        at -= 1
        while not learner.seen[state.trail[at]]:
            at -= 1
        forced = state.trail[at]
        learner.seen[forced], reason, open_paths = False, state.reason[forced], open_paths - 1
        if open_paths == 0:
            break
    clause[0], back = -forced if state.value[forced] else forced, 0
    for i in range(1, length):
        learner.seen[abs(clause[i])] = False
        if learner.level[abs(clause[i])] > back:
            back, clause[1], clause[i] = learner.level[abs(clause[i])], clause[i], clause[1]
    undo(state, learner.level_start[back + 1])
    assign(state, int64(clause[0]), len(rules.faces) + state.clauses[0])
    add_clause(state, length)
    learner.activity[0] /= DECAY
    for variable in range(len(learner.activity) - 1 if learner.activity[0] > 1e100 else -1, -1, -1):
        learner.activity[variable] *= 1e-100
    return back


@kernel
def _settle(rules: Rules, state: Assignment, learner: Learner, counted: int, level: int, budget: int) -> int:
    """Propagate the rules and the budget in turn, accounting for the trail from `counted` on. Return what breaks."""
    while True:
        broken = propagate(rules, state)
        for at in range(counted, state.size[0]):
            variable = state.trail[at]
            cost, value = learner.cost[variable], state.value[variable]
            learner.paid[at + 1] = learner.paid[at] + max(cost if value else -cost, 0)
            learner.level[variable], learner.phase[variable] = level, value
        counted = state.size[0]
        if broken != NONE or learner.paid[counted] >= budget:
            return COST if broken == NONE else broken
        for literal in learner.costly:
            if learner.paid[counted] + abs(learner.cost[abs(literal)]) < budget:
                break
            assign(state, -literal, int64(COST))
        if counted == state.size[0]:
            return NONE


@kernel
def refute(rules: Rules, state: Assignment, learner: Learner, wanted: int, budget: int, effort: int) -> int:
    """Look for a model with `wanted` true whose costly literals sum to less than `budget`.

    What is learnt stays valid while the budget does not grow. After `MODEL`, `learner.phase` holds the model.
    """
    level, counted, conflicts = int64(0), int64(0), 0
    while not learner.spent[0]:
        broken = _settle(rules, state, learner, counted, level, budget)
        effort -= 8 * (state.size[0] - counted) + len(learner.cost) // 16
        if broken != NONE and level == 0:
            learner.spent[0] = True
            return EXHAUSTED
        clauses = state.clauses[0]
        if clauses + 2 >= len(state.clause_start) or state.clause_start[clauses] + len(learner.cost) > len(
            state.literals
        ):
            return FULL
        if broken != NONE:
            level, conflicts = _learn(rules, state, learner, broken, level, budget), conflicts + 1
            counted = state.size[0] - 1
            continue
        literal, most = wanted if state.value[abs(wanted)] == FREE else 0, -1.0
        for variable in range(1, 0 if literal else len(learner.cost)):
            if learner.activity[variable] > most and state.value[variable] == FREE:
                preferred = learner.cost[variable] < 0 if learner.cost[variable] else learner.phase[variable]
                literal, most = variable if preferred else -variable, learner.activity[variable]
        outcome = EXHAUSTED if is_false(state, wanted) else MODEL if literal == 0 else PAUSED if effort < 0 else NONE
        if level and (outcome != NONE or conflicts > RESTART_CONFLICTS):
            undo(state, learner.level_start[1])
            level, conflicts, literal = 0, 0, 0
        if outcome != NONE:
            return outcome
        counted = state.size[0]
        if literal:
            level += 1
            learner.level_start[level] = counted
            decide(state, literal)
    return EXHAUSTED
