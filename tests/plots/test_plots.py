import math
import subprocess
import sys
from itertools import combinations, permutations

import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.patches import Circle, Polygon

from dsep_engine import plots
from dsep_engine.graphs.marks import MarkedEdge, MarkedGraph
from dsep_engine.graphs.mixed import Graph
from dsep_engine.plots.canvas import ORANGE
from dsep_engine.simulate import random_graph
from dsep_engine.values.answers import Answer
from dsep_engine.values.errors import InputError
from dsep_engine.values.grammar import parse
from dsep_engine.values.statements import Ancestor, Separated


def exact(statement, confidence):
    return Answer(parse(statement), confidence, (confidence, confidence))


def texts(axes):
    return {text.get_text(): np.array(text.get_position()) for text in axes.texts}


def test_each_mark_stands_at_its_own_end():
    marked = MarkedGraph(("A", "B", "C"), (MarkedEdge("A", "B", "circle", "arrow"),), undecided=(("B", "C"),))
    axes = plots.discovery(marked, [exact("B -- A", math.inf)]).axes[0]
    places = texts(axes)
    (arrow,) = (patch.get_xy()[0] for patch in axes.patches if isinstance(patch, Polygon))
    circle = min((patch for patch in axes.patches if isinstance(patch, Circle)), key=Circle.get_radius).center
    assert [min("ABC", key=lambda name: math.dist(places[name], mark)) for mark in (circle, arrow)] == ["A", "B"]
    assert "∞" in places
    assert sorted(line.get_linestyle() for line in axes.lines) == ["-", ":"]


@pytest.mark.parametrize(("density", "seed"), [(0, 0), (2, 1), (3, 2), (3, 3), (11, 4)])
def test_no_line_or_node_touches_another_node_at_twelve_variables(density, seed):
    (axes,) = plots.graphs({"": random_graph(12, density=density, seed=seed)}).axes
    nodes = [patch for patch in axes.patches if isinstance(patch, Circle)]
    assert len(nodes) == 12
    assert all(math.dist(a.center, b.center) > 2 * a.radius for a, b in combinations(nodes, 2))
    for line in axes.lines:
        path = np.linspace(*line.get_xydata(), 200)
        assert all(np.linalg.norm(path - node.center, axis=1).min() > node.radius for node in nodes)


def test_only_the_edges_that_differ_are_coloured():
    pair = {"one": Graph.of(["A -> B", "B <-> C"]), "other": Graph.of(["C <-> B", "B -> A", "A -> C"])}
    assert [sum(line.get_color() == ORANGE for line in axes.lines) for axes in plots.graphs(pair).axes] == [1, 2]


def test_a_heat_map_reads_from_row_to_column_and_marks_estimates():
    answers = [exact("A ~> B", 4.2), Answer(Ancestor("B", "A"), -3, (-9, 1))]
    axes = plots.discovery(MarkedGraph(("A", "B"), ()), answers).axes[1]
    assert {text: tuple(place) for text, place in texts(axes).items()} == {"4.2": (1, 0), "−3*": (0, 1)}


def test_an_unknown_set_does_not_look_proved():
    answers = [Answer(Separated.pair("Y", "C"), 9, (-1, 20)), exact("Y _||_ C | X", 2)]
    (axes,) = plots.separating_sets(answers).axes
    assert list(texts(axes)) == ["proved, 2", "unknown, 9*"]
    assert len({to_hex(bar.get_facecolor()) for bar in axes.patches}) == 2


def test_names_stay_text_and_inside_the_figure():
    names = (r"$\nosuch{$", "PMA/beta2CAMP + noAlphaCD3/28", "w" * 300)
    marked = MarkedGraph(names, (MarkedEdge(*names[:2], "tail", "arrow"),))
    answers = [exact(Ancestor(*pair), -math.inf) for pair in permutations(names, 2)]
    for figure in (plots.discovery(marked, answers), plots.separating_sets(answers), plots.cactus({names[0]: []}, 1)):
        assert figure._repr_png_().startswith(b"\x89PNG")
        assert all(figure.bbox_inches.contains(*corner) for corner in figure.get_tightbbox().corners())


@pytest.mark.parametrize(("name", "start"), [("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")])
def test_save_writes_the_format_of_the_suffix(tmp_path, name, start):
    plots.save(plots.cactus({"auto": [0.1, 2]}, 3), tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_a_failed_save_leaves_the_old_file(tmp_path):
    figure, path = plots.cactus({"auto": [1]}, 1), tmp_path / "a.svg"
    path.write_text("old")
    figure.text(0, 0, r"$\nosuch$")
    with pytest.raises(ValueError, match="nosuch"):
        plots.save(figure, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    with pytest.raises(InputError, match=r"\.png"):
        plots.save(figure, tmp_path / "a.bmp")


def test_without_matplotlib_the_extra_is_named():
    code = "import sys; sys.modules['matplotlib'] = None; from dsep_engine import plots"
    assert "dsep-engine[plot]" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
