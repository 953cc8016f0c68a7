"""The ways in which a command is stopped from outside."""

import _thread
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from dsep_engine.values.budget import Budget
from dsep_engine.values.errors import InputError

_GRACE_SECONDS = 3.0  # for loading libraries, so that even a limit of 0 gets its answers of "unknown"


@contextmanager
def terminated_like_ctrl_c() -> Iterator[None]:
    """A scheduler's SIGTERM then gets the answers so far, and leaves no worker or half-written file behind."""
    if threading.current_thread() is not threading.main_thread():  # only that one hears signals
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def reading_within(budget: Budget) -> Iterator[None]:
    """Readers watch no clock, so they are interrupted. Part of a table would be a biased sample, and is not used."""
    limit = Budget(seconds := min(budget.remaining + _GRACE_SECONDS, threading.TIMEOUT_MAX))
    alarm = threading.Timer(seconds, _thread.interrupt_main, [signal.SIGTERM])
    alarm.start()
    try:
        yield
    except KeyboardInterrupt:
        if limit.expired:
            raise InputError("the time ran out while the input was being read. Raise --time-limit.") from None
        raise
    finally:
        alarm.cancel()
