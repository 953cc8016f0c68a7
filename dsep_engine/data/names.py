"""Names of columns as users give them."""

from collections.abc import Iterable
from typing import Any

from dsep_engine.data.columns import label


def listed(names: Any, known: Iterable[str] = ()) -> tuple[str, ...]:
    """Names from a list, or from text that is one name or several split by commas."""
    if names is None:
        return ()
    if isinstance(names, str):
        names = [names] if names in known else [part for part in names.split(",") if part.strip()]
    elif not isinstance(names, Iterable):
        names = [names]
    return tuple(dict.fromkeys(name if name in known else label(name) for name in names))
