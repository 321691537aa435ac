"""A prior for the next subject's curve, from ragged records of earlier subjects."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from math import ceil, comb

import numpy as np
from scipy.interpolate import CubicSpline, PchipInterpolator
from scipy.optimize import minimize_scalar

from .._core.rounding import Array, row_squares
from .._core.sources import refuse_many
from .._progress import report, warn
from ..kernels import matern
from .em import LEAST_NOISE, SHRINKAGES, Estimate, Records, estimates, surprise

KNOTS = (5, 8, 13, 20, 30)
FOLDS = 4
ENOUGH_SUBJECTS, ENOUGH_READINGS = 24, 500  # once held out, no further fold is tried
MAX_SUBJECTS, MAX_READINGS = 20_000, 1_000_000
# Factors on the variances. A larger misfit comes from stray subjects, which the final fit does see.
MOST_WIDENING, ALARMING_MISFIT = 4, 25

Kernel = Callable[[Array, Array], Array]


class Splines:
    """Natural cubic splines with knots at quantiles of the times, which lie in [0, 1]."""

    def __init__(self, times: Array, knots: Array) -> None:
        count = len(knots)
        between = np.interp(np.linspace(0, count - 1, 4 * count), np.arange(count), knots)
        self.knots, self._grid = knots, np.append(between, np.linspace(0, 1, 50))
        # Orthonormal on average over the grid, the basis is well conditioned even if knots crowd.
        cardinal = CubicSpline(knots, np.eye(count), bc_type="natural")(self._grid)
        triangle = np.linalg.qr(cardinal / np.sqrt(len(cardinal)), mode="r")
        self._spline = CubicSpline(knots, np.linalg.inv(triangle), bc_type="natural")
        self._values, self._slopes = self(self._grid), self._spline(self._grid, 1)
        self._project = np.linalg.pinv(self._values)

        # Readings are usually taken most often where curves change fastest, so rank is a clock too.
        quartiles = np.unique(np.quantile(times, np.linspace(0, 1, 5)))
        rank = PchipInterpolator(quartiles, np.linspace(0, 1, len(quartiles)))(self._grid)
        centred = self._grid - times.mean()
        kernels = [np.ones((len(rank), len(rank))), 4 * np.outer(centred, centred)]
        kernels += [matern(length=length)(centred, centred) for length in (1, 0.3, 0.1)]
        kernels += [matern(length=length)(rank, rank) for length in (1, 0.3)]
        self.kernels = self._project @ np.array(kernels) @ self._project.T

    def __call__(self, times: Array) -> Array:
        inside = np.clip(times, 0, 1)
        return self._spline(inside) + (times - inside)[:, None] * self._spline(inside, 1)

    def shapes(self, mu: Array) -> Array:
        """The covariances of subjects whose rise, fall or timing differs from the mean curve's."""
        mean = self._values @ mu
        modes = np.array([mean - mean.min(), mean - mean.max(), self._slopes @ mu])
        modes = modes @ self._project.T
        modes /= np.linalg.norm(modes, axis=1, keepdims=True) + 1e-12
        return modes[:, :, None] * modes[:, None, :]


@dataclass(frozen=True)
class Curves:
    """What was found, in the user's units."""

    splines: Splines
    start: float
    span: float
    level: float
    mu: Array
    root: Array  # of the coefficients' covariance, with the doubt about their mean
    rough: float  # the variance that neither the splines nor a given noise account for
    kernel: Kernel | None
    noise: float
    summary: str

    def mean(self, t: Array) -> Array:
        return self.level + self.splines(self._scaled(t)) @ self.mu

    def covariance(self, a: Array, b: Array) -> Array:
        if self.kernel is not None:
            return self.kernel(a, b)
        a, b, knots = self._scaled(a), self._scaled(b), self.splines.knots
        covariance = (self.splines(a) @ self.root) @ (self.splines(b) @ self.root).T
        if self.rough:
            places = (np.interp(t, knots, np.arange(len(knots))) for t in (a, b))
            covariance += self.rough * matern(length=0.5, smoothness=0.5)(*places)
        return covariance

    def _scaled(self, t: Array) -> Array:
        return (np.ravel(t) - self.start) / self.span


def fit_curves(
    x: Array, y: Array, subjects: Array, kernel: Kernel | None, noise: float | None
) -> Curves:
    """Fit readings `y` at times `x`, of `subjects` that are numbered from 0 with none skipped."""
    rows = np.split(np.argsort(subjects, kind="stable"), np.cumsum(np.bincount(subjects))[:-1])
    _refuse_unfit(x, y, rows, noise)
    start, span, level, unit = x.min(), np.ptp(x), y.mean(), y.std()
    times = np.round((x - start) / span, 9)  # times that differ by rounding must share a knot
    known = (noise or 0) / unit**2
    splines, found, shrinkage, misfit = _choose(times, (y - level) / unit, rows, known)

    B = splines(times)
    mean = level + unit * B @ found.mu
    if misfit > ALARMING_MISFIT:
        row = np.abs(y - mean).argmax()
        warn(
            "Some subject is far from what the others lead one to expect, so the prior is not to "
            "be trusted. The subjects may be too few, or y may hold a slip or a no-data code: "
            f"check {y[row]:g} in row {row} first."
        )
    elif kernel is None and np.mean(np.sum(B @ found.R * B, axis=1)) < 0.1 * found.noise:
        warn(
            "The subjects differ by little more than noise, so a new subject's readings will "
            "hardly move its curve from the mean. Check that groups names each reading's subject."
        )
    # A covariance is learned from pairs of one subject's readings. With few, the trial flatters its
    # winner. This allowance is a calibration: on simulated curves the bars then cover about 95%.
    pairs = sum(comb(len(own), 2) for own in rows)
    widening = np.clip(misfit, 1, MOST_WIDENING) * (1 + 50 / (25 + pairs))
    variance = widening * unit**2
    values, vectors = np.linalg.eigh(variance * (found.R + found.mu_covariance))
    root = vectors * np.sqrt(values.clip(0))
    rough = 0 if noise is None else variance * max(found.noise - known, 0)
    if noise is None and kernel is not None:
        noise = _noise_beside(kernel, x, y - mean, rows)

    spread = np.sqrt(row_squares(B @ root) + rough)
    summary = [
        f"{len(y):,} readings of {len(rows):,} subjects, at x {_extent(x, span)}",
        f"mean: {_extent(mean, unit)}, a spline with {B.shape[1]} knots",
        f"a subject's standard deviation about it: from {spread.min():.3g} to {spread.max():.3g}",
        f"shrinkage: {1 - len(rows) / (len(rows) + shrinkage):.0%} of the way to a smooth "
        f"covariance; bars widened by {np.sqrt(widening) - 1:.0%}",
    ]
    if kernel is not None:
        summary[2:] = ["covariance: as given"]
    noise = variance * found.noise if noise is None else noise
    return Curves(
        splines, start, span, level, unit * found.mu, root, rough, kernel, noise, "\n".join(summary)
    )


def _extent(values: Array, scale: float) -> str:
    """The least and greatest of `values`, with more digits if their origin lies far off."""
    digits = 4 + int(np.log10(1 + np.abs(values).min() / scale))
    return f"from {values.min():.{digits}g} to {values.max():.{digits}g}"


def _choose(
    times: Array, y: Array, rows: list[Array], known_noise: float
) -> tuple[Splines, Estimate, float, float]:
    """The basis, estimate and shrinkage that suit held-out subjects best, and the misfit left.

    The misfit is the factor on the covariance and the noise that would make them likeliest.
    """
    # Dealt in order of their readings, the folds are alike, and do not depend on subjects' names.
    rows = sorted(rows, key=lambda own: (y[own] @ y[own], times[own].sum()))
    folds = np.arange(len(rows)) % FOLDS
    share = max(ENOUGH_SUBJECTS / len(rows), ENOUGH_READINGS / len(y))
    tried = np.unique(folds)[: ceil(share * FOLDS)]
    least, size = np.inf, 0
    for count in KNOTS if len(y) >= 10 * KNOTS[-1] else KNOTS[:-1]:
        knots = np.unique(np.quantile(times, np.linspace(0, 1, count), method="lower"))
        if len(knots) == size:  # the times have no more to offer
            continue
        splines, size = Splines(times, knots), len(knots)
        records = Records.gather(splines(times), y, rows)
        fit = partial(estimates, kernels=splines.kernels, shapes=splines.shapes, known=known_noise)
        scores = []
        for fold in tried:
            report(f"{size} knots, fold {fold + 1} of {len(tried)}")
            held_out = records.of(folds == fold)
            scores.append([surprise(held_out, found) for found in fit(records.of(folds != fold))])
        distance, volume = np.sum(scores, axis=0).T / records.readings[np.isin(folds, tried)].sum()
        loss = np.log(distance) + volume  # with each covariance scaled to suit them best
        if loss.min() < least:
            least, step = loss.min(), loss.argmin()
            best = splines, islice(fit(records), step, None), SHRINKAGES[step], distance[step]
        elif count >= KNOTS[-2]:  # the largest basis costs as much as all the rest
            break
    splines, path, shrinkage, misfit = best
    report(f"{len(splines.knots)} knots, every subject")
    return splines, next(path), shrinkage, misfit


def _noise_beside(kernel: Kernel, x: Array, residuals: Array, rows: list[Array]) -> float:
    """The likeliest noise, if the curves have this covariance about their mean."""
    refuse_many(max(map(len, rows)), "A subject")
    spectra = [np.linalg.eigh(kernel(x[own, None], x[own, None])) for own in rows]
    variances = np.concatenate([values.clip(0) for values, _ in spectra])
    turned = np.concatenate([residuals[own] @ U for own, (_, U) in zip(rows, spectra, strict=True)])
    most = np.mean(residuals**2)

    def loss(log_share: float) -> float:
        total = variances + most * np.exp(log_share)
        return np.sum(np.log(total) + turned**2 / total)

    return most * np.exp(minimize_scalar(loss, bounds=(np.log(LEAST_NOISE), 1)).x)


def _refuse_unfit(x: Array, y: Array, rows: list[Array], noise: float | None) -> None:
    if not 3 <= len(rows) <= MAX_SUBJECTS or len(y) > MAX_READINGS:
        raise ValueError(
            f"groups names {len(rows):,} subjects in {len(y):,} readings, and a fit takes from 3 "
            f"to {MAX_SUBJECTS:,} subjects and up to {MAX_READINGS:,} readings. "
            + ("For one curve, leave groups out." if len(rows) < 3 else "Pass a sample of them.")
        )
    if sum(np.ptp(x[own]) > 0 for own in rows) < 2:
        raise ValueError(
            "Fewer than two subjects were read at more than one time, so nothing shows how a "
            "curve goes on. Check that groups names the subject and x the time."
        )
    for own in rows if noise == 0 else ():
        own = own[np.argsort(x[own], kind="stable")]
        if len(clash := np.flatnonzero((np.diff(x[own]) == 0) & (np.diff(y[own]) != 0))):
            first, second = own[clash[0]], own[clash[0] + 1]
            raise ValueError(
                f"Rows {first} and {second} read one subject at one time and differ, but noise "
                "is 0. Leave noise out to have it fitted, or drop one of the rows."
            )
