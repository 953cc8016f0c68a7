"""The facts that faultless tests would give on data from a known graph."""

from collections.abc import Iterable

import numpy as np

from dsep_engine.citests import schedule as schedules
from dsep_engine.citests.table import Requests
from dsep_engine.data.columns import Floats
from dsep_engine.data.names import listed
from dsep_engine.graphs.mixed import Graph
from dsep_engine.values.errors import InputError, require_known
from dsep_engine.values.facts import Facts
from dsep_engine.values.sets import mask_of


def perfect_facts(
    graph: Graph,
    *,
    context: Iterable[str] = (),
    target: str | None = None,
    shift: str | None = None,
    max_given: int | None = None,
    focus: Iterable[str] = (),
    jci: str = "123",
    schedule: str = "auto",
) -> Facts:
    """Hard facts read off a graph, for the statements that `run_tests` would choose.

    A `target` is taken to be hidden where the context `shift` is 1.

    >>> len(perfect_facts(Graph.of(["A -> B", "B -> C"])))
    6
    """
    names = graph.variables
    context, focus = listed(context, names), listed(focus, names)
    if target is not None and shift is None:
        raise InputError(f"name the shift, the context that marks where {target!r} is hidden.")
    context = tuple(dict.fromkeys([*context, *filter(None, [shift])]))
    focus = tuple(dict.fromkeys([*focus, *filter(None, [target, shift])]))
    for name in (*context, *focus):
        require_known(name, names)
    required = {names.index(target): 1 << names.index(shift)} if target and shift else {}
    untested = np.uint64(mask_of(context, names) if "3" in jci else 0)
    asked = [Requests.none()]

    def separated(requests: Requests) -> np.ndarray:
        return ~graph.connects(requests.x, requests.y, requests.given, np.zeros_like(requests.given))

    def ask(requests: Requests) -> Floats:
        requests = requests.conditioned(required)
        testable = requests.well_formed & (requests.sides & ~untested != 0)
        asked.append(requests[testable])
        return np.where(testable, np.where(separated(requests), 1.0, -1.0), np.nan)

    exhaustive = schedules.is_exhaustive(len(names), max_given, schedule)
    schedules.follow(ask, len(names), exhaustive, max_given, mask_of(focus, names), mask_of(context, names))
    every = Requests.joined(asked)
    every = every[np.unique(every.first_copies())]
    return Facts(
        names,
        every.x,
        every.y,
        every.given,
        do=np.zeros_like(every.given),
        independent=separated(every),
        weight=np.full(len(every), np.inf),
        context=context,
        jci=jci,
        target=target,
        shift=shift,
        notes=(schedules.describe(exhaustive, max_given, focus),),
    )
