"""Rows that depend on each other count for what they are worth, and others count in full."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from dsep_engine.citests import run_tests
from dsep_engine.values.budget import Budget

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


@pytest.mark.parametrize("name", ["patient_id", "ward"])
@pytest.mark.parametrize("option", ["variables", "exclude"])
def test_units_are_found_in_a_column_that_is_left_out(name, option):
    labels = SCATTERED if name == "patient_id" else TENS * 7
    frame = independent(units(labels), count=3).assign(**{name: labels})
    facts = run_tests(frame, max_given=0, **{option: "x0,x1,x2" if option == "variables" else name})
    assert f"one {name} are one unit: 600 rows make 60 units" in on_rows(facts)


def test_a_local_problem_keeps_the_units():
    study = run_tests(independent(units(TENS), count=20).assign(ward=TENS * 7), max_given=0)
    part = study.around(["x0", "x1", "x2", "x3"], Budget(), size=4)
    assert "ward" not in part.data.variables and "one ward" in on_rows(part)


def test_traits_mark_units_of_which_some_lack_a_row():
    frame = independent(units(TENS), count=2).assign(trait=np.random.default_rng(1).normal(size=60)[TENS])
    assert "597 rows make 60 units" in on_rows(run_tests(frame.drop([15, 222, 400]), max_given=0))


def test_a_yearly_figure_does_not_cut_a_series_into_units():
    frame = independent(lambda rng: series(rng, 0.95), count=2).assign(rate=series(np.random.default_rng(1))[TENS])
    said = on_rows(run_tests(frame, max_given=0))
    assert "as a series" in said and "keep their values" not in said


@pytest.mark.parametrize("heaped", [False, True])
def test_a_measurement_is_no_label(heaped):
    rng = np.random.default_rng(0)
    wage = rng.lognormal(6, 0.4, 3000).round()
    is_round = heaped & (rng.random(3000) < 0.5)
    wage = np.where(is_round, wage.round(-2), wage)
    other = is_round + rng.normal(size=3000) if heaped else np.log(wage)
    assert not on_rows(run_tests(pd.DataFrame({"wage": wage, "other": other, "age": rng.normal(size=3000)})))


def test_a_table_sorted_by_a_key_in_two_columns_is_no_series():
    bids = np.repeat([[0, 2], [0, 5], [2, 5], [0, 20], [5, 20], [20, np.nan], [0, 50], [20, 50]], ROWS // 8, axis=0)
    frame = independent(lambda rng: rng.normal(size=ROWS), count=2).assign(lower=bids[:, 0], upper=bids[:, 1])
    assert not on_rows(run_tests(frame, max_given=0, exclude="upper"))
    assert not on_rows(run_tests(frame, max_given=0))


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


def test_uneven_units_without_a_label_are_not_overrated():
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(ROWS), rng.integers(1, 16, ROWS))[:ROWS]
    effect = 1 + (np.bincount(labels)[labels].mean() - 1) * 0.5**2
    facts = run_tests(independent(units(labels), count=10), max_given=0)
    assert np.median(facts.details["effective_rows"]) == pytest.approx(ROWS / effect, rel=0.25)


def test_a_survey_in_runs_by_region_keeps_its_power():
    rng = np.random.default_rng(0)
    region, coast = (np.repeat(rng.integers(count, size=runs), ROWS // runs) for count, runs in ((3, 12), (2, 10)))
    frame = independent(lambda rng: rng.normal(size=ROWS) + 0.5 * region, count=2)
    frame = frame.assign(region=np.array([*"NES"])[region], coast=coast)
    ordered, shuffled = (run_tests(each, max_given=0) for each in (frame, frame.sample(frac=1, random_state=0)))
    assert "in order by region, coast" in on_rows(ordered) and not on_rows(shuffled)
    ours, full = ({(f.x, f.y): f.details["log_p"] for f in facts} for facts in (ordered, shuffled))
    assert ours["x0", "region"] < 0.3 * full["x0", "region"] < -7
    # So few runs coincide by chance.
    assert full["region", "coast"] < -10 and ours["region", "coast"] > np.log(0.01)


@pytest.mark.parametrize(
    "stamps",
    [
        {"day": pd.date_range("2020-01-01", periods=ROWS).strftime("%d/%m/%Y")},
        {"rownames": np.arange(ROWS)},
        {"week": np.arange(ROWS)},
    ],
)
def test_a_shuffled_series_is_put_back_in_order(stamps):
    frame = independent(series, count=3).assign(**stamps)
    ordered, shuffled = (run_tests(each, max_given=0) for each in (frame, frame.sample(frac=1, random_state=0)))
    assert f"in the order of {next(iter(stamps))}" in on_rows(shuffled)
    worth = [fact.details["effective_rows"] for fact in shuffled if fact.y != "week"]
    assert worth == pytest.approx(ordered.details["effective_rows"], rel=0.3)


def test_a_survey_weight_is_no_label():
    rng = np.random.default_rng(0)
    cells = rng.integers(2500, size=3000)
    frame = pd.DataFrame(rng.normal(size=(2500, 2))[cells] + rng.normal(size=(3000, 2)), columns=["a", "b"])
    assert not on_rows(run_tests(frame.assign(weight=rng.lognormal(11, 0.5, 2500).round()[cells]), max_given=0))


def test_smooth_series_that_rise_throughout_are_no_sort_keys():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame((300 + rng.normal(size=(ROWS, 4)).cumsum(axis=0)).cumsum(axis=0))
    facts = run_tests(frame.assign(index_of_prices=np.arange(ROWS) // 3), max_given=0)
    assert "as a series" in on_rows(facts) and (facts.details["log_p"] > -8).all()
