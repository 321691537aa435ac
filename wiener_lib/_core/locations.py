"""One way to handle points and weighted sums of them alike, and how many there may be."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from copy import copy
from typing import Any, Self

import numpy as np

from .rounding import Array

# The most points for which a square matrix is ever formed.
MAX_POINTS = 5_000
# The most entries in an array whose size follows from the arguments (4 GB).
MAX_ENTRIES = 500_000_000


class Sums:
    """Measurements that each read a weighted sum of the function's values at some points."""

    points: Array
    weights: Array  # a row per measurement and a column per point

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: Any) -> Self:
        chosen = copy(self)
        numbers = rows if isinstance(rows, slice) else np.ravel(np.arange(len(self))[rows])
        chosen.weights = self.weights[numbers]
        return chosen


Where = Array | Sums


def points_of(where: Where) -> Array:
    """The locations at which the function is read."""
    return where.points if isinstance(where, Sums) else where


def units_of(where: Where) -> Array:
    """The size of each measurement's weights, against which its rounding is judged."""
    if not isinstance(where, Sums):
        return np.ones(len(where))
    norms = np.linalg.norm(where.weights, axis=1)
    return np.where(norms > 0, norms, 1)


def measure(function: Callable[[Array], Array], where: Where, width: int, work: int) -> Array:
    """Apply each measurement to a function with `width` outputs, a block of points at a time.

    `work` is how many numbers the function handles for each point.
    """
    refuse_large(len(where), width, "The prior at these locations")
    values = np.zeros((len(where), width))
    if isinstance(where, Sums):
        used = np.flatnonzero(where.weights.any(axis=0))
        for block in blocks(len(used), work):
            values += where.weights[:, used[block]] @ function(where.points[used[block]])
    else:
        for block in blocks(len(where), work):
            values[block] = function(where[block])
    return values


def as_rows(locations: Array) -> Array:
    """View locations as (n, d), in one dimension too."""
    return locations[:, None] if locations.ndim == 1 else locations


def refuse_many(count: int, name: str) -> None:
    """Refuse a set of points whose square matrix would be too large."""
    if count > MAX_POINTS:
        raise ValueError(
            f"{name} has {count:,} points, and the limit is {MAX_POINTS:,} because a square "
            "matrix of that size is factored. Use fewer points, such as a coarser grid."
        )


def refuse_large(rows: int, width: int, name: str) -> None:
    """Refuse an array that would be too large, before it is allocated."""
    if rows * width > MAX_ENTRIES:
        raise ValueError(
            f"{name} would need a {rows:,} x {width:,} array, and the limit is "
            f"{MAX_ENTRIES:,} entries. Use fewer locations, or work in batches."
        )


def blocks(count: int, width: int) -> Iterator[slice]:
    """Split `count` rows of `width` numbers into slices that fit in a processor's cache."""
    step = max(256, 2**16 // max(width, 1))
    return (slice(start, start + step) for start in range(0, count, step))
