"""The lattice encoding as clauses, built with array operations."""

import json
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dsep_engine.graphs.mixed import Graph
from dsep_engine.solvers import faces
from dsep_engine.solvers.circuit import Atom, Circuit
from dsep_engine.solvers.problem import INFINITE, MAX_LATTICE, Problem
from dsep_engine.values.errors import InputError
from dsep_engine.values.sets import all_statements, names_of
from dsep_engine.values.statements import Adjacent, Ancestor, Confounded, Edge, Separated

Literals = NDArray[np.int32]
TRUE, FALSE = 1, -1


class Lattice(Circuit):
    """Variables count from 1 and a negative literal is a negation. Tables hold `FALSE` where an entry has no meaning.

    `faces` has the nine variables of each face (see `faces.py`). `blocks` holds all other clauses, one a row,
    padded with `FALSE`. `soft` maps a literal to what is paid when it is false.
    """

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        require_lattice(problem)
        self.count = TRUE
        self.blocks: list[Literals] = [np.array([[TRUE]], np.int32)]
        self._declare()
        self._ancestry()
        self._adjacency()
        self._faces()
        self._instance()

    def _fresh(self, wanted: NDArray[np.bool_]) -> Literals:
        table = np.full(wanted.shape, FALSE, np.int32)
        table[wanted] = np.arange(self.count + 1, (count := self.count + int(wanted.sum())) + 1)
        self.count = count
        return table

    def _add(self, *columns: ArrayLike, any_of: Any = None) -> None:
        """Add one clause for each entry of the broadcast columns, with the last axis of `any_of` as more literals."""
        shape = np.broadcast_shapes(*map(np.shape, columns), () if any_of is None else any_of.shape[:-1])
        block = np.empty((*shape, len(columns) + (0 if any_of is None else any_of.shape[-1])), np.int32)
        for position, column in enumerate(columns):
            block[..., position] = column
        block[..., len(columns) :] = FALSE if any_of is None else any_of
        block = block.reshape(-1, block.shape[-1])
        self.blocks.append(block[(block != TRUE).all(axis=1)])

    def _both(self, first: Any, second: Any) -> Literals:
        """A table of literals for `first and second`."""
        first, second = np.broadcast_arrays(first, second)
        needed = (np.abs(first) != TRUE) & (np.abs(second) != TRUE)
        result = self._fresh(needed)
        new, a, b = result[needed], first[needed], second[needed]
        self.blocks += [np.stack([-new, a], axis=1), np.stack([-new, b], axis=1), np.stack([new, -a, -b], axis=1)]
        return np.where(first == TRUE, second, np.where(second == TRUE, first, result))

    def _declare(self) -> None:
        n, nodes = self.problem.n, np.arange(self.problem.n)
        self._member = (np.arange(1 << n) >> nodes[:, None] & 1).astype(np.bool_)
        self._upper = upper = nodes[:, None] < nodes

        def symmetric(table: Literals) -> Literals:
            return np.maximum(table, table.swapaxes(0, 1))

        def matrix(masks: tuple[int, ...]) -> NDArray[np.bool_]:
            return self._member[:, list(masks)]

        required, allowed = self.problem.envelope
        self.connected = symmetric(self._fresh(upper[:, :, None] & ~self._member[:, None] & ~self._member))
        self.adjacent = symmetric(self._fresh(upper))
        self.ancestor = self._fresh(matrix(allowed.ancestors) & (upper | upper.T))
        self.edge = self._fresh(matrix(allowed.parents))
        self.confounded = symmetric(self._fresh(matrix(allowed.siblings) & upper))
        self._add(np.concatenate([self.edge[matrix(required.parents)], self.confounded[matrix(required.siblings)]]))

    def _ancestry(self) -> None:
        n, edge, ancestor = self.problem.n, self.edge, self.ancestor
        self._add(-edge, ancestor)
        self._add(-ancestor[:, :, None], -ancestor, ancestor[:, None, :])  # with a false diagonal, also acyclicity
        self._add(-ancestor, edge, any_of=self._both(ancestor[:, None, :], ancestor.T))
        # above[w, T]: w is an ancestor of a member of T.
        outside = ~self._member & (self._member.sum(axis=0) > 1) & (ancestor != FALSE).any(axis=1)[:, None]
        self.above = above = self._fresh(outside)
        above[:, 1 << np.arange(n)] = ancestor
        w, sets = np.nonzero(outside)
        self._add(-above[w, sets], any_of=np.where(self._member.T[sets], ancestor[w], FALSE))
        smaller = np.where(self._member.T[sets], above[w[:, None], sets[:, None] ^ 1 << np.arange(n)], FALSE)
        self._add(above[w, sets][:, None], -smaller)
        # Every set has a member that is no ancestor of the others. It follows from acyclicity, and helps.
        sets = np.arange(1, 1 << n)[:, None]
        self._add(any_of=np.where(self._member.T[1:], -above[np.arange(n), sets ^ 1 << np.arange(n)], FALSE))

    def _adjacency(self) -> None:
        """Rule 4. The pairs run along the first axis, and each pair's other variables along the later ones."""
        n = self.problem.n
        if n < 2:
            return
        x, y = (side[:, None] for side in np.nonzero(self._upper))
        rest = np.array([[v for v in range(n) if v not in pair] for pair in combinations(range(n), 2)], np.intp)
        chosen = self._member[: n - 2, : 1 << n - 2].T
        adjacent, inner = self.adjacent[x, y], self.above[rest, 1 << x | 1 << y]
        connected = self.connected[x, y, (1 << rest) @ chosen.T]
        self._add(-adjacent, connected)
        # A pair that is connected given exactly its ancestors is adjacent.
        self._add(adjacent, -connected, any_of=np.where(chosen, -inner[:, None], inner[:, None]))
        into = -self._both(-self.edge, -self.confounded)
        self._add(-into, self.adjacent)
        starts = self._both(into[x, rest], inner)
        steps = self._both(self.confounded[rest[:, :, None], rest[:, None]], inner[:, None])
        # An inducing path connects: `reached` holds at least for its colliders.
        reached = self._fresh(inner != FALSE)
        self._add(-starts, reached)
        self._add(-reached[:, :, None], -steps, reached[:, None])
        self._add(-reached, -into[y, rest], adjacent)
        # Only an inducing path does: however the other variables are cut in two, it crosses from x's part to y's.
        for size in range(n - 1):
            cuts = chosen[chosen.sum(axis=1) == size]
            near, far = (np.nonzero(part)[1].reshape(len(cuts), -1) for part in (cuts, ~cuts))
            crossing = steps[:, near[:, :, None], far[:, None]].reshape(len(x), len(cuts), -1)
            ways = np.concatenate([starts[:, far], crossing, into[y, rest][:, near]], axis=2)
            self._add(-adjacent, into[x, y], self.edge[y, x], any_of=ways)

    def _faces(self) -> None:
        triples = np.array(list(combinations(range(self.problem.n), 3)), np.intp).reshape(-1, 3)
        triple, given = np.nonzero(~self._member[triples].any(axis=1))
        w, given = triples[triple], given[:, None]
        x, y = np.roll(w, 1, axis=1), np.roll(w, 2, axis=1)
        d = self.connected
        self.faces = np.hstack([d[x, y, given], d[x, y, given | 1 << w], self.above[w, given | 1 << x | 1 << y]])

    def _instance(self) -> None:
        problem = self.problem
        wanted = self.connected[problem.x, problem.y, problem.given] * -np.sign(problem.cost)
        self._add(wanted[problem.hard])
        self.soft = dict(zip(wanted[~problem.hard].tolist(), np.abs(problem.cost[~problem.hard]).tolist(), strict=True))
        for statement, cost in problem.formulas:
            literal = self.literal(statement)
            if cost == INFINITE:
                self._add(literal)
            else:
                self.soft[literal] = self.soft.get(literal, 0) + cost

    def new_atom(self, atom: Atom) -> int:
        if atom.do or atom.kind == "adjusts":
            raise InputError("the SAT encoding covers neither interventions nor adjustment sets. Use --solver auto.")
        entry = getattr(self, atom.kind)[atom.x, atom.y]
        return int(entry[atom.given] if atom.kind == "connected" else entry)

    def new_conjunction(self, parts: tuple[int, ...]) -> int:
        if not parts:
            return TRUE
        self.count += 1
        self._add(-self.count, parts)
        self._add(self.count, any_of=-np.array(parts))
        return self.count

    def clauses(self, start: int = 0) -> Iterator[list[int]]:
        """The clauses of `blocks[start:]` and, from the very start, of the faces."""
        blocks = self.blocks[start:]
        if start == 0:
            yield [TRUE]
            blocks = [self.faces[:, list(rule)] * list(rule.values()) for rule in faces.clauses()] + blocks
        for block in blocks:
            yield from block[(block != TRUE).all(axis=1)].tolist()

    def objective(self, length: int) -> tuple[NDArray[np.int64], int]:
        """The loss as a cost for each variable being true, and a constant."""
        literals, weights = (np.fromiter(column, np.int64) for column in (self.soft, self.soft.values()))
        cost = np.zeros(length, np.int64)
        np.add.at(cost, np.abs(literals), -np.sign(literals) * weights)
        return cost, self.problem.offset + int(weights[literals > 0].sum())

    def graph(self, truth: NDArray[np.bool_]) -> Graph:
        """Read the graph from the truth value of each variable."""
        bits = 1 << np.arange(self.problem.n)
        return self.problem.graph(
            *(bits @ (truth[np.abs(table)] & (table > 0)) for table in (self.edge, self.confounded))
        )


def require_lattice(problem: Problem) -> None:
    if not problem.fits_lattice or problem.rules:
        raise InputError(
            f"the SAT encoding covers acyclic graphs on up to {MAX_LATTICE} variables, without interventions or extra "
            "ASP rules. Use --solver auto, or convert to .lp."
        )


def weighted_cnf(problem: Problem) -> str:
    """The problem in the DIMACS WCNF format. Comment lines map variables to statements, written as JSON strings."""
    lattice, names = Lattice(problem), problem.variables
    meanings = [
        (number, kind(names[x], names[y]))
        for kind in (Edge, Confounded, Ancestor, Adjacent)
        for (x, y), number in np.ndenumerate(getattr(lattice, kind.__name__.lower()))
        if number != FALSE and (x < y or kind in (Edge, Ancestor))
    ] + [
        (lattice.connected[x, y, given], ~Separated.pair(names[x], names[y], names_of(given, names)))
        for x, y, given in zip(*all_statements(problem.n), strict=True)
    ]
    hard, soft = list(lattice.clauses()), list(lattice.soft.items())
    if problem.offset == INFINITE:
        hard.append([FALSE])
    elif problem.offset:
        soft.append((FALSE, problem.offset))
    top = sum(weight for _, weight in soft) + 1
    lines = ["c Weights are thousandths of a nat. After 'c var N' stands the statement that N means."]
    lines += [f"c var {number} {json.dumps(str(statement))}" for number, statement in meanings]
    lines.append(f"p wcnf {lattice.count} {len(hard) + len(soft)} {top}")
    lines += [f"{top} {' '.join(map(str, clause))} 0" for clause in hard]
    return "\n".join([*lines, *(f"{weight} {literal} 0" for literal, weight in soft), ""])
