"""The lattice's linear relaxation, solved roughly by proximal steps with one row corrected at a time.

Rows are taken in when violated and forgotten when slack. Nothing here has to be accurate for answers to be right:
`certify` turns any duals into a bound in whole numbers.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dsep_engine.solvers.kernels import int64, kernel
from dsep_engine.solvers.kernels.cubes import Cubes, add_cube_cuts, add_cube_row
from dsep_engine.solvers.kernels.cuts import Cuts, add_cuts, add_row, extend, mark_stale
from dsep_engine.solvers.kernels.rows import LONG, Rows, sort_by_length, thin
from dsep_engine.solvers.kernels.rules import FREE, Rules

MOVES, PASSES = 6, 2
LEAST_STEP, FIRST_STEP = 1e-6, 3e-4  # how far x moves for each unit of reduced cost
NO_CUBES = np.zeros((0, 1, 0), np.intp)


class Pace(NamedTuple):
    """How to go about one relaxation. Cuts on cubes make for few nodes, each worth solving well."""

    overshoot: float  # of each row's correction
    balance: float  # how much further than x the duals should move
    most_step: float
    fine_tolerance: float  # the violation that makes a row, once the gap is nearly closed
    idle_rounds: int  # for which a row without a dual is kept
    patience: int  # a node is split once its bound would need more rounds than this to prune it


ON_FACES = Pace(overshoot=1.5, balance=1.0, most_step=2e-3, fine_tolerance=1e-3, idle_rounds=0, patience=10)
ON_CUBES = Pace(overshoot=1.4, balance=4.0, most_step=5e-2, fine_tolerance=1e-2, idle_rounds=1, patience=12)


class Relaxation(NamedTuple):
    """Minimise `cost @ x` over 0 <= x <= 1 and the rows, with assigned variables fixed."""

    cost: Any
    x: Any
    value: Any  # the assignment that the rows are fitted to
    pull: Any  # x minus step times the reduced cost: where x goes next, once clipped to 0..1
    reduced: Any  # in whole numbers, from `certify`
    old_x: Any  # scratch, as are the next two
    old_dual: Any
    order: Any
    effort: Any
    rows: Rows
    pace: Pace

    @classmethod
    def of(cls, rules: Rules, cost: Any, steps: NDArray[np.intp] = NO_CUBES) -> tuple[Relaxation, Cuts, Cubes]:
        """With the `steps` of some cubes, it has a variable for each move too."""
        cuts = Cuts.of(rules, with_moves=len(steps) > 0)
        cubes, count = Cubes.of(cuts.places, steps), len(cuts.checked_x)
        cost, room = np.pad(cost, (0, count - len(cost))), 2 * len(rules.faces) + count + 2 * steps.size + 128
        names = len(rules.faces) * len(cuts.bounds) + len(rules.clause_start) - 1 + len(cubes.records)
        lp = cls(
            cost,
            x=(cost < 0).astype(np.float32),
            value=np.zeros(count, np.int8),
            pull=np.zeros(count, np.float32),
            reduced=cost.copy(),
            old_x=np.zeros(count, np.float32),
            old_dual=np.zeros(room, np.float32),
            order=np.zeros(room + LONG + 2, np.uint32),
            effort=np.zeros(1, np.int64),
            rows=Rows.empty(room, names),
            pace=ON_CUBES if len(steps) else ON_FACES,
        )
        return lp, cuts, cubes


@kernel
def load_rows(rules: Rules, lp: Relaxation, cuts: Cuts, cubes: Cubes, assigned: Any, names: Any, duals: Any) -> None:
    """Start afresh from those of these rows that have a dual, under any assignment. They may be the present ones."""
    rows, first_cut = lp.rows, len(lp.rows.present) - len(cubes.records)
    extend(cuts, assigned, lp.value)
    mark_stale(cuts, rows)
    for name in rows.name[: rows.size[0]]:
        rows.present[name] = False
    rows.size[0] = 0
    for row in range(len(names)):
        name, dual = int64(names[row]), np.float64(duals[row])
        if dual > 0 and name < first_cut:
            add_row(rules, cuts, rows, lp.value, name, dual)
        elif dual > 0:
            add_cube_row(cubes, rows, lp.value, cubes.records[name - first_cut], name, dual)
    lp.effort[0] += 8 * len(names)


@kernel
def renew_rows(rules: Rules, lp: Relaxation, cuts: Cuts, cubes: Cubes, assigned: Any, tolerance: float) -> None:
    """Follow an assignment that has only grown since the rows were loaded, and trade idle rows for violated ones."""
    extend(cuts, assigned, lp.value)
    for variable in range(len(lp.x)):
        lp.x[variable] = lp.x[variable] if lp.value[variable] == FREE else lp.value[variable]
    mark_stale(cuts, lp.rows)
    thin(lp.rows, lp.value, lp.pace.idle_rounds)
    lp.effort[0] += 8 * lp.rows.size[0] + add_cuts(rules, cuts, lp.rows, lp.value, lp.x, tolerance)
    lp.effort[0] += add_cube_cuts(cubes, lp.rows, lp.value, lp.x, tolerance)


@kernel
def relax(lp: Relaxation, step: float) -> float:
    """Move x a few times. Each time, go over the rows and shift each one's dual until its row is just met.

    Returns the next step, nudged towards the one that would have moved x and the duals equally far.
    """
    rows, value, pull, x, zero, one = lp.rows, lp.value, lp.pull, lp.x, np.float32(0), np.float32(1)
    scale, unscale, over = np.float32(step), np.float32(1 / step), np.float32(lp.pace.overshoot)
    for variable in range(len(x)):
        lp.old_x[variable] = x[variable]
        pull[variable] = x[variable] - scale * lp.cost[variable] if value[variable] == FREE else x[variable]
    for row in range(rows.size[0]):
        rows.dual[row] *= scale
        lp.old_dual[row] = rows.dual[row]
        for at in range(rows.start[row], rows.start[row + 1]):
            pull[rows.variable[at]] += rows.dual[row] * rows.coefficient[at]
    sort_by_length(rows, lp.order)
    for _ in range(MOVES):
        for _ in range(PASSES):
            for row in lp.order[: rows.size[0]]:
                missing = rows.bound[row]
                for at in range(rows.start[row], rows.start[row + 1]):
                    missing -= rows.coefficient[at] * min(max(pull[rows.variable[at]], zero), one)
                change = max(over * missing * rows.stiffness[row], -rows.dual[row])
                if change:
                    rows.dual[row] += change
                    for at in range(rows.start[row], rows.start[row + 1]):
                        pull[rows.variable[at]] += change * rows.coefficient[at]
        for variable in range(len(x)):
            moved = min(max(pull[variable], zero), one)
            pull[variable] += moved - x[variable] if value[variable] == FREE else zero
            x[variable] = moved
    x_moved = duals_moved = 1e-9
    for variable in range(len(x)):
        x_moved += (x[variable] - lp.old_x[variable]) ** 2
    for row in range(rows.size[0]):
        duals_moved += (rows.dual[row] - lp.old_dual[row]) ** 2
        rows.dual[row] *= unscale
    lp.effort[0] += MOVES * (PASSES * rows.size[0] + len(x) // 32)
    ratio = min(max(lp.pace.balance * x_moved / duals_moved, 1e-4), 1e4)
    return min(max(step * ratio**0.1, LEAST_STEP), lp.pace.most_step)


@kernel
def certify(lp: Relaxation) -> tuple[int, int]:
    """A lower bound on the cost, times 2 ** shift, and that shift. `lp.reduced` gets the same scale.

    Any duals of at least 0 give a valid bound, so they are rounded and the rest is integer arithmetic.
    """
    rows, value, size = lp.rows, lp.value, 1.0
    for row in range(rows.size[0]):
        rows.dual[row] = rows.dual[row] if 0 < rows.dual[row] < 1e11 else 0
        size += 8.0 * (rows.start[row + 1] - rows.start[row]) * rows.dual[row]
    for variable in range(len(lp.cost)):
        size += abs(lp.cost[variable])
    shift = min(max(61 - math.frexp(size)[1], 0), 20)
    for variable in range(len(lp.cost)):
        lp.reduced[variable] = lp.cost[variable] << shift
    bound = 0
    for row in range(rows.size[0]):
        multiple = int64(np.float64(rows.dual[row]) * (1 << shift))
        bound += multiple * int64(rows.bound[row])
        for at in range(rows.start[row], rows.start[row + 1]):
            lp.reduced[rows.variable[at]] -= multiple * int64(rows.coefficient[at])
    for variable in range(len(lp.cost)):
        reduced = lp.reduced[variable]
        bound += min(reduced, 0) if value[variable] == FREE else reduced * value[variable]
    return bound, shift
