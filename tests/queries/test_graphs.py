import random
from itertools import combinations, permutations

import pytest
from brute import all_graphs, random_problem, separated, subsets, with_latents

import dsep_engine as dsep
from dsep_engine import Engine, Fact, Facts


def written(edges, arcs):
    return [*(f"{a} -> {b}" for a, b in edges), *(f"{a} <-> {b}" for a, b in arcs)]


@pytest.mark.parametrize(("names", "cyclic", "trials"), [("ABCDE", False, 80), ("ABCD", True, 20)])
def test_markov_equivalence_agrees_with_every_separation(names, cyclic, trials):
    rng, outcomes = random.Random(0), set()
    questions = [(x, y, given) for x, y in combinations(names, 2) for given in subsets(set(names) - {x, y})]
    for _ in range(trials):
        pairs = rng.sample(list(permutations(names, 2) if cyclic else combinations(names, 2)), rng.randint(4, 6))
        # Graphs on one skeleton that differ in one edge's kind are the hard ones to tell apart.
        cut = rng.randint(2, len(pairs) - 1)
        first, second = (pairs[:cut], pairs[cut:]), (pairs[: cut + 1], pairs[cut + 1 :])
        truths = [[separated(with_latents(names, *graph), *q, True) for q in questions] for graph in (first, second)]
        result = dsep.markov_equivalent(written(*first), written(*second))
        assert bool(result) == (truths[0] == truths[1])
        outcomes.add(bool(result))
        if not result:
            witness = (*result.witness.left, *result.witness.right, result.witness.given)
            holding = [separated(with_latents(names, *graph), *witness, True) for graph in (first, second)]
            assert holding == [result.holds_in == 1, result.holds_in == 2]
    assert outcomes == {True, False}


def test_a_discriminating_path_tells_graphs_with_the_same_v_structures_apart():
    shared = ["X -> Q", "Q <-> V", "Q -> Y"]
    assert not dsep.markov_equivalent([*shared, "V -> Y"], [*shared, "V <-> Y"])


def test_among_the_best_agrees_with_brute_force():
    names = ("A", "B", "C")
    facts, brute = random_problem(3, names)[0], all_graphs(names)
    losses, engine = brute.losses(facts), Engine(facts)
    checks = [engine.check(written(*graph)) for graph in brute.graphs]
    assert [check.loss for check in checks] == pytest.approx(losses)
    assert [check.among_best for check in checks] == list(losses < losses.min() + 1e-6)


def test_a_graph_outside_the_class_is_not_among_the_best():
    check = Engine(Facts.of([Fact("A", "B", independent=False)]), graph="dag").check(["A <-> B"])
    assert check.among_best is False
    assert "outside the class" in " ".join(repr(check).split())


def test_a_graph_with_a_misspelt_variable_is_refused():
    with pytest.raises(dsep.InputError, match="Did you mean 'dose'"):
        Engine(Facts.of([Fact("dose", "pain")])).check(["dosee -> pain"])
