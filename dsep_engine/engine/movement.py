"""Are a job's bounds still moving? A terminal shows it, and if not, more time is poor advice."""

import logging
import sys
import time

from dsep_engine.solvers.bounds import ANY_GRAPH, Job
from dsep_engine.solvers.problem import to_nats
from dsep_engine.values.budget import Budget

_INTERVAL = 0.5  # seconds
_QUIET = 1.0  # shorter work shows no progress bar
_LEAST_STILL = 5.0
LOG = logging.getLogger("dsep_engine.bounds")


class Movement:
    def __init__(self, job: Job, label: str) -> None:
        self._job, self._last, self._bar = job, list[tuple[int, int]](), None
        self._started = self._looked = self._moved = time.monotonic()
        if label and sys.stderr.isatty():
            from tqdm.auto import tqdm

            layout = "{desc}: {n}/{total} settled{postfix} [{elapsed}]"
            self._bar = tqdm(desc=label, total=len(job.goals), leave=False, delay=_QUIET, miniters=0, bar_format=layout)

    def look(self, budget: Budget) -> None:
        if budget.cancelled:  # Ctrl-C reaches only the main thread, and this may be another
            raise KeyboardInterrupt
        if (now := time.monotonic()) > self._looked + _INTERVAL:
            job, bounds, self._looked = self._job, self._job.bounds, now
            low, high, left = to_nats(bounds.lower(ANY_GRAPH)), to_nats(bounds.upper[ANY_GRAPH]), len(job.pending())
            if (current := [(bounds.lower(goal), bounds.upper[goal]) for goal in job.goals]) != self._last:
                self._last, self._moved = current, now
            LOG.debug("least loss %.3f to %.3f, with %d searches left", low, high, left)
            if self._bar is not None:
                self._bar.set_postfix_str(f"least loss {low:.1f} to {high:.1f}", refresh=False)
                self._bar.update(len(job.goals) - left - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def has_stopped(self) -> bool:
        """Whether nothing moved in the later half of the search."""
        return self._looked - self._moved > max(self._moved - self._started, _LEAST_STILL)
