"""What a plan is asked for (weights, a target, noise, limits), and the figures that it gives."""

import numpy as np
import pandas as pd
import pytest
from curves import FUTURE, HISTORY, X, curves, rmse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist

import wiener_lib as wl
from wiener_lib.planning import sampling


def errors(plan, rows=FUTURE):
    return plan.reconstruct(rows[:, plan.points]).mean - rows


def rms(values, axis=None):
    return np.sqrt(np.mean(values**2, axis=axis))


@pytest.fixture(scope="module")
def plan():
    return wl.plan_sampling(HISTORY, 6, coordinates=X)


def test_the_error_by_column_is_near_the_one_made_and_adds_up(plan):
    assert not plan.rmse_by_column[plan.points].any()
    assert rms(plan.rmse_by_column) == pytest.approx(plan.expected_rmse)
    assert_allclose(plan.rmse_by_column, rms(errors(plan), axis=0), rtol=0.35)


@pytest.mark.parametrize(("m", "fixed"), [(6, [3, 1]), (30, [])])
def test_the_error_by_count_is_that_of_the_first_points_in_the_ranking(m, fixed):
    plan = wl.plan_sampling(curves(150), m, coordinates=X, fixed=fixed)
    assert plan.ranking[: len(fixed)].tolist() == fixed
    assert sorted(plan.ranking) == sorted(plan.points)
    assert plan.rmse_by_count[-1] == plan.expected_rmse
    made = []
    for count in range(m + 1):
        kept = np.isin(plan.points, plan.ranking[:count])
        readings = np.where(kept, FUTURE[:, plan.points], np.nan)
        made.append(rms(plan.reconstruct(readings).mean - FUTURE))
    assert_allclose(plan.rmse_by_count, made, rtol=0.25)


def test_a_few_readings_are_never_much_worse_than_none():
    heights, east = wl.datasets.terrain()
    plan = wl.plan_sampling(heights[:240, ::3], 10, coordinates=east[::3])
    assert plan.rmse_by_count.max() < 1.05 * plan.rmse_by_count[0]
    later = heights[240:, ::3]
    readings = np.where(np.isin(plan.points, plan.ranking[:2]), later[:, plan.points], np.nan)
    assert rms(plan.reconstruct(readings).mean - later) < 1.2 * rms(later - heights[:240].mean())


def test_budgets_are_matched_to_the_rows_of_costs_by_label():
    costs = pd.DataFrame(1.0 * np.array([X < 0.5, X >= 0.5]), index=["west", "east"])
    plan = wl.plan_sampling(HISTORY[:12], 3, costs=costs, budget=pd.Series({"east": 2, "west": 0}))
    assert (X[plan.points] >= 0.5).tolist() == [True, True]


def test_weights_draw_the_points_to_a_region_and_the_rmse_stays_unweighted(plan):
    regional = wl.plan_sampling(HISTORY, 6, coordinates=X, weights=1.0 * (X < 0.4))
    assert X[regional.points].max() < 0.45
    assert rms(errors(regional)[:, X < 0.4]) < 0.6 * rms(errors(plan)[:, X < 0.4])
    assert regional.expected_rmse == pytest.approx(rmse(regional), rel=0.2)
    alike = wl.plan_sampling(HISTORY, 6, coordinates=X, weights=np.full(40, 7))
    assert alike.expected_rmse == plan.expected_rmse


def test_weights_of_one_over_the_variance_undo_unlike_units():
    units = np.logspace(-3, 3, 40)[np.random.default_rng(0).permutation(40)]
    history, size = HISTORY * units, HISTORY.std(axis=0)
    plain, heedless = wl.plan_sampling(HISTORY / size, 5), wl.plan_sampling(history, 5)
    scaled = wl.plan_sampling(history, 5, weights=1 / history.var(axis=0))
    missed = errors(scaled, FUTURE * units)
    assert rms(missed / units / size) == pytest.approx(rmse(plain, FUTURE / size), rel=0.05)
    assert rms(missed / units / size) < 0.8 * rms(errors(heedless, FUTURE * units) / units / size)
    assert_allclose(scaled.rmse_by_column, rms(missed, axis=0), rtol=0.4)


def test_a_target_is_estimated_better_than_by_a_plain_plan_with_bars_that_hold():
    target = np.array([X < 0.3, np.arange(40) == 8]) / [[12], [1]]
    history, others = curves(150), np.delete(np.arange(40), 8)
    plan = wl.plan_sampling(history, 3, coordinates=X, target=target, candidates=others)
    result = plan.reconstruct(FUTURE[:, plan.points])
    missed = result.target_mean - FUTURE @ target.T
    assert_allclose(result.target_mean, result.mean @ target.T)
    assert rms(missed) < 0.5 * rms(errors(wl.plan_sampling(history, 3)) @ target.T)
    assert_allclose(plan.target_rmse, rms(missed, axis=0), rtol=0.25)
    assert 0.92 < np.mean(abs(missed) <= 1.96 * result.target_std) < 0.985
    blind = plan.reconstruct([np.nan] * 3)
    assert_allclose(blind.target_std, (history @ target.T).std(axis=0), rtol=0.02)


def test_a_single_target_or_a_single_row_drops_its_axis(plan):
    for target, shape in ((X[:8], ()), ([X[:8]], (1,))):
        aimed = wl.plan_sampling(HISTORY[:12, :8], 2, target=target)
        assert aimed.target_rmse.shape == (1,)
        assert aimed.reconstruct([5, 5]).target_std.shape == shape
        assert aimed.reconstruct([[5, 5]] * 3).target_mean.shape == (3, *shape)
    assert plan.target_rmse is plan.reconstruct([5] * 6).target_mean is None


def test_a_noisier_instrument_is_allowed_for(plan):
    noisy = wl.plan_sampling(HISTORY, 6, coordinates=X, noise=0.5)
    read = FUTURE + np.random.default_rng(2).normal(0, 0.5**0.5, FUTURE.shape)
    mean, std = noisy.reconstruct(read[:, noisy.points])
    unaware = plan.reconstruct(read[:, plan.points]).mean
    assert rms(mean - FUTURE) < 0.95 * rms(unaware - FUTURE)
    assert noisy.expected_rmse == pytest.approx(rms(mean - FUTURE), rel=0.15)
    covered = abs(mean - FUTURE) <= 1.96 * std
    assert 0.92 < covered.mean() < 0.98
    assert 0.92 < covered[:, noisy.points].mean() < 0.985
    uneven = wl.plan_sampling(HISTORY, 6, noise=np.arange(40) % 2)
    assert not (uneven.points % 2).any()


def test_costs_quotas_and_spacing_are_kept_together():
    costs = np.array([1 + 3 * X, X > 0.5])
    plan = wl.plan_sampling(
        HISTORY[:30], 12, coordinates=X, fixed=[39], costs=costs, budget=[9, 1], spacing=0.12
    )
    assert plan.points[0] == 39
    assert 4 <= len(plan.points) == len(plan.rmse_by_count) - 1 < 12
    assert (costs[:, plan.points[1:]].sum(axis=1) <= [9, 1]).all()
    assert pdist(X[plan.points, None]).min() >= 0.12
    assert plan.expected_rmse == pytest.approx(rmse(plan), rel=0.3)


def test_limits_see_copies_and_constants_as_the_columns_they_are():
    history = np.column_stack([HISTORY[:20, [5, 5, 5, 30]], np.zeros(20)])
    cheap = wl.plan_sampling(history, 9, costs=[5, 1, 5, 1, 5], budget=2)
    assert cheap.points.tolist() == [1, 3]
    apart = wl.plan_sampling(history, 3, coordinates=[0, 1, 5, 9, 0.5], fixed=[4], spacing=2)
    assert apart.points.tolist() == [4, 2, 3]


def test_labels_go_in_and_come_out():
    frame = pd.DataFrame(HISTORY[:20, ::8], columns=list("abcde"))
    weights = pd.Series({"e": 0, "d": 0, "c": 0, "b": 0, "a": 1})
    plan = wl.plan_sampling(frame, 2, fixed=["d"], weights=weights)
    assert plan.names == ["d", "a"]
    later = frame[:3].set_axis(pd.date_range("2020", periods=3))
    result = plan.reconstruct(later[["e", "a", "d"]])
    table = result.to_frame()
    assert table["std"].index.equals(later.index)
    assert table["mean"].columns.equals(frame.columns)
    assert_array_equal(table["mean"], result[0])
    assert wl.plan_sampling(frame.to_numpy(), 1).names is None


def test_places_round_the_globe_do_best_as_x_y_z():
    longitude = np.radians(np.linspace(-180, 180, 40, endpoint=False))
    places = np.column_stack([np.cos(longitude), np.sin(longitude), 0 * longitude])
    d = 3 * np.linalg.norm(places[:, None] - places, axis=2)
    root = np.linalg.cholesky((1 + d) * np.exp(-d))
    *histories, later = np.split(
        np.random.default_rng(0).normal(size=(540, 40)) @ root.T, range(8, 48, 8)
    )

    def error_by_the_date_line(at):
        fixed = [0, 8, 16, 24, 32]
        plans = [wl.plan_sampling(history, 5, coordinates=at, fixed=fixed) for history in histories]
        return rms(np.array([errors(plan, later)[:, -2:] for plan in plans]))

    assert error_by_the_date_line(places) < 0.8 * error_by_the_date_line(longitude)


@pytest.mark.parametrize("kind", ["costs", "quotas"])
def test_the_few_columns_that_the_limits_favour_are_found_in_a_wide_history(kind, monkeypatch):
    monkeypatch.setattr(sampling, "POOL", 500)
    rng, k, few = np.random.default_rng(2), np.arange(10), [400, 1500, 2500, 3600]
    basis = np.cos(np.outer(k, np.linspace(0, np.pi, 4000))) / (1 + k)[:, None]
    rows = rng.normal(size=(260, 10)) @ basis + rng.normal(0, 0.05, (260, 4000))
    scarce, west = np.isin(range(4000), few), np.arange(4000) < 2000
    limits = {
        "costs": {"costs": np.where(scarce, 1, rng.uniform(3, 4, 4000)), "budget": 4},
        "quotas": {"costs": 1.0 * np.array([west & ~scarce, ~west & ~scarce]), "budget": [1, 1]},
    }
    plan = wl.plan_sampling(rows[:60], 6, **limits[kind])
    assert set(few) <= set(plan.points)
    assert plan.expected_rmse == pytest.approx(rmse(plan, rows[60:]), rel=0.2)


def test_limits_that_can_be_met_are_met_on_a_wide_history():
    x = np.linspace(0, 1, 2501)
    history = np.random.default_rng(0).normal(size=(12, 2501)).cumsum(axis=1)
    plan = wl.plan_sampling(history, 11, coordinates=x, spacing=0.1)
    assert_array_equal(plan.points, range(0, 2501, 250))
    with pytest.raises(ValueError, match="only 11 points could be placed"):
        wl.plan_sampling(history, 12, coordinates=x, spacing=0.1)
    plan = wl.plan_sampling(history, 3, costs=np.where(x < 5e-4, 1, 9), budget=2)
    assert_array_equal(plan.points, [0, 1])


def test_costs_do_not_excuse_an_offer_of_empty_columns():
    history = np.where(np.arange(40) == 3, np.nan, HISTORY)
    with pytest.raises(ValueError, match="only 0 of the history's 40 columns"):
        wl.plan_sampling(history, 2, candidates=[3], fixed=None, costs=np.ones(40), budget=2)
