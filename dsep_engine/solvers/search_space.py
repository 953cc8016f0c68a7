"""A problem and its goals as the arrays that annealing walks on."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dsep_engine.graphs.mixed import Graph
from dsep_engine.solvers.circuit import Atom, Circuit
from dsep_engine.solvers.kernels.annealing import SearchSpace, Walker
from dsep_engine.solvers.kernels.scoring import ADJUSTS, CONJUNCTION, KINDS, Gates, Shape, Tests, Walks
from dsep_engine.solvers.pairs import Pairs
from dsep_engine.solvers.problem import UNITS_PER_NAT, Problem
from dsep_engine.values.sets import distinct_rows, singletons
from dsep_engine.values.statements import Statement

BLOCK_WORDS = 32  # so that a block stays in the fastest cache


class _GateList(Circuit):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.rows: list[tuple[int, int, int]] = [(CONJUNCTION, 0, 0)]  # gates count from 1
        self.parts: list[int] = []
        self.connections: dict[int, Atom] = {}

    def new_atom(self, atom: Atom) -> int:
        if atom.kind == "adjusts":
            return self._gate(ADJUSTS, (atom.x, atom.y, int(np.uint64(atom.given).view(np.int64))))
        if atom.kind == "connected":
            self.connections[len(self.rows)] = atom
        self.rows.append((KINDS.index(atom.kind), atom.x, atom.y))
        return len(self.rows) - 1

    def new_conjunction(self, parts: tuple[int, ...]) -> int:
        return self._gate(CONJUNCTION, parts)

    def _gate(self, kind: int, parts: tuple[int, ...]) -> int:
        self.rows.append((kind, len(self.parts), len(self.parts) + len(parts)))
        self.parts += parts
        return len(self.rows) - 1


def masks_of(graph: Graph) -> Any:
    return np.array([graph.parents, graph.siblings], np.uint64).view(np.int64)


def search_space(problem: Problem, goals: Sequence[Statement]) -> SearchSpace:
    circuit = _GateList(problem)
    penalty = problem.ceiling
    assumed = np.array([(circuit.literal(each), min(cost, penalty)) for each, cost in problem.formulas], np.int64)
    literals = np.array([circuit.literal(goal) for goal in goals], np.int64)
    asked = np.array([atom[1:] for atom in circuit.connections.values()], np.uint64).reshape(-1, 4).T
    x, y, given, do = np.hstack([np.array([problem.x, problem.y, problem.given, problem.do], np.uint64), asked])
    cost = np.concatenate([np.clip(problem.cost, -penalty, penalty), np.zeros(asked.shape[1], np.int64)])
    walks, places = walks_for(problem.n, x, y.astype(np.intp), given, do, cost)
    kinds, first, second = np.array(circuit.rows, np.int64).T.copy()
    first[list(circuit.connections)] = places[len(problem.cost) :]
    gates = Gates(kinds, first, second, np.array(circuit.parts, np.int64), np.zeros(len(kinds), np.bool_))
    empty_loss = problem.offset - int(cost[cost < 0].sum())
    required, allowed = map(masks_of, problem.envelope)
    tests = _tests(problem.pairs, places[problem.pairs.row])
    return SearchSpace(
        walks, tests, gates, empty_loss, penalty, assumed.reshape(-1, 2), required, allowed, _pairs(problem), literals
    )


def links(none: int, cause: int, confounder: int, both: int) -> Any:
    """Odds for the edges of a pair, as `Walker.links`."""
    return np.repeat([0, 1, 2, 4, 5, 6], [none, cause, cause, confounder, both, both])


def walker_on(space: SearchSpace, seed: int) -> Walker:
    """A walker at the graph with only the required edges, which has met no graph yet."""
    n, goals = space.required.shape[1], len(space.goals)
    connections = np.zeros((2, *space.walks.source.shape), np.int64)
    return Walker(
        Shape(*np.zeros((5, n), np.int64)),
        accepted=space.required.copy(),
        connections=connections,
        words=connections.reshape(2, -1),
        paid=np.zeros((2, len(space.tests.credit)), np.int64),
        best_loss=np.full(goals, space.penalty),
        best_graph=np.repeat(space.required[None], goals, axis=0),
        random=np.random.default_rng(seed).integers(1, 2**63, 1),
        links=links(none=3, cause=3, confounder=2, both=1),
        trail=np.zeros((0, 2, n), np.int64),
    )


def walks_for(n: int, x: Any, y: Any, given: Any, do: Any, cost: Any) -> tuple[Walks, Any]:
    """Give statements that differ only in their target one lane. Also return each one's bit among the connections."""
    (given, x, do), lanes = distinct_rows(np.array([given, x, do], np.uint64))
    blocks = len(x) // (64 * BLOCK_WORDS) + 1
    words = len(x) // (64 * blocks) + 1
    targets = np.zeros(len(x), np.uint64)
    np.bitwise_or.at(targets, lanes, singletons(y))

    def packed(masks: Any) -> Any:
        octets = np.zeros(blocks * words * 64, "<u8")
        octets[: len(masks)] = masks
        bits = np.unpackbits(octets.view(np.uint8).reshape(blocks, -1, 8), axis=2, count=n, bitorder="little")
        return np.ascontiguousarray(np.packbits(bits.swapaxes(1, 2), axis=2, bitorder="little")).view("<i8")

    costs = np.zeros((blocks, n, 64 * words), np.int64)
    places = np.ravel_multi_index((lanes // (64 * words), y, lanes % (64 * words)), costs.shape)
    np.add.at(costs.ravel(), places, cost)
    marks = np.zeros((3, n, words), np.int64)
    costly = np.packbits(costs != 0, axis=2, bitorder="little").view("<i8")
    return Walks(packed(singletons(x)), packed(given), packed(~do), packed(targets), costly, costs, marks), places


def _tests(pairs: Pairs, places: Any) -> Tests:
    word, pair = places // 64, np.repeat(np.arange(len(pairs)), np.diff(pairs.start))
    dearest = pairs.misfit.max(initial=0)
    every, by_misfit = [word, 0 * pair, 2 * pair], [word, dearest - pairs.misfit, 2 * pair + 1]
    (word, cheaper, run), entries = distinct_rows(np.hstack([every, by_misfit]))
    bits = np.zeros(len(word), np.int64)
    np.bitwise_or.at(bits, entries, np.tile(1 << places % 64, 2))
    return Tests(
        np.searchsorted(run, np.arange(2 * len(pairs) + 1)), word.copy(), bits, dearest - cheaper, pairs.credit
    )


def _pairs(problem: Problem) -> Any:
    """Each ordered pair, the more often the less its independences weigh."""
    n, against = problem.n, problem.against_joining * (5.0 if len(problem.pairs) else 1)  # credits are small
    repeats = np.where(problem.apart, 0, 1 + 2 * n / (1 + (against + against.T) / (5 * UNITS_PER_NAT))).astype(np.intp)
    repeats[0, 0] = 1  # never empty
    return np.repeat(np.indices((n, n)).reshape(2, -1).T, repeats.ravel(), axis=0)
