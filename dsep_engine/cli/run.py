"""The steps that every command takes before it asks its question."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from dsep_engine.cli.output import check_destinations

if TYPE_CHECKING:
    from dsep_engine.api import Engine


def engine_for(inputs: Sequence[str], options: dict[str, Any], focus: Sequence[str] = ()) -> Engine:
    from dsep_engine.cli.loading import load_engine

    check_destinations(options, inputs)
    return load_engine(inputs, options, focus)
