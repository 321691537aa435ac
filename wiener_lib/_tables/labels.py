"""The one matcher of labels, and the messages that name them.

The labels 0, 1, 2, ... are what a table has when nobody named anything, and mean "by position".
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from .._core.rounding import Array
from .._progress import warn

Labels = Sequence[Any] | None  # along one axis; None if it has none

NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)
TIME = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?::(\d\d(?:\.\d+)?))?(.*))?", re.ASCII)


class Axis(NamedTuple):
    """What an argument needs an entry for each of."""

    what: str  # a plural, such as "candidates"
    size: int
    labels: Labels = None


class Positional(IntEnum):
    """When a labelled argument goes by position, with a warning, because a release took it so."""

    NEVER = 0
    IF_UNRELATED = 1
    IF_MISMATCHED = 2
    ALWAYS = 3


class Keys(list[Any]):
    """A dict's keys. Someone chose them, so they count even beside a default index."""


class Fields(list[Any]):
    """The labels across a table that has no index. At first only plans looked at them."""


class Unread(list[Any]):
    """Labels that no release looked at, so that a mismatch with them cannot be refused."""


def unread(labels: Labels) -> Unread | None:
    return None if labels is None else Unread(labels)


def match(given: Labels, axis: Axis, name: str, positional: Positional) -> Array | None:
    """Where each label of `axis` is among the `given`, or None to go by position."""
    wanted, keyed = axis.labels, isinstance(given, Keys)
    if keyed and (wanted is None or positional == Positional.ALWAYS):  # no release took such a dict
        wanted, positional = range(axis.size) if wanted is None else wanted, Positional.NEVER
    if given is None or wanted is None or same(given, wanted):
        return None
    unread = isinstance(given, Unread) or isinstance(wanted, Unread)
    if unread or (isinstance(given, Fields) and positional > Positional.NEVER):
        positional = max(positional, Positional.IF_MISMATCHED)
    found, as_long = find(wanted, given), len(given) == len(wanted)
    related = (found >= 0).any() and not is_default(wanted)
    needed = Positional.IF_MISMATCHED if related else Positional.IF_UNRELATED
    if (found >= 0).all():
        if positional < Positional.ALWAYS and not (as_long and is_default(given)):
            return found
    elif is_default(given) or (is_default(wanted) and not keyed):
        return None
    elif positional < needed or not as_long:
        return require(wanted, given, name, f"of the {axis.what}")
    if as_long:
        warn(
            f"{name} was taken by position, though it is labelled {listed(given)} and the "
            f"{axis.what} are labelled {listed(wanted)}. To go by label, give it their labels in "
            "their order. To go by position, pass a plain array."
        )
    return None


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
    """The position in `given` of each label wanted; -1 unless it is there exactly once.

    Labels match as they are, then as text, then by meaning. A label that has met its like takes
    no part in a looser round, so that it never stands in for another.
    """
    wanted, position = list(wanted), dict[Any, int]()
    sought, spare = set(wanted), dict(enumerate(given))
    for key in (lambda label: label, str, _meaning):
        keys = {label: key(label) for label in sought}
        offers = {at: key(label) for at, label in spare.items()} if sought else {}
        demand, supply = Counter(keys.values()), Counter(offers.values())
        sole = {text: at for at, text in offers.items() if supply[text] == demand[text] == 1}
        position |= {label: sole[text] for label, text in keys.items() if text in sole}
        sought = {label for label, text in keys.items() if text not in supply}
        spare = {at: spare[at] for at, text in offers.items() if text not in demand}
    return np.array([position.get(label, -1) for label in wanted], np.intp)


def _meaning(label: Any) -> Any:
    """What is left of a label after a file: 7, 7.0 and "007" agree, as do a day and its start."""
    if isinstance(label, tuple):
        return tuple(map(_meaning, label))
    text = str(label).strip()
    if time := TIME.fullmatch(text):
        return time[1], time[2] or "00:00", Decimal(time[3] or 0), time[4] or ""
    return Decimal(text) if NUMBER.fullmatch(text) else text


def same(first: Sequence[Any], second: Sequence[Any]) -> bool:
    pairs = zip(map(str, first), map(str, second), strict=True)
    return first is second or (len(first) == len(second) and all(a == b for a, b in pairs))


def is_default(labels: Sequence[Any]) -> bool:
    """Whether these are the labels that pandas, polars or a named tuple makes up."""
    return all(str(label) in (str(at), f"column_{at}", f"_{at}") for at, label in enumerate(labels))


def named(labels: Labels) -> list[Any] | None:
    """The labels, unless there are none but the default."""
    return None if labels is None or is_default(labels) else list(labels)


def describe(kind: str, position: Any, labels: Labels) -> str:
    """Name a row or column by its position from 0 and its label, as in "column 2 ('c')"."""
    label = str(position if labels is None else labels[position]).removesuffix(" 00:00:00")
    return f"{kind} {position}" + (f" ({label!r})" if label != str(position) else "")


def listed(labels: Sequence[Any], most: int = 12) -> str:
    shown = [label.item() if isinstance(label, np.generic) else label for label in labels[:most]]
    return str(shown) if len(labels) <= most else f"{str(shown)[:-1]}, ...]"
