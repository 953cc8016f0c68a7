"""Separating sets together with the checks of what their proofs must assume."""

import math
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np

from dsep_engine.adaptation.checks import backtest as backtests
from dsep_engine.adaptation.checks.coverage import gaps
from dsep_engine.adaptation.checks.invariance import invariance
from dsep_engine.adaptation.checks.power import sensitivity
from dsep_engine.adaptation.checks.transfer import Trial
from dsep_engine.adaptation.prediction import FOLDS, Given, Predictor, labelled_sources
from dsep_engine.adaptation.separate import proved_sets, separating_sets
from dsep_engine.adaptation.sets import SeparatingSets, SetAnswer
from dsep_engine.queries.ensemble import Ensemble
from dsep_engine.queries.explain import SOLVING_SHARE, explain_all
from dsep_engine.values.budget import Budget
from dsep_engine.values.errors import InputError

# A backtest that nobody asked for does about so many seconds of work: more where there is a best set to doubt.
_BACKTEST_WORK = {False: 1.0, True: 5.0}
_BACKTEST_SECONDS = 10.0

Model = tuple[Predictor, int]  # the user's own predictor, and the most sets for which to cross-validate it


def adapt(
    ensemble: Ensemble, *, top: int | None, explain: bool, backtest: bool | None, labels: bool, model: Model | None
) -> SeparatingSets:
    data = None if ensemble.study is None else ensemble.study.parent.data
    if backtest and (data is None or len(backtests.sources_of(data)) < 2):
        raise InputError(
            f"a backtest needs data with two sources of {backtests.MIN_SOURCE_ROWS} labelled rows or more. "
            "Leave out --backtest."
        )
    trial, (predictor, max_sets) = None, model or (None, 0)
    if data is not None and len(sources := labelled_sources(data)) >= FOLDS:
        known = np.flatnonzero(data.is_target & ~np.isnan(np.asarray(data.target_values)) & labels)
        trial = Trial(data, sources, known, predictor)
    on_labels = cache(trial.transfer) if trial and len(trial.test) else None

    lacking = {} if ensemble.study is None else ensemble.study.unusable

    def usable(given: Given) -> bool:
        return set(given).isdisjoint(lacking) and (on_labels is None or not on_labels(given).rejected)

    budget = ensemble.budget
    solving = budget.share(SOLVING_SHARE if explain or backtest else 1.0)
    result = separating_sets(ensemble, top=top, usable=usable, budget=solving)
    proved = [answer for answer in result.proved if set(answer.given).isdisjoint(lacking)]
    shortlist = _shortlist(proved, max_sets) if model else [answer.given for answer in proved]
    errors: dict[Given, float] = {}
    for given in shortlist:
        if model and trial and not (errors and budget.expired):
            errors[given] = trial.source_error(given)
    labelled = {given: on_labels(given) for given in errors or shortlist} if on_labels else {}
    result = replace(result, model_errors=errors, labelled=labelled)

    alpha = None if ensemble.study is None else ensemble.study.options.alpha
    checks: dict[str, Any] = {"invariance": invariance(ensemble.facts, alpha)}
    if (best := result.best_answer) is not None:
        checks["sensitivity"] = sensitivity(ensemble, best.statement, solving if ensemble.options.exact else Budget(0))
        checks["gaps"] = () if data is None else gaps(data, best.given)
    if explain:  # with no proof to explain, the set that came nearest shows what is missing
        leading = best or max(result, key=lambda answer: answer.confidence)
        checks["explanations"] = explain_all(ensemble, [leading], budget.share(0.5 if backtest else 1.0))
    if backtest or (backtest is None and data is not None and ensemble.options.exact):
        work = math.inf if backtest else _BACKTEST_WORK[best is not None]
        allowed = budget if backtest else budget.at_most(_BACKTEST_SECONDS)
        prove = partial(proved_sets, top=top)
        checks["backtest"] = backtests.backtest(ensemble, result.leading, best is not None, prove, allowed, work)
    return replace(result, basis=replace(result.basis, interrupted=budget.cancelled), **checks)


def _shortlist(proved: list[SetAnswer], count: int) -> list[Given]:
    """By turns the best linear predictors and the largest sets, which hold what only a nonlinear model can use."""
    by_error = sorted(proved, key=lambda answer: answer.error or 0.0)
    by_size = sorted(by_error, key=lambda answer: -len(answer.given))
    return list(dict.fromkeys(a.given for a in chain.from_iterable(zip(by_error, by_size, strict=True))))[:count]
