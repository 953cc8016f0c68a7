"""A graph seen without its hidden nodes."""

from collections.abc import Collection
from functools import reduce
from itertools import combinations
from operator import or_

from dsep_engine.graphs.mixed import Graph
from dsep_engine.values.sets import mask_of, members
from dsep_engine.values.statements import Confounded, Edge, Statement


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
