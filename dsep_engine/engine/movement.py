"""Are a job's bounds still moving? If not, more time is poor advice."""

import time

from dsep_engine.solvers.bounds import Job

_INTERVAL = 0.5  # seconds
_LEAST_STILL = 5.0


class Movement:
    def __init__(self, job: Job) -> None:
        self._job, self._last = job, list[tuple[int, int]]()
        self._started = self._looked = self._moved = time.monotonic()

    def look(self) -> None:
        if (now := time.monotonic()) > self._looked + _INTERVAL:
            bounds, self._looked = self._job.bounds, now
            if (current := [(bounds.lower(goal), bounds.upper[goal]) for goal in self._job.goals]) != self._last:
                self._last, self._moved = current, now

    def has_stopped(self) -> bool:
        """Whether nothing moved in the later half of the search."""
        return self._looked - self._moved > max(self._moved - self._started, _LEAST_STILL)
