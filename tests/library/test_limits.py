"""Input that is too large is refused before anything large is allocated."""

import tracemalloc

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor

import wiener_lib as wl
from wiener_lib import Prior, spaces
from wiener_lib._core import sources

GAUSSIAN, TOO_MANY, MILLION = wl.kernels.gaussian(), np.arange(5001.0), np.zeros(1_000_000)
SINES = Prior.from_basis(spaces.sines(range(1, 502)), np.ones(501))
SMOOTH = Prior.from_covariance(GAUSSIAN, [0, 1])

SQUARE = [
    (Prior.from_basis, "R", lambda: Prior.from_basis(np.sin, TOO_MANY)),
    (Prior.from_covariance, "points", lambda: Prior.from_covariance(GAUSSIAN, TOO_MANY)),
    (Prior.sample, "t", lambda: SMOOTH.sample(TOO_MANY, 1)),
    (wl.generalization_error, "x", lambda: wl.generalization_error(SINES, TOO_MANY)),
    (wl.generalization_error, "x", lambda: wl.learn(SINES, TOO_MANY, TOO_MANY)),
    (wl.generalization_error, "x", lambda: wl.check_optimality(SINES, TOO_MANY)),
    (spaces.kernel_sections, "centres", lambda: spaces.kernel_sections(GAUSSIAN, TOO_MANY)),
]
OBLONG = [
    (Prior.eigenfunctions, lambda: SINES.eigenfunctions(MILLION)),
    (Prior.sample, lambda: SINES.sample([0.1], 1_000_000)),
    (Prior.sample, lambda: SMOOTH.sample(np.arange(501), 1_000_000)),
    (wl.kernels, lambda: GAUSSIAN(MILLION, np.arange(501))),
    (spaces, lambda: spaces.sines(range(1, 502))(MILLION)),
    (spaces, lambda: spaces.paley_wiener(1, range(501))(MILLION)),
    (spaces, lambda: spaces.trigonometric(10**9)([0.1])),
]


def assert_refused_cheaply(call, message):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            call()
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("documented", "name", "call"), SQUARE)
def test_square_matrices(documented, name, call):
    assert_refused_cheaply(call, f"^{name} .*5,001 .*the limit is 5,000")
    assert "5,000" in documented.__doc__


@pytest.mark.parametrize(("documented", "call"), OBLONG)
def test_other_arrays(documented, call):
    assert_refused_cheaply(call, "the limit is 500,000,000 entries")
    assert "500 million" in documented.__doc__


ROW = [0.0] * 100_000
FITTED = GaussianProcessRegressor(optimizer=None).fit([[0]], [1])
LONG_SUM = wl.Functionals(np.linspace(0, 1, 46_000), np.ones(46_000))
LATE = {
    "a list": lambda: wl.plan_sampling([ROW] * 100_000, 2),
    "a dict": lambda: wl.plan_sampling(dict.fromkeys(range(1000), ROW), 2),
    "a list of dicts": lambda: wl.plan_sampling([dict.fromkeys(range(1000), 0.0)] * 100_000, 2),
    "a range": lambda: wl.learn(SMOOTH, range(10**10), [0]),
    "R": lambda: Prior.from_basis(np.sin, [ROW] * 100_000),
    "weights": lambda: wl.Functionals(ROW, [ROW] * 100_000),
    "next_points": lambda: wl.next_points(FITTED, 4000, candidates=MILLION),
    "Functionals to learn from": lambda: wl.generalization_error(SMOOTH, LONG_SUM),
    "Functionals to choose from": lambda: wl.select(SMOOTH, 1, candidates=LONG_SUM),
}


@pytest.mark.parametrize("name", LATE)
def test_other_containers_are_refused_before_they_are_copied(name):
    assert_refused_cheaply(LATE[name], "the limit is")


def test_the_limit_itself_is_allowed(monkeypatch):
    monkeypatch.setattr(sources, "MAX_POINTS", 4)
    monkeypatch.setattr(sources, "MAX_ENTRIES", 16)
    assert len(Prior.from_covariance(GAUSSIAN, range(4)).eigenvalues) == 4
    assert Prior.from_basis(np.eye(4), np.ones(4)).sample(range(4), 4).shape == (4, 4)
