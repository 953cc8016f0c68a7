"""From scikit-learn's X and y to one table of all domains."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from dsep_engine.data.frames import as_frame
from dsep_engine.data.reading import read_column
from dsep_engine.values.errors import InputError


def as_table(X: Any) -> pd.DataFrame:
    """A frame with rows numbered from 0. Columns without names are x0, x1, ..., as in scikit-learn."""
    if sparse.issparse(X):
        raise InputError("sparse matrices cannot be tested. Convert with .toarray().")
    if hasattr(X, "columns"):
        table = as_frame(X, None)[0].reset_index(drop=True)
    elif (array := np.asarray(X)).ndim == 2:
        table = pd.DataFrame(array).add_prefix("x").infer_objects()
    else:
        raise InputError(f"X must be a table with a column for each feature, and has the shape {array.shape}.")
    return table


def with_numbers(table: pd.DataFrame, codes: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """These columns as the tests read them: numbers, with a gap for each code that means missing.

    Left as text, a model would take each number for a category.
    """
    changed = (name for name in codes if codes[name] or table[name].dtype.kind not in "biuf")
    return table.assign(
        **{name: read_column(name, table[name], "continuous", 0, codes[name]).values for name in changed}
    )


def as_column(values: Any, rows: int, name: str) -> pd.Series:
    array = np.asarray(values, dtype=object if _may_have_gaps(values) else None)
    if array.shape not in ((rows,), (rows, 1)):
        raise InputError(f"{name} must hold one value for each of the {rows:,} rows, and has the shape {array.shape}.")
    return pd.Series(array.ravel(), dtype=object if array.dtype == object else None)


def _may_have_gaps(values: Any) -> bool:
    """Whether NumPy would turn whole numbers or labels into something else to make room for missing ones."""
    return isinstance(values, list | tuple) or isinstance(
        getattr(values, "dtype", None), pd.api.extensions.ExtensionDtype
    )


def unused(name: str, taken: Any) -> str:
    """`name`, with as many underscores after it as make it differ from the `taken` names."""
    return unused(f"{name}_", taken) if name in taken else name


def domain_labels(groups: Any, labelled: pd.Series, appended: int) -> tuple[pd.Series, str | None]:
    """A label for each row of X and each of the rows appended to it, and the target domain's label if it is new.

    Without `groups` there is one source; and if no rows were appended, the unlabelled ones are the target domain.
    """
    if groups is not None:
        labels = as_column(groups, len(labelled), "groups")
    else:
        labels = pd.Series(np.where(labelled | bool(appended), "source", "target"))
    if not appended:
        return labels, None
    goal = unused("target", set(labels))
    return pd.concat([labels.astype(object), pd.Series([goal] * appended)], ignore_index=True), goal
