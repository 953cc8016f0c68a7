import time
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from dsep_engine import formats
from dsep_engine.cli import main, stopping
from dsep_engine.engine import movement
from dsep_engine.solvers.portfolio import Portfolio

EXAMPLES = Path(__file__).parents[2] / "examples"
SEPARATE = ("separate", EXAMPLES / "hospitals.csv", "--domain", "hospital", "--target", "severity")


def dsep(*words):
    return CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)


def test_reading_that_outlasts_the_limit_ends_in_an_error(monkeypatch):
    def read_forever(*_, **__):
        while True:
            time.sleep(0.01)

    monkeypatch.setattr(formats, "read_input", read_forever)
    monkeypatch.setattr(stopping, "_GRACE_SECONDS", 0.1)
    result = dsep(*SEPARATE, "--time-limit", 0)
    assert result.exit_code == 2 and "while the input was being read" in result.stderr


@pytest.mark.parametrize("moving", [True, False])
def test_more_time_is_advised_only_while_the_bounds_move(moving, monkeypatch):
    def search_in_vain(_, job, seconds, look):
        for step in range(30):
            job.bounds.upper[job.goals[0]] = 10**6 - step * moving
            look()

    monkeypatch.setattr(movement, "time", SimpleNamespace(monotonic=count().__next__))
    monkeypatch.setattr(Portfolio, "run", search_in_vain)
    words = " ".join(dsep("query", EXAMPLES / "tests.csv", "tar ~> cough").stdout.split())
    assert ("A longer --time-limit" in words, "had stopped moving" in words) == (moving, not moving)


def test_a_margin_past_all_numbers_is_bad_input():
    assert dsep(*SEPARATE, "--min-confidence", "1e308").exit_code == 2


def test_the_same_report_twice_has_the_same_bytes(tmp_path):
    for name in ("first.html", "second.html"):
        assert dsep(*SEPARATE, "--report", tmp_path / name).exit_code == 0
    assert (tmp_path / "first.html").read_bytes() == (tmp_path / "second.html").read_bytes()
