"""A causal graph with direct causes and latent confounders."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import combinations, permutations, starmap
from operator import or_

import numpy as np
from numpy.typing import NDArray

from dsep_engine.graphs.separation import Lanes, connected_lanes
from dsep_engine.values.deferred import Network
from dsep_engine.values.errors import InputError
from dsep_engine.values.facts import Facts
from dsep_engine.values.grammar import parse
from dsep_engine.values.sets import Masks, mask_of, members
from dsep_engine.values.statements import (
    Adjacent,
    Adjusts,
    Ancestor,
    And,
    Confounded,
    Edge,
    Not,
    Or,
    Relation,
    Separated,
    Statement,
)


@dataclass(frozen=True, repr=False)
class Graph:
    """For each variable, a bit mask of its direct causes and one of those it is confounded with.

    Cycles are read by σ-separation if `sigma` is set, and by d-separation otherwise.

    >>> Graph.of(["A -> B", "B <-> C"]).holds("A _||_ C and not A _||_ C | B")
    True
    """

    variables: tuple[str, ...]
    parents: tuple[int, ...]
    siblings: tuple[int, ...]
    sigma: bool = True

    @classmethod
    def of(cls, edges: Iterable[str | Statement], variables: Iterable[str] = (), *, sigma: bool = True) -> Graph:
        """Build a graph from statements such as ``"A -> B"`` and ``"A <-> B"``."""
        parsed = [parse(edge) for edge in edges]
        names = tuple(dict.fromkeys([*variables, *(name for edge in parsed for name in edge.names())]))
        parents, siblings = [0] * len(names), [0] * len(names)
        for edge in parsed:
            if not isinstance(edge, Edge | Confounded):
                raise InputError(f"'{edge}' is not an edge of a graph. Write 'A -> B' or 'A <-> B'.")
            x, y = names.index(edge.x), names.index(edge.y)
            if isinstance(edge, Edge):
                parents[y] |= 1 << x
            else:
                siblings[x] |= 1 << y
                siblings[y] |= 1 << x
        return cls(names, tuple(parents), tuple(siblings), sigma)

    @property
    def edges(self) -> tuple[Relation, ...]:
        names, nodes = self.variables, range(len(self.variables))
        directed = [Edge(names[x], names[y]) for x in nodes for y in nodes if self.parents[y] >> x & 1]
        return (*directed, *(Confounded(names[x], names[y]) for x in nodes for y in members(self.siblings[x]) if x < y))

    def over(self, variables: Iterable[str]) -> Graph:
        """The same graph with these variables first, in their order."""
        return Graph.of(self.edges, [*variables, *self.variables], sigma=self.sigma)

    def within(self, other: Graph) -> bool:
        """Whether a graph on the same variables has every edge of this one."""
        pairs = zip(self.parents + self.siblings, other.parents + other.siblings, strict=True)
        return not any(mine & ~theirs for mine, theirs in pairs)

    def description(self) -> Statement:
        """A statement that holds in this graph alone."""
        edges = [*starmap(Edge, permutations(self.variables, 2)), *starmap(Confounded, combinations(self.variables, 2))]
        return And(tuple(edge if self.holds(edge) else ~edge for edge in edges))

    @cached_property
    def ancestors(self) -> tuple[int, ...]:
        """For each variable, those with a directed path to it; itself only if it lies on a cycle."""
        found = list(self.parents)
        for middle in range(len(found)):
            found = [mask | found[middle] if mask >> middle & 1 else mask for mask in found]
        return tuple(found)

    @property
    def acyclic(self) -> bool:
        return not any(mask >> node & 1 for node, mask in enumerate(self.ancestors))

    def connects(self, x: NDArray[np.intp], y: NDArray[np.intp], given: Masks, do: Masks) -> NDArray[np.bool_]:
        """For each row, whether x and y are connected given a set."""
        lanes = Lanes.of(len(self.variables), x, y, given, do)
        return lanes.unpack(self.open_lanes(lanes))

    def open_lanes(self, lanes: Lanes) -> int:
        return connected_lanes(self.parents, self.siblings, lanes, sigma=self.sigma and not self.acyclic)

    def contradicts(self, facts: Facts) -> NDArray[np.bool_]:
        """For each fact, whether this graph says the opposite."""
        return self.over(facts.variables).connects(facts.x, facts.y, facts.given, facts.do) == facts.independent

    def overrules(self, facts: Facts) -> NDArray[np.bool_]:
        """For each fact, whether this graph pays its weight. Of a pair's tests that count once, it pays one at most."""
        contradicted, pairs = self.contradicts(facts), facts.pair_numbers()
        explained = np.isin(pairs, pairs[facts.once & (contradicted != facts.independent)])
        rows = np.flatnonzero(facts.once & contradicted & (facts.weight > 0) & (explained != facts.independent))
        rows = rows[np.lexsort((facts.given[rows], np.bitwise_count(facts.given[rows]), -facts.weight[rows]))]
        paid = contradicted & ~facts.once
        paid[rows[np.unique(pairs[rows], return_index=True)[1]]] = True
        return paid

    def holds(self, statement: str | Statement) -> bool:
        """Whether the statement is true of this graph."""
        index = self.variables.index
        match parse(statement, self.variables) if isinstance(statement, str) else statement:
            case Not(part):
                return not self.holds(part)
            case And(parts):
                return all(map(self.holds, parts))
            case Or(parts):
                return any(map(self.holds, parts))
            case Edge(x, y):
                return bool(self.parents[index(y)] >> index(x) & 1)
            case Confounded(x, y):
                return bool(self.siblings[index(y)] >> index(x) & 1)
            case Ancestor(x, y):
                return bool(self.ancestors[index(y)] >> index(x) & 1)
            case Adjacent(x, y):
                return self.adjacent(index(x), index(y))
            case Separated(left, right, given, do):
                return not self._connected(*(mask_of(names, self.variables) for names in (left, right, given, do)))
            case Adjusts(x, y, given):
                return self._adjusts(index(x), index(y), mask_of(given, self.variables))
        raise TypeError(f"not a statement: {statement!r}")

    def adjacent(self, x: int, y: int) -> bool:
        return self._connected(1 << x, 1 << y, (self.ancestors[x] | self.ancestors[y]) & ~(1 << x | 1 << y))

    def _connected(self, left: int, right: int, given: int, do: int = 0) -> bool:
        return bool(self.open_lanes(Lanes.single(len(self.variables), left, right, given, do)))

    def _adjusts(self, x: int, y: int, given: int) -> bool:
        """The adjustment criterion: nothing given lies on or below a causal path, and the other paths are blocked."""
        causal = sum(1 << node for node in members(self.ancestors[y] | 1 << y) if self.ancestors[node] >> x & 1)
        if any((self.ancestors[node] | 1 << node) & causal for node in members(given)):
            return False
        parents = tuple(mask & ~(1 << x) if causal >> node & 1 else mask for node, mask in enumerate(self.parents))
        return not replace(self, parents=parents)._connected(1 << x, 1 << y, given)

    def to_networkx(self) -> Network:
        """Each edge has the key and the `kind` "->" or "<->"; a confounder is stored in both directions."""
        import networkx as nx

        graph = nx.MultiDiGraph()
        graph.add_nodes_from(self.variables)
        for edge in self.edges:
            graph.add_edge(edge.x, edge.y, key=edge.symbol, kind=edge.symbol)
            if isinstance(edge, Confounded):
                graph.add_edge(edge.y, edge.x, key=edge.symbol, kind=edge.symbol)
        return graph

    def __repr__(self) -> str:
        return ", ".join(map(str, self.edges)) or "no edges"


def projected(graph: Graph, hidden: Collection[str]) -> Graph:
    """The latent projection: paths through hidden nodes become direct causes and confounders. Separations are kept."""
    names, latent = graph.variables, mask_of(hidden, graph.variables)
    if not latent:
        return graph
    edges: list[Statement] = []
    feeds, touches = {}, {}  # a node with the hidden ones that reach it through hidden ones; and their confounders
    for node in members((1 << len(names)) - 1 & ~latent):
        found, fresh, parents = 0, 1 << node, 0
        while fresh:
            found |= fresh
            parents = reduce(or_, (graph.parents[other] for other in members(fresh)), parents)
            fresh = parents & latent & ~found
        feeds[node], touches[node] = found, reduce(or_, (graph.siblings[other] for other in members(found)), found)
        edges += [Edge(names[parent], names[node]) for parent in members(parents & ~found)]
    edges += [Confounded(names[a], names[b]) for a, b in combinations(feeds, 2) if touches[a] & feeds[b]]
    return Graph.of(edges, [names[node] for node in feeds], sigma=graph.sigma)
