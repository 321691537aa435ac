"""Where a prior may be sampled: a user's locations, bounds and functions of location."""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core.locations import Where, as_rows, points_of
from .._core.rounding import Array
from ..functionals import Functionals
from . import reading
from .labels import Labels, following


@dataclass(frozen=True, eq=False)
class Domain:
    """What a prior's locations look like, as far as that is known."""

    rows: int | None = None  # if they are the row numbers of a table
    dimension: int | None = None
    labels: tuple[str, ...] | None = None  # of the coordinates
    default: Array | None = None  # the candidates, if the user names none
    default_labels: Labels = None  # of those candidates

    def read(self, value: Any, name: str) -> Where:
        """Check a user's locations or Functionals."""
        if not isinstance(value, Functionals):
            return self.points(value, name)
        checked = copy(value)
        checked.points = self._in_order(self.points(value.points, f"{name}.points"), value, name)
        return checked

    def points(self, value: Any, name: str) -> Array:
        """Check a user's locations."""
        if self.rows is not None:
            return reading.indices(value, name, self.rows)
        return self._in_order(reading.coordinates(value, name, self.dimension), value, name)

    def box(self, bounds: Any) -> Array:
        """Check a user's bounds, which may be labelled with the coordinates down or across."""
        if set(self.labels or ()) & set(reading.column_labels(bounds) or ()):
            bounds = np.transpose(following(bounds, "bounds", self.labels, "the coordinates"))
        pairs = following(bounds, "bounds", self.labels, "the coordinates", axis=0)
        return reading.box(pairs, self.dimension)

    def having_seen(self, value: Any, where: Where) -> Domain:
        """The domain once `value` was read as `where`, which later locations must match."""
        points = as_rows(points_of(where))
        if len(points) == 0:
            return self
        return replace(self, dimension=points.shape[1], labels=self.labels or _labels(value))

    def _in_order(self, points: Array, value: Any, name: str) -> Array:
        """Put labelled coordinates in the domain's order. Unrelated labels leave them as given."""
        given, known = _labels(value), self.labels
        if given is None or known is None or points.ndim == 1:
            return points
        if all(label == own or label not in known for label, own in zip(given, known, strict=True)):
            return points
        if sorted(given) != sorted(set(known)):
            raise ValueError(
                f"{name} has the columns {list(given)}, but earlier locations had {list(known)}. "
                "Use the same names, or pass an array in that order."
            )
        return points[:, [given.index(label) for label in known]]


def _labels(value: Any) -> tuple[str, ...] | None:
    return value._labels if isinstance(value, Functionals) else reading.column_labels(value)


def basis_rows(rows: Any, count: int, length: int | None = None) -> Array:
    """Check a table of `count` basis functions, at `length` locations if that is known."""
    array = reading.real_array(rows, "basis")
    if array.shape[1:] != (count,) or len(array) != (length or max(len(array), 1)):
        raise ValueError(
            f"basis gives shape {array.shape}, but R is for {count} functions. It needs "
            f"a row per location and a column per function: ({length or 'n'}, {count})."
        )
    return array


def call_basis(basis: reading.Basis, count: int, points: Array) -> Array:
    """Call a user's basis, which may overwrite its argument or return anything."""
    return basis_rows(basis(points.copy()), count, len(points))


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
