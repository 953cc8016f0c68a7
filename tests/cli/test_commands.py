import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from dsep_engine.cli import COMMANDS, main

EXAMPLES = Path(__file__).parents[2] / "examples"
HOSPITALS, TESTS = EXAMPLES / "hospitals.csv", EXAMPLES / "tests.csv"
ADAPTATION = ("--domain", "hospital", "--target", "severity")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def dsep(*words, status=0):
    result = CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def as_json(*words):
    return json.loads(dsep(*words, "--json").stdout)


def confidences(reply):
    return {frozenset(answer["given"]): answer["confidence"] for answer in reply["answers"]}


def test_the_example_finds_the_sets_that_separate_in_its_true_graph():
    reply = as_json("separate", HOSPITALS, *ADAPTATION)
    assert [a["given"] for a in reply["answers"] if a["verdict"] == "proved"] == [["age"], ["age", "marker"]]
    assert reply["best"] == ["age", "marker"]
    assert "no direct edge hospital_coast -> severity" in reply["unchecked"]

    dsep("test", HOSPITALS, *ADAPTATION, "-o", "facts.csv")
    assert confidences(as_json("separate", "facts.csv", "--target", "severity")) == confidences(reply)

    for name, rows in pd.read_csv(HOSPITALS).groupby("hospital"):
        rows.drop(columns="hospital").to_csv(f"{name}.csv", index=False)
    statement = "severity _||_ domain_coast | age"
    (answer,) = as_json("query", "south.csv", "coast.csv", "north.csv", statement, "--target", "severity")["answers"]
    assert answer["confidence"] == confidences(reply)[frozenset({"age"})]


def test_a_reference_makes_source_contexts_candidates():
    options = (*ADAPTATION, "--variables", "age,marker")
    assert len(as_json("separate", HOSPITALS, *options, "--reference", "north")["answers"]) == 8
    assert "--reference" in dsep("query", HOSPITALS, "hospital_south -> age", *options, status=2).stderr


def test_answers_come_in_the_order_asked_with_infinities_as_text():
    Path("t.csv").write_text("x,y,given,independent,weight\nA,B,,true,\nB,C,,false,2.5\n")
    answers = as_json("query", "t.csv", "B _||_ C", "A ⫫ B")["answers"]
    assert [answer.pop("scope") for answer in answers] == [["A", "B", "C"]] * 2
    assert [answer.pop("probability") for answer in answers] == [None] * 2
    assert answers == [
        {"statement": "B _||_ C", "verdict": "refuted", "confidence": -2.5, "bounds": [-2.5, -2.5], "exact": True},
        {"statement": "A _||_ B", "verdict": "proved", "confidence": "inf", "bounds": ["inf", "inf"], "exact": True},
    ]
    assert as_json("query", "t.csv", "B _||_ C", "--min-confidence", 3)["answers"][0]["verdict"] == "open"


def test_graphs_go_out_and_come_back():
    found = as_json("discover", TESTS, "-o", "class.txt", "--plot", "class.svg")
    assert found["pag"] == ["genes o-> tar", "smoking o-> tar", "tar --> cough"]
    assert "<svg" in Path("class.svg").read_text()
    best = as_json("fit", TESTS, "-o", "best.dagitty")
    assert best["loss"] == pytest.approx(sum(fact["weight"] for fact in best["overruled"]))
    assert as_json("check", TESTS, "best.dagitty")["among_best"] is True
    assert as_json("check", TESTS, "class.txt")["among_best"] is True
    assert as_json("equivalent", "best.dagitty", "class.txt")["equivalent"] is True
    assert set(as_json("discover", "best.dagitty")["pag"]) == set(found["pag"])
    assert as_json("relatives", TESTS, "cough")["parents"] == {"certain": ["tar"], "possible": ["tar"]}


def test_knowledge_holds_in_every_answer_and_is_echoed():
    Path("known.txt").write_text("not smoking <-> tar  # randomised\n")
    reply = as_json("query", TESTS, "smoking -> tar", "--knowledge", "known.txt")
    assert reply["answers"][0]["verdict"] == "proved"
    assert "not smoking <-> tar  (known.txt, line 1)" in reply["assumptions"]


def test_known_intervention_targets_orient_an_edge():
    x, noise = np.random.default_rng(0).normal(size=(2, 600))
    pd.DataFrame({"arm": ["watch", "trial"] * 300, "X": x, "Y": x + noise}).to_csv("trial.csv", index=False)
    (answer,) = as_json("query", "trial.csv", "X -> Y", "--domain", "arm", "--do", "trial=X")["answers"]
    assert answer["verdict"] == "proved"


def test_the_exported_program_has_the_same_optimum_in_plain_clingo():
    import clingo

    dsep("convert", TESTS, "-o", "problem.lp", "--assume", "cough -> tar")
    control, costs = clingo.Control(), []
    control.load("problem.lp")
    control.ground()
    control.solve(on_model=lambda model: costs.append(model.cost[0]))
    assert min(costs) / 1000 == as_json("fit", TESTS, "--assume", "cough -> tar")["loss"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["query", TESTS, "tarr -> cough"], "Did you mean 'tar'"),
        (["query", TESTS, "tar => cough"], "column 5"),
        (["query", TESTS, "tar _||_ cough | tar"], "stands twice"),
        (["query", TESTS], "Give a statement"),
        (["fit", "absent.csv"], "absent.csv"),
        (["query", HOSPITALS, "absent.csv", "age -> dose"], "read absent.csv"),
        (["fit", TESTS, HOSPITALS], "not a data table"),
        (["fit", TESTS, "--domain", "tar"], "--domain needs data"),
        (["fit", TESTS, "-o", "graph.xyz"], "graph format"),
        (["fit", TESTS, "--plot", "nowhere/graph.png"], "no folder"),
        (["fit", TESTS, "--time-limit", "-1"], "time limit"),
        (["fit", HOSPITALS, "--do", "age"], "LABEL=X,Y"),
        (["separate", TESTS], "--target"),
        (["separate", TESTS, "--target", "tar"], "--shift"),
        (["convert", TESTS, "-o", "facts.csv", "--assume", "tar -> cough"], "facts only"),
        (["convert", TESTS, "-o", "facts.xyz"], ".wcnf"),
    ],
)
def test_bad_input_exits_2_with_the_cause(words, message):
    result = dsep(*words, status=2)
    assert message in result.stderr
    assert (result.stdout, os.listdir()) == ("", [])


def test_an_input_is_never_overwritten():
    Path("t.csv").write_text(TESTS.read_text())
    dsep("convert", "t.csv", "-o", "./t.csv", status=2)
    assert Path("t.csv").read_text() == TESTS.read_text()


def test_contradictory_hard_input_exits_3_with_a_minimal_conflict():
    clash = ["--assume", "genes ~> tar", "--assume", "tar -> cough", "--assume", "tar -> genes"]
    result = dsep("fit", TESTS, *clash, "--json", status=3)
    assert set(json.loads(result.stdout)["conflict"]) == {"genes ~> tar", "tar -> genes"}


@pytest.mark.parametrize("command", [["separate", "--target", "tar", "--shift", "genes"], ["discover"], ["fit"]])
def test_with_no_time_nothing_is_claimed(command):
    words = (command[0], TESTS, *command[1:], "--time-limit", 0, "--explain")
    reply = as_json(*words)
    assert not reply.get("best") and not reply.get("pag") and not reply.get("exact")
    assert "time ran out" in " ".join(dsep(*words).stdout.lower().split())


def test_ctrl_c_returns_what_is_known(monkeypatch):
    from dsep_engine.solvers.portfolio import Portfolio

    calls, solve = [], Portfolio.run

    def run_then_interrupt(*arguments):
        calls.append(solve(*arguments))
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Portfolio, "run", run_then_interrupt)
    reply = as_json("query", TESTS, "tar ~> cough", "--explain", "--min-confidence", "1")
    assert (len(calls), reply["interrupted"], reply["answers"][0]["verdict"]) == (1, True, "proved")


def test_help_loads_nothing_heavy():
    script = (
        "import sys; from dsep_engine.cli import main; main(['--help'], standalone_mode=False);"
        "assert not {'numpy', 'pandas', 'clingo'} & set(sys.modules)"
    )
    listing = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout
    assert all(f"\n  {name} " in listing for name in COMMANDS)


def test_a_name_that_the_output_encoding_lacks_is_escaped(tmp_path):
    (path := tmp_path / "facts.csv").write_text("x,y,given,p\nЖ,b,,0.5\n", encoding="utf-8")
    result = CliRunner(charset="cp1252").invoke(main, ["test", str(path)], catch_exceptions=False)
    assert "\\u0416" in result.stdout


@pytest.mark.parametrize(
    ("source", "output"), [("~/d.csv", "{home}/d.csv"), ("d.csv", "~/d.csv"), ("d.csv", "link.csv")]
)
def test_an_input_is_never_overwritten_under_another_name(source, output, tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    Path("d.csv").write_bytes(HOSPITALS.read_bytes())
    os.link("d.csv", "link.csv")
    assert "is also an input" in dsep("test", source, "-o", output.format(home=tmp_path), status=2).stderr
    assert Path("d.csv").read_bytes() == HOSPITALS.read_bytes()
