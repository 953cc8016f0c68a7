"""Clauses on adjacency and ancestry alone, which fix every separation. It suits tests that count once.

Every graph is a model at its own loss, so lower bounds hold. A model that misstates its separations or adjacencies is
ruled out by more clauses when it is met.
"""

from collections.abc import Iterable, Iterator
from itertools import combinations, pairwise

import numpy as np
from numpy.typing import NDArray

from dsep_engine.graphs.mixed import Graph
from dsep_engine.solvers.acyclification import Tables, acyclify
from dsep_engine.solvers.circuit import Atom
from dsep_engine.solvers.clauses import FALSE, Literals, symmetric
from dsep_engine.solvers.encoding import Cut, Encoding, Outdated
from dsep_engine.solvers.faces import PLACES
from dsep_engine.solvers.kernels.reasons import Checks, Workspace, violated_clauses
from dsep_engine.solvers.kernels.scoring import Shape, Walks
from dsep_engine.solvers.problem import MAX_LATTICE, Problem
from dsep_engine.solvers.search_space import walks_for
from dsep_engine.values.sets import members, membership

REFINEMENTS = 1  # for each pair and model
ROOM = 20_000  # literals in the clauses against one model


class Ancestral(Encoding):
    """`_checks` has the columns of `Checks`, which each model is held to; `_refinements` are yet to be given out.

    With cycles, all this is stated on the acyclic graph that has the same separations.
    """

    exact_costs = False

    def __init__(self, problem: Problem, cut: Cut | None = None) -> None:
        super().__init__(problem, cut)
        problem = self.problem
        self.faces = np.zeros((0, PLACES), np.int32)
        graph = Tables(self.edge, self.confounded, self.ancestor)
        self._graph = graph if problem.acyclic else acyclify(self, graph, membership(problem.n))
        self._order(self._graph.edge, self._graph.ancestor)
        self.add(-self._graph.edge, self.adjacent)
        self.add(-self._graph.confounded, self.adjacent)
        self._joins = self._marks(self._graph)
        self._ready: tuple[Walks, Checks, Workspace] | None = None
        self._refinements: list[list[int]] = []
        self._misfit_of: dict[int, dict[int, int]] = {}  # by pair and set: what is true if that separation holds
        connected = self._rows()
        columns = problem.x, problem.y, problem.given.view(np.int64), -connected, connected
        self._checks = [np.array(columns)[:, problem.cost != 0]]
        self._instance(connected)
        # An edge that costs nothing can only spare misfits.
        self.hints = self.adjacent[self._upper & (problem.against_joining == 0)].tolist()
        self.hints += [hint for part in self.parts.values() for hint in part.hints]

    def _rows(self) -> Literals:
        """The literal for the connection in each row that has a cost of its own."""
        return self.fresh(self.problem.cost != 0)

    def _marks(self, graph: Tables) -> Literals:
        """Tie the graph to the one edge that each adjacent pair has in its ancestral graph: `Workspace.joins`."""
        edge, confounded, ancestor = graph
        # A directed path has a first and a last edge. One would do, but both shorten proofs a hundredfold.
        self.add(-ancestor, edge, any_of=self.both(edge[:, None, :], ancestor.T))
        self.add(-ancestor, edge, any_of=self.both(ancestor[:, None, :], edge.T))
        into, directed = self.both(self.adjacent, -ancestor.T), self.both(self.adjacent, ancestor)
        both_ways = symmetric(self.both(np.where(self._upper, into, FALSE), into.T))
        self.add(-into, edge, any_of=confounded[None])  # an inducing path ends there in a confounder
        none = np.full_like(into, FALSE)
        return np.array(
            [[self.adjacent, into, directed.T], [into.T, both_ways, directed.T], [directed, directed, none]]
        )

    def _pair(self, rows: NDArray[np.intp], _: Literals, misfits: NDArray[np.int64], credit: int) -> None:
        """A separation forces its test's level. To earn the credit, a pair that lacks tests must choose one to meet."""
        problem, (level, reached) = self.problem, self._levels(rows, misfits, credit)
        passed, complete = len(np.unique(misfits[misfits < credit])), problem.covers_pair(rows)
        x, y, given = int(problem.x[rows[0]]), int(problem.y[rows[0]]), problem.given[rows].view(np.int64)
        order = np.lexsort((np.bitwise_count(problem.given[rows]), -level))
        chosen = self.fresh((level < passed) & (not complete))
        if passed and not complete:
            self.add(-reached[0], reached[passed] if passed < len(reached) else FALSE, any_of=chosen)
            self.add(-chosen, reached[level])
        self._checks.append(np.array(np.broadcast_arrays(x, y, given, reached[level], -chosen))[:, order])
        self._misfit_of[1 << x | 1 << y] = dict(zip(problem.given[rows].tolist(), reached[level].tolist(), strict=True))
        if 2 < problem.n <= MAX_LATTICE:
            levels = np.zeros(1 << problem.n, np.int16)
            np.maximum.at(levels, given, level)
            self._given_ancestors(x, y, levels, reached)

    def _given_ancestors(self, x: int, y: int, levels: NDArray[np.int16], reached: Literals) -> None:
        """A pair that is not adjacent is separated by its ancestors. State what that costs, in the fewest literals."""
        problem, ancestor, (into, both_ways) = self.problem, self._graph.ancestor, self._joins[:2, 1]
        rest = np.array([v for v in range(problem.n) if v not in (x, y)])
        inner, adjacent = -self.both(-ancestor[rest, x], -ancestor[rest, y]), self.adjacent[x, y]
        collider = self.fresh(inner != FALSE)  # holds at least along inducing paths
        self.add(-into[x, rest], -inner, collider)
        self.add(-collider[:, None], -both_ways[rest[:, None], rest], -inner, collider)
        self.add(-collider, -into[y, rest], adjacent)
        sets = (1 << rest[::-1]) @ membership(len(rest))
        least = np.maximum(levels[sets], levels[sets | problem.harmless(x, y)]).reshape((2,) * len(rest))
        for axis in range(len(rest)):  # index 2 stands for either value
            least = np.concatenate([least, least.min(axis, keepdims=True)], axis)
        widest = least > 0
        for axis in range(len(rest)):
            table = least.swapaxes(0, axis)
            widest.swapaxes(0, axis)[:2] &= table[:2] > table[2]
        cubes = np.argwhere(widest)
        self.add(adjacent, reached[least[widest]], any_of=np.choose(cubes, [inner, -inner, FALSE]))

    def new_atom(self, atom: Atom) -> int:
        if atom.kind != "connected":
            return int(getattr(self, atom.kind)[atom.x, atom.y])
        literal = self._ask(atom.x, atom.y, atom.given)
        self._refinements += ([literal, misfit] for misfit in self._implied_misfits(atom))
        given = np.uint64(atom.given).view(np.int64)
        self._checks.append(np.array([[atom.x], [atom.y], [given], [-literal], [literal]]))
        self._ready = None
        return literal

    def _ask(self, x: int, y: int, given: int) -> int:
        self.count += 1
        self._refinements.append([-int(self.adjacent[x, y]), self.count])
        return self.count

    def _implied_misfits(self, atom: Atom) -> Iterator[int]:
        """What follows from the atom's separation without search.

        Under JCI 123, a set that separates a system variable from one context separates it from each other context
        that is not given, since the two are confounded. So it does with the remaining contexts added.
        """
        pair, contexts = 1 << atom.x | 1 << atom.y, self.problem.mask(self.problem.context)
        implied = [(pair, atom.given)]
        if self.problem.jci == "123" and (pair & contexts).bit_count() == 1:
            others = (1 << other for other in members(contexts & ~atom.given))
            implied += [(pair & ~contexts | other, (atom.given | contexts) & ~other) for other in others]
        return filter(None, (self._misfit_of.get(sides, {}).get(given) for sides, given in implied))

    def new_clauses(self) -> Iterator[list[int]]:
        yield from super().new_clauses()
        for part in self._graphs():
            refinements, part._refinements = part._refinements, []
            yield from refinements

    def graph(self, truth: NDArray[np.bool_]) -> Graph:
        if sum(part._refine(truth) for part in self._graphs()):
            raise Outdated
        return super().graph(truth)

    def _graphs(self) -> list[Ancestral]:
        return [self, *self.parts.values()]

    def _refine(self, truth: NDArray[np.bool_]) -> int:
        """Note the clauses that a model breaks, and count all that are yet to be given out."""
        walks, checks, workspace = self._ready = self._ready or self._prepare()
        flat = workspace.clauses[: violated_clauses(walks, checks, workspace, truth, REFINEMENTS)]
        literals, ends = flat.tolist(), np.flatnonzero(flat == 0).tolist()
        self._refinements += [literals[start + 1 : end] for start, end in pairwise([-1, *ends])]
        self._refinements += self._wrong_adjacencies(truth) if not ends else ()
        return len(self._refinements)

    def _prepare(self) -> tuple[Walks, Checks, Workspace]:
        n, table = self.problem.n, np.hstack(self._checks)
        x, y, given, *literals = table[:, np.argsort(table[0] * n + table[1], kind="stable")].copy()
        walks, places = walks_for(n, x, y, given.view(np.uint64), np.zeros(len(x), np.uint64), 0 * x)
        connections = np.zeros_like(walks.source)
        scratch = np.zeros((2, 3 * n), np.int64), np.zeros(ROOM, np.int64)
        workspace = Workspace(
            self._joins.astype(np.int64), Shape(*np.zeros((5, n), np.int64)), connections, connections.ravel(), *scratch
        )
        return walks, Checks(x, y, given, places, *literals), workspace

    def _held_pairs(self) -> Iterable[tuple[int, int]]:
        """The pairs whose adjacency a model must have right."""
        return combinations(range(self.problem.n), 2)

    def _wrong_adjacencies(self, truth: NDArray[np.bool_]) -> Iterator[list[int]]:
        """Clauses against each pair that is adjacent without an inducing path, or has one and is not adjacent."""
        edge, confounded, ancestor = (table.tolist() for table in self._graph)
        parents, siblings, ancestors, adjacent = (self.masks(table, truth) for table in (*self._graph, self.adjacent))
        n = self.problem.n
        children = self.masks(self._graph.edge.T, truth)

        def into(end: int, node: int) -> int:
            return edge[end][node] if children[end] >> node & 1 else confounded[end][node]

        for x, y in self._held_pairs():
            if (parents[x] | children[x] | siblings[x]) >> y & 1:
                continue
            inner = (ancestors[x] | ancestors[y]) & ~(1 << x | 1 << y)
            paths = {node: [into(x, node)] for node in members((children[x] | siblings[x]) & inner)}
            for node in (queue := list(paths)):
                paths[node].append(ancestor[node][x if ancestors[x] >> node & 1 else y])
                for other in members(siblings[node] & inner):
                    if other not in paths:
                        paths[other] = [*paths[node], confounded[node][other]]
                        queue.append(other)
            last = next((node for node in queue if (children[y] | siblings[y]) >> node & 1), None)
            if last is not None and not adjacent[x] >> y & 1:
                yield [int(self.adjacent[x, y]), -into(y, last), *(-literal for literal in paths[last])]
            elif last is None and adjacent[x] >> y & 1:
                ways = [edge[x][y], edge[y][x], confounded[x][y]]
                for node in set(range(n)) - {x, y}:
                    if node in paths:
                        ways += edge[y][node], confounded[y][node]
                    elif (children[x] | siblings[x]) >> node & 1 or any(siblings[node] >> near & 1 for near in paths):
                        ways += ancestor[node][x], ancestor[node][y]
                    else:
                        ways += edge[x][node], *(confounded[near][node] for near in (x, *paths))
                yield [-int(self.adjacent[x, y]), *ways]
