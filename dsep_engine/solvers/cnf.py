"""The lattice encoding as clauses, built with array operations."""

import json
from collections.abc import Sequence
from itertools import combinations
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dsep_engine.graphs.mixed import Graph
from dsep_engine.solvers.acyclification import Tables, acyclify, close
from dsep_engine.solvers.circuit import Atom
from dsep_engine.solvers.clauses import FALSE, TRUE, Literals, symmetric
from dsep_engine.solvers.encoding import Cut, Encoding
from dsep_engine.solvers.problem import INFINITE, MAX_LATTICE, Problem
from dsep_engine.values.errors import InputError
from dsep_engine.values.sets import membership, names_of
from dsep_engine.values.statements import Adjacent, Ancestor, Confounded, Edge, Separated, Statement


class Lattice(Encoding):
    """Every statement and every face, so that each model is a real graph."""

    def __init__(self, problem: Problem, cut: Cut | None = None) -> None:
        super().__init__(problem, cut)
        self.has_cubes = problem.n > 3 and problem.sigma
        self._member = member = membership(problem.n)
        statements = self._upper[:, :, None] & ~member[:, None] & ~member
        self.connected, self._statements = symmetric(self.fresh(statements)), np.nonzero(statements)
        graph = Tables(self.edge, self.confounded, self.ancestor)
        if acyclified := problem.sigma and not problem.acyclic:
            graph = acyclify(self, graph, member)
        above, through = self._above(graph.ancestor), self._through(graph.ancestor)
        if problem.sigma:
            self._acyclicity(graph, above, through)
        else:
            close(self, self.edge, self._reaches, member)
            self._collider_paths(above)
        self._adjacency(graph, above)
        self._separators = above  # if any set separates a pair, its ancestors do
        self.faces = self._faces(above)
        if acyclified:  # the rules also hold with the true ancestors, which the queries are about
            above, through = self._above(self.ancestor), self._through(self.ancestor)
            self.faces = np.vstack([self.faces, self._faces(above)])
        self.above = above
        self._directed_paths(through)
        self._sources()
        self._instance(self.connected[self.problem.x, self.problem.y, self.problem.given])

    def _part(self, problem: Problem, cut: Cut) -> Self:
        part = super()._part(problem, cut)
        self.add(-part.connected[self._upper], self.connected[self._upper])
        self.add(-part.above, self.above)
        # An open path is lost only with an edge into an ancestor of the pair or the set, or into one of those.
        changed = cut.heads
        x, y, given = self._statements
        heads = np.where(self._member, TRUE, self.above)[changed].T[given | 1 << x | 1 << y]
        self.add(-self.connected[x, y, given], part.connected[x, y, given], any_of=heads)
        return part

    def _above(self, ancestor: Literals) -> Literals:
        """Entry [w, T] says that w is an ancestor of a member of T."""
        bits = 1 << np.arange(self.problem.n)
        outside = ~self._member & (self._member.sum(axis=0) > 1) & (ancestor != FALSE).any(axis=1)[:, None]
        above = self.fresh(outside)
        above[:, bits] = ancestor
        w, sets = np.nonzero(outside)
        self.add(-above[w, sets], any_of=np.where(self._member.T[sets], ancestor[w], FALSE))
        smaller = np.where(self._member.T[sets], above[w[:, None], sets[:, None] ^ bits], FALSE)
        self.add(above[w, sets][:, None], -smaller)
        return above

    def _acyclicity(self, graph: Tables, above: Literals, through: Literals) -> None:
        n, edge, ancestor = self.problem.n, graph.edge, graph.ancestor
        self._order(edge, ancestor)
        self.add(-ancestor, edge, any_of=through)
        # Every set has a member that is no ancestor of the others. It follows from acyclicity, and helps.
        sets = np.arange(1, 1 << n)[:, None]
        self.add(any_of=np.where(self._member.T[1:], -above[np.arange(n), sets ^ 1 << np.arange(n)], FALSE))

    def _adjacency(self, graph: Tables, above: Literals) -> None:
        """Rule 4. The pairs run along the first axis, and each pair's other variables along the later ones."""
        n = self.problem.n
        if n < 2:
            return
        x, y, rest, chosen = self._pairs()
        adjacent, inner = self.adjacent[x, y], above[rest, 1 << x | 1 << y]
        connected = self.connected[x, y, (1 << rest) @ chosen.T]
        self.add(-adjacent, connected)
        # A pair that is connected given exactly its ancestors is adjacent.
        self.add(adjacent, -connected, any_of=np.where(chosen, -inner[:, None], inner[:, None]))
        into = -self.both(-graph.edge, -graph.confounded)
        self.add(-into, self.adjacent)
        starts = self.both(into[x, rest], inner)
        steps = self.both(graph.confounded[rest[:, :, None], rest[:, None]], inner[:, None])
        # An inducing path connects: `reached` holds at least for its colliders.
        reached = self.fresh(inner != FALSE)
        self.add(-starts, reached)
        self.add(-reached[:, :, None], -steps, reached[:, None])
        self.add(-reached, -into[y, rest], adjacent)
        # Only an inducing path does: however the other variables are cut in two, it crosses from x's part to y's.
        for size in range(n - 1):
            cuts = chosen[chosen.sum(axis=1) == size]
            near, far = (np.nonzero(part)[1].reshape(len(cuts), -1) for part in (cuts, ~cuts))
            crossing = steps[:, near[:, :, None], far[:, None]].reshape(len(x), len(cuts), -1)
            ways = np.concatenate([starts[:, far], crossing, into[y, rest][:, near]], axis=2)
            self.add(-adjacent, into[x, y], graph.edge[y, x], any_of=ways)

    def _collider_paths(self, above: Literals) -> None:
        """Where a pair and a set hold all their ancestors, only a path of given colliders connects.

        Without cycles this follows from the rules. `joins[a, b, S]` says that such a path runs through S, where an
        end is a variable, or n more than that to ask for an arrowhead there.
        """
        n, member = self.problem.n, self._member
        into = self.some(np.stack([self.edge, self.confounded], axis=2))
        joined = symmetric(self.some(np.where(self._upper[..., None], np.stack([into, self.edge.T], axis=2), FALSE)))
        joins = np.block([[joined, into], [into.T, self.confounded]])[..., None]
        for w in range(n):
            wanted = np.tile(self._upper[..., None] & (self.connected[:, :, 1 << w : 2 << w] != FALSE), (2, 2, 1))
            past = self.both(np.where(wanted, joins[:, n + w, None], FALSE), joins[n + w])
            either = self.some(np.stack([np.where(wanted, joins, FALSE), past], axis=3))
            joins = np.concatenate([joins, symmetric(either)], axis=2)
        x, y, given = self._statements
        named = given | 1 << x | 1 << y
        self.add(-joins[x, y, given], self.connected[x, y, given])
        self.add(joins[x, y, given], -self.connected[x, y, given], any_of=np.where(member, FALSE, above).T[named])

    def _directed_paths(self, through: Literals) -> None:
        """Only a variable that lies on a directed path can block it. That follows from the rules, and raises bounds."""
        x, y, given = np.nonzero((self.connected != FALSE) & (self.ancestor != FALSE)[:, :, None])
        blockers = np.where(self._member.T[given], through[x, y], FALSE)
        self.add(-self.ancestor[x, y], self.connected[x, y, given], any_of=blockers)

    def _sources(self) -> None:
        """A variable that no arrowhead can meet, as if randomised, opens nothing and connects only as a cause."""
        x, y, given = self._statements
        for w in np.flatnonzero(((self.edge == FALSE) & (self.confounded == FALSE)).all(axis=0)).tolist():
            free = ~self._member[w, given]
            self.add(-self.connected[x, y, given | 1 << w][free], self.connected[x, y, given][free])
            other, sets = np.nonzero(self.connected[w] != FALSE)
            self.add(-self.connected[w, other, sets], self.above[w, sets | 1 << other])

    def _through(self, ancestor: Literals) -> Literals:
        """Entry [x, y, w] says that x is an ancestor of w, and w of y."""
        return self.both(ancestor[:, None, :], ancestor.T)

    def _pairs(self) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp], NDArray[np.bool_]]:
        """A row for each pair: its two ends, and the other variables. Last, every choice among those."""
        n = self.problem.n
        x, y = (side[:, None] for side in np.nonzero(self._upper))
        rest = np.array([[v for v in range(n) if v not in pair] for pair in combinations(range(n), 2)], np.intp)
        return x, y, rest, self._member[: n - 2, : 1 << n - 2].T

    def _steps(self) -> tuple[NDArray[np.intp], ...]:
        """A row for each face, and a column for each of its variables w: the other two, w itself, and the set."""
        triples = np.array(list(combinations(range(self.problem.n), 3)), np.intp).reshape(-1, 3)
        triple, given = np.nonzero(~self._member[triples].any(axis=1))
        w = triples[triple]
        return np.roll(w, 1, axis=1), np.roll(w, 2, axis=1), w, given[:, None]

    def _faces(self, above: Literals) -> Literals:
        x, y, w, given = self._steps()
        d = self.connected
        return np.hstack([d[x, y, given], d[x, y, given | 1 << w], above[w, given | 1 << x | 1 << y]])

    def cubes(self) -> NDArray[np.intp]:
        """3 * face + w for each pair, set and further variable, in each part too. See `kernels/cubes.py`."""
        n = self.problem.n
        x, y, w, given = self._steps()
        table = np.zeros((n, n, 1 << n, n), np.intp)
        for sets in (given, given | 1 << w):
            table[x, y, sets, w] = table[y, x, sets, w] = np.arange(w.size).reshape(w.shape)
        x, y, rest, chosen = self._pairs()
        own = table[x[..., None], y[..., None], ((1 << rest) @ chosen.T)[..., None], rest[:, None]]
        each = len(self.faces) // (1 + len(self.parts))
        return np.vstack([own + 3 * first for first in range(0, len(self.faces), each)])

    def unions(self) -> Literals:
        """A row for each variable that says "an ancestor of a member of this set", with its ancestry of each member."""
        w, sets = np.nonzero(~self._member & (self._member.sum(axis=0) > 1))
        members = np.where(self._member.T[sets], 1 << np.arange(self.problem.n), 0)
        columns = np.column_stack([sets, members])
        tables = [self._separators, *(part._separators for part in self.parts.values())]
        return np.vstack([above[w[:, None], columns] for above in tables]).clip(0)

    def rounded(self, x: NDArray[np.float32]) -> Graph:
        """An acyclic graph near a point of the relaxation."""
        ancestor = x[self._separators[:, 1 << np.arange(self.problem.n)].clip(0)]
        adjacent = (x[self.connected] > 0.5).all(axis=2, where=self.connected != FALSE) & (self._upper | self._upper.T)
        height = ancestor.sum(axis=1) - ancestor.sum(axis=0)
        edge = adjacent & (ancestor > 0.5) & (height[:, None] > height)
        return self.problem.graph(self._bits @ edge, self._bits @ (adjacent & ~edge & ~edge.T))

    def _pair(self, rows: NDArray[np.intp], connected: Literals, misfits: NDArray[np.int64], credit: int) -> None:
        level, reached = self._levels(rows, misfits, credit)
        self.add(connected, reached[level])
        for k, higher in enumerate([*reached[1:].tolist(), FALSE]):
            self.add(-reached[k], higher, any_of=-connected[level == k])

    def new_atom(self, atom: Atom) -> int:
        entry = getattr(self, atom.kind)[atom.x, atom.y]
        return int(entry[atom.given] if atom.kind == "connected" else entry)

    def cases(self, literal: int) -> Literals:
        """If the literal says that some set separates a pair: the literals that tell which set."""
        for x, y in np.argwhere(self.adjacent == -literal)[:1] if literal < FALSE else ():
            return -self._separators[:, 1 << x | 1 << y]
        return super().cases(literal)


def require_lattice(problem: Problem, asked: Sequence[Statement] = ()) -> None:
    if not problem.fits_lattice(asked) or problem.rules:
        raise InputError(
            f"the SAT encoding covers up to {MAX_LATTICE} variables, fewer with interventions or adjustment sets, and "
            "no extra ASP rules. Use --solver auto, or convert to .lp."
        )


def weighted_cnf(problem: Problem) -> str:
    """The problem in the DIMACS WCNF format. Comment lines map variables to statements, written as JSON strings."""
    require_lattice(problem)
    lattice, names = Lattice(problem), problem.variables
    meanings = [
        (number, kind(names[x], names[y]))
        for kind in (Edge, Confounded, Ancestor, Adjacent)
        for (x, y), number in np.ndenumerate(getattr(lattice, kind.__name__.lower()))
        if number != FALSE and (x < y or kind in (Edge, Ancestor))
    ] + [
        (part.connected[x, y, given], ~Separated.pair(names[x], names[y], names_of(given, names), names_of(do, names)))
        for do, part in ((0, lattice), *lattice.parts.items())
        if isinstance(do, int)
        for x, y, given in zip(*part._statements, strict=True)
    ]
    hard, soft = list(lattice.new_clauses()), list(lattice.soft.items())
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
