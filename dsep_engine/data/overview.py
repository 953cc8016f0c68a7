"""How a table was read, in a few lines however wide it is."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from dsep_engine.data.columns import Column

_WIDTH = 300  # characters in a list, before the rest is counted


def overview(columns: Mapping[str, Column], left_out: Mapping[str, str], domains: Column | None) -> Iterator[str]:
    """Each column's kind, what was left out or changed, and where the gaps are."""
    rows = len(next(iter(columns.values())).values)
    sizes = {} if domains is None else domains.counts()
    where = f", in the domains {some(f'{name} ({size:,})' for name, size in sizes.items())}" if sizes else ""
    yield f"Read {rows:,} rows{where}."
    for heading, names in _grouped((_heading(column), _described(name, column)) for name, column in columns.items()):
        yield f"{heading}: {some(names)}."
    if unused := _grouped((holds, name) for name, holds in left_out.items()):
        yield f"Left out: {some((f'{some(names)} ({holds})' for holds, names in unused), '; ')}."
    remarked = {**columns, **({} if domains is None else {"the domains": domains})}
    if changes := [f"{some(column.remarks)} in {name}" for name, column in remarked.items() if column.remarks]:
        coded = next((name for name, column in columns.items() if column.remarks and column.codes), None)
        yield f"Took {some(changes, '; ')}." + f" If they are real values, give --missing the code '{coded}='." * bool(
            coded
        )
    gaps = {name: gap for name, column in columns.items() if (gap := np.isnan(column.values)).any()}
    if gaps:
        worst_first = sorted(gaps, key=lambda name: -int(gaps[name].sum()))
        shares = (f"{name} {_share(gaps[name].mean())}{_by_domain(gaps[name], domains)}" for name in worst_first)
        yield f"Missing, and left out test by test: {some(shares, '; ')}."


def some(items: Iterable[str], joint: str = ", ") -> str:
    """As many as fit in a few lines, and how many more there are."""
    every = list(items)
    shown = max(int((np.cumsum([len(item) + len(joint) for item in every]) <= _WIDTH).sum()), 1)
    return joint.join(every[:shown]) + f"{joint}and {len(every) - shown:,} more" * (shown < len(every))


def _grouped(pairs: Iterable[tuple[str, str]]) -> list[tuple[str, list[str]]]:
    groups: dict[str, list[str]] = {}
    for key, name in pairs:
        groups.setdefault(key, []).append(name)
    return [*groups.items()]


def _heading(column: Column) -> str:
    if column.kind != "categorical":
        return "Time" if column.kind == "time" else "Numbers"
    if len(column.levels) == 1:
        return "Constant"
    if column.scale == "ordinal":
        return "Ordered categories"
    return "Few whole numbers" if column.scale == "numeric" and len(column.levels) > 2 else "Categories"


def _described(name: str, column: Column) -> str:
    return f"{name} ({len(column.levels)})" if len(column.levels) > 1 else name


def _by_domain(gap: np.ndarray, domains: Column | None) -> str:
    """The domains with most gaps, where domains differ."""
    if domains is None:
        return ""
    codes = domains.values.astype(np.intp)
    shares = np.bincount(codes, gap) / np.maximum(np.bincount(codes), 1)
    if np.ptp(shares) < 0.1:
        return ""
    worst = [code for code in (-shares).argsort(stable=True) if shares[code] > shares.min() + 0.05]
    named = [f"{domains.levels[code]} {_share(shares[code])}" for code in worst[:3]]
    return f" ({', '.join(named)}{', ...' * (len(worst) > 3)})"


def _share(share: float) -> str:
    return "<1%" if share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
