"""A problem and its goals as the arrays that annealing walks on."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dsep_engine.graphs.mixed import Graph
from dsep_engine.solvers.circuit import Atom, Circuit
from dsep_engine.solvers.kernels.annealing import Landscape
from dsep_engine.solvers.kernels.scoring import CONJUNCTION, KINDS, Gates, Walks
from dsep_engine.solvers.problem import INFINITE, UNITS_PER_NAT, Problem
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
        if atom.kind == "connected":
            self.connections[len(self.rows)] = atom
        self.rows.append((KINDS.index(atom.kind), atom.x, atom.y))
        return len(self.rows) - 1

    def new_conjunction(self, parts: tuple[int, ...]) -> int:
        self.rows.append((CONJUNCTION, len(self.parts), len(self.parts) + len(parts)))
        self.parts += parts
        return len(self.rows) - 1


def masks_of(graph: Graph) -> Any:
    return np.array([graph.parents, graph.siblings], np.uint64).view(np.int64)


def landscape(problem: Problem, goals: Sequence[Statement]) -> Landscape:
    circuit = _GateList(problem)
    penalty = problem.ceiling
    assumed = np.array([(circuit.literal(each), min(cost, penalty)) for each, cost in problem.formulas], np.int64)
    literals = np.array([circuit.literal(goal) for goal in goals], np.int64)
    asked = np.array([atom[1:] for atom in circuit.connections.values()], np.uint64).reshape(-1, 4).T
    x, y, given, do = np.hstack([np.array([problem.x, problem.y, problem.given, problem.do], np.uint64), asked])
    cost = np.concatenate([np.clip(problem.cost, -penalty, penalty), np.zeros(asked.shape[1], np.int64)])
    walks, lanes = _walks(problem.n, x, y.astype(np.intp), given, do, cost)
    kinds, first, second = np.array(circuit.rows, np.int64).T.copy()
    first[list(circuit.connections)] = lanes[len(problem.cost) :]
    gates = Gates(kinds, first, second, np.array(circuit.parts, np.int64), np.zeros(len(kinds), np.bool_))
    empty_loss = problem.offset - int(cost[cost < 0].sum())
    required, allowed = map(masks_of, problem.envelope)
    return Landscape(
        walks, gates, empty_loss, penalty, assumed.reshape(-1, 2), required, allowed, _pairs(problem), literals
    )


def _walks(n: int, x: Any, y: Any, given: Any, do: Any, cost: Any) -> tuple[Walks, Any]:
    """Give statements that differ only in their target one lane. Also return each statement's lane."""
    (given, x, do), lanes = distinct_rows(np.array([given, x, do]))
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
    np.add.at(costs, (lanes // (64 * words), y, lanes % (64 * words)), cost)
    marks = np.zeros((3, n, words), np.int64)
    return Walks(packed(singletons(x)), packed(given), packed(~do), packed(targets), costs, marks), lanes


def _pairs(problem: Problem) -> Any:
    """Each ordered pair, the more often the less its independences weigh."""
    n, soft = problem.n, (problem.cost > 0) & (problem.cost < INFINITE)
    against = np.bincount(problem.x[soft] * n + problem.y[soft], problem.cost[soft], n * n).reshape(n, n)
    repeats = np.where(problem.apart, 0, 1 + 2 * n / (1 + (against + against.T) / (5 * UNITS_PER_NAT))).astype(np.intp)
    repeats[0, 0] = 1  # never empty
    return np.repeat(np.indices((n, n)).reshape(2, -1).T, repeats.ravel(), axis=0)
