"""Independent pieces of work go through joblib: to threads by default, or to the cluster that the user has set up."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

from dsep_engine.values.budget import Budget

MOST_CORES = 8  # unless more are asked for
_THREADED_ROWS = 3000


def cores(jobs: int | None) -> int:
    """How many cores of this machine to use."""
    return jobs if jobs and jobs > 0 else min(os.cpu_count() or 1, MOST_CORES)


def has_cluster() -> bool:
    """Whether the user chose a joblib back end. Nobody can have done so without importing joblib, which is slow."""
    joblib = sys.modules.get("joblib")
    return joblib is not None and not getattr(
        joblib.parallel.get_active_backend(prefer="threads")[0], "uses_threads", 0
    )


def workers(jobs: int | None) -> int:
    if not has_cluster():
        return cores(jobs)
    from joblib import effective_n_jobs

    return int(effective_n_jobs(jobs or -1))


def threads_pay(rows: int) -> bool:
    """Whether to share out work on so many rows unasked. On few, threads only wait for each other."""
    return rows >= _THREADED_ROWS or has_cluster()


def side_by_side[T](tasks: Sequence[Callable[[], T]], jobs: int | None) -> list[T]:
    """The result of each task. Tasks and results must pickle, and long tasks must watch a `Budget`."""
    count = min(workers(jobs), len(tasks))
    if count < 2 and (jobs == 1 or not has_cluster()):
        return [task() for task in tasks]
    from joblib import Parallel, delayed
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):  # its own threads would fight ours for the cores
        return list(Parallel(max(count, 2), prefer="threads", batch_size=1)(delayed(task)() for task in tasks))


def progress(label: str, total: int | None = None) -> Any:
    """A counter that a terminal shows after a second, unless the `label` is empty."""
    from tqdm import tqdm

    layout = "{desc}: {n:,}" + "/{total:,}" * bool(total) + " [{elapsed}]"
    return tqdm(desc=label, total=total, leave=False, delay=1, bar_format=layout, disable=None if label else True)


def while_time_lasts[T](tasks: Sequence[Callable[[], T]], jobs: int | None, budget: Budget, label: str = "") -> list[T]:
    """The results of the first tasks: as many as start within the budget."""
    results: list[T] = []
    step = 4 * workers(jobs) if jobs != 1 else 1
    with progress(label, len(tasks)) as bar, budget.interruptible():
        while len(results) < len(tasks) and not budget.expired:
            results += side_by_side(tasks[len(results) : len(results) + step], jobs)
            bar.update(len(results) - bar.n)
    return results
