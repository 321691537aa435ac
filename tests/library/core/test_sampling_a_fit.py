"""Draws from a posterior, and a prior's own mean and bars, against the textbook formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import wiener_lib as wl

BASIS, DRAWS = wl.spaces.trigonometric(2), 40_000
ROOT = np.random.default_rng(0).normal(size=(5, 5))
X, Y, T = np.array([0.4, 1.9, 4.0]), np.array([1.0, -2.0, 0.5]), np.array([0.4, 1.0, 2.5, 6.0])
MIXING = np.array([[1, -1, 0], [0, 2, 1], [1, 1, 3.0]])


def of_basis(a, b):
    return BASIS(np.ravel(a)) @ ROOT @ ROOT.T @ BASIS(np.ravel(b)).T


PRIORS = {
    "basis": (wl.Prior.from_basis(BASIS, ROOT @ ROOT.T), of_basis),
    "kernel": (wl.Prior.from_covariance(wl.kernels.matern(), [0, 3]), wl.kernels.matern()),
}


@pytest.mark.parametrize("sums", [False, True])
@pytest.mark.parametrize("Q", [np.zeros((3, 3)), np.diag([0.5, 0, 2]), 0.3 + 0.2 * np.eye(3)])
@pytest.mark.parametrize("name", PRIORS)
def test_draws_have_the_posterior_s_mean_and_covariance(name, Q, sums):
    prior, k = PRIORS[name]
    A, L = (MIXING, np.tri(2, 4, 2)) if sums else (np.eye(3), np.eye(4))
    x, t = (wl.Functionals(X, A), wl.Functionals(T, L)) if sums else (X, T)
    learner = np.linalg.solve(A @ k(X, X) @ A.T + Q, A @ k(X, T)).T
    covariance = L @ (k(T, T) - learner @ A @ k(X, T)) @ L.T
    draws, size = wl.learn(prior, x, Y, noise=Q).sample(t, DRAWS), covariance.max()

    assert_allclose(draws.mean(axis=0), L @ learner @ Y, atol=0.02 * size**0.5)
    assert_allclose(np.cov(draws.T), covariance, atol=0.03 * size)


@pytest.mark.parametrize("name", PRIORS)
def test_draws_pass_through_exact_samples_and_follow_the_seed(name):
    fit = wl.learn(PRIORS[name][0], X, Y)

    assert_allclose(fit.sample(X, 3), [Y] * 3, atol=1e-6)
    assert_allclose(fit.sample(T, 3, seed=1), fit.sample(T, 3, seed=1))
    assert not np.allclose(fit.sample(T, 3, seed=1), fit.sample(T, 3))


def test_with_a_basis_one_seed_gives_the_same_functions_everywhere():
    fit = wl.learn(PRIORS["basis"][0], X, Y, noise=0.1)
    assert_allclose(fit.sample(T, 3)[:, 1:3], fit.sample(T[1:3], 3))


def test_there_may_be_no_samples_no_locations_or_no_draws():
    plane = wl.Prior.from_basis(lambda x: x, [4, 1])
    assert_allclose(wl.learn(plane, [], []).sample([[1, 2]], 3), plane.sample([[1, 2]], 3))
    assert wl.learn(plane, [[1, 1]], [1]).sample([], 3).shape == (3, 0)
    assert wl.learn(plane, [[1, 1]], [1]).sample([[1, 2]], 0).shape == (0, 1)
    assert wl.learn(wl.Prior.from_basis(np.eye(2), [4, 1]), [], []).sample([1], 3).shape == (3, 1)


def test_too_many_draws_are_refused():
    with pytest.raises(ValueError, match="n would need"):
        wl.learn(PRIORS["basis"][0], X, Y).sample(T, 10**9)


@pytest.mark.parametrize("name", PRIORS)
def test_a_prior_that_was_not_fitted_has_no_mean_and_no_noise(name):
    prior, k = PRIORS[name]
    sums = wl.Functionals(X, MIXING)

    assert prior.noise == 0 and not prior.mean(T).any() and prior.mean(sums).shape == (3,)
    assert_allclose(prior.std(T) ** 2, np.diag(k(T, T)))
    assert_allclose(prior.std(sums) ** 2, np.diag(MIXING @ k(X, X) @ MIXING.T))
    assert (prior.kernel is None) == (name == "basis")
