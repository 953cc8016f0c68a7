import numpy as np
import pytest
from scipy import stats

from dsep_engine.graphs.mixed import Graph
from dsep_engine.simulate import adaptation_task, random_graph, sample, simulate
from dsep_engine.values.assumptions import jci_assumptions
from dsep_engine.values.errors import InputError
from dsep_engine.values.sets import all_statements, members


def test_graphs_have_the_asked_degree_and_confounding():
    graphs = [random_graph(12, density=3, confounding=0.3, seed=seed) for seed in range(200)]
    symbols = [edge.symbol for graph in graphs for edge in graph.edges]
    assert all(graph.acyclic for graph in graphs)
    assert 2 * len(symbols) / 12 / 200 == pytest.approx(3, abs=0.15)
    assert symbols.count("<->") / len(symbols) == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize("seed", range(5))
def test_cyclic_graphs_have_a_cycle_and_contexts_meet_jci(seed):
    graph = random_graph(4, contexts=3, cyclic=True, seed=seed)
    assert not graph.acyclic
    assert all(graph.holds(a.statement) for a in jci_assumptions(graph.variables, ["C1", "C2", "C3"], "123"))


@pytest.mark.parametrize("options", [{}, {"contexts": 2}, {"cyclic": True}, {"noise": "laplace"}])
def test_partial_correlations_vanish_where_the_graph_separates(options):
    separated, connected = [], []
    for seed in range(6):
        world = simulate(5, rows=20_000, seed=seed, density=1.5, **options)
        correlation = world.data.corr().to_numpy()
        x, y, given = all_statements(len(correlation))
        for a, b, mask, linked in zip(x, y, given, world.graph.connects(x, y, given, given * 0), strict=True):
            kept = [a, b, *members(int(mask))]
            precision = np.linalg.inv(correlation[np.ix_(kept, kept)])
            size = abs(precision[0, 1]) / np.sqrt(precision[0, 0] * precision[1, 1])
            (connected if linked else separated).append(size)
    assert max(separated) < 0.03 < 0.1 < np.median(connected)


def test_a_seed_fixes_the_data():
    assert simulate(seed=3).data.equals(simulate(seed=3).data)
    assert not simulate(seed=3).data.equals(simulate(seed=4).data)


def test_options_change_the_distribution():
    graph = Graph.of(["C -> A", "A -> B"])
    shifts = [sample(graph, context=["C"], strength=s).groupby("C")["A"].mean().diff()[1] for s in (0, 10)]
    assert abs(shifts[0]) < 0.2 and abs(shifts[1]) > 4.8
    assert stats.skew(sample(graph, noise="exponential", rows=20_000)["C"]) == pytest.approx(2, abs=0.3)
    linear, curved = (sample(graph, family=family, rows=50_000) for family in ("linear", "nonlinear"))
    bends = [np.abs(np.polyfit(data["A"], data["B"], 3)[:2]).max() for data in (linear, curved)]
    assert bends[0] < 0.005 < bends[1]


@pytest.mark.parametrize("seed", range(10))
def test_adaptation_hides_the_target_only_in_the_target_domain(seed):
    task = adaptation_task(3, rows=20, seed=seed)
    assert task.graph.holds("not C1 -> Y")
    assert task.data["Y"].isna().equals(task.data["C1"] == 1)
    assert task.data["Y"].fillna(task.hidden).notna().all()
    assert task.data.groupby(["C1", "C2"]).size().to_dict() == {(0, 0): 20, (0, 1): 20, (1, 0): 20}


@pytest.mark.parametrize(
    "options", [{"variables": 1}, {"variables": 65}, {"rows": 0}, {"confounding": 2}, {"noise": "pink"}, {"seed": -1}]
)
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        simulate(**options)


@pytest.mark.parametrize("cyclic", [False, True])
def test_a_randomised_variable_goes_with_its_effects_alone(cyclic):
    world = simulate(5, interventions=5, density=3, cyclic=cyclic, rows=20_000, seed=3)
    for name in world.do:
        rows = world.data[world.data[world.domain] == name].drop(columns=world.domain)
        linked = rows.corr()[name].drop(name).abs() > 0.025
        assert linked.to_dict() == {other: world.graph.holds(f"{name} ~> {other}") for other in linked.index}
