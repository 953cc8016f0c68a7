import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import estimator_checks

from dsep_engine import Abstention, InputError, SeparatingSetClassifier, SeparatingSetRegressor, SeparatingSetSelector
from dsep_engine.estimators import AbstentionWarning
from dsep_engine.values.options import DataOptions, SolveOptions, TestOptions

ESTIMATORS = [SeparatingSetSelector, SeparatingSetRegressor, SeparatingSetClassifier]


def sites(rows=400, offset=0.0):
    """site -> cause -> y -> effect <- site, so only {cause} separates. `offset` acts on y in the target site."""
    rng, site = np.random.default_rng(1), np.repeat([0, 1, 2], rows)
    cause = rng.normal(np.choose(site, [0, 1.5, 0.7]))
    y = cause + offset * (site == 2) + rng.normal(size=len(site))
    effect = y + np.choose(site, [0, 1, 6]) + rng.normal(0, 0.7, len(site))
    return pd.DataFrame({"site": np.array(["a", "b", "new"])[site], "cause": cause, "effect": effect}), pd.Series(y)


X, Y = sites()
NEW = X.site == "new"
FEATURES = X[["cause", "effect"]]
APART = {"groups": X.site[~NEW], "X_target": FEATURES[NEW]}
BY_HAND = LinearRegression().fit(X.loc[~NEW, ["cause"]], Y[~NEW]).predict(X.loc[NEW, ["cause"]])


@pytest.mark.parametrize("kind", ESTIMATORS)
@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_get_params_invariance",
        "check_set_params",
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_mixin_order",
        "check_valid_tag_types",
    ],
)
def test_the_conventions_that_need_no_target_domain(kind, check):
    assert getattr(estimator_checks, check)(kind.__name__, kind()) is None


def test_every_way_to_name_the_domains_gives_the_same_model():
    coded = FEATURES.assign(C1=NEW * 1, C2=(X.site == "b") * 1)
    hidden, model = Y.mask(NEW), SeparatingSetRegressor(backtest=False)
    predictions = [
        clone(model).set_params(domain="site").fit(X, hidden).predict(X[NEW]),
        clone(model).set_params(domain="site", reference="a").fit(X[~NEW], Y[~NEW], X_target=X[NEW]).predict(X[NEW]),
        clone(model).fit(FEATURES, hidden, groups=X.site).predict(FEATURES[NEW]),
        clone(model).fit(FEATURES[~NEW], Y[~NEW], **APART).predict(FEATURES[NEW]),
        clone(model).fit(FEATURES.to_numpy(), hidden.to_numpy(), groups=X.site).predict(FEATURES[NEW].to_numpy()),
        clone(model).fit(pl.from_pandas(FEATURES), hidden, groups=X.site).predict(pl.from_pandas(FEATURES[NEW])),
    ]
    for predicted in predictions:
        assert predicted == pytest.approx(BY_HAND)
    by_context = clone(model).set_params(context=["C1", "C2"], shift="C1").fit(coded, hidden)
    assert set(by_context.selected_) - {"C2"} == {"cause"}


def test_a_selector_in_a_pipeline_pickles_and_names_its_features():
    pipeline = Pipeline([("select", SeparatingSetSelector()), ("model", LinearRegression())])
    with pytest.raises(NotFittedError):
        pipeline[0].transform(FEATURES)
    pipeline = clone(pipeline).fit(FEATURES[~NEW], Y[~NEW], **{f"select__{key}": APART[key] for key in APART})
    stored = pickle.dumps(pipeline)
    restored = pickle.loads(stored)
    assert restored.predict(FEATURES[NEW]) == pytest.approx(BY_HAND)
    assert list(restored[0].get_feature_names_out()) == ["cause"]
    assert list(restored[0].feature_names_in_) == ["cause", "effect"]
    assert "Backtest" in repr(restored[0].result_)
    assert X.cause.to_numpy()[:4].tobytes() not in stored
    with pytest.raises(ValueError, match="feature names should match"):
        restored.predict(FEATURES[["effect", "cause"]])


def test_a_regressor_ends_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), SeparatingSetRegressor(LinearRegression(), backtest=False))
    pipeline.fit(FEATURES, Y.mask(NEW), separatingsetregressor__groups=X.site)
    assert is_regressor(pipeline) and pipeline[-1].selected_ == ("x0",)
    assert pickle.loads(pickle.dumps(pipeline)).predict(FEATURES[NEW]) == pytest.approx(BY_HAND)


@pytest.mark.parametrize("base", [None, DecisionTreeClassifier(max_depth=2), RidgeClassifier()])
@pytest.mark.parametrize("classes", [["high", "low"], [3, 7]])
def test_a_classifier_keeps_its_labels(base, classes):
    rng = np.random.default_rng(0)
    high = rng.random(len(X)) < 1 / (1 + np.exp(1.5 - 2 * X.cause))
    table = FEATURES.assign(effect=2 * high + X.site.map({"a": 0, "b": -1, "new": -4}) + rng.normal(size=len(X)))
    labels = np.where(high, *classes)
    model = SeparatingSetClassifier(base, backtest=False)
    model.fit(table[~NEW], labels[~NEW], groups=X.site[~NEW], X_target=table[NEW])
    assert is_classifier(model) and model.selected_ == ("cause",)
    assert list(model.classes_) == classes and model.predict(table).dtype.kind in ("i" if 3 in classes else "OU")
    assert model.score(table[NEW], labels[NEW]) > 0.7
    assert hasattr(model, "predict_proba") == (not isinstance(base, RidgeClassifier))


def test_only_a_few_proved_sets_are_fitted():
    class Counting(LinearRegression):
        seen = set()  # noqa: RUF012

        def fit(self, X, y):
            self.seen.add(tuple(X))
            return super().fit(X, y)

    noise = np.random.default_rng(0).normal(size=(2, len(X)))
    model = SeparatingSetRegressor(Counting(), domain="site", max_sets=2, backtest=False)
    model.fit(X.assign(n1=noise[0], n2=noise[1]), Y.mask(NEW))
    assert len(model.result_.proved) > 2 == len(Counting.seen)
    assert all("cause" in given and "effect" not in given for given in Counting.seen)


@pytest.mark.parametrize("kind", [SeparatingSetSelector, SeparatingSetRegressor])
def test_without_a_proof_it_abstains_unless_told_to_fall_back(kind):
    table, use = FEATURES[["effect"]], "transform" if kind is SeparatingSetSelector else "predict"
    with pytest.warns(AbstentionWarning, match="abstained"):
        model = kind(backtest=False).fit(table, Y.mask(NEW))
    assert model.abstained_ and not model.fallback_used_
    with pytest.raises(Abstention, match="name a fallback"):
        getattr(model, use)(table)
    with pytest.warns(AbstentionWarning, match="fallback: all features, not proved"):
        model.set_params(fallback="all").fit(table, Y.mask(NEW))
    assert model.fallback_used_ and len(getattr(model, use)(table)) == len(table)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("offset", [0, 4])
def test_a_few_target_labels_expose_a_shift_that_acts_on_y(offset):
    table, y = sites(offset=offset)
    few = y.mask(NEW & (np.arange(len(y)) < len(y) - 8))
    model = SeparatingSetRegressor(LinearRegression(), domain="site", target_domain="new", backtest=False)
    model.fit(table, few)
    assert ("cause",) in [answer.given for answer in model.result_.proved]
    assert model.abstained_ == bool(offset)


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({}, {"y": Y}, "no rows from the target domain"),
        ({}, {"y": Y[:5]}, "one value for each"),
        ({}, {"y_target": Y}, "Pass that too"),
        ({"fallback": "any"}, {}, "unknown fallback"),
        ({"domain": "cause"}, {"groups": X.site}, "Use one of them"),
        ({}, {"X": Y.to_numpy()}, "must be a table"),
    ],
)
def test_bad_input_is_named(parameters, arguments, message):
    with pytest.raises(InputError, match=message):
        SeparatingSetRegressor(**parameters).fit(**{"X": FEATURES, "y": Y.mask(NEW)} | arguments)


def test_earlier_steps_transform_the_target_rows_by_metadata_routing():
    with config_context(enable_metadata_routing=True):
        selector = SeparatingSetSelector(backtest=False).set_fit_request(X_target=True, groups=True)
        steps = [("scale", StandardScaler()), ("select", selector), ("model", LinearRegression())]
        pipeline = Pipeline(steps, transform_input=["X_target"]).fit(FEATURES[~NEW], Y[~NEW], **APART)
        assert pipeline.predict(FEATURES[NEW]) == pytest.approx(BY_HAND)


@pytest.mark.parametrize("dtype", [str, object])
def test_numbers_stored_as_text_predict_as_numbers(dtype):
    text = X.astype(dtype)
    model = SeparatingSetRegressor(domain="site", backtest=False).fit(text, Y.mask(NEW))
    assert model.predict(text[NEW]) == pytest.approx(BY_HAND)


@pytest.mark.parametrize("base", [HistGradientBoostingRegressor(max_iter=30), Ridge()])
def test_a_base_model_gets_features_that_it_can_take(base):
    rng, site = np.random.default_rng(0), np.repeat([0, 1, 2], 300)
    kind, x = rng.choice(["low", "high"], 900), rng.normal(np.array([0, 1.5, 0.7])[site])
    y = x + 3 * (kind == "high") + rng.normal(size=900)
    X = pd.DataFrame({"id": np.arange(900), "site": site, "kind": kind, "x": x, "leak": y})
    X = X.assign(day=pd.date_range("2020-01-01", periods=900), remark=[f"seen by {n}" for n in range(900)])
    X.loc[[700, 800], "x"] = np.nan, -999
    model = SeparatingSetRegressor(base, domain="site", exclude=["leak"], missing=[-999], fallback="all")
    with warnings.catch_warnings(action="ignore"):
        predicted = model.fit(X, np.where(site == 2, np.nan, y)).predict(X[site == 2])
    assert set(model.selected_) == {"kind", "x"} and np.mean((predicted - y[site == 2]) ** 2) < 1.5


def test_the_estimators_take_every_option_that_suits_them():
    options = {name for record in (DataOptions, TestOptions, SolveOptions) for name in record.names()}
    unsuited = {"target", "domains", "variables", "time", "do", "counts", "rows", "focus", "rules", "exact", "progress"}
    assert options - unsuited - {"verify", "probabilities"} <= set(SeparatingSetRegressor().get_params())
