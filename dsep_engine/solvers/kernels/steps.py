"""The steps of an open walk, as the one table that every kernel follows. A test holds it equal to `walks.lp`."""

from dsep_engine.solvers.kernels import kernel

ANY, HEAD, TAIL, NONE = range(4)  # the mark that an edge may have at a variable
# With which mark a walk may leave a variable: [it came by an arrowhead][the variable is given]
LEAVES = ((ANY, NONE), (TAIL, HEAD))


def _arrival(given: int, leaving: int) -> int:
    by_tail, by_head = (row[given] for row in LEAVES)
    if leaving == by_head:
        return ANY if by_tail in (leaving, ANY) else HEAD
    return TAIL if leaving == by_tail else NONE


# The same backwards, with which mark it must have come: [the variable is given][the mark with which it may leave]
ARRIVES = tuple(tuple(_arrival(given, leaving) for leaving in range(NONE)) for given in (0, 1))
# The same as words of all ones or all zeros, which the compiler folds away: [mark][arrowhead][given]
_OPEN = tuple(tuple(tuple(-(way in (mark, ANY)) for way in row) for row in LEAVES) for mark in range(NONE))


@kernel
def leaves_by(mark: int, head: int, tail: int, given: int) -> int:
    """Bit by bit, whether a walk that came by an arrowhead or by a tail may leave by this mark."""
    by_tail, by_head = _OPEN[mark]
    return tail & (~given & by_tail[0] | given & by_tail[1]) | head & (~given & by_head[0] | given & by_head[1])
