"""One branch-and-cut search over the lattice, driven from Python in short slices."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from dsep_engine.graphs.mixed import Graph
from dsep_engine.solvers.bounds import Job
from dsep_engine.solvers.clauses import FALSE
from dsep_engine.solvers.cnf import Lattice
from dsep_engine.solvers.encoding import Encoding
from dsep_engine.solvers.kernels import tree as t
from dsep_engine.solvers.kernels.propagation import Assignment, decide, is_false, start_over, undo
from dsep_engine.solvers.kernels.relaxation import FIRST_STEP, NO_CUBES, Relaxation, load_rows
from dsep_engine.solvers.kernels.rules import EXHAUSTED, MODEL, PAUSED, Rules
from dsep_engine.solvers.problem import INFINITE
from dsep_engine.solvers.refuting import Refuter

SLICE = 500_000  # of effort, counted in row updates: about ten milliseconds


class Start(NamedTuple):
    """Where another worker's relaxation stood, with the same rules."""

    rules: Rules
    x: Any
    step: float
    names: Any
    duals: Any
    records: Any


@dataclass(eq=False)
class Branch:
    """The graphs in which all of `path` is true. Those that a goal of the group wants cost at least `bound`."""

    group: tuple[int, ...]
    path: list[int]
    bound: int
    cubes: bool = False  # whether it is searched with the cuts on cubes
    start: Start | None = None


class BranchAndCut:
    def __init__(self, lattice: Encoding, rules: Rules, *, cubes: bool = False) -> None:
        self._refuter = Refuter(lattice, rules)
        self._lattice, self._rules = lattice, rules
        cost, self._constant = lattice.objective(len(rules.use_start) - 1)
        steps, self._unions = NO_CUBES, np.zeros((0, 1), np.int32)
        if cubes and isinstance(lattice, Lattice):
            with lattice.lock:  # it may have grown past the rules
                steps, unions = lattice.cubes(), lattice.unions()
            steps = steps[(steps < 3 * len(rules.faces)).all(axis=(1, 2))]
            self._unions = unions[(unions < len(cost)).all(axis=1)]
        self._lp, self._cuts, self._cubes = Relaxation.of(rules, cost, steps)
        self._state = Assignment.empty(rules)
        self._feasible = start_over(rules, self._state, np.zeros(0, np.int64))
        self._root_size = int(self._state.size[0])
        self._tree = t.Tree.empty(self._lp)

    def _rules_out(self, literal: int) -> bool:
        """Whether propagation alone, before any search, shows that no graph makes the literal true."""
        return not self._feasible or is_false(self._state, literal)

    def slices(self, job: Job, branch: Branch) -> Iterator[None]:
        """Search the branch to its end, pausing after each slice with `branch.bound` brought up to date."""
        bounds, tree, state, group = job.bounds, self._tree, self._state, list(branch.group)
        literals = np.array([self._lattice.literal(bounds.goals[goal]) for goal in group])
        cases = np.array([self._lattice.cases(literal) for literal in literals], np.int64)
        if len(group) > 1 and job.margin < INFINITE:  # in one tree for all verdicts, the goals' cases would multiply
            cases[:] = FALSE
        goals = t.Goals(literals, np.zeros_like(literals), np.full_like(literals, t.ALIVE), cases, self._unions)
        undo(state, self._root_size)
        status = EXHAUSTED if any(map(self._rules_out, [1, *branch.path])) else PAUSED
        for literal in branch.path:
            decide(state, literal)
        tree.depth[0] = tree.loaded[0] = tree.rounds[0] = tree.retry_from[0] = 0
        tree.bound[0], tree.step[0] = branch.bound - self._constant, FIRST_STEP
        if (start := branch.start) and start.rules is self._rules:
            self._lp.x[:], tree.step[0] = start.x, start.step
            self._cubes.records[self._places(start.names)] = start.records
            load_rows(self._rules, self._lp, self._cuts, self._cubes, state.value, start.names, start.duals)
        while status != EXHAUSTED:
            targets = [job.target(goal) if bounds.lower(goal) < job.target(goal) else 0 for goal in group]
            goals.target[:] = np.minimum(targets, bounds.problem.ceiling) - self._constant
            status = t.search(self._rules, self._lp, self._cuts, self._cubes, state, tree, goals, SLICE)
            if status == MODEL:
                truth = self._lp.x > 0.5
                loss = self._constant + int(self._lp.cost @ truth)
                job.confirm(group, bounds.offer(self._lattice.graph(truth), loss))
            elif status == t.STUCK:
                self._hand_over(job, group, goals)
            if status in (PAUSED, t.STUCK):
                branch.bound = int(tree.bound[self._first_fork() - 1]) + self._constant
                yield

    def _hand_over(self, job: Job, group: list[int], goals: t.Goals) -> None:
        """Let conflict-driven search try the goals that are alive at this node, with all that is fixed here."""
        fixed = self._state.trail[self._root_size : self._state.size[0]]
        self._refuter.restrict(np.where(self._state.value[fixed], fixed, -fixed))
        failures = 0
        for place in np.flatnonzero(goals.dead_from == t.ALIVE).tolist():
            if self._refuter.attempt(job, group[place], 2 * SLICE):
                goals.dead_from[place] = self._tree.depth[0]
            elif (failures := failures + 1) == 2:
                return

    def give_away(self, branch: Branch) -> Branch | None:
        """Split off the largest part of the present search that has not been started."""
        tree, fork = self._tree, self._first_fork()
        if fork > tree.depth[0]:
            return None
        tree.last_child[fork] = True
        path = [*branch.path, *tree.decision[1:fork].tolist(), -int(tree.decision[fork])]
        parent = min(fork, t.SAVED_DEPTH) - 1
        names, duals = (
            saved[parent, : tree.saved_rows[parent]].copy() for saved in (tree.saved_names, tree.saved_duals)
        )
        records = self._cubes.records[self._places(names)]
        start = Start(self._rules, tree.saved_x[parent].copy(), tree.step[parent], names, duals, records)
        return replace(branch, path=path, start=start)

    def _places(self, names: Any) -> Any:
        """The records of those rows that are cuts on cubes."""
        places = names - len(self._lp.rows.present) + len(self._cubes.records)
        return places[places >= 0]

    def rounded(self) -> Graph:
        """A graph near the present point of the relaxation."""
        assert isinstance(self._lattice, Lattice)
        return self._lattice.rounded(self._lp.x)

    def _first_fork(self) -> int:
        """The least depth with a sibling still to visit, or one more than the present depth."""
        return int(np.append(self._tree.last_child[1 : self._tree.depth[0] + 1], 0).argmin()) + 1
