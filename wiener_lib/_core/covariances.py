"""Sources that give covariances. An error is then a difference, and has half a basis's digits."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from copy import copy
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from .._progress import warn
from .posterior import ErrorWeights
from .rounding import (
    CLIFF,
    DIFFERENCE_ERROR_RESOLUTION,
    DIFFERENCE_RESOLUTION,
    EPS,
    KERNEL_RESOLUTION,
    MARGIN,
    NEGATIVE_VARIANCE,
    Array,
    Rounding,
    row_squares,
    spectrum,
)
from .sources import (
    MAX_POINTS,
    EnsembleSource,
    Explained,
    Follower,
    Sites,
    Source,
    Sums,
    Where,
    measure,
    refuse_large,
    refuse_many,
)

if TYPE_CHECKING:
    from .posterior import Posterior

DIAGONAL_BLOCK = 64  # a kernel has no call for its diagonal, so take it from squares of this size


class Covariances(Source):
    """Whatever gives the covariance between any two sites."""

    error_resolution = DIFFERENCE_ERROR_RESOLUTION

    @abstractmethod
    def covariance(self, a: Where, b: Where) -> Array: ...

    def loadings(self, sites: Sites, posterior: Posterior) -> Array:
        return self.covariance(posterior.sites.where, sites.where).T @ posterior.whitener.T

    def follow(self, sites: Sites) -> Follower:
        known = np.empty((0, len(sites)))  # the covariances with each sample so far

        def newest(posterior: Posterior, vector: Array) -> tuple[Array, Array]:
            nonlocal known
            new = self.covariance(posterior.sites.where[len(known) :], sites.where)
            known, whitener = np.vstack([known, new]), posterior.whitener
            explained = vector @ posterior.V @ whitener @ known
            return whitener[-1] @ known, sites.modes @ (self.scales * vector) - explained

        return newest

    def explain(self, sites: Sites, posterior: Posterior) -> Explained:
        loadings = self.loadings(sites, posterior)
        residual = sites.T
        residual -= loadings @ posterior.V.T
        return Explained(loadings, residual, sites.variance - row_squares(loadings))


class Kernel(Covariances, EnsembleSource):
    """A covariance function. Its components are the principal axes of what is to be estimated."""

    def __init__(self, function: Callable[[Array, Array], Array]) -> None:
        self._function = function
        self._precision, self._largest_std = EPS, 0.0
        # What J sums over, and with what weights, if the components miss too much of it.
        self._scored: tuple[Where, Array] | None = None
        # The eigenvalues of the kernel's matrix at `_points`, if the components are its own axes.
        self._own_values: Array | None = None

    def over(self, points: Array, mass: Array) -> tuple[Kernel, ErrorWeights]:
        """The source and the weights for which J is the error at `points`, weighted by `mass`."""
        source, root = copy(self), np.sqrt(mass)
        gram = self._evaluate(points, points)
        source._largest_std = float(np.sqrt(np.abs(np.diag(gram)).max()))
        values, vectors, level, _ = spectrum(
            root[:, None] * gram * root, "kernel's matrix at points"
        )
        # Errors of relative size e in the kernel move these eigenvalues by about e * sensitivity.
        sensitivity = values.sum() / np.sqrt(len(points))
        if self._function(points[:1], points[:1]).dtype == np.float32:
            source._precision = float(np.finfo(np.float32).eps)
        if level > len(points) * EPS * values.max(initial=0):  # the kernel's rounding is coarser
            source._precision = max(source._precision, level / sensitivity)
        source._own_values = None if np.ptp(mass) else values / mass[0]
        if _has_cliff(values, mass @ np.diag(gram)):
            source._scored = points, mass
            warn(
                f"kernel has a part, such as a constant or a trend, over {1 / CLIFF:.0e} times the "
                "rest, so rounding hides the smaller eigenvalues and select may choose poorly. "
                "Centre and scale the inputs, or lower that part to about 1e6 times the rest.",
                RuntimeWarning,
            )
        return source._with_axes(points, root[:, None] * vectors, values, sensitivity, level)

    def aim(self, target: Where) -> tuple[EnsembleSource, ErrorWeights]:
        assert isinstance(target, Sums)
        refuse_many(len(target), "target")
        gram = self.covariance(target, target)
        values, vectors = np.linalg.eigh((gram + gram.T) / 2)
        # A weighted sum may cancel, so its rounding follows the size of its terms.
        terms = target.weights**2 @ self.at(target.points).variance
        sensitivity = np.abs(terms).sum() / np.sqrt(len(target))
        self._refuse_negative(values[0], max(values[-1], sensitivity))
        keep = np.flatnonzero(values > max(len(values) * EPS * values[-1], -values[0]))[::-1]
        axes = target.weights.T @ vectors[:, keep]
        level = len(values) * EPS * abs(values[-1])
        source = copy(self)
        source._own_values = None
        source._scored = self._scored and (target, np.ones(len(target)))
        return source._with_axes(target.points, axes, values[keep], sensitivity, level)

    def _with_axes(
        self, points: Array, axes: Array, values: Array, sensitivity: float, level: float
    ) -> tuple[Kernel, ErrorWeights]:
        """Make component k the weighted sum axes[:, k] @ f(points), of variance values[k]."""
        # An eigenvalue that rounding left too small would make its mode too large away from the
        # points, and the remainder negative. Rounding them up keeps their sum equal to the kernel.
        added = max(self._precision * sensitivity, MARGIN / 2 * EPS * values.max(initial=0))
        values = values + added
        self._points, self._extension, self.scales = points, axes / values, np.sqrt(values)
        return self, ErrorWeights(values, rounding=level + 2 * len(values) * added)

    def _evaluate(self, a: Array, b: Array) -> Array:
        if len(a) == 0 or len(b) == 0:
            return np.zeros((len(a), len(b)))
        return self._function(a, b).astype(float, copy=False)

    def covariance(self, a: Where, b: Where) -> Array:
        if isinstance(a, Sums):
            return measure(partial(self.covariance, b=b), a, len(b), len(b))
        if isinstance(b, Sums):
            return measure(partial(self._evaluate, b=a), b, len(a), len(a)).T
        return self._evaluate(a, b)

    def modes(self, where: Where) -> Array:
        if (
            self._own_values is not None
            and not isinstance(where, Sums)
            and np.array_equal(where, self._points)
        ):
            return self._extension * self._own_values

        def at_points(points: Array) -> Array:
            return self._evaluate(points, self._points) @ self._extension

        return measure(at_points, where, len(self.scales), len(self._points))

    def variance(self, sites: Sites) -> Array:
        if isinstance(rows := sites.where, Sums):
            refuse_large(len(rows.points), len(rows.points), "The kernel at the points")
            return np.einsum("ij,ij->i", self.covariance(rows, rows.points), rows.weights)
        parts = np.array_split(rows, 1 + len(rows) // DIAGONAL_BLOCK)
        return np.concatenate([np.diag(self._evaluate(part, part)) for part in parts])

    def _largest_variance(self, sites: Sites) -> float:
        """Among the sites in their own units, and the terms that they are summed from."""
        largest = (sites.variance / sites.units**2).max(initial=0)
        if isinstance(sites.where, Sums):
            largest = max(largest, self.at(sites.where.points).variance.max())
        return float(largest)

    def root(self, sites: Sites) -> Array:
        T = sites.T / sites.units[:, None]
        if len(sites) == 0:
            return T
        largest = self._largest_variance(sites)  # first, since it refuses too many points
        gram = self.covariance(sites.where, sites.where) / np.outer(sites.units, sites.units)
        values, vectors = np.linalg.eigh(gram - T @ T.T)
        scale = max(np.abs(gram).max(), largest)
        self._refuse_negative(values[0], scale)
        keep = np.flatnonzero(values > self._precision * scale)[::-1]
        return np.hstack([T, vectors[:, keep] * np.sqrt(values[keep])])

    def _least_std(self, sites: Sites) -> float:
        variance = MARGIN * self._precision * np.sqrt(len(sites)) * self._largest_variance(sites)
        return float(np.sqrt(variance) + KERNEL_RESOLUTION * self._largest_std)

    def rounding(self, sites: Sites, *, probe: bool = False) -> Rounding:
        least = self._least_std(sites)
        return _rounding_of_differences(sites, least * sites.units, least)

    def signal_error(
        self, missed: Array, noise_error: float, weights: ErrorWeights, posterior: Posterior
    ) -> float:
        if self._scored is None:
            return super().signal_error(missed, noise_error, weights, posterior)
        where, mass = self._scored
        return max(float(mass @ posterior.variance(self.at(where))) - noise_error, 0.0)

    def variance_left(self, sites: Sites, posterior: Posterior) -> Array:
        left = sites.variance - row_squares(self.loadings(sites, posterior))
        self._refuse_negative((left / sites.units**2).min(initial=0), self._largest_variance(sites))
        return left

    def _refuse_negative(self, least: float, scale: float) -> None:
        """Catch a kernel that passed at the prior's points and fails elsewhere."""
        if least < -NEGATIVE_VARIANCE * max(scale, self._largest_std**2):
            raise ValueError(
                "kernel is not positive semidefinite at these locations: it implies a variance of "
                f"{least:.3g}. Use a kernel that is a valid covariance wherever it is evaluated."
            )

    def draw_remainder(self, sites: Sites, count: int, rng: np.random.Generator) -> Array:
        refuse_many(len(sites), "t")
        # Smallest first: the order decides which functions a seed gives.
        root = self.root(sites)[:, len(self.scales) :][:, ::-1] * sites.units[:, None]
        return rng.standard_normal((count, root.shape[1])) @ root.T

    def for_search(self, sites: Sites, m: int) -> Sites:
        refuse_large(len(sites), m, "m points among these candidates")
        if not isinstance(sites.where, Sums) or len(sites) > MAX_POINTS:
            return sites
        least = self._least_std(sites[:1]) * sites.units  # what a lone sample resolves
        # A covariance of two Sums is a long sum, so find them all once.
        gram = self.covariance(sites.where, sites.where)
        source = CovarianceMatrix(gram, sites.modes, self.scales, least)
        return source.at(np.arange(len(sites)))


class CovarianceMatrix(Covariances):
    """A matrix over numbered sites. It needs no eigenvectors: the components may be correlated."""

    def __init__(
        self,
        matrix: Array,
        modes: Array | None = None,
        scales: Array | None = None,
        least_std: Array | None = None,
    ) -> None:
        """Without `modes` there are no components: samples can be learned from but not scored."""
        self._matrix = matrix
        self._modes = matrix[:, :0] if modes is None else modes
        self.scales = np.empty(0) if scales is None else scales
        self._least_std = np.zeros(len(matrix)) if least_std is None else least_std

    @classmethod
    def scored(
        cls, matrix: Array, weights: Array | None, target: Array | None
    ) -> tuple[CovarianceMatrix, ErrorWeights]:
        """The source and the weights for the error at every site, or in the rows of `target`."""
        modes = matrix if target is None else matrix @ target.T
        variance = np.diag(matrix) if target is None else np.einsum("ij,ji->i", target, modes)
        variance = np.maximum(variance, 0)
        scales = np.divide(1, np.sqrt(variance), out=np.zeros(len(variance)), where=variance > 0)
        values = variance if weights is None else weights * variance
        rounding = MARGIN * EPS * float(values.sum())
        return cls(matrix, modes, scales), ErrorWeights(values, None, rounding, principal=False)

    def covariance(self, a: Where, b: Where) -> Array:
        assert isinstance(a, np.ndarray)
        return np.take(self._matrix[a], np.asarray(b), axis=1)

    def modes(self, where: Where) -> Array:
        every_row = np.array_equal(np.asarray(where), np.arange(len(self._modes)))
        return self._modes if every_row else self._modes[np.asarray(where)]

    def variance(self, sites: Sites) -> Array:
        return np.diag(self._matrix)[np.asarray(sites.where)]

    def units(self, sites: Sites) -> Array:
        return np.sqrt(np.where(sites.variance > 0, sites.variance, 1))

    def root(self, sites: Sites) -> Array:
        least = self.rounding(sites).std
        scale = (sites.variance > least**2) / sites.units
        values, vectors = np.linalg.eigh(
            scale[:, None] * self.covariance(sites.where, sites.where) * scale
        )
        keep = values > row_squares(vectors.T * (least * scale)) + EPS
        return vectors[:, keep] * np.sqrt(values[keep])

    def rounding(self, sites: Sites, *, probe: bool = False) -> Rounding:
        own = np.sqrt(DIFFERENCE_RESOLUTION * np.abs(sites.variance))
        std = own + self._least_std[np.asarray(sites.where)]
        return _rounding_of_differences(sites, std, DIFFERENCE_RESOLUTION**0.5)

    def components(self, sites: Sites, V: Array, whitener: Array) -> Array:
        return (whitener @ sites.T).T


def _rounding_of_differences(sites: Sites, std: Array, hidden: float) -> Rounding:
    return Rounding(std, std**2 + DIFFERENCE_RESOLUTION * sites.variance, np.empty(0), hidden)


def _has_cliff(values: Array, total: float) -> bool:
    """Whether some leading eigenvalues dwarf the rest of `total`, which is yet no rounding."""
    rest = total - np.cumsum(values)
    return bool(np.any((rest > MARGIN**2 * EPS * total) & (rest < CLIFF * values)))
