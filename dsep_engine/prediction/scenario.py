"""One account of the target domain, and the prediction that follows from it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from dsep_engine.data.columns import Floats
from dsep_engine.prediction.base import Base
from dsep_engine.prediction.level import Level
from dsep_engine.prediction.logistic import tilted

_NEGLIGIBLE = 0.01  # a scenario's weight
_LEAST_TRUST = 0.2


@dataclass(frozen=True, eq=False)
class Scenario:
    """Rows are carried back to the sources by `x @ undo + move`, and the `base` model predicts from those.

    To its value, or to its log probabilities, `x @ slopes + offset` is added. For a number, `errors` are what the
    mean of that may be off by, with their `chances`, and `noise` multiplies the sources' residuals. `doubts` are the
    chances, given each error, that the outcome's own mechanism changed.
    """

    weight: float
    base: Base
    undo: Floats | None = None
    move: Floats | float = 0.0
    slopes: Floats | None = None
    offset: Floats | float = 0.0
    errors: Floats = field(default_factory=lambda: np.zeros(1))
    chances: Floats = field(default_factory=lambda: np.ones(1))
    doubts: Floats | float = 1.0
    noise: float = 1.0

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
    fit: float = 1.0

    def trusted(self) -> list[Scenario]:
        """Where the model fits badly, the corrections give weight to all features, and say nothing of the outcome."""
        plain, *others = self.scenarios
        others = [replace(each, weight=each.weight * max(self.fit, _LEAST_TRUST)) for each in others]
        weight = max(1 - sum(each.weight for each in others), 1e-12)
        return [replace(plain, weight=weight, doubts=plain.doubts * min(1, (1 + plain.weight / weight) / 2)), *others]


def average(scenarios: Sequence[Scenario], x: Floats) -> Floats:
    used = [each for each in scenarios if each.weight > _NEGLIGIBLE]
    return np.average([each(x) for each in used], axis=0, weights=[each.weight for each in used])
