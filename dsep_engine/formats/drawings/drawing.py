"""A graph as some notation draws it, and the causal graph or equivalence class that it stands for."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import reduce
from itertools import combinations
from operator import or_

from dsep_engine.graphs.marks import Mark, MarkedEdge, MarkedGraph
from dsep_engine.graphs.mixed import Graph
from dsep_engine.values.errors import InputError
from dsep_engine.values.sets import mask_of, members
from dsep_engine.values.statements import Adjacent, Ancestor, Confounded, Edge, Statement

MAX_NODES = 2000  # latent ones included
MARKS: dict[str, Mark] = {"-": "tail", "<": "arrow", ">": "arrow", "o": "circle", "@": "circle"}
SELECTION = "selection bias is not supported. Remove the selection variables and the undirected edges they cause."


@dataclass
class Drawing:
    """Nodes and marked edges. `kind` is "pag" or "cpdag" if the notation says so, and otherwise empty."""

    nodes: dict[str, None] = field(default_factory=dict)
    edges: dict[MarkedEdge, None] = field(default_factory=dict)
    latent: set[str] = field(default_factory=set)
    undecided: list[tuple[str, str]] = field(default_factory=list)
    kind: str = ""

    @classmethod
    def of(cls, graph: Graph | MarkedGraph) -> Drawing:
        nodes = dict.fromkeys(graph.variables)
        if isinstance(graph, MarkedGraph):
            return cls(nodes, dict.fromkeys(graph.edges), undecided=list(graph.undecided), kind=graph.kind)
        edges = (MarkedEdge(e.x, e.y, "tail" if isinstance(e, Edge) else "arrow", "arrow") for e in graph.edges)
        return cls(nodes, dict.fromkeys(edges))

    def add(self, *names: str) -> None:
        self.nodes |= dict.fromkeys(names)
        if "" in self.nodes:
            raise InputError("a node has no name. Give it one.")
        if len(self.nodes) > MAX_NODES:
            raise InputError(f"the graph exceeds the limit of {MAX_NODES:,} nodes. Keep a part of it.")

    def join(self, x: str, symbol: str, y: str) -> None:
        """Add an edge by a symbol whose first and last characters are its marks, such as ``o->``."""
        if len(symbol) < 2 or symbol[0] not in MARKS or symbol[-1] not in MARKS:
            raise InputError(f"{symbol!r} between {x} and {y} is not an edge. Settle it as -->, <->, ---, o-> or o-o.")
        if x == y:
            raise InputError(f"an edge joins {x!r} to itself. Remove it.")
        self.add(x, y)
        edge = MarkedEdge(x, y, MARKS[symbol[0]], MARKS[symbol[-1]])
        mirrored = MarkedEdge(y, x, edge.at_y, edge.at_x)
        if mirrored not in self.edges and edge not in self.edges:
            self.edges[mirrored if edge.at_x == "arrow" != edge.at_y else edge] = None

    def join_arcs(self, arcs: Iterable[tuple[str, str]]) -> None:
        """bnlearn, pgmpy and pcalg list an undirected edge as two opposite arcs."""
        listed = dict.fromkeys(arcs)
        for x, y in listed:
            self.join(x, "---" if (y, x) in listed else "-->", y)

    def graph(self) -> Graph | MarkedGraph:
        symbols = {edge.symbol for edge in self.edges}
        if not self.nodes:
            raise InputError("the graph has no nodes.")
        if not self.kind and not self.undecided and symbols <= {"-->", "<->"}:
            return projected(_mixed(self.nodes, self.edges), self.latent)
        if self.latent:
            raise InputError(f"an equivalence class cannot have the latent node {min(self.latent)!r}. Give a DAG.")
        kind = self.kind or ("cpdag" if symbols <= {"-->", "---"} else "pag")
        edges, undecided = tuple(self.edges), tuple(self.undecided)
        return MarkedGraph(tuple(self.nodes), edges, "cpdag" if kind == "cpdag" else "pag", undecided)


def _mixed(nodes: Iterable[str], edges: Iterable[MarkedEdge]) -> Graph:
    return Graph.of([(Confounded if edge.at_x == "arrow" else Edge)(edge.x, edge.y) for edge in edges], nodes)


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


def member_of(marked: MarkedGraph) -> Graph:
    """One graph of an equivalence class, and so one with its separations.

    ``o->`` becomes ``-->`` (Zhang 2008), and open edges are directed with no new collider (Dor and Tarsi 1992).
    """
    if marked.undecided:
        raise InputError("the graph leaves some adjacencies undecided, so it fixes no separations. Settle them.")
    open_symbol = "o-o" if marked.kind == "pag" else "---"
    if any(edge.symbol not in ("-->", "<->", "o->", "o-o", open_symbol) for edge in marked.edges):
        raise InputError(SELECTION)
    edges = [edge for edge in marked.edges if edge.at_y == "arrow"]
    loose = [{edge.x, edge.y} for edge in marked.edges if edge.at_y != "arrow"]
    adjacent = {frozenset(edge[:2]) for edge in marked.edges}
    left = list(marked.variables)

    def can_be_last(node: str) -> bool:
        if any(edge.x == node and edge.at_x != "arrow" and edge.y in left for edge in edges):
            return False
        partners = {other for pair in loose if node in pair for other in pair - {node}}
        into = {edge.x for edge in edges if edge.y == node} | {e.y for e in edges if (e.x, e.at_x) == (node, "arrow")}
        return all(frozenset((a, b)) in adjacent for a in partners for b in (partners | into) - {a})

    while left:
        last = next(filter(can_be_last, left), None)
        if last is None:
            raise InputError(f"no acyclic graph has these marks among {', '.join(left)}. Direct the open edges.")
        left.remove(last)
        edges += [MarkedEdge(min(pair - {last}), last, "tail", "arrow") for pair in loose if last in pair]
        loose = [pair for pair in loose if last not in pair]
    return _mixed(marked.variables, edges)


def graph_claims(graph: Graph | MarkedGraph) -> tuple[Statement, ...]:
    """All that a graph says about its variables, missing edges included."""
    if isinstance(graph, Graph):
        return graph.description().parts  # type: ignore[attr-defined]
    drawn = {frozenset(edge[:2]) for edge in graph.edges} | {*map(frozenset, graph.undecided)}
    claims = [~Adjacent(*pair) for pair in combinations(graph.variables, 2) if frozenset(pair) not in drawn]
    for x, y, at_x, at_y in graph.edges:
        claims.append(Adjacent(x, y))
        for near, far, mark, far_mark in ((x, y, at_x, at_y), (y, x, at_y, at_x)):
            if mark == "arrow" or (mark == "tail" and far_mark == "arrow"):
                claims.append(~Ancestor(near, far) if mark == "arrow" else Ancestor(near, far))
    return tuple(claims)
