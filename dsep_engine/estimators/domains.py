"""What all estimators share: their parameters, and the way from X and y to an engine."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, make_dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import validate_data

from dsep_engine import api
from dsep_engine.citests import Study
from dsep_engine.data.dataset import Dataset
from dsep_engine.data.frames import as_frame
from dsep_engine.data.names import listed, missing_in
from dsep_engine.data.reading import read_column
from dsep_engine.values.budget import Budget
from dsep_engine.values.errors import InputError, NoTargetDomain
from dsep_engine.values.options import FLAGS, DataOptions, SolveOptions, TestOptions

_UNSUITED = ("target", "domains", "variables", "time", "do", "counts", "rows", "verify")
_OPTIONS = [(name, each.type, each.default) for name, each in FLAGS.items() if name not in _UNSUITED]
_Options: Any = make_dataclass("_Options", _OPTIONS, kw_only=True, eq=False, repr=False)


@dataclass(frozen=True)
class Pooled:
    """The rows of all domains: `frame` is their `table` with the `labels`, coded by `classes` if they are such."""

    table: pd.DataFrame
    labels: pd.Series
    frame: pd.DataFrame
    classes: pd.Index
    settings: dict[str, Any]


@dataclass(eq=False, repr=False)
class DomainEstimator(_Options, BaseEstimator):
    """docs/adaptation.md describes the parameters."""

    estimator: Any = None
    _: KW_ONLY
    fallback: str | None = None
    assume: Sequence[str] = ()
    top: int | None = None
    max_sets: int = 6
    backtest: bool | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.allow_nan = tags.input_tags.categorical = True
        return tags

    def _classifies(self) -> bool | None:
        """Whether y holds classes. None leaves that to its values."""
        model = self if hasattr(self, "predict") else self.estimator
        return None if model is None else bool(is_classifier(model))

    def _given(self, X: Any, y: Any) -> tuple[pd.DataFrame, pd.Series, str]:
        """X, y and a name for y."""
        table = as_table(X)
        validate_data(self, X, y, skip_check_array=True)
        self._names, self._numeric = list(table), dict[str, list[str]]()
        name = getattr(y, "name", None)
        return table, as_column(y, len(table), "y"), unused(name if isinstance(name, str) and name else "y", table)

    def _pooled(
        self, table: pd.DataFrame, labels: pd.Series, target: str, groups: Any, X_target: Any, y_target: Any
    ) -> Pooled:
        """All rows in one table, their labels, and the options that tell its domains apart."""
        labelled = labels.notna()
        design: dict[str, Any] = {"context": self.context, "shift": self.shift}
        design |= {"domain": self.domain, "target_domain": self.target_domain, "reference": self.reference}
        if X_target is not None:
            more = self._checked(X_target)
            known = as_column([None] * len(more) if y_target is None else y_target, len(more), "y_target")
            table = pd.concat([table, more], ignore_index=True)
            labels = pd.concat([labels.astype(object), known.astype(object)], ignore_index=True)
            labels = labels.where(labels.notna(), np.nan)
            if self.domain in table and self.target_domain is None and more[self.domain].nunique() == 1:
                design["target_domain"] = more[self.domain].iloc[0]
        elif y_target is not None:
            raise InputError("y_target holds labels for the rows of X_target. Pass that too.")
        elif labelled.all() and self.target_domain is None and self.shift is None:
            raise NoTargetDomain(
                "there are no rows from the target domain. Pass them to fit as X_target, "
                "or leave y missing in those rows of X, or name their domain with target_domain."
            )
        if self.domain is None and self.shift is None and (not self.context or groups is not None):
            domains, goal = domain_labels(groups, labelled, len(table) - len(labelled))
            design |= {"domain": unused("domain", table), "target_domain": goal or self.target_domain}
            table = table.assign(**{str(design["domain"]): domains})
        elif groups is not None:
            raise InputError("groups and the domain or shift parameter both name the domains. Use one of them.")
        return self._typed(table, labels, target, design)

    def _typed(self, table: pd.DataFrame, labels: pd.Series, target: str, design: dict[str, Any]) -> Pooled:
        values, classes, classifies = labels.infer_objects(), pd.Index([]), self._classifies()
        if classifies:
            codes, classes = values.factorize(sort=True)
            values = pd.Series(codes).where(codes >= 0)
        settings = self.get_params(deep=False) | design | {"target": target}
        if classifies is not None:
            kind = "categorical" if classifies else "continuous"
            settings[kind] = (*listed(settings[kind], self._names), target)
        return Pooled(table, labels, table.assign(**{target: values}), classes, settings)

    def _engine(self, pooled: Pooled) -> tuple[api.Engine, Dataset]:
        solving = SolveOptions.among(pooled.settings)
        budget = Budget(solving.time_limit)
        study = Study.of(pooled.frame, DataOptions.among(pooled.settings), TestOptions.among(pooled.settings))
        self._note_numbers(study.data)
        if pooled.settings["domain"] is not None:  # indicators built from the domains are no columns of X
            study.choices = tuple(replace(choice, contexts_are_candidates=False) for choice in study.choices)
        return api.Engine(study, assume=self.assume, budget=budget, **vars(solving)), study.data

    def _note_numbers(self, data: Dataset) -> None:
        """Remember which columns were read as numbers, and their codes for missing, to read later rows alike."""
        self._numeric = {
            name: [*map(str, column.codes), *missing_in(name, data.options)]
            for name, column in data.columns.items()
            if name in self._names and (column.kind == "continuous" or (column.codes and column.scale == "numeric"))
        }

    def _checked(self, X: Any) -> pd.DataFrame:
        table = as_table(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        return with_numbers(table.set_axis(self._names, axis=1), self._numeric)


def as_table(X: Any) -> pd.DataFrame:
    """A frame with rows numbered from 0. Columns without names are x0, x1, ..., as in scikit-learn."""
    if sparse.issparse(X):
        raise InputError("sparse matrices cannot be tested. Convert with .toarray().")
    if hasattr(X, "columns"):
        return as_frame(X, None)[0].reset_index(drop=True)
    if (array := np.asarray(X)).ndim != 2:
        raise InputError(f"X must be a table with a column for each feature, and has the shape {array.shape}.")
    return pd.DataFrame(array).add_prefix("x").infer_objects()


def with_numbers(table: pd.DataFrame, codes: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """These columns as the tests read them: numbers, with a gap for each code that means missing.

    Left as text, a model would take each number for a category.
    """
    changed = (name for name in codes if codes[name] or table[name].dtype.kind not in "biuf")
    return table.assign(
        **{name: read_column(name, table[name], "continuous", 0, codes[name]).values for name in changed}
    )


def as_column(values: Any, rows: int, name: str) -> pd.Series:
    # To make room for gaps, NumPy would turn whole numbers or labels into something else.
    may_have_gaps = isinstance(values, list | tuple) or pd.api.types.is_extension_array_dtype(values)
    array = np.asarray(values, dtype=object if may_have_gaps else None)
    if array.shape not in ((rows,), (rows, 1)):
        raise InputError(f"{name} must hold one value for each of the {rows:,} rows, and has the shape {array.shape}.")
    return pd.Series(array.ravel(), dtype=object if array.dtype == object else None)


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
