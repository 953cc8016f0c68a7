"""Run the sh and python blocks of the README and of each page under docs/, in order, beside a copy of examples/."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from dsep_engine.cli import COMMANDS, main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# What comes before the command on a line that installs the project or runs these very tests.
INSTALL = re.compile(r"^.*\b(?:pip install|uv (?:tool install|sync)|git clone)\b[^&\n]*(?:&& *)?", re.MULTILINE)
RUNNER = re.compile(r"\b(?:uv run|uvx)\b[^&\n]*? (?=dsep |python )")
SELF_TEST = re.compile(r"^.*(?:\bpytest\b|\.ci/run).*$", re.MULTILINE)
NEEDS_SHELL = re.compile(r"[|&;<>$`*]")


def run_shell(script):
    script = RUNNER.sub("", INSTALL.sub("", SELF_TEST.sub("", script.replace("\\\n", ""))))
    commands = [line for line in script.splitlines() if line.strip() and not line.startswith("#")]
    if all(line.startswith("dsep ") and not NEEDS_SHELL.search(re.sub(r'"[^"$]*"', "", line)) for line in commands):
        # Plain commands run in this process, which saves starting Python for each.
        for line in commands:
            result = CliRunner().invoke(main, shlex.split(line, comments=True)[1:], catch_exceptions=False)
            assert result.exit_code == 0, f"{line}\n{result.output}"
    else:
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        done = subprocess.run(["sh", "-ec", script], env=os.environ | {"PATH": path}, capture_output=True, text=True)
        assert done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_blocks_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__docs__"}
    for language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if "pgmpy" in code and sys.version_info >= (3, 15):
            pytest.skip("pgmpy has no release for this Python")
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        else:
            run_shell(code)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("name", [name for name in COMMANDS if name != "bench"])
def test_every_option_is_documented(name):
    manual = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    flags = [flag for parameter in main.get_command(None, name).params for flag in parameter.opts if flag[0] == "-"]
    assert [word for word in (f"dsep {name}", *flags) if not re.search(rf"{word}\b", manual)] == []
