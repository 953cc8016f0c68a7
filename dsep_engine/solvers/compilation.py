"""Getting the Numba kernels ready without making anyone wait for the compiler."""

import hashlib
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import platformdirs

COMPILE_SECONDS = 180  # the background compiler ends itself after this long


@cache
def cache_folder() -> Path:
    """One folder for each state of the kernels, since Numba misses changes in the files that a kernel calls into."""
    sources = sorted(Path(__file__).with_name("kernels").glob("*.py"))
    state = [(str(source), source.stat().st_mtime_ns) for source in sources], sys.version, version("numba")
    return platformdirs.user_cache_path("dsep-engine") / hashlib.sha256(repr(state).encode()).hexdigest()[:16]


def compiled() -> bool:
    return (cache_folder() / "compiled").exists()


def mark_compiled() -> None:
    with suppress(OSError):
        (cache_folder() / "compiled").touch()


def compile_in_background() -> bool:
    """Have another process fill the cache. It goes on if this one ends first. False if the cache is not writable."""
    started = cache_folder() / "started"
    try:
        if not started.exists() or time.time() - started.stat().st_mtime > COMPILE_SECONDS:
            started.parent.mkdir(parents=True, exist_ok=True)
            started.touch()
            watchdog = f"import faulthandler; faulthandler.dump_traceback_later({COMPILE_SECONDS}, exit=True)"
            command = [sys.executable, "-P", "-c", f"{watchdog}; from dsep_engine.solvers import warm_up; warm_up()"]
            silent = subprocess.DEVNULL
            subprocess.Popen(command, stdin=silent, stdout=silent, stderr=silent, start_new_session=True)
    except OSError:
        return False
    return True
