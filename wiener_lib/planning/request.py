"""Read the arguments of `plan_sampling`, and later a plan's readings."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from .._core.rounding import Array
from .._progress import warn
from .._tables import reading
from .._tables.labels import (
    Axis,
    Labels,
    Positional,
    Unread,
    find,
    is_default,
    listed,
    match,
    require,
    same,
)
from .._tables.reading import MAX_CELLS, Table
from ..selection.posing import refuse_too_many_fixed
from .task import LEAST_VALUES, Columns, refuse_few_rows

MAX_CELLS_WITH_GAPS = 10_000_000
MAX_COLUMNS_WITH_GAPS = 50_000
MAX_M = 500
MAX_TARGETS = 2_000
FOR_RAGGED_ROWS = (
    f"Most columns have under {LEAST_VALUES} values. Add rows, or drop the rows that have gaps. If "
    "each row was read at its own times or places, use wl.fit_prior with groups."
)


def read_history(history: Any) -> Table:
    """Return the history, whose values may share memory with the user's."""
    # Lining up a list of rows is of use only if it leaves some column enough values to learn from.
    shared = min(LEAST_VALUES, len(history)) if isinstance(history, Sequence) else 0
    given = reading.read(history, "history", limit=MAX_CELLS, shared=shared)
    values = given.numbers(gaps=True)
    if values.ndim != 2 or values.shape[1] == 0:
        raise ValueError(
            f"history has shape {values.shape}. Pass a table with a row per past object and a "
            "column per location; flatten each image or map into one row. For one survey of "
            "scattered readings, use wl.fit_prior."
        )
    return Table(values, *given.axes)


def read_readings(readings: Any, points: Array, columns: Labels, n: int) -> Table:
    """Return one row (m,) or many (k, m), in the order of `points` among the n `columns`."""
    given = reading.read(readings, "readings", limit=MAX_CELLS, shared=0)
    names = None if columns is None else [columns[point] for point in points]
    if given.cells.ndim == 2 and _is_transposed(given.axes[0], given.axes[1], names):
        given = given.T
    if given.cells.ndim in (1, 2) and (labels := given.axes[-1]) is not None:
        every = range(n) if columns is None else columns
        given = given.take(_order_of_readings(labels, points, every), -1)
    values = np.atleast_1d(given.numbers(gaps=True))
    if values.ndim > 2 or values.shape[-1] != len(points):
        raise ValueError(
            f"readings has shape {values.shape}, but the plan has {len(points)} points. Pass one "
            "value for each of plan.points, or rows of them, with NaN where one is missing."
        )
    title = getattr(readings, "name", None)  # a row of a DataFrame remembers its label here
    rows = given.axes[0] if values.ndim == 2 else None if title in (None, "") else [title]
    return Table(values, rows, names)


def _is_transposed(rows: Labels, columns: Labels, names: Labels) -> bool:
    if names is None or rows is None or not (columns is None or is_default(columns)):
        return False
    return all(isinstance(name, str) and name in rows for name in names)


def _order_of_readings(given: Sequence[Any], points: Array, columns: Sequence[Any]) -> Array | None:
    """Where each point's reading is, or None if they are in order."""
    wanted = [columns[point] for point in points]
    if same(given, wanted):
        return None
    if same(given, columns):
        return points
    everywhere = find(columns, given)  # so that no other column can stand in for a point
    found = everywhere[points]
    by_label = (found >= 0).all() and len(set(found)) == len(found)
    if is_default(given):
        if len(given) == len(points) and not by_label:
            return None
        by_label &= len(given) > len(points) and (everywhere >= 0).all()
    if by_label:
        return found
    if same(given, points.tolist()) and (everywhere < 0).all():
        return None  # labelled with plan.points, which cannot be mistaken for names
    if isinstance(given, Unread) and len(given) == len(points):
        return match(
            given, Axis("plan's points", len(points), wanted), "readings", Positional.ALWAYS
        )
    absent = [label for label, at in zip(wanted, found, strict=True) if at < 0]
    cause = f", and readings lacks or repeats {listed(absent)}" if absent else ""
    raise ValueError(
        f"readings is labelled {listed(given)}, which leaves its order in doubt: the plan "
        f"measures {listed(wanted)}{cause}. Use those labels (plan.names), with NaN for a "
        "missing reading, or pass a plain array in that order."
    )


def read_positions(value: Any, name: str, axis: Axis) -> Array:
    """Return the positions of the columns that `value` gives, by label or by position."""
    columns, n = axis.labels, axis.size
    if isinstance(value, set | frozenset | type({}.keys())):
        value = sorted(value, key=str)
    if isinstance(value, list) and any(isinstance(item, tuple) for item in value):
        items = value  # the labels of a header with several levels
    else:
        items = reading.read(value, name).cells.reshape(-1).tolist()
    if any(isinstance(item, bool | np.bool_) for item in items):
        raise TypeError(f"{name} is a boolean mask. Pass positions: np.flatnonzero({name}).")
    if len(items) > 2 and all(item in (0, 1) for item in items):
        warn(
            f"{name} holds only 0 and 1, which were taken as positions. If it is a mask, pass "
            f"np.flatnonzero({name}). If not, list each position once."
        )
    # Whole floats are positions too, unless they come with one that can only be a label.
    floats_fit = all(item in range(n) for item in items if isinstance(item, float))
    kind = Real if floats_fit or columns is None else Integral
    is_position = np.array([isinstance(item, kind) for item in items], bool)
    numbers = [item for item in items if isinstance(item, kind)]
    names = [item for item in items if not isinstance(item, kind)]
    if numbers and columns is not None:
        _tell_of_numbered_columns(numbers, name, columns)
    if names and columns is None:
        raise TypeError(
            f"{name} holds {names[0]!r:.40}, but the history's columns have no labels. "
            "Pass positions from 0, or a history with labels, such as a DataFrame."
        )
    positions = np.empty(len(items), np.intp)
    positions[is_position] = reading.indices(numbers, name, n)
    positions[~is_position] = require(names, columns or [], "history", f"that {name} names")
    return positions


def _tell_of_numbered_columns(numbers: list[Any], name: str, columns: Sequence[Any]) -> None:
    """Speak up where a number, which is a position, may have been meant as a label."""
    whole = all(isinstance(label, Integral) for label in columns)
    if is_default(columns) or not (whole or set(numbers) & set(columns)):
        return
    remedy = f"To pick columns by label, pass the labels as text, such as {[str(columns[0])]}."
    if outside := [number for number in numbers if number not in range(len(columns))]:
        raise ValueError(
            f"{name} holds {outside[0]}, but numbers are positions from 0 to "
            f"{len(columns) - 1}. {remedy}"
        )
    taken = [columns[int(number)] for number in numbers]
    if taken != numbers:
        warn(
            f"{name} holds numbers, which are positions from 0: {listed(numbers)} took the "
            f"columns labelled {listed(taken)}. {remedy}"
        )


def placed(columns: Columns, coordinates: Any) -> Columns:
    """The same columns with these coordinates, and what the user calls those."""
    given = reading.read(coordinates, "coordinates", keys_axis=0)
    given = given.along(columns.axis, 0, Positional.IF_MISMATCHED)
    places, n = reading.coordinates(given, "coordinates"), len(columns)
    if len(places) != n:
        raise ValueError(
            f"coordinates has shape {given.cells.shape}, but history has {n} columns. "
            f"Pass one location per column: ({n},) or ({n}, d)."
        )
    titles = [getattr(coordinates, "name", None)] if given.columns is None else given.columns
    axes = list(map(str, titles)) if all(isinstance(title, str) for title in titles) else None
    return replace(columns, coordinates=places, axes=axes)


def read_columns(history: Table, coordinates: Any) -> Columns:
    """Find the columns that can be learned from, and check their coordinates."""
    table = history.values
    present = ~np.isnan(table)
    counts, rows = present.sum(axis=0), int(present.any(axis=1).sum())
    refuse_few_rows(rows)
    usable = counts >= min(LEAST_VALUES, rows)
    if not usable.any():
        raise ValueError(
            f"history has no column that is complete or has {LEAST_VALUES} values, so there is "
            f"nothing to learn from. {FOR_RAGGED_ROWS}"
        )
    width = int(usable.sum())
    too_large = rows * width > MAX_CELLS_WITH_GAPS or width > MAX_COLUMNS_WITH_GAPS
    if too_large and (counts[usable] < rows).any():
        raise ValueError(
            f"history has gaps in a table of {rows:,} x {width:,}, and with gaps the limit is "
            f"{MAX_CELLS_WITH_GAPS:,} cells and {MAX_COLUMNS_WITH_GAPS:,} columns. Use fewer rows "
            "or a coarser grid, or leave out the rows or columns that have gaps."
        )
    low, high = (np.where(usable, extreme.reduce(table), np.nan) for extreme in (np.fmin, np.fmax))
    columns = Columns(None if history.columns is None else list(history.columns), low, high)
    return columns if coordinates is None else placed(columns, coordinates)


def read_points(
    m: int, fixed: Any, candidates: Any, columns: Columns, least: int
) -> tuple[Array, Array]:
    """The fixed columns, and a mask of all that may be measured, which must allow `least`."""
    kept, n = read_positions(() if fixed is None else fixed, "fixed", columns.axis), len(columns)
    allowed = columns.usable
    if candidates is not None:
        allowed &= np.isin(np.arange(n), read_positions(candidates, "candidates", columns.axis))
    allowed[kept] = True
    if len(np.unique(kept)) < len(kept):
        twice = columns.describe(int(np.bincount(kept).argmax()))
        raise ValueError(f"fixed lists {twice} twice. List it once.")
    _refuse_unusable(allowed, "fixed lists", "Leave it out", columns)
    refuse_too_many_fixed(m, len(kept))
    if m > MAX_M or m * n > MAX_CELLS:
        raise ValueError(
            f"m is {m}, and the limit for {n:,} columns is {min(MAX_M, MAX_CELLS // n)}. "
            "Lower m, or split the columns into regions and plan for each."
        )
    if least > allowed.sum():
        mostly_gaps = 2 * columns.usable.sum() < n
        raise ValueError(
            f"m is {m}, but only {allowed.sum()} of the history's {n} columns are "
            "candidates or fixed and have enough values, and none is used twice. "
            + (FOR_RAGGED_ROWS if mostly_gaps else "Lower m or allow more columns.")
        )
    return kept, allowed


def read_goal(weights: Any, target: Any, columns: Columns) -> tuple[Array, Array]:
    """Return each column's weight, and the target as given: (k, n), (n,), or (0, n) for none."""
    n = len(columns)
    if weights is not None and target is not None:
        raise ValueError(
            "weights and target were both given, and each says what the error is. Pass weights to "
            "estimate every column, or target to estimate only some combinations of them."
        )
    if target is not None:
        given = reading.rows_over(target, "target", columns.axis, Positional.NEVER, MAX_CELLS)
        target = np.array(given.numbers())
        if target.size > MAX_TARGETS * n:
            raise ValueError(
                f"target has {len(target):,} rows, and the limit is {MAX_TARGETS:,}. "
                "To ask for many single columns, use weights."
            )
        if not target.any():
            raise ValueError("target is all zeros, so nothing matters. Give some column a share.")
        used = np.count_nonzero(np.atleast_2d(target), axis=0) > 0
        _refuse_unusable(used, "target uses", "Give it the coefficient 0", columns)
        return np.ones(n), target
    weights = read_sizes(1 if weights is None else weights, "weights", columns.axis)
    if not weights[columns.usable].any():
        raise ValueError("weights is 0 at every usable column, so nothing matters. Raise some.")
    return weights / weights.max(), np.empty((0, n))


def read_sizes(value: Any, name: str, axis: Axis) -> Array:
    """One number, zero or more, for each column."""
    return reading.not_negative(reading.vector(value, name, axis, Positional.NEVER, one=True), name)


def _refuse_unusable(used: Array, subject: str, remedy: str, columns: Columns) -> None:
    if (bad := used & ~columns.usable).any():
        raise ValueError(
            f"{subject} {columns.describe(int(bad.argmax()))}, which has too few values in history "
            f"to learn from. {remedy}, or add rows in which it was measured."
        )
