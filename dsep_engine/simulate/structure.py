"""Random mixed graphs."""

from itertools import combinations

import numpy as np

from dsep_engine.graphs.mixed import Graph
from dsep_engine.values.errors import InputError
from dsep_engine.values.limits import MAX_VARIABLES
from dsep_engine.values.statements import Confounded, Edge, Statement

Seed = int | np.random.Generator


def require_between(name: str, value: float, low: float, high: float = np.inf) -> None:
    if not low <= value <= high or value == np.inf:
        allowed = f"be at least {low:g} and finite" if high == np.inf else f"lie between {low:g} and {high:g}"
        raise InputError(f"{name} must {allowed}, not {value}.")


def generator(seed: Seed) -> np.random.Generator:
    if isinstance(seed, int):
        require_between("seed", seed, 0)
    return np.random.default_rng(seed)


def random_graph(
    variables: int = 5,
    *,
    contexts: int = 0,
    density: float = 2.0,
    confounding: float = 0.2,
    cyclic: bool = False,
    seed: Seed = 0,
) -> Graph:
    """Draw a graph on the system variables X1, X2, ... followed by the contexts C1, C2, ...

    `density` is the expected number of other system variables that one is linked to, and `confounding` the chance
    that a link is a latent confounder and not a direct cause. Names do not follow the causal order.
    With `cyclic`, each cause points either way and two or three variables are joined in a cycle.
    Contexts meet JCI 1-3, and each acts on one or two system variables.

    >>> random_graph(4, contexts=1).variables
    ('X1', 'X2', 'X3', 'X4', 'C1')
    """
    require_between("variables", variables, 2, MAX_VARIABLES)
    require_between("contexts", contexts, 0, MAX_VARIABLES - variables)
    require_between("density", density, 0)
    require_between("confounding", confounding, 0, 1)
    rng = generator(seed)
    system = [f"X{number + 1}" for number in range(variables)]
    context = [f"C{number + 1}" for number in range(contexts)]

    def some(count: int) -> list[str]:
        return rng.permutation(system)[:count].tolist()

    edges: list[Statement] = [Confounded(*pair) for pair in combinations(context, 2)]
    for x, y in combinations(some(variables), 2):
        if rng.random() < density / (variables - 1):
            kind = Confounded if rng.random() < confounding else Edge
            edges.append(kind(y, x) if cyclic and rng.random() < 0.5 else kind(x, y))
    if cyclic:
        cycle = some(int(rng.integers(2, 4)))
        edges += [Edge(cycle[place - 1], name) for place, name in enumerate(cycle)]
    edges += [Edge(cause, name) for cause in context for name in some(int(rng.integers(1, 3)))]
    return Graph.of(edges, system + context)
