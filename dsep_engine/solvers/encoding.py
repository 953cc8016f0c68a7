"""What all encodings as clauses share: the graph's variables, the assumptions and the loss."""

import threading
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsep_engine.graphs.mixed import Graph
from dsep_engine.solvers import faces
from dsep_engine.solvers.circuit import Circuit
from dsep_engine.solvers.clauses import FALSE, TRUE, Clauses, Literals, symmetric
from dsep_engine.solvers.problem import INFINITE, Problem

BATCH = 20_000  # clauses, between looks at the clock


class Outdated(Exception):
    """A model was no real graph. The encoding now rules it out, so the search must start again."""


class Encoding(Clauses, Circuit):
    """`faces` has the nine variables of each face (see `faces.py`), and `blocks` all other clauses.

    `soft` maps a literal to what is paid when it is false. Threads hold `lock` to add or read clauses.
    """

    faces: Literals
    hints: Sequence[int] = ()  # literals that make a model likelier to be a real graph, to be assumed where they can
    exact_costs = True  # else a model may cost more than its graph

    def __init__(self, problem: Problem) -> None:
        Clauses.__init__(self)
        Circuit.__init__(self, problem)
        self.lock, self._given_out = threading.RLock(), 0
        self._bits = np.uint64(1) << np.arange(problem.n, dtype=np.uint64)
        self._upper = upper = self._bits[:, None] < self._bits
        (required, allowed), matrix = problem.envelope, self._matrix
        self.adjacent = symmetric(self.fresh(upper))
        self.ancestor = self.fresh(matrix(allowed.ancestors) & (upper | upper.T))
        self.edge = self.fresh(matrix(allowed.parents))
        self.confounded = symmetric(self.fresh(matrix(allowed.siblings) & upper))
        self.add(np.concatenate([self.edge[matrix(required.parents)], self.confounded[matrix(required.siblings)]]))

    def _matrix(self, masks: Sequence[int]) -> NDArray[np.bool_]:
        return self._bits[:, None] & np.array(masks, np.uint64) != 0

    def _order(self, edge: Literals, ancestor: Literals) -> None:
        """Ancestry includes the edges and is transitive. With its false diagonal, that also forbids cycles."""
        self.add(-edge, ancestor)
        self.add(-ancestor[:, :, None], -ancestor, ancestor[:, None, :])

    def _instance(self, connected: Literals) -> None:
        """State the facts, given the literal of each row, and the assumptions."""
        problem = self.problem
        wanted = connected * -np.sign(problem.cost)
        self.add(wanted[problem.hard])
        soft = ~problem.hard & (problem.cost != 0)
        self.soft = dict(zip(wanted[soft].tolist(), np.abs(problem.cost[soft]).tolist(), strict=True))
        for rows, misfits, credit in problem.pairs:
            self._pair(rows, connected[rows], misfits, credit)
        for statement, cost in problem.formulas:
            literal = self.literal(statement)
            if cost == INFINITE:
                self.add(literal)
            else:
                self.soft[literal] = self.soft.get(literal, 0) + cost

    @abstractmethod
    def _pair(self, rows: NDArray[np.intp], connected: Literals, misfits: NDArray[np.int64], credit: int) -> None:
        """The rules of `pairs.lp`: tie a pair's `_levels` to its tests."""

    def _levels(self, rows: NDArray[np.intp], misfits: NDArray[np.int64], credit: int) -> tuple[Any, Literals]:
        """Each test's level, and `reached[k]`: a separation with the k-th least misfit, or more, holds."""
        problem = self.problem
        levels, level = np.unique(misfits, return_inverse=True)
        reached = self.fresh(np.ones(len(levels), np.bool_))
        self.add(-reached[1:], reached[:-1])
        steps = np.diff(levels, prepend=0)
        self.soft |= dict(zip((-reached[steps > 0]).tolist(), steps[steps > 0].tolist(), strict=True))
        if credit:
            self.soft[int(reached[0])] = credit
        adjacent = self.adjacent[problem.x[rows[0]], problem.y[rows[0]]]
        self.add(-adjacent, -reached[0])
        if problem.covers_pair(rows):
            self.add(adjacent, reached[0])
        return level, reached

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
        return self.problem.graph(self.masks(self.edge, truth), self.masks(self.confounded, truth))

    def masks(self, table: Literals, truth: NDArray[np.bool_]) -> list[int]:
        """For each column, the set of rows whose literal is true."""
        masks: list[int] = (self._bits @ (truth[np.abs(table)] == (table > 0))).tolist()
        return masks

    def new_clauses(self) -> Iterator[list[int]]:
        """The clauses that earlier calls have not given."""
        blocks, start = self.blocks[self._given_out :], self._given_out
        self._given_out = len(self.blocks)
        if start == 0:
            yield [TRUE]
            blocks += [self.faces[:, signs != 0] * signs[signs != 0] for signs in faces.clauses()]
        for block in blocks:
            for at in range(0, len(block), BATCH):
                part = block[at : at + BATCH]
                yield from part[(part != TRUE).all(axis=1)].tolist()
