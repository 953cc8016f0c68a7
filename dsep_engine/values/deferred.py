"""Types of the libraries that are loaded only on use. A `type` statement names one without importing it."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import matplotlib.figure
    import networkx as nx
    import pandas as pd

type Frame = pd.DataFrame
type Series = pd.Series
type Figure = matplotlib.figure.Figure
type Network = nx.DiGraph


def frame_of(*content: Any, **layout: Any) -> Frame:
    """As `pandas.DataFrame`. To import that would nearly double a command on facts, so it waits until now."""
    import pandas as pd

    return pd.DataFrame(*content, **layout)
