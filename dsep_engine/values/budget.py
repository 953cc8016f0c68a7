"""The time that a call may take, and whether the user has stopped it."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Budget:
    """A deadline that can be shared out. Cancelling any share cancels the whole."""

    def __init__(self, seconds: float = math.inf, whole: Budget | None = None) -> None:
        self._end = time.monotonic() + seconds
        self._whole: Budget = self if whole is None else whole._whole
        self._cancelled = False

    @property
    def cancelled(self) -> bool:
        return self._whole._cancelled

    @property
    def remaining(self) -> float:
        return 0.0 if self.cancelled else max(self._end - time.monotonic(), 0.0)

    @property
    def expired(self) -> bool:
        return self.remaining == 0

    def share(self, fraction: float) -> Budget:
        """This fraction of the time that is left."""
        return Budget(self.remaining * fraction, self)

    def at_most(self, seconds: float) -> Budget:
        return Budget(min(self.remaining, seconds), self)

    def wait_until(self, condition: Callable[[], bool]) -> bool:
        """Whether time is left once the condition holds."""
        while not (self.expired or condition()):
            time.sleep(min(self.remaining, 0.05))
        return not self.expired

    def cancel(self) -> None:
        self._whole._cancelled = True

    def __reduce__(self) -> tuple[Callable[[float], Budget], tuple[float]]:
        # Only the wall clock means the same on another machine.
        return _ending_at, (time.time() + self.remaining,)

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Ctrl-C ends the block and the budget, and the caller goes on with what it has."""
        try:
            yield
        except KeyboardInterrupt:
            self.cancel()


def _ending_at(wall_time: float) -> Budget:
    return Budget(wall_time - time.time())
