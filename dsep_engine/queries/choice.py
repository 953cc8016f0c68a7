"""Whether a table is solved as one problem, or surveyed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, cast

from dsep_engine.queries.ensembles import Ensembles
from dsep_engine.solvers import compilation
from dsep_engine.values.budget import Budget
from dsep_engine.values.statements import Statement

if TYPE_CHECKING:
    from dsep_engine.queries.survey import Survey

_ALWAYS_QUICK = 7  # variables
_PATIENCE, _LEAST_PATIENCE = 1 / 24, 0.5  # a share of the time limit; and seconds
Asked = Callable[[Sequence[str]], Sequence[Statement]]


def survey_for(ensembles: Ensembles, budget: Budget, trial: Asked | None = None) -> Survey | None:
    """The survey of a wide table, or of one on which the `trial` statements drag. None where it is solved as one."""
    study, notes = ensembles.surveyable, []
    if study is None or (ensembles.survey and ensembles.survey.is_complete):
        return cast("Survey | None", ensembles.survey)
    if not (study.is_wide or ensembles.survey):
        if trial is None or len(study.data.variables) <= _ALWAYS_QUICK:
            return None
        ensemble, seconds, waiting = ensembles.whole(budget), max(ensembles.options.time_limit, 60) * _PATIENCE, True
        while waiting:  # time that goes to compiling does not count
            waiting, patience = not compilation.compiled(), min(seconds, budget.remaining / 3)
            answers = ensemble.answer(trial(ensemble.variables), budget.at_most(patience), exact=False)
            if all(answer.verdict != "unknown" for answer in answers) or patience < _LEAST_PATIENCE or budget.cancelled:
                return None
        notes.append(f"As one problem, it was not settled in {round(patience, 1):g} s.")
    from dsep_engine.queries.survey import Survey

    ensembles.survey = survey = Survey(ensembles, study, budget, *notes)
    return survey
