"""Generated cases to run the solvers on."""

from collections.abc import Iterable
from typing import Any

from dsep_engine import api
from dsep_engine.citests import Study
from dsep_engine.simulate import adaptation_task, simulate


def suite(
    variables: int | Iterable[int] = (5, 6), *, cases: int = 3, seed: int = 0, adaptation: bool = False, **options: Any
) -> dict[str, Study]:
    """Tests on simulated data: `cases` seeds, from `seed` on, for each number of system variables.

    They are weighed by the published rule, which other solvers can read too.
    `options` go to `simulate` or, with `adaptation`, to `adaptation_task`.
    """
    found = {}
    for size in [variables] if isinstance(variables, int) else variables:
        for each in range(seed, seed + cases):
            world = (adaptation_task if adaptation else simulate)(size, seed=each, **options)
            roles = {"context": world.context, "target": world.target, "shift": world.shift}
            found[f"n{len(world.graph.variables)}-seed{each}"] = api.run_tests(world.data, weights="p", **roles)
    return found
