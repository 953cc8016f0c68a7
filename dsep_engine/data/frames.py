"""One pandas frame from any table that Python users hold, with its declared types kept."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from dsep_engine.data.cells import label
from dsep_engine.data.labels import spelling_key
from dsep_engine.data.summaries import as_covariance
from dsep_engine.values.errors import InputError


def as_frame(data: Any, domain: str | None) -> tuple[pd.DataFrame, str | None]:
    """One pandas frame with text headers, and its domain column. A mapping holds one table a domain."""
    if isinstance(data, Mapping) and data and all(len(getattr(part, "shape", ())) == 2 for part in data.values()):
        domain = domain or "domain"
        return _stacked({label(name): as_frame(part, None)[0] for name, part in data.items()}, domain), domain
    if isinstance(data, np.ndarray) and data.ndim == 2:
        names = pd.Index([f"X{place + 1}" for place in range(data.shape[1])], object)
        data = pd.DataFrame(data, columns=names, copy=False)
    elif type(data).__module__.startswith("polars") and hasattr(data, "get_columns"):
        data = pd.DataFrame({column.name: _from_polars(column) for column in data.get_columns()})
    elif type(data).__module__.startswith("pyarrow") and hasattr(data, "schema"):
        data = from_arrow(data)
    elif isinstance(data, Mapping) or (isinstance(data, np.ndarray) and data.dtype.names):
        try:
            data = pd.DataFrame(data)
        except ValueError as error:
            raise InputError(f"the data do not form a table: {error}.") from None
    if not isinstance(data, pd.DataFrame):
        raise InputError(
            f"cannot test a {type(data).__name__}. Pass a pandas or Polars frame, an Arrow table, a 2-D NumPy array, "
            "or a dict of them with one for each domain."
        )
    frame = data.set_axis(pd.Index([*map(str, data.columns)], object), axis=1)
    if frame.columns.has_duplicates:
        raise InputError(f"two columns are named {frame.columns[frame.columns.duplicated()][0]!r}. Rename one.")
    if frame.empty:
        raise InputError("the table has no data. It needs a column for each variable and a row for each observation.")
    for name, kind in frame.dtypes.items():
        if hasattr(getattr(kind, "pyarrow_dtype", None), "ordered"):  # an Arrow dictionary
            frame[name] = frame[name].array.__arrow_array__().to_pandas().array
    return frame, domain


def from_arrow(table: Any) -> pd.DataFrame:
    """Parquet keeps categories of numbers as plain numbers, and pandas's note of them says what they were."""
    frame = table.to_pandas()
    for column in (table.schema.pandas_metadata or {}).get("columns", ()):
        name, declared = column["name"], column["pandas_type"] == "categorical"
        if declared and name in frame and not isinstance(frame[name].dtype, pd.CategoricalDtype):
            frame[name] = pd.Categorical(frame[name], ordered=column["metadata"]["ordered"])
    # pandas keeps a named column, such as the domain, in the index.
    return frame.reset_index(allow_duplicates=True) if any(frame.index.names) else frame


def _from_polars(column: Any) -> Any:
    """Without Arrow, which Polars's own conversion needs."""
    kind = type(column.dtype).__name__
    if kind == "Enum":
        return pd.Categorical(column.to_numpy(), column.dtype.categories.to_list(), ordered=True)
    if column.dtype.is_nested():
        return column.to_list()
    return pd.Categorical(column.to_numpy()) if kind == "Categorical" else column.to_numpy()


def _stacked(parts: Mapping[str, pd.DataFrame], domain: str) -> pd.DataFrame:
    if any(domain in part for part in parts.values()):
        raise InputError(f"the tables already have a column {domain!r}. Give their labels another --domain name.")
    _refuse_respelt_columns(parts)
    if summed := [name for name, part in parts.items() if as_covariance(part) is not None]:
        raise InputError(f"the table of {summed[0]} is a covariance matrix. Domains need the rows themselves.")
    frame = pd.concat([part.assign(**{domain: name}) for name, part in parts.items()], ignore_index=True)
    for name in frame:  # pandas forgets categories that differ between the parts
        kinds = [part[name].dtype for part in parts.values() if name in part]
        if declared := [kind for kind in kinds if isinstance(kind, pd.CategoricalDtype)]:
            fullest = max(declared, key=lambda kind: len(kind.categories))
            frame[name] = frame[name].astype(
                fullest if frame[name].dropna().isin(fullest.categories).all() else "category"
            )
    return frame


def _refuse_respelt_columns(parts: Mapping[str, pd.DataFrame]) -> None:
    """Dose in one table and dose in another would pass for two variables, each measured in some domains only."""
    seen: dict[str, tuple[str, str]] = {}
    for domain, part in parts.items():
        for name in part.columns:
            other, where = seen.setdefault(spelling_key(name), (name, domain))
            if other != name and not any(name in each and other in each for each in parts.values()):
                raise InputError(f"the column {other!r} of {where} is spelt {name!r} in {domain}. Write them alike.")
