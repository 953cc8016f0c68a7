import random
from functools import cache

import brute
import pytest
from backends import QuickGraphs, back_ends, check_random_problem, reasoner

from dsep_engine.values.classes import GRAPH_CLASSES
from dsep_engine.values.errors import Contradiction
from dsep_engine.values.facts import Facts

ABC = ("a", "b", "c")


@pytest.mark.parametrize("interventions", [False, True])
@pytest.mark.parametrize("graph_class", GRAPH_CLASSES)
def test_three_variables(graph_class, interventions):
    for seed in range(36):
        check_random_problem(seed, ABC, graph_class, interventions, once=seed >= 25)


def test_four_variables():
    listing = cache(QuickGraphs)
    for seed in range(17):
        check_random_problem(seed, (*ABC, "d"), "dag", listing=listing, once=seed >= 12)


@pytest.mark.parametrize("graph_class", ["admg", "dag", "cyclic"])
def test_two_variables(graph_class):
    for seed in range(10):
        check_random_problem(seed, ("a", "b"), graph_class)


@pytest.mark.parametrize("back_end", ["auto", "asp", "ancestral", "branching"])
def test_adjustment_sets(back_end):
    graphs = brute.all_graphs(ABC)
    for seed in range(20):
        facts, assumptions, _, _ = brute.random_problem(seed, ABC, interventions=seed % 2, once=seed % 3 == 0)
        rng = random.Random(seed)
        queries = [brute.random_statement(rng, ABC, adjustment=True) for _ in range(12)]
        losses = graphs.losses(facts, assumptions)
        if losses.min() < float("inf"):
            answers = reasoner(back_end, facts, assume=assumptions).answer(queries)
            assert [each.confidence for each in answers] == [graphs.confidence(losses, query) for query in queries]


def bounds(back_end, graph, facts, assumptions, jci, queries):
    try:
        answers = reasoner(back_end, facts, assume=assumptions, jci=jci, graph=graph).answer(queries)
        return [answer.bounds for answer in answers]
    except Contradiction:
        return None


@pytest.mark.parametrize("graph", ["admg", "cyclic"])
@pytest.mark.parametrize("seed", [*range(9), 10])
def test_back_ends_agree_on_five_variables_in_any_order(seed, graph):
    names = tuple("abcde")
    facts, *rest = brute.random_problem(seed, names, names[: seed % 3], most_facts=30, once=seed >= 8)
    expected = bounds("walks" if seed < 8 else "sat", graph, facts, *rest)
    rng = random.Random(seed)
    for back_end in back_ends(graph) if seed < 8 else ("auto", "ancestral"):
        shuffled = Facts.of(rng.sample(list(facts), len(facts)), rng.sample(names, 5), facts.context)
        assert bounds(back_end, graph, shuffled, *rest) == expected
