"""An equivalence class of graphs, drawn with a mark at each end of each edge, and what it stands for."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, NamedTuple

from dsep_engine.graphs.mixed import Graph
from dsep_engine.values.deferred import Network
from dsep_engine.values.errors import InputError
from dsep_engine.values.limits import check_size
from dsep_engine.values.statements import Adjacent, Ancestor, Confounded, Edge, Statement, quote

Mark = Literal["tail", "arrow", "circle"]
SELECTION = "selection bias is not supported. Remove the selection variables and the undirected edges they cause."
_LEFT = {"tail": "-", "arrow": "<", "circle": "o"}
_RIGHT = {"tail": "-", "arrow": ">", "circle": "o"}


class MarkedEdge(NamedTuple):
    x: str
    y: str
    at_x: Mark
    at_y: Mark

    @property
    def symbol(self) -> str:
        return f"{_LEFT[self.at_x]}-{_RIGHT[self.at_y]}"

    @property
    def mirrored(self) -> MarkedEdge:
        return MarkedEdge(self.y, self.x, self.at_y, self.at_x)

    def __str__(self) -> str:
        return f"{quote(self.x)} {self.symbol} {quote(self.y)}"


@dataclass(frozen=True, repr=False)
class MarkedGraph:
    """A PAG, or a CPDAG, whose open edges have two tails. `undecided` pairs may or may not be adjacent."""

    variables: tuple[str, ...]
    edges: tuple[MarkedEdge, ...]
    kind: Literal["pag", "cpdag"] = "pag"
    undecided: tuple[tuple[str, str], ...] = ()

    def to_networkx(self) -> Network:
        """Each edge is stored once, from x to y, with its `kind` (such as "o->") and the marks `at_x` and `at_y`."""
        import networkx as nx

        graph = nx.DiGraph(kind=self.kind, undecided=list(self.undecided))
        graph.add_nodes_from(self.variables)
        for edge in self.edges:
            graph.add_edge(edge.x, edge.y, kind=edge.symbol, at_x=edge.at_x, at_y=edge.at_y)
        return graph

    def __repr__(self) -> str:
        return ", ".join(map(str, self.edges)) or "no edges"


def mixed_graph(nodes: Iterable[str], edges: Iterable[MarkedEdge]) -> Graph:
    return Graph.of([(Confounded if edge.at_x == "arrow" else Edge)(edge.x, edge.y) for edge in edges], nodes)


def marked_edges(graph: Graph) -> list[MarkedEdge]:
    return [MarkedEdge(e.x, e.y, "tail" if isinstance(e, Edge) else "arrow", "arrow") for e in graph.edges]


def member_of(marked: Graph | MarkedGraph) -> Graph:
    """One graph of an equivalence class, and so one with its separations.

    ``o->`` becomes ``-->`` (Zhang 2008), and open edges are directed with no new collider (Dor and Tarsi 1992).
    """
    if isinstance(marked, Graph):
        return marked
    check_size(variables=len(marked.variables))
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
    return mixed_graph(marked.variables, edges)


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
