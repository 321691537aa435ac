"""Each ready-made basis is the documented one, and is orthonormal for its inner product."""

import pickle
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

import wiener_lib as wl

PERIOD = np.arange(200) * 2 * np.pi / 200  # the rectangle rule is exact for these frequencies


def test_sines():
    values = wl.spaces.sines([6, 10, 15])(PERIOD)
    assert_allclose(values[:, 1], np.sin(10 * PERIOD))
    assert_allclose(2 * values.T @ values / len(PERIOD), np.eye(3), atol=1e-12)


@pytest.mark.parametrize("degree", [0, 1, 4])
def test_trigonometric_is_orthonormal(degree):
    values = wl.spaces.trigonometric(degree)(PERIOD)
    assert_allclose(values.T @ values / len(PERIOD), np.eye(2 * degree + 1), atol=1e-12)


def test_trigonometric_puts_each_cosine_before_its_sine():
    waves = np.sqrt(2) * np.array([np.cos(0.3), np.sin(0.3), np.cos(0.6), np.sin(0.6)])
    assert_allclose(wl.spaces.trigonometric(2)([0.3]), [[1, *waves]])


def test_paley_wiener():
    basis, step = wl.spaces.paley_wiener(10, [-1, 0, 3]), 0.13
    values = basis(np.arange(-2000, 2000, step))  # the tails beyond hold 3e-5 of the norm

    assert_allclose(step * values.T @ values, np.eye(3), atol=1e-4)
    assert_allclose(
        basis(np.array([-1, 0, 3]) * np.pi / 10) ** 2, 10 / np.pi * np.eye(3), atol=1e-9
    )


@pytest.mark.parametrize(
    ("kernel", "centres", "dimension"),
    [
        (wl.kernels.gaussian(), [0, 0.7, 2, 2], 3),
        (wl.kernels.polynomial(2), [-1, 0, 1, 2, 3], 3),
        (wl.kernels.gaussian(), [[0, 0], [0, 1], [1, 0.5]], 3),
    ],
)
def test_kernel_sections_reproduce_the_kernel(kernel, centres, dimension):
    basis, t = wl.spaces.kernel_sections(kernel, centres), 0.8 * np.array(centres) + 0.3
    assert basis(t).shape == (len(t), dimension)
    assert_allclose(basis(t) @ basis(centres).T, kernel(t, centres), atol=1e-10)


def test_kernel_sections_are_orthonormal_by_quadrature():
    values = wl.spaces.kernel_sections(wl.kernels.trigonometric(3), [0.2, 1, 4])(PERIOD)
    assert_allclose(values.T @ values / len(PERIOD), np.eye(3), atol=1e-12)


@pytest.mark.parametrize(
    ("bounds", "degree", "count"),
    [((2, 7), 0, 1), ((2, 7), 6, 7), ([(150, 200), (1e5, 3e5), (-0.002, 0.001)], 3, 20)],
)
def test_polynomials_are_orthonormal_and_span_the_monomials_of_their_degree(bounds, degree, count):
    low, high = np.array(bounds, ndmin=2).T
    nodes, weights = np.polynomial.legendre.leggauss(degree + 2)
    coded = np.array(list(product(nodes, repeat=len(low))))
    mass = np.prod(list(product(weights / 2, repeat=len(low))), axis=1)
    basis = pickle.loads(pickle.dumps(wl.spaces.polynomials(bounds, degree)))
    values = basis(low + (high - low) * (coded + 1) / 2)

    assert_allclose(values.T * mass @ values, np.eye(count), atol=1e-12)
    for powers in product(range(degree + 2), repeat=len(low)):
        monomial = np.prod(coded**powers, axis=1)
        spanned = np.allclose(values @ (values.T * mass @ monomial), monomial)
        assert spanned == (sum(powers) <= degree)


@pytest.mark.parametrize(
    ("bounds", "degree", "message"),
    [
        ([(0, 1), (3, 3)], 2, "no width for the factor at position 1"),
        ([(1, 0)], 2, "reversed"),
        ([0, 1, 2], 2, "bounds has shape"),
        ([(0, 1)], -1, "degree is -1"),
        ([(0, 1)] * 40, 10**9, "limit of 5,000 polynomials"),
    ],
)
def test_polynomials_refuse_bad_input(bounds, degree, message):
    with pytest.raises(ValueError, match=message):
        wl.spaces.polynomials(bounds, degree)


def test_polynomials_refuse_locations_of_another_dimension_or_too_many():
    with pytest.raises(ValueError, match="dimension 2 is needed"):
        wl.spaces.polynomials([(0, 1), (0, 1)], 2)([0.5, 0.5])
    with pytest.raises(ValueError, match="the limit is"):
        wl.spaces.polynomials((0, 1), 4999)(np.zeros(200_000))


def test_a_vague_prior_on_a_quadratic_in_raw_units_gives_an_i_optimal_design():
    box = np.array([(150, 200), (1e5, 3e5), (0.5, 2)])
    prior = wl.Prior.from_basis(wl.spaces.polynomials(box, 2), np.full(10, 1e6))
    design = wl.select(prior, 12, bounds=box, noise=1)

    def monomials(coded):
        return np.array([np.prod(coded**p, axis=1) for p in np.ndindex(3, 3, 3) if sum(p) <= 2]).T

    nodes, weights = np.polynomial.legendre.leggauss(3)
    cube = monomials(np.array(list(product(nodes, repeat=3))))
    mass = np.prod(list(product(weights / 2, repeat=3)), axis=1)
    X = monomials(2 * (design.points - box[:, 0]) / np.ptp(box, axis=1) - 1)
    variance = np.trace(np.linalg.solve(X.T @ X, cube.T * mass @ cube))
    assert variance < 0.4897
    assert design.error.total == pytest.approx(variance, rel=1e-5)
