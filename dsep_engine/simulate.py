"""Random causal graphs, data drawn from them with random coefficients, and domain adaptation tasks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dsep_engine.graphs.mixed import Graph
from dsep_engine.values.errors import InputError, require_known
from dsep_engine.values.limits import MAX_VARIABLES
from dsep_engine.values.statements import Confounded, Edge, Statement

Seed = int | np.random.Generator
Values = NDArray[np.float64]

# Each has mean 0 and variance 1.
NOISES: dict[str, Callable[[np.random.Generator, Any], Values]] = {
    "gaussian": lambda rng, size: rng.standard_normal(size),
    "uniform": lambda rng, size: rng.uniform(-(3**0.5), 3**0.5, size),
    "laplace": lambda rng, size: rng.laplace(0, 0.5**0.5, size),
    "exponential": lambda rng, size: rng.exponential(1, size) - 1,
}
# No slope exceeds 1, which makes feedback settle.
FAMILIES: dict[str, tuple[Callable[[Values], Values], ...]] = {
    "linear": (np.positive,),
    "nonlinear": (lambda x: 2 * np.tanh(x / 2), np.abs, lambda x: 2 * np.sin(x / 2), lambda x: np.logaddexp(0, x)),
}
_FEEDBACK_GAIN = 0.8
_FEEDBACK_ROUNDS = 150  # 0.8 ** 150 is below 1e-14
_MAX_CELLS = 200_000_000
_REGIME = "regime"


@dataclass(frozen=True, eq=False)
class Simulation:
    """The true graph and data from it. Each context is 1 in its own domain, and all are 0 in the reference domain.

    In an adaptation task, `target` is NaN where the context `shift` is 1, and `hidden` holds its values in those rows.
    With interventions, the column `domain` names each row's regime, and `do` what each regime randomises.
    """

    graph: Graph
    data: pd.DataFrame
    context: tuple[str, ...] = ()
    target: str | None = None
    shift: str | None = None
    hidden: pd.Series | None = None
    domain: str | None = None
    do: dict[str, list[str]] | None = None


def _require_between(name: str, value: float, low: float, high: float = np.inf) -> None:
    if not low <= value <= high or value == np.inf:
        allowed = f"be at least {low:g} and finite" if high == np.inf else f"lie between {low:g} and {high:g}"
        raise InputError(f"{name} must {allowed}, not {value}.")


def _generator(seed: Seed) -> np.random.Generator:
    if isinstance(seed, int):
        _require_between("seed", seed, 0)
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
    _require_between("variables", variables, 2, MAX_VARIABLES)
    _require_between("contexts", contexts, 0, MAX_VARIABLES - variables)
    _require_between("density", density, 0)
    _require_between("confounding", confounding, 0, 1)
    rng = _generator(seed)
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


def sample(
    graph: Graph,
    *,
    context: Sequence[str] = (),
    do: Sequence[str] = (),
    rows: int = 1000,
    family: str = "linear",
    noise: str = "gaussian",
    strength: float = 1.0,
    seed: Seed = 0,
) -> pd.DataFrame:
    """Draw `rows` rows for the reference domain, then as many for each context's domain.

    Each variable in `do` is randomised in a further domain, which has its name in the column "regime".

    A variable is its own noise of variance 1 plus a term for each cause and confounder, with a coefficient of either
    sign and a size between 0.5 and 1.5. A context's coefficient is multiplied by `strength`. In the nonlinear
    `family`, each system cause first passes through a random curve. Cycles are damped and run to equilibrium.
    """
    names, rng = graph.variables, _generator(seed)
    curves, draw = FAMILIES[require_known(family, FAMILIES, "family")], NOISES[require_known(noise, NOISES, "noise")]
    _require_between("rows", rows, 1, _MAX_CELLS // (len(names) * (len(context) + len(do) + 1)))
    _require_between("strength", strength, 0)
    contexts = [names.index(require_known(name, names, "context")) for name in context]
    if caused := [names[node] for node in contexts if graph.parents[node]]:
        raise InputError(f"the context {caused[0]!r} has a cause in the graph. Remove the edges into it.")

    domain = np.repeat(np.arange(len(context) + len(do) + 1), rows)
    outside = draw(rng, (len(names), len(domain)))
    weights = np.zeros((len(names), len(names)))
    for edge in graph.edges:
        x, y = names.index(edge.x), names.index(edge.y)
        coefficients = rng.uniform(0.5, 1.5, 2) * rng.choice([-1, 1], 2)
        if isinstance(edge, Edge):
            weights[y, x] = coefficients[0] * (strength if x in contexts else 1)
        elif (x in contexts) != (y in contexts):
            raise InputError(f"'{edge}' confounds a context with a system variable, which cannot be simulated.")
        else:
            outside[[x, y]] += np.outer(coefficients, draw(rng, len(domain)))
    for number, node in enumerate(contexts, 1):
        outside[node] = domain == number
    shapes = rng.integers(len(curves), size=weights.shape)
    intact = np.ones(outside.shape, np.bool_)
    for number, name in enumerate(do, len(context) + 1):
        place = names.index(require_known(name, names)), domain == number
        outside[place], intact[place] = draw(rng, rows), False

    def effect(y: int, x: int, cause: Values) -> Values:
        return (np.positive if x in contexts else curves[shapes[y, x]])(cause) * intact[y]

    frame = pd.DataFrame(_equilibrium(graph, weights, outside, effect).T, columns=list(names))
    if do:
        frame[_REGIME] = np.repeat(["observed"] * (len(context) + 1) + [*do], rows)
    return frame.astype(dict.fromkeys(context, int))


def _equilibrium(
    graph: Graph, weights: Values, outside: Values, effect: Callable[[int, int, Values], Values]
) -> Values:
    """Solve the equations in causal order, iterating within each group of variables that share a cycle."""
    groups: dict[int, list[int]] = {}
    for node, ancestors in enumerate(graph.ancestors):
        groups.setdefault(ancestors | 1 << node, []).append(node)
    values = outside.copy()
    for key in sorted(groups, key=int.bit_count):
        group = groups[key]
        feedback = np.ix_(group, group)
        gain = np.abs(weights[feedback]).sum(axis=1, keepdims=True)
        weights[feedback] *= _FEEDBACK_GAIN / np.maximum(gain, _FEEDBACK_GAIN)
        for y in group * (_FEEDBACK_ROUNDS if len(group) > 1 else 1):
            values[y] = outside[y] + sum(
                weights[y, x] * effect(y, x, values[x]) for x in weights[y].nonzero()[0].tolist()
            )
    return values


def _taken(options: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: options.pop(name) for name in names if name in options}


def simulate(variables: int = 5, *, interventions: int = 0, seed: Seed = 0, **options: Any) -> Simulation:
    """Draw a `random_graph`, then a `sample` from it. The `options` are those of either.

    `variables` counts the system variables only. So many `interventions` each randomise one, from X1 on.

    >>> simulate(3, contexts=2, rows=100).data.shape
    (300, 5)
    """
    rng = _generator(seed)
    graph = random_graph(variables, seed=rng, **_taken(options, "contexts", "density", "confounding", "cyclic"))
    _require_between("interventions", interventions, 0, variables)
    context, do = graph.variables[variables:], graph.variables[:interventions]
    world = Simulation(graph, sample(graph, context=context, do=do, seed=rng, **options), context)
    return replace(world, domain=_REGIME, do={name: [name] for name in do}) if do else world


def adaptation_task(variables: int = 3, *, contexts: int = 2, seed: Seed = 0, **options: Any) -> Simulation:
    """Like `simulate`, with one system variable named Y that has no edge from C1 and is hidden where C1 is 1.

    >>> task = adaptation_task(3, rows=100)
    >>> task.graph.variables, len(task.hidden), task.graph.holds("C1 -> Y")
    (('X1', 'X2', 'Y', 'C1', 'C2'), 100, False)
    """
    _require_between("contexts", contexts, 1)
    rng, shape = _generator(seed), _taken(options, "density", "confounding")
    while True:
        graph = random_graph(variables, contexts=contexts, seed=rng, **shape)
        if not graph.holds(Edge("C1", f"X{variables}")):
            break
    context = graph.variables[variables:]
    graph = replace(graph, variables=(*graph.variables[: variables - 1], "Y", *context))
    data = sample(graph, context=context, seed=rng, **options)
    hidden = data.loc[data["C1"] == 1, "Y"].copy()
    data.loc[hidden.index, "Y"] = np.nan
    return Simulation(graph, data, context, "Y", "C1", hidden)
