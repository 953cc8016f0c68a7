"""Read whatever the user hands over: facts in any known format, a graph, or a data table."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from dsep_engine.formats.cells import read_set
from dsep_engine.formats.data import parse_table
from dsep_engine.formats.headers import holds_tests
from dsep_engine.formats.output import FilePath
from dsep_engine.formats.results import Options, Results, counted, facts_of
from dsep_engine.formats.sheet import sheet_of
from dsep_engine.formats.source import is_parquet, read_parquet, read_source
from dsep_engine.formats.tables import is_table, read_results_table, results_of
from dsep_engine.values.facts import DEFAULT_ALPHA, Facts

if TYPE_CHECKING:
    import pandas as pd

Names = Iterable[str] | str | None


def read_facts(
    source: Any,
    *,
    context: Names = None,
    variables: Names = None,
    alpha: float = DEFAULT_ALPHA,
    format: str | None = None,
    names: Names = None,
    complete: bool = False,
) -> Facts:
    """Read facts from a file or a data frame."""
    options = Options(_listed(context), _listed(variables), _listed(names), alpha, format, complete)
    if isinstance(source, str | os.PathLike):
        if not is_parquet(source):
            return _finished(read_results_table(read_source(source), options), "a fact table", options)
        source = read_parquet(source)
    return _finished(results_of(sheet_of(source, "the data frame"), options), "a fact table", options)


def read_input(path: FilePath, **options: Any) -> Facts | pd.DataFrame:
    """Read facts as `read_facts` does or, if the file is a data table, return that."""
    if is_parquet(path):
        frame = read_parquet(path)
        head = sheet_of(frame.head(60), str(path)).columns
        return (
            read_facts(frame, **options) if holds_tests(list(head), list(zip(*head.values(), strict=True))) else frame
        )
    source = read_source(path)
    return read_facts(path, **options) if is_table(source) else parse_table(source, _listed(options.get("variables")))


def _listed(names: Names) -> tuple[str, ...]:
    return tuple(read_set(names) if isinstance(names, str) else () if names is None else map(str, names))


def _finished(parts: list[Results], label: str, options: Options) -> Facts:
    main, *alternatives = (_described(part, label, options) for part in parts)
    return replace(main, alternatives=tuple(alternatives))


def _described(results: Results, label: str, options: Options) -> Facts:
    facts, remarks = facts_of(results, options)
    if options.variables:
        facts = _over_variables(facts, options, remarks)
    if options.context:
        facts = replace(facts, context=tuple(dict.fromkeys(options.context)))
    if not facts.variables:
        raise results.sheet.error("there are no facts in it.")
    hard = int(np.isinf(facts.weight).sum())
    independent = int(facts.independent.sum())
    counts = f"{counted(independent, 'independence')}, {counted(len(facts) - independent, 'dependence')}"
    summary = f"{counted(len(facts), 'fact')} ({counts}{f', {hard:,} hard' if hard else ''})"
    note = f"Read {results.sheet.origin} as {label}: {summary} on {', '.join(facts.variables)}"
    return replace(facts, notes=("; ".join([note, *remarks]) + ".",))


def _over_variables(facts: Facts, options: Options, remarks: list[str]) -> Facts:
    """A list with two or more known variables is the whole problem. Any other list only adds to it."""
    selects = len(set(options.variables) & set(facts.variables)) > 1
    needed = {*(options.context or facts.context), facts.target, facts.shift}
    rest = [name for name in facts.variables if name not in options.variables and (name in needed or not selects)]
    listed = list(dict.fromkeys(options.variables))
    kept = facts.over(listed + rest if selects else rest + listed)
    if added := [name for name in listed if name not in facts.variables]:
        remarks.append(f"no fact mentions {', '.join(added)}")
    if dropped := [name for name in facts.variables if name not in kept.variables]:
        remarks.append(
            f"--variables leaves out {', '.join(dropped)} and with that {counted(len(facts) - len(kept), 'fact')}"
        )
    return kept
