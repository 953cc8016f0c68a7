"""The default back end past the full lattice: proofs on the sparse one, taking turns with local search."""

import threading
import time

from dsep_engine.solvers.bounds import ANY_GRAPH, Job
from dsep_engine.solvers.branching import Branch
from dsep_engine.solvers.local import LocalSearch
from dsep_engine.solvers.lp import IDLE_SECONDS, LpWorker
from dsep_engine.solvers.work_queue import WorkQueue

EVEN_SHARE = 26  # at this many variables both get half the time; with more, proofs are rarer and estimates harder


class LargeWorker(LpWorker):
    """Local search supplies the graphs and, should time run out, the estimates."""

    def __init__(self, queue: WorkQueue, number: int) -> None:
        super().__init__(queue, number)
        self._local = LocalSearch(self.problem, number)
        self._ratio = (self.problem.n / EVEN_SHARE) ** 4
        self._owed = 0.0  # seconds, to local search

    def _begin(self, job: Job, stop: threading.Event) -> None:
        self._rest(job, stop)

    def _rest(self, job: Job, stop: threading.Event) -> None:
        self._local.work_for(IDLE_SECONDS, job, stop)
        self._since = time.monotonic()

    def _improve(self, job: Job, branch: Branch, slices: int, stop: threading.Event) -> None:
        now = time.monotonic()
        self._owed += (now - self._since) * self._ratio
        if not slices and not branch.path and ANY_GRAPH not in branch.group:
            self._local.aim(job, branch.group[0], stop)
        if self._owed > 0:
            self._local.work_for(self._owed, job, stop)
        self._since = time.monotonic()
        self._owed -= self._since - now
