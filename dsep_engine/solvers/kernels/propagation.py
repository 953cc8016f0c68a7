"""A partial assignment, with unit propagation: faces by table, clauses by two watched literals."""

from typing import Any, NamedTuple

import numpy as np

from dsep_engine.solvers.kernels import int64, kernel
from dsep_engine.solvers.kernels.rules import CLASH, FREE, PLACES, Rules, face_code

NONE = -1


class Assignment(NamedTuple):
    """Watch 2c + i is on literal i of clause c. The clauses are the rules', reordered, and then any learnt ones."""

    value: Any  # 0, 1 or FREE
    reason: Any  # the constraint that forced each variable
    position: Any  # on the trail
    trail: Any  # the assigned variables, oldest first
    size: Any  # the trail's length, and how much of it has been propagated
    literals: Any
    clause_start: Any
    clauses: Any
    first_watch: Any  # by literal; a negative one counts from the end
    next_watch: Any

    @classmethod
    def empty(cls, rules: Rules, spare_clauses: int = 0, spare_literals: int = 0) -> Assignment:
        variables, clauses = len(rules.use_start) - 1, len(rules.clause_start) + spare_clauses
        literals = np.empty(len(rules.literals) + spare_literals, np.int32)
        tables = np.zeros(clauses, np.int64), np.zeros(1, np.int64), np.zeros(2 * variables, np.int32)
        by_variable = np.zeros((3, variables), np.int64)
        value, size = np.zeros(variables, np.int8), np.zeros(2, np.int64)
        return cls._make([value, *by_variable, size, literals, *tables, np.zeros(2 * clauses, np.int32)])


@kernel
def is_false(state: Assignment, literal: int) -> bool:
    return state.value[abs(literal)] == (literal < 0)


@kernel
def assign(state: Assignment, literal: int, reason: int) -> None:
    """Make a literal true, unless its variable already has a value."""
    variable = abs(literal)
    if state.value[variable] == FREE:
        state.value[variable], state.reason[variable], state.position[variable] = literal > 0, reason, state.size[0]
        state.trail[state.size[0]] = variable
        state.size[0] += 1


@kernel
def decide(state: Assignment, literal: int) -> None:
    assign(state, literal, int64(NONE))


@kernel
def undo(state: Assignment, size: int) -> None:
    for at in range(size, state.size[0]):
        state.value[state.trail[at]] = FREE
    state.size[0] = state.size[1] = size


@kernel
def add_clause(state: Assignment, length: int) -> None:
    """Adopt the `length` literals that have been written after the last clause."""
    clause = state.clauses[0]
    start = state.clause_start[clause]
    state.clauses[0], state.clause_start[clause + 1] = clause + 1, start + length
    for i in range(2 if length > 1 else 0):
        literal = state.literals[start + i]
        state.next_watch[2 * clause + i], state.first_watch[literal] = state.first_watch[literal], 2 * clause + i


@kernel
def _visit_clauses(state: Assignment, false: int, faces: int) -> int:
    """Move each watch off a literal that has become false, or assign what its clause forces. Return a broken one."""
    literals, earlier, watch = state.literals, NONE, int64(state.first_watch[false])
    while watch != NONE:
        later, start = int64(state.next_watch[watch]), state.clause_start[watch >> 1]
        other, moved = int64(literals[start + 1 - (watch & 1)]), False
        if not is_false(state, -other):
            for at in range(start + 2, state.clause_start[(watch >> 1) + 1]):
                new = int64(literals[at])
                if not is_false(state, new):
                    literals[at], literals[start + (watch & 1)], moved = false, new, True
                    state.next_watch[watch], state.first_watch[new] = state.first_watch[new], watch
                    break
            else:
                if is_false(state, other):
                    return faces + (watch >> 1)
                assign(state, other, faces + (watch >> 1))
        if not moved:
            earlier = watch
        elif earlier == NONE:
            state.first_watch[false] = later
        else:
            state.next_watch[earlier] = later
        watch = later
    return NONE


@kernel
def propagate(rules: Rules, state: Assignment) -> int:
    """Follow the new assignments through every constraint. Return one that is broken, or NONE."""
    while state.size[1] < state.size[0]:
        variable = state.trail[state.size[1]]
        state.size[1] += 1
        for at in range(rules.use_start[variable + 1] - 1, rules.use_start[variable] - 1, -1):
            face = int64(rules.uses[at])
            if face >= len(rules.faces):
                break
            implied = rules.implied[face_code(rules, state.value, face)]
            if implied == CLASH:
                return face
            for place in range(PLACES if implied else 0):
                forced = int64(rules.faces[face, place])
                if implied >> place & (1 << PLACES | 1):
                    assign(state, -forced if implied >> place & 1 else forced, face)
        broken = _visit_clauses(state, -variable if state.value[variable] else variable, len(rules.faces))
        if broken != NONE:
            return broken
    return NONE


@kernel
def start_over(rules: Rules, state: Assignment, given: Any) -> bool:
    """Forget everything learnt and assigned, and propagate the rules and the given literals. False if they clash."""
    state.value[:] = FREE
    state.first_watch[:] = NONE
    state.size[0] = state.size[1] = state.clauses[0] = 0
    decide(state, int64(0))
    for at in range(len(rules.literals)):
        state.literals[at] = rules.literals[at]
    for clause in range(len(rules.clause_start) - 1):
        start, length = rules.clause_start[clause], rules.clause_start[clause + 1] - rules.clause_start[clause]
        if length == 0 or (length == 1 and is_false(state, int64(rules.literals[start]))):
            return False
        if length == 1:
            decide(state, int64(rules.literals[start]))
        add_clause(state, length)
    for literal in given:
        decide(state, literal)
    return propagate(rules, state) == NONE
