"""The ways in which a call fails."""

import difflib
from collections.abc import Collection, Sequence

from dsep_engine.values.spelling import spelled


class InputError(ValueError):
    """The input is at fault. The message names the place, the cause and a way forward."""

    def __str__(self) -> str:
        return spelled(super().__str__())


class NoTargetDomain(InputError):
    """Every domain has labels, and none was named as the target domain."""


class Contradiction(ValueError):
    """No graph meets the hard facts and assumptions. `conflict` is a set of them that already clashes."""

    def __init__(self, message: str, conflict: Sequence[object] = ()) -> None:
        super().__init__(message)
        self.conflict = tuple(conflict)


class InternalError(RuntimeError):
    """Two parts of the engine disagree, so neither is believed."""


def require_known(name: str, known: Collection[str], kind: str = "variable") -> str:
    """Return `name` if it is among `known`, or raise an error that suggests the nearest ones."""
    if name in known:
        return name
    folded = difflib.get_close_matches(name.casefold(), {other.casefold() for other in known}, cutoff=0.5)
    near = [other for match in folded for other in known if other.casefold() == match]
    if near:
        raise InputError(f"unknown {kind} {name!r}. Did you mean {' or '.join(map(repr, near))}?")
    raise InputError(f"unknown {kind} {name!r}. Choose from: {', '.join(known)}.")
