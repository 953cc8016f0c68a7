"""The part of the lattice that lies around the facts, for acyclic problems with too many variables for all of it.

Every graph is a model, so its lower bounds hold. A model that is no graph is ruled out by more clauses when it is met.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from dsep_engine.graphs.mixed import Graph
from dsep_engine.solvers import faces
from dsep_engine.solvers.circuit import Atom
from dsep_engine.solvers.clauses import FALSE, TRUE
from dsep_engine.solvers.encoding import Encoding, Outdated
from dsep_engine.solvers.problem import Problem
from dsep_engine.solvers.refinement import Explainer
from dsep_engine.values.sets import members

# A face gets a point for each of its statements that is asked, and another once a model has got that one wrong.
INTEREST = 3  # the points at which it is taken in
REFINEMENTS = 50  # the most pairs to learn about from one model

Connection = tuple[int, int, int]  # x, y and the set given, with x < y


class SparseLattice(Encoding):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._order(self.edge, self.ancestor)
        self.add(-self.edge, self.adjacent)
        self.add(-self.confounded, self.adjacent)
        required = problem.envelope[0]
        self._joined = [a | b for a, b in zip(required.parents, required.siblings, strict=True)]
        self._ancestor, self._adjacent = self.ancestor.tolist(), self.adjacent.tolist()
        self._connected: dict[Connection, int] = {}
        self._above: dict[tuple[int, int], int] = {}
        self._asked: dict[Connection, int] = {}
        self._asked_pairs: list[tuple[int, int]] = []
        self._got_wrong: set[Connection] = set()
        self._interest: Counter[tuple[int, int]] = Counter()
        self._faces: dict[tuple[int, int], list[int]] = {}
        self.faces = np.zeros((0, faces.PLACES), np.int32)
        self._pending: defaultdict[int, list[list[int]]] = defaultdict(list)  # clauses, by length
        rows = zip(problem.x.tolist(), problem.y.tolist(), problem.given.tolist(), strict=True)
        self._instance(np.array([self._ask(*row) for row in rows], np.int32))

    def new_atom(self, atom: Atom) -> int:
        if atom.kind == "connected":
            return self._ask(atom.x, atom.y, atom.given)
        if atom.kind == "adjacent":
            self._asked_pairs.append((atom.x, atom.y))
        return int(getattr(self, atom.kind)[atom.x, atom.y])

    def flush(self) -> None:
        self.blocks += [np.array(clauses, np.int32) for clauses in self._pending.values()]
        self._pending.clear()
        if new := list(islice(self._faces.values(), len(self.faces), None)):
            self.faces = np.vstack([self.faces, np.array(new, np.int32)])

    def _clause(self, literals: Iterable[int]) -> None:
        if TRUE not in (clause := [literal for literal in literals if literal != FALSE] or [FALSE]):
            self._pending[len(clause)].append(clause)

    def _ask(self, x: int, y: int, given: int) -> int:
        if (x, y, given) not in self._asked:
            self._asked[x, y, given] = self._connection(x, y, given)
            self._attend(x, y, given)
        return self._asked[x, y, given]

    def _attend(self, x: int, y: int, given: int) -> None:
        """Give a point to each face of the statement. A required edge settles two statements of its faces."""
        joined = self._joined
        for w in range(self.problem.n):
            if w != x and w != y:
                face = triple, _ = 1 << x | 1 << y | 1 << w, given & ~(1 << w)
                self._interest[face] += 1
                settled = 2 if (joined[x] | joined[y] | joined[w]) & triple else 0
                if self._interest[face] + settled >= INTEREST and face not in self._faces:
                    self._faces[face] = self._places(*face)

    def _places(self, triple: int, given: int) -> list[int]:
        a, b, c = members(triple)
        sides = (b, c, a), (a, c, b), (a, b, c)
        return [
            *(self._connection(x, y, given) for x, y, _ in sides),
            *(self._connection(x, y, given | 1 << w) for x, y, w in sides),
            *(self._is_above(w, given | 1 << x | 1 << y) for x, y, w in sides),
        ]

    def _connection(self, x: int, y: int, given: int) -> int:
        if (x, y, given) not in self._connected:
            self.count += 1
            self._connected[x, y, given] = literal = self.count
            ancestor, blockers = self._ancestor, list(members(given))
            self._clause([-self._adjacent[x][y], literal])
            for a, b in ((x, y), (y, x)):  # only a variable below a and above b blocks a directed path
                self._clause([-ancestor[a][b], literal, *(ancestor[a][w] for w in blockers)])
                if blockers:
                    self._clause([-ancestor[a][b], literal, *(ancestor[w][b] for w in blockers)])
        return self._connected[x, y, given]

    def _is_above(self, w: int, others: int) -> int:
        if (w, others) not in self._above:
            self.count += 1
            self._above[w, others] = literal = self.count
            options = [self._ancestor[w][other] for other in members(others)]
            self._clause([-literal, *options])
            for option in options:
                self._clause([literal, -option])
        return self._above[w, others]

    def graph(self, truth: NDArray[np.bool_]) -> Graph:
        graph = super().graph(truth)
        with self.lock:
            explainer = Explainer(self, graph)
            checks = self._check_ancestors, self._check_connections, self._check_adjacency
            if sum(check(graph, truth, explainer) for check in checks):
                raise Outdated
        return graph

    def _check_ancestors(self, graph: Graph, truth: NDArray[np.bool_], explainer: Explainer) -> int:
        claimed = np.argwhere(truth[np.abs(self.ancestor)] & (self.ancestor > 0)).tolist()
        wrong = [(x, y) for x, y in claimed if not graph.ancestors[y] >> x & 1]
        for x, y in wrong[:REFINEMENTS]:
            for edges in explainer.exits(x, y):
                self._clause([-self._ancestor[x][y], *edges])
        return len(wrong)

    def _check_connections(self, graph: Graph, truth: NDArray[np.bool_], explainer: Explainer) -> int:
        asked = [each for each, literal in self._asked.items() if literal < len(truth)]
        xs, ys, sets = np.array(asked, np.uint64).reshape(-1, 3).T
        real = graph.connects(xs.astype(np.intp), ys.astype(np.intp), sets, np.zeros_like(sets))
        wrong = np.flatnonzero(real != truth[[self._asked[each] for each in asked]])
        plainest: dict[tuple[int, int], int] = {}
        for row in wrong[np.argsort(np.bitwise_count(sets[wrong]), kind="stable")].tolist():
            plainest.setdefault(asked[row][:2], row)
        for row in list(plainest.values())[:REFINEMENTS]:
            x, y, given = asked[row]
            literal = self._asked[x, y, given]
            if real[row]:
                self._clause([literal, *(-edge for edge in explainer.walk(x, y, given)[0])])
            else:
                self._needs_more_edges(literal, explainer, x, y, given)
            if asked[row] not in self._got_wrong:
                self._got_wrong.add(asked[row])
                self._attend(x, y, given)
        return len(wrong)

    def _check_adjacency(self, graph: Graph, truth: NDArray[np.bool_], explainer: Explainer) -> int:
        wrong = [(x, y) for x, y in self._asked_pairs if graph.adjacent(x, y) != truth[self._adjacent[x][y]]]
        for x, y in wrong[:REFINEMENTS]:
            literal, pair = self._adjacent[x][y], 1 << x | 1 << y
            given = (graph.ancestors[x] | graph.ancestors[y]) & ~pair
            if truth[literal]:
                self._needs_more_edges(literal, explainer, x, y, given)
            else:  # given the pair's ancestors, a shortest open walk is an inducing path
                edges, colliders = explainer.walk(x, y, given)
                self._clause([literal, *(-edge for edge in edges), *(-self._is_above(w, pair) for w in colliders)])
        return len(wrong)

    def _needs_more_edges(self, literal: int, explainer: Explainer, x: int, y: int, given: int) -> None:
        for end in (x, y):
            self._clause([-literal, *sorted(explainer.frontier(end, given))])
