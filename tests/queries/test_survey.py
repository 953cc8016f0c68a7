"""`discover` on tables too wide for one solve."""

import joblib
import numpy as np
import pytest

import dsep_engine as dsep
from dsep_engine.queries.ledger import Ledger
from dsep_engine.simulate import sample
from dsep_engine.solvers import warm_up
from dsep_engine.values.answers import Answer
from dsep_engine.values.classes import GRAPH_CLASSES
from dsep_engine.values.statements import Adjacent, Ancestor

Y_SHAPE = ["A -> X", "B -> X", "X -> Y", "Y -> Z"]
CONFOUNDED = ["P -> Q", "Q <-> R", "S -> R"]
GRAPH = dsep.Graph.of([*Y_SHAPE, *CONFOUNDED, "U -> V"])
DATA = sample(GRAPH, rows=4000, seed=2)


@pytest.fixture(scope="module")
def study():
    warm_up()
    return dsep.run_tests(DATA)


@pytest.fixture(scope="module")
def engine(study):
    return dsep.Engine(study)


@pytest.fixture(scope="module")
def found(engine):
    return engine.discover()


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


def test_the_order_of_the_columns_does_not_matter(found):
    turned = dsep.Engine(dsep.run_tests(DATA[DATA.columns[::-1]])).discover()
    for kind in ("~>", "->"):
        first, second = ({a.statement: (a.confidence, a.probability) for a in r.about(kind)} for r in (found, turned))
        assert first == second


def test_no_time_gives_no_verdict_and_nothing_open(study):
    assert {answer.verdict for answer in dsep.Engine(study, time_limit=0).discover()} == {"unknown"}


def test_a_set_that_may_not_be_tested_leaves_the_pair_open():
    answers = by_text(dsep.Engine(dsep.run_tests(DATA, max_given=0)).discover())
    assert answers["X -- Z"].verdict == answers["A -- Y"].verdict == "open"


def test_a_copy_separates_nothing():
    answers = by_text(found := dsep.Engine(dsep.run_tests(DATA.assign(W=2 * DATA.Y))).discover())
    assert any("copies" in note and "W and Y" in note for note in found.basis.notes)
    assert "refuted" not in (answers["X -- Y"].verdict, answers["Y -- Z"].verdict)


@pytest.mark.parametrize(("arrow", "parted", "kept"), [(-2.5, 0.0, False), (-4.0, 0.0, True), (-4.0, -4.0, False)])
def test_a_local_arrowhead_needs_the_raised_margin_and_sound_premises(arrow, parted, kept):
    ledger = Ledger("ABC", (), GRAPH_CLASSES["admg"], 1.0)
    ledger.plausible = {Adjacent: np.ones((3, 3), bool)}
    said = {Ancestor("A", "B"): arrow, Adjacent("A", "C"): parted}
    ledger.hear_local([Answer(each, value, (value, value), 2.5, 1.0) for each, value in said.items()], tuple("ABC"))
    assert ledger.settled(Ancestor, 0, 1).confidence == arrow * kept


def test_relatives_and_queries_agree_with_the_survey(engine, found):
    assert engine.query("X -> Y") == by_text(found)["X -> Y"] and engine.query("X -> Y").verdict == "proved"
    assert engine.relatives("Y").parents == (("X",), ("X",))
    assert engine.relatives("A").blanket == (("X", "B"), ("X", "B"))
    assert engine.relatives("P").blanket == (("Q", "R"), ("Q", "R", "S"))


def test_a_neighbourhood_is_shown_alone(engine):
    near = engine.discover(around="Y", explain=True)
    assert sorted(map(str, near.pag.edges)) == ["X --> Y", "Y --> Z"]
    assert "Why is X ~> Y proved?" in repr(near) and "X _||_ Y" in repr(near)
    with pytest.raises(dsep.InputError, match="nobody"):
        engine.discover(around="nobody")


def test_the_text_is_a_page_and_the_picture_marks_what_is_likely(study):
    found = dsep.Engine(study, assume="U -> V @ 2").discover()
    assert len(repr(found).splitlines()) < 60 and "X --> Y, Y --> Z" in repr(found)
    labels = {text.get_text() for text in found.plot().axes[0].texts}
    assert found.guesses and {f"{min(answer.probability, 0.99):.2f}" for _, answer in found.guesses} <= labels


def test_knowledge_orients_an_edge_and_a_clash_is_named(study):
    found = dsep.Engine(study, assume=["U -> V", "not X -- Y"]).discover()
    assert by_text(found)["V ~> U"].verdict == "refuted" and by_text(found)["U ~> V"].probability == 1
    assert [str(each.statement) for each in found.basis.clash.blamed] == ["not X -- Y"]


def test_evidence_orients_what_tests_cannot():
    study = dsep.run_tests(sample(GRAPH, rows=1000, noise="uniform", seed=2))
    answer = by_text(dsep.Engine(study, evidence="lingam").discover())["V ~> U"]
    assert answer.verdict == "refuted" and answer.probability < 0.2


def test_a_context_is_proved_to_change_its_child():
    graph = dsep.Graph.of([*GRAPH.edges, "C -> U"])
    engine = dsep.Engine(dsep.run_tests(sample(graph, context=["C"], seed=2), context="C"))
    assert engine.discover().changing == ("U",) and by_text(engine.discover())["U ~> V"].verdict == "proved"
    assert [each.variable for each in engine.drift().mechanisms] == ["U"]


def test_a_dask_cluster_takes_the_work_and_gives_the_same_answers(study, found):
    distributed = pytest.importorskip("distributed")
    with (
        distributed.Client(processes=False, dashboard_address=None),
        joblib.parallel_config(backend="dask"),
        distributed.get_task_stream() as stream,
    ):
        there = dsep.Engine(study).discover()
    assert len(stream.data) > 8 and there.to_pandas().equals(found.to_pandas())
