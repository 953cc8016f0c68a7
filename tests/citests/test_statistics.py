"""P-values against other libraries, and the level and power of the default test."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from causallearn.utils.cit import CIT
from scipy import integrate, special, stats

from dsep_engine.citests import dispatch, kernel_test, run_tests
from dsep_engine.citests.table import Requests
from dsep_engine.citests.tails import log_beta, log_chi2
from dsep_engine.data.prepare import prepare
from dsep_engine.values.errors import InputError
from dsep_engine.values.options import DataOptions


def find(facts, x, y, *given):
    (fact,) = [f for f in facts if {f.x, f.y} == {x, y} and set(f.given) == set(given)]
    return fact


def p_of(facts, *statement):
    return np.exp(find(facts, *statement).details["log_p"])


def chain(rows, count, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, count)) @ np.triu(rng.uniform(-0.3, 0.3, (count, count)) + np.eye(count))


def agree(facts, peer):
    place = facts.variables.index
    expected = [peer(place(f.x), place(f.y), [place(name) for name in f.given]) for f in facts]
    assert len(facts) == 80
    np.testing.assert_allclose(np.exp(facts.details["log_p"]), expected, atol=1e-9)


def test_gaussian_is_fishers_z():
    data = chain(200, 5)
    agree(run_tests(data, test="gaussian"), CIT(data, "fisherz"))


def test_missing_values_are_dropped_test_by_test():
    data = chain(300, 5)
    data[np.random.default_rng(1).random(data.shape) < 0.1] = np.nan
    facts = run_tests(data)
    agree(facts, CIT(data, "mv_fisherz"))
    assert find(facts, "X1", "X3", "X4").details["rows"] == (~np.isnan(data[:, [0, 2, 3]]).any(axis=1)).sum()


def test_rank_is_fishers_z_on_normal_scores():
    data = np.exp(chain(200, 5)).round(1)
    agree(run_tests(data, test="rank"), CIT(stats.norm.ppf((stats.rankdata(data, axis=0) - 0.5) / 200), "fisherz"))


def test_g2_agrees_on_well_filled_tables():
    data = (chain(5000, 5) > 0) * 1
    facts = run_tests(data)
    assert set(facts.details["test"]) == {"g2"}
    agree(facts, CIT(data, "gsq"))
    counts = pd.crosstab(data[:, 0], data[:, 1])
    expected = stats.chi2_contingency(counts, correction=False, lambda_="log-likelihood")
    assert find(facts, "X1", "X2").details["statistic"] == pytest.approx(expected.statistic)


def test_g2_agrees_on_many_levels_and_on_sets_that_leave_strata_empty():
    data = np.digitize(chain(30_000, 5), [-0.4, 0.4])
    data[:, 4] = np.where(data[:, 3] == 0, data[:, 4] % 2, data[:, 4]) + 3 * (np.arange(len(data)) % 2)
    facts, peer = run_tests(data, test="g2"), CIT(data, "gsq")
    for x, y, given in [(0, 1, []), (0, 4, [3]), (1, 2, [3, 4]), (3, 4, [0])]:
        assert p_of(facts, *(f"X{at + 1}" for at in (x, y, *given))) == pytest.approx(peer(x, y, given), abs=1e-9)


@pytest.mark.parametrize("derived", [0, 1], ids=["a full joint table", "a mostly empty one"])
def test_g2_agrees_on_unequal_numbers_of_levels(derived):
    data = np.random.default_rng(0).integers([2, 4, 3], size=(3000, 3))
    data = np.column_stack([data, *[(data[:, 1] + (data[:, 2] > 1)) % 4] * derived])
    facts, peer = run_tests(data, test="g2"), CIT(data, "gsq")
    for x, y, given in [(0, 1, []), (0, 1, [2]), (0, 2, [1]), (1, 2, [0])]:
        assert p_of(facts, *(f"X{at + 1}" for at in (x, y, *given))) == pytest.approx(peer(x, y, given), abs=1e-9)


def test_scales_add_a_test_for_trend_to_g2():
    data = np.digitize(np.random.default_rng(0).normal(size=(400, 2)) @ [[1, 0.2], [0, 1]], [-1, -0.3, 0.3, 1])
    trend = stats.chi2.sf(399 * np.corrcoef(data.T)[0, 1] ** 2, 1)
    plain = p_of(run_tests(data, categorical="X1"), "X1", "X2")
    assert trend < plain / 10
    assert p_of(run_tests(data), "X1", "X2") == pytest.approx(1 - (1 - trend) ** (1 / 0.6))


def test_g2_takes_williams_correction_in_a_thin_table():
    counts = np.array([[7, 3], [2, 4]])
    data = np.repeat(np.argwhere(counts), counts.ravel(), axis=0)
    plain = stats.chi2_contingency(counts, correction=False, lambda_="log-likelihood").statistic
    williams = 1 + (16 / 10 + 16 / 6 - 1) * (16 / 9 + 16 / 7 - 1) / (6 * 16)
    assert run_tests(data)[0].details["statistic"] == pytest.approx(plain / williams)


def test_gaussian_against_categories_agrees_with_statsmodels():
    frame = pd.DataFrame(chain(400, 4), columns=["x", "z", "a", "b"])
    frame["a"], frame["b"] = np.digitize(frame.a, [-0.5, 0.5]), (frame.b > 0) * 1
    facts = run_tests(frame, test="gaussian", categorical="a")
    full, reduced = (smf.ols(formula, frame).fit() for formula in ("x ~ z + b + C(a)", "x ~ z + b"))
    assert p_of(facts, "x", "a", "z", "b") == pytest.approx(full.compare_f_test(reduced)[1])


def test_mixed_looks_only_at_the_mean_against_a_context():
    noise, c = np.random.default_rng(0).normal(size=600), np.arange(600) % 2
    frame = pd.DataFrame({"wider": noise * (1 + c), "higher": noise[::-1] + c, "c": c})
    mixed = run_tests(frame, context="c", test="mixed")
    assert find(mixed, "wider", "c").independent and not find(mixed, "higher", "c").independent
    assert not find(run_tests(frame, context="c"), "wider", "c").independent


def test_tails_stay_exact_where_p_underflows():
    assert log_chi2(np.array(5000.0), np.array(1.0)) == pytest.approx(np.log(2) + special.log_ndtr(-(5000**0.5)))
    area = integrate.quad(lambda t: t**1999 * (1 - 0.5 * t) ** 0.5, 0.95, 1)[0]
    expected = 2000 * np.log(0.5) + np.log(area) - special.betaln(2000, 1.5)
    assert log_beta(np.array(0.5), np.array(3.0), np.array(4000.0)) == pytest.approx(expected)
    x = chain(5000, 2)
    fact = run_tests(x @ [[1, 1], [0, 0.01]], weights="p")[0]
    assert -np.inf < fact.details["log_p"] < -10_000
    assert (fact.independent, fact.weight) == (False, 1000)


@pytest.mark.parametrize("change", ["mean", "slope", "variance"])
@pytest.mark.parametrize("apart", [0, 4])
def test_the_default_sees_each_kind_of_change(change, apart):
    z, noise = np.random.default_rng(0).normal(size=(2, 1000))
    c = np.arange(1000) % 2
    x = z + apart * c + noise + c * {"mean": 2, "slope": z, "variance": noise}[change]
    facts = run_tests(pd.DataFrame({"x": x, "z": z + apart * c, "c": c}), context="c")
    assert p_of(facts, "x", "c", "z") < 1e-6


def test_one_wild_value_does_not_hide_a_change():
    c = np.arange(600) % 2
    x = np.random.default_rng(0).normal(size=600) + c
    x[0] = 99_999
    assert p_of(run_tests(pd.DataFrame({"x": x, "c": c}), context="c"), "x", "c") < 1e-10


def test_slight_curvature_over_other_ranges_is_no_change_of_slope():
    rng, c = np.random.default_rng(0), np.arange(2000) % 2
    z = rng.uniform(-1, 1, 2000) + 2 * c - 1
    frame = pd.DataFrame({"x": z + 0.12 * z**2 + rng.normal(size=2000), "z": z, "c": c})
    assert smf.ols("x ~ z * c", frame).fit().pvalues["z:c"] < 1e-4
    assert find(run_tests(frame, context="c"), "x", "c", "z").independent


@pytest.mark.parametrize("sizes", [(12, 12), (200, 12), (200, 200)])
def test_the_default_holds_its_level_with_heavy_tails_and_small_domains(sizes):
    rng, log_p = np.random.default_rng(0), []
    for _ in range(20):
        frame = pd.DataFrame(rng.standard_t(3, (sum(sizes), 50))).assign(c=np.repeat([0, 1], sizes))
        table = dispatch.table_for(prepare(frame, DataOptions(context="c"))[0], "auto")
        against = Requests(np.arange(50), np.full(50, 50), np.zeros(50, np.uint64))
        log_p.extend(dispatch.run(table, against, "auto", 1, bool)["log_p"])
    assert len(log_p) == 1000
    assert 0.03 < np.mean(np.exp(log_p) < 0.05) < 0.07


def test_strata_reveal_slopes_that_cancel_when_pooled():
    x, noise = np.random.default_rng(0).normal(size=(2, 600))
    c = np.arange(600) % 2
    frame = pd.DataFrame({"x": x, "y": (2 * c - 1) * x + noise, "c": c})
    assert find(run_tests(frame, context="c", test="gaussian"), "x", "y", "c").independent
    assert p_of(run_tests(frame, context="c"), "x", "y", "c") < 1e-20


@pytest.mark.parametrize("rows", [200, 1500])
def test_the_kernel_test_sees_through_curves(rows):
    z, a, b = np.random.default_rng(3).normal(size=(3, rows))
    x, y = z**2 + 0.5 * a, np.cos(2 * z) + 0.5 * b
    assert kernel_test(x, z).log_p < -10
    assert kernel_test(x, y, z).log_p > -4
    assert kernel_test(x, y + np.tanh(a), z).log_p < -8
    assert kernel_test(x, y, z) == pytest.approx(kernel_test(y, x, z))
    assert np.isnan(kernel_test(x, y, np.c_[z, x]).log_p)
    facts = run_tests(np.c_[x, y, z], test="kernel")
    assert find(facts, "X1", "X2", "X3").details["log_p"] == pytest.approx(kernel_test(x, y, z).log_p)


def test_a_callable_is_used_and_checked():
    data = chain(100, 3)
    facts = run_tests(data, test=lambda x, y, given: np.nan if given.size else stats.pearsonr(x, y))
    assert len(facts) == 3
    assert p_of(facts, "X1", "X2") == pytest.approx(stats.pearsonr(data[:, 0], data[:, 1]).pvalue)
    with pytest.raises(InputError, match="p-value"):
        run_tests(data, test=lambda x, y, given: 2.0)


def test_weights():
    data = chain(500, 2)
    by_p, by_bic, constant = (run_tests(data, weights=weights)[0] for weights in ("p", "bic", "constant"))
    assert by_p.weight == pytest.approx(abs(by_p.details["log_p"] - np.log(0.05)), abs=1e-3)
    with_x, without = (sm.OLS(data[:, 1], sm.add_constant(data)[:, :width]).fit().bic for width in (2, 1))
    assert by_bic.weight * (1 if by_bic.independent else -1) == pytest.approx(
        (with_x - without) / 2, rel=0.03, abs=0.03
    )
    assert constant.weight == 1


def test_g2_records_the_share_of_entropy_that_is_left():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 3)).cumsum(axis=1) > 0, columns=[*"xyz"])
    left = [
        (stats.entropy(frame.value_counts([side, "y"])) - stats.entropy(frame.y.value_counts()))
        / stats.entropy(frame[side].value_counts())
        for side in "xz"
    ]
    assert find(run_tests(frame, test="g2"), "x", "z", "y").details["unexplained"] == pytest.approx(min(left))
