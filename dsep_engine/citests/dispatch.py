"""Choose a test for each statement, give it the rows that are complete, and spread the work."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import special

from dsep_engine.citests.discrete import g_squared, logistic
from dsep_engine.citests.invariance import invariance
from dsep_engine.citests.kernel import kernel
from dsep_engine.citests.linear import pooled, stratified
from dsep_engine.citests.table import Requests, Results, Skip, Table, blank, groups, midranks, put
from dsep_engine.data.columns import Column, Floats
from dsep_engine.values.budget import Budget
from dsep_engine.values.errors import InputError
from dsep_engine.values.limits import MIN_ROWS
from dsep_engine.values.parallel import has_cluster, side_by_side, workers
from dsep_engine.values.sets import members, singletons

Test = str | Callable[[Floats, Floats, Floats], float]
TESTS = ("auto", "gaussian", "rank", "g2", "mixed", "kernel")
_METHODS: dict[str, Callable[[Table, Requests], Results]] = {
    "gaussian": pooled,
    "rank": pooled,
    "stratified": stratified,
    "mixed": stratified,
    "invariance": invariance,
    "g2": g_squared,
    "logistic": logistic,
    "kernel": kernel,
}
METHOD_NAMES = (*_METHODS, "custom")
_PIECE = {False: 100_000_000, True: 2_000_000}  # statements times rows in about half a second, by slowness
_PIECE_SECONDS = 1.0


def table_for(columns: tuple[Column, ...], contexts: int, test: Test, cases: Floats | None = None) -> Table:
    if test == "rank":
        columns = tuple(_normal_scores(column) if column.kind == "continuous" else column for column in columns)
    return Table(columns, contexts, curved=test not in ("gaussian", "rank"), cases=cases)


def _normal_scores(column: Column) -> Column:
    """Ranks on the normal scale, where partial correlation stays right for any monotone transform of normal data."""
    return replace(column, values=special.ndtri(midranks(column.values)))


def run(
    table: Table,
    requests: Requests,
    test: Test,
    jobs: int | None,
    advance: Callable[[int], object],
    budget: Budget | None = None,
) -> Results:
    """Test the statements in pieces, until the budget is spent. `advance` hears how many are done."""
    budget, results = budget or Budget(), blank(len(requests), Skip.LATE)
    # Small sets have the most power, so they go first. Statements with one set share their work, so they stay together.
    waiting, size = np.lexsort((requests.given, np.bitwise_count(requests.given))), _first_piece(table, requests, test)
    jobs = jobs or (1 if callable(test) else None)  # the user's own function may not be safe in threads
    with budget.interruptible():
        while len(waiting) and not budget.expired:
            count = workers(jobs) if has_cluster() or len(waiting) > size else 1
            parts, waiting = np.array_split(waiting[: size * count], count), waiting[size * count :]
            start = time.monotonic()
            outcomes = side_by_side([partial(_run_piece, table, requests[part], test) for part in parts], jobs)
            for part, outcome in zip(parts, outcomes, strict=True):
                put(results, part, outcome)
                advance(len(part))
            size *= int(np.clip(min(_PIECE_SECONDS, budget.remaining / 4) / (time.monotonic() - start + 1e-3), 1, 8))
    return results


def _first_piece(table: Table, requests: Requests, test: Test) -> int:
    """How many statements surely take little time."""
    if test in ("gaussian", "rank"):
        return max(len(requests), 1)
    mixed = table.categorical & ~table.contexts and table.categorical.bit_count() < len(table.columns)
    return 1 if test == "kernel" or callable(test) else _PIECE[bool(mixed)] // len(table) + 1


def _run_piece(table: Table, requests: Requests, test: Test) -> Results:
    results = blank(len(requests))
    involved = requests.given | singletons(requests.x) | singletons(requests.y)
    gaps = involved & np.uint64(sum(1 << place for place in table.missing))
    for rows in groups(gaps):
        lacking = [table.missing[place] for place in members(int(gaps[rows[0]]))]
        complete = np.flatnonzero(~np.any(lacking, axis=0)) if lacking else range(len(table))
        if len(complete) < MIN_ROWS:
            continue
        part = table.at(np.asarray(complete)) if lacking else table
        chosen, methods = _choose(table, requests[rows], test)
        for alike in groups(methods):
            name = METHOD_NAMES[methods[alike[0]]]
            found = (partial(_custom, test) if callable(test) else _METHODS[name])(part, chosen[alike])
            found["test"] = methods[alike[0]]
            put(results, rows[alike], found)
    return results


def _choose(table: Table, requests: Requests, test: Test) -> tuple[Requests, NDArray[np.intp]]:
    """The method for each statement, with a context or else a continuous variable turned to be `y`."""
    if callable(test) or test not in ("auto", "mixed"):
        return requests, np.full(len(requests), METHOD_NAMES.index("custom" if callable(test) else test))
    places = range(len(table.columns))
    context, discrete = (
        np.array([mask >> at & 1 for at in places], bool) for mask in (table.contexts, table.categorical)
    )
    turn = 2 * context + ~discrete
    requests = requests.swapped(turn[requests.x] > turn[requests.y])
    x, y, given = requests.x, requests.y, requests.given
    rules = {
        "g2": discrete[x] & discrete[y] & (given & ~np.uint64(table.categorical) == 0),
        "logistic": discrete[x] & (discrete[y] | (context[y] & ~context[x])),
        "invariance": context[y] & ~context[x] & (test == "auto"),
        "mixed": discrete[x] | discrete[y] | context[y],
        "stratified": given & np.uint64(table.contexts & table.categorical) != 0,
    }
    codes = [METHOD_NAMES.index(name) for name in rules]
    return requests, np.select(list(rules.values()), codes, METHOD_NAMES.index("gaussian"))


def _custom(test: Callable[[Floats, Floats, Floats], float], table: Table, requests: Requests) -> Results:
    results = blank(len(requests), Skip.DECLINED)
    values = np.column_stack([column.values for column in table.columns])
    for row, (x, y, given) in enumerate(requests):
        answer = test(values[:, x].copy(), values[:, y].copy(), values[:, list(members(given))])
        p = np.nan if answer is None else getattr(answer, "pvalue", answer)
        if not isinstance(p, int | float | np.number) or p < 0 or p > 1:
            raise InputError(f"the test returned {answer!r}. It must return a p-value in 0..1, or NaN for no fact.")
        results["log_p"][row] = np.log(float(p) or np.finfo(float).tiny)
    results["statistic"], results["df"] = -2 * results["log_p"], 2
    results["rows"] = results["effective_rows"] = len(table)
    return results
