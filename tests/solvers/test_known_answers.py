"""The modes behind the headline figures, on simulated tables whose optima bcause proved."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from backends import cache_kernels
from click.testing import CliRunner

import dsep_engine as dsep
from dsep_engine.cli import main
from dsep_engine.simulate import simulate
from dsep_engine.solvers import lp, refuting, work_queue

CASES = Path(__file__).parents[1] / "cases"
OPTIMA = {"n8-0": 708.865, "n9-1": 1168.148, "n10-3": 421.448}
RELEASED = json.loads((CASES / "released.json").read_text())


@pytest.mark.parametrize("case", OPTIMA)
def test_known_optima(case):
    cache_kernels()
    assert least_loss(dsep.read_facts(CASES / f"{case}.csv.gz"), jobs=1) == (OPTIMA[case],) * 2


def clashing_facts():
    """Five variables whose tests contradict each other so much that the searches must branch."""
    facts = dsep.read_facts(CASES / "n8-0.csv.gz")
    facts, rng = facts.over(facts.variables[:5]), np.random.default_rng(1)
    cache_kernels()
    return replace(facts, independent=rng.random(len(facts)) < 0.5, weight=rng.uniform(1, 3, len(facts)), details={})


def least_loss(facts, **options):
    return dsep.Engine(facts, **options).best_graph().bounds


def test_workers_that_share_a_tree_reach_the_same_optimum(monkeypatch):
    facts, shared, add = clashing_facts(), [], work_queue.WorkQueue.add
    monkeypatch.setattr(lp, "SLICE", 1)  # or conflict learning would finish first
    monkeypatch.setattr(work_queue.WorkQueue, "wants_work", lambda queue: True)
    monkeypatch.setattr(work_queue.WorkQueue, "add", lambda queue, *args: (shared.append(args[0]), add(queue, *args)))
    monkeypatch.setattr("dsep_engine.solvers.branching.SLICE", 20_000)
    assert least_loss(facts, jobs=3) == least_loss(facts, solver="asp")
    assert any(shared)


def test_a_full_clause_store_loses_nothing(monkeypatch):
    facts, statuses, refute = clashing_facts(), [], refuting.refute
    monkeypatch.setattr(refuting, "SPARE_CLAUSES", 50)
    monkeypatch.setattr(refuting, "refute", lambda *args: statuses.append(refute(*args)) or statuses[-1])
    assert least_loss(facts, jobs=1) == least_loss(facts, solver="asp")
    assert refuting.FULL in statuses


@pytest.mark.parametrize("name", RELEASED)
def test_tables_of_the_first_release_keep_their_answers(name):
    command, *options = RELEASED[name]["command"]
    reply = json.loads(CliRunner().invoke(main, [command, str(CASES / f"{name}.gz"), *options, "--json"]).stdout)
    found = {answer["statement"]: [answer["verdict"], answer["confidence"]] for answer in reply["answers"]}
    assert found == RELEASED[name]["answers"]


@pytest.mark.parametrize(
    ("size", "weights", "statement", "strategy"),
    [
        (4, "p", "X1 ~> X2", "asp"),
        (4, "once", "X1 ~> X2", "ancestral"),
        (6, "p", "X1 ~> X2", "full lattice"),
        (5, "p", "X1 _||_ X2 | do(X3)", "full lattice"),
        (5, "once", "{X3} adjusts X1 ~> X2", "ancestral"),
        (13, "p", "X1 ~> X2", "sparse lattice"),
        (13, "p", "X1 _||_ X2 | do(X3)", "annealing"),
    ],
)
def test_a_result_names_its_strategy(size, weights, statement, strategy, monkeypatch):
    cache_kernels()
    monkeypatch.setattr("dsep_engine.solvers.portfolio.CLINGO_SECONDS", 60)
    monkeypatch.setattr("dsep_engine.solvers.compilation.warmed_up", lambda: False)
    facts = dsep.run_tests(simulate(size, seed=4).data, test="gaussian", weights=weights).facts
    engine = dsep.Engine(facts, jobs=1, exact=False, probabilities=False, time_limit=1)
    assert engine.query_all([statement]).to_dict()["strategies"] == [strategy]
