from pathlib import Path

import pytest

import dsep_engine as dsep
from dsep_engine.engine import Reasoner
from dsep_engine.solvers.problem import INFINITE
from dsep_engine.values import classes
from dsep_engine.values.budget import Budget
from dsep_engine.values.classes import GRAPH_CLASSES, GraphClass
from dsep_engine.values.errors import InternalError

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_every_verdict_is_proved_again_under_every_reference():
    study = dsep.run_tests(EXAMPLES / "hospitals.csv", domain="hospital", target="severity")
    found = dsep.Engine(study, verify=True).separating_sets(backtest=False)
    assert all(answer["verified"] for answer in found.to_dict()["answers"]) and "8 of 8 verdicts" in repr(found)


def test_a_verdict_that_was_not_reached_is_not_verified():
    reasoner = Reasoner(dsep.read_facts(EXAMPLES / "tests.csv"))
    assert reasoner.verify(reasoner.answer(["tar ~> cough"]), Budget(0)) == [False]


def test_a_false_bound_is_caught():
    reasoner = Reasoner(dsep.Facts.of([dsep.Fact("a", "b", (), False, 2)]))
    (goal,) = reasoner._bounds.add(reasoner._read(["a -> b"]))
    reasoner._bounds.offer(dsep.Graph.of(["a -> b"]))
    reasoner._bounds.prove([goal ^ 1], INFINITE)
    answers = reasoner.answer(["a -> b"])
    assert answers[0].verdict == "proved"
    with pytest.raises(InternalError, match="on verifying open"):
        reasoner.verify(answers, Budget(60))


def test_a_new_graph_class_is_one_file_and_one_record(monkeypatch):
    def encoding(name):
        return ":- node(V), #count { P : edge(P,V) } > 1." if name == "forest" else classes.encoding(name)

    monkeypatch.setattr("dsep_engine.solvers.problem.encoding", encoding)
    monkeypatch.setitem(GRAPH_CLASSES, "forest", GraphClass("one parent each", ("acyclic", "forest"), "admg"))
    facts = dsep.Facts.of([], "abc")
    assert dsep.Engine(facts, graph="forest").query("a -> c and b -> c").verdict == "refuted"
    assert dsep.Engine(facts).query("a -> c and b -> c").verdict == "open"
    with pytest.raises(dsep.InputError, match="SAT encoding covers"):
        dsep.Engine(facts, graph="forest", solver="sat")
