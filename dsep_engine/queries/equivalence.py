"""Are two graphs Markov equivalent?"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from dsep_engine.graphs.mixed import Graph
from dsep_engine.render.shown import Shown
from dsep_engine.values.errors import InputError
from dsep_engine.values.sets import all_statements, names_of
from dsep_engine.values.statements import Separated

MAX_CYCLIC = 14  # variables; with cycles, every separation is compared


@dataclass(frozen=True, repr=False)
class Equivalence(Shown):
    """True if the graphs have the same separations. If not, `witness` holds only in the one numbered `holds_in`."""

    witness: Separated | None = None
    holds_in: int | None = None

    template = "equivalence"
    JSON = ("equivalent", "witness", "holds_in")

    def __bool__(self) -> bool:
        return self.witness is None

    equivalent = property(__bool__)


def compare(first: Graph, second: Graph) -> Equivalence:
    """A variable that only one graph mentions has no edges in the other.

    >>> compare(Graph.of(["A -> B", "B -> C"]), Graph.of(["A -> B", "C -> B"]))
    The graphs are not Markov equivalent: A _||_ C | B holds only in the first.
    """
    names = tuple(dict.fromkeys(first.variables + second.variables))
    first, second = (Graph.of(graph.edges, names, sigma=graph.sigma) for graph in (first, second))
    acyclic = first.acyclic and second.acyclic
    for statement in (*_pairwise(first), *_pairwise(second)) if acyclic else _differences(first, second):
        if first.holds(statement) != second.holds(statement):
            return Equivalence(statement, 1 if first.holds(statement) else 2)
    return Equivalence()


def _pairwise(graph: Graph) -> Iterator[Separated]:
    """Each pair given its ancestors.

    Those that hold generate all the graph's separations under the compositional graphoid axioms, which every other
    graph obeys too (Sadeghi and Lauritzen 2014).
    """
    names = graph.variables
    for x, y in combinations(range(len(names)), 2):
        ancestors = (graph.ancestors[x] | graph.ancestors[y]) & ~(1 << x | 1 << y)
        yield Separated.pair(names[x], names[y], names_of(ancestors, names))


def _differences(first: Graph, second: Graph) -> Iterator[Separated]:
    names = first.variables
    if len(names) > MAX_CYCLIC:
        raise InputError(f"graphs with cycles can be compared on up to {MAX_CYCLIC} variables, not {len(names)}.")
    x, y, given = all_statements(len(names))
    nothing = np.zeros_like(given)
    for row in np.flatnonzero(first.connects(x, y, given, nothing) != second.connects(x, y, given, nothing)):
        yield Separated.pair(names[x[row]], names[y[row]], names_of(given[row], names))
