"""From a study to its predictions: first the proofs, then the model that leans on them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dsep_engine.adaptation.checks import coverage
from dsep_engine.citests import Study
from dsep_engine.data.dataset import Dataset
from dsep_engine.prediction.base import named_model
from dsep_engine.prediction.comparison import Comparison, compare, error_of
from dsep_engine.prediction.findings import Finding, findings
from dsep_engine.prediction.known import Known
from dsep_engine.prediction.model import Predictor, account
from dsep_engine.prediction.proofs import HELPS, prove
from dsep_engine.prediction.result import Prediction
from dsep_engine.prediction.sources import Sources
from dsep_engine.prediction.task import Task, representative
from dsep_engine.queries.ensembles import Ensembles
from dsep_engine.values.assumptions import Assumption
from dsep_engine.values.budget import Budget
from dsep_engine.values.errors import InputError, require_known
from dsep_engine.values.facts import Facts

_PROVING_SHARE = 0.4
_JUDGED = 20  # features whose mechanisms get a verdict


def predict(
    ensembles: Ensembles, budget: Budget, *, model: Any, labels: bool, comparing: bool, top: int | None
) -> Prediction:
    """The budget ends the proofs and the comparison, never the prediction."""
    data = _rows_of(ensembles.source)
    sample, target = representative(data), str(data.target)
    task = Task.of(sample, target, labels=labels)
    sources = Sources(task, named_model(model, bool(task.outcome.levels)))
    proofs = prove(ensembles, data, sources.ranking[0][:_JUDGED], budget.share(_PROVING_SHARE), top)
    known = Known.of(task, [*proofs.directions(), *ensembles.assumptions], [data.shift])
    anchor = proofs.sets.best and tuple(name for name in proofs.sets.best if name not in proofs.sets.basis.context)
    found = account(sources, replace(known, anchor=anchor))
    predictor, truth = Predictor(sources, found), np.asarray(sample.target_values)[task.new]
    graphs = {} if found.level is None else found.level.drawn(target, str(data.shift), predictor.doubt)
    claims = findings(proofs, graphs)
    used = tuple(sources.ranking[0][: sources.ranking[1]])
    warnings = [f"{name} is not used: {why}." for name, why in sources.coding.dropped.items()]
    if gaps := coverage.gaps(data, used):
        warnings.append(f"The model must extrapolate, as the sources do not cover {'; '.join(map(str, gaps))}.")
    table = _table(predictor, Task.of(data, target)).assign(covered=coverage.covered(data, used))
    table = table.groupby(data.rows[data.is_target]).first()  # a row with a count stands for several
    return Prediction(
        target=target,
        rows=len(table),
        labels=len(task.known),
        predictor=predictor,
        sets=replace(proofs.sets, data=None),
        changes=[each for (topic, _), each in claims.items() if topic == "changes"],
        kinds=[each for (topic, _), each in claims.items() if topic == "kinds"],
        helps=claims.get(HELPS, Finding(HELPS[1], None, None)),
        expected=predictor.expected,
        corrected=predictor.corrected,
        doubt=predictor.doubt,
        scored=None if np.isnan(truth).any() else error_of(predictor.in_target(task)[0], truth, sources.coding),
        comparison=compare(sample, sources.estimator, ensembles.assumptions, budget) if comparing else None,
        warnings=tuple(warnings),
        table=table,
        data=data,
        basis=replace(proofs.basis, interrupted=budget.cancelled),
    )


def compare_sources(
    source: Facts | Study, target: str, assumptions: Sequence[Assumption], budget: Budget, model: Any
) -> Comparison:
    data = representative(_rows_of(source))
    column = data.columns[require_known(target, [name for name in data.columns if name not in data.context], "target")]
    data = replace(data, target=target, target_values=column.values)
    return compare(data, named_model(model, bool(column.levels)), assumptions, budget)


def _rows_of(source: Facts | Study) -> Dataset:
    if isinstance(source, Facts) or source.data.options.rows is not None:
        raise InputError("predictions need rows of data, and the input holds none. Give the data table.")
    return source.data


def _table(predictor: Predictor, task: Task) -> pd.DataFrame:
    name, coding, (values, ends) = f"predicted {task.target}", predictor.coding, predictor.in_target(task)
    if coding.classes is None:
        return pd.DataFrame(coding.as_outcome(np.hstack([values, ends])), columns=[name, "low", "high"])
    classes = np.array(task.outcome.levels)[coding.classes]
    chances = {f"probability {label}": column for label, column in zip(classes, values.T, strict=True)}
    return pd.DataFrame({name: classes[values.argmax(axis=1)], **chances})
