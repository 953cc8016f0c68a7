"""Weighted claims of independence and dependence, stored by column."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dsep_engine.values.deferred import Frame, frame_of
from dsep_engine.values.errors import InputError, require_known
from dsep_engine.values.limits import MAX_WEIGHT, check_size
from dsep_engine.values.options import DEFAULT_ALPHA
from dsep_engine.values.sets import Masks, all_statements, distinct_rows, mask_of, names_of, renumbered, singletons
from dsep_engine.values.spelling import spelled
from dsep_engine.values.statements import Separated, Statement

TEST_WEIGHT_CAP = 1000.0
COUNTED, ONCE = "dsep_counted", "once"  # the column of a fact table that marks `Fact.once`, and its mark
_COLUMNS = ("x", "y", "given", "do", "independent", "weight", "once")


def weigh(log_p: ArrayLike, alpha: float = DEFAULT_ALPHA) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """Turn log p-values into (independent, weight): the weight is |ln p - ln alpha|, capped and kept to 0.001 nat.

    >>> weigh([0.0, -5.0])
    (array([ True, False]), array([2.996, 2.004]))
    """
    if not 0 < alpha < 1:
        raise InputError(f"alpha must lie strictly between 0 and 1, not {alpha}.")
    margin = np.asarray(log_p, dtype=np.float64) - math.log(alpha)
    return margin > 0, np.minimum(np.abs(margin), TEST_WEIGHT_CAP).round(3)


@dataclass(frozen=True)
class Fact:
    """x and y are independent, or dependent, given a set. An infinite weight makes the fact hard.

    Weights add up, except among the facts on one pair that count `once`: of those, only the weightiest matters.
    """

    x: str
    y: str
    given: tuple[str, ...] = ()
    independent: bool = True
    weight: float = math.inf
    do: tuple[str, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict, compare=False)
    once: bool = False

    @property
    def statement(self) -> Statement:
        separated = Separated.pair(self.x, self.y, self.given, self.do)
        return separated if self.independent else ~separated

    def number(self, column: str) -> float | None:
        """From a column that a fact table may lack, or fill with anything."""
        try:
            value = float(self.details[column])
        except KeyError, TypeError, ValueError:
            return None
        return None if math.isnan(value) else value

    @property
    def log_p(self) -> float | None:
        log_p, p = self.number("log_p"), self.number("p")
        return log_p if log_p is not None or p is None else math.log(p) if p > 0 else -math.inf

    @property
    def rows(self) -> int | None:
        rows = self.number("rows")
        return int(rows) if rows is not None and rows >= 0 and rows.is_integer() else None

    def __str__(self) -> str:
        return str(self.statement) + ("" if self.weight == math.inf else f" @ {self.weight:g}")


@dataclass(frozen=True, eq=False, repr=False)
class Facts:
    """A table of facts. `x` and `y` index `variables`; `given` and `do` are bit masks over them.

    `once` marks, for all rows or for each, the tests that count once for their pair (see `Fact`).
    `details` holds further columns, such as `log_p`, `test`, `statistic` and `rows`.
    `jci` and `min_confidence` are the defaults that suit these facts; the least safe proofs need `raised_margin`.
    `target` was hidden from the tests wherever the context `shift` marks the target domain.
    Where the reference domain is not known, these are the facts under the choice `reference`, and
    `alternatives` are those under each other choice.
    `notes` tell the user what was read, tested and skipped.
    """

    variables: tuple[str, ...]
    x: NDArray[np.intp]
    y: NDArray[np.intp]
    given: Masks
    do: Masks
    independent: NDArray[np.bool_]
    weight: NDArray[np.float64]
    details: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    context: tuple[str, ...] = ()
    jci: str = "123"
    min_confidence: float = 0.0
    target: str | None = None
    shift: str | None = None
    reference: str | None = None
    alternatives: tuple[Facts, ...] = ()
    notes: tuple[str, ...] = ()
    once: Any = False
    raised_margin: float = 0.0

    def __post_init__(self) -> None:
        check_size(variables=len(self.variables), facts=len(self))
        object.__setattr__(self, "once", np.isfinite(self.weight) & self.once)
        object.__setattr__(self, "notes", tuple(map(spelled, self.notes)))
        for name in self.context:
            require_known(name, self.variables, "context")
        overlapping = (self.x == self.y) | (self.given & (singletons(self.x) | singletons(self.y)) != 0)
        if overlapping.any():
            raise InputError(f"fact {overlapping.argmax() + 1} has one variable in two places.")
        unusable = ~((self.weight >= 0) & ((self.weight <= MAX_WEIGHT) | (self.weight == math.inf)))
        if unusable.any():
            raise InputError(f"the weight of '{self[int(unusable.argmax())]}' must lie in 0..{MAX_WEIGHT:,.0f}.")

    @classmethod
    def of(cls, facts: Iterable[Fact], variables: Iterable[str] = (), context: Iterable[str] = ()) -> Facts:
        """Collect single facts. `variables` may declare ones that no fact mentions."""
        rows, context = list(facts), tuple(context)
        mentioned = (name for fact in rows for name in (fact.x, fact.y, *fact.given, *fact.do))
        names = tuple(dict.fromkeys([*variables, *context, *mentioned]))
        check_size(variables=len(names))
        return cls(
            names,
            x=np.array([names.index(fact.x) for fact in rows], np.intp),
            y=np.array([names.index(fact.y) for fact in rows], np.intp),
            given=np.array([mask_of(fact.given, names) for fact in rows], np.uint64),
            do=np.array([mask_of(fact.do, names) for fact in rows], np.uint64),
            independent=np.array([fact.independent for fact in rows], np.bool_),
            weight=np.array([fact.weight for fact in rows], np.float64),
            context=context,
            once=np.array([fact.once for fact in rows], np.bool_),
        )

    def select(self, rows: Any) -> Facts:
        """The facts at these row numbers, or where this Boolean array is true."""
        columns = {name: getattr(self, name)[rows] for name in _COLUMNS}
        return replace(self, **columns, details={name: column[rows] for name, column in self.details.items()})

    def over(self, variables: Sequence[str]) -> Facts:
        """The same facts over other variables, in their order. Facts that mention a dropped variable go."""
        check_size(variables=len(variables))
        dropped = np.uint64(mask_of(set(self.variables) - set(variables), self.variables))
        kept = self.select((singletons(self.x) | singletons(self.y) | self.given | self.do) & dropped == 0)
        moved = [variables.index(name) if name in variables else 0 for name in self.variables]
        return replace(
            kept,
            variables=tuple(variables),
            x=np.array(moved, np.intp)[kept.x],
            y=np.array(moved, np.intp)[kept.y],
            given=renumbered(kept.given, moved),
            do=renumbered(kept.do, moved),
            context=tuple(name for name in self.context if name in variables),
        )

    def unlisted(self, max_given: int | None = None) -> Facts:
        """Each statement on these variables that has no fact without an intervention, as a hard independence."""
        x, y, given = all_statements(len(self.variables), max_given)
        listed, nothing = np.array([singletons(self.x) | singletons(self.y), self.given, self.do]), np.zeros_like(given)
        claims, weight = np.ones(len(x), np.bool_), np.full(len(x), np.inf)
        every = replace(
            self, x=x, y=y, given=given, do=nothing, independent=claims, weight=weight, details={}, once=False
        )
        if not len(self):
            return every
        places = distinct_rows(np.hstack([[singletons(x) | singletons(y), given, nothing], listed]))[1]
        return every.select(~np.isin(places[: len(x)], places[len(x) :]))

    def pair_numbers(self) -> NDArray[np.intp]:
        """For each fact, a number that it shares with those on the same two variables under the same intervention."""
        return distinct_rows(np.array([singletons(self.x) | singletons(self.y), self.do]))[1]

    def to_pandas(self) -> Frame:
        """One row a fact, with sets as tuples of names."""
        names = np.array(self.variables, dtype=object)
        given, do = ([names_of(mask, self.variables) for mask in masks.tolist()] for masks in (self.given, self.do))
        columns = {"x": names[self.x], "y": names[self.y], "given": given, **({"do": do} if self.do.any() else {})}
        counted = {COUNTED: np.where(self.once, ONCE, "")} if self.once.any() else {}
        return frame_of({**columns, "independent": self.independent, "weight": self.weight, **self.details, **counted})

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, row: int) -> Fact:
        return Fact(
            self.variables[self.x[row]],
            self.variables[self.y[row]],
            names_of(self.given[row], self.variables),
            bool(self.independent[row]),
            float(self.weight[row]),
            names_of(self.do[row], self.variables),
            {name: column[row] for name, column in self.details.items()},
            bool(self.once[row]),
        )

    def __iter__(self) -> Iterator[Fact]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        contexts = f"; contexts {', '.join(self.context)}" if self.context else ""
        heading = f"Facts on {', '.join(self.variables)}: {len(self):,} ({self.independent.sum():,} independent)"
        return "\n".join([heading + contexts, *self.notes])
