"""From a user's candidates, fixed points and noise to a Problem."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._core.posterior import ErrorWeights
from .._core.rounding import SAME_LOCATION, Array
from .._core.sources import Sites, Source, Sums, Where, as_rows
from .._tables import reading
from .._tables.domain import Domain, Located, noise_at
from .._tables.labels import Axis, Positional
from .._tables.reading import Noise
from .limits import Limits
from .problem import Problem, make_problem

COVER = 1024  # the fewest starting candidates in a box


def read_candidates(
    source: Source, domain: Domain, m: int, candidates: Any, bounds: Any
) -> tuple[Located, Array | None]:
    """The candidates, or the default ones; and the box in which the points may move."""
    if candidates is None:
        box, boxed = (None, domain) if bounds is None else domain.box(bounds)
        points = _default_candidates(source, domain, m, box)
        axis = Axis("candidates", len(points), domain.default_labels if box is None else None)
        return Located(points, axis, boxed, "candidates"), box
    located = domain.locate(candidates, "candidates", "candidates").not_empty("that are allowed")
    if bounds is None:
        return located, None
    if isinstance(located.where, Sums):
        raise ValueError("bounds was given, but Functionals have no location. Leave bounds out.")
    box, boxed = located.domain.box(bounds)
    if not (inside := _inside(located.points, box)).all():
        raise ValueError(
            f"candidates holds {located.points[~inside][0].tolist()}, which is outside bounds. "
            "Widen bounds, or leave that candidate out."
        )
    return located._replace(domain=boxed), box


def pose(
    source: Source,
    weights: ErrorWeights,
    m: int,
    offered: Located,
    fixed: Any,
    noise: Noise,
    limits: Limits,
) -> tuple[Array, Sites, Problem]:
    """The problem, with the fixed points first; and what a design calls each of its sites."""
    if isinstance(fixed, Sums):
        raise TypeError(
            "fixed is Functionals. Put them among the candidates, and pass their row numbers."
        )
    where, names, domain = offered.where, offered.where, offered.domain
    if not isinstance(names, np.ndarray):
        names, domain = np.arange(len(where)), Domain(rows=len(where))
    kept = domain.locate_few(fixed, "fixed").points
    refuse_too_many_fixed(m, len(kept))
    twins, unused = _match_fixed(kept, names)
    if m > len(kept) + len(unused) and not limits.priced:
        besides = f" besides the {len(kept)} fixed points" * bool(len(kept))
        raise ValueError(
            f"m is {m}, but there are only {len(unused)} candidates{besides}, and none is "
            "used twice. Lower m or add candidates."
        )
    fixed_noise, offered_noise = _read_noise(noise, where, offered.axis, kept, twins)
    names, noise = (
        np.concatenate([kept, names[unused]]),
        np.append(fixed_noise, offered_noise[unused]),
    )
    sites = source.at(where[names] if isinstance(where, Sums) else names)
    limits = limits.subset(unused).after(domain.places(kept))
    return names, sites, make_problem(sites, weights, noise, limits, min(m, len(names)), len(kept))


def refuse_too_many_fixed(m: int, count: int) -> None:
    if m < count:
        raise ValueError(
            f"m is {m}, but fixed has {count} points, and they count towards m. "
            "Raise m or fix fewer points."
        )


def _read_noise(
    noise: Noise, where: Where, axis: Axis, fixed: Array, twins: Array
) -> tuple[Array, Array]:
    """The variances at the fixed points, whose `twins` are among the candidates, and at those."""
    offered = noise_at(noise, where, axis)
    if offered.ndim == 2:
        raise ValueError(
            "noise is a matrix, but select needs noise that is uncorrelated between points. "
            "Pass one variance, one per candidate, or a function that gives one per location."
        )
    if not reading.shape_of(noise):
        return noise_at(noise, fixed), offered
    if (twins < 0).any():
        raise ValueError(
            f"noise has one value per candidate, but the fixed point "
            f"{as_rows(fixed)[twins < 0][0].tolist()} is not a candidate. "
            "Add it to candidates, or pass noise as a function of location."
        )
    return offered[twins], offered


def is_at(point: Array, offered: Array) -> Array:
    """Which of the `offered` locations are this one, to within rounding."""
    return np.all(np.abs(as_rows(offered) - point) <= SAME_LOCATION * np.abs(point), axis=1)


def _match_fixed(fixed: Array, offered: Array) -> tuple[Array, Array]:
    """The candidate that each fixed point is, or -1; and the candidates that are left."""
    twins, unused = np.full(len(fixed), -1), np.ones(len(offered), dtype=bool)
    for index, point in enumerate(as_rows(fixed)):
        if len(same := np.flatnonzero(is_at(point, offered))):
            twins[index] = same[unused[same].argmax()]  # a location may be listed twice
            unused[twins[index]] = False
    return twins, np.flatnonzero(unused)


def _default_candidates(source: Source, domain: Domain, m: int, box: Array | None) -> Array:
    own = domain.default
    if own is not None and box is None:
        return own
    if box is None:
        raise ValueError(
            "The prior's basis is a function, so select does not know where it may sample. "
            "Pass candidates=[...] or bounds=[(low, high), ...]."
        )
    if own is not None and (inside := _inside(own, box)).sum() >= 4 * m:
        return own[inside]
    points = cover(box, max(COVER, 8 * m))
    if len(box) > 1 and domain.dimension is None:  # only the basis knows its dimension
        try:
            source.modes(points[:16])
        except ValueError as error:
            raise ValueError(
                f"bounds has {len(box)} pairs, but the basis fails at locations of that dimension. "
                "Pass one (low, high) pair per dimension, not one per point, or mend the basis. "
                f"It failed with: {error}"
            ) from error
    return points


def _inside(points: Array, box: Array) -> Array:
    rows = as_rows(points)
    return np.asarray(np.all(rows == rows.clip(*box.T), axis=1))


def cover(box: Array, count: int, seed: int | None = None) -> Array:
    """At least `count` points that fill the box evenly. With a seed they are scrambled."""
    low, high = box.T
    if len(box) == 1:
        return np.linspace(low[0], high[0], count)
    from scipy.stats import qmc  # slow to import, and few calls need it

    sobol = qmc.Sobol(len(box), scramble=seed is not None, seed=seed)
    return low + sobol.random_base2(int(np.ceil(np.log2(count)))) * (high - low)


def read_limits(
    costs: Any, budget: Any, spacing: Any, places: Array | None, axis: Axis, positional: Positional
) -> Limits:
    """Check a user's limits on the candidates of `axis`, which lie at `places` if that is known."""
    limits = Limits.none(axis.size)
    if distance := 0.0 if spacing is None else reading.number(spacing, "spacing"):
        if distance < 0:
            raise ValueError(f"spacing is {distance:g}. Pass a distance of zero or more.")
        if places is None:
            raise ValueError(
                "spacing was given, but Functionals, and columns without coordinates, have no "
                "location. Give a plan coordinates, or keep points apart with quotas in costs."
            )
        limits = replace(limits, spacing=distance, places=as_rows(places))
    if costs is None and budget is None:
        return limits
    if costs is None or budget is None:
        present, missing = ("budget", "costs") if costs is None else ("costs", "budget")
        raise ValueError(f"{present} was given without {missing}. Pass both, or neither.")

    given = reading.read(costs, "costs", keys_axis=0)
    if given.cells.shape[1:] == (1,) and axis.size > 1:
        given = given.flat()
    given = reading.rows_over(given, "costs", axis, positional)
    prices = np.array(reading.not_negative(given.numbers(), "costs"), ndmin=2)
    rows = Axis("rows of costs", len(prices), given.axes[0] if given.cells.ndim == 2 else [0])
    totals = reading.not_negative(reading.vector(budget, "budget", rows, positional), "budget")
    return replace(limits, costs=prices, budget=totals.copy())
