"""Choose columns of a covariance matrix, with no eigenvectors. Plans are made this way."""

import numpy as np

from .._core.covariances import CovarianceMatrix
from .._core.rounding import Array
from .limits import Limits
from .problem import make_problem
from .search import search


def choose_columns(
    C: Array,
    m: int,
    *,
    noise: Array,
    weights: Array | None = None,
    target: Array | None = None,
    fixed: Array,
    candidates: Array,
    limits: Limits | None = None,
    starts: int,
    seed: int,
) -> Array:
    """The positions of m columns (at most m, with costs), `fixed` first.

    `noise` is the variance added to a reading of each column. The error is that of the columns,
    times `weights`, or that of the rows of `target`. With no `starts` the greedy pass's own order
    is kept.
    """
    source, error_weights = CovarianceMatrix.scored(C, weights, target)
    fixed = np.asarray(fixed, dtype=np.intp)
    offered = np.setdiff1d(np.asarray(candidates, dtype=np.intp), fixed)
    columns = np.concatenate([fixed, offered])
    limits = limits or Limits.none(len(C))
    limits = limits.subset(offered).after(limits.places[fixed])
    problem = make_problem(source.at(columns), error_weights, noise[columns], limits, m, len(fixed))
    # A plan has narrowed its columns already, and a pool of them would be a second copy of C.
    return columns[search(problem, starts, seed, pooled=False)[0]]
