import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import dsep_engine as dsep
from dsep_engine.cli import main


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*words, status=0):
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def triangle():
    """Z -> X -> Y and Z -> Y, in which no independence holds."""
    z, a, b = np.random.default_rng(1).uniform(-1, 1, (3, 1500))
    return pd.DataFrame({"X": z + a, "Y": (z + a) + 2 * z + b, "Z": z})


def drifting():
    """The mean of X and the slope of Y on X follow waves. W's mechanism is stable."""
    time = np.arange(4000) / 4000
    a, b, c = np.random.default_rng(0).normal(size=(3, len(time)))
    x = 2 * np.sin(50 * time) + np.cos(7 * time) + a
    y = (1 + 0.3 * np.sin(80 * time)) * x + b
    return pd.DataFrame({"t": time, "X": x, "Y": y, "W": y + c})


def test_a_cause_found_in_one_round_is_adjusted_for_in_the_next():
    facts = dsep.run_tests(triangle())
    assert {edge.symbol for edge in dsep.Engine(facts).discover().pag.edges} == {"o-o"}
    engine = dsep.Engine(facts, evidence="lingam")
    assert set(map(str, engine.discover().pag.edges)) == {"Z --> X", "Z --> Y", "X --> Y"}
    (reason,) = engine.explain("X ~> Y").reasons
    assert "lingam on X and Y given Z" in reason.source and "non-Gaussian" in reason.source


def test_a_hidden_mediator_is_not_taken_for_a_direct_edge():
    x, a, b = np.random.default_rng(0).uniform(-1, 1, (3, 1000))
    engine = dsep.Engine(dsep.run_tests(pd.DataFrame({"X": x, "Y": x + a / 2 + b / 2})), evidence="lingam")
    assert [str(claim.statement) for claim in engine.evidence] == ["not Y ~> X", "X ~> Y"]
    assert engine.query("X <-> Y").verdict == "open"


def test_knowledge_outweighs_evidence():
    engine = dsep.Engine(dsep.run_tests(triangle()), evidence="lingam", assume="X ~> Z")
    assert engine.query("Z ~> X").verdict == "refuted"


def test_without_time_nothing_is_proved_and_the_result_says_so():
    result = dsep.Engine(dsep.run_tests(triangle()), evidence="lingam", time_limit=0).query_all(["Z ~> X"])
    assert result[0].verdict == "unknown" and "cut short" in " ".join(result.basis.notes)


def spy():
    pairs = []
    return pairs, dsep.Source("spy", "nothing", pairs.append)


def test_sources_see_no_target_values_from_the_target_domain():
    data, (pairs, source) = triangle()[["X", "Y"]].assign(C=np.arange(1500) % 2), spy()
    data["Y"] += 1000 * data["C"]
    dsep.Engine(dsep.run_tests(data, context="C"), evidence=source).separating_sets("Y", shift="C")
    assert pairs and all(pair.y.max() < 100 for pair in pairs)


def test_sources_see_no_rows_under_intervention():
    data, (pairs, source) = triangle(), spy()
    facts = dsep.run_tests({"seen": data, "set": data.assign(Z=500.0)}, do={"set": ["Z"]})
    assert dsep.Engine(facts, evidence=source).evidence == ()
    assert {pair.y.max() < 100 for pair in pairs if pair.names[1] == "Z"} == {True}


def test_a_source_of_your_own_is_weighed_and_named():
    source = dsep.Source("alphabet", "causes come first", lambda pair: [f"{pair.names[0]} ~> {pair.names[1]} @ 2"])
    why = dsep.Engine(dsep.run_tests(triangle()[["X", "Y"]]), evidence=[source]).explain("X ~> Y")
    assert why.answer.confidence == 2 and "alphabet" in repr(why) and "causes come first" in repr(why)


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        ("lingham", "Did you mean 'lingam'"),
        ("changes", "`domain=` or `time=`"),
        (len, "a name or a Source"),
        (dsep.Source("sure", "", lambda pair: "X ~> Y"), "with weights"),
        (dsep.Source("score", "", lambda pair: 1.5), "returned 1.5"),
    ],
)
def test_bad_evidence_is_refused(evidence, message):
    with pytest.raises(dsep.InputError, match=message):
        dsep.Engine(dsep.run_tests(triangle()), evidence=evidence).discover()


def test_commands_take_evidence_on_data_only():
    triangle().to_csv("data.csv", index=False)
    for command in (["discover"], ["fit"], ["relatives", "Y"], ["query", "Z ~> Y"]):
        output = json.loads(run(command[0], "data.csv", *command[1:], "--evidence", "lingam", "--json").stdout)
        assert any("evidence lingam" in line for line in output["assumptions"])
    run("test", "data.csv", "--evidence", "lingam", "-o", "facts.csv")
    stored = run("discover", "facts.csv", "--knowledge", "facts.evidence.txt", "--json").stdout
    assert set(json.loads(stored)["pag"]) == {"Z --> X", "Z --> Y", "X --> Y"}
    assert "needs data" in run("discover", "facts.csv", "--evidence", "lingam", status=2).output
    assert "needs the data" in run("discover", "facts.csv", "--drift", "d.png", status=2).output
    assert "--time" in run("discover", "data.csv", "--drift", "d.png", status=2).output


def test_time_shows_what_changes_and_how(tmp_path):
    drifting().to_csv("data.csv", index=False)
    options = ["--time", "t", "--evidence", "changes", "--json"]
    found = json.loads(run("discover", "data.csv", *options, "--graph", "dag", "--drift", "drift.svg").stdout)
    assert found["changing"] == ["X", "Y"] and "X --> Y" in found["pag"]
    assert "slope on X" in (tmp_path / "drift.svg").read_text()
    assert any(
        "Also adjacent to a context: Y" in note
        for note in json.loads(run("discover", "data.csv", *options).stdout)["notes"]
    )


def test_drift_matches_a_line_fitted_in_each_domain():
    from scipy.stats import linregress

    rng, site = np.random.default_rng(0), np.repeat(["$a^$", "b", "c"], 300)
    x = rng.normal(size=900)
    data = pd.DataFrame({"site": site, "X": x, "Y": np.repeat([1, 2, 3], 300) * x + rng.normal(size=900)})
    drift = dsep.Engine(dsep.run_tests(data, domain="site"), assume="X -> Y").drift()
    slopes = drift.to_pandas().query("parameter == 'slope on X'").set_index("place")
    for label, part in data.groupby("site"):
        line = linregress(part["X"], part["Y"])
        assert tuple(slopes.loc[label, ["estimate", "error"]]) == pytest.approx((line.slope, line.stderr))
    assert len(drift.plot("drift.png").axes) == 4


@pytest.mark.parametrize("written", [lambda days: days, lambda days: days.astype(str)])
def test_drift_along_dates_is_placed_at_dates(written):
    days = pd.date_range("2010-01-01", periods=4000)
    drift = dsep.Engine(dsep.run_tests(drifting()[["X"]].assign(day=written(days)), time="day")).drift()
    assert json.loads(json.dumps(drift.to_dict()))["drift"][0]["place"].startswith("2010-02-19")
    assert "2014" in [tick.get_text() for tick in drift.plot("drift.png").axes[0].get_xticklabels()]


def test_the_backtest_asks_the_evidence_again_without_the_hidden_labels():
    data, (pairs, source) = triangle()[["X", "Y"]].assign(site=np.resize(list("abc"), 1500)), spy()
    facts = dsep.run_tests(data, domain="site", target="Y", target_domain="c")
    dsep.Engine(facts, evidence=source).separating_sets(backtest=True)
    assert [{*pair.y} for pair in pairs] == [{*data.Y[data.site.isin([*kept])]} for kept in ("ab", "b", "a")]
