"""Why an ancestral graph separates or connects a pair, as a clause that holds for every graph.

A walk is at a variable in one of three ways, named by the mark with which it may leave (see `steps.py`).
"""

from typing import Any, NamedTuple

from dsep_engine.solvers.kernels import int64, kernel
from dsep_engine.solvers.kernels.scoring import Shape, Walks, arrange, holds, rescore, spread
from dsep_engine.solvers.kernels.steps import ANY, ARRIVES, HEAD, LEAVES, NONE, TAIL, leaves_by

FALSE = -1


class Checks(NamedTuple):
    """Check c says that `if_separated[c]` or `if_connected[c]` must be true, as the case is for (x, y, given).

    Those on one pair stand together, the most telling first.
    """

    x: Any
    y: Any
    given: Any
    place: Any  # of its bit in the flattened connections
    if_separated: Any
    if_connected: Any


class Workspace(NamedTuple):
    joins: Any  # [mark at a, mark at b, a, b]: the literal for such an edge
    shape: Shape
    connections: Any
    words: Any  # the same memory, flat
    steps: Any  # scratch: a queue of ways to be at a variable, and for each of those the one before
    clauses: Any  # the output, each ending in 0


@kernel
def _cut(workspace: Workspace, x: int, y: int, given: int, size: int) -> int:
    """Write the edges that lead out of a largest region that holds x, that no open walk leaves, and that lacks y."""
    shape, n = workspace.shape, len(workspace.shape.parents)
    free, held = spread(shape, given, 1 << x, 1 << x)
    for attempt in range(2 * n):
        bit = 1 << attempt % n
        wider = spread(shape, given, free | (bit & ~given if attempt < n else 0), held | bit)
        if not wider[1] >> y & 1:
            free, held = wider
    for a in range(n):
        if held >> a & 1:
            leaving = LEAVES[~free >> a & 1][given >> a & 1]
            for b in range(n):
                if not leaves_by(HEAD, held, free, given) >> b & 1:
                    literal = workspace.joins[leaving, HEAD if given >> b & 1 else TAIL if held >> b & 1 else ANY, a, b]
                    if literal != FALSE:
                        workspace.clauses[size], size = literal, size + 1
    return size


@kernel
def _walk(workspace: Workspace, truth: Any, x: int, y: int, given: int, size: int) -> int:
    """Write the negated edges of a shortest open walk, each with no more marks than the walk needs."""
    n, queue, before = len(workspace.shape.parents), workspace.steps[0], workspace.steps[1]
    before[:] = -1
    queue[0] = before[3 * x + ANY] = 3 * x + ANY
    at, end = 0, 1
    while before[3 * y + TAIL] < 0:
        a, leaving = divmod(queue[at], 3)
        for step in range(3 * n):
            b, way = divmod(step, 3)
            arrival = ARRIVES[given >> b & 1][way]
            if before[step] < 0 and arrival != NONE and holds(truth, workspace.joins[leaving, arrival, a, b]):
                queue[end], before[step], end = step, queue[at], end + 1
        at += 1
    step = 3 * y + TAIL
    while before[step] != step:
        a, leaving = divmod(before[step], 3)
        b, way = divmod(step, 3)
        workspace.clauses[size], size = -workspace.joins[leaving, ARRIVES[given >> b & 1][way], a, b], size + 1
        step = before[step]
    return size


@kernel
def violated_clauses(walks: Walks, checks: Checks, workspace: Workspace, truth: Any, most: int) -> int:
    """Write clauses that the model breaks, for the first failed checks of each pair. Return their total length."""
    shape, n = workspace.shape, len(workspace.shape.parents)
    for b in range(n):
        shape.parents[b] = shape.siblings[b] = 0
        for a in range(n):
            shape.parents[b] |= holds(truth, workspace.joins[TAIL, HEAD, a, b]) << a
            shape.siblings[b] |= holds(truth, workspace.joins[HEAD, HEAD, a, b]) << a
    arrange(shape)
    rescore(walks, shape, workspace.connections, workspace.connections)
    size, pair, failed = int64(0), -1, 0
    for check in range(len(checks.x)):
        connected = workspace.words[checks.place[check] >> 6] >> (checks.place[check] & 63) & 1
        literal = checks.if_connected[check] if connected else checks.if_separated[check]
        if holds(truth, literal):
            continue
        x, y, given = checks.x[check], checks.y[check], checks.given[check]
        pair, failed = x * n + y, failed + 1 if pair == x * n + y else 1
        if failed > most or size + 2 * (n * n + 3 * n) > len(workspace.clauses):
            continue
        for _ in range(1 if connected else 2):
            size = _walk(workspace, truth, x, y, given, size) if connected else _cut(workspace, x, y, given, size)
            workspace.clauses[size], workspace.clauses[size + 1] = literal, 0
            size, x, y = size + 2, y, x
    return size
