"""Estimate R from past rows: their moments, and a family of covariances built on them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from .._core.rounding import LEAST_NOISE, Array, row_squares
from .columns import different_columns
from .gaps import fill

FILL_LENGTH = 1 / 8  # of the kernel that EM shrinks towards
FILL_LENGTH_WITHOUT_PLACES = 1 / 2
STRIP = 2**15  # numbers of R made at once; blocks takes too many rows to save memory


class Setting(NamedTuple):
    """One member of the family, as :func:`plan_sampling` describes it."""

    modes: int = 0  # k: this many leading modes of the sample covariance are trusted in full
    rest: float = 1  # a: the weight of the other modes
    smooth: float = 0  # b: the weight of the Matérn kernel
    noise: float = 0.01  # c: the weight of the noise
    length: float = 1 / 4  # the kernel's length


class Covariance(NamedTuple):
    """Some rows of an estimate of R, which includes the noise."""

    points: Array
    rows: Array  # R[points, :]
    variance: Array  # the diagonal of R
    noise: Array  # the part of that diagonal that only a column's copies share
    source: Array  # as in Moments

    def first(self, count: int) -> "Covariance":
        return self._replace(points=self.points[:count], rows=self.rows[:count])

    def reading_noise(self, instrument: Array) -> Array:
        """The variance to add to each reading: the instrument's, and what keeps R invertible."""
        source = self.source[self.points]
        repeats = np.tril(source[:, None] == source, -1).any(axis=1)
        # A second copy of a column need not read just as the first does, nor a constant as it did.
        return instrument[self.points] + repeats * self.noise[self.points] + (source < 0)


@dataclass(frozen=True, eq=False)
class Moments:
    """The mean and the sample covariance S of some rows, without an n x n matrix."""

    mean: Array  # NaN for a column with too few values
    factor: Array  # S = factor @ factor.T, a column per mode of the correlations, largest first
    source: Array  # equal for identical columns, and -1 for those that do not vary
    places: Array | None  # the columns' coordinates, in a box with a diagonal of 1
    doubt: Array  # the variance that a column's gaps add to the estimate of its mean

    def subset(self, columns: Array) -> "Moments":
        parts = {name: part[columns] for name, part in vars(self).items() if part is not None}
        return replace(self, **parts)

    def family(self, points: Array) -> Callable[[Setting], Covariance]:
        """Return the function from a setting to its estimate of R at these points."""
        factor, copies = self.factor, np.nonzero(self.source[points, None] == self.source)
        sample, variance = factor[points] @ factor.T, row_squares(factor)

        if self.places is None:
            std = np.sqrt(np.where(variance > 0, variance, 1))
            distance = _unlikeness(sample / std[points, None] / std)
            distance[copies] = 0
        else:
            distance = cdist(self.places[points], self.places)

        # A search changes one thing at a time, so most parts can be used again.
        @lru_cache(maxsize=4)
        def split(modes: int) -> tuple[Array, Array]:
            kept = factor[:, :modes]
            return kept[points] @ kept.T, np.maximum(variance - row_squares(kept), 0)

        @lru_cache(maxsize=4)
        def kernel(length: float) -> Array:
            return _matern(distance, length)

        def estimate(setting: Setting) -> Covariance:
            leading, left_over = split(setting.modes)
            noise = setting.noise * left_over + LEAST_NOISE * variance
            rows = setting.rest * sample
            if setting.modes:
                rows += (1 - setting.rest) * leading
            if setting.smooth:
                root = np.sqrt(setting.smooth * left_over)
                smooth = kernel(setting.length) * root
                smooth *= root[points, None]
                rows += smooth
            rows[copies] += noise[copies[1]]
            diagonal = variance + (setting.rest - 1 + setting.smooth) * left_over + noise
            return Covariance(points, rows, diagonal, noise, self.source)

        return estimate

    def matrix(self, setting: Setting) -> Array:
        """The whole estimate of R. Its parts are each as large, so it is made a strip at a time."""
        n = len(self.source)
        R = np.empty((n, n))
        for points in np.array_split(np.arange(n), 1 + n * n // STRIP):
            R[points] = self.family(points)(setting).rows
        return R


def _matern(distance: Array, length: float) -> Array:
    """The Matérn correlation of smoothness 3/2."""
    d = distance * (-np.sqrt(3) / length)
    correlation = np.exp(d)
    correlation *= np.subtract(1, d, out=d)
    return correlation


def _unlikeness(correlation: Array) -> Array:
    """The distance between columns that have no coordinates."""
    return np.sqrt(np.maximum(1 - correlation, 0))


def moments(rows: Array, places: Array | None, least: int) -> tuple[Moments, Array]:
    """Summarise some rows, in the columns with at least `least` values; and impute their gaps."""
    known = np.count_nonzero(~np.isnan(rows), axis=0) >= min(least, len(rows))
    source, originals = different_columns(rows, known)
    mean = np.where(known, np.fmax.reduce(rows), np.nan)  # already right for a constant
    table = rows[:, originals]
    centre, std = np.nanmean(table, axis=0), np.nanstd(table, axis=0)
    table -= centre
    table /= std

    def kernel(columns: Array, correlation: Array) -> Array:
        if places is None:
            return _matern(_unlikeness(correlation), FILL_LENGTH_WITHOUT_PLACES)
        own = places[originals[columns]]
        return _matern(cdist(own, own), FILL_LENGTH)

    gaps, doubt = np.isnan(table).sum(axis=0), np.zeros(len(originals))
    if gaps.any():
        filled, uncertainty = fill(table, kernel)
        error = np.sqrt(row_squares(uncertainty.T) / np.maximum(gaps, 1))  # of one filled cell
        doubt = (std * error) ** 2 * (1 / (len(rows) - gaps) - 1 / len(rows))
        # An imputed cell is drawn about its estimate, so that it varies as a measured one does.
        drawn = filled + error * np.random.default_rng(0).standard_normal(table.shape)
        rows = np.where(np.isnan(rows), _spread_out(centre + std * drawn, source, mean), rows)
        centre += std * filled.mean(axis=0)
        table = np.vstack([filled - filled.mean(axis=0), uncertainty])
    modes = _modes(table)
    modes *= std[:, None] / np.sqrt(len(rows))
    if places is not None:  # a copy is put where its original is, so that the kernel agrees
        places = _spread_out(places[originals].T, source).T
    mean, factor = _spread_out(centre, source, mean), _spread_out(modes.T, source).T
    return Moments(mean, factor, source, places, _spread_out(doubt, source)), rows


def _spread_out(values: Array, source: Array, otherwise: Array | float = 0) -> Array:
    """From a value for each different varying column, along the last axis, to one for them all."""
    result = np.full((*values.shape[:-1], len(source)), otherwise, dtype=float)
    result[..., source >= 0] = values[..., source[source >= 0]]
    return result


def _modes(table: Array) -> Array:
    """The factor of table.T @ table whose columns are its modes, from the smaller Gram matrix."""
    if len(table) < table.shape[1]:
        return table.T @ np.linalg.eigh(table @ table.T)[1][:, ::-1]
    values, vectors = np.linalg.eigh(table.T @ table)
    return (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1]
