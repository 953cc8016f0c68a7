"""From marked edges to what they stand for: one graph of the class, or statements about all."""

from collections.abc import Iterable
from itertools import combinations

from dsep_engine.graphs.marks import MarkedEdge, MarkedGraph
from dsep_engine.graphs.mixed import Graph
from dsep_engine.values.errors import InputError
from dsep_engine.values.limits import check_size
from dsep_engine.values.statements import Adjacent, Ancestor, Confounded, Edge, Statement

SELECTION = "selection bias is not supported. Remove the selection variables and the undirected edges they cause."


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
