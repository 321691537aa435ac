"""Take the cells and labels out of any container, and read the cells as numbers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from math import inf, prod
from numbers import Integral
from typing import Any, NamedTuple, SupportsFloat

import numpy as np
from numpy.typing import ArrayLike

from .._core.rounding import Array as Array
from .._core.sources import as_rows
from .._progress import warn
from .labels import (
    Axis,
    Fields,
    Keys,
    Labels,
    Positional,
    Unread,
    describe,
    find,
    match,
    named,
    same,
)

Basis = Callable[[Array], ArrayLike]
Kernel = Callable[[Array, Array], ArrayLike]
Noise = ArrayLike | Callable[[Array], ArrayLike]

MAX_CELLS = 50_000_000
NOT_REAL = (str, bytes, np.complexfloating, np.datetime64)  # though NumPy's kinds have __float__


class RaggedError(TypeError, ValueError):
    """Callers have been promised each of the two."""


class Table(NamedTuple):
    """Numbers, with NaN for a gap, and the labels of their rows and columns."""

    values: Array
    rows: Labels
    columns: Labels


class Argument(NamedTuple):
    """What a user passed under `name`: its cells, of any type, and the labels of each axis."""

    name: str
    cells: Array
    axes: list[Labels]

    @property
    def rows(self) -> Labels:
        return self.axes[0] if self.axes else None

    @property
    def columns(self) -> Labels:
        return self.axes[1] if len(self.axes) == 2 else None

    @property
    def T(self) -> Argument:
        return Argument(self.name, self.cells.T, self.axes[::-1])

    def take(self, order: Array | None, which: int) -> Argument:
        """The entries at `order` along one axis, or all as they are."""
        if order is None:
            return self
        axes, labels = self.axes.copy(), self.axes[which]
        axes[which] = None if labels is None else [labels[at] for at in order]
        return Argument(self.name, self.cells.take(order, which), axes)

    def along(self, axis: Axis, which: int, positional: Positional) -> Argument:
        """Put the first (0) or last (-1) axis in the order of `axis`. Check the shape after."""
        if self.cells.ndim == 0:
            return self
        given, across = self, self.axes[-1 - which]
        if self.cells.ndim == 2 and across is not None:
            keyed = isinstance(across, Keys)
            wanted = range(axis.size) if keyed and axis.labels is None else axis.labels
            may_turn = wanted is not None and (keyed or self.cells.shape[which] != axis.size)
            if may_turn and (find(wanted, across) >= 0).all():  # type: ignore[arg-type]
                given = self.T
        return given.take(match(given.axes[which], axis, self.name, positional), which)

    def flat(self) -> Argument:
        """A table of one column, or of one row, as a list."""
        if self.cells.ndim != 2 or 1 not in self.cells.shape:
            return self
        return Argument(self.name, self.cells.ravel(), [self.axes[self.cells.shape[1] != 1]])

    def numbers(self, *, gaps: bool = False) -> Array:
        """The cells as finite floats, or NaN if `gaps` are allowed. They may share memory."""
        cells = self.cells
        if cells.ndim == 0 and cells.item() is None and not gaps:
            raise TypeError(f"{self.name} must hold real numbers, but it is None. Pass some.")
        if cells.dtype == object:
            kinds = set(map(type, cells.flat))
            real = {
                k for k in kinds if issubclass(k, SupportsFloat) and not issubclass(k, NOT_REAL)
            }
            other = np.reshape([type(cell) not in real for cell in cells.flat], cells.shape) > 0
            bad = np.array(other)
            bad[other] = [not is_missing(cell) for cell in cells[other]]
            if bad.any():
                raise self._not_numbers(f"it holds {cells[bad][0]!r:.60}{self._place(bad, 1)}")
            cells = np.where(other, np.nan, cells)
        try:
            values = cells.astype(float, copy=False)
        except (TypeError, ValueError, OverflowError) as cause:
            raise self._not_numbers(str(cause)) from None
        if gaps and (bad := np.isinf(values)).any():
            raise ValueError(
                f"{self.name} is infinite{self._place(bad)}. Correct it, or use NaN for a gap."
            )
        if not gaps and not np.isfinite(values).all():
            raise ValueError(
                f"{self.name} has a NaN or infinite value{self._place(~np.isfinite(values))}. "
                "Replace what is missing or masked with a finite number, or leave it out."
            )
        return values

    def _not_numbers(self, cause: str) -> TypeError:
        return TypeError(
            f"{self.name} must hold real numbers, but {cause}. Drop text and dates, or convert "
            "them to numbers."
        )

    def _place(self, bad: Array, most: int = 5) -> str:
        """Say where the first few bad cells are, and how many follow."""
        if bad.ndim == 0:
            return ""
        kinds = ["row", "column"] if bad.ndim == 2 else ["position"] * bad.ndim
        cells = (np.unravel_index(at, bad.shape) for at in np.flatnonzero(bad)[:most])
        places = "; ".join(", ".join(map(describe, kinds, cell, self.axes)) for cell in cells)
        more = int(bad.sum()) - most
        return f" at {places}" + f"; and {more:,} more" * (more > 0)


def is_missing(cell: Any) -> bool:
    return cell is None or str(cell) in ("nan", "NaT", "<NA>")


# Containers


def read(
    value: Any, name: str, *, keys_axis: int = -1, limit: float = inf, shared: float = inf
) -> Argument:
    """Open any container of at most `limit` cells. A dict's keys go on `keys_axis`, 0 or -1.

    The items of a list are lined up by their labels, if they all have the same ones, or if some
    label is in `shared` of them.
    """
    if isinstance(value, Argument):
        return value
    if limit < inf:
        _refuse_cells(prod(shape_of(value)), name, limit)
    if type(value) is np.ndarray and value.dtype.names is None:
        return Argument(name, _cells(value, name), [None] * value.ndim)
    if hasattr(value, "axes"):  # pandas
        return Argument(name, _cells(value, name), list(value.axes))
    if isinstance(value, Mapping):  # an xarray Dataset too
        stack = _stacked([value[key] for key in value], name, Keys(value))
        return stack if keys_axis == 0 else _first_axis_last(stack)
    if hasattr(value, "dims"):  # xarray
        return Argument(name, _cells(value, name), [value.indexes.get(dim) for dim in value.dims])
    if fields := _field_names(value):
        return _first_axis_last(_stacked([value[key] for key in fields], name, fields))
    if isinstance(value, list | tuple):
        labels = Unread(value._fields) if hasattr(value, "_fields") else None
        one_of_each_type = dict(zip(map(type, value), value, strict=True)).values()
        if labels or any(map(_is_container, one_of_each_type)):
            return _stacked(value, name, labels, shared)
    cells = _cells(value, name)
    return Argument(name, cells, [None] * cells.ndim)


def shape_of(value: Any) -> tuple[int, ...]:
    """The shape that `read` would find, judged by first items so that nothing is copied."""
    if isinstance(value, Argument):
        return value.cells.shape
    if isinstance(value, Mapping) and value:
        return *shape_of(value[next(iter(value))]), len(value)
    if isinstance(value, Sequence) and not isinstance(value, str | bytes) and value:
        return len(value), *shape_of(value[0])
    return tuple(value.shape) if hasattr(value, "shape") else ()


def _field_names(value: Any) -> Fields:
    """The names of the columns of an Arrow table, a DataFrame or a structured array."""
    names = getattr(value, "column_names", getattr(value, "columns", None))
    names = getattr(getattr(value, "dtype", None), "names", names)
    return Fields([] if names is None else names)


def _is_container(item: Any) -> bool:
    """Whether NumPy would lose its labels or its mask."""
    labelled = any(hasattr(item, attribute) for attribute in ("axes", "dims", "_fields"))
    return labelled or isinstance(item, Mapping | np.ma.MaskedArray)


def _first_axis_last(given: Argument) -> Argument:
    return Argument(given.name, np.moveaxis(given.cells, 0, -1), [*given.axes[1:], given.axes[0]])


def _stacked(items: Sequence[Any], name: str, outer: Labels, shared: float = 0) -> Argument:
    """Stack containers, a row each. A label that one of them lacks is a gap."""
    parts = [read(item, name) for item in items]
    if not parts:
        return Argument(name, np.empty(0), [None])
    rows, inner = [part.cells for part in parts], parts[0].axes.copy()
    labels: list[Any] = [part.axes[-1] for part in parts if part.axes and part.axes[-1] is not None]
    as_long = len({row.shape for row in rows}) == 1
    if len(labels) == len(rows) and all(same(own, labels[0]) for own in labels):
        if outer is None and not isinstance(labels[0], list):  # an index that the rows share
            inner[-1] = Fields(labels[0])
    elif labels:
        counts = Counter(text for own in labels for text in set(map(str, own)))
        each_cell_named = counts.total() == sum(row.size for row in rows)
        reordered = min(counts.values(), default=0) == len(rows)
        overlap = max(counts.values(), default=0) >= shared
        if each_cell_named and (reordered or overlap or not as_long):
            rows, every = _lined_up(rows, labels, name)
            inner, taken = [every], f"lined up by label, into {len(every):,} columns"
            plain = reordered or outer is not None or not as_long
        else:
            inner, taken, plain = [None] * len(inner), "by position", not as_long
        if not plain:
            warn(
                f"The rows of {name} are not labelled alike, and were taken {taken}. To go by "
                "label, pass one table. To go by position, pass a plain array."
            )
    if len({row.shape for row in rows}) > 1:
        raise _ragged(name)
    return Argument(name, np.stack(rows), [outer, *inner])


def _lined_up(rows: list[Array], labels: list[Any], name: str) -> tuple[list[Array], Fields]:
    every = Fields({str(label): label for own in labels for label in own}.values())
    _refuse_cells(len(rows) * len(every), name, MAX_CELLS)
    pairs = zip(rows, labels, strict=True)
    return [np.append(row, np.nan)[find(every, own)] for row, own in pairs], every


def _cells(value: Any, name: str) -> Array:
    """An array of numbers, or else of objects, with NaN for whatever is masked."""
    try:
        cells = np.asarray(value)
    except ValueError:
        raise _ragged(name) from None
    if cells.dtype.kind in "mM":  # as objects, nanoseconds would turn into integers
        cells = cells.astype(f"{cells.dtype.kind}8[us]").astype(object)
    elif cells.dtype.kind not in "biufO":  # NumPy makes text of the numbers beside a text
        cells = np.array(value, dtype=object)
    masked = isinstance(value, np.ma.MaskedArray) and value.mask.any()
    return np.where(value.mask, np.nan, cells) if masked else cells


def _ragged(name: str) -> RaggedError:
    return RaggedError(f"{name} has rows of different lengths. Make them all as long.")


def _refuse_cells(count: int, name: str, limit: float) -> None:
    if count > limit:
        raise ValueError(
            f"{name} has {count:,} values, and the limit is {limit:,}. "
            "Use fewer rows, or a coarser grid of locations."
        )


# The kinds of argument that many calls have


def real_array(value: Any, name: str) -> Array:
    """Finite numbers whose labels match nothing. They may share memory with `value`."""
    return read(value, name).numbers()


def entries(value: Any, name: str, axis: Axis, positional: Positional, remedy: str) -> Argument:
    """A cell for each entry of `axis`, in its order."""
    given = read(value, name).flat().along(axis, 0, positional)
    if np.atleast_1d(given.cells).shape != (axis.size,):
        raise _misfit(name, shape_of(value), axis, remedy)
    return given


def vector(
    value: Any, name: str, axis: Axis, positional: Positional, *, one: bool = False
) -> Array:
    """A number for each entry of `axis`. With `one`, a single number may stand for them all."""
    given, remedy = read(value, name), "one number, or " * one + "one number for each"
    if given.cells.ndim or not one:
        given = entries(given, name, axis, positional, remedy)
    return np.broadcast_to(given.numbers(), axis.size)


def rows_over(
    value: Any, name: str, axis: Axis, positional: Positional, limit: float = inf
) -> Argument:
    """One row (n,) or several (k, n), with a column for each entry of `axis`, in its order."""
    given = read(value, name, keys_axis=0, limit=limit).along(axis, -1, positional)
    if np.atleast_2d(given.cells).shape[1:] != (axis.size,):
        form = f"one number for each, or k rows of them: ({axis.size},) or (k, {axis.size})"
        raise _misfit(name, shape_of(value), axis, form)
    return given


def _misfit(name: str, shape: tuple[int, ...], axis: Axis, remedy: str) -> ValueError:
    return ValueError(
        f"{name} has shape {shape}, but there are {axis.size} {axis.what}. Pass {remedy}."
    )


def second_moments(given: Argument, axis: Axis) -> Array:
    """A square matrix, whose rows and columns share one order, put in that of `axis`."""
    labels = named(given.axes[0]) or named(given.axes[1])
    order = match(labels, axis, given.name, Positional.IF_MISMATCHED)
    return given.take(order, 0).take(order, 1).numbers()


def not_negative(values: Array, name: str) -> Array:
    if (values < 0).any():
        raise ValueError(f"{name} holds the negative value {values.min():g}. Pass zero or more.")
    return values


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
    given = read(value, name)
    array = coordinates(given, name, 1)
    if given.cells.dtype == bool:
        raise TypeError(f"{name} is a boolean mask. Pass indices: np.flatnonzero({name}).")
    bad = (array != np.round(array)) | (array < 0) | (array >= count)
    if bad.any():
        raise ValueError(
            f"{name} holds {array[bad][0]:.12g}, which is not a valid index. "
            f"Use whole numbers from 0 to {count - 1}."
        )
    return array.astype(np.intp)


def group_numbers(groups: Any, axis: Axis, positional: Positional) -> Array:
    """Number the group of each entry of `axis`, in order of first appearance."""
    remedy = "one label per row, such as its batch, its year or its subject"
    labels = entries(groups, "groups", axis, positional, remedy).cells.ravel()
    if missing := [at for at, label in enumerate(labels) if is_missing(label)]:
        row = describe("row", missing[0], axis.labels)
        raise ValueError(f"groups has no label for {row}. Give every row a group.")
    seen: dict[str, int] = {}
    return np.array([seen.setdefault(str(label), len(seen)) for label in labels], np.intp)
