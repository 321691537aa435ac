"""Turn what a user passes into clean arrays, or say what is wrong with it."""

from collections.abc import Callable
from contextlib import suppress
from numbers import Integral
from typing import Any, NamedTuple, SupportsFloat

import numpy as np
from numpy.typing import ArrayLike

from .._core.locations import as_rows
from .._core.rounding import Array as Array
from .labels import Labels

Basis = Callable[[Array], ArrayLike]
Kernel = Callable[[Array, Array], ArrayLike]
Noise = ArrayLike | Callable[[Array], ArrayLike]


def real_array(value: Any, name: str, *, allow_nan: bool = False) -> Array:
    """Return `value` as finite float64 numbers. The result may share memory with it."""
    if np.ma.is_masked(value):
        raise ValueError(f"{name} has masked values. Fill them in or leave them out.")
    try:
        array = np.asarray(value)
        if value is None or array.dtype.kind not in "biufO":
            kind = "complex numbers" if array.dtype.kind == "c" else f"{value!r:.60}"
            raise TypeError(f"got {kind}")
        if array.dtype == object:
            array = _from_objects(array)
        array = array.astype(float, copy=False)
    except (TypeError, ValueError, OverflowError) as cause:
        raise TypeError(
            f"{name} must hold real numbers in rows of equal length ({cause}). "
            "Pass a number, or a list or array of numbers."
        ) from None
    bad = np.isinf(array) if allow_nan else ~np.isfinite(array)
    if bad.any():
        where = f" at position {np.argwhere(bad)[0].tolist()}" if array.ndim else ""
        raise ValueError(
            f"{name} has a NaN or infinite value{where}. Replace it with a finite number."
        )
    return array


def _from_objects(array: Array) -> Array:
    """Read mixed objects, as pandas gives: its missing value is NaN, and text is no number."""
    result = np.full(array.shape, np.nan)
    for position, item in np.ndenumerate(array):
        if isinstance(item, SupportsFloat) and not isinstance(item, str | np.complexfloating):
            result[position] = item
        elif item is not None and type(item).__name__ != "NAType":
            where = f" at position {list(position)}" if position else ""
            raise TypeError(f"got {item!r:.60}{where}")
    return result


def whole_number(value: Any, name: str, *, least: int = 1) -> int:
    """Return `value` as an int of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number such as 5, not {value!r}. Pass an int.")
    if int(value) < least:
        raise ValueError(f"{name} is {value}. Pass a whole number of at least {least}.")
    return int(value)


def number(value: Any, name: str, *, positive: bool = False) -> float:
    """Return `value` as one finite float."""
    array = real_array(value, name)
    if array.ndim or (positive and array <= 0):
        raise ValueError(f"{name} is {value!r}. Pass one {'positive ' * positive}number.")
    return float(array)


def coordinates(value: Any, name: str, dimension: int | None = None) -> Array:
    """Return a copy of the locations `value`, as (n,) in one dimension and (n, d) otherwise."""
    array = np.array(real_array(value, name), ndmin=1)
    if len(array) == 0:
        return np.empty((0,) if dimension in (None, 1) else (0, dimension or 0))
    if array.ndim > 2 or array.size == 0:
        raise ValueError(f"{name} has shape {array.shape}. Pass locations as (n,) or (n, d).")
    found = as_rows(array).shape[1]
    if dimension not in (None, found):
        raise ValueError(
            f"{name} has shape {array.shape}, which means locations of dimension {found}, but "
            f"dimension {dimension} is needed. Pass one row per location: (n, {dimension})."
        )
    return array.reshape(-1) if found == 1 else array


def indices(value: Any, name: str, count: int) -> Array:
    """Return `value` as whole positions from 0 to count - 1."""
    array = coordinates(value, name, 1)
    if np.asarray(value).dtype == bool:
        raise TypeError(f"{name} is a boolean mask. Pass indices: np.flatnonzero({name}).")
    bad = (array != np.round(array)) | (array < 0) | (array >= count)
    if bad.any():
        raise ValueError(
            f"{name} holds {array[bad][0]:.12g}, which is not a valid index. "
            f"Use whole numbers from 0 to {count - 1}."
        )
    return array.astype(np.intp)


def variances(value: Array, name: str) -> Array:
    """Refuse negative variances."""
    if (value < 0).any():
        raise ValueError(
            f"{name} holds the negative value {value.min():g}. Variances must be zero or more."
        )
    return value


def column_labels(value: Any) -> tuple[str, ...] | None:
    """The names of a table's columns, unless it has none or they are just 0, 1, 2 and so on."""
    labels = tuple(str(label) for label in getattr(value, "columns", ()))
    return None if labels == tuple(map(str, range(len(labels)))) else labels


def noise_at(noise: Noise, locations: Any) -> Array:
    """Return one noise variance per location, or the matrix Q if that is what was given."""
    count = len(locations)
    if callable(noise):
        if not isinstance(locations, np.ndarray):
            raise ValueError(
                "noise is a function of location, but Functionals have no location. "
                "Pass one variance, or one for each of them."
            )
        noise = _call_noise(noise, locations) if count else 0.0
    array = real_array(noise, "noise")
    if array.ndim == 2 and array.shape == (count, count) and count > 1:
        return array
    if array.ndim and array.shape not in ((count,), (count, 1), (count, count)):
        raise ValueError(
            f"noise has shape {array.shape}, but there are {count} points. Pass one variance, "
            f"one per point, a function of location, or the {count} x {count} matrix Q."
        )
    return np.broadcast_to(variances(array, "noise").reshape(-1), (count,))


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


def box(bounds: ArrayLike, dimension: int | None) -> Array:
    """Return `bounds` as a (low, high) row for each dimension."""
    pairs = np.array(real_array(bounds, "bounds"), ndmin=2)
    if pairs.shape != (dimension or len(pairs), 2):
        raise ValueError(
            f"bounds has shape {pairs.shape}. Pass one (low, high) pair for each of the "
            f"{f'{dimension} ' if dimension else ''}dimensions: [(low, high), ...]."
        )
    for low, high in pairs:
        if low > high:
            raise ValueError(f"bounds has the reversed pair ({low:g}, {high:g}). Put low first.")
    return pairs


class Table(NamedTuple):
    """Numbers, with NaN for a gap, and the labels of their rows and columns."""

    values: Array
    rows: Labels
    columns: Labels
