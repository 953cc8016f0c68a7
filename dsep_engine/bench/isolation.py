"""Call a function in a fresh process, so that its memory is its own and a crash or a hang ends only that call."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path


def isolated[T](call: Callable[[], T], seconds: float | None = None) -> tuple[T, float | None]:
    """The result of a call that can be pickled, and the process's peak memory in MB where the system tells it.

    Raises `TimeoutError` if the process had to be ended after `seconds`, and `ChildProcessError` if it failed.
    """
    with tempfile.TemporaryDirectory(prefix="dsep-") as folder:
        exchange = Path(folder, "call")
        exchange.write_bytes(pickle.dumps(call))
        command = [sys.executable, "-P", "-c", f"import {__name__} as worker; worker._serve()", str(exchange)]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        try:
            process = subprocess.run(command, env=environment, capture_output=True, timeout=seconds)
        except subprocess.TimeoutExpired:
            raise TimeoutError(f"ended after {seconds:g} s") from None
        if process.returncode:
            last_words = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise ChildProcessError(last_words or f"the process ended with status {process.returncode}")
        return pickle.loads(exchange.read_bytes())


def _peak_megabytes() -> float | None:
    if sys.platform == "linux":  # getrusage would include the peak of the parent process
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    if sys.platform == "darwin":
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024**2
    return None


def _serve() -> None:
    exchange = Path(sys.argv[1])
    result = pickle.loads(exchange.read_bytes())()
    exchange.write_bytes(pickle.dumps((result, _peak_megabytes())))
