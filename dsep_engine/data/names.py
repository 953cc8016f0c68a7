"""Names of columns as users give them."""

from collections.abc import Iterable, Mapping
from typing import Any

from dsep_engine.data.cells import label
from dsep_engine.values.options import DataOptions

ASKING = ("variables", "target", "context", "shift", "time")  # the options that ask for a column as a variable


def listed(names: Any, known: Iterable[str] = ()) -> tuple[str, ...]:
    """Names from a list, or from text that is one name or several split by commas."""
    if names is None:
        return ()
    if isinstance(names, str):
        names = [names] if names in known else [part for part in names.split(",") if part.strip()]
    elif not isinstance(names, Iterable):
        names = [names]
    return tuple(dict.fromkeys(name if name in known else label(name) for name in names))


def is_named(column: str, options: DataOptions, *fields: str) -> bool:
    """Whether one of these options names the column."""
    return any(column in listed(getattr(options, field), [column]) for field in fields)


def is_chosen(column: str, options: DataOptions) -> bool:
    """Whether the options let a column be a variable."""
    wanted = not listed(options.variables) or is_named(column, options, *ASKING)
    return wanted and not is_named(column, options, "domain", "exclude", "cluster", "counts")


def missing_codes(options: DataOptions) -> list[tuple[str | None, str]]:
    """Each code of --missing in lower case, with its column if it is written as ``chol=0``."""
    given: Any = () if options.missing is None else options.missing
    if isinstance(given, Mapping):
        return [(str(name), label(code).casefold()) for name in given for code in _several(given[name]) or [""]]
    parts = (label(code).rpartition("=") for code in _several(given))
    return [
        (name, code.strip().casefold()) if name.strip("<>") else (None, (name + sign + code).casefold())
        for name, sign, code in parts
    ]


def missing_in(column: str, options: DataOptions) -> set[str]:
    return {code for name, code in missing_codes(options) if name in (None, column)}


def _several(codes: Any) -> list[Any]:
    return [codes] if isinstance(codes, str) or not isinstance(codes, Iterable) else list(codes)
