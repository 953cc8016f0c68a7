"""The one interface of all solvers, and the way to run them against a clock."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from dsep_engine.solvers.bounds import ANY_GRAPH, Job
from dsep_engine.solvers.problem import INFINITE, Problem

GRACE_SECONDS = 1.0


class Solver(ABC):
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.busy = threading.Lock()

    @abstractmethod
    def work(self, job: Job, stop: threading.Event) -> None:
        """Record graphs and lower bounds in `job.bounds` until no goal is pending, or `stop` is set."""

    def interrupt(self) -> None:  # noqa: B027
        """Break out of a long library call. Called from another thread, after `stop` is set."""


class GroupSolver(Solver):
    """Settles many goals with few searches, by minimising over their disjunction.

    The best graph that meets any of them is exact for each that it meets, and a lower bound for the rest.
    """

    @abstractmethod
    def minimise(self, job: Job, group: list[int], stop: threading.Event) -> None:
        """Raise the group's common lower bound at least until it reaches the target of one of its goals."""

    def work(self, job: Job, stop: threading.Event) -> None:
        while (pending := job.pending()) and not stop.is_set():
            alone = ANY_GRAPH in pending
            self.minimise(job, [ANY_GRAPH] if alone else job.take(pending) if job.margin == INFINITE else pending, stop)


def race(
    solvers: Sequence[Solver],
    job: Job,
    seconds: float,
    tick: Callable[[], object] = bool,
    until: Callable[[], bool] = bool,
) -> None:
    """Run solvers side by side until one finishes, time is up, or `until` says so.

    They run in threads so that the clock and Ctrl-C are heard even while a library holds on, as in grounding.
    """
    stop = threading.Event()
    failures: list[BaseException] = []

    def run(solver: Solver) -> None:
        try:
            with solver.busy:  # an earlier run may still be winding down
                solver.work(job, stop)
        except BaseException as failure:
            failures.append(failure)
        stop.set()

    threads = [threading.Thread(target=run, args=(solver,)) for solver in solvers]
    end = time.monotonic() + seconds
    try:
        for thread in threads:
            thread.start()
        while (left := end - time.monotonic()) > 0 and not stop.wait(min(left, 0.05)) and not until():
            tick()
    finally:
        stop.set()
        end = time.monotonic() + GRACE_SECONDS
        for solver, thread in zip(solvers, threads, strict=True):
            while thread.is_alive() and time.monotonic() < end:
                thread.join(0.001)
                if thread.is_alive():
                    solver.interrupt()
    if failures:
        raise failures[0]
