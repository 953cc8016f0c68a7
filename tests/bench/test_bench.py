import json
import math
import operator
import sys
import time
from dataclasses import replace
from functools import partial

import joblib
import pandas as pd
import pytest
from click.testing import CliRunner

from dsep_engine.bench import Comparison, Run, compare, comparison, suite
from dsep_engine.bench.isolation import isolated
from dsep_engine.cli import main
from dsep_engine.values.facts import Fact, Facts

# Any graph must overrule one of the two facts on A and B, and the lighter one costs 1.5.
CLASH = Facts.of([Fact("A", "B", weight=1.5), Fact("A", "B", independent=False, weight=4), Fact("B", "C", weight=2)])
RUN = Run("one", 3, 3, "fit", "admg", "asp", 1, 10.0, "solved", 2.0, 50.0, "", "key", {"least loss": (1.5, 1.5)})


@pytest.fixture
def calls(monkeypatch):
    """Run in this process, and count the runs."""
    made = []
    monkeypatch.setattr(comparison, "isolated", lambda call, _seconds: (made.append(call) or call(), 1.0))
    monkeypatch.setattr(comparison, "load_solver", lambda _solver: None)
    return made


def test_the_command_writes_a_table_and_a_plot_and_resumes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "=1+1.csv").write_text("x,y,given,independent,weight\nA,B,,true,1.5\nA,B,,false,4\n")
    command = ["bench", "=1+1.csv", "--solvers", "asp,sat", "--jobs", "2", "--json"]
    first, second = (json.loads(CliRunner().invoke(main, command).stdout) for _ in range(2))
    table = pd.read_csv("bench.csv")
    assert first["agree"] and (first["resumed"], second["resumed"]) == (0, 2)
    assert first["runs"] == second["runs"]
    assert [json.loads(cell) for cell in table["bounds"]] == [{"least loss": [1.5, 1.5]}] * 2
    assert set(table["case"]) == {"'=1+1"}
    assert (tmp_path / "bench.png").read_bytes().startswith(b"\x89PNG")


def test_a_cut_off_comparison_repeats_only_what_is_missing_or_changed(tmp_path, calls, monkeypatch):
    run = partial(compare, solvers=["asp"], output=tmp_path / "runs.csv")
    working = comparison.isolated

    def cut_off(call, seconds):
        if calls:
            raise KeyboardInterrupt
        return working(call, seconds)

    cases = {"one": CLASH, "two": CLASH}
    monkeypatch.setattr(comparison, "isolated", cut_off)
    with pytest.raises(KeyboardInterrupt):
        run(cases)
    monkeypatch.setattr(comparison, "isolated", working)
    assert (run(cases).resumed, len(calls)) == (1, 2)
    assert run(cases | {"two": replace(CLASH, weight=CLASH.weight * 2)}).runs[1].bounds == {"least loss": (3, 3)}
    assert run(cases, graph="dag").resumed == 0


def test_time_outs_and_contradictions_are_recorded(calls):
    impossible = Facts.of([Fact("A", "B"), Fact("A", "B", independent=False)])
    assert compare({"hard": impossible}, solvers=["asp"]).runs[0].status == "contradiction"
    late = compare(suite(5, cases=1), task="discover", solvers=["asp"], time_limit=0)
    assert (late.runs[0].status, late.summary()[0]["timeouts"]) == ("timeout", 1)


def test_the_families_differ_in_links_and_regimes(calls):
    cases = suite(4, families=["sparse", "dense", "interventional"], cases=1)
    assert list(cases) == ["n4-seed0", "dense-n4-seed0", "interventional-n4-seed0"]
    sparse, dense, interventional = (each.facts for each in cases.values())
    assert dense.independent.sum() < sparse.independent.sum()
    assert set(interventional.do.tolist()) == {0, 1, 2, 4}
    result = compare(cases, solvers=["asp", "sat"])
    assert result.agree and result.checked == 3


def test_a_time_out_shows_its_bounds_over_time(tmp_path, calls, monkeypatch):
    def stuck(self, job, _seconds, tick):
        for bound in (1600, 1700):
            job.bounds.prove([0], bound)
            tick()

    monkeypatch.setattr("dsep_engine.solvers.portfolio.Portfolio.run", stuck)
    monkeypatch.setattr("dsep_engine.engine.movement._INTERVAL", -1)
    first, again = (compare({"one": CLASH}, solvers=["asp"], output=tmp_path / "runs.csv") for _ in range(2))
    assert [entry[1:] for entry in first.runs[0].trace][:2] == [(1.6, math.inf, 1), (1.7, math.inf, 1)]
    assert again.resumed == 1 and again.runs == first.runs
    assert json.loads(json.dumps(again.to_dict(), allow_nan=False))["runs"][0]["trace"][0][1:] == [1.6, "inf", 1]
    assert "1.700 to " in repr(again).partition("Bounds over time")[2]
    assert [axes.get_title() for axes in again.plot().axes] == ["", "one, asp"]


def test_a_suite_of_adaptation_tasks_asks_about_every_set(calls):
    result = compare(suite([2, 3], cases=1, adaptation=True), task="separate", solvers=["asp", "sat"])
    assert result.agree
    assert [len(run.bounds) for run in result.runs] == [4, 4, 8, 8]


@pytest.mark.parametrize(
    ("status", "bounds", "agree"),
    [("solved", (1.5, 1.5), True), ("solved", (2, 2), False), ("timeout", (0, 9), True), ("timeout", (1.6, 9), False)],
)
def test_bounds_that_exclude_each_other_are_a_disagreement(status, bounds, agree):
    result = Comparison((RUN, replace(RUN, solver="sat", status=status, bounds={"least loss": bounds})))
    assert result.agree == agree == ("DISAGREE" not in repr(result))
    assert result.summary()[1]["seconds"] == (2 if status == "solved" else 10)


def test_a_contradiction_disagrees_with_a_solution():
    assert not Comparison((RUN, replace(RUN, solver="sat", status="contradiction", bounds={}))).agree


def test_isolation_survives_errors_and_hangs():
    with pytest.raises(ChildProcessError, match="ZeroDivisionError"):
        isolated(partial(operator.truediv, 1, 0))
    with pytest.raises(TimeoutError):
        isolated(partial(time.sleep, 60), 0.2)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows reports no peak memory")
def test_isolation_returns_the_result_and_a_peak():
    result, peak = isolated(partial(operator.add, 1, 2))
    assert result == 3 and peak > 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--variables 3 --solvers cplex", "unknown solver"),
        ("--families wide", "unknown family"),
        ("--families interventional --task separate", "no target"),
        ("--variables A,B", "not a valid integer"),
        ("--variables 3 -o mine.csv", "nothing to resume"),
        ("--variables 3 --plot a.bmp", ".png"),
        ("mine.csv --rows 10", "--rows"),
        ("mine.csv --task separate", "--target"),
    ],
)
def test_bad_input_is_refused_before_any_run(tmp_path, monkeypatch, calls, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.csv").write_text("x,y,given,p\nA,B,,0.5\n")
    result = CliRunner().invoke(main, ["bench", *arguments.split()])
    assert (result.exit_code, calls) == (2, [])
    assert cause in result.stderr
    assert (tmp_path / "mine.csv").read_text() == "x,y,given,p\nA,B,,0.5\n"


def test_a_dask_cluster_takes_the_runs():
    distributed = pytest.importorskip("distributed")
    with (
        distributed.Client(
            n_workers=1, threads_per_worker=2, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
        ) as client,
        joblib.parallel_config(backend="dask"),
    ):
        result = compare({"one": CLASH, "two": CLASH}, solvers=["asp"], jobs=2)
        assert sum(worker.state.executed_count for worker in client.cluster.workers.values()) >= 2
    assert [run.bounds for run in result.runs] == [{"least loss": (1.5, 1.5)}] * 2
