"""The default back end on the lattice: annealing finds the graphs, and branch and cut proves them best."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, cycle, islice

from dsep_engine.solvers.base import Solver
from dsep_engine.solvers.bounds import ANY_GRAPH, Job
from dsep_engine.solvers.branching import SLICE, Branch, BranchAndCut
from dsep_engine.solvers.encoding import Outdated
from dsep_engine.solvers.kernels.rules import Rules
from dsep_engine.solvers.local import Annealer
from dsep_engine.solvers.problem import INFINITE, SMALL
from dsep_engine.solvers.refuting import Refuter
from dsep_engine.solvers.work_queue import WorkQueue

HEAD_START = 0.03  # seconds for the first worker alone: most small jobs end sooner than another could set up
RARELY = 32  # on large dense problems, conflict learning gets one turn in up to so many
PROBE_FROM = 256  # slices; from then on, each doubling brings a short search for each goal
IDLE_SECONDS = 0.002


class LpWorker(Solver):
    def __init__(self, queue: WorkQueue, number: int) -> None:
        super().__init__(queue.problem)
        self._queue, self._number = queue, number
        self._seeds = count(number, 1000)
        # Small problems with interventions suit now one search and now the other, so the last winner gets more turns.
        self._rarely = self._oftenest = 1 if self.problem.n <= SMALL else RARELY
        self._rules: Rules | None = None
        self._search: BranchAndCut | None = None
        self._annealer: Annealer | None = None

    def work(self, job: Job, stop: threading.Event) -> None:
        if self._number and stop.wait(HEAD_START):
            return
        queue = self._queue
        self._catch_up(job, stop)
        self._begin(job, stop)
        while not stop.is_set() and job.pending():
            if branch := queue.take(job):
                self._explore(job, branch, stop)
            else:
                queue.idle.add(self._number)
                self._rest(job, stop)
                queue.idle.discard(self._number)

    def _catch_up(self, job: Job, stop: threading.Event) -> None:
        self._lattice, rules = self._queue.open(job, stop)
        if rules is not self._rules:
            self._rules, self._refuter = rules, Refuter(self._lattice, rules)
            self._searches: dict[bool, BranchAndCut] = {}

    def _begin(self, job: Job, stop: threading.Event) -> None:
        """Find a first graph, whose loss cuts the searches off."""
        if not (self._annealer and set(job.goals) <= set(self._annealer.goals)):
            self._annealer = Annealer(job.bounds, list(job.goals), next(self._seeds))
            if not self._number:
                self._annealer.run(job, ANY_GRAPH, min(self.problem.n**2, 80) << self.problem.n - 1, stop)
        if job.margin == INFINITE and len(job.goals) > 1 and not self._number:
            self._annealer.tour(job, 3 << self.problem.n, stop)
        self._annealer.report(job)

    def _rest(self, job: Job, stop: threading.Event) -> None:
        stop.wait(IDLE_SECONDS)

    def _improve(self, job: Job, branch: Branch, slices: int, stop: threading.Event) -> None:
        """Look for better graphs: near the relaxation, or else ever more rarely and for ever longer."""
        annealer, group = self._annealer, branch.group
        assert annealer
        if branch.cubes and ANY_GRAPH in group:  # then the relaxation is a better guide than chance
            if slices % 4 == 0 and self._search:
                annealer.polish(job, self._search.rounded(), 2000, stop)
        elif slices.bit_count() == 1:
            goal = group[0 if ANY_GRAPH in group else slices.bit_length() % len(group)]
            for turn in range(slices // 8 + 1):
                annealer.run(job, goal, min(slices, 8) * 1000, stop, afresh=(turn + slices.bit_length()) % 2 == 0)

    def _explore(self, job: Job, branch: Branch, stop: threading.Event) -> None:
        queue = self._queue
        self._improve(job, branch, 0, stop)
        for slices, _ in enumerate(self._renewed_slices(job, branch, stop), 1):
            queue.report(job, branch, stop)
            if stop.is_set() or not set(branch.group) & set(job.pending()):
                break
            if queue.sets_aside(job, branch, slices, stop):
                self._probe(job, branch.group, slices, stop)
                return
            if queue.wants_work() and self._search and queue.wait_for_cubes(job, branch) > queue.least_wait:
                queue.add(self._search.give_away(branch), stop)
            self._improve(job, branch, slices, stop)
            if slices.bit_count() == 1 and slices >= PROBE_FROM and not branch.path and len(branch.group) > 1:
                self._probe(job, branch.group, slices // 2, stop)
        if not stop.is_set():
            branch.bound = INFINITE
            queue.report(job, branch, stop)

    def _renewed_slices(self, job: Job, branch: Branch, stop: threading.Event) -> Iterator[None]:
        """Search the branch, from its start again whenever the encoding has had to grow."""
        while not stop.is_set():
            self._catch_up(job, stop)
            with suppress(Outdated):
                yield from self._slices(job, branch)
                return
            self._search, self._searches = None, {}
            yield

    def _slices(self, job: Job, branch: Branch) -> Iterator[None]:
        """Branch and cut, taking turns with conflict-driven search, which gets most time where it tends to win."""
        logical = self.problem.small or not self.problem.dense
        goals, tree, self._search = cycle(branch.group), None, None
        for turn in count():
            due = turn % self._rarely == self._rarely - 1 and (self._rarely < RARELY or not branch.cubes)
            if not branch.path and (logical or due):
                for goal in islice(goals, len(branch.group)):
                    if not self._refuter.attempt(job, goal, 3 * SLICE):
                        break
                    job.prove((goal,), INFINITE)
                else:
                    self._rarely = self._oftenest
                    return
            if turn >= self._queue.wait_for_cubes(job, branch):
                branch.cubes = self._queue.is_dense = True
                tree = branch.start = None
            if tree is None:
                self._search = self._searcher(branch.cubes)
                tree = self._search.slices(job, branch)
            if next(tree, True):
                self._rarely = min(2 * self._rarely, RARELY)
                return
            yield

    def _searcher(self, cubes: bool) -> BranchAndCut:
        assert self._rules
        if cubes not in self._searches:
            self._searches[cubes] = BranchAndCut(self._lattice, self._rules, cubes=cubes)
        return self._searches[cubes]

    def _probe(self, job: Job, group: tuple[int, ...], slices: int, stop: threading.Event) -> None:
        """While the shared tree drags on, give each goal a short search of its own: the costly ones fall at once."""
        assert self._rules
        search = BranchAndCut(self._lattice, self._rules, cubes=self._queue.is_dense)
        goals = [goal for goal in job.pending() if goal in group]
        if job.margin < INFINITE:
            goals = [goal for goal in goals if job.target(goal) < job.bounds.upper[goal]]
        for goal in goals:
            if stop.is_set():
                return
            branch, allowed = Branch((goal,), [], job.bounds.lower(goal)), slices // len(goals) + 1
            spent = allowed
            with suppress(Outdated):
                spent = sum(1 for _ in islice(search.slices(job, branch), allowed))
            job.prove((goal,), branch.bound if spent == allowed else INFINITE)
