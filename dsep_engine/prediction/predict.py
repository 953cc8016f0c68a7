"""From a study to its predictions: first the proofs, then the model that leans on them."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from dsep_engine.adaptation.checks import coverage
from dsep_engine.data.dataset import Dataset
from dsep_engine.prediction.base import named_model
from dsep_engine.prediction.coding import Coding
from dsep_engine.prediction.comparison import Comparison, compare, error_of
from dsep_engine.prediction.model import Forecast, Predictor
from dsep_engine.prediction.proofs import known, prove, usual_doubt
from dsep_engine.prediction.result import Prediction
from dsep_engine.prediction.sources import Sources
from dsep_engine.prediction.task import Task
from dsep_engine.queries.ensembles import Ensembles
from dsep_engine.values.budget import Budget
from dsep_engine.values.errors import InputError, require_known
from dsep_engine.values.facts import Facts

if TYPE_CHECKING:
    import pandas as pd

    from dsep_engine.citests import Study

_PROVING_SHARE = 0.4


def predict(
    ensembles: Ensembles, budget: Budget, *, model: Any, labels: bool, comparing: bool, top: int | None
) -> Prediction:
    """The budget ends the proofs and the comparison, never the prediction."""
    data = _rows_of(ensembles.source)
    task = Task.of(data, str(data.target), labels=labels)
    estimator = named_model(model, bool(task.outcome.levels))
    sources = Sources(task, estimator)
    proofs = prove(ensembles, data, sources.moments.names if sources.moments else (), budget.share(_PROVING_SHARE), top)
    predictor, coding = Predictor(sources, known(data, ensembles.assumptions, proofs)), sources.coding
    forecast, truth = predictor(sources.x[task.new]), np.asarray(data.target_values)[task.new]
    used = tuple(sources.ranking[0][: sources.ranking[1]])
    warnings = [f"{name} is not used: {why}." for name, why in coding.dropped.items()]
    if gaps := coverage.gaps(data, used):
        warnings.append(f"The model must extrapolate, as the sources do not cover {'; '.join(map(str, gaps))}.")
    table = _table(task, coding, forecast).assign(covered=coverage.covered(data, used)).set_axis(data.rows[task.new])
    return Prediction(
        target=task.target,
        place=proofs.sets.place,
        rows=len(task.new),
        labels=len(task.known),
        predictor=predictor,
        proofs=replace(proofs, sets=replace(proofs.sets, data=None)),
        anchor=proofs.sets.best,
        scored=None if np.isnan(truth).any() else error_of(forecast.values, truth, coding),
        comparison=compare(task, estimator, usual_doubt(task), budget) if comparing else None,
        warnings=tuple(warnings),
        table=table[~table.index.duplicated()],  # a row with a count stands for several
        data=data,
        basis=replace(proofs.basis, interrupted=budget.cancelled),
    )


def compare_sources(source: Facts | Study, target: str, budget: Budget, model: Any) -> Comparison:
    data = _rows_of(source)
    task = Task.of(data, require_known(target, [name for name in data.columns if name not in data.context], "target"))
    return compare(task, named_model(model, bool(task.outcome.levels)), usual_doubt(task), budget)


def _rows_of(source: Facts | Study) -> Dataset:
    if isinstance(source, Facts) or source.data.options.rows is not None:
        raise InputError("predictions need rows of data, and the input holds none. Give the data table.")
    return source.data


def _table(task: Task, coding: Coding, forecast: Forecast) -> pd.DataFrame:
    import pandas as pd

    name = f"predicted {task.target}"
    if coding.classes is not None:
        classes = np.array(task.outcome.levels)[coding.classes]
        chances = {f"probability {label}": column for label, column in zip(classes, forecast.values.T, strict=True)}
        return pd.DataFrame({name: classes[forecast.values.argmax(axis=1)], **chances})
    columns = {name: forecast.values[:, 0], "low": forecast.low, "high": forecast.high}
    return pd.DataFrame({name: coding.as_outcome(np.asarray(values)) for name, values in columns.items()})
