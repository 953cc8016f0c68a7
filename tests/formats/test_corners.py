"""Less common forms that other tools write, and slips in them."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from causallearn.search.ConstraintBased.PC import pc

from dsep_engine.formats import load_table, read_facts, read_graph, read_input, read_knowledge, write_facts, write_graph
from dsep_engine.values.errors import InputError

CHAIN = np.random.default_rng(0).normal(size=(900, 3)).cumsum(axis=1)


def statements(facts):
    return [str(fact.statement) for fact in facts]


def test_flags_on_nodes():
    assert repr(read_graph("dag { h [l]; h -> x; h -> y }")) == "x <-> y"
    assert read_graph("digraph { u [latent=True]; m [latent=False]; u -> a; a -> m }").variables == ("m", "a")
    graph = nx.DiGraph([("a", "m")])
    graph.nodes["m"]["latent"] = "False"
    assert repr(read_graph(graph)) == "a -> m"


def test_pcalgs_conservative_rule_tests_the_ends_of_a_triple(saved):
    log = "x= 1  y= 2  S=  : pval = 1e-9\nTriple: 1 2 3 and sepset by skelet: 2\na: S =   - pval = 1e-5\n"
    facts = read_facts(saved(log + "c: S = 2  - pval = 0.4\n"), names="a,b,c")
    assert statements(facts) == ["not a _||_ b", "not a _||_ c", "a _||_ c | b"]


@pytest.mark.parametrize("ending", ["p-value =\n0.7355", "p-value\n= 0.7355"])
def test_a_wrapped_bnlearn_printout(saved, ending):
    facts = read_facts(saved(f"data:  a ~ b | c\nsp-mi = 33.9, df = 39.8, {ending}\n"))
    assert facts.details["p"] == pytest.approx([0.7355], abs=1e-4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dag { c [s]; x -> c; y -> c }", "selection"),
        ('data:  a ~ b | data[, c("c", "d")]\ncor = 0.1, p-value = 0.6\n', "line 2: R printed the expression"),
        (
            "x,y,given,p,independent,weight\na,b,,0.3,true,1\na,c,b,0.0000,true,2\n",
            "line 3: .* contradicts the verdict",
        ),
        ("x,y,given,p,independent\na,c,b,0.93,false\n", "line 2: .* contradicts the verdict"),
        ("Independence accepted: a _||_ c | b p = 0.0000\n", "line 1: .* contradicts the verdict"),
    ],
)
def test_refused_with_the_cause(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_facts(saved(text))


def test_verdicts_from_a_stricter_level_are_stored_and_read_back(saved, tmp_path):
    facts = read_facts(saved("x,y,given,p,independent\na,b,,0.00001,true\n"), alpha=1e-6)
    write_facts(facts, path := tmp_path / "stored.csv")
    assert statements(read_facts(path)) == ["a _||_ b"]


def test_a_log_of_independences_says_what_it_lacks(saved):
    assert "cannot prove an edge" in read_facts(saved("Independence accepted: a _||_ c | b\tp = 0.4\n")).notes[0]


def test_a_mistyped_name_is_named(saved):
    [note] = read_facts(saved("x,y,given,p\ndose,pain,,0.01\ndose,age,,0.3\ndoes,pain,age,0.5\n")).notes
    assert "'does', in 1 row, may be a slip for 'dose'" in note


def test_an_empty_tier_of_tetrad_is_the_next_one(saved):
    knowledge = read_knowledge(saved("/knowledge\naddtemporal\n0- a\n2 b\n"), "ab")
    assert sorted(str(item.statement) for item in knowledge) == ["not a -> b", "not b -> a"]


def test_copies_of_a_fact_are_one_atom_with_their_sum(saved, tmp_path):
    facts = read_facts(saved("x,y,given,independent,weight\na,b,,true,2\nb,a,,true,2\na,b,,false,3\n"))
    write_facts(facts, path := tmp_path / "facts.ind")
    assert path.read_text().splitlines()[-2:] == ["indep(0,1,0,0,0,4000).", "dep(0,1,0,0,0,3000)."]


def test_a_matrix_keeps_names_as_they_are(tmp_path):
    write_graph(read_graph('dag { "2y" -> "a,b" }'), path := tmp_path / "matrix.csv", format="adjacency")
    assert [*pd.read_csv(path, index_col=0)] == ["2y", "a,b"]
    assert read_graph(path, format="adjacency").variables == ("2y", "a,b")


def test_live_objects():
    found = pc(CHAIN, show_progress=False)
    found.to_nx_graph()
    assert statements(fact for fact in read_facts(found.nx_graph) if fact.independent) == ["0 _||_ 2 | 1"]
    with pytest.raises(InputError, match="mvpc keeps no record"):
        read_facts(pc(CHAIN, indep_test="mv_fisherz", mvpc=True, show_progress=False))
    results = {"graph": np.array([[[""], ["-->"]], [["<--"], [""]]]), "sepsets": {((0, 0), 1): []}}
    assert repr(read_graph(results)) == "X1 -> X2"


def test_a_header_in_capitals_keeps_the_sample_size(tmp_path):
    for name, header in (("lower", "x,y,given,p,rows"), ("upper", "X,Y,GIVEN,P,ROWS")):
        (tmp_path / name).write_text(f"{header}\na,b,,0.6,100000\na,c,,0.5,30\n")
    lower, upper = (read_facts(tmp_path / name) for name in ("lower", "upper"))
    assert upper.details["rows"].tolist() == [100000, 30] and list(upper) == list(lower)


@pytest.mark.parametrize("read", [load_table, read_input])
def test_a_row_of_totals_is_refused_in_parquet_too(read, tmp_path):
    frame = pd.DataFrame({"site": ["a", "b", None, "Total"], "dose": pd.array([1, None, 2, 3], "Int64")})
    frame[:3].to_parquet(path := tmp_path / "data.parquet")
    assert len(read(path)) == 3
    frame.to_parquet(path)
    with pytest.raises(InputError, match="sums up"):
        read(path)
