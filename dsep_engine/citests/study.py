"""A table together with its tests."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from dsep_engine.citests.dispatch import TESTS
from dsep_engine.citests.local import local_data
from dsep_engine.citests.run import WEIGHTS, facts_for
from dsep_engine.citests.schedule import FULL_LATTICE
from dsep_engine.data.dataset import Dataset
from dsep_engine.data.thinning import thinned
from dsep_engine.data.usable import unusable
from dsep_engine.values.budget import Budget
from dsep_engine.values.errors import InputError, require_known
from dsep_engine.values.facts import Fact, Facts
from dsep_engine.values.options import DataOptions, TestOptions, refuse_others

MAX_TESTED_ROWS = 50_000  # the default test then detects a partial correlation of 0.013
# Correlations take numbers as they are, and G² takes any few values as categories.
_FEW_VALUES: dict[Any, int] = {"gaussian": 2, "rank": 2, "g2": 30}


class Study:
    """The data under each choice of reference domain, the way to test them, and the facts that result.

    It stands in for its `facts`: what they have, it has. They are found when first needed.
    A wide table is also studied in parts, whose `parent` it is. With a target, its facts are those of the part around
    that.
    """

    def __init__(
        self, choices: Sequence[Dataset], options: TestOptions, table: Any = None, *, parent: Study | None = None
    ) -> None:
        self.choices, self.options, self._table = tuple(choices), options, table
        self.parent: Study = self if parent is None else parent
        self.is_complete = True  # unless time ran out among the tests
        self._facts: Facts | None = None
        self._parts: dict[tuple[object, ...] | None, Study] = {}

    @classmethod
    def of(cls, table: Any, reading: DataOptions, options: TestOptions) -> Study:
        from dsep_engine.data.prepare import prepare  # it loads pandas

        if not callable(options.test):
            require_known(options.test, TESTS, "test")
        require_known(options.weights, WEIGHTS, "kind of weights")
        choices = prepare(table, reading, _FEW_VALUES.get(options.test, 5))
        if choices[0].cases is not None:
            options = replace(options, test=_test_of_summary(choices[0], options.test))
        return cls(choices, options, table)

    @property
    def data(self) -> Dataset:
        """The data under the first choice of reference."""
        return self.choices[0]

    source = data

    @cached_property
    def samples(self) -> list[Dataset]:
        """The choices as they are tested."""
        thin = self.options.test == "auto"
        return [thinned(choice, MAX_TESTED_ROWS) if thin else choice for choice in self.choices]

    @cached_property
    def unusable(self) -> dict[str, str]:
        """The whole table's features that a predictor of the target cannot lean on, and why."""
        if self.parent is not self:
            return self.parent.unusable
        return {} if self.data.target is None else unusable(self.data)

    @property
    def facts(self) -> Facts:
        return self.tested(Budget())

    @property
    def is_tested(self) -> bool:
        return self._facts is not None

    @property
    def picks_tests(self) -> bool:
        """Whether the choice of tests is left to us."""
        return self.options.schedule == "auto" and not self.data.options.do

    @property
    def is_wide(self) -> bool:
        """Whether there are too many variables to run every test, and we may choose among them."""
        return len(self.data.variables) > FULL_LATTICE and self.picks_tests and self.parent is self

    def around(self, names: Sequence[str], budget: Budget, size: int = FULL_LATTICE) -> Study:
        """The part that bears on these variables and on any target."""
        if (key := (size, *sorted(names))) not in self._parts:
            part = local_data(self.samples[0], sorted(names), self.unusable, self.options, budget, size)
            self._parts[key] = Study([part], self.options, parent=self)
        return self._parts[key]

    def whole(self) -> Study:
        """The study whose facts are on all the variables."""
        if not (self.is_wide and self.data.target):
            return self
        return self._parts.setdefault(None, Study(self.choices, self.options, parent=self))

    def tested(self, budget: Budget) -> Facts:
        """The facts. If the tests are still to run, those that the budget does not cover give none."""
        if self._facts is None and self.is_wide and self.data.target:
            self._facts = self.around((), budget.share(0.5)).tested(budget)
        if self._facts is None:
            self._facts = facts_for(self.samples, self.options, budget)
            self.is_complete = not budget.expired
        return self._facts

    def reread(self, **changed: Any) -> Study:
        """The same study with other `DataOptions`."""
        reading = replace(self.data.options, **changed)
        return Study.of(self.parent._table, reading, self.options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not (hasattr(Facts, name) or name in Facts.__dataclass_fields__):
            raise AttributeError(f"a study has no attribute {name!r}")
        return getattr(self.facts, name)

    def __len__(self) -> int:
        return len(self.facts)

    def __getitem__(self, row: int) -> Fact:
        return self.facts[row]

    def __iter__(self) -> Iterator[Fact]:
        return iter(self.facts)

    def __repr__(self) -> str:
        return f"A study of {self.data!r}" if self._facts is None else repr(self._facts)


def _test_of_summary(dataset: Dataset, asked: Any) -> str:
    """Only two tests can do without a row for each case."""
    counted = all(column.levels for column in dataset.columns.values())
    if asked not in ("auto", "gaussian", *["g2"] * counted):
        source = "a covariance matrix" if dataset.summary == "covariance" else "counts this large"
        raise InputError(f"this test needs a row for each case, and cannot work from {source}. Leave out --test.")
    return ("g2" if counted else "gaussian") if asked == "auto" else str(asked)


def run_tests(data: Any, **settings: Any) -> Study:
    """Test a table for conditional independences. Keywords are the fields of `DataOptions` and `TestOptions`.

    `data` is a pandas or Polars frame, a NumPy array, or a dict of them with one for each domain. `test` is a name in
    `TESTS`, or a function from the arrays x, y and given to a p-value.

    >>> import numpy as np
    >>> chain = np.random.default_rng(0).normal(size=(500, 3)).cumsum(axis=1)
    >>> [str(fact.statement) for fact in run_tests(chain) if fact.independent]
    ['X1 _||_ X3 | X2']
    """
    refuse_others(settings, DataOptions, TestOptions)
    study = Study.of(data, DataOptions.among(settings), TestOptions.among(settings))
    if study.data.target or not study.is_wide:  # a wide table waits for its question
        study.tested(Budget())
    return study
