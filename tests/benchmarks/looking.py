"""Chapter 18's contest, with more rivals and from many starts."""

import warnings

import numpy as np
from emulator import against, largest_variance, pushed
from scipy.stats import gmean, qmc
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern
from tables import table

import wiener_lib as wl

SEEDS, LENGTHS, NOISE = range(10, 35), (0.3, 0.6, 1, 2), 1e-6
PLANNED = [f"Planned, at the length {length}" for length in LENGTHS]
RIVALS = ("Sobol points", "Pushed Sobol points", *PLANNED, "Maximum variance")


def egg_box(x):
    return np.sin(6 * x[:, 0]) * np.cos(6 * x[:, 1])


def emulate(x):
    kernel = ConstantKernel(1, (0.01, 1000)) * Matern([0.5] * x.shape[1], (0.1, 20), nu=2.5)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return GaussianProcessRegressor(kernel, alpha=NOISE, normalize_y=True).fit(x, egg_box(x))


def grown(gp, choose, n, pool):
    return emulate(np.vstack([gp.X_train_, choose(gp, n, candidates=pool)]))


def errors(inputs, seed):
    """The RMSE of each rival, and then of next_points, over the output's standard deviation."""
    pool = qmc.Sobol(inputs, seed=seed).random(128)
    start, finals = emulate(pool[:16]), [emulate(pool[:32]), emulate(pushed(pool[:32]))]
    for length in LENGTHS:
        guess = GaussianProcessRegressor(Matern(length, nu=2.5), alpha=NOISE, optimizer=None)
        finals.append(grown(guess.fit(pool[:16], np.zeros(16)), wl.next_points, 16, pool))
    for choose in largest_variance, wl.next_points:
        finals.append(grown(grown(start, choose, 8, pool), choose, 8, pool))
    fresh = qmc.Sobol(inputs, seed=99).random(1024)
    truth = egg_box(fresh)
    return [np.sqrt(np.mean((gp.predict(fresh) - truth) ** 2)) / truth.std() for gp in finals]


def report():
    columns = []
    for inputs in 4, 2:
        *others, ours = np.transpose([errors(inputs, seed) for seed in SEEDS])
        columns.append([f"{gmean(ours):.1%}", *(f"{gmean(other):.1%}" for other in others)])
        columns.append(["", *(against(ours / other) for other in others)])
    header = ["Method", "Two idle inputs", "Ours ÷ theirs", "None idle", "Ours ÷ theirs"]
    return f"""## Looking

The egg box of [chapter 18](18-adaptive.ipynb), with and without its two idle inputs, from
{len(SEEDS)} starts that the chapter does not use. Each method adds 16 runs to 16 Sobol points,
but for the one that pushes all 32 towards the faces.
`next_points` and maximum variance refit the kernel after eight. A planned design takes all 16 from
`next_points` and a guessed kernel, without a look at any output. Entries are the RMSE as a share of
the output's standard deviation, and the ratio start by start, both in geometric mean.

{table(header, zip(["`next_points`", *RIVALS], *columns, strict=True))}"""
