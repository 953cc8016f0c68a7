import math
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import dsep_engine as dsep
from dsep_engine import Engine, Fact, Facts, Graph, InputError
from dsep_engine.adaptation.prediction import FOLDS, CrossValidation

CONTEXT = ["C1", "C2"]
THREE = [
    Fact("Y", "C2", ("C1",), False, 1),
    Fact("Y", "C2", ("X1", "C1"), True, 1),
    Fact("X2", "C2", ("Y", "C1"), True, 1),
]


def by_set(result):
    return {frozenset(answer.given): answer for answer in result}


def x1_in(facts, variables=()):
    return by_set(Engine(Facts.of(facts, variables, CONTEXT)).separating_sets("Y", shift="C1"))[frozenset({"X1"})]


def test_three_facts_prove_a_set_that_cannot_be_tested():
    assert (x1_in(THREE).verdict, x1_in(THREE).confidence) == ("proved", 1)
    assert x1_in(THREE[:2], ["X2"]).verdict == "open"
    assert x1_in(THREE[:2]).verdict == "proved"


def test_invariance_in_the_sources_is_no_proof():
    graph = Graph.of(["C2 -> X1", "X1 -> Y", "X2 -> Y", "C1 -> X2", "C1 <-> C2"])
    engine = Engine(dsep.perfect_facts(graph, context=CONTEXT, target="Y", shift="C1"))
    assert engine.query("Y _||_ C2 | X1, C1").verdict == "proved"
    assert by_set(engine.separating_sets("Y", shift="C1"))[frozenset({"X1"})].verdict != "proved"


def three_domains(seed, rows=1000):
    rng, tables = np.random.default_rng(seed), []
    for domain in range(3):
        e1, e2, e3, ey = rng.normal(size=(4, rows))
        y = 3 * (10 + e1) + ey
        x2 = (-2 * y + e2, np.ones(rows), 10 * y + ey)[domain]
        seen = y if domain < 2 else np.nan
        tables.append(pd.DataFrame({"domain": domain, "X1": 10 + e1, "X2": x2, "X3": 2 * y + e3, "Y": seen}))
    return pd.concat(tables, ignore_index=True)


def proved_sets(data, **options):
    facts = dsep.run_tests(data, domain="domain", target="Y", **options)
    return [set(answer.given) for answer in Engine(facts, exact=False).separating_sets("Y").proved]


def test_the_stable_cause_is_proved_and_the_shifted_effect_is_not():
    samples = [proved_sets(three_domains(seed)) for seed in range(10)]
    assert sum({"X1"} in proved for proved in samples) >= 9
    assert sum(any("X2" in given for given in proved) for proved in samples) <= 1


def test_a_source_that_shifts_the_target_gives_no_proof_under_any_naming():
    rng, tables = np.random.default_rng(0), []
    for x_mean, y_offset in [(0, 0), (1, 0), (0, 3), (2, 0)]:
        x = rng.normal(x_mean, 1, 500)
        tables.append(pd.DataFrame({"X": x, "Y": x + y_offset + rng.normal(size=500)}))
    tables[3]["Y"] = np.nan
    for turn, labels in enumerate(permutations("abc")):
        named = [table.assign(domain=label) for table, label in zip(tables, [*labels, "t"], strict=True)]
        # Y given X differs between the sources, so a predictor from them pooled cannot transfer.
        assert proved_sets(pd.concat(named[turn % 4 :] + named[: turn % 4])) == []


@pytest.mark.parametrize(
    ("weights", "expected"), [((3, 2, 4), 2), ((-3, -2, -4), -2), ((3, -2, 4), 0), ((3, 0, 4), 0), ((math.inf, 5), 5)]
)
def test_every_choice_of_reference_must_agree(weights, expected):
    first, *others = (
        replace(Facts.of([Fact("A", "B", (), weight > 0, abs(weight))]), reference=str(label))
        for label, weight in enumerate(weights)
    )
    explanation = Engine(replace(first, alternatives=tuple(others))).explain("A _||_ B")
    assert explanation.answer.bounds == (expected, expected)
    assert explanation.holds.graph.holds("A _||_ B")
    assert not explanation.fails.graph.holds("A _||_ B")


def test_the_choices_of_reference_share_one_wait_for_exact_confidences(monkeypatch):
    waits = []
    monkeypatch.setattr("dsep_engine.engine.Reasoner._sharpen", lambda _, goals, budget, seconds: waits.append(seconds))
    monkeypatch.setattr("dsep_engine.queries.ensemble.Ensemble._wanted", lambda *_: True)
    first, *others = (replace(Facts.of([Fact("A", "B", weight=2)]), reference=label) for label in "abcd")
    Engine(replace(first, alternatives=tuple(others))).query("A _||_ B")
    assert sum(waits) == 7


def test_values_of_the_target_in_the_target_domain_are_never_used():
    data = three_domains(0).assign(C1=lambda d: (d.domain == 2) * 1, C2=lambda d: (d.domain == 1) * 1)
    hidden = data.drop(columns="domain")
    labelled = hidden.assign(Y=hidden.Y.fillna(hidden.X2))
    results = [Engine(dsep.run_tests(d, context=CONTEXT)).separating_sets("Y", "C1") for d in (hidden, labelled)]
    assert results[0].answers == results[1].answers


def test_facts_that_need_the_target_in_the_target_domain_are_left_out_and_counted():
    peeking = [Fact("Y", "C1", ("X2",), True, 9), Fact("X1", "X2", ("Y",), True, 9)]
    results = [Engine(Facts.of(THREE + more, (), CONTEXT)).separating_sets("Y", "C1") for more in ([], peeking)]
    assert results[0].answers == results[1].answers
    assert any("Left out 2 facts" in note for note in results[1].basis.notes)


def test_no_provable_set_is_a_normal_result():
    result = Engine(Facts.of([Fact("X", "C", (), False, 3)], ["Y"], ["C"])).separating_sets("Y")
    assert result.best is None
    assert "No set is provable" in repr(result)
    assert "no direct edge C -> Y, relative to the variables Y, C, X" in " ".join(repr(result).split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("Y",), "Name it with `shift=`"),
        (("y", "C1"), "Did you mean 'Y'"),
        (("C2", "C1"), "also a context"),
        ((), "`target=`"),
    ],
)
def test_a_task_that_is_not_well_posed_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Engine(Facts.of(THREE, (), CONTEXT)).separating_sets(*arguments)


def test_cross_validation_agrees_with_scikit_learn():
    from sklearn.linear_model import LinearRegression
    from sklearn.model_selection import PredefinedSplit, cross_val_predict

    rng = np.random.default_rng(0)
    x, level = rng.normal(1e4, 50, 200), rng.integers(3, size=200)
    y = x / 50 + (level == 1) + rng.normal(size=200)
    folds = PredefinedSplit(y.argsort().argsort() % FOLDS)
    predicted = cross_val_predict(LinearRegression(), np.column_stack([x, level == 1, level == 2]), y, cv=folds)
    columns = {"x": np.append(x, 0), "level": np.append(level, 7.0), "y": np.append(y, np.nan)}
    error = CrossValidation(columns, {"level"}, "y")({"x", "level"})
    assert error == pytest.approx(np.mean((y - predicted) ** 2) / y.var())


def test_past_ten_variables_the_search_stops_at_the_first_proof():
    noise = [f"N{i}" for i in range(8)]
    graph = Graph.of(["C1 -> A", "C2 -> A", "A -> Y", "Y -> M", "Y -> D", "C1 -> D", "C1 <-> C2"], noise)
    result = Engine(dsep.perfect_facts(graph, context=CONTEXT, target="Y", shift="C1")).separating_sets("Y")
    assert not result.exhaustive
    assert [answer.verdict == "proved" for answer in result] == [False] * (len(result) - 1) + [True]
    assert set(result.best) == {"A", "M"}
    assert f"Tried {len(result)} of the 4,096 sets" in repr(result)


def test_top_limits_the_sets_to_the_best_predictors():
    engine = Engine(dsep.run_tests(three_domains(0), domain="domain", target="Y"))
    everything, (only,) = engine.separating_sets(), engine.separating_sets(top=1)
    assert only.error <= 1.02 * min(answer.error for answer in everything)
