"""How threads share the goals and subtrees of branch and cut."""

import math
import threading
from collections import Counter, defaultdict

from dsep_engine.solvers.bounds import ANY_GRAPH, Job
from dsep_engine.solvers.branching import Branch
from dsep_engine.solvers.cnf import Lattice
from dsep_engine.solvers.encoding import Encoding
from dsep_engine.solvers.kernels.rules import Rules
from dsep_engine.solvers.problem import INFINITE, Problem

FIRST_PATIENCE = 128  # slices, after which a hard group lets the others go first
WIDE_GAP = 0.02  # of the weight of all independences; on simulated tables faces seldom leave more


class WorkQueue:
    """What the workers share: the encoding, and the branches that remain for each group of goals.

    A verdict job is one tree for all its goals. Exact losses take a tree for each set of goals with equal targets.
    """

    def __init__(self, problem: Problem, kind: type[Encoding] = Lattice) -> None:
        self.problem, self._kind = problem, kind
        self.lock = threading.RLock()
        self.lattice: Encoding | None = None
        self._rules: tuple[tuple[int, int], Rules] | None = None
        self._run: threading.Event | None = None
        self.is_dense = False  # whether faces alone were slow to bound the best graph
        self.least_wait, self._passes = 2.0 ** (problem.n - 6), int(problem.cost[~problem.hard].clip(0).sum())

    def open(self, job: Job, stop: threading.Event) -> tuple[Encoding, Rules]:
        """The encoding with the job's goals in it, and its rules as they stand now."""
        with self.lock:
            lattice = self.lattice = self.lattice or self._kind(self.problem)
            if self._run is not stop and not stop.is_set():  # a stopped worker must not reset a later run
                self._run, self.idle = stop, set[int]()
                self._waiting: list[Branch] = []
                self._setbacks: Counter[int] = Counter()
                self._unfinished: dict[tuple[int, ...], list[Branch]] = {}
                with lattice.lock:
                    for goal in job.goals:
                        lattice.literal(job.bounds.goals[goal])
            with lattice.lock:
                lattice.flush()
                version = lattice.count, len(lattice.blocks)
                if not self._rules or self._rules[0] != version:
                    self._rules = version, Rules.of(lattice)
            return lattice, self._rules[1]

    def take(self, job: Job) -> Branch | None:
        with self.lock:
            if self._waiting:
                return self._waiting.pop()
            if not (groups := self._untaken(job)):
                return None
            group = tuple(groups[min(groups)])
            self._unfinished[group] = [Branch(group, [], min(map(job.bounds.lower, group)))]
            return self._unfinished[group][0]

    def _untaken(self, job: Job) -> dict[tuple[int, int], list[int]]:
        """The groups that nobody works on, by how often they were set aside and then by target."""
        taken = {goal for group in self._unfinished for goal in group}
        groups = defaultdict(list)
        sign = -1 if self.problem.small else 1  # what is learnt from conflicts is kept only while targets fall
        for goal in job.pending():
            if goal not in taken:
                groups[self._setbacks[goal], sign * job.target(goal) if job.margin == INFINITE else 0].append(goal)
        return groups

    def sets_aside(self, job: Job, branch: Branch, slices: int, stop: threading.Event) -> bool:
        """Give up a dragging tree for now if others wait, so that a time-out leaves only the hard goals inexact."""
        with self.lock:
            setbacks = self._setbacks[branch.group[0]]
            if self._run is not stop or slices != FIRST_PATIENCE * 16**setbacks or ANY_GRAPH in branch.group:
                return False
            if self._unfinished[branch.group] != [branch] or not any(key[0] <= setbacks for key in self._untaken(job)):
                return False
            del self._unfinished[branch.group]
            self._setbacks.update(branch.group)
            return True

    def wait_for_cubes(self, job: Job, branch: Branch) -> float:
        """After how many slices a tree starts again with cuts on cubes, which make each step several times dearer."""
        assert self.lattice
        if branch.cubes or not (self.lattice.has_cubes and (self.is_dense or ANY_GRAPH in branch.group)):
            return math.inf
        wide = max(map(job.target, branch.group)) - branch.bound > WIDE_GAP * self._passes
        return self.least_wait * (1 if wide else 12)

    def add(self, branch: Branch | None, stop: threading.Event) -> None:
        with self.lock:
            if branch and self._run is stop:
                self._unfinished[branch.group].append(branch)
                self._waiting.append(branch)

    def wants_work(self) -> bool:
        return len(self.idle) > len(self._waiting)

    def report(self, job: Job, branch: Branch, stop: threading.Event) -> None:
        """Prove what all of the group's branches have reached. A finished branch has an infinite bound."""
        with self.lock:
            if self._run is stop:
                bound = min(each.bound for each in self._unfinished[branch.group])
                job.prove(branch.group, bound)
                if bound == INFINITE:
                    del self._unfinished[branch.group]
