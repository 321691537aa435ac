"""`select`, and the design that it returns."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .._core.locations import as_rows
from .._core.posterior import condition
from .._progress import progress_bar
from .._tables import reading
from .._tables.domain import noise_at
from .._tables.reading import Array, Noise
from ..functionals import Functionals
from ..learning import GeneralizationError
from ..priors import Prior, source_and_weights
from .bounds import lower_bounds
from .posing import pose, read_offer
from .problem import Problem
from .refinement import Landscape, refine_best
from .search import search

STARTS = 8


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    """Sample points with their error, as :func:`select` returns them.

    Examples
    --------
    >>> design = wl.select(wl.Prior.from_basis(np.eye(3), [1, 9, 4]), 2, noise=1)
    >>> print(f"{design.lower_bound:.3f}")
    2.694
    >>> design
    Design of 2 points
      points  [1, 2]
      error   J = 2.7 (signal 1.25 + noise 1.45)
      bound   J ≥ 2.694 for every allowed design; error ÷ bound = 1.002
    """

    points: Array
    """The m locations, or fewer under a budget, with `fixed` first. They are row numbers for an
    array basis and for :class:`Functionals`. The rest are in the order chosen with
    ``refine=False``, and sorted otherwise."""
    error: GeneralizationError
    """Their error, as :func:`generalization_error` gives it."""
    _problem: Problem
    _offered: Array
    _points_move: bool
    _progress: bool | None

    @cached_property
    def lower_bounds(self) -> dict[str, float]:
        r"""Each proven bound that applies, by name. They are computed on first use.

        ``"eigenvalue tail"`` is :math:`\sum_{n > m} \lambda_n` (Theorem 4.1) and always holds.
        ``"water-filling"`` and ``"convex relaxation"`` need positive noise at every candidate,
        and no `bounds`. The last splits each eigenvalue at a level, so that it holds both the tail
        and the relaxation to fractions of samples, and it heeds budgets and quotas.

        All are taken after conditioning on the fixed points. They give way where rounding decides
        whether a fixed point tells anything. None is raised by `spacing`.

        Examples
        --------
        >>> list(wl.select(wl.Prior.from_basis(np.eye(3), [1, 9, 4]), 2, noise=1).lower_bounds)
        ['eigenvalue tail', 'water-filling', 'convex relaxation']
        """
        with progress_bar("lower_bound", self._progress):
            return lower_bounds(self._problem, self._points_move)

    @property
    def lower_bound(self) -> float:
        """No design that the same call was allowed to return has a smaller error than this.

        It is the largest of :attr:`lower_bounds`. A wide gap to the error may mean a weak bound
        as well as a poor design.

        Examples
        --------
        >>> round(wl.select(wl.Prior.from_basis(np.eye(3), [1, 9, 4]), 2).lower_bound, 6)
        1.0
        """
        return max(self.lower_bounds.values())

    def __repr__(self) -> str:
        # Five digits of the domain's width, or map coordinates and dates would all print alike.
        offered = as_rows(self._offered)
        width = np.ptp(offered, axis=0)
        offset = np.abs(offered[0, width > 0] / width[width > 0]).max(initial=1)
        digits = 5 + int(np.log10(offset))
        points = np.array2string(
            self.points,
            max_line_width=80,
            separator=", ",
            prefix="  points  ",
            threshold=100,
            formatter={"float_kind": lambda value: f"{value:z.{digits}g}"},
        )
        count = len(self.points)
        text = f"Design of {count} point{'s' * (count != 1)}\n  points  {points}"
        text += f"\n  error   {self.error}"
        if "lower_bounds" in vars(self):
            text += f"\n  bound   J ≥ {self.lower_bound:.4g} for every allowed design"
            if self.lower_bound > 0:
                text += f"; error ÷ bound = {self.error.total / self.lower_bound:.4g}"
        return text


def select(
    prior: Prior,
    m: int,
    *,
    candidates: ArrayLike | Functionals | None = None,
    noise: Noise | None = None,
    fixed: ArrayLike = (),
    bounds: ArrayLike | None = None,
    target: Functionals | None = None,
    costs: ArrayLike | None = None,
    budget: ArrayLike | None = None,
    spacing: float | None = None,
    refine: bool = True,
    seed: int = 0,
    progress: bool | None = None,
) -> Design:
    r"""Choose m sample points with a small generalization error (Eq. 50).

    Parameters
    ----------
    prior
        The ensemble of functions, with its largest eigenvalue between 1e-120 and 1e120.
    m
        The number of points, `fixed` included; at most 5,000. With `costs` it is the most allowed,
        so pass the number of candidates, however large, to let the budget decide.
    candidates
        The allowed locations, or :class:`Functionals`. The default is every row of an array basis,
        the points of a covariance, or a cover of `bounds`. None is used twice: to allow a repeated
        measurement, list it twice. To offer two kinds of sensor at one place, pass Functionals,
        whose row numbers tell which was chosen.
    noise
        A **variance**: one number, a function of location, or one per candidate. The last form
        needs every point that may be returned to be a candidate. The default is ``prior.noise``.
    fixed
        Locations already in use. They need not be candidates; the rest are chosen knowing them.
        They count towards m, and towards no budget. With :class:`Functionals`, their row numbers.
    bounds
        ``[(low, high), ...]``, a pair per dimension. Points may then move freely in this box,
        starting from the candidates. For a prior with more than a few hundred wiggles across
        the box, pass candidates that resolve them. Not with `costs`, `spacing`, covariates
        or Functionals.
    target
        :class:`Functionals` whose summed squared error is to be J, in place of the whole
        function's: an integral, a region, a forecast.
    costs, budget
        One cost per candidate, and the most that the chosen ones may cost together. With (k, n)
        costs and k budgets, all k hold. A quota is a row of ones and zeros.
    spacing
        The least distance between a chosen point and any other, fixed ones included. For an array
        basis it is measured in row numbers. It ignores covariates. Not with Functionals.
    refine
        False stops after the greedy pass. Without `costs` or `spacing` its order is nested: the
        first k points are the greedy design for m = k.
    seed
        Seeds the starts. The same call picks the same candidates on any machine.
    progress
        Whether to report on stderr. By default only runs of over three seconds do.

    Returns
    -------
    Design

    Notes
    -----
    A greedy pass adds, m times, the point with the largest gain

    .. math:: \frac{\|R \psi\|^2}{\langle R \psi, \psi \rangle + \nu},

    where R is the posterior covariance so far and :math:`\nu` is the noise variance. Under a budget
    the gain is divided by the price. Exchange passes then swap points while that helps, from eight
    starts: that design, pivoted QR's, and six partly random ones. Under limits, parts of the best
    design are then dropped and built again. Inside `bounds` the points slide downhill.
    A problem with at most about 2,000 designs is solved by trying them all. Otherwise the result
    need not be the best, and :attr:`Design.lower_bound` says how far off it can be.

    With n candidates and r modes, the greedy pass takes :math:`O(nrm)` time and the search holds
    at most two (n, r) arrays; nr is limited to 500 million, and so is nm for a covariance. Above
    30,000 candidates, and from about 100 points on, the exchange passes use fewer starts; with that
    many points they may also stop early. On a line, `spacing` is refused only if
    no m points fit. In more dimensions the search may miss a very tight packing.

    Examples
    --------
    >>> prior = wl.Prior.from_basis(wl.spaces.sines([6, 10, 15]), [9, 4, 1])
    >>> design = wl.select(prior, 2, bounds=[(0, np.pi)])
    >>> wl.check_optimality(prior, design.points).optimal
    True

    Two cheap sensors beat one dear one:

    >>> prior = wl.Prior.from_basis(np.eye(3), [5, 4, 3])
    >>> wl.select(prior, 3, costs=[2, 1, 1], budget=2).points
    array([1, 2])
    """
    seed = reading.whole_number(seed, "seed", least=0)
    source, weights = source_and_weights(prior, target)
    noise = prior.noise if noise is None else noise
    if refine and bounds is not None and reading.shape_of(noise):
        raise ValueError(
            "noise has one value per candidate, but bounds lets points leave the candidates. "
            "Pass noise as one number or as a function of location."
        )
    offer = read_offer(
        source,
        prior._domain,
        m,
        candidates=candidates,
        fixed=fixed,
        noise=noise,
        bounds=bounds,
        costs=costs,
        budget=budget,
        spacing=spacing,
    )
    sites, problem = pose(source, weights, offer)
    names, kept = offer.names, offer.fixed

    with progress_bar("select", progress):
        designs = search(problem, STARTS if refine else 0, seed)
        if refine and offer.box is not None and problem.m > kept:
            landscape = Landscape(source, weights, kept, offer.box, noise, problem.noise[:kept])
            points = refine_best(landscape, [names[rows] for rows in designs])
            points = points[_free_ones_sorted(points, kept)]
            posterior = condition(source.at(points), noise_at(noise, points))
        else:
            rows = np.array(designs[0], dtype=np.intp)
            rows = rows[_free_ones_sorted(names[rows], kept)] if refine else rows
            points, posterior = names[rows], condition(sites[rows], problem.noise[rows])
    error = GeneralizationError(*posterior.error_parts(weights))
    return Design(points, error, replace(problem, sites=sites), names, bounds is not None, progress)


def _free_ones_sorted(points: Array, fixed: int) -> Array:
    order = fixed + np.lexsort(as_rows(points[fixed:]).T[::-1])
    return np.concatenate([np.arange(fixed), order])
