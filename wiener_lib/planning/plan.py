"""A finished plan, and what it makes of new readings."""

from __future__ import annotations

from dataclasses import dataclass
from os import PathLike
from textwrap import wrap
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core.locations import refuse_large
from .._core.rounding import Array
from .._tables.labels import Labels, describe, warn
from .._tables.reading import Table
from . import storage
from .columns import Columns
from .legacy import OldModel, migrate
from .model import Model
from .request import read_readings


class Reconstruction(tuple[Array, Array]):
    """The pair ``(mean, std)`` that :meth:`Plan.reconstruct` returns, with more as attributes.

    Examples
    --------
    >>> spectra, wavelengths = wl.datasets.tecator()
    >>> plan = wl.plan_sampling(spectra[:150], 4, target=np.full(100, 0.01))
    >>> result = plan.reconstruct(spectra[150:, plan.points])
    >>> mean, std = result
    >>> mean.shape, result.target_mean.shape, result.to_frame()["std"].shape
    ((43, 100), (43,), (43, 100))
    """

    target_mean: Array | None
    """The estimate of each target, (rows, k). A 1-D target or 1-D readings drop that axis, and a
    plan without a target gives None."""
    target_std: Array | None
    """Its standard deviation, calibrated on the targets' own errors."""
    unusual: Array | None
    """For each row, whether its readings are unlike the history's. About 1% or fewer of ordinary
    rows are flagged. Trust the estimates less there, and look for a faulty instrument."""
    _labels: tuple[Labels, Labels]

    @property
    def mean(self) -> Array:
        """The estimate of every column."""
        return self[0]

    @property
    def std(self) -> Array:
        """Its standard deviation."""
        return self[1]

    def to_frame(self) -> Any:
        """The estimates and their bars as one labelled table.

        Returns
        -------
        pandas.DataFrame
            It has the readings' index. Its ``["mean"]`` and ``["std"]`` each have the history's
            columns.

        Examples
        --------
        >>> spectra = wl.datasets.tecator()[0][:, ::10]
        >>> plan = wl.plan_sampling(spectra[:40], 3)
        >>> plan.reconstruct(spectra[40:45, plan.points]).to_frame()["mean"].shape
        (5, 10)
        """
        return _to_frame(self.mean, self.std, *self._labels)


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """Which columns to measure, and how to fill in the rest, as :func:`plan_sampling` returns it.

    Keep one with :meth:`save`. A plan that version 0.1.0 pickled still loads with its own bars,
    and has None for the figures that it never had.

    Examples
    --------
    >>> spectra, wavelengths = wl.datasets.tecator()
    >>> wl.plan_sampling(spectra, 3, coordinates=wavelengths)
    Plan to measure 3 of 100 columns
      points         [27, 71, 85]
      expected RMSE  0.0199 (0.0202 where not measured)
    """

    points: Array
    """The column positions to measure: `fixed` first, and then the rest in increasing order."""
    expected_rmse: float
    """The root mean square error to expect on a new row with all its readings, in the history's
    units. It is found by cross-validation, and is unweighted. It is taken over all columns, with
    no error at the measured ones unless there is `noise`."""
    rmse_by_column: Array | None
    """The same for each column, (n,). It is NaN where the history had too few values."""
    ranking: Array | None
    """:attr:`points` reordered: `fixed` first, and then each time the one that adds most."""
    rmse_by_count: Array | None
    """The RMSE to expect from the first 0, 1, 2, ... points of :attr:`ranking`. It ends at
    :attr:`expected_rmse`. A plan made for fewer points may do a little better than it says."""
    target_rmse: Array | None
    """The RMSE to expect in each target, (k,), or None if the plan has no target."""
    _fixed_count: int
    _columns: Columns
    _model: Model | OldModel

    def __post_init__(self) -> None:
        for array in vars(self).values():
            if isinstance(array, np.ndarray):
                array.flags.writeable = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state if "_model" in state else migrate(state))
        self.__post_init__()

    @property
    def names(self) -> list[Any] | None:
        """The history's labels at :attr:`points`, or None if it had none."""
        names = self._columns.labels
        return None if names is None else [names[point] for point in self.points]

    def __repr__(self) -> str:
        error = f"{self.expected_rmse:.3g}"
        if self.rmse_by_column is not None:
            others = np.delete(self.rmse_by_column, self.points)
            if (others > 0).any():  # constant columns would flatter it too
                error += f" ({np.sqrt(np.mean(others[others > 0] ** 2)):.3g} where not measured)"
        entries = {"points": self.points.tolist(), "names": self.names, "expected RMSE": error}
        if self.target_rmse is not None:
            entries["target RMSE"] = ", ".join(f"{value:.3g}" for value in self.target_rmse)
        if left_out := np.count_nonzero(np.isnan(self._columns.low)):
            entries["left out"] = f"{left_out:,} with too few values"
        lines = [f"Plan to measure {len(self.points)} of {len(self._columns):,} columns"]
        for title, text in entries.items():
            if text is not None:
                lines += wrap(f"  {title:15}{text}", 80, subsequent_indent=" " * 18)
        return "\n".join(lines)

    def reconstruct(self, readings: ArrayLike) -> Reconstruction:
        r"""Estimate every column from new readings at :attr:`points`.

        Parameters
        ----------
        readings
            One row (m,) or many (rows, m), in the order of :attr:`points`, with NaN for a missing
            reading. A labelled table is matched by label, and may have other columns too.

        Returns
        -------
        Reconstruction
            The pair ``(mean, std)``, each (n,) or (rows, n). About 95% of the values at unmeasured
            columns lie within ``1.96 * std`` of ``mean``, if new rows are like the old.

        Warns
        -----
        UserWarning
            If a reading is impossible. It is named, and still used: pass NaN to leave it out.

        Notes
        -----
        This is the learner of :func:`learn`, about the history's mean row :math:`\bar f`:

        .. math:: \bar f + R A^* (A R A^* + Q)^{-1} (y - A \bar f)

        `std` includes the noise that the history has. Unless the plan was given `noise`, a
        measured column is returned as read, and its `std` is that noise alone, which the history
        fixes only roughly.

        A missing reading adds the variance that R says it does, calibrated like the rest, up to
        the history's own spread when none is left. Then, with q the squared Mahalanobis distance
        of the p readings present, each variance is multiplied by
        :math:`(\eta - 2 + q) / (\eta - 2 + p)`, as under a Student-t law. So the bars widen on a
        row that is unlike the history.

        A reading is impossible if it lies outside the history's range by ten times that range, or
        if it is ten standard deviations from what the other readings imply and three times as far
        as any held-out reading was.

        Examples
        --------
        >>> spectra, wavelengths = wl.datasets.tecator()
        >>> plan = wl.plan_sampling(spectra[:150], 5, coordinates=wavelengths)
        >>> mean, std = plan.reconstruct(spectra[150:, plan.points])
        >>> print(mean.shape, f"{np.mean(abs(mean - spectra[150:]) <= 1.96 * std):.2f}")
        (43, 100) 0.96
        """
        columns, n = self._columns, len(self._columns)
        table = read_readings(readings, self.points, columns.labels, n)
        rows = np.atleast_2d(table.values)
        refuse_large(len(rows), 4 * n, "readings")
        mean, std, unusual, impossible = self._model.estimate(rows, self.points, columns)
        if impossible.any():
            self._warn_of(impossible, rows, table)

        row = 0 if table.values.ndim == 1 else slice(None)
        result = Reconstruction((mean[row, :n], std[row, :n]))
        result.target_mean = result.target_std = None
        if isinstance(self._model, Model) and self.target_rmse is not None:
            part = n if self._model.single_target else slice(n, None)
            result.target_mean, result.target_std = mean[row, part], std[row, part]
        result.unusual = None if unusual is None else unusual[row]
        result._labels = table.rows, columns.labels
        return result

    def _warn_of(self, impossible: Array, rows: Array, table: Table) -> None:
        found = []
        for slot in np.flatnonzero(impossible.any(axis=0)):
            first, *later = np.flatnonzero(impossible[:, slot])
            text = f"{rows[first, slot]:g} at {self._columns.describe(self.points[slot])}"
            if table.values.ndim == 2:
                text += f" in {describe('row', first, table.rows)}"
            found.append(text + f" and {len(later):,} later" * bool(later))
        warn(
            f"readings has values that the history makes impossible: {'; '.join(found)}. They "
            "were used as given, and spoil their rows. Correct them, or pass NaN in their place."
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write the plan to one file, from which :func:`load_plan` gives the same numbers.

        Parameters
        ----------
        path
            The file's exact name; ``.npz`` suits it. An earlier file is replaced, but only once
            the new one is whole.

        Examples
        --------
        >>> from tempfile import TemporaryDirectory
        >>> plan = wl.plan_sampling(wl.datasets.tecator()[0][:40, ::10], 3)
        >>> with TemporaryDirectory() as folder:
        ...     plan.save(f"{folder}/plan.npz")
        ...     wl.load_plan(f"{folder}/plan.npz").names is None
        True
        """
        storage.write(path, vars(self))


def load_plan(path: str | PathLike[str]) -> Plan:
    """Read a plan that :meth:`Plan.save` wrote. Nothing in the file is run as code.

    Parameters
    ----------
    path
        The file. If it is damaged, is not a plan, or has a newer format, a ValueError says so.

    Returns
    -------
    Plan

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> plan = wl.plan_sampling(wl.datasets.tecator()[0][:40], 3)
    >>> with TemporaryDirectory() as folder:
    ...     plan.save(f"{folder}/plan.npz")
    ...     wl.load_plan(f"{folder}/plan.npz").expected_rmse == plan.expected_rmse
    True
    """
    return storage.read(path, Plan)


def _to_frame(mean: Array, std: Array, rows: Labels, columns: Labels) -> Any:
    """One pandas DataFrame, whose ["mean"] and ["std"] have these rows and columns."""
    import pandas as pd

    index, header = (
        labels if labels is None or isinstance(labels, pd.Index) else pd.Index(labels)
        for labels in (rows, columns)
    )
    parts = {"mean": mean, "std": std}
    frames = {key: pd.DataFrame(np.atleast_2d(part), index, header) for key, part in parts.items()}
    return pd.concat(frames, axis=1)
