"""What the full and the sparse lattice share: the graph's variables, the assumptions and the loss."""

import threading
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dsep_engine.graphs.mixed import Graph
from dsep_engine.solvers.circuit import Circuit
from dsep_engine.solvers.clauses import FALSE, TRUE, Clauses, Literals, symmetric
from dsep_engine.solvers.problem import INFINITE, Problem


class Outdated(Exception):
    """A model was no real graph. The encoding now rules it out, so the search must start again."""


class Encoding(Clauses, Circuit):
    """`faces` has the nine variables of each face (see `faces.py`), and `blocks` all other clauses.

    `soft` maps a literal to what is paid when it is false. Threads hold `lock` to add or read clauses.
    """

    faces: Literals

    def __init__(self, problem: Problem) -> None:
        Clauses.__init__(self)
        Circuit.__init__(self, problem)
        self.lock = threading.RLock()
        self._bits = np.uint64(1) << np.arange(problem.n, dtype=np.uint64)
        self._upper = upper = self._bits[:, None] < self._bits

        def matrix(masks: Sequence[int]) -> NDArray[np.bool_]:
            return self._bits[:, None] & np.array(masks, np.uint64) != 0

        required, allowed = problem.envelope
        self.adjacent = symmetric(self.fresh(upper))
        self.ancestor = self.fresh(matrix(allowed.ancestors) & (upper | upper.T))
        self.edge = self.fresh(matrix(allowed.parents))
        self.confounded = symmetric(self.fresh(matrix(allowed.siblings) & upper))
        self.add(np.concatenate([self.edge[matrix(required.parents)], self.confounded[matrix(required.siblings)]]))

    def _order(self, edge: Literals, ancestor: Literals) -> None:
        """Ancestry includes the edges and is transitive. With its false diagonal, that also forbids cycles."""
        self.add(-edge, ancestor)
        self.add(-ancestor[:, :, None], -ancestor, ancestor[:, None, :])

    def _instance(self, connected: Literals) -> None:
        """State the facts, given the literal of each row, and the assumptions."""
        problem = self.problem
        wanted = connected * -np.sign(problem.cost)
        self.add(wanted[problem.hard])
        self.soft = dict(zip(wanted[~problem.hard].tolist(), np.abs(problem.cost[~problem.hard]).tolist(), strict=True))
        for statement, cost in problem.formulas:
            literal = self.literal(statement)
            if cost == INFINITE:
                self.add(literal)
            else:
                self.soft[literal] = self.soft.get(literal, 0) + cost

    def new_conjunction(self, parts: tuple[int, ...]) -> int:
        if not parts:
            return TRUE
        self.count += 1
        self.add(-self.count, parts)
        self.add(self.count, any_of=-np.array(parts))
        return self.count

    def flush(self) -> None:
        """Bring `faces` and `blocks` up to date."""

    def cases(self, literal: int) -> Literals:
        """Literals that a search for this one should settle first, one for each variable; `FALSE` stands for none."""
        return np.full(self.problem.n, FALSE, np.int32)

    def objective(self, length: int) -> tuple[NDArray[np.int64], int]:
        """The loss as a cost for each variable being true, and a constant."""
        literals, weights = (np.fromiter(column, np.int64) for column in (self.soft, self.soft.values()))
        cost = np.zeros(length, np.int64)
        np.add.at(cost, np.abs(literals), -np.sign(literals) * weights)
        return cost, self.problem.offset + int(weights[literals > 0].sum())

    def graph(self, truth: NDArray[np.bool_]) -> Graph:
        """Read the graph from the truth value of each variable in a model. May raise `Outdated`."""
        return self.problem.graph(
            *(self._bits @ (truth[np.abs(table)] & (table > 0)) for table in (self.edge, self.confounded))
        )
