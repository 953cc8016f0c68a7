"""Each back end on its own, and a check of all of them against brute force."""

import math
import random
from contextlib import suppress
from functools import cache

import brute
import numpy as np
import pytest

from dsep_engine.engine import Reasoner
from dsep_engine.graphs.mixed import Graph
from dsep_engine.solvers import warm_up
from dsep_engine.solvers.ancestral import Ancestral
from dsep_engine.solvers.asp import AspSolver
from dsep_engine.solvers.base import Solver
from dsep_engine.solvers.branching import Branch, BranchAndCut
from dsep_engine.solvers.encoding import Outdated
from dsep_engine.solvers.large import LargeWorker
from dsep_engine.solvers.problem import INFINITE
from dsep_engine.solvers.sat import SatSolver
from dsep_engine.solvers.sparse import SparseLattice
from dsep_engine.solvers.work_queue import WorkQueue
from dsep_engine.values.errors import Contradiction
from dsep_engine.values.statements import Confounded, Edge, Junction, Not

LATTICE_BACK_ENDS = ("asp", "sat", "auto", "ancestral", "branching", "cubes", "walks", "lazy walks")
SPARSE_BACK_ENDS = ("sparse", "sparse alone")


class BranchingAlone(Solver):
    """Branch and cut with no help from annealing or conflict learning."""

    def __init__(self, problem, cubes=False):
        super().__init__(problem)
        self.cubes = cubes

    def work(self, job, stop):
        group, (lattice, rules) = tuple(job.pending()), WorkQueue(self.problem).open(job, stop)
        search = BranchAndCut(lattice, rules, cubes=self.cubes and lattice.has_cubes)
        search._hand_over = lambda *_: None
        list(search.slices(job, Branch(group, [], 0)))
        job.prove(group, INFINITE)


class SparseAlone(Solver):
    """Branch and cut on the sparse lattice, which must then find every graph by refining it."""

    def work(self, job, stop):
        queue, group = WorkQueue(self.problem, SparseLattice), tuple(job.pending())
        while job.pending():
            with suppress(Outdated):
                list(BranchAndCut(*queue.open(job, stop)).slices(job, Branch(group, [], 0)))
                job.prove(group, INFINITE)


def back_ends(graph_class, interventions=False):
    lacking = {"ancestral"} if graph_class == "cyclic-linear" else set()
    lacking |= {"walks"} if interventions or lacking else set()  # which is what "asp" then uses
    sparse = SPARSE_BACK_ENDS * (graph_class in ("admg", "dag") and not interventions)
    return tuple(name for name in LATTICE_BACK_ENDS + sparse if name not in lacking)


ALONE = {
    "sparse": lambda problem: LargeWorker(WorkQueue(problem, SparseLattice), 0),
    "sparse alone": SparseAlone,
    "ancestral": lambda problem: SatSolver(problem, Ancestral),
    "branching": BranchingAlone,
    "cubes": lambda problem: BranchingAlone(problem, cubes=True),
    "walks": lambda problem: AspSolver(problem, lattice=False),
    "lazy walks": lambda problem: AspSolver(problem, lattice=False, lazy=True),
}


def reasoner(back_end, facts, **options):
    if back_end in ("auto", "ancestral", "branching", "cubes", *SPARSE_BACK_ENDS):
        cache_kernels()
    result = Reasoner(facts, solver="asp" if back_end in ALONE else back_end, **options)
    result.portfolio._head_start = 0  # or clingo would settle these small problems for `auto`
    if back_end in ALONE:
        result.portfolio.named = ALONE[back_end](result._problem)
    return result


cache_kernels = cache(warm_up)


class QuickGraphs(brute.AllGraphs):
    """Lists the graphs as brute force does, but reads them by direct separation, which other tests hold to NetworkX."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.read = [
            Graph.of([*(Edge(*e) for e in edges), *(Confounded(*c) for c in confounded)], self.names)
            for edges, confounded in self.graphs
        ]

    def truth(self, statement):
        if isinstance(statement, Not | Junction):
            return super().truth(statement)
        if statement not in self._truths:
            self._truths[statement] = np.array([graph.holds(statement) for graph in self.read])
        return self._truths[statement]


def check_random_problem(seed, names, graph_class, interventions=False, listing=brute.all_graphs, skip=(), once=False):
    context = names[: random.Random(seed).choice([0, 0, 1, 2])]
    facts, assumptions, jci, queries = brute.random_problem(seed, names, context, interventions, 4 * len(names), once)
    graphs = listing(names, graph_class, context if graph_class == "dag" else ())
    losses = graphs.losses(facts, assumptions, jci)
    for back_end in back_ends(graph_class, interventions):
        if back_end in skip or (once and back_end in SPARSE_BACK_ENDS):
            continue
        solver = reasoner(back_end, facts, assume=assumptions, jci=jci, graph=graph_class, jobs=1)
        if losses.min() == math.inf:
            with pytest.raises(Contradiction):
                solver.best_graph()
            continue
        expected = [(graphs.confidence(losses, query),) * 2 for query in queries]
        assert [answer.bounds for answer in solver.answer(queries)] == expected, (seed, back_end)
        assert solver.best_graph().bounds == (round(losses.min(), 3),) * 2, (seed, back_end)
