"""A problem as solvers see it: variables in a fixed order, one row a statement, whole-number costs."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dsep_engine.graphs.mixed import Graph
from dsep_engine.graphs.separation import Lanes
from dsep_engine.solvers.pairs import Pairs
from dsep_engine.values.assumptions import Assumption, jci_assumptions
from dsep_engine.values.classes import GRAPH_CLASSES, encoding
from dsep_engine.values.errors import InputError
from dsep_engine.values.facts import Facts
from dsep_engine.values.sets import distinct_rows, mask_of, singletons
from dsep_engine.values.statements import Adjusts, And, Confounded, Edge, Not, Or, Separated, Statement

UNITS_PER_NAT = 1000
INFINITE = 1 << 60  # the loss of a graph that breaks something hard
MAX_LATTICE = 12
SMALL = 7  # up to this many variables, searches that learn from conflicts do best


class Problem:
    """Facts and assumptions in a form that does not depend on the order in which they came.

    Row i is the statement (x[i], y[i], given[i], do[i]) with x < y. A graph pays `cost[i]` if that is positive and the
    pair is connected, and `-cost[i]` if it is negative and the pair is separated; `INFINITE` makes the row hard.
    Every graph also pays `offset`, for facts that contradict each other outright, and what `pairs` charges for
    the tests that count once.
    """

    def __init__(
        self,
        facts: Facts,
        assumptions: Iterable[Assumption] = (),
        *,
        jci: str = "0",
        graph_class: str = "admg",
        rules: str = "",
    ) -> None:
        self.variables = tuple(sorted(facts.variables))
        self.n = len(self.variables)
        self.context = tuple(sorted(facts.context))
        self.jci, self.graph_class = jci, GRAPH_CLASSES[graph_class]
        self.acyclic, self.sigma = self.graph_class.acyclic, self.graph_class.sigma
        self.rules = "".join([*map(encoding, self.graph_class.asp_only), rules])
        ordered = sorted(assumptions, key=str)
        self.assumed = tuple((each.statement, INFINITE if each.hard else to_units(each.weight)) for each in ordered)
        self._facts, self._class_name, self._randomised = facts.over(self.variables), graph_class, 0
        self._merge(self._facts)
        self.small = self.n <= SMALL and not self.do.any()

    def _merge(self, facts: Facts) -> None:
        keys = np.array([facts.given, np.maximum(facts.x, facts.y), np.minimum(facts.x, facts.y), facts.do], np.uint64)
        keys, places = distinct_rows(keys)
        units = np.round(facts.weight * UNITS_PER_NAT)
        once = facts.once
        connected, separated = (
            np.minimum(np.bincount(places, np.where(side & ~once, units, 0)), INFINITE).astype(np.int64)
            for side in (facts.independent, ~facts.independent)
        )
        shared = np.minimum(connected, separated)
        self.offset = INFINITE if (shared == INFINITE).any() else int(shared.sum())
        hard = np.maximum(connected, separated) == INFINITE
        cost = np.where(hard, np.sign(connected - separated) * INFINITE, connected - separated)
        if (np.abs(cost[~hard]) >= 2**31).any():
            raise InputError("the facts on one statement weigh over 2,000,000 nats together. Make one of them hard.")
        kept = cost != 0
        kept[places[once]] = True
        self.given, y, x, self.do = keys[:, kept]
        self.x, self.y, self.cost = x.astype(np.intp), y.astype(np.intp), cost[kept]
        against = np.where(facts.independent, -units, units)[once].astype(np.int64)
        self.pairs = Pairs.of((kept.cumsum() - 1)[places[once]], against, keys[1:, places[once]])
        self.hard = np.abs(self.cost) == INFINITE
        soft = int(np.abs(self.cost[~self.hard]).sum()) + sum(cost for _, cost in self.assumed if cost < INFINITE)
        self.ceiling = self.offset + soft + self.pairs.most + 1  # above every finite loss

    def regime(self, do: int | None) -> Problem:
        """The rows under one intervention, or none, as plain facts on the graph that it leaves. The offset stays."""
        if do == 0 and not self.do.any():
            return self
        facts = replace(self._facts, details={}).select(self._facts.do == do)
        jci = self.jci if do == 0 else self.jci.removesuffix("3")  # a confounder of two contexts may be cut
        part = Problem(replace(facts, do=np.zeros_like(facts.do)), jci=jci, graph_class=self._class_name)
        part.offset, part._randomised = self.offset, do or 0
        return part

    def subgraphs(self, asked: Sequence[Statement] = ()) -> int:
        """How many graphs are spoken of: the whole, one for each intervention, and one for each effect to adjust."""
        atoms = list(self._atoms(asked))
        regimes = {
            0,
            *np.unique(self.do[self.do != 0]).tolist(),
            *(self.mask(a.do) for a in atoms if isinstance(a, Separated)),
        }
        return len(regimes) + len({(atom.x, atom.y) for atom in atoms if isinstance(atom, Adjusts)})

    def fits_lattice(self, asked: Sequence[Statement] = ()) -> bool:
        """Whether the lattices of all those graphs have no more sets than one on `MAX_LATTICE` variables."""
        return self.subgraphs(asked) << self.n <= 1 << MAX_LATTICE

    @property
    def suits_lattice(self) -> bool:
        """Whether `lattice.lp` covers the facts, clingo can ground it soon, and there are enough to repay that."""
        repaid = self.n <= SMALL or (self.n <= 10 and len(self.cost) * 20 >= self._statements)
        return self.acyclic and repaid and not self.do.any()

    @property
    def dense(self) -> bool:
        """Whether a good part of all statements have a soft fact, as when the facts come from data."""
        return int((~self.hard).sum()) * 8 >= max(self._statements, 64)

    @property
    def _statements(self) -> int:
        return self.n * (self.n - 1) << self.n >> 3

    def adjusts(self, asked: Sequence[Statement]) -> bool:
        """Whether a question or an assumption speaks of an adjustment set."""
        return any(isinstance(atom, Adjusts) for atom in self._atoms(asked))

    def _atoms(self, asked: Sequence[Statement]) -> Iterable[Statement]:
        return And((*asked, *(statement for statement, _ in self.assumed))).atoms()

    def index(self, name: str) -> int:
        return self.variables.index(name)

    def mask(self, names: Iterable[str]) -> int:
        return mask_of(names, self.variables)

    def harmless(self, x: int, y: int) -> int:
        """What opens no path when given beside a pair's ancestors: the randomised, and contexts under JCI 1 and 2."""
        contexts, pair = self.mask(self.context), 1 << x | 1 << y
        return (self._randomised | (contexts if "12" in self.jci and pair & ~contexts else 0)) & ~pair

    def covers_pair(self, rows: NDArray[np.intp]) -> bool:
        """Whether one of these statements on a pair must hold unless the pair is adjacent."""
        harmless = np.uint64(self.harmless(int(self.x[rows[0]]), int(self.y[rows[0]])))
        sets = np.unique(self.given[rows])
        return int((sets & harmless == harmless).sum()) == 1 << self.n - 2 - int(harmless).bit_count()

    def graph(self, parents: Iterable[int], siblings: Iterable[int]) -> Graph:
        return Graph(self.variables, tuple(map(int, parents)), tuple(map(int, siblings)), self.sigma)

    @cached_property
    def apart(self) -> NDArray[np.bool_]:
        """The pairs that a hard independence leaves without any edge."""
        intact = self.do & (singletons(self.x) | singletons(self.y)) == 0
        rows = (self.cost == INFINITE) & intact
        apart = np.eye(self.n, dtype=np.bool_)
        apart[self.x[rows], self.y[rows]] = apart[self.y[rows], self.x[rows]] = True
        return apart

    @cached_property
    def _hard_claims(self) -> list[tuple[Statement, bool]]:
        hard = [each.statement for each in jci_assumptions(self.variables, self.context, self.jci)]
        if not self.graph_class.confounders:
            system = [name for name in self.variables if name not in self.context]
            hard += [~Confounded(name, other) for name in system for other in self.variables if other != name]
        return list(conjuncts(hard + [statement for statement, cost in self.assumed if cost == INFINITE]))

    @cached_property
    def envelope(self) -> tuple[Graph, Graph]:
        """The edges that every graph must have, and those that a graph may have."""
        free = [sum(1 << other for other in np.flatnonzero(~row).tolist()) for row in self.apart]
        edges = [(part, truth) for part, truth in self._hard_claims if isinstance(part, Edge | Confounded)]
        required, forbidden = (
            Graph.of([edge for edge, truth in edges if truth == wanted], self.variables, sigma=self.sigma)
            for wanted in (True, False)
        )
        allowed = (
            [a & ~b for a, b in zip(free, masks, strict=True)] for masks in (forbidden.parents, forbidden.siblings)
        )
        return required, self.graph(*allowed)

    @cached_property
    def formulas(self) -> list[tuple[Statement, int]]:
        """The assumptions that `envelope` does not cover, each with the cost of breaking it."""
        others = ((part, truth) for part, truth in self._hard_claims if not isinstance(part, Edge | Confounded))
        hard = [(part if truth else ~part, INFINITE) for part, truth in others]
        return hard + [(statement, cost) for statement, cost in self.assumed if 0 < cost < INFINITE]

    @cached_property
    def _lanes(self) -> Lanes:
        return Lanes.of(self.n, self.x, self.y, self.given, self.do)

    def connected_rows(self, graph: Graph) -> NDArray[np.bool_]:
        return self._lanes.unpack(graph.open_lanes(self._lanes))

    def broken_rows(self, connected: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """The rows whose own cost is paid."""
        return np.where(connected, self.cost > 0, self.cost < 0)

    @cached_property
    def against_joining(self) -> NDArray[np.int64]:
        """Entry [x, y], for x < y: what a graph pays on that pair's facts if no set separates it."""
        table, plain, first = np.zeros((self.n, self.n), np.int64), self.do == 0, self.pairs.first_rows
        np.add.at(table, (self.x, self.y), np.where(self.hard | ~plain, 0, self.cost.clip(0)))
        np.add.at(table, (self.x[first], self.y[first]), self.pairs.credit * plain[first])
        rows = plain & (self.cost == INFINITE)
        table[self.x[rows], self.y[rows]] = INFINITE
        return table

    def loss(self, graph: Graph) -> int:
        """Score a graph directly, with no solver. Extra ASP rules are not checked."""
        required, allowed = self.envelope
        if not (required.within(graph) and graph.within(allowed)) or (self.acyclic and not graph.acyclic):
            return INFINITE
        connected = self.connected_rows(graph)
        broken = self.broken_rows(connected)
        if self.hard[broken].any():
            return INFINITE
        assumed = sum(cost for statement, cost in self.formulas if not graph.holds(statement))
        facts = int(np.abs(self.cost[broken]).sum() + (self.pairs.paid(connected).sum() if len(self.pairs) else 0))
        return min(self.offset + facts + assumed, INFINITE)


def to_units(nats: float) -> int:
    return round(nats * UNITS_PER_NAT)


def to_nats(units: int) -> float:
    return float("inf") if units >= INFINITE else units / UNITS_PER_NAT


def conjuncts(statements: Sequence[Statement], truth: bool = True) -> Iterable[tuple[Statement, bool]]:
    """Split statements into parts that must each have the truth value beside them."""
    for statement in statements:
        if isinstance(statement, Not):
            yield from conjuncts([statement.part], not truth)
        elif isinstance(statement, And if truth else Or):
            yield from conjuncts(statement.parts, truth)
        else:
            yield statement, truth
