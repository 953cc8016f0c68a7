"""What is taken for granted: background knowledge, the class of graphs and the JCI level."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, permutations

from dsep_engine.values.errors import InputError
from dsep_engine.values.grammar import parse_weighted
from dsep_engine.values.limits import MAX_WEIGHT
from dsep_engine.values.statements import And, Confounded, Edge, Statement

JCI_LEVELS = ("0", "1", "12", "123")


@dataclass(frozen=True)
class Assumption:
    """A statement that graphs must meet or, if `weight` is finite, pay that many nats for breaking.

    `source` says where it comes from: a file and line, a JCI assumption, a kind of evidence.
    """

    statement: Statement
    weight: float = math.inf
    source: str = ""

    def __post_init__(self) -> None:
        if not (0 <= self.weight <= MAX_WEIGHT or self.hard):
            raise InputError(f"the weight of '{self}' must lie between 0 and {MAX_WEIGHT:,.0f}, or be inf.")

    @classmethod
    def read(cls, item: str | Statement | Assumption, variables: Collection[str] | None = None) -> Assumption:
        """Read text such as ``"X -> Y @ 5"``. With `variables`, any other name is an error."""
        if isinstance(item, Assumption):
            return replace(item, statement=parse_weighted(item.statement, variables)[0])
        statement, weight = parse_weighted(item, variables)
        return cls(statement, math.inf if weight is None else weight)

    @property
    def hard(self) -> bool:
        return self.weight == math.inf

    @property
    def described(self) -> str:
        """With where it comes from. Those of JCI go by their meaning, as their formulas are long."""
        return self.source if self.source.startswith("JCI ") else f"{self}" + f"  ({self.source})" * bool(self.source)

    def __str__(self) -> str:
        return str(self.statement) + ("" if self.hard else f" @ {self.weight:g}")


def jci_assumptions(variables: Sequence[str], context: Sequence[str], level: str) -> tuple[Assumption, ...]:
    """Spell out the assumptions of Joint Causal Inference that `level` names and that say anything here."""
    mixed = [(name, other) for name in variables if name not in context for other in context]
    claims: dict[str, tuple[str, list[Statement]]] = {
        "1": ("no system variable causes a context", [~Edge(*pair) for pair in mixed]),
        "2": ("no context is confounded with a system variable", [~Confounded(*pair) for pair in mixed]),
        "3": (
            "every two contexts are confounded and neither causes the other",
            [*(Confounded(*pair) for pair in combinations(context, 2)), *(~Edge(*p) for p in permutations(context, 2))],
        ),
    }
    return tuple(
        Assumption(And(tuple(parts)), source=f"JCI {digit}: {meaning}")
        for digit, (meaning, parts) in claims.items()
        if digit in level and parts
    )
