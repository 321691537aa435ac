"""Find the member of the family of covariances that best predicts the held-out rows."""

from collections.abc import Callable
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from .._core.rounding import LEAST_NOISE, Array, first_best
from .._progress import report
from .covariance import Covariance, Moments, Setting
from .folds import Fold, fold_pool_size
from .gaps import condition_gaps
from .task import Task

TUNING_ROWS = 200  # the most rows of a fold that a setting is scored on
WORTHWHILE = 0.002  # a step of the search must lower the squared error by this fraction
# At least this much of what the modes leave over must be put back. With all m readings it may
# hardly matter, but a few readings would be fitted exactly by the modes, with wild results.
LEAST_LEFT_OVER = 0.3

WEIGHTS = (0, 1e-10, 1e-8, 1e-6, 1e-5, 1e-4, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10)
LADDERS: dict[str, tuple[Any, ...]] = {
    "noise": WEIGHTS,
    "smooth": WEIGHTS,
    "length": tuple(2.0**power for power in range(-8, 4)),
    "rest": (0, 0.1, 0.3, 1),
    "modes": (0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 48, 64),
}
PILOT = Setting(smooth=0.1)
# A search starts from the best of each kind: a ridge, a smooth field, and modes plus noise.
KINDS = [
    [Setting(noise=noise) for noise in (1e-8, 1e-6, 1e-4, 0.01, 0.1)],
    [Setting(rest=0.3, smooth=0.3, length=length) for length in (1 / 64, 1 / 16, 1 / 4, 1)],
    [Setting(modes=k, rest=0, noise=1) for k in (2, 5, 10, 20, 32)],
]


def best_setting(whole: Moments, folds: list[Fold], task: Task) -> Setting:
    """The setting that best predicts each fold, from pilot points chosen without that fold."""
    # The pilots ignore `fixed`, so that fixing a plan's own points gives its estimate of R again.
    pool, task = task.unfixed().pooled(whole, fold_pool_size(task.m))
    trials = []
    for fold in folds:
        some = slice(None, None, -(-len(fold.rows) // TUNING_ROWS))
        known, rows = fold.known.subset(pool), fold.rows[some, pool]
        fold = Fold(known, rows, fold.errors[some], fold.targets[some])
        points = task.readable_in(fold.rows).choose(fold.known, PILOT, 0)
        readings = fold.readings(points, task.noise)
        trials.append((fold.known.family(points), readings, fold.rows, np.isnan(fold.rows)))
    sizes = np.concatenate([task.squared_errors(np.nan_to_num(trial[2])) for trial in trials])
    missing = np.concatenate([np.isnan(trial[1]).sum(axis=1) for trial in trials])
    shares = np.bincount(missing) / len(missing)

    def loss(setting: Setting) -> float:
        report("comparing estimates of R")
        if setting.modes and setting.rest + setting.smooth + setting.noise < LEAST_LEFT_OVER:
            return np.inf
        squares = []
        for family, readings, rows, gaps in trials:
            errors = rows - _predict(family(setting), readings, task.noise)
            errors[gaps] = 0
            squares.append(task.squared_errors(errors))
        # Rows that miss readings have far larger errors, and must not drown out the others. So
        # sum the rows that miss equally many, and take the geometric mean of those sums.
        sums = np.bincount(missing, np.concatenate(squares) + LEAST_NOISE * sizes)
        return float(np.prod(sums[sums > 0] ** shares[sums > 0]))

    return _search(cache(loss))


def _predict(R: Covariance, readings: Array, noise: Array) -> Array:
    """The learner's estimates. They are needed hundreds of times, so this skips all else."""
    block = R.rows[:, R.points] + np.diag(R.reading_noise(noise))
    if np.isnan(readings).any():
        whitener, readings = np.linalg.inv(np.linalg.cholesky(block)), readings.copy()
        for gaps in condition_gaps(whitener.T @ whitener, readings):
            readings[gaps.rows[:, None], gaps.columns] = gaps.mean
    return np.linalg.solve(block, readings.T).T @ R.rows


def _search(loss: Callable[[Setting], float]) -> Setting:
    """Descend from the best start of each kind, and return the best end."""

    def best(settings: list[Setting]) -> Setting:
        return settings[first_best(-np.array([loss(setting) for setting in settings]))]

    def descend(setting: Setting) -> Setting:
        start = setting
        for name, direction in product(LADDERS, (1, -1)):
            ladder = LADDERS[name]
            # Walk along the ladder, across any level stretch, until the loss rises.
            for value in ladder[ladder.index(getattr(setting, name)) :: direction][1:]:
                trial = setting._replace(**{name: value})
                if loss(trial) < (1 - WORTHWHILE) * loss(setting):
                    setting = trial
                elif loss(trial) > (1 + WORTHWHILE) * loss(setting):
                    break
        return setting if setting == start else descend(setting)

    return best([descend(best(kind)) for kind in KINDS])
