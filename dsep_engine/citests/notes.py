"""Telling the user what was tested, what was not, and why."""

from collections.abc import Iterator

import numpy as np

from dsep_engine.citests.dispatch import DEFAULTS, METHOD_NAMES, Test
from dsep_engine.citests.table import Results, Skip, Table, groups, is_constant
from dsep_engine.data.dataset import Dataset
from dsep_engine.data.overview import some
from dsep_engine.values.limits import MIN_ROWS
from dsep_engine.values.sets import members, names_of

_REASONS = {
    Skip.FEW_ROWS: "too few complete rows",
    Skip.DETERMINED: "a side that is constant or determined by the given variables",
    Skip.SPARSE: "too few rows for so many categories",
    Skip.DECLINED: "no p-value from the test",
    Skip.LATE: "no time left (see --time-limit)",
}

_ASSUMED = {
    "gaussian": "linear effects with noise of even spread",
    "rank": "columns that are jointly normal, each after a monotone transform",
    "kernel": "smooth effects",
    "custom": "whatever the given function does",
    "flexible": "that given variables act through smooth curves, products of two, or a curve of their sum",
}


def on_rows(table: Table) -> list[str]:
    worth = ["Each test counts its rows for what they are worth."] * bool(table.dependence)
    return [" ".join([*table.remarks, *worth])] * bool(table.remarks)


def on_tests(results: Results, table: Table, test: Test) -> Iterator[str]:
    """Count the facts by test, and the tests that gave none by reason. Say what those that ran take for granted."""
    failed = np.isnan(results["log_p"])
    used = {METHOD_NAMES[code]: count for code, count in enumerate(np.bincount(results["test"][~failed])) if count}
    if used:
        yield f"Tests: {', '.join(f'{count:,} {name}' for name, count in used.items())}."
    if failed.any():
        reasons, counts = np.unique(results["skip"][failed], return_counts=True)
        causes = "; ".join(f"{count:,} had {_REASONS[reason]}" for reason, count in zip(reasons, counts, strict=True))
        yield f"{failed.sum():,} tests could not be run and give no fact: {causes}."
    if not used:
        return
    forms = [
        f"{name} assumes {form}" + ", as those columns appear to have" * (name == "gaussian" and test in DEFAULTS)
        for name, form in _ASSUMED.items()
        if name in used
    ]
    rows = "rows are otherwise independent" if table.remarks else "rows are independent"
    if not table.remarks and test in DEFAULTS:
        rows += " (no copies, units or series were found)"
    yield " ".join(
        [f"The tests assume that {rows}, and that given variables are measured without error."]
        + [f"The test {form}." for form in forms]
    )


def on_columns(dataset: Dataset, table: Table, required: dict[int, int], related: int) -> Iterator[str]:
    """Name the columns and domains that need special treatment."""
    names = dataset.variables
    if dataset.domain_constants:
        yield f"Treated as contexts, having one value in each domain: {', '.join(dataset.domain_constants)}."
    for place, contexts in required.items():
        absent = "hidden in the target domain" if names[place] == dataset.target else "missing in whole domains"
        yield f"{names[place]} is {absent}, so every test with it is given {', '.join(names_of(contexts, names))}."
    if related:
        yield (
            f"Some of {', '.join(names_of(related, names))} determine each other. "
            "A fact's given set includes whatever it determines."
        )
    domains = dict(_domains(dataset, table))
    if small := [f"{name} ({len(rows)})" for name, rows in domains.items() if len(rows) < MIN_ROWS]:
        yield f"Domains with too few rows to test: {some(small, '; ')}."
    for name, column in zip(names, table.columns, strict=True):
        if np.isnan(column.values).all():
            yield f"{name} has no values, so it cannot be tested."
        elif is_constant(column.values):
            yield f"{name} is constant, so it cannot be tested."
        elif name not in dataset.context:
            held = [key for key, rows in domains.items() if len(rows) >= MIN_ROWS and is_constant(column.values[rows])]
            if held:
                yield f"{name} is constant in {'every domain' if len(held) == len(domains) else some(held, '; ')}."


def _domains(dataset: Dataset, table: Table) -> Iterator[tuple[str, np.ndarray]]:
    """The rows of each domain. Without a domain column, the categorical contexts tell them."""
    keys = {f"{dataset.variables[at]} = ": table.columns[at] for at in members(table.contexts & table.categorical)}
    keys = keys if dataset.domains is None else {"domain ": dataset.domains.at(table.positions)}
    for rows in groups(*(np.nan_to_num(column.values, nan=-1) for column in keys.values())) if keys else ():
        if not any(np.isnan(column.values[rows[0]]) for column in keys.values()):
            yield " and ".join(key + column.levels[int(column.values[rows[0]])] for key, column in keys.items()), rows
