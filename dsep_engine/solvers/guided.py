"""The default back end for tests that count once: annealing finds the graphs, and cores prove them best."""

import threading
from collections import Counter
from functools import cache
from itertools import count

from dsep_engine.solvers.ancestral import Ancestral
from dsep_engine.solvers.bounds import ANY_GRAPH, Job
from dsep_engine.solvers.local import Annealer
from dsep_engine.solvers.problem import Problem
from dsep_engine.solvers.sat import SatSolver

MOVES = 10  # for each cubed variable
TURN, AIMS = 4000, 4  # so many conflicts, then so many runs of annealing


class GuidedSolver(SatSolver):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem, Ancestral)
        self._seeds, self._runs, self._turn = count(), Counter[int](), TURN

    def work(self, job: Job, stop: threading.Event) -> None:
        self._annealer = cache(lambda: Annealer(job.bounds, list(job.goals), next(self._seeds)))
        if not self._runs.keys() >= set(job.goals):
            for _ in range(2):
                self._anneal(job, ANY_GRAPH, stop)
            self._runs.update(dict.fromkeys(job.goals, 0))
        super().work(job, stop)

    def _between_turns(self, job: Job, group: list[int], stop: threading.Event) -> None:
        """Where clauses are slow to answer, what is missing is often a graph, which annealing finds sooner."""
        self._turn = TURN
        for _ in range(AIMS):
            if pending := set(job.pending()).intersection(group):
                self._anneal(job, min(pending, key=lambda goal: (self._runs[goal], job.bounds.upper[goal])), stop)

    def _anneal(self, job: Job, goal: int, stop: threading.Event) -> None:
        moves, afresh = MOVES * min(self.problem.n, 12) ** 3, self._runs[goal] % 3 == 2
        self._annealer().run(Job(job.bounds, job.goals), goal, moves, stop, afresh=afresh)
        self._runs[goal] += 1
