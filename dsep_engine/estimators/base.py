"""What the selector and the predictors share: from X and y to a set of features."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.utils.validation import check_is_fitted, validate_data

from dsep_engine import api
from dsep_engine.adaptation.checked import Model
from dsep_engine.adaptation.prediction import Floats, Given, Rows
from dsep_engine.adaptation.sets import FALLBACKS, Abstention, SeparatingSets
from dsep_engine.citests import Study
from dsep_engine.data.names import listed, missing_in
from dsep_engine.estimators.features import awkward_rows, fitted
from dsep_engine.estimators.pooling import as_column, as_table, domain_labels, unused, with_numbers
from dsep_engine.values.budget import Budget
from dsep_engine.values.errors import InputError, require_known
from dsep_engine.values.options import DataOptions, SolveOptions, TestOptions


class AbstentionWarning(UserWarning):
    """No features were proved to transfer: the estimator abstains, or uses the fallback that was asked for."""


class SeparatingSetEstimator(BaseEstimator):
    """Chooses the features. docs/adaptation.md describes the parameters and the fitted attributes."""

    selected_: Given | None

    def __init__(
        self,
        estimator: Any = None,
        *,
        domain: str | None = None,
        target_domain: object = None,
        reference: object = None,
        context: Iterable[str] = (),
        shift: str | None = None,
        fallback: str | None = None,
        assume: Iterable[str] = (),
        min_confidence: float | None = None,
        test: Any = "auto",
        alpha: float = 0.05,
        top: int | None = None,
        max_sets: int = 6,
        backtest: bool | None = None,
        time_limit: float = 120,
        exclude: Iterable[str] = (),
        categorical: Iterable[str] = (),
        continuous: Iterable[str] = (),
        missing: Iterable[object] = (),
        cluster: str | None = None,
        weights: str = "auto",
        max_given: int | None = None,
        schedule: str = "auto",
        graph: str = "admg",
        jci: str | None = None,
        solver: str = "auto",
        jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.domain = domain
        self.target_domain = target_domain
        self.reference = reference
        self.context = context
        self.shift = shift
        self.fallback = fallback
        self.assume = assume
        self.min_confidence = min_confidence
        self.test = test
        self.alpha = alpha
        self.top = top
        self.max_sets = max_sets
        self.backtest = backtest
        self.time_limit = time_limit
        self.exclude = exclude
        self.categorical = categorical
        self.continuous = continuous
        self.missing = missing
        self.cluster = cluster
        self.weights = weights
        self.max_given = max_given
        self.schedule = schedule
        self.graph = graph
        self.jci = jci
        self.solver = solver
        self.jobs = jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.allow_nan = tags.input_tags.categorical = True
        return tags

    def _classifies(self) -> bool | None:
        """Whether y holds classes. None leaves that to its values."""
        return None if self.estimator is None else bool(is_classifier(self.estimator))

    def _select(self, X: Any, y: Any, groups: Any, X_target: Any, y_target: Any) -> tuple[pd.DataFrame, Any]:
        """Set the fitted attributes, and return the labelled source rows with their labels."""
        if self.fallback is not None:
            require_known(self.fallback, FALLBACKS, "fallback")
        if self.max_sets < 1:
            raise InputError(f"max_sets must be at least 1, not {self.max_sets}.")
        table = as_table(X)
        validate_data(self, X, y, skip_check_array=True)
        self._names, self._numeric = list(table), dict[str, list[str]]()
        name = getattr(y, "name", None)
        target = unused(name if isinstance(name, str) and name else "y", table)
        table, labels, design = self._pooled(table, as_column(y, len(table), "y"), groups, X_target, y_target)
        values, classifies = labels.infer_objects(), self._classifies()
        if classifies:
            codes, classes = values.factorize(sort=True)
            values = pd.Series(codes).where(codes >= 0)
        settings = self.get_params(deep=False) | design | {"target": target}
        if classifies is not None:
            kind = "categorical" if classifies else "continuous"
            settings[kind] = (*listed(settings[kind], self._names), target)
        solving = SolveOptions.among(settings)
        budget = Budget(solving.time_limit)
        facts = Study.of(table.assign(**{target: values}), DataOptions.among(settings), TestOptions.among(settings))
        self._numeric = {
            name: [*map(str, column.codes), *missing_in(name, facts.data.options)]
            for name, column in facts.data.columns.items()
            if name in self._names and (column.kind == "continuous" or (column.codes and column.scale == "numeric"))
        }
        table = with_numbers(table, self._numeric)
        self._gaps = awkward_rows(table).isna()
        if design["domain"] is not None:  # indicators built from the domains are no columns of X, so cannot be chosen
            facts.choices = tuple(replace(choice, contexts_are_candidates=False) for choice in facts.choices)

        def predictor(given: Given, train: Rows, test: Rows) -> Floats:
            features = table[list(given)]
            model = self._fitted(self.estimator, features.iloc[train], _dense(labels.iloc[train]))
            if not classifies:
                return np.reshape(model.predict(features.iloc[test]), (-1, 1))
            if not hasattr(model, "predict_proba"):
                return np.equal.outer(model.predict(features.iloc[test]), np.asarray(classes)) * 1.0
            probabilities = np.zeros((len(test), len(classes)))  # a fold may lack a rare class
            probabilities[:, classes.get_indexer(model.classes_)] = model.predict_proba(features.iloc[test])
            return probabilities

        engine = api.Engine(facts, assume=self.assume, budget=budget, **vars(solving))
        model = None if self.estimator is None else Model(predictor, self.max_sets)
        self._adopt(engine.separating_sets(top=self.top, backtest=self.backtest, model=model))
        sources = labels.notna() & ~facts.data.is_target
        return table[sources], _dense(labels[sources])

    def _pooled(
        self, table: pd.DataFrame, labels: pd.Series, groups: Any, X_target: Any, y_target: Any
    ) -> tuple[pd.DataFrame, pd.Series, dict[str, Any]]:
        """All rows in one table, their labels, and the options that tell its domains apart."""
        labelled = labels.notna()
        design: dict[str, Any] = {"context": self.context, "shift": self.shift}
        design |= {"domain": self.domain, "target_domain": self.target_domain, "reference": self.reference}
        if X_target is not None:
            more = self._checked(X_target)
            known = as_column([None] * len(more) if y_target is None else y_target, len(more), "y_target")
            table = pd.concat([table, more], ignore_index=True)
            labels = pd.concat([labels.astype(object), known.astype(object)], ignore_index=True)
            labels = labels.where(labels.notna(), np.nan)
            if self.domain in table and self.target_domain is None and more[self.domain].nunique() == 1:
                design["target_domain"] = more[self.domain].iloc[0]
        elif y_target is not None:
            raise InputError("y_target holds labels for the rows of X_target. Pass that too.")
        elif labelled.all() and self.target_domain is None and self.shift is None:
            raise InputError(
                "there are no rows from the target domain. Pass them to fit as X_target, "
                "or leave y missing in those rows of X, or name their domain with target_domain."
            )
        if self.domain is None and self.shift is None and (not self.context or groups is not None):
            domains, goal = domain_labels(groups, labelled, len(table) - len(labelled))
            design |= {"domain": unused("domain", table), "target_domain": goal or self.target_domain}
            table = table.assign(**{str(design["domain"]): domains})
        elif groups is not None:
            raise InputError("groups and the domain or shift parameter both name the domains. Use one of them.")
        return table, labels, design

    def _adopt(self, result: SeparatingSets) -> None:
        # Without its data the result is small, and a pickled model gives no training rows away.
        self.result_ = replace(result, data=None, facts=replace(result.facts, alternatives=()))
        try:
            self.selected_, self.grounds_ = result.choose(self.fallback)
        except Abstention as abstention:
            self.selected_, self.grounds_ = None, f"abstained: {abstention} {result.conclusion()}"
        self.abstained_ = self.selected_ is None
        self.fallback_used_ = result.best is None and not self.abstained_
        if result.best is None:
            warnings.warn(f"{type(self).__name__} {self.grounds_}", AbstentionWarning, stacklevel=4)
        for warning in result.warnings:
            warnings.warn(warning, stacklevel=4)

    def _chosen(self) -> Given:
        check_is_fitted(self)
        if self.selected_ is None:
            raise Abstention(f"{type(self).__name__} {self.grounds_}")
        return self.selected_

    def _checked(self, X: Any) -> pd.DataFrame:
        table = as_table(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        return with_numbers(table.set_axis(self._names, axis=1), self._numeric)

    def _fitted(self, estimator: Any, features: pd.DataFrame, labels: Any) -> Any:
        """A fitted copy. With no features, all that can be learnt is the distribution of y."""
        if not features.shape[1]:
            estimator = DummyClassifier() if self._classifies() else DummyRegressor()
            return estimator.fit(features, labels)
        gaps = self._gaps[list(features)].reset_index(drop=True)
        return fitted(estimator, features, labels, features.iloc[[0] * len(gaps)].reset_index(drop=True).mask(gaps))


def _dense(labels: pd.Series) -> Any:
    return labels.infer_objects().to_numpy()
