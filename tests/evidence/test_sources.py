import numpy as np
import pytest

from dsep_engine.evidence import SOURCES, Pair

ROWS = 800
X_CAUSES_Y = {"not Y ~> X", "X ~> Y"}


def said(source, x, y, given=(), groups=None, **options):
    given = np.reshape(given, (-1, len(x))).T
    groups = np.zeros(len(x), np.intp) if groups is None else groups
    return {str(claim.statement) for claim in SOURCES[source].judge(Pair(("X", "Y"), x, y, given, groups, **options))}


def uniform(count, seed=0, rows=ROWS):
    return np.random.default_rng(seed).uniform(-1, 1, (count, rows))


@pytest.mark.parametrize(
    ("source", "effect"),
    [
        ("lingam", lambda x, e: x + e),
        ("anm", lambda x, e: 3 * x**3 + e),
        ("pnl", lambda x, e: np.exp(3 * x**2 + e)),
        ("igci", lambda x, e: np.exp(2 * x) + e / 200),
    ],
)
def test_each_model_is_oriented_whatever_the_order_and_units(source, effect):
    x, e = uniform(2)
    y = effect(x, e)
    assert said(source, x, y) == X_CAUSES_Y
    assert said(source, 1e9 * y[::-1], 5 - 1e-6 * x[::-1]) == {"not X ~> Y", "Y ~> X"}


@pytest.mark.parametrize("source", SOURCES)
def test_silent_where_nothing_can_be_told(source):
    a, b = np.random.default_rng(0).normal(size=(2, ROWS))
    hidden, c, d = uniform(3, rows=2000)
    assert not said(source, a, a + b)
    assert not said(source, a, a + b / 100)
    assert not said(source, hidden + c, hidden + d)
    assert not said(source, a, 2 * a)
    assert not said(source, a, np.ones(ROWS))
    assert not said(source, c[:20], c[:20] ** 3)


def test_additive_noise_does_not_fit_a_distorted_effect():
    x, e = uniform(2)
    assert not said("anm", x, np.exp(3 * x**2 + e))


@pytest.mark.parametrize("source", ["lingam", "anm"])
def test_a_known_common_cause_is_adjusted_for(source):
    z, a, b = uniform(3, rows=1500)
    x = z + a
    y = x + 3 * z + b
    assert not said(source, x, y)
    assert said(source, x, y, given=z) == X_CAUSES_Y


def test_each_domain_has_its_own_fit():
    x, e = uniform(2)
    domain = np.arange(ROWS) % 2
    y = np.where(domain, 3 - x, x) + e
    assert said("lingam", x, y, groups=domain) == X_CAUSES_Y


def test_igci_claims_no_cause_between_two_curves_of_a_confounder():
    hidden, a, b = uniform(3)
    assert not said("igci", np.exp(2 * hidden) + a / 500, np.tanh(2 * hidden) + b / 500) & {"X ~> Y", "Y ~> X"}


def changing(domains, seed=0):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(domains), 100)
    return groups, rng.normal(size=(2, domains))[:, groups], rng.normal(size=(3, len(groups)))


@pytest.mark.parametrize("curve", [np.positive, lambda x: x + np.tanh(x)])
def test_independent_changes_orient(curve):
    groups, (first, second), (a, b, _) = changing(30)
    x = 2 * first + a
    y = curve(x) + second / 2 + b
    assert said("changes", x, y, groups=groups, both_change=True) == X_CAUSES_Y
    assert not said("changes", x, y, groups=groups)
    assert not said("changes", x[:500], y[:500], groups=groups[:500], both_change=True)


def test_changes_claim_no_cause_behind_a_stable_confounder():
    groups, (first, second), (a, b, hidden) = changing(30)
    x, y = first / 4 + hidden + a, 3 * second + hidden + b
    assert not said("changes", x, y, groups=groups, both_change=True) & {"X ~> Y", "Y ~> X"}


def test_two_steady_trends_orient_nothing():
    groups, _, (a, b, _) = changing(30)
    time = np.linspace(0, 1, len(groups))
    x = 4 * time + a
    assert not said("changes", x, x + 3 * time + b, given=time, groups=groups, times=1, both_change=True)
