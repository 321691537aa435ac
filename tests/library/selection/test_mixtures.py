"""Every mixture of sources, Functionals, targets and limits, against dense algebra."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import wiener_lib as wl
from wiener_lib.selection import exhaustive, search

GRID = np.arange(12.0)
COUNT = 9  # of the candidates


@dataclass
class Mixture:
    prior: wl.Prior
    K: np.ndarray  # the covariance on GRID
    A: np.ndarray  # what each candidate reads of GRID
    G: np.ndarray  # what counts as error
    m: int
    options: dict

    def error(self, rows):
        A, noise = self.A[list(rows)], self.options["noise"][list(rows)]
        cross = self.G @ self.K @ A.T
        told = cross @ np.linalg.solve(A @ self.K @ A.T + np.diag(noise), cross.T)
        return np.trace(self.G @ self.K @ self.G.T - told)

    def allowed(self):
        fixed, options = list(self.options["fixed"]), self.options
        free = self.m - len(fixed)
        for size in range(1, free + 1) if "costs" in options else [free]:
            for rest in map(list, combinations(range(len(fixed), COUNT), size)):
                if "costs" in options and np.any(
                    options["costs"][..., rest].sum(axis=-1) > options["budget"]
                ):
                    continue
                gaps = [abs(a - b) for a in rest for b in fixed + rest if a != b]
                if min(gaps, default=99) >= options.get("spacing", 0):
                    yield fixed + rest


@st.composite
def mixtures(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    kind = draw(st.sampled_from(["table", "function", "kernel"]))
    if kind == "kernel":
        kernel = wl.kernels.matern(length=rng.uniform(1, 5), smoothness=1.5)
        prior, K = wl.Prior.from_covariance(kernel, GRID[1::2]), kernel(GRID, GRID)
        G = np.eye(12)[1::2] / np.sqrt(6)
    else:
        basis, root = wl.spaces.trigonometric(3), rng.normal(size=(7, 7)) / np.arange(1, 8)
        prior = wl.Prior.from_basis(basis(GRID) if kind == "table" else basis, root @ root.T)
        K, G = basis(GRID) @ root @ root.T @ basis(GRID).T, np.linalg.pinv(basis(GRID))
    level, fixed = draw(st.sampled_from([0, 1e-3, 0.1, 10])), draw(st.integers(0, 2))
    options = {"noise": level * rng.uniform(0.2, 5, COUNT), "fixed": range(fixed)}
    A, options["candidates"] = np.eye(COUNT, 12), GRID[:COUNT]
    if draw(st.booleans()):
        A = rng.normal(size=(COUNT, 12)) * rng.choice([0.1, 1, 10], size=(COUNT, 1))
        options["candidates"] = wl.Functionals(GRID, A)
    elif draw(st.booleans()):
        options["spacing"] = draw(st.sampled_from([2, 2.5, 4]))
    if draw(st.booleans()):
        G = rng.normal(size=(draw(st.sampled_from([1, 3, 14])), 12))
        options["target"] = wl.Functionals(GRID, G)
    costs = {"none": None, "budget": rng.uniform(0.2, 2, COUNT), "quotas": rng.random((2, COUNT))}
    if (costs := costs[draw(st.sampled_from(list(costs)))]) is not None:
        options["costs"] = costs if costs.ndim == 1 else np.vstack([costs[0], costs[1] < 0.6])
        options["budget"] = 2.2 if costs.ndim == 1 else [1.3, draw(st.integers(0, 2))]
    return Mixture(prior, K, A, G, fixed + draw(st.integers(1, 4)), options)


@given(mixtures())
def test_the_error_and_the_fit_are_those_of_dense_algebra(mixture):
    rows, options, K = [0, 3, 4, 8], mixture.options, mixture.K
    x, noise, A = options["candidates"][rows], options["noise"][rows], mixture.A[rows]
    error = wl.generalization_error(mixture.prior, x, noise=noise, target=options.get("target"))
    X = K @ A.T @ np.linalg.inv(A @ K @ A.T + np.diag(noise))
    assert_allclose(error.total, mixture.error(rows), rtol=1e-8)
    assert_allclose(error.noise, np.sum((mixture.G @ X) ** 2 * noise), rtol=1e-7, atol=1e-12)

    y, G = np.array([1, -2, 0.5, 3]), mixture.G
    fit = wl.learn(mixture.prior, x, y, noise=noise)
    for t, reads in [(GRID, np.eye(12)), (wl.Functionals(GRID, G), G)]:
        assert_allclose(fit.mean(t), reads @ X @ y, rtol=1e-7, atol=1e-9)
        assert_allclose(fit.std(t) ** 2, np.diag(reads @ (K - X @ A @ K) @ reads.T), atol=1e-8)


@pytest.mark.parametrize("way", ["default", "search alone", "greedy"])
@settings(max_examples=70)
@given(mixtures())
def test_the_design_is_allowed_and_lies_between_the_bound_and_brute_force(way, mixture):
    allowed = {tuple(rows): mixture.error(rows) for rows in mixture.allowed()}
    with pytest.MonkeyPatch.context() as patch:
        if way == "search alone":
            patch.setattr(exhaustive, "WORK", 0)
        patch.setattr(search, "REBUILDS", 3)
        if not allowed:
            with pytest.raises(ValueError, match="buys nothing|could be placed"):
                wl.select(mixture.prior, mixture.m, **mixture.options)
            return
        design = wl.select(mixture.prior, mixture.m, refine=way != "greedy", **mixture.options)
    best, rows = min(allowed.values()), tuple(sorted(design.points.astype(int)))
    assert_allclose(design.error.total, allowed[rows], rtol=1e-7)
    assert design.error.total <= {"default": 1 + 1e-7, "search alone": 1.03}.get(way, np.inf) * best
    assert design.proved_best or way != "default"
    assert design.error.total <= (1 + 1e-7) * best or not design.proved_best
    if way == "greedy" and not {"costs", "spacing"} & set(mixture.options):
        order = design.points.astype(int).tolist()
        for step in range(len(mixture.options["fixed"]), mixture.m):
            others = [[*order[:step], row] for row in range(COUNT) if row not in order[:step]]
            assert_allclose(mixture.error(order[: step + 1]), min(map(mixture.error, others)))
    if way == "greedy":  # the bounds do not depend on the search
        assert all(0 <= bound <= (1 + 1e-9) * best for bound in design.lower_bounds.values())
