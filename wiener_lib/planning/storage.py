"""A plan on disk: a NumPy .npz archive of plain arrays, and a JSON header that arranges them."""

import json
import os
from collections.abc import Callable
from datetime import date, datetime
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import numpy as np

from .._core.rounding import Array
from . import legacy
from .calibration import Bars, Tails
from .columns import Columns
from .learner import Learner
from .model import Model

FORMAT = "wiener_lib plan"
VERSION = 1  # raise it with any change to the fields of a plan or of these records
RECORDS: dict[str, type] = {
    "columns": Columns,
    "model": Model,
    "learner": Learner,
    "bars": Bars,
    "tails": Tails,
    "old model": legacy.OldModel,
    "old covariance": legacy.Covariance,
}

Built = TypeVar("Built")


def write(path: str | PathLike[str], fields: dict[str, Any]) -> None:
    """Write beside `path` and then rename, so that a failure leaves an earlier file whole."""
    arrays: dict[str, Any] = {}
    plan = {name: _pack(value, name.lstrip("_"), arrays) for name, value in fields.items()}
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


def read(path: str | PathLike[str], build: Callable[..., Built]) -> Built:
    """Pass the stored fields to `build`, or say why the file is no plan."""
    with open(path, "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                header = json.loads(archive["header"].tobytes())
                if header["format"] != FORMAT:
                    raise ValueError(f"its format is {header['format']!r}")
                if (version := header["version"]) == VERSION:
                    return build(**_unpack_all(header["plan"], archive))
        except Exception as cause:  # zipfile, NumPy and json each have their own kinds
            raise ValueError(
                f"{path} is not a whole plan from Plan.save: it is cut short, damaged or another "
                "kind of file. Copy it again, or make the plan anew. If it is a pickled plan that "
                "you trust, read it with pickle.load and then save it."
            ) from cause
    raise ValueError(
        f"{path} has format version {version}, and this wiener_lib reads version {VERSION}. "
        "Upgrade wiener_lib to load a newer plan."
    )


def _pack(value: Any, name: str, arrays: dict[str, Array]) -> Any:
    """Return `value` as JSON can hold it, after moving its arrays into `arrays`."""
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return {"array": name}
    if isinstance(value, list):
        return {"labels": to_json(value)}
    for kind, record in RECORDS.items():
        if isinstance(value, record):
            parts = {key: getattr(value, key) for key in record.__annotations__}
            return {kind: {key: _pack(x, f"{name}.{key}", arrays) for key, x in parts.items()}}
    return value


def _unpack_all(stored: dict[str, Any], archive: Any) -> dict[str, Any]:
    return {name: _unpack(value, archive) for name, value in stored.items()}


def _unpack(stored: Any, archive: Any) -> Any:
    if not isinstance(stored, dict):
        return stored
    ((kind, content),) = stored.items()
    if kind == "array":
        return archive[content]
    if kind == "labels":
        return from_json(content)
    return RECORDS[kind](**_unpack_all(content, archive))


def to_json(label: Any) -> Any:
    """A label, or a list of them, as JSON can hold it. An unusual kind is kept as its text."""
    if isinstance(label, list):
        return [to_json(item) for item in label]
    if isinstance(label, tuple):
        return {"tuple": to_json(list(label))}
    if isinstance(label, date) and str(label) != "NaT":
        return {"time" if isinstance(label, datetime) else "date": label.isoformat()}
    label = label.item() if isinstance(label, np.number | np.bool_) else label
    finite = isinstance(label, float) and np.isfinite(label)
    return label if finite or label is None or isinstance(label, int) else str(label)


def from_json(stored: Any) -> Any:
    """Undo :func:`to_json`."""
    if isinstance(stored, list):
        return [from_json(item) for item in stored]
    if not isinstance(stored, dict):
        return stored
    ((kind, content),) = stored.items()
    readers: dict[str, Any] = {
        "tuple": tuple,
        "time": datetime.fromisoformat,
        "date": date.fromisoformat,
    }
    return readers[kind](from_json(content))
