"""The SAT back end: core-guided search (OLL) on one incremental solver."""

import threading
from itertools import islice

import numpy as np
from pysat.card import ITotalizer
from pysat.solvers import Solver as PySat

from dsep_engine.solvers.base import GroupSolver, confirm
from dsep_engine.solvers.board import ANY_GRAPH, Job
from dsep_engine.solvers.cnf import Lattice, require_lattice
from dsep_engine.solvers.problem import INFINITE, Problem

STRATUM_RATIO = 2


class SatSolver(GroupSolver):
    """Assumes the soft literals, heaviest first. Each clash raises the bound and is replaced by a counter over it.

    What is learnt while finding the best graph holds for every query, so each query starts from that point.
    """

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        require_lattice(problem)
        self._lattice: Lattice | None = None
        self._sat = PySat(name="glucose4")
        self._loaded = 0
        self._counters: dict[int, tuple[ITotalizer, int]] = {}

    def interrupt(self) -> None:
        self._sat.interrupt()

    def minimise(self, job: Job, group: list[int], stop: threading.Event) -> None:
        board = job.board
        if self._lattice is None:
            self._lattice = Lattice(self.problem)
            self._base = self.problem.offset, self._lattice.soft
        lattice = self._lattice
        wanted = lattice.any_of(lattice.literal(board.goals[goal]) for goal in group)
        clauses = lattice.clauses(self._loaded)
        self._loaded = len(lattice.blocks)
        while batch := list(islice(clauses, 100_000)):
            self._sat.append_formula(batch)
        self._sat.clear_interrupt()

        bound, weights = self._base[0], dict(self._base[1])
        level = max(weights.values(), default=0) // STRATUM_RATIO
        cores: list[tuple[list[int], int]] = []
        while not stop.is_set() and bound < (target := min(map(job.target, group))):
            # A literal that costs the rest of the gap must hold in any graph of interest.
            assumed = [literal for literal, weight in weights.items() if weight > level or bound + weight >= target]
            assumed.sort(key=weights.__getitem__, reverse=True)
            satisfiable = self._sat.solve_limited([wanted, *assumed], expect_interrupt=True)
            if satisfiable is False:
                core = [literal for literal in self._trimmed_core() if weights.get(literal)]
                weight = min(map(weights.__getitem__, core), default=INFINITE)
                bound += weight
                board.prove(group, bound)
                for literal in core:
                    weights[literal] -= weight
                    if not weights[literal]:
                        del weights[literal]
                cores.append((core, weight))
            elif satisfiable:
                truth = np.array([0, *self._sat.get_model()]) > 0
                paid = sum(cost for literal, cost in lattice.soft.items() if truth[abs(literal)] != (literal > 0))
                confirm(job, group, board.offer(lattice.graph(truth), self.problem.offset + paid))
                if not cores:
                    level = max((w for w in weights.values() if w <= level), default=0) // STRATUM_RATIO
                self._relax(cores, weights)
        if group == [ANY_GRAPH] and bound < INFINITE:
            self._relax(cores, weights)
            self._base = bound, weights

    def _trimmed_core(self) -> list[int]:
        core = self._sat.get_core() or []
        while len(core) > 2 and self._sat.solve_limited(core, expect_interrupt=True) is False:
            smaller = self._sat.get_core() or []
            if len(smaller) == len(core):
                break
            core = smaller
        return core

    def _relax(self, cores: list[tuple[list[int], int]], weights: dict[int, int]) -> None:
        """One member of each core has been paid for. Charge for every further one."""
        while cores:
            core, weight = cores.pop()
            limits = [(counter, limit + 1) for counter, limit in filter(None, map(self._counters.get, core))]
            if len(core) > 1:
                limits.append((ITotalizer([-literal for literal in core], 1, self._top()), 1))
                self._absorb(limits[-1][0], len(limits[-1][0].cnf.clauses))
            for counter, limit in limits:
                if counter.ubound < limit < len(counter.lits):
                    counter.increase(limit, self._top())
                    self._absorb(counter, counter.nof_new)
                if limit < len(counter.lits):
                    at_most = -counter.rhs[limit]
                    self._counters[at_most] = counter, limit
                    weights[at_most] = weights.get(at_most, 0) + weight

    def _top(self) -> int:
        assert self._lattice
        return self._lattice.count

    def _absorb(self, counter: ITotalizer, new_clauses: int) -> None:
        assert self._lattice
        self._sat.append_formula(counter.cnf.clauses[len(counter.cnf.clauses) - new_clauses :])
        self._lattice.count = max(self._lattice.count, counter.top_id)
