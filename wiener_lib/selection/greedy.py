"""The greedy pass: add the point that lowers J most for its price, at O(nr) a step."""

from dataclasses import replace

import numpy as np

from .._core.locations import blocks
from .._core.posterior import Posterior
from .._core.rounding import CANCELLATION, Array, first_best, row_squares
from .._progress import report
from .problem import Problem, gain

INSURANCE = 1e-6  # of the largest variance: the noise that spare points are chosen to guard against


def greedy(problem: Problem, start: list[int], thrift: float = 1) -> list[int]:
    """Complete the rows `start` to a design, in the order chosen. Spacing may leave it short.

    Where sites have costs, each gain is divided by the price to the power `thrift`.
    """
    chosen = _add_while_useful(problem, start, thrift)
    if not problem.complete(chosen):  # nothing is left to learn
        noisy = replace(problem, noise=problem.noise + INSURANCE * problem.sites.variance.max())
        chosen = _add_while_useful(noisy, chosen, thrift)
    while not problem.complete(chosen) and (allowed := problem.allowed(chosen)).any():
        chosen.append(int(allowed.argmax()))
    return chosen


def pivoted(problem: Problem) -> list[int]:
    """The rows that pivoted QR picks for the m leading modes, the span Theorem 4.1 asks for."""
    weights, sites = problem.weights, problem.sites
    if weights.directions is None:
        leading = np.ascontiguousarray(sites.modes[:, : problem.m])
    else:
        leading = sites.modes @ (sites.source.scales[:, None] * weights.directions[:, : problem.m])
    lengths, directions = row_squares(leading), np.zeros((0, leading.shape[1]))
    negligible, chosen = CANCELLATION * lengths.max(), list[int]()
    for step in range(max(leading.shape[1], problem.fixed)):
        report(f"pivoted QR, point {step + 1} of {problem.m}")
        best = step if step < problem.fixed else int(first_best(lengths))
        if lengths[best] > negligible:
            new = leading[best] - directions @ leading[best] @ directions
            directions = np.vstack([directions, new / np.linalg.norm(new)])
            lengths -= (leading @ directions[-1]) ** 2
        elif step >= problem.fixed:
            break
        chosen.append(best)
    return greedy(problem, chosen)


def _add_while_useful(problem: Problem, start: list[int], thrift: float) -> list[int]:
    chosen, limits = list(start), problem.limits
    allowed = problem.allowed(chosen)
    if not allowed.any():
        return chosen
    scores = _Scores(problem, problem.posterior(chosen))
    while True:
        report(f"greedy pass, point {len(chosen) + 1} of {problem.m}")
        merit = gain(scores.reach, scores.variance, problem.floor) * allowed
        if limits.priced:
            merit /= limits.prices(chosen, problem.m - len(chosen)) ** thrift
        best = int(first_best(merit))
        if merit[best] <= 0:
            return chosen
        chosen.append(best)
        allowed[best] = False
        if limits.active:
            allowed &= limits.affordable(chosen) & ~limits.too_close([best]).any(axis=0)
        if len(chosen) == problem.m or not allowed.any():
            return chosen
        scores.take(chosen)


class _Scores:
    """Every site's reach and variance, kept up to date as the posterior takes further samples."""

    def __init__(self, problem: Problem, posterior: Posterior) -> None:
        self._problem, self._posterior, sites = problem, posterior, problem.sites
        self.reach, self.variance = problem.reach.copy(), sites.variance + problem.noise
        self._stale_reach = CANCELLATION * self.reach
        self._stale_variance = CANCELLATION * self.variance
        self._follow = sites.source.follow(sites)
        if len(posterior.whitener):
            for block in blocks(*sites.modes.shape):
                _, _, self.reach[block], self.variance[block] = problem.prospects(posterior, block)
        self._recompute_stale()

    def take(self, chosen: list[int]) -> None:
        """Sample at the last of the `chosen`."""
        problem = self._problem
        self._posterior = self._posterior.extended(problem.sites[chosen], problem.noise[chosen[-1]])
        learned = self._posterior.V[:, -1]
        weighted = problem.weights.apply(learned[:, None])[:, 0]
        # Each site's residual has lost its loading on the new innovation, times what that learned.
        loading, overlap = self._follow(self._posterior, weighted)
        self.reach -= loading * (2 * overlap + (weighted @ learned) * loading)
        self.variance -= loading**2
        self._recompute_stale()

    def _recompute_stale(self) -> None:
        problem = self._problem
        stale = np.flatnonzero(
            (self.reach < self._stale_reach) | (self.variance < self._stale_variance)
        )
        for block in blocks(len(stale), len(self._posterior.V) + problem.m):
            rows: Array = stale[block]
            _, _, reach, variance = problem.exact_prospects(self._posterior, rows)
            self.reach[rows], self.variance[rows] = reach, variance
            alive = variance > problem.floor[rows]
            # The covariance behind a recomputed reach still has the rounding of its first value.
            accuracy = np.sqrt(problem.reach[rows]) * np.sqrt(reach)
            self._stale_reach[rows] = np.where(alive, CANCELLATION * accuracy, -np.inf)
            self._stale_variance[rows] = np.where(alive, CANCELLATION * variance, -np.inf)
