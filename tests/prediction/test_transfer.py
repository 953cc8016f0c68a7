"""TransferRegressor and TransferClassifier, against the same model fitted on the target's hidden labels."""

import pickle

import numpy as np
import pandas as pd
import pytest
from shifts import chain, classes, hidden, squared_error
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

import dsep_engine as dsep
from dsep_engine.estimators import NoTargetWarning

BEST = 1 / 3  # y given a, b and c: three readings with unit noise
QUICK = {"domain": "site", "reference": "old", "time_limit": 0}


def plain(X, y, train, test, model=None):
    features = X.drop(columns="site")
    return (model or LinearRegression()).fit(features[train], y[train]).predict(features[test])


def regressor(X, y, new, estimator=None, labels=0, **options):
    return dsep.TransferRegressor(estimator, **QUICK | options).fit(X, hidden(y, new, labels))


@pytest.mark.parametrize(
    ("shift", "kind", "changed"),
    [
        ({}, "none", set()),
        ({"cause": 3}, "covariate", {"a"}),
        ({"effect": 3}, "conditional", {"b"}),
        ({"outcome": 3}, "generalised target", {"y"}),
        ({"cause": 2, "effect": -3}, "generalised target", {"a", "b"}),
        ({"gain": 2.5}, "conditional", {"b"}),
        ({"noise": 3}, "conditional", {"b"}),
    ],
)
def test_each_shift_is_named_and_corrected(shift, kind, changed):
    X, y, new = chain(**shift)
    model = regressor(X, y, new, time_limit=60)
    error, result = squared_error(model.predict(X[new]), y[new]), model.result_
    assert error < 1.08 * squared_error(plain(X, y, new, new), y[new])
    assert result.kind == kind
    assert {each.name for each in result.changes if each.estimate > 0.5} == changed
    assert all(each.answer.verdict != ("refuted" if each.name in changed else "proved") for each in result.changes)
    low, high = model.predict_interval(X[new]).T
    assert 0.85 < np.mean((low < y[new]) & (y[new] < high)) < 0.96
    assert result.expected.low < error**0.5 < result.expected.high


def test_the_grounds_name_a_proved_set_only_if_there_is_one():
    X, y, new = chain(effect=3)
    proved, hurried = regressor(X, y, new, time_limit=60), regressor(X, y, new)
    assert proved.result_.anchor == ("a", "c")
    assert "proved: {a, c}" in proved.grounds_
    assert hurried.result_.anchor is None
    assert "no set is proved" in hurried.grounds_
    assert {each.answer.verdict for each in hurried.result_.changes} <= {"open", "unknown"}
    assert squared_error(hurried.predict(X[new]), y[new]) < 1.15 * BEST


def test_a_shift_of_everything_is_left_to_all_features():
    ratios = []
    for seed in range(20):
        rng, site = np.random.default_rng(seed), np.repeat([0, 1, 2], 300)
        mixing = np.eye(5) + 0.5 * rng.normal(size=(5, 5))
        rows = (rng.normal(size=(900, 5)) * rng.uniform(0.5, 2, (3, 5))[site] + rng.normal(size=(3, 5))[site]) @ mixing
        X, y, new = pd.DataFrame(rows[:, 1:]).add_prefix("x").assign(site=site), rows[:, 0], site == 2
        ours = regressor(X, y, new, reference=None).predict(X[new])
        ratios.append(squared_error(ours, y[new]) / squared_error(plain(X, y, ~new, new), y[new]))
    assert np.exp(np.mean(np.log(ratios))) < 1.05


def test_knowledge_settles_what_the_data_cannot():
    X, y, new = chain(effect=3)
    X = X[["b", "site"]]
    undone = regressor(X, y, new, assume=["y -> b", "not site_new -> y"])
    believed = regressor(X, y, new, assume=["b -> y"])
    assert undone.predict(X[new]).mean() == pytest.approx(0, abs=0.2)
    assert believed.predict(X[new]).mean() == pytest.approx(3 * 2 / 3, abs=0.3)
    assert undone.result_.doubt < 0.05
    moved = regressor(X, y, new, assume=["y -> b", "site_new -> y", "not site_new -> b"], time_limit=60)
    assert moved.predict(X[new]).mean() == pytest.approx(3, abs=0.3)
    assert moved.result_.anchor is None


def test_ten_labels_reveal_a_shift_that_leaves_no_trace():
    X, y, new = chain(outcome=3)
    X = X[["a", "site"]]
    without, with_ten = regressor(X, y, new), regressor(X, y, new, labels=10)
    assert squared_error(without.predict(X[new]), y[new]) > 8
    assert squared_error(with_ten.predict(X[new]), y[new]) < 1.4
    assert without.result_.doubt < 0.3 < 0.9 < with_ten.result_.doubt
    assert with_ten.result_.labels == 10


def test_labels_in_every_target_row_only_score():
    X, y, new = chain(effect=3, rows=200)
    scored = dsep.TransferRegressor(target_domain="new", **QUICK).fit(X, y)
    predicted = scored.predict(X[new])
    assert predicted == pytest.approx(regressor(X, y, new).predict(X[new]))
    assert scored.result_.scored == pytest.approx(squared_error(predicted, y[new]) ** 0.5)


@pytest.mark.parametrize("base", [HistGradientBoostingRegressor(max_iter=30), KNeighborsRegressor(20), Ridge()])
def test_any_base_model_is_corrected(base):
    X, y, new = chain(effect=4)
    error = squared_error(regressor(X, y, new, base).predict(X[new]), y[new])
    assert error < 1.5 * BEST < squared_error(plain(X, y, ~new, new, base), y[new])


def test_a_curve_stays_in_place_under_covariate_shift():
    X, y, new = chain(cause=1, curve=lambda a: 2 * np.abs(a), rows=1000)
    X = X[["a", "site"]]
    model = regressor(X, y, new, HistGradientBoostingRegressor(max_iter=40))
    assert squared_error(model.predict(X[new]), y[new]) < 1.3


def test_a_model_for_counts_gets_no_negative_outcome():
    X, y, new = chain(effect=3, rows=200)
    counts = np.random.default_rng(0).poisson(np.exp(y / 3))
    assert np.isfinite(regressor(X, counts, new, PoissonRegressor()).predict(X[new])).all()


@pytest.mark.parametrize(
    "base",
    [None, make_pipeline(ColumnTransformer([("", OneHotEncoder(), ["ward"])], remainder="passthrough"), Ridge())],
)
def test_categories_gaps_and_empty_features(base):
    rng = np.random.default_rng(1)
    ward = rng.choice(["east", "west", "north"], 1800)
    X, y, new = chain(effect=3, level=2 * (ward == "east"))
    X = X.assign(
        ward=ward, c=X["c"].mask(rng.random(len(y)) < 0.1), leak=np.where(new, np.nan, y + rng.normal(size=len(y)))
    )
    model = regressor(X, y, new, base)
    assert squared_error(model.predict(X[new]), y[new]) < 1.4 * BEST
    assert any("leak is not used" in warning for warning in model.result_.warnings)
    rows = X[new].iloc[[0] * 4].assign(ward=["east", " East", "south", None])
    east, respelt, unseen, missing = model.predict(rows)
    assert (respelt, unseen) == pytest.approx((east, missing))


def test_gaps_widen_their_rows_intervals_and_the_expected_error():
    X, y, new = chain(rows=1000)
    gappy = new & (np.arange(len(y)) % 2 == 0)
    X.loc[gappy, ["b", "c"]] = np.nan
    model = regressor(X, y, new)
    for rows in (gappy, new & ~gappy):
        low, high = model.predict_interval(X[rows]).T
        assert 0.85 < np.mean((low < y[rows]) & (y[rows] < high)) < 0.95
    assert model.result_.expected.error == pytest.approx(((1 + BEST) / 2) ** 0.5, rel=0.07)  # a alone leaves 1


def test_gaps_raise_the_expected_share_of_wrong_classes():
    X, y, new = classes(rows=1500)
    X.loc[new & (np.arange(len(y)) % 3 > 0), ["a", "b"]] = np.nan
    model = dsep.TransferClassifier(**QUICK).fit(X, hidden(y, new))
    assert model.result_.expected.error == pytest.approx(1 - model.score(X[new], y[new]), abs=0.03)


def test_units_and_column_order_change_nothing():
    X, y, new = chain(effect=3, rows=200)
    usual = regressor(X, y, new).predict(X[new])
    other = X.assign(a=X["a"] * 1e-140, b=X["b"] * 1e160)[["c", "site", "b", "a"]]
    assert regressor(other, y * 1e160, new).predict(other[new]) / 1e160 == pytest.approx(usual, abs=1e-3)


def test_source_rows_are_not_corrected():
    X, y, new = chain(effect=3, rows=300)
    assert regressor(X, y, new).predict(X)[~new] == pytest.approx(plain(X, y, ~new, ~new), abs=0.05)


def test_arrays_with_groups_and_separate_target_rows():
    X, y, new = chain(effect=3)
    x = X[["a", "b", "c"]].to_numpy()
    model = dsep.TransferRegressor(time_limit=0).fit(x[~new], y[~new], groups=X["site"][~new], X_target=x[new])
    assert squared_error(model.predict(x[new]), y[new]) < 1.15 * BEST


def test_contexts_in_place_of_a_domain_column():
    X, y, new = chain(effect=3)
    X = X.assign(C1=new * 1, C2=(X["site"] == "other") * 1).drop(columns="site")
    model = dsep.TransferRegressor(context=["C1", "C2"], shift="C1", time_limit=0).fit(X, hidden(y, new))
    assert squared_error(model.predict(X[new]), y[new]) < 1.15 * BEST


@pytest.mark.parametrize("domain", ["site", None])
def test_without_target_rows_it_fits_the_sources_and_says_so(domain):
    X, y, new = chain(rows=200)
    given = X if domain else X.drop(columns="site")
    with pytest.warns(NoTargetWarning, match="no rows from a target domain"):
        model = dsep.TransferRegressor(domain=domain).fit(given[~new], y[~new])
    assert model.predict(given[new]) == pytest.approx(plain(X, y, ~new, new), abs=0.05)


@pytest.mark.parametrize("target_rows", [1, 12])
def test_few_target_rows_and_a_copied_feature(target_rows):
    X, y, new = chain(rows=100)
    X, kept = X.assign(copy=X["a"]), np.cumsum(new) <= target_rows
    model = regressor(X[kept], y[kept], new[kept], target_domain="new")
    assert squared_error(model.predict(X[new]), y[new]) < 1.6 * BEST


def test_a_pickled_model_predicts_alike_and_holds_no_rows():
    X, y, new = chain(effect=3, rows=3000)
    model = regressor(X, y, new)
    assert len(stored := pickle.dumps(model)) < X["a"].nbytes
    assert (pickle.loads(stored).predict(X) == model.predict(X)).all()


def test_a_base_model_of_the_wrong_kind_is_refused():
    with pytest.raises(dsep.InputError, match="needs a regressor"):
        regressor(*chain(rows=30), LogisticRegression())


@pytest.mark.parametrize(
    ("shift", "kind"),
    [
        ({"shares": (0.85, 0.15)}, "target"),
        ({"shares": (0.1, 0.7, 0.2)}, "target"),
        ({"move": 2.0, "scale": 1.6}, "conditional"),
        ({"shares": (0.2, 0.8), "move": -2.0, "scale": 0.6}, "generalised target"),
    ],
)
def test_classes_under_each_kind_of_shift(shift, kind):
    X, y, new = classes(**shift)
    names = np.array(["ill", "well", "absent"], object)
    model = dsep.TransferClassifier(**QUICK).fit(X, np.where(new, None, names[y]))
    best, uncorrected = (np.mean(plain(X, y, rows, new, LogisticRegression()) != y[new]) for rows in (new, ~new))
    assert np.mean(model.predict(X[new]) != names[y[new]]) < best + 0.025 < uncorrected + 0.01
    assert model.result_.kind == kind
    shares = [np.mean(names[y[new]] == name) for name in model.classes_]
    slack = 0.12 if kind == "generalised target" else 0.05  # there one moved feature might as well be a cause
    assert model.predict_proba(X[new]).mean(axis=0) == pytest.approx(shares, abs=slack)


def test_class_shares_behind_moved_features_are_found_once_those_cannot_be_causes():
    X, y, new = classes(shares=(0.2, 0.8), move=-2.0, scale=0.6, rows=2000)
    model = dsep.TransferClassifier(assume=["y -> a", "y -> b", "y -> c"], **QUICK).fit(X, hidden(y, new))
    assert model.predict_proba(X[new])[:, 1].mean() == pytest.approx(y[new].mean(), abs=0.05)


def test_a_moved_cause_of_the_class_is_not_moved_back():
    rng, new = np.random.default_rng(0), np.repeat([False, True], 800)
    x = rng.normal(size=(1600, 2)) + np.outer(new, [1.5, 0])
    y = (x @ [2, 1.5] + rng.logistic(size=1600) > 0) * 1
    X = pd.DataFrame(x, columns=["a", "b"]).assign(site=np.where(new, "new", "old"))
    model = dsep.TransferClassifier(**QUICK).fit(X, hidden(y, new))
    assert model.result_.kind == "covariate"
    assert np.mean(model.predict(X[new]) == plain(X, y, ~new, new, LogisticRegression())) > 0.98


def test_ten_labels_reveal_a_change_in_the_class_that_leaves_no_trace():
    rng, new = np.random.default_rng(0), np.repeat([False, True], 500)
    X = pd.DataFrame(rng.normal(size=(1000, 2)), columns=["a", "b"]).assign(site=np.where(new, "new", "old"))
    y = (2 * X["a"] + 3 * new + rng.logistic(size=1000) > 0).to_numpy() * 1
    without, with_ten = (dsep.TransferClassifier(**QUICK).fit(X, hidden(y, new, labels)) for labels in (0, 10))
    assert with_ten.score(X[new], y[new]) > without.score(X[new], y[new]) + 0.1
    assert with_ten.result_.doubt > without.result_.doubt


def test_a_classifier_without_probabilities_and_a_few_labels():
    X, y, new = classes(move=2.0)
    model = dsep.TransferClassifier(LinearSVC(), **QUICK).fit(X, hidden(y, new, labels=10))
    assert model.score(X[new], y[new]) > 0.83


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", [dsep.TransferRegressor(), dsep.TransferClassifier()])
def test_scikit_learns_checks(model):
    check_estimator(model)
