"""Does next_points build a better emulator than Sobol points or the largest variance?"""

import time
import warnings

import numpy as np
from scipy.stats import gmean, qmc
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern
from tables import spread, table

import wiener_lib as wl

CANDIDATES, SEEDS, NOISE = 512, range(10), 1e-8


def franke(u):
    x, y = 9 * u.T
    return (
        0.75 * np.exp(-((x - 2) ** 2 + (y - 2) ** 2) / 4)
        + 0.75 * np.exp(-((x + 1) ** 2) / 49 - (y + 1) / 10)
        + 0.5 * np.exp(-((x - 7) ** 2 + (y - 3) ** 2) / 4)
        - 0.2 * np.exp(-((x - 4) ** 2) - (y - 7) ** 2)
    )


def branin(u):
    x, y = qmc.scale(u, [-5, 0], [10, 15]).T
    valley = y - 5.1 * x**2 / (4 * np.pi**2) + 5 * x / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x) + 10


def ishigami(u):
    a, b, c = np.pi * (2 * u.T - 1)
    return np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a)


def friedman(u):
    a, b, c, d, e = u.T
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def piston(u):
    low = [30, 0.005, 0.002, 1000, 90000, 290, 340]
    high = [60, 0.020, 0.010, 5000, 110000, 296, 360]
    M, S, V0, k, P0, Ta, T0 = qmc.scale(u, low, high).T
    A, gas = P0 * S + 19.62 * M - k * V0 / S, P0 * V0 * Ta / T0
    V = S / (2 * k) * (np.sqrt(A**2 + 4 * k * gas) - A)
    return 2 * np.pi * np.sqrt(M / (k + S**2 * gas / V**2))


def borehole(u):
    low = [0.05, 100, 63070, 990, 63.1, 700, 1120, 9855]
    high = [0.15, 50000, 115600, 1110, 116, 820, 1680, 12045]
    rw, r, Tu, Hu, Tl, Hl, L, Kw = qmc.scale(u, low, high).T
    log = np.log(r / rw)
    return 2 * np.pi * Tu * (Hu - Hl) / (log * (1 + 2 * L * Tu / (log * rw**2 * Kw) + Tu / Tl))


FUNCTIONS = {
    "Franke": (franke, 2, 32),
    "Branin": (branin, 2, 20),
    "Ishigami": (ishigami, 3, 48),
    "Friedman": (friedman, 5, 50),
    "Piston": (piston, 7, 70),
    "Borehole": (borehole, 8, 80),
}


def fit_from(length, x, y):
    kernel = ConstantKernel() * Matern(np.full(x.shape[1], length), (1e-2, 1e3), nu=2.5)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return GaussianProcessRegressor(kernel, alpha=NOISE, normalize_y=True).fit(x, y)


def fit(x, function):
    """The optimiser's first step can overshoot to a tiny length and stick there: then try again."""
    fits = [fit_from(1.0, x, function(x))]
    if fits[0].kernel_.k2.length_scale.min() < 0.05:
        fits.append(fit_from(0.2, x, function(x)))
    return max(fits, key=lambda gp: gp.log_marginal_likelihood())


def largest_variance(gp, n, candidates):
    """Each point of a batch is chosen knowing the earlier ones."""
    x = gp.X_train_
    for _ in range(n):
        same = GaussianProcessRegressor(gp.kernel_, alpha=NOISE, optimizer=None)
        std = same.fit(x, np.zeros(len(x))).predict(candidates, return_std=True)[1]
        x = np.vstack([x, candidates[std.argmax()]])
    return x[-n:]


def pushed(points):
    """Halfway to the cosine spacing, which crowds the faces of the cube."""
    return (points + (1 - np.cos(np.pi * points)) / 2) / 2


def errors(function, d, runs, seed):
    """The RMSE with next_points, Sobol points, the same pushed out, and the largest variance."""
    sobol = qmc.Sobol(d, seed=seed).random(128)
    designs = [sobol[:runs], pushed(sobol[:runs])]
    for choose in (largest_variance, wl.next_points):
        x = sobol[: 4 * d]
        while len(x) < runs:
            candidates = qmc.Sobol(d, seed=1000 * (seed + 1) + len(x)).random(CANDIDATES)
            x = np.vstack([x, choose(fit(x, function), d, candidates=candidates)])
        designs.append(x)
    fresh = np.random.default_rng(seed).random((4000, d))
    misses = [fit(designs[i], function).predict(fresh) - function(fresh) for i in (3, 0, 1, 2)]
    return np.sqrt(np.mean(np.square(misses), axis=1))


def one_point_seconds():
    points = qmc.Sobol(8, seed=0).random(1024)
    gp, seconds = fit(points[:80], borehole), []
    for _ in range(3):
        started = time.process_time()
        wl.next_points(gp, 1, candidates=points[-CANDIDATES:])
        seconds.append(time.process_time() - started)
    return min(seconds)


def against(ratios):
    return f"{spread(ratios, centre=gmean)}, {np.sum(ratios < 1)} won"


def report():
    rows, ratios = [], []
    for name, problem in FUNCTIONS.items():
        ours, *others = np.transpose([errors(*problem, seed) for seed in SEEDS])
        ratios.append(ours / np.array(others))
        rows.append([name, *problem[1:], f"{gmean(ours):.3g}", *map(against, ratios[-1])])
    rows.append(["All", "", "", "", *map(against, gmean(ratios))])
    sobol, outward, variance = np.sum(gmean(ratios, axis=2) > 1, axis=0)
    header = ["Function", "d", "Runs", "RMSE", "÷ Sobol", "÷ pushed Sobol", "÷ largest variance"]
    return f"""## Emulator

Each study starts from 4d scrambled Sobol points and adds d at a time, from {CANDIDATES} fresh Sobol
candidates, refitting an anisotropic Matérn 5/2 with scikit-learn. A fit starts from lengths of 1,
and again from 0.2 if a length collapses below 0.05. The RMSE of `next_points` is on
4,000 random points, in geometric mean over {len(SEEDS)} seeds. Seed by seed, it is then divided by
the RMSE from continuing the Sobol sequence; from the same points pushed towards the faces,
halfway to a cosine spacing; and from taking the candidates of largest variance, each knowing the
earlier ones of its batch.
"Won" counts the seeds with a ratio under 1. In the last
row, each seed's ratio is its geometric mean over the functions.

{table(header, rows)}

`next_points` loses to Sobol points on {sobol} of the {len(FUNCTIONS)} functions, to pushed ones on
{outward}, and to the largest variance on {variance}.
Choosing an 81st borehole run takes {one_point_seconds():.2f} s."""
