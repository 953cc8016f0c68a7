"""Generated cases to run the solvers on."""

from collections.abc import Iterable
from itertools import product
from typing import Any

from dsep_engine import api
from dsep_engine.citests import Study
from dsep_engine.simulate import adaptation_task, simulate
from dsep_engine.values.errors import InputError, require_known

FAMILIES = ("sparse", "dense", "interventional")


def suite(
    variables: int | Iterable[int] = (5, 6),
    *,
    families: Iterable[str] = ("sparse",),
    cases: int = 3,
    seed: int = 0,
    adaptation: bool = False,
    **options: Any,
) -> dict[str, Study]:
    """Tests on simulated data: `cases` seeds, from `seed` on, for each family and number of system variables.

    They are weighed by the published rule, which other solvers can read too.
    `options` go to `simulate` or, with `adaptation`, to `adaptation_task`.
    """
    found, sizes = {}, [variables] if isinstance(variables, int) else variables
    for family, size, each in product(families, sizes, range(seed, seed + cases)):
        if require_known(family, FAMILIES, "family") == "interventional" and (adaptation or options.get("contexts")):
            raise InputError("the interventional family has no contexts and no target. Choose another family or task.")
        # With every pair linked and few rows, paths cancel by chance and tests clash, as they do in real tables.
        shapes = {"dense": {"density": size, "rows": 300}, "interventional": {"interventions": min(size, 3)}}
        world = (adaptation_task if adaptation else simulate)(size, seed=each, **shapes.get(family, {}) | options)
        roles = {role: getattr(world, role) for role in ("context", "target", "shift", "domain", "do")}
        name = f"{family}-n{len(world.graph.variables)}-seed{each}".removeprefix("sparse-")
        found[name] = api.run_tests(world.data, weights="p", **roles)
    return found
