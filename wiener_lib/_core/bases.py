"""Sources for which f = T z exactly, so that an error is a sum of squares and nothing cancels."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .locations import Where, blocks, measure, points_of
from .rounding import (
    BASIS_RESOLUTION,
    LOCATION_RESOLUTION,
    NEARLY_KNOWN,
    RESIDUAL_ERROR_RESOLUTION,
    Array,
    row_squares,
)
from .sources import EnsembleSource, Explained, Follower, Sites
from .spectrum import Spectrum, principal_axes, standardised_spectrum
from .weights import ErrorWeights

if TYPE_CHECKING:
    from .posterior import Posterior


def basis_source(basis: Any, R: Array) -> tuple[Basis, ErrorWeights]:
    """The source for a function or a table of basis values, with the whole function's weights."""
    moments = standardised_spectrum(R, "R")
    weights = ErrorWeights(moments.values, rounding=moments.level)
    if (moments.units != 1).any():  # these are the eigenpairs of the correlations, not of R
        singular, axes = principal_axes(moments.root)
        vectors = moments.root @ axes / singular
        rounding = moments.level * row_squares((moments.units * vectors).T)
        weights = ErrorWeights(singular**2, axes, rounding)
        if len(singular) == len(R):  # with no null space to guard, R's own axes resolve more
            moments = Spectrum(singular**2, vectors, 0.0, np.ones_like(moments.units))
            weights = ErrorWeights(singular**2, rounding=rounding)
    return (BasisFunction if callable(basis) else BasisTable)(basis, moments), weights


class Basis(EnsembleSource):
    """Basis functions, with the second moments of their coefficients."""

    error_resolution = RESIDUAL_ERROR_RESOLUTION

    def __init__(self, moments: Spectrum) -> None:
        self.scales = np.sqrt(moments.values)
        self._vectors = moments.units * moments.vectors
        self._level, self._leakage = moments.level, moments.leakage

    @abstractmethod
    def _modes_at(self, points: Array) -> Array: ...

    @abstractmethod
    def _sizes(self, sites: Sites) -> tuple[Array, float, float]:
        """The basis's norm at each site, its largest norm, and the largest standard deviation."""

    def modes(self, where: Where) -> Array:
        return measure(self._modes_at, where, len(self.scales), len(self._vectors))

    def variance(self, sites: Sites) -> Array:
        return np.einsum("ij,ij,j->i", sites.modes, sites.modes, self.scales**2)

    def root(self, sites: Sites) -> Array:
        return sites.T / sites.units[:, None]

    def _value_rounding(self, largest_norm: float, largest_std: float) -> Array:
        size = largest_norm * self.scales
        if not self._level:  # an exact R may make up for basis functions in unlike units
            size = np.minimum(size, largest_std)
        return BASIS_RESOLUTION * size

    def resolution(self, sites: Sites) -> Array:
        norms, *largest = self._sizes(sites)
        least = self._value_rounding(*largest).max(initial=0)
        return sites.units * (least + norms * self._leakage.max(initial=0))

    def rounding(self, sites: Sites, root: Array) -> tuple[Array, float]:
        norms, *largest = self._sizes(sites)
        return self._value_rounding(*largest) + norms.max() * self._leakage, 0.0

    def loadings(self, sites: Sites, posterior: Posterior) -> Array:
        return sites.modes @ (self.scales[:, None] * posterior.V)

    def follow(self, sites: Sites) -> Follower:
        def newest(posterior: Posterior, vector: Array) -> tuple[Array, Array]:
            V, (loading, product) = posterior.V, np.empty((2, len(sites)))
            last, unexplained = self.scales * V[:, -1], self.scales * (vector - V @ (vector @ V))
            for block in blocks(*sites.modes.shape):  # the second product finds it in cache
                rows = sites.modes[block]
                loading[block], product[block] = rows @ last, rows @ unexplained
            return loading, product

        return newest

    def explain(self, sites: Sites, posterior: Posterior) -> Explained:
        return _project(sites.T, posterior)

    def variance_left(self, sites: Sites, posterior: Posterior) -> Array:
        return self.explain(sites, posterior).variance

    def sharpen(self, missed: Array, weights: ErrorWeights, posterior: Posterior) -> Array:
        if len(known := np.flatnonzero(missed < NEARLY_KNOWN)):
            missed[known] = row_squares(_project(weights.axes(known), posterior).residual)
        return missed

    def aim(self, target: Where) -> tuple[EnsembleSource, ErrorWeights]:
        sites = self.at(target)
        if sites.modes.size == 0:
            return self, ErrorWeights(np.empty(0), np.empty((len(self.scales), 0)))
        singular, axes = principal_axes(sites.T)
        rounding = self._level * np.sum(sites.modes**2) + np.sum(self.resolution(sites) ** 2)
        return self, ErrorWeights(singular**2, axes, float(rounding))

    def draw_remainder(self, sites: Sites, count: int, rng: np.random.Generator) -> Array:
        return np.zeros((1, len(sites)))


def _project(rows: Array, posterior: Posterior) -> Explained:
    """Gram-Schmidt against the innovations, done twice so that a tiny residual keeps its digits."""
    V, V_noise = posterior.V, posterior.V_noise
    loadings = rows @ V
    residual, passed = rows - loadings @ V.T, loadings @ V_noise.T
    correction = residual @ V - passed @ V_noise
    residual -= correction @ V.T
    passed += correction @ V_noise.T
    return Explained(loadings + correction, residual, row_squares(residual) + row_squares(passed))


class BasisTable(Basis):
    """A basis known at the rows of an array."""

    def __init__(self, rows: Array, moments: Spectrum) -> None:
        super().__init__(moments)
        self._table = rows @ self._vectors
        self._norms = np.sqrt(np.einsum("ij,ij,j->i", rows, rows, moments.units[:, 0] ** 2))
        self._variance = np.einsum("ij,ij,j->i", self._table, self._table, moments.values)
        self._largest = float(self._norms.max()), float(np.sqrt(self._variance.max()))

    def _modes_at(self, points: Array) -> Array:
        return self._table[points]

    def at(self, where: Where) -> Sites:
        sites = Sites(self, where)
        every_row = len(where) == len(self._table) and where is points_of(where)
        if every_row and np.array_equal(points_of(where), np.arange(len(where))):
            sites.modes, sites.variance = self._table, self._variance  # no second copy
        return sites

    def _sizes(self, sites: Sites) -> tuple[Array, float, float]:
        points = points_of(sites.where)
        norms = self._norms[points]
        return norms if points is sites.where else np.full(len(sites), norms.max()), *self._largest


class BasisFunction(Basis):
    """A basis that can be evaluated anywhere."""

    def __init__(self, function: Callable[[Array], Array], moments: Spectrum) -> None:
        super().__init__(moments)
        self._function = function

    def _modes_at(self, points: Array) -> Array:
        return self._function(points) @ self._vectors

    def _sizes(self, sites: Sites) -> tuple[Array, float, float]:
        points = points_of(sites.where)
        # A weighted sum may cancel to rounding, so its size is that of its terms.
        terms = sites if points is sites.where else self.at(points)
        norms = np.sqrt(row_squares(terms.modes))
        largest = float(norms.max(initial=0))
        norms = norms if terms is sites else np.full(len(sites), largest)
        return norms, largest, float(np.sqrt(terms.variance.max(initial=0)))

    def rounding(self, sites: Sites, root: Array) -> tuple[Array, float]:
        of_values, hidden = super().rounding(sites, root)
        return of_values + self._location_rounding(points_of(sites.where)), hidden

    def _location_rounding(self, points: Array) -> Array:
        """How far each column of T moves when the last two digits of the locations change.

        Nothing else tells sin(15 pi) = 5e-15 from a true value in small units.
        """
        magnitude = np.abs(points) if points.any() else np.ones_like(points)
        # Step inwards, since the basis may end at the outermost points.
        step = LOCATION_RESOLUTION * np.where(points > points.min(axis=0), -magnitude, magnitude)
        probes = np.concatenate([points, points + step, points + 2 * step])
        try:
            with np.errstate(all="ignore"):
                here, near, far = np.split(self._modes_at(probes), 3)
        except Exception:  # a basis that exists at the user's points alone may object in any way
            return np.zeros(len(self.scales))
        # The lesser of two steps is not misled by a jump.
        change = np.minimum(np.abs(near - here), np.abs(far - near))
        if not points.any():  # the origin has no scale, so the step may have been too long
            change *= np.isclose(near - here, far - near, rtol=0.1, atol=0)
        return change.max(axis=0) * self.scales
