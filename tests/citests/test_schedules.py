"""Which statements are tested, on perfect and on sampled data, alone and on a cluster."""

from itertools import combinations

import joblib
import networkx as nx
import numpy as np
import pytest

from dsep_engine.citests import perfect_facts, run_tests
from dsep_engine.graphs.mixed import Graph
from dsep_engine.simulate import random_graph, simulate
from dsep_engine.values.errors import InputError


def claims(facts):
    return {(frozenset((fact.x, fact.y)), frozenset(fact.given), fact.independent) for fact in facts}


def separated_pairs(facts):
    return {frozenset((fact.x, fact.y)) for fact in facts.select(facts.independent)}


def test_small_problems_get_every_test():
    data = np.random.default_rng(0).normal(size=(100, 10))
    assert len(run_tests(data)) == 45 * 2**8
    assert len(run_tests(data, max_given=1)) == 45 * 9


def test_perfect_facts_agree_with_networkx():
    graph = random_graph(6, confounding=0, seed=1)
    dag = nx.DiGraph(graph.to_networkx())
    facts = perfect_facts(graph)
    assert len(facts) == 15 * 16
    assert all(fact.independent == nx.is_d_separator(dag, fact.x, fact.y, set(fact.given)) for fact in facts)


def test_perfect_facts_hide_the_target():
    graph = Graph.of(["C2 -> X1", "X1 -> Y", "X2 -> Y", "C1 -> X2", "C1 <-> C2"])
    facts = perfect_facts(graph, context=["C1", "C2"], target="Y", shift="C1")
    assert all("C1" in fact.given for fact in facts if "Y" in (fact.x, fact.y, *fact.given))
    assert not any({fact.x, fact.y} == {"C1", "C2"} for fact in facts)


@pytest.mark.parametrize("seed", range(3))
def test_the_adaptive_schedule_separates_every_separable_pair_of_a_sparse_dag(seed):
    graph = random_graph(30, density=2.5, confounding=0, seed=seed)
    joined = {frozenset((edge.x, edge.y)) for edge in graph.edges}
    assert separated_pairs(perfect_facts(graph)) == set(map(frozenset, combinations(graph.variables, 2))) - joined


def test_it_finds_a_large_separating_set_and_what_orients_it():
    middle = [f"M{place}" for place in range(12)]
    graph = Graph.of([*(f"{m} -> {end}" for m in middle for end in "AB"), "A -> C", "B -> C"])
    found = claims(perfect_facts(graph))
    assert (frozenset("AB"), frozenset(middle), True) in found
    assert (frozenset("AB"), frozenset([*middle, "C"]), False) in found
    assert all((frozenset("AB"), frozenset(middle) - {m}, False) in found for m in middle)


def test_it_tests_around_the_focus():
    graph = random_graph(20, seed=0)
    found = {claim[:2] for claim in claims(perfect_facts(graph, focus=["X1", "X7", "X13", "X20"]))}
    assert (frozenset(["X1", "X20"]), frozenset(["X7", "X13"])) in found


def test_it_ignores_the_order_of_the_variables():
    graph, frame, context = (
        getattr(simulate(14, contexts=2, rows=200, seed=2), a) for a in ("graph", "data", "context")
    )
    reordered = Graph.of(graph.edges, graph.variables[::-1])
    assert claims(perfect_facts(graph, focus=["X3"])) == claims(perfect_facts(reordered, focus=["X3"]))
    first, second = (run_tests(f, context=context, focus=["X3"]) for f in (frame, frame.iloc[:, ::-1]))
    assert claims(first) == claims(second)
    assert any("adaptively" in note for note in first.notes)


def test_input_past_a_limit_is_refused_with_the_option_that_helps():
    rng = np.random.default_rng(0)
    with pytest.raises(InputError, match="`variables=`"):
        len(run_tests(rng.normal(size=(10, 65))))
    with pytest.raises(InputError, match="2,001 columns"):
        run_tests(rng.normal(size=(10, 2001)))
    with pytest.raises(InputError, match="`max_given=`"):
        run_tests(rng.normal(size=(10, 30)), schedule="all")


def test_the_largest_number_of_variables_works():
    data = np.random.default_rng(0).normal(size=(200, 64))
    data[:, 62] += data[:, 63]
    data[:, 0] += data[:, 63]
    weights = {fact.given: fact.weight for fact in run_tests(data, weights="p") if (fact.x, fact.y) == ("X1", "X63")}
    assert weights["X64",] < 3 < 20 < weights[()]


def test_a_dask_cluster_takes_the_same_work():
    from distributed import Client

    simulation = simulate(4, contexts=1, rows=100)
    alone = run_tests(simulation.data, context=simulation.context)
    cluster = Client(n_workers=2, threads_per_worker=1, processes=False, dashboard_address=None)
    with cluster, joblib.parallel_config(backend="dask"):
        shared = run_tests(simulation.data, context=simulation.context, jobs=2)
        assert cluster.cluster.scheduler.n_tasks > 0
    np.testing.assert_allclose(shared.details["log_p"], alone.details["log_p"], atol=1e-9)
