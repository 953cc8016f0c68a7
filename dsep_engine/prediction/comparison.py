"""Hide the outcome in each source in turn, and set our error beside that of plain models on all features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dsep_engine.adaptation.checks.backtest import sources_of
from dsep_engine.adaptation.prediction import Floats, labelled_sources
from dsep_engine.data.dataset import Dataset, among_sources
from dsep_engine.data.thinning import evenly
from dsep_engine.prediction.base import boosted_model
from dsep_engine.prediction.coding import Coding
from dsep_engine.prediction.known import Known
from dsep_engine.prediction.model import Predictor, account
from dsep_engine.prediction.sources import Sources
from dsep_engine.prediction.task import Task
from dsep_engine.render.shown import Reported
from dsep_engine.values.assumptions import Assumption
from dsep_engine.values.budget import Budget

_ROWS = 20_000


@dataclass(frozen=True)
class Round:
    """The errors in one hidden domain. `coverage` is the share of its outcomes inside our 90% intervals."""

    domain: str
    rows: int
    ours: float
    linear: float
    boosted: float
    coverage: float | None


@dataclass(frozen=True, repr=False)
class Comparison(Reported):
    """Errors are root mean squares, or shares of wrong `classes`. The time limit came before those `not_reached`."""

    target: str
    classes: bool
    rounds: tuple[Round, ...]
    not_reached: tuple[str, ...] = ()
    is_boosted: bool = False

    template = "comparison"
    JSON = ("rounds", "overall", "not_reached")

    @property
    def overall(self) -> dict[str, float]:
        """Each contender's mean over the rounds: geometric for a number, so that no one domain decides it."""
        errors = np.array([(each.ours, each.linear, each.boosted) for each in self.rounds]).T
        means = (each.mean() if self.classes else np.exp(np.log(each + 1e-300).mean()) for each in errors)
        return dict(zip(("ours", "linear", "boosted"), map(float, means), strict=False))

    def to_dict(self) -> dict[str, Any]:
        measure = "error rate" if self.classes else "rmse"
        return super().to_dict() | {"measure": measure, "recommendation": self.words("recommendation")}


def error_of(predicted: Floats, values: Floats, coding: Coding) -> float:
    """Against the outcome's own values, in its own units."""
    if coding.classes is not None:
        return float(np.mean(coding.classes[predicted.argmax(axis=1)] != values))
    return coding.unit * float(np.sqrt(np.mean((predicted - coding.outcomes(values)) ** 2)))


def compare(data: Dataset, estimator: Any, assumptions: Sequence[Assumption], budget: Budget) -> Comparison:
    """The rounds are those of a backtest, but nothing is proved in them. The true target domain takes no part."""
    data, target = data.at(evenly(labelled_sources(data), _ROWS)), str(data.target)
    sources, classes = sources_of(data), bool(data.columns[target].levels)
    waiting, rounds = [*sources] if len(sources) > 1 else [], []
    with budget.interruptible():
        for source in waiting:
            if not budget.expired:
                shifts = data.options.domain, f"{data.options.domain}_{source}"
                rounds.append(_round(among_sources(data, sources, source)[0], estimator, assumptions, shifts))
    is_boosted = type(estimator) is type(boosted_model(classes))
    return Comparison(target, classes, tuple(rounds), tuple(waiting[len(rounds) :]), is_boosted)


def _round(data: Dataset, estimator: Any, assumptions: Sequence[Assumption], shifts: Sequence[str | None]) -> Round:
    task = Task.of(data, str(data.target), labels=False)
    sources, truth = Sources(task, estimator), np.asarray(data.target_values)[task.new]
    values, ends = Predictor(sources, account(sources, Known.of(task, assumptions, shifts))).in_target(task)
    plain = (Sources(replace(task, goal=None), model) for model in (None, boosted_model(bool(task.outcome.levels))))
    linear, boosted = (error_of(each.base(each.x[task.new]), truth, each.coding) for each in plain)
    coverage = float(np.mean((ends < sources.coding.outcomes(truth)).sum(axis=1) == 1)) if ends.size else None
    ours = error_of(values, truth, sources.coding)
    return Round(str(data.target_domain), len(truth), ours, linear, boosted, coverage)
