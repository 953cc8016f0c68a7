"""Choose a test for each statement, give it the rows that are complete, and spread the work."""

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
from dsep_engine.values.errors import InputError
from dsep_engine.values.limits import MIN_ROWS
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


def table_for(columns: tuple[Column, ...], contexts: int, test: Test) -> Table:
    if test == "rank":
        columns = tuple(_normal_scores(column) if column.kind == "continuous" else column for column in columns)
    return Table(columns, contexts, curved=test not in ("gaussian", "rank"))


def _normal_scores(column: Column) -> Column:
    """Ranks on the normal scale, where partial correlation stays right for any monotone transform of normal data."""
    return replace(column, values=special.ndtri(midranks(column.values)))


def run(table: Table, requests: Requests, test: Test, jobs: int | None, advance: Callable[[int], object]) -> Results:
    """Test every statement, in pieces that joblib may share out. `advance` hears how many are done."""
    mixed = table.categorical & ~table.contexts and table.categorical.bit_count() < len(table.columns)
    slow = test == "kernel" or callable(test) or (mixed and test in ("auto", "mixed"))
    pieces = 1 if test in ("gaussian", "rank") else len(requests) * len(table) // _PIECE[bool(slow)] + 1
    workers = _workers(jobs, pieces)
    # Statements with the same set share most of their work, so they stay together.
    count = max(min(max(pieces, workers), len(requests) // 20, 64), 1)
    parts = np.array_split(np.argsort(requests.given, kind="stable"), count)
    if workers == 1 or count == 1:
        outcomes = (_run_piece(table, requests[part], test) for part in parts)
    else:
        from joblib import Parallel, delayed

        work = (delayed(_run_piece)(table, requests[part], test) for part in parts)
        outcomes = Parallel(n_jobs=jobs, return_as="generator")(work)
    results = blank(len(requests))
    for part, outcome in zip(parts, outcomes, strict=True):
        put(results, part, outcome)
        advance(len(part))
    return results


def _workers(jobs: int | None, pieces: int) -> int:
    """Starting local processes pays only for seconds of work. A cluster is running already, and takes any."""
    if jobs in (None, 1):
        return 1
    from joblib import effective_n_jobs, parallel

    local = isinstance(parallel.get_active_backend()[0], parallel.LokyBackend)
    return 1 if local and pieces < 10 else int(effective_n_jobs(jobs))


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
