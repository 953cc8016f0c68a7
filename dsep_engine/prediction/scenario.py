"""One account of the target domain, and the prediction that follows from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import softmax

from dsep_engine.data.columns import Floats
from dsep_engine.prediction.base import Base
from dsep_engine.prediction.level import Level
from dsep_engine.prediction.logistic import tilted

STEPS = 0.7 * np.sinh(np.linspace(-6.5, 6.5, 521))  # fine near 0, and reaching 230
_FREEDOM = 4  # of Student's t
_NEGLIGIBLE = 0.01  # a scenario's weight
_LEAST_TRUST = 0.2


@dataclass(frozen=True, eq=False)
class Scenario:
    """Rows are carried back to the sources by `x @ undo + move`, and the `base` model predicts from those.

    To its value, or to its log probabilities, `x @ slopes + offset` is added. `errors` are what that offset may be off
    by, with their `chances`, and `doubts` the chances, given each error, that the outcome's own mechanism changed.
    For a number, `noise` multiplies the sources' residuals.
    """

    weight: float
    base: Base
    errors: Floats
    chances: Floats
    doubts: Floats | float
    undo: Floats | None = None
    move: Floats | float = 0.0
    slopes: Floats | None = None
    offset: Floats | float = 0.0
    noise: float = 1.0

    @classmethod
    def uncorrected(cls, weight: float, base: Base, scale: float, doubts: float) -> Self:
        """All features as they are, with a heavy-tailed error of this scale."""
        if base.coding.classes is not None:
            errors = np.random.default_rng(0).standard_t(_FREEDOM, (len(STEPS), base.width))
            return cls(weight, base, scale * errors, np.full(len(STEPS), 1 / len(STEPS)), doubts)
        chances = softmax(np.log(np.gradient(STEPS)) - (_FREEDOM + 1) / 2 * np.log1p(STEPS**2 / _FREEDOM))
        return cls(weight, base, scale * STEPS, chances, doubts)

    def given(self, errors: Floats, chances: Floats) -> Self:
        """Centred on new chances of its errors. Any further `errors` come from a change in the outcome's mechanism."""
        doubts, mean = np.ones(len(chances)), chances @ errors
        doubts[: len(self.chances)] = self.doubts
        return replace(self, offset=self.offset + mean, errors=errors - mean, chances=chances, doubts=doubts)

    @property
    def doubt(self) -> float:
        return float(np.sum(self.chances * self.doubts))

    def __call__(self, x: Floats) -> Floats:
        predicted = self.base((x if self.undo is None else x @ self.undo) + self.move)
        added = self.offset if self.slopes is None else x @ self.slopes + self.offset
        return predicted + added if predicted.shape[1] == 1 else tilted(predicted, added)


@dataclass(frozen=True)
class Account:
    """The scenarios, of which the first uses all features as they are.

    `level` is the posterior behind the others. `fit`, from 0 to 1, says how nearly its linear model holds.
    """

    scenarios: list[Scenario]
    level: Level | None = None
    fit: float = 0.0

    def trusted(self) -> list[Scenario]:
        """Where the model fits badly, the corrections give weight to all features, and say nothing of the outcome."""
        plain, *others = self.scenarios
        others = [replace(each, weight=each.weight * max(self.fit, _LEAST_TRUST)) for each in others]
        weight = max(1 - sum(each.weight for each in others), 1e-12)
        return [replace(plain, weight=weight, doubts=plain.doubts * min(1, (1 + plain.weight / weight) / 2)), *others]


def average(scenarios: Sequence[Scenario], x: Floats) -> Floats:
    used = [each for each in scenarios if each.weight > _NEGLIGIBLE]
    return np.average([each(x) for each in used], axis=0, weights=[each.weight for each in used])
