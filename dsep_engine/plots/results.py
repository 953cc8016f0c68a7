"""The picture that goes with each kind of result."""

from matplotlib.figure import Figure

from dsep_engine import plots
from dsep_engine.formats.output import FilePath
from dsep_engine.graphs.mixed import Graph
from dsep_engine.queries.answers import Answers
from dsep_engine.queries.discover import Discovery
from dsep_engine.queries.drift import Drift
from dsep_engine.queries.explain import Explanation
from dsep_engine.queries.fit import BestGraph, GraphCheck, Scored
from dsep_engine.queries.results import Shown


def paint(result: Shown, path: FilePath | None) -> Figure:
    match result:
        case Discovery():
            figure = plots.discovery(result.pag, result.answers)
        case Drift():
            figure = plots.drift(result.mechanisms)
        case Answers(answers=[_], explanations=[explanation]):
            return paint(explanation, path)
        case Answers():
            figure = plots.separating_sets(result.answers)
        case Explanation():
            sides = {"true": result.holds, "false": result.fails}
            statement = result.answer.statement
            graphs = {f"{statement}: {side}, loss {w.loss:g}": w.graph for side, w in sides.items() if w}
            figure = plots.graphs(graphs) if graphs else plots.separating_sets([result.answer])
        case GraphCheck(best=BestGraph(graph=Graph() as rival)):
            titles = f"Your graph (loss {result.loss:g})", f"The best found (loss {result.best.loss:g})"
            figure = plots.graphs(dict(zip(titles, (result.require_graph(), rival), strict=True)))
        case Scored():
            figure = plots.graphs({f"One graph with loss {result.loss:g}": result.require_graph()})
    if path is not None:
        plots.save(figure, path)
    return figure
