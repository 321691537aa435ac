"""Exchange passes: swap a chosen point for a better one."""

import numpy as np

from .._core.locations import blocks
from .._core.posterior import Posterior
from .._core.rounding import CANCELLATION, TIE, Array, first_best, rounded, row_squares
from .._progress import report
from .problem import Problem, gain


def exchange(problem: Problem, chosen: list[int], tries: int) -> list[int]:
    """Swap points until no single swap lowers J, or `tries` swaps have been tried."""
    posterior, fixed, limits = problem.posterior(chosen), problem.fixed, problem.limits
    error, improved = sum(posterior.error_parts(problem.weights)), len(chosen) > fixed
    while improved and tries > 0 and not problem.unbeatable(error):
        gains, losses = swap_gains(problem, posterior, chosen, slice(0, None))
        gains[:, chosen] = 0
        newcomers = first_best(gains.T - (losses + error))  # ties are judged on the resulting J
        benefits = rounded((gains.max(axis=1) - losses) / error)
        improved = False
        # The scores go out of date as swaps are made, so J itself decides each one.
        for slot in np.argsort(-benefits, kind="stable")[: min(tries, np.sum(benefits > TIE))]:
            trial, newcomer = chosen.copy(), int(newcomers[slot])
            del trial[fixed + slot]
            if newcomer in chosen or (limits.active and not limits.allows(trial, [newcomer])):
                continue
            trial.insert(fixed + slot, newcomer)
            tries -= 1
            trial_posterior = problem.posterior(trial)
            trial_error = sum(trial_posterior.error_parts(problem.weights))
            if trial_error < (1 - TIE) * error:
                chosen, posterior, error, improved = trial, trial_posterior, trial_error, True
    return chosen


def swap_gains(
    problem: Problem, posterior: Posterior, chosen: list[int], rows: slice
) -> tuple[Array, Array]:
    """For each free point: what each of `rows` would gain in its place, and what it is worth."""
    # Dropping a sample forgets one direction among the innovations: its column of the whitener.
    forgotten = posterior.whitener[:, problem.fixed :]
    lengths = np.linalg.norm(forgotten, axis=0)
    forgotten = forgotten / np.where(lengths > 0, lengths, 1)
    losses = row_squares(problem.weights.weigh((posterior.V @ forgotten).T))

    found = problem.prospects(posterior, rows)
    stale = np.flatnonzero(
        (found.reach < CANCELLATION * problem.reach[rows])
        | (found.variance < CANCELLATION * problem.sites.variance[rows])
    )
    if len(stale):
        exact = problem.exact_prospects(posterior, rows.start + stale)
        for rough_part, exact_part in zip(found, exact, strict=True):
            rough_part[stale] = exact_part

    # This is most of a large search's work, so the arrays are long in their last axis, and reused.
    returned = forgotten.T @ found.loadings.T
    reach = 2 * forgotten.T @ found.overlap.T
    reach += returned * losses[:, None]
    reach *= returned
    reach += found.reach
    variance = np.square(returned, out=returned)
    variance += found.variance
    gains = gain(reach, variance, problem.floor[rows])
    if problem.limits.active:
        gains *= problem.limits.allows_swaps(chosen, problem.fixed, rows)
    return gains, losses


def promising(problem: Problem, chosen: list[int], count: int) -> Array:
    """The chosen rows, and about `count` that come nearest to displacing one of them, in order."""
    n, r = problem.sites.modes.shape
    posterior = problem.posterior(chosen)
    merit, slot = np.empty(n), np.empty(n, dtype=np.intp)
    for block in blocks(n, r + problem.m):
        report(f"scoring swaps, candidate {block.start:,} of {n:,}")
        gains, losses = swap_gains(problem, posterior, chosen, block)
        gains *= 1 / np.where(losses > 0, losses, np.inf)[:, None]
        merit[block], slot[block] = gains.max(axis=0), first_best(gains)
    # Give each point its share of challengers, or the weakest point would attract them all.
    merit, share = rounded(merit), 1 + count // (len(chosen) - problem.fixed)
    rows = [np.array(chosen)]
    for index in np.unique(slot):
        challengers = np.flatnonzero(slot == index)
        rows.append(challengers[np.argsort(-merit[challengers], kind="stable")[:share]])
    return np.unique(np.concatenate(rows))
