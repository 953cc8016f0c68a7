"""Answer any statements: together on a small table, and each among its own surroundings on a wide one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from dsep_engine.queries.answers import Answers
from dsep_engine.queries.choice import survey_for
from dsep_engine.queries.ensemble import Ensemble
from dsep_engine.queries.ensembles import Ensembles, jobs_apart, survives_dropping
from dsep_engine.queries.explain import SOLVING_SHARE, explain_all
from dsep_engine.values.answers import Answer
from dsep_engine.values.budget import Budget
from dsep_engine.values.facts import Facts
from dsep_engine.values.limits import MAX_SURVEYED, MAX_VARIABLES
from dsep_engine.values.parallel import side_by_side, workers
from dsep_engine.values.statements import Relation, Statement

_MOST_SCOPES = 12  # past this, taking all of a table that allows it is the better use of the time
_NOT_CARRIED = (
    "An edge found among some variables may run through others, so a local problem can refute one but never prove it. "
    "Ask about causes with ~>, or choose the variables with --variables."
)


def answer_all(
    ensembles: Ensembles, statements: Sequence[Statement], budget: Budget, *, explain: bool
) -> Answers[Answer]:
    groups: defaultdict[frozenset[str], list[Statement]] = defaultdict(list)
    for statement in statements:
        groups[frozenset(statement.names())].append(statement)
    if isinstance(study := ensembles.source, Facts) or not ensembles.is_wide:
        return _answered(ensembles.whole(budget), statements, budget, explain)

    def fit(some: Sequence[Statement]) -> bool:
        return len(study.data.variables) <= (MAX_SURVEYED if _can_survey(ensembles, some) else MAX_VARIABLES)

    if not groups or (fit(statements) and len(groups) > _MOST_SCOPES):
        return _on_all(ensembles, statements, budget, explain)
    jobs, count = jobs_apart(study, ensembles.evidence, ensembles.options), len(groups)
    # With a target, most statements share one ensemble, which takes one call at a time.
    width = 1 if ensembles.target else workers(jobs)
    tasks = [
        partial(_locally, ensembles, group, budget, min(1.0, width / (count - place)), explain)
        for place, group in enumerate(groups.values())
    ]
    parts: list[Answers[Answer]] = []
    with budget.interruptible():
        parts = side_by_side(tasks, 1 if width == 1 else jobs)
    parts = parts or [task() for task in tasks]  # after Ctrl-C these only report what is known
    found = {answer.statement: answer for part in parts for answer in part}
    doubtful = [each for each, answer in found.items() if not _carries(answer)]
    if (fits := fit(doubtful)) and doubtful:
        parts.append(_on_all(ensembles, doubtful, budget, explain))
        found |= {answer.statement: answer for answer in parts[-1]}
    found |= {each: replace(found[each], confidence=0.0, bounds=(0.0, 0.0)) for each in doubtful if not fits}
    reasons = {why.answer.statement: why for part in parts for why in part.explanations}
    bases = [part.basis for part in parts]
    notes = [*(note for basis in bases for note in basis.notes), *[_NOT_CARRIED] * bool(doubtful and not fits)]
    return Answers(
        answers=[found[statement] for statement in statements],
        explanations=[reasons[each] for each in statements if each in reasons and (fits or each not in doubtful)],
        basis=replace(
            bases[-1],
            variables=tuple(dict.fromkeys(name for basis in bases for name in basis.variables)),
            facts=sum(basis.facts for basis in bases),
            assumptions=tuple(dict.fromkeys(each for basis in bases for each in basis.assumptions)),
            notes=tuple(dict.fromkeys(notes)),
            interrupted=budget.cancelled,
        ),
    )


def _can_survey(ensembles: Ensembles, statements: Sequence[Statement]) -> bool:
    return ensembles.surveyable is not None and all(isinstance(each, Relation) for each in statements)


def _on_all(ensembles: Ensembles, statements: Sequence[Statement], budget: Budget, explain: bool) -> Answers[Answer]:
    solving = budget.share(SOLVING_SHARE if explain else 1.0)
    if not (_can_survey(ensembles, statements) and (survey := survey_for(ensembles, solving))):
        return _answered(ensembles.whole(budget), statements, budget, explain)
    answers = [survey.answer(each) for each in statements if isinstance(each, Relation)]
    return Answers(answers=answers, explanations=survey.explain(answers * explain, budget), basis=survey.basis())


def _carries(answer: Answer) -> bool:
    """Whether a local verdict is one on the whole table too."""
    provable, refutable = survives_dropping(~answer.statement), survives_dropping(answer.statement)
    return {"proved": provable, "refuted": refutable}.get(answer.verdict, provable and refutable)


def _locally(
    ensembles: Ensembles, statements: Sequence[Statement], budget: Budget, share: float, explain: bool
) -> Answers[Answer]:
    budget = budget.share(share)
    return _answered(ensembles.around(statements[0].names(), budget), statements, budget, explain)


def _answered(ensemble: Ensemble, statements: Sequence[Statement], budget: Budget, explain: bool) -> Answers[Answer]:
    asked = [ensemble.read(statement) for statement in statements]
    ensemble.start(budget)
    answers = ensemble.answer(asked, budget.share(SOLVING_SHARE if explain else 1.0))
    explanations = explain_all(ensemble, answers if explain else [], budget)
    return Answers(answers=answers, explanations=explanations, basis=ensemble.basis())
