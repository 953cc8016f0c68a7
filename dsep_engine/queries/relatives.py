"""The certain and the possible parents, ancestors and Markov blanket of a variable."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from dsep_engine.queries.answers import Answers
from dsep_engine.queries.choice import survey_for
from dsep_engine.queries.ensemble import Ensemble
from dsep_engine.queries.ensembles import Ensembles
from dsep_engine.values.answers import Answer
from dsep_engine.values.budget import Budget
from dsep_engine.values.errors import require_known
from dsep_engine.values.statements import Ancestor, Edge, Separated, Statement

_KINDS = ("parents", "ancestors", "blanket")


class Members(NamedTuple):
    """`certain` members are proved. `possible` ones are not refuted, so they include the certain ones."""

    certain: tuple[str, ...]
    possible: tuple[str, ...]


@dataclass(frozen=True, repr=False, kw_only=True)
class Relatives(Answers[Answer]):
    variable: str
    parents: Members
    ancestors: Members
    blanket: Members

    template = "relatives"
    JSON = ("variable", *_KINDS)


def relatives(ensembles: Ensembles, variable: str, budget: Budget) -> Relatives:
    def wording(names: Sequence[str], shared: Sequence[str]) -> list[Statement]:
        others = [name for name in shared if name != variable]
        blanket = [~Separated.pair(x, variable, (z for z in names if z not in (x, variable))) for x in others]
        return [*(kind(x, variable) for kind in (Edge, Ancestor) for x in others), *blanket]

    survey = survey_for(ensembles, budget, lambda names: wording(names, names))
    source = survey or ensembles.started(budget)
    require_known(variable, names := source.variables)
    others = [name for name in names if name != variable]
    if isinstance(source, Ensemble):
        answers = source.answer_each([wording(choice.variables, names) for choice in source.choices], budget)
    else:
        answers = [source.answer(kind(x, variable)) for kind in (Edge, Ancestor) for x in others]
        answers += source.blanket(variable, dict(zip(others, wording(names, names)[len(answers) :], strict=True)))

    def members(group: int) -> Members:
        verdicts = dict(zip(others, (answer.verdict for answer in answers[group * len(others) :]), strict=False))
        certain = tuple(name for name in others if verdicts[name] == "proved")
        return Members(certain, tuple(name for name in others if verdicts[name] != "refuted"))

    found: dict[str, Any] = {kind: members(group) for group, kind in enumerate(_KINDS)}
    return Relatives(answers=answers, variable=variable, basis=source.basis(), **found)
