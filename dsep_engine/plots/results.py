"""The picture that goes with each kind of result. As in a template, a result is known by its attributes."""

from typing import Any

from matplotlib.figure import Figure

from dsep_engine import plots
from dsep_engine.formats.output import FilePath
from dsep_engine.values.errors import InputError


def paint(result: Any, path: FilePath | None) -> Figure:
    match result.template:
        case "discovery" if result.is_long or "survey" in result.basis.strategies:
            figure = plots.overview(result.pag, result.guesses, result.basis.context)
        case "discovery":
            figure = plots.discovery(result.pag, result.answers)
        case "drift":
            figure = plots.drift(result.mechanisms)
        case "answers" | "sets" if len(result) == len(result.explanations) == 1:
            return paint(result.explanations[0], path)
        case "answers" | "sets" | "relatives":
            figure = plots.separating_sets(result.answers)
        case "explanation":
            sides = {"true": result.holds, "false": result.fails}
            graphs = {f"{result.answer.statement}: {side}, loss {w.loss:g}": w.graph for side, w in sides.items() if w}
            figure = plots.graphs(graphs) if graphs else plots.separating_sets([result.answer])
        case "check" if result.best.graph:
            own, best = f"Your graph (loss {result.loss:g})", f"The best found (loss {result.best.loss:g})"
            figure = plots.graphs({own: result.require_graph(), best: result.best.graph})
        case "check" | "fit":
            figure = plots.graphs({f"One graph with loss {result.loss:g}": result.require_graph()})
        case "bench":
            traces = {f"{run.case}, {run.solver}": run.trace for run in result.unfinished}
            figure = plots.cactus(result.times, len(result.grouped("case")), traces)
        case _:
            raise InputError("this result has no picture.")
    if path is not None:
        plots.save(figure, path)
    return figure
