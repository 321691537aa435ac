"""Bars and alarms from few rows, few groups and short records. One history may be lucky or not,
so each figure is a mean over several."""

import numpy as np
import pytest
from curves import FUTURE, X, coverage, curves

import wiener_lib as wl

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SEEDS = range(10, 42)
NEAR, LATER = X[::2], FUTURE[:, ::2]


def few_rows(seed):
    return curves(10, seed)[:, ::2], None


def five_groups(seed):
    groups = np.arange(30) // 6
    scans = curves(5, seed)[groups, ::2]
    return scans + np.random.default_rng(seed).normal(0, 0.01, scans.shape), groups


@pytest.mark.parametrize("make", [few_rows, five_groups])
def test_bars_hold_for_the_columns_and_a_target_and_few_rows_are_unusual(make):
    marks, total = [], np.ones(20)
    for history, groups in map(make, SEEDS):
        plan = wl.plan_sampling(history, 4, coordinates=NEAR, groups=groups, target=total)
        result = plan.reconstruct(LATER[:, plan.points])
        held = abs(result.target_mean - LATER @ total) <= 1.96 * result.target_std
        marks.append([coverage(plan, LATER), held.mean(), result.unusual.mean()])
    for_columns, for_target, _ = np.mean(marks, axis=0)
    assert 0.925 < for_columns < 0.985
    assert 0.925 < for_target < 0.985
    assert np.max(marks, axis=0)[2] < 0.05


def test_bars_hold_at_columns_with_short_records():
    held = []
    for seed in SEEDS[:6]:
        history = curves(80, seed)[:, ::2]
        history[:-12, ::3] = np.nan
        plan = wl.plan_sampling(history, 4, coordinates=NEAR)
        mean, std = plan.reconstruct(LATER[:, plan.points])
        short = np.setdiff1d(range(0, 20, 3), plan.points)
        held.append(np.mean((abs(mean - LATER) <= 1.96 * std)[:, short]))
    assert 0.925 < np.mean(held) < 0.985


def test_short_records_that_em_learns_poorly_get_a_factor_of_their_own():
    spectra, wavelengths = wl.datasets.tecator()
    rng = np.random.default_rng(0)
    history, later = np.split(rng.permutation(spectra[:, ::3]), [80])
    for column in range(0, 34, 3):
        history[rng.permutation(80)[12:], column] = np.nan
    plan = wl.plan_sampling(history, 6, coordinates=wavelengths[::3])
    mean, std = plan.reconstruct(later[:, plan.points])
    assert np.mean((abs(mean - later) <= 1.96 * std)[:, ::3]) > 0.88
