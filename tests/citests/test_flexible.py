"""The default test on tables that break straight lines, even spread or short tails. The truth is the model's own."""

import numpy as np
import pandas as pd
import pytest

import dsep_engine as dsep
from dsep_engine.citests import run_tests


def log_p(facts, x, y, *given):
    (fact,) = [f for f in facts if {f.x, f.y} == {x, y} and set(f.given) == set(given)]
    return fact.details["log_p"]


def noisy(link, count=1, draw=lambda rng, size: rng.normal(size=size)):
    return lambda rng, n: (z := draw(rng, (count, n)), lambda: link(z) + 0.5 * draw(rng, n))


def codes(rng, n):
    z, means = rng.integers(25, size=(1, n)), 2 * rng.normal(size=25)
    return z, lambda: means[z[0]] + rng.normal(size=n)


def zeros(rng, n):
    z = rng.poisson(10, (1, n)) * (rng.random(n) < 0.4)
    return z, lambda: rng.poisson(0.1 + z[0])


def items(rng, n):
    z = rng.integers(1, 6, (3, n))
    return z, lambda: np.digitize(z.sum(axis=0) + 1.5 * rng.normal(size=n), [6, 8, 10, 12])


def spread(rng, n):
    z = rng.normal(size=(1, n))
    return z, lambda: np.exp(z[0]) * rng.normal(size=n)


MODELS = {
    "square": noisy(lambda z: z[0] ** 2),
    "wave": noisy(lambda z: np.sin(3 * z[0])),
    "jump": noisy(lambda z: 3.0 * (z[0] > 0.3)),
    "product": noisy(lambda z: z[0] * z[1], 2),
    "link": noisy(lambda z: 2 * np.tanh(z.sum(axis=0)), 3),
    "Cauchy": noisy(lambda z: z.sum(axis=0), 2, lambda rng, size: rng.standard_cauchy(size)),
    **{model.__name__: model for model in (codes, zeros, items, spread)},
}


@pytest.mark.parametrize("model", MODELS)
def test_effects_of_common_causes_are_independent_given_them_and_only_then(model):
    rng, found = np.random.default_rng(0), []
    for _ in range(2):
        z, effect = MODELS[model](rng, 1500)
        causes = {f"z{at}": values for at, values in enumerate(z)}
        effects = {f"x{at}": effect() for at in range(8 - len(z))}
        facts = run_tests(pd.DataFrame(effects | causes), max_given=len(z))
        among = [fact for fact in facts if fact.x in effects and fact.y in effects]
        found += [fact.details["log_p"] for fact in among if set(fact.given) == set(causes)]
        assert not any(fact.independent for fact in among if not fact.given)
    assert len(found) >= 20
    assert np.mean(np.exp(found) < 0.05) <= 0.2 and min(found) > -7


@pytest.mark.parametrize("effect", [np.square, np.abs, lambda x: np.sin(4 * x), lambda x: np.cos(5 * x)])
def test_dependence_need_not_be_monotone(effect):
    z, a, b = np.random.default_rng(1).normal(size=(3, 500))
    facts = run_tests(pd.DataFrame({"x": a, "y": effect(a) + 0.5 * b + z, "z": z}))
    assert log_p(facts, "x", "y", "z") < -15


def test_a_code_is_found_although_its_effect_has_no_trend():
    rng = np.random.default_rng(0)
    region = rng.integers(10, size=400)
    means = np.array([1, -1, -1, 1, 0, 0, 1, -1, -1, 1])
    assert (
        log_p(run_tests(pd.DataFrame({"region": region, "x": means[region] + rng.normal(size=400)})), "region", "x")
        < -20
    )


def test_five_point_chains_are_found_from_200_rows():
    rng = np.random.default_rng(0)
    for _ in range(5):
        chain = [rng.integers(1, 6, 200)]
        for _ in range(2):
            chain.append(np.clip(np.round(3 + 0.6 * (chain[-1] - 3) + 0.8 * rng.normal(size=200)), 1, 5))
        pag = dsep.Engine(run_tests(pd.DataFrame(dict(zip("xyz", chain, strict=True))))).discover().pag
        assert {frozenset((edge.x, edge.y)) for edge in pag.edges} == {frozenset("xy"), frozenset("yz")}


@pytest.mark.parametrize("column", "xyz")
@pytest.mark.parametrize("value", [30.0, 1e5, -1e30])
def test_a_wild_cell_changes_no_result(column, value):
    frame = pd.DataFrame(np.random.default_rng(2).normal(size=(300, 3)).cumsum(axis=1), columns=[*"xyz"])
    frame.loc[3, column] = value
    facts = run_tests(frame, missing=[f"{column}="])
    assert facts.data.columns[column].values[3] == value
    assert [str(fact.statement) for fact in facts if fact.independent] == ["x _||_ z | y"]


@pytest.mark.parametrize("scale", [1e160, 1e-160])
def test_units_of_measure_do_not_matter(scale):
    frame = pd.DataFrame(np.random.default_rng(0).exponential(size=(300, 3)).cumsum(axis=1), columns=[*"xyz"])
    frame["site"] = np.resize(["a", "b"], 300)
    plain, scaled = (run_tests(frame.assign(y=frame.y * by), domain="site").details["log_p"] for by in (1, scale))
    assert scaled == pytest.approx(plain, rel=1e-3, abs=1e-3)


def test_only_plainly_gaussian_columns_get_partial_correlation():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 5)).cumsum(axis=1), columns=[*"abcde"])
    assert set(run_tests(frame).details["test"]) == {"gaussian"}
    for fact in run_tests(frame.assign(e=frame.e + frame.d**2)):
        assert "e" not in (fact.x, fact.y, *fact.given) or fact.details["test"] == "flexible"


def test_parameters_are_counted_before_fitting():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: [f"c{code:03}" for code in rng.permutation(600) % 150] for name in "ab"})
    facts = run_tests(frame.assign(x=rng.normal(size=600)), categorical="a,b")
    assert {(fact.x, fact.y) for fact in facts} == {("a", "x"), ("b", "x")}
    assert any("too few rows for so many categories" in note for note in facts.notes)


def test_results_do_not_depend_on_which_statements_run_together():
    frame = pd.DataFrame(np.random.default_rng(0).exponential(size=(200, 5)).cumsum(axis=1), columns=[*"abcde"])
    whole = run_tests(frame)
    for fact in run_tests(frame, max_given=1):
        assert fact.details["log_p"] == pytest.approx(log_p(whole, fact.x, fact.y, *fact.given), rel=1e-3, abs=1e-3)


@pytest.mark.parametrize(("test", "assumed"), [("auto", "smooth curves"), ("gaussian", "linear effects")])
def test_the_notes_say_what_the_tests_assume(test, assumed):
    notes = " ".join(run_tests(np.random.default_rng(0).exponential(size=(100, 3)), test=test).notes)
    assert assumed in notes and "rows are independent" in notes
    assert ("were found" in notes) == (test == "auto")


def test_a_scale_that_never_varies_beside_another_gives_no_fact():
    x = np.resize([0, 1, 2, 1.0], 120)
    facts = run_tests(pd.DataFrame({"x": x, "y": np.where(x == 1, np.resize([0, 1, 2], 120), np.nan)}))
    assert len(facts) == 0


def test_many_categories_are_merged_as_a_side_and_kept_apart_when_given():
    rng = np.random.default_rng(0)
    shop = rng.integers(150, size=12_000)
    sides = rng.normal(size=(150, 1))[shop] + rng.normal(size=(len(shop), 2))
    facts = run_tests(pd.DataFrame(sides, columns=[*"xy"]).assign(shop=shop), categorical="shop", variables="x,y,shop")
    assert [str(fact.statement) for fact in facts if fact.independent] == ["x _||_ y | shop"]
    assert facts.details["df"].max() < 20 and facts.details["rows"].max() < len(shop)


@pytest.mark.parametrize("rows", [500, 8000])
def test_a_staircase_is_adjusted_for(rows):
    z, a, b = np.random.default_rng(0).normal(size=(3, rows))
    facts = run_tests(pd.DataFrame({"x": np.floor(2 * z) + 0.3 * a, "y": np.floor(2 * z) + 0.3 * b, "z": z}))
    assert [str(fact.statement) for fact in facts if fact.details["log_p"] > np.log(0.01)] == ["x _||_ y | z"]


def test_an_item_does_not_follow_a_domain_that_only_moves_its_causes():
    rng, site, found = np.random.default_rng(0), np.arange(50_000) % 2, []
    for _ in range(6):
        a, b = rng.normal(size=(2, len(site))) + 1.2 * site - 0.6
        item = np.digitize(a + b + rng.normal(size=len(site)), [-2, -0.7, 0.7, 2])
        facts = run_tests(pd.DataFrame({"item": item, "a": a, "b": b, "site": site}), context="site")
        found.append(log_p(facts, "item", "site", "a", "b"))
    assert np.mean(found) > -1.5  # -1 for an exact test
