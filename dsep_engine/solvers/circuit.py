"""Statements as signed literals over atoms and conjunctions, for any solver to give meaning to."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from dsep_engine.solvers.problem import Problem
from dsep_engine.values.statements import Adjusts, Ancestor, And, Edge, Not, Or, Relation, Separated, Statement


class Atom(NamedTuple):
    """`kind` is "connected", "edge", "confounded", "ancestor", "adjacent" or "adjusts". Symmetric ones have x < y."""

    kind: str
    x: int
    y: int
    given: int = 0
    do: int = 0


class Circuit(ABC):
    """Hands out one non-zero literal for each statement; its negative stands for the opposite."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.literals: dict[Hashable, int] = {}
        self._statements_seen: dict[Statement, int] = {}

    @abstractmethod
    def new_atom(self, atom: Atom) -> int: ...

    @abstractmethod
    def new_conjunction(self, parts: tuple[int, ...]) -> int: ...

    def atom(self, atom: Atom) -> int:
        if atom not in self.literals:
            self.literals[atom] = self.new_atom(atom)
        return self.literals[atom]

    def all_of(self, literals: Iterable[int]) -> int:
        parts = tuple(sorted(set(literals)))
        if len(parts) == 1:
            return parts[0]
        if parts not in self.literals:
            self.literals[parts] = self.new_conjunction(parts)
        return self.literals[parts]

    def any_of(self, literals: Iterable[int]) -> int:
        return -self.all_of(-literal for literal in literals)

    def literal(self, statement: Statement) -> int:
        if not (literal := self._statements_seen.get(statement)):
            literal = self._statements_seen[statement] = self._new_literal(statement)
        return literal

    def _new_literal(self, statement: Statement) -> int:
        index, mask = self.problem.index, self.problem.mask
        match statement:
            case Not(part):
                return -self.literal(part)
            case And(parts):
                return self.all_of(map(self.literal, parts))
            case Or(parts):
                return self.any_of(map(self.literal, parts))
            case Separated(left, right, given, do):
                pairs = (sorted((index(x), index(y))) for x in left for y in right)
                return self.all_of(-self.atom(Atom("connected", x, y, mask(given), mask(do))) for x, y in pairs)
            case Adjusts(x, y, given):
                return self.atom(Atom("adjusts", index(x), index(y), mask(given)))
            case Relation(x, y):
                ends = (index(x), index(y))
                first, second = ends if isinstance(statement, Edge | Ancestor) else sorted(ends)
                return self.atom(Atom(type(statement).__name__.lower(), first, second))
        raise TypeError(f"not a statement: {statement!r}")
