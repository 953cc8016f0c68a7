"""The loss that counts a pair's tests once: its exports, tables, explanations, probabilities and clashes."""

import math
import random
from dataclasses import replace
from itertools import combinations

import brute
import clingo
import numpy as np
import pandas as pd
import pytest
from backends import reasoner
from pysat.examples.rc2 import RC2
from pysat.formula import WCNF

import dsep_engine as dsep
from dsep_engine.engine import Reasoner
from dsep_engine.graphs.mixed import Graph
from dsep_engine.simulate import adaptation_task, sample, simulate
from dsep_engine.values.errors import InputError
from dsep_engine.values.facts import Fact, Facts
from dsep_engine.values.statements import Adjacent, Ancestor, Confounded, Edge, Separated

ABC = ("a", "b", "c")


def soft_problem(seed):
    facts, _, _, queries = brute.random_problem(seed, ABC, once=True)
    return facts.select(np.isfinite(facts.weight)), queries


def table(*rows, header="x,y,given,p"):
    return pd.DataFrame([row.split(",") for row in rows], columns=header.split(","))


def test_a_pair_pays_for_one_test():
    tests = [Fact("a", "b", (), True, 3, once=True), Fact("a", "b", ("c",), True, 2, once=True)]
    tests += [Fact("a", "c", (), False, 5, once=True), Fact("a", "c", ("b",), False, 4, once=True)]
    solver = Reasoner(Facts.of(tests))
    graphs = [[], ["a -> c"], ["a -> c", "b -> c"], ["a -> c", "a -> b"], ["a -> b"]]
    assert [solver.loss(Graph.of(edges, ABC)) for edges in graphs] == [5, 0, 0, 3, 8]


@pytest.mark.parametrize("seed", range(6))
def test_exports_have_the_optimum_of_brute_force_and_overruled_facts_add_up(seed):
    facts, _ = soft_problem(seed)
    graphs, solver = brute.all_graphs(ABC), Reasoner(facts)
    losses = graphs.losses(facts)
    control = clingo.Control(["--warn=none"])
    control.add(solver.export(".lp"))
    control.ground()
    control.solve()
    with RC2(WCNF(from_string=solver.export(".wcnf"))) as maxsat:
        maxsat.compute()
        assert maxsat.cost == sum(control.statistics["summary"]["costs"]) == round(losses.min() * 1000)
    for (edges, confounded), loss in random.Random(seed).sample([*zip(graphs.graphs, losses, strict=True)], 20):
        graph = Graph.of([*(Edge(*pair) for pair in edges), *(Confounded(*pair) for pair in confounded)], ABC)
        assert facts.weight[graph.overrules(facts)].sum() == pytest.approx(loss)


@pytest.mark.parametrize("seed", range(6))
def test_the_reasons_for_a_verdict_entail_it(seed):
    (facts, queries), graphs = soft_problem(seed), brute.all_graphs(ABC)
    for explanation in dsep.Engine(facts).query_all(queries, explain=True).explanations:
        assert explanation.complete
        if (answer := explanation.answer).verdict != "open":
            allowed = np.all([graphs.truth(part.statement) for part in explanation.reasons], axis=0)
            assert (graphs.truth(answer.statement)[allowed] == (answer.verdict == "proved")).all()


@pytest.mark.parametrize("seed", range(4))
def test_the_default_solver_agrees_with_the_lattice_on_data(seed):
    if seed % 2:
        task = adaptation_task(4, rows=300, seed=seed)
        facts = dsep.run_tests(task.data, context=task.context, target="Y", shift="C1").facts
    else:
        facts = dsep.run_tests(simulate(6, rows=300, density=3, seed=seed).data).facts
    queries = [brute.random_statement(random.Random(number), facts.variables) for number in range(15)]
    assert reasoner("auto", facts).answer(queries) == reasoner("sat", facts).answer(queries)


@pytest.mark.parametrize("graph", ["admg", "dag", "cyclic"])
@pytest.mark.parametrize("seed", range(4))
def test_what_is_inferred_about_confounded_contexts_holds_on_the_lattice(seed, graph):
    names = tuple("abcde")[: 4 + seed % 2]
    facts = brute.random_problem(seed, names, names[:-2], once=True)[0]
    facts = facts.select(facts.once)
    queries = [Separated.pair("a", names[-1], given) for given in brute.subsets(names[1:-1])]
    ours, lattice = (reasoner(each, facts, graph=graph, probabilities=False) for each in ("ancestral", "sat"))
    assert ours.answer(queries) == lattice.answer(queries)


def test_verdicts_alone_are_those_of_the_exact_confidences():
    facts = dsep.run_tests(simulate(6, rows=300, density=3, seed=1).data)
    quick, exact = (dsep.Engine(facts, exact=exact).discover() for exact in (False, True))
    assert all(answer.exact for answer in exact)
    assert [answer.verdict for answer in quick] == [answer.verdict for answer in exact]
    assert all(a.bounds[0] <= b.confidence <= a.bounds[1] for a, b in zip(quick, exact, strict=True))


def test_idle_variables_do_not_add_to_a_confidence():
    data = np.random.default_rng(0).normal(size=(1000, 8))
    few, many = (dsep.run_tests(data[:, :count]) for count in (3, 8))
    for facts in (few, many):
        own = facts.weight[(facts.x == 0) & (facts.y == 1)].max()
        assert -own <= dsep.Engine(facts).query("X1 -- X2").bounds[1] < 0


def test_an_independence_weighs_by_its_power():
    def weight(rows, noise):
        data = sample(Graph.of(["a -> b", "b -> c"]), rows=rows, seed=1)
        data["b"] += data["a"] / noise
        data["c"] += data["a"] / noise * np.polyfit(data["b"] - data["a"] / noise, data["c"], 1)[0]
        facts = dsep.run_tests(data, test="gaussian").facts
        return facts.weight[facts.independent].max()

    assert weight(50, 1) <= 1 < weight(300, 1) < weight(10_000, 1)
    assert weight(300, 0.01) < weight(300, 1)


def test_passes_that_are_no_commoner_than_near_misses_seldom_refute_an_adjacency():
    rng = np.random.default_rng(0)
    data = rng.normal(size=(2000, 8)) @ (np.eye(8) + np.triu(rng.normal(0, 0.25, (8, 8)), 1))  # all pairs are adjacent
    facts = dsep.run_tests(data)
    pairs = [Adjacent(*pair) for pair in combinations(facts.variables, 2)]
    assert len(set(facts.pair_numbers()[facts.independent])) > 10
    assert sum(answer.verdict == "refuted" for answer in dsep.Engine(facts, exact=False).query_all(pairs)) <= 1


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.ind"])
def test_a_written_table_keeps_which_rows_count_once(tmp_path, name):
    tested = dsep.run_tests(simulate(4, seed=2).data).facts
    facts = Facts.of([*tested, Fact("X1", "X2", (), True, 0.25), Fact("X3", "X4", (), False)], tested.variables)
    dsep.write_facts(facts, tmp_path / name)
    assert sorted(dsep.read_facts(tmp_path / name), key=str) == sorted(facts, key=str)
    assert list(dsep.read_facts(facts.to_pandas())) == list(facts)
    assert facts.once.tolist() == [True] * len(tested) + [False, False]


def test_p_values_count_once_unless_the_published_rule_is_named_and_stated_weights_add_up():
    rows = ("a,b,,0.5,,", "a,b,c,0.5,,", "a,c,,0.5,true,2", "a,c,b,,true,3")
    frame = table(*rows, header="x,y,given,p,independent,weight")
    default, published = dsep.read_facts(frame), dsep.read_facts(frame, weights="p")
    assert default.once.tolist() == [True, True, False, False] and not published.once.any()
    assert dsep.Engine(default).query("a -- b").confidence == -default.weight[:2].max()
    assert dsep.Engine(published).query("a -- b").confidence == pytest.approx(-2 * math.log(10), abs=0.002)
    assert dsep.Engine(default).query("a -- c").confidence == dsep.Engine(published).query("a -- c").confidence == -5
    with pytest.raises(InputError, match="later release"):
        dsep.read_facts(frame.assign(dsep_counted="twice"))


@pytest.mark.parametrize("seed", range(4))
def test_probabilities_are_those_of_listing_every_graph(seed):
    (facts, queries), graphs = soft_problem(seed), brute.all_graphs(ABC)
    queries += [Ancestor("a", "b"), Confounded("a", "c"), Separated.pair("a", "b", ["c"], ["c"])]
    odds = [[16, 4], [6, 1]]  # those of docs/concepts.md, for three variables
    prior = [
        math.prod(odds[(x, y) in edges or (y, x) in edges][(x, y) in shared] for x, y in ("ab", "ac", "bc"))
        for edges, shared in graphs.graphs
    ]
    weight = np.where(facts.independent, 0.5 * facts.weight + 1.5, 1.1 * facts.weight)
    posterior = prior * np.exp(-graphs.losses(replace(facts, weight=np.where(facts.once, weight, facts.weight))))
    expected = [posterior @ graphs.truth(query) / posterior.sum() for query in queries]
    found = [answer.probability for answer in Reasoner(facts).answer(queries)]
    assert found == pytest.approx(expected, abs=0.06)
    assert found[::-1] == [answer.probability for answer in Reasoner(facts).answer(queries[::-1])]


def test_only_hard_input_makes_a_probability_certain():
    engine = dsep.Engine(dsep.read_facts(table("a,b,,1e-80", "a,c,,0.5")), assume="not a -> c")
    assert engine.query("a -> c").probability == 0 < 0.99 < engine.query("not a _||_ b").probability < 1
    assert dsep.Engine(Facts.of([Fact("a", "b", (), True, 2)])).query("a -- b").probability is None


def test_an_assumption_that_overrules_a_strong_test_is_named_first():
    facts = dsep.read_facts(table("x,y,,1e-80", "x,y,z,1e-30", "x,z,,1e-9"))
    engine = dsep.Engine(facts, assume=["not x -- y", "not z -> x"])
    for result in (engine.discover(), engine.query_all(["x -- z"]), engine.best_graph(), engine.relatives("x")):
        first = repr(result).split("\n\n")[0]
        assert "not x -- y" in first and "1e-30" in first and "z -> x" not in first
        assert [each["statement"] for each in result.to_dict()["clash"]["blamed"]] == ["not x -- y"]
    assert dsep.Engine(facts).discover().to_dict()["clash"] is None


def test_tests_that_no_graph_meets_are_shown_with_the_loss():
    strong = [f"{pair},{given},1e-30" for pair, other in (("a,b", "c"), ("b,c", "a")) for given in ("", other)]
    found = dsep.Engine(dsep.read_facts(table(*strong, "a,c,,0.9", "a,c,b,1e-30", "a,c,,1e-12"))).discover()
    clash = found.to_dict()["clash"]
    assert clash["loss"] == sum(fact["weight"] for fact in clash["overruled"]) > 0 and not clash["blamed"]
    assert "The tests conflict" in repr(found) and clash["overruled"][0]["statement"] == "a _||_ c"
    # A chain or a collider meets one of these two, and so pays nothing for the pair. The other is still named.
    both = dsep.Engine(dsep.read_facts(table(*strong, "a,c,,0.9", "a,c,b,0.9"))).discover().to_dict()["clash"]
    assert both["loss"] == 0 and [fact["p"] for fact in both["overruled"]] == [pytest.approx(0.9)]


def test_a_cause_needs_the_greater_margin_unless_one_is_chosen_or_the_table_predates_it(tmp_path):
    data = sample(Graph.of(["a -> c", "b -> c", "c -> d"]), rows=2000, seed=0)
    tested = dsep.run_tests(data).facts
    facts = replace(tested, weight=np.where(tested.independent, 2.0, tested.weight))
    asked = ["c ~> d", "not c ~> d", "c ~> d or not a -- b", "c ~> d and not a -- b", "d ~> c", "a -- b"]

    def verdicts(facts, **options):
        dsep.write_facts(facts, tmp_path / "t.csv")
        engine = dsep.Engine(dsep.read_facts(tmp_path / "t.csv"), exact=False, verify=True, **options)
        return [answer.verdict for answer in engine.query_all(asked)]

    assert verdicts(facts) == ["open", "open", "proved", "open", "refuted", "refuted"]
    uniform = ["proved", "refuted", "proved", "proved", "refuted", "refuted"]
    assert verdicts(facts, min_confidence=1) == verdicts(replace(facts, raised_margin=0.0)) == uniform
    assert verdicts(facts, assume="c ~> d @ 0.1") == verdicts(tested) == uniform


def test_an_edge_against_its_own_test_needs_the_greater_margin():
    tests = [Fact("a", "b", (), False, 20), Fact("a", "b", ("c",), True, 3), Fact("b", "c", (), True, 1)]
    tests += [Fact("b", "c", ("a",), False, 20), Fact("a", "c", (), False, 2), Fact("a", "c", ("b",), False, 2)]
    facts = replace(Facts.of(tests), once=True, min_confidence=1.0, raised_margin=2.5)
    found = dsep.Engine(facts).query_all(["b -- c", "a -- c"])
    losses, truth = brute.all_graphs(ABC).losses(facts), brute.all_graphs(ABC).truth(Adjacent("b", "c"))
    assert (found[0].confidence, found[0].verdict) == (losses[~truth].min() - losses[truth].min(), "open")
    assert found[0].confidence == 2 and found[1].verdict == "proved"
    assert dsep.Engine(facts, min_confidence=1).query("b -- c").verdict == "proved"


def test_a_separation_is_not_proved_against_its_own_firm_rejection():
    def rows(first):
        for x, y in combinations("abcde", 2):
            for given in brute.subsets(sorted(set("abcde") - {x, y})):
                yield f"{x},{y},{';'.join(given)},{first if (x, y, *given) == ('a', 'b') else 0.6},10000"

    doubted, firm = (dsep.read_facts(table(*rows(p), header="x,y,given,p,rows")) for p in (0.03, 0.0009))
    assert dsep.Engine(doubted).query("a _||_ b").verdict == "proved"
    assert dsep.Engine(firm).query("a _||_ b").verdict == "open"


@pytest.mark.parametrize("weights", ["once", "p"])
def test_exact_confidences_stop_early_unless_all_are_asked_for(weights, monkeypatch):
    monkeypatch.setattr("dsep_engine.engine.reasoner.EXACT_SECONDS", 0)
    world = simulate(4, interventions=2, seed=1)
    facts = dsep.run_tests(world.data, domain=world.domain, do=world.do, test="gaussian", weights=weights)
    usual, every = (dsep.Engine(facts, probabilities=False, all_exact=flag).discover() for flag in (False, True))
    assert [answer.verdict for answer in usual] == [answer.verdict for answer in every]
    assert all(answer.exact for answer in every) and not all(answer.exact for answer in usual)


@pytest.mark.parametrize("interventions", [0, 1])
def test_workers_that_share_goals_and_give_way_reach_the_confidences_of_clingo(interventions, monkeypatch):
    for name, value in {"HEAD_START": 0, "TURN": 100, "PATIENCE": 2, "AIMS": 0, "MOVES": 0}.items():
        monkeypatch.setattr(f"dsep_engine.solvers.guided.{name}", value)
    world = simulate(5 - interventions, interventions=interventions, density=3, rows=300, seed=2)
    facts = dsep.run_tests(world.data, domain=world.domain, do=world.do, test="gaussian", weights="once")
    ours, clingo = (dsep.Engine(facts, probabilities=False, jobs=3, solver=name).discover() for name in ("auto", "asp"))
    assert [answer.bounds for answer in ours] == [answer.bounds for answer in clingo]
    assert all(answer.exact for answer in ours)
