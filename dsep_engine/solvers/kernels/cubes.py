"""Cuts on the separating sets of one pair, which bound dense problems where faces alone do not.

A pair's sets form a cube. Ancestry gives each step along it a direction: add w if it is an ancestor of the pair or the
set, and else remove it. A *move* is a step in that direction from a separating set, and by rule 3 it leads to another.
Let only the variables in D come and go, beside a fixed base. Then all steps lead to one set: the base with those of D
that are ancestors of it or of the pair. So, of the sets that separate and have no move along D,

- there is at most one, and
- it holds w only if w is such an ancestor, and lacks w only if it is not.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dsep_engine.solvers.faces import ABOVE, MOVE, WITH, WITHOUT
from dsep_engine.solvers.kernels import int64, kernel, lowest_bit
from dsep_engine.solvers.kernels.rows import Rows, adopt, has_room

MOST_SETS = 32  # in one cut
LANES = 16  # more than a cube has axes, so that sums by axis have a fixed length
CUBE, AXES, AXIS, SETS = range(4)  # a cut's record: then come its sets. AXIS is 0, or w + 1 signed by the side
TRACE = 0.015  # of a separation; less is left out of a cut


class Cubes(NamedTuple):
    """The first three are variables, by cube, set and axis."""

    connected: Any
    move: Any
    above: Any
    records: Any  # of cuts, at the place of their hash
    sets: Any  # scratch from here on. By the number of axes: the sets that separate more than they move, ...
    rest: Any  # ... by how much, ...
    size: Any  # ... and how many they are
    totals: Any  # by base: `rest` summed over the sets with each axis; then over all, and their number
    bits: Any  # by set: 1 for each of those sums that it enters
    depth: Any  # by base, of the deepest cut
    deepest: Any  # its record

    @classmethod
    def of(cls, places: NDArray[np.int32], steps: NDArray[np.intp]) -> Cubes:
        """`steps` has 3 * face + w for each cube, set and axis."""
        (face, w), (cubes, sets, axes) = np.divmod(steps, 3), steps.shape
        bits = np.arange(sets)[:, None] >> np.arange(LANES) & 1
        side = w + WITH * bits[:, :axes]
        bits[:, -2:] = 1
        return cls(
            connected=np.ascontiguousarray(places[face, WITHOUT + side]),
            move=np.ascontiguousarray(places[face, MOVE + side]),
            above=np.ascontiguousarray(places[face, ABOVE + w]),
            records=np.zeros((32 * cubes * sets, SETS + 1 + MOST_SETS), np.int16),
            sets=np.zeros((axes + 1, sets), np.int64),
            rest=np.zeros((axes + 1, sets), np.float32),
            size=np.zeros(axes + 1, np.int64),
            totals=np.zeros((sets, LANES), np.float32),
            bits=bits.astype(np.float32),
            depth=np.zeros(sets, np.float32),
            deepest=np.zeros((sets, SETS + 1 + MOST_SETS), np.int16),
        )


@kernel
def add_cube_row(cubes: Cubes, rows: Rows, value: Any, record: Any, name: int, dual: float) -> None:
    """The sum of `1 - connected - moves` over the sets is at most 1, or at most `above` or `1 - above` on one axis."""
    cube, axis, sets = record[CUBE], record[AXIS], record[SETS + 1 : SETS + 1 + record[SETS]]
    if not has_room(rows, MOST_SETS * LANES):
        return
    begin = end = int64(rows.start[rows.size[0]])
    for given in sets:
        rows.variable[end], end, axes = cubes.connected[cube, given, 0], end + 1, int64(record[AXES])
        while axes:
            rows.variable[end], end, axes = cubes.move[cube, given, lowest_bit(axes)], end + 1, axes & axes - 1
    rows.coefficient[begin:end] = 1
    rows.variable[end], rows.coefficient[end] = cubes.above[cube, sets[0] & ~record[AXES], abs(axis) - 1], np.sign(axis)
    adopt(rows, value, begin, end + 1, name, dual, len(sets) - 1.0 + (axis > 0), int64(0))


@kernel
def _deepen(cubes: Cubes, x: Any, cube: int, axes: int, level: int, tolerance: float) -> None:
    """Note each cut along these axes that is the deepest so far for its base."""
    sets, totals = cubes.sets[level, : cubes.size[level]], cubes.totals
    for i, given in enumerate(sets):
        base, rest = given & ~axes, cubes.rest[level, i]
        for lane in range(LANES):
            totals[base, lane] += rest * cubes.bits[given, lane]
        totals[base, LANES - 1] += 1 - rest
    for first in range(len(sets)):
        base = sets[first] & ~axes
        total, count = totals[base, LANES - 2], totals[base, LANES - 1]
        if count == 0:
            continue
        excess, axis, left = total - 1, 0, axes if count > 1.5 else 0  # on one set, the faces say more
        while left:
            w, left = lowest_bit(left), left & left - 1
            lacking = totals[base, w] - x[cubes.above[cube, base, w]]
            if lacking > excess:
                excess, axis = lacking, w + 1
            if total - 1 - lacking > excess:
                excess, axis = total - 1 - lacking, -w - 1
        for lane in range(LANES):
            totals[base, lane] = 0
        if excess > tolerance and excess * excess > cubes.depth[base] * count:
            record, cubes.depth[base] = cubes.deepest[base], excess * excess / count
            record[CUBE], record[AXES], record[AXIS], record[SETS] = cube, axes, axis, 0
            for given in sets[first:]:
                on_side = axis == 0 or given >> abs(axis) - 1 & 1 == (axis > 0)
                if given & ~axes == base and on_side and record[SETS] < MOST_SETS:
                    record[SETS] += 1
                    record[SETS + record[SETS]] = given


@kernel
def add_cube_cuts(cubes: Cubes, rows: Rows, value: Any, x: Any, tolerance: float) -> int:
    """Add the deepest violated cuts of each cube. Returns the number of sets looked at."""
    sets, rest, count, effort = cubes.sets, cubes.rest, cubes.size, 0
    for cube in range(len(cubes.move)):
        count[0] = fractional = 0
        for given in range(len(cubes.depth)):
            cubes.depth[given], separated = 0, 1 - x[cubes.connected[cube, given, 0]]
            sets[0, count[0]], rest[0, count[0]] = given, separated
            count[0] += separated > 2 * TRACE
            fractional += 2 * TRACE < separated < 1 - 2 * TRACE
        level = 0
        for axes in range(1, len(cubes.depth) if fractional else 0):
            # Without its lowest axis, this is the last choice that had one axis fewer.
            w = lowest_bit(axes)
            level, kept = level + 1 - w, 0
            for i in range(count[level - 1]):
                sets[level, kept] = given = sets[level - 1, i]
                rest[level, kept] = rest[level - 1, i] - x[cubes.move[cube, given, w]]
                kept += rest[level, kept] > TRACE
            count[level], effort = kept, effort + kept
            if level > 1 and kept > 1:
                _deepen(cubes, x, cube, int64(axes), int64(level), tolerance)
        for base in range(len(cubes.depth)):
            if cubes.depth[base]:
                _keep(cubes, rows, value, cubes.deepest[base])
    return effort


@kernel
def _keep(cubes: Cubes, rows: Rows, value: Any, record: Any) -> None:
    """An older cut at the same place is lost, unless it is a row now. Its name then stands for this one."""
    place, length = 0, SETS + 1 + record[SETS]
    for i in range(length):
        place = (place * 1_000_003 + record[i]) % (1 << 31) - 1
    place %= len(cubes.records)
    name = len(rows.present) - len(cubes.records) + place
    if not rows.present[name]:
        for i in range(length):
            cubes.records[place, i] = record[i]
        add_cube_row(cubes, rows, value, record, name, 0.0)
