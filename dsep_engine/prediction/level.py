"""The outcome's mean in the target domain, averaged over graphs and over which mechanisms changed.

Given that one unknown, every mechanism's intercept in the target is known, and shows whether it changed.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from dsep_engine.adaptation.prediction import Floats, Rows
from dsep_engine.graphs.mixed import Graph
from dsep_engine.prediction.dags import Dags, descendants
from dsep_engine.prediction.known import Known
from dsep_engine.prediction.mechanisms import CHANGE, PRIOR_DOMAINS, Mechanisms, chance_of_change
from dsep_engine.prediction.moments import Moments

VOUCHED = 100.0  # how many sources the prior doubt is worth where there is a reference
_DAGS = 1000
_UNSEEN = 1.5  # nats that the target's rows are taken to add to a mechanism, until the level is weighed
_DENSE, _FEW_CHANGES = 0.03, 3.5
_DRAWS = 100


class Level:
    """`weights[graph, candidate]` is the posterior if the shift is sparse.

    The candidates are possible `means` of the outcome, one a row, each standing for a volume. `effects` has, for each
    graph, the mask of the features that the outcome causes.
    """

    def __init__(
        self, moments: Moments, mechanisms: Sequence[Mechanisms], means: Floats, log_volumes: Floats, known: Known
    ) -> None:
        self.moments, self.mechanisms, self.means, self.log_volumes = moments, mechanisms, means, log_volumes
        self.outcome = outcome = len(mechanisms) - 1
        self.known, self.priors = known, [*(known.changes.get(name, CHANGE) for name in moments.names), known.doubt]
        evidence, self._changes = zip(*(each.in_sources() for each in mechanisms), strict=True)
        # Mechanisms without the outcome do not depend on its level, so the target's rows can guide the draws there.
        guide, free = np.full(np.shape(evidence), _UNSEEN), np.arange(1 << outcome)
        for node in range(outcome):
            guide[node, free] = self.in_target(node, free, self.priors[node], 1)[0][:, 0]
        drawn = Dags(guide + evidence + [each.fit for each in mechanisms]).sample(_DAGS, np.random.default_rng(0))
        self.graphs, counts = np.unique(drawn, axis=0, return_counts=True)
        self.effects = descendants(self.graphs, outcome)
        bits = self.effects[:, None] >> np.arange(outcome) & 1
        against = np.maximum((1 - 2 * bits) * [known.effects.get(name, 0.0) for name in moments.names], 0)
        logs = np.log(counts) - guide[np.arange(outcome + 1), self.graphs].sum(axis=1) - against.sum(axis=1)
        self._before = np.add.outer(logs, log_volumes)
        self.weigh(np.zeros(1), np.zeros(outcome + 1))

    def weigh(self, log_factors: Floats, otherwise: Floats) -> None:
        """Take in evidence on graphs and candidates, and each node's chance of a change other than of its mean."""
        logs, self._shares, self.otherwise = self._before + log_factors, [], otherwise
        for node, prior in enumerate(self.priors):
            parents, which = np.unique(self.graphs[:, node], return_inverse=True)
            either, share = self.in_target(node, parents, max(prior, prior + (0.9 - prior) * otherwise[node]))
            logs += either[which]
            self._shares.append((share, which))
        self.weights = softmax(logs)

    def in_target(self, node: int, masks: Rows, prior: float, candidates: int | None = None) -> tuple[Floats, Floats]:
        """For each mask and candidate, the log density of the node's intercept, and the chance that it is new."""
        each, sources, firmness = self.mechanisms[node], len(self.moments.sources), PRIOR_DOMAINS
        if node == self.outcome:
            # To name a reference is to say that the outcome's mechanism there is the target's, whatever others do.
            firmness = (VOUCHED if self.moments.anchored else firmness) / self.known.openness
        chance = chance_of_change(prior, self._changes[node][masks], sources - 1, firmness).clip(1e-9, 1 - 1e-9)
        own = self.means[:candidates] @ each.whiten[masks][..., self.moments.outcome].mT
        return each.weighed(masks, sources, each.intercepts[masks, -1:] + own, chance)

    def changed(self, node: int) -> Floats:
        """For each graph and candidate, the chance that this node's intercept changed."""
        share, which = self._shares[node]
        return share[which]

    @property
    def sparse(self) -> float:
        """Where many mechanisms changed, the few that seem spared are no reason to think that the outcome's is."""
        changes = sum((self.changed(node) * self.weights).sum() for node in range(self.outcome))
        return float(1 / (1 + _DENSE * self.known.openness * np.exp(2.5 * max(0.0, changes - _FEW_CHANGES))))

    def drawn(self, target: str, shift: str, doubt: float) -> dict[Graph, float]:
        """Weighted graphs in which the shift causes what changed. It causes the outcome with the chance `doubt`."""
        rng, names = np.random.default_rng(0), (*self.moments.names, target, shift)
        cells = np.divmod(rng.choice(self.weights.size, _DRAWS, p=self.weights.ravel()), len(self.means))
        kept = np.transpose([1 - self.changed(node)[cells] for node in range(self.outcome + 1)]) * (1 - self.otherwise)
        kept[round(self.sparse * _DRAWS) :] = 0
        spared, found = kept[:, -1].clip(1e-9, 1 - 1e-9), defaultdict[Graph, float](float)
        graphs = self.graphs[cells[0]] | (rng.random(kept.shape) > kept) << self.outcome + 1
        for edge, chances, total in ((0, spared, 1 - doubt), (1, 1 - spared, doubt)):
            graphs[:, -1] = self.graphs[cells[0], -1] | edge << self.outcome + 1
            for parents, weight in zip(graphs.tolist(), total * chances / chances.sum(), strict=True):
                found[Graph(names, (*parents, 0), (0,) * len(names), sigma=False)] += weight
        return found
