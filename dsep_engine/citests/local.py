"""From a wide table to the data of one local problem."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from dsep_engine.citests.scope import NeighbourSearch
from dsep_engine.citests.screening import Screening
from dsep_engine.data.columns import Column
from dsep_engine.data.dataset import Dataset, source_context
from dsep_engine.values.budget import Budget
from dsep_engine.values.options import TestOptions

_MOST_SEPARATE_CONTEXTS = 2  # beside the shift
_PATCHY = 0.5  # the share of gaps past which a variable is not conditioned on while screening
_LEAST_ROOM, _MOST_ROOM = 4, 8  # system variables


def local_data(
    data: Dataset, asked: Sequence[str], unusable: Collection[str], options: TestOptions, budget: Budget, size: int
) -> Dataset:
    """The variables `asked` about, the contexts, the target, and as many others as make `size` variables."""
    whole, data = data, with_few_contexts(data, asked)
    system = [name for name in data.columns if name not in data.context and _varies(data.columns[name])]
    seen = slice(None) if data.target is None else ~np.isnan(data.columns[data.target].values)
    patchy = [name for name in system if np.isnan(data.columns[name].values[seen]).mean() > _PATCHY]
    screening = Screening(data, options, budget)
    finder = NeighbourSearch(screening, system, data.context, options.alpha, patchy, len(data.rows[seen]))
    room, asked = (
        min(max(size - len(data.context), _LEAST_ROOM), _MOST_ROOM),
        [n for n in asked if n not in data.context],
    )
    if data.target is None:
        scope = finder.around(asked, room)
    else:
        pooled = data.reference_is_open
        scope = finder.for_transfer(data.target, str(data.shift), asked, room, pooled=pooled, unusable=unusable)
    late = " Time ran out among them (see --time-limit)." * budget.expired
    note = (
        f"Of {len(whole.columns) - len(whole.context)} variables, {len(scope.kept)} were kept as bearing on the "
        f"question, by {len(screening.known):,} screening tests.{late} Every pair of those was tested given every set "
        "and the contexts. --schedule adaptive takes the whole table instead."
    )
    notes = [*data.notes, note]
    if data.reference_is_open:
        notes.append("No reference domain was named, so only tests that mean the same under every choice are used.")
    if scope.mediators:
        notes.append(f"{scope.mediators[0]} stands, untested, for the possible mediators that found no room.")
    return replace(among(data, [*scope.kept, *scope.mediators[:1]]), mediators=scope.mediators, notes=tuple(notes))


def among(data: Dataset, names: Collection[str]) -> Dataset:
    """The local data on these variables and the contexts."""
    columns = {name: column for name, column in data.columns.items() if name in (*names, *data.context)}
    unused = {**data.unused, **{name: column for name, column in data.columns.items() if name not in columns}}
    return replace(data, columns=columns, unused=unused, is_local=True)


def _varies(column: Column) -> bool:
    return bool(np.fmin.reduce(column.values) < np.fmax.reduce(column.values))


def with_few_contexts(data: Dataset, asked: Sequence[str]) -> Dataset:
    """Merge the contexts that tell the sources apart. A context cannot be dropped: it would confound the others."""
    redundant = [name for name in data.domain_constants if name not in asked]
    others = [
        name for name in data.context if name not in (data.shift, *redundant, *asked) and data.columns[name].levels
    ]
    merged: dict[str, Column] = {}
    if data.reference_is_open:
        others, merged = list(data.indicators), source_context(data)
    elif len(others) > _MOST_SEPARATE_CONTEXTS:
        codes = np.column_stack([data.columns[name].values for name in others])
        cells, places = np.unique(np.nan_to_num(codes, nan=-1), axis=0, return_inverse=True)
        values = np.where(np.isnan(codes).any(axis=1), np.nan, places.ravel())
        merged = {"+".join(others): Column(values, "categorical", tuple(map(str, range(len(cells)))))}
    gone = {*redundant, *(others if merged else ())}
    return replace(
        data,
        columns={name: column for name, column in data.columns.items() if name not in gone} | merged,
        context=(*(name for name in data.context if name not in gone), *merged),
        domain_constants=tuple(name for name in data.domain_constants if name not in gone),
    )
