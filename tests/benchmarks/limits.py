"""How near does select come to the best design that a budget, quotas or a spacing allow?"""

from itertools import combinations, product
from unittest.mock import patch

import numpy as np
from scipy.spatial.distance import cdist
from tables import table

import wiener_lib as wl
from wiener_lib.selection import exhaustive

N, M, PROBLEMS = 20, 5, 9
KINDS = {"Budget": "b", "Quotas": "q", "Spacing": "s", "All three": "bqs"}
METHODS = ("Greedy pass", "Search alone", "Default")


def search_alone():
    """A context in which select searches, however few designs there are to try."""
    return patch.object(exhaustive, "WORK", 0)


def random_limits(kind, rng):
    costs, budget = [], []
    if "b" in kind:
        costs.append(rng.uniform(0.3, 3, N))
        budget.append(rng.uniform(3, 7))
    if "q" in kind:
        costs.extend(rng.integers(3, size=N) == np.arange(3)[:, None])
        budget.extend([1, 2, 2])
    limits = {"costs": np.array(costs, float), "budget": budget} if costs else {}
    return limits | ({"spacing": rng.uniform(0.2, 0.35)} if "s" in kind else {})


def least_error(points, K, G, noise, costs=None, budget=None, spacing=0):
    """By trying every allowed design, without the library."""
    errors, apart = [], cdist(points, points) + np.eye(N) >= spacing
    for size in [M] if costs is None else range(1, M + 1):
        rows = np.array(list(combinations(range(N), size)))
        rows = rows[apart[rows[:, :, None], rows[:, None]].all(axis=(1, 2))]
        if costs is not None:
            rows = rows[(budget >= costs[:, rows].sum(axis=2).T).all(axis=1)]
        cross, U = (K @ G.T)[rows], K[rows[:, :, None], rows[:, None]] + noise * np.eye(size)
        errors.extend(np.trace(G @ K @ G.T) - np.sum(cross * np.linalg.solve(U, cross), (1, 2)))
    return min(errors)


def ratios(kind, aimed, seed):
    """Of the greedy pass, the search with no enumeration, and the default, to the least error."""
    rng = np.random.default_rng([seed, aimed, len(kind), ord(kind[0])])
    points, noise = rng.random((N, 2)), [1e-4, 0.01, 0.3][seed % 3]
    kernel = wl.kernels.matern(length=rng.uniform(0.2, 0.8))
    G = rng.normal(size=(1 + seed // 3, N)) if aimed else np.eye(N) / np.sqrt(N)
    limits, target = random_limits(kind, rng), wl.Functionals(points, G) if aimed else None
    best = least_error(points, kernel(points, points), G, noise, **limits)

    def ratio(**options):
        prior = wl.Prior.from_covariance(kernel, points)
        design = wl.select(
            prior, M, noise=noise, target=target, progress=False, **limits, **options
        )
        return design.error.total / best

    with search_alone():
        alone = ratio()
    return ratio(refine=False), alone, ratio()


def report():
    worst = {
        (name, aimed): np.max([ratios(kind, aimed, seed) for seed in range(PROBLEMS)], axis=0)
        for (name, kind), aimed in product(KINDS.items(), (False, True))
    }
    rows = [
        [name + ", with a target" * aimed, *(f"{ratio:.3f}" for ratio in found)]
        for (name, aimed), found in worst.items()
    ]
    return f"""## Small problems with limits

{PROBLEMS} problems in each row, with {N} random points of the square as candidates, m = {M},
a Matérn covariance, and noise 1e-4, 0.01 or 0.3. A target is one to three random weighted sums.
Each entry is the worst ratio of the error to the least that the limits allow. The three methods
are those of the last section.

{table(["Limit", *METHODS], rows)}"""
