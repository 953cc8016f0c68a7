"""One clock for several calls."""

from __future__ import annotations

import time


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    @property
    def remaining(self) -> float:
        return max(self._end - time.monotonic(), 0.0)

    @property
    def expired(self) -> bool:
        return self.remaining == 0

    def share(self, fraction: float) -> Deadline:
        """A deadline at this fraction of the time that is left."""
        return Deadline(self.remaining * fraction)
