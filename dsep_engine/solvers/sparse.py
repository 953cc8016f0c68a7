"""The faces that lie around the facts, for acyclic problems whose weights add up and that are too large for them all.

The faces only raise the bounds. That a model is a real graph is left to the checks of `Ancestral`.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import groupby, islice

import numpy as np
from numpy.typing import NDArray

from dsep_engine.graphs.mixed import Graph
from dsep_engine.solvers.acyclification import Tables
from dsep_engine.solvers.ancestral import Ancestral
from dsep_engine.solvers.circuit import Atom
from dsep_engine.solvers.clauses import FALSE, Literals, symmetric
from dsep_engine.solvers.encoding import Encoding
from dsep_engine.solvers.problem import Problem
from dsep_engine.values.sets import members

INTEREST = 3  # a face is taken in once so many of its statements are asked
MOST_PATHS = 50  # missing ones to learn about from one model


class SparseLattice(Ancestral):
    def __init__(self, problem: Problem) -> None:
        required = problem.envelope[0]
        self._joined = [a | b for a, b in zip(required.parents, required.siblings, strict=True)]
        self._connected: dict[tuple[int, int, int], int] = {}
        self._above: dict[tuple[int, int], int] = {}
        self._interest: Counter[tuple[int, int]] = Counter()
        self._faces: dict[tuple[int, int], list[int]] = {}
        super().__init__(problem)

    def _marks(self, graph: Tables) -> Literals:
        """Walks follow the edges themselves, so adjacency matters only where it is asked."""
        edge, confounded, ancestor = graph
        self._ancestor, self._adjacent = ancestor.tolist(), self.adjacent.tolist()
        into = self.some(np.stack([edge, confounded], axis=2))
        joined = symmetric(self.some(np.where(self._upper[..., None], np.stack([into, edge.T], axis=2), FALSE)))
        return np.array([[joined, into, edge.T], [into.T, confounded, edge.T], [edge, edge, np.full_like(edge, FALSE)]])

    def _held_pairs(self) -> Iterable[tuple[int, int]]:
        return [(atom.x, atom.y) for atom in self.literals if isinstance(atom, Atom) and atom.kind == "adjacent"]

    def _rows(self) -> Literals:
        columns = self.problem.x, self.problem.y, self.problem.given
        return np.array([*map(self._ask, *(column.tolist() for column in columns), strict=True)], np.int32)

    def flush(self) -> None:
        clauses, self._refinements = sorted(self._refinements, key=len), []
        for _, equally_long in groupby(clauses, len):
            self.add(any_of=np.array([*equally_long], np.int32))
        if new := list(islice(self._faces.values(), len(self.faces), None)):
            self.faces = np.vstack([self.faces, np.array(new, np.int32)])

    def _ask(self, x: int, y: int, given: int) -> int:
        """Give a point to each face of the statement. A required edge settles two statements of its faces."""
        joined = self._joined
        for w in range(self.problem.n):
            if w != x and w != y:
                face = triple, _ = 1 << x | 1 << y | 1 << w, given & ~(1 << w)
                self._interest[face] += 1
                settled = 2 if (joined[x] | joined[y] | joined[w]) & triple else 0
                if self._interest[face] + settled >= INTEREST and face not in self._faces:
                    self._faces[face] = self._places(*face)
        return self._connection(x, y, given)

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
            self._connected[x, y, given] = literal = super()._ask(x, y, given)
            ancestor, blockers = self._ancestor, list(members(given))
            for a, b in ((x, y), (y, x)):  # only a variable below a and above b blocks a directed path
                self._refinements.append([-ancestor[a][b], literal, *(ancestor[a][w] for w in blockers)])
                if blockers:
                    self._refinements.append([-ancestor[a][b], literal, *(ancestor[w][b] for w in blockers)])
        return self._connected[x, y, given]

    def _is_above(self, w: int, others: int) -> int:
        if (w, others) not in self._above:
            self._above[w, others] = literal = self.count = self.count + 1
            options = [self._ancestor[w][other] for other in members(others)]
            self._refinements += [[-literal, *options], *([literal, -option] for option in options)]
        return self._above[w, others]

    def graph(self, truth: NDArray[np.bool_]) -> Graph:
        """Ancestry is checked too, as clauses for every path would outnumber all the rest."""
        with self.lock:
            reaches = self._matrix(Encoding.graph(self, truth).ancestors) | np.eye(self.problem.n, dtype=np.bool_)
            for x, y in np.argwhere(self._matrix(self.masks(self.ancestor, truth)) & ~reaches)[:MOST_PATHS].tolist():
                for side in (reaches[x], ~reaches[:, y]):  # a directed path would have to leave each
                    self._refinements.append([-self._ancestor[x][y], *self.edge[side][:, ~side].ravel().tolist()])
            return super().graph(np.pad(truth, (0, self.count + 1 - len(truth))))
