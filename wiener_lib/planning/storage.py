"""A plan on disk: a NumPy .npz archive of plain arrays, and a JSON header with all the rest."""

import json
import os
import re
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import Any
from uuid import uuid4
from zipfile import ZipFile

import numpy as np

from .._core.rounding import Array
from . import legacy
from .request import MAX_M

FORMAT = "wiener_lib plan"
VERSION = 2  # raise it with any change to the entries, and teach `legacy` the one before
MAX_BYTES = 2 * 10**9  # the largest history gives a plan of under half this
MOST_COMPRESSION = 10  # `write` compresses nothing, and a plan's numbers would hardly shrink

# The entries, by their kind of number as NumPy codes it and then a letter for each axis.
PLAN = {
    "im": "points ranking substitutes",
    "fm": "if_lost if_replaced missing",
    "fn": "low high mean rmse_by_column",
    "fk": "target_rmse",
    "fc": "rmse_by_count",
    "f": "expected_rmse fixed_count",
}
MODEL = {
    "bm": "exact",
    "b": "single_target",
    "f": "freedom scale unusual impossible",
    "frm": "whitener",
    "frn": "loadings",
    "fn": "least most slope",
    "frk": "target_loadings",
    "fk": "target_mean target_least target_most target_slope",
}
OPTIONAL = (
    *("labels", "coordinates", "axes", "target_rmse", "ranking", "rmse_by_column"),
    *("rmse_by_count", "if_lost", "substitutes", "if_replaced", "missing"),
)
PREFIXES = {"targets": "target_", "R": "R_"}  # for the records whose fields' names are taken


def flatten(record: Any, prefix: str = "") -> dict[str, Any]:
    """The values in some nested records, each under the name of its own field."""
    entries: dict[str, Any] = {}
    fields = record._asdict() if hasattr(record, "_asdict") else getattr(record, "__dict__", record)
    for field, value in fields.items():
        name = field.lstrip("_")
        if isinstance(value, tuple | dict) or hasattr(value, "__dict__"):
            entries |= flatten(value, PREFIXES.get(name, prefix))
        else:
            entries[prefix + name] = value
    return entries


def upgrade(stored: dict[str, Any], version: int) -> dict[str, Any]:
    """The entries of the present format, from what a file or a pickle of that version holds."""
    if version == VERSION:
        return stored
    return legacy.migrate(dict.fromkeys(OPTIONAL) | flatten(stored))


def refuse_newer(what: object, version: int) -> None:
    if version > VERSION:
        raise ValueError(
            f"{what} has format version {version}, and this wiener_lib reads up to {VERSION}. "
            "Upgrade wiener_lib to load a newer plan."
        )


def write(path: str | PathLike[str], entries: dict[str, Any]) -> None:
    """Write beside `path` and then rename, so that a failure leaves an earlier file whole."""
    arrays: dict[str, Any] = {n: x for n, x in entries.items() if isinstance(x, np.ndarray)}
    plan = {name: {"array": name} if name in arrays else _to_json(x) for name, x in entries.items()}
    header = json.dumps({"format": FORMAT, "version": VERSION, "plan": plan})
    final = Path(path).resolve()
    draft = final.with_name(f".{uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            np.savez(file, header=np.frombuffer(header.encode(), np.uint8), **arrays)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(final)
    except OSError as error:  # the user has never heard of the draft
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def read(path: str | PathLike[str]) -> dict[str, Any]:
    """Return a file's entries in the present format, or say why it is no plan."""
    with open(path, "rb") as file:
        try:
            with ZipFile(file) as archive:
                claimed = sum(member.file_size for member in archive.infolist())
                room = min(MOST_COMPRESSION * os.fstat(file.fileno()).st_size, MAX_BYTES)
                if claimed > room or archive.testzip():
                    raise ValueError("it claims too many bytes, or a checksum fails")
                header = json.loads(_array(archive, True, "header").tobytes())
                if header["format"] != FORMAT:
                    raise ValueError(f"its format is {header['format']!r}")
                if (version := header["version"]) <= VERSION:
                    for load in (False, True):  # see that the shapes agree before any is allocated
                        stored = _from_json(header["plan"], cache(partial(_array, archive, load)))
                        _check(entries := upgrade(stored, version))
        except Exception as cause:  # zipfile, NumPy and json each have their own kinds
            raise ValueError(
                f"{path} is not a whole plan from Plan.save: it is cut short, damaged or another "
                "kind of file. Copy it again, or make the plan anew. If it is a pickled plan that "
                "you trust, read it with pickle.load and then save it."
            ) from cause
    refuse_newer(path, version)
    return entries


def _array(archive: ZipFile, load: bool, name: str) -> Array:
    """A stored array or, without `load`, zeros of its shape that take no memory."""
    info = archive.getinfo(f"{name}.npy")
    with archive.open(info) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        blank = np.broadcast_to(np.zeros((), dtype.char), shape)
        if dtype.kind not in "biuf" or member.tell() + blank.nbytes != info.file_size:
            raise ValueError(f"{name} is not the array that it claims to be")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False) if load else blank


def _check(entries: dict[str, Any]) -> None:
    """Refuse entries that are absent, of the wrong kind, or of sizes that disagree."""
    m, n = len(entries["points"]), len(entries["low"])
    sizes, absent = {"m": m, "n": n, "c": m + 1}, {x for x in OPTIONAL if entries[x] is None}
    for form, names in [*PLAN.items(), *(MODEL if "whitener" in entries else legacy.MODEL).items()]:
        for name in set(names.split()) - absent:
            value, kind, axes = np.asarray(entries[name]), form[0], form[1:]
            shape = tuple(sizes.setdefault(*axis) for axis in zip(axes, value.shape, strict=True))
            if value.shape != shape or value.dtype.kind not in (kind, "i"):
                raise ValueError(f"{name} has the wrong shape or kind")
    for name in {"points", "ranking", "substitutes"} - absent:
        if entries[name].max() >= n or entries[name].min() < -(name == "substitutes"):
            raise ValueError(f"{name} holds a column that does not exist")
    if m > MAX_M or any(len(entries[name]) != n for name in {"labels", "coordinates"} - absent):
        raise ValueError("it has too many points, or the wrong number of labels or coordinates")


def _to_json(value: Any) -> Any:
    """A number, a label or a list of labels, as JSON can hold it. A rare kind becomes its text."""
    kind = type(value).__name__
    if isinstance(value, list | tuple):
        return {"labels" if isinstance(value, list) else "tuple": [*map(_to_json, value)]}
    if isinstance(value, date) and str(value) != "NaT":
        return {"time" if isinstance(value, datetime) else "date": value.isoformat()}
    if kind in ("Decimal", "datetime64", "Timedelta", "Period"):
        return {kind: [str(value), value.freqstr] if kind == "Period" else [str(value)]}
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    finite = isinstance(value, float) and np.isfinite(value)
    return value if finite or value is None or isinstance(value, int) else str(value)


def _from_json(stored: Any, array: Callable[[str], Array]) -> Any:
    """Undo :func:`_to_json` throughout, and fetch each array that is named."""
    if not isinstance(stored, dict):
        return stored
    match [*stored.items()]:
        case [("array", name)]:
            return array(name)
        case [("labels" | "tuple" as kind, items)]:
            return (list if kind == "labels" else tuple)(_from_json(x, array) for x in items)
        case [("time", text)] if re.search(r"\.\d{7}", text):  # finer than Python's own times
            return _pandas_label("Timestamp", text)
        case [("time" | "date" as kind, text)]:
            return (datetime if kind == "time" else date).fromisoformat(text)
        case [("Decimal" | "datetime64" as kind, [text])]:
            return (Decimal if kind == "Decimal" else np.datetime64)(text)
        case [("Timedelta" | "Period" as kind, arguments)]:
            return _pandas_label(kind, *arguments)
    return {name: _from_json(value, array) for name, value in stored.items()}


def _pandas_label(kind: str, text: str, *frequency: str) -> Any:
    try:
        import pandas as pd

        return getattr(pd, kind)(text, *frequency)
    except (ImportError, ValueError):  # no pandas here, or one that has renamed the frequency
        return text
