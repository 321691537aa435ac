"""Further points for a Gaussian process that scikit-learn has fitted."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core.covariances import Kernel
from .._core.locations import as_rows, refuse_many
from .._core.rounding import Array
from .._progress import progress_bar
from .._tables import reading
from .._tables.domain import Domain, call_kernel
from .limits import Limits
from .posing import COVER, cover, match_fixed
from .problem import make_problem
from .refinement import FIRST_ITERATIONS, Landscape
from .search import search

STARTS = 3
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
        How many points to add. With those of `gp` there may be 5,000.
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
    if not hasattr(gp, "alpha") or not hasattr(gp, "kernel"):
        raise TypeError(
            f"gp must be a GaussianProcessRegressor, not {type(gp).__name__}. From a pipeline, "
            "pass its last step, with candidates or bounds in the units that this step sees."
        )
    if not hasattr(gp, "X_train_"):
        raise ValueError("gp has not been fitted. Call gp.fit(X, y) with the runs so far.")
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
    box = None if bounds is None else domain.box(bounds)
    if box is None:
        offered = averaged = domain.points(candidates, "candidates")
        if len(offered) > MOST_AVERAGED:
            averaged = np.random.default_rng(seed).choice(offered, MOST_AVERAGED, replace=False)
    else:
        offered, averaged = cover(box, max(COVER, 2 * n), seed), cover(box, COVER, seed)
    unused = match_fixed(done, offered)[1]
    if n > len(unused):
        raise ValueError(
            f"n is {n}, but only {len(unused)} candidates are new to gp. Lower n or add candidates."
        )

    # A WhiteKernel adds to the diagonal alone, so it is noise and no part of kernel(a, b).
    source = Kernel(partial(call_kernel, gp.kernel_))
    source, weights = source.over(averaged, np.full(len(averaged), 1 / len(averaged)))

    def white(x: Array) -> Array:
        return np.maximum(gp.kernel_.diag(as_rows(x)) - source.at(x).variance, 0)

    def noise(x: Array) -> Array:
        return white(x) + np.median(gp.alpha)

    points, done_noise = np.concatenate([done, offered[unused]]), white(done) + gp.alpha
    all_noise = np.concatenate([done_noise, noise(offered[unused])])
    limits = Limits.none(len(points))
    problem = make_problem(source.at(points), weights, all_noise, limits, len(done) + n, len(done))
    with progress_bar("next_points", None):
        chosen = points[search(problem, STARTS, seed)[0]]
        if box is not None:
            landscape = Landscape(source, weights, len(done), box, noise, done_noise)
            chosen = landscape.descend(chosen, FIRST_ITERATIONS)[1]
    return as_rows(chosen[len(done) :])
