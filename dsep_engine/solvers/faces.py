"""The lattice rules on one face, derived from `lattice.lp`. A face is three variables and a set S without them.

It has nine Boolean places. For each of its variables w, with x and y the other two:
place `WITHOUT + w` is d(x,y|S), `WITH + w` is d(x,y|S+w), and `ABOVE + w` says that w is an ancestor of x, y or S.
"""

from functools import cache
from itertools import combinations, product

import clingo
import numpy as np
from numpy.typing import NDArray

from dsep_engine.values.classes import encoding

WITHOUT, WITH, ABOVE, MOVE = 0, 3, 6, 9
PLACES = 9
FREE = 2  # the digit of a place that has no value yet
# The rules treat every S alike, so the empty set stands for all. What lies outside the face is left open.
_ONE_FACE = f"""
node(0..2). {{ adjacent(X,Y) }} :- node(X), node(Y), X < Y. {{ above(W,T) }} :- plus(T,W,7).
#show. #show {WITHOUT}+W : step(X,Y,S,W,_), d(X,Y,S). #show {WITH}+W : step(X,Y,_,W,SW), d(X,Y,SW).
#show {ABOVE}+W : above(W,_).
"""


@cache
def patterns() -> NDArray[np.bool_]:
    """The ways to fill a face that the rules allow, one a row."""
    control = clingo.Control(["0", "--warn=none"])
    control.add(encoding("sets") + encoding("lattice") + _ONE_FACE)
    control.ground()
    with control.solve(yield_=True) as models:
        return np.array([np.isin(range(PLACES), [s.number for s in model.symbols(shown=True)]) for model in models])


@cache
def completable() -> NDArray[np.bool_]:
    """Whether some pattern fits a partly filled face. There is an axis for each place, indexed by 0, 1 or `FREE`."""
    table = np.zeros((2,) * PLACES, np.bool_)
    table[*patterns().T.astype(np.intp)] = True
    for axis in range(PLACES):
        table = np.concatenate([table, table.any(axis, keepdims=True)], axis)
    return table


@cache
def clauses() -> NDArray[np.int32]:
    """One against each least way to break a face, with 1 for a place, -1 for its negation and 0 for neither."""
    least = ~completable()
    for axis in range(PLACES):
        least.swapaxes(0, axis)[:FREE] &= completable().swapaxes(0, axis)[FREE]
    values, points = np.argwhere(least), np.indices((2,) * PLACES).reshape(PLACES, -1).T
    breaks = ((values[:, None] == FREE) | (values[:, None] == points)).all(axis=2)
    on_ancestry = (values[:, ABOVE:] != FREE).any(axis=1)
    needed = (breaks & ~breaks[on_ancestry].any(axis=0)).any(axis=1)  # what those imply would only slow a solver
    return np.array([1, -1, 0], np.int32)[values[on_ancestry | needed]]


@cache
def facets() -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Coefficients of sums over the places, and the least value of each: the tightest linear form of the rules.

    Any coefficients would be sound, as the patterns give the bounds. These, with the clauses on ancestry, are those of
    the patterns' convex hull: they weigh two statements that meet at w against their twins and the pair's own two.
    """
    sums, unit = [*clauses()[clauses()[:, ABOVE:].any(axis=1)]], np.eye(PLACES, dtype=np.int64)
    gain = unit[WITH:ABOVE] - unit[WITHOUT:WITH]  # of giving the third variable
    for (x, y), p, q in product(combinations(range(3), 2), (WITHOUT, WITH), (WITHOUT, WITH)):
        w, twins = 3 - x - y, gain[x] * (-1 if p == WITH else 1) + gain[y] * (-1 if q == WITH else 1)
        sums += twins + unit[WITHOUT + w], twins + unit[WITH + w]
        sums.append(twins - unit[p + x] - unit[q + y] + unit[WITHOUT + w] + unit[WITH + w])
    return np.array(sums), (patterns() @ np.array(sums).T).min(axis=0)


@cache
def facets_with_moves() -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The same over six more places, from `MOVE` on: each statement separates, and its step keeps that by rule 3.

    A pair is separated on both sides of a step just if there is a move along it, and then so is another pair.
    """
    connected, above = patterns()[:, :ABOVE], patterns()[:, ABOVE:]
    lifted = np.hstack([patterns(), ~connected & np.hstack([above, ~above])])
    without, given, flag, adds, removes = np.eye(lifted.shape[1], dtype=np.int64).reshape(5, 3, -1)
    both = adds + removes
    one_sided = (without + given + 2 * both).sum(axis=0)  # negated
    sums = np.vstack(
        [
            -without - both,
            -given - both,
            both.sum(axis=0) - 2 * both,
            one_sided - both,
            given + removes + flag,
            without + adds - flag,
        ]
    )
    return sums, (lifted @ sums.T).min(axis=0)
