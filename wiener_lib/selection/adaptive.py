"""Further points for a Gaussian process that scikit-learn has fitted."""

from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core.covariances import Kernel
from .._core.rounding import Array
from .._core.sources import as_rows, refuse_large, refuse_many
from .._progress import progress_bar, warn
from .._tables import reading
from .._tables.domain import Domain, call_kernel
from .limits import Limits
from .posing import COVER, cover, is_at
from .problem import make_problem
from .refinement import FIRST_ITERATIONS, Landscape
from .search import search

STARTS = 3
UNRELATED = 0.01  # a correlation that tells nothing
MOST_AVERAGED = 2048  # with more candidates, the mean variance is taken over a sample of them


def next_points(
    gp: Any,
    n: int,
    *,
    candidates: ArrayLike | None = None,
    bounds: ArrayLike | None = None,
    seed: int = 0,
) -> Array:
    """Choose the n further runs that most lower a fitted Gaussian process's mean variance.

    Parameters
    ----------
    gp
        A fitted scikit-learn ``GaussianProcessRegressor``. Its kernel, points and noise (`alpha`
        and any ``WhiteKernel``) are used as they are. If `alpha` has a value per point, the new
        points get their median.
    n
        How many points to add. With those of `gp` there may be 5,000, and that number times the
        number of candidates may be 500 million.
    candidates
        The points to choose from, (N, d), over which the variance is averaged too. Those that `gp`
        has already are not chosen again. Above 2,048, the average is over a random 2,048.
    bounds
        In place of `candidates`, a box ``[(low, high), ...]`` in which the points may lie anywhere.
        The variance is averaged over 1,024 points that fill it.
    seed
        Seeds the search and those samples.

    Returns
    -------
    array, (n, d)
        The columns are in the order that `gp` was fitted with.

    Notes
    -----
    This is :func:`select` with the regressor's points as `fixed`. The values that it has seen
    matter only through the kernel that was fitted to them.

    Examples
    --------
    >>> from sklearn.gaussian_process import GaussianProcessRegressor
    >>> gp = GaussianProcessRegressor(optimizer=None).fit([[0], [4]], [1, 3])
    >>> wl.next_points(gp, 1, candidates=np.linspace(0, 4, 9))
    array([[2.]])
    """
    if not hasattr(gp, "X_train_") and hasattr(gp, "normalize_y"):
        raise ValueError("gp has not been fitted. Call gp.fit(X, y) with the runs so far.")
    if not all(hasattr(gp, attribute) for attribute in ("X_train_", "kernel_", "alpha")):
        raise TypeError(
            f"gp must be a GaussianProcessRegressor, not {type(gp).__name__}. From a pipeline, "
            "pass its last step, with candidates or bounds in the units that this step sees."
        )
    if (candidates is None) == (bounds is None):
        raise ValueError(
            "next_points needs either candidates or bounds, to know where it may sample and where "
            "the variance counts. Pass one of them, and not both."
        )
    n, seed = reading.whole_number(n, "n"), reading.whole_number(seed, "seed", least=0)
    done = reading.coordinates(gp.X_train_, "gp.X_train_")
    refuse_many(len(done) + n, "gp, with n more,")
    labels = tuple(getattr(gp, "feature_names_in_", ())) or None
    domain = Domain(dimension=as_rows(done).shape[1], labels=labels)
    box = None if bounds is None else domain.box(bounds)[0]
    if box is None:
        offered = averaged = domain.locate(candidates, "candidates").points
        refuse_large(len(offered), n, "n points among these candidates")
        if len(offered) > MOST_AVERAGED:
            averaged = np.random.default_rng(seed).choice(offered, MOST_AVERAGED, replace=False)
    else:
        offered, averaged = cover(box, max(COVER, 2 * n), seed), cover(box, COVER, seed)
    offered = offered[~reduce(np.logical_or, (is_at(run, offered) for run in as_rows(done)))]
    if n > len(offered):
        raise ValueError(
            f"n is {n}, but only {len(offered)} candidates are new to gp. "
            "Lower n or add candidates."
        )

    source = Kernel(partial(call_kernel, gp.kernel_))
    source, weights = source.over(averaged, np.full(len(averaged), 1 / len(averaged)))

    def white(x: Array) -> Array:
        """A WhiteKernel adds to the diagonal alone, so it is noise and no part of kernel(a, b)."""
        return np.maximum(gp.kernel_.diag(as_rows(x)) - source.at(x).variance, 0)

    def noise(x: Array) -> Array:
        return white(x) + np.median(gp.alpha)

    where, its_noise = np.concatenate([done, offered]), white(done) + gp.alpha
    variances, limits = np.append(its_noise, noise(offered)), Limits.none(len(where))
    problem = make_problem(source.at(where), weights, variances, limits, len(done) + n, len(done))
    with progress_bar("next_points", None):
        chosen = where[search(problem, STARTS, seed).designs[0]]
        if box is not None:
            landscape = Landscape(source, weights, box, noise, its_noise)
            chosen = landscape.descend(chosen, FIRST_ITERATIONS)[1]
    new = chosen[len(done) :]
    if n < len(offered):
        _warn_if_unrelated(source, np.unique(averaged, axis=0))
    if box is None and len(np.unique(new, axis=0)) < n:
        warn(
            "candidates lists a point more than once, and it was chosen more than once, as a "
            "repeated run. For distinct runs, pass np.unique(candidates, axis=0)."
        )
    return as_rows(new)


def _warn_if_unrelated(source: Kernel, points: Array) -> None:
    """Warn if a point tells of no place but its own, so that all choices are as good."""
    some = points[:: 1 + len(points) // 32]
    covariances = np.sort(np.abs(source.covariance(some, points)))
    if len(points) > 1 and (covariances[:, -2] < UNRELATED * covariances[:, -1]).all():
        warn(
            "gp's kernel has lengths far under the spacing of the candidates, so no run tells of "
            "any other, and these points are as good as any. Scale the inputs to like ranges and "
            "raise the kernel's length_scale_bounds, or spread more runs evenly first."
        )
