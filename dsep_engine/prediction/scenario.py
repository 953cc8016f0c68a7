"""One account of the target domain, and the prediction that follows from it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from dsep_engine.data.columns import Floats
from dsep_engine.prediction.base import Base
from dsep_engine.prediction.level import Level
from dsep_engine.prediction.logistic import tilted

NEGLIGIBLE = 0.01  # a scenario's weight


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
class Estimates:
    """Chances, from how the features moved: of each modelled feature's change, of each kind of shift, and that the
    outcome causes some feature. Nothing here is proved."""

    changes: dict[str, float] = field(default_factory=dict)
    kinds: dict[str, float] = field(default_factory=dict)
    effects: float | None = None

    @classmethod
    def of(cls, level: Level, otherwise: Floats) -> Estimates:
        """A dense shift changes everything. `otherwise` is each node's chance of a change but of its mean."""
        sparse = level.sparse
        changes = 1 - sparse * (1 - level.chances()) * (1 - otherwise)
        kinds = {kind: sparse * chance for kind, chance in level.kinds(otherwise).items()}
        kinds["generalised target"] = max(0.0, 1 - sum(kinds.values()))
        effects = float(level.weights[level.effects > 0].sum())
        return cls(dict(zip(level.moments.names, changes.clip(0, 1).tolist(), strict=False)), kinds, min(effects, 1.0))

    def doubting(self, doubt: float) -> Estimates:
        """With no more chance for the kinds that spare the outcome's mechanism than this doubt leaves."""
        spared = sum(chance for kind, chance in self.kinds.items() if "target" not in kind)
        scale = min(1.0, (1 - doubt) / (spared + 1e-12))
        kinds = {kind: chance if "target" in kind else chance * scale for kind, chance in self.kinds.items()}
        if kinds:
            kinds["generalised target"] += spared * (1 - scale)
        return replace(self, kinds=kinds)


@dataclass(frozen=True)
class Account:
    """The scenarios, of which the first uses all features as they are.

    `fit`, from 0 to 1, says how nearly the model holds apart from the means that it explains.
    """

    scenarios: list[Scenario]
    estimates: Estimates = field(default_factory=Estimates)
    fit: float = 1.0

    def trusted(self, share: float) -> list[Scenario]:
        """The scenarios when the corrected ones keep only this share of their weight."""
        corrected = [replace(each, weight=each.weight * share) for each in self.scenarios[1:]]
        return [replace(self.scenarios[0], weight=max(0.0, 1 - sum(each.weight for each in corrected))), *corrected]


def average(scenarios: Sequence[Scenario], x: Floats) -> Floats:
    used = [each for each in scenarios if each.weight > NEGLIGIBLE]
    return np.average([each(x) for each in used], axis=0, weights=[each.weight for each in used])
