"""Claims about a causal graph. `str` writes one in the grammar that `grammar.parse` reads."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar

from dsep_engine.values.errors import InputError

KEYWORDS = frozenset({"not", "and", "or", "do", "adjusts"})


def quote(name: str) -> str:
    """Write a variable name so that the grammar reads it back.

    >>> quote("dose"), quote("body mass")
    ('dose', '"body mass"')
    """
    if re.fullmatch(r"[\w.]+", name) and name.lower() not in KEYWORDS:
        return name
    return '"' + name.replace('"', '""') + '"'


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(quote, names))


class Statement:
    """A claim that is true or false in each graph. Combine with `~`, `&` and `|`."""

    __slots__ = ()

    def __invert__(self) -> Statement:
        return self.part if isinstance(self, Not) else Not(self)

    def __and__(self, other: Statement) -> Statement:
        return And((self, other))

    def __or__(self, other: Statement) -> Statement:
        return Or((self, other))

    def atoms(self) -> Iterator[Statement]:
        """The parts that have no connective."""
        yield self

    def names(self) -> tuple[str, ...]:
        """The variables mentioned."""
        return tuple(dict.fromkeys(name for atom in self.atoms() for name in atom.names()))

    def _require_distinct(self, names: tuple[str, ...]) -> None:
        if len(set(names)) < len(names):
            repeated = Counter(names).most_common(1)[0][0]
            raise InputError(f"{repeated!r} stands twice in '{self}'. A variable can take only one place.")


@dataclass(frozen=True, slots=True)
class Separated(Statement):
    """Every variable in `left` is separated from every one in `right`, with `do` randomised."""

    left: tuple[str, ...]
    right: tuple[str, ...]
    given: tuple[str, ...] = ()
    do: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self._require_distinct(self.left + self.right + self.given)

    @classmethod
    def pair(cls, x: str, y: str, given: Iterable[str] = (), do: Iterable[str] = ()) -> Separated:
        return cls((x,), (y,), tuple(given), tuple(do))

    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.left + self.right + self.given + self.do))

    def __str__(self) -> str:
        tail = [*map(quote, self.given), *([f"do({listed(self.do)})"] if self.do else [])]
        return f"{listed(self.left)} _||_ {listed(self.right)}" + (f" | {', '.join(tail)}" if tail else "")


@dataclass(frozen=True, slots=True)
class Relation(Statement):
    """A claim about two variables."""

    x: str
    y: str
    symbol: ClassVar[str]

    def __post_init__(self) -> None:
        self._require_distinct((self.x, self.y))

    def names(self) -> tuple[str, ...]:
        return self.x, self.y

    def __str__(self) -> str:
        return f"{quote(self.x)} {self.symbol} {quote(self.y)}"


class Edge(Relation):
    """x is a direct cause of y."""

    symbol = "->"


class Confounded(Relation):
    """x and y have a latent common cause."""

    symbol = "<->"


class Ancestor(Relation):
    """x causes y, directly or not."""

    symbol = "~>"


class Adjacent(Relation):
    """x and y are connected given their other ancestors; without cycles, no set separates them."""

    symbol = "--"


@dataclass(frozen=True, slots=True)
class Adjusts(Statement):
    """`given` is a valid adjustment set for the effect of x on y."""

    x: str
    y: str
    given: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self._require_distinct(self.names())

    def names(self) -> tuple[str, ...]:
        return self.x, self.y, *self.given

    def __str__(self) -> str:
        return f"{{{listed(self.given)}}} adjusts {quote(self.x)} ~> {quote(self.y)}"


@dataclass(frozen=True, slots=True)
class Not(Statement):
    part: Statement

    def atoms(self) -> Iterator[Statement]:
        return self.part.atoms()

    def __str__(self) -> str:
        return f"not {_bracketed(self.part)}"


@dataclass(frozen=True, slots=True)
class Junction(Statement):
    parts: tuple[Statement, ...]
    word: ClassVar[str]

    def atoms(self) -> Iterator[Statement]:
        for part in self.parts:
            yield from part.atoms()

    def __str__(self) -> str:
        return f" {self.word} ".join(map(_bracketed, self.parts))


class And(Junction):
    """All parts hold; true if there are none."""

    word = "and"


class Or(Junction):
    """Some part holds; false if there are none."""

    word = "or"


TRUE = And(())


def _bracketed(statement: Statement) -> str:
    return f"({statement})" if isinstance(statement, Junction) else str(statement)
