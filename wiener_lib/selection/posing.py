"""From a user's candidates, fixed points and noise to a Problem."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._core.posterior import ErrorWeights
from .._core.rounding import SAME_LOCATION, Array
from .._core.sources import EnsembleSource, Sites, Sums, Where, as_rows, refuse_many
from .._tables import reading
from .._tables.domain import Domain, Located, noise_at, points_only
from .._tables.labels import Axis, Positional
from .._tables.reading import Noise
from .limits import Limits
from .problem import Problem, make_problem

COVER = 1024  # the fewest starting candidates in a box
MAX_SCALE = 1e120  # the search squares variances, which must neither overflow nor vanish


class Offer(NamedTuple):
    """What may be chosen, in plain arrays. The fixed points come first, and then the others."""

    m: int
    fixed: int
    where: Where
    names: Array  # what a design calls each: its location, or its row number
    noise: Array
    limits: Limits
    box: Array | None  # in which the points may move


def read_offer(
    source: EnsembleSource,
    domain: Domain,
    m: int,
    *,
    candidates: Any,
    fixed: Any,
    noise: Noise,
    bounds: Any = None,
    costs: Any = None,
    budget: Any = None,
    spacing: Any = None,
) -> Offer:
    """Read all the arguments of :func:`select` that say where it may sample, and at what price."""
    m = reading.whole_number(m, "m")
    if costs is None:
        refuse_many(m, "m")
    _refuse_mixtures(domain, candidates, fixed, bounds, costs=costs, budget=budget, spacing=spacing)
    (where, axis, domain), box = _read_candidates(source, domain, m, candidates, bounds)
    names = where
    if not isinstance(names, np.ndarray):
        names, domain = np.arange(len(where)), Domain(rows=len(where))
    kept = points_only(domain.locate_few(fixed, "fixed"), "fixed")
    if m < len(kept):
        raise ValueError(
            f"m is {m}, but fixed has {len(kept)} points, and they count towards m. "
            "Raise m or fix fewer points."
        )
    limits = read_limits(
        costs, budget, spacing, domain.places(names), axis, Positional.IF_UNRELATED
    )
    twins, unused = _match_fixed(kept, names)
    if limits.priced:
        m = min(m, len(kept) + len(unused))
    elif m > len(kept) + len(unused):
        besides = f" besides the {len(kept)} fixed points" * bool(len(kept))
        raise ValueError(
            f"m is {m}, but there are only {len(unused)} candidates{besides}, and none is "
            "used twice. Lower m or add candidates."
        )
    fixed_noise, offered_noise = _read_noise(noise, where, axis, kept, twins)
    names = np.concatenate([kept, names[unused]])
    return Offer(
        m,
        len(kept),
        where[names] if isinstance(where, Sums) else names,
        names,
        np.concatenate([fixed_noise, offered_noise[unused]]),
        limits.subset(unused).after(domain.places(kept)),
        box,
    )


def pose(source: EnsembleSource, weights: ErrorWeights, offer: Offer) -> tuple[Sites, Problem]:
    """Evaluate the source at what is on offer."""
    if weights.values.any() and not 1 / MAX_SCALE <= weights.values[0] <= MAX_SCALE:
        raise ValueError(
            f"prior has a largest eigenvalue of {weights.values[0]:.3g}, and select needs one "
            f"between {1 / MAX_SCALE:g} and {MAX_SCALE:g}. Change the units of R and the noise."
        )
    sites = source.at(offer.where)
    return sites, make_problem(sites, weights, offer.noise, offer.limits, offer.m, offer.fixed)


def _refuse_mixtures(
    domain: Domain, candidates: Any, fixed: Any, bounds: Any, **limits: Any
) -> None:
    """Refuse arguments that cannot be used together."""
    if isinstance(fixed, Sums):
        raise TypeError(
            "fixed is Functionals. Put them among the candidates, and pass their row numbers."
        )
    if bounds is not None and domain.rows is not None:
        raise ValueError(
            "bounds was given, but an array basis has values only at its rows. "
            "Leave bounds out, or restrict the rows with candidates."
        )
    if bounds is not None and domain.covariates:
        raise ValueError(
            "bounds was given, but the prior has covariates, which are not known at points that "
            "move freely. Pass candidates with their covariates, and leave bounds out."
        )
    for name, value in limits.items():
        if bounds is not None and value is not None:
            raise ValueError(
                f"{name} was given with bounds, but points that move freely cannot keep to it. "
                "Pass a fine grid as candidates, and leave bounds out."
            )
    for name, value in {"bounds": bounds, "spacing": limits["spacing"]}.items():
        if isinstance(candidates, Sums) and value is not None:
            raise ValueError(
                f"{name} was given, but the candidates are Functionals, which have no location. "
                f"Leave {name} out. A quota, given through costs, can keep measurements apart."
            )


def _read_candidates(
    source: EnsembleSource, domain: Domain, m: int, candidates: Any, bounds: Any
) -> tuple[Located, Array | None]:
    """The candidates, or the default ones; and the box."""
    if candidates is None:
        box, boxed = (None, domain) if bounds is None else domain.box(bounds)
        points = _default_candidates(source, domain, m, box)
        axis = Axis("candidates", len(points), domain.default_labels if box is None else None)
        return Located(points, axis, boxed), box
    located = domain.locate(candidates, "candidates", "candidates")
    if len(located.where) == 0:
        raise ValueError("candidates is empty. Pass the locations where sampling is allowed.")
    if bounds is None:
        return located, None
    points, (box, boxed) = points_only(located, "candidates"), located.domain.box(bounds)
    if not (inside := _inside(points, box)).all():
        raise ValueError(
            f"candidates holds {points[~inside][0].tolist()}, which is outside bounds. "
            "Widen bounds, or leave that candidate out."
        )
    return located._replace(domain=boxed), box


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


def _default_candidates(source: EnsembleSource, domain: Domain, m: int, box: Array | None) -> Array:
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
                "spacing was given, but the candidates have no coordinates to measure it in. "
                "Pass coordinates, or leave spacing out."
            )
        limits = replace(limits, spacing=distance, places=as_rows(places))
    if costs is None and budget is None:
        return limits
    if costs is None or budget is None:
        present, missing = ("budget", "costs") if costs is None else ("costs", "budget")
        raise ValueError(f"{present} was given without {missing}. Pass both, or neither.")

    given = reading.read(costs, "costs", keys_axis=0)
    one_column = given.cells.shape[1:] == (1,) and axis.size > 1
    given = (given.flat() if one_column else given).along(axis, -1, positional)
    prices = np.array(reading.not_negative(given.numbers(), "costs"), ndmin=2)
    if prices.shape[1:] != (axis.size,) or prices.size == 0:
        raise ValueError(
            f"costs has shape {given.cells.shape}, but there are {axis.size} {axis.what}. Pass one "
            f"cost for each, or a row of them per budget: ({axis.size},) or (k, {axis.size})."
        )
    rows = Axis("rows of costs", len(prices), given.axes[0] if given.cells.ndim == 2 else [0])
    totals = reading.not_negative(reading.vector(budget, "budget", rows, positional), "budget")
    return replace(limits, costs=prices, budget=totals.copy())
