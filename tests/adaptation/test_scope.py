import json
import os
import signal
import subprocess
import sys
import time

import joblib
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from backends import cache_kernels
from click.testing import CliRunner

import dsep_engine as dsep
from dsep_engine.citests.scope import NeighbourSearch
from dsep_engine.cli import main


def random_system(rng, count):
    """C and D are contexts, tuples are latent, and nothing but a missing edge keeps C from Y."""
    names = [f"v{place}" for place in range(count)]
    names[rng.integers(count // 2, count)] = "Y"
    graph = nx.DiGraph([("contexts", "C"), ("contexts", "D")])
    graph.add_nodes_from(names)
    for first, second in zip(*np.triu_indices(count, 1), strict=True):
        pair = names[first], names[second]
        if rng.random() < (0.45 if pair[1] == "Y" else 0.2):
            graph.add_edges_from([(pair, name) for name in pair] if rng.random() < 0.15 else [pair])
    graph.add_edges_from((c, name) for c in "CD" for name in names if name != "Y" and rng.random() < 0.3)
    return graph, names


def oracle(graph):
    return lambda questions: np.array([-50.0 * (not nx.is_d_separator(graph, x, y, set(z))) for x, y, z in questions])


def test_dropping_variables_never_makes_an_edge_from_the_shift_to_the_target():
    rng, outcomes = np.random.default_rng(0), set()
    for case in range(60):
        graph, names = random_system(rng, 11)
        scope = NeighbourSearch(oracle(graph), names, "CD", 0.05).for_transfer(
            "Y", "C", (), 3 + case % 3, pooled=case % 2 == 0
        )
        bridged = nx.has_path(graph.subgraph(set(graph) - set(scope.kept) - {"D"} | {"Y"}), "C", "Y")
        assert scope.mediators or not bridged
        outcomes.add((nx.has_path(graph, "C", "Y"), bool(scope.mediators)))
    assert outcomes >= {(True, True), (True, False), (False, False)}


def test_of_columns_that_make_each_other_needless_enough_are_kept():
    def ask(questions):
        """Any two of a, b and c tell the third. Only c seems to add to the other two, by chance."""
        return np.array([-50.0 * (y == "c" or len(given & {*"abc"}) < 2) for _, y, given in questions])

    assert NeighbourSearch(ask, [*"abcY"], "C", 0.05)._blanket("Y") == ["a", "c"]


def test_a_variable_that_could_not_be_tested_is_not_cleared():
    scout = NeighbourSearch(lambda questions: np.full(len(questions), np.nan), [*"abcdY"], "C", 0.05)
    scope = scout.for_transfer("Y", "C", (), 3, pooled=False)
    assert {*scope.kept, *scope.mediators} == {*"abcdY"}


def wide(noise=12, causes=1, rows=500, seed=0):
    """site -> each cause -> Y -> effect <- site, and Y -> sign. Y is hidden at the last site."""
    rng, site = np.random.default_rng(seed), np.repeat([0, 1, 2], rows)
    columns = {f"cause{at}": rng.normal((-1) ** at * np.array([0, 1.5, 0.7])[site]) for at in range(causes)}
    y = sum(columns.values()) + rng.normal(size=len(site))
    columns |= {"effect": y + 2 * site + rng.normal(size=len(site)), "sign": y + rng.normal(size=len(site))}
    columns |= {f"n{at}": rng.normal(size=len(site)) for at in range(noise)}
    order = rng.permutation(len(site))
    return pd.DataFrame(columns | {"site": site, "Y": np.where(site == 2, np.nan, y)}).iloc[order]


def sets_of(data, **options):
    return dsep.Engine(dsep.run_tests(data, domain="site", target="Y"), exact=False, **options).separating_sets()


@pytest.mark.parametrize("noise", [12, 150])
def test_a_wide_table_is_solved_among_the_variables_that_matter(noise):
    found = sets_of(wide(noise))
    assert set(found.best) == {"cause0", "sign"}
    scope = found.to_dict()["answers"][0]["scope"]
    assert {"Y", "cause0", "effect", "site_2"} <= set(scope) and len(scope) <= 10
    assert repr(found).startswith("If being in site 2 does not change Y directly, then a predictor of Y from")


def test_mediators_that_find_no_room_leave_nothing_proved(tmp_path):
    study = dsep.run_tests(wide(0, causes=10), domain="site", target="Y")
    found = dsep.Engine(study, exact=False, time_limit=30).separating_sets(backtest=False)
    assert not found.proved and found.mediators and "found no room" in found.words("conclusion")
    dsep.write_facts(study, tmp_path / "facts.csv")
    assert not dsep.Engine(dsep.read_facts(tmp_path / "facts.csv"), exact=False, time_limit=30).separating_sets().proved


def test_the_written_facts_give_the_verdicts_of_the_data(tmp_path):
    study = dsep.run_tests(wide(), domain="site", target="Y")
    dsep.write_facts(study, tmp_path / "facts.csv")
    direct, stored = (
        {answer.statement: answer.verdict for answer in dsep.Engine(source, exact=False).separating_sets()}
        for source in (study, dsep.read_facts(tmp_path / "facts.csv"))
    )
    assert "proved" in direct.values() and direct.items() <= stored.items()


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda d: d.sign.mask((d.site == 2) & (d.index % 10 > 0)), "nearly empty in the target domain"),
        (lambda d: d.sign.mask(d.site == 2, 1.5), "constant in the target domain"),
        (lambda d: d.sign.mask(d.site == 2), "no values in the target domain"),
        (lambda d: (d.sign > 0).astype(str).mask((d.site == 2) & (d.index % 4 > 0), "new"), "categories that no"),
    ],
)
def test_features_that_the_target_domain_cannot_use_are_never_chosen(spoil, fault):
    found = sets_of(wide().assign(sign=spoil))
    assert fault in found.unusable["sign"] and not any("sign" in answer.given for answer in found)
    assert "sign" not in found.choose("all")[0]


def test_categories_nested_in_the_domain_are_left_out():
    data = wide(0).assign(town=lambda d: "town " + (d.site * 10 + d.index % 10).astype(str))
    study = dsep.run_tests(data, domain="site", target="Y")
    assert "town" not in study.variables and any("Left out town" in note for note in study.notes)


def chain_among_noise(noise):
    rng = np.random.default_rng(0)
    a, b, *others = rng.normal(size=(noise + 2, 1000))
    x = a + b + rng.normal(size=1000)
    m = x + rng.normal(size=1000)
    return pd.DataFrame({"a": a, "b": b, "x": x, "m": m, "y": m + rng.normal(size=1000)} | dict(enumerate(others)))


def test_queries_on_a_table_past_the_limit_of_a_solve():
    engine = dsep.Engine(dsep.run_tests(chain_among_noise(65)), exact=False)
    answers = engine.query_all(["x ~> y", "y ~> x", "x -> y", "x -> m", "a _||_ y | x"])
    assert [answer.verdict for answer in answers] == ["proved", "refuted", "refuted", "proved", "proved"]
    assert all(set(answer.statement.names()) <= set(answer.scope) for answer in answers)
    assert [len(answer.scope) <= 10 for answer in answers] == [True, True, True, False, True]
    with pytest.raises(dsep.InputError, match="limit of 64"):
        engine.best_graph()


def test_an_edge_denied_in_the_whole_table_is_not_denied_among_a_few():
    study = dsep.run_tests(chain_among_noise(70))
    basis = dsep.Engine(study, assume=["not x -> y", "not y ~> a"], exact=False).query_all(["a ~> y"]).basis
    assert [str(each) for each in basis.assumptions] == ["not y ~> a"]
    assert any("Left out 1 assumption" in note for note in basis.notes)


def test_a_dask_cluster_gives_the_same_answers():
    from distributed import Client

    def everything():
        local = dsep.Engine(dsep.run_tests(chain_among_noise(70))).query_all(["x ~> y", "a ~> m"])
        study = dsep.run_tests(wide(0, rows=200), domain="site", target="Y")
        sets = dsep.Engine(study).separating_sets(backtest=True)
        return [(a.statement, a.bounds) for a in (*local, *sets)], sets.backtest

    alone = everything()
    with Client(n_workers=2, threads_per_worker=1, processes=False, dashboard_address=None) as cluster:
        with joblib.parallel_config(backend="dask"):
            assert everything() == alone
        assert cluster.cluster.scheduler.n_tasks > 0


def test_tests_that_time_did_not_reach_give_no_fact_and_are_counted(tmp_path):
    wide(3).to_csv(tmp_path / "d.csv", index=False)
    arguments = ["separate", str(tmp_path / "d.csv"), "--domain", "site", "--target", "Y", "--time-limit", "0"]
    reply = json.loads(CliRunner().invoke(main, [*arguments, "--json"]).stdout)
    assert reply["facts"] == 0 and reply["best"] is None and "no time left" in " ".join(reply["notes"])


def test_ctrl_c_among_the_tests_keeps_those_that_finished():
    calls = []

    def test(x, y, given):
        calls.append(given.shape[1])
        if len(calls) == 60:
            raise KeyboardInterrupt
        return 0.5

    study = dsep.run_tests(wide(3).drop(columns=["site", "Y"]), test=test)
    assert 0 < len(study) < 60 and calls == sorted(calls) and "no time left" in " ".join(study.notes)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGTERM to catch")
def test_sigterm_gets_the_answers_so_far_and_leaves_nothing_behind(tmp_path):
    wide(6, rows=1000).drop(columns=["site", "Y"]).to_csv(tmp_path / "d.csv", index=False)
    command = [sys.executable, "-m", "dsep_engine", "query", "d.csv", "n0 ~> n1", "--test", "kernel", "--json"]
    process = subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    process.stderr.readline()  # how the table was read, which comes just before the tests
    time.sleep(1)
    process.send_signal(signal.SIGTERM)
    assert json.loads(process.communicate()[0])["interrupted"]
    assert [path.name for path in tmp_path.iterdir()] == ["d.csv"]


def test_a_very_long_table_is_tested_on_a_sample_that_keeps_small_domains_whole():
    data = wide(0, rows=40_000)
    data = data[(data.site < 2) | (data.index % 400 == 0)]
    study = dsep.run_tests(data, domain="site", target="Y")
    assert study.samples[0].domains.counts() == {"0": 24_950, "1": 24_950, "2": 100}
    assert len(study.data.rows) == 80_100 and any("a sample of 50,000" in note for note in study.notes)


@pytest.mark.parametrize("columns", [None, 9])
def test_a_problem_that_drags_is_replaced_by_a_smaller_one(monkeypatch, columns):
    cache_kernels()
    monkeypatch.setattr("dsep_engine.adaptation.separate._PATIENCE", {True: 0, False: 0})
    data = wide(4, causes=4)
    found = sets_of(data[[*data.columns.drop(["Y", "site"])[: columns and columns - 3], "Y", "site"]])
    assert len(found.basis.variables) <= 7 and "so this one has fewer" in " ".join(found.basis.notes)
    assert "unknown" not in {answer.verdict for answer in found}
