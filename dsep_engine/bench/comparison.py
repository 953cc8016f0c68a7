"""Run every solver on every case."""

from __future__ import annotations

import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dsep_engine.api import Engine
from dsep_engine.bench.isolation import isolated
from dsep_engine.bench.report import Comparison, Run, read_runs, write_runs
from dsep_engine.engine.movement import LOG
from dsep_engine.formats.output import FilePath
from dsep_engine.solvers import SOLVERS, warm_up
from dsep_engine.values.errors import Contradiction, InputError, require_known
from dsep_engine.values.facts import Fact, Facts

if TYPE_CHECKING:
    from dsep_engine.citests import Study

TASKS = ("fit", "discover", "separate")
_GRACE = 180  # seconds past the time limit, enough to compile the solvers once
_MAX_TIME_LIMIT = 1_000_000


def compare(
    cases: Mapping[str, Facts | Study],
    *,
    task: str = "fit",
    solvers: Sequence[str] = SOLVERS,
    target: str | None = None,
    shift: str | None = None,
    assume: Sequence[str] = (),
    graph: str = "admg",
    time_limit: float = 120,
    cores: int = 1,
    jobs: int = 1,
    output: FilePath | None = None,
    progress: bool = False,
) -> Comparison:
    """Time each solver on each case, in a fresh process with `cores` cores, `jobs` runs at a time.

    `task` is "fit", "discover" or "separate". `target`, `shift`, `assume` and `graph` are as for `Engine`.
    The CSV file `output` is brought up to date after each run, and runs that it already holds are not repeated.
    """
    from joblib import Parallel, delayed
    from tqdm.auto import tqdm

    require_known(task, TASKS, "task")
    solvers = [require_known(name, SOLVERS, "solver") for name in dict.fromkeys(solvers)]
    if not cases or not solvers:
        raise InputError("there is nothing to compare. Give at least one case and one solver.")
    if not 0 <= time_limit <= _MAX_TIME_LIMIT:
        raise InputError(f"the time limit must lie between 0 and {_MAX_TIME_LIMIT:,} seconds, not {time_limit}.")
    if cores < 1 or jobs == 0:
        raise InputError("cores and jobs must be at least 1.")
    options: dict[str, Any] = {"assume": assume, "graph": graph, "time_limit": float(time_limit), "jobs": cores}
    options["all_exact"] = True
    planned = {}
    for name, original in cases.items():
        facts, settings = _prepared(name, original, task, target, shift, options)
        for solver in solvers:
            key = _key(name, facts, task, settings | {"solver": solver})
            run = Run(
                *(name, len(facts.variables), len(facts), task, graph, solver, cores, float(time_limit)),
                *("failed", None, None, "", key, {}),
            )
            planned[key] = run, facts, settings | {"solver": solver}

    path = None if output is None else Path(output).expanduser()
    known = {run.key: run for run in (read_runs(path) if path else [])}
    waiting = [job for key, job in planned.items() if key not in known or known[key].status == "failed"]

    def record() -> None:
        if path:
            write_runs(list(known.values()), path)

    record()
    # Threads suffice, since each run starts a process of its own.
    parallel = Parallel(jobs, prefer="threads", return_as="generator_unordered", batch_size=1)
    with tqdm(total=len(planned), initial=len(planned) - len(waiting), disable=not progress, leave=False) as bar:
        for run in parallel(delayed(_measure)(*job) for job in waiting):
            known[run.key] = run
            record()
            bar.set_postfix_str(f"{run.case}, {run.solver}: {run.outcome}", refresh=False)
            bar.update()
    runs = tuple(replace(known[key], case=run.case) for key, (run, *_) in planned.items())
    return Comparison(runs, resumed=len(planned) - len(waiting))


def _prepared(
    name: str, source: Facts | Study, task: str, target: str | None, shift: str | None, options: dict[str, Any]
) -> tuple[Facts, dict[str, Any]]:
    """The facts without their data, and the engine's settings, checked before any solver runs."""
    target = target or (source.target if task == "separate" else None)
    try:
        if task == "separate" and target is None:
            raise InputError("which variable is to be predicted? Name it with --target.")
        facts = Engine(source, target=target, shift=shift).facts_used
        alternatives = tuple(replace(other, details={}) for other in facts.alternatives)
        facts = replace(facts, details={}, alternatives=alternatives)
        Engine(facts, target=target, **options)
    except InputError as error:
        raise InputError(f"case {name}: {error}") from None
    return facts, options | {"target": target}


def _key(name: str, facts: Facts, task: str, settings: dict[str, Any]) -> str:
    import joblib

    tables = [{**vars(each), "notes": (), "alternatives": ()} for each in (facts, *facts.alternatives)]
    return joblib.hash((version("dsep-engine"), name, tables, task, settings))


def _measure(run: Run, facts: Facts, settings: dict[str, Any]) -> Run:
    try:
        outcome, peak = isolated(partial(_solve, facts, run.task, settings), run.time_limit + _GRACE)
    except (TimeoutError, ChildProcessError) as error:
        return replace(run, status="timeout" if isinstance(error, TimeoutError) else "failed", message=str(error))
    return replace(run, peak_mb=peak and round(peak, 1), **outcome)


def load_solver(solver: str) -> None:
    """Do the imports and the compilation that a timing should leave out."""
    if solver == "auto":
        warm_up()
    clash = [Fact("A", "B", weight=1), Fact("A", "B", independent=False, weight=2)]
    Engine(Facts.of(clash), solver=solver, jobs=1).discover()


def _solve(facts: Facts, task: str, settings: dict[str, Any]) -> dict[str, Any]:
    """The fields of a `Run` that tell how it went."""
    load_solver(settings["solver"])
    start, trace = time.perf_counter(), []

    def note(record: Any) -> bool:
        trace.append((round(time.perf_counter() - start, 2), *record.args))
        return False

    LOG.setLevel(logging.DEBUG)
    LOG.filters[:] = [note]
    try:
        engine = Engine(facts, **settings)
        if task == "fit":
            bounds = {"least loss": engine.best_graph().bounds}
        else:
            answers = engine.discover() if task == "discover" else engine.separating_sets(backtest=False)
            bounds = {str(answer.statement): answer.bounds for answer in answers}
        status = "solved" if all(low == high for low, high in bounds.values()) else "timeout"
    except Contradiction:
        status, bounds = "contradiction", {}
    return {"status": status, "seconds": round(time.perf_counter() - start, 4), "bounds": bounds, "trace": trace}
