import math

import numpy as np
import pytest
from brute import all_graphs, random_problem

from dsep_engine import Contradiction, Engine, Fact, Facts, read_facts
from dsep_engine.values.assumptions import Assumption
from dsep_engine.values.statements import And

NAMES = ("A", "B", "C")


def assert_minimal(brute, parts, denial):
    """No graph meets the parts and the denial, and one does as soon as any part goes."""

    def possible(kept):
        return brute.truth(And((denial, *(part.statement for part in kept)))).any()

    assert not possible(parts)
    assert all(possible(parts[:gone] + parts[gone + 1 :]) for gone in range(len(parts)))


def position(brute, graph):
    wanted = {(edge.x, edge.y, edge.symbol) for edge in graph.edges}
    listed = ({(*e, "->") for e in edges} | {(*c, "<->") for c in arcs} for edges, arcs in brute.graphs)
    return next(row for row, edges in enumerate(listed) if edges == wanted)


@pytest.mark.parametrize("seed", range(24))
def test_every_explanation_holds_by_brute_force(seed):
    graph, context = ("admg", "dag", "admg", "cyclic")[seed % 4], ("A",) * (seed % 3 == 0)
    facts, assumptions, jci, queries = random_problem(seed, NAMES, context, interventions=seed % 5 == 0)
    brute = all_graphs(NAMES, graph, context)
    losses, engine = brute.losses(facts, assumptions, jci), Engine(facts, assume=assumptions, jci=jci, graph=graph)
    if losses.min() == math.inf:
        with pytest.raises(Contradiction) as caught:
            engine.query_all(queries)
        assert_minimal(brute, caught.value.conflict, And(()))
        return
    for explanation in engine.query_all(queries[:4], explain=True).explanations:
        statement, verdict = explanation.answer.statement, explanation.answer.verdict
        assert explanation.complete
        for witness, side in ((explanation.holds, statement), (explanation.fails, ~statement)):
            least = losses[brute.truth(side)].min(initial=math.inf)
            assert (witness is None) == (least == math.inf)
            if witness is not None:
                row = position(brute, witness.graph)
                assert brute.truth(side)[row]
                assert np.allclose([losses[row], witness.loss, sum(p.weight for p in witness.overruled)], least)
        if verdict == "open":
            assert explanation.holds.loss == explanation.fails.loss
            continue
        best = explanation.holds if verdict == "proved" else explanation.fails
        assert all(brute.truth(part.statement)[position(brute, best.graph)] for part in explanation.reasons)
        assert_minimal(brute, explanation.reasons, ~statement if verdict == "proved" else statement)


def test_reasons_carry_each_tests_p_and_rows(tmp_path):
    (tmp_path / "t.csv").write_text("x,y,given,p,rows\nC,X,,0.001,120\nC,Y,,0.9,118\n")
    explanation = Engine(read_facts(tmp_path / "t.csv", context="C")).explain("C ~> X")
    (fact,) = (part for part in explanation.to_dict()["reasons"] if part["kind"] == "fact")
    assert (fact["statement"], fact["p"], fact["rows"]) == ("not C _||_ X", pytest.approx(0.001), 120)
    assert [str(part.statement) for part in explanation.price] == ["not C _||_ X"]
    assert "0.001    120" in repr(explanation)


def test_a_fit_lists_what_it_overrules():
    facts = Facts.of([Fact("A", "B", weight=2), Fact("A", "B", independent=False, weight=5)])
    best = Engine(facts, assume=["not A -- B @ 1"]).best_graph()
    assert best.loss == 3
    assert best.overruled == (facts[0], Assumption.read("not A -- B @ 1"))


def test_without_time_an_explanation_claims_nothing():
    facts = Facts.of([Fact("A", "B", weight=2), Fact("B", "C", independent=False, weight=2)])
    explanation = Engine(facts, time_limit=0).explain("A ~> B")
    assert (explanation.answer.verdict, explanation.reasons, explanation.complete) == ("unknown", None, False)
