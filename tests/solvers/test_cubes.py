"""The cuts on cubes cut off no graph, and close the gap that faces leave."""

import threading
from dataclasses import replace

import numpy as np
import pytest
from backends import cache_kernels, reasoner
from pysat.solvers import Solver

import dsep_engine as dsep
from dsep_engine.simulate import random_graph, simulate
from dsep_engine.solvers import faces, work_queue
from dsep_engine.solvers.bounds import ANY_GRAPH, Bounds, Job
from dsep_engine.solvers.branching import Branch, BranchAndCut
from dsep_engine.solvers.kernels.cuts import extend
from dsep_engine.solvers.kernels.relaxation import FIRST_STEP, Relaxation, certify, relax, renew_rows
from dsep_engine.solvers.kernels.rules import FREE
from dsep_engine.solvers.problem import Problem
from dsep_engine.values.statements import Separated


def dense_facts(size, seed):
    """Many weak independences that no graph has together, as on real tables."""
    facts = dsep.run_tests(simulate(size, seed=seed).data, test="gaussian", weights="p", max_given=size - 2).facts
    rng = np.random.default_rng(seed)
    independent = rng.random(len(facts)) < 0.4
    cache_kernels()
    return replace(facts, independent=independent, weight=rng.uniform(1, 3, len(facts)), details={})


def opened(problem, *goals):
    bounds = Bounds(problem)
    job = Job(bounds, [ANY_GRAPH, *bounds.add(goals)])
    return work_queue.WorkQueue(problem).open(job, threading.Event())


@pytest.mark.parametrize("graph_class", ["admg", "cyclic"])
def test_every_graph_meets_every_cut(graph_class):
    problem = Problem(dense_facts(6, 0), graph_class=graph_class)
    a, b, c, *_ = problem.variables
    lattice, rules = opened(problem, Separated.pair(a, b, do=[c]))
    rng, free = np.random.default_rng(0), np.full(lattice.count + 1, FREE, np.int8)
    lp, cuts, cubes = Relaxation.of(rules, np.zeros(len(free), np.int64), lattice.cubes())
    free[0], rows, found = 0, lp.rows, []
    for _ in range(6):  # each leaves out another part of the moves, so that cuts of every size are violated
        lp.x[:] = rng.random(len(lp.x))
        lp.x[len(free) :] *= rng.random(len(lp.x) - len(free)) < rng.random() / 2
        rows.size[0], rows.present[:], cuts.stale[:], cuts.checked_x[:] = 0, False, False, lp.x
        renew_rows(rules, lp, cuts, cubes, free, 0.05)
        for row in np.flatnonzero(rows.name[: rows.size[0]] >= len(rows.present) - len(cubes.records)):
            entries = slice(*rows.start[row : row + 2])
            found.append((rows.variable[entries].copy(), rows.coefficient[entries].copy(), rows.bound[row]))
    assert (
        len(found) > 500 and max(variables.max() for variables, *_ in found) > cuts.places[len(cuts.places) // 2].max()
    )
    tight = 0
    with Solver(name="glucose4", bootstrap_with=lattice.new_clauses()) as sat:
        for seed in range(40):
            drawn = random_graph(6, density=1 + seed % 3, cyclic=not problem.acyclic, seed=seed)
            edges = problem.graph(drawn.parents, drawn.siblings).description().parts
            assert sat.solve([lattice.literal(part) for part in edges])
            extend(cuts, np.array([0, *(literal > 0 for literal in sat.get_model())], np.int8), lp.value)
            slack = np.array([lp.value[variables] @ weights - bound for variables, weights, bound in found])
            assert lp.value.max() == 1 and slack.min() >= 0
            tight += (slack == 0).sum()
    assert tight


def test_facets_with_moves_admit_exactly_the_valid_faces():
    coefficients, bounds = faces.facets_with_moves()
    points = np.arange(1 << 15)[:, None] >> np.arange(15) & 1
    admitted = points[(points @ coefficients.T >= bounds).all(axis=1)]
    assert set(map(tuple, admitted[:, :9])) == set(map(tuple, faces.patterns()))
    above = admitted[:, faces.ABOVE : faces.MOVE]
    assert (admitted[:, faces.MOVE :] == (1 - admitted[:, : faces.ABOVE]) * np.hstack([above, 1 - above])).all()


def test_a_lone_missing_edge_earns_one_separation():
    """Every other variable is then a collider between the pair or not, so it is in every separating set or in none."""
    facts = dense_facts(6, 0)
    lone = facts.x + facts.y == 1
    facts = replace(facts, independent=lone, weight=np.where(lone, 1.0, 20.0))
    lattice, rules = opened(Problem(facts))
    (cost, constant), bounds = lattice.objective(lattice.count + 1), []
    free = np.array([0, *[FREE] * lattice.count], np.int8)
    for steps in ((), (lattice.cubes(),)):
        (lp, *cuts), step = Relaxation.of(rules, cost, *steps), FIRST_STEP
        for _ in range(60):
            renew_rows(rules, lp, *cuts, free, 0.01)
            step = relax(lp, step)
        bound, shift = certify(lp)
        bounds.append((constant + (bound >> shift)) / 1000)
    assert bounds[0] <= 8 and 14.9 < bounds[1] <= 15


@pytest.mark.parametrize("seed", range(3))
def test_a_tree_that_drags_starts_again_with_cubes(seed, monkeypatch):
    monkeypatch.setattr("dsep_engine.solvers.lp.SLICE", 1)  # or conflict learning would finish first
    monkeypatch.setattr("dsep_engine.solvers.branching.SLICE", 20_000)
    facts = dense_facts(5, seed)
    solver = reasoner("auto", facts, jobs=2)
    assert solver.best_graph().bounds == dsep.Engine(facts, solver="asp").best_graph().bounds
    assert solver.portfolio._made["full lattice"][0][0][0]._queue.is_dense


def test_a_shared_branch_starts_from_the_relaxation_of_its_giver(monkeypatch):
    monkeypatch.setattr("dsep_engine.solvers.branching.SLICE", 20_000)
    facts = dense_facts(5, 1)
    job = Job(Bounds(Problem(facts)), [ANY_GRAPH])
    lattice, rules = work_queue.WorkQueue(job.bounds.problem).open(job, threading.Event())
    waiting, starts = [Branch((ANY_GRAPH,), [], 0, cubes=True)], []
    while waiting:
        search, branch = BranchAndCut(lattice, rules, cubes=True), waiting.pop()
        search._hand_over = lambda *_: None
        for _ in search.slices(job, branch):
            if len(starts) < 10 and (given := search.give_away(branch)):
                waiting.append(given)
                starts.append(given.start)
    assert job.bounds.upper[ANY_GRAPH] / 1000 == dsep.Engine(facts, solver="asp").best_graph().bounds[0]
    assert any(len(start.records) for start in starts)


def test_a_graphs_own_point_rounds_to_an_equivalent_graph():
    problem = Problem(dense_facts(6, 0))
    lattice, _ = opened(problem)
    with Solver(name="glucose4", bootstrap_with=lattice.new_clauses()) as sat:
        for seed in range(10):
            drawn = random_graph(6, density=2, seed=seed)
            graph = problem.graph(drawn.parents, drawn.siblings)
            assert sat.solve([lattice.literal(part) for part in graph.description().parts])
            rounded = lattice.rounded(np.array([0, *(literal > 0 for literal in sat.get_model())], np.float32))
            assert (problem.connected_rows(rounded) == problem.connected_rows(graph)).all()
