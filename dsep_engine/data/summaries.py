"""Tables that sum up cases: rows with counts, and covariance or correlation matrices. Each becomes rows again."""

import re
from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pandas as pd

from dsep_engine.data.columns import IDENTIFIER, Floats
from dsep_engine.data.names import ASKING, is_named, missing_in
from dsep_engine.data.reading import read_column
from dsep_engine.values.errors import InputError, require_known
from dsep_engine.values.limits import MIN_ROWS
from dsep_engine.values.options import DataOptions

FEW_VALUES = 30  # in a column that cases are counted by
MAX_CASES = 10**12  # past it, rounding shows in G²
_SPELT_OUT = {True: 50_000, False: 2_000_000}  # cases that get a row each, by whether G² could take over
_THINNED = 20_000
_FREQUENCY = re.compile(r"(?i)_?freq(uency|uencies)?_?")
_COUNT = re.compile(r"(?i)(.*[\W_])?(counts?|freq)|n|n_.*|num(ber)?(\W.*|_.*)?|cases|total|tally|len|0")
_SHARE = re.compile(r"(?i)(cum\w*[\W_]?)?(percent(age)?|pct|prop(ortion)?|share|%)")
_NEED_ROWS = ("domain", "target", "shift", "time", "do", "categorical", "cluster", "counts")


@dataclass(frozen=True)
class Cases:
    """Rows to test, indexed by their positions in the user's table. With `weights`, a row is that many cases."""

    frame: pd.DataFrame
    summary: str | None = None
    weights: Floats | None = None
    note: str = ""


def cases_of(frame: pd.DataFrame, options: DataOptions) -> Cases:
    stated, frame = frame.attrs.get("rows"), frame.reset_index(drop=True)
    if (matrix := as_covariance(frame)) is not None:
        return _from_covariance(matrix, stated if options.rows is None else options.rows, options)
    if options.rows is not None:
        raise InputError(
            "--rows is for a covariance or correlation matrix, and this table is not square and symmetric."
        )
    name = _counting_column(frame, options) if options.counts is None else options.counts
    return Cases(frame) if name is None else _from_counts(frame, require_known(name, [*frame], "column"), options)


def as_covariance(frame: pd.DataFrame) -> pd.DataFrame | None:
    """The matrix that a table holds, whole or as a triangle. Rows of means and the like may stand beside it."""
    if len(frame) > frame.shape[1] + 10:
        return None
    parsed = (
        frame.astype(object).map(lambda cell: cell if np.isscalar(cell) else None).apply(pd.to_numeric, errors="coerce")
    )
    numbers = parsed.loc[:, 2 * parsed.count() >= frame.count()]
    for _, labels in frame.drop(columns=[*numbers]).items():
        if sorted(labels[labels.isin([*numbers])]) == sorted(numbers):
            numbers = numbers.set_axis(labels).loc[[*numbers]]
            break
    values = numbers.to_numpy(np.float64, na_value=np.nan)
    if not 2 <= len(values) == values.shape[1] or (values.diagonal() <= 0).any():
        return None
    for half in (np.triu_indices(len(values), 1), np.tril_indices(len(values), -1)):
        if np.isnan(values[half]).all():
            values = np.where(np.isnan(values), values.T, values)
    # A few faulty entries must not make it pass for rows.
    upper = np.triu_indices(len(values), 1)
    there, back = values[upper], values.T[upper]
    alike = np.isclose(there, back, rtol=0.02)[np.isfinite(there) & np.isfinite(back)]
    symmetric = len(alike) and alike.mean() >= (0.9 if len(values) > 4 else 0.6)
    return pd.DataFrame(np.where(np.isinf(values), np.nan, values), [*numbers], [*numbers]) if symmetric else None


def _from_covariance(matrix: pd.DataFrame, size: object, options: DataOptions) -> Cases:
    """A few rows with exactly these correlations, which is all that a partial correlation sees."""
    if size is None:
        raise InputError("the table is a covariance or correlation matrix. Give its sample size with --rows.")
    if not isinstance(size, Integral) or not MIN_ROWS <= int(size) <= MAX_CASES:
        raise InputError(f"--rows must be a whole number from {MIN_ROWS} to {MAX_CASES:,}, not {size!r}.")
    if needy := [option for option in _NEED_ROWS if getattr(options, option)]:
        raise InputError(f"--{needy[0]} needs the rows themselves, and the table is a covariance matrix.")
    spread = np.sqrt(matrix.to_numpy().diagonal())
    correlations = matrix.to_numpy() / spread / spread[:, None]
    if len(faults := np.argwhere(~(np.abs(correlations - correlations.T) < 0.011) | (np.abs(correlations) > 1.001))):
        row, column = matrix.columns[faults[0]]
        raise InputError(f"the matrix's entry for {row} and {column} is missing, too large or unlike its mirror image.")
    variances, axes = np.linalg.eigh((correlations + correlations.T) / 2)
    if variances[0] < -1e-9:
        raise InputError(
            "no data have this matrix, as it is not positive semidefinite. Compute it from complete rows, and save it "
            "with more digits."
        )
    rows = len(matrix) + 20
    noise = np.random.default_rng(0).normal(size=(rows, len(matrix)))
    white = np.linalg.qr(noise - noise.mean(axis=0)).Q * np.sqrt(rows - 1)
    frame = pd.DataFrame(white * np.sqrt(variances.clip(0)) @ axes.T * spread, columns=matrix.columns)
    kind = "correlation" if np.allclose(spread, 1) else "covariance"
    note = f"Read a {kind} matrix of {size:,} rows. Its tests assume linear relations and independent, normal rows."
    return Cases(frame, "covariance", np.full(rows, int(size) / rows), note)


def _describing(frame: pd.DataFrame, counts: str, options: DataOptions) -> list[str]:
    """The columns that say what was counted: no row names, and no percentages."""
    return [
        name
        for name, column in frame.items()
        if name != counts
        and (
            is_named(name, options, *ASKING, "domain")
            or not (_SHARE.fullmatch(name) or (IDENTIFIER.fullmatch(name) and column.is_unique))
        )
    ]


def _counting_column(frame: pd.DataFrame, options: DataOptions) -> str | None:
    """A column of whole numbers beside rows that are each another combination of a few categories."""
    numbers = [name for name, kind in frame.dtypes.items() if kind.kind in "iuf" and not IDENTIFIER.fullmatch(name)]
    is_unnamed = not any(_FREQUENCY.fullmatch(name) or _COUNT.fullmatch(name) for name in frame.columns)
    if is_unnamed and sum(not _SHARE.fullmatch(name) for name in numbers) > 1:
        return None  # without its name, a column of counts is known only as the sole one of numbers
    heads = {name: head.dropna().astype(np.float64) for name, head in frame.head(500).select_dtypes("number").items()}
    varied = [name for name, head in heads.items() if (head % 1 == 0).all() and head.min() >= 0 and head.max() > 1]
    named = [name for name in varied if _FREQUENCY.fullmatch(name) or _COUNT.fullmatch(name)]
    for name in named or [name for name in varied if not IDENTIFIER.fullmatch(name)][-1:]:
        others = frame[_describing(frame, name, options)]
        if is_named(name, options, *ASKING, "continuous", "categorical", "domain", "exclude", "cluster"):
            continue
        if others.shape[1] < 2 or others.head(500).nunique().max() > min(FEW_VALUES, len(frame) / 2):
            continue
        distinct = not (others.head(500).duplicated().any() or others.duplicated().any())
        if name == "Freq" or (distinct and _FREQUENCY.fullmatch(name)):  # as R writes a table
            return name
        is_crossed = others.select_dtypes("number").empty and others.nunique().prod() == len(frame)
        # The measurements of a balanced design or panel lie closer together than the counts of a table.
        if distinct and (named or (is_crossed and heads[name].std() > heads[name].mean() / 3)):
            raise InputError(
                f"each row is another combination of categories, so column {name!r} may count its cases. "
                f"If so, name it with --counts; if it is a measurement, with --continuous."
            )
    return None


def _from_counts(frame: pd.DataFrame, name: str, options: DataOptions) -> Cases:
    counts = read_column(name, frame[name], "continuous", 0, missing_in(name, options)).values
    if len(faults := np.flatnonzero(~((counts >= 0) & (counts == counts.round())))):
        raise InputError(
            f"column {name!r}, data row {faults[0] + 1}: {counts[faults[0]]:g} is no count. "
            "It must be a whole number of cases, 0 or more, and not a share or a survey weight."
        )
    if not 0 < (total := counts.sum()) <= MAX_CASES:
        raise InputError(f"column {name!r} counts {total:.0f} cases, and 1 to {MAX_CASES:,} can be tested.")
    kept = frame[_describing(frame, name, options)]
    thinned = total > max(_SPELT_OUT[bool(kept.nunique().max() <= FEW_VALUES)], len(frame))
    copies = np.ceil(counts * (_THINNED / total if thinned else 1)).astype(np.intp)
    weights = np.repeat(counts / copies.clip(1), copies) if thinned else None
    note = f"Read {len(frame):,} rows that stand for {total:,.0f} cases, as counted in {name}."
    return Cases(kept.iloc[np.repeat(np.arange(len(frame)), copies)], "counts", weights, note)
