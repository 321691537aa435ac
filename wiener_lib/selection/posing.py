"""From a user's candidates, fixed points and noise to a Problem."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._core.locations import Sums, Where, as_rows, refuse_many
from .._core.rounding import SAME_LOCATION, Array
from .._core.sources import EnsembleSource, Sites
from .._core.weights import ErrorWeights
from .._tables import reading
from .._tables.domain import Domain
from .._tables.labels import Labels, following, row_labels
from .._tables.reading import Noise
from ..functionals import Functionals
from .limits import Limits
from .problem import Problem, make_problem

COVER = 1024  # the fewest starting candidates in a box
MAX_SCALE = 1e120  # the search squares variances, which must neither overflow nor vanish


class Offer(NamedTuple):
    """What a user may choose from, and has chosen already."""

    m: int
    where: Where
    names: Array  # what a design calls each candidate: its location, or its row number
    fixed: Array  # in the same terms
    box: Array | None
    labels: Labels  # of the candidates

    def in_order(self, value: Any, name: str) -> Any:
        """An argument with a value per candidate, matched by label if both have labels."""
        return following(value, name, self.labels, "the candidates")


def read_offer(
    source: EnsembleSource,
    domain: Domain,
    m: int,
    candidates: Any,
    fixed: Any,
    bounds: ArrayLike | None,
) -> Offer:
    """Check the arguments of :func:`select` that say where it may sample."""
    m = reading.whole_number(m, "m")
    refuse_many(m, "m")
    if bounds is not None and domain.rows is not None:
        raise ValueError(
            "bounds was given, but an array basis has values only at its rows. "
            "Leave bounds out, or restrict the rows with candidates."
        )
    box = None if bounds is None else domain.box(bounds)
    if candidates is None:
        where: Where = _default_candidates(source, domain, m, box)
        labels = domain.default_labels if box is None else None
    else:
        where, labels = domain.read(candidates, "candidates"), row_labels(candidates)
    if len(where) == 0:
        raise ValueError("candidates is empty. Pass the locations where sampling is allowed.")
    if isinstance(fixed, Functionals):
        raise TypeError(
            "fixed is Functionals. Put them among the candidates, and pass their row numbers."
        )
    if isinstance(where, Sums):
        names, domain = np.arange(len(where)), Domain(rows=len(where))
    else:
        names, domain = where, domain.having_seen(candidates, where)
    if box is not None:
        names = reading.coordinates(names, "candidates (to match bounds)", len(box))
        if not (inside := _inside(names, box)).all():
            raise ValueError(
                f"candidates holds {names[~inside][0].tolist()}, which is outside bounds. "
                "Widen bounds, or leave that candidate out."
            )
    kept = domain.points(fixed, "fixed")
    if m < len(kept):
        raise ValueError(
            f"m is {m}, but fixed has {len(kept)} points, and they count towards m. "
            "Raise m or fix fewer points."
        )
    return Offer(m, where, names, kept, box, labels)


def pose(
    source: EnsembleSource, weights: ErrorWeights, offer: Offer, noise: Noise, limits: Limits
) -> tuple[Sites, Array, Problem]:
    """List the fixed points and then the other candidates: as sites, by name, and as a Problem."""
    if weights.values.any() and not 1 / MAX_SCALE <= weights.values[0] <= MAX_SCALE:
        raise ValueError(
            f"prior has a largest eigenvalue of {weights.values[0]:.3g}, and select needs one "
            f"between {1 / MAX_SCALE:g} and {MAX_SCALE:g}. Change the units of R and the noise."
        )
    shape = () if callable(noise) else reading.real_array(noise, "noise").shape
    if len(shape) == 2 and shape[1] > 1:
        raise ValueError(
            "noise is a matrix, but select needs noise that is uncorrelated between points. "
            "Pass one variance, one per candidate, or a function of location."
        )
    offered_noise = reading.noise_at(noise, offer.where)
    twins, unused = match_fixed(offer.fixed, offer.names)
    if shape and (twins < 0).any():
        raise ValueError(
            f"noise has one value per candidate, but the fixed point "
            f"{as_rows(offer.fixed)[twins < 0][0].tolist()} is not a candidate. "
            "Add it to candidates, or pass noise as a function of location."
        )
    fixed_noise = offered_noise[twins] if shape else reading.noise_at(noise, offer.fixed)
    if offer.m > len(twins) + len(unused) and not limits.priced:
        besides = f" besides the {len(twins)} fixed points" * bool(len(twins))
        raise ValueError(
            f"m is {offer.m}, but there are only {len(unused)} candidates{besides}, and none is "
            "used twice. Lower m or add candidates."
        )
    names = np.concatenate([offer.fixed, offer.names[unused]])
    sites = source.at(offer.where[names] if isinstance(offer.where, Sums) else names)
    all_noise = np.concatenate([fixed_noise, offered_noise[unused]])
    limits = limits.subset(unused).after(offer.fixed)
    m = min(offer.m, len(names))
    problem = make_problem(source.for_search(sites, m), weights, all_noise, limits, m, len(twins))
    return sites, names, problem


def match_fixed(fixed: Array, offered: Array) -> tuple[Array, Array]:
    """The candidate that each fixed point is, or -1; and the candidates that are left."""
    twins, unused = np.full(len(fixed), -1), np.ones(len(offered), dtype=bool)
    for index, point in enumerate(as_rows(fixed)):
        near = np.abs(as_rows(offered) - point) <= SAME_LOCATION * np.abs(point)
        if len(same := np.flatnonzero(near.all(axis=1))):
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
    costs: ArrayLike | None,
    budget: ArrayLike | None,
    spacing: float | None,
    places: Array | None,
    count: int,
) -> Limits:
    """Check a user's limits on `count` candidates, which lie at `places` if that is known."""
    distance = 0.0 if spacing is None else reading.number(spacing, "spacing")
    if distance < 0:
        raise ValueError(f"spacing is {distance:g}. Pass a distance of zero or more.")
    if distance and places is None:
        raise ValueError(
            "spacing was given, but the candidates have no coordinates to measure it in. "
            "Pass coordinates, or leave spacing out."
        )
    where = as_rows(places) if distance and places is not None else np.empty((count, 0))
    if costs is None and budget is None:
        return Limits(np.empty((0, count)), np.empty(0), distance, where)
    if costs is None or budget is None:
        given, missing = ("budget", "costs") if costs is None else ("costs", "budget")
        raise ValueError(f"{given} was given without {missing}. Pass both, or neither.")

    prices, totals = reading.real_array(costs, "costs"), reading.real_array(budget, "budget")
    prices = np.array(prices.T if prices.shape == (count, 1) else prices, ndmin=2)
    if prices.shape[1:] != (count,) or prices.size == 0:
        raise ValueError(
            f"costs has shape {np.shape(costs)}, but there are {count} candidates. Pass one cost "
            f"for each, or a row of them per budget: ({count},) or (k, {count})."
        )
    if np.atleast_1d(totals).shape != (len(prices),):
        raise ValueError(
            f"budget has shape {totals.shape}, but costs has shape {np.shape(costs)}. "
            f"Pass one budget for each row of costs: {len(prices)} in all."
        )
    for name, values in (("costs", prices), ("budget", totals)):
        if (values < 0).any():
            raise ValueError(f"{name} holds the negative value {values.min():g}. Use zero or more.")
    return Limits(prices, np.array(totals, ndmin=1), distance, where)
