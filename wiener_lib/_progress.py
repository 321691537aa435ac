"""Tell the user what a long call is doing, and what to beware of."""

import inspect
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import RLock

from tqdm import tqdm

QUIET_SECONDS = 3.0


class _Bar(tqdm):
    """tqdm's own lock would fix multiprocessing's start method, and its monitor is a thread."""

    monitor_interval = 0
    _lock = RLock()


_showing: ContextVar[tuple[str, _Bar] | None] = ContextVar("showing", default=None)


@contextmanager
def progress_bar(name: str, progress: bool | None) -> Iterator[None]:
    """Show what is reported meanwhile on stderr; with `progress` None, only in long calls."""
    if progress not in (None, True, False):
        raise TypeError(f"progress is {progress!r}. Pass True, False, or None for long runs only.")
    with _Bar(
        desc=f"{name}: starting",
        bar_format="{desc} [{elapsed}]",
        delay=0 if progress else QUIET_SECONDS,
        disable=progress is not None and not progress,
        mininterval=0.5,
        miniters=1,
        leave=False,
    ) as bar:
        before = _showing.set((name, bar))
        try:
            yield
        finally:
            _showing.reset(before)


def report(status: str) -> None:
    """Say how far the work has come, if a bar is showing."""
    if showing := _showing.get():
        name, bar = showing
        bar.set_description_str(f"{name}: {status}", refresh=False)
        bar.update()


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn, pointing at the line of the user's program that called the library."""
    frames = traceback.walk_stack(inspect.currentframe())
    modules = [frame.f_globals.get("__name__", "") for frame, _ in frames]
    ours = [depth for depth, name in enumerate(modules) if name.startswith("wiener_lib.")]
    warnings.warn(message, category, stacklevel=ours[-1] + 2)
