"""Rows that depend on each other count for what they are worth, and others count in full."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from dsep_engine.citests import run_tests

ROWS = 600
TENS = np.arange(ROWS) // 10
SCATTERED = np.random.default_rng(0).permutation(TENS)


def series(rng, memory=0.8):
    return lfilter([1], [1, -memory], rng.normal(size=ROWS))


def units(labels):
    return lambda rng: rng.normal(size=ROWS)[labels] + rng.normal(size=ROWS)


def independent(draw, seed=0, count=20):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({f"x{at}": draw(rng) for at in range(count)})


def on_rows(facts):
    return " ".join(note for note in facts.notes if "are worth" in note or "count once" in note)


# The design effects are Bartlett's (1 + r²) / (1 - r²) for series, and 1 + (size - 1) · share² for units.
@pytest.mark.parametrize(
    ("draw", "labels", "options", "effect", "said"),
    [
        (series, {}, {}, 1.64 / 0.36, "as a series"),
        (units(TENS), {}, {}, 3.25, "60 units"),
        (units(np.arange(ROWS) % 60), {}, {}, 3.25, "60 units"),
        (units(SCATTERED), {"patient_id": SCATTERED}, {}, 3.25, "one patient_id"),
        (units(SCATTERED), {"ward": SCATTERED}, {"cluster": "ward"}, 3.25, "one ward"),
        (units(SCATTERED), {"ward": SCATTERED}, {"cluster": "ward", "test": "gaussian"}, 3.25, "one ward"),
    ],
)
def test_dependent_rows_keep_the_level(draw, labels, options, effect, said):
    facts = run_tests(independent(draw, count=30).assign(**labels), max_given=0, **options)
    assert said in on_rows(facts)
    assert len(facts) == 435 and 0.02 < 1 - facts.independent.mean() < 0.085
    assert np.median(facts.details["effective_rows"]) == pytest.approx(ROWS / effect, rel=0.25)


def test_a_series_is_followed_in_the_order_of_time():
    frame = independent(series, count=3).assign(t=np.arange(ROWS)).sample(frac=1, random_state=0)
    assert "as a series" in on_rows(run_tests(frame, time="t"))


def test_real_dependence_shows_through_a_series_sorted_by_domain():
    frame = independent(lambda rng: series(rng, 0.5), count=3).assign(site=np.repeat(["a", "b"], ROWS // 2))
    frame["x0"] += 1.5 * (frame.site == "b")
    frame["x2"] += frame.x1
    facts = run_tests(frame, domain="site", max_given=0)
    assert "as a series" in on_rows(facts)
    assert {(f.x, f.y) for f in facts if f.details["log_p"] < -8} == {("x0", "site"), ("x1", "x2")}


@pytest.mark.parametrize("scale", [False, True])
def test_copies_count_once(scale):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 3)).cumsum(axis=1))
    frame = frame.round().clip(-2, 2) if scale else frame
    once, thrice = run_tests(frame), run_tests(pd.concat([frame] * 3).sample(frac=1, random_state=0))
    assert "300 of 450 rows are copies" in on_rows(thrice)
    assert thrice.details["log_p"] == pytest.approx(once.details["log_p"], rel=1e-3, abs=1e-3)


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.sort_values("a"),
        lambda frame: frame.sort_values("a").drop(columns="a"),
        lambda frame: frame.assign(a=np.digitize(frame.a, [-1, 0, 1])).sort_values(["a", "b"]),
        lambda frame: frame.sort_values("a", key=lambda a: a < 0.5, kind="stable"),
        lambda frame: frame.assign(a=frame.a.clip(0)).sort_values("a", key=lambda a: a > 0, kind="stable"),
        lambda frame: frame.round(),
        lambda frame: frame.round(1)[["a", "b"]],
        lambda frame: frame > 2.3 * frame.std(),
        lambda frame: frame.mul(frame.a > 0.5, axis=0),
    ],
)
def test_sorted_rows_and_few_values_are_no_dependence(change):
    for seed in range(3):
        frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(ROWS, 3)).cumsum(axis=1), columns=[*"abc"])
        facts = run_tests(change(frame), max_given=0)
        assert not on_rows(facts) and set(facts.details["rows"]) == {ROWS}


def test_one_domain_that_is_sorted_by_its_outcome_hides_no_shift():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.normal(size=ROWS), "site": np.repeat([*"abc"], ROWS // 3)})
    frame["ill"] = frame.age + (frame.site == "c") + rng.normal(size=ROWS) > 0
    parts = [part.sort_values(["ill", "age"]) if site == "b" else part for site, part in frame.groupby("site")]
    facts = run_tests(pd.concat(parts), domain="site", max_given=0)
    assert not on_rows(facts) and [str(f.statement) for f in facts if f.independent] == ["age _||_ site"]


@pytest.mark.parametrize("drift", [0.5, 4])
def test_series_that_only_share_a_trend_are_not_dependent(drift):
    frame = independent(lambda rng: (rng.normal(size=ROWS) + drift).cumsum(), count=10)
    facts = run_tests(frame.assign(sum=frame.x0 + frame.x1), max_given=0)
    assert {(f.x, f.y) for f in facts if f.details["log_p"] < -8} == {("x0", "sum"), ("x1", "sum")}


def test_short_series_are_found():
    frames = (independent(lambda rng: series(rng, 0.9), seed, 2)[-40:] for seed in range(20))
    assert sum(bool(on_rows(run_tests(frame))) for frame in frames) >= 18
