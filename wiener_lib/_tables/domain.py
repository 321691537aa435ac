"""Where a prior may be sampled: a user's locations, bounds and functions of location."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._core.rounding import Array
from .._core.sources import MAX_POINTS, Where, as_rows, refuse_many
from ..functionals import Functionals
from . import reading
from .labels import Axis, Labels, Positional, find, match, named, unread
from .reading import Argument, Noise


class Located(NamedTuple):
    """A user's locations or Functionals, once they have been checked."""

    where: Where
    axis: Axis  # which arguments with a value for each must follow
    domain: Domain  # which later locations must match
    name: str

    @property
    def points(self) -> Array:
        """The locations, where Functionals will not do."""
        if not isinstance(self.where, np.ndarray):
            raise TypeError(f"{self.name} is Functionals, which have no location. Pass locations.")
        return self.where

    def not_empty(self, purpose: str) -> Located:
        if len(self.where) == 0:
            raise ValueError(f"{self.name} is empty. Pass the locations {purpose}.")
        return self

    def as_default(self) -> Domain:
        """The domain in which these are the points where the error counts, and the candidates."""
        points = self.not_empty("at which the error counts").points
        return self.domain._replace(default=points, default_labels=self.axis.labels)


class Domain(NamedTuple):
    """What a prior's locations look like, as far as that is known."""

    rows: int | None = None  # if they are the row numbers of a table
    dimension: int | None = None
    labels: Labels = None  # of the coordinates
    default: Array | None = None  # the candidates, if the user names none
    default_labels: Labels = None  # of those candidates
    covariates: tuple[int, ...] = ()  # columns of a location that take no part in distances

    def locate(self, value: Any, name: str, what: str = "points") -> Located:
        """Check a user's locations or Functionals, and keep what their labels say."""
        if isinstance(value, Functionals):
            given = Argument(
                f"{name}.points", as_rows(value.points), [None, value._coordinate_labels]
            )
            checked, terms = copy(value), self.locate(given, given.name)
            checked.points, checked._coordinate_labels = terms.points, terms.domain.labels
            return Located(checked, Axis(what, len(value), value._row_labels), terms.domain, name)

        given = reading.read(value, name)
        rows, labels = given.rows if hasattr(value, "axes") else unread(given.rows), given.columns
        if self.rows is not None:
            points = reading.indices(given, name, self.rows)
            return Located(points, Axis(what, len(points), rows), self, name)
        if labels is not None and self.dimension:
            given = given.take(match(labels, self._coordinates, name, Positional.IF_MISMATCHED), 1)
        labels = named(labels)
        points, domain = reading.coordinates(given, name, self.dimension), self
        if len(points):
            domain = self._replace(dimension=as_rows(points).shape[1], labels=self.labels or labels)
        return Located(points, Axis(what, len(points), rows), domain, name)

    def locate_few(self, value: Any, name: str) -> Located:
        """As `locate`, for points whose square matrix will be factored."""
        shape = (len(value),) if isinstance(value, Functionals) else reading.shape_of(value)
        refuse_many(shape[0] if shape else 0, name)
        return self.locate(value, name)

    def read(self, value: Any, name: str) -> Where:
        """As `locate`, where nothing else refers to these locations."""
        return self.locate(value, name).where

    def box(self, bounds: Any) -> tuple[Array, Domain]:
        """A (low, high) row per dimension, and the domain. Names may run down or across."""
        if self.rows is not None or self.covariates:
            has = (
                "has covariates, which are known" if self.covariates else "is an array basis, known"
            )
            raise ValueError(
                f"bounds was given, but the prior {has} only at certain locations. Pass those "
                "that are allowed as candidates, and leave bounds out."
            )
        given = reading.read(bounds, "bounds", keys_axis=0)
        if given.cells.ndim == 2:
            across = given.axes[1]
            if across is not None and (find(self.labels or [], across) >= 0).any():
                given = given.T
            if self.labels is not None:
                given = given.along(self._coordinates, 0, Positional.IF_MISMATCHED)
        pairs = np.array(given.numbers(), ndmin=2)
        if pairs.shape != (self.dimension or len(pairs), 2):
            raise ValueError(
                f"bounds has shape {pairs.shape}. Pass one (low, high) pair for each of the "
                f"{f'{self.dimension} ' if self.dimension else ''}dimensions: [(low, high), ...]."
            )
        for low, high in pairs:
            if low > high:
                raise ValueError(
                    f"bounds has the reversed pair ({low:g}, {high:g}). Put low first."
                )
        labels = named(given.axes[0]) if given.cells.ndim == 2 else None
        return pairs, self._replace(dimension=len(pairs), labels=self.labels or labels)

    def places(self, points: Array) -> Array:
        """The columns of some locations that distances are measured in."""
        return np.delete(points, self.covariates, axis=1) if self.covariates else points

    @property
    def _coordinates(self) -> Axis:
        return Axis("coordinates", self.dimension or 0, self.labels)


@dataclass(frozen=True, eq=False)
class BasisOn:
    """A basis that knows what its coordinates are called."""

    domain: Domain
    function: Callable[[ArrayLike], Array]

    def __call__(self, x: ArrayLike) -> Array:
        return self.function(x)


def noise_at(noise: Noise, where: Where, axis: Axis | None = None) -> Array:
    """One noise variance per location, or the matrix Q if that is what was given."""
    count = len(where)
    if callable(noise):
        if not isinstance(where, np.ndarray):
            raise ValueError(
                "noise is a function of location, but Functionals have no location. "
                "Pass one variance, or one for each of them."
            )
        noise, axis = _call_noise(noise, where) if count else 0.0, None
    given, axis = reading.read(noise, "noise"), axis or Axis("points", count)
    if count > 1 and given.cells.shape == (count, count):
        return reading.second_moments(given, axis)
    values = reading.vector(given, "noise", axis, Positional.IF_MISMATCHED, one=True)
    return reading.not_negative(values, "noise")


def _call_noise(noise: Callable[[Array], ArrayLike], locations: Array) -> Any:
    """Call a function of many locations once, and a function of one location for each."""
    count, dimension = as_rows(locations).shape
    with suppress(TypeError, ValueError, IndexError):  # as a function of one location would raise
        result = noise(locations.copy())
        # Such a function may instead give one number for all, or one for each coordinate.
        suspect = np.shape(result) == () or np.shape(result) == (dimension,) != (1,)
        if not suspect or np.size(result) == count and np.size(noise(locations[:1].copy())) == 1:
            return result
    try:
        return [noise(location) for location in locations.copy()]
    except (TypeError, ValueError, IndexError) as cause:
        raise ValueError(
            f"noise failed at these locations ({cause}). It must turn an array of n locations "
            "into n variances, or one location into one."
        ) from cause


def read_basis(basis: Any, R: Any) -> tuple[reading.Basis | Array, Array, Domain]:
    """A basis that can be trusted, the matrix R in the order of its functions, and its domain."""
    shape = reading.shape_of(R)
    if shape and shape[0] > MAX_POINTS:
        raise ValueError(
            f"R is for {shape[0]:,} basis functions, and the limit is {MAX_POINTS:,} because a "
            "square matrix of that size is factored. Keep the leading ones."
        )
    table, given = reading.read([] if callable(basis) else basis, "basis"), reading.read(R, "R")
    if given.columns is not None:  # a table of one column is polars' only labelled list
        given = given.flat()
    shape = given.cells.shape
    if not shape:
        raise ValueError("R is a single number. Pass one variance per basis function.")
    if 0 in shape or shape not in (shape[:1], shape[:1] * 2):
        raise ValueError(f"R has shape {shape}. Pass an (N, N) matrix or its diagonal.")
    axis = Axis("basis functions", shape[0], named(table.columns))
    if len(shape) == 2:
        moments = reading.second_moments(given, axis)
    else:
        moments = np.diag(given.along(axis, 0, Positional.IF_MISMATCHED).numbers())
    if callable(basis):
        domain = basis.domain if isinstance(basis, BasisOn) else Domain()
        return partial(_call_basis, basis, len(moments)), moments, domain
    values, rows = _basis_rows(table, len(moments)), unread(table.rows)
    return values, moments, Domain(len(values), default=np.arange(len(values)), default_labels=rows)


def _basis_rows(rows: Any, count: int, length: int | None = None) -> Array:
    """Check a table of `count` basis functions, at `length` locations if that is known."""
    array = reading.real_array(rows, "basis")
    if array.shape[1:] != (count,) or len(array) != (length or max(len(array), 1)):
        raise ValueError(
            f"basis gives shape {array.shape}, but R is for {count} functions. It needs "
            f"a row per location and a column per function: ({length or 'n'}, {count})."
        )
    return array


def _call_basis(basis: reading.Basis, count: int, points: Array) -> Array:
    """Call a user's basis, which may overwrite its argument or return anything."""
    return _basis_rows(basis(points.copy()), count, len(points))


def call_kernel(kernel: reading.Kernel, a: Array, b: Array) -> Array:
    """Call a user's kernel likewise. A result in float32 stays so, to show how coarse it is."""
    result = kernel(as_rows(a).copy(), as_rows(b).copy())
    matrix = reading.real_array(result, "kernel's result")
    if matrix.shape != (len(a), len(b)):
        raise ValueError(
            f"kernel returned shape {matrix.shape} for {len(a)} and {len(b)} locations. It "
            "gets (n, d) and (n', d) arrays and must return (n, n'): in one dimension, use "
            "a - b.T."
        )
    return matrix.astype(np.float32) if np.asarray(result).dtype == np.float32 else matrix
