"""Every option, once. The command line and the estimators are built from these records."""

# ruff: noqa: RUF009

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral
from typing import Any, Literal, Self

from dsep_engine.values.assumptions import JCI_LEVELS
from dsep_engine.values.classes import GRAPH_CLASSES
from dsep_engine.values.errors import InputError, require_known
from dsep_engine.values.limits import MAX_WEIGHT

DEFAULT_ALPHA = 0.05

Names = Iterable[str] | None
Kind = Literal["text", "texts", "names", "whole", "number", "switch", "interventions"]
DOMAINS, READING, TESTING, REASONING = "Domains", "Reading", "Tests on data", "Reasoning"


def _flag(group: str, metavar: str, help: str, kind: Kind = "text", default: Any = None) -> Any:
    """A field that also appears on the command line."""
    return field(default=default, metadata={"group": group, "metavar": metavar, "help": help, "kind": kind})


@dataclass(frozen=True, kw_only=True)
class Options:
    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, Iterator):  # it will be read more than once
                self._set(name, tuple(value))

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)

    @classmethod
    def names(cls) -> tuple[str, ...]:
        return tuple(each.name for each in fields(cls))

    @classmethod
    def among(cls, settings: Mapping[str, Any]) -> Self:
        """The record of those settings that belong to it. None stands for the default."""
        return cls(**{name: settings[name] for name in cls.names() if settings.get(name) is not None})


@dataclass(frozen=True, kw_only=True)
class DataOptions(Options):
    """What the rows and columns of a table mean."""

    target: str | None = _flag(DOMAINS, "Y", "The variable to predict. Its values in the target domain are not used.")
    context: Names = _flag(DOMAINS, "C1,C2", "The context variables.", "names")
    shift: str | None = _flag(DOMAINS, "C1", "The context that marks the target domain.")
    domain: str | None = _flag(DOMAINS, "COLUMN", "Build the contexts from this column of domain labels.")
    target_domain: object = _flag(DOMAINS, "LABEL", "The target domain.  [default: where Y is missing]")
    reference: object = _flag(DOMAINS, "LABEL", "The source in which Y's mechanism is the target's.")
    domains: Iterable[object] | None = _flag(DOMAINS, "A,B,C", "The domains to keep.", "names")
    time: str | None = _flag(DOMAINS, "COLUMN", "A column of times, taken as a context.")
    do: Mapping[Any, Iterable[str]] | None = _flag(DOMAINS, "LABEL=X,Y", "What a domain randomises.", "interventions")
    variables: Names = _flag(READING, "A,B,C", "The columns to use; for facts, also further variables.", "names")
    exclude: Names = _flag(READING, "A,B", "Columns to leave out.", "names")
    categorical: Names = _flag(READING, "A,B", "Columns to take as categories.", "names")
    continuous: Names = _flag(READING, "A,B", "Columns to take as numbers.", "names")
    missing: Iterable[object] | None = _flag(READING, "CODE", "A value that means missing; may repeat.", "texts")
    cluster: str | None = _flag(READING, "COLUMN", "Rows with the same label are one unit, and not independent.")
    counts: str | None = _flag(READING, "COLUMN", "How many cases a row stands for.")
    rows: int | None = _flag(READING, "N", "The sample size behind a covariance or correlation matrix.", "whole")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("domain", "target", "shift", "cluster", "counts"):
            if (column := getattr(self, name)) is not None:
                self._set(name, str(column))


@dataclass(frozen=True, kw_only=True)
class SharedOptions(Options):
    """What bears on both the tests and the solving."""

    jci: str | None = _flag(REASONING, "0|1|12|123", "The assumptions on contexts.  [default: 123 if it fits]")
    jobs: int | None = _flag(REASONING, "N", "The number of cores to use.  [default: all]", "whole")
    progress: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.jci is not None:
            self._set("jci", require_known(str(self.jci), JCI_LEVELS, "JCI level"))
        if self.jobs == 0:
            raise InputError("--jobs must be a number of workers, or -1 for every core, not 0.")


@dataclass(frozen=True, kw_only=True)
class TestOptions(SharedOptions):
    """Which tests to run and how to weigh them. Adaptive tests are densest around `focus`."""

    __test__ = False  # no test class, whatever pytest makes of the name

    test: str | Callable[..., Any] = _flag(
        TESTING, "NAME", "The test; gaussian is pooled partial correlation.  [default: auto]", default="auto"
    )
    alpha: float = _flag(TESTING, "A", "The level of each test.  [default: 0.05]", "number", DEFAULT_ALPHA)
    max_given: int | None = _flag(TESTING, "K", "The largest conditioning set.", "whole")
    schedule: str = _flag(
        TESTING, "auto|all|adaptive", "Which tests to run.  [default: all, to ten variables]", default="auto"
    )
    weights: str = _flag(
        TESTING, "NAME", "once, p (the published rule), bic or constant.  [default: once]", default="auto"
    )
    focus: Names = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.test):
            self._set("test", {"kci": "kernel"}.get(name := str(self.test).lower(), name))
        if not 0 < self.alpha < 1:
            raise InputError(f"alpha must lie strictly between 0 and 1, not {self.alpha}.")
        if self.max_given is not None and (not isinstance(self.max_given, Integral) or self.max_given < 0):
            raise InputError(f"--max-given must be a whole number, 0 or more, not {self.max_given!r}.")


@dataclass(frozen=True, kw_only=True)
class SolveOptions(SharedOptions):
    """The graphs to consider, and how far to take the solving. `rules` are extra ASP rules."""

    graph: str = _flag(REASONING, "CLASS", "admg (the default), dag, cyclic or cyclic-linear.", default="admg")
    min_confidence: float | None = _flag(REASONING, "T", "The margin for a verdict, in nats.", "number")
    solver: str = _flag(REASONING, "auto|asp|sat", "The back end.  [default: auto]", default="auto")
    time_limit: float = _flag(REASONING, "SECONDS", "For the whole command.  [default: 120]", "number", 120.0)
    verify: bool = _flag(REASONING, "", "Prove each verdict again with clingo or PySAT.", "switch", False)
    all_exact: bool = _flag(REASONING, "", "Seek every exact confidence, up to the time limit.", "switch", False)
    rules: str = ""
    exact: bool = True
    probabilities: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_known(self.graph, GRAPH_CLASSES, "graph class")
        if self.min_confidence is not None and not 0 <= self.min_confidence <= MAX_WEIGHT:
            raise InputError(
                f"the least confidence for a verdict must be 0 or more, up to {MAX_WEIGHT:,.0f}, "
                f"not {self.min_confidence}."
            )
        if math.isnan(self.time_limit) or self.time_limit < 0:
            raise InputError(f"the time limit must be 0 or more seconds, not {self.time_limit}.")


FLAGS = {each.name: each for kind in (DataOptions, TestOptions, SolveOptions) for each in fields(kind) if each.metadata}


def refuse_others(settings: Iterable[str], *records: type[Options]) -> None:
    """A keyword that no record takes is a slip, and must not pass in silence."""
    known = [name for record in records for name in record.names()]
    for name in settings:
        require_known(name, known, "option")
