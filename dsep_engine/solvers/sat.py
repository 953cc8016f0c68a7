"""The SAT back end: core-guided search (OLL) on one incremental solver."""

import math
import threading
from collections.abc import Iterator
from itertools import islice

import numpy as np
from pysat.card import ITotalizer
from pysat.solvers import Solver as PySat

from dsep_engine.solvers.base import GroupSolver
from dsep_engine.solvers.bounds import ANY_GRAPH, Job
from dsep_engine.solvers.cnf import Lattice
from dsep_engine.solvers.encoding import BATCH, Encoding, Outdated
from dsep_engine.solvers.problem import INFINITE, Problem

STRATUM_RATIO = 2
CALL_EFFORT = 25  # a call takes about as long as this many conflicts


class SatSolver(GroupSolver):
    """Assumes the soft literals, heaviest first. Each clash raises the bound and is replaced by a counter over it.

    What is learnt while finding the best graph holds for every query, so each query starts from that point.
    """

    def __init__(self, problem: Problem, kind: type[Encoding] = Lattice, turn: float = math.inf) -> None:
        super().__init__(problem)
        self._kind, self._full_turn, self._turn = kind, turn, turn  # in conflicts
        self._lattice: Encoding  # made for the first goal, on the solver's own thread
        self._sat = PySat(name="glucose4")
        self._unloaded: Iterator[list[int]] = iter(())
        self._literals: dict[int, int] = {}  # by goal
        self._counters: dict[int, tuple[ITotalizer, int]] = {}

    def interrupt(self) -> None:
        self._sat.interrupt()

    def minimise(self, job: Job, group: list[int], stop: threading.Event) -> None:
        bounds = job.bounds
        if not self._literals:
            self._lattice = self._kind(self.problem)
            self._base = self.problem.offset, self._lattice.soft
        lattice = self._lattice
        new = [goal for goal in job.pending() + group if goal not in self._literals]
        self._literals |= {goal: lattice.literal(bounds.goals[goal]) for goal in new}
        self._sat.clear_interrupt()
        bound, weights, is_base = self._base[0], dict(self._base[1]), group == [ANY_GRAPH]
        level = 0 if job.near >= 0 else max(weights.values(), default=0) // STRATUM_RATIO
        cores: list[tuple[list[int], int]] = []
        older = len(self._counters)
        # Cores stay valid as the group shrinks. Those of the base are wanted even if another solver has its bound.
        while bound < job.target(ANY_GRAPH) if is_base else (group := job.pending(group)):
            wanted, target = lattice.any_of(self._literals[goal] for goal in group), max(map(job.target, group))
            self._load(stop)
            # A literal that costs the rest of the gap must hold in any graph of interest.
            assumed = [literal for literal, weight in weights.items() if weight > level or bound + weight >= target]
            assumed.sort(key=weights.__getitem__, reverse=True)
            satisfiable = self._solve(job, group, [wanted, *assumed], stop, real=not cores)
            if satisfiable is False:
                core = [literal for literal in self._trimmed_core(job) if weights.get(literal)]
                weight = min(map(weights.__getitem__, core), default=INFINITE)
                bound += weight
                bounds.prove(group, bound)
                for literal in core:
                    weights[literal] -= weight
                    if not weights[literal]:
                        del weights[literal]
                cores.append((core, weight))
            elif satisfiable:
                if not cores:
                    level = max((w for w in weights.values() if w <= level), default=0) // STRATUM_RATIO
                self._relax(cores, weights)
            elif stop.is_set() or job.effort <= 0 or not self._next_turn(job, group, stop):
                break
        if not is_base:
            self._retire(older)
        elif bound < INFINITE:
            self._relax(cores, weights)
            self._base = bound, weights

    def _next_turn(self, job: Job, group: list[int], stop: threading.Event) -> bool:
        self._turn = self._full_turn
        return self._goes_on(job, group, stop)

    def _goes_on(self, job: Job, group: list[int], stop: threading.Event) -> bool:
        """A subclass that limits the effort of a turn works here, between two. The cores found are kept."""
        return True

    def _retire(self, older: int) -> None:
        """Set the outputs of one search's own counters true. Left free, they would slow every later call."""
        newer = [self._counters.popitem()[1] for _ in range(len(self._counters) - older)]
        for counter in (counter for counter, limit in newer if limit == 1):
            self._sat.append_formula([max(clause)] for clause in counter.cnf.clauses)

    def _load(self, stop: threading.Event) -> None:
        """Hand over the new clauses. If stopped, keep the rest for the next call."""
        for _ in range(2):
            while not stop.is_set() and (batch := list(islice(self._unloaded, BATCH))):
                self._sat.append_formula(batch)
            if not stop.is_set():
                self._unloaded = self._lattice.new_clauses()

    def _solve(self, job: Job, group: list[int], assumed: list[int], stop: threading.Event, real: bool) -> bool | None:
        """Whether a model meets the literals, and is a graph if it must be `real`. None if stopped.

        Any graph found is offered as a witness.
        """
        lattice = self._lattice
        hints: list[int] | None = None
        while not stop.is_set() and min(job.effort, self._turn) > 0:
            satisfiable = self._call(job, [*assumed, *(hints or ())])
            if satisfiable is False and hints and (clashing := set(self._sat.get_core() or ()).intersection(hints)):
                hints = [hint for hint in hints if hint not in clashing]
                continue
            if not satisfiable:
                return satisfiable
            truth = np.zeros(lattice.count + 1, np.bool_)
            model = self._sat.get_model()
            truth[1 : len(model) + 1] = np.fromiter(model, np.int32, len(model)) > 0
            try:
                graph = lattice.graph(truth)
            except Outdated:
                self._load(stop)
                if not real:
                    return True
                hints = [hint for hint in lattice.hints if hint not in assumed] if hints is None else hints
                continue
            paid = sum(cost for literal, cost in lattice.soft.items() if truth[abs(literal)] != (literal > 0))
            paid += self.problem.offset
            met = [goal for goal, literal in self._literals.items() if truth[abs(literal)] == (literal > 0)]
            job.confirm(group, min(paid, job.bounds.offer(graph, paid if lattice.exact_costs else None, met)))
            return True
        return None

    def _call(self, job: Job, assumed: list[int]) -> bool | None:
        before = self._sat.accum_stats()["conflicts"]
        allowed = min(job.effort, self._turn)
        self._sat.conf_budget(-1 if allowed == math.inf else max(int(allowed), 1))
        satisfiable: bool | None = self._sat.solve_limited(assumed, expect_interrupt=True)
        spent = self._sat.accum_stats()["conflicts"] - before + CALL_EFFORT
        job.effort, self._turn = job.effort - spent, self._turn - spent
        return satisfiable

    def _trimmed_core(self, job: Job) -> list[int]:
        core = self._sat.get_core() or []
        while len(core) > 2 and self._call(job, core) is False:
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
                limits.append((ITotalizer([-literal for literal in core], 1, self._lattice.count), 1))
                self._absorb(limits[-1][0], len(limits[-1][0].cnf.clauses))
            for counter, limit in limits:
                if counter.ubound < limit < len(counter.lits):
                    counter.increase(limit, self._lattice.count)
                    self._absorb(counter, counter.nof_new)
                if limit < len(counter.lits):
                    at_most = -counter.rhs[limit]
                    self._counters[at_most] = counter, limit
                    weights[at_most] = weights.get(at_most, 0) + weight

    def _absorb(self, counter: ITotalizer, new_clauses: int) -> None:
        self._sat.append_formula(counter.cnf.clauses[len(counter.cnf.clauses) - new_clauses :])
        self._lattice.count = max(self._lattice.count, counter.top_id)
