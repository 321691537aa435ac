"""Find the labels of a user's table, from whichever library, and match them with others.

Labels are compared as text, so that they still match after a trip through a CSV file. The labels
0, 1, 2, ... are what a table has when nobody named anything, and mean "by position".
"""

import inspect
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from .._core.rounding import Array

MAX_CELLS = 50_000_000

Labels = Sequence[Any] | None  # along one axis; None if it has none


def row_labels(value: Any) -> Labels:
    """The labels down a pandas table, or the keys of a dict; None for anything else."""
    if isinstance(value, Mapping):
        return list(value)
    return value.axes[0] if hasattr(value, "axes") else None


def following(value: Any, name: str, wanted: Labels, what: str, axis: int = -1) -> Any:
    """Put `axis` in the order of `wanted` if it has such labels. Unrelated ones change nothing."""
    if wanted is None or not _has_labels(value):
        return value
    cells, axes = unpack(value, name, keys_axis=0)
    axis = 0 if cells.shape[1:] == (1,) else axis  # a table of one column
    given = axes[axis] if axes else None
    if given is None or is_default(given) or same(given, wanted):
        return cells
    found = find(wanted, given) >= 0
    if found.all() or (found.any() and not is_default(wanted)):
        return cells.take(require(wanted, given, name, f"of {what}"), axis)
    return cells


def aligned(
    value: Any, name: str, wanted: Labels, axis: int, what: str
) -> tuple[Array, list[Labels]]:
    """Unpack `value`, and put its `axis` in the order of `wanted`, the labels of `what`."""
    cells, axes = unpack(value, name, keys_axis=axis)
    given = axes[axis] if axes else None
    if given is None or (wanted is None and not isinstance(value, Mapping)):
        return cells, axes
    wanted = range(len(given)) if wanted is None else wanted
    if same(given, wanted):
        return cells, axes
    complete = (find(wanted, given) >= 0).all()
    if is_default(given) and (len(given) == len(wanted) or not complete):
        if complete:
            warn(
                f"{name} is labelled 0, 1, 2, ... and was taken by position, though {what} "
                "have those labels in another order. Put it in their order, and pass it as a "
                "plain array."
            )
        return cells, axes
    if is_default(wanted) and not complete and not isinstance(value, Mapping):
        return cells, axes
    order = require(wanted, given, name, f"of {what}")
    axes[axis] = wanted
    return cells.take(order, axis), axes


def require(wanted: Sequence[Any], given: Sequence[Any], owner: str, whose: str) -> Array:
    """Find each of `wanted` among the labels `given`, or refuse."""
    found = find(wanted, given)
    if absent := [label for label, at in zip(wanted, found, strict=True) if at < 0]:
        raise ValueError(
            f"{owner} lacks or repeats {len(absent):,} of the labels {whose}: {listed(absent)}. "
            f"It is labelled {listed(given)}. Make the labels agree, or go by position with a "
            "plain array."
        )
    return found


def find(wanted: Sequence[Any], given: Sequence[Any]) -> Array:
    """The position in `given` of each label wanted; -1 unless it is there exactly once."""
    attempts = []
    for key in (str, _meaning):
        keys = [key(label) for label in given]
        counts = Counter(keys)
        position = {text: at for at, text in enumerate(keys) if counts[text] == 1}
        attempts.append(np.array([position.get(key(label), -1) for label in wanted], np.intp))
        if (attempts[-1] >= 0).all():
            break
    # The looser match must not make one label of two.
    loose_is_safe = len(set(map(_meaning, wanted))) == len(set(map(str, wanted)))
    return attempts[-1] if len(attempts) == 1 or loose_is_safe else attempts[0]


def _meaning(label: Any) -> Any:
    """What is left of a label after a file: 7, 7.0 and "007" agree, as do a day and its start."""
    if isinstance(label, tuple):
        return tuple(map(_meaning, label))
    text = str(label).strip().removesuffix(" 00:00:00")
    try:
        return str(Decimal(text).normalize())
    except ArithmeticError:
        return text


def same(first: Any, second: Any) -> bool:
    return len(first) == len(second) and list(map(str, first)) == list(map(str, second))


def is_default(labels: Sequence[Any]) -> bool:
    """Whether these are the labels that pandas or polars makes up."""
    return all(str(label) in (str(at), f"column_{at}") for at, label in enumerate(labels))


def unpack(value: Any, name: str, keys_axis: int = -1) -> tuple[Array, list[Labels]]:
    """Return any container's cells, and each axis's labels. A dict's keys go on `keys_axis`."""
    if isinstance(value, Mapping):  # an xarray Dataset too
        return _keyed(value, list(value), name, keys_axis)
    if hasattr(value, "axes"):  # pandas
        return _cells(value.to_numpy(), name), list(value.axes)
    if hasattr(value, "dims"):  # xarray
        return _cells(value.to_numpy(), name), [value.indexes.get(dim) for dim in value.dims]
    if fields := field_names(value):
        return _keyed(value, fields, name, -1)
    if isinstance(value, list | tuple) and any(map(_has_labels, value)):
        cells, inner = _stacked(value, name)
        return cells, [None, *inner]
    cells = _cells(value, name)
    return cells, [None] * cells.ndim


def field_names(value: Any) -> list[Any]:
    """The names of the columns of an Arrow table, a DataFrame or a structured array."""
    names = getattr(value, "column_names", getattr(value, "columns", None))
    names = getattr(getattr(value, "dtype", None), "names", names)
    return [] if names is None else list(names)


def _has_labels(value: Any) -> bool:
    return isinstance(value, Mapping) or hasattr(value, "axes") or hasattr(value, "dims")


def _keyed(value: Any, keys: list[Any], name: str, axis: int) -> tuple[Array, list[Labels]]:
    cells, inner = _stacked([value[key] for key in keys], name)
    return (cells, [keys, *inner]) if axis == 0 else (np.moveaxis(cells, 0, -1), [*inner, keys])


def _stacked(items: Sequence[Any], name: str) -> tuple[Array, list[Labels]]:
    """Stack containers, lining up their labels. A label that one of them lacks is a gap."""
    if not items:
        return np.empty(0), []
    parts = [unpack(item, name) for item in items]
    arrays, inner = [cells for cells, _ in parts], parts[0][1]
    labels = [axes[-1] if axes else None for _, axes in parts]
    known = [own for own in labels if own is not None]
    if known and not (len(known) == len(labels) and all(same(own, known[0]) for own in known)):
        every = list({str(label): label for own in known for label in own}.values())
        for index, own in enumerate(labels):
            if own is None or arrays[index].ndim > 1 or len(set(map(str, own))) < len(own):
                raise ValueError(
                    f"The parts of {name} cannot be lined up: part {index} has no labels, or "
                    "repeats one. Label them all alike, or pass one table."
                )
            arrays[index] = np.append(arrays[index], np.nan)[find(every, own)]
        inner = [every]
    if len({cells.shape for cells in arrays}) > 1:
        raise ValueError(f"{name} has rows of different lengths. Make them all as long.")
    return _cells(np.stack(arrays), name), inner


def _cells(value: Any, name: str) -> Array:
    """Return an array of numbers, or else of objects, with NaN for whatever is masked."""
    try:
        array = np.ma.array(value.to_numpy() if hasattr(value, "to_numpy") else value)
    except ValueError:
        raise ValueError(f"{name} has rows of different lengths. Make them all as long.") from None
    if array.size > MAX_CELLS:
        raise ValueError(
            f"{name} has {array.size:,} values, and the limit is {MAX_CELLS:,}. "
            "Use fewer rows, or a coarser grid of locations."
        )
    cells = np.asarray(array.data)
    if cells.dtype.kind in "mM":  # as objects, nanoseconds would turn into integers
        cells = cells.astype(f"{cells.dtype.kind}8[us]").astype(object)
    elif cells.dtype.kind not in "biufO":  # NumPy makes text of the numbers beside a text
        cells = np.array(value, dtype=object)
    return np.where(array.mask, np.nan, cells) if np.ma.is_masked(array) else cells


def listed(labels: Sequence[Any], most: int = 12) -> str:
    shown = [label.item() if isinstance(label, np.generic) else label for label in labels[:most]]
    return str(shown) if len(labels) <= most else f"{str(shown)[:-1]}, ...]"


def warn(message: str) -> None:
    """Warn, pointing at the line of the user's program that called the library."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("wiener_lib."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def describe(kind: str, position: Any, labels: Labels) -> str:
    """Name a row or column by its position from 0 and its label, as in "column 2 ('c')"."""
    label = str(position if labels is None else labels[position]).removesuffix(" 00:00:00")
    return f"{kind} {position}" + (f" ({label!r})" if label != str(position) else "")
