"""Getting the Numba kernels ready. Another process compiles them, so that the clock and Ctrl-C are still heard."""

import getpass
import hashlib
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import platformdirs

_STALE_SECONDS = 30 * 24 * 3600
_MARK, SAMPLER = "compiled", "sampler"  # files that say that all kernels are ready, or those for probabilities
_in_this_process = threading.Event()


def _homes() -> Iterator[Path]:
    """Where the cache may live, best first."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen, "dsep-engine")
    else:
        yield platformdirs.user_cache_path("dsep-engine")
    with suppress(OSError):
        user = os.getuid() if os.name == "posix" else getpass.getuser()
        (private := Path(tempfile.gettempdir(), f"dsep-engine-{user}")).mkdir(mode=0o700, exist_ok=True)
        if os.name != "posix" or private.lstat().st_uid == user:  # a cache is code, so nobody else's will do
            yield private


def _version() -> str:
    """Numba misses changes in the files that a kernel calls into, so each state of them all has its own folder."""
    from llvmlite import binding

    sources = [(str(path), path.read_bytes()) for path in sorted(Path(__file__).with_name("kernels").glob("*.py"))]
    processor = os.environ.get("NUMBA_CPU_NAME") == "generic" or (
        binding.get_host_cpu_name(),
        binding.get_host_cpu_features().flatten(),
    )
    settings = sorted(item for item in os.environ.items() if item[0].startswith(("NUMBA_CPU", "NUMBA_BOUNDS")))
    return hashlib.sha256(repr((sources, sys.version, version("numba"), processor, settings)).encode()).hexdigest()[:16]


@cache
def cache_folder() -> Path | None:
    """None if nowhere can be written. Numba reads no cache that it cannot write, so a read-only one is copied."""
    name, ready = _version(), None
    for folder in (home / name for home in _homes()):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            if ready and not (folder / _MARK).exists():
                for source in sorted(filter(Path.is_file, ready.rglob("*")), key=lambda path: path.name == _MARK):
                    (copy := folder / source.relative_to(ready)).parent.mkdir(exist_ok=True)
                    shutil.copyfile(source, copy)
            os.utime(folder)
            return folder
        except OSError:
            ready = folder if os.path.exists(folder / _MARK) else None
    return None


def warmed_up() -> bool:
    return _in_this_process.is_set()


def compiled(part: str = _MARK) -> bool:
    folder = cache_folder()
    return warmed_up() or (folder is not None and any((folder / name).exists() for name in (part, _MARK)))


def mark_sampler() -> None:
    if (folder := cache_folder()) is not None:
        (folder / SAMPLER).touch()


def mark_compiled() -> None:
    """Also clear away the caches that nothing has used for a month."""
    if (folder := cache_folder()) is not None and not compiled():
        (folder / _MARK).touch()
        for other in folder.parent.glob("[0-9a-f]" * len(folder.name)):
            with suppress(OSError):
                if time.time() - other.stat().st_mtime > _STALE_SECONDS:
                    shutil.rmtree(other)
    _in_this_process.set()


def wait(meanwhile: Callable[[Callable[[], bool]], bool], part: str = _MARK) -> bool:
    """See that the kernels get compiled. `meanwhile` works until its argument is true, and says whether to go on."""
    if compiled(part):
        return True
    if (folder := cache_folder()) is not None:
        compiler = _Compiler(folder)
        try:
            if not meanwhile(lambda: compiled(part) or compiler.is_over()):
                return False
        except KeyboardInterrupt:
            compiler.stop()
            raise
    if not compiled(part):
        _announce("No cache could be filled, so it happens here; set NUMBA_CACHE_DIR to a folder that can be written.")
        _in_this_process.set()
    return True


class _Compiler:
    """The process that fills the cache: ours, or one that is at it already. It goes on when a command ends first."""

    def __init__(self, folder: Path) -> None:
        from filelock import FileLock

        self._lock, self._process = FileLock(folder / "lock", timeout=0), None
        _announce(f"This happens once, into {folder}.")
        if not self._is_held():
            command, silent = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
            self._process = subprocess.Popen(
                command, stdin=silent, stdout=silent, stderr=silent, start_new_session=True
            )

    def is_over(self) -> bool:
        """Whether it has finished, or died: the lock goes with its process."""
        return compiled() or not ((self._process is not None and self._process.poll() is None) or self._is_held())

    def stop(self) -> None:
        if self._process is not None:
            self._process.terminate()
            self._process.wait()

    def _is_held(self) -> bool:
        with suppress(TimeoutError), self._lock:
            return False
        return True


@cache
def _announce(detail: str) -> None:
    logging.getLogger("dsep_engine").warning("Compiling the fast solver, which takes about a minute. %s", detail)


if __name__ == "__main__":
    from importlib import import_module

    from filelock import FileLock

    with FileLock(Path(str(cache_folder()), "lock")):
        if not compiled():
            import_module(__package__).warm_up()
