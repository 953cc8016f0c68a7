"""Which sets of features separate the target from the shift, so that a predictor built on them transfers?"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import cache
from itertools import combinations
from typing import TYPE_CHECKING, Any

from dsep_engine.adaptation.candidates import Error, error_from_facts, promising_sets
from dsep_engine.adaptation.prediction import CrossValidation, Given
from dsep_engine.adaptation.sets import SeparatingSets, SetAnswer
from dsep_engine.data.usable import unusable
from dsep_engine.queries.ensemble import Ensemble
from dsep_engine.queries.ensembles import Ensembles
from dsep_engine.render import text
from dsep_engine.solvers import compilation
from dsep_engine.values.answers import Answer
from dsep_engine.values.budget import Budget
from dsep_engine.values.errors import InputError
from dsep_engine.values.statements import Separated, Statement, quote

if TYPE_CHECKING:
    from dsep_engine.data.dataset import Dataset

MAX_EXHAUSTIVE = 8  # features; with the target and the shift, ten variables
DEFAULT_TOP = 20
_PATIENCE = 10.0  # seconds
_ALWAYS_QUICK = 7  # variables

Filter = Callable[[Given], bool]


def separating_sets(
    ensemble: Ensemble, *, top: int | None = None, usable: Filter = lambda _: True, budget: Budget | None = None
) -> SeparatingSets:
    """The verdicts alone. A search that cannot try every set stops at the first proved one that is `usable`."""
    facts, target, shift = ensemble.facts, str(ensemble.target), str(ensemble.facts.shift)
    if top is not None and top < 1:
        raise InputError(f"top must be at least 1, not {top}.")
    # Without a known reference, a source's indicator has no fixed meaning in the target domain.
    excluded = {target, shift, *(facts.context if facts.alternatives else ())}
    features = tuple(name for name in ensemble.variables if name not in excluded)
    error, data, faults, every = None, None, {}, features
    if ensemble.study is not None:
        data, part = ensemble.study.parent.data, ensemble.study.data
        every, faults = data.candidates, unusable(data)
        barred = {*faults, *part.mediators} if part.is_local else ()
        features = tuple(name for name in every if name in facts.variables and name not in barred)
        error = _source_error(data, every, target)
    solving = budget or ensemble.budget
    choice = ""
    if top is None and len(features) <= MAX_EXHAUSTIVE:
        sets = [given for size in range(len(features) + 1) for given in combinations(features, size)]
        answers = ensemble.answer([Separated.pair(target, shift, given) for given in sets], solving)
    else:
        sets, answers = _search(ensemble, features, error, top or DEFAULT_TOP, usable, solving)
        order = "cross-validated error" if error else "the target's dependence on them in the facts and the best graph"
        choice = (
            f"Tried {len(sets):,} of the {2 ** len(features):,} sets, in order of {order}, stopping at the first "
            f"proved one or after {top or DEFAULT_TOP} (--top). A set that was not tried may be better."
        )
    if features != every:
        sought = choice or (f"Every set of {text.joined(features)} was tried." if features else "No feature was kept.")
        choice = (
            f"{sought} Of {len(every)} features, those are kept that stay tied to {quote(target)} given the others, "
            "and those that can show the direction of such a tie."
        )
    rated = [
        SetAnswer(**vars(a), given=given, error=error(frozenset(given)) if error else None)
        for given, a in zip(sets, answers, strict=True)
    ]
    return SeparatingSets(
        answers=rated,
        target=target,
        shift=shift,
        features=every,
        exhaustive=features == every and not choice,
        choice=choice,
        stopped_early=len(sets) < 2 ** len(features),
        **_in_words(data, shift),
        unusable=faults,
        mediators=() if ensemble.data is None else ensemble.data.mediators,
        all_features_error=error(frozenset(every)) if error else None,
        basis=ensemble.basis(),
        facts=facts,
        data=data,
    )


def tractable(ensembles: Ensembles, ensemble: Ensemble) -> Ensemble:
    """The ensemble, or a smaller local one if its verdicts drag: exact search is quick on most problems, not all."""
    budget = ensemble.budget
    if ensemble.data is None or not ensemble.data.is_local or not compilation.compiled():  # waiting for that is no sign
        return ensemble
    while (size := len(ensemble.variables)) > _ALWAYS_QUICK:
        hurried, patience = copy(ensemble), budget.share(0.5).at_most(_PATIENCE)
        hurried.options = replace(ensemble.options, exact=False, verify=False)
        if all(answer.verdict != "unknown" for answer in separating_sets(hurried, budget=patience)):
            break
        if budget.remaining < _PATIENCE:
            break
        smaller = ensembles.within(size - 2, (), budget)
        if len(smaller.variables) >= size:
            break
        ensemble = smaller
        ensemble.remarks.append(
            f"A problem of {size} variables was not settled in {_PATIENCE:g} s, so this one has fewer."
        )
        ensemble.start(budget)
    return ensemble


def _in_words(data: Dataset | None, shift: str) -> dict[str, Any]:
    if data is None or data.target_domain is None:
        return {"cause": f"the shift {quote(shift)}"}
    place = f"{data.options.domain or 'domain'} {data.target_domain}"
    return {"cause": f"being in {place}", "place": place}


def _source_error(source: Dataset, features: Sequence[str], target: str) -> Error:
    columns = {name: source.columns[name].values for name in (target, *features)}
    return cache(CrossValidation(columns, {name for name in columns if source.columns[name].levels}, target))


def _search(
    ensemble: Ensemble, features: Sequence[str], error: Error | None, top: int, usable: Filter, budget: Budget
) -> tuple[list[tuple[str, ...]], list[Answer]]:
    """Try the most predictive sets in turn, until one is proved."""
    target, shift = str(ensemble.target), str(ensemble.facts.shift)
    fit = ensemble.reasoners[0].best_graph(budget=budget.share(0.4))
    graph = fit.graph
    error = error or error_from_facts(ensemble.facts, graph, features, target, shift)
    candidates = promising_sets(ensemble.facts, features, error, graph, top)
    sets = [tuple(name for name in features if name in candidate) for candidate in candidates]
    statements: list[Statement] = [Separated.pair(target, shift, given) for given in sets]
    if graph and not fit.exact:  # each verdict would first redo that search, so let them share it
        ensemble.answer(statements, budget, exact=False)
    # Most of the time goes to the sets that the best graph separates: unless it is beaten, no other can be proved.
    claims = [top if graph is None or graph.holds(statement) else 1 for statement in statements]
    for tried, statement in enumerate(statements, 1):
        share = budget.share(claims[tried - 1] / sum(claims[tried - 1 :]))
        if ensemble.answer([statement], share, exact=False)[0].verdict == "proved" and usable(sets[tried - 1]):
            break
    return sets[:tried], ensemble.answer(statements[:tried], budget)
