"""The search among the candidates: try every design if there are few, or else several starts."""

from itertools import combinations
from math import comb

import numpy as np

from .._core.rounding import TIE, first_best
from .._progress import report
from .exchange import exchange, promising
from .greedy import greedy, pivoted
from .problem import Problem

POOL = 1000  # with more candidates than this, swaps are sought among the most promising
POOL_ROUNDS = 6
VAST = 30_000  # with more than this, those are picked from a shortlist
DESIGNS_PER_START = 250  # trying this many small designs costs about as much as one start
SMALL_DESIGN = 100_000  # the arithmetic in scoring one, above which fewer are tried
WORK = 2e10  # arithmetic to spend on trying swaps; it binds from about 100 points on
# Under limits, a design is rebuilt up to this often per start: less as candidates times m grows.
REBUILDS, REBUILD_WORK = 12, 6_000


def search(problem: Problem, starts: int, seed: int, *, pooled: bool = True) -> list[list[int]]:
    """Return good designs, the best first. With no starts, the greedy pass's in its own order."""
    (n, r), m, fixed = problem.sites.modes.shape, problem.m, problem.fixed
    first, cost = _first_design(problem), m * m * (r + m)
    if starts == 0 or len(first) == fixed or m - fixed == 1:
        return [first]
    if problem.unbeatable(problem.error(first)):
        return [first]
    if every := _every_design(problem, DESIGNS_PER_START * starts // (1 + cost // SMALL_DESIGN)):
        return _best_first(problem, [first, *every])[:starts]

    rng = np.random.default_rng(seed)
    starts = int(np.clip(WORK / (10 * m * cost), 1, starts))
    tries = max(int(WORK / (starts * cost)), 10)
    openings = [first, *(_second_opinions(problem) if starts > 1 else [])]
    if not pooled or n <= POOL + 4 * m:
        return _from_several_starts(problem, openings, starts, tries, rng)

    scanned = openings
    if n > VAST:  # passes over all the candidates are then most of the work, and luck helps little
        scanned, starts = _best_first(problem, openings)[:1], (starts + 1) // 2
    nearby = [promising(problem, chosen, POOL) for chosen in scanned]
    scatter = rng.choice(n, POOL // 2, replace=False)  # lets random starts find other layouts
    rows = np.unique(np.concatenate([*openings, *nearby, scatter]))
    openings = [np.searchsorted(rows, chosen).tolist() for chosen in openings]
    found = _from_several_starts(problem.subset(rows), openings, starts, tries, rng)
    best, *others = (rows[chosen].tolist() for chosen in found)
    return [_polish(problem, best, tries), *others]


def _polish(problem: Problem, chosen: list[int], tries: int) -> list[int]:
    """Seek swaps again among the candidates that have become promising, while that helps."""
    vast = len(problem.sites) > VAST
    for _ in range(1 if vast else POOL_ROUNDS):
        rows = promising(problem, chosen, VAST // 2 if vast else POOL)
        pool, start = problem.subset(rows), np.searchsorted(rows, chosen).tolist()
        if (better := (_polish if vast else _improve)(pool, start, tries)) == start:
            break
        chosen = rows[better].tolist()
    return chosen


def _first_design(problem: Problem) -> list[int]:
    """The greedy design; or, if its points leave no room for the last, one from a tight packing."""
    fixed, free = list(range(problem.fixed)), problem.m - problem.fixed
    if problem.complete(chosen := greedy(problem, fixed)):
        return chosen
    packed = problem.limits.packing(np.flatnonzero(problem.allowed(fixed)), free)
    if len(packed) < free:
        most = max(len(chosen), len(fixed) + len(packed))
        raise ValueError(
            f"m is {problem.m}, but with spacing {problem.limits.spacing:g} only {most} points "
            f"could be placed{', the fixed ones included' * bool(fixed)}. Lower m or spacing, or "
            "add candidates."
        )
    rows = np.array(fixed + sorted(packed))
    return rows[greedy(problem.subset(rows), fixed)].tolist()


def _second_opinions(problem: Problem) -> list[list[int]]:
    """A start of another kind than the greedy pass's, if there is one."""
    if problem.limits.priced:
        return [greedy(problem, list(range(problem.fixed)), thrift=0)]
    if problem.weights.principal and not problem.limits.active:
        return [pivoted(problem)]
    return []


def _from_several_starts(
    problem: Problem,
    openings: list[list[int]],
    starts: int,
    tries: int,
    rng: np.random.Generator,
) -> list[list[int]]:
    """Improve the openings and some partly random designs, and return them with the best first."""
    fixed, half = list(range(problem.fixed)), (problem.m - problem.fixed + 1) // 2
    openings = openings + [
        _random_completion(problem, fixed, half, rng) for _ in range(starts - len(openings))
    ]
    designs = []
    for number, chosen in enumerate(filter(problem.complete, openings), 1):
        report(f"exchange, start {number} of {starts}")
        designs.append(_improve(problem, chosen, tries))
    designs = _best_first(problem, designs)
    if not problem.limits.active:
        return designs

    # A limit can block every single swap, so drop several points at once and build again.
    rebuilds = starts * int(np.clip(REBUILD_WORK / (len(problem.sites) * problem.m), 1, REBUILDS))
    best, least = designs[0], problem.error(designs[0])
    for number in range(rebuilds):
        report(f"rebuilding, round {number + 1} of {rebuilds}")
        free = rng.permutation(best[len(fixed) :]).tolist()
        kept = fixed + free[rng.integers(1, max(len(free) // 2, 4), endpoint=True) :]
        if problem.complete(trial := _random_completion(problem, kept, 1, rng)):
            trial = _improve(problem, trial, tries)
            if (error := problem.error(trial)) < (1 - TIE) * least:
                best, least = trial, error
    return [best]


def _random_completion(
    problem: Problem, kept: list[int], count: int, rng: np.random.Generator
) -> list[int]:
    """Add up to `count` allowed rows at random, and the rest greedily."""
    chosen, allowed = list(kept), np.flatnonzero(problem.allowed(kept))
    for row in rng.choice(allowed, min(count, len(allowed)), replace=False).tolist():
        if problem.limits.allows(chosen, [row]):
            chosen.append(row)
    return greedy(problem, chosen, thrift=rng.random() if problem.limits.priced else 1)


def _improve(problem: Problem, chosen: list[int], tries: int) -> list[int]:
    """Swap points, and spend whatever the swaps have saved."""
    chosen = exchange(problem, chosen, tries)
    while len(more := greedy(problem, chosen)) > len(chosen):
        chosen = exchange(problem, more, tries)
    return chosen


def _every_design(problem: Problem, most: int) -> list[list[int]]:
    """All the allowed designs with no room for another point, or none if there are over `most`."""
    n, fixed = len(problem.sites), list(range(problem.fixed))
    if not problem.limits.active:
        if comb(n - len(fixed), problem.m - len(fixed)) > most:
            return []
        others = combinations(range(len(fixed), n), problem.m - len(fixed))
        return [fixed + list(rest) for rest in others]
    designs, waiting = [], [fixed]
    for chosen in waiting:  # the list grows as it is read
        allowed = np.flatnonzero(problem.allowed(chosen))
        if len(allowed) == 0 and problem.complete(chosen):
            designs.append(chosen)
        later = allowed[allowed > max(chosen, default=-1)]
        if len(waiting) + len(later) > 2 * most:  # most of those are unfinished, and not scored
            return []
        waiting += [[*chosen, row] for row in later.tolist()]
    return designs


def _best_first(problem: Problem, designs: list[list[int]]) -> list[list[int]]:
    errors = np.array([problem.error(chosen) for chosen in designs])
    errors = np.where([problem.unbeatable(error) for error in errors], errors.min(), errors)
    best = int(first_best(-errors))
    return [designs[best]] + [designs[i] for i in np.argsort(errors, kind="stable") if i != best]
