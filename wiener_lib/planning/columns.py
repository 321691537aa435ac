"""The history's columns: their labels, places, scale, gaps and copies."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.locations import as_rows
from .._core.rounding import Array
from .._tables.labels import describe

MIN_ROWS = 6
LEAST_VALUES = 10  # a column with gaps needs this many values to be learned from


@dataclass(frozen=True, eq=False)
class Columns:
    """What a plan keeps of the history's columns. Every array is in the history's own order."""

    labels: list[Any] | None
    coordinates: Array | None  # as given, (n,) or (n, d)
    low: Array  # the least and greatest values; NaN for a column with too few to learn from
    high: Array
    axes: list[str] | None = None  # what the coordinates were called

    def __len__(self) -> int:
        return len(self.low)

    @property
    def usable(self) -> Array:
        return ~np.isnan(self.low)

    @property
    def unit(self) -> float:
        """The widest range, in which the work is done so that no square overflows."""
        return float(np.fmax.reduce(self.high - self.low, initial=0)) or 1.0

    @property
    def places(self) -> Array | None:
        """The coordinates, moved into a box with a diagonal of 1."""
        if self.coordinates is None:
            return None
        places = as_rows(self.coordinates)
        return (places - places.min(axis=0)) / (np.linalg.norm(np.ptp(places, axis=0)) or 1)

    def scaled(self, values: Array, columns: Array | slice = slice(None)) -> Array:
        """Rows of values at `columns`, in the units of the work."""
        return (values - self.low[columns]) / self.unit

    def describe(self, column: int) -> str:
        return describe("column", column, self.labels)


def refuse_few_rows(found: int) -> None:
    if found < MIN_ROWS:
        raise ValueError(
            f"history has too few rows: {found} different ones, where cross-validation needs "
            f"{MIN_ROWS}. Add rows, or transpose the table if its rows are the locations."
        )


def distinct(rows: Array) -> Array:
    """Number the different rows in order of first appearance, giving equal rows one number."""
    seen: dict[bytes, int] = {}
    rows = np.where(np.isnan(rows), np.inf, rows + 0.0)  # NaN and zero each have several forms
    return np.array([seen.setdefault(row.tobytes(), len(seen)) for row in rows], np.intp)


def different_columns(table: Array, wanted: Array) -> tuple[Array, Array]:
    """Number the different `wanted` columns that vary (the rest are -1), and give one for each."""
    identity = distinct(table.T)
    originals = np.unique(identity, return_index=True)[1]
    originals = originals[(wanted & (np.fmax.reduce(table) > np.fmin.reduce(table)))[originals]]
    # Order them by their contents, so that shuffling the columns can only shuffle the plan.
    fingerprint = np.random.default_rng(0).standard_normal(len(table)) @ np.nan_to_num(table)
    originals = originals[np.argsort(fingerprint[originals], kind="stable")]
    number = np.full(len(identity), -1)
    number[identity[originals]] = np.arange(len(originals))
    return number[identity], originals
