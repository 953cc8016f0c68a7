"""Hand a base model features that it can take."""

from typing import Any

import pandas as pd
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import get_tags


def coding(numbers: Any) -> ColumnTransformer:
    """Indicators for categories, and the step `numbers` for the other columns."""
    labels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return ColumnTransformer([("numbers", numbers, make_column_selector(dtype_include="number"))], remainder=labels)


def fitted(estimator: Any, features: pd.DataFrame, labels: Any, awkward: pd.DataFrame) -> Any:
    """A fitted copy, behind a step that codes text and fills gaps if it needs one. It must predict the `awkward` rows.

    Only trying tells: the tags of a pipeline or a search do not say whether it has an encoder of its own.
    """
    if features.shape[1] == features.select_dtypes(["number", "bool"]).shape[1] and awkward.notna().all(axis=None):
        return clone(estimator).fit(features, labels)
    try:
        model = clone(estimator).fit(features, labels)
        model.predict(awkward)
    except TypeError, ValueError:
        numbers = "passthrough" if get_tags(estimator).input_tags.allow_nan else SimpleImputer(keep_empty_features=True)
        model = make_pipeline(coding(numbers), clone(estimator)).fit(features, labels)
    return model


def awkward_rows(table: pd.DataFrame) -> pd.DataFrame:
    """For each column, a row that lacks it, if any does."""
    return table.iloc[sorted(set(table.isna().to_numpy().argmax(axis=0).tolist()))]
