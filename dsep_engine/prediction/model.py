"""The predictor for the target domain: an average over scenarios, and how far to trust it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from dsep_engine.adaptation.prediction import Floats
from dsep_engine.data.thinning import evenly
from dsep_engine.prediction.classes import DENSE, MAX_CLASSES, class_scenarios
from dsep_engine.prediction.known import Known
from dsep_engine.prediction.labels import with_labels
from dsep_engine.prediction.numbers import number_scenarios
from dsep_engine.prediction.scenario import Account, Scenario, average
from dsep_engine.prediction.sources import Sources
from dsep_engine.prediction.task import Task

_ROWS = 4000
_DRAWS = 4000
_TAILS = (0.05, 0.95)
_NOISE = 0.33  # how far the logarithm of the noise differs among the domains of real tables
# Ranges also hold if a shift on the outcome is so many times likelier than it seems, unless its chance is remote.
_WARY, _REMOTE = 300.0, 0.04


@dataclass(frozen=True)
class Expected:
    """The root mean squared error in the target domain, or the share of wrong classes, with a 90% range."""

    error: float
    low: float
    high: float


class Predictor:
    """Works on coded rows and outcomes, and keeps none of them.

    `corrected` is the weight of the scenarios that correct for the shift, against all features as they are, and
    `doubt` the weight of those in which the outcome's own mechanism changed.
    """

    def __init__(self, sources: Sources, found: Account) -> None:
        task, self.coding, self.base, self.scenarios = sources.task, sources.coding, sources.base, found.trusted()
        rows, is_number = evenly(task.new if len(task.new) else task.train, _ROWS), self.coding.classes is None
        target, residuals = sources.x[rows], sources.residuals() if is_number else np.zeros(1)
        self._noise = max(float(np.sqrt(np.mean(residuals**2))), 1e-9)
        if len(labelled := evenly(task.known, _ROWS)):
            self.scenarios = with_labels(self.scenarios, target, sources.x[labelled], sources.y[labelled], self._noise)
        self.corrected = 1 - self.scenarios[0].weight
        self.doubt = min(1.0, sum(each.weight * each.doubt for each in self.scenarios))
        old = evenly(task.train, _ROWS)
        x, predicted = sources.x[old], self.base(sources.x[old])
        self._inverse = np.linalg.inv(x.T @ x / len(old) + np.eye(x.shape[1]) / len(task.train)) / len(task.train)
        scores = predicted if is_number else np.log(predicted) - np.log(predicted).mean(axis=1, keepdims=True)
        self._slopes = self._inverse @ x.T @ (scores - scores.mean(axis=0)) * len(task.train) / len(old)
        self._usual_gaps = self._gaps(self.coding.of_rows(task, old)).mean()
        gaps = self._gaps(self.coding.of_rows(task, rows))
        if is_number:
            self._hedge(target)
            usual, wary = self._gauge_number(target, gaps, residuals, 1 - found.fit)
        else:
            usual, wary = self._gauge_classes(sources, target, gaps, 1 - found.fit * self.corrected)
        self.expected = Expected(float(np.median(usual)), *_range(usual, wary))

    def __call__(self, coded: Floats, in_source: NDArray[np.bool_] | None = None) -> tuple[Floats, Floats]:
        """A column of numbers and the two ends of their 90% intervals, or class probabilities and no ends.

        Rows that are `in_source` get no correction.
        """
        x, gaps = self.coding.filled(coded), self._gaps(coded)
        values = average(self.scenarios, x)
        if in_source is not None:
            values[in_source] = self.base(x[in_source])
        if self.coding.classes is not None:
            return self._softened(values, gaps), np.empty((len(x), 0))
        widening = np.sqrt(np.maximum(1 + self._added(x, gaps) / self._variance, 0.1))
        return values, values + np.outer(widening, self._ends)

    def in_target(self, task: Task) -> tuple[Floats, Floats]:
        return self(self.coding.of_rows(task, task.new))

    def _hedge(self, target: Floats) -> None:
        """Move to the level whose root mean squared error, over that of all features, is least on average."""
        means = np.array([each(target).mean() for each in self.scenarios])
        levels = np.concatenate([mean + each.errors for mean, each in zip(means, self.scenarios, strict=True)])
        chances = np.concatenate([each.weight * each.chances for each in self.scenarios])
        options = np.r_[levels[chances > 1e-4], chances @ levels]
        errors = np.hypot(self._noise, np.subtract.outer(options, levels)) / np.hypot(self._noise, means[0] - levels)
        step = options[np.argmin(errors @ chances)] - average(self.scenarios, target).mean()
        self.scenarios = [replace(one, offset=one.offset + step, errors=one.errors - step) for one in self.scenarios]

    def _gaps(self, coded: Floats) -> Floats:
        """The variance that each row's gaps leave in its number, or in the log odds of two classes."""
        total = np.sum([self.coding.gap_variance(coded, slopes) for slopes in self._slopes.T], axis=0)
        return total * (1.0 if self.coding.classes is None else 2 / max(len(self.coding.classes) - 1, 1))

    def _added(self, x: Floats, gaps: Floats) -> Floats:
        """The variance that uncertain slopes and gaps add to each row, beyond that of a source's row."""
        return (x @ self._inverse * x).sum(axis=1) * self._noise**2 + gaps - self._usual_gaps

    def _softened(self, probabilities: Floats, gaps: Floats) -> Floats:
        """Averaged over what the gaps might hold (MacKay 1992)."""
        powered = probabilities ** np.sqrt((8 + np.pi * self._usual_gaps) / (8 + np.pi * gaps))[:, None]
        return powered / powered.sum(axis=1, keepdims=True)

    def _drawn(self, values: list[Floats], rng: np.random.Generator) -> Floats:
        """From a value for each error of each scenario, a row of draws, and one that is wary of the outcome's shift."""
        factor = _WARY ** (min(1.0, max(self.scenarios, key=lambda each: each.weight).doubt / _REMOTE) ** 2)
        usual = np.hstack([each.weight * each.chances for each in self.scenarios])
        wary = np.hstack([each.weight * each.chances * (1 + (factor - 1) * each.doubts) for each in self.scenarios])
        return np.array([rng.choice(np.concatenate(values), _DRAWS, p=each / each.sum()) for each in (usual, wary)])

    def _gauge_number(self, target: Floats, gaps: Floats, residuals: Floats, misfit: float) -> Floats:
        """Draw the truth: a scenario and its level, the change of its noise, and a source residual."""
        rng, mean, accounts = np.random.default_rng(0), average(self.scenarios, target), []
        for each in self.scenarios:
            apart = each(target) - mean
            accounts.append(np.transpose(np.broadcast_arrays(apart.mean() + each.errors, apart.std(), each.noise)))
        levels, slants, noises = self._drawn(accounts, rng).transpose(2, 0, 1)
        noises *= np.exp(rng.normal(0.05 * misfit, 0.03 + _NOISE * misfit, _DRAWS))
        low, high = _range(*levels + rng.normal(0, slants) + noises * rng.choice(residuals, _DRAWS))
        self._ends = min(low, 0.0), max(high, 0.0)
        self._variance = max(((high - low) / 3.29) ** 2, 1e-18)  # of a normal error with this interval
        squares = levels**2 + slants**2 + (noises * self._noise) ** 2
        squares = np.maximum(squares + self._added(target, gaps).mean(), squares / 10)
        # A mean of squares is only as sure as its rows are many and their tails light, here and in the sources.
        freedom = 2 / max(np.mean((residuals / self._noise) ** 4) - 1, 2) / (1 / len(target) + 1 / len(residuals))
        return self.coding.unit * np.sqrt(squares * rng.chisquare(freedom, _DRAWS) / freedom)

    def _gauge_classes(self, sources: Sources, target: Floats, gaps: Floats, misfit: float) -> Floats:
        """The chance, under each scenario and error, that our class is wrong, scaled by how the sources bear it out."""
        seen = np.isfinite(sources.misses[:, 0])
        truth = sources.labelled[1][seen]
        held_out = truth - sources.misses[seen]
        wrong = np.sum(held_out.argmax(axis=1) != truth.argmax(axis=1))
        scale = (wrong + 1) / (np.sum(1 - held_out.max(axis=1)) + 1)
        rng, chosen, rates = np.random.default_rng(0), average(self.scenarios, target).argmax(axis=1), []
        for each in self.scenarios:
            chances, factors = self._softened(each(target), gaps), np.exp(each.errors)
            rates.append(
                1 - np.mean(chances[range(len(target)), chosen] * factors[:, chosen] / (factors @ chances.T), 1)
            )
        scales = scale * np.exp(rng.normal(0.1 * misfit, np.hypot(_NOISE * misfit, (wrong + 1) ** -0.5), _DRAWS))
        return rng.binomial(len(target), (self._drawn(rates, rng) * scales).clip(0, 1)) / len(target)


def _range(usual: Floats, wary: Floats) -> tuple[float, float]:
    """One that holds the middle 90% of both."""
    lows, highs = np.quantile([usual, wary], _TAILS, axis=1)
    return float(lows.min()), float(highs.max())


def account(sources: Sources, known: Known) -> Account:
    """With too few rows to compare the domains, there is only the model of the sources."""
    classes = sources.coding.classes
    if sources.moments is not None and (classes is None or len(classes) <= MAX_CLASSES):
        return (number_scenarios if classes is None else class_scenarios)(sources, sources.moments, known)
    shifts = len(sources.task.new) > 0
    scale = DENSE if classes is not None else np.sqrt(np.nanmean(sources.misses**2)) / 2
    return Account([Scenario.uncorrected(1.0, sources.base, scale * shifts, known.doubt)], fit=1.0 - shifts)
