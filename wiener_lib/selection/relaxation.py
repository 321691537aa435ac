"""One bound for all noise levels. For any level c >= 0, and P = B (I + B)^-1,

    J = sum w (1 - P_kk) >= sum min(w, c) - c m + sum (w - c)+ [(I + B)^-1]_kk ,

because tr P <= m. Letting each site be taken in a fraction from 0 to 1 makes the last sum convex,
and its dual then bounds it from below whatever the fractions are.
"""

import numpy as np

from .._core.locations import blocks
from .._core.rounding import RIDGE, Array, row_squares
from .._progress import report

WORK = 1e10  # arithmetic to spend on the fractions; the bound holds wherever they stop
STEPS = 150
POOL, POOL_ROUNDS = 1500, 4  # with more sites, the fractions are sought among the most promising
CLOSE_ENOUGH = 0.999


def split_relaxation(values: Array, rows: Array, shares: Array, m: int) -> float:
    """Bound J for at most m of the `rows`, whose `shares` of each budget must sum to 1 at most."""
    (n, r), shares = rows.shape, np.vstack([np.full(len(rows), 1 / m), shares])
    size = min(n, max(POOL, 4 * m))
    rounds = 1 if size == n else POOL_ROUNDS
    steps = int(np.clip(WORK / (rounds * (size + r) * r * r), 3, STEPS))
    weighted = rows[:, : len(values)]
    pool = np.argsort(-np.einsum("ij,ij,j->i", weighted, weighted, values[:r]))[:size]
    best = 0.0
    for number in range(rounds):
        report(f"relaxation, round {number + 1} of {rounds}")
        fractions, level, Y, mix = _ascend(values, rows[pool], shares[:, pool], m, steps)
        # The pool only steers the search: the bound that counts is taken over every site.
        bound, scores = _certificate(values, level, Y, rows, mix @ shares, m)
        best = max(best, bound)
        scores /= mix @ shares
        scores[pool[np.argsort(-fractions)[: size // 2]]] = np.inf
        pool = np.argsort(-scores)[:size]
    return best


def _ascend(
    values: Array, rows: Array, shares: Array, m: int, steps: int
) -> tuple[Array, float, Array, Array]:
    """Seek the best fractions, level and dual matrix, and how to mix the budgets into one."""
    mix, level = np.full(len(shares), 1 / len(shares)), 0.0
    fractions = _spend(np.ones(len(rows)), mix @ shares)
    best, found = -np.inf, (level, np.empty(0), mix)
    for step in range(steps):
        precision = rows * np.sqrt(fractions)[:, None]
        precision = precision.T @ precision
        # The ridge keeps it invertible at tiny noise. It can weaken the bound, but not break it.
        precision[np.diag_indices_from(precision)] += 1 + RIDGE * np.diag(precision)
        covariance = np.linalg.inv(precision)[:, : len(values)]
        left = np.zeros(len(values))  # components that are not followed count as revealed
        left[: covariance.shape[1]] = np.diag(covariance)
        # The best level for these fractions is where the shares P_kk first add up to m.
        over = np.flatnonzero(np.cumsum(1 - left) > m)
        best_level = values[over[0]] if len(over) else 0.0
        level += (best_level - level) * 2 / (2 + step)  # ever smaller steps, or it would swing
        excess = _excess(values, level, len(covariance))
        Y = covariance[:, : len(excess)] * np.sqrt(excess)
        bound, scores = _certificate(values, level, Y, rows, mix @ shares, m)
        if bound > best:
            best, found = bound, (level, Y, mix)
        ceiling = np.minimum(values, best_level).sum() - best_level * m
        ceiling += np.maximum(values - best_level, 0) @ left
        usage = shares @ fractions
        if not scores.any() or (best > CLOSE_ENOUGH * ceiling and usage.max() * CLOSE_ENOUGH < 1):
            break
        mix = mix * usage + RIDGE
        mix /= mix.sum()
        worth = scores / (mix @ shares)
        fractions = _spend(fractions * np.sqrt(worth / worth.max()) + RIDGE, mix @ shares)
    return fractions, *found


def _excess(values: Array, level: float, most: int) -> Array:
    """(w - c)+ for the components in which it is positive."""
    return (values[values > level] - level)[:most]


def _certificate(
    values: Array, level: float, Y: Array, rows: Array, prices: Array, m: int
) -> tuple[float, Array]:
    """A bound that holds for any Y at all, and each row's score |Y' t|^2."""
    scores = np.concatenate([row_squares(rows[block] @ Y) for block in blocks(*rows.shape)])
    # The most that the scores can add up to, if sites can be bought in part.
    order = np.argsort(-scores / prices)
    bought = np.clip((1 - np.cumsum(prices[order])) / prices[order] + 1, 0, 1)
    most = np.sum(Y**2) + bought @ scores[order]
    matched = np.diag(Y) @ np.sqrt(_excess(values, level, len(Y)))
    convex_part = matched * (matched / most) if most else 0.0
    return float(np.minimum(values, level).sum() - level * m + convex_part), scores


def _spend(fractions: Array, prices: Array) -> Array:
    """Scale positive `fractions` so that they cost 1 in all, with none above 1."""
    order = np.argsort(-fractions)
    capped = np.cumsum(prices[order]) - prices[order]
    rest = np.cumsum((prices * fractions)[order][::-1])[::-1]
    return np.minimum(fractions * np.max((1 - capped) / rest), 1)
