"""Carry out the whole plan on each fold, and keep the errors that it makes on held-out rows."""

from typing import NamedTuple

import numpy as np

from .._core.rounding import EPS, Array, row_squares
from .covariance import Covariance, Moments, Setting
from .folds import Fold
from .learner import Learned, make_learner
from .task import Task

MOST_COUNTS = 24  # the error is found for this many numbers of points, and interpolated between


class Trial(NamedTuple):
    """How one fold's plan did on its held-out rows. A cell that was not measured is NaN."""

    squares: Array  # (counts, n): each column's summed squared error from its first few points
    present: Array  # (n,): how many cells those sums have
    scores: Array  # (rows, n): |error| / std, at the columns that had to be estimated
    target_errors: Array  # (rows, k), as if no reading had been missing
    learned: Learned  # of the targets alone


def counts_to_try(m: int) -> Array:
    """Every number of points up to m, or a selection that thins out as the curve flattens."""
    spaced = np.geomspace(1, max(m, 1), MOST_COUNTS).round().astype(int)
    return np.arange(m + 1) if m <= MOST_COUNTS else np.union1d(np.arange(11), spaced)


def try_out(
    fold: Fold,
    setting: Setting,
    task: Task,
    pool: Array,
    pooled: Task,
    counts: Array,
) -> Trial:
    """Choose the fold's points from a pool of the columns, and reconstruct its rows from them."""
    known, tested = fold.known.subset(pool), fold.rows[:, pool]
    if (aimed := ~np.isnan(fold.targets).all(axis=1)).any():
        tested = tested[aimed]  # a target is scored on these rows alone
    chosen = pooled.readable_in(tested).choose(known, setting, 1)
    left = _target_variance_left(known, setting, chosen, pooled) + EPS**2

    points = pool[chosen]
    R, n = fold.known.family(points)(setting), fold.rows.shape[1]
    squares = [_reconstruct(fold, R.first(count), task)[0] for count in counts[:-1]]
    last, errors, variance, learned = _reconstruct(fold, R, task)
    # Measured columns, and those that did not vary, say nothing of how well the bars hold.
    variance[:, points] = variance[:, R.variance == 0] = np.nan
    scores = (np.abs(errors) / np.sqrt(variance)).astype(np.float32)
    learned = learned._replace(
        estimate=learned.estimate[:, n:].copy(), lost=learned.lost[:, n:].copy()
    )
    target_errors = (fold.targets - learned.estimate) * np.sqrt(left / (left + learned.lost))
    present = np.count_nonzero(~np.isnan(errors), axis=0)
    return Trial(np.array([*squares, last]), present, scores, target_errors, learned)


def _reconstruct(fold: Fold, R: Covariance, task: Task) -> tuple[Array, Array, Array, Learned]:
    """The summed squared errors, each cell's error and its variance by R, and what was learned."""
    learner, left = make_learner(R, task.noise, task.target)
    learned, n = learner.learn(fold.readings(R.points, task.noise)), len(left)
    errors, variance = fold.rows - learned.estimate[:, :n], left + learned.lost[:, :n]
    errors[:, R.points[task.noise[R.points] == 0]] *= 0
    # The figures are for a plan with all its readings, so discount what the missing ones cost.
    squares = errors**2
    np.multiply(squares, left / np.where(left > 0, variance, 1), out=squares, where=left > 0)
    return np.nansum(squares, axis=0), errors, variance, learned


def _target_variance_left(known: Moments, setting: Setting, points: Array, task: Task) -> Array:
    """By R's account, with every reading. This needs all of R, so pass a pool of the columns."""
    if len(task.target) == 0:
        return np.empty(0)
    learner = make_learner(known.family(points)(setting), task.noise, task.target)[0]
    whole = np.sum(task.target @ known.matrix(setting) * task.target, axis=1)
    return np.maximum(whole - row_squares(learner.loadings.T[-len(whole) :]), 0)


def error_figures(
    trials: list[Trial], counts: Array, shape: Array, weights: Array
) -> tuple[Array, Array]:
    """The RMSE by column and by number of points. `shape` is the final plan's bars, squared."""
    present = np.sum([trial.present for trial in trials], axis=0)
    scored = present > 0
    squares = np.sum([trial.squares for trial in trials], axis=0)[:, scored] / present[scored]
    # The folds chose other points than the plan did, so they give the size of the error and the
    # plan's own bars share it out. With weights, a column that hardly counts may set that size.
    if np.ptp(weights) == 0 and shape[scored].any():
        shape = shape * squares[-1].sum() / shape[scored].sum()
    curve = np.sqrt(np.append(squares[:-1].mean(axis=1), np.nanmean(shape)))
    return np.sqrt(shape), np.interp(np.arange(counts[-1] + 1), counts, curve)
