"""Hide the outcome in each source in turn, and set our error beside that of plain models on all features."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from dsep_engine.adaptation.prediction import evenly
from dsep_engine.data.columns import Floats
from dsep_engine.formats.output import FilePath
from dsep_engine.prediction.base import boosted_model
from dsep_engine.prediction.coding import Coding
from dsep_engine.prediction.level import Known
from dsep_engine.prediction.model import Predictor
from dsep_engine.prediction.moments import MIN_ROWS
from dsep_engine.prediction.sources import Sources
from dsep_engine.prediction.task import Task
from dsep_engine.prediction.wording import shown
from dsep_engine.render import text
from dsep_engine.values.budget import Budget

_ROWS = 20_000
_CLEARLY = 1.05  # times another's error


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
class Comparison:
    """Errors are root mean squares, or shares of wrong `classes`. The time limit came before those `not_reached`."""

    target: str
    classes: bool
    rounds: tuple[Round, ...]
    not_reached: tuple[str, ...] = ()
    is_boosted: bool = False

    HEADER = ("hidden domain", "rows", "dsep", "linear, all features", "boosted, all features", "in our 90% interval")

    @property
    def overall(self) -> dict[str, float]:
        """Each contender's mean over the rounds: geometric for a number, so that no one domain decides it."""
        errors = {name: [getattr(each, name) for each in self.rounds] for name in ("ours", "linear", "boosted")}
        return {
            name: float(np.mean(values) if self.classes else np.exp(np.mean(np.log(np.maximum(values, 1e-300)))))
            for name, values in errors.items()
            if values
        }

    def rows(self) -> list[tuple[str, ...]]:
        def cells(*errors: float) -> list[str]:
            return [shown(error, self.classes) for error in errors]

        rows = [
            (each.domain, f"{each.rows:,}", *cells(each.ours, each.linear, each.boosted), _share(each.coverage))
            for each in self.rounds
        ]
        return [*rows, ("overall", "", *cells(*self.overall.values()), "")] if rows else []

    def heading(self) -> str:
        measure = "share of wrong classes" if self.classes else "root mean squared error"
        return f"{self.target} was hidden in each labelled domain in turn, and predicted from the others ({measure}):"

    def recommendation(self) -> str:
        late = f" Time ran out before {text.some(self.not_reached)} (see --time-limit)." if self.not_reached else ""
        if not self.rounds:
            return late.strip() or f"A comparison needs two sources with {MIN_ROWS} labelled rows each."
        ours, linear, boosted = self.overall.values()
        rival, best = min(("linear", linear), ("boosted", boosted), key=lambda pair: pair[1])
        if ours * _CLEARLY < best:
            advice = f"Use dsep's predictions: their error was {1 - ours / best:.0%} below the better plain model's."
        elif ours <= best * _CLEARLY:
            advice = "Use dsep's predictions: they did about as well as the better plain model, and allow for a shift."
        elif (rival == "boosted") != self.is_boosted:
            advice = f"Try --model {rival}: a plain {rival} model had {1 - best / ours:.0%} less error than dsep."
        else:
            advice = f"Prefer a plain {rival} model on all features: it had {1 - best / ours:.0%} less error than dsep."
        return f"{advice} A new domain may shift in a way that none of these {len(self.rounds)} does.{late}"

    def report(self, path: FilePath) -> None:
        """Write one self-contained HTML page."""
        from dsep_engine.prediction.report import write_report

        write_report(None, self, path)

    def to_dict(self) -> dict[str, Any]:
        return {
            "measure": "error rate" if self.classes else "rmse",
            "rounds": [asdict(each) for each in self.rounds],
            "overall": self.overall,
            "not_reached": list(self.not_reached),
            "recommendation": self.recommendation(),
        }

    def __repr__(self) -> str:
        table = f"{text.paragraph(self.heading())}\n{text.table(self.HEADER, self.rows(), '<>>>>>', None)}"
        return text.blocks(table if self.rounds else "", text.paragraph(self.recommendation()))


def _share(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"


def error_of(predicted: Floats, values: Floats, coding: Coding) -> float:
    """Against the outcome's own values, in its own units."""
    if coding.classes is not None:
        return float(np.mean(coding.classes[predicted.argmax(axis=1)] != values))
    return coding.unit[1] * float(np.sqrt(np.mean((predicted - coding.outcomes(values)) ** 2)))


def compare(task: Task, estimator: Any, known: Known, budget: Budget) -> Comparison:
    """Nothing is proved in a round, and the true target domain takes no part."""
    task, classes = task.at(evenly(task.train, _ROWS)), bool(task.outcome.levels)
    large = sorted(source for source in task.sources if np.sum(task.domain == source) >= MIN_ROWS)
    waiting, rounds = large if len(large) > 1 else [], []
    with budget.interruptible():
        for source in waiting:
            if not budget.expired:
                rounds.append(_round(task, source, estimator, known))
    not_reached = tuple(task.domains[source] for source in waiting[len(rounds) :])
    return Comparison(task.target, classes, tuple(rounds), not_reached, type(estimator) is type(boosted_model(classes)))


def _round(task: Task, source: int, estimator: Any, known: Known) -> Round:
    hidden = task.holding_out(source)
    rows, sources = hidden.new, Sources(hidden, estimator)
    truth, forecast = task.outcome.values[rows], Predictor(sources, known)(sources.x[rows])
    errors = [error_of(forecast.values, truth, sources.coding)]
    for model in (None, boosted_model(bool(task.outcome.levels))):
        plain = Sources(replace(hidden, goal=None), model)
        errors.append(error_of(plain.base(plain.x[rows]), truth, plain.coding))
    coverage = None
    if forecast.low is not None and forecast.high is not None:
        standard = sources.coding.outcomes(truth)[:, 0]
        coverage = float(np.mean((forecast.low <= standard) & (standard <= forecast.high)))
    return Round(task.domains[source], len(rows), errors[0], errors[1], errors[2], coverage)
