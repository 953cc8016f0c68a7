"""Local search: good graphs for every goal, which bound the least losses from above."""

import threading
from itertools import count

import numpy as np

from dsep_engine.solvers.base import Solver
from dsep_engine.solvers.board import ANY_GRAPH, Board, Job
from dsep_engine.solvers.kernels.annealing import Walker, anneal
from dsep_engine.solvers.kernels.scoring import Shape
from dsep_engine.solvers.landscape import landscape, masks_of
from dsep_engine.solvers.problem import Problem

Q = dict(hot=0.5, warm=0.2, cold=0.01)
WORDS_PER_CALL = 20_000_000  # a fraction of a second, after which the clock is heard
CHECKED_GOALS = 600  # with more, the graphs of single goals only feed estimates, as checking each would take too long


class Annealer:
    def __init__(self, board: Board, goals: list[int], seed: int) -> None:
        self.board, self.goals = board, sorted({ANY_GRAPH, *goals})
        self._place = {goal: place for place, goal in enumerate(self.goals)}
        self._land = land = landscape(board.problem, [board.goals[goal] for goal in self.goals])
        n = board.problem.n
        self._walker = Walker(
            Shape(*np.zeros((5, n), np.int64)),
            land.required.copy(),
            np.zeros((2, *land.walks.source.shape), np.int64),
            np.array([min(board.upper[goal], land.penalty) for goal in self.goals]),
            np.zeros((len(self.goals), 2, n), np.int64),
            np.random.default_rng(seed).integers(1, 2**63, 1),
        )

    def run(self, job: Job, goal: int, moves: int, stop: threading.Event, *, afresh: bool = False) -> None:
        """Cool once, among graphs that meet the goal, from the best one known or from no edges."""
        land, walker = self._land, self._walker
        start = None if afresh else self.board.witness[goal]
        walker.accepted[:] = masks_of(start) if start and start.acyclic else land.required
        calls = moves * (land.walks.source.size + len(land.goals)) // WORDS_PER_CALL + 1
        hot = Q["warm" if start else "hot"]
        for call in range(calls):
            if not stop.is_set():
                heat = (hot * (Q["cold"] / hot) ** (step / calls) for step in (call, call + 1))
                anneal(land, walker, int(land.goals[self._place[goal]]), moves // calls + 1, *heat)
                if call % 4 == 3:
                    self.report(job)
        self.report(job)

    def report(self, job: Job) -> None:
        """Note every goal's least loss, and have the graphs checked that bring the job forward."""
        board, walker = self.board, self._walker
        few = len(self.goals) <= CHECKED_GOALS
        for place, (goal, loss) in enumerate(zip(self.goals, walker.best_loss.tolist(), strict=True)):
            if loss < self._land.penalty:
                board.seen[goal] = min(board.seen[goal], loss)
                if (few or goal == ANY_GRAPH) and loss < job.target(goal):
                    graph = board.problem.graph(*walker.best_graph[place].view(np.uint64))
                    board.offer(graph, loss, [goal] if few else None)


class LocalSearch(Solver):
    """Ever longer coolings: afresh, from the best graph, and for one goal at a time. It proves nothing by itself."""

    def __init__(self, problem: Problem, seed: int = 0) -> None:
        super().__init__(problem)
        self._rounds = count()
        self._seed = seed

    def work(self, job: Job, stop: threading.Event) -> None:
        annealer, every_bound = None, Job(job.board, job.goals)
        while (pending := job.pending()) and not stop.is_set():
            turn = next(self._rounds)
            annealer = annealer or Annealer(job.board, list(job.goals), 1000 * turn + self._seed)
            moves = 100 * self.problem.n << min(turn // 2, 8)
            annealer.run(every_bound, ANY_GRAPH, moves, stop, afresh=turn % 4 == 2)
            for step in range(min(len(pending), 4)):
                annealer.run(every_bound, pending[(4 * turn + step) % len(pending)], moves // 8, stop)
