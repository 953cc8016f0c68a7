"""A graph as some notation draws it, and the causal graph or equivalence class that it stands for."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from dsep_engine.graphs.marks import Mark, MarkedEdge, MarkedGraph, marked_edges, mixed_graph
from dsep_engine.graphs.mixed import Graph, projected
from dsep_engine.values.errors import InputError

MAX_NODES = 2000  # latent ones included
MARKS: dict[str, Mark] = {"-": "tail", "<": "arrow", ">": "arrow", "o": "circle", "@": "circle"}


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
        return cls(nodes, dict.fromkeys(marked_edges(graph)))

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
        if edge.mirrored not in self.edges and edge not in self.edges:
            self.edges[edge.mirrored if edge.at_x == "arrow" != edge.at_y else edge] = None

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
            return projected(mixed_graph(self.nodes, self.edges), self.latent)
        if self.latent:
            raise InputError(f"an equivalence class cannot have the latent node {min(self.latent)!r}. Give a DAG.")
        kind = self.kind or ("cpdag" if symbols <= {"-->", "---"} else "pag")
        edges, undecided = tuple(self.edges), tuple(self.undecided)
        return MarkedGraph(tuple(self.nodes), edges, "cpdag" if kind == "cpdag" else "pag", undecided)


def is_set(flag: object) -> bool:
    """A node's flag may be bare, a truth value, or one that a file turned into text."""
    return str(flag).strip('"').lower() not in ("false", "0", "0.0", "no", "none", "nan")
