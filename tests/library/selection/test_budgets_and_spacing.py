"""Limits are kept to the letter, and those that cannot be are refused by name."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import wiener_lib as wl
from wiener_lib.selection import search

LINE = np.linspace(0, 1, 21)
SMOOTH = wl.Prior.from_covariance(wl.kernels.matern(length=0.3), LINE)
ARRAY = wl.Prior.from_basis(np.eye(4), [4, 3, 2, 1])
ROWS = wl.Functionals(range(4), np.tri(4))


def test_a_budget_is_not_lost_to_rounding():
    assert len(wl.select(SMOOTH, 9, costs=np.full(21, 0.1), budget=0.3).points) == 3
    assert len(wl.select(SMOOTH, 9, costs=np.full(21, 0.1), budget=0.29999).points) == 2


def test_fixed_points_count_towards_m_and_towards_no_budget():
    options = {"fixed": [0], "costs": [9, 1, 1, 1], "budget": 2}
    assert wl.select(ARRAY, 9, **options).points.tolist() == [0, 1, 2]
    assert wl.select(ARRAY, 2, **options).points.tolist() == [0, 1]
    assert wl.select(ARRAY, 1, **options).points.tolist() == [0]


def test_one_dear_point_can_beat_a_bargain():
    prior = wl.Prior.from_basis(np.eye(3), [10, 1, 1])
    assert wl.select(prior, 3, costs=[10, 0.1, 0.1], budget=10).points.tolist() == [0]


def test_a_quota_of_zero_closes_a_region_and_raises_the_bound():
    options = {"noise": 0.5, "costs": [LINE < 0.5], "budget": [0]}
    design = wl.select(SMOOTH, 3, **options)
    assert len(design.points) == 3 and design.points.min() >= 0.5
    assert wl.select(SMOOTH, 3, noise=0.5).error.total < design.lower_bound < design.error.total


@pytest.mark.parametrize("refine", [False, True])
def test_a_spacing_that_only_one_design_meets(refine):
    design = wl.select(SMOOTH, 6, spacing=0.2, refine=refine)
    assert sorted(design.points) == pytest.approx(np.linspace(0, 1, 6))


@pytest.mark.parametrize("origin", [1e4, -5.4e6, 1.7e9])
@pytest.mark.parametrize("dimension", [1, 2])
def test_a_spacing_is_not_lost_to_the_rounding_of_far_coordinates(origin, dimension):
    grid = origin + 0.1 * np.indices([5] * dimension).reshape(dimension, -1).T
    prior = wl.Prior.from_covariance(wl.kernels.matern(length=0.1), grid)
    assert len(wl.select(prior, len(grid), spacing=0.1).points) == len(grid)
    assert len(wl.select(prior, 3**dimension, spacing=0.2).points) == 3**dimension
    with pytest.raises(ValueError, match="could be placed"):
        wl.select(prior, len(grid), spacing=0.10001)


def test_a_tight_packing_in_the_plane_is_found_where_a_sweep_fails():
    points = [[0, 0], [-0.9, 0.1], [0.9, 0.1]]
    prior = wl.Prior.from_covariance(wl.kernels.gaussian(), points)
    assert wl.select(prior, 2, spacing=1).points.tolist() == points[1:]


def test_fixed_points_may_crowd_one_another_but_no_chosen_one():
    points = wl.select(SMOOTH, 4, fixed=[0.51, 0.52], spacing=0.45).points
    assert points[2] <= 0.06 and points[3] >= 0.97


def test_limits_hold_when_swaps_are_sought_in_pools(monkeypatch):
    monkeypatch.setattr(search, "POOL", 40)
    monkeypatch.setattr(search, "VAST", 400)
    rng = np.random.default_rng(0)
    points, costs = rng.random((900, 2)), rng.uniform(1, 5, 900)
    prior = wl.Prior.from_covariance(wl.kernels.matern(length=0.4), points[:50])
    options = {"candidates": points, "noise": 0.01, "costs": costs, "budget": 12, "spacing": 0.3}
    design = wl.select(prior, 20, **options)
    assert costs[np.isin(points[:, 0], design.points[:, 0])].sum() <= 12
    assert pdist(design.points).min() >= 0.3
    assert design.error.total < wl.select(prior, 20, refine=False, **options).error.total


@pytest.mark.parametrize(
    ("prior", "options", "message"),
    [
        (ARRAY, {"costs": [1, -1, 1, 1], "budget": 2}, "costs holds the negative"),
        (ARRAY, {"costs": [1, np.nan, 1, 1], "budget": 2}, "costs has a NaN"),
        (ARRAY, {"costs": [1, 1], "budget": 2}, r"costs has shape \(2,\), but there are 4"),
        (ARRAY, {"costs": np.ones((4, 2)), "budget": [1, 1]}, "costs has shape"),
        (ARRAY, {"costs": np.ones((2, 4)), "budget": 2}, "budget has shape.*2 rows of costs"),
        (ARRAY, {"costs": [1] * 4}, "costs was given without budget"),
        (ARRAY, {"budget": 1}, "budget was given without costs"),
        (ARRAY, {"costs": [1] * 4, "budget": -1}, "budget holds the negative"),
        (ARRAY, {"costs": [1] * 4, "budget": 0.5}, "budget .* buys nothing"),
        (SMOOTH, {"spacing": 0.6}, "m is 3, but with spacing 0.6 only 2 points could be placed"),
        (SMOOTH, {"spacing": 0.6, "fixed": [0.5]}, "m is 3, .* only 1 .* fixed ones included"),
        (SMOOTH, {"spacing": -1}, "spacing is -1"),
        (SMOOTH, {"spacing": 0.1, "bounds": [(0, 1)]}, "spacing was given with bounds"),
        (SMOOTH, {"costs": LINE, "budget": 1, "bounds": [(0, 1)]}, "costs was given with bounds"),
        (SMOOTH, {"candidates": ROWS, "spacing": 1}, "spacing .* Functionals"),
        (SMOOTH, {"candidates": ROWS, "bounds": [(0, 1)]}, "bounds .* Functionals"),
        (SMOOTH, {"candidates": ROWS, "noise": np.sqrt}, "noise is a function .* Functionals"),
        (SMOOTH, {"candidates": ROWS, "fixed": [4]}, "fixed holds 4"),
        (SMOOTH, {"candidates": ROWS, "fixed": ROWS[0]}, "fixed is Functionals"),
        (SMOOTH, {"fixed": [0, [1, 2]]}, "fixed has rows of different lengths"),
        (SMOOTH, {"noise": [0, [1, 2]]}, "noise has rows of different lengths"),
        (SMOOTH, {"target": LINE}, "target must be Functionals"),
        (SMOOTH, {"target": wl.Functionals([0], [0])}, "target has no weight"),
    ],
)
def test_bad_input_is_named(prior, options, message):
    with pytest.raises((ValueError, TypeError), match=f"^{message}"):
        wl.select(prior, 3, **options)
