"""The rows that faces and clauses give to the relaxation, and the search for violated ones."""

from typing import Any, NamedTuple

import numpy as np

from dsep_engine.solvers import faces
from dsep_engine.solvers.kernels import int64, kernel
from dsep_engine.solvers.kernels.rows import Rows, adopt, has_room
from dsep_engine.solvers.kernels.rules import CLASH, FREE, PLACES, Rules

ABOVE, MOVE, WITH = faces.ABOVE, faces.MOVE, faces.WITH


class Cuts(NamedTuple):
    """A row's name is face * facets + facet. The clauses come after those, and then the cuts on cubes."""

    places: Any  # each face's variables, with or without its moves. Those are numbered after all others, face by face
    facets: Any
    bounds: Any
    checked_x: Any  # where each variable was when its constraints were last checked
    stale: Any  # by constraint
    slack: Any  # scratch

    @classmethod
    def of(cls, rules: Rules, with_moves: bool) -> Cuts:
        coefficients, bounds = faces.facets_with_moves() if with_moves else faces.facets()
        first, each = len(rules.use_start) - 1, coefficients.shape[1] - PLACES
        moves = first + np.arange(len(rules.faces) * each, dtype=np.int32).reshape(len(rules.faces), each)
        return cls(
            np.hstack([rules.faces, moves]),
            np.ascontiguousarray(coefficients.T, np.float32),
            bounds.astype(np.float32),
            checked_x=np.full(first + moves.size, -1, np.float32),
            stale=np.zeros(len(rules.faces) + len(rules.clause_start) - 1, np.bool_),
            slack=np.zeros(len(bounds), np.float32),
        )


@kernel
def extend(cuts: Cuts, assigned: Any, value: Any) -> None:
    """Copy an assignment, with the moves that it settles."""
    for variable in range(len(assigned)):
        value[variable] = assigned[variable]
    for face in cuts.places[: len(cuts.places) * (len(value) > len(assigned))]:
        for w in range(3):
            without, given, above = value[face[w]], value[face[WITH + w]], value[face[ABOVE + w]]
            possible = (without != 1) & (given != 1)
            value[face[MOVE + w]] = possible * (above != 0) * (FREE - ((without == 0) & (above == 1)))
            value[face[MOVE + WITH + w]] = possible * (above != 1) * (FREE - ((given == 0) & (above == 0)))


@kernel
def add_row(rules: Rules, cuts: Cuts, rows: Rows, value: Any, name: int, dual: float) -> None:
    facets = len(cuts.bounds)
    (face, facet), clause = divmod(name, facets), name - len(cuts.places) * facets
    length = len(cuts.facets) if clause < 0 else rules.clause_start[clause + 1] - rules.clause_start[clause]
    if not has_room(rows, int64(length)):
        return
    begin, bound = int64(rows.start[rows.size[0]]), cuts.bounds[facet] if clause < 0 else 1.0
    for i in range(length):
        if clause < 0:
            rows.variable[begin + i], rows.coefficient[begin + i] = cuts.places[face, i], cuts.facets[i, facet]
        else:
            literal = rules.literals[rules.clause_start[clause] + i]
            rows.variable[begin + i], rows.coefficient[begin + i] = abs(literal), 1.0 if literal > 0 else -1.0
            bound -= literal < 0
    adopt(rows, value, begin, begin + length, name, dual, bound, int64(0))


@kernel
def mark_stale(cuts: Cuts, rows: Rows) -> None:
    """Have the constraints behind these rows checked again, as the rows may go."""
    count, facets = len(cuts.places), len(cuts.bounds)
    for name in rows.name[: rows.size[0]]:
        constraint = name // facets if name < count * facets else name - count * (facets - 1)
        cuts.stale[min(constraint, len(cuts.stale) - 1)] = True


@kernel
def _is_pattern(rules: Rules, x: Any, face: int) -> bool:
    code, whole = 0, True
    for place in range(PLACES - 1, -1, -1):
        at = x[rules.faces[face, place]]
        code, whole = 3 * code + (at > 0.5), whole & ((at == 0) | (at == 1))
    return whole and rules.implied[code] != CLASH


@kernel
def add_cuts(rules: Rules, cuts: Cuts, rows: Rows, value: Any, x: Any, tolerance: float) -> int:
    """Add violated facets and clauses, looking only where the point has moved. Returns the effort.

    Without moves, a face's facets overlap so much that the most violated one will do.
    """
    slack, facets, effort = cuts.slack, len(cuts.bounds), len(cuts.stale) // 8
    plain, moves = len(rules.use_start) - 1, len(cuts.facets) - PLACES
    for variable in range(len(x)):
        if abs(x[variable] - cuts.checked_x[variable]) > tolerance / 2:
            cuts.checked_x[variable] = x[variable]
            if variable >= plain:
                cuts.stale[(variable - plain) // moves] = True
                continue
            for at in range(rules.use_start[variable], rules.use_start[variable + 1]):
                cuts.stale[rules.uses[at]] = True
    for face in range(len(rules.faces)):
        stale, cuts.stale[face] = cuts.stale[face], False
        if not stale or (not moves and _is_pattern(rules, x, face)):
            continue
        effort += 8
        for facet in range(facets):
            slack[facet] = -cuts.bounds[facet]
        for place in range(len(cuts.facets)):
            at = x[cuts.places[face, place]]
            for facet in range(facets):
                slack[facet] += cuts.facets[place, facet] * at
        while True:
            worst, least = -1, np.float32(-tolerance)
            for facet in range(facets):
                if slack[facet] < least and not rows.present[face * facets + facet]:
                    worst, least = facet, slack[facet]
            if worst >= 0:
                add_row(rules, cuts, rows, value, face * facets + worst, 0.0)
                cuts.stale[face], slack[worst] = True, 0
            if worst < 0 or not moves:
                break
    for clause in range(len(rules.clause_start) - 1):
        name = len(rules.faces) * facets + clause
        if cuts.stale[len(rules.faces) + clause] and not rows.present[name]:
            cuts.stale[len(rules.faces) + clause] = False
            total = 0.0
            for i in range(rules.clause_start[clause], rules.clause_start[clause + 1]):
                literal = rules.literals[i]
                total += x[literal] if literal > 0 else 1 - x[-literal]
                if total > 1 - tolerance:
                    break
            else:
                add_row(rules, cuts, rows, value, name, 0.0)
    return effort
