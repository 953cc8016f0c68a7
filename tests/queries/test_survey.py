"""`discover` on tables too wide for one solve."""

import pytest

import dsep_engine as dsep
from dsep_engine.simulate import sample
from dsep_engine.solvers import warm_up

Y_SHAPE = ["A -> X", "B -> X", "X -> Y", "Y -> Z"]
CONFOUNDED = ["P -> Q", "Q <-> R", "S -> R"]
GRAPH = dsep.Graph.of([*Y_SHAPE, *CONFOUNDED, "U -> V"])


@pytest.fixture(scope="module")
def study():
    warm_up()
    return dsep.run_tests(sample(GRAPH, rows=4000, seed=2))


@pytest.fixture(scope="module")
def found(study):
    return dsep.Engine(study).discover()


def by_text(result):
    return {str(answer.statement): answer for answer in result}


def test_the_class_is_that_of_the_true_graph(found):
    assert sorted(map(str, found.pag.edges)) == sorted(
        ["A o-> X", "B o-> X", "X --> Y", "Y --> Z", "P o-> Q", "Q <-> R", "S o-> R", "U o-o V"]
    )
    assert "survey" in found.basis.strategies
    for answer in found:
        assert answer.verdict != "unknown"
        if answer.verdict != "open":
            assert GRAPH.holds(answer.statement) == (answer.verdict == "proved"), answer
            assert answer.reasons and set(answer.statement.names()) <= set(answer.scope)


def test_probabilities_tell_a_confounder_from_a_cause(found):
    chance = {text: answer.probability for text, answer in by_text(found).items()}
    assert chance["Q <-> R"] > 0.9 and max(chance["Q ~> R"], chance["R ~> Q"]) < 0.1
    assert 0.2 < chance["U ~> V"] < 0.6 and 0.2 < chance["V ~> U"] < 0.6


def test_a_separating_set_is_the_reason_against_an_adjacency(found):
    (fact,) = by_text(found)["X -- Z"].reasons
    assert fact.independent and GRAPH.holds(fact.statement)
