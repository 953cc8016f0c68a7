"""How well a mechanism, which is a variable given some parents, explains the means of each domain.

In each domain a mechanism keeps an intercept that it had, or takes a new one.
"""

from dataclasses import dataclass

import numpy as np

from dsep_engine.adaptation.prediction import Floats, Rows
from dsep_engine.data.thinning import evenly
from dsep_engine.prediction.moments import Moments

CHANGE = 0.25  # the prior chance that a domain changes a mechanism
PRIOR_DOMAINS = 6.0  # how many sources a prior chance is worth
# Sizes of a change, in standard deviations of the mechanism's noise, and how often each occurs. The last and commonest
# is the table's own, as its furthest domain makes one or two changes.
SIZES, SHARES = (0.3, 1.0, 3.0, 10.0, 40.0), (0.01, 0.08, 0.22, 0.025, 0.015, 0.65)
# A linear mechanism is only nearly right: its intercept seems to move a little, and more as its parents move.
WOBBLE, MISFIT = 0.02, 0.02
SHAPE = 0.25  # the weight of the evidence from curves, and from noise that is not normal
_SHAPE_ROWS = 2000


@dataclass(frozen=True)
class Mechanisms:
    """One variable under every set of parents. Arrays are indexed by the parents' mask.

    `whiten` takes a row to the mechanism's standardised noise, and `intercepts` are each domain's mean of that.
    `noise[mask, a, b]` is the variance of the difference between two domains' intercepts if nothing changed.
    `fit` is the log evidence from inside the sources.
    """

    whiten: Floats
    intercepts: Floats
    noise: Floats
    fit: Floats
    moments: Moments

    def weighed(self, masks: Rows, domain: int, intercepts: Floats, chance: Floats) -> tuple[Floats, Floats]:
        """The log density of candidate intercepts (masks x candidates x width), and the chance that each is new."""
        earlier = slice(1 if self.moments.anchored else domain)
        before, noise = self.intercepts[masks, earlier], self.noise[masks, domain, earlier]

        def density(centre: Floats, variance: Floats) -> Floats:
            squares = ((intercepts - centre[:, None]) ** 2).sum(axis=2)
            return np.exp(-(squares / variance[:, None] + centre.shape[1] * np.log(variance[:, None])) / 2)

        kept = sum(density(before[:, place], noise[:, place]) for place in range(noise.shape[1])) / noise.shape[1]
        own = max(np.sqrt(self.moments.distances.max() / 1.5), 0.5)
        moved = (density(before.mean(axis=1), noise.mean(axis=1) + size**2) for size in (*SIZES, own))
        changed = chance * sum(share * each for share, each in zip(SHARES, moved, strict=True)) + 1e-100
        either = (1 - chance) * kept + changed
        return np.log(either), changed / either

    def in_sources(self) -> tuple[Floats, Floats]:
        """The log evidence from the sources' means, and the expected number of changes among them."""
        masks = np.arange(len(self.fit))
        evidence, changes = np.zeros((2, len(masks), 1))
        for domain in range(1, self.intercepts.shape[1] - 1):
            chance = chance_of_change(CHANGE, changes, domain - 1)
            logs, changed = self.weighed(masks, domain, self.intercepts[:, [domain]], chance)
            evidence, changes = evidence + logs, changes + changed
        return evidence[:, 0], changes


def chance_of_change(prior: float, changes: Floats, occasions: int, firmness: float = PRIOR_DOMAINS) -> Floats:
    """A mechanism that the sources change is likelier to change again."""
    return (prior * firmness + changes) / (firmness + occasions)


def all_mechanisms(moments: Moments) -> list[Mechanisms]:
    """One for each node. A mask that holds the node itself has no evidence at all."""
    masks, rows = np.arange(1 << len(moments.nodes)), moments.counts[:-1].sum()
    widths = (masks[:, None] >> np.arange(len(moments.nodes)) & 1) @ [len(node) for node in moments.nodes]
    within, bends, owners = _rows(moments)
    whitens, fits = [], []
    for bit, node in enumerate(moments.nodes):
        residual = moments.residuals[:, node][masks & ~(1 << bit)]
        root = np.linalg.cholesky(residual @ moments.covariance @ residual.mT + 1e-12 * np.eye(len(node)))
        whitens.append(np.linalg.solve(root, residual))
        fit = -rows * np.log(root.diagonal(0, 1, 2)).sum(axis=1) - len(node) * widths * np.log(rows) / 2
        if moments.numeric[bit]:
            free = masks[masks >> bit & 1 == 0]
            noises = whitens[-1][free, 0].astype(np.float32) @ within.T
            noises /= noises.std(axis=1, keepdims=True) + 1e-12
            worth = min(rows, len(within))
            shares = np.maximum((noises @ bends / len(within)) ** 2 - 8 / worth, 0)
            curved = np.minimum((shares * (free[:, None] >> owners & 1)).sum(axis=1), 0.8)
            # A curve that the parents explain also bends the noise, so only the larger of the two gains counts.
            fit[free] += SHAPE * np.maximum(_shape(noises, worth), -worth / 2 * np.log1p(-curved))
        fits.append(np.where(masks >> bit & 1, -np.inf, fit))
    intercepts = [moments.means @ whiten.mT for whiten in whitens]
    # How far apart two domains' means of the parents lie. The outcome's is unknown in the target, so is left out.
    apart = np.zeros((1, len(moments.means), len(moments.means)))
    for each in (each[: 1 << bit] for bit, each in enumerate(intercepts[:-1])):
        apart = np.concatenate([apart, apart + ((each[:, :, None] - each[:, None]) ** 2).sum(axis=3)])
    noise = np.add.outer(1 / moments.counts, 1 / moments.counts) + WOBBLE**2 + apart * (1 / rows + MISFIT**2)
    noise = np.concatenate([noise, noise])
    return [Mechanisms(whitens[bit], intercepts[bit], noise, fit, moments) for bit, fit in enumerate(fits)]


def _rows(moments: Moments) -> tuple[Floats, Floats, Rows]:
    """Some source rows, centred in their domains; two standardised bends of each number; and each bend's node."""
    nodes = np.flatnonzero(moments.numeric)
    columns, centre = [moments.nodes[node][0] for node in nodes], moments.means[:-1].mean(axis=0)
    parts = []
    for sample in moments.samples[:-1]:
        standard = ((sample - centre) / np.sqrt(np.diag(moments.covariance)))[:, columns]
        part = np.hstack([sample, np.abs(standard), np.tanh(standard)])
        parts.append(part - part.mean(axis=0))
    rows = np.vstack(parts)
    within, bends = np.split(rows[evenly(np.arange(len(rows)), _SHAPE_ROWS)], [len(centre)], axis=1)
    lines = within[:, columns * 2]
    bends = bends - lines * (lines * bends).sum(axis=0) / ((lines * lines).sum(axis=0) + 1e-12)
    return within.astype(np.float32), (bends / (bends.std(axis=0) + 1e-6)).astype(np.float32), np.tile(nodes, 2)


def _shape(noises: Floats, rows: float) -> Floats:
    """What each noise gains from not being normal, which tells cause from effect (Hyvärinen 1998's negentropy)."""
    bell = np.exp(noises * noises / -2)
    skew, tails = (noises * bell).mean(axis=1), bell.mean(axis=1) - 0.5**0.5
    return np.maximum(rows * (7.4129 * skew**2 + 33.6694 * tails**2) - 3, 0)
