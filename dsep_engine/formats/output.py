"""Output files are written whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dsep_engine.values.errors import InputError

FilePath = str | os.PathLike[str]


def suffix_of(path: FilePath, content: str, *allowed: str) -> str:
    """The ending of a file that is to be written, which says its format."""
    if (suffix := Path(path).suffix.lower()) not in allowed:
        raise InputError(f"cannot write {content} to {path}. End the name in {' or '.join(allowed)}.")
    return suffix


@contextmanager
def whole_file(path: FilePath) -> Iterator[Path]:
    """Yield a temporary path with the same file name, which replaces `path` only if the block succeeds."""
    final = Path(os.path.realpath(Path(path).expanduser()))
    if final.exists() and not final.is_file():
        raise InputError(f"cannot write {path}: it is not an ordinary file. Give the name of a file.")
    try:
        with tempfile.TemporaryDirectory(prefix=".dsep-", dir=final.parent) as folder:
            temporary = Path(folder, final.name)
            yield temporary
            if final.exists():
                temporary.chmod(final.stat().st_mode)
            temporary.replace(final)
    except TimeoutError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}. Check that its folder exists.") from None


def write_text(text: str, path: FilePath) -> None:
    with whole_file(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")
