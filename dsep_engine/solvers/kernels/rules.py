"""The lattice's faces and clauses as flat arrays, with unit propagation over both."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from dsep_engine.solvers import faces
from dsep_engine.solvers.cnf import FALSE, Lattice
from dsep_engine.solvers.kernels import kernel

FREE = 2
CLASH = -1
PLACES = faces.PLACES


class Rules(NamedTuple):
    """Constraint c is face c if c < len(faces), and otherwise clause c - len(faces). Variable 0 is always false."""

    faces: Any
    implied: Any  # for each partly filled face, in base 3: the places forced false, and above them those forced true
    facets: Any
    facet_bounds: Any
    literals: Any
    clause_start: Any
    uses: Any  # the constraints that each variable occurs in
    use_start: Any

    @classmethod
    def of(cls, lattice: Lattice) -> "Rules":
        kept = [block != FALSE for block in lattice.blocks]
        literals = np.concatenate([block[keep] for block, keep in zip(lattice.blocks, kept, strict=True)])
        lengths = np.concatenate([[0], *(keep.sum(axis=1) for keep in kept)])
        places = np.maximum(lattice.faces, 0)
        counts = np.bincount(np.concatenate([places.ravel(), np.abs(literals)]), minlength=lattice.count + 1)
        uses, use_start = np.empty(counts.sum(), np.int32), np.append(counts.cumsum(), counts.sum())
        rules = cls(places, *_face_tables(), literals, lengths.cumsum(), uses, use_start)
        _index_uses(rules)
        return rules


class Assignment(NamedTuple):
    value: Any  # 0, 1 or FREE
    trail: Any  # the assigned variables, oldest first
    size: Any  # the trail's length, and how much of it has been propagated

    @classmethod
    def empty(cls, variables: int) -> "Assignment":
        value = np.full(variables + 1, FREE, np.int8)
        value[0] = 0
        return cls(value, np.zeros(variables + 1, np.int32), np.zeros(2, np.int64))


@cache
def _face_tables() -> tuple[Any, Any, Any]:
    # For each state, the places that are false, and those that are true, in every valid way to complete it.
    valid, every = faces.valid_values(), (1 << 2 * PLACES) - 1
    implied = np.full(1 << PLACES, every)
    implied[valid] = valid << PLACES | ~valid & (1 << PLACES) - 1
    implied = implied.reshape((2,) * PLACES)
    for axis in range(PLACES):
        implied = np.concatenate([implied, np.bitwise_and.reduce(implied, axis, keepdims=True)], axis)
    coefficients, bounds = faces.facets()
    implied = np.where(implied == every, CLASH, implied).ravel().astype(np.int32)
    return implied, np.ascontiguousarray(coefficients.T, np.float32), bounds.astype(np.float32)


@kernel
def _index_uses(rules: Rules) -> None:
    """Fill `uses`, moving each entry of `use_start` back from the end of its variable's run to the start."""
    for face in range(len(rules.faces)):
        for variable in rules.faces[face]:
            rules.use_start[variable] -= 1
            rules.uses[rules.use_start[variable]] = face
    for clause in range(len(rules.clause_start) - 1):
        for at in range(rules.clause_start[clause], rules.clause_start[clause + 1]):
            variable = abs(rules.literals[at])
            rules.use_start[variable] -= 1
            rules.uses[rules.use_start[variable]] = len(rules.faces) + clause


@kernel
def is_false(state: Assignment, literal: int) -> bool:
    return state.value[abs(literal)] == (literal < 0)


@kernel
def assign(state: Assignment, literal: int) -> None:
    """Make a literal true, unless its variable already has a value."""
    if state.value[abs(literal)] == FREE:
        state.value[abs(literal)] = literal > 0
        state.trail[state.size[0]] = abs(literal)
        state.size[0] += 1


@kernel
def undo(state: Assignment, size: int) -> None:
    for at in range(size, state.size[0]):
        state.value[state.trail[at]] = FREE
    state.size[0] = state.size[1] = size


@kernel
def _implied(rules: Rules, value: Any, face: int) -> int:
    code = 0
    for place in range(PLACES - 1, -1, -1):
        code = 3 * code + value[rules.faces[face, place]]
    return rules.implied[code]


@kernel
def culprit(rules: Rules, value: Any, x: Any) -> int:
    """A free variable in a constraint that x breaks once rounded, or 0 if it breaks none."""
    for face in range(len(rules.faces)):
        code = free = 0
        for variable in rules.faces[face][::-1]:
            code, free = 3 * code + (x[variable] > 0.5), variable if value[variable] == FREE else free
        if rules.implied[code] == CLASH:
            return free
    for clause in range(len(rules.clause_start) - 1):
        free = 0
        for literal in rules.literals[rules.clause_start[clause] : rules.clause_start[clause + 1]]:
            if (x[abs(literal)] > 0.5) == (literal > 0):
                break
            free = literal if free == 0 and value[abs(literal)] == FREE else free
        else:
            return free
    return 0


@kernel
def _enforce(rules: Rules, state: Assignment, constraint: int) -> bool:
    """Assign what one constraint forces. False if it cannot be met."""
    if constraint < len(rules.faces):
        implied = _implied(rules, state.value, constraint)
        if implied == CLASH:
            return False
        for place in range(PLACES):
            variable = np.int64(rules.faces[constraint, place])
            if implied >> place & (1 << PLACES | 1):
                assign(state, -variable if implied >> place & 1 else variable)
        return True
    clause, last_open = constraint - len(rules.faces), 0
    for at in range(rules.clause_start[clause], rules.clause_start[clause + 1]):
        literal = np.int64(rules.literals[at])
        if not is_false(state, literal):
            if last_open or state.value[abs(literal)] != FREE:
                return True
            last_open = literal
    assign(state, last_open)
    return last_open != 0


@kernel
def propagate(rules: Rules, state: Assignment) -> bool:
    """Follow the new assignments through every constraint. False on a clash."""
    while state.size[1] < state.size[0]:
        variable = state.trail[state.size[1]]
        state.size[1] += 1
        for at in range(rules.use_start[variable], rules.use_start[variable + 1]):
            if not _enforce(rules, state, np.int64(rules.uses[at])):
                return False
    return True


@kernel
def propagate_all(rules: Rules, state: Assignment) -> bool:
    for constraint in range(len(rules.faces) + len(rules.clause_start) - 1):
        if not _enforce(rules, state, constraint):
            return False
    return propagate(rules, state)
