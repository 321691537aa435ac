"""What a source must provide, whichever of the four kinds it is.

A callable basis and a table of basis values are in `bases`. A kernel and a covariance matrix are
in `covariances`. No other code asks which it has.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .locations import Where, units_of
from .rounding import Array
from .weights import ErrorWeights

if TYPE_CHECKING:
    from .posterior import Posterior

Rows = Array | slice | list[int]
# From a posterior and a vector to the last column of the loadings, and residual @ vector.
Follower = Callable[["Posterior", Array], tuple[Array, Array]]


class Sites:
    """Some locations or Sums, with what their source says of them, computed once."""

    def __init__(self, source: Source, where: Where) -> None:
        self.source, self.where = source, where

    def __len__(self) -> int:
        return len(self.where)

    def __getitem__(self, rows: Rows) -> Sites:
        chosen = Sites(self.source, self.where[rows])
        for name in vars(self).keys() - {"source", "where"}:
            setattr(chosen, name, getattr(self, name)[rows])
        return chosen

    @cached_property
    def modes(self) -> Array:
        """T without its column scales, so that a large table serves as it is."""
        return self.source.modes(self.where)

    @property
    def T(self) -> Array:
        """The covariance of each site with each component."""
        return self.modes * self.source.scales

    @cached_property
    def variance(self) -> Array:
        """Of each site before any sample."""
        return self.source.variance(self)

    @cached_property
    def units(self) -> Array:
        """What each site is divided by before it is compared with others."""
        return self.source.units(self)


class Explained(NamedTuple):
    """Some quantities, one a row, split into what the samples tell of them and what is left."""

    loadings: Array  # covariances with the innovations
    residual: Array  # covariances of the error with the components
    variance: Array  # of the error


class Source(ABC):
    """Turns locations, or any linear measurements, into what conditioning needs."""

    scales: Array  # one per component
    error_resolution: float  # the fraction of tr R under which a bound on J is not trusted

    def at(self, where: Where) -> Sites:
        return Sites(self, where)

    def units(self, sites: Sites) -> Array:
        return units_of(sites.where)

    # Before any sample

    @abstractmethod
    def modes(self, where: Where) -> Array: ...

    @abstractmethod
    def variance(self, sites: Sites) -> Array: ...

    @abstractmethod
    def root(self, sites: Sites) -> Array:
        """A factor B of the sites' covariance B B', each row divided by its unit."""

    @abstractmethod
    def resolution(self, sites: Sites) -> Array:
        """The standard deviation at each site that cannot be told from rounding."""

    @abstractmethod
    def rounding(self, sites: Sites, root: Array) -> tuple[Array, float]:
        """How much of each column of `root` may be rounding, and how much signal that may hide."""

    def least_variance(self, sites: Sites) -> Array:
        """The variance left at each site below which a further sample there tells nothing."""
        return self.resolution(sites) ** 2

    def components(self, sites: Sites, V: Array, whitener: Array) -> Array:
        """Their covariances with the innovations, given those of `root`'s columns in V."""
        return V[: len(self.scales)]  # the root starts with T

    # After some samples

    @abstractmethod
    def loadings(self, sites: Sites, posterior: Posterior) -> Array:
        """The covariance of each site with each innovation."""

    @abstractmethod
    def follow(self, sites: Sites) -> Follower:
        """A quick way to two parts of `explain`, for a posterior that keeps growing."""

    @abstractmethod
    def explain(self, sites: Sites, posterior: Posterior) -> Explained: ...

    @abstractmethod
    def variance_left(self, sites: Sites, posterior: Posterior) -> Array:
        """The variance of `explain`, where nothing else is needed."""

    def sharpen(self, missed: Array, weights: ErrorWeights, posterior: Posterior) -> Array:
        """Correct the signal error of each weighted direction, which was found by subtraction."""
        return np.maximum(missed, 0)


class EnsembleSource(Source):
    """A source that can stand behind a Prior: its components are uncorrelated."""

    @abstractmethod
    def aim(self, target: Where) -> tuple[EnsembleSource, ErrorWeights]:
        """The source and the weights for which J is the summed squared error of `target`."""

    @abstractmethod
    def draw_remainder(self, sites: Sites, count: int, rng: np.random.Generator) -> Array:
        """Draws of what the components miss, one a row."""

    def for_search(self, sites: Sites, m: int) -> Sites:
        """The same sites, in the form that is quickest for choosing m of them."""
        return sites
