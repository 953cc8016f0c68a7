"""A message names an option as its reader can type it."""

import ast
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

import dsep_engine as dsep
from dsep_engine.cli import main
from dsep_engine.solvers import SOLVERS
from dsep_engine.values.classes import GRAPH_CLASSES
from dsep_engine.values.spelling import spelled

SOURCE = Path(dsep.__file__).parent
CHOICES = {*SOLVERS, *GRAPH_CLASSES, "all", "adaptive", "once", "p", "changes", "ind-0", "ind-1", "pgmpy-equivalence"}


def test_one_error_in_both_spellings(tmp_path):
    (path := tmp_path / "tests.csv").write_text("x,y,given,p\na,b,,0.5\n")
    with pytest.raises(dsep.InputError, match="Name it with `target=`"):
        dsep.Engine(dsep.read_facts(path)).separating_sets()
    assert "--jobs must be" in CliRunner().invoke(main, ["fit", str(path), "--jobs", "0"]).output
    with pytest.raises(dsep.InputError, match="`jobs=` must be"):
        dsep.Engine(dsep.read_facts(path), jobs=0)


def test_results_and_notes_in_python_name_no_flag():
    facts = dsep.Facts.of([dsep.Fact("a", "b")])
    shown = repr(dsep.Engine(facts, time_limit=0).query_all(["a -> b"]))
    assert "`time_limit=`" in shown and "--time-limit" not in shown


def test_the_users_own_text_is_left_alone():
    message = "unknown variable '--top' in \"a --top b\", beside a--b and a -- b."
    assert spelled(message) == message


def test_no_word_of_a_sentence_is_taken_for_an_options_value():
    for path in SOURCE.rglob("*.py"):
        if path.parent.name != "cli" and path.name != "spelling.py":
            nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
            docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
            for node in nodes:
                if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
                    assert set(re.findall(r'`\w+="([^"]+)"`', spelled(node.value))) <= CHOICES, path
    for path in SOURCE.rglob("*.html"):
        assert set(re.findall(r'`\w+="([^"]+)"`', spelled(path.read_text(encoding="utf-8")))) <= CHOICES, path
