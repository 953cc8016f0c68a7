"""Why one acyclic graph connects or separates a pair, in terms that hold for every graph."""

from collections.abc import Iterator

from dsep_engine.graphs.mixed import Graph
from dsep_engine.solvers.encoding import Encoding
from dsep_engine.values.sets import members

State = tuple[int, bool]  # a variable, and whether the walk arrived there by an arrowhead


class Explainer:
    """Gives edges as the encoding's literals."""

    def __init__(self, encoding: Encoding, graph: Graph) -> None:
        self._graph, self._nodes = graph, range(len(graph.variables))
        self._edge, self._confounded = encoding.edge.tolist(), encoding.confounded.tolist()
        self._children = [sum(1 << y for y in self._nodes if graph.parents[y] >> x & 1) for x in self._nodes]

    def walk(self, x: int, y: int, given: int) -> tuple[list[int], list[int]]:
        """The edges and the inner variables of a shortest open walk. Any graph with those edges connects the pair."""
        reached = self._reach(x, given)
        state, edges, nodes = next(state for state in reached if state[0] == y), [], []
        while step := reached[state]:
            state = step[0]
            edges.append(step[1])
            nodes.append(state[0])
        return edges, nodes[:-1]

    def frontier(self, x: int, given: int) -> set[int]:
        """The edges that would take an open walk from x somewhere new. Without one, no graph connects x to more."""
        reached, everything = self._reach(x, given), (1 << len(self._nodes)) - 1
        # Arriving by a tail allows every move at a variable that is not given, and none at one that is.
        free = sum(1 << node for node, head in reached if not head and not given >> node & 1)
        new_heads = everything & ~free & ~sum(1 << node for node, head in reached if head)
        new_tails = everything & ~free & ~given
        return {edge for state in reached for _, edge in self._moves(state, given, new_heads, new_tails, new_heads)}

    def exits(self, x: int, y: int) -> Iterator[list[int]]:
        """Two sets of edges, each of which a directed path from x to y would need one of. The graph has none."""
        ancestors = self._graph.ancestors
        below = [node == x or ancestors[node] >> x & 1 for node in self._nodes]
        not_above = [node != y and not ancestors[y] >> node & 1 for node in self._nodes]
        for side in (below, not_above):
            yield [self._edge[a][b] for a in self._nodes if side[a] for b in self._nodes if not side[b]]

    def _reach(self, x: int, given: int) -> dict[State, tuple[State, int] | None]:
        """Each state that an open walk from x gets to, nearest first, with the state and the edge before it."""
        graph, queue = self._graph, [(x, False)]
        reached: dict[State, tuple[State, int] | None] = {(x, False): None}
        for state in queue:
            node = state[0]
            for after, edge in self._moves(
                state, given, self._children[node], graph.parents[node], graph.siblings[node]
            ):
                if after not in reached and after[0] != x:
                    reached[after] = state, edge
                    queue.append(after)
        return reached

    def _moves(
        self, state: State, given: int, children: int, parents: int, siblings: int
    ) -> Iterator[tuple[State, int]]:
        node, head = state
        blocked = bool(given >> node & 1)
        if not blocked:
            yield from (((other, True), self._edge[node][other]) for other in members(children))
        if head == blocked:
            yield from (((other, False), self._edge[other][node]) for other in members(parents))
            yield from (((other, True), self._confounded[node][other]) for other in members(siblings))
