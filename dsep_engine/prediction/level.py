"""The outcome's mean in the target domain, averaged over graphs and over which mechanisms changed.

Given that one unknown, every mechanism's intercept in the target is known, and shows whether it changed.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

from dsep_engine.data.columns import Floats
from dsep_engine.prediction.dags import Dags, descendants
from dsep_engine.prediction.mechanisms import CHANGE, PRIOR_DOMAINS, Mechanisms, chance_of_change, log_normal
from dsep_engine.prediction.moments import Moments
from dsep_engine.prediction.task import Rows

DOUBT, CLASS_DOUBT = 0.07, 0.25  # new class shares are a common shift
_TEMPER = 0.35  # a shift in one hidden cause looks dense too, so evidence of density counts only in part
_SAMPLES = 600
_FEW_CHANGES = 3.5
_DENSE_SIZES = np.geomspace(0.1, 30, 16)
# The prior chances that shifts are sparse in all domains, sparse in the sources alone, and dense in all.
WORLDS = np.array([0.8, 0.08, 0.12])
VOUCHED = 100.0  # how many sources the prior doubt is worth where there is a reference


@dataclass(frozen=True)
class Candidates:
    """Possible means of the outcome, one a row, and the log of the volume that each stands for."""

    means: Floats
    log_volumes: Floats


@dataclass(frozen=True)
class Known:
    """What is believed before the target's rows are weighed.

    `doubt` is the chance that the shift acts on the outcome, and `changes` the same for features. `effects` are the
    log odds that the outcome causes a feature. `anchor` is a set that is proved to separate the outcome from the shift.
    """

    doubt: float
    changes: Mapping[str, float] = field(default_factory=dict)
    effects: Mapping[str, float] = field(default_factory=dict)
    anchor: tuple[str, ...] | None = None

    @property
    def openness(self) -> float:
        """How far a dense shift, which acts on the outcome too, is allowed for: less if the user doubts that less."""
        return min(1.0, self.doubt / DOUBT)


class Level:
    """`weights[dag, candidate]` is the posterior if the shift is sparse, and `sparse` the chance of that."""

    def __init__(
        self, moments: Moments, mechanisms: Sequence[Mechanisms], candidates: Candidates, known: Known
    ) -> None:
        self.moments, self.mechanisms, self.candidates = moments, mechanisms, candidates
        masks, outcome = np.arange(len(mechanisms[0].fit)), len(mechanisms) - 1
        evidence, self._changes = np.swapaxes([each.in_sources() for each in mechanisms], 0, 1)
        fits = np.array([each.fit for each in mechanisms])
        # Mechanisms without the outcome are weighed in the sampling, and the others afterwards.
        self._priors = [*(known.changes.get(name, CHANGE) for name in moments.names), known.doubt]
        # To name a reference is to say that the outcome's mechanism there is the target's, whatever other sources do.
        self._firmness = (VOUCHED if moments.anchored else PRIOR_DOMAINS) / known.openness
        free = masks[: 1 << outcome]
        scores = fits + evidence
        in_sources = Dags(scores).log_total
        for node in range(outcome):
            scores[node, free] += np.logaddexp(*self.in_target(node, free, slice(1)))[:, 0]
        proposal = Dags(scores)
        self.dags, counts = np.unique(proposal.sample(_SAMPLES, np.random.default_rng(0)), axis=0, return_counts=True)
        self._log_weights = np.add.outer(np.log(counts / _SAMPLES), candidates.log_volumes)
        self._shares = []
        for node in range(len(mechanisms)):
            parents, which = np.unique(self.dags[:, node], return_inverse=True)
            late = (parents >> outcome > 0) | (node == outcome)
            either, share = np.zeros((2, len(parents), len(candidates.means)))
            kept, changed = self.in_target(node, parents[late], slice(None))
            either[late] = np.logaddexp(kept, changed)
            share[late] = np.exp(changed - either[late])
            kept, changed = self.in_target(node, parents[~late], slice(1))
            share[~late] = np.exp(changed - np.logaddexp(kept, changed))
            self._log_weights += either[which]
            self._shares.append((share, which))
        dense_sources, dense_target = self._dense()
        worlds = [proposal.log_total, in_sources + dense_target, Dags(fits).log_total + dense_sources + dense_target]
        self._worlds = np.array(worlds)
        self._log_priors = np.log(WORLDS * [1, known.openness, known.openness])
        self.weights = normalised(self._log_weights)
        if known.effects:
            bits = self.effects[:, None] >> np.arange(outcome) & 1
            against = (1 - 2 * bits) * [known.effects.get(name, 0.0) for name in moments.names]
            before = _log_sum(self._log_weights)
            self.weigh(-np.maximum(against, 0).sum(axis=1, keepdims=True))
            self._worlds[0] += before - _log_sum(self._log_weights)  # a graph's direction says nothing on sparsity

    @property
    def sparse(self) -> float:
        # Where many mechanisms changed, the few that seem spared are no reason to think that the outcome's is.
        many = max(0.0, self.chances()[:-1].sum() - _FEW_CHANGES)
        against = self._worlds - self._worlds[0] - np.array([0, 1, 1]) * _log_sum(self._log_weights)
        evidence = np.minimum(against, _TEMPER * against)
        return float(normalised(evidence + self._log_priors - [2.5 * many, 0, 0])[0])

    def weigh(self, log_factors: Floats) -> None:
        """Take in further evidence on the DAGs and candidates, against a dense shift."""
        self._log_weights = self._log_weights + log_factors
        self.weights = normalised(self._log_weights)

    def chances(self) -> Floats:
        """For each node, the chance that its mechanism changed, if the shift is sparse."""
        return np.array([(self.changed(node) * self.weights).sum() for node in range(len(self.mechanisms))])

    def kinds(self, otherwise: Floats) -> dict[str, float]:
        """The chance of each kind of shift, if it is sparse. `otherwise` is each node's of a change but of its mean."""
        outcome, bits = len(self.mechanisms) - 1, range(len(self.mechanisms))
        kept = [(1 - self.changed(node)) * (1 - otherwise[node]) for node in bits]

        def spared(nodes: NDArray[np.bool_]) -> Floats:
            return reduce(np.multiply, (np.where(nodes[:, [node]], kept[node], 1) for node in bits))

        causes = np.column_stack([descendants(self.dags, node) >> outcome > 0 for node in bits])
        features, children = spared(np.array([bits]) < outcome), spared(self.dags >> outcome > 0)
        chances = {
            "none": kept[-1] * features,
            "covariate": kept[-1] * (children - features),
            "target": (1 - kept[-1]) * features * (self.dags[:, -1:] == 0),
            "conditional": kept[-1] * spared(causes) * (1 - children),
        }
        return {kind: float((self.weights * chance).sum()) for kind, chance in chances.items()}

    def changed(self, node: int) -> Floats:
        """For each DAG and candidate, the chance that this node's mechanism changed."""
        share, which = self._shares[node]
        return share[which]

    @cached_property
    def effects(self) -> Rows:
        """For each DAG, the mask of the features that the outcome causes."""
        return descendants(self.dags, len(self.mechanisms) - 1)

    def _intercepts(self, node: int, masks: Rows, which: slice) -> Floats:
        each = self.mechanisms[node]
        return (
            each.intercepts[masks, -1:]
            + self.candidates.means[which] @ each.whiten[masks][..., self.moments.outcome].mT
        )

    def in_target(self, node: int, masks: Rows, which: slice) -> tuple[Floats, Floats]:
        sources = len(self.moments.sources)
        firmness = self._firmness if node == len(self.mechanisms) - 1 else PRIOR_DOMAINS
        chance = chance_of_change(self._priors[node], self._changes[node, masks, None], sources - 1, firmness)
        chance = chance.clip(1e-9, 1 - 1e-9)
        kept, changed = self.mechanisms[node].log_densities(masks, sources, self._intercepts(node, masks, which))
        return kept + np.log1p(-chance), changed + np.log(chance)

    def _dense(self) -> tuple[float, float]:
        """The log evidence from the sources' means and from the target's, if each domain moves every mechanism."""
        chain = [each.intercepts[(1 << node) - 1] for node, each in enumerate(self.mechanisms)]
        evidence = []
        for domain in range(1, len(self.moments.means)):
            is_target = domain == len(self.moments.sources)
            points, earlier = (
                np.hstack(chain[:-1] if is_target else chain),
                slice(1 if self.moments.anchored else domain),
            )
            squares = ((points[domain] - points[earlier].mean(axis=0)) ** 2).sum()
            noise = 1 / self.moments.counts[domain] + np.mean(1 / self.moments.counts[earlier])
            evidence.append(_log_sum(log_normal(squares, _DENSE_SIZES**2 + noise, points.shape[1])))
        evidence = [each - np.log(len(_DENSE_SIZES)) for each in evidence]
        # The outcome's mean is integrated out, which leaves the volume of a unit of its standardised noise.
        unit = self.mechanisms[-1].whiten[(1 << len(chain) - 1) - 1][:, self.moments.outcome]
        return sum(evidence[:-1]), evidence[-1] + len(unit) * np.log(2 * np.pi) / 2 - np.linalg.slogdet(unit)[1]


def _log_sum(logs: Floats) -> float:
    return float(logs.max() + np.log(np.exp(logs - logs.max()).sum()))


def normalised(logs: Floats) -> Floats:
    weights = np.exp(logs - logs.max())
    return weights / weights.sum()
