"""Single tests by name, on a table of any width."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from dsep_engine.citests import dispatch
from dsep_engine.citests.table import Requests, Table
from dsep_engine.data.columns import Floats
from dsep_engine.data.dataset import Dataset
from dsep_engine.values.budget import Budget
from dsep_engine.values.limits import MAX_VARIABLES
from dsep_engine.values.options import TestOptions
from dsep_engine.values.sets import mask_of

Question = tuple[str, str, frozenset[str]]
# Finding no dependence is no reason to drop a variable on few rows, or given a set that all but tells the domain.
_LEAST_ROWS, _LEAST_UNEXPLAINED = 20, 0.02


class Screening:
    """Returns each question's log p-value, or NaN for a test that could not run, and tests none twice."""

    def __init__(self, data: Dataset, options: TestOptions, budget: Budget) -> None:
        self.data, self.options, self.budget = data, options, budget
        self.known: dict[Question, float] = {}
        self._tables: dict[tuple[str, ...], Table] = {}

    def __call__(self, questions: Sequence[Question]) -> Floats:
        fresh = [question for question in dict.fromkeys(questions) if question not in self.known]
        for names, batch in self._batches(fresh):
            self.known.update(zip(batch, self._run(names, batch).tolist(), strict=True))
        return np.array([self.known[question] for question in questions], np.float64)

    def _batches(self, questions: list[Question]) -> Iterator[tuple[tuple[str, ...], list[Question]]]:
        """Groups of questions, each with few enough variables to be numbered in one machine word."""
        if len(self.data.columns) <= MAX_VARIABLES:
            yield from [(self.data.variables, questions)] * bool(questions)
            return
        names, batch = set(self.data.context), list[Question]()
        for question in sorted(questions, key=lambda each: each[1]):
            x, y, given = question
            if len(names | given | {x, y}) > MAX_VARIABLES:
                yield tuple(sorted(names)), batch
                names, batch = set(self.data.context), []
            names |= given | {x, y}
            batch.append(question)
        yield from [(tuple(sorted(names)), batch)] * bool(batch)

    def _run(self, names: tuple[str, ...], batch: list[Question]) -> Floats:
        if self.budget.expired:
            return np.full(len(batch), np.nan)
        if names not in self._tables:
            part = replace(self.data, columns={name: self.data.columns[name] for name in names})
            self._tables = {names: dispatch.table_for(part, self.options.test)}
        x, y = (np.array([names.index(question[side]) for question in batch]) for side in (0, 1))
        requests = Requests(x, y, np.array([mask_of(given, names) for _, _, given in batch], np.uint64))
        found = dispatch.run(self._tables[names], requests, self.options.test, self.options.jobs, bool, self.budget)
        by_domain = np.isin(np.array(names)[x], self.data.context)
        weak = (found["rows"] < _LEAST_ROWS) | (by_domain & (found["unexplained"] < _LEAST_UNEXPLAINED))
        return np.where(weak & (found["log_p"] > np.log(self.options.alpha)), np.nan, found["log_p"])
