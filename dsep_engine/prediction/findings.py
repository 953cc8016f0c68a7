"""What shifted: the engine's verdict on each claim, and a chance that agrees with it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dsep_engine.graphs.mixed import Graph
from dsep_engine.prediction.proofs import Claim, Proofs, questions
from dsep_engine.values.answers import Answer

_SAY = (0.5, 0.2)  # of the tests, which allow for confounders; less if they leave features out
_TOO_FEW = 0.01  # of the graphs' weight, to estimate from


@dataclass(frozen=True)
class Finding:
    """A claim about the shift: the engine's `answer` from the tests, and an `estimate` of its chance."""

    name: str
    answer: Answer | None
    estimate: float | None

    @property
    def verdict(self) -> str:
        return "" if self.answer is None else self.answer.verdict

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, **({} if self.answer is None else self.answer.to_dict()), "estimate": self.estimate}


def findings(proofs: Proofs, graphs: Mapping[Graph, float]) -> dict[Claim, Finding]:
    """Likeliest first. A settled claim has the engine's probability; an open one mixes it with its share of `graphs`.

    Their last variables are the outcome and the shift. Those that deny a verdict are left out, firmest verdict first.
    """
    answers, weights, holds = proofs.answers, np.array([*graphs.values()]), {}
    if graphs:
        *features, target, shift = next(iter(graphs)).variables
        asked = questions(target, shift, features, ()).items()
        holds = {claim: np.array([graph.holds(statement) for graph in graphs]) for claim, statement in asked}
    settled = {claim for claim, answer in answers.items() if answer.verdict in ("proved", "refuted")}
    for claim in sorted(settled & {*holds}, key=lambda claim: (-abs(answers[claim].confidence), claim)):
        agreeing = weights * (holds[claim] == (answers[claim].verdict == "proved"))
        if agreeing.sum() > _TOO_FEW * weights.sum():
            weights = agreeing
    chances = {claim: each.probability if graphs or claim in settled else None for claim, each in answers.items()}
    for claim in (claim for claim in holds if claim not in settled):
        share, tested = float(np.average(holds[claim], weights=weights)), chances.get(claim)
        chances[claim] = round(share if tested is None else share + _SAY[proofs.partial] * (tested - share), 3)
    order = sorted(chances, key=lambda claim: -(chances[claim] or 0.0))
    return {claim: Finding(claim[1], answers.get(claim), chances[claim]) for claim in order}
