"""check_optimality gives Theorem 4.1's verdict in the awkward cases too."""

from itertools import combinations

import numpy as np
import pytest
from numpy import pi
from sklearn.gaussian_process.kernels import Matern

import wiener_lib as wl


def verdict(prior, x, **options):
    check = wl.check_optimality(prior, x, **options)
    assert type(check.meets_theorem) is type(check.optimal) is bool and type(check.rank) is int
    assert check.gap >= 0
    return check.meets_theorem, check.optimal, check.rank, pytest.approx(check.gap, abs=1e-12)


CASES = {
    "leading": ([9, 4, 1], [1, 0], (True, True, 2, 0)),
    "stationary only": ([9, 4, 1], [0, 2], (False, False, 2, 3)),
    "one side of a tie": ([9, 4, 4], [0, 1], (True, True, 2, 0)),
    "the other side": ([9, 4, 4], [0, 2], (True, True, 2, 0)),
    "a tie below the leader": ([9, 4, 4], [1, 2], (False, False, 2, 5)),
    "a repeated point": ([9, 4, 1], [0, 0], (True, False, 1, 0)),
    "a point on a zero eigenvalue": ([9, 4, 0], [0, 2], (True, False, 1, 0)),
    "only that point": ([9, 4, 0], [2], (True, False, 0, 0)),
    "more points than modes": ([9, 4, 0], [0, 1, 2], (True, True, 2, 0)),
    "no points": ([9, 4, 1], [], (True, True, 0, 0)),
    "zero R": ([0, 0, 0], [1], (True, True, 0, 0)),
}


@pytest.mark.parametrize("guise", ["diagonal", "rotated", "covariance"])
@pytest.mark.parametrize("case", CASES)
def test_verdicts(case, guise):
    eigenvalues, x, expected = CASES[case]
    R, axes = np.diag(eigenvalues), np.linalg.qr(np.random.default_rng(1).normal(size=(3, 3)))[0]
    prior = {
        "diagonal": wl.Prior.from_basis(np.eye(3), eigenvalues),
        "rotated": wl.Prior.from_basis(axes, axes.T @ R @ axes),
        "covariance": wl.Prior.from_covariance(
            lambda a, b: R[a.astype(int), b.T.astype(int)], [0, 1, 2], weights=[1, 1, 1]
        ),
    }[guise]
    assert verdict(prior, x) == expected


def test_any_mixture_of_tied_modes_is_optimal():
    prior = wl.Prior.from_basis([[1, 0, 0], [5, 0.6, -0.8]], [9, 4, 4])
    assert verdict(prior, [0, 1]) == (True, True, 2, 0)


def test_a_mistake_among_tiny_eigenvalues_is_seen():
    prior = wl.Prior.from_basis(np.eye(3), [1, 2e-14, 1e-14])
    assert wl.check_optimality(prior, [0, 1]).optimal
    assert not wl.check_optimality(prior, [0, 2]).meets_theorem


def test_rtol_is_a_fraction_of_the_last_eigenvalue_measured():
    prior = wl.Prior.from_basis(np.eye(3), [9, 4, 1])
    assert wl.check_optimality(prior, [0, 2], rtol=0.76).optimal
    assert not wl.check_optimality(prior, [0, 2], rtol=0.74).optimal


@pytest.mark.parametrize("eigenvalues", [[9, 4, 4, 1], [1, 1e-10, 1e-10, 0]])
def test_a_tie_that_rounding_has_split_is_still_a_tie(eigenvalues):
    for seed in range(200):
        axes = np.linalg.qr(np.random.default_rng(seed).normal(size=(4, 4)))[0]
        prior = wl.Prior.from_basis(axes, axes.T * eigenvalues @ axes)
        assert wl.check_optimality(prior, [0, 1], rtol=0).optimal


def test_no_points_meet_the_theorem_when_a_trailing_mode_has_no_zero():
    prior = wl.Prior.from_basis(wl.spaces.trigonometric(1), [1, 9, 4])
    pairs = combinations(np.arange(12) * pi / 6, 2)
    assert min(wl.check_optimality(prior, x).gap for x in pairs) > 0.1


def test_a_covariance_sampled_off_its_points():
    prior = wl.Prior.from_covariance(lambda a, b: np.minimum(a, b.T), [1])
    assert verdict(prior, [1]) == (True, True, 1, 0)
    assert verdict(prior, [2]) == (False, False, 1, 0.5)
    assert verdict(prior, [0.5, 1, 2]) == (True, True, 1, 0)


@pytest.mark.parametrize("nu", [0.5, 1.5, 2.5])
@pytest.mark.parametrize("count", [5, 30, 100])
def test_sampling_every_point_of_a_covariance_is_optimal(nu, count):
    t = np.linspace(0, 1, count)
    prior = wl.Prior.from_covariance(Matern(0.3, nu=nu), t)
    assert wl.check_optimality(prior, t).optimal
    assert not wl.check_optimality(prior, t[1:]).meets_theorem
