"""Least losses under conditions, with certain bounds and a witness for each."""

SOLVERS = ("auto", "asp", "sat")


def warm_up() -> None:
    """Load, and the first time compile, everything that the solvers use, so that no later call waits for it."""
    import threading
    from dataclasses import replace

    import numpy as np

    from dsep_engine.solvers import compilation
    from dsep_engine.solvers.ancestral import Ancestral
    from dsep_engine.solvers.bounds import ANY_GRAPH, Bounds, Job
    from dsep_engine.solvers.branching import Branch, BranchAndCut
    from dsep_engine.solvers.chains import draw, sample_of
    from dsep_engine.solvers.lp import LpWorker
    from dsep_engine.solvers.problem import Problem
    from dsep_engine.solvers.sampling import prior, sample, shares
    from dsep_engine.solvers.sat import SatSolver
    from dsep_engine.solvers.work_queue import WorkQueue
    from dsep_engine.values.budget import Budget
    from dsep_engine.values.facts import Fact, Facts
    from dsep_engine.values.statements import Edge

    clashing = [Fact("a", "b", (), True, 1), Fact("a", "b", ("c",), False, 2), Fact("a", "c", (), True, 3)]
    problem, once = Problem(Facts.of(clashing)), Problem(replace(Facts.of(clashing), once=True))
    shares(once, sample(once, prior(3, with_target=False), None, Budget()), [Edge("a", "c")])
    compilation.mark_sampler()  # small problems need no more
    queue, job, stop = WorkQueue(problem), Job(Bounds(problem), [ANY_GRAPH]), threading.Event()
    list(BranchAndCut(*queue.open(job, stop)).slices(job, Branch((ANY_GRAPH,), [], 0)))
    LpWorker(queue, 0).work(Job(Bounds(problem), [ANY_GRAPH, ANY_GRAPH ^ 1]), stop)
    SatSolver(once, Ancestral).work(Job(Bounds(once), [ANY_GRAPH]), stop)
    noise = np.random.default_rng(0).normal(size=(2, 9))
    draw(sample_of(noise, np.arange(2), 0 * noise, np.ones(9), *np.zeros((2, 2, 2))), Budget(), 1, tasks=1)
    compilation.mark_compiled()
