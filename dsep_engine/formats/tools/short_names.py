"""dagitty shortens names to about four characters, anew for each line, so a short form may stand for two variables."""

from collections.abc import Sequence
from itertools import combinations

from dsep_engine.formats.input_file import InputFile
from dsep_engine.formats.tools.entries import Entry
from dsep_engine.values.errors import require_known
from dsep_engine.values.limits import check_size

_SHORT = 4
_EXPORT = "Export again with abbreviate.names=FALSE"


def with_full_names(source: InputFile, entries: Sequence[Entry]) -> Sequence[Entry]:
    """Spell names out by --names. Without those, refuse short forms that evidently collide."""
    first_lines = {name: entry.line for entry in reversed(entries) for name in entry.variables}
    if names := source.options.names:
        full = {}
        for _, short in source.following((line, short) for short, line in first_lines.items()):
            fits = [short] if short in names else [name for name in names if _shortens(short, name)]
            if len(fits) > 1:
                raise source.error(f"the shortened name {short!r} may be {' or '.join(fits)}. {_EXPORT}.")
            full[short] = fits[0] if fits else require_known(short, names)
        return [entry.renamed(full) for entry in entries]
    check_size(variables=len(first_lines))
    shortest = [name for name in first_lines if len(name) == _SHORT]
    rows = {frozenset(entry.variables) for entry in entries} if shortest else set()
    for short in shortest:
        longer = [name for name in first_lines if len(name) > _SHORT and _shortens(short, name)]
        # Short forms grow only in lines where they would coincide, and there the shortest one cannot stand.
        for pair in combinations(longer, 2):
            if any(row.issuperset(pair) for row in rows) and not any(short in row and row & {*pair} for row in rows):
                raise source.error(
                    f"the shortened name {short!r} may be {pair[0]!r} or {pair[1]!r}. {_EXPORT} or, if these are "
                    "three variables, list all variables with --names.",
                    first_lines[short],
                )
    if shortest and max(map(len, first_lines)) == _SHORT:
        source.notes.append("if dagitty shortened these names, --names restores and checks them")
    return entries


def _shortens(short: str, name: str) -> bool:
    """R's abbreviate keeps the first character and drops some of the others."""
    rest = iter(name[1:])
    return len(short) >= _SHORT and short[0] == name[0] and all(character in rest for character in short[1:])
