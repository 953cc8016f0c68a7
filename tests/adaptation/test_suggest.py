import json
import random
from dataclasses import replace

import brute
import pytest
from click.testing import CliRunner

import dsep_engine as dsep
from dsep_engine import Fact, Facts, InputError
from dsep_engine.cli import main
from dsep_engine.simulate import adaptation_task
from dsep_engine.values.assumptions import Assumption
from dsep_engine.values.statements import Edge, Separated

# C shifts X, and X and Y are dependent. Whether X causes Y decides which of {} and {X} transfers.
PAIR = Facts.of([Fact("C", "X", independent=False), Fact("X", "Y", ("C",), independent=False)], context=["C"])


def test_randomising_the_feature_tells_cause_from_effect():
    steps = dsep.Engine(PAIR, graph="dag").suggest("Y", kinds="domain")
    assert steps.open == [(), ("X",)]
    step = next(step for step in steps if step.variable == "X")
    assert {outcome.condition: (outcome.proves, outcome.refutes) for outcome in step.outcomes} == {
        "X _||_ Y | C, do(X)": (((),), (("X",),)),
        "not X _||_ Y | C, do(X)": ((("X",),), ((),)),
    }
    assert step.share == pytest.approx(1)


def test_a_confounder_may_spoil_the_proof():
    [step] = [step for step in dsep.Engine(PAIR).suggest("Y", given=["X"], kinds="domain") if step.variable == "X"]
    assert [(each.condition, each.proves, each.refutes) for each in step.outcomes] == [
        ("X _||_ Y | C, do(X)", (), (("X",),))
    ]


@pytest.mark.parametrize("seed", range(12))
def test_every_claim_holds_by_brute_force(seed):
    rng, names, margin = random.Random(seed), ("A", "B", "C", "Y"), seed % 3
    asked = [brute.random_separation(rng, names) for _ in range(rng.randint(4, 14))]
    rows = [Fact(*s.left, *s.right, s.given, rng.random() < 0.3, rng.choice([0.5, 1, 3, 7])) for s in asked]
    engine = dsep.Engine(Facts.of(rows, names, ["C"]), target="Y", graph="dag", min_confidence=margin)
    steps, every = engine.suggest(top=3), brute.all_graphs(names, "dag", ("C",))
    assert steps.finished and bool(steps.open) == bool(len(steps))
    for outcome in (outcome for step in steps for outcome in step.outcomes):
        assumed = [Assumption(result) for result in (~Edge("C", "Y"), *outcome.results)]
        losses = every.losses(engine.facts_used, assumed, "123")
        for sign, sets in ((1, outcome.proves), (-1, outcome.refutes)):
            for given in sets:
                assert given in steps.open
                assert sign * every.confidence(losses, Separated.pair("Y", "C", given)) > margin


def test_tests_are_new_and_need_no_target_labels():
    task = adaptation_task(3, seed=3)
    facts = dsep.perfect_facts(task.graph, context=task.context, target="Y", shift="C1", max_given=0)
    steps = dsep.Engine(facts, exact=False).suggest(kinds="test", top=20)
    run = {(frozenset((fact.x, fact.y)), frozenset(fact.given)) for fact in facts}
    assert len(steps)
    for test in (step.statement for step in steps):
        assert (frozenset(test.left + test.right), frozenset(test.given)) not in run
        assert "Y" not in test.names() or "C1" in test.given


def test_a_test_that_the_data_did_not_allow_is_not_suggested():
    data = adaptation_task(3, rows=200, seed=3).data.assign(X2=1.0)
    steps = dsep.Engine(dsep.run_tests(data, context=["C1", "C2"], target="Y"), exact=False).suggest(kinds="test")
    assert steps.open and not len(steps) and "No single step" in steps.words("advice")


def test_naming_the_reference_is_suggested_where_choices_disagree():
    def under(reference, truth):
        graph = dsep.Graph.of(["C -> X", truth], ["C", "X", "Y"])
        rows = [Fact(x, y, ("C",) * ("Y" in (x, y)), graph.holds(f"{x} _||_ {y}")) for x, y in [("C", "X"), ("X", "Y")]]
        return replace(Facts.of(rows, context=["C"]), reference=reference, shift="C")

    facts = replace(under("north", "C -> X"), alternatives=(under("south", "X -> Y"),))
    steps = dsep.Engine(facts, assume="not Y -> X and not X <-> Y").suggest("Y", given=[])
    assert [(each.reference, each.proves, each.refutes) for each in steps[0].outcomes] == [
        ("north", ((),), ()),
        ("south", (), ((),)),
    ]


def test_the_order_of_the_variables_does_not_matter():
    first, second = (dsep.Engine(facts).suggest("Y", given="X") for facts in (PAIR, PAIR.over(("Y", "X", "C"))))
    assert [step.to_dict() for step in first] == [step.to_dict() for step in second]


def test_without_time_nothing_is_claimed():
    steps = dsep.Engine(PAIR, time_limit=0).suggest("Y")
    assert not len(steps) and "`time_limit=`" in steps.to_dict()["advice"]


@pytest.mark.parametrize(
    ("assume", "advice"), [("X -> Y and not X <-> Y", "no experiment is needed"), ("X -> Y and X <-> Y", "is refuted")]
)
def test_advice_when_nothing_is_open(assume, advice):
    steps = dsep.Engine(PAIR, assume=assume).suggest("Y")
    assert not steps.open and advice in " ".join(repr(steps).split())


@pytest.mark.parametrize(
    ("options", "message"),
    [({"kinds": "tests"}, "Did you mean 'test'"), ({"given": "x"}, "Did you mean 'X'"), ({"top": 0}, "at least 1")],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        dsep.Engine(PAIR).suggest("Y", **options)


def test_the_command_on_a_fact_table(tmp_path):
    (table := tmp_path / "facts.csv").write_text("x,y,given,p\nC,X,,1e-9\nX,Y,C,1e-9\n")
    command = ["suggest", str(table), "--target", "Y", "--shift", "C", "--given", ""]
    report = json.loads(CliRunner().invoke(main, [*command, "--json"]).stdout)
    assert report["open"] == [[]] and {step["kind"] for step in report["suggestions"]} == {"knowledge", "domain"}
    for outcome in report["suggestions"][0]["outcomes"]:
        assumed = ["--assume", " and ".join(outcome["results"]), "--json"]
        [answer] = json.loads(CliRunner().invoke(main, [*command, *assumed]).stdout)["answers"]
        assert answer["verdict"] == ("proved" if outcome["proves"] else "refuted")
    assert "estimates" in CliRunner().invoke(main, command).stdout
