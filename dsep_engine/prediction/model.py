"""The predictor for the target domain: an average over scenarios, and how far to trust it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from dsep_engine.adaptation.prediction import Floats, Rows
from dsep_engine.data.thinning import evenly
from dsep_engine.prediction.classes import MAX_CLASSES, class_scenarios
from dsep_engine.prediction.labels import with_labels
from dsep_engine.prediction.level import Known
from dsep_engine.prediction.numbers import number_scenarios, student
from dsep_engine.prediction.scenario import Account, Scenario, average
from dsep_engine.prediction.sources import Sources
from dsep_engine.prediction.task import Task

_ROWS = 4000
_DRAWS = 4000
_TAILS = (0.05, 0.95)
_WARY = 1.0  # the extra weight, in ranges, of a shift that acts on the outcome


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
        self.doubt = min(1.0, sum(each.weight * float(np.sum(each.chances * each.doubts)) for each in self.scenarios))
        old = evenly(task.train, _ROWS)
        x, predicted = sources.x[old], self.base(sources.x[old])
        self._inverse = np.linalg.inv(x.T @ x / len(old) + np.eye(x.shape[1]) / len(task.train)) / len(task.train)
        scores = predicted if is_number else np.log(predicted) - np.log(predicted).mean(axis=1, keepdims=True)
        self._slopes = self._inverse @ x.T @ (scores - scores.mean(axis=0)) * len(task.train) / len(old)
        self._usual_gaps = self._gaps(self.coding.of_rows(task, old)).mean()
        gaps = self._gaps(self.coding.of_rows(task, rows))
        if is_number:
            self._hedge(target)
            errors = self.coding.unit * self._gauge_number(target, gaps, residuals, 1 - found.fit)
        else:
            errors = self._gauge_classes(sources, target, gaps, 1 - found.fit * self.corrected)
        self.expected = Expected(*np.quantile(errors, [0.5, *_TAILS]).tolist())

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

    def of_rows(self, task: Task, rows: Rows) -> tuple[Floats, Floats]:
        return self(self.coding.of_rows(task, rows))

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

    def _gauge_number(self, target: Floats, gaps: Floats, residuals: Floats, misfit: float) -> Floats:
        """Draw the truth from each scenario in turn: its level, the change of its noise, and a source residual."""
        rng, mean = np.random.default_rng(0), average(self.scenarios, target)[:, 0]
        errors, squares = [], []
        wary = [each.weight * each.chances * (1 + _WARY * each.doubts) + 1e-300 for each in self.scenarios]
        for each, chances in zip(self.scenarios, wary, strict=True):
            count, apart = round(_DRAWS * chances.sum() / np.concatenate(wary).sum()), each(target)[:, 0] - mean
            levels = rng.choice(each.errors, count, p=chances / chances.sum())
            noises = each.noise * np.exp(rng.normal(0.15 * misfit, 0.03 + 0.25 * misfit, count))
            errors.append(rng.choice(apart, count) + levels + noises * rng.choice(residuals, count))
            squares.append(apart.var() + (apart.mean() + levels) ** 2 + (noises * self._noise) ** 2)
        low, high = np.quantile(np.concatenate(errors), _TAILS)
        self._ends, drawn = (min(low, 0.0), max(high, 0.0)), np.concatenate(squares)
        self._variance = max(((high - low) / 3.29) ** 2, 1e-18)  # of a normal error with this interval
        drawn = np.maximum(drawn + self._added(target, gaps).mean(), drawn / 10)
        return np.sqrt(drawn * rng.chisquare(len(target), len(drawn)) / len(target))  # noise averages out only so far

    def _gauge_classes(self, sources: Sources, target: Floats, gaps: Floats, misfit: float) -> Floats:
        """Each scenario's own chance that our class is wrong, scaled by how the sources bear such chances out."""
        seen = np.isfinite(sources.misses[:, 0])
        truth = sources.labelled[1][seen]
        held_out = truth - sources.misses[seen]
        wrong = np.sum(held_out.argmax(axis=1) != truth.argmax(axis=1))
        scale = (wrong + 1) / (np.sum(1 - held_out.max(axis=1)) + 1)
        rng, chosen = np.random.default_rng(0), (np.arange(len(target)), average(self.scenarios, target).argmax(axis=1))
        errors = [scale * (1 - self._softened(each(target), gaps)[chosen].mean()) for each in self.scenarios]
        drawn = np.repeat(errors, [round(each.weight * _DRAWS) for each in self.scenarios])
        drawn *= np.exp(rng.normal(0.1 * misfit, np.hypot(0.3 * misfit, (wrong + 1) ** -0.5), len(drawn)))
        return rng.binomial(len(target), drawn.clip(0, 1)) / len(target)


def account(sources: Sources, known: Known | None = None) -> Account:
    """With too few rows to compare the domains, there is only the model of the sources."""
    classes, known = sources.coding.classes, known or Known.usually(sources.task)
    if sources.moments is not None and (classes is None or len(classes) <= MAX_CLASSES):
        return (number_scenarios if classes is None else class_scenarios)(sources, sources.moments, known)
    plain = Scenario(1.0, sources.base, doubts=known.doubt)
    if classes is None and len(sources.task.new):
        errors, chances = student(np.sqrt(np.nanmean(sources.misses**2)) / 2 + 1e-9)
        plain = replace(plain, errors=errors, chances=chances)
    return Account([plain])
