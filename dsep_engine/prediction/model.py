"""The predictor for the target domain: an average over scenarios, and how far to trust it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from dsep_engine.adaptation.prediction import evenly
from dsep_engine.data.columns import Floats
from dsep_engine.prediction.classes import MAX_CLASSES, class_scenarios
from dsep_engine.prediction.labels import with_labels
from dsep_engine.prediction.level import Known
from dsep_engine.prediction.moments import MIN_ROWS
from dsep_engine.prediction.numbers import number_scenarios, student
from dsep_engine.prediction.scenario import Account, Scenario, average
from dsep_engine.prediction.sources import Sources

_ROWS = 4000
_DRAWS = 4000
_TAILS = (0.05, 0.95)
_BACKTESTS = 4
_WELL_FITTING = 0.8
_SHARES = np.linspace(0, 1, 11)


@dataclass(frozen=True)
class Forecast:
    """For a number, `values` has one column, and `low` and `high` a 90% interval. For classes, their probabilities."""

    values: Floats
    low: Floats | None = None
    high: Floats | None = None


@dataclass(frozen=True)
class Expected:
    """The mean squared error in the target domain, or the share of wrong classes, with a 90% range."""

    error: float
    low: float
    high: float


class Predictor:
    """Works on coded rows and outcomes, and keeps none of them.

    `corrected` is the weight of the scenarios that correct for the shift, against all features as they are, and
    `doubt` the weight of those in which the outcome's own mechanism changed.
    """

    def __init__(self, sources: Sources, known: Known) -> None:
        task, found = sources.task, account(sources, known)
        self.coding, self.base, self.estimates = sources.coding, sources.base, found.estimates
        share = found.fit
        if share < _WELL_FITTING and found.scenarios[0].weight < 0.9:
            share = max(share, _earned(sources, known))
        self.scenarios = found.trusted(share)
        target = sources.x[evenly(task.new if len(task.new) else task.train, _ROWS)]
        residuals = sources.residuals() if self.coding.classes is None else np.zeros(1)
        self._noise = max(float(np.sqrt(np.mean(residuals**2))), 1e-9)
        if len(task.known):
            rows = evenly(task.known, _ROWS)
            self.scenarios = with_labels(self.scenarios, target, sources.x[rows], sources.y[rows], self._noise)
        self.corrected = 1 - self.scenarios[0].weight
        self.doubt = min(1.0, sum(each.weight * float(np.sum(each.chances * each.doubts)) for each in self.scenarios))
        self.estimates = self.estimates.doubting(self.doubt)
        if self.coding.classes is None:
            self._gauge_number(sources, target, residuals, 1 - share)
        else:
            self._gauge_classes(sources, target, 1 - share * self.corrected)

    def __call__(self, x: Floats, in_source: NDArray[np.bool_] | None = None) -> Forecast:
        """Rows that are `in_source` get no correction."""
        values = average(self.scenarios, x)
        if in_source is not None:
            values[in_source] = self.base(x[in_source])
        if self.coding.classes is not None:
            return Forecast(values)
        widening = np.sqrt(1 + self._leverage(x))
        return Forecast(values, *(values[:, 0] + end * widening for end in self._ends))

    def _leverage(self, x: Floats) -> Floats:
        """The variance that uncertain slopes add to each row, as a share of the rest."""
        centred = x - self._centre
        return (centred @ self._slopes_variance * centred).sum(axis=1)

    def _gauge_number(self, sources: Sources, target: Floats, residuals: Floats, misfit: float) -> None:
        """Draw the truth from each scenario in turn: its level, the change of its noise, and a source residual."""
        rng, mean = np.random.default_rng(0), average(self.scenarios, target)[:, 0]
        errors, squares = [], []
        for each in self.scenarios:
            count, apart = round(each.weight * _DRAWS), each(target)[:, 0] - mean
            levels = rng.choice(each.errors, count, p=each.chances)
            noises = each.noise * np.exp(rng.normal(0.15 * misfit, 0.03 + 0.25 * misfit, count))
            errors.append(rng.choice(apart, count) + levels + noises * rng.choice(residuals, count))
            squares.append(apart.var() + (apart.mean() + levels) ** 2 + (noises * self._noise) ** 2)
        low, high = np.quantile(np.concatenate(errors), _TAILS)
        self._ends = min(low, 0.0), max(high, 0.0)
        old = sources.x[evenly(sources.task.train, _ROWS)]
        self._centre, variance = old.mean(axis=0), float(np.mean(np.concatenate(squares)))
        gram = (old - self._centre).T @ (old - self._centre) * len(sources.task.train) / len(old)
        self._slopes_variance = np.linalg.inv(gram + np.eye(len(gram))) * self._noise**2 / variance
        # The rows' own noise averages out only so far.
        drawn = np.concatenate(squares) * (1 + self._leverage(target).mean())
        drawn *= rng.chisquare(len(target), len(drawn)) / len(target)
        self.expected = Expected(*np.quantile(drawn, [0.5, *_TAILS]).tolist())

    def _gauge_classes(self, sources: Sources, target: Floats, misfit: float) -> None:
        """Each scenario's own chance that our class is wrong, scaled by how the sources bear such chances out."""
        seen = np.isfinite(sources.held_out[:, 0])
        held_out, truth = sources.held_out[seen], sources.y[sources.task.train][seen]
        wrong = np.sum(held_out.argmax(axis=1) != truth.argmax(axis=1))
        scale = (wrong + 1) / (np.sum(1 - held_out.max(axis=1)) + 1)
        rng, chosen = np.random.default_rng(0), average(self.scenarios, target).argmax(axis=1)
        errors = [scale * (1 - each(target)[np.arange(len(target)), chosen].mean()) for each in self.scenarios]
        drawn = np.repeat(errors, [round(each.weight * _DRAWS) for each in self.scenarios])
        drawn *= np.exp(rng.normal(0.1 * misfit, np.hypot(0.3 * misfit, (wrong + 1) ** -0.5), len(drawn)))
        drawn = rng.binomial(len(target), drawn.clip(0, 1)) / len(target)
        self.expected = Expected(*np.quantile(drawn, [0.5, *_TAILS]).tolist())


def account(sources: Sources, known: Known) -> Account:
    """With too few rows to compare the domains, there is only the model of the sources."""
    classes, plain = sources.coding.classes, Scenario(1.0, sources.base, doubts=known.doubt)
    if sources.moments is not None and (classes is None or len(classes) <= MAX_CLASSES):
        return (number_scenarios if classes is None else class_scenarios)(sources, sources.moments, known)
    if classes is None and len(sources.task.new):
        errors, chances = student(np.sqrt(sources.error) / 2 + 1e-9)
        plain = replace(plain, errors=errors, chances=chances)
    return Account([plain])


def _earned(sources: Sources, known: Known) -> float:
    """The share of their weight that the corrections earn when sources stand in for the target domain."""
    task = sources.task.at(evenly(sources.task.train, _ROWS))
    large = [source for source in task.sources if np.sum(task.domain == source) >= 2 * MIN_ROWS][:_BACKTESTS]
    losses = np.zeros(len(_SHARES))
    for source in large if len(large) > 1 else ():
        hidden = Sources(task.holding_out(source))
        found, rows = account(hidden, Known(known.doubt)), hidden.task.new
        plain, corrected = (average(found.trusted(share), hidden.x[rows]) for share in (0, 1))
        residuals = hidden.coding.outcomes(task.outcome.values[rows]) - plain
        losses += [np.log(np.mean((residuals - share * (corrected - plain)) ** 2) + 1e-12) for share in _SHARES]
    # Few sources say little, so shares that are nearly as good count too, and the result is shrunk.
    weights = np.exp(-8 * (losses - losses.min()))
    return float(weights @ _SHARES / weights.sum()) * max(len(large) - 1, 0) / (len(large) + 0.5)
