"""Read a plan's tables and labelled arguments, and keep their labels for the results."""

from collections.abc import Sequence
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from .._core.rounding import Array
from .._tables import reading
from .._tables.labels import (
    MAX_CELLS,
    Labels,
    aligned,
    describe,
    field_names,
    find,
    is_default,
    listed,
    require,
    same,
    unpack,
    warn,
)
from .._tables.reading import Table
from ..selection.limits import Limits
from ..selection.posing import read_limits
from .columns import LEAST_VALUES, Columns, refuse_few_rows

MAX_CELLS_WITH_GAPS = 10_000_000
MAX_COLUMNS_WITH_GAPS = 50_000
MAX_M = 500
MAX_TARGETS = 2_000


def read_history(history: Any) -> Table:
    """Return the history, whose values may share memory with the user's."""
    cells, axes = unpack(history, "history")
    values = _numbers(cells, axes, "history")
    if values.ndim != 2 or values.shape[1] == 0:
        raise ValueError(
            f"history has shape {values.shape}. Pass a table with a row per past object and a "
            "column per location; flatten each image or map into one row."
        )
    return Table(values, axes[0], None if axes[1] is None else list(axes[1]))


def read_readings(readings: Any, points: Array, columns: Labels, n: int) -> Table:
    """Return one row (m,) or many (k, m), in the order of `points` among the n `columns`."""
    cells, axes = unpack(readings, "readings")
    names = None if columns is None else [columns[point] for point in points]
    if cells.ndim == 2 and _is_transposed(axes, names):
        raise ValueError("readings has the history's columns as its rows. Transpose it.")
    if cells.ndim in (1, 2) and axes[-1] is not None:
        order = _order_of_readings(list(axes[-1]), points, range(n) if columns is None else columns)
        cells, axes[-1] = cells[..., order], [axes[-1][position] for position in order]
    values = np.atleast_1d(_numbers(cells, axes, "readings"))
    if values.ndim > 2 or values.shape[-1] != len(points):
        raise ValueError(
            f"readings has shape {values.shape}, but the plan has {len(points)} points. Pass one "
            "value for each of plan.points, or rows of them, with NaN where one is missing."
        )
    title = getattr(readings, "name", None)  # a row of a DataFrame remembers its label here
    rows = axes[0] if values.ndim == 2 else None if title in (None, "") else [title]
    return Table(values, rows, names)


def _is_transposed(axes: list[Labels], names: Labels) -> bool:
    rows, columns = axes
    if names is None or rows is None or not (columns is None or is_default(columns)):
        return False
    return all(isinstance(name, str) and name in rows for name in names)


def _order_of_readings(given: list[Any], points: Array, columns: Sequence[Any]) -> Array:
    wanted = [columns[point] for point in points]
    in_order = np.arange(len(points))
    if same(given, wanted):
        return in_order
    if same(given, columns):
        return points
    found = find(wanted, given)
    by_label = (found >= 0).all() and len(set(found)) == len(found)
    if is_default(given):
        if len(given) == len(points) and not by_label:
            return in_order
        by_label &= len(given) > len(points) and (find(columns, given) >= 0).all()
    if by_label:
        return found
    if same(given, points) and (find(given, columns) < 0).all():
        return in_order  # labelled with plan.points, which cannot be mistaken for names
    absent = [label for label, at in zip(wanted, found, strict=True) if at < 0]
    cause = f", and readings lacks or repeats {listed(absent)}" if absent else ""
    raise ValueError(
        f"readings is labelled {listed(given)}, which leaves its order in doubt: the plan "
        f"measures {listed(wanted)}{cause}. Use those labels (plan.names), with NaN for a "
        "missing reading, or pass a plain array in that order."
    )


def read_positions(value: Any, name: str, columns: Labels, n: int) -> Array:
    """Return the positions of the columns that `value` gives, by label or by position."""
    if isinstance(value, set | frozenset | type({}.keys())):
        value = sorted(value, key=str)
    if isinstance(value, list) and any(isinstance(item, tuple) for item in value):
        items = value  # the labels of a header with several levels
    else:
        items = unpack(value, name)[0].reshape(-1).tolist()
    if any(isinstance(item, bool | np.bool_) for item in items):
        raise TypeError(f"{name} is a boolean mask. Pass positions: np.flatnonzero({name}).")
    if len(items) > 2 and all(item in (0, 1) for item in items):
        raise ValueError(
            f"{name} holds only 0 and 1, like a mask. Pass positions: np.flatnonzero({name})."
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


def per_column(value: Any, name: str, columns: Labels, axis: int = -1) -> Array:
    """Return finite numbers whose `axis` follows the history's columns. Check the shape after."""
    cells, axes = aligned(value, name, columns, axis, "the history's columns")
    values = _numbers(cells, axes, name)
    if np.isnan(values).any():
        raise ValueError(
            f"{name} has a NaN or missing value{_place(np.isnan(values), axes)}. "
            "Replace it with a number."
        )
    return values


def read_budgets(budget: Any, costs: Any) -> Any:
    """Put several labelled budgets in the order of the rows of `costs`."""
    axes = unpack(costs, "costs")[1]
    if budget is None or len(axes) != 2:
        return budget
    return aligned(budget, "budget", axes[0], 0, "the rows of costs")[0]


def read_names(names: Any, columns: Labels) -> list[Any]:
    """Return a name for each column, in the history's order. Check their number after."""
    return list(aligned(names, "names", columns, 0, "the history's columns")[0].flat)


def axis_names(coordinates: Any) -> list[str] | None:
    """What a table of coordinates calls its columns, or a single column calls itself."""
    names = field_names(coordinates) or [getattr(coordinates, "name", None)]
    return names if all(isinstance(name, str) for name in names) else None


def read_groups(groups: Any, rows: Labels, count: int) -> Array:
    """Number the groups of the history's `count` rows, in order of first appearance."""
    cells, _ = aligned(groups, "groups", rows, 0, "the history's rows")
    if cells.shape not in ((count,), (count, 1)):
        raise ValueError(
            f"groups has shape {cells.shape}, but history has {count} rows. "
            "Pass one label per row, such as its batch or its year."
        )
    for row, label in enumerate(cells.flat):
        if _is_missing(label):
            raise ValueError(
                f"groups has no label for {describe('row', row, rows)}. Give every row a group."
            )
    seen: dict[str, int] = {}
    return np.array([seen.setdefault(str(label), len(seen)) for label in cells.flat])


def _numbers(cells: Array, axes: list[Labels], name: str) -> Array:
    """Return the cells as floats, with NaN for what is missing."""
    if cells.dtype == object:
        is_number = np.vectorize(lambda cell: isinstance(cell, Real | Decimal | np.bool_), [bool])
        other = ~is_number(cells)
        bad = np.array(other)
        bad[other] = [not _is_missing(cell) for cell in cells[other]]
        if bad.any():
            raise TypeError(
                f"{name} holds {cells[bad][0]!r:.40}{_place(bad, axes)}, which is not a real "
                "number. Drop columns of text or dates, or convert them to numbers, with NaN for "
                "a gap."
            )
        cells = np.where(other, np.nan, cells)
    values = cells.astype(float, copy=False)
    if np.isinf(values).any():
        gap = ", or use NaN for a gap" if name in ("history", "readings") else ""
        raise ValueError(f"{name} is infinite{_place(np.isinf(values), axes)}. Correct it{gap}.")
    return values


def _is_missing(cell: Any) -> bool:
    return cell is None or str(cell) in ("nan", "NaT", "<NA>")


def _place(bad: Array, axes: list[Labels]) -> str:
    """Say where the first bad cell is."""
    position = np.unravel_index(bad.argmax(), bad.shape)
    if bad.ndim not in (1, 2):
        return ""
    parts = map(describe, ("row", "column")[-bad.ndim :], position, axes)
    return " at " + ", ".join(parts)


def read_columns(history: Table, coordinates: Any) -> Columns:
    """Find the columns that can be learned from, and check their coordinates."""
    table, n = history.values, history.values.shape[1]
    present = ~np.isnan(table)
    counts, rows = present.sum(axis=0), int(present.any(axis=1).sum())
    refuse_few_rows(rows)
    usable = counts >= min(LEAST_VALUES, rows)
    if not usable.any():
        raise ValueError(
            f"history has no column that is complete or has {LEAST_VALUES} values, so there is "
            "nothing to learn from. Add rows, or drop the rows that have gaps."
        )
    width = int(usable.sum())
    too_large = rows * width > MAX_CELLS_WITH_GAPS or width > MAX_COLUMNS_WITH_GAPS
    if too_large and (counts[usable] < rows).any():
        raise ValueError(
            f"history has gaps in a table of {rows:,} x {width:,}, and with gaps the limit is "
            f"{MAX_CELLS_WITH_GAPS:,} cells and {MAX_COLUMNS_WITH_GAPS:,} columns. Use fewer rows "
            "or a coarser grid, or leave out the rows or columns that have gaps."
        )
    axes = axis_names(coordinates)
    if coordinates is not None:
        given = per_column(coordinates, "coordinates", history.columns, axis=0)
        coordinates = reading.coordinates(given, "coordinates")
        if len(coordinates) != n:
            raise ValueError(
                f"coordinates has shape {given.shape}, but history has {n} columns. "
                f"Pass one location per column: ({n},) or ({n}, d)."
            )
    low, high = (np.where(usable, extreme.reduce(table), np.nan) for extreme in (np.fmin, np.fmax))
    names = None if history.columns is None else list(history.columns)
    return Columns(names, coordinates, low, high, axes)


def read_points(m: Any, fixed: Any, candidates: Any, columns: Columns) -> tuple[int, Array, Array]:
    """Check m, and return it with the fixed columns and the mask of all that may be measured."""
    m, n = reading.whole_number(m, "m"), len(columns)
    kept = read_positions(() if fixed is None else fixed, "fixed", columns.labels, n)
    allowed = columns.usable
    if candidates is not None:
        offered = read_positions(candidates, "candidates", columns.labels, n)
        allowed &= np.isin(np.arange(n), offered)
    allowed[kept] = True
    if len(np.unique(kept)) < len(kept):
        twice = columns.describe(int(np.bincount(kept).argmax()))
        raise ValueError(f"fixed lists {twice} twice. List it once.")
    _refuse_unusable(allowed, "fixed lists", "Leave it out", columns)
    if m < len(kept):
        raise ValueError(
            f"m is {m}, but fixed has {len(kept)} columns, and they count towards m. "
            "Raise m or fix fewer columns."
        )
    if m > MAX_M or m * n > MAX_CELLS:
        raise ValueError(
            f"m is {m}, and the limit for {n:,} columns is {min(MAX_M, MAX_CELLS // n)}. "
            "Lower m, or split the columns into regions and plan for each."
        )
    return m, kept, allowed


def read_costs(
    costs: Any, budget: Any, spacing: Any, m: int, allowed: Array, columns: Columns
) -> Limits | None:
    """Check the limits on the choice, and that it can reach m where it has to."""
    needed = m if costs is None else 1
    if needed > allowed.sum():
        raise ValueError(
            f"m is {m}, but only {allowed.sum()} of the history's {len(columns)} columns are "
            "candidates or fixed and have enough values, and none is used twice. Lower m or allow "
            "more columns."
        )
    if costs is None and budget is None and spacing is None:
        return None
    if costs is not None:
        prices = per_column(costs, "costs", columns.labels)
        costs, budget = prices, read_budgets(budget, costs)
    return read_limits(costs, budget, spacing, columns.coordinates, len(columns))


def read_goal(weights: Any, target: Any, columns: Columns) -> tuple[Array, Array]:
    """Return each column's weight, and the target as given: (k, n), (n,), or (0, n) for none."""
    n = len(columns)
    if weights is not None and target is not None:
        raise ValueError(
            "weights and target were both given, and each says what the error is. Pass weights to "
            "estimate every column, or target to estimate only some combinations of them."
        )
    if target is not None:
        target = np.array(per_column(target, "target", columns.labels))
        if target.ndim not in (1, 2) or target.shape[-1] != n:
            raise ValueError(
                f"target has shape {target.shape}, but history has {n} columns. Pass one "
                f"coefficient per column: ({n},), or (k, {n}) for k quantities."
            )
        if target.size > MAX_TARGETS * n:
            raise ValueError(
                f"target has {len(target):,} rows, and the limit is {MAX_TARGETS:,}. "
                "To ask for many single columns, use weights."
            )
        if not target.any():
            raise ValueError(
                "target is all zeros, so nothing matters. Give a column a share in it."
            )
        used = np.count_nonzero(np.atleast_2d(target), axis=0) > 0
        _refuse_unusable(used, "target uses", "Give it the coefficient 0", columns)
        return np.ones(n), target
    weights = _sizes(1 if weights is None else weights, "weights", columns)
    if not weights[columns.usable].any():
        raise ValueError("weights is 0 at every usable column, so nothing matters. Raise some.")
    return weights / weights.max(), np.empty((0, n))


def read_noise(noise: Any, columns: Columns) -> Array:
    """Return the variance that the instrument adds at each column, in the units of the work."""
    return _sizes(noise, "noise", columns) / columns.unit / columns.unit


def _sizes(value: Any, name: str, columns: Columns) -> Array:
    """One number, zero or more, for each column."""
    sizes = per_column(value, name, columns.labels)
    if sizes.shape not in ((), (len(columns),)):
        raise ValueError(
            f"{name} has shape {sizes.shape}, but history has {len(columns)} columns. "
            "Pass one number per column."
        )
    if (sizes < 0).any():
        raise ValueError(f"{name} holds the negative value {sizes.min():g}. Pass zero or more.")
    return np.broadcast_to(sizes, len(columns))


def _refuse_unusable(used: Array, subject: str, remedy: str, columns: Columns) -> None:
    if (bad := used & ~columns.usable).any():
        raise ValueError(
            f"{subject} {columns.describe(int(bad.argmax()))}, which has too few values in history "
            f"to learn from. {remedy}, or add rows in which it was measured."
        )
