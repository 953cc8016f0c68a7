import pickle
from pathlib import Path

import pytest

import dsep_engine as dsep
from dsep_engine import Engine, Fact, Facts

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_every_exported_name_loads():
    assert all(callable(getattr(dsep, name)) for name in dsep.__all__)
    assert set(dsep.__all__) <= set(dir(dsep))


def test_extra_rules_constrain_every_graph():
    facts = dsep.read_facts(EXAMPLES / "tests.csv")
    assert Engine(facts).query("genes -> tar").verdict == "open"
    engine = Engine(facts, rules=':- confounded("genes", _).')
    assert engine.query("genes -> tar").verdict == "proved"
    assert engine.check(["genes <-> tar", "smoking -> tar", "tar -> cough"]).among_best is False


def test_an_engine_refuses_data():
    with pytest.raises(dsep.InputError, match="run_tests"):
        Engine("hospitals.csv")


def test_names_stay_text_in_a_notebook():
    page = Engine(Facts.of([Fact("<script>", "$b$", independent=False)])).discover()._repr_html_()
    assert "data:image/png" in page
    assert "&lt;script&gt;" in page and "<script>" not in page


def test_results_can_be_drawn_converted_and_pickled(tmp_path):
    engine = Engine(dsep.read_facts(EXAMPLES / "tests.csv"))
    best, answers = engine.best_graph(), engine.query_all(["tar ~> cough", "genes -> tar"], explain=True)
    assert best.to_networkx().has_edge("tar", "cough", key="->")
    assert ("tar", "->", "cough") in best.to_pandas().itertuples(index=False, name=None)
    assert list(answers.to_pandas()["verdict"]) == ["proved", "open"]
    for number, result in enumerate([best, answers, answers.explanations[1], engine.check(["tar -> cough"])]):
        assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
        result.plot(tmp_path / f"{number}.svg")
        assert "<svg" in (tmp_path / f"{number}.svg").read_text()
