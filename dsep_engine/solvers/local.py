"""Local search: good graphs for every goal, which bound the least losses from above."""

import math
import threading
import time
from collections import defaultdict
from itertools import count
from typing import Any

import numpy as np

from dsep_engine.graphs.mixed import Graph
from dsep_engine.solvers.base import Solver
from dsep_engine.solvers.bounds import ANY_GRAPH, Bounds, Job
from dsep_engine.solvers.kernels.annealing import LEAST_SCALE, anneal
from dsep_engine.solvers.problem import Problem
from dsep_engine.solvers.search_space import masks_of, search_space, walker_on

HOT, WARM, COLD = 0.5, 0.2, 0.01  # temperatures, as shares of the loss for each variable
REHEATS, SETTLED = (3000, 5000, 8000, 3000), 300  # temperatures in units of loss
WORDS_PER_CALL = 20_000_000  # a fraction of a second, after which the clock is heard
CHECKED_GOALS = 600  # with more, the graphs of single goals only feed estimates, as checking each would take too long


class Annealer:
    def __init__(self, bounds: Bounds, goals: list[int], seed: int) -> None:
        self.bounds, self.goals = bounds, sorted({ANY_GRAPH, *goals})
        self._place = {goal: place for place, goal in enumerate(self.goals)}
        self._space = space = search_space(bounds.problem, [bounds.goals[goal] for goal in self.goals])
        self._walker = walker_on(space, seed)
        self._walker.best_loss[:] = [min(bounds.upper[goal], space.penalty) for goal in self.goals]

    def run(self, job: Job, goal: int, moves: int, stop: threading.Event, *, afresh: bool = False) -> None:
        """Cool once, among graphs that meet the goal, from the best one known or from no edges."""
        self._aim(goal, moves, stop, afresh=afresh)
        self.report(job)

    def polish(self, job: Job, graph: Graph, moves: int, stop: threading.Event) -> None:
        """Cool once from this graph, as far as it is allowed."""
        self._walker.accepted[:] = masks_of(graph) & self._space.allowed | self._space.required
        self._cool(ANY_GRAPH, moves, WARM / 8, COLD / 4, stop)
        self.report(job)

    def tour(self, job: Job, moves: int, stop: threading.Event) -> None:
        """Cool once for each pending goal. Graphs are checked only at the end, since most are soon bettered."""
        for goal in job.pending():
            self._aim(goal, moves, stop)
        self.report(job)

    def _aim(self, goal: int, moves: int, stop: threading.Event, *, afresh: bool = False) -> None:
        walker, place, witness = self._walker, self._place[goal], self.bounds.witness[goal]
        start = masks_of(witness) if witness and witness.acyclic else None
        if walker.best_loss[place] < min(self.bounds.upper[goal], self._space.penalty):
            start = walker.best_graph[place]
        afresh = afresh or start is None
        walker.accepted[:] = self._space.required if afresh else start
        self._cool(goal, moves, HOT if afresh else WARM, COLD, stop)

    def reheat(self, moves: int, heat: int, stop: threading.Event) -> None:
        """Reheat the last graph and let it settle."""
        scale = max(int(self._walker.best_loss[0]), LEAST_SCALE) / self.bounds.problem.n
        self._cool(ANY_GRAPH, moves, max(heat / scale, WARM / 4), max(SETTLED / scale, COLD), stop)

    def _cool(self, goal: int, moves: int, hot: float, cold: float, stop: threading.Event) -> None:
        space = self._space
        calls = moves * (space.walks.source.size + len(space.goals)) // WORDS_PER_CALL + 1
        for call in range(calls):
            if not stop.is_set():
                heat = (hot * (cold / hot) ** (step / calls) for step in (call, call + 1))
                anneal(space, self._walker, int(space.goals[self._place[goal]]), moves // calls + 1, *heat)

    def report(self, job: Job) -> None:
        """Note every goal's least loss, and have the graphs checked that bring the job forward."""
        bounds, walker = self.bounds, self._walker
        few = len(self.goals) <= CHECKED_GOALS
        found: dict[Any, list[int]] = defaultdict(list)
        for place, (goal, loss) in enumerate(zip(self.goals, walker.best_loss.tolist(), strict=True)):
            if loss < self._space.penalty:
                bounds.seen[goal] = min(bounds.seen[goal], loss)
                if (few or goal == ANY_GRAPH) and loss < job.target(goal):
                    found[loss, *map(tuple, walker.best_graph[place].view(np.uint64).tolist())].append(goal)
        for (loss, *masks), goals in sorted(found.items()):
            if loss < max(map(job.target, goals)):
                bounds.offer(bounds.problem.graph(*masks), loss, goals if few else None)


class LocalSearch(Solver):
    """Reheats and cools over and over. It finds upper bounds and estimates, and proves nothing by itself."""

    def __init__(self, problem: Problem, seed: int) -> None:
        super().__init__(problem)
        self._turns, self._seed = count(), seed
        self._moves = 5 * problem.n**2
        self._annealer: Annealer | None = None

    def work(self, job: Job, stop: threading.Event) -> None:
        self.work_for(math.inf, job, stop)

    def aim(self, job: Job, goal: int, stop: threading.Event) -> None:
        """Look for a better graph for one goal."""
        assert self._annealer
        self._annealer.run(Job(job.bounds, job.goals), goal, self._moves, stop)

    def work_for(self, seconds: float, job: Job, stop: threading.Event) -> None:
        """Take at least one turn, and more until the seconds are spent."""
        every_bound, moves, end = Job(job.bounds, job.goals), self._moves, time.monotonic() + seconds
        if not (self._annealer and set(job.goals) <= set(self._annealer.goals)):
            self._annealer = Annealer(job.bounds, list(job.goals), self._seed)
            self._annealer.run(every_bound, ANY_GRAPH, 2 * moves, stop)
        annealer = self._annealer
        while (pending := job.pending()) and not stop.is_set():
            turn = next(self._turns)
            if turn % 32 == 31:
                self.aim(job, pending[turn // 32 % len(pending)], stop)
                annealer.run(every_bound, ANY_GRAPH, 4 * moves, stop, afresh=turn % 64 == 63)
            annealer.reheat(moves, REHEATS[turn % len(REHEATS)], stop)
            if turn % 8 == 0 or stop.is_set():
                annealer.report(every_bound)
            if time.monotonic() > end:
                return
