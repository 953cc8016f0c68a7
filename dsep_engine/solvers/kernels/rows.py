"""The rows that a linear relaxation holds at present."""

from typing import Any, NamedTuple

import numpy as np

from dsep_engine.solvers.kernels import int64, kernel
from dsep_engine.solvers.kernels.rules import FREE

ROW_WIDTH = 8  # the room for entries, for each row of room
LONG = 32  # entries, from which rows count as equally long


class Rows(NamedTuple):
    """Row r has the entries start[r]..start[r + 1], over free variables only, and their sum must reach bound[r]."""

    size: Any
    name: Any  # see `Cuts`
    dual: Any
    idle: Any  # rounds without a dual
    bound: Any
    stiffness: Any
    start: Any
    variable: Any
    coefficient: Any
    present: Any  # by name

    @classmethod
    def empty(cls, room: int, names: int) -> Rows:
        return cls(
            size=np.zeros(1, np.int64),
            name=np.zeros(room, np.int32),
            dual=np.zeros(room, np.float32),
            idle=np.zeros(room, np.int8),
            bound=np.zeros(room, np.float32),
            stiffness=np.zeros(room, np.float32),
            start=np.zeros(room + 1, np.uint32),
            variable=np.zeros(room * ROW_WIDTH, np.uint32),
            coefficient=np.zeros(room * ROW_WIDTH, np.float32),
            present=np.zeros(names, np.bool_),
        )


@kernel
def has_room(rows: Rows, entries: int) -> bool:
    return rows.size[0] < len(rows.name) and rows.start[rows.size[0]] + entries <= len(rows.variable)


@kernel
def adopt(rows: Rows, value: Any, begin: int, end: int, name: int, dual: float, bound: float, idle: int) -> None:
    """Make these entries the next row, with assigned variables folded into the bound, if it can still be violated."""
    row = rows.size[0]
    kept, least, squares = int64(rows.start[row]), 0.0, 0.0
    for at in range(begin, end):
        variable, coefficient = rows.variable[at], rows.coefficient[at]
        if value[variable] != FREE:
            bound -= coefficient * value[variable]
        elif coefficient:
            rows.variable[kept], rows.coefficient[kept] = variable, coefficient
            kept, least, squares = kept + 1, least + min(coefficient, 0.0), squares + coefficient * coefficient
    if least < bound and squares:
        rows.name[row], rows.dual[row], rows.bound[row], rows.stiffness[row] = name, dual, bound, 1 / squares
        rows.start[row + 1], rows.idle[row], rows.present[name] = kept, idle, True
        rows.size[0] += 1


@kernel
def thin(rows: Rows, value: Any, patience: int) -> None:
    """Fit the rows to an assignment that has grown, and forget those that have been idle for too long."""
    count, end, rows.size[0] = rows.size[0], 0, 0
    for row in range(count):
        begin, end, name = int64(end), int64(rows.start[row + 1]), int64(rows.name[row])
        idle, rows.present[name] = int64(0 if rows.dual[row] > 0 else rows.idle[row] + 1), False
        if idle <= patience:
            adopt(rows, value, begin, end, name, np.float64(rows.dual[row]), np.float64(rows.bound[row]), idle)


@kernel
def sort_by_length(rows: Rows, order: Any) -> None:
    """List the rows in `order`, shortest first, so that the processor foresees where each ends."""
    places = order[len(rows.name) :]
    places[:] = 0
    for row in range(rows.size[0]):
        places[min(int64(rows.start[row + 1] - rows.start[row]), LONG) + 1] += 1
    for length in range(LONG):
        places[length + 1] += places[length]
    for row in range(rows.size[0]):
        length = min(int64(rows.start[row + 1] - rows.start[row]), LONG)
        order[places[length]] = row
        places[length] += 1
