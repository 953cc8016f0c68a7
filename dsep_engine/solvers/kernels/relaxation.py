"""The lattice's linear relaxation, solved roughly by proximal steps with one row corrected at a time.

Rows are taken in when violated and forgotten when slack. Nothing here has to be accurate for answers to be right:
`certify` turns any duals into a bound in whole numbers.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from dsep_engine.solvers.kernels import int64, kernel
from dsep_engine.solvers.kernels.rules import CLASH, FREE, PLACES, Rules

ROW_WIDTH = 8  # the room for entries, for each row of room
MOVES, PASSES, OVERSHOOT = 6, 2, 1.5
LEAST_STEP, FIRST_STEP, MOST_STEP = 1e-6, 3e-4, 2e-3  # how far x moves for each unit of reduced cost


class Relaxation(NamedTuple):
    """Minimise `cost @ x` over 0 <= x <= 1 and the rows, with assigned variables fixed.

    Row r has the entries start[r]..start[r + 1], over free variables only, and their sum must reach bound[r].
    """

    cost: Any
    x: Any
    pull: Any  # x minus step times the reduced cost: where x goes next, once clipped to 0..1
    reduced: Any  # in whole numbers, from `certify`
    rows: Any
    name: Any  # face * facets + facet, and the clauses after those
    dual: Any
    bound: Any
    stiffness: Any
    start: Any
    variable: Any
    coefficient: Any
    present: Any  # by name
    checked_x: Any  # where each variable was when its constraints were last checked
    stale: Any  # by constraint
    slack: Any  # scratch, as are the next two
    old_x: Any
    old_dual: Any
    effort: Any

    @classmethod
    def of(cls, rules: Rules, cost: Any) -> "Relaxation":
        count, clauses = len(cost), len(rules.clause_start) - 1
        room = 2 * len(rules.faces) + count + 64
        return cls(
            cost,
            x=(cost < 0).astype(np.float32),
            pull=np.zeros(count, np.float32),
            reduced=cost.copy(),
            rows=np.zeros(1, np.int64),
            name=np.zeros(room, np.int32),
            dual=np.zeros(room, np.float32),
            bound=np.zeros(room, np.float32),
            stiffness=np.zeros(room, np.float32),
            start=np.zeros(room + 1, np.uint32),
            variable=np.zeros(room * ROW_WIDTH, np.uint32),
            coefficient=np.zeros(room * ROW_WIDTH, np.float32),
            present=np.zeros(len(rules.faces) * len(rules.facet_bounds) + clauses, np.bool_),
            checked_x=np.full(count, -1, np.float32),
            stale=np.zeros(len(rules.faces) + clauses, np.bool_),
            slack=np.zeros_like(rules.facet_bounds),
            old_x=np.zeros(count, np.float32),
            old_dual=np.zeros(room, np.float32),
            effort=np.zeros(1, np.int64),
        )


@kernel
def add_row(rules: Rules, lp: Relaxation, value: Any, name: int, dual: float) -> None:
    """Append a row, with assigned variables folded into its bound, unless it can no longer be violated."""
    row, facets = lp.rows[0], len(rules.facet_bounds)
    end, clause = int64(lp.start[row]), name - len(rules.faces) * facets
    length = PLACES if clause < 0 else rules.clause_start[clause + 1] - rules.clause_start[clause]
    if row == len(lp.name) or end + length > len(lp.variable):
        return
    face, facet = divmod(name, facets)
    bound, least, squares = rules.facet_bounds[facet] if clause < 0 else 1.0, 0.0, 0.0
    for i in range(length):
        if clause < 0:
            variable, coefficient = rules.faces[face, i], rules.facets[i, facet]
        else:
            literal = rules.literals[rules.clause_start[clause] + i]
            variable, coefficient = abs(literal), 1.0 if literal > 0 else -1.0
            bound -= literal < 0
        if value[variable] != FREE:
            bound -= coefficient * value[variable]
        elif coefficient:
            lp.variable[end], lp.coefficient[end] = variable, coefficient
            end, least, squares = end + 1, least + min(coefficient, 0.0), squares + coefficient * coefficient
    if least < bound and squares:
        lp.name[row], lp.dual[row], lp.bound[row], lp.stiffness[row] = name, dual, bound, 1 / squares
        lp.start[row + 1], lp.present[name] = end, True
        lp.rows[0] += 1


@kernel
def load_rows(rules: Rules, lp: Relaxation, value: Any, names: Any, duals: Any) -> None:
    """Keep just those of these rows that have a dual, fitted to the assignment. They may be the present ones."""
    faces, facets = len(rules.faces), len(rules.facet_bounds)
    for name in lp.name[: lp.rows[0]]:
        lp.present[name] = False
        lp.stale[name // facets if name < faces * facets else name - faces * (facets - 1)] = True
    lp.rows[0] = 0
    for row in range(len(names)):
        if duals[row] > 0:
            add_row(rules, lp, value, int64(names[row]), np.float64(duals[row]))
    for variable in range(len(lp.x)):
        if value[variable] != FREE:
            lp.x[variable] = value[variable]
    lp.effort[0] += 8 * len(names)


@kernel
def add_cuts(rules: Rules, lp: Relaxation, value: Any, tolerance: float) -> int:
    """Add each face's most violated facet and each violated clause, looking only where the point has moved."""
    x, slack, facets, before = lp.x, lp.slack, len(rules.facet_bounds), lp.rows[0]
    for variable in range(len(x)):
        if abs(x[variable] - lp.checked_x[variable]) > tolerance / 2:
            lp.checked_x[variable] = x[variable]
            for at in range(rules.use_start[variable], rules.use_start[variable + 1]):
                lp.stale[rules.uses[at]] = True
    for face in range(len(rules.faces)):
        if not lp.stale[face]:
            continue
        code, whole = 0, True
        for place in range(PLACES - 1, -1, -1):
            at = x[rules.faces[face, place]]
            code, whole = 3 * code + (at > 0.5), whole & ((at == 0) | (at == 1))
        lp.stale[face] = False
        if whole and rules.implied[code] != CLASH:
            continue
        lp.effort[0] += 8
        for facet in range(facets):
            slack[facet] = -rules.facet_bounds[facet]
        for place in range(PLACES):
            at = x[rules.faces[face, place]]
            for facet in range(facets):
                slack[facet] += rules.facets[place, facet] * at
        worst, least = -1, np.float32(-tolerance)
        for facet in range(facets):
            if slack[facet] < least and not lp.present[face * facets + facet]:
                worst, least = facet, slack[facet]
        if worst >= 0:
            add_row(rules, lp, value, face * facets + worst, 0.0)
            lp.stale[face] = True
    for clause in range(len(rules.clause_start) - 1):
        name = len(rules.faces) * facets + clause
        if lp.stale[len(rules.faces) + clause] and not lp.present[name]:
            lp.stale[len(rules.faces) + clause] = False
            total = 0.0
            for i in range(rules.clause_start[clause], rules.clause_start[clause + 1]):
                literal = rules.literals[i]
                total += x[literal] if literal > 0 else 1 - x[-literal]
                if total > 1 - tolerance:
                    break
            else:
                add_row(rules, lp, value, name, 0.0)
    lp.effort[0] += len(lp.stale) // 8
    return lp.rows[0] - before


@kernel
def relax(lp: Relaxation, value: Any, step: float) -> float:
    """Move x a few times. Each time, go over the rows and shift each one's dual until its row is just met.

    Returns the next step, nudged towards the one that would have moved x and the duals equally far.
    """
    pull, x, zero, one = lp.pull, lp.x, np.float32(0), np.float32(1)
    scale, unscale, over = np.float32(step), np.float32(1 / step), np.float32(OVERSHOOT)
    for variable in range(len(x)):
        lp.old_x[variable] = x[variable]
        pull[variable] = x[variable] - scale * lp.cost[variable] if value[variable] == FREE else x[variable]
    for row in range(lp.rows[0]):
        lp.dual[row] *= scale
        lp.old_dual[row] = lp.dual[row]
        for at in range(lp.start[row], lp.start[row + 1]):
            pull[lp.variable[at]] += lp.dual[row] * lp.coefficient[at]
    for _ in range(MOVES):
        for _ in range(PASSES):
            for row in range(lp.rows[0]):
                missing = lp.bound[row]
                for at in range(lp.start[row], lp.start[row + 1]):
                    missing -= lp.coefficient[at] * min(max(pull[lp.variable[at]], zero), one)
                change = max(over * missing * lp.stiffness[row], -lp.dual[row])
                if change:
                    lp.dual[row] += change
                    for at in range(lp.start[row], lp.start[row + 1]):
                        pull[lp.variable[at]] += change * lp.coefficient[at]
        for variable in range(len(x)):
            moved = min(max(pull[variable], zero), one)
            pull[variable] += moved - x[variable] if value[variable] == FREE else zero
            x[variable] = moved
    x_moved = duals_moved = 1e-9
    for variable in range(len(x)):
        x_moved += (x[variable] - lp.old_x[variable]) ** 2
    for row in range(lp.rows[0]):
        duals_moved += (lp.dual[row] - lp.old_dual[row]) ** 2
        lp.dual[row] *= unscale
    lp.effort[0] += MOVES * (PASSES * lp.rows[0] + len(x) // 32)
    return min(max(step * min(max(x_moved / duals_moved, 1e-4), 1e4) ** 0.1, LEAST_STEP), MOST_STEP)


@kernel
def certify(lp: Relaxation, value: Any) -> tuple[int, int]:
    """A lower bound on the cost, times 2 ** shift, and that shift. `lp.reduced` gets the same scale.

    Any duals of at least 0 give a valid bound, so they are rounded and the rest is integer arithmetic.
    """
    size = 1.0
    for row in range(lp.rows[0]):
        lp.dual[row] = lp.dual[row] if 0 < lp.dual[row] < 1e11 else 0
        size += 100.0 * lp.dual[row]
    for variable in range(len(lp.cost)):
        size += abs(lp.cost[variable])
    shift = min(max(61 - math.frexp(size)[1], 0), 20)
    for variable in range(len(lp.cost)):
        lp.reduced[variable] = lp.cost[variable] << shift
    bound = 0
    for row in range(lp.rows[0]):
        multiple = int64(np.float64(lp.dual[row]) * (1 << shift))
        bound += multiple * int64(lp.bound[row])
        for at in range(lp.start[row], lp.start[row + 1]):
            lp.reduced[lp.variable[at]] -= multiple * int64(lp.coefficient[at])
    for variable in range(len(lp.cost)):
        reduced = lp.reduced[variable]
        bound += min(reduced, 0) if value[variable] == FREE else reduced * value[variable]
    return bound, shift
