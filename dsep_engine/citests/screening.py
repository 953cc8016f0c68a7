"""Single tests by name, on a table of any width."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from functools import partial
from itertools import compress, count

import numpy as np

from dsep_engine.citests import dispatch
from dsep_engine.citests.table import Requests, Results, Skip, Table, blank
from dsep_engine.data.columns import Floats
from dsep_engine.data.dataset import Dataset
from dsep_engine.values.budget import Budget
from dsep_engine.values.limits import MAX_VARIABLES
from dsep_engine.values.options import TestOptions
from dsep_engine.values.parallel import while_time_lasts
from dsep_engine.values.sets import mask_of

Question = tuple[str, str, frozenset[str]]
# Finding no dependence is no reason to drop a variable on few rows, or given a set that all but tells the domain.
_LEAST_ROWS, _LEAST_UNEXPLAINED = 20, 0.02
_BLOCK = 24  # variables; the questions between two blocks mostly fit one table


class Screening:
    """Returns each question's log p-value, or NaN for a test that could not run, and tests none twice.

    A question is `known` once its test has been tried: that is its place in `results`.
    """

    def __init__(self, data: Dataset, options: TestOptions, budget: Budget) -> None:
        self.data, self.options, self.budget = data, options, budget
        self.known: dict[Question, int] = {}
        self.results = blank(0)
        self._table: Table | None = None

    def __call__(self, questions: Sequence[Question]) -> Floats:
        fresh = [question for question in dict.fromkeys(questions) if question not in self.known]
        if len(self.data.columns) > MAX_VARIABLES:
            batches = list(self._batches(fresh))
            options = replace(self.options, jobs=1)
            tasks = [partial(_tested, self._part(names), None, batch, options, self.budget) for names, batch in batches]
            jobs = self.options.jobs or (1 if callable(options.test) else None)
            found = while_time_lasts(tasks, jobs, self.budget, "Testing" * options.progress)
            for (_, batch), results in zip(batches, found, strict=False):
                self._keep(batch, results)
        elif fresh and not self.budget.expired:
            self._table = self._table or dispatch.table_for(self.data, self.options.test)
            self._keep(fresh, _tested(self.data, self._table, fresh, self.options, self.budget))
        return np.append(self.results["log_p"], np.nan)[[self.known.get(question, -1) for question in questions]]

    @property
    def remarks(self) -> tuple[str, ...]:
        """How the rows were found to depend on each other."""
        return () if self._table is None else self._table.remarks

    def _keep(self, batch: list[Question], results: Results) -> None:
        tried = ~np.isnan(results["log_p"]) | (results["skip"] != Skip.LATE)
        self.known.update(zip(compress(batch, tried), count(len(self.results))))
        self.results = np.concatenate([self.results, results[tried]])

    def _part(self, names: Set[str]) -> Dataset:
        return replace(self.data, columns={name: self.data.columns[name] for name in sorted(names)})

    def _batches(self, questions: list[Question]) -> Iterator[tuple[Set[str], list[Question]]]:
        """Groups of questions, each with few enough variables to be numbered in one machine word."""
        block = {name: place // _BLOCK for place, name in enumerate(sorted(self.data.columns))}
        names, batch = set(self.data.context), list[Question]()
        for question in sorted(questions, key=lambda each: sorted((block[each[0]], block[each[1]]))):
            x, y, given = question
            if len(names | given | {x, y}) > MAX_VARIABLES:
                yield names, batch
                names, batch = set(self.data.context), []
            names |= given | {x, y}
            batch.append(question)
        yield from [(names, batch)] * bool(batch)


def _tested(data: Dataset, table: Table | None, batch: list[Question], options: TestOptions, budget: Budget) -> Results:
    names, table = data.variables, table or dispatch.table_for(data, options.test)
    x, y = (np.array([names.index(question[side]) for question in batch]) for side in (0, 1))
    requests = Requests(x, y, np.array([mask_of(given, names) for _, _, given in batch], np.uint64))
    found = dispatch.run(table, requests, options.test, options.jobs, bool, budget)
    by_domain = np.isin(np.array(names)[x], data.context)
    weak = (found["rows"] < _LEAST_ROWS) | (by_domain & (found["unexplained"] < _LEAST_UNEXPLAINED))
    found["log_p"][weak & (found["log_p"] > np.log(options.alpha))] = np.nan
    return found
