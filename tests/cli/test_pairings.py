"""Each command, with each kind of input, graph class and solver, answers or says why not; and the solvers agree.

A slice runs by default. Set DSEP_ALL_PAIRINGS=1 for all of them.
"""

import json
import os
from itertools import product

import pytest
from click.testing import CliRunner

import dsep_engine as dsep
from dsep_engine.cli import COMMANDS, main
from dsep_engine.engine import SOLVERS
from dsep_engine.simulate import sample
from dsep_engine.values.classes import GRAPH_CLASSES

ARGUMENTS = {
    "separate": "--target Y --explain",
    "suggest": "--target Y --top 1",
    "predict": "--target Y -o out.csv",
    "query": "X~>Y X--Y --explain",
    "discover": "--explain",
    "relatives": "Y",
    "fit": "--explain",
    "check": "claim.dagitty",
    "equivalent": "claim.dagitty",
    "test": "-o out.csv",
    "convert": "-o out.lp",
    "convert to CNF": "-o out.wcnf",
}
INPUTS = {
    "data": "data.csv --context C",
    "workbook": "data.xlsx --context C",
    "parquet": "data.parquet --context C",
    "domains": "domains.csv --domain site",
    "files": "a.csv b.csv",
    "p-values": "p.csv --context C",
    "interventions": "do.csv --context C",
    "references": "references.csv",
    "ind": "facts.ind --names C,X,Y --context C",
    "list": "list.txt --complete --context C",
    "graph": "graph.dagitty --context C",
    "cycle": "cycle.dot --context C",
    "class": "class.txt --context C",
}
TEXTS = {
    "claim.dagitty": "dag { X -> Y }",
    "p.csv": "x,y,given,p\nC,X,,1e-9\nX,Y,C,1e-5\nC,Y,X,0.5\nC,Y,,0.3\n",
    "do.csv": "x,y,given,do,p\nC,X,,,1e-9\nX,Y,C,,1e-5\nX,Y,C,X,0.7\n",
    "list.txt": "C _||_ Y | X\n",
    "graph.dagitty": "dag { C -> X; X -> Y }",
    "cycle.dot": "digraph { C -> X; X -> Y; Y -> Z; Z -> X }",
    "class.txt": "Graph Nodes:\nC;X;Y\n\nGraph Edges:\n1. C o-> X\n2. Y o-> X\n",
}
PAIRINGS = [
    (command, kind, graph)
    for (i, command), (j, kind), (k, graph) in product(*map(enumerate, (ARGUMENTS, INPUTS, GRAPH_CLASSES)))
    if os.environ.get("DSEP_ALL_PAIRINGS") or (i + j) % 13 == 3 * k
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    for name, text in TEXTS.items():
        (folder / name).write_text(text)
    data = sample(dsep.Graph.of(["C -> X", "X -> Y"]), context=["C"], rows=120)
    data["Y"] = data["Y"].where(data["C"] == 0)
    data.to_csv(folder / "data.csv", index=False)
    data.to_excel(folder / "data.xlsx", index=False)
    data.to_parquet(folder / "data.parquet")
    for name, (_, rows) in zip("ab", data.groupby("C"), strict=True):
        rows[["X", "Y"]].to_csv(folder / f"{name}.csv", index=False)
    domains = data[["X", "Y"]].assign(site=["a"] * 60 + ["b"] * 60 + ["c"] * 120)
    domains.to_csv(folder / "domains.csv", index=False)
    dsep.write_facts(dsep.run_tests(domains, domain="site", target="Y"), folder / "references.csv")
    dsep.write_facts(dsep.read_facts(folder / "p.csv"), folder / "facts.ind")
    return folder


def test_no_command_is_left_out():
    assert set(COMMANDS) - set(ARGUMENTS) == {"bench"}


@pytest.mark.parametrize(("command", "kind", "graph"), PAIRINGS)
def test_it_answers_or_says_why_not(command, kind, graph, folder, monkeypatch):
    monkeypatch.chdir(folder)
    name = command.split()[0]
    taken = {flag for parameter in main.get_command(None, name).params for flag in parameter.opts}
    source = INPUTS[kind].split()[: 1 if name == "equivalent" else None]
    line = [name, *source, *ARGUMENTS[command].split(), "--json", *["--graph", graph] * ("--graph" in taken)]
    findings = []
    for choice in [["--solver", solver, "--time-limit", "5"] for solver in SOLVERS] if "--solver" in taken else [[]]:
        result = CliRunner().invoke(main, line + choice, catch_exceptions=False)
        if result.exit_code == 0:
            report = json.loads(result.stdout)
            findings.append(([answer["verdict"] for answer in report.get("answers", [])], report.get("loss")))
        else:
            assert {2: "Error: ", 3: "Contradiction: "}[result.exit_code] in result.stderr
    assert findings[1:] == findings[:-1]
