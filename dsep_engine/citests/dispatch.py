"""Choose a test for each statement, give it the rows that are complete, and spread the work."""

import math
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import special

from dsep_engine.citests.discrete import g_squared
from dsep_engine.citests.flexible import flexible
from dsep_engine.citests.kernel import kernel
from dsep_engine.citests.linear import pooled
from dsep_engine.citests.plain import plain_columns
from dsep_engine.citests.rows import steps_of, with_dependence
from dsep_engine.citests.table import Indices, Requests, Results, Skip, Table, blank, flagged, groups, midranks
from dsep_engine.citests.tails import chi2_at, log_chi2
from dsep_engine.data.columns import Column, Floats
from dsep_engine.data.dataset import Dataset
from dsep_engine.values.budget import Budget
from dsep_engine.values.errors import InputError
from dsep_engine.values.limits import MIN_ROWS
from dsep_engine.values.parallel import side_by_side, threads_pay, workers
from dsep_engine.values.sets import mask_of, members

Test = str | Callable[[Floats, Floats, Floats], float]
TESTS = ("auto", "gaussian", "rank", "g2", "mixed", "kernel")
DEFAULTS = ("auto", "mixed")  # these choose a method for each statement
METHOD_NAMES = ("gaussian", "rank", "g2", "kernel", "custom", "flexible")
_GAUSSIAN, _G2, _FLEXIBLE = (METHOD_NAMES.index(name) for name in ("gaussian", "g2", "flexible"))
_FIRST_PIECE = 4_000_000  # statements times rows, in a fifth of a second or so
_PIECE_SECONDS = 0.5


def table_for(dataset: Dataset, test: Test) -> Table:
    """The data as this test takes them. The default looks for dependent rows, and the others heed only --cluster."""
    columns = tuple(dataset.columns.values())
    if test == "rank":  # on normal scores, partial correlation is right for any monotone transform of normal data
        columns = tuple(Column(special.ndtri(midranks(c.values))) if c.kind == "continuous" else c for c in columns)
    contexts, is_default = mask_of(dataset.context, dataset.variables), test in DEFAULTS
    table = Table(columns, contexts, curved=test not in ("gaussian", "rank"), cases=dataset.cases)
    return with_dependence(table, dataset, search=is_default) if is_default or dataset.options.cluster else table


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
    # Small sets have the most power, so they go first. Statements on the same rows, or with one set, share their work.
    counts, size = np.bitwise_count(requests.given & ~np.uint64(table.contexts)), _first_piece(table, requests, test)
    waiting = np.lexsort((requests.given, counts, requests.involved & table.incomplete, counts > 1))
    # The user's own function may not be safe in threads.
    if callable(test) or not (test == "kernel" or threads_pay(len(table))):
        jobs = jobs or 1
    if len(waiting) > size:
        size = math.ceil(len(waiting) / (2 * math.ceil(len(waiting) / size / 2)))  # so that two workers end together
    with budget.interruptible():
        while len(waiting) and not budget.expired:
            taken, waiting = waiting[: size * workers(jobs)], waiting[size * workers(jobs) :]
            parts, start = np.split(taken, range(size, len(taken), size)), time.monotonic()
            outcomes = side_by_side([partial(_run_piece, table, requests[part], test) for part in parts], jobs)
            results[taken] = np.concatenate(outcomes)
            advance(len(taken))
            if test not in DEFAULTS:  # their last digits depend on the piece, and must not on the clock
                pace = min(_PIECE_SECONDS, budget.remaining / 4) / (time.monotonic() - start + 1e-3)
                size *= int(np.clip(pace, 1, 8))
    return results


def _first_piece(table: Table, requests: Requests, test: Test) -> int:
    """How many statements surely take little time."""
    if test == "kernel" or callable(test):
        return 1
    is_plain = test in DEFAULTS and (_methods(table, requests) == _GAUSSIAN).all()
    if is_plain or (test in ("gaussian", "rank") and not table.dependence):
        return max(len(requests), 1)
    return _FIRST_PIECE * (25 if test == "g2" else 1) // max(len(table), 1200) + 1


def _run_piece(table: Table, requests: Requests, test: Test) -> Results:
    if test in DEFAULTS:
        return _default(table, requests, mean_only=test == "mixed")
    methods = {"gaussian": pooled, "rank": pooled, "g2": g_squared, "kernel": kernel}
    results = _on_complete_rows(table, requests, partial(_custom, test) if callable(test) else methods[test])
    results["test"] = METHOD_NAMES.index("custom" if callable(test) else test)
    if table.dependence:
        # Rao and Scott's correction, by the design effect that the default test finds.
        worth = flexible(table, requests)
        effect = np.where(np.isnan(worth["log_p"]), np.nan, worth["inflation"])
        results["skip"][~np.isnan(results["log_p"])] = Skip.FEW_ROWS
        results["statistic"] = chi2_at(results["log_p"], results["df"]) / effect
        results["log_p"] = log_chi2(results["statistic"], results["df"])
        results["effective_rows"] /= effect
    return results


def _default(table: Table, requests: Requests, *, mean_only: bool) -> Results:
    """Partial correlation and G² where they are plainly right, and the flexible test everywhere else."""
    results, methods = blank(len(requests)), _methods(table, requests)
    ordered = flagged(column.scale != "nominal" or len(column.levels) == 2 for column in table.columns)
    for code, method in ((_GAUSSIAN, pooled), (_G2, partial(g_squared, ordered=ordered & ~table.contexts))):
        if len(rows := np.flatnonzero(methods == code)):
            results[rows] = _on_complete_rows(table, requests[rows], method)
    methods[results["skip"] * np.isnan(results["log_p"]) == Skip.SPARSE] = _FLEXIBLE
    if len(rows := np.flatnonzero(methods == _FLEXIBLE)):
        results[rows] = flexible(table, requests[rows], mean_only=mean_only)
    if table.dependence and table.dependence.span and table.dependence.units is None:
        # Shared trends leave the levels nothing to tell. Steps can show a dependence, but add no worth to its absence.
        plain = requests.given | requests.sides & np.uint64(table.categorical | table.contexts) == 0
        if len(rows := np.flatnonzero(plain & np.isnan(results["log_p"]) & (results["inflation"] > 1))):
            worth = results["effective_rows"][rows]
            results[rows] = flexible(table.derived(steps_of), requests[rows])
            results["effective_rows"][rows] = worth
    results["test"] = methods
    return results


def _methods(table: Table, requests: Requests) -> Indices:
    methods = np.full(len(requests), _FLEXIBLE)
    if not table.dependence:
        methods[requests.involved & ~np.uint64(table.categorical) == 0] = _G2
        methods[requests.involved & ~np.uint64(table.derived(plain_columns)) == 0] = _GAUSSIAN
    return methods


def _on_complete_rows(table: Table, requests: Requests, method: Callable[[Table, Requests], Results]) -> Results:
    results = blank(len(requests))
    for rows in groups(gaps := requests.involved & table.incomplete):
        part = table.at(np.flatnonzero(table.complete(int(gaps[rows[0]])))) if gaps[rows[0]] else table
        if len(part) >= MIN_ROWS:
            results[rows] = method(part, requests[rows])
    return results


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
