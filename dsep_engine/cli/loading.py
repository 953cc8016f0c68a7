"""From files and options to facts and an engine. `--help` loads this file, so what is heavy loads on first use."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

import dsep_engine as dsep
from dsep_engine.cli.stopping import reading_within
from dsep_engine.values.budget import Budget
from dsep_engine.values.classes import GRAPH_CLASSES
from dsep_engine.values.errors import InputError, require_known
from dsep_engine.values.options import DataOptions, SolveOptions, TestOptions

if TYPE_CHECKING:
    from dsep_engine import Facts, Graph
    from dsep_engine.citests import Study

_READING = ("context", "variables", "alpha", "weights", "format", "names", "complete")
_SCHEDULING = ("jci", "max_given", "schedule")
_ANY_INPUT = (*_READING, *_SCHEDULING, "target", "shift", "reference", "jobs")
_DATA_ONLY = tuple(name for name in (*DataOptions.names(), *TestOptions.names()) if name not in _ANY_INPUT)
_ENGINE = ("assume", "knowledge", "evidence", "target", "shift", *SolveOptions.names())
_OUTPUT_SHARE, _OUTPUT_SECONDS = 0.1, 5.0  # of the time limit, kept for pictures and files

Settings = dict[str, Any]


def given(options: Settings, names: Sequence[str]) -> Settings:
    """Those of these options that the user set."""
    return {name: options[name] for name in names if options.get(name) is not None}


def engine_for(paths: Sequence[str], options: Settings, focus: Sequence[str] = ()) -> dsep.Engine:
    from dsep_engine.api import Engine  # before the clock starts

    # Commands that do not solve have no such option, and so no limit.
    limit = SolveOptions.among(options).time_limit if "time_limit" in options else math.inf
    budget = Budget(limit - min(limit * _OUTPUT_SHARE, _OUTPUT_SECONDS))
    with reading_within(budget):
        facts = load_facts(paths, options, focus)
    settings: Settings = given(options, _ENGINE) | {"exact": not options.get("verdicts_only"), "progress": True}
    return Engine(facts, budget=budget, **settings)


def load_facts(paths: Sequence[str], options: Settings, focus: Sequence[str] = ()) -> Facts | Study:
    """Prepare data for testing, read test results, or take a graph's separations. Adaptive tests centre on `focus`."""
    from dsep_engine import Facts, Graph, api, formats

    focus = tuple(dict.fromkeys([*focus, *given(options, ("target", "shift")).values()]))
    if options["shift"] and options["context"]:
        options = options | {"context": tuple(dict.fromkeys([*options["context"], options["shift"]]))}
    reading = DataOptions.among(options)
    contents = [formats.read_input(path, reading=reading, **given(options, _READING)) for path in paths]
    for path, content in zip(paths, contents, strict=True):
        if isinstance(content, Facts | Graph):
            if len(paths) > 1:
                raise InputError(f"{path} is not a data table. Several inputs must be data, one file for each domain.")
            _refuse(options, (*_DATA_ONLY, "evidence"), f"needs data, and {path} holds none")
            facts = _from_graph(content, options, focus) if isinstance(content, Graph) else _narrowed(content, options)
            return _with_shift(_under_reference(facts, options["reference"]), options["shift"])
    _refuse(options, ("complete", "names"), f"is for test results, and {paths[0]} is a data table")
    data = contents[0] if len(paths) == 1 else dict(zip(api.domain_labels(paths), contents, strict=True))
    from dsep_engine.citests import Study

    study = Study.of(data, reading, TestOptions.among(options | {"focus": focus, "progress": True}))
    click.echo("\n".join(study.data.notes) + "\n", err=True)
    click.get_current_context().meta["said"] = study.data.notes
    return study


def _refuse(options: Settings, names: Sequence[str], why: str) -> None:
    for name in given(options, names):
        raise InputError(f"--{name.replace('_', '-')} {why}. Leave it out.")


def _from_graph(graph: Graph, options: Settings, focus: Sequence[str]) -> Facts:
    graph = replace(graph, sigma=GRAPH_CLASSES[SolveOptions.among(options).graph].sigma)
    shift = options["shift"] or (options["context"][0] if len(options["context"] or ()) == 1 else None)
    masking = {"target": options["target"], "shift": shift} if options["target"] and shift else {}
    context = options["context"] or ([shift] if shift else [])
    facts = dsep.perfect_facts(graph, context=context, focus=focus, **masking, **given(options, _SCHEDULING))
    return replace(facts, notes=("The input is a graph, so its separations are taken as hard facts.", *facts.notes))


def _narrowed(facts: Facts, options: Settings) -> Facts:
    import numpy as np

    _refuse(options, ("schedule",), "chooses tests to run, and these have been run")
    alternatives = tuple(_narrowed(other, options) for other in facts.alternatives)
    facts = replace(facts, alternatives=alternatives, **given(options, ("jci",)))
    if (most := options["max_given"]) is None:
        return facts
    kept = facts.select(np.bitwise_count(facts.given) <= most)
    note = f"Left out the facts with more than {most} given (--max-given): {len(facts) - len(kept):,} of them."
    return replace(kept, notes=(*facts.notes, note))


def _under_reference(facts: Facts, reference: str | None) -> Facts:
    if reference is None:
        return facts
    choices = {choice.reference: choice for choice in (facts, *facts.alternatives) if choice.reference is not None}
    if not choices:
        raise InputError("--reference needs data, or facts that record a choice of reference domain. Leave it out.")
    return replace(choices[require_known(reference, choices, "reference domain")], alternatives=(), notes=facts.notes)


def _with_shift(facts: Facts, shift: str | None) -> Facts:
    if shift is None or shift in facts.context:
        return facts
    return replace(facts, context=(*facts.context, require_known(shift, facts.variables, "shift")))
