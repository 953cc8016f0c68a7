"""What all encodings as clauses share: the graph's variables, the assumptions and the loss."""

import threading
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dsep_engine.graphs.mixed import Graph
from dsep_engine.solvers import faces
from dsep_engine.solvers.circuit import Atom, Circuit
from dsep_engine.solvers.clauses import FALSE, TRUE, Clauses, Literals, symmetric
from dsep_engine.solvers.problem import INFINITE, Problem
from dsep_engine.values.sets import members

BATCH = 20_000  # clauses, between looks at the clock


class Outdated(Exception):
    """A model was no real graph. The encoding now rules it out, so the search must start again."""


class Cut(NamedTuple):
    """The edges that are left of the `whole` graph. Each lost one has an arrowhead at one of the `heads`."""

    whole: Encoding
    edge: Literals
    confounded: Literals
    heads: NDArray[np.bool_]


class Encoding(Clauses, Circuit):
    """`faces` has the nine variables of each face (see `faces.py`), and `blocks` all other clauses.

    `soft` maps a literal to what is paid when it is false. Threads hold `lock` to add or read clauses.
    The tables and `problem` are about the graph as observed. Each intervention, and each cause and effect to adjust,
    has one of the `parts`: the same encoding on a `Cut` of the graph, which adds to the same clauses.
    """

    faces: Literals
    hints: Sequence[int] = ()  # literals that make a model likelier to be a real graph, to be assumed where they can
    has_cubes = False
    exact_costs = True  # else a model may cost more than its graph

    def __init__(self, problem: Problem, cut: Cut | None = None) -> None:
        Clauses.__init__(self)
        Circuit.__init__(self, problem.regime(0))
        self.parts: dict[int | tuple[int, int], Self] = {}
        self.lock, self._all_regimes, self._given_out = threading.RLock(), problem, (0, 0)
        self._bits = np.uint64(1) << np.arange(problem.n, dtype=np.uint64)
        self._upper = upper = self._bits[:, None] < self._bits
        if cut:
            self.count, self.blocks = cut.whole.count, cut.whole.blocks
        self.adjacent = symmetric(self.fresh(upper))
        if cut:
            self.ancestor: Literals = self.fresh((cut.whole.ancestor != FALSE) & (cut.edge != FALSE).any(axis=0))
            self.edge, self.confounded = cut.edge, cut.confounded
            return
        (required, allowed), matrix = problem.envelope, self._matrix
        self.ancestor = self.fresh(matrix(allowed.ancestors) & (upper | upper.T))
        self.edge = self.fresh(matrix(allowed.parents))
        self.confounded = symmetric(self.fresh(matrix(allowed.siblings) & upper))
        self.add(np.concatenate([self.edge[matrix(required.parents)], self.confounded[matrix(required.siblings)]]))

    @property
    def _reaches(self) -> Literals:
        """Ancestry, with each variable counted as its own ancestor."""
        return np.where(self._upper | self._upper.T, self.ancestor, TRUE)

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
        for do in np.setdiff1d(self._all_regimes.do, np.uint64(0)).tolist():
            self._regime(do)
        for statement, cost in self._all_regimes.formulas:
            literal = self.literal(statement)
            if cost == INFINITE:
                self.add(literal)
            else:
                self.soft[literal] = self.soft.get(literal, 0) + cost

    def _regime(self, do: int) -> Self:
        """Randomising a variable cuts the edges into it and its confounders."""
        if do not in self.parts:
            lost = self._matrix([do])[:, 0]
            edge, confounded = np.where(lost, FALSE, self.edge), np.where(lost | lost[:, None], FALSE, self.confounded)
            self.parts[do] = part = self._part(self._all_regimes.regime(do), Cut(self, edge, confounded, lost))
            # A directed path is left whole, or from the last randomised variable on.
            ways = self.both(self.ancestor[:, None, lost], part.ancestor[lost][:, ~lost].T)
            self.add(-self.ancestor[:, ~lost], part.ancestor[:, ~lost], any_of=ways)
        return self.parts[do]

    def _back_door(self, x: int, y: int) -> Self:
        """The graph without the first edge of each directed path from x to y."""
        if (x, y) not in self.parts:
            edge = self.edge.copy()
            edge[x] = self.both(edge[x], -self._reaches[:, y])
            cut = Cut(self, edge, self.confounded, edge[x] != self.edge[x])
            self.parts[x, y] = self._part(self._all_regimes.regime(None), cut)
        return self.parts[x, y]

    def _part(self, problem: Problem, cut: Cut) -> Self:
        """The edges fix all else. That a cut adds no ancestor or connection only shortens proofs."""
        part = type(self)(problem, cut)
        self.count, self.faces = part.count, np.vstack([self.faces, part.faces])
        self.soft |= part.soft
        self.add(-part.ancestor, self.ancestor)
        self.add(-part.adjacent[self._upper], self.adjacent[self._upper])
        return part

    def atom(self, atom: Atom) -> int:
        kind, x, y, given, do = atom
        if not do and kind != "adjusts":
            return super().atom(atom)
        part = self._regime(do) if do else self._back_door(x, y)
        part.count = self.count
        connected = part.atom(Atom("connected", min(x, y), max(x, y), given))
        self.count = part.count
        if do:
            return connected
        # The rest of `adjustment.lp`: nothing given lies on or below a directed path from x to y.
        reaches = self._reaches.tolist()
        causal = [self.all_of([first, reaches[v][y]]) for v, first in enumerate(self.ancestor[x].tolist())]
        below = (self.any_of(self.all_of([on, reaches[v][w]]) for v, on in enumerate(causal)) for w in members(given))
        return -self.any_of([connected, *below])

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
        blocks, new_faces = self.blocks[self._given_out[0] :], self.faces[self._given_out[1] :]
        if not self._given_out[0]:
            yield [TRUE]
        self._given_out = len(self.blocks), len(self.faces)
        if len(new_faces):
            blocks += [new_faces[:, signs != 0] * signs[signs != 0] for signs in faces.clauses()]
        for block in blocks:
            for at in range(0, len(block), BATCH):
                part = block[at : at + BATCH]
                yield from part[(part != TRUE).all(axis=1)].tolist()
