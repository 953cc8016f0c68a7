"""The real causal-learn, pgmpy and pydot: their output goes in, and ours loads in them."""

import json

import numpy as np
import pandas as pd
import pytest

from dsep_engine.formats import read_facts, read_graph, write_graph
from dsep_engine.graphs.marks import MarkedEdge, MarkedGraph
from dsep_engine.graphs.mixed import Graph

TRUTH = Graph.of(["a -> c", "b -> c", "c -> d"], "abcd")
PAG = MarkedGraph(("a b", "c", "d"), (MarkedEdge("a b", "c", "circle", "arrow"), MarkedEdge("c", "d", "tail", "arrow")))


@pytest.fixture(scope="module")
def data():
    a, b, c, d = np.random.default_rng(1).normal(size=(4, 800))
    return pd.DataFrame({"a": a, "b": b, "c": a + b + c, "d": a + b + c + d})


def test_causal_learn_results_go_in(data, saved, capsys):
    from causallearn.search.ConstraintBased.PC import pc

    found = pc(data.to_numpy(), verbose=True, show_progress=False, node_names=list(data))
    log, cache = saved(capsys.readouterr().out, "log.txt"), saved(json.dumps(found.test.pvalue_cache), "cache.json")
    tests = sum(";" in key for key in found.test.pvalue_cache)
    for facts in (read_facts(found), *(read_facts(source, names=list(data)) for source in (found.test, cache, log))):
        assert len(facts) == tests
        assert not TRUTH.contradicts(facts).any()
    for source in (found, found.G, saved(str(found.G))):
        assert read_graph(source) == TRUTH
    assert read_graph(found.G.graph, format="causal-learn", names=list(data)) == TRUTH


def test_our_graphs_load_in_causal_learn(tmp_path):
    from causallearn.utils.TXT2GeneralGraph import txt2generalgraph

    write_graph(PAG, tmp_path / "pag.txt")
    write_graph(PAG, tmp_path / "pag.csv", format="causal-learn")
    loaded = txt2generalgraph(str(tmp_path / "pag.txt"))
    assert sorted(map(str, loaded.get_graph_edges())) == ["a%20b o-> c", "c --> d"]
    assert (pd.read_csv(tmp_path / "pag.csv", index_col=0).to_numpy() == loaded.graph).all()


def test_pgmpy_results_go_in_and_our_graphs_load(data, saved, tmp_path):
    pytest.importorskip("pgmpy")
    from pgmpy.base import DAG
    from pgmpy.metrics import ImpliedCIs

    write_graph(TRUTH, tmp_path / "graph.dagitty")
    dag = DAG.from_dagitty(filename=str(tmp_path / "graph.dagitty"))
    assert set(dag.edges) == {("a", "c"), ("b", "c"), ("c", "d")}
    table, implied = ImpliedCIs(ci_test="pearsonr", show_progress=False).evaluate(data, dag), dag.get_independencies()
    files = (saved(text, f"{place}.txt") for place, text in enumerate((table.to_csv(), str(table), str(implied))))
    for source in (table, implied, *files):
        facts = read_facts(source)
        assert len(facts) == 3
        assert facts.independent.all()
        assert not TRUTH.contradicts(facts).any()
    assert set(read_graph(dag.to_dagitty()).edges) == set(TRUTH.edges)
    assert str(read_graph(DAG([("u", "a"), ("u", "b")], latents={"u"}))) == "a <-> b"


def test_our_dot_loads_in_pydot(tmp_path):
    import pydot

    write_graph(Graph.of(['"a"" -> x; //" -> b']), tmp_path / "graph.dot")
    (edge,) = pydot.graph_from_dot_file(tmp_path / "graph.dot")[0].get_edges()
    assert (edge.get_source(), edge.get_destination()) == ('"a\\" -> x; //"', '"b"')
