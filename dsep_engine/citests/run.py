"""From data to facts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from dsep_engine.citests import dispatch, notes, schedule as schedules
from dsep_engine.citests.design import Determinism, crossed_pair, required_contexts
from dsep_engine.citests.table import Requests, Results, Table, blank, is_constant
from dsep_engine.citests.tester import ResultCache, Tester
from dsep_engine.data.cells import label
from dsep_engine.data.dataset import Dataset
from dsep_engine.data.names import listed
from dsep_engine.values.budget import Budget
from dsep_engine.values.errors import InputError, require_known
from dsep_engine.values.facts import TEST_WEIGHT_CAP, Facts, weigh
from dsep_engine.values.limits import check_size
from dsep_engine.values.options import TestOptions
from dsep_engine.values.parallel import progress
from dsep_engine.values.sets import contains, mask_of, members
from dsep_engine.values.weighing import counted_once

WEIGHTS = ("auto", "once", "p", "bic", "constant")


def facts_for(datasets: Sequence[Dataset], options: TestOptions, budget: Budget) -> Facts:
    """The facts under the first choice of reference domain, with those under the others as alternatives."""
    shared = ResultCache() if len(datasets) > 1 else None
    with progress("Testing" * options.progress) as bar:
        first, *others = (_facts(dataset, options, budget, shared, bar.update) for dataset in datasets)
    if others:
        choices = ", ".join(str(dataset.reference) for dataset in datasets)
        note = (
            f"No reference domain was named, so there are facts for each choice ({choices}); these are for the first."
        )
        first = replace(first, alternatives=tuple(others), notes=(*first.notes, note))
    return first


def _facts(
    dataset: Dataset, options: TestOptions, budget: Budget, shared: ResultCache | None, advance: Callable[[int], object]
) -> Facts:
    names = dataset.variables
    check_size(variables=len(names))
    exhaustive = schedules.is_exhaustive(len(names), options.max_given, options.schedule)
    # A focus may name a context that exists only under another choice of reference.
    focus = [
        name for name in dict.fromkeys([*listed(options.focus, names), dataset.target, dataset.shift]) if name in names
    ]
    contexts, jci = mask_of(dataset.context, names), options.jci or "123"
    table = dispatch.table_for(dataset, options.test)
    if options.test == "g2" and (numeric := [name for name, column in dataset.columns.items() if not column.levels]):
        raise InputError(f"G² needs categories, and {', '.join(numeric)} hold many values. Use --test auto.")
    remarks = [
        *dataset.notes,
        *notes.on_rows(table),
        *[schedules.describe(exhaustive, options.max_given, focus)] * (not dataset.is_local),
    ]
    if "3" in jci and (crossed := crossed_pair(dataset)):
        jci = "12"
        remarks.append(
            f"The contexts {crossed[0]} and {crossed[1]} are crossed, which breaks JCI assumption 3. "
            "JCI 12 is used, with tests between the contexts."
        )

    def tester(part: Table, held: int) -> Tester:
        required = required_contexts(part)
        if dataset.target and dataset.shift:
            place = names.index(dataset.target)
            required[place] = required.get(place, 0) | 1 << names.index(dataset.shift)
        test: Callable[[Requests], Results]
        test = partial(dispatch.run, part, test=options.test, jobs=options.jobs, advance=advance, budget=budget)
        if shared is not None:
            test = partial(_across_references, dataset, shared, test)
        found = Tester(test, Determinism(part), required, options.alpha, contexts if "3" in jci else 0, held)
        if dataset.is_local and len(names) - len(dataset.context) <= schedules.FULL_LATTICE:
            found.ask(_local_requests(dataset, options.max_given, required))
        else:
            schedules.follow(found.ask, len(names), exhaustive, options.max_given, mask_of(focus, names), contexts)
        return found

    runs = [(cut, tester(part, held)) for part, cut, held in _regimes(dataset, table)]
    requests = Requests.joined([found.memory.requests for _, found in runs])
    results = np.concatenate([found.memory.results for _, found in runs])
    do = np.concatenate([np.full(len(found.memory.results), cut, np.uint64) for cut, found in runs])
    ran = ~np.isnan(results["log_p"])
    details = {"test": np.array(dispatch.METHOD_NAMES)[results["test"][ran]]}
    details |= {
        name: results[name][ran] for name in ("statistic", "df", "rows", "log_p", "effective_rows", "unexplained")
    }
    remarks += notes.on_tests(results, table, options.test)
    related = sum({1 << place for _, found in runs for place in members(found.determinism.involved())})
    remarks += notes.on_columns(dataset, table, runs[0][1].required, related)
    requests = requests[ran]
    facts = Facts(
        names,
        requests.x,
        requests.y,
        requests.given,
        do[ran],
        *weigh(details["log_p"], options.alpha),
        details=details,
        context=dataset.context,
        jci=jci,
        target=dataset.target,
        shift=dataset.shift,
        reference=None if dataset.is_local and dataset.reference_is_open else dataset.reference,
        notes=tuple(remarks),
    )
    return _weighed(facts, options.weights, options.alpha)


def _weighed(facts: Facts, kind: str, alpha: float) -> Facts:
    """The facts come weighed by p, with their tests' details."""
    details = facts.details
    if kind == "bic":  # the log Bayes factor as BIC approximates it, which favours independence more as the rows grow
        for_independence = (details["df"] * np.log(details["rows"]) - details["statistic"]) / 2
        weight = np.minimum(np.abs(for_independence), TEST_WEIGHT_CAP).round(3)
        return replace(facts, independent=for_independence > 0, weight=weight)
    if kind == "constant":
        return replace(facts, weight=np.ones(len(facts)))
    return facts if kind == "p" else counted_once(facts, details["log_p"], alpha)


def _local_requests(dataset: Dataset, max_given: int | None, required: Mapping[int, int]) -> Requests:
    names = dataset.variables
    shift = names.index(str(dataset.shift)) if dataset.reference_is_open else None
    requests = schedules.within_domains(len(names), max_given, mask_of(dataset.context, names), shift)
    sides = requests.sides
    barred = (sides | requests.given) & np.uint64(mask_of(dataset.mediators[:1], names)) != 0
    if shift is not None:  # a variable that some source lacks is tested within sources, against the reference alone
        lacking = sum(1 << place for place, contexts in required.items() if contexts & ~(1 << shift))
        barred |= contains(sides, shift) & ((sides | requests.given) & np.uint64(lacking) != 0)
    return requests[~barred]


def _regimes(dataset: Dataset, table: Table) -> Iterator[tuple[Table, int, int]]:
    """The tables to test apart, each with the variables under intervention and those of them held at one value."""
    if not dataset.options.do or dataset.domains is None:
        yield table, 0, 0
        return
    names, labels = dataset.variables, dataset.domains.levels
    cuts = {
        require_known(label(domain), labels, "domain"): mask_of(
            [require_known(n, names) for n in listed(cut, names)], names
        )
        for domain, cut in dataset.options.do.items()
    }
    for code, domain in enumerate(labels):
        part, cut = table.at(dataset.domains.values[table.positions] == code), cuts.get(domain, 0)
        yield part, cut, sum(1 << place for place in members(cut) if is_constant(part.columns[place].values))


def _across_references(
    dataset: Dataset, shared: ResultCache, test: Callable[[Requests], Results], requests: Requests
) -> Results:
    """Test once the statements that split the rows in the same way under every choice of reference."""
    shift = dataset.variables.index(str(dataset.shift))
    sources = np.uint64((1 << len(dataset.variables)) - (2 << shift))  # their contexts follow the shift
    mentioned = requests.involved & sources
    whole = (mentioned if np.bitwise_count(sources) == 1 else requests.given & sources) == sources
    common = (mentioned == 0) | (whole & (requests.given >> np.uint64(shift) & np.uint64(1) != 0))
    results = blank(len(requests))
    results[common], results[~common] = shared.recall(requests[common], test), test(requests[~common])
    return results
