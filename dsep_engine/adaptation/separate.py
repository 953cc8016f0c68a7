"""Which sets of features separate the target from the shift, so that a predictor built on them transfers?"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import combinations

from dsep_engine.adaptation.candidates import Error, error_from_facts, promising_sets
from dsep_engine.adaptation.prediction import CrossValidation, Given
from dsep_engine.adaptation.sets import SeparatingSets, SetAnswer
from dsep_engine.queries.ensemble import Ensemble
from dsep_engine.queries.ensembles import Ensembles
from dsep_engine.solvers import compilation
from dsep_engine.values.answers import Answer
from dsep_engine.values.budget import Budget
from dsep_engine.values.errors import InputError
from dsep_engine.values.statements import Separated, Statement

MAX_EXHAUSTIVE = 8  # features; with the target and the shift, ten variables
DEFAULT_TOP = 20
_PATIENCE = {True: 1 / 24, False: 1 / 6}  # shares of the time limit, for a local problem and for a whole table
_ALWAYS_QUICK = 7  # variables
_LEAST_SECONDS = 0.5  # in which to test and solve a smaller problem

Filter = Callable[[Given], bool]


def separating_sets(
    ensemble: Ensemble,
    *,
    top: int | None = None,
    usable: Filter = lambda _: True,
    budget: Budget | None = None,
    exact: bool = True,
) -> SeparatingSets:
    """The verdicts alone. A search that cannot try every set stops at the first proved one that is `usable`."""
    study, target, shift = ensemble.study, str(ensemble.target), str(ensemble.facts.shift)
    data = None if study is None else study.parent.data
    features, error = _features(ensemble), _source_error(ensemble)
    every = features if data is None else data.candidates
    sets, answers = _answers(ensemble, top, usable, budget or ensemble.budget, exact, error)
    rated = [
        SetAnswer(**vars(a), given=given, error=error(frozenset(given)) if error else None)
        for given, a in zip(sets, answers, strict=True)
    ]
    return SeparatingSets(
        answers=rated,
        target=target,
        shift=shift,
        features=every,
        kept=features,
        top=top or (DEFAULT_TOP if len(features) > MAX_EXHAUSTIVE else None),
        domain=f"{data.options.domain or 'domain'} {data.target_domain}" if data and data.target_domain else "",
        unusable={} if study is None else study.unusable,
        mediators=() if ensemble.data is None else ensemble.data.mediators,
        all_features_error=error(frozenset(every)) if error else None,
        basis=ensemble.basis(),
        facts=ensemble.facts,
        data=data,
    )


def proved_sets(ensemble: Ensemble, budget: Budget, top: int | None = None) -> tuple[list[Given], bool]:
    """The sets that are proved, unranked, and whether every verdict was settled."""
    sets, answers = _answers(ensemble, top, lambda _: True, budget, exact=False)
    proved = [given for given, answer in zip(sets, answers, strict=True) if answer.verdict == "proved"]
    return proved, all(answer.verdict != "unknown" for answer in answers)


def tractable(ensembles: Ensembles, ensemble: Ensemble) -> Ensemble:
    """The ensemble, or a smaller local one if its verdicts drag: exact search is quick on most problems, not all."""
    budget, study = ensemble.budget, ensemble.study
    if study is None or not compilation.compiled():  # waiting for the compiler is no sign
        return ensemble
    if not (study.data.is_local or (study.picks_tests and ensemble.facts.once.any())):
        return ensemble
    patience = _PATIENCE[study.data.is_local] * max(ensemble.options.time_limit, 60)
    while (size := len(ensemble.variables)) > _ALWAYS_QUICK:
        patience = min(patience, budget.remaining / 2)
        _, settled = proved_sets(ensemble, budget.at_most(patience))
        if settled or budget.remaining < _LEAST_SECONDS:
            break
        smaller = ensembles.within(size - 2, (), budget)
        if len(smaller.variables) >= size:
            break
        ensemble = smaller
        ensemble.remarks.append(
            f"A problem of {size} variables was not settled in {round(patience, 1):g} s, so this one has fewer."
        )
        ensemble.start(budget)
    return ensemble


def _features(ensemble: Ensemble) -> Given:
    """The variables of the problem that may stand in a set."""
    facts, study = ensemble.facts, ensemble.study
    if study is None:
        # Without a known reference, a source's indicator has no fixed meaning in the target domain.
        barred = {ensemble.target, facts.shift, *(facts.context if facts.alternatives else ())}
        return tuple(name for name in ensemble.variables if name not in barred)
    barred = {*study.unusable, *study.data.mediators} if study.data.is_local else set()
    return tuple(name for name in study.parent.data.candidates if name in facts.variables and name not in barred)


def _answers(
    ensemble: Ensemble, top: int | None, usable: Filter, budget: Budget, exact: bool, error: Error | None = None
) -> tuple[list[Given], list[Answer]]:
    if top is not None and top < 1:
        raise InputError(f"top must be at least 1, not {top}.")
    if top is None and len(features := _features(ensemble)) <= MAX_EXHAUSTIVE:
        sets = [given for size in range(len(features) + 1) for given in combinations(features, size)]
    else:
        sets = _search(ensemble, error or _source_error(ensemble), top or DEFAULT_TOP, usable, budget)
    return sets, ensemble.answer(_statements(ensemble, sets), budget, exact=exact)


def _statements(ensemble: Ensemble, sets: Sequence[Given]) -> list[Statement]:
    return [Separated.pair(str(ensemble.target), str(ensemble.facts.shift), given) for given in sets]


def _source_error(ensemble: Ensemble) -> Error | None:
    if ensemble.study is None:
        return None
    data, target = ensemble.study.parent.data, str(ensemble.target)
    columns = {name: data.columns[name].values for name in (target, *data.candidates)}
    return cache(CrossValidation(columns, {name for name in columns if data.columns[name].levels}, target))


def _search(ensemble: Ensemble, error: Error | None, top: int, usable: Filter, budget: Budget) -> list[Given]:
    """Try the most predictive sets in turn, until one is proved."""
    target, shift, features = str(ensemble.target), str(ensemble.facts.shift), _features(ensemble)
    fit = ensemble.reasoners[0].best_graph(budget=budget.share(0.4))
    graph = fit.graph
    error = error or error_from_facts(ensemble.facts, graph, features, target, shift)
    candidates = promising_sets(ensemble.facts, features, error, graph, top)
    sets = [tuple(name for name in features if name in candidate) for candidate in candidates]
    statements = _statements(ensemble, sets)
    if graph and not fit.exact:  # each verdict would first redo that search, so let them share it
        ensemble.answer(statements, budget, exact=False)
    # Most of the time goes to the sets that the best graph separates: unless it is beaten, no other can be proved.
    claims = [top if graph is None or graph.holds(statement) else 1 for statement in statements]
    for tried, statement in enumerate(statements, 1):
        share = budget.share(claims[tried - 1] / sum(claims[tried - 1 :]))
        if ensemble.answer([statement], share, exact=False)[0].verdict == "proved" and usable(sets[tried - 1]):
            break
    return sets[:tried]
