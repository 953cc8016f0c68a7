"""What a given set leaves of each side: a few features of it, with all that the set predicts taken out.

Many sets are fitted at once, on the regressors of them all. So each row of an array comes with the number of its fit.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from numpy.typing import NDArray
from scipy.linalg import lapack

from dsep_engine.citests.coding import Rows
from dsep_engine.citests.linear import TOLERANCE
from dsep_engine.citests.table import Indices
from dsep_engine.data.columns import Floats

_RIDGE = 1e-8
_CLIP = 2.0  # in mean absolute residuals: 1.6 standard deviations of normal noise
_CHANCE = 12  # a link counts if its chi-square is past this
_HARMLESS, _SLIGHT = 0.2, 0.6  # and by how many standard deviations it could move a test
_STEEP = 0.02  # the share of a residual that its link explains
_REFITS = 4
_BENT = 4  # more dummies than this are fitted without a link


class Side(NamedTuple):
    """Positions among a sample's regressors. `lead` is a number on one or two scales, or else dummies and the like."""

    lead: list[int]
    shape: list[int]
    is_clipped: bool
    is_spiked: bool
    is_context: bool


class Model(NamedTuple):
    """The regressors of one set. The first `straight` are the constant and the straight parts of its `members`."""

    places: list[int]
    members: int
    straight: int


@dataclass(frozen=True)
class Features:
    """Orthonormal rows for each side, in two groups: the leading features, and the rest.

    `groups` has a row for each group, two a side, that marks its features, and `fit` is the number of each one's fit.
    `unexplained` is the share of each side's variance that the set leaves. `misfit` is the share of each group that the
    first fit left and a later one explained.
    """

    values: Rows
    products: Floats
    groups: Rows
    widths: Indices
    fit: Indices
    unexplained: Floats
    misfit: Floats


def inverse_root(matrix: Floats) -> Floats:
    """The lower triangle that turns rows with these cross-products into orthonormal ones."""
    root, failed = lapack.dpotrf(matrix, lower=True)
    if failed:  # rounding has outweighed the ridge
        return inverse_root(matrix + np.diag(1e-5 * np.diag(matrix) + 1e-30))
    return lapack.dtrtri(root, lower=True, overwrite_c=True)[0]


class Fits:
    """Least squares for each model, on rows of `values`, whose mean cross-products are `products`."""

    def __init__(self, values: Rows, products: Floats, models: list[Model], sample: Indices) -> None:
        """`sample` are the rows from which the scale of residuals is judged."""
        self.values, self.products, self.models, self.sample = values, products, models, sample
        straight = {place for model in models for place in model.places[: model.straight]}
        self.places = np.array([*sorted(straight), *sorted(set().union(*(m.places for m in models)) - straight)])
        self.basis, self.size, self.plain = values.take(self.places, axis=0), values.shape[1], len(straight)
        self.widths, self.members, self.straight = np.array([(len(m.places), m.members, m.straight) for m in models]).T
        self.local = np.empty(len(values), np.intp)
        self.local[self.places] = np.arange(len(self.places))
        self.gram = products.take(self.places, axis=0).take(self.places, axis=1) + _RIDGE * np.eye(len(self.places))
        # For each model, the weights that make orthonormal axes of the regressors.
        self.axes = np.zeros((len(models), len(self.places), self.widths.max()))
        for axes, model in zip(self.axes, models, strict=True):
            at = self.local.take(model.places)
            axes[at, : len(at)] = inverse_root(self.gram.take(at, axis=0).take(at, axis=1)).T
        flat = self.axes.reshape(len(models), -1)
        self.ranks = np.round(self.widths - _RIDGE * np.vecdot(flat, flat))

    def coordinates(self, rows: Rows, fit: Indices) -> Floats:
        """The projections of these rows, on axes in which products are sums over the data."""
        crossed = (self.basis @ rows.reshape(-1, self.size).T).T.reshape(*rows.shape[:-1], -1)
        return _each_times(crossed, self.axes, fit) / self.size**0.5

    def fitted(self, coordinates: Floats, fit: Indices, width: int | None = None) -> Rows:
        slopes = _each_times(coordinates, self.axes[:, :width].swapaxes(1, 2), fit) / self.size**0.5
        return slopes.astype(np.float32) @ self.basis[:width]

    def features(self, sides: list[Side], fits: Indices) -> Features:
        """The features of each side under its fit."""
        first = np.array([place for side in sides for place in side.lead])
        traits = [(len(s.lead), len(s.shape), s.is_clipped, s.is_spiked, s.is_context) for s in sides]
        counts, shapes, clipped, spiked, is_context = np.array(traits).T
        side, starts, clipped = np.repeat(np.arange(len(sides)), counts), np.cumsum(counts) - counts, clipped > 0
        fit = fits[side]
        crossed = self.products.take(first, axis=0).take(self.places, axis=1)
        coordinates, variance = _each_times(crossed, self.axes, fit) * self.size**0.5, self.products[first, first]
        left, index = self.values.take(first, axis=0), self.fitted(coordinates, fit)
        left -= index
        squares = np.vecdot(left, left) / self.size
        shares = squares / np.maximum(variance, 1e-30) * (variance > 1e-12)
        unexplained = np.where(clipped, np.minimum.reduceat(shares, starts), np.maximum.reduceat(shares, starts))
        scale, cap = _scales(self._sampled(left))
        pulled = squares > np.maximum(5, 0.02 * self.size / self.widths[fit]) * scale**2
        for row in np.flatnonzero(pulled & clipped[side] & (shares > TOLERANCE)):
            left[row], scale[row] = self._refitted(first[row], left[row], cap[row], self.models[fit[row]])
            index[row] = self.values[first[row]] - left[row]

        kept = np.ones(len(first), bool)
        if len(twins := starts[clipped & (counts > 1)]):
            both = (twins[:, None] + (0, 1)).ravel()
            misfit = _misfit(self._sampled(left)[both], self._sampled(index)[both], scale[both]).reshape(-1, 2)
            kept[twins + ((misfit[:, 0] <= misfit[:, 1]) & (self.members[fit[twins]] > 0))] = False
        counts, gain = np.where(clipped, 1, counts), np.zeros(len(first))
        if len(narrow := np.flatnonzero(kept & (counts[side] <= _BENT) & (self.members[fit] > 1))):
            tame = left[narrow]
            if len(wild := np.flatnonzero(pulled[narrow])):
                bound, at = 3 * _CLIP * scale[narrow[wild], None], fit[narrow[wild]]
                cut = tame[wild].clip(-bound, bound)
                tame[wild] = cut - self.fitted(self.coordinates(cut, at), at)
            bent, links, gains = self._links(tame, index[narrow], coordinates[narrow], fit[narrow])
            if len(bent := narrow[bent]):
                # A context's steep link would leave only the rows where its domains overlap. One side's fit suffices.
                links[(is_context[side[bent]] > 0) & (gains > _STEEP)] = 0
                left[bent] = tame = left[bent] - links
                gain[bent], scale[bent] = gains, _scales(self._sampled(tame))[0]
                squares[bent] = np.vecdot(tame, tame) / self.size
        # Residuals with short tails need little clipping. Nor do those of a spike, which make the scale look small.
        bounds = scale * (_CLIP + np.where(spiked[side], _CLIP, np.clip((2.2 - squares / scale**2) / 0.4, 0, 1)))

        widths = np.column_stack([counts, clipped + shapes]).ravel()
        group, at = np.repeat(np.arange(len(widths)), widths), np.cumsum(widths) - widths
        values, leads = np.empty((len(group), self.size), np.float32), np.flatnonzero(group % 2 == 0)
        rows = np.flatnonzero(kept)
        cut, sizes = clipped[side[rows]], at[1::2][clipped]
        values[leads[~cut]], bound = left[rows[~cut]], bounds[rows[cut], None].astype(np.float32)
        values[leads[cut]] = residuals = left[rows[cut]].clip(-bound, bound)
        # The square tells a change of spread best, and the absolute value is the less skewed.
        values[sizes] = np.abs(residuals, out=residuals) * (residuals / bound + 1)
        shaped = np.arange(len(group)) >= (at[1::2] + clipped)[group // 2]
        values[shaped] = self.values[[place for each in sides for place in each.shape]]
        gains = gain[rows[np.cumsum(counts) - counts]][group // 2]
        gains[leads] = gain[rows]
        return self._whitened(values, widths, fits, gains, unexplained)

    def _whitened(self, values: Rows, widths: Indices, fits: Indices, gains: Floats, unexplained: Floats) -> Features:
        group = np.repeat(np.arange(len(widths)), widths)
        fit = fits[group // 2]
        along, before = self.coordinates(values, fit), np.vecdot(values, values).astype(np.float64)
        values -= self.fitted(along, fit)
        products = (values @ values.T).astype(np.float64)
        root = inverse_root(products * (group[:, None] // 2 == group // 2) + np.diag(1e-5 * before + 1e-30))
        groups = (group == np.arange(len(widths))[:, None]).astype(np.float32)
        predicted = 1 - products.diagonal() / (np.abs(before - along[:, 0] ** 2) + 1e-30) - self.ranks[fit] / self.size
        misfit = groups @ (np.maximum(predicted, 0) + gains) / np.maximum(widths, 1)
        white = root.astype(np.float32) @ values
        return Features(white, root @ products @ root.T, groups, widths, fits.repeat(2), unexplained, misfit)

    def _sampled(self, values: Rows) -> Rows:
        return values if len(self.sample) == self.size else values.take(self.sample, axis=1)

    def _links(self, left: Rows, index: Rows, coordinates: Floats, fit: Indices) -> tuple[Indices, Rows, Floats]:
        """Which residuals follow a curve of their fit, as when a sum levels off; that curve, and its share."""
        curves, squares = _powers(index, 3), np.vecdot(left, left) + 1e-30
        along = self.coordinates(curves, fit)
        gains = _regressed(left, curves, along)[1] / squares
        bent = np.flatnonzero(gains > max(_CHANCE / self.size, _HARMLESS / self.size**0.5))
        if not len(bent):
            return bent, left[:0], gains[:0]
        curves, along, fit, strong = curves[bent], along[bent], fit[bent], gains[bent] > _SLIGHT / self.size**0.5
        if strong.any():
            # Curves in the terms distort the sum, as they stand in for the link. The straight fit does not.
            straight = np.arange(along.shape[-1]) < (self.straight[fit] * strong)[:, None]
            sums = self.fitted(coordinates[bent] * straight, fit, self.plain)
            finer = _powers(sums, min(max(self.size.bit_length() - 4, 3), 7))
            curves, along = np.hstack([curves, finer]), np.hstack([along, self.coordinates(finer, fit)])
        slopes, explained = _regressed(left[bent], curves, along)
        links = (slopes.astype(np.float32) @ curves)[:, 0] - self.fitted((slopes @ along)[:, 0], fit)
        return bent, links, explained / squares[bent]

    def _refitted(self, place: int, left: Rows, cap: float, model: Model) -> tuple[Rows, float]:
        """Where a few wild values have pulled the fit, fit again with less weight on them."""
        at, observed, scale = self.local.take(model.places), self.values[place], np.inf
        basis, gram, crossed = self.basis[at], self.gram[at][:, at], self.products[place, model.places]
        for _ in range(_REFITS):
            far = np.flatnonzero(np.abs(left) > cap)
            outer = basis.take(far, axis=1).astype(np.float64)
            dropped = outer * ((1 - np.maximum((cap / left[far]) ** 2, 1e-6)) / self.size)
            slopes = np.linalg.solve(gram - dropped @ outer.T, crossed - dropped @ observed[far])
            left, before = observed - slopes.astype(np.float32) @ basis, scale
            scale, cap = (float(found[0]) for found in _scales(self._sampled(left[None])))
            if scale > 0.9 * before:
                break
        return left, scale


def _each_times(rows: NDArray[np.floating], matrices: Floats, fit: Indices) -> Floats:
    """Each row, or block of rows, times the matrix of its fit. The fits must not fall."""
    slot = np.arange(len(fit)) - fit.searchsorted(fit)
    stack = np.zeros((len(matrices), slot.max() + 1, *rows.shape[1:]))
    stack[fit, slot] = rows
    return (stack.reshape(len(stack), -1, rows.shape[-1]) @ matrices).reshape(*stack.shape[:-1], -1)[fit, slot]


def _misfit(left: Rows, index: Rows, scale: Rows) -> Rows:
    """How much each residual follows its fit, in size or sign. It decides between a number and its tamed scale."""
    left, index = (left / scale[:, None]).clip(-2 * _CLIP, 2 * _CLIP), _squashed(index)
    trends = np.stack([index, square := index * index, square * index, np.abs(left), left], axis=1)
    trends -= trends.mean(axis=2, keepdims=True)
    squares, products = np.vecdot(trends, trends) + 1e-15, np.vecdot(trends[:, 3:, None], trends[:, None, :3])
    return (products**2 / squares[:, None, :3] / squares[:, 3:, None]).sum(axis=(1, 2))


def _squashed(index: Rows) -> Rows:
    """Fitted values, whose mean is about 0, brought smoothly between -1 and 1."""
    return index / np.sqrt(index * index + (4 * np.vecdot(index, index) / index.shape[1] + 1e-20)[:, None])


def _powers(index: Rows, degree: int) -> Rows:
    """Chebyshev's polynomials of each fitted value, from the second."""
    return chebvander(_squashed(index), degree).swapaxes(1, 2)[:, 2:]


def _regressed(left: Rows, curves: Rows, along: Floats) -> tuple[Floats, Floats]:
    """The slopes of each residual on its curves, less their parts `along` the terms, and the squares explained."""
    products = np.vecdot(curves[:, None], curves[:, :, None]).astype(np.float64)
    products += (1e-4 * products + 1e-6) * np.eye(curves.shape[1]) - along @ along.swapaxes(1, 2)
    crossed = np.vecdot(curves, left[:, None]).astype(np.float64)
    slopes = np.linalg.solve(products, crossed[..., None]).swapaxes(1, 2)
    return slopes, np.vecdot(slopes[:, 0], crossed)


def _scales(left: Rows) -> tuple[Rows, Rows]:
    """The mean absolute residual, with the largest few cut down to a cap, and that cap."""
    sizes, count = np.abs(left), left.shape[1]
    kept = count - 1 - max(count // 40, 1)
    sizes.partition(kept, axis=1)
    cap = sizes[:, kept]
    return (sizes[:, :kept].sum(axis=1) + cap * (count - kept)) / count + 1e-15, cap + np.float32(1e-15)
