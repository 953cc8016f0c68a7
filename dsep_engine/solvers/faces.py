"""The lattice rules on one face: three variables and a set S that holds none of them.

A face has nine Boolean places. For each of its variables w, with x and y the other two:
place `WITHOUT + w` is d(x,y|S), `WITH + w` is d(x,y|S+w), and `ABOVE + w` says that w is an ancestor of x, y or S.
A rule is a sum of places, with coefficients, that must reach a bound.
"""

from collections.abc import Iterator
from itertools import permutations, product

import numpy as np
from numpy.typing import NDArray

WITHOUT, WITH, ABOVE = 0, 3, 6
PLACES = 9
Rule = dict[int, int]


def _other(place: int) -> int:
    """The same pair's statement with the third variable added or removed."""
    return (place + 3) % 6


def _meetings() -> Iterator[tuple[int, int, int]]:
    """A variable w, and two statements that connect it with each of the others."""
    for (x, y, w), first, second in product(permutations(range(3)), (WITHOUT, WITH), (WITHOUT, WITH)):
        if x < y:
            yield w, first + x, second + y


def _ancestry() -> Iterator[Rule]:
    """Rule 3, and rule 2 with the ancestry of w telling which of its two cases applies."""
    for w in range(3):
        yield {WITHOUT + w: -1, WITH + w: 1, ABOVE + w: 1}
        yield {WITHOUT + w: 1, WITH + w: -1, ABOVE + w: -1}
    for w, p, q in _meetings():
        yield {p: -1, q: -1, ABOVE + w: -1, WITHOUT + w: 1}
        yield {p: -1, q: -1, ABOVE + w: 1, WITH + w: 1}


def clauses() -> list[Rule]:
    """Rules 1 to 3 as clauses, with 1 for a place and -1 for its negation."""
    matters = [{p: -1, _other(p): 1, q: 1} for p, q in product(range(6), repeat=2) if p % 3 != q % 3]
    return [*matters, *_ancestry()]


def facets() -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Coefficients and bounds of the convex hull of a face's valid values: the tightest linear form of the rules."""
    rules = [(rule, 1 - sum(sign < 0 for sign in rule.values())) for rule in _ancestry()]
    for w, p, q in _meetings():
        others = {_other(p): 1, _other(q): 1}
        rules += [({p: -1, q: -1, **others, side + w: 1}, 0) for side in (WITHOUT, WITH)]
        rules.append(({p: -2, q: -2, **others, WITHOUT + w: 1, WITH + w: 1}, -1))
    coefficients = [[rule.get(place, 0) for place in range(PLACES)] for rule, _ in rules]
    return np.array(coefficients), np.array([bound for _, bound in rules])


def valid_values() -> NDArray[np.int64]:
    """The ways to fill a face that meet every clause, each as nine bits."""
    values = np.arange(1 << PLACES)
    for clause in clauses():
        true, false = (sum(1 << place for place in clause if clause[place] == sign) for sign in (1, -1))
        values = values[(values & true | ~values & false) != 0]
    return values
