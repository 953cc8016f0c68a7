"""Single tests by name, on a table of any width."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import compress, count, islice

import numpy as np

from dsep_engine.citests import dispatch
from dsep_engine.citests.plain import plain_columns
from dsep_engine.citests.table import Requests, Results, Skip, Table, blank
from dsep_engine.data.columns import Floats
from dsep_engine.data.dataset import Dataset
from dsep_engine.values.budget import Budget
from dsep_engine.values.limits import MAX_SURVEYED, MAX_VARIABLES
from dsep_engine.values.options import TestOptions
from dsep_engine.values.parallel import progress, while_time_lasts
from dsep_engine.values.sets import mask_of, members

Names = tuple[str, ...]
Part = Table | Dataset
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

    def __call__(self, questions: Sequence[Question]) -> Floats:
        fresh = [question for question in dict.fromkeys(questions) if question not in self.known]
        batches = [] if self.budget.expired else list(self._batches(fresh))
        options = self.options if len(batches) == 1 else replace(self.options, jobs=1, progress=False)
        tasks = [partial(_tested, names, self._part(names), batch, options, self.budget) for names, batch in batches]
        jobs = 1 if len(batches) == 1 else self.options.jobs or (1 if callable(options.test) else None)
        found = while_time_lasts(tasks, jobs, self.budget, "Testing" * (self.options.progress and len(batches) > 1))
        for (_, batch), results in zip(batches, found, strict=False):
            self._keep(batch, results)
        return np.append(self.results["log_p"], np.nan)[[self.known.get(question, -1) for question in questions]]

    @cached_property
    def table(self) -> Table:
        return dispatch.table_for(self.data, self.options.test)

    def _keep(self, batch: list[Question], results: Results) -> None:
        tried = ~np.isnan(results["log_p"]) | (results["skip"] != Skip.LATE)
        self.known.update(zip(compress(batch, tried), count(len(self.results))))
        self.results = np.concatenate([self.results, results[tried]])

    def _part(self, names: Names) -> Part:
        """How rows depend and which columns are plain is found once, unless that costs more than doing it by parts."""
        if len(self.data.columns) > MAX_SURVEYED:
            return replace(self.data, columns={name: self.data.columns[name] for name in names})
        table, places = self.table, [*map(self.data.variables.index, names)]
        if len(places) == len(table.columns):
            return table

        def moved(mask: int) -> int:
            return sum(1 << new for new, old in enumerate(places) if mask >> old & 1)

        rows = table.dependence
        rows = rows and replace(rows, keys=moved(rows.keys), labels=moved(rows.labels), stretches=moved(rows.stretches))
        columns = tuple(table.columns[place] for place in places)
        part = replace(table, columns=columns, contexts=moved(table.contexts), dependence=rows)
        if self.options.test in dispatch.DEFAULTS and not rows:
            vars(part)[plain_columns.__name__] = moved(table.derived(plain_columns))
        return part

    def _batches(self, questions: list[Question]) -> Iterator[tuple[Names, list[Question]]]:
        """Groups of questions, each with few enough variables to be numbered in one machine word."""
        variables, always = self.data.variables, set(self.data.context)
        if len(variables) <= MAX_VARIABLES:
            yield from [(variables, questions)] * bool(questions)
            return
        if len(variables) <= MAX_SURVEYED and (rows := self.table.dependence):
            always.update(variables[place] for place in islice(members(rows.keys | rows.labels), _BLOCK))
        block = {name: place // _BLOCK for place, name in enumerate(sorted(variables))}
        names, batch = set(always), list[Question]()
        for question in sorted(questions, key=lambda each: sorted((block[each[0]], block[each[1]]))):
            x, y, given = question
            if len(names | given | {x, y}) > MAX_VARIABLES:
                yield tuple(sorted(names)), batch
                names, batch = set(always), []
            names |= given | {x, y}
            batch.append(question)
        yield from [(tuple(sorted(names)), batch)] * bool(batch)


def _tested(names: Names, part: Part, batch: list[Question], options: TestOptions, budget: Budget) -> Results:
    table = part if isinstance(part, Table) else dispatch.table_for(part, options.test)
    x, y = (np.array([names.index(question[side]) for question in batch]) for side in (0, 1))
    requests = Requests(x, y, np.array([mask_of(given, names) for _, _, given in batch], np.uint64))
    with progress("Testing" * options.progress, len(batch)) as bar:
        found = dispatch.run(table, requests, options.test, options.jobs, bar.update, budget)
    by_domain = np.isin(x, list(members(table.contexts)))
    weak = (found["rows"] < _LEAST_ROWS) | (by_domain & (found["unexplained"] < _LEAST_UNEXPLAINED))
    found["log_p"][weak & (found["log_p"] > np.log(options.alpha))] = np.nan
    return found
