"""An equivalence class of graphs, drawn with a mark at each end of each edge."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from dsep_engine.values.statements import quote

if TYPE_CHECKING:
    import networkx as nx

Mark = Literal["tail", "arrow", "circle"]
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

    def to_networkx(self) -> nx.DiGraph:
        """Each edge is stored once, from x to y, with its `kind` (such as "o->") and the marks `at_x` and `at_y`."""
        import networkx as nx

        graph: nx.DiGraph = nx.DiGraph(kind=self.kind, undecided=list(self.undecided))
        graph.add_nodes_from(self.variables)
        for edge in self.edges:
            graph.add_edge(edge.x, edge.y, kind=edge.symbol, at_x=edge.at_x, at_y=edge.at_y)
        return graph

    def __repr__(self) -> str:
        return ", ".join(map(str, self.edges)) or "no edges"
