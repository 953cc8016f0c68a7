"""The sources of evidence by name, each with what it assumes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from dsep_engine.evidence.changes import changes
from dsep_engine.evidence.functional import anm, lingam, pnl
from dsep_engine.evidence.geometry import igci
from dsep_engine.evidence.pair import Pair
from dsep_engine.values.assumptions import Assumption
from dsep_engine.values.errors import InputError, require_known


@dataclass(frozen=True)
class Source:
    """`judge` returns weighted statements about a pair, or nothing if in doubt. `assumes` is shown beside each."""

    name: str
    assumes: str
    judge: Callable[[Pair], Iterable[str | Assumption] | None]


SOURCES = {
    source.name: source
    for source in (
        Source("changes", "the mechanisms of cause and effect change independently", changes),
        Source("lingam", "linear effects with independent non-Gaussian noise", lingam),
        Source("anm", "a smooth effect plus independent noise", anm),
        Source("pnl", "a monotone distortion of a smooth effect plus independent noise", pnl),
        Source("igci", "an unconfounded, nearly noiseless curve unrelated to its cause's density", igci),
    )
}


def read_source(source: str | Source) -> Source:
    if isinstance(source, str):
        return SOURCES[require_known(source.strip().lower(), SOURCES, "evidence")]
    if not isinstance(source, Source):
        raise InputError(f"evidence is a name or a Source(name, assumes, judge), not a {type(source).__name__}.")
    return source
